//! Signals, other programs at the same file, and a lack of memory or threads.

use crate::embedding::{as_user, is_root};
use crate::support::{Scratch, missing, require};

/// Runs `command` with a fault injected into a system call.
fn injected(fault: &str, command: &str) -> String {
    format!("strace -f -o /dev/null -e inject={fault} {command}")
}

/// The number of writes that `command` makes on a copy of `file`.
fn writes(scratch: &Scratch, command: &str, file: &str) -> usize {
    let script = format!("cp {file} probe; strace -f -e trace=pwrite64 {command} probe 2>&1");
    let count = scratch.sh(&script).matches("pwrite64(").count();
    assert!(count > 3);
    count
}

const ADD: &str = "dwindex add-index -j1";

#[test]
fn a_signal_waits_until_the_file_is_whole() {
    require!("strace");
    let scratch = Scratch::with_program();
    scratch
        .silently("dwindex add-index prog -o new; dwindex add-index --index-version 9 prog -o old");
    for (signal, number) in [("HUP", 1), ("INT", 2), ("USR1", 10), ("TERM", 15)] {
        for nth in [1, 3] {
            let run = injected(&format!("pwrite64:signal={signal}:when={nth}"), ADD);
            let status = scratch.sh(&format!("cp old prog; ({run} prog; exit $?) || echo $?"));
            assert_eq!(status, format!("{}\n", 128 + number));
            scratch.silently("cmp prog new");
        }
    }
    scratch.silently(&format!("trap '' HUP; {} old", injected("pwrite64:signal=HUP", ADD)));
}

#[test]
fn privileges_survive_a_kill_at_any_write() {
    require!("strace", "setcap");
    if !is_root() && !missing("root") {
        return;
    }
    let scratch = Scratch::with_program();
    let as_owner = as_user(&scratch, "./dwindex add-index -j1");
    scratch.sh("cp prog original; ln prog hard");
    for nth in 1..=writes(&scratch, ADD, "prog") {
        for (grant, command) in [("setcap cap_net_raw+p", ADD), ("chmod 4755", &as_owner)] {
            let state = "stat -c '%i %a' prog; getcap prog";
            let before = scratch.sh(&format!("cat original >prog; {grant} prog; {state}"));
            let run = injected(&format!("pwrite64:signal=KILL:when={nth}"), command);
            assert_eq!(scratch.run(&format!("{run} prog; exit $?")).status, 137);
            assert_eq!(scratch.sh(state), before, "{grant}, write {nth}");
        }
    }
}

#[test]
fn the_next_run_mends_a_crc_that_a_kill_broke() {
    require!("strace");
    let scratch = Scratch::with_program();
    scratch.sh("objcopy --only-keep-debug prog old; dwindex add-index --index-version 9 old");
    let crc = |file| crc32fast::hash(&scratch.read(file));
    for nth in 1..=writes(&scratch, ADD, "old") {
        for next in ["add-index", "remove-index"] {
            let run = injected(&format!("pwrite64:signal=KILL:when={nth}"), ADD);
            scratch.sh(&format!("cp old debug; ! {run} debug; dwindex {next} debug"));
            assert_eq!(crc("debug"), crc("old"), "{next} after write {nth}");
        }
    }
}

#[test]
fn an_unfinished_tail_goes_even_if_the_index_is_current() {
    require!("strace");
    let scratch = Scratch::with_program();
    scratch.sh("dwindex add-index prog; objcopy --only-keep-debug prog old; cp old debug");
    let run = injected("pwrite64:signal=KILL:when=2", "dwindex remove-index -j1 debug");
    scratch.sh(&format!("! {run}; ! cmp old debug; dwindex add-index debug"));
    assert_eq!(crc32fast::hash(&scratch.read("debug")), crc32fast::hash(&scratch.read("old")));
}

