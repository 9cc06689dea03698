//! `verify`: what it passes holds in real gdb, and what it fails does harm there.

use serde_json::Value;

use crate::programs::{c, cpp};
use crate::support::gdb::{self, harms};
use crate::support::index::Index;
use crate::support::{Scratch, lldb, require};

/// The labels of the faults in `prog`, which must agree with the exit status.
#[track_caller]
pub fn faults(scratch: &Scratch) -> Vec<String> {
    let ran = scratch.run("dwindex verify --json -q prog");
    let document: Value = serde_json::from_str(&ran.stdout).unwrap();
    let findings = document["files"][0]["findings"].as_array().unwrap();
    assert_eq!((ran.status, &*ran.stderr), (i32::from(!findings.is_empty()), ""));
    findings.iter().map(|finding| finding["label"].as_str().unwrap().to_owned()).collect()
}

fn add_section(scratch: &Scratch, index: &[u8]) {
    scratch.write("index", index);
    scratch.sh("objcopy --add-section .gdb_index=index prog");
}

fn spoiled(spoil: impl FnOnce(&Index, &mut [u8])) -> Scratch {
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index prog; dwindex verify prog");
    let index = scratch.index("prog");
    scratch.patch("prog", ".gdb_index", |section| spoil(&index, section));
    scratch
}

fn word(section: &[u8], at: usize) -> usize {
    u32::from_le_bytes(section[at..at + 4].try_into().unwrap()) as usize
}

/// Where a name's slot lies in a section of version 8, and where its first listing does.
fn slot_and_listing(index: &Index, section: &[u8], name: &str) -> (usize, usize) {
    let pool = word(section, 20);
    let mut slots = (word(section, 16)..pool).step_by(8);
    let slot = slots.find(|&at| pool + word(section, at) == index.name_offsets[name]).unwrap();
    (slot, pool + word(section, slot + 4) + 4)
}

#[test]
fn linkers_write_empty_indexes_without_pubnames() {
    require!("ld.lld");
    require!("mold");
    for linker in ["lld", "mold"] {
        let scratch = Scratch::with(&c(&format!("gcc -g -fuse-ld={linker} -Wl,--gdb-index")));
        assert!(faults(&scratch).contains(&"missing".into()));
        let said = scratch.run("dwindex verify prog").stdout;
        assert!(said.contains("c/leaf.c: leaf_function (DW_TAG_subprogram)"), "{said}");
        assert!(said.lines().count() < 60, "{said}");

        for gdb in gdb::all().iter().filter(|gdb| gdb.uses_gdb_index(&scratch, "prog")) {
            assert!(harms(gdb, &scratch, &["ptype callback_t"]), "{linker}, gdb {}", gdb.major);
        }
    }
}

#[test]
fn pubnames_are_enough_for_c() {
    require!("ld.lld");
    require!("clang");
    for compiler in ["gcc", "clang"] {
        let flags = "-g -ggnu-pubnames -fuse-ld=lld -Wl,--gdb-index";
        let scratch =
            Scratch::with(&format!("gcc -c $SRC/c/*.s; {compiler} {flags} $SRC/c/*.c *.o -o prog"));
        assert_eq!(faults(&scratch), [""; 0]);
        let queries = gdb::written_queries("c");
        let lookups = queries
            .iter()
            .filter(|query| !query.starts_with("info") && *query != "ptype struct state");
        let lookups: Vec<&str> = lookups.map(String::as_str).collect();
        for gdb in gdb::all() {
            assert!(!harms(gdb, &scratch, &lookups), "{compiler}, gdb {}", gdb.major);
        }
    }
}

#[test]
fn pubnames_leave_out_nested_types() {
    require!("ld.lld");
    require!("mold");
    for linker in ["lld", "mold"] {
        let scratch = Scratch::with(&cpp(&format!(
            "g++ -g -ggnu-pubnames -fuse-ld={linker} -Wl,--gdb-index"
        )));
        let said = scratch.run("dwindex verify prog").stdout;
        assert!(said.contains("canvas.cc: geo::Canvas::Layer (DW_TAG_structure_type)"), "{said}");
        if let Some(gdb) = gdb::oracle() {
            let is_rejected = !gdb.uses_gdb_index(&scratch, "prog");
            assert_eq!(is_rejected, faults(&scratch).contains(&"stray".into()), "{linker}");
            assert!(is_rejected || harms(gdb, &scratch, &["ptype geo::Canvas::Layer"]));
        }
    }
}

#[test]
fn gold_says_no_kinds() {
    require!("ld.gold");
    let scratch = Scratch::with(&c("gcc -gdwarf-4 -fuse-ld=gold -Wl,--gdb-index"));
    assert!(faults(&scratch).contains(&"kind".into()));
    assert!(gdb::oracle().is_none_or(|gdb| harms(gdb, &scratch, &["ptype callback_t"])));
}

