//! lldb gives the same answers with either `.debug_names` as without any.

use std::collections::BTreeSet;

use gimli::constants::*;

use crate::differential::{query_count, test_symbols};
use crate::programs::{c, cpp, rust};
use crate::support::dwarf::{Value, die, elf, unit};
use crate::support::{Scratch, gdb, lldb, require};

/// What becomes of each format.
#[derive(Clone, Copy, PartialEq)]
enum Used {
    Both,
    /// lldb cannot use gdb's table, and scans.
    OnlyItsOwn,
    /// Nor is there a `--format lldb` for this DWARF.
    Neither,
}

fn check(script: &str, source: &str, expect: Used) {
    let llvms = lldb::all();
    for llvm in &llvms {
        require!(&format!("lldb{}", llvm.suffix), &format!("llvm-dwarfdump{}", llvm.suffix));
    }
    let scratch = Scratch::with(&format!("{script}; cp prog plain"));
    let seed = std::thread::current().name().unwrap().to_owned();
    let reader = if source == "bare" { &gdb::Gdb::at("gdb-multiarch") } else { gdb::newest() };
    let mut queries = test_symbols(reader, &scratch).for_lldb(query_count(48), &seed);
    queries.extend(lldb::written_queries(source));
    let before: Vec<_> =
        llvms.iter().map(|llvm| llvm.answers(&scratch, "prog", &queries)).collect();
    assert!(!llvms[0].uses_table(&scratch, "prog"));

    let formats = match expect {
        Used::Both => vec![("debug-names", true), ("lldb", true)],
        Used::OnlyItsOwn => vec![("debug-names", false), ("lldb", true)],
        Used::Neither => vec![("debug-names", false)],
    };
    let mut report = String::new();
    for (format, is_used) in formats {
        gdb::newest().index(&scratch, &format!("dwindex add-index --format {format} prog"));
        for (llvm, before) in llvms.iter().zip(&before) {
            let lldb = format!("{format}, lldb{}", llvm.suffix);
            if format == "lldb" {
                llvm.verify(&scratch, "prog");
            }
            assert_eq!(llvm.uses_table(&scratch, "prog"), is_used, "{lldb}");
            if !is_used {
                continue;
            }
            let after = llvm.answers(&scratch, "prog", &queries);
            for (query, (before, after)) in queries.iter().zip(before.iter().zip(&after)) {
                if !is_same(query, before, after)
                    && !is_only_sorted_otherwise(llvm, &scratch, query)
                {
                    report += &format!("== {lldb}: {query}\n-- without\n{before}-- with\n{after}");
                }
            }
        }
    }
    assert!(report.is_empty(), "the table changed answers:\n{report}");
}

/// Whether the answers differ at most in how many equal copies they show, or by a thing of the very
/// name that lldb's own scan has missed.
fn is_same(query: &str, before: &str, after: &str) -> bool {
    let lines = |answer: &str| {
        // lldb gives a warning only once, whichever query meets its cause.
        let is_incidental = |line: &&str| {
            line.is_empty() || line.contains(" found in ") || line.starts_with("warning: (")
        };
        let without_id = |line: &str| match line.split_once("id = {") {
            Some((start, rest)) => format!("{start}{}", rest.split_once('}').unwrap().1),
            None => line.to_owned(),
        };
        BTreeSet::from_iter(answer.lines().filter(|line| !is_incidental(line)).map(without_id))
    };
    let is_miss = |answer: &str| {
        lines(answer).is_empty()
            || ["error: ", "no locations", "no type was"].iter().any(|own| answer.contains(own))
    };
    let name = query.rsplit([' ', ':']).next().unwrap().trim_matches('"');
    // C++'s `auto` is a type without a size.
    let is_found = after.contains(name) || name == "auto";
    lines(before) == lines(after) || is_miss(before) && (is_miss(after) || is_found)
}

/// With any table, lldb tells methods from plain functions in another way. The function must still
/// be found by the same name where the kind is left open.
fn is_only_sorted_otherwise(llvm: &lldb::Llvm, scratch: &Scratch, query: &str) -> bool {
    let kinds = ["breakpoint set --basename ", "breakpoint set --method "];
    kinds.iter().find_map(|kind| query.strip_prefix(kind)).is_some_and(|name| {
        let open = [format!("breakpoint set --name {name}")];
        let [before, after] =
            ["plain", "prog"].map(|file| llvm.answers(scratch, file, &open).concat());
        is_same(&open[0], &before.replace("plain`", "prog`"), &after)
    })
}

