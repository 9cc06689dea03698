//! Which version of `.gdb_index` a file gets, by what is in it and by the machine's gdb.

use crate::support::gdb::{self, harms};
use crate::support::{Scratch, require};

/// Makes `bin/gdb`, which says that it is this release and adds a line to `asked`.
fn install_gdb(scratch: &Scratch, release: &str) {
    scratch.sh(&format!(
        "mkdir -p bin; printf '#!/bin/sh\\necho >>%s/asked; echo GNU gdb \"(GDB)\" {release}' $PWD >bin/new
         chmod +x bin/new; mv bin/new bin/gdb"
    ));
}

fn times_asked(scratch: &Scratch) -> usize {
    std::fs::read(scratch.path("asked")).map_or(0, |lines| lines.len())
}

#[track_caller]
fn version_after(scratch: &Scratch, script: &str) -> u32 {
    scratch.silently(&format!(
        "export XDG_CACHE_HOME=$PWD/cache TMPDIR=$PWD GDB=bin/gdb; {script} prog"
    ));
    scratch.index("prog").version
}

#[test]
fn a_program_follows_the_machines_gdb_which_is_asked_once() {
    let scratch = Scratch::with_program();
    for (times, (release, version)) in (1..).zip([("14.2", 8), ("15.1", 9), ("9.2", 8), ("odd", 9)])
    {
        install_gdb(&scratch, release);
        for way in ["", "GDB= PATH=bin:$PATH", "GDB=gdb PATH=bin:$PATH"] {
            assert_eq!(version_after(&scratch, &format!("{way} dwindex add-index")), version);
        }
        assert_eq!(times_asked(&scratch), times);
    }
    assert_eq!(version_after(&scratch, "GDB=/no/such/gdb dwindex add-index"), 9);
}

#[test]
fn the_answer_is_kept_without_a_home() {
    let scratch = Scratch::with_program();
    install_gdb(&scratch, "13.1");
    for _ in 0..2 {
        assert_eq!(version_after(&scratch, "XDG_CACHE_HOME= HOME=/dev/null dwindex add-index"), 8);
    }
    assert_eq!(times_asked(&scratch), 1);
}

#[test]
fn a_gdb_that_never_answers_counts_as_none() {
    let scratch = Scratch::with_program();
    scratch.sh("mkdir bin; printf '#!/bin/sh\\nexec sleep 1000' >bin/gdb; chmod +x bin/gdb");
    assert_eq!(version_after(&scratch, "dwindex add-index"), 9);
}

#[test]
fn gdb_is_not_asked_where_it_has_no_say() {
    let scratch = Scratch::with_program();
    install_gdb(&scratch, "13.1");
    assert_eq!(version_after(&scratch, "dwindex add-index --index-version 9"), 9);
    assert_eq!(
        version_after(&scratch, "cc -g -shared -fPIC $SRC/c/leaf.c -o prog; dwindex add-index"),
        8
    );
    assert_eq!(times_asked(&scratch), 0);

    let scratch = Scratch::with_program();
    dwindex::add_index(scratch.path("prog"), &dwindex::Options::new()).unwrap();
    assert_eq!(scratch.index("prog").version, 9);
}

#[test]
fn the_user_is_told_if_that_gdb_will_ignore_the_index() {
    require!("gfortran");
    let scratch = Scratch::with("echo 'program tend; end' >p.f90; gfortran -g p.f90 -o prog");
    let expected = "dwindex: prog: warning: gdb 13 will ignore this index: a program that starts in tend needs version 9, which gdb 15 and later use\n";
    for command in ["add-index prog", "save prog .", "link gfortran -g p.f90 -o prog"] {
        assert_eq!(scratch.sh(&format!("dwindex {command} 2>&1")), expected);
    }
    install_gdb(&scratch, "15.1");
    assert_eq!(version_after(&scratch, "dwindex add-index"), 9);
}

#[test]
fn version_8_spoils_the_first_lookup_of_gdb_15_and_16() {
    let scratch = Scratch::with("echo 'int g = 7; int main() {}' | cc -g -xc - -o prog");
    let query = [r#"python print(gdb.lookup_global_symbol("g")) ;; print g"#];
    for gdb in gdb::all() {
        gdb.index(&scratch, "dwindex add-index prog");
        assert!(!harms(gdb, &scratch, &query), "gdb {}", gdb.major);
        scratch.silently("dwindex add-index --index-version 8 prog");
        assert_eq!(harms(gdb, &scratch, &query), matches!(gdb.major, 15 | 16), "gdb {}", gdb.major);
        let said = scratch.sh(&format!("GDB={:?} dwindex verify prog", gdb.path));
        assert_eq!(said.contains("note: version"), gdb.major >= 15);
    }
}
