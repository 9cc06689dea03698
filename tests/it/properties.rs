//! Properties of the index of any DWARF. The seed is fixed.

#![allow(non_upper_case_globals)]

use std::collections::{BTreeMap, BTreeSet};

use gimli::constants::*;
use gimli::{EndianSlice, RunTimeEndian};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::differential::compare_with_slow_paths;
use crate::support::Scratch;
use crate::support::dwarf::{Die, Sections, Value, die, elf, named, unit};
use crate::support::index::{self, Index, Listing};

fn byte(value: u8) -> Value {
    Value::Raw(DW_FORM_data1, vec![value])
}

/// Attributes that an index does not depend on, in forms of every layout.
fn noise() -> impl Strategy<Value = Value> {
    select(vec![
        Value::Raw(DW_FORM_data1, vec![1]),
        Value::Raw(DW_FORM_data8, vec![0xff; 8]),
        Value::Raw(DW_FORM_data16, vec![0x80; 16]),
        Value::Raw(DW_FORM_sdata, vec![0xff, 0xff, 0x7e]),
        Value::Raw(DW_FORM_block1, vec![2, 0, 0]),
        Value::Raw(DW_FORM_exprloc, vec![1, 0x9c]),
        Value::Raw(DW_FORM_indirect, vec![DW_FORM_string.0 as u8, b'i', 0]),
        Value::Number(u64::MAX),
        Value::Inline("noise".into()),
        Value::Flag,
    ])
}

fn tree() -> impl Strategy<Value = Die> {
    let tags = [
        DW_TAG_namespace,
        DW_TAG_structure_type,
        DW_TAG_typedef,
        DW_TAG_subprogram,
        DW_TAG_variable,
        DW_TAG_member,
        DW_TAG_lexical_block,
        DW_TAG_pointer_type,
    ];
    let name = ("[a-cA]{0,2}", any::<bool>())
        .prop_map(|(text, inline)| if inline { Value::Inline(text) } else { Value::Pooled(text) });
    let node = (select(tags.to_vec()), noise(), name, noise(), any::<[bool; 2]>()).prop_map(
        |(tag, before, name, after, [external, linked])| {
            let die = die(tag).with(DW_AT_description, before).with(DW_AT_name, name);
            let die = die.with(DW_AT_external, Value::Raw(DW_FORM_flag, vec![external.into()]));
            if linked { die.with(DW_AT_sibling, Value::Sibling) } else { die }
                .with(DW_AT_friend, after)
        },
    );
    let node = node.boxed();
    node.clone().prop_recursive(4, 40, 5, move |inner| {
        (node.clone(), prop::collection::vec(inner, 0..5))
            .prop_map(|(die, children)| die.holding(children))
    })
}

fn units() -> impl Strategy<Value = Vec<Die>> {
    let language = select(vec![DW_LANG_C99, DW_LANG_C_plus_plus]);
    let one = (language, prop::collection::vec(tree(), 0..6))
        .prop_map(|(language, dies)| unit(language, dies));
    prop::collection::vec(one, 1..6)
}

