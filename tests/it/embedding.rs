//! Never damage a file: what stays as it was, and what is left when a run fails.

use std::fs;
use std::os::unix::fs::MetadataExt;

use object::{Object, ObjectSection};

use crate::support::{Scratch, gdb, missing, require};

/// Runs a command as a user with no privileges, who can reach the program as `./dwindex`.
pub fn as_user(scratch: &Scratch, script: &str) -> String {
    scratch.sh("cp $(command -v dwindex) .");
    if is_root() {
        scratch.sh("chown nobody . prog; chmod 755 .");
        return format!("setpriv --reuid=nobody --regid=nogroup --clear-groups {script}");
    }
    script.to_owned()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn works(scratch: &Scratch, file: &str) {
    assert_eq!(scratch.run(&format!("./{file}")).status, 0);
    assert!(gdb::newest().uses_gdb_index(scratch, file));
}

#[test]
fn old_bytes_and_section_numbers_stay() {
    let scratch = Scratch::with_program();
    let (before, names) = (scratch.read("prog"), scratch.section_names("prog"));
    scratch.silently("dwindex add-index prog");
    let after = scratch.read("prog");
    assert!(before[..0x28] == after[..0x28] && before[64..] == after[64..before.len()]);
    assert_eq!(scratch.section_names("prog"), [names, vec![".gdb_index".into()]].concat());
    works(&scratch, "prog");
}

#[test]
fn a_second_run_touches_nothing_and_replacing_does_not_grow_the_file() {
    let scratch = Scratch::with_program();
    scratch.silently(
        "dwindex add-index prog; cp prog once; touch -d 2001-01-01 prog; dwindex add-index prog",
    );
    assert_eq!(scratch.sh("date -r prog +%Y"), "2001\n");
    scratch.silently("dwindex add-index --index-version 9 prog");
    assert_eq!(scratch.index("prog").version, 9);
    scratch.silently("dwindex add-index prog; cmp prog once");
}

#[test]
fn removing_gives_back_the_original() {
    let scratch = Scratch::with_program();
    scratch.silently(
        "cp prog original; dwindex add-index prog; dwindex remove-index prog; cmp prog original",
    );
    scratch.silently("dwindex remove-index prog; cmp prog original");
}

#[test]
fn another_tools_index_is_replaced_or_removed() {
    require!("eu-elflint");
    let scratch = Scratch::with_program();
    scratch.sh("dwindex save prog .; echo junk >junk; objcopy --add-section .gdb_index=junk prog; cp prog foreign");
    let names = scratch.section_names("prog");
    scratch.silently("dwindex add-index prog");
    assert_eq!(scratch.section_names("prog"), names);
    assert_eq!(scratch.section("prog", ".gdb_index").unwrap(), scratch.read("prog.gdb-index"));

    for file in ["prog", "foreign"] {
        scratch.silently(&format!("dwindex remove-index {file}; ./{file}; eu-elflint -q --gnu-ld {file}; objcopy {file} copy"));
        assert_eq!(scratch.section(file, ".gdb_index"), None);
        scratch.silently(&format!("dwindex add-index {file}"));
        works(&scratch, file);
    }
}

#[test]
fn a_tail_is_not_trusted_once_another_tool_has_changed_the_section_table() {
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index prog");
    // The alignment of section 1, in the table that ends the file.
    let mut bytes = scratch.read("prog");
    let table = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap()) as usize;
    bytes[table + 64 + 48] = 0;
    scratch.write("prog", &bytes);
    scratch.silently("dwindex remove-index prog");
    let bytes = scratch.read("prog");
    assert_eq!(object::File::parse(&*bytes).unwrap().sections().next().unwrap().align(), 0);
    assert_eq!(scratch.section("prog", ".gdb_index"), None);
}

#[test]
fn a_file_with_a_version_1_tail_stays_usable() {
    let scratch = Scratch::with("cp $SRC/tail-v1/original $SRC/tail-v1/indexed .; chmod u+w *");
    scratch.silently("cp indexed again; dwindex add-index --index-version 9 again");
    assert_eq!(scratch.index("again").units_of("measure"), [0]);
    scratch
        .silently("dwindex remove-index indexed again; cmp indexed original; cmp again original");
}

#[test]
fn links_owner_mode_and_attributes_stay() {
    require!("setfacl", "setfattr", "setcap");
    if !is_root() && !missing("root") {
        return;
    }
    let scratch = Scratch::with_program();
    scratch.sh(
        "chown 12:34 prog; setfacl -m u:56:r prog; setfattr -n user.a -v b prog; chmod 6751 prog",
    );
    scratch.sh("setcap cap_net_raw+p prog; ln prog hard; ln -s prog soft; touch -d '2001-01-01 01:02:03.5' prog");
    let state = "stat -c '%i %h %u %g %a %y' prog; getfattr -d -m - prog; readlink soft";
    let before = scratch.sh(state);
    for command in ["add-index", "remove-index", "add-index --sync"] {
        scratch.silently(&format!("dwindex {command} --preserve-dates soft"));
        assert_eq!(scratch.sh(state), before);
    }
    works(&scratch, "hard");
}

