//! The rule that decides: gdb gives the same answers with our index as without any.

use std::env;

use crate::exceptions;
use crate::support::gdb::{self, Gdb};
use crate::support::index::Index;
use crate::support::queries::{Symbols, shuffled};
use crate::support::verdict::Baseline;
use crate::support::{Scratch, testdata};

/// A test program, built as `prog` by the time that it is checked.
pub struct Case<'a> {
    pub scratch: &'a Scratch,
    /// The directories of `testdata` whose written queries to ask.
    pub sources: &'a [&'a str],
    /// How many queries each gdb gets, unless `DWINDEX_TEST_QUERIES` says so.
    pub queries: usize,
    pub options: &'a str,
    /// Older ones cannot read this DWARF, with an index or without.
    pub oldest_gdb: u32,
    /// Whether `--exact-gdb` must equal gdb 18's index. After dwz, gdb's own is wrong.
    pub oracle: bool,
    /// The formats that must be refused, with a pointer to another.
    pub refused: &'a [&'a str],
}

/// The number of queries to ask, given the usual one.
pub fn query_count(usual: usize) -> usize {
    match env::var("DWINDEX_TEST_QUERIES").as_deref() {
        Ok("all") => usize::MAX,
        Ok(count) => count.parse().unwrap(),
        Err(_) => usual,
    }
}

/// What gdb knows of `prog`, without most of its language's library.
pub fn test_symbols(gdb: &Gdb, scratch: &Scratch) -> Symbols {
    let mut symbols = gdb.symbols(scratch, "prog");
    symbols.favour(&[&testdata(), &scratch.path("")]);
    symbols
}

/// The answers that the index of `prog` has changed, as text.
pub fn changed_answers(baseline: &Baseline, gdb: &Gdb, scratch: &Scratch, case: &str) -> String {
    let mut changes = baseline.changes(gdb, scratch);
    exceptions::remove_known(&mut changes, gdb, scratch);
    changes.iter().map(|change| format!("== {case}, gdb {}: {change}", gdb.major)).collect()
}