/// Units of few abbreviations and no attribute of varying size, as the scanner's fast paths need.
fn regular_units() -> impl Strategy<Value = Vec<Die>> {
    let node = move |tags: &[DwTag]| {
        (select(tags.to_vec()), "[ab]?", 0..2u8, 0..2u8).prop_map(move |(tag, name, line, size)| {
            let die = named(tag, &name);
            let die = die.with(DW_AT_decl_line, byte(line));
            match tag {
                DW_TAG_enumerator => die.with(DW_AT_const_value, byte(size)),
                DW_TAG_variable => die.with(DW_AT_const_value, byte(size)).flag(DW_AT_external),
                DW_TAG_constant => die.with(DW_AT_linkage_name, Value::Pooled(format!("_Z{size}"))),
                DW_TAG_subprogram => {
                    die.flag(DW_AT_declaration).with(DW_AT_sibling, Value::Sibling)
                }
                DW_TAG_structure_type => {
                    die.with(DW_AT_sibling, Value::Sibling).with(DW_AT_byte_size, byte(size))
                }
                _ => die.with(DW_AT_byte_size, byte(size)),
            }
        })
    };
    let leaf = node(&[
        DW_TAG_enumerator,
        DW_TAG_variable,
        DW_TAG_constant,
        DW_TAG_typedef,
        DW_TAG_member,
        DW_TAG_entry_point,
    ]);
    let tree = leaf.prop_recursive(3, 30, 4, move |inner| {
        let scopes = [
            DW_TAG_namespace,
            DW_TAG_structure_type,
            DW_TAG_class_type,
            DW_TAG_enumeration_type,
            DW_TAG_subprogram,
            DW_TAG_lexical_block,
        ];
        (node(&scopes), prop::collection::vec(inner, 1..5)).prop_map(|(die, all)| die.holding(all))
    });
    // What one unit learns of an abbreviation serves the next, in whatever language.
    let others = [
        DW_LANG_Rust,
        DW_LANG_Go,
        DW_LANG_D,
        DW_LANG_ObjC,
        DW_LANG_Fortran95,
        DW_LANG_Ada95,
        DwLang(0),
    ];
    let language =
        prop_oneof![Just(DW_LANG_C99), Just(DW_LANG_C_plus_plus), select(others.to_vec())];
    let one = (language, prop::collection::vec(tree, 0..12))
        .prop_map(|(language, dies)| unit(language, dies).holding([padding()]));
    prop::collection::vec(one, 1..5)
}

/// Units whose enumerations are mostly alike, and otherwise differ in one thing.
fn enumerations() -> impl Strategy<Value = Vec<Die>> {
    let one = (0..16u8, 0..6u8).prop_map(move |(change, place)| {
        let enumerator = |at: u8| {
            let name = if (change, at) == (1, 5) { "other".into() } else { format!("e{at}") };
            let value = if change == 2 { DW_AT_decl_line } else { DW_AT_const_value };
            let die = named(DW_TAG_enumerator, &name);
            let die = die.with(value, byte(at + u8::from((change, at) == (3, 6))));
            match change {
                4 => die.with(DW_AT_location, byte(0)),
                5 => die.flag(DW_AT_external),
                _ => die,
            }
        };
        let enumeration = die(DW_TAG_enumeration_type)
            .with(DW_AT_decl_line, byte((change == 6).into()))
            .holding((0..8).map(enumerator));
        let inline =
            |name: &str| die(DW_TAG_namespace).with(DW_AT_name, Value::Inline(name.into()));
        let outside = |die: Die, label| die.with(DW_AT_specification, Value::RefAddr(label));
        let label = ["in a", "in b"][usize::from(change % 2)];
        match place {
            0 => enumeration,
            1 => named(DW_TAG_namespace, &label[3..]).holding([enumeration]),
            2 => inline(&label[3..]).holding([enumeration]),
            3 => named(DW_TAG_structure_type, "S").flag(DW_AT_declaration).holding([enumeration]),
            4 => outside(enumeration, label),
            _ => outside(die(DW_TAG_structure_type), label).holding([enumeration]),
        }
    });
    let language = select(vec![DW_LANG_C99, DW_LANG_C_plus_plus, DW_LANG_C_plus_plus, DW_LANG_D]);
    let units = prop::collection::vec((language, prop::collection::vec(one, 1..5)), 2..12);
    units.prop_map(|units| {
        let declared = [("a", "in a"), ("b", "in b")].map(|(scope, label)| {
            let declaration = named(DW_TAG_structure_type, "D").flag(DW_AT_declaration);
            named(DW_TAG_namespace, scope).holding([declaration.labelled(label)])
        });
        let units = units.into_iter().map(|(language, dies)| placed_unit(language, dies));
        units.chain([unit(DW_LANG_C_plus_plus, declared)]).collect()
    })
}

