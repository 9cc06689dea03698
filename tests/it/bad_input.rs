//! Bad input gets a quick message that names the cause, and the file stays as it was.

use gimli::constants::*;

use crate::support::Scratch;
use crate::support::dwarf::{Die, Sections, Value, die, elf, named, uleb, unit};

#[track_caller]
fn refused(file: Vec<u8>, words: &[&str]) {
    let scratch = Scratch::new();
    scratch.write("bad", file);
    let words = [&["dwindex: bad: "], words].concat();
    scratch.refused("ulimit -v 2097152; dwindex add-index -j2 bad", "bad", &words);
}

fn cpp(children: impl IntoIterator<Item = Die>) -> Vec<u8> {
    elf(&[unit(DW_LANG_C_plus_plus, children)])
}

fn word(form: DwForm, value: u32) -> Value {
    Value::Raw(form, value.to_le_bytes().into())
}

#[test]
fn sibling_links_must_point_forward_and_within() {
    // One kind of DIE is read, the other only stepped over.
    for tag in [DW_TAG_subprogram, DW_TAG_lexical_block] {
        let linked = |to| {
            cpp([named(tag, "f")
                .with(DW_AT_sibling, word(DW_FORM_ref4, to))
                .holding([die(DW_TAG_label)])])
        };
        refused(linked(17), &[".debug_info at offset 0x11", "sibling link does not point forward"]);
        refused(linked(9999), &[".debug_info at offset 0x11", "past the unit's end"]);
    }
}

#[test]
fn a_cycle_of_references_is_an_error_but_a_self_reference_is_not() {
    let refers = |label, to| {
        die(DW_TAG_subprogram).labelled(label).with(DW_AT_specification, Value::Ref(to))
    };
    refused(cpp([refers("a", "b"), refers("b", "a")]), &[".debug_info at offset 0x11", "cycle"]);

    let scratch = Scratch::new();
    scratch.write("fine", cpp([refers("a", "a").with(DW_AT_name, Value::Inline("f".into()))]));
    scratch.silently("dwindex add-index fine");
    assert_eq!(scratch.index("fine").units_of("f"), [0]);
}

#[test]
fn a_scope_cannot_lie_within_itself() {
    let inner = named(DW_TAG_structure_type, "S").flag(DW_AT_declaration).labelled("inner");
    let outer = |reference| {
        die(DW_TAG_structure_type).with(DW_AT_specification, reference).holding([inner.clone()])
    };
    refused(cpp([outer(Value::Ref("inner"))]), &[".debug_info", "cycle"]);
}

#[test]
fn references_and_strings_must_exist() {
    let with = |attribute, value| cpp([die(DW_TAG_subprogram).with(attribute, value)]);
    refused(
        with(DW_AT_abstract_origin, word(DW_FORM_ref4, 9999)),
        &["offset 0x11", "outside its unit"],
    );
    refused(
        with(DW_AT_abstract_origin, word(DW_FORM_ref_addr, 9999)),
        &["offset 0x11", "in no unit"],
    );
    refused(
        with(DW_AT_abstract_origin, Value::Raw(DW_FORM_ref_sig8, vec![7; 8])),
        &["no type unit"],
    );
    refused(with(DW_AT_name, word(DW_FORM_strp, 9999)), &["offset 0x11", "string offset 0x270f"]);
    refused(with(DW_AT_name, word(DW_FORM_strx4, 5)), &[".debug_str_offsets"]);
    refused(with(DW_AT_ranges, word(DW_FORM_sec_offset, 5)), &[".debug_ranges at offset 0x5"]);
    refused(
        with(DW_AT_location, word(DW_FORM_block4, u32::MAX)),
        &["offset 0x11", "ends too early"],
    );
    refused(
        with(DW_AT_name, Value::Raw(DwForm(0x7777), Vec::new())),
        &[".debug_abbrev at offset", "form 0x7777"],
    );
}

#[test]
fn headers_and_codes_are_checked() {
    let spoiled = |at: usize, byte| {
        let mut sections = Sections::new(&[unit(DW_LANG_C, [named(DW_TAG_typedef, "t")])], false);
        sections.info[at] = byte;
        sections.elf()
    };
    refused(spoiled(2, 1), &[".debug_info at offset 0x0", "ends too early"]);
    refused(spoiled(4, 9), &[".debug_info at offset 0x0", "version"]);
    refused(spoiled(8, 1), &[".debug_abbrev at offset 0x10000"]);
    refused(spoiled(17, 99), &[".debug_info at offset 0x11", "abbreviation code 99"]);
}

