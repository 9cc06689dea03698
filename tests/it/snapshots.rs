//! The whole index of fixed inputs, and the rule for how many units a name lists.

use gimli::constants::*;

use crate::support::Scratch;
use crate::support::dwarf::{Die, Value, die, elf, named, unit};
use crate::support::index::{self, Index, Listing};

fn index_of(units: &[Die]) -> Index {
    index_with(units, &dwindex::Options::new())
}

fn index_with(units: &[Die], options: &dwindex::Options) -> Index {
    Index::parse(&dwindex::gdb_index(&elf(units), options).unwrap().unwrap())
}

/// A function gets all of its spellings only if it has code, or inlined copies.
fn inlined(function: Die) -> Die {
    function.with(DW_AT_inline, Value::Number(1))
}

#[test]
fn cpp_scopes_references_and_spellings() {
    let declared =
        |name| named(DW_TAG_subprogram, name).flag(DW_AT_external).flag(DW_AT_declaration);
    let defines = |reference| die(DW_TAG_subprogram).with(DW_AT_specification, reference);
    let first = [
        inlined(defines(Value::Ref("forward"))),
        inlined(defines(Value::RefAddr("elsewhere"))),
        named(DW_TAG_namespace, "::").holding([named(DW_TAG_base_type, "long unsigned int")]),
        named(DW_TAG_namespace, "n").holding([
            named(DW_TAG_class_type, "Ch<'a'>")
                .holding([declared("f").labelled("forward"), declared("unused")]),
            named(DW_TAG_class_type, "Empty").flag(DW_AT_declaration).holding([declared("unused")]),
            die(DW_TAG_structure_type).with(DW_AT_linkage_name, Value::Inline("N1n4TdefE".into())),
            named(DW_TAG_enumeration_type, "E").holding([named(DW_TAG_enumerator, "plain")]),
            named(DW_TAG_enumeration_type, "F")
                .flag(DW_AT_enum_class)
                .holding([named(DW_TAG_enumerator, "scoped")]),
        ]),
        die(DW_TAG_enumeration_type)
            .flag(DW_AT_enum_class)
            .holding([named(DW_TAG_enumerator, "nameless")]),
        die(DW_TAG_namespace).holding([named(DW_TAG_variable, "hidden")]),
        named(DW_TAG_imported_declaration, "alias"),
        named(DW_TAG_subprogram, "main")
            .flag(DW_AT_external)
            .holding([named(DW_TAG_variable, "local")]),
    ];
    let second = [named(DW_TAG_namespace, "n")
        .holding([named(DW_TAG_class_type, "K").holding([declared("g").labelled("elsewhere")])])];
    let units = [unit(DW_LANG_C_plus_plus, first), unit(DW_LANG_C_plus_plus, second)];
    let index =
        index_with(&units, dwindex::Options::new().index_version(dwindex::IndexVersion::V8));
    insta::assert_snapshot!(index);
}

#[test]
fn a_function_is_listed_without_its_own_arguments_or_its_classes() {
    let members =
        [inlined(named(DW_TAG_subprogram, "f<'b'>")), named(DW_TAG_class_type, "Inner<int>")];
    let class = named(DW_TAG_class_type, "A<'a'>").holding(members);
    let index = index_of(&[unit(DW_LANG_C_plus_plus, [class])]);
    assert_eq!(
        Vec::from_iter(index.names.keys()),
        [
            "A::f",
            "A::f<(char)'b'>",
            "A::f<(char)98>",
            "A<(char)'a'>",
            "A<(char)'a'>::Inner<int>",
            "A<(char)'a'>::f",
            "A<(char)'a'>::f<(char)'b'>",
            "A<(char)97>",
            "A<(char)97>::Inner<int>",
            "A<(char)97>::f",
            "A<(char)97>::f<(char)98>",
        ]
    );
}

#[test]
fn an_empty_name_is_no_name() {
    let declared = named(DW_TAG_subprogram, "f").flag(DW_AT_declaration).labelled("f");
    let dies = [
        named(DW_TAG_namespace, "").holding([named(DW_TAG_variable, "hidden")]),
        named(DW_TAG_typedef, ""),
        declared,
        named(DW_TAG_subprogram, "").with(DW_AT_specification, Value::Ref("f")),
    ];
    let index = index_of(&[unit(DW_LANG_C_plus_plus, dies)]);
    assert_eq!(
        Vec::from_iter(index.names.keys()),
        ["(anonymous namespace)", "(anonymous namespace)::hidden", "f"]
    );
}

#[test]
fn other_languages() {
    let function = |name| named(DW_TAG_subprogram, name);
    let ada = [
        "pck__sub__2",
        "_ada_a__b",
        "pck__t___XVE",
        "pck__Oadd",
        "pck__taskTKB",
        "pck__f.cold",
        "pck__Tb",
    ];
    let index = index_of(&[
        unit(DW_LANG_Ada95, ada.map(function)),
        unit(
            DW_LANG_Fortran90,
            [named(DW_TAG_module, "m").holding([function("outer").holding([
                die(DW_TAG_lexical_block).holding([function("inner")]),
                named(DW_TAG_entry_point, "door"),
            ])])],
        ),
        unit(DW_LANG_Go, [function("main.(*T).M")]),
        unit(DW_LANG_D, [named(DW_TAG_module, "pk.dm").holding([function("f")])]),
        unit(
            DW_LANG_Rust,
            [named(DW_TAG_namespace, "krate").holding([function("main")
                .flag(DW_AT_main_subprogram)
                .with(DW_AT_linkage_name, Value::Inline("_ZN5krate4mainE".into()))])],
        ),
        unit(DW_LANG_ObjC, [function("-[Foo bar:]"), named(DW_TAG_base_type, "short int")]),
        unit(
            DW_LANG_Cobol85,
            [named(DW_TAG_structure_type, "record").holding([named(DW_TAG_typedef, "field")])],
        ),
    ]);
    insta::assert_snapshot!(index);
}

#[test]
fn one_unit_is_listed_for_each_definition() {
    // area.c, leaf.c, main.c and run.c, of which the first and the last include shapes.h.
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index prog");
    let index = scratch.index("prog");
    assert_eq!(index.units_of("point"), [0]);
    assert_eq!(index.units_of("GREEN"), [0]);
    assert_eq!(index.units_of("state"), [0, 3], "two structures have this name");
    assert_eq!(index.units_of("helper"), [0, 3], "a function keeps every unit");
    let is_static = Vec::from_iter(index.names["the_opaque"].iter().map(|own| own.is_static));
    assert_eq!(index.units_of("the_opaque"), [1, 3]);
    assert_eq!(is_static, [false, true], "only `list` needs the declaration");
}

#[test]
fn a_declaration_is_listed_only_if_nothing_defines_the_name() {
    let declared = |name| named(DW_TAG_variable, name).flag(DW_AT_external).flag(DW_AT_declaration);
    let class = || named(DW_TAG_class_type, "K").holding([named(DW_TAG_typedef, "t")]);
    let index = index_of(&[
        unit(DW_LANG_C_plus_plus, [class().flag(DW_AT_declaration), declared("elsewhere")]),
        unit(DW_LANG_C_plus_plus, [class(), declared("elsewhere")]),
    ]);
    let for_members = Listing { unit: 0, kind: index::OTHER, is_static: true };
    assert_eq!(
        index.names["K"],
        [Listing { unit: 1, kind: index::TYPE, is_static: false }, for_members]
    );
    assert_eq!(
        index.names["elsewhere"],
        [Listing { unit: 0, kind: index::VARIABLE, is_static: false }]
    );
}
