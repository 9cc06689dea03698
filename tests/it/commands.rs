//! The command line's contract: options, messages and exit statuses.

use crate::support::{Scratch, gdb, require};

#[test]
fn save_and_output_leave_the_input_alone() {
    let scratch = Scratch::with_program();
    scratch.silently("cp prog before; mkdir out; dwindex save prog out; echo old >copy; dwindex add-index prog -o copy; cmp prog before; ./copy");
    assert_eq!(scratch.section("copy", ".gdb_index").unwrap(), scratch.read("out/prog.gdb-index"));
    scratch.silently("dwindex add-index prog -o ./prog; cmp prog copy");
    scratch.refused("dwindex add-index before -o out", "before", &["out: ", "not a regular file"]);
    scratch.refused("dwindex save prog absent", "prog", &["absent/prog.gdb-index", "No such file"]);
}

#[test]
fn nothing_to_do_is_one_note_and_no_failure() {
    let scratch =
        Scratch::with("cc $SRC/c/*.c -s -o stripped; cc -g -c $SRC/c/leaf.c; cp leaf.o before");
    for (file, note) in [("stripped", "no DWARF"), ("leaf.o", "--relocatable")] {
        let ran = scratch.run(&format!("dwindex add-index {file}"));
        assert!(
            ran.status == 0 && ran.stderr.lines().count() == 1 && ran.stderr.contains(note),
            "{ran:?}"
        );
        scratch.silently(&format!("dwindex add-index -q {file} -o copy; cmp {file} copy"));
    }
    scratch.silently("cmp leaf.o before; DWINDEX_RELOCATABLE=1 dwindex add-index leaf.o");
    assert_eq!(scratch.index("leaf.o").units, 1);
}

#[test]
fn one_failure_does_not_stop_the_others() {
    let scratch = Scratch::with_program();
    let ran = scratch.run("echo text >text; dwindex add-index absent text prog");
    assert_eq!((ran.status, ran.stderr.lines().count()), (1, 2));
    scratch.index("prog");
}

#[test]
fn wrong_usage_is_status_2() {
    let scratch = Scratch::new();
    for arguments in [
        "",
        "add-index",
        "add-index --what a",
        "add-index -j0 a",
        "add-index --index-version 7 a",
        "add-index a b -o c",
        "add-index -r a -o c",
        "add-index --prefix-map x a",
        "link",
    ] {
        assert_eq!(scratch.run(&format!("dwindex {arguments}")).status, 2, "{arguments}");
    }
}

#[test]
fn the_version_can_be_chosen() {
    let scratch = Scratch::with_program();
    scratch.silently("DWINDEX_INDEX_VERSION=9 dwindex add-index prog");
    assert_eq!(scratch.index("prog").main.as_deref(), Some("main"));
    scratch.silently("DWINDEX_INDEX_VERSION=9 dwindex add-index --index-version 8 prog");
    assert_eq!(scratch.index("prog").version, 8);
    scratch.silently("dwindex add-index --index-version 9 prog");
    scratch.silently("DWINDEX_INDEX_VERSION= dwindex add-index prog");
    assert_eq!(scratch.index("prog").version, 8);
}

#[test]
fn verbose_gives_counts_and_stages() {
    let ran = Scratch::with_program().run("dwindex add-index -v prog");
    assert!(
        ran.stderr.starts_with("dwindex: prog: indexed, 4 units") && ran.stderr.contains(" scan "),
        "{ran:?}"
    );
}

#[test]
fn any_path_works() {
    let scratch = Scratch::with_program();
    scratch.silently(
        r#"dwindex add-index prog -o want; echo bystander >a
           for name in 'a b' "it's \"so\"" -dash $'\xff\xfe' $'new\nline'; do
               cp -- prog "$name"; dwindex add-index -- "$name"; cmp -- "$name" want
           done; test -e a"#,
    );
}

#[test]
fn gdb_counts_a_hit_in_the_cache() {
    let scratch = Scratch::with(
        "cc -g -Wl,--build-id $SRC/c/*.c -o prog; cc -g -Wl,--build-id=none $SRC/c/*.c -o anonymous",
    );
    scratch.silently("cp prog before; XDG_CACHE_HOME=$PWD/caches dwindex cache prog; dwindex cache prog --dir other; diff -r other caches/gdb; cmp prog before");
    let commands = [
        "set index-cache directory other",
        "set index-cache enabled on",
        "file prog",
        "show index-cache stats",
    ];
    let text = gdb::newest().session(&scratch, &commands.map(String::from));
    assert!(text.contains("Cache hits (this session): 1"), "{text}");
    scratch.refused("dwindex cache anonymous --dir other", "anonymous", &["build ID"]);
}

#[test]
fn each_command_describes_itself_as_the_list_of_commands_does() {
    let scratch = Scratch::new();
    let overview = scratch.sh("dwindex -h");
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let listed = listed.map_while(|line| line.trim().split_once(' '));
    let commands = Vec::from_iter(listed.filter(|&(name, _)| name != "help"));
    assert!(commands.len() >= 11, "{overview}");
    for (name, description) in commands {
        // Whatever follows `gdb` is gdb's.
        let words = if name == "gdb" { "help gdb".into() } else { format!("{name} -h") };
        let help = scratch.sh(&format!("dwindex {words}"));
        assert_eq!(help.lines().next(), Some(description.trim()));
    }
}

#[test]
fn completions_and_the_manual_cover_every_command() {
    require!("groff");
    let scratch = Scratch::new();
    let completions = scratch.sh("dwindex completions bash >c; bash -n c; cat c");
    let ran = scratch.run("dwindex man | groff -man -ww -Tascii -P-cbou");
    assert_eq!(ran.stderr, "");
    for word in ["remove-index", "--prefix-map", "--keep-crc", "--jobs"] {
        assert!(completions.contains(word) && ran.stdout.contains(word), "{word}");
    }
    scratch.silently("set -o pipefail; dwindex man | true");
}