/// A unit of functions that take their names and scopes from one another, in any order.
fn function_chains() -> impl Strategy<Value = Die> {
    const LABELS: [&str; 8] = ["0", "1", "2", "3", "4", "5", "6", "7"];
    let text = |pattern| prop::option::of(Strategy::prop_map(pattern, Value::Pooled));
    let link = prop::option::weighted(0.8, (0..3usize, 0..8u8));
    let one = (text("[a-f]?"), text("_Z1[a-f]v"), link, 0..4u8, 0..4u8, 0..12u8);
    let order = Just(Vec::from_iter(0..LABELS.len())).prop_shuffle();
    let language = select(vec![DW_LANG_C99, DW_LANG_C_plus_plus, DW_LANG_Rust, DW_LANG_D]);
    (prop::array::uniform8(one), order, language).prop_map(move |(all, order, language)| {
        let function = |at: usize| {
            let (name, linkage_name, link, inline, place, oddity) = all[at].clone();
            let tag = if oddity == 0 { DW_TAG_variable } else { DW_TAG_subprogram };
            let mut die = die(tag).labelled(LABELS[at]);
            die = name.into_iter().fold(die, |die, name| die.with(DW_AT_name, name));
            die = linkage_name.into_iter().fold(die, |die, own| die.with(DW_AT_linkage_name, own));
            // A link leads to itself or to an earlier label, so there is no longer cycle.
            die = match link.map(|(back, kind)| (LABELS[at.saturating_sub(back)], kind)) {
                None => die,
                Some((label, 0)) => die.with(DW_AT_abstract_origin, Value::RefAddr(label)),
                Some((label, 1..4)) => die.with(DW_AT_abstract_origin, Value::Ref(label)),
                Some((label, _)) => die.with(DW_AT_specification, Value::Ref(label)),
            };
            die = match oddity {
                1 | 2 => die.flag(DW_AT_declaration),
                3 | 4 => die.flag(DW_AT_external),
                5 => die.with(DW_AT_external, Value::Raw(DW_FORM_flag, vec![0])),
                6 => die.flag(DW_AT_main_subprogram),
                7 => die.with(DW_AT_calling_convention, byte(DW_CC_program.0)),
                8 => die.holding([named(DW_TAG_variable, "local")]),
                _ => die,
            };
            die = die.with(DW_AT_inline, byte(inline));
            die = die.with(DW_AT_low_pc, Value::Raw(DW_FORM_addr, vec![1; 8]));
            match place {
                0 => named(DW_TAG_namespace, "n").holding([die]),
                1 => named(DW_TAG_structure_type, "S").holding([die]),
                _ => die,
            }
        };
        placed_unit(language, order.into_iter().map(function).collect())
    })
}

/// Units of variables whose locations are of any length, among other attributes that may vary.
fn located_variables() -> impl Strategy<Value = Vec<Die>> {
    let forms = select(vec![DW_FORM_exprloc, DW_FORM_exprloc, DW_FORM_block1, DW_FORM_block2]);
    let block = (forms, select(vec![0u8, 9, 9, 0x7f, 0x80, 0xff])).prop_map(|(form, length)| {
        let start = match form {
            DW_FORM_exprloc if length >= 0x80 => vec![length, 1],
            DW_FORM_block2 => vec![length, 0],
            _ => vec![length],
        };
        // A walk that lands within the block ends there.
        Value::Raw(form, [start, vec![0; length.into()]].concat())
    });
    let one = ("[a-f]", block, 0..8u8).prop_map(move |(name, block, change)| {
        let die = named(DW_TAG_variable, &name);
        let die = if change == 0 { die.with(DW_AT_alignment, Value::Number(300)) } else { die };
        let die = die.with(DW_AT_location, block);
        match change {
            1 => die.with(DW_AT_alignment, byte(0)),
            2 => die.with(DW_AT_high_pc, Value::Number(0)),
            3 => die.with(DW_AT_linkage_name, Value::Pooled(format!("label_{name}"))),
            4 => die.flag(DW_AT_external),
            _ => die,
        }
    });
    let language = select(vec![DW_LANG_C99, DW_LANG_C_plus_plus]);
    let one = (language, prop::collection::vec(one, 1..20));
    prop::collection::vec(one.prop_map(|(language, dies)| placed_unit(language, dies)), 1..4)
}