/// It must find the inlined copies of a method, and a constant of DWARF 4 in its class.
#[test]
fn units_that_no_table_can_serve_are_left_to_lldb() {
    require!("clang++");
    let scratch = Scratch::new();
    scratch.write(
        "s.h",
        "extern volatile int sink; struct S { int grow(int n) { return sink = n; } };",
    );
    scratch.write(
        "inlines.cc",
        "#include \"s.h\"\nvolatile int sink; int f(int n) { return S().grow(n); }",
    );
    scratch.write(
        "constant.cc",
        "struct K { static const int limit = 4; } k; int g() { return k.limit; }",
    );
    scratch.write("main.cc", "int main() {}");
    let queries = ["b grow", "b S::grow", "target variable K::limit"].map(String::from);
    for compiler in ["g++", "clang++"] {
        scratch.sh(&format!("{compiler} -gdwarf-4 -O2 inlines.cc constant.cc main.cc -o prog"));
        let before =
            Vec::from_iter(lldb::all().iter().map(|own| own.answers(&scratch, "prog", &queries)));
        assert!(before[0][1].contains("S::grow") && before[0][2].contains("= 4"), "{before:?}");
        scratch.silently("dwindex add-index --format lldb prog; dwindex verify -q prog");
        assert_eq!(
            scratch.json("dwindex dump --json prog")["debug_names"][0]["compile_units"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
        for (llvm, before) in lldb::all().iter().zip(before) {
            assert_eq!(llvm.answers(&scratch, "prog", &queries), before, "{compiler}");
        }
    }

    // A table must have a unit, and `verify` knows what it costs to list this one.
    let said = scratch
        .sh("clang++ -gdwarf-5 -gpubnames -O2 -shared -fPIC inlines.cc -o prog; cp prog linked
         dwindex add-index --format lldb prog 2>&1; dwindex verify prog");
    assert!(said.contains("no table for lldb") && said.lines().count() == 1, "{said}");
    assert_eq!(scratch.section("prog", ".debug_names"), None);
    let ran = scratch.run("dwindex verify -q linked");
    assert!(ran.status == 1 && ran.stdout.starts_with("linked: inlined: "), "{ran:?}");
    assert!(lldb::all()[0].answers(&scratch, "linked", &queries)[1].contains("pending"));
}

/// LLVM's verifier computes each hash again.
#[test]
fn names_that_are_not_utf_8_have_llvms_hash() {
    let pieces: [&[u8]; 10] = [
        b"a",
        b"Z",
        "É".as_bytes(),
        b"\xe9",
        b"\x80",
        b"\xc3",
        b"\xe2\x82",
        b"\xf0\x9f",
        b"\xf8",
        b"\xff",
    ];
    let spell = |number: usize| {
        number
            .to_string()
            .bytes()
            .flat_map(|digit| pieces[usize::from(digit - b'0')])
            .copied()
            .collect::<Vec<u8>>()
    };
    // LLVM overruns a buffer if more than one character is cut short by the name's end.
    let is_safe = |name: &Vec<u8>| {
        let promised = name.iter().rev().map(|byte| byte.leading_ones().min(6) as usize);
        promised.zip(1..).filter(|(promised, left)| promised > left).count() <= 1
    };
    let typedef = |name: Vec<u8>| {
        die(DW_TAG_typedef).with(DW_AT_name, Value::Raw(DW_FORM_string, [name, vec![0]].concat()))
    };
    let scratch = Scratch::new();
    scratch.write(
        "prog",
        elf(&[unit(DW_LANG_C99, (0..3000).map(spell).filter(is_safe).map(typedef))]),
    );
    scratch.silently("dwindex add-index --format lldb prog");
    lldb::all().iter().for_each(|llvm| llvm.verify(&scratch, "prog"));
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
    c_gcc: "c", Used::Both => c("gcc -g -O2 -gz");
    c_clang: "c", Used::Both => c("clang -g");
    cpp_gcc: "cpp", Used::OnlyItsOwn => cpp("g++ -g");
    cpp_gcc_optimized: "cpp", Used::OnlyItsOwn => cpp("g++ -gdwarf-4 -O2");
    cpp_clang_optimized: "cpp", Used::OnlyItsOwn => cpp("clang++ -g -O2");
    rust_plain: "rust", Used::OnlyItsOwn => rust("");
    objective_c: "objc", Used::Both =>
        "clang -w -g -fPIC -shared $SRC/objc/counter.m -o prog";
    lto: "cpp", Used::OnlyItsOwn =>
        "clang -g -c $SRC/c/leaf.c; ".to_owned() + &cpp("clang++ -g -O2 -flto -fuse-ld=lld -w");
    cpp_without_inlining: "cpp", Used::Both => cpp("g++ -g -Dalways_inline=noinline");
    type_units_5: "cpp", Used::Both => cpp("clang++ -gdwarf-5 -fdebug-types-section");
    type_units_4: "cpp", Used::Neither => cpp("g++ -gdwarf-4 -fdebug-types-section");
    split: "cpp", Used::OnlyItsOwn => cpp("clang++ -gdwarf-5 -gsplit-dwarf");
    split_type_units: "cpp", Used::Neither =>
        cpp("clang++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section");
    partial_units: "cpp", Used::OnlyItsOwn => cpp("g++ -g") + "; dwz prog";
    little_endian_32: "bare", Used::Both => bare("i386");
    big_endian_32: "bare", Used::Both => bare("powerpc");
    big_endian_64: "bare", Used::Both => bare("powerpc64");
}
