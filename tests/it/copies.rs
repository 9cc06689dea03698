//! Which of the units that have a copy of a function, a variable or a type are listed for it.

use std::collections::BTreeSet;

use gimli::constants::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::programs::{copies, firmware};
use crate::support::dwarf::{Die, Value, elf, named, unit};
use crate::support::gdb::{self, harms};
use crate::support::index::{Index, OTHER};
use crate::support::queries::THEN;
use crate::support::{Scratch, require};
use crate::verify::faults;

// The units of `testdata/copies`.
const FIRST: u32 = 0;
const SECOND: u32 = 1;
const THIRD: u32 = 3;

fn indexed(script: &str) -> (Scratch, Index) {
    let scratch = Scratch::with(script);
    scratch.silently("dwindex add-index --index-version 8 prog");
    assert_eq!(faults(&scratch), [""; 0]);
    let index = scratch.index("prog");
    (scratch, index)
}

/// The units that a search for the name loads, without those that serve only completion.
#[track_caller]
fn units(index: &Index, name: &str) -> Vec<u32> {
    let sought = index.names[name].iter().filter(|own| own.kind != OTHER);
    Vec::from_iter(BTreeSet::from_iter(sought.map(|own| own.unit)))
}

#[test]
fn a_function_is_listed_where_its_code_is() {
    require!("clang++", "ld.lld", "ld.gold", "mold");
    for compiler in [
        "g++ -fuse-ld=bfd",
        "g++ -fuse-ld=gold",
        "g++ -fuse-ld=mold",
        "g++ -fuse-ld=lld -Wl,--icf=all",
        "g++ -fuse-ld=lld -Wl,-z,dead-reloc-in-nonalloc=.debug_info=0xfffffffffffffffe",
        "g++ -gdwarf-4 -gsplit-dwarf",
        "clang++ -gsplit-dwarf -fuse-ld=lld",
    ] {
        let (_, index) = indexed(&copies(compiler));
        for (name, expected) in [
            ("lib::twice", &[FIRST][..]),
            ("lib::Stack<int>::Stack", &[FIRST]),
            ("lib::Stack<int>::push", &[FIRST]),
            ("lib::Stack::push", &[FIRST, THIRD]),
            ("lib::Guard::Guard", &[SECOND, THIRD]),
        ] {
            assert_eq!(units(&index, name), expected, "{name}, by {compiler}");
        }
    }
}

#[test]
fn what_is_no_copy_keeps_its_unit() {
    let (_, index) = indexed(&copies("g++"));
    assert_eq!(units(&index, "lib::pick"), [FIRST, SECOND], "there are two overloads");
    assert_eq!(units(&index, "lib::own"), [FIRST, SECOND], "it is static");
    assert_eq!(units(&index, "lib::spread"), [SECOND, THIRD], "it is inlined");
    assert_eq!(units(&index, "lib::forgotten"), [FIRST], "nothing else has the name");
    assert_eq!(units(&index, "lib::counter"), [FIRST]);
    assert_eq!(units(&index, "lib::Stack<int>::made"), [FIRST]);
}

#[test]
fn only_uniform_copies_come_from_a_small_unit() {
    let (_, index) = indexed(&copies("g++"));
    for name in ["lib::Mode", "lib::loud", "lib::Limits::most"] {
        assert_eq!(units(&index, name), [SECOND], "{name}");
    }
    assert_eq!(units(&index, "lib::Stack<int>"), [FIRST], "each copy has its own `as`");
}

#[test]
fn a_breakpoint_loads_one_unit() {
    let (scratch, _) = indexed(&copies("g++"));
    // gdb may load the unit of `main` for any reason.
    let query = format!("break twice{THEN}maint info symtabs");
    for gdb in gdb::all() {
        let answer = gdb.answers(&scratch, "prog", std::slice::from_ref(&query)).concat();
        let loaded = ["first.cc", "second.cc", "third.cc"].map(|file| answer.contains(file));
        assert_eq!(loaded, [true, false, false], "gdb {}", gdb.major);
    }
}

#[test]
fn an_instance_of_a_variable_template_is_found() {
    require!("clang++");
    let queries =
        ["lib::zero<long>", "lib::zero<char const*>", "lib::size<short>", "lib::zero<char>"];
    let queries = queries.map(|name| format!("print {name}"));
    for (compiler, format) in
        [("g++", "gdb-index"), ("clang++", "gdb-index"), ("g++", "debug-names")]
    {
        let scratch = Scratch::with(&format!(
            "echo 'namespace lib {{ template <class T> T zero = T(); template <class T> inline int size = sizeof(T); }}' >lib.h
             echo 'int first() {{ return lib::zero<char>; }}' >a.cc
             echo 'int second() {{ return lib::zero<long> + !lib::zero<const char *> + lib::size<short>; }}' >b.cc
             echo 'int main() {{}}' >main.cc
             {compiler} -std=c++17 -gdwarf-4 -include lib.h a.cc b.cc main.cc -o prog"
        ));
        for gdb in gdb::all().iter().filter(|gdb| format == "gdb-index" || gdb.major >= 17) {
            let version = if gdb.major < 15 { 8 } else { 9 };
            scratch.sh(&format!(
                "DWINDEX_INDEX_VERSION={version} dwindex add-index --format {format} prog"
            ));
            let answers = gdb.answers(&scratch, "prog", &queries);
            let values =
                Vec::from_iter(answers.iter().map(|own| own.trim().rsplit(" = ").next().unwrap()));
            assert_eq!(
                values,
                ["0", "0x0", "2", "0 '\\000'"],
                "{compiler}, {format}, gdb {}",
                gdb.major
            );
        }
    }
}

