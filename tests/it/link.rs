//! The post-link step, under real build systems.

use crate::support::{Scratch, require};

fn is_indexed(scratch: &Scratch, file: &str) -> bool {
    scratch.section(file, ".gdb_index").is_some()
}

#[test]
fn the_output_is_indexed_however_it_is_named() {
    let scratch = Scratch::with(
        "cc -g -c $SRC/c/*.c; echo \"-o 'with space'\" >inner; echo @inner *.o >outer",
    );
    for (arguments, output) in
        [("*.o", "a.out"), ("*.o -o one", "one"), ("-otwo *.o", "two"), ("@outer", "with space")]
    {
        scratch.silently(&format!("dwindex link cc {arguments}"));
        assert!(is_indexed(&scratch, output), "{arguments}");
    }
}

#[test]
fn nothing_to_index_is_silent() {
    let scratch = Scratch::with("cc -g -c $SRC/c/*.c; cc *.o");
    for arguments in [
        "-s *.o -o stripped",
        "*.o -o /dev/null",
        "-g -c $SRC/c/leaf.c -o leaf",
        "-r *.o -o joined",
        "-E $SRC/c/leaf.c -o text",
        "--version >/dev/null",
    ] {
        scratch.silently(&format!("DWINDEX_RELOCATABLE=1 dwindex link cc {arguments}"));
    }
    assert!(["a.out", "leaf", "joined"].iter().all(|file| !is_indexed(&scratch, file)));
}

#[test]
fn the_linkers_output_and_status_are_passed_on() {
    let scratch = Scratch::new();
    let ran = scratch.run("dwindex link sh -c 'echo out $0 $1; echo err >&2; exit 7' -v --help");
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (7, "out -v --help\n", "err\n"));
    assert_eq!(scratch.run("dwindex link sh -c 'kill -9 $$'").status, 137);
    let ran = scratch.run("dwindex link no-such-linker");
    assert!(ran.status == 1 && ran.stderr.contains("no-such-linker"), "{ran:?}");
}

#[test]
fn cmake() {
    require!("cmake", "make");
    let scratch = Scratch::new();
    scratch.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nfile(GLOB c $ENV{SRC}/c/*.c)\nadd_executable(prog ${c})\n");
    scratch.sh("cmake -B build -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_C_LINKER_LAUNCHER=dwindex;link'; cmake --build build");
    assert!(is_indexed(&scratch, "build/prog"));
    assert!(!scratch.sh("cmake --build build").contains("Linking"));
}

#[test]
fn make() {
    require!("make");
    let scratch = Scratch::new();
    scratch
        .write("Makefile", "prog: $(wildcard $(SRC)/c/*.c)\n\t+dwindex link $(CC) -g $^ -o $@\n");
    scratch.silently("make -s -j3");
    assert!(is_indexed(&scratch, "prog"));
    assert!(scratch.sh("make").contains("up to date"));
}

#[test]
fn cargo() {
    let scratch = Scratch::with(
        "mkdir -p src .cargo; echo 'fn main() {}' >src/main.rs; ln -s $(command -v dwindex) dwindex-cc",
    );
    scratch.write("Cargo.toml", "[package]\nname = 'prog'\nedition = '2021'\n[workspace]\n");
    scratch.write(
        ".cargo/config.toml",
        "[target.'cfg(target_os = \"linux\")']\nlinker = 'dwindex-cc'\n",
    );
    scratch.silently("PATH=$PWD:$PATH cargo build -q --offline");
    assert_eq!(scratch.index("target/debug/prog").main.as_deref(), Some("prog::main"));
    assert!(!scratch.sh("PATH=$PWD:$PATH cargo build --offline 2>&1").contains("Compiling"));
}

#[test]
fn only_the_jobservers_free_tokens_are_used_and_all_are_returned() {
    require!("strace");
    let scratch = Scratch::with_program();
    let cpus = std::thread::available_parallelism().unwrap().get();
    for tokens in [0, 1] {
        let report = scratch.sh(&format!(
            "rm -f pool; mkfifo pool; exec 3<>pool; head -c {tokens} /dev/zero | tr '\\0' + >&3
             MAKEFLAGS='-j9 --jobserver-auth=3,3' strace -f -o trace -e trace=clone,clone3 dwindex save prog .
             grep -c 'clone3*(' trace || true; echo >&3; read -r left <&3; echo \"$left\""
        ));
        assert_eq!(report, format!("{}\n{}\n", tokens.min(cpus - 1), "+".repeat(tokens)));
    }
}

/// The script stands in for mold, which holds a lock on the file until it has written it.
#[test]
fn a_separate_debug_file_is_indexed_once_it_is_finished() {
    let scratch = Scratch::with_program();
    scratch.write("linker", "objcopy -g prog out; objcopy --only-keep-debug prog $1");
    for (file, option) in [("out.dbg", ""), ("named", "=named")] {
        let link =
            format!("dwindex link sh linker {file} -o out -Wl,--separate-debug-file{option}");
        let ran = scratch.run(&format!("touch {file}; flock {file} {link}"));
        assert!(ran.status == 0 && ran.stderr.contains("still writing"), "{ran:?}");
        assert_eq!(scratch.section(file, ".gdb_index"), None);
        scratch.silently(&link);
        assert!(scratch.section(file, ".gdb_index").is_some());
    }
}