/// Checks that `prog` gets the same name tables with every fast path turned off. Between them, these
/// formats show every entry: its unit, its DIE, its parent, and whether it counts as a copy of another.
pub fn compare_with_slow_paths(scratch: &Scratch, options: &str) {
    scratch.silently(&format!(
        "for format in --exact-gdb --format=debug-names --format=lldb --format=gdb-index; do
             mkdir -p fast/$format slow/$format
             dwindex save {options} $format prog fast/$format 2>fast/$format/said || :
             dwindex save {options} $format --no-fast-paths prog slow/$format 2>slow/$format/said || :
         done
         diff -r fast slow; ls fast/*/prog.* >/dev/null; rm -r fast slow"
    ));
}

/// Checks that `lookup` finds the same when it walks every unit and keeps every entry.
fn compare_lookups(scratch: &Scratch, options: &str, index: &Index) {
    let names = index.names.keys().step_by(index.names.len() / 4 + 1);
    for (number, name) in names.enumerate() {
        let last =
            name.rsplit([':', '.']).next().filter(|last| number % 2 == 0 && !last.is_empty());
        scratch.write("query", last.unwrap_or(name));
        let find = |more| {
            scratch.sh(&format!(
                r#"dwindex lookup {options} {more} --json -- prog "$(cat query)" 2>&1 || :"#
            ))
        };
        assert_eq!(find(""), find("--no-fast-paths"), "{name}");
    }
}

impl<'a> Case<'a> {
    pub fn new(scratch: &'a Scratch, sources: &'a [&'a str]) -> Case<'a> {
        Case {
            scratch,
            sources,
            queries: 32,
            options: "",
            oldest_gdb: 0,
            oracle: true,
            refused: &[],
        }
    }

    pub fn check(&self) {
        self.check_with(gdb::all());
    }

    pub fn check_with(&self, gdbs: &[Gdb]) {
        let Case { scratch, options, .. } = self;
        let complete = (!self.refused.contains(&"gdb-index")).then(|| self.exact_index());
        compare_with_slow_paths(scratch, options);
        complete.iter().for_each(|index| compare_lookups(scratch, options, index));
        // These two groups spell names differently, and get different versions.
        let (older, newer): (Vec<_>, Vec<_>) =
            gdbs.iter().filter(|gdb| gdb.major >= self.oldest_gdb).partition(|gdb| gdb.major < 15);
        let groups = [older, newer].map(|group| self.baselines(&group));
        let original = scratch.read("prog");

        let mut report = String::new();
        // Each format replaces the one before.
        for format in ["debug-names", "lldb", "gdb-index"] {
            let command = format!("dwindex add-index --format {format} {options} prog");
            if self.refused.contains(&format) {
                scratch.refused(&command, "prog", &["use --format"]);
                continue;
            }
            for group in &groups {
                let Some((first, _)) = group.first() else { continue };
                let is_warned = first.index(scratch, &command);
                // For lldb, gdb gets the same `.gdb_index` as by default. One that ignores an index
                // scans as before.
                let is_unasked =
                    |gdb: &Gdb| format == "lldb" || format == "debug-names" && gdb.major < 17;
                for (gdb, baseline) in
                    group.iter().filter(|(gdb, _)| self.queries >= 100 || !is_unasked(gdb))
                {
                    let is_used = self.check_use(gdb, format, complete.as_ref());
                    assert_eq!(is_warned, !is_used && format != "debug-names", "gdb {}", gdb.major);
                    if is_used && format != "lldb" {
                        report += &changed_answers(baseline, gdb, scratch, format);
                    }
                }
            }
        }
        assert!(report.is_empty(), "the index changed answers:\n{report}");
        scratch.silently("dwindex remove-index prog");
        assert!(scratch.read("prog") == original);
    }

    /// What each gdb answers while there is no index. Each test and each gdb gets another sample, of
    /// which a quarter are written queries: they spell names as only a user would.
    pub fn baselines<'g>(&self, gdbs: &[&'g Gdb]) -> Vec<(&'g Gdb, Baseline)> {
        let Some(last) = gdbs.last() else { return Vec::new() };
        let (symbols, count) = (test_symbols(last, self.scratch), query_count(self.queries));
        let baseline = |&gdb: &&'g Gdb| {
            let seed = format!("{} {}", std::thread::current().name().unwrap(), gdb.major);
            let written = self.sources.iter().flat_map(|source| gdb::written_queries(source));
            let mut queries = shuffled(written, &seed);
            queries.truncate(count / 4);
            queries.extend(symbols.for_gdb(count - queries.len(), &seed));
            (gdb, Baseline::new(gdb, self.scratch, queries))
        };
        gdbs.iter().map(baseline).collect()
    }

    /// Checks that gdb uses the index that it should, and that this has all of gdb's names.
    /// Returns whether it should use any.
    fn check_use(&self, gdb: &Gdb, format: &str, complete: Option<&Index>) -> bool {
        let in_use = gdb.index_in_use(self.scratch, "prog");
        if format == "debug-names" {
            // gdb 17 cannot read a table that lists foreign type units.
            let table = self.scratch.section("prog", ".debug_names").unwrap();
            let oldest = if table[16..20] == [0; 4] { 17 } else { 18 };
            let expected = (gdb.major >= oldest).then_some(".debug_names");
            assert_eq!(
                (in_use.0, in_use.1.is_some()),
                (expected, expected.is_none()),
                "gdb {}: {in_use:?}",
                gdb.major
            );
            return expected.is_some();
        }
        let index = self.scratch.index("prog");
        let expected = (index.version == 8 || gdb.major >= 15).then_some(".gdb_index");
        assert_eq!(in_use, (expected, None), "{format}, gdb {}", gdb.major);
        let names = complete.unwrap().names.keys();
        let lost: Vec<_> = names.filter(|name| !index.names.contains_key(*name)).collect();
        assert!(lost.is_empty(), "gdb's index has names that ours lacks: {lost:?}");
        expected.is_some()
    }

    /// What `--exact-gdb` writes, checked against gdb's own.
    fn exact_index(&self) -> Index {
        let Case { scratch, options, .. } = self;
        scratch.silently(&format!("mkdir exact; dwindex save --exact-gdb {options} prog exact"));
        let exact = scratch.read("exact/prog.gdb-index");
        let complete = Index::parse(&exact);
        if self.oracle
            && let Some(oracle) = gdb::oracle()
        {
            let theirs = oracle.own_index(scratch, "prog");
            assert_eq!(complete.to_string(), Index::parse(&theirs).to_string());
            assert!(exact == theirs, "--exact-gdb lays the same content out differently");
        }
        complete
    }
}

/// The comparison must be able to fail.
mod sensitivity {
    use super::*;

    /// For each gdb, those of the generated queries with this `word` whose answers change.
    fn changed_queries(word: &str, spoil: impl Fn(&Index, &mut [u8])) -> Vec<Vec<String>> {
        let scratch = Scratch::with_program();
        let mut queries = test_symbols(gdb::newest(), &scratch).for_gdb(usize::MAX, "");
        queries.retain(|query| query.contains(word));
        let baseline = |gdb| (gdb, Baseline::new(gdb, &scratch, queries.clone()));
        let baselines = Vec::from_iter(gdb::all().iter().map(baseline));
        scratch.silently("dwindex add-index prog");
        let index = scratch.index("prog");
        scratch.patch("prog", ".gdb_index", |section| spoil(&index, section));
        let changed = |(gdb, baseline): (_, Baseline)| {
            let mut changes = baseline.changes(gdb, &scratch);
            exceptions::remove_known(&mut changes, gdb, &scratch);
            changes.into_iter().map(|change| change.query).collect()
        };
        baselines.into_iter().map(changed).collect()
    }

    #[test]
    fn a_dropped_name_is_noticed() {
        for changed in changed_queries("callback", |index, section| {
            section[index.name_offsets["callback_t"]] = b'x'
        }) {
            assert!(changed.contains(&"ptype callback_t".to_owned()), "{changed:?}");
        }
    }

    #[test]
    fn a_dropped_copy_of_an_inlined_function_is_noticed() {
        let spoil = |index: &Index, section: &mut [u8]| {
            assert_eq!(index.units_of("twice").len(), 2);
            section[index.vector_offsets["twice"]] = 1;
        };
        for changed in changed_queries("twice", spoil) {
            assert!(changed.iter().any(|query| query.starts_with("break twice")), "{changed:?}");
        }
    }

    #[test]
    fn a_dropped_range_is_noticed() {
        let spoil = |index: &Index, section: &mut [u8]| {
            let unit = index.units_of("leaf_function")[0];
            let at = index.addresses.iter().position(|(_, owner)| *owner == unit).unwrap();
            // An empty range would get the index rejected, so one byte is left.
            let last_byte = index.addresses[at].0.end - 1;
            section[index.address_area + 20 * at..][..8].copy_from_slice(&last_byte.to_le_bytes());
        };
        for changed in changed_queries("*0x", spoil) {
            assert!(changed.iter().any(|query| query.starts_with("info line *0x")), "{changed:?}");
        }
    }
}
