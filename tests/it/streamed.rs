//! A large compressed section is scanned as it is inflated, and gives what the plain one gives.

use gimli::constants::*;

use crate::support::dwarf::{Die, Sections, Value, die, elf, named, unit};
use crate::support::{Scratch, require};

/// A DIE that the scan steps over.
fn block(bytes: Vec<u8>) -> Die {
    let block = [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat();
    die(DW_TAG_dwarf_procedure).with(DW_AT_location, Value::Raw(DW_FORM_block4, block))
}

/// C++ units of 34 MB in all, which mostly is padding that halves when compressed. One is longer
/// than a piece, and they share some of their names.
fn large_units() -> Vec<Die> {
    let mut state = 1u64;
    let mut padding = |kilobytes: u32| {
        let mut bytes = Vec::new();
        for _ in 0..kilobytes << 7 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            bytes.extend(((state ^ state >> 36) & 0x0f0f_0f0f_0f0f_0f0f).to_le_bytes());
        }
        block(bytes)
    };
    let one = |number: u32| {
        let method = named(DW_TAG_subprogram, &format!("f{}", number % 7))
            .flag(DW_AT_declaration)
            .labelled("method");
        let class = named(DW_TAG_class_type, &format!("C<{}>", number % 11));
        let address = Value::Raw(DW_FORM_addr, (16 * u64::from(number + 1)).to_le_bytes().into());
        // The method follows the unit's header, its root and the class.
        let body = die(DW_TAG_subprogram)
            .with(DW_AT_specification, Value::Raw(DW_FORM_ref1, vec![11 + 6 + 5]))
            .with(DW_AT_low_pc, address)
            .with(DW_AT_high_pc, Value::Number(16));
        let own = named(DW_TAG_typedef, &format!("own{number}"));
        let padding = padding(if number == 30 { 8_000 } else { 440 });
        unit(DW_LANG_C_plus_plus, [class.holding([method]), body, padding, own])
    };
    (0..60).map(one).collect()
}

fn with_both(file: Vec<u8>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("plain", file);
    scratch.silently("objcopy --compress-debug-sections=zlib plain packed");
    scratch
}

/// Checks that both files get the same index. Returns whether all units were in memory at once.
#[track_caller]
fn inflates_whole(scratch: &Scratch, options: &str) -> bool {
    scratch.silently(&format!(
        "mkdir -p out; rm -f out/*; dwindex save {options} plain out
         strace -f -e trace=mmap -o calls dwindex save {options} packed out
         for file in out/plain.*; do cmp $file ${{file/plain/packed}}; done"
    ));
    let size = scratch.section_range("plain", ".debug_info").unwrap().len();
    scratch.sh("cat calls").contains(&format!("mmap(NULL, {size},"))
}

#[test]
fn the_index_is_the_same_on_any_number_of_threads() {
    require!("strace");
    let scratch = with_both(elf(&large_units()));
    for options in ["-j1", "-j2", "-j5", "-j2 -dwarf-5", "-j2 --exact-gdb"] {
        assert!(!inflates_whole(&scratch, options), "{options}");
    }
    assert!(inflates_whole(&scratch, "-j2 --format lldb"));
    scratch.silently("dwindex add-index packed; dwindex verify packed");

    scratch.silently("objcopy --compress-debug-sections=zstd plain packed");
    for options in ["-j1", "-j2", "-j5"] {
        assert!(!inflates_whole(&scratch, options), "zstd, {options}");
    }
}

#[test]
fn a_last_unit_that_is_unusual_has_the_whole_inflated() {
    require!("strace");
    let indirect = Value::Raw(DW_FORM_indirect, vec![DW_FORM_ref_addr.0 as u8, 11, 0, 0, 0]);
    let function = |origin| die(DW_TAG_subprogram).with(DW_AT_abstract_origin, origin);
    let mut units = large_units();
    let lasts = [
        unit(DW_LANG_C_plus_plus, [function(Value::RefAddr("method"))]),
        // No abbreviation gives this one away.
        unit(DW_LANG_C_plus_plus, [function(indirect)]),
        unit(DW_LANG_C99, [named(DW_TAG_typedef, "")]),
        die(DW_TAG_partial_unit).holding([named(DW_TAG_typedef, "unused")]),
        unit(DW_LANG_C99, [named(DW_TAG_typedef, "first"), block(vec![0; 12 << 20])]),
    ];
    for (number, last) in lasts.into_iter().enumerate() {
        units.push(last);
        assert!(inflates_whole(&with_both(elf(&units)), "-j2"), "{number}");
        units.pop();
    }
}

#[test]
fn a_set_of_aranges_counts_only_if_those_before_it_are_sound() {
    require!("strace");
    // Gives the unit at an offset 16 bytes that no DIE has.
    let set = |offset: u32| {
        let header =
            [&44u32.to_le_bytes()[..], &[2, 0], &offset.to_le_bytes(), &[8, 0, 0, 0, 0, 0]];
        [&header.concat(), [0x8000u64, 16, 0, 0].map(u64::to_le_bytes).as_flattened()].concat()
    };
    let file = elf(&large_units());
    for (sets, is_sound) in [(vec![set(0)], true), (vec![set(1), set(0)], false)] {
        let scratch = Scratch::new();
        scratch.write("plain", &file);
        scratch.write("sets", sets.concat());
        scratch.silently(
            "objcopy --add-section .debug_aranges=sets plain
             objcopy --compress-debug-sections=zlib plain packed",
        );
        assert_eq!(inflates_whole(&scratch, "-j2"), !is_sound);
    }
}

#[test]
fn faults_get_the_usual_messages() {
    let mut sections = Sections::new(&large_units(), false);
    let scratch = with_both(sections.elf());
    scratch.patch("packed", ".debug_info", |stream| *stream.last_mut().unwrap() ^= 1);
    scratch.refused("dwindex add-index -j2 packed", "packed", &["cannot decompress"]);

    // The last unit's null entry, and then its length.
    let place = format!(".debug_info at offset {:#x}", sections.info.len() - 1);
    *sections.info.last_mut().unwrap() = 99;
    let words = [&place, "unknown abbreviation code 99"];
    with_both(sections.elf()).refused("dwindex add-index -j2 packed", "packed", &words);
    sections.info.pop();
    let words = [".debug_info at offset", "ends too early"];
    with_both(sections.elf()).refused("dwindex add-index -j2 packed", "packed", &words);
}

#[test]
fn units_that_take_turns_with_two_tables_do_not_compile_them_again() {
    require!("strace");
    // To compile a table for each of these units would be past the limit on shared work.
    let mut units = Vec::from_iter((0..8).map(|_| unit(DW_LANG_C99, [block(vec![0; 4 << 20])])));
    units.extend((0..70_000).map(|_| unit(DW_LANG_C99, [named(DW_TAG_typedef, "t")])));
    let mut sections = Sections::after_codes(8_000, &units, false);
    let second = sections.abbrev.len() as u32;
    sections.abbrev.extend_from_within(..);
    // A header, the root, the typedef and a null entry.
    let size = 11 + 7 + 6 + 1;
    for unit in sections.info.rchunks_mut(size).take(70_000).step_by(2) {
        assert_eq!(unit[..6], [size as u8 - 4, 0, 0, 0, 4, 0]);
        unit[6..10].copy_from_slice(&second.to_le_bytes());
    }
    assert!(!inflates_whole(&with_both(sections.elf()), "-j2"));
}