#[test]
fn the_owner_can_index_a_read_only_setuid_file() {
    let scratch = Scratch::with_program();
    let add = as_user(&scratch, "./dwindex add-index prog");
    scratch.silently(&format!("chmod 4555 prog; {add}"));
    assert_eq!(scratch.sh("stat -c %a prog"), "4555\n");
    works(&scratch, "prog");
}

#[test]
fn what_a_user_could_not_restore_is_refused() {
    require!("setcap");
    if !is_root() && !missing("root") {
        return;
    }
    let scratch = Scratch::with_program();
    let add = as_user(&scratch, "./dwindex add-index prog");
    scratch.sh("setcap cap_net_raw+p prog");
    scratch.refused(&add, "prog", &["capabilities"]);
    scratch.sh("chown root prog; chmod 4777 prog");
    scratch.refused(&add, "prog", &["setuid"]);
    scratch.sh("chmod 777 prog");
    scratch.refused(&format!("{add} --preserve-dates"), "prog", &["dates"]);
    scratch.sh("chmod 755 prog");
    scratch.refused(&add, "prog", &["Permission denied", "dwindex gdb"]);
}

#[test]
fn a_running_program_is_left_alone() {
    let scratch = Scratch::with(
        "echo 'int read(); int main(int n) { return n > 1 && read(0, &n, 1); }' | cc -w -g -xc - -o prog",
    );
    let while_running = |check: &dyn Fn()| {
        let mut command = scratch.command(scratch.path("prog"));
        let mut running = command.arg("wait").stdin(std::process::Stdio::piped()).spawn().unwrap();
        check();
        drop(running.stdin.take());
        assert!(running.wait().unwrap().success());
    };
    while_running(&|| {
        scratch.refused("dwindex add-index prog", "prog", &["running", "-o", "cache"]);
        scratch.silently("dwindex add-index prog -o copy; dwindex cache prog --dir .");
    });
    // An index that is current needs no write, even once another tool has moved it.
    scratch.silently("objcopy copy prog");
    while_running(&|| scratch.silently("dwindex add-index prog"));
}

#[test]
fn padding_is_no_payload() {
    let scratch = Scratch::with_program();
    scratch.sh("objcopy --only-keep-debug prog prog.debug; dwindex add-index prog -o indexed");
    for (file, padding) in [
        ("prog", &vec![0; 100_000][..]),
        ("prog.debug", b"\x12\x34\x56\x78"),
        ("prog.debug", b"\0\0\x89d"),
    ] {
        let original = [&scratch.read(file), padding].concat();
        scratch.write("padded", &original);
        scratch.silently("dwindex add-index padded; dwindex verify -q padded");
        let indexed = scratch.read("padded");
        assert!(file == "prog" || crc32fast::hash(&indexed) == crc32fast::hash(&original));
        // As a kill leaves it.
        let unfinished = [&original, &indexed[original.len()..][..100]].concat();
        for bytes in [indexed, unfinished] {
            scratch.write("padded", bytes);
            scratch.silently("dwindex remove-index padded");
            assert!(scratch.read("padded") == original, "{file}");
        }
    }
    scratch.sh("printf 1234 >>prog");
    scratch.refused("dwindex add-index prog", "prog", &["4 bytes follow"]);
}

#[test]
fn relocations_go_with_their_section() {
    require!("clang", "ld.lld", "ld.gold", "mold", "eu-strip", "llvm-strip");
    let scratch = Scratch::with(
        "echo 'struct P { int x; } p; int main() { return p.x; }' >a.c
         clang -gdwarf-5 -gpubnames -c a.c; clang -fuse-ld=lld -Wl,--emit-relocs a.o -o prog",
    );
    for command in ["remove-index", "add-index --relocatable --format lldb"] {
        scratch.silently(&format!("cp a.o b.o; cp prog copy; dwindex {command} b.o copy"));
        for file in ["b.o", "copy"] {
            assert!(!scratch.section_names(file).contains(&".rela.debug_names".into()));
            for tool in ["objcopy", "strip -g", "eu-strip -g", "llvm-strip -g", "llvm-objcopy"] {
                scratch.silently(&format!("cp {file} edited; {tool} edited"));
            }
            let said = gdb::newest().answers(&scratch, file, &["whatis p".into()]);
            assert_eq!(said, ["type = struct P\n"], "{command} {file}");
        }
        for linker in ["bfd", "gold", "lld", "mold"] {
            scratch.silently(&format!("clang -fuse-ld={linker} b.o -o again; ./again"));
        }
    }

    // They come back with a section that was only replaced.
    scratch.silently(
        "cc -g -c a.c -o b.o; echo 'int f() { return 1; }' | clang -g -xc -c - -o c.o
         cc -Wl,--emit-relocs b.o c.o -o prog; cp prog original
         dwindex add-index --format debug-names prog",
    );
    assert!(!scratch.section_names("prog").contains(&".rela.debug_aranges".into()));
    scratch.silently("dwindex remove-index prog; cmp prog original");
}