#[test]
fn gdbs_own_index_is_judged_by_its_answers() {
    for gdb in gdb::all() {
        let scratch = Scratch::with(&cpp("g++ -g"));
        add_section(&scratch, &gdb.own_index(&scratch, "prog"));
        // Before 18, it lists one of the two types that have this name, and one unit for a scope.
        let expected: &[&str] = if gdb.major < 18 { &["missing", "completion"] } else { &[] };
        assert_eq!(faults(&scratch), expected, "gdb {}", gdb.major);
        if let Some(oracle) = gdb::oracle() {
            assert_eq!(harms(oracle, &scratch, &["info types Hidden"]), gdb.major < 18);
        }
    }
}

#[test]
fn gdbs_own_tables_pass_in_every_dialect() {
    for gdb in gdb::all().iter().filter(|gdb| gdb.major >= 13) {
        let scratch = Scratch::with(&cpp("g++ -g"));
        gdb.add_own_table(&scratch);
        let said = scratch.run("dwindex verify prog").stdout;
        assert!(said.contains("lldb will miss names"), "{said}");
        // gdb 15 puts enumerators in the wrong scope.
        assert!(faults(&scratch).is_empty() || gdb.major == 15, "gdb {}: {said}", gdb.major);
        assert!(scratch.sh("dwindex dump prog").contains("versioned\n"));
    }
}

#[test]
fn a_declaration_can_hide_a_definition() {
    let Some(oracle) = gdb::oracle() else { return };
    let scratch = Scratch::with(
        "echo 'struct K { virtual void key(); int f() { return 1; } }; int use(K *k) { return k->f(); }' >a.cc
         echo 'struct K { virtual void key(); int f() { return 1; } }; void K::key() {}' >b.cc
         echo 'int main() {}' >main.cc; g++ -g a.cc b.cc main.cc -o prog",
    );
    add_section(&scratch, &oracle.own_index(&scratch, "prog"));
    assert_eq!(faults(&scratch), ["hidden"]);
    for gdb in gdb::all().iter().filter(|gdb| gdb.major >= 15) {
        assert_eq!(harms(gdb, &scratch, &["print sizeof(K)"]), gdb.major < 18, "gdb {}", gdb.major);
    }
}

#[test]
fn a_name_needs_its_scope() {
    require!("gdc");
    let Some(oracle) = gdb::oracle() else { return };
    let scratch = Scratch::with(
        "echo 'module pk.dm; __gshared int g = 3;' >dm.d; echo 'int main() {}' >main.c
         gdc -g -fno-druntime -c dm.d; gcc -g main.c dm.o -o prog",
    );
    add_section(&scratch, &oracle.own_index(&scratch, "prog"));
    assert_eq!(faults(&scratch), ["scope"]);
    assert!(harms(oracle, &scratch, &["with language d -- print pk.dm.g"]));
}

#[test]
fn an_index_from_an_earlier_build_is_stale() {
    let scratch = Scratch::with_program();
    scratch.sh("dwindex save prog .");
    scratch.sh(&c("gcc -g -O2"));
    add_section(&scratch, &scratch.read("prog.gdb-index"));
    assert!(faults(&scratch).contains(&"stale".into()));
    for gdb in gdb::all().iter().filter(|gdb| gdb.uses_gdb_index(&scratch, "prog")) {
        assert!(
            harms(gdb, &scratch, &["ptype callback_t", "list leaf_function"]),
            "gdb {}",
            gdb.major
        );
    }
}

#[test]
fn a_name_in_the_wrong_unit() {
    let scratch =
        spoiled(|index, section| section[slot_and_listing(index, section, "callback_t").1] ^= 2);
    assert!(faults(&scratch).contains(&"missing".into()));
    let scratch =
        spoiled(|index, section| section[slot_and_listing(index, section, "callback_t").1] = 99);
    assert!(faults(&scratch).contains(&"misnumbered".into()));
    assert!(gdb::all().iter().all(|gdb| harms(gdb, &scratch, &["ptype callback_t"])));
}

#[test]
fn a_name_in_the_wrong_slot() {
    let scratch = spoiled(|index, section| {
        let (slot, _) = slot_and_listing(index, section, "callback_t");
        let empty =
            (word(section, 16)..).step_by(8).find(|&at| section[at..at + 8] == [0; 8]).unwrap();
        (0..8).for_each(|byte| section.swap(slot + byte, empty + byte));
    });
    assert_eq!(faults(&scratch), ["hash"]);
    for gdb in gdb::all() {
        assert_eq!(
            harms(gdb, &scratch, &["ptype callback_t"]),
            gdb.major <= 10,
            "gdb {}",
            gdb.major
        );
    }
}

