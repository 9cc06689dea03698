//! `dwindex gdb`, and the commands that follow a stripped file to its debug file.

use std::time::{Duration, Instant};

use crate::embedding::as_user;
use crate::support::gdb::{self, Gdb};
use crate::support::{Scratch, require};

/// `prog` needs `lib/libone.so`, which needs `lib/libtwo.so`. It loads `lib/libplugin.so` itself,
/// and with an argument it then writes `ready` and waits to be attached to.
const BUILD: &str = r##"
    mkdir lib
    echo 'struct shared { int a, b, c; long d, e, f; char *g, *h, *i; struct shared *next; };' >shared.h
    unit() { echo "#include \"shared.h\"
        struct shared $1_value = {$2}; int two(void); int $1(void) { return $3; }" >$1.c; }
    unit two 2 two_value.a; unit one 1 'two()'; unit plugin 3 0
    echo '#include <dlfcn.h>
        #include <fcntl.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        #include "shared.h"
        struct shared main_value; int one(void);
        int main(int argc, char **argv) {
            dlopen("lib/libplugin.so", RTLD_NOW);
            if (argc > 1) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), creat("ready", 0600), sleep(100);
            return one();
        }' >main.c
    cc() { command cc -g -Wl,--build-id "$@"; }
    cc -shared -fPIC two.c -o lib/libtwo.so
    cc -shared -fPIC plugin.c -o lib/libplugin.so
    cc -shared -fPIC one.c -o lib/libone.so -Llib -ltwo -Wl,-rpath,'$ORIGIN'
    cc main.c -o prog -Llib -lone -ldl -Wl,-rpath,'$ORIGIN/lib'
"##;

/// `split FILE DEBUG_FILE` moves the DWARF, and `by_id FILE` names its place in a debug directory.
/// `pad FILE` adds a section that makes it worth a copy once it is compressed.
const TOOLS: &str = r#"
    export XDG_CACHE_HOME=$PWD/cache HOME=$PWD; unset XDG_CONFIG_HOME DWINDEX_GDB_CACHE_SIZE
    id_of() { readelf -n $1 2>/dev/null | sed -n 's/.*Build ID: //p'; }
    by_id() { id_of $1 | sed 's,\(..\)\(.*\),.build-id/\1/\2.debug,'; }
    pad() { head -c 1200000 /dev/urandom | base64 >pad; objcopy --add-section .debug_pad=pad $1; }
    split() { mkdir -p $(dirname $2); objcopy --only-keep-debug --compress-debug-sections $1 $2; strip -g $1; }
"#;

/// Keeps the C library's debug files out, where they are installed.
const QUICK: &str = "-nx -batch -iex 'set debug-file-directory /none'";
const QUESTIONS: &str = "-ex 'set breakpoint pending on' -ex 'break two' -ex run -ex bt -ex 'p two_value' -ex 'ptype one_value' -ex 'info line one' -ex 'p plugin_value.a'";
const OBJFILES: &str = "-ex 'maint print objfiles'";
const STARTED: [&str; 3] = ["libone.so", "libtwo.so", "prog"];
const MAPPED: [&str; 4] = ["libone.so", "libplugin.so", "libtwo.so", "prog"];

fn built(then: &str) -> Scratch {
    Scratch::with(&format!("{TOOLS}{BUILD}{then}"))
}

/// Runs a script in which `dwindex gdb` becomes this gdb, and returns all that it printed.
#[track_caller]
fn with(gdb: &Gdb, scratch: &Scratch, script: &str) -> String {
    scratch.sh(&format!("{TOOLS} export GDB={:?}; exec 2>&1; {script}", gdb.path))
}

/// The names of the files whose index gdb uses, from `maint print objfiles`.
fn indexed(output: &str) -> Vec<&str> {
    let files =
        output.split("\nObject file ").filter(|file| file.contains("\n.gdb_index: version"));
    let mut names =
        Vec::from_iter(files.filter_map(|file| file.split(":  ").next()?.rsplit('/').next()));
    names.sort();
    names
}