#[test]
fn the_marker_survives_compression() {
    require!("eu-elfcompress");
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index --format lldb prog");
    for tool in ["eu-elfcompress -q -t zlib", "objcopy --compress-debug-sections"] {
        scratch.silently(&format!("cp prog copy; {tool} copy; dwindex verify -q copy"));
        assert!(gdb::all().iter().all(|gdb| gdb.uses_gdb_index(&scratch, "copy")), "{tool}");
    }
}

#[test]
fn appended_bytes_are_never_dropped() {
    let scratch = Scratch::with_program();
    scratch.sh("cp prog indexed; dwindex add-index indexed; for f in prog indexed; do echo '~Module signature~' >>$f; done");
    scratch.refused("dwindex add-index prog", "prog", &["19 bytes follow", "signature"]);
    scratch.refused("dwindex add-index prog -o copy", "prog", &["19 bytes follow"]);
    scratch.refused("dwindex add-index --index-version 9 indexed", "indexed", &["19 bytes follow"]);
    scratch.refused("dwindex remove-index indexed", "indexed", &["19 bytes follow"]);
}

#[test]
fn a_kill_during_the_append_leaves_a_file_that_the_next_run_completes() {
    let scratch = Scratch::with_program();
    let original = scratch.read("prog");
    scratch.silently("dwindex add-index prog");
    let indexed = scratch.read("prog");
    let tail = &indexed[original.len()..];
    for written in [1, 9, 47, 48, 49, 1000, tail.len() - 1, tail.len()] {
        for (command, expected) in [("add-index", &indexed), ("remove-index", &original)] {
            scratch.write("prog", [&original, &tail[..written]].concat());
            scratch.silently(&format!("./prog; dwindex {command} prog"));
            assert!(scratch.read("prog") == *expected, "{command} after {written} bytes");
        }
    }
}

/// Stops or fails each of the calls that change the file, in turn.
#[test]
fn a_kill_or_a_full_disk_at_any_step_does_no_harm() {
    require!("strace");
    let scratch = Scratch::with_program();
    scratch.silently(
        "cp prog new; dwindex add-index new; dwindex add-index --index-version 9 prog; cp prog old",
    );
    let traced = |fault: &str, command: &str| {
        format!("strace -f -o /dev/null -e inject={fault} dwindex {command} -j1")
    };
    let names = scratch.names();
    let trace = scratch.sh("strace -f -e trace=pwrite64 dwindex add-index -j1 prog 2>&1");
    let count = trace.matches("pwrite64(").count();
    assert!(count > 3, "{trace}");
    let writes = (1..=count).map(|nth| format!("pwrite64:when={nth}"));
    for call in writes.chain(["ftruncate:when=1".to_owned()]) {
        scratch.sh("cp old prog");
        let ran = scratch.run(&traced(&format!("{call}:error=ENOSPC"), "add-index prog"));
        assert!(ran.status == 1 && ran.stderr.contains("No space left"), "{call}: {ran:?}");
        scratch.sh("cmp prog old");

        scratch.run(&traced(&format!("{call}:signal=KILL"), "add-index prog"));
        scratch
            .silently("./prog; readelf -S prog >/dev/null; dwindex add-index prog; cmp prog new");

        scratch.run(&traced(&format!("{call}:signal=KILL"), "add-index old -o copy"));
        scratch.silently("if [ -e copy ]; then cmp copy new; rm copy; fi");
        assert_eq!(scratch.names(), names);
    }
}

#[test]
fn an_index_of_many_pieces_is_whole_and_keeps_the_crc() {
    let scratch = Scratch::with(
        "seq -f 'int a_name_that_is_long_enough_for_one_run_of_names_to_fill_several_pieces_%g;' 10000 >many.c
         cc -g -shared many.c -o plain",
    );
    scratch.silently(
        "cp plain prog; dwindex add-index -j4 --keep-crc prog; dwindex verify -q prog
         dwindex add-index -j1 --keep-crc plain -o copy; cmp prog copy",
    );
    assert_eq!(scratch.index("prog").names.len(), 10_001);
    assert_eq!(crc32fast::hash(&scratch.read("prog")), crc32fast::hash(&scratch.read("plain")));
}

