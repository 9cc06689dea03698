//! Real gdb, the judge.
//!
//! `DWINDEX_TEST_GDBS` lists the gdbs to ask, as `PATH` lists directories. The default is `gdb`.

use std::fmt::Display;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde::de::DeserializeOwned;

use super::queries::{Symbols, THEN};
use super::{Scratch, missing};

pub const TOO_SLOW: &str = "<too slow>\n";
pub const CRASHED: &str = "<crashed>\n";

const SETTINGS: [&str; 7] = [
    "set auto-load off",
    // The C library's debug files, where they are installed, would make `start` slow.
    "set debug-file-directory /none",
    "set max-completions unlimited",
    // Threads do not survive a fork, and leave to chance which of several equal names comes first.
    "maint set worker-threads 0",
    "maint set internal-error corefile no",
    "maint set internal-error quit yes",
    "set width unlimited",
];

#[derive(Clone)]
pub struct Gdb {
    pub path: PathBuf,
    pub major: u32,
    /// The seconds of CPU time after which a query's answer is [`TOO_SLOW`].
    pub patience: f64,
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
        Gdb { major: version.split('.').next().unwrap().parse().unwrap(), path, patience: 60.0 }
    }

    /// Runs the commands, and returns all that gdb printed.
    pub fn session(&self, scratch: &Scratch, commands: &[String]) -> String {
        let mut command = scratch.command("sh");
        command.args(["-c", r#"exec timeout 1800 "$0" -nx -batch "$@" 2>&1"#]).arg(&self.path);
        command.args(SETTINGS.iter().flat_map(|setting| ["-iex", setting]));
        command.args(commands.iter().flat_map(|line| ["-ex", line]));
        // Python takes long to compile its library and to shut down.
        command.env_remove("PYTHONDONTWRITEBYTECODE");
        command
            .args(["-ex", "python import os; gdb.flush(); gdb.selected_thread() or os._exit(0)"]);
        let output = command.output().unwrap();
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Loads the file, calls `main` in one of `scripts`, and reads the JSON that this leaves.
    fn call<T: DeserializeOwned>(
        &self,
        scratch: &Scratch,
        file: &str,
        script: &str,
        argument: impl Display,
    ) -> T {
        let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/support/scripts");
        let commands = [
            format!("file {file}"),
            format!("source {scripts}/{script}"),
            format!("python main({argument})"),
        ];
        let said = self.session(scratch, &commands);
        let json = fs::read(scratch.path("result.json"));
        let json = json.unwrap_or_else(|_| panic!("gdb {} died on {file}:\n{said}", self.major));
        fs::remove_file(scratch.path("result.json")).unwrap();
        serde_json::from_slice(&json).unwrap()
    }

    /// One answer for each query, each from a gdb that has done nothing but load the file.
    pub fn answers(&self, scratch: &Scratch, file: &str, queries: &[String]) -> Vec<String> {
        if queries.is_empty() {
            return Vec::new();
        }
        let commands = Vec::from_iter(queries.iter().map(|own| Vec::from_iter(own.split(THEN))));
        scratch.write("queries.json", serde_json::to_vec(&commands).unwrap());
        let answers: Vec<String> = self.call(scratch, file, "ask.py", self.patience);
        // gdb takes a module of clang's for a lost `.dwo` file, whenever it first meets that unit.
        let is_on_module =
            |line: &str| line.contains("Could not find DWO CU") && !line.contains(".dwo(");
        let cleaned =
            |own: String| own.split_inclusive('\n').filter(|l| !is_on_module(l)).collect();
        answers.into_iter().map(cleaned).collect()
    }

    /// All that gdb knows of the file.
    pub fn symbols(&self, scratch: &Scratch, file: &str) -> Symbols {
        self.call(scratch, &format!("-readnow {file}"), "symbols.py", "None")
    }

    /// The same for the units of a few functions, since gdb cannot load all of a large file.
    pub fn some_symbols(&self, scratch: &Scratch, file: &str, functions: usize) -> Symbols {
        self.call(scratch, file, "symbols.py", functions)
    }

    /// Runs an `add-index` on `prog` as a user of this gdb would, and has `verify` pass the result.
    /// Returns whether that user is told that gdb will ignore it.
    #[track_caller]
    pub fn index(&self, scratch: &Scratch, command: &str) -> bool {
        let said =
            scratch.sh(&format!("GDB={:?} {command} 2>&1; dwindex verify -q prog", self.path));
        let is_warned = said.contains(&format!("gdb {} will ignore", self.major));
        let others = said.lines().filter(|line| !line.contains("no table for lldb"));
        assert_eq!(others.count(), usize::from(is_warned), "{said}");
        is_warned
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

    /// Gives `prog` the `.debug_names` that gdb itself writes.
    pub fn add_own_table(&self, scratch: &Scratch) {
        self.session(scratch, &["file prog".into(), "save gdb-index -dwarf-5 .".into()]);
        scratch.sh("objcopy --dump-section .debug_str=old prog unused; cat old prog.debug_str >new
             objcopy --add-section .debug_names=prog.debug_names --update-section .debug_str=new prog");
    }

    /// The index that gdb itself writes.
    pub fn own_index(&self, scratch: &Scratch, file: &str) -> Vec<u8> {
        scratch.sh("mkdir -p by-gdb");
        self.session(scratch, &[format!("file {file}"), "save gdb-index by-gdb".into()]);
        scratch.read(&format!("by-gdb/{}.gdb-index", file.rsplit('/').next().unwrap()))
    }
}

/// Those of the queries to which the index of `prog` changes gdb's answer.
pub fn harmed<'q>(gdb: &Gdb, scratch: &Scratch, queries: &[&'q str]) -> Vec<&'q str> {
    let owned = Vec::from_iter(queries.iter().map(|&query| query.to_owned()));
    scratch.sh("dwindex remove-index prog -o bare");
    let [without, with] = ["bare", "prog"].map(|file| gdb.answers(scratch, file, &owned));
    let differs =
        |at: &usize| without[*at].replace("bare", "prog") != with[*at].replace("bare", "prog");
    (0..queries.len()).filter(differs).map(|at| queries[at]).collect()
}

pub fn harms(gdb: &Gdb, scratch: &Scratch, queries: &[&str]) -> bool {
    !harmed(gdb, scratch, queries).is_empty()
}

/// The queries in `testdata/DIRECTORY/queries.gdb`.
pub fn written_queries(directory: &str) -> Vec<String> {
    let text = fs::read_to_string(super::testdata().join(directory).join("queries.gdb"));
    text.unwrap().lines().map(String::from).collect()
}
