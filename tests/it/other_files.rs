//! The files that a program names (`.dwo`, dwz), and the indexes that it comes with.

use crate::differential::{Case, changed_answers};
use crate::support::{Scratch, gdb, require};

const SPLIT: &str = "mkdir build; cd build; cc -g -gsplit-dwarf -c $SRC/c/*.c; cc *.o -o ../prog";

#[test]
fn a_dwo_file_is_found_where_the_user_says() {
    let scratch = Scratch::with(SPLIT);
    scratch.silently("mkdir want; dwindex save prog want; mkdir -p stage$PWD; mv build stage$PWD/");
    scratch.refused(
        "dwindex add-index prog",
        "prog",
        &["cannot find", "build/area.dwo", "--dwo-dir"],
    );
    for option in ["--dwo-dir stage$PWD/build", "--prefix-map $PWD=stage$PWD", "--root stage"] {
        scratch.silently(&format!(
            "dwindex save {option} prog .; cmp prog.gdb-index want/*; rm prog.gdb-index"
        ));
    }
    scratch.silently("cp stage$PWD/build/*.dwo .; dwindex save prog .; cmp prog.gdb-index want/*");
}

#[test]
fn a_stale_or_damaged_dwo_file_is_named() {
    let scratch = Scratch::with(SPLIT);
    scratch.sh("cp build/leaf.dwo good.dwo.bak; cp build/area.dwo build/leaf.dwo");
    scratch.refused("dwindex add-index prog", "prog", &["prog: ", "leaf.dwo: ", "another build"]);
    scratch.sh("echo text >build/leaf.dwo");
    scratch.refused("dwindex add-index prog", "prog", &["leaf.dwo: not an ELF file"]);
    scratch.sh("cp good.dwo.bak build/leaf.dwo");
    scratch.patch("build/leaf.dwo", ".debug_info.dwo", |info| info[20] = 0x7f);
    scratch.refused(
        "dwindex add-index prog",
        "prog",
        &["leaf.dwo: .debug_info.dwo at offset 0x14"],
    );
}

#[test]
fn a_dwo_file_of_many_units_is_read_once() {
    require!("clang++", "ld.lld", "strace");
    let scratch =
        Scratch::with("clang++ -g -gsplit-dwarf -flto -fuse-ld=lld $SRC/cpp/*.cc -o prog");
    let trace = scratch.sh("strace -f -e trace=openat dwindex add-index -j1 prog 2>&1");
    assert_eq!((scratch.index("prog").units, trace.matches(".dwo\"").count()), (4, 1), "{trace}");
}

#[test]
fn a_stale_dwo_file_in_the_way_is_not_read_for_each_unit() {
    require!("clang++", "ld.lld", "strace");
    let link = "clang++ -g -gsplit-dwarf -flto -fuse-ld=lld $SRC/cpp/*.cc -o prog";
    let scratch = Scratch::with(&format!("{link} -O1; mv prog_dwo stale; {link}"));
    scratch.silently("dwindex add-index prog -o want; mv prog_dwo right; mv stale prog_dwo");
    let trace =
        scratch.sh("strace -e trace=openat dwindex add-index -j1 --dwo-dir right prog 2>&1");
    let opened = |directory| trace.matches(&format!("{directory}/0.dwo\"")).count();
    assert_eq!((opened("prog_dwo"), opened("right")), (2, 1), "{trace}");
    scratch.silently("cmp prog want");
}

#[test]
fn type_units_count_once_in_a_dwo_file_of_many_units() {
    require!("clang++", "ld.lld");
    let scratch = Scratch::with(
        "clang++ -g -gsplit-dwarf -flto -fuse-ld=lld -Wl,-mllvm,-generate-type-units $SRC/cpp/*.cc -o prog",
    );
    let found = scratch.sh("dwindex lookup -j2 prog geo::Point");
    assert_eq!(found.matches("\ttype\t").count(), 1, "{found}");
}

#[test]
fn sections_of_a_dwo_file_cannot_share_their_bytes() {
    let scratch = Scratch::with(SPLIT);
    let mut file = scratch.read("build/leaf.dwo");
    let number =
        scratch.section_names("build/leaf.dwo").iter().position(|n| n == ".debug_info.dwo");
    // The section headers come last.
    let table = u64::from_le_bytes(file[40..48].try_into().unwrap()) as usize;
    let header = file[table..][64 * (number.unwrap() + 1)..][..64].to_vec();
    file.extend(header.repeat(5000));
    let count = ((file.len() - table) / 64) as u16;
    file[60..62].copy_from_slice(&count.to_le_bytes());
    scratch.write("build/leaf.dwo", file);
    scratch.refused("dwindex add-index prog", "prog", &["leaf.dwo: ", "overlap"]);
}

