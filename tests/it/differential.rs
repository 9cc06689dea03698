//! The rule that decides: gdb gives the same answers with our index as without any.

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
}

impl<'a> Case<'a> {
    pub fn new(scratch: &'a Scratch, sources: &'a [&'a str]) -> Case<'a> {
        Case { scratch, sources, options: "", oldest_gdb: 0, oracle: true }
    }

    pub fn check(&self) {
        self.check_with(gdb::all());
    }

    pub fn check_with(&self, gdbs: &[Gdb]) {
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

        let mut queries: Vec<String> =
            self.sources.iter().flat_map(|s| gdb::written_queries(s)).collect();
        queries.extend(gdb::sampled_queries(&complete, 12));
        let gdbs: Vec<&Gdb> = gdbs.iter().filter(|gdb| gdb.major >= self.oldest_gdb).collect();
        let before: Vec<_> =
            gdbs.iter().map(|gdb| gdb.answers(scratch, "prog", &queries)).collect();

        scratch.silently(&format!("dwindex add-index {options} prog"));
        let index = scratch.index("prog");
        let lost: Vec<_> =
            complete.names.keys().filter(|name| !index.names.contains_key(*name)).collect();
        assert!(lost.is_empty(), "gdb's index has names that ours lacks: {lost:?}");

        let mut report = String::new();
        for (gdb, before) in gdbs.iter().zip(&before) {
            let expected = (index.version == 8 || gdb.major >= 15).then_some(".gdb_index");
            assert_eq!(gdb.index_in_use(scratch, "prog"), (expected, None), "gdb {}", gdb.major);
            let unanswered = before
                .iter()
                .filter(|answer| answer.starts_with("No ") || answer.contains("not defined"));
            assert!(
                unanswered.count() * 2 < queries.len(),
                "gdb {} knows little here: {before:?}",
                gdb.major
            );
            for (query, answers) in gdb.changes(scratch, "prog", &queries, before) {
                if !is_known_exception(gdb, &query, &index) {
                    report += &format!("== gdb {}: {query}\n{answers}", gdb.major);
                }
            }
        }
        assert!(report.is_empty(), "the index changed answers:\n{report}");
    }
}

/// The exceptions that `docs/support.md` lists, each for the query that shows it.
fn is_known_exception(gdb: &Gdb, query: &str, index: &Index) -> bool {
    match query {
        // Several static things have this name, and nothing says which is meant.
        "ptype struct state" => true,
        // A method of a class within a function, and no symbol leads to it.
        "break first" => gdb.major <= 12,
        // The same locations, in another order.
        "info line pck.inner.dive" => gdb.major >= 13,
        "complete ptype Hold" => gdb.major <= 17 && index.type_units != 0,
        "info types geo::Point" => gdb.major <= 14 && index.type_units != 0,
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