/// With a range of its own, a unit is not searched for addresses.
fn placed_unit(language: DwLang, dies: Vec<Die>) -> Die {
    let unit = unit(language, dies).with(DW_AT_low_pc, Value::Raw(DW_FORM_addr, vec![1; 8]));
    unit.with(DW_AT_high_pc, Value::Number(1)).holding([padding()])
}

/// The last few hundred bytes of a unit always take the slow path.
fn padding() -> Die {
    die(DW_TAG_member).with(DW_AT_name, Value::Inline("x".repeat(300)))
}

/// An abbreviation that is full of zeros which end nothing, or whose end is not two zeros. With it comes
/// the number of zeros that make a DIE of it.
fn abbreviation() -> impl Strategy<Value = (Vec<u8>, usize)> {
    const TYPEDEF: u8 = DW_TAG_typedef.0 as u8;
    const NAME: u8 = DW_AT_name.0 as u8;
    const LINE: u8 = DW_AT_decl_line.0 as u8;
    const STRP: u8 = DW_FORM_strp.0 as u8;
    const IMPLICIT: u8 = DW_FORM_implicit_const.0 as u8;
    type Parts = &'static [(&'static [u8], usize)];
    const HEADS: Parts =
        &[(&[TYPEDEF, 0], 0), (&[TYPEDEF, 1], 1), (&[0, 0], 0), (&[0x87, 0x82, 1, 0], 0)];
    const ATTRIBUTES: Parts = &[
        (&[NAME, STRP], 4),
        (&[0, STRP], 4),
        (&[NAME, STRP | 0x80, 0], 4),
        (&[LINE, IMPLICIT, 0], 0),
        (&[LINE, IMPLICIT, IMPLICIT], 0),
        (&[LINE, IMPLICIT, 0x80, 1], 0),
    ];
    const ENDS: Parts = &[(&[0, 0], 0), (&[0, 0], 0), (&[0, 0], 0), (&[0x80, 0, 0x80, 0], 0)];
    (select(HEADS), prop::collection::vec(select(ATTRIBUTES), 0..26), select(ENDS)).prop_map(
        |(head, middle, end)| {
            let (bytes, sizes): (Vec<_>, Vec<_>) =
                [head].into_iter().chain(middle).chain([end]).unzip();
            (bytes.concat(), sizes.iter().sum())
        },
    )
}

/// Each unit has a table of its own, picked from one stock of abbreviations, and a DIE of each.
fn units_with_own_tables(
    stock: &[(Vec<u8>, usize)],
    tables: &[Vec<prop::sample::Index>],
) -> Sections {
    let mut sections = Sections::default();
    sections.str = b"name\0".into();
    for picks in tables {
        let start = sections.abbrev.len() as u32;
        let mut unit = [&[4, 0][..], &start.to_le_bytes(), &[8, 1]].concat();
        sections.abbrev.extend([1, DW_TAG_compile_unit.0 as u8, 1, 0, 0]);
        for (code, (bytes, size)) in (2..).zip(picks.iter().map(|pick| pick.get(stock))) {
            sections.abbrev.extend([&[code], &bytes[..]].concat());
            unit.extend([vec![code], vec![0; *size]].concat());
        }
        sections.abbrev.push(0);
        sections.info.extend([&(unit.len() as u32).to_le_bytes(), &unit[..]].concat());
    }
    sections
}

type Names = BTreeMap<String, BTreeSet<Listing>>;

