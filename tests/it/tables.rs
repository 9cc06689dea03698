//! What `.debug_names` needs of other sections, and going from one format to another.

use gimli::constants::*;

use crate::support::dwarf::{Value, die, elf, named, unit};
use crate::support::{Scratch, gdb, lldb, require};

const FORMATS: [&str; 3] = ["gdb-index", "debug-names", "lldb"];

#[test]
fn any_format_replaces_any_other() {
    require!("clang");
    let scratch = Scratch::with("clang -g $SRC/c/*.c -o plain");
    for to in FORMATS {
        scratch.silently(&format!("dwindex add-index --format {to} plain -o want"));
        for from in FORMATS {
            scratch.silently(&format!(
                "dwindex add-index --format {from} plain -o prog
                 dwindex add-index --format {to} -j 1 prog; cmp prog want
                 dwindex remove-index prog; cmp prog plain"
            ));
        }
    }
}

#[test]
fn a_copied_file_does_not_grow_with_each_run() {
    require!("clang");
    let scratch = Scratch::with("clang -g $SRC/c/*.c -o prog; gcc -g $SRC/c/*.c -o other");
    for (file, format) in [("prog", "debug-names"), ("other", "lldb")] {
        scratch.silently(&format!(
            "dwindex add-index --format {format} {file}; objcopy {file} copy
             dwindex add-index --format {format} copy"
        ));
        for name in [".debug_str", ".debug_aranges", ".debug_names"] {
            assert!(scratch.section(file, name) == scratch.section("copy", name), "{name}");
        }
        scratch.silently("dwindex remove-index copy");
        assert!(!scratch.section_names("copy").iter().any(|name| name.contains("debug_names")));
    }
}

#[test]
fn strings_are_appended_and_compressed_as_before() {
    for (method, name, start) in [
        ("none", ".debug_str", &b""[..]),
        ("zlib", ".debug_str", b"\x01\0\0\0"),
        ("zstd", ".debug_str", b"\x02\0\0\0"),
        ("zlib-gnu", ".zdebug_str", b"ZLIB"),
    ] {
        let scratch = Scratch::with("c++ -g $SRC/cpp/*.cc -o plain");
        scratch.silently(&format!(
            "objcopy --compress-debug-sections={method} plain prog; dwindex save -dwarf-5 prog .
             dwindex add-index -dwarf-5 prog; objcopy --decompress-debug-sections prog inflated"
        ));
        assert!(scratch.section("prog", name).unwrap().starts_with(start), "{method}");
        let addition = scratch.read("prog.debug_str");
        assert!(addition.starts_with(b"(anonymous namespace)\0"));
        let whole = [scratch.section("plain", ".debug_str").unwrap(), addition].concat();
        assert!(scratch.section("inflated", ".debug_str") == Some(whole), "{method}");
        assert!(scratch.section("prog", ".debug_names") == Some(scratch.read("prog.debug_names")));
    }
}

#[test]
fn address_sets_are_added_after_those_that_there_are() {
    require!("clang");
    let scratch = Scratch::with(
        "gcc -g -c $SRC/c/{main,run}.c; clang -g -c $SRC/c/{area,leaf}.c; gcc *.o -o plain",
    );
    scratch.silently("dwindex add-index --dwarf-5 plain -o prog; dwindex save --dwarf-5 plain .");
    let [old, new] = ["plain", "prog"].map(|file| scratch.section(file, ".debug_aranges").unwrap());
    assert!(new.starts_with(&old) && new == scratch.read("plain.debug_aranges"));
    assert_eq!(scratch.sh("readelf -wr prog 2>&1 | grep -ciE 'Offset into|warning'"), "4\n");
}

#[test]
fn joined_tables_become_one() {
    require!("clang++");
    let scratch = Scratch::with("clang++ -gdwarf-5 -gpubnames $SRC/cpp/*.cc -o linked");
    for format in ["debug-names", "lldb"] {
        scratch.silently(&format!("dwindex add-index --format {format} linked -o prog"));
        let lengths = ["linked", "prog"].map(|file| {
            let table = scratch.section(file, ".debug_names").unwrap();
            table.len() - u32::from_le_bytes(*table.first_chunk().unwrap()) as usize
        });
        assert!(lengths[0] > 4 && lengths[1] == 4, "{lengths:?}");
    }
    lldb::all().iter().for_each(|llvm| llvm.verify(&scratch, "prog"));
}

/// gdb 14 and older reject a table without hashes only by misreading it.
#[test]
fn old_gdbs_reject_the_smallest_tables_too() {
    let scratch = Scratch::new();
    for count in [1, 2, 5, 9, 40] {
        let variables: String = (0..count).map(|n| format!("void *v{n};")).collect();
        scratch.write("few.c", variables);
        scratch.silently(
            "echo nop >code.s; cc -g -shared -nostdlib few.c code.s -o prog -Wl,-z,noexecstack
             dwindex add-index -dwarf-5 prog",
        );
        for gdb in gdb::all() {
            let expected = (gdb.major >= 17).then_some(".debug_names");
            assert_eq!(
                gdb.index_in_use(&scratch, "prog").0,
                expected,
                "{count}, gdb {}",
                gdb.major
            );
        }
    }
}