#[test]
fn a_file_size_limit_changes_nothing() {
    let scratch = Scratch::with_program();
    let limit = format!("ulimit -f {}", scratch.read("prog").len() / 1024 + 2);
    for command in ["add-index prog", "add-index prog -o copy"] {
        scratch.refused(&format!("{limit}; dwindex {command}"), "prog", &["file size limit"]);
    }
}

#[test]
fn section_numbers_may_pass_65279() {
    let sections = |scratch: &Scratch| scratch.section_names("prog.o").len() + 1;
    let build = |extra: usize| {
        let scratch = Scratch::new();
        scratch
            .write("more.s", (0..extra).map(|n| format!(".section .s{n}\n")).collect::<String>());
        scratch.sh("cc -g -S $SRC/bare/other.c -o - | cat - more.s | as -o prog.o");
        scratch
    };
    let own = sections(&build(0));
    // Ours is the last that fits, is the one that crosses the line, and lies past it.
    for count in [65_278, 65_279, 65_400] {
        let scratch = build(count - own);
        let before = sections(&scratch);
        scratch.silently("cp prog.o original; dwindex add-index --relocatable prog.o; readelf -S prog.o >/dev/null");
        assert_eq!(
            (sections(&scratch), scratch.index("prog.o").units_of("measure")),
            (before + 1, vec![0])
        );
        scratch.silently("dwindex remove-index prog.o; cmp prog.o original");
    }
}

#[test]
fn an_object_files_index_stays_out_of_the_link() {
    let scratch =
        Scratch::with("cc -g -c $SRC/c/*.c; dwindex add-index --relocatable *.o; cc *.o -o prog");
    assert!(scratch.section("leaf.o", ".gdb_index").is_some());
    assert_eq!(scratch.section("prog", ".gdb_index"), None);
}

#[test]
fn a_debug_link_still_matches() {
    require!("eu-strip");
    for (split, option) in [
        (
            "objcopy --only-keep-debug prog prog.debug; objcopy -g --add-gnu-debuglink=prog.debug prog",
            "",
        ),
        ("eu-strip -f prog.debug prog", ""),
        ("cp prog prog.debug; objcopy -g --add-gnu-debuglink=prog.debug prog", "--keep-crc"),
    ] {
        let scratch =
            Scratch::with(&format!("cc -g -Wl,--build-id=none $SRC/c/*.c -o prog; {split}"));
        let original = scratch.read("prog.debug");
        for version in [9, 8] {
            scratch.silently(&format!(
                "dwindex add-index {option} --index-version {version} prog.debug"
            ));
            assert_eq!(
                crc32fast::hash(&scratch.read("prog.debug")),
                crc32fast::hash(&original),
                "{split}"
            );
        }
        works(&scratch, "prog");
        scratch.silently(&format!("dwindex remove-index {option} prog.debug"));
        assert!(scratch.read("prog.debug") == original);
    }
}

#[test]
fn a_file_may_exceed_4_gib() {
    let scratch = Scratch::with_program();
    // The section header table moves past a hole.
    let bytes = scratch.read("prog");
    let table = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap()) as usize;
    let far = 5u64 << 30;
    let file = fs::File::options().write(true).open(scratch.path("prog")).unwrap();
    for (piece, at) in [(&bytes[table..], far), (&far.to_le_bytes(), 0x28)] {
        std::os::unix::fs::FileExt::write_all_at(&file, piece, at).unwrap();
    }
    let length = file.metadata().unwrap().size();
    drop(file);
    scratch.silently("dwindex add-index prog");
    works(&scratch, "prog");
    scratch.silently("dwindex remove-index prog");
    assert_eq!(fs::metadata(scratch.path("prog")).unwrap().size(), length);
}

#[test]
fn other_tools_accept_the_result() {
    require!("eu-strip", "debugedit", "dwz", "llvm-objcopy");
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index prog; eu-elflint -q --gnu-ld prog");
    for tool in ["strip", "eu-strip", "llvm-strip"] {
        scratch.silently(&format!("cp prog copy; {tool} copy; ./copy"));
        assert_eq!(scratch.section("copy", ".gdb_index"), None, "{tool}");
    }
    for tool in [
        "objcopy",
        "llvm-objcopy",
        "debugedit -b $SRC -d /usr/src/a-longer-name-than-before",
        "dwz",
    ] {
        scratch.silently(&format!("cp prog copy; {tool} copy"));
        works(&scratch, "copy");
        scratch.silently("dwindex add-index copy");
        works(&scratch, "copy");
    }
}
