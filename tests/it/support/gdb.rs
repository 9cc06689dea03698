//! Real gdb, the judge.
//!
//! `DWINDEX_TEST_GDBS` lists the gdbs to ask, as `PATH` lists directories. The default is `gdb`.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::index::{self, Index};
use super::{Scratch, missing};

#[derive(Clone)]
pub struct Gdb {
    pub path: PathBuf,
    pub major: u32,
    /// Zero unless a test needs more: with threads, which of several equal names gdb finds first is
    /// left to chance.
    pub worker_threads: u32,
}

static ALL: LazyLock<Vec<Gdb>> = LazyLock::new(|| {
    let list = env::var_os("DWINDEX_TEST_GDBS").unwrap_or("gdb".into());
    env::split_paths(&list).map(Gdb::at).collect()
});

pub fn all() -> &'static [Gdb] {
    &ALL
}

pub fn newest() -> &'static Gdb {
    all().iter().max_by_key(|gdb| gdb.major).unwrap()
}

/// gdb 18, whose index `--exact-gdb` imitates.
pub fn oracle() -> Option<&'static Gdb> {
    let found = all().iter().find(|gdb| gdb.major == 18);
    found.or_else(|| missing("gdb 18").then(newest))
}

impl Gdb {
    pub fn at(path: impl Into<PathBuf>) -> Gdb {
        let path = path.into();
        let output = Command::new(&path).arg("--version").env("DEBUGINFOD_URLS", "").output();
        let text = String::from_utf8(output.expect("gdb is installed").stdout).unwrap();
        let version = text.lines().next().unwrap().rsplit(' ').next().unwrap();
        Gdb { major: version.split('.').next().unwrap().parse().unwrap(), path, worker_threads: 0 }
    }

