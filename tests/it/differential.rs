//! The rule that decides: gdb gives the same answers with our index as without any.

use std::collections::HashMap;

use crate::support::Scratch;
use crate::support::gdb::{self, Gdb};
use crate::support::index::Index;

/// A test program, built as `prog` by the time that it is checked.
pub struct Case<'a> {
    pub scratch: &'a Scratch,
    /// The directories of `testdata` whose queries to ask.
    pub sources: &'a [&'a str],
    pub options: &'a str,
    /// Older ones cannot read this DWARF, with an index or without.
    pub oldest_gdb: u32,
    /// Whether `--exact-gdb` must equal gdb 18's index. After dwz, gdb's own is wrong.
    pub oracle: bool,
    /// The formats that must be refused, with a pointer to another.
    pub refused: &'a [&'a str],
    /// Whether units describe one function differently, of which the linker has kept one copy.
    pub has_rival_copies: bool,
    /// Queries that gdb 17 answers in full only if it happens to load the right unit for a
    /// namespace. `.debug_names` may give the answer that it gives with no index on two threads.
    pub lucky: &'a [&'a str],
}

impl<'a> Case<'a> {
    pub fn new(scratch: &'a Scratch, sources: &'a [&'a str]) -> Case<'a> {
        Case {
            scratch,
            sources,
            options: "",
            oldest_gdb: 0,
            oracle: true,
            refused: &[],
            has_rival_copies: false,
            lucky: &[],
        }
    }

    pub fn check(&self) {
        self.check_with(gdb::all());
    }

    pub fn check_with(&self, gdbs: &[Gdb]) {
        let Case { scratch, options, .. } = self;
        let mut queries: Vec<String> =
            self.sources.iter().flat_map(|s| gdb::written_queries(s)).collect();
        let complete = (!self.refused.contains(&"gdb-index")).then(|| self.exact_index());
        queries.extend(complete.iter().flat_map(|index| gdb::sampled_queries(index, 12)));
        let gdbs = gdbs.iter().filter(|gdb| gdb.major >= self.oldest_gdb);
        let before: Vec<_> =
            gdbs.map(|gdb| (gdb, gdb.answers(scratch, "prog", &queries))).collect();
        for (gdb, answers) in &before {
            assert_eq!(answers.len(), queries.len(), "gdb {} died without an index", gdb.major);
            let unanswered = answers.iter().filter(|answer| gdb::is_miss(answer)).count();
            assert!(
                unanswered * 2 < queries.len(),
                "gdb {} knows little here: {answers:?}",
                gdb.major
            );
        }
        let unlucky = self.unlucky_answers(before.iter().map(|&(gdb, _)| gdb));
        let original = scratch.read("prog");
        let has_type_units = complete.as_ref().is_none_or(|index| index.type_units != 0);

        let mut report = String::new();
        // Each format replaces the one before.
        for format in ["debug-names", "lldb", "gdb-index"] {
            let command = format!("dwindex add-index --format {format} {options} prog");
            if self.refused.contains(&format) {
                scratch.refused(&command, "prog", &["use --format"]);
                continue;
            }
            scratch.silently(&command);
            scratch.silently("dwindex verify -q prog");
            for (gdb, before) in &before {
                let is_used = self.check_use(gdb, format, complete.as_ref());
                // For lldb, gdb gets the same `.gdb_index` as by default.
                if format == "lldb" {
                    continue;
                }
                // A gdb that ignores the index scans as before, so a part of the queries will do.
                let asked = queries.iter().cloned().zip(before.iter().cloned());
                let (queries, before): (Vec<_>, Vec<_>) =
                    asked.step_by(if is_used { 1 } else { 5 }).unzip();
                for (query, answers) in gdb.changes(scratch, "prog", &queries, &before) {
                    // Without an index, gdb misses the types in a package's type units.
                    let was_missed = has_type_units
                        && scratch.path("prog.dwp").exists()
                        && (answers.starts_with("-- without\nNo ")
                            || query.starts_with("info types")
                            || query.starts_with("complete ptype"));
                    let is_unlucky = (format, gdb.major) == ("debug-names", 17)
                        && unlucky
                            .get(&query)
                            .is_some_and(|answer| answers.ends_with(&format!("-- with\n{answer}")));
                    let is_chance =
                        is_unlucky || self.has_rival_copies && moves_breakpoint_in_line(&answers);
                    if !was_missed && !is_chance && !is_known_exception(gdb, &query, has_type_units)
                    {
                        report += &format!("== {format}, gdb {}: {query}\n{answers}", gdb.major);
                    }
                }
            }
        }
        assert!(report.is_empty(), "the index changed answers:\n{report}");
        scratch.silently("dwindex remove-index prog");
        assert!(scratch.read("prog") == original);
    }

    /// What gdb 17 says to the [`Case::lucky`] queries on two threads, while there is no index.
    fn unlucky_answers<'g>(
        &self,
        mut gdbs: impl Iterator<Item = &'g Gdb>,
    ) -> HashMap<String, String> {
        let Some(gdb) = gdbs.find(|gdb| gdb.major == 17) else { return HashMap::new() };
        let queries: Vec<String> = self.lucky.iter().map(|&query| query.into()).collect();
        let threaded = Gdb { worker_threads: 2, ..gdb.clone() };
        let answers = threaded.answers(self.scratch, "prog", &queries);
        queries.into_iter().zip(answers).collect()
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

/// The exceptions that `docs/support.md` lists, each for the query that shows it.
fn is_known_exception(gdb: &Gdb, query: &str, has_type_units: bool) -> bool {
    match query {
        // Several static things have this name, and nothing says which is meant.
        "ptype struct state" => true,
        // A method of a class within a function, and no symbol leads to it.
        "break first" => gdb.major <= 12,

        "complete ptype Hold" => gdb.major <= 17 && has_type_units,
        "info types geo::Point" => gdb.major <= 15 && has_type_units,
        // Only some stubs for a split type unit give the value, and gdb takes the first that it loads.
        "print geo::Point::dimensions" => gdb.major == 18 && has_type_units,
        _ => false,
    }
}

/// Whether both answers set one breakpoint on one line, and differ only in its address.
fn moves_breakpoint_in_line(answers: &str) -> bool {
    let place =
        |line: &'_ str| Some(line.strip_prefix("Breakpoint  at 0x")?.split_once(':')?.1.to_owned());
    match answers.lines().collect::<Vec<_>>()[..] {
        [_, before, _, after] => place(before).is_some() && place(before) == place(after),
        _ => false,
    }
}

/// The comparison must be able to fail.
mod sensitivity {
    use super::*;

    fn changed_queries(spoil: impl Fn(&Index, &mut [u8])) -> Vec<Vec<String>> {
        let scratch = Scratch::with_program();
        let queries = gdb::written_queries("c");
        let queries = [queries, vec![format!("info line *{}", leaf_address(&scratch))]].concat();
        let before: Vec<_> =
            gdb::all().iter().map(|gdb| gdb.answers(&scratch, "prog", &queries)).collect();
        scratch.silently("dwindex add-index prog");
        let index = scratch.index("prog");
        scratch.patch("prog", ".gdb_index", |section| spoil(&index, section));
        let changed = |(gdb, before): (&Gdb, &Vec<String>)| {
            gdb.changes(&scratch, "prog", &queries, before)
                .into_iter()
                .map(|(query, _)| query)
                .collect()
        };
        gdb::all().iter().zip(&before).map(changed).collect()
    }

    fn leaf_address(scratch: &Scratch) -> String {
        format!("0x{}", &scratch.sh("nm prog | grep ' leaf_function$' | cut -d' ' -f1").trim())
    }

    #[test]
    fn a_dropped_name_is_noticed() {
        for changed in
            changed_queries(|index, section| section[index.name_offsets["callback_t"]] = b'x')
        {
            assert!(changed.contains(&"ptype callback_t".to_owned()), "{changed:?}");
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
        for changed in changed_queries(spoil) {
            assert!(changed.iter().any(|query| query.starts_with("info line *0x")), "{changed:?}");
        }
    }
}
