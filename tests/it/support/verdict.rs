//! Decides whether gdb's answer with an index is the same as without.
//!
//! An answer may differ in two ways only, and gdb itself must show each on a file with no index: it
//! has more, which gdb finds too once more units are loaded; or it is about another of several things
//! of one name, which gdb picks too when it looks from that thing's source file.

use std::collections::{BTreeSet, HashMap};
use std::{fmt, fs};

use super::Scratch;
use super::gdb::{CRASHED, Gdb, TOO_SLOW};
use super::queries::THEN;

/// Ends the output of the commands that only prepare a query.
const READY: &str = "<ready>";
/// The most source files, or addresses, from which one query is asked again.
const MOST_VIEWS: usize = 24;

/// Queries about `prog`, and their answers while it has no index.
pub struct Baseline {
    answers: Vec<(String, String)>,
    /// Whether gdb can load all units in good time.
    is_small: bool,
}

pub struct Change {
    pub query: String,
    pub without: String,
    pub with: String,
}

impl Baseline {
    /// It leaves a copy of the file as `plain`. A test may add another build of the same program as
    /// `witness`, if gdb cannot be brought to see all of this one.
    pub fn new(gdb: &Gdb, scratch: &Scratch, queries: Vec<String>) -> Baseline {
        scratch.sh("[ -e plain ] || { cp prog plain; ln -s prog.dwp plain.dwp; }");
        let answers = gdb.answers(scratch, "prog", &queries);
        let mut answers = Vec::from_iter(queries.into_iter().zip(answers));
        // gdb is no judge where it fails by itself.
        answers.retain(|(_, own)| {
            own != TOO_SLOW && own != CRASHED && !own.contains("Internal error")
        });
        // A gdb that cannot read the file would agree with any index.
        let misses = answers.iter().filter(|(_, answer)| is_miss(answer)).count();
        assert!(misses * 2 < answers.len(), "gdb {} knows little here: {answers:?}", gdb.major);
        Baseline { answers, is_small: fs::metadata(scratch.path("prog")).unwrap().len() < 32 << 20 }
    }

    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// Asks again now that `prog` has an index.
    pub fn changes(&self, gdb: &Gdb, scratch: &Scratch) -> Vec<Change> {
        // No query may turn from a quick one into a slow one.
        let gdb = &Gdb { patience: 10.0 * gdb.patience, ..gdb.clone() };
        let queries = Vec::from_iter(self.answers.iter().map(|(query, _)| query.clone()));
        let answers = self.answers.iter().cloned().zip(gdb.answers(scratch, "prog", &queries));
        let mut changes =
            Vec::from_iter(answers.map(|((query, without), with)| Change { query, without, with }));
        changes.retain(|change| !change.is_none());

        if self.is_small {
            excuse(gdb, scratch, "-readnow prog", &mut changes, |own| vec![own.query.clone()]);
        }
        let probes = Vec::from_iter(changes.iter().map(Change::probe));
        let found = gdb.answers(scratch, "prog", &probes);
        let found = HashMap::<_, _>::from_iter(probes.into_iter().zip(found));
        for file in ["plain", "witness"].into_iter().filter(|file| scratch.path(file).exists()) {
            excuse(gdb, scratch, file, &mut changes, |own| {
                own.views(&found[&own.probe()], self.is_small)
            });
        }
        changes
    }
}

/// Drops each change that is explained by the answers to its `views`, asked with no index.
fn excuse(
    gdb: &Gdb,
    scratch: &Scratch,
    unindexed: &str,
    changes: &mut Vec<Change>,
    views: impl Fn(&Change) -> Vec<String>,
) {
    let views = Vec::from_iter(changes.iter().map(views));
    let answers = gdb.answers(scratch, unindexed, &views.concat());
    let mut answers = answers.iter().map(|own| own.rsplit(READY).next().unwrap());
    let mut counts = views.iter().map(Vec::len);
    changes.retain(|change| {
        !change.is_explained_by(&Vec::from_iter(answers.by_ref().take(counts.next().unwrap())))
    });
}

impl Change {
    fn is_none(&self) -> bool {
        let is_bare_miss = |answer: &str| is_miss(answer) && !answer.contains("0x");
        is_same(&self.with, &self.without)
            || is_bare_miss(&self.with) && is_bare_miss(&self.without)
    }

    /// A query that tells from where to look: the source files that the index has led to, or for
    /// `info scope` the copies of the function.
    fn probe(&self) -> String {
        match self.query.strip_prefix("info scope ") {
            Some(function) => format!("info line {function}"),
            None => format!("{}{THEN}maint info symtabs", self.query),
        }
    }