    /// Runs the commands, and returns all that gdb printed.
    pub fn session(&self, scratch: &Scratch, commands: &[String]) -> String {
        let mut command = scratch.command("sh");
        command.args(["-c", r#"exec timeout 1800 "$0" -nx -batch "$@" 2>&1"#]).arg(&self.path);
        command.args(["-iex", "set auto-load off", "-iex", "set max-completions 100"]);
        if self.major >= 13 {
            command.args(["-iex", &format!("maint set worker-threads {}", self.worker_threads)]);
        }
        let output = command.args(commands.iter().flat_map(|line| ["-ex", line])).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// One answer for each query, or fewer if gdb died. The file is loaded afresh for each, so
    /// that no query finds a unit that another has had read.
    pub fn answers(&self, scratch: &Scratch, file: &str, queries: &[String]) -> Vec<String> {
        let load = format!("file {file}");
        let each = |query: &String| {
            ["delete", "file", &load, r"echo <<<\n", query, r"echo >>>\n"].map(String::from)
        };
        let text = self.session(scratch, &queries.iter().flat_map(each).collect::<Vec<_>>());
        text.split("<<<\n")
            .skip(1)
            .filter_map(|rest| Some(without_serial_number(rest.rsplit_once(">>>\n")?.0)))
            .collect()
    }

    /// The index section that gdb uses, and any warning that it gave on loading the file.
    pub fn index_in_use(
        &self,
        scratch: &Scratch,
        file: &str,
    ) -> (Option<&'static str>, Option<String>) {
        let text = self.session(scratch, &[format!("file {file}"), "maint print objfiles".into()]);
        let proofs =
            [(".gdb_index", "\n.gdb_index: version"), (".debug_names", "\n.debug_names: exists")];
        let used =
            proofs.iter().find(|(_, proof)| text.contains(proof)).map(|&(section, _)| section);
        let is_warning = |line: &&str| line.starts_with("warning:") && !line.contains("auto-load");
        (used, text.lines().find(is_warning).map(String::from))
    }

    pub fn uses_gdb_index(&self, scratch: &Scratch, file: &str) -> bool {
        self.index_in_use(scratch, file) == (Some(".gdb_index"), None)
    }

    /// The index that gdb itself writes.
    pub fn own_index(&self, scratch: &Scratch, file: &str) -> Vec<u8> {
        scratch.sh("mkdir -p by-gdb");
        self.session(scratch, &[format!("file {file}"), "save gdb-index by-gdb".into()]);
        scratch.read(&format!("by-gdb/{}.gdb-index", file.rsplit('/').next().unwrap()))
    }
}

/// Whether the index of `prog` changes gdb's answer to any of the queries.
pub fn harms(gdb: &Gdb, scratch: &Scratch, queries: &[&str]) -> bool {
    let queries: Vec<String> = queries.iter().map(|&query| query.into()).collect();
    scratch.sh("dwindex remove-index prog -o bare");
    let answers = |file| gdb.answers(scratch, file, &queries).concat().replace("bare", "prog");
    answers("bare") != answers("prog")
}

/// The queries in `testdata/DIRECTORY/queries.gdb`.
pub fn written_queries(directory: &str) -> Vec<String> {
    let text = std::fs::read_to_string(super::testdata().join(directory).join("queries.gdb"));
    text.unwrap().lines().map(String::from).collect()
}

/// Queries about a sample of the names and addresses of a complete index, the same on every run.
pub fn sampled_queries(complete: &Index, count: usize) -> Vec<String> {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |limit: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let is_askable = |name: &String| name.len() < 1000 && !name.contains('\'');
    let names: Vec<_> = complete.names.iter().filter(|(name, _)| is_askable(name)).collect();
    let mut queries = Vec::new();
    for _ in 0..count {
        let (name, listings) = names[below(names.len())];
        let is_ambiguous = listings.len() > 1 && listings[0].is_static;
        queries.push(match listings[0].kind {
            index::FUNCTION => format!("break '{name}'"),
            // gdb 18 may pick another of several statics of one name.
            index::VARIABLE if is_ambiguous => format!("info variables -n ^{name}$"),
            index::VARIABLE => format!("print '{name}'"),
            index::TYPE if is_ambiguous => format!("info types ^{name}$"),
            _ => format!("ptype '{name}'"),
        });
    }
    for _ in 0..(count / 4).min(complete.addresses.len()) {
        let (range, _) = &complete.addresses[below(complete.addresses.len())];
        queries.push(format!(
            "info line *{:#x}",
            range.start + below((range.end - range.start) as usize) as u64
        ));
    }
    queries.sort();
    queries.dedup();
    queries
}

impl Gdb {
    /// Asks again now that `file` has an index, and returns each query whose answer has changed,
    /// with both answers.
    ///
    /// gdb's own scan misses some names that it knows once their unit is loaded. An index that
    /// leads to the answer which gdb gives with every unit loaded has changed nothing that matters.
    /// That never excuses a lost name: what gdb misses with every unit loaded is a matter of chance.
    pub fn changes(
        &self,
        scratch: &Scratch,
        file: &str,
        queries: &[String],
        before: &[String],
    ) -> Vec<(String, String)> {
        let after = self.answers(scratch, file, queries);
        for (answers, when) in [(before, "without"), (&after, "with")] {
            assert!(
                answers.len() == queries.len(),
                "gdb {} died {when} an index, at: {}",
                self.major,
                queries[answers.len()]
            );
        }
        let differs = |at: usize, other: &String| match queries[at].starts_with("info line") {
            // Several locations come in the order of their addresses in gdb's memory.
            true => other.lines().collect::<BTreeSet<_>>() != after[at].lines().collect(),
            false => *other != after[at],
        };
        let differing: Vec<usize> =
            (0..queries.len()).filter(|&at| differs(at, &before[at])).collect();
        if differing.is_empty() {
            return Vec::new();
        }
        let again: Vec<String> = differing.iter().map(|&at| queries[at].clone()).collect();
        let all_loaded = self.answers(scratch, &format!("-readnow {file}"), &again);
        let is_wrong = |&(nth, at): &(usize, usize)| {
            let is_lost = is_miss(&after[at]) && !is_miss(&before[at]);
            is_lost || all_loaded.get(nth).is_none_or(|loaded| differs(at, loaded))
        };
        let describe = |(_, at): (usize, usize)| {
            (queries[at].clone(), format!("-- without\n{}-- with\n{}", before[at], after[at]))
        };
        differing.into_iter().enumerate().filter(is_wrong).map(describe).collect()
    }
}

/// Whether gdb says that it knows no such name.
pub fn is_miss(answer: &str) -> bool {
    answer.starts_with("No ") || answer.contains("not defined")
}

/// Drops the number in `$3 =` and `Breakpoint 3`, which tells only of earlier queries.
fn without_serial_number(answer: &str) -> String {
    let line = |line: &str| match ["$", "Breakpoint "].iter().find(|lead| line.starts_with(**lead))
    {
        Some(lead) => {
            format!("{lead}{}", line[lead.len()..].trim_start_matches(|c: char| c.is_ascii_digit()))
        }
        None => line.to_owned(),
    };
    answer.split_inclusive('\n').map(line).collect()
}
