//! Finds the user's gdb, and asks it about itself.
//!
//! To ask gdb takes longer than to index most programs. So each answer is kept in a small file,
//! whose name changes whenever gdb's own file does.

use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::fs::{Access, access};
use rustix::process::geteuid;

use crate::util::{environment, paths};

/// A gdb that takes longer to answer is taken to have no answer.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER: u64 = 64 << 10;
/// Set for a program that is being asked. If that is dwindex, it says so and runs no gdb.
pub const IS_ASKED: &str = "DWINDEX_ASKS_GDB";

pub struct Gdb {
    pub path: PathBuf,
    /// What it prints for `--version`.
    pub version: Vec<u8>,
}

/// `$GDB`, or else `gdb` from `PATH`. One that leads back to dwindex is passed over.
pub fn find() -> Option<&'static Gdb> {
    static GDB: OnceLock<Option<Gdb>> = OnceLock::new();
    let find = || {
        let named = match environment::path("GDB") {
            Some(name) => Some(programs(&name).into_iter().next()?),
            None => None,
        };
        named.into_iter().chain(programs(Path::new("gdb"))).find_map(|path| {
            let version = answer(&path, "release", &["--version"]).unwrap_or_default();
            (!version.starts_with(b"dwindex")).then_some(Gdb { path, version })
        })
    };
    GDB.get_or_init(find).as_ref()
}

/// The programs with this name. A shell would run the first.
pub fn programs(name: &Path) -> Vec<PathBuf> {
    if name.parent() != Some(Path::new("")) {
        return vec![name.to_owned()];
    }
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let directories = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    // An empty directory is the current one.
    let places = env::split_paths(&directories).map(|dir| Path::new(".").join(dir).join(name));
    places.filter(is_program).collect()
}

/// What the program prints when it gets these arguments. `topic` names the file that keeps it.
pub fn answer(program: &Path, topic: &str, arguments: &[&str]) -> Option<Vec<u8>> {
    let name = format!("gdb-{topic}-{}", paths::stamp(&fs::metadata(program).ok()?));
    // A package's build often has no home.
    let temporary = env::temp_dir().join(format!("dwindex-{}-{name}", geteuid().as_raw()));
    let own = environment::user_caches().map(|caches| caches.join("dwindex").join(name));
    let records = Vec::from_iter(own.into_iter().chain([temporary]));
    records.iter().find_map(|path| recall(path)).or_else(|| {
        let answer = ask(program, arguments)?;
        records.iter().any(|path| remember(path, &answer).is_some());
        Some(answer)
    })
}

fn recall(path: &Path) -> Option<Vec<u8>> {
    // Anyone may put a file in the temporary directory.
    let file = fs::symlink_metadata(path).ok()?;
    (file.is_file() && file.len() != 0 && file.uid() == geteuid().as_raw())
        .then(|| fs::read(path).ok())?
}

/// Other links may be reading it, so it appears whole.
fn remember(path: &Path, answer: &[u8]) -> Option<()> {
    fs::create_dir_all(path.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
    file.write_all(answer).ok()?;
    file.persist(path).ok().map(drop)
}

fn ask(program: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(arguments).envs([("DEBUGINFOD_URLS", ""), ("LC_ALL", "C"), (IS_ASKED, "1")]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (output, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
    let _ = thread::Builder::new().spawn(move || {
        let mut text = Vec::new();
        let _ = output.take(MAX_ANSWER).read_to_end(&mut text);
        sender.send(text)
    });
    let text = receiver.recv_timeout(TIMEOUT);
    let _ = child.kill().and_then(|()| child.wait());
    text.ok().filter(|text| !text.is_empty())
}