#[test]
fn the_library_indexes_and_un_indexes_a_file() {
    use dwindex::{Options, Outcome};
    let scratch = Scratch::with_program();
    let (path, original, options) = (scratch.path("prog"), scratch.read("prog"), Options::new());
    assert_eq!(dwindex::add_index(&path, &options).unwrap().outcome(), Outcome::Written);
    assert_eq!(dwindex::add_index(&path, &options).unwrap().outcome(), Outcome::Unchanged);
    assert_eq!(
        dwindex::gdb_index(&original, &options).unwrap(),
        scratch.section("prog", ".gdb_index")
    );
    assert_eq!(dwindex::remove_index(&path, &options).unwrap().outcome(), Outcome::Written);
    assert!(scratch.read("prog") == original);
    assert!(
        dwindex::add_index(scratch.path("absent"), &options)
            .unwrap_err()
            .to_string()
            .contains("absent")
    );
}

#[test]
fn a_dry_run_says_what_would_change_and_opens_nothing_to_write() {
    require!("dwz", "strace");
    let scratch = Scratch::with_program();
    scratch.silently(
        "mkdir tree; for name in a b c; do cp prog tree/$name; done; cd tree; dwz -m common a b
         dwindex add-index c; echo text >text; cp -a . ../before",
    );
    for (arguments, said) in [
        ("add-index -r tree", "3 would be indexed, 1 unchanged, 1 passed over, 0 failed"),
        ("add-index tree/a -o tree/copy", "tree/a: would be indexed"),
        ("add-index tree/c", "tree/c: unchanged"),
        ("remove-index -r tree", "tree/c: would be unindexed"),
    ] {
        let ran = scratch
            .run(&format!("strace -f -e trace=openat -o calls dwindex {arguments} --dry-run"));
        assert!(ran.status == 0 && ran.stderr.contains(said), "{ran:?}");
        scratch.silently("diff -r tree before; ! grep -E 'tree.*O_(RDWR|WRONLY)' calls");
    }
}

#[test]
fn a_change_can_be_reported_as_json() {
    let scratch = Scratch::with_program();
    scratch.silently("mkdir tree; cp prog tree/new; strip prog -o tree/bare; head -c 999 prog >tree/short; echo >tree/text");
    let files = |command: &str| {
        let ran = scratch.run(&format!("dwindex {command} --json -r tree absent"));
        assert_eq!(ran.status, 1, "{ran:?}");
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["files"].take()
    };
    let statuses = |files: &serde_json::Value| {
        let row =
            |own: &serde_json::Value| format!("{} {}", own["file"], own["status"]).replace('"', "");
        Vec::from_iter(files.as_array().unwrap().iter().map(row)).join(", ")
    };
    let expected =
        |status| format!("absent error, tree/bare skipped, tree/new {status}, tree/short error");

    let (foreseen, first) =
        (files("add-index -n --index-version 8"), files("add-index --index-version 8"));
    assert_eq!((statuses(&first), &foreseen), (expected("indexed"), &first));
    let bytes = scratch.section("tree/new", ".gdb_index").unwrap().len();
    let fields = ["format", "version", "units", "bytes", "error"].map(|name| &first[2][name]);
    assert_eq!(serde_json::json!(fields), serde_json::json!(["gdb-index", 8, 4, bytes, null]));
    assert_eq!(first[1]["reason"], "no-dwarf");
    assert!(first[3]["error"].as_str().unwrap().contains("truncated"));
    assert_eq!(statuses(&files("add-index --index-version 8")), expected("unchanged"));
    assert!(statuses(&files("remove-index")).contains("tree/new removed"));
}

#[test]
fn a_dash_is_standard_output() {
    let scratch = Scratch::with_program();
    scratch.silently(
        "objcopy --only-keep-debug prog debug; strip prog -o bare
         for file in prog debug bare; do
             dwindex -q add-index $file -o copy; dwindex -q add-index $file -o - | cmp - copy
             dwindex -q add-index copy -o - | cmp - copy; dwindex remove-index copy -o - | cmp - $file
         done; test ! -e ./-",
    );
    let on_terminal = scratch.run("script -qec 'dwindex add-index prog -o -' /dev/null");
    assert!(on_terminal.status == 2 && on_terminal.stdout.contains("terminal"), "{on_terminal:?}");
    assert_eq!(scratch.run("dwindex add-index prog -o - --json").status, 2);
    assert_eq!(scratch.run("dwindex add-index prog -o - >/dev/full").status, 1);
}

#[test]
fn a_path_without_a_command_gets_a_suggestion() {
    let scratch = Scratch::with_program();
    for (word, tip) in [
        ("prog", "add-index prog'"),
        ("a.out", "add-index a.out'"),
        (".", "add-index -r .'"),
        ("verfy", "'verify'"),
    ] {
        let ran = scratch.run(&format!("dwindex {word}"));
        assert!(ran.status == 2 && ran.stderr.contains(tip), "{ran:?}");
    }
}

#[test]
fn verify_says_when_it_has_checked_nothing() {
    let scratch = Scratch::with_program();
    let ran =
        scratch.run("mkdir tree; strip prog -o tree/bare; echo >tree/text; dwindex verify -r tree");
    assert!(ran.status == 0 && ran.stderr.contains("nothing was checked"), "{ran:?}");
    scratch.silently("dwindex add-index prog -o tree/prog; dwindex verify -qr tree");
}
