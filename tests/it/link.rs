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
fn meson_with_ccache() {
    require!("meson", "ninja", "ccache");
    let scratch = Scratch::with("cp $SRC/c/*.[ch] .");
    scratch.write(
        "meson.build",
        "project('p', 'c')\nexecutable('prog', 'area.c', 'leaf.c', 'main.c', 'run.c')\n",
    );
    let counts = scratch.sh("export CCACHE_DIR=$PWD/ccache
         CC='dwindex link ccache cc' CXX='dwindex link ccache c++' meson setup build
         ninja -C build; ninja -C build clean; ccache -z; ninja -C build; ccache --print-stats");
    assert!(counts.contains("direct_cache_hit\t4\n"), "{counts}");
    assert!(is_indexed(&scratch, "build/prog"));
    assert!(scratch.sh("ninja -C build").contains("no work to do"));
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
fn cargo_with_split_dwarf_and_a_dependency() {
    let scratch = Scratch::with(
        "mkdir -p src shapes/src; cp $SRC/rust/main.rs src; cp $SRC/rust/shapes.rs shapes/src/lib.rs
         ln -s $(command -v dwindex) dwindex-cc",
    );
    scratch.write("shapes/Cargo.toml", "[package]\nname = 'shapes'\nedition = '2021'\n");
    scratch.write(
        "Cargo.toml",
        "[package]\nname = 'prog'\nedition = '2021'\n[workspace]\n[dependencies]\nshapes.path = 'shapes'\n[profile.dev]\nsplit-debuginfo = 'packed'\n",
    );
    let build = "RUSTFLAGS=-Clinker=$PWD/dwindex-cc cargo build --offline 2>&1";
    scratch.sh(build);
    // What the libraries' own `.dwo` files gave is what the package gives.
    scratch.sh("dwindex save target/debug/prog .; dwindex verify -q target/debug/prog");
    let saved = scratch.read("prog.gdb-index");
    assert!(scratch.section("target/debug/prog", ".gdb_index") == Some(saved));
    scratch.sh("dwindex remove-index -r target; dwindex add-index -r target");
    assert!(!scratch.sh(build).contains("Compiling"));

    scratch.sh("sed -i s/packed/unpacked/ Cargo.toml; printf '[lints.rust]\\nlinker_messages = \"warn\"' >>Cargo.toml");
    let said = scratch.sh(build);
    assert!(said.contains("gdb 13 will ignore this index"), "{said}");
    assert!(is_indexed(&scratch, "target/debug/prog"));
}

#[test]
fn a_build_is_up_to_date_after_its_tree_is_indexed() {
    require!("cmake", "make", "ninja");
    for generator in ["Ninja", "'Unix Makefiles'"] {
        let scratch = Scratch::new();
        scratch.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nset(c $ENV{SRC}/c)
             add_library(l SHARED ${c}/area.c ${c}/leaf.c ${c}/run.c)
             set_target_properties(l PROPERTIES VERSION 1.2 SOVERSION 1)
             add_executable(prog ${c}/main.c)\ntarget_link_libraries(prog l)\n",
        );
        scratch.sh(&format!("cmake -G {generator} -B b -DCMAKE_BUILD_TYPE=Debug; cmake --build b"));
        for command in ["add-index -r b", "remove-index -r b", "add-index b/prog b/libl.so"] {
            let said = scratch.sh(&format!("dwindex {command}; cmake --build b"));
            assert!(!said.contains("Linking") && !said.contains("Creating"), "{command}: {said}");
        }
        assert!(is_indexed(&scratch, "b/prog") && is_indexed(&scratch, "b/libl.so"));
    }
}

/// Tools that copy trees see a change by these two.
#[test]
fn either_the_size_or_the_time_changes() {
    let scratch = Scratch::with_program();
    let change = |options: &str| {
        let state = "stat -c '%s %Y' prog";
        let text = scratch.sh(&format!(
            "touch -d @1000 prog; {state}; dwindex add-index {options} prog; {state}"
        ));
        let fields = Vec::from_iter(text.split_whitespace());
        (fields[0] != fields[2], fields[1] != fields[3])
    };
    assert_eq!(change(""), (true, false));
    for (options, is_newer) in [("", true), ("--preserve-dates", false)] {
        scratch.patch("prog", ".gdb_index", |index| *index.last_mut().unwrap() ^= 1);
        assert_eq!(change(options), (false, is_newer));
    }
}

#[test]
fn the_programs_name_says_which_linker_to_run() {
    let scratch = Scratch::with(
        "mkdir bin; ln -s $(command -v cc) bin/m68k-elf-cc-1.2; cc -g $SRC/c/*.c -o prog; cp prog other
         for name in dwindex-{m68k-elf-cc-1.2,absent,0.1.0} m68k-elf-gdb-add-index; do
             ln -s $(command -v dwindex) bin/$name
         done",
    );
    let path = "PATH=$PWD/bin:$PATH";
    // The linker gets even a word that is one of our commands.
    scratch.silently(&format!("{path} dwindex-m68k-elf-cc-1.2 -g $SRC/c/*.c -o link"));
    scratch.silently("bin/m68k-elf-gdb-add-index prog; bin/dwindex-absent add-index other");
    assert!(["link", "prog", "other"].iter().all(|file| is_indexed(&scratch, file)));
    assert!(scratch.sh("bin/dwindex-0.1.0 --version").starts_with("dwindex"));
    assert!(scratch.sh("bin/dwindex-absent --help").contains("add-index"));
    let ran = scratch.run("bin/dwindex-absent --version");
    assert!(ran.status == 1 && ran.stderr.contains("cannot run absent"), "{ran:?}");
}

#[test]
fn the_environment_sets_the_format_unless_an_option_does() {
    let scratch = Scratch::with("ln -s $(command -v dwindex) dwindex-cc");
    for (command, sections) in [
        ("DWINDEX_FORMAT=lldb ./dwindex-cc -g $SRC/c/*.c -o prog", (true, true)),
        ("DWINDEX_FORMAT=lldb dwindex add-index -dwarf-5 prog", (false, true)),
        ("DWINDEX_FORMAT=lldb dwindex add-index --format gdb-index prog", (true, false)),
        ("DWINDEX_FORMAT=debug-names dwindex add-index prog", (false, true)),
        ("DWINDEX_FORMAT= dwindex add-index prog", (true, false)),
    ] {
        scratch.silently(command);
        let has_table = scratch.section("prog", ".debug_names").is_some();
        assert_eq!((is_indexed(&scratch, "prog"), has_table), sections, "{command}");
    }
    let ran = scratch.run("DWINDEX_FORMAT=what dwindex add-index prog");
    assert!(ran.status == 2 && ran.stderr.contains("DWINDEX_FORMAT"), "{ran:?}");
}

#[test]
fn a_plain_run_keeps_our_table_for_lldb() {
    let scratch = Scratch::with_program();
    scratch.silently(
        "dwindex add-index --format lldb --index-version 9 prog -o nine
         dwindex add-index --format lldb prog; cp prog eight
         dwindex add-index prog; cmp prog eight
         dwindex add-index --index-version 9 prog; cmp prog nine",
    );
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