#[test]
fn skeletons_cannot_lead_to_one_unit_over_and_over() {
    let scratch = Scratch::new();
    let members = String::from_iter((0..20_000).map(|n| format!("int m{n};")));
    scratch.write("a.c", format!("static __attribute__((used)) struct {{ {members} }} v;"));
    scratch.sh("cc -g -gsplit-dwarf -c a.c; ld -shared $(yes a.o | head -3000) -o prog");
    scratch.refused("dwindex add-index prog", "prog", &["limit"]);
}

#[test]
fn split_type_units_get_the_format_that_the_gdb_can_use() {
    require!("clang++", "dwp");
    for (compiler, pack) in [
        ("g++ -gdwarf-4", ""),
        ("g++ -gdwarf-5", ""),
        ("clang++ -gdwarf-5", ""),
        ("g++ -gdwarf-4", "dwp -e prog; rm *.dwo"),
    ] {
        let scratch = Scratch::with(&format!(
            "{compiler} -gsplit-dwarf -fdebug-types-section -c $SRC/cpp/*.cc; g++ *.o -o prog; {pack}"
        ));
        scratch.refused(
            "dwindex add-index --format gdb-index prog",
            "prog",
            &["split type units", "--format debug-names"],
        );
        gets_debug_names_from(&scratch, 18);
    }
}

/// With an older gdb there is nothing to do, and that stops no build.
fn gets_debug_names_from(scratch: &Scratch, release: u32) {
    let with_gdb = |release: u32| {
        let script = format!("#!/bin/sh\necho 'GNU gdb (GDB) {release}.1'");
        scratch.write(&format!("gdb-{release}"), script);
        format!(
            "chmod +x gdb-{release}; export GDB=./gdb-{release}; dwindex add-index prog -o copy"
        )
    };
    let ran = scratch.run(&format!("{}; cmp prog copy", with_gdb(release - 1)));
    assert_eq!((ran.status, ran.stderr.lines().count()), (0, 1), "{ran:?}");
    assert!(ran.stderr.contains("nothing to do"), "{ran:?}");
    let status = |release| {
        scratch.json(&format!("GDB=./gdb-{release} dwindex verify --json prog || :"))["files"][0]["status"].take()
    };
    scratch.silently(&with_gdb(release));
    assert_eq!([release - 1, release].map(status), ["skipped", "faulty"]);
    scratch.silently("dwindex add-index --format debug-names prog; cmp prog copy");
}

/// Reading it for each of them would use up the budget for what is shared.
#[test]
fn split_type_units_share_one_reading_of_their_abbreviations() {
    require!("dwp");
    let scratch = Scratch::new();
    let types = (0..3000).map(|n| format!("struct S{n} {{ int a; }} v{n};\n"));
    scratch.write("a.cc", types.collect::<String>() + "int main() {}");
    scratch.sh("g++ -gdwarf-4 -gsplit-dwarf -fdebug-types-section -c a.cc; g++ a.o -o prog");

    let mut table = scratch.section("a.dwo", ".debug_abbrev.dwo").unwrap();
    assert_eq!(table.pop(), Some(0));
    let unused = [&[0x80, 0x01, 0x34, 0][..], &[0x3b, 0x0b].repeat(100_000), &[0, 0, 0]].concat();
    scratch.write("table", [table, unused].concat());
    scratch.sh("objcopy --update-section .debug_abbrev.dwo=table a.dwo");
    scratch.silently("dwindex add-index --format debug-names prog -o beside");
    scratch
        .silently("dwp -e prog; rm a.dwo; dwindex add-index --format debug-names prog -o packed");
    assert!(scratch.sh("dwindex dump beside").contains("S2999"));
    // gdb does not search a package's type units, so they get no entries.
    assert!(scratch.sh("dwindex dump packed").contains("v2999"));
}