#[track_caller]
fn assert_same_answers(gdb: &Gdb, scratch: &Scratch, arguments: &str) -> String {
    // A process's addresses may differ from one run to the next.
    let mask = "sed 's/0x[0-9a-f]\\{9,\\}/ADDRESS/g'";
    let [plain, ours] = ["$GDB", "dwindex gdb"].map(|command| {
        with(gdb, scratch, &format!("set -o pipefail; {command} {arguments} 2>&1 | {mask}"))
    });
    assert_eq!(ours, plain, "gdb {}", gdb.major);
    plain
}

#[track_caller]
fn wait_for_sessions_to_end(scratch: &Scratch) {
    let start = Instant::now();
    while scratch.path("cache/dwindex/sessions").read_dir().unwrap().next().is_some() {
        assert!(start.elapsed() < Duration::from_secs(20), "a session is left");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_program_and_its_libraries_are_indexed_and_left_alone() {
    let scratch = built("");
    let state = || scratch.sh("stat -c '%n %i %s %z' prog lib/*");
    let before = state();
    for gdb in gdb::all() {
        let answers = assert_same_answers(gdb, &scratch, &format!("{QUICK} {QUESTIONS} prog"));
        assert!(answers.contains("a = 2") && answers.contains("$2 = 3"), "{answers}");
        // The plugin is a miss both times: gdb must not have written an index for it.
        let twice = format!(
            "{QUICK} -ex 'set breakpoint pending on' -ex 'break two' -ex run -ex run {OBJFILES}"
        );
        let output = with(gdb, &scratch, &format!("dwindex -v gdb {twice} --args prog"));
        assert_eq!(indexed(&output), STARTED, "{output}");
        assert_eq!(output.matches("index from the cache").count(), 3, "{output}");
    }
    let unrun = with(gdb::newest(), &scratch, &format!("dwindex -v gdb {QUICK} prog -ex list"));
    assert!(unrun.contains("/prog: index") && !unrun.contains("libone"), "{unrun}");
    assert_eq!(state(), before);
    wait_for_sessions_to_end(&scratch);
}

#[test]
fn libraries_are_sought_where_the_dynamic_linker_seeks_them() {
    require!("/sbin/ldconfig");
    let scratch = built(
        "cc main.c -o prog -Llib -lone -ldl -Wl,-rpath-link=lib
         mkdir -p root/etc root/opt; cp lib/* root/opt; echo /opt >root/etc/ld.so.conf; /sbin/ldconfig -r root",
    );
    for (before, options, found) in [
        ("", "", ""),
        ("LD_LIBRARY_PATH=/none:lib", "", "lib/libone.so lib/libtwo.so"),
        ("", "-ex 'set env LD_PRELOAD lib/libplugin.so'", "lib/libplugin.so"),
        ("", "-ex 'set sysroot root'", "root/opt/libone.so root/opt/libtwo.so"),
    ] {
        let names = "sed -n 's,^dwindex: \\(.*/\\)\\?\\(lib/.*so\\|root/.*so\\): .*,\\2,p' | xargs";
        let script = format!(
            "{before} dwindex -v gdb {QUICK} {options} -ex quit -ex run prog 2>&1 | {names}"
        );
        assert_eq!(with(gdb::newest(), &scratch, &script).trim(), found, "{before}{options}");
    }
}

#[test]
fn a_process_and_its_core_are_covered_for_a_user_who_is_not_root() {
    let scratch = built("");
    // The other gdbs may lie where that user cannot go.
    let gdb = &gdb::all()[0];
    scratch.write(
        "script",
        format!(
            "./prog wait & trap \"kill $!\" EXIT; until [ -e ready ]; do sleep 0.01; done
             ./dwindex gdb {QUICK} -p $! -ex 'gcore dump' {OBJFILES}; echo ====
             ./dwindex gdb {QUICK} prog dump {OBJFILES}; echo ====
             ./dwindex gdb {QUICK} prog -ex 'set breakpoint pending on' -ex 'break two' -ex run -ex run {OBJFILES}"
        ),
    );
    let output = with(gdb, &scratch, &as_user(&scratch, "bash -e script"));
    let parts = Vec::from_iter(output.split("====").map(indexed));
    assert_eq!(parts, [&MAPPED[..], &MAPPED, &STARTED], "{output}");
    wait_for_sessions_to_end(&scratch);

    // A sysroot has the only libraries.
    scratch.sh("rm -r cache; mkdir -p root$PWD; mv lib root$PWD; cp -L --parents $(ldd prog | grep -o '/lib[^ ]*') root");
    for gdb in gdb::all() {
        let arguments = format!("{QUICK} -iex \"set sysroot $PWD/root\" prog -c dump");
        let output =
            with(gdb, &scratch, &format!("mkdir -p lib; dwindex gdb {arguments} {OBJFILES}"));
        // The program found its plugin by a relative path, which gdb does not look for there.
        assert!(STARTED.iter().all(|name| indexed(&output).contains(name)), "{output}");
        assert_same_answers(gdb, &scratch, &format!("{arguments} -ex bt -ex 'p one_value'"));
    }
}

#[test]
fn compressed_debug_files_and_their_common_file_are_served_as_copies() {
    require!("dwz");
    let scratch = built(
        "mkdir -p debug/.dwz; dwz -m debug/.dwz/common -M $PWD/debug/.dwz/common prog lib/libone.so lib/libtwo.so
         pad debug/.dwz/common; objcopy --compress-debug-sections debug/.dwz/common
         pad prog; split prog debug/$(by_id prog)
         split lib/libone.so debug/$(by_id lib/libone.so)
         pad lib/libtwo.so; split lib/libtwo.so lib/.debug/two.debug
         objcopy --add-gnu-debuglink=lib/.debug/two.debug lib/libtwo.so
         echo \"set debug-file-directory /none:$PWD/debug\" >settings; echo 'source settings' >.gdbinit",
    );
    // gdb must take the cache's path as it is.
    let cache = r#"export XDG_CACHE_HOME=$PWD/$'c \xff"\'%s\\$x';"#;
    for gdb in gdb::all() {
        let answers = assert_same_answers(gdb, &scratch, &format!("-batch {QUESTIONS} prog"));
        assert!(answers.contains("a = 2"), "{answers}");
        let arguments = format!(
            "-batch -ex 'set breakpoint pending on' -ex 'break two' -ex run {OBJFILES} -ex 'show debug-file-directory' prog"
        );
        let output = with(gdb, &scratch, &format!("{cache} dwindex gdb {arguments}"));
        assert_eq!(indexed(&output).len(), 3, "{output}");
        let copies =
            output.lines().filter(|l| l.starts_with("Object file") && l.contains("/sessions/"));
        assert_eq!(copies.count(), 3, "{output}");
        assert!(output.contains("/debug:/none:"), "{output}");
    }
    let listing = with(gdb::newest(), &scratch, "dwindex gdb-cache");
    assert_eq!(listing.matches(" copy ").count(), 4, "{listing}");
    assert!(!scratch.sh("readelf -St cache/dwindex/files/*/debug 2>&1").contains("COMPRESSED"));
}

#[test]
fn gdb_gets_a_debug_file_only_under_the_settings_that_led_to_it() {
    let scratch = built(
        "split prog débug/$(by_id prog); split lib/libone.so lib/one.debug
         objcopy --add-gnu-debuglink=lib/one.debug lib/libone.so",
    );
    scratch.write("fails", "no-such-command\nset debug-file-directory ~/débug\n");
    for gdb in gdb::all() {
        for (options, count) in [
            ("-iex 'set debug-file-directory ~/débug' -iex 'set sysroot' prog", 1),
            ("-iex 'set debug-file-directory' -iex 'set language ada' lib/libone.so", 1),
            ("-ix fails prog", 0),
            (
                "-iex 'set debug-file-directory ~/débug' -iex 'eval \"set debug-file-directory ~/débugs\"' prog",
                0,
            ),
        ] {
            let arguments = format!("{QUICK} {options}");
            assert_same_answers(
                gdb,
                &scratch,
                &format!("{arguments} -ex 'info line main' -ex 'show language'"),
            );
            let output = with(gdb, &scratch, &format!("dwindex gdb {arguments} {OBJFILES}"));
            assert_eq!(indexed(&output).len(), count, "gdb {}: {output}", gdb.major);
        }
    }
}

#[test]
fn an_init_file_counts_only_for_a_gdb_that_reads_it() {
    let scratch = built(
        "split prog debug/$(by_id prog); mkdir -p .config/gdb
         echo \"set debug-file-directory $PWD/debug\" >.config/gdb/gdbinit",
    );
    for gdb in gdb::all() {
        let answer = assert_same_answers(gdb, &scratch, "-batch -ex 'info line main' prog");
        assert_eq!(answer.contains("main.c"), gdb.major >= 11, "gdb {}: {answer}", gdb.major);
        let output = with(gdb, &scratch, &format!("dwindex gdb -batch {OBJFILES} prog"));
        assert_eq!(indexed(&output).len(), usize::from(gdb.major >= 11), "{output}");
    }
}

#[test]
fn a_debug_file_with_a_script_stays_where_gdb_finds_the_script() {
    let scratch = built(
        "pad prog; split prog debug/$(by_id prog); echo 'echo the script\\n' >debug/$(by_id prog)-gdb.gdb",
    );
    let arguments = "-nx -batch -iex \"set debug-file-directory $PWD/debug\" -iex 'set auto-load safe-path /' prog";
    assert!(assert_same_answers(gdb::newest(), &scratch, arguments).contains("the script"));
}

#[test]
fn debuginfods_files_are_used_unless_the_user_has_turned_it_off() {
    let scratch = built("split prog cache/debuginfod_client/$(id_of prog)/debuginfo");
    let gdb = &gdb::all()[0];
    let output = with(gdb, &scratch, &format!("dwindex gdb {QUICK} prog {OBJFILES}"));
    assert_eq!(indexed(&output), ["debuginfo"], "{output}");
    let off = format!("dwindex gdb {QUICK} -iex 'set debuginfod enabled off' prog {OBJFILES}");
    assert!(!with(gdb, &scratch, &off).contains("debuginfo:"));
}

#[test]
fn an_index_is_never_served_for_a_file_that_has_changed_and_kept_its_build_id() {
    require!("dwz");
    let scratch = Scratch::with(
        "c++ -g -Wl,--build-id $SRC/cpp/*.cc -o old; dwz old -o new; ! cmp -s old new",
    );
    let questions =
        "-ex 'info line geo::Canvas::paint' -ex 'ptype geo::Point' -ex 'info line main'";
    for gdb in gdb::all() {
        with(
            gdb,
            &scratch,
            &format!("cp -p old prog; dwindex gdb {QUICK} prog; cat new >prog; touch -r old prog"),
        );
        assert_same_answers(gdb, &scratch, &format!("{QUICK} prog {questions}"));
    }
    // While gdb runs.
    let gdb = gdb::newest();
    let change = "shell cp old other; mv other prog; timeout 20 sh -c 'while ls cache/dwindex/sessions/*/indexes/* >/dev/null 2>&1; do :; done'";
    let output = with(
        gdb,
        &scratch,
        &format!(
            "dwindex gdb {QUICK} prog {OBJFILES} -ex 'echo ====' -ex \"{change}\" -ex 'eval \"file prog\"' {OBJFILES}"
        ),
    );
    assert_eq!(Vec::from_iter(output.split("====").map(indexed)), [&["prog"][..], &[]], "{output}");
    // Both at once.
    let output = with(gdb, &scratch, &format!("dwindex gdb {QUICK} old -ex 'file new' {OBJFILES}"));
    assert!(output.contains("Object file") && indexed(&output).is_empty(), "{output}");
}

#[test]
fn an_index_that_gdb_writes_is_removed() {
    // Its build ID is short enough for root to get past the long path.
    let scratch =
        built("cc -shared -fPIC plugin.c -o lib/libplugin.so -Wl,--build-id=0x0123456789abcdef");
    scratch.write(
        "wait",
        "cd cache/dwindex/sessions/*/indexes; until [ -z \"$(ls | grep ^0123456789abcdef)\" ]; do :; done; ls",
    );
    let commands = "-ex start -ex next -ex 'p plugin_value' -ex 'shell timeout 20 sh wait'";
    let output = with(&gdb::all()[0], &scratch, &format!("dwindex gdb {QUICK} prog {commands}"));
    assert!(output.contains("a = 3"), "{output}");
    assert_eq!(output.matches(".gdb-index").count(), 3, "{output}");
}

#[test]
fn a_front_end_talks_to_gdb_alone() {
    let scratch = built("ln -s $(command -v dwindex) dwindex-gdb");
    scratch.write(
        "input",
        "1-break-insert main\n2-interpreter-exec console \"maint print objfiles\"\n3-gdb-exit\n",
    );
    for gdb in gdb::all() {
        let output = with(
            gdb,
            &scratch,
            "./dwindex-gdb -nx -iex 'set debug-file-directory /none' --interpreter=mi prog <input",
        );
        assert!(
            output.lines().all(|line| line.starts_with(['=', '~', '(', '1', '2', '3'])),
            "{output}"
        );
        for part in ["1^done,bkpt=", ".gdb_index: version", "3^exit"] {
            assert!(output.contains(part), "{output}");
        }
    }
}

#[test]
fn gdb_starts_whatever_fails_and_the_process_is_its_own() {
    let scratch = built(
        "cc main.c -o anonymous -Llib -lone -ldl -Wl,--build-id=none,-rpath-link=lib; cp prog broken; mkfifo pipe",
    );
    scratch.patch("broken", ".debug_abbrev", |bytes| bytes.fill(0xff));
    let gdb = &gdb::all()[0];
    for (before, arguments) in [
        ("", "anonymous"),
        ("", "broken"),
        ("", "broken"),
        ("", "missing main.c"),
        ("", "prog -ex 'quit 7' -x pipe"),
        ("", "--version"),
        ("", "--no-such-option prog"),
        ("XDG_CACHE_HOME=/dev/null", "prog"),
        ("XDG_CACHE_HOME=$PWD/a:b", "prog"),
        ("DWINDEX_GDB_CACHE_SIZE=much", "prog"),
        ("XDG_CACHE_HOME=$PWD/full TMPDIR=/none; ulimit -f 1; trap '' XFSZ;", "prog"),
    ] {
        let run = |gdb_command: &str| {
            let command = format!("{gdb_command} {QUICK} {arguments} -ex 'info line main'");
            with(gdb, &scratch, &format!("({before} {command}) || echo status $?"))
        };
        assert_eq!(run("dwindex gdb"), run("$(command -v $GDB)"), "{before} {arguments}");
    }
    let pids = with(
        gdb,
        &scratch,
        &format!("echo $$; exec dwindex gdb {QUICK} prog -ex 'shell echo $PPID'"),
    );
    assert!(matches!(Vec::from_iter(pids.lines())[..], [ours, gdbs] if ours == gdbs), "{pids}");
    assert_eq!(scratch.run("GDB=no-such-gdb dwindex gdb").status, 127);
}

#[test]
fn warnings_go_to_a_terminal_unless_a_front_end_has_it() {
    require!("script");
    let scratch = built("");
    for (options, is_shown) in [("", true), ("-i=mi", false)] {
        let command = format!("DWINDEX_GDB_CACHE_SIZE=much dwindex gdb {QUICK} {options} prog");
        let output = with(gdb::newest(), &scratch, &format!("script -qec \"{command}\" /dev/null"));
        assert_eq!(output.contains("write a size such as"), is_shown, "{output}");
    }
}

#[test]
fn a_gdb_that_leads_back_to_dwindex_is_passed_over() {
    let scratch =
        built("mkdir bin; printf '#!/bin/sh\\nexec dwindex gdb \"$@\"' >bin/gdb; chmod +x bin/gdb");
    for named in ["", "bin/gdb"] {
        let script = format!("GDB={named} PATH=$PWD/bin:$PATH gdb {QUICK} prog {OBJFILES}");
        assert_eq!(indexed(&with(gdb::newest(), &scratch, &script)), ["prog"]);
    }
}

#[test]
fn starts_at_once_and_a_clearing_do_no_harm() {
    let scratch = built("pad prog; split prog debug/$(by_id prog)");
    let start = "dwindex gdb -nx -batch -iex \"set debug-file-directory $PWD/debug\" prog";
    let ask = "-ex 'set breakpoint pending on' -ex 'break two' -ex run -ex 'p one_value.a'";
    let script =
        format!("for n in 1 2 3; do {start} {ask} {OBJFILES} >out$n & done; wait; cat out?");
    let output = with(gdb::newest(), &scratch, &script);
    assert_eq!((output.matches("$1 = 1").count(), indexed(&output).len()), (3, 9), "{output}");
    let cleared = format!("{start} -ex 'shell dwindex gdb-cache --clear' {ask} {OBJFILES}");
    assert_eq!(indexed(&with(gdb::newest(), &scratch, &cleared)).len(), 3);
}

#[test]
fn the_cache_drops_what_was_used_longest_ago_and_only_its_own_files() {
    let scratch = Scratch::with(&format!(
        "{TOOLS} for name in a b c; do echo \"int $name; int main() {{}}\" | cc -g -xc - -o $name -Wl,--build-id
             pad $name; split $name $name.debug; objcopy --add-gnu-debuglink=$name.debug $name; done"
    ));
    let listed_after = |script: &str| {
        let start = format!("start() {{ for name; do dwindex gdb {QUICK} $name; done; }}");
        let listing = with(
            gdb::newest(),
            &scratch,
            &format!("export DWINDEX_GDB_CACHE_SIZE=4M; {start}; {script}; dwindex gdb-cache"),
        );
        wait_for_sessions_to_end(&scratch);
        let rows = listing.lines().filter(|line| line.ends_with(".debug"));
        let row = |line: &str| {
            format!(
                "{}{}",
                line.rsplit('/').next().unwrap(),
                if line.contains(" copy ") { "*" } else { "" }
            )
        };
        Vec::from_iter(rows.map(row)).join(" ")
    };
    assert_eq!(listed_after("start a b a c"), "c.debug* a.debug*");
    let foreign = "cache/dwindex/{mine,files/mine,files/1-2/debug,files/$(id_of a)-1-1-1-1-1/mine}";
    let script = format!(
        "for file in {foreign}; do install -D /dev/null $file; done; dwindex gdb-cache --clear; ls {foreign} >/dev/null"
    );
    assert_eq!(listed_after(&script), "");
    assert_eq!(listed_after("DWINDEX_GDB_CACHE_SIZE=1M start b"), "b.debug");
    assert_eq!(scratch.run("DWINDEX_GDB_CACHE_SIZE=much dwindex gdb-cache").status, 1);
}

#[test]
fn other_commands_follow_a_stripped_file_and_name_its_debug_file() {
    let scratch = built(
        "split lib/libone.so root/usr/lib/debug/$(by_id lib/libone.so)
         split prog prog.debug; objcopy --add-gnu-debuglink=prog.debug prog",
    );
    let ran = scratch.run("dwindex add-index prog");
    assert!(ran.status == 0 && ran.stderr.contains("/prog.debug; index that file"), "{ran:?}");
    assert!(scratch.run("dwindex verify prog").stdout.contains("prog.debug: absent"));
    scratch.silently("dwindex add-index prog.debug");
    for command in
        ["verify prog", "dump prog", "stats prog", "lookup prog main_value", "cache prog --dir a"]
    {
        let ran = scratch.run(&format!("dwindex {command}"));
        assert!(ran.status == 0 && ran.stderr.ends_with("/prog.debug\n"), "{command}: {ran:?}");
        assert_eq!(
            ran.stdout,
            scratch.sh(&format!("dwindex {}", command.replace("prog", "$PWD/prog.debug")))
        );
    }
    scratch.silently("dwindex cache -r lib --root root --dir b");
    assert_eq!(scratch.sh("ls b").lines().count(), 3);
    scratch.refused("dwindex stats -q prog --html prog", "prog", &["overwrite"]);
    // Its CRC no longer matches.
    assert!(
        scratch.run("echo >>prog.debug; dwindex add-index prog").stderr.contains("nothing to do")
    );
}
