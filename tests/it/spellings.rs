//! The index has each C++ name as every gdb spells it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::index::Index;
use crate::support::{Scratch, gdb, require};

/// Gives each name to a structure. No compiler would write them all, so its output is edited.
fn program_with(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let definition = |number| format!("struct Placeholder{number} {{}} value{number};\n");
    scratch.write("names.cc", String::from_iter((0..names.len()).map(definition)));
    let mut assembly = scratch.sh("g++ -gdwarf-4 -fPIC -S names.cc -o -");
    for (number, name) in names.iter().enumerate() {
        assembly = assembly.replace(&format!("\"Placeholder{number}\""), &format!("{name:?}"));
    }
    scratch.write("names.s", assembly);
    scratch.sh("g++ -shared names.s -o prog");
    scratch
}

#[test]
fn no_gdb_has_a_spelling_that_we_lack() {
    let lines = include_str!("../../testdata/cpp-names.txt").lines();
    let lines = lines.filter(|line| !line.starts_with('#'));
    let names = Vec::from_iter(lines.filter_map(|line| line.split('\t').next()));
    assert_no_spelling_is_lacking(&program_with(&names), "A<3l>");
}

#[test]
fn random_types_are_spelled_as_every_gdb_spells_them() {
    require!("clang++");
    let types = vec(object_type(), 3000).new_tree(&mut TestRunner::deterministic()).unwrap();
    let types = ["short".to_owned()].into_iter().chain(types.current());
    let definitions = types.enumerate().flat_map(|(number, own)| {
        let target = ["$0", "Function<$0> *", "Function<$0> &"].get(number % 9);
        let class = target.map(|target| conversion(number, &target.replace("$0", &own)));
        [format!("T<{own}, long> v{number};\n"), class.unwrap_or_default()]
    });
    let scratch = Scratch::new();
    scratch.write("types.cc", String::from_iter(definitions));
    for compiler in ["g++", "clang++"] {
        scratch.sh(&format!(
            "{compiler} -w -std=c++17 -gdwarf-4 -shared -fPIC -include $SRC/cpp-types.h types.cc -o prog"
        ));
        assert_no_spelling_is_lacking(&scratch, "T<short, long>");
    }
}

/// A class with an operator whose name holds the `target` type.
fn conversion(number: usize, target: &str) -> String {
    format!("struct C{number} {{ [[gnu::used]] operator {target}() {{ throw 0; }} }};\n")
}

/// A type that a function can return.
fn object_type() -> impl Strategy<Value = String> {
    let plain = ["long", "unsigned short", "unsigned __int128", "wchar_t", "N::Colour"];
    let values = [
        "-1L",
        "true",
        "'<'",
        "'>'",
        "'\\''",
        "N::red",
        "&N::variable",
        "&N::B::member",
        "&N::B::method",
        "&N::B::operator<",
        "&N::B::operator>",
        "&N::B::operator<<",
        "&N::B::operator()",
        "&N::B::operator->",
        "&N::B::operator long",
        "&V<'<'>::shared",
    ];
    let class = prop_oneof![
        select(&["N::B", "Hidden", "my_operator"][..]).prop_map(String::from),
        select(values.to_vec()).prop_map(|value| format!("V<{value} >")),
    ];
    let leaf = prop_oneof![select(plain.to_vec()).prop_map(String::from), class.clone()];
    leaf.prop_recursive(4, 16, 2, move |inner| {
        let forms = [
            "T<$0>",
            "T<$0, $1>",
            "T<Array<$0>>",
            "T<Reference<$0>>",
            "T<Function<$0, $1>>",
            "Const<$0>",
            "Volatile<$0>",
            "Pointer<$0>",
            "Restricted<$0>",
            "Pointer<Array<$0>>",
            "Restricted<Array<$0>>",
            "Pointer<Function<$0>>",
            "Pointer<Function<$0, $1>>",
            "Member<$0, $C>",
            "Member<Array<$0>, $C>",
            "Member<Method<$0, $1>, $C>",
        ];
        (select(forms.to_vec()), inner.clone(), inner, class.clone()).prop_map(
            |(form, first, second, class)| {
                form.replace("$0", &first).replace("$1", &second).replace("$C", &class)
            },
        )
    })
}

/// Compares the names for `prog` with each gdb's own, among which must be the `sample`.
fn assert_no_spelling_is_lacking(scratch: &Scratch, sample: &str) {
    let [older, newer] = [8, 9].map(|version| {
        scratch.silently(&format!("dwindex add-index --index-version {version} prog -o indexed"));
        assert!(!scratch.sh("dwindex verify indexed").contains("spelling"));
        scratch.index("indexed").names
    });
    assert!(newer.len() < older.len() && newer.keys().all(|name| older.contains_key(name)));

    let mut lacking = Vec::new();
    for gdb in gdb::all() {
        let theirs = Index::parse(&gdb.own_index(scratch, "prog")).names;
        assert!(theirs.contains_key(sample), "gdb {} has read no names", gdb.major);
        let ours = if gdb.major >= 15 { &newer } else { &older };
        let own = theirs.into_keys().filter(|name| !ours.contains_key(name));
        lacking.extend(own.map(|name| format!("gdb {}: {name}", gdb.major)));
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}
