//! The index has each C++ name as every gdb spells it.

use crate::support::index::Index;
use crate::support::{Scratch, gdb};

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
    let scratch = program_with(&names);
    let [older, newer] = [8, 9].map(|version| {
        scratch.silently(&format!("dwindex add-index --index-version {version} prog -o indexed"));
        assert!(!scratch.sh("dwindex verify indexed").contains("spelling"));
        scratch.index("indexed").names
    });
    assert!(newer.len() < older.len() && newer.keys().all(|name| older.contains_key(name)));

    let mut lacking = Vec::new();
    for gdb in gdb::all() {
        let theirs = Index::parse(&gdb.own_index(&scratch, "prog")).names;
        assert!(theirs.contains_key("A<3l>"), "gdb {} has read no names", gdb.major);
        let ours = if gdb.major >= 15 { &newer } else { &older };
        let own = theirs.into_keys().filter(|name| !ours.contains_key(name));
        lacking.extend(own.map(|name| format!("gdb {}: {name}", gdb.major)));
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}