#[test]
fn type_units_beside_references_between_units_get_no_gdb_index() {
    require!("dwz");
    let scratch =
        Scratch::with("g++ -gdwarf-4 -O2 -fdebug-types-section $SRC/cpp/*.cc -o prog; dwz prog");
    scratch.refused(
        "dwindex add-index --format gdb-index prog",
        "prog",
        &["gdb 13 to 16 crash", "-fdebug-types-section"],
    );
    gets_debug_names_from(&scratch, 17);

    scratch.sh("g++ -gdwarf-4 -O2 -fdebug-types-section $SRC/cpp/*.cc -o prog");
    scratch.sh("cp prog twin; dwz -m common prog twin; cp prog before");
    let ran = scratch.run("GDB=./gdb-17 dwindex add-index prog; cmp prog before");
    assert!(ran.status == 0 && ran.stderr.contains("nothing to do"), "{ran:?}");
}

#[test]
fn a_common_file_is_found_in_debuginfods_cache() {
    require!("dwz");
    let scratch = dwz_pair("/nowhere/common");
    let place = |file, cache| {
        let id = scratch.sh(&format!("readelf -n {file} | sed -n 's/.*Build ID: //p'"));
        let path = format!("{cache}/{}/debuginfo", id.trim());
        scratch.sh(&format!("install -Dm400 {file} {path}"));
        path
    };
    for (cache, variable) in [
        ("named", "DEBUGINFOD_CACHE_PATH=named"),
        ("caches/debuginfod_client", "XDG_CACHE_HOME=$PWD/caches"),
    ] {
        let common = place("common", cache);
        scratch.silently(&format!("cp prog copy; {variable} dwindex add-index copy"));
        assert!(scratch.section(&common, ".gdb_index").is_some());
    }
    let (program, _) = (place("prog", "moved"), place("common", "moved"));
    scratch.silently("dwindex add-index -r moved; dwindex verify -q -r moved");
    assert!(scratch.section(&program, ".gdb_index").is_some());
}

fn dwz_pair(link: &str) -> Scratch {
    Scratch::with(&format!(
        "c++ -g $SRC/cpp/*.cc -o prog; cp prog twin; dwz -m common -M {link} prog twin"
    ))
}

#[test]
fn a_common_file_is_found_under_the_root_by_path_or_build_id() {
    require!("dwz");
    let by_id = "root/usr/lib/debug/.build-id/$(readelf -n common | sed -n 's|.*Build ID: \\(..\\)|\\1/|p').debug";
    for place in ["root/not/installed/common", by_id] {
        let scratch = dwz_pair("/not/installed/common");
        let place =
            scratch.sh(&format!("to={place}; install -D common $to; rm common; echo -n $to"));
        scratch.refused("dwindex add-index prog", "prog", &["/not/installed/common", "--root"]);
        scratch.silently("dwindex add-index --root root prog");
        let stub = scratch.index(&place);
        assert_eq!((stub.version, stub.names.len()), (8, 0));
        assert!(stub.units > 0 && scratch.index("prog").names.contains_key("geo::Point"));
    }
}

#[test]
fn a_wrong_or_damaged_common_file_is_named() {
    require!("dwz");
    let scratch = dwz_pair("common");
    scratch.sh("cp common good");
    scratch.patch("common", ".note.gnu.build-id", |note| note[20] ^= 1);
    scratch.refused("dwindex add-index prog", "prog", &["common: ", "build ID"]);
    scratch.sh("cp good common");
    scratch.patch("common", ".debug_info", |info| info[4] = 77);
    scratch.refused(
        "dwindex add-index prog",
        "common",
        &["prog: common: .debug_info at offset 0x0"],
    );
}

#[test]
fn a_common_file_that_is_written_over_is_read_again() {
    require!("dwz");
    let scratch = dwz_pair("common");
    scratch.sh(
        "mkdir c; cd c; cc -g $SRC/c/*.c -o prog; cp prog twin; dwz -m common -M common prog twin",
    );
    let options = dwindex::Options::new();
    dwindex::add_index(scratch.path("prog"), &options).unwrap();
    scratch.silently("cp c/prog c/common .; dwindex add-index --index-version 9 c/prog");
    dwindex::add_index(scratch.path("prog"), &options).unwrap();
    scratch.silently("cmp prog c/prog; cmp common c/common");
}

#[test]
fn a_common_file_may_get_its_index_while_it_is_being_opened() {
    require!("dwz", "strace");
    dwz_pair("$PWD/common").silently(
        "strace -f -o calls -P $PWD/common -e trace=statx,mmap -e inject=mmap:delay_enter=1s dwindex save prog . &
         until grep -qs AT_EMPTY_PATH calls; do sleep 0.01; done
         dwindex add-index common; wait $!",
    );
}

