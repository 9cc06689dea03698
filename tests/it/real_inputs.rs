//! The differential test on large files. `scripts/bench --check` runs it on the benchmark's.

use std::env;

use crate::support::index::Index;
use crate::support::{Scratch, gdb, lldb};

/// `DWINDEX_TEST_FILES` lists files that have no index and no partial units.
#[test]
#[ignore = "takes many minutes, and needs DWINDEX_TEST_FILES"]
fn large_files() {
    let samples = env::var("DWINDEX_TEST_SAMPLES").map_or(20, |count| count.parse().unwrap());
    let mut report = String::new();
    for path in env::split_paths(&env::var_os("DWINDEX_TEST_FILES").unwrap()) {
        println!("{path:?}");
        let scratch = Scratch::new();
        std::fs::copy(&path, scratch.path("prog")).unwrap();
        report += &changed_answers(&scratch, samples);
        scratch.silently("dwindex add-index --format lldb prog; dwindex verify -q prog");
        for llvm in lldb::all() {
            llvm.verify(&scratch, "prog");
            assert!(llvm.uses_table(&scratch, "prog"));
        }
    }
    assert!(report.is_empty(), "the index changed answers:\n{report}");
}

fn changed_answers(scratch: &Scratch, samples: usize) -> String {
    let theirs = gdb::oracle().unwrap().own_index(scratch, "prog");
    scratch.silently("dwindex save --exact-gdb prog .");
    assert!(scratch.read("prog.gdb-index") == theirs, "--exact-gdb differs");
    let complete = Index::parse(&theirs);
    let queries = gdb::sampled_queries(&complete, samples);
    let before: Vec<_> =
        gdb::all().iter().map(|gdb| (gdb, gdb.answers(scratch, "prog", &queries))).collect();

    let mut report = String::new();
    let mut compare = |section: &str, oldest_gdb: u32| {
        scratch.silently("dwindex verify -q prog");
        for (gdb, before) in &before {
            let is_used = gdb.index_in_use(scratch, "prog") == (Some(section), None);
            assert_eq!(is_used, gdb.major >= oldest_gdb, "{section}, gdb {}", gdb.major);
            let changes = gdb.changes(scratch, "prog", &queries, before);
            let case = format!("{section}, gdb {}", gdb.major);
            println!("{case}: {} of {} answers changed", changes.len(), queries.len());
            for (query, answers) in changes {
                report += &format!("== {case}: {query}\n{answers}");
            }
        }
    };
    scratch.silently("dwindex add-index prog");
    let index = scratch.index("prog");
    assert!(complete.names.keys().all(|name| index.names.contains_key(name)), "names are lost");
    compare(".gdb_index", if index.version == 8 { 0 } else { 15 });
    scratch.silently("dwindex add-index --format debug-names prog");
    compare(".debug_names", 17);
    report
}