/// The rules for such trees, over gimli's own reader, which decodes every attribute of every DIE.
fn plain_walk(sections: &Sections, big_endian: bool) -> Names {
    let endian = if big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let dwarf = gimli::Dwarf::load(|id| {
        Ok::<_, ()>(EndianSlice::new(
            match id {
                gimli::SectionId::DebugInfo => &sections.info[..],
                gimli::SectionId::DebugAbbrev => &sections.abbrev,
                gimli::SectionId::DebugStr => &sections.str,
                _ => &[],
            },
            endian,
        ))
    })
    .unwrap();
    let mut names = Names::new();
    for (number, header) in (0..).zip(dwarf.units()) {
        let unit = dwarf.unit(header.unwrap()).unwrap();
        let mut cursor = unit.entries();
        let language = cursor.next_dfs().unwrap().unwrap().attr_value(DW_AT_language);
        let is_cpp = language == Some(gimli::AttributeValue::Language(DW_LANG_C_plus_plus));
        // For each depth, the prefix of the names there, or `None` if they are not searched.
        let mut scopes = vec![Some(String::new())];
        while let Some(die) = cursor.next_dfs().unwrap() {
            scopes.truncate(die.depth() as usize);
            let mut name = dwarf
                .attr_string(&unit, die.attr_value(DW_AT_name).unwrap())
                .unwrap()
                .to_string_lossy();
            if name.is_empty() && die.tag() == DW_TAG_namespace {
                name = "(anonymous namespace)".into();
            }
            let name = scopes
                .last()
                .unwrap()
                .as_ref()
                .filter(|_| !name.is_empty())
                .map(|scope| format!("{scope}{name}"));
            let external =
                die.attr_value(DW_AT_external) == Some(gimli::AttributeValue::Flag(true));
            let (listed, is_scope) = match die.tag() {
                DW_TAG_namespace => (Some((index::TYPE, true)), true),
                DW_TAG_structure_type => (Some((index::TYPE, is_cpp)), is_cpp),
                DW_TAG_typedef => (Some((index::TYPE, false)), false),
                DW_TAG_subprogram => (Some((index::FUNCTION, external)), false),
                DW_TAG_variable => (Some((index::VARIABLE, external)), false),
                _ => (None, false),
            };
            if let (Some(name), Some((kind, is_global))) = (&name, listed) {
                names.entry(name.clone()).or_default().insert(Listing {
                    unit: number,
                    kind,
                    is_static: !is_global,
                });
            }
            scopes.push(
                name.filter(|_| is_scope)
                    .map(|name| if is_cpp { name + "::" } else { String::new() }),
            );
        }
    }
    names
}

fn index_with(threads: usize, file: &[u8]) -> dwindex::Result<Option<Vec<u8>>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| dwindex::gdb_index(file, &dwindex::Options::new()))
}

