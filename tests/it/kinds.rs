//! Each way in which an index has been seen to change an answer. Ours must not, and `verify` must
//! report an index that does.

use gimli::constants::*;

use crate::programs::{firmware, namesakes, separators};
use crate::support::dwarf::{Value, die, elf, named, unit};
use crate::support::gdb::{self, harms};
use crate::support::index::Index;
use crate::support::{Scratch, lldb, require};
use crate::verify::faults;

const AS_GDB_18: &str = "dwindex add-index --exact-gdb prog";

/// Our indexes of `prog` keep the answers of each gdb. The one that `spoil` gives it changes every
/// one of them in gdb `harmed`, and has the fault with this `label`.
#[track_caller]
fn assert_mended(scratch: &Scratch, queries: &[&str], spoil: &str, harmed: u32, label: &str) {
    for (format, oldest) in [("debug-names", 17), ("gdb-index", 0)] {
        for gdb in gdb::all().iter().filter(|gdb| gdb.major >= oldest) {
            gdb.index(scratch, &format!("dwindex add-index --format {format} prog"));
            let changed = gdb::harmed(gdb, scratch, queries);
            assert!(changed.is_empty(), "{format}, gdb {}: {changed:?}", gdb.major);
        }
    }
    scratch.sh(spoil);
    assert!(faults(scratch).contains(&label.into()), "{:?}", faults(scratch));
    for gdb in gdb::all().iter().filter(|gdb| gdb.major == harmed) {
        assert_eq!(gdb::harmed(gdb, scratch, queries), queries);
    }
}

#[test]
fn completion_after_a_scope() {
    let scratch = Scratch::with(
        "echo 'namespace geo { struct Point { template <class T> struct As {}; }; }' >geo.h
         echo 'geo::Point point;' >a.cc; echo 'int main() {}' >main.cc
         echo 'namespace geo { enum Colour { red } colour; } geo::Point::As<int> as;' >b.cc
         g++ -g -c main.cc; g++ -g -include geo.h a.cc b.cc main.o -o prog",
    );
    // Before 18, gdb lists a scope for its first unit only.
    let Some(older) = gdb::all().iter().find(|gdb| (13..18).contains(&gdb.major)) else { return };
    scratch.write("theirs", older.own_index(&scratch, "prog"));
    let spoil = "dwindex remove-index prog; objcopy --add-section .gdb_index=theirs prog";
    let queries = ["complete ptype geo::", "complete print geo::", "complete ptype geo::Point::"];
    assert_mended(&scratch, &queries, spoil, 18, "completion");

    // The scope's other units cost a lookup nothing.
    scratch.silently("dwindex add-index --index-version 9 prog");
    let loaded =
        gdb::newest().answers(&scratch, "prog", &["ptype geo ;; maint info symtabs".into()]);
    assert!(loaded[0].contains("a.cc") && !loaded[0].contains("b.cc"), "{loaded:?}");
}

#[test]
fn names_that_hold_a_separator() {
    let queries = [
        "print 'shapes.made'",
        "ptype struct 'shapes.Box'",
        "complete ptype 'shapes.inner.",
        "print 'label.with.dots'",
        "print suffixed___XVE",
        "complete print deep__",
        "break _GLOBAL__sub_I_made()",
        "break __reserved(int)",
    ];
    assert_mended(&Scratch::with(&separators()), &queries, AS_GDB_18, 18, "separator");
}

#[test]
fn a_fortran_submodule() {
    require!("gfortran");
    let scratch = Scratch::with(
        "echo end >start.f90; gfortran -g $SRC/separators/{garden,hose}.f90 start.f90 -o prog",
    );
    assert_mended(&scratch, &["break garden.hose::water"], AS_GDB_18, 18, "separator");
}

