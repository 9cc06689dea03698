//! Where `gdb-add-index` stands in a distribution's build.

use crate::support::{Scratch, gdb, require};

const ALIAS: &str =
    "mkdir -p bin; ln -sf $(command -v dwindex) bin/gdb-add-index; PATH=$PWD/bin:$PATH";

#[test]
fn under_the_scripts_name_only_a_missing_file_a_failed_write_and_wrong_usage_fail() {
    require!("fakeroot");
    let scratch = Scratch::with_program();
    scratch.sh("strip prog -o stripped; cp prog signed; echo signature >>signed; echo text >text; cp prog full");
    scratch.silently(&format!("{ALIAS}; fakeroot sh -c 'chmod 4755 prog; gdb-add-index prog; test -u prog'; gdb-add-index stripped; gdb-add-index text"));
    scratch.index("prog");
    for (command, status, lines) in [
        ("gdb-add-index signed", 0, 1),
        ("gdb-add-index absent", 1, 1),
        ("ulimit -f 1; gdb-add-index full", 1, 1),
    ] {
        let ran = scratch.run(&format!("{ALIAS}; {command}"));
        assert_eq!((ran.status, ran.stderr.lines().count()), (status, lines), "{command}");
    }
    for arguments in ["", "prog prog", "--what prog"] {
        assert_eq!(scratch.run(&format!("{ALIAS}; gdb-add-index {arguments}")).status, 2);
    }
}

#[test]
fn rpms_find_debuginfo_ends_with_indexes_that_gdb_uses() {
    require!("find-debuginfo", "dwz", "eu-strip", "cpio", "file");
    let scratch = Scratch::with(&format!(
        "{ALIAS}; mkdir -p build root/usr/bin; cp -r $SRC/cpp build/p; cd build/p
         for level in 0 1; do c++ -g -O$level -Wl,--build-id *.cc -o ../../root/usr/bin/prog$level; done
         export RPM_BUILD_ROOT=$OLDPWD/root RPM_BUILD_DIR=$OLDPWD/build RPM_PACKAGE_NAME=p RPM_PACKAGE_VERSION=1 RPM_PACKAGE_RELEASE=1 RPM_ARCH=any
         find-debuginfo -i --run-dwz $PWD"
    ));
    assert_ne!(scratch.sh("ls root/usr/lib/debug/.dwz"), "");
    // gdb finds the common file by its build ID, as the path in the link is not installed.
    scratch.sh("cd root/usr/lib/debug; id=$(readelf -n .dwz/* | sed -n 's|.*Build ID: \\(..\\)|\\1/|p'); install -D .dwz/* .build-id/$id.debug");
    for file in ["prog0", "prog1"] {
        let load = format!("file root/usr/lib/debug/usr/bin/{file}.debug");
        let commands = [
            "set debug-file-directory root/usr/lib/debug",
            &load,
            "maint print objfiles",
            "ptype geo::Point",
        ];
        let text = gdb::newest().session(&scratch, &commands.map(String::from));
        assert!(text.contains(".gdb_index: version 8") && text.contains("int x;"), "{text}");
    }
}

/// As Debian lays a package out: dwz first, with the installed path, then split and compressed.
#[test]
fn a_tree_with_a_common_file_is_indexed_by_one_command() {
    require!("dwz");
    let scratch = Scratch::with(
        "d=root/usr/lib/debug; mkdir -p $d/.dwz $d/.build-id/ab outside
         c++ -g $SRC/cpp/*.cc -o one; c++ -g -O1 $SRC/cpp/*.cc -o two; cp one outside/prog
         dwz -m $d/.dwz/p.debug -M /usr/lib/debug/.dwz/p.debug one two
         objcopy --compress-debug-sections $d/.dwz/p.debug
         for f in one two; do objcopy --only-keep-debug --compress-debug-sections $f $d/.build-id/ab/$f.debug; done
         ln $d/.build-id/ab/one.debug root/hard; ln -s ../outside root/link; mkfifo root/fifo
         echo text >root/README; cc -g -c $SRC/c/leaf.c -o root/leaf.o; strip one -o root/stripped",
    );
    let commands = [
        "set debug-file-directory root/usr/lib/debug",
        "file root/hard",
        "ptype geo::Canvas",
        "break paint",
        "maint print objfiles",
    ];
    let ask = || gdb::newest().session(&scratch, &commands.map(String::from));
    let before = ask();
    let ran = scratch.run("dwindex add-index -v -r --root root root");
    assert!(
        ran.status == 0
            && ran.stderr.ends_with("3 indexed, 0 unchanged, 3 passed over, 0 failed\n"),
        "{ran:?}"
    );
    assert_eq!(scratch.section("outside/prog", ".gdb_index"), None);
    let after = ask();
    assert!(before.contains("2 locations") && after.contains(".gdb_index: version 8"), "{after}");
    assert_eq!(before.split("Object file").next(), after.split("Object file").next());
    scratch.silently("dwindex add-index -r --root root root");
}

#[test]
fn a_file_that_vanishes_does_not_end_its_directory() {
    require!("strace");
    for (error, status) in [("ENOENT", 0), ("EACCES", 1)] {
        let scratch = Scratch::with("mkdir tree; echo >tree/first; cc -g $SRC/c/*.c -o tree/prog");
        let ran = scratch.run(&format!(
            "strace -f -o calls --quiet=path-resolution -P tree/first -e inject=statx:error={error} dwindex add-index -r tree"
        ));
        assert!(scratch.sh("cat calls").contains("INJECTED"));
        assert_eq!(
            (ran.status, ran.stderr.contains("tree/first")),
            (status, status != 0),
            "{ran:?}"
        );
        assert!(scratch.section("tree/prog", ".gdb_index").is_some());
    }
}

#[test]
fn a_terminal_gets_a_progress_bar_and_the_counts() {
    require!("script");
    let scratch = Scratch::with(
        "mkdir tree; cc -g $SRC/c/*.c -o tree/prog; head -c 999 tree/prog >tree/cut; echo >tree/text",
    );
    let ran =
        scratch.run("TERM=xterm script -qec 'stty cols 80; dwindex add-index -r tree' /dev/null");
    assert!(
        ran.status == 1
            && ran.stdout.contains("0/3 files")
            && ran.stdout.contains("1 indexed, 0 unchanged, 1 passed over, 1 failed"),
        "{ran:?}"
    );
}