/// A script that holds `command` up at a system call, and runs `other` then.
fn meanwhile(call: &str, delay: &str, command: &str, other: &str) -> String {
    format!(
        "rm -f trace; strace -f -o trace -P $PWD/prog -e trace={call} -e inject={call}:{delay} {command} &
         until [ \"$(grep -c {call} trace 2>/dev/null)\" -ge {} ] 2>/dev/null; do sleep 0.01; done
         {other}; wait $!",
        delay.rsplit('=').next().unwrap()
    )
}

#[test]
fn another_programs_bytes_survive_our_write() {
    require!("strace");
    let scratch = Scratch::with_program();
    scratch.sh("cp prog original; c++ -g $SRC/cpp/*.cc -o new");
    for nth in [1, writes(&scratch, ADD, "prog")] {
        let delay = format!("delay_enter=500000:when={nth}");
        let race = meanwhile("pwrite64", &delay, &format!("{ADD} prog"), "cp new prog");
        let ran = scratch.run(&format!("cp original prog; {race}"));
        assert!(ran.status == 1 && ran.stderr.contains("another program changed"), "{ran:?}");
        scratch.silently("cmp prog new");
    }
    // A reader denies us the lease.
    let race =
        meanwhile("pwrite64", "delay_exit=1000000:when=1", &format!("{ADD} prog"), "cp new prog");
    let ran = scratch.run(&format!("cp original prog; exec 9<prog; {race}"));
    assert!(ran.status == 1 && ran.stderr.contains("another program changed"), "{ran:?}");
    scratch.silently("cmp prog new");
}

#[test]
fn a_file_that_is_cut_short_fails_alone() {
    require!("strace");
    let scratch = Scratch::with("c++ -g $SRC/cpp/*.cc -o original; cc -g $SRC/c/*.c -o small");
    // `cache` first maps the file only to see whether it is stripped.
    for (command, nth) in [("add-index", 1), ("add-index", 2), ("cache --dir .", 2)] {
        let run = format!("dwindex {command} -j1 prog other");
        let race = meanwhile("mmap", &format!("delay_exit=1000000:when={nth}"), &run, ": >prog");
        let ran = scratch.run(&format!("cp original prog; cp small other; {race}"));
        assert_eq!((ran.status, ran.stderr.lines().count()), (1, 1), "{ran:?}");
        assert!(ran.stderr.contains("prog: another program changed"), "{ran:?}");
        assert_eq!(scratch.read("prog"), b"");
        assert!(command != "add-index" || scratch.section("other", ".gdb_index").is_some());
    }
}

#[test]
fn runs_at_the_same_time_leave_one_index() {
    let scratch = Scratch::with_program();
    scratch.sh("cp prog original
         for round in 1 2 3 4 5 6 7 8; do for v in 8 9; do
             dwindex add-index --index-version $v prog & runs+=($!)
         done; done
         for run in ${runs[@]}; do wait $run; done");
    scratch.index("prog");
    scratch.silently("dwindex remove-index prog; cmp prog original");
}

#[test]
fn runs_that_only_read_do_not_wait_for_one_another() {
    Scratch::with_program().sh("dwindex add-index prog
         for command in 'verify prog' 'dump prog' 'stats prog' 'lookup prog main' 'save prog .' \\
                 'cache prog --dir .' 'add-index prog -o copy'; do
             flock --shared prog dwindex $command
         done");
}

#[test]
fn runs_that_inspect_wait_for_one_that_changes_the_file() {
    let statuses = Scratch::with_program().sh("dwindex add-index prog
         for command in 'verify prog' 'dump prog' 'stats prog' 'lookup prog main'; do
             flock prog timeout 0.5 dwindex $command || echo $?
         done");
    assert_eq!(statuses, "124\n".repeat(4));
}

#[test]
fn a_wait_for_a_lock_is_announced() {
    let scratch = Scratch::with_program();
    let said = scratch.sh("exec 9<prog; flock 9; dwindex add-index prog 9<&- 2>said &
         until [ -s said ]; do sleep 0.05; done; exec 9<&-; wait $!; cat said");
    assert_eq!(said, "dwindex: prog: waiting up to 30 s for another program's lock\n");
    scratch.index("prog");
}

#[test]
fn one_thread_is_enough() {
    let scratch = Scratch::with_program();
    for command in ["add-index -j4 prog", "lookup -j4 prog main"] {
        scratch.sh(&as_user(&scratch, &format!("prlimit --nproc=1 ./dwindex {command}")));
    }
    scratch.index("prog");
}

#[test]
fn a_lack_of_memory_leaves_the_file_as_it_was() {
    require!("strace");
    let scratch = Scratch::with(
        "seq -f 'int a_name_that_is_long_enough_for_one_run_of_names_to_fill_several_pieces_%g;' 10000 >many.c
         cc -g -shared many.c -o old; dwindex add-index old -o new; dwindex add-index --index-version 9 old",
    );
    let mut failures = 0;
    // From too little to start at all, up to enough.
    for kilobytes in (16..1024).map(|steps| steps * 512) {
        let ran = scratch.run(&format!("cp old prog; ulimit -v {kilobytes}; {ADD} prog"));
        if ran.status == 0 {
            break;
        }
        scratch.silently("cmp prog old");
        assert!(ran.status == 1 || failures == 0, "{kilobytes}: {ran:?}");
        failures += usize::from(ran.stderr.contains("out of memory"));
    }
    assert!(failures > 0);
    scratch.silently("cmp prog new");
}