fn assert_fast_paths_change_nothing(sections: Sections, options: &str) {
    let scratch = Scratch::new();
    scratch.write("prog", sections.elf());
    compare_with_slow_paths(&scratch, options);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_scanner_finds_what_a_plain_walk_finds(units in units(), big_endian: bool) {
        let sections = Sections::new(&units, big_endian);
        let scratch = Scratch::new();
        scratch.write("prog", sections.elf());
        scratch.silently("dwindex save --exact-gdb prog .");
        let found = Index::parse(&scratch.read("prog.gdb-index")).names;
        let found: Names = found.into_iter().map(|(name, listings)| (name, listings.into_iter().collect())).collect();
        prop_assert_eq!(found, plain_walk(&sections, big_endian));
    }

    #[test]
    fn fast_paths_find_the_same_entries(units in regular_units(), big_endian: bool) {
        assert_fast_paths_change_nothing(Sections::new(&units, big_endian), "");
    }

    #[test]
    fn fast_paths_leave_unusual_forms_to_the_slow_path(units in units(), big_endian: bool, unused_codes in select(vec![0, 120])) {
        let padded = Vec::from_iter(units.into_iter().map(|unit| unit.holding([padding()])));
        assert_fast_paths_change_nothing(Sections::after_codes(unused_codes, &padded, big_endian), "");
    }

    #[test]
    fn an_abbreviation_means_the_same_whatever_came_before(
        stock in prop::collection::vec(abbreviation(), 1..12),
        tables in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..50), 6),
    ) {
        assert_fast_paths_change_nothing(units_with_own_tables(&stock, &tables), "-j1");
    }

    #[test]
    fn fast_paths_follow_the_same_references(unit in function_chains()) {
        assert_fast_paths_change_nothing(Sections::new(&[unit], false), "--index-version 9");
    }

    #[test]
    fn fast_paths_skip_locations_of_any_length(units in located_variables()) {
        assert_fast_paths_change_nothing(Sections::new(&units, false), "-j1");
    }

    #[test]
    fn the_width_of_the_codes_changes_nothing(units in regular_units(), limit in select(vec![1 << 7, 1 << 10, 1 << 14]), below in 1..12u64) {
        let wide = Sections::after_codes(limit - below, &units, false).elf();
        let names = |file: &[u8]| Index::parse(&index_with(1, file).unwrap().unwrap()).names;
        prop_assert_eq!(names(&wide), names(&elf(&units)));
    }

    #[test]
    fn only_enumerators_that_repeat_are_skipped(units in enumerations()) {
        // Each thread knows only the runs that it has met itself.
        assert_fast_paths_change_nothing(Sections::new(&units, false), "-j1");
    }

    #[test]
    fn the_bytes_do_not_depend_on_the_threads(units in units(), threads in 2..9usize) {
        let file = elf(&units);
        prop_assert_eq!(index_with(1, &file).unwrap(), index_with(threads, &file).unwrap());
    }

    #[test]
    fn what_is_written_is_read_back(names in prop::collection::btree_set("[a-zA-Zé_]{1,70}", 0..900)) {
        let file = elf(&[unit(DW_LANG_C99, names.iter().map(|name| named(DW_TAG_typedef, name)))]);
        let index = Index::parse(&index_with(2, &file).unwrap().unwrap());
        prop_assert!(index.names.keys().filter(|name| !name.starts_with("::")).eq(&names));
    }

    #[test]
    fn each_address_goes_to_the_first_unit_that_claims_it(claims in prop::collection::vec((0xffe0..0x1_0010u64, 0..24u64), 1..8)) {
        let claim = |&(low, size): &(u64, u64)| {
            unit(DW_LANG_C99, []).with(DW_AT_low_pc, Value::Raw(DW_FORM_addr, low.to_le_bytes().into())).with(DW_AT_high_pc, Value::Number(size))
        };
        let index = Index::parse(&index_with(2, &elf(&claims.iter().map(claim).collect::<Vec<_>>())).unwrap().unwrap());
        let listed = index.addresses.iter().flat_map(|(range, unit)| range.clone().map(|address| (address, *unit as usize)));
        let first = |address| Some((address, claims.iter().position(|&(low, size)| (low..low + size).contains(&address))?));
        // The code ends at 0x10000.
        prop_assert!(listed.eq((0xffe0..0x1_0000).filter_map(first)));
        prop_assert!(index.addresses.iter().all(|(range, _)| !range.is_empty()));
    }
}

#[test]
fn no_damage_to_a_real_file_causes_a_panic() {
    let scratch = Scratch::with(
        "c++ -g -O1 $SRC/cpp/*.cc -o prog; objcopy --only-keep-debug -R .debug_aranges prog",
    );
    let mut file = scratch.read("prog");
    let mut refusals = 0;
    for at in (0..file.len()).step_by(13) {
        let damage = [0x01, 0x80, 0xff][at % 3];
        file[at] ^= damage;
        refusals += usize::from(dwindex::gdb_index(&file, &dwindex::Options::new()).is_err());
        file[at] ^= damage;
    }
    assert!(refusals > 20, "only {refusals} of the damaged files were refused");
}