#[test]
fn what_only_other_programs_import_from_a_common_file_is_not_read() {
    require!("dwz");
    let scratch = Scratch::with_program();
    scratch.sh("c++ -g $SRC/cpp/*.cc -o other; cp other other2; cp prog prog2");
    scratch.sh("dwz -m common prog prog2 other other2");
    let stats: serde_json::Value =
        serde_json::from_str(&scratch.sh("dwindex stats --json prog")).unwrap();
    let unread = stats["units"].as_array().unwrap().iter().find(|unit| unit["dies"] == 0).unwrap();
    // The code of its first DIE, after a header of DWARF 5.
    let at = unread["offset"].as_u64().unwrap() as usize + 12;
    scratch.patch("common", ".debug_info", |info| info[at..at + 2].copy_from_slice(&[0xff, 0x7f]));
    scratch.refused("dwindex add-index other", "other", &["unknown abbreviation code 16383"]);
    scratch.silently("dwindex add-index prog");
}

#[test]
fn a_common_file_is_written_only_where_the_user_allows() {
    require!("dwz");
    let scratch = dwz_pair("$PWD/common");
    let common = scratch.read("common");
    for command in ["add-index prog -o copy", "add-index --root elsewhere twin"] {
        let ran = scratch.run(&format!("mkdir -p elsewhere; dwindex {command}"));
        assert!(
            ran.status == 0 && ran.stderr.contains("warning") && ran.stderr.contains("/common"),
            "{ran:?}"
        );
        assert!(scratch.read("common") == common);
    }
    scratch.silently("dwindex add-index common; cp common stubbed; dwindex add-index prog -o copy; dwindex add-index prog; cmp common stubbed");
    assert!(gdb::newest().uses_gdb_index(&scratch, "copy"));
}

#[test]
fn a_refused_file_leaves_its_common_file_alone() {
    require!("dwz");
    let scratch = dwz_pair("common");
    scratch.silently("cp common bare; dwindex add-index twin; cp bare common");
    scratch.sh("echo signature | tee -a prog twin");
    scratch.refused("dwindex add-index prog", "common", &["10 bytes follow"]);
    scratch.refused("dwindex add-index --index-version 9 twin", "common", &["10 bytes follow"]);
    // This one needs no change, so it is not refused.
    scratch.silently("dwindex add-index twin");
    assert!(gdb::newest().uses_gdb_index(&scratch, "twin"));
}

#[test]
fn a_linkers_empty_index_is_replaced() {
    require!("ld.lld", "mold", "ld.gold");
    for linker in ["lld", "mold", "gold"] {
        let scratch = Scratch::with(&format!(
            "cc -gdwarf-4 -fuse-ld={linker} -Wl,--gdb-index $SRC/c/*.c -o prog; cp prog linked"
        ));
        scratch.silently(
            "dwindex add-index --keep-existing prog; cmp prog linked; dwindex add-index prog",
        );
        assert_eq!(scratch.section_names("prog"), scratch.section_names("linked"));
        assert_eq!(scratch.index("prog").units_of("callback_t"), [1]);
        assert!(gdb::newest().uses_gdb_index(&scratch, "prog"));
    }
}

#[test]
fn llvms_table_stays_for_lldb_and_is_hidden_from_gdb() {
    require!("clang++");
    let scratch = Scratch::with(
        "clang++ -gdwarf-5 -gpubnames $SRC/cpp/*.cc -o linked; objcopy -R .debug_names linked prog",
    );
    let baselines = Case::new(&scratch, &["cpp"]).baselines(&Vec::from_iter(gdb::all()));
    let table = scratch.section("linked", ".debug_names");
    scratch.silently("cp linked prog; dwindex add-index prog; cp prog once; dwindex add-index prog; cmp prog once");
    assert!(table.is_some() && scratch.section("prog", ".debug_names") == table);
    for (gdb, baseline) in baselines {
        assert!(gdb.uses_gdb_index(&scratch, "prog"), "gdb {}", gdb.major);
        assert_eq!(changed_answers(&baseline, gdb, &scratch, "hidden table"), "");
    }
}

#[test]
fn gdbs_own_table_is_removed_because_it_would_win() {
    let scratch = Scratch::with_program();
    gdb::newest().session(&scratch, &["file prog".into(), "save gdb-index -dwarf-5 .".into()]);
    scratch.silently(
        "objcopy --add-section .debug_names=prog.debug_names prog; dwindex add-index prog",
    );
    assert_eq!(scratch.section("prog", ".debug_names"), None);
    assert!(gdb::newest().uses_gdb_index(&scratch, "prog"));
}