/// gcc says that the constructor's abstract instance is not inlined.
#[test]
fn an_inlined_constructor_keeps_its_units() {
    for flags in
        ["-O1", "-O1 -fno-var-tracking -gno-variable-location-views -gstrict-dwarf -gdwarf-4"]
    {
        let (scratch, index) = indexed(&format!(
            "echo 'extern volatile int n; struct Lock {{ int k; Lock() : k(n++) {{}} }};' >lock.h
             for unit in a b; do echo \"int $unit() {{ return Lock().k; }}\" >$unit.cc; done
             echo 'volatile int n; int main() {{}}' >main.cc
             g++ -g {flags} -include lock.h a.cc b.cc main.cc -o prog"
        ));
        assert!(scratch.sh("readelf -wi prog").contains("declared as inline but ignored"));
        assert_eq!(units(&index, "Lock::Lock"), [0, 1], "{flags}");
    }
}

#[test]
fn code_at_zero_counts_where_the_program_starts_there() {
    let (_, index) = indexed(&format!(
        "{}; echo 'static void reset(void) {{}} void (*idle)(void) = reset;' >idle.c
         gcc -g -ffunction-sections -fno-pic -c idle.c
         ld.bfd -T $SRC/firmware/code-first.ld idle.o unused.o work.o boot.o -o prog 2>/dev/null",
        firmware("gcc -g", "ld.bfd", "code-first")
    ));
    assert_eq!(units(&index, "reset"), [0, 3]);
}

#[test]
fn verify_wants_the_unit_that_has_the_code() {
    require!("ld.lld");
    // GNU ld points each copy at the code that it has kept, so that any of them will do.
    for (linker, is_wrong) in [("bfd", false), ("lld", true)] {
        let (scratch, index) = indexed(&copies(&format!("g++ -fuse-ld={linker}")));
        // Names with equal lists share them, so this one takes another's.
        scratch.patch("prog", ".gdb_index", |section| {
            let pool = u32::from_le_bytes(section[20..24].try_into().unwrap()) as usize;
            let word = |offset: usize| ((offset - pool) as u32).to_le_bytes();
            let slot = [index.name_offsets["lib::twice"], index.vector_offsets["lib::twice"]];
            let slot = slot.map(word).concat();
            let at = section.windows(8).position(|bytes| bytes == slot).unwrap();
            section[at + 4..at + 8].copy_from_slice(&word(index.vector_offsets["second"]));
        });
        assert_eq!(faults(&scratch).contains(&"missing".into()), is_wrong, "{linker}");
        assert_eq!(harms(gdb::newest(), &scratch, &["whatis lib::twice"]), is_wrong, "{linker}");
    }
}

/// A function named `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Function {
    Codeless,
    Discarded,
    Inlined,
    Static { address: u64 },
    Global { address: u64, overload: u8 },
}

impl Function {
    fn any() -> impl Strategy<Value = Function> {
        let address = || (1..4u64).prop_map(|number| 16 * number);
        prop_oneof![
            3 => Just(Function::Codeless),
            3 => Just(Function::Discarded),
            1 => Just(Function::Inlined),
            1 => address().prop_map(|address| Function::Static { address }),
            6 => (address(), 0..2u8)
                .prop_map(|(address, overload)| Function::Global { address, overload }),
        ]
    }

    fn die(self) -> Die {
        let f = named(DW_TAG_subprogram, "f");
        let at = |f: Die, address: u64| {
            f.with(DW_AT_low_pc, Value::Raw(DW_FORM_addr, address.to_le_bytes().into()))
                .with(DW_AT_high_pc, Value::Number(8))
        };
        match self {
            Function::Codeless => f.flag(DW_AT_external),
            Function::Discarded => at(f.flag(DW_AT_external), u64::MAX),
            Function::Inlined => f.flag(DW_AT_external).with(DW_AT_inline, Value::Number(1)),
            Function::Static { address } => at(f, address),
            Function::Global { address, overload } => at(f.flag(DW_AT_external), address)
                .with(DW_AT_linkage_name, Value::Pooled(format!("_Z1f{overload}"))),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_body_is_listed_once(program in prop::collection::vec(prop::collection::vec(Function::any(), 1..3), 1..8)) {
        let (mut seen, mut expected, mut has_global) = (BTreeSet::new(), BTreeSet::new(), false);
        for (number, functions) in (0..).zip(&program) {
            for &function in functions {
                let is_needed = match function {
                    Function::Codeless | Function::Discarded => false,
                    Function::Inlined | Function::Static { .. } => true,
                    Function::Global { .. } => seen.insert(function),
                };
                expected.extend(is_needed.then_some(number));
                has_global |= is_needed && !matches!(function, Function::Static { .. });
            }
        }
        let lacks_code = |own: &Function| matches!(own, Function::Codeless | Function::Discarded);
        let first_without = program.iter().position(|own| own.iter().any(lacks_code));
        expected.extend(first_without.filter(|_| !has_global).map(|number| number as u32));

        let source = |own: &Vec<Function>| unit(DW_LANG_C_plus_plus, own.iter().map(|f| f.die()));
        let file = elf(&Vec::from_iter(program.iter().map(source)));
        let section = dwindex::gdb_index(&file, &dwindex::Options::new()).unwrap().unwrap();
        prop_assert_eq!(units(&Index::parse(&section), "f"), Vec::from_iter(expected));
    }
}