#[test]
fn bad_ranges() {
    let set = |field: usize, value: fn(&Index) -> u64| {
        spoiled(|index, section| {
            section[index.address_area + field..][..8].copy_from_slice(&value(index).to_le_bytes());
        })
    };
    let overlap = set(8, |index| index.addresses[1].0.start + 1);
    let stray = set(0, |_| 1);
    for (scratch, label) in [(overlap, "overlap"), (stray, "stray")] {
        assert_eq!(faults(&scratch)[0], label);
        assert!(gdb::oracle().is_none_or(|gdb| !gdb.uses_gdb_index(&scratch, "prog")));
    }
    let short = set(8, |index| index.addresses[0].0.start + 1);
    assert_eq!(faults(&short), ["address"]);
    let query = format!("info line *{:#x}", short.index("prog").addresses[0].0.start + 8);
    assert!(gdb::all().iter().all(|gdb| harms(gdb, &short, &[&query])));
}

#[test]
fn dwz_keeps_an_index_right_but_the_common_file_needs_one() {
    require!("dwz");
    let build = cpp("g++ -g -O2");
    let scratch = Scratch::with(&format!(
        "{build}; dwindex add-index prog; cp prog twin; dwz -m common prog twin"
    ));
    scratch.silently("dwindex add-index common; dwindex verify prog twin common");
    scratch.silently("dwindex remove-index common");
    assert_eq!(faults(&scratch), ["common"]);
    assert!(!gdb::newest().uses_gdb_index(&scratch, "prog"));
}

#[test]
fn llvms_table_need_not_list_the_types_of_its_conversions() {
    require!("clang");
    let scratch = Scratch::new();
    scratch.write("a.c", "int main(int n, char **v) { long wide = n; return 0; }");
    scratch.sh("clang -gdwarf-5 -O2 -gpubnames a.c -o prog");
    assert!(scratch.sh("dwindex lookup prog DW_ATE_signed_64").contains("DW_ATE_signed_64"));
    assert!(!scratch.sh("dwindex dump prog").contains("DW_ATE_signed_64"));
    scratch.silently("dwindex verify -q prog");
}

#[test]
fn llvms_tables_pass_joined_or_not_until_a_name_is_lost() {
    require!("clang");
    let joined = Scratch::with(&cpp("clang++ -gdwarf-5 -O1 -gpubnames"));
    assert!(
        joined.sh("dwindex verify prog").contains("note: dialect: .debug_names is several tables")
    );
    assert_eq!(joined.sh("dwindex dump prog").matches("LLVM0700").count(), 4);

    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index --format lldb prog; dwindex verify prog");
    let queries = ["image lookup -t callback_t".to_owned()];
    let before: Vec<_> =
        lldb::all().iter().map(|llvm| llvm.answers(&scratch, "prog", &queries)).collect();
    let dump: Value = serde_json::from_str(&scratch.sh("dwindex dump --json prog")).unwrap();
    let names = dump["debug_names"][0]["names"].as_array().unwrap();
    let name = names.iter().find(|name| name["name"] == "callback_t").unwrap();
    let [hash, offset] = ["hash", "str_offset"].map(|field| name[field].as_u64().unwrap() as u32);
    let flip = |value: u32| {
        scratch.patch("prog", ".debug_names", |section| {
            let at = section.chunks(4).rposition(|word| word == value.to_le_bytes()).unwrap();
            section[4 * at] ^= 1;
        })
    };
    flip(hash);
    assert_eq!(faults(&scratch), ["hash"]);
    for (llvm, before) in lldb::all().iter().zip(before) {
        assert_ne!(llvm.answers(&scratch, "prog", &queries), before);
    }
    flip(offset);
    assert!(faults(&scratch).contains(&"missing".into()));
}

/// Each has its own `int`. Comparing each copy with all would use up the budget.
#[test]
fn many_type_units_pass() {
    let scratch = Scratch::new();
    let types = (0..24_000).map(|n| format!("struct S{n} {{ int a; }} v{n};\n"));
    scratch.write("a.c", types.collect::<String>());
    scratch.sh("gcc -g -fdebug-types-section -shared a.c -o prog; dwindex add-index prog");
    assert_eq!(faults(&scratch), [""; 0]);
}

#[test]
fn a_tree_is_checked_file_by_file() {
    let scratch = Scratch::with_program();
    scratch.sh(
        "mkdir -p tree/sub; cp prog tree/bare; strip -g prog -o tree/stripped; echo text >tree/text
         dwindex add-index prog -o tree/sub/good",
    );
    let ran = scratch.run("dwindex verify -r tree");
    let expected = "tree/bare: absent: there is no index; run dwindex add-index\n";
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (1, expected, ""));
    let document: Value =
        serde_json::from_str(&scratch.run("dwindex verify -r --json tree gone").stdout).unwrap();
    let status = |file: &Value| {
        format!("{} {}", file["file"].as_str().unwrap(), file["status"].as_str().unwrap())
    };
    let statuses: Vec<_> = document["files"].as_array().unwrap().iter().map(status).collect();
    assert_eq!(
        statuses,
        ["gone error", "tree/bare faulty", "tree/stripped skipped", "tree/sub/good ok"]
    );
}

