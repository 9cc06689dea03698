//! A scratch directory to run commands in, and the means to look at what they did.

pub mod dwarf;
pub mod gdb;
pub mod index;
pub mod lldb;
pub mod queries;
pub mod verdict;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use object::{Object, ObjectSection};

/// Returns from the test unless all these programs are installed.
macro_rules! require {
    ($($tool:expr),+) => {
        if !($($crate::support::has_tool($tool))&&+) {
            return;
        }
    };
}
pub(crate) use require;

pub fn has_tool(tool: &str) -> bool {
    let path = env::var_os("PATH").unwrap();
    env::split_paths(&path).any(|directory| directory.join(tool).exists()) || missing(tool)
}

/// Fails in CI. Elsewhere it says what is left out, past the test runner's capture.
pub fn missing(what: &str) -> bool {
    assert!(env::var_os("CI").is_none(), "CI needs {what}");
    let test = std::thread::current();
    let note =
        format!("note: {} is left out for want of {what}\n", test.name().unwrap_or("a test"));
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    false
}

pub fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata")
}

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// With `DWINDEX_TEST_KEEP`, it is made under that directory, named after the test, and kept.
    pub fn new() -> Scratch {
        let Some(parent) = env::var_os("DWINDEX_TEST_KEEP") else {
            return Scratch(tempfile::tempdir().unwrap());
        };
        let test = std::thread::current().name().unwrap_or_default().replace("::", ".") + ".";
        let directory =
            tempfile::Builder::new().prefix(&test).disable_cleanup(true).tempdir_in(parent);
        Scratch(directory.unwrap())
    }

    /// A directory in which `script` has run.
    pub fn with(script: &str) -> Scratch {
        let scratch = Scratch::new();
        scratch.sh(script);
        scratch
    }

    /// A directory that holds the C test program as `prog`.
    pub fn with_program() -> Scratch {
        Scratch::with("cc -g $SRC/c/*.c -o prog")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn names(&self) -> Vec<PathBuf> {
        let mut names: Vec<_> =
            fs::read_dir(self.0.path()).unwrap().map(|e| e.unwrap().path()).collect();
        names.sort();
        names
    }

    /// A command that finds the program under test as `dwindex`, and `testdata` in `$SRC`. To dwindex
    /// the machine's gdb seems to be 13, whatever is installed.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_dwindex")).parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env(
                "PATH",
                env::join_paths([ours].into_iter().chain(env::split_paths(&path))).unwrap(),
            )
            .env("SRC", testdata())
            .env("DEBUGINFOD_URLS", "")
            .env("GDB", testdata().join("gdb-13"))
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        for inherited in [
            "MAKEFLAGS",
            "CARGO_MAKEFLAGS",
            "CARGO_PROFILE_DEV_DEBUG",
            "CARGO_TARGET_DIR",
            "DWINDEX_FORMAT",
            "DWINDEX_INDEX_VERSION",
            "DWINDEX_RELOCATABLE",
        ] {
            command.env_remove(inherited);
        }
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let output = self.command("timeout").args(["300", "bash", "-ec", script]).output().unwrap();
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// Runs a script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!(ran.status, 0, "{script}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    /// The same for a script that prints JSON.
    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.sh(script)).unwrap()
    }

    /// Runs a script that must succeed and print nothing.
    #[track_caller]
    pub fn silently(&self, script: &str) {
        let ran = self.run(script);
        assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "", ""), "{script}");
    }

    /// Runs a script that must fail with one line that holds all of `words`, and leave `file` as
    /// it was and no other file behind.
    #[track_caller]
    pub fn refused(&self, script: &str, file: &str, words: &[&str]) {
        let before = (self.read(file), self.names());
        let ran = self.run(script);
        assert_eq!((ran.status, ran.stderr.lines().count()), (1, 1), "{script}\n{}", ran.stderr);
        for word in words {
            assert!(ran.stderr.contains(word), "no {word:?} in: {}", ran.stderr);
        }
        assert!(before == (self.read(file), self.names()), "{script} changed something");
    }

    /// Where the first section of this name lies in the file.
    pub fn section_range(&self, file: &str, name: &str) -> Option<std::ops::Range<usize>> {
        let bytes = self.read(file);
        let (start, size) =
            object::File::parse(&*bytes).unwrap().section_by_name(name)?.file_range()?;
        Some(start as usize..(start + size) as usize)
    }

    pub fn section(&self, file: &str, name: &str) -> Option<Vec<u8>> {
        self.section_range(file, name).map(|range| self.read(file)[range].to_vec())
    }

    pub fn section_names(&self, file: &str) -> Vec<String> {
        let bytes = self.read(file);
        let file = object::File::parse(&*bytes).unwrap();
        file.sections().map(|section| section.name().unwrap().to_owned()).collect()
    }

    /// Changes a section's bytes where they lie.
    pub fn patch(&self, file: &str, name: &str, change: impl FnOnce(&mut [u8])) {
        let mut bytes = self.read(file);
        change(&mut bytes[self.section_range(file, name).unwrap()]);
        self.write(file, bytes);
    }

    #[track_caller]
    pub fn index(&self, file: &str) -> index::Index {
        index::Index::parse(&self.section(file, ".gdb_index").expect("the file has an index"))
    }
}