    /// The query as asked from each of the places that the probe has `found`.
    fn views(&self, found: &str, is_small: bool) -> Vec<String> {
        let after = |lead| found.split(lead).skip(1).filter_map(|rest| rest.split(' ').next());
        if self.query.starts_with("info scope ") {
            return after("address ")
                .take(MOST_VIEWS)
                .map(|at| format!("info scope *{at}"))
                .collect();
        }
        // No source file has a say in `info address`.
        let address_of = |name| format!("print &{name}{THEN}print &'{name}'");
        let query = self.query.strip_prefix("info address ").map_or(self.query.clone(), address_of);
        // Each unit's own file comes first among its files.
        let units = found.split("blockvector (").skip(1);
        let files = units.flat_map(|unit| unit.split("{ symtab ").skip(1).enumerate());
        let files =
            BTreeSet::from_iter(files.map(|(nth, rest)| (nth, rest.split(" (").next().unwrap())));
        let view = |(_, file)| format!("list '{file}':1,1{THEN}echo {READY}{THEN}{query}");
        // Some type units are loaded only by a search for their types.
        let with_types = query
            .starts_with("complete ")
            .then(|| format!("info types -q{THEN}echo {READY}{THEN}{query}"));
        files
            .into_iter()
            .take(MOST_VIEWS)
            .map(view)
            .chain(with_types.filter(|_| is_small))
            .collect()
    }

    fn is_explained_by(&self, others: &[&str]) -> bool {
        if is_miss(&self.with) && !is_miss(&self.without) {
            return false;
        }
        let (without, with) = (lines(&self.without), lines(&self.with));
        let all = BTreeSet::from_iter(others.iter().flat_map(|other| lines(other)));
        let is_answered = |lost: &String| {
            let address = lost.strip_prefix("No line number information available for address ");
            address.is_some_and(|address| self.with.contains(address))
        };
        let is_kept = is_miss(&self.without) || (&without - &with).iter().all(is_answered);
        let has_more = is_kept && (&with - &without).is_subset(&all);
        let address = self
            .with
            .split_once(" at address ")
            .map(|(_, rest)| rest.trim_end_matches(['.', '\n']));
        let is_alike = |other: &&str| match address {
            Some(address) if self.query.starts_with("info address ") => {
                other.split_whitespace().any(|word| word == address)
            }
            _ => lines(other) == with,
        };
        has_more || others.iter().any(is_alike)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.query)?;
        let (without, with) = (lines(&self.without), lines(&self.with));
        for (sign, only) in [('-', &without - &with), ('+', &with - &without)] {
            only.iter().take(8).try_for_each(|line| writeln!(f, "  {sign} {line:.200}"))?;
        }
        Ok(())
    }
}

pub fn is_same(one: &str, other: &str) -> bool {
    lines(one) == lines(other)
}

/// An answer's lines in any order, without the numbers that follow from their order or from a
/// process, and without the question that `info scope` repeats.
fn lines(answer: &str) -> BTreeSet<String> {
    let line = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        let is_incidental = |at: usize| {
            is_placed_by_chance(words[at])
                || words[at].starts_with(|c: char| c.is_ascii_digit())
                    && match at.checked_sub(1) {
                        None => matches!(words.get(1), Some(&("y" | "breakpoint"))),
                        Some(lead) => ["Breakpoint", "(process", "(LWP"].contains(&words[lead]),
                    }
        };
        Vec::from_iter((0..words.len()).filter(|&at| !is_incidental(at)).map(|at| words[at]))
            .join(" ")
    };
    answer
        .lines()
        .filter(|line| !line.starts_with("Scope for ") && !line.starts_with(['[']))
        .map(line)
        .collect()
}

/// Whether the word has an address of a process's stack, or of what it has mapped.
fn is_placed_by_chance(word: &str) -> bool {
    word.split_once("0x").is_some_and(|(_, rest)| {
        rest.trim_start_matches('0').bytes().take_while(u8::is_ascii_hexdigit).count() == 12
    })
}

/// Whether gdb says that it knows no such name.
pub fn is_miss(answer: &str) -> bool {
    answer.is_empty()
        || ["No ", "None\n", "There is no field", "A syntax error"]
            .iter()
            .any(|start| answer.starts_with(start))
        || ["not defined", "could not find", "unknown type", "no debug info"]
            .iter()
            .any(|end| answer.contains(end))
}
