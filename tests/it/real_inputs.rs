//! The differential test on large files. `scripts/bench --check` runs it on the benchmark's.

use std::env;
use std::path::Path;

use rayon::prelude::*;

use crate::differential::{changed_answers, query_count};
use crate::support::gdb::{self, Gdb};
use crate::support::index::Index;
use crate::support::verdict::Baseline;
use crate::support::{Scratch, lldb};

/// The functions whose units give the names to ask about.
const SAMPLED_FUNCTIONS: usize = 12;

/// `DWINDEX_TEST_FILES` lists files that have no index and no partial units.
#[test]
#[ignore = "takes minutes for each file, and needs DWINDEX_TEST_FILES"]
fn large_files() {
    let mut report = String::new();
    for path in env::split_paths(&env::var_os("DWINDEX_TEST_FILES").unwrap()) {
        println!("{path:?}");
        let scratch = Scratch::new();
        std::fs::copy(&path, scratch.path("prog")).unwrap();
        let theirs = gdb::oracle().unwrap().own_index(&scratch, "prog");
        scratch.silently("dwindex save --exact-gdb prog .");
        assert!(scratch.read("prog.gdb-index") == theirs, "--exact-gdb differs");
        let complete = Index::parse(&theirs);
        // Each gdb keeps one core busy.
        report += &String::from_iter(
            gdb::all().par_iter().map(|gdb| compare(gdb, &path, &complete)).collect::<Vec<_>>(),
        );
        scratch.sh("dwindex add-index --format lldb prog; dwindex verify -q prog");
        for llvm in lldb::all() {
            llvm.verify(&scratch, "prog");
            assert!(llvm.uses_table(&scratch, "prog"));
        }
    }
    assert!(report.is_empty(), "the index changed answers:\n{report}");
}

fn compare(gdb: &Gdb, path: &Path, complete: &Index) -> String {
    let scratch = &Scratch::new();
    std::fs::copy(path, scratch.path("prog")).unwrap();
    // Without an index, some queries load hundreds of units. Those are not compared.
    let gdb = &Gdb { patience: 0.5, ..gdb.clone() };
    let symbols = gdb.some_symbols(scratch, "prog", SAMPLED_FUNCTIONS);
    let baseline = Baseline::new(gdb, scratch, symbols.for_gdb(query_count(300), ""));

    let mut report = String::new();
    for (format, section, oldest_gdb) in
        [("gdb-index", ".gdb_index", 0), ("debug-names", ".debug_names", 17)]
    {
        let is_warned = gdb.index(scratch, &format!("dwindex add-index --format {format} prog"));
        if format == "gdb-index" {
            let names = scratch.index("prog").names;
            assert!(complete.names.keys().all(|name| names.contains_key(name)), "names are lost");
        }
        if gdb.major >= oldest_gdb && !is_warned {
            assert_eq!(gdb.index_in_use(scratch, "prog"), (Some(section), None));
            let changes = changed_answers(&baseline, gdb, scratch, section);
            println!(
                "{section}, gdb {}: {} answers compared\n{changes}",
                gdb.major,
                baseline.len()
            );
            report += &changes;
        }
    }
    report
}