#[test]
fn gdbs_spelling_of_the_option_is_ours_only_where_options_are() {
    let scratch = Scratch::with_program();
    scratch.silently(
        "ln -s $(command -v dwindex) gdb-add-index; cp prog a; cp prog ./-dwarf-5
         dwindex add-index --format debug-names prog; ./gdb-add-index -dwarf-5 a; cmp a prog
         dwindex add-index -- -dwarf-5",
    );
    assert!(scratch.section("-dwarf-5", ".gdb_index").is_some());
    assert_eq!(scratch.sh("dwindex link -dwarf-5 echo -dwarf-5"), "-dwarf-5\n");
}

#[test]
fn an_object_file_still_links() {
    require!("clang");
    let scratch = Scratch::with("gcc -g -c $SRC/c/*.c; clang -g -c $SRC/c/leaf.c -o bare");
    scratch.silently("dwindex add-index --relocatable -dwarf-5 *.o; gcc *.o -o prog");
    assert_eq!(scratch.section("prog", ".debug_names"), None);
    assert!(gdb::newest().answers(&scratch, "prog", &["ptype box_t".into()])[0].contains("origin"));
    scratch.refused("dwindex add-index --relocatable -dwarf-5 bare", "bare", &["-gdwarf-aranges"]);
}

/// gcc does this to labels in the Linux kernel.
#[test]
fn a_die_is_listed_if_its_origin_has_an_address() {
    require!("llvm-dwarfdump");
    let address = || Value::Raw(DW_FORM_addr, 0x100u64.to_le_bytes().into());
    let copy = |tag, origin| die(tag).with(DW_AT_abstract_origin, Value::Ref(origin));
    let dies = [
        named(DW_TAG_subprogram, "f").with(DW_AT_low_pc, address()).labelled("f").holding([
            named(DW_TAG_label, "placed").with(DW_AT_low_pc, address()).labelled("placed"),
            named(DW_TAG_label, "unplaced").labelled("unplaced"),
        ]),
        copy(DW_TAG_subprogram, "f").holding([
            copy(DW_TAG_label, "placed").labelled("copy"),
            copy(DW_TAG_label, "copy"),
            copy(DW_TAG_label, "unplaced"),
        ]),
    ];
    let scratch = Scratch::new();
    scratch.write("prog", elf(&[unit(DW_LANG_C99, dies)]));
    scratch.silently("dwindex add-index --relocatable --format lldb prog");
    for llvm in lldb::all() {
        llvm.verify(&scratch, "prog");
    }
}

#[test]
fn an_inlined_copy_does_not_hide_a_scope_of_its_name() {
    require!("clang++");
    let scratch = Scratch::new();
    scratch.write(
        "prog.cc",
        "namespace other { [[gnu::always_inline]] inline int outer(int x) { return x + 1; } }
         namespace outer {
             int first(int x) { return other::outer(x); }
             int second() { return 0; }
         }
         int main() { return outer::first(0) + outer::second(); }",
    );
    let dump = scratch
        .sh("clang++ -g prog.cc -o prog; dwindex add-index --format lldb prog; dwindex dump prog");
    let entries = |name: &str| {
        let lines = dump.lines().skip_while(|line| line.trim() != name).skip(1);
        lines.map_while(|line| line.strip_prefix("    ")?.split_once(": ")).collect::<Vec<_>>()
    };
    let [(scope, _), (_, copy)] = entries("outer")[..] else { panic!("{dump}") };
    assert!(copy.starts_with("DW_TAG_inlined_subroutine"), "{dump}");
    assert!(entries("second")[0].1.ends_with(&format!(", parent {scope}")), "{dump}");
}

/// gdb learns what lies behind a `dyn` from the variable at its vtable's address.
#[test]
fn completed_aranges_keep_the_data_of_rust() {
    require!("rustc");
    let scratch = Scratch::new();
    scratch.write("objects.rs", "#[derive(Debug)] pub struct Count(u32); pub fn make() -> Box<dyn std::fmt::Debug> { Box::new(Count(3)) }");
    scratch.write("main.rs", "fn main() { let object = objects::make();\n drop(object); }");
    scratch.sh("rustc -g --crate-type rlib objects.rs; rustc -g -L. --edition 2021 --extern objects main.rs -o prog
         objcopy -R .debug_aranges prog; dwindex add-index -dwarf-5 prog");
    let commands = ["file prog", "break main.rs:2", "run", "print *object"].map(String::from);
    let session = gdb::oracle().unwrap().session(&scratch, &commands);
    assert!(session.contains("$1 = objects::Count (3)"), "{session}");
}