#[test]
fn namesakes_of_a_main_that_has_no_dwarf() {
    let scratch = Scratch::with(&namesakes("", "int main() {}"));
    // gdb 14's first language is a known exception.
    for gdb in gdb::all().iter().filter(|gdb| gdb.major != 14) {
        gdb.index(&scratch, "dwindex add-index prog");
        assert!(!harms(gdb, &scratch, &["show language"]), "gdb {}", gdb.major);
    }
    assert_mended(&scratch, &["info main"], AS_GDB_18, 18, "start");

    let Some(oracle) = gdb::oracle() else { return };
    scratch.sh("dwindex remove-index prog");
    oracle.add_own_table(&scratch);
    assert!(faults(&scratch).contains(&"start".into()));
    assert!(harms(oracle, &scratch, &["info main"]));
}

#[test]
fn a_main_within_a_scope() {
    let source = r#"namespace app { int main() asm("main"); int main() { return 0; } }"#;
    let scratch = Scratch::with(&namesakes("-g", source));
    assert_mended(&scratch, &["info main"], AS_GDB_18, 18, "start");
}

#[test]
fn a_discarded_function_takes_no_live_code() {
    for script in ["vectors", "code-first"] {
        let scratch = Scratch::with(&firmware("gcc -gdwarf-4", "ld.bfd", script));
        let start_of = |name| {
            format!("0x{}", scratch.sh(&format!("nm prog | sed -n 's/ . {name}$//p'")).trim())
        };
        for name in ["reset", "work", "kept"] {
            // The second has no symbols to tell which function lies at zero.
            for file in ["prog", "unnamed"].into_iter().take(if name == "reset" { 1 } else { 2 }) {
                let found = scratch.sh(&format!(
                    "strip --keep-section='.debug*' prog -o unnamed; dwindex lookup {file} {} | cut -f1",
                    start_of(name)
                ));
                assert!(found == format!("{name}\n"), "{script}, {file}: {found}");
            }
        }
        scratch.silently("dwindex add-index prog; dwindex verify prog");
        let index = scratch.index("prog");
        for name in ["reset", "work"] {
            let address = u64::from_str_radix(&start_of(name)[2..], 16).unwrap();
            let owner = index.addresses.iter().find(|(range, _)| range.contains(&address));
            assert_eq!(owner.unwrap().1, index.units_of(name)[0], "{script}: {name}");
        }
        scratch.sh(AS_GDB_18);
        assert!(faults(&scratch).contains(&"address".into()), "{script}");
    }
}

#[test]
fn lookup_names_no_discarded_function_in_an_ordinary_program() {
    let scratch = Scratch::with(
        "(echo 'volatile int n; void unused(void) {'; yes 'n++;' | head -1000; echo '} int main() {}') >a.c
         cc -g -pie -fPIE -ffunction-sections -Wl,--gc-sections a.c -o prog",
    );
    assert_eq!(
        scratch.sh("dwindex lookup prog 0x$(nm prog | sed -n 's/ T main$//p') | cut -f1"),
        "main\n"
    );
}

#[test]
fn a_package_may_have_wider_string_offsets_than_its_units() {
    let suffix = &lldb::all()[0].suffix;
    require!("clang++", &format!("llvm-dwp{suffix}"));
    let scratch = Scratch::with(&format!(
        "clang++ -gdwarf-5 -gsplit-dwarf -c $SRC/cpp/*.cc; clang++ *.o -o prog; dwindex add-index prog -o loose
         llvm-dwp{suffix} -dwarf64-str-offsets-promotion=always *.dwo -o prog.dwp; rm *.dwo
         dwindex add-index prog"
    ));
    assert!(scratch.section("prog.dwp", ".debug_str_offsets.dwo").unwrap().starts_with(&[0xff; 4]));
    assert_eq!(scratch.index("prog").names, scratch.index("loose").names);
}