#[test]
fn a_damaged_section_is_an_error_with_its_offset() {
    let scratch = spoiled(|_, section| section[12..16].fill(0xff));
    for command in ["verify", "dump", "stats"] {
        scratch.refused(&format!("dwindex {command} prog"), "prog", &[".gdb_index at offset 0xc"]);
    }
    scratch.silently("dwindex add-index --format debug-names prog");
    scratch.patch("prog", ".debug_names", |section| section[4] = 6);
    scratch.refused("dwindex verify prog", "prog", &[".debug_names at offset 0x4", "version is 6"]);
}

/// Each run spoils one byte, all through both formats.
#[test]
fn no_damage_makes_it_crash() {
    let scratch = Scratch::with("gcc -g -fPIC -shared $SRC/bare/*.c -o original");
    for (format, section) in
        [("gdb-index", ".gdb_index"), ("debug-names", ".debug_names"), ("lldb", ".debug_names")]
    {
        scratch.silently(&format!(
            "mkdir {format}; dwindex add-index --format {format} original -o prog"
        ));
        let (bytes, range) =
            (scratch.read("prog"), scratch.section_range("prog", section).unwrap());
        for at in range.filter(|&at| bytes[at - 3..=at] != [0; 4]) {
            let mut copy = bytes.clone();
            copy[at] ^= [0x01, 0x80, 0xff][at % 3];
            scratch.write(&format!("{format}/{at}"), copy);
        }
        let ran = scratch.run(&format!("dwindex verify -r {format}"));
        assert!(ran.status == 1 && !ran.stderr.contains("panicked"), "{}", ran.stderr);
        assert!(
            ran.stderr.contains(&format!("{section} at offset")) && ran.stdout.contains("missing")
        );
    }
}

#[test]
fn gdb_18_needs_version_9_for_class_names_without_their_values() {
    require!("clang++");
    let scratch = Scratch::new();
    let build = |flags: &str, parameter: &str, argument: &str| {
        let source = format!(
            "template <class, {parameter}> struct A {{}}; A<int, {argument}> a; int run(int) {{ return 0; }}"
        );
        scratch.write("run.cc", source);
        scratch.sh(&format!("clang++ -g {flags} run.cc $SRC/cpp/main.cc -o prog"));
        scratch.sh("dwindex add-index prog; dwindex verify -q prog");
        scratch.index("prog").version
    };
    let (gdb, queries) = (gdb::oracle().unwrap(), ["info functions run"]);
    for (flags, parameter, argument, version) in [
        ("", "int", "1", 8),
        ("-gsimple-template-names", "class", "long", 8),
        ("-gsimple-template-names -gsplit-dwarf", "int", "1", 9),
        ("-gsimple-template-names -gdwarf-4 -fdebug-types-section", "int", "1", 9),
        ("-gsimple-template-names", "int", "1", 9),
    ] {
        assert_eq!(build(flags, parameter, argument), version, "{flags}, {parameter}");
        assert!(!harms(gdb, &scratch, &queries), "{flags}, {parameter}");
    }
    scratch.silently("dwindex add-index --index-version 8 prog");
    assert_eq!(faults(&scratch), ["crash"]);
    assert!(gdb.major != 18 || harms(gdb, &scratch, &queries));

    scratch.sh("clang++ -g -gsimple-template-names -shared -fPIC run.cc -o prog");
    scratch.sh("dwindex add-index prog; dwindex verify -q prog");
    assert_eq!(scratch.index("prog").version, 9);
    scratch.silently("dwindex add-index --index-version 8 prog");
    assert_eq!(faults(&scratch), ["missing"]);
}

#[test]
fn gdb_10_must_ignore_an_index_with_dwarf_5_type_units() {
    for (dwarf, expected) in [(4, &[][..]), (5, &["crash"])] {
        let scratch = Scratch::with(&cpp(&format!("g++ -gdwarf-{dwarf} -fdebug-types-section")));
        scratch.silently("dwindex add-index --index-version 8 prog");
        assert_eq!(faults(&scratch), expected);
        for gdb in gdb::all().iter().filter(|gdb| gdb.major == 10) {
            let said = gdb.session(&scratch, &["file prog".into(), "ptype geo::Point".into()]);
            assert_eq!(said.contains("internal-error"), dwarf == 5, "{said}");
        }
    }
}
