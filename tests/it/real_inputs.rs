//! The differential test on large files. `scripts/bench --check` runs it on the benchmark's.

use std::env;

use crate::support::index::Index;
use crate::support::{Scratch, gdb};

/// `DWINDEX_TEST_FILES` lists files that have no index and no partial units.
#[test]
#[ignore = "takes many minutes, and needs DWINDEX_TEST_FILES"]
fn large_files() {
    let samples = env::var("DWINDEX_TEST_SAMPLES").map_or(20, |count| count.parse().unwrap());
    let mut report = String::new();
    for path in env::split_paths(&env::var_os("DWINDEX_TEST_FILES").unwrap()) {
        let scratch = Scratch::new();
        std::fs::copy(&path, scratch.path("prog")).unwrap();
        let theirs = gdb::oracle().unwrap().own_index(&scratch, "prog");
        scratch.silently("dwindex save --exact-gdb prog .");
        assert!(scratch.read("prog.gdb-index") == theirs, "--exact-gdb differs for {path:?}");

        let complete = Index::parse(&theirs);
        let queries = gdb::sampled_queries(&complete, samples);
        let before: Vec<_> =
            gdb::all().iter().map(|gdb| gdb.answers(&scratch, "prog", &queries)).collect();
        scratch.silently("dwindex add-index prog");
        let index = scratch.index("prog");
        assert!(
            complete.names.keys().all(|name| index.names.contains_key(name)),
            "{path:?} lacks names"
        );
        for (gdb, before) in gdb::all().iter().zip(&before) {
            assert_eq!(
                gdb.uses_gdb_index(&scratch, "prog"),
                index.version == 8 || gdb.major >= 15,
                "{path:?}"
            );
            let changes = gdb.changes(&scratch, "prog", &queries, before);
            println!(
                "{path:?}, gdb {}: {} of {} answers changed",
                gdb.major,
                changes.len(),
                queries.len()
            );
            for (query, answers) in changes {
                report += &format!("== gdb {}: {query}\n{answers}", gdb.major);
            }
        }
    }
    assert!(report.is_empty(), "the index changed answers:\n{report}");
}
