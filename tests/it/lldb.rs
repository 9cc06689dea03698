//! lldb gives the same answers with either `.debug_names` as without any.

use crate::programs::{c, cpp, rust};
use crate::support::{Scratch, lldb, require};

/// What becomes of each format.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    BothUsed,
    /// lldb cannot use gdb's table, and scans.
    OnlyItsOwnUsed,
    /// There is no `--format lldb` for this DWARF.
    OnlyHybrid {
        is_used: bool,
    },
}

fn check(script: &str, source: &str, expect: Expect) {
    let llvms = lldb::all();
    for llvm in &llvms {
        require!(&format!("lldb{}", llvm.suffix), &format!("llvm-dwarfdump{}", llvm.suffix));
    }
    let scratch = Scratch::with(script);
    let queries = lldb::written_queries(source);
    let before: Vec<_> =
        llvms.iter().map(|llvm| llvm.answers(&scratch, "prog", &queries)).collect();
    assert!(!llvms[0].uses_table(&scratch, "prog"));

    let formats = match expect {
        Expect::BothUsed => vec![("debug-names", true), ("lldb", true)],
        Expect::OnlyItsOwnUsed => vec![("debug-names", false), ("lldb", true)],
        Expect::OnlyHybrid { is_used } => vec![("debug-names", is_used)],
    };
    let mut report = String::new();
    for (format, is_used) in formats {
        scratch.silently(&format!("dwindex add-index --format {format} prog"));
        for (llvm, before) in llvms.iter().zip(&before) {
            let lldb = format!("{format}, lldb{}", llvm.suffix);
            if format == "lldb" {
                llvm.verify(&scratch, "prog");
            }
            assert_eq!(llvm.uses_table(&scratch, "prog"), is_used, "{lldb}");
            let after = llvm.answers(&scratch, "prog", &queries);
            for (query, (before, after)) in queries.iter().zip(before.iter().zip(&after)) {
                if before != after && !is_known_exception(script, format, query, before, after) {
                    report += &format!("== {lldb}: {query}\n-- without\n{before}-- with\n{after}");
                }
            }
        }
    }
    assert!(report.is_empty(), "the table changed answers:\n{report}");
}

/// The exceptions that `docs/support.md` lists.
fn is_known_exception(script: &str, format: &str, query: &str, before: &str, after: &str) -> bool {
    // With any table, lldb misses an inlined copy of a method.
    let is_inlined = script.contains("-O2") && query.starts_with("b ") && query.ends_with("paint");
    // gdb's table has one of several equal types, where lldb would show each.
    let is_copy = |line: &str| {
        after.contains(line) || line.starts_with("id = ") || line.contains("matches found")
    };
    let is_thinned = format == "debug-names"
        && (query.starts_with("type ") || query.contains(" -t "))
        && before.lines().all(is_copy);
    is_inlined && after.starts_with("Breakpoint") && !after.contains("pending") || is_thinned
}

#[test]
fn completed_aranges_hide_no_variable() {
    require!("clang");
    let scratch = Scratch::new();
    scratch.write("a.c", "int count = 1; int get() { return count; } int main() { return get(); }");
    scratch.sh("clang -g -ffunction-sections a.c -o bare; dwindex add-index -dwarf-5 bare -o prog");
    let address = scratch.sh("nm prog | sed -n 's/ D count$//p'");
    let queries = [format!("image lookup -v -a 0x{}", address.trim())];
    for llvm in lldb::all() {
        for file in ["bare", "prog"] {
            let answer = llvm.answers(&scratch, file, &queries).concat();
            assert!(answer.contains("Variable: "), "lldb{}: {answer}", llvm.suffix);
        }
    }
}

macro_rules! programs {
    ($($name:ident: $source:literal, $expect:expr => $script:expr;)*) => {$(
        #[test]
        fn $name() {
            require!("clang++", "ld.lld", "rustc", "dwz");
            check(&$script, $source, $expect);
        }
    )*};
}

fn bare(machine: &str) -> String {
    format!(
        "clang --target={machine}-linux-gnu -w -g -O1 -fPIC -c $SRC/bare/*.c; ld.lld -shared *.o -o prog"
    )
}

programs! {
    c_gcc: "c", Expect::BothUsed => c("gcc -g -O2 -gz");
    c_clang: "c", Expect::BothUsed => c("clang -g");
    cpp_gcc: "cpp", Expect::BothUsed => cpp("g++ -g");
    cpp_gcc_optimized: "cpp", Expect::BothUsed => cpp("g++ -gdwarf-4 -O2");
    cpp_clang_optimized: "cpp", Expect::BothUsed => cpp("clang++ -g -O2");
    rust_plain: "rust", Expect::BothUsed => rust("");
    objective_c: "objc", Expect::BothUsed =>
        "clang -w -g -fPIC -shared $SRC/objc/counter.m -o prog";
    lto: "cpp", Expect::BothUsed => cpp("clang++ -g -O2 -flto -fuse-ld=lld -w");
    type_units_5: "cpp", Expect::BothUsed => cpp("clang++ -gdwarf-5 -fdebug-types-section");
    type_units_4: "cpp", Expect::OnlyHybrid { is_used: false } => cpp("g++ -gdwarf-4 -fdebug-types-section");
    split: "cpp", Expect::BothUsed => cpp("clang++ -gdwarf-5 -gsplit-dwarf");
    split_type_units: "cpp", Expect::OnlyHybrid { is_used: true } =>
        cpp("clang++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section");
    partial_units: "cpp", Expect::OnlyItsOwnUsed => cpp("g++ -g") + "; dwz prog";
    little_endian_32: "bare", Expect::BothUsed => bare("i386");
    big_endian_32: "bare", Expect::BothUsed => bare("powerpc");
    big_endian_64: "bare", Expect::BothUsed => bare("powerpc64");
}