#[test]
fn the_first_bad_unit_is_reported_at_any_thread_count() {
    let bad = |offset| {
        unit(DW_LANG_C, [die(DW_TAG_typedef).with(DW_AT_name, word(DW_FORM_strp, offset))])
    };
    let scratch = Scratch::new();
    scratch.write("bad", elf(&(0x1000..0x1100).map(bad).collect::<Vec<_>>()));
    for jobs in [1, 2, 7] {
        scratch.refused(&format!("dwindex add-index -j{jobs} bad"), "bad", &["offset 0x1000 "]);
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| {
        (0..depth).fold(named(DW_TAG_typedef, "t"), |inner, _| {
            named(DW_TAG_namespace, "n").holding([inner])
        })
    };
    refused(cpp([nested(300)]), &[".debug_info at offset", "limit of 256"]);

    let scratch = Scratch::new();
    scratch.write("fine", cpp([nested(250)]));
    scratch.silently("dwindex add-index -j2 fine");
    assert_eq!(scratch.index("fine").units_of(&("n::".repeat(250) + "t")), [0]);
}

#[test]
fn a_small_file_cannot_ask_for_a_huge_index() {
    let long = "x".repeat(1 << 20);
    let members = (0..5000).map(|number| named(DW_TAG_typedef, &format!("t{number}")));
    refused(cpp([named(DW_TAG_namespace, &long).holding(members)]), &["limit"]);

    let suffixes =
        (0..50_000).map(|offset| die(DW_TAG_typedef).with(DW_AT_name, word(DW_FORM_strp, offset)));
    refused(cpp([named(DW_TAG_typedef, &long)].into_iter().chain(suffixes)), &["limit"]);

    refused(cpp([named(DW_TAG_typedef, &long.repeat(17))]), &["name of 17825792 bytes", "limit"]);
}

#[test]
fn the_scopes_that_names_spell_out_cannot_fill_the_memory() {
    // They follow the unit's name.
    let suffixes =
        (5..20_000).map(|offset| die(DW_TAG_typedef).with(DW_AT_name, word(DW_FORM_strp, offset)));
    let all = [named(DW_TAG_typedef, &".".repeat(20_000))].into_iter().chain(suffixes);
    refused(elf(&[unit(DW_LANG_D, all)]), &["limit"]);
}

#[test]
fn small_tables_that_are_kept_cannot_fill_the_memory() {
    let mut sections = Sections::default();
    sections.abbrev = vec![0; 200_000];
    // Each pair of empty units shares an empty table.
    for start in (0..200_000u32).flat_map(|start| [start; 2]) {
        sections.info.extend([&[7, 0, 0, 0, 4, 0][..], &start.to_le_bytes(), &[8]].concat());
    }
    let scratch = Scratch::new();
    scratch.write("prog", sections.elf());
    scratch.silently("ulimit -v 2097152; dwindex add-index -j2 prog");
}

#[test]
fn too_many_units_are_refused_before_they_fill_the_memory() {
    let mut sections = Sections::default();
    sections.abbrev = vec![0];
    sections.info = [7, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8].repeat((1 << 24) + 1);
    let scratch = Scratch::new();
    scratch.write("bad", sections.elf());
    let run = "ulimit -v 786432; dwindex add-index -j1 bad";
    scratch.refused(run, "bad", &["more units than the limit"]);
}

#[test]
fn tables_that_overlap_cannot_fill_the_memory() {
    let mut sections = Sections::default();
    for code in 1 << 14..1 << 16 {
        let start = sections.abbrev.len() as u32;
        uleb(&mut sections.abbrev, code);
        // An attribute without a name looks like the end, so this is compiled each time that it is met.
        sections.abbrev.extend([DW_TAG_typedef.0 as u8, 0, 0, DW_FORM_strp.0 as u8, 0, 0]);
        if code % 50 == 0 {
            sections.info.extend([&[8, 0, 0, 0, 4, 0][..], &start.to_le_bytes(), &[8, 0]].concat());
        }
    }
    refused(sections.elf(), &[".debug_abbrev", "limit"]);
}

#[test]
fn a_section_that_threads_inflate_together_is_checked_too() {
    // Names of random letters, so that they compress to several pieces.
    let mut state = 1u64;
    let mut letter = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        char::from(b'a' + (state >> 60) as u8)
    };
    let mut typedef = |_| {
        let name = String::from_iter((0..220).map(|_| letter()));
        die(DW_TAG_typedef).with(DW_AT_name, Value::Inline(name))
    };
    let units = Vec::from_iter((0..80).map(|_| unit(DW_LANG_C99, (0..1000).map(&mut typedef))));
    let scratch = Scratch::new();
    scratch.write("plain", elf(&units));
    scratch.silently(
        "objcopy --compress-debug-sections=zlib plain packed
         dwindex save -j1 plain .; dwindex save -j4 packed .; cmp plain.gdb-index packed.gdb-index",
    );
    assert!(scratch.section("packed", ".debug_info").unwrap().len() > 8 << 20);

    let mut damaged = scratch.read("packed");
    let middle = damaged.len() / 2;
    damaged[middle] ^= 1;
    scratch.write("damaged", &damaged);
    assert!(scratch.sh("! dwindex add-index -j4 damaged 2>&1").contains("cannot decompress"));
    assert!(scratch.read("damaged") == damaged);
}

#[test]
fn a_compressed_section_is_checked_before_and_after_inflating() {
    let scratch = Scratch::with("cc -g -gz=zlib $SRC/c/*.c -o good");
    let spoiled = |change: fn(&mut [u8])| {
        scratch.sh("cp good prog");
        scratch.patch("prog", ".debug_info", change);
        scratch.read("prog")
    };
    refused(spoiled(|section| section[13] = 1), &[".debug_info", "declare a size", "limit"]);
    refused(spoiled(|section| section[9] += 1), &[".debug_info", "decompresses to"]);
    refused(spoiled(|section| section[60] ^= 0xff), &[".debug_info", "cannot decompress"]);
    refused(spoiled(|section| section[0] = 77), &[".debug_info", "compression type 77"]);
}

#[test]
fn what_is_no_elf_file_is_named() {
    let scratch = Scratch::with_program();
    scratch.sh("mkdir folder; mkfifo fifo; ln -s loop loop; : >empty; echo text >text; head -c 9000 prog >cut; head -c 30 prog >stub");
    for (path, cause) in [
        ("folder", "directory"),
        ("fifo", "FIFO"),
        ("loop", "symbolic links"),
        ("empty", "empty"),
        ("text", "not an ELF file"),
        ("cut", "truncated"),
        ("stub", "truncated"),
        ("absent", "No such file"),
        ("/dev/null", "device"),
    ] {
        scratch.refused(&format!("dwindex add-index {path}"), "cut", &[path, cause]);
    }
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("a\x1b[2J\nb", "text");
    scratch.refused("dwindex add-index a*", "a\x1b[2J\nb", &[r"a\u{1b}[2J\nb"]);
}