/// Each language treats some of these DIEs in its own way.
#[test]
fn every_language_code_gets_the_rules_that_gdb_has_for_it() {
    let Some(oracle) = gdb::oracle() else { return };
    let units = (1..0x50).chain([0x8001, 0x8765, 0x9000]).map(|code| {
        let name = |stem: &str| format!("{stem}{code}");
        let inner = named(DW_TAG_subprogram, &name("inner"));
        let members = [
            named(DW_TAG_subprogram, &name("outer")).holding([inner]),
            named(DW_TAG_structure_type, &name("record"))
                .holding([named(DW_TAG_typedef, &name("field"))]),
        ];
        unit(DwLang(code), [named(DW_TAG_module, &name("scope")).holding(members)])
    });
    let scratch = Scratch::new();
    scratch.write("prog", elf(&Vec::from_iter(units)));
    scratch.silently("dwindex save --exact-gdb prog .");
    let [ours, theirs] = [scratch.read("prog.gdb-index"), oracle.own_index(&scratch, "prog")];
    assert_eq!(Index::parse(&ours).names, Index::parse(&theirs).names);
}

#[test]
fn a_function_that_lto_has_inlined_into_another_unit() {
    require!("clang++", "ld.lld");
    let scratch = Scratch::with(
        "echo 'int user(int); int main(int n, char **) { return user(n); }' >main.cc
         echo 'volatile int sink; int leaf(int n) { return sink = n * 7; }' >leaf.cc
         echo 'int leaf(int); [[gnu::noinline]] int user(int n) { return leaf(n) + 1; }' >user.cc
         clang++ -gdwarf-4 -O2 -flto -fuse-ld=lld *.cc -o prog",
    );
    for gdb in gdb::all() {
        gdb.index(&scratch, "dwindex add-index prog");
        let answer = gdb.answers(&scratch, "prog", &["break leaf".into()]).concat();
        assert!(answer.contains("leaf.cc, line 1"), "gdb {}: {answer}", gdb.major);
    }
    scratch.sh("dwindex add-index --exact-gdb --index-version 8 prog");
    assert_eq!(faults(&scratch), ["missing"]);
    for gdb in gdb::all().iter().filter(|gdb| gdb.major <= 12) {
        assert!(harms(gdb, &scratch, &["break leaf"]));
    }
}

/// A type within a function is listed for lldb alone, and not at all where lldb must scan.
#[test]
fn a_parent_in_debug_names_is_never_an_entry_that_is_left_out() {
    let local = named(DW_TAG_subprogram, "f").holding([named(DW_TAG_structure_type, "Outer")]);
    let scope = named(DW_TAG_structure_type, "Outer").holding([named(DW_TAG_typedef, "inner")]);
    let constant =
        named(DW_TAG_member, "k").flag(DW_AT_external).with(DW_AT_const_value, Value::Number(1));
    let units = [
        unit(DW_LANG_ObjC, [local, die(DW_TAG_class_type).holding([constant])]),
        unit(DW_LANG_ObjC, [scope]),
    ];
    let scratch = Scratch::new();
    scratch.write("prog", elf(&units));
    let dump = scratch.json("dwindex add-index -dwarf-5 prog; dwindex dump --json prog");
    let names = dump["debug_names"][0]["names"].as_array().unwrap();
    let entries = |name: &str| &names.iter().find(|own| own["name"] == name).unwrap()["entries"];
    assert_eq!(entries("Outer").as_array().unwrap().len(), 1);
    assert_eq!(entries("inner")[0]["parent"], entries("Outer")[0]["offset"]);
}

#[test]
fn an_index_in_a_relocatable_file_is_reported() {
    let scratch = Scratch::with("cc -g -c $SRC/c/leaf.c -o prog; cp prog bare");
    let ask = |file| {
        let commands = [format!("add-symbol-file {file} 0x1000"), "info line *0x1004".into()];
        gdb::newest().session(&scratch, &commands).contains("Line 1")
    };
    for format in ["debug-names", "gdb-index"] {
        let said = scratch.sh(&format!(
            "dwindex add-index --relocatable --format {format} prog; dwindex verify prog"
        ));
        assert!(said.contains("note: relocatable: "), "{said}");
    }
    assert!(ask("bare") && !ask("prog"));
}
