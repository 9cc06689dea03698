//! Finds out which release the machine's gdb is, since the right version of an index depends on it.
//!
//! To ask gdb takes longer than to index most programs. So its answer is kept in a small file,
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

use crate::util::environment;

/// A gdb that takes longer to print its version is taken for none.
const TIMEOUT: Duration = Duration::from_secs(5);

/// The major release of `$GDB`, or else of `gdb`, if there is one.
pub fn release() -> Option<u32> {
    static RELEASE: OnceLock<Option<u32>> = OnceLock::new();
    *RELEASE.get_or_init(|| {
        let program = find(&environment::path("GDB").unwrap_or("gdb".into()))?;
        let records = record_paths(&fs::metadata(&program).ok()?);
        let line = records.iter().find_map(|path| recall(path)).or_else(|| {
            let line = ask(&program)?;
            records.iter().any(|path| remember(path, &line).is_some());
            Some(line)
        })?;
        parse(&line)
    })
}

/// The program that a shell would run.
fn find(name: &Path) -> Option<PathBuf> {
    if name.parent() != Some(Path::new("")) {
        return Some(name.to_owned());
    }
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(is_program)
}

/// Where the answer of a gdb with this file may be kept. A package's build often has no home.
fn record_paths(gdb: &fs::Metadata) -> Vec<PathBuf> {
    let (device, inode, seconds, rest) = (gdb.dev(), gdb.ino(), gdb.ctime(), gdb.ctime_nsec());
    let name = format!("gdb-release-{device:x}-{inode:x}-{seconds:x}-{rest:x}");
    let temporary = env::temp_dir().join(format!("dwindex-{}-{name}", geteuid().as_raw()));
    let own = environment::user_caches().map(|caches| caches.join("dwindex").join(name));
    own.into_iter().chain([temporary]).collect()
}

fn recall(path: &Path) -> Option<String> {
    // Anyone may put a file in the temporary directory.
    let file = fs::symlink_metadata(path).ok()?;
    (file.is_file() && file.uid() == geteuid().as_raw()).then(|| fs::read_to_string(path).ok())?
}

/// Other links may be reading it, so it appears whole.
fn remember(path: &Path, line: &str) -> Option<()> {
    fs::create_dir_all(path.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
    file.write_all(line.as_bytes()).ok()?;
    file.persist(path).ok().map(drop)
}

/// The first line of `gdb --version`.
fn ask(program: &Path) -> Option<String> {
    let mut command = Command::new(program);
    command.arg("--version").env("DEBUGINFOD_URLS", "");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (output, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
    let _ = thread::Builder::new().spawn(move || {
        let mut text = Vec::new();
        let _ = output.take(4096).read_to_end(&mut text);
        sender.send(text)
    });
    let text = receiver.recv_timeout(TIMEOUT);
    let _ = child.kill().and_then(|()| child.wait());
    Some(String::from_utf8_lossy(&text.ok()?).lines().next()?.to_owned())
}

/// Vendors put versions of their own within brackets, and some put words before gdb's.
fn parse(line: &str) -> Option<u32> {
    let after_brackets = line.strip_prefix("GNU gdb")?.rsplit(')').next()?;
    after_brackets.split(' ').find_map(|word| word.split_once('.')?.0.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_found_among_a_vendors_words() {
        for (line, release) in [
            ("GNU gdb (GDB) 18.1", Some(18)),
            ("GNU gdb (Debian 13.1-3) 13.1", Some(13)),
            ("GNU gdb (GDB) Red Hat Enterprise Linux 10.2-13.el9", Some(10)),
            ("GNU gdb (GDB; SUSE Linux Enterprise 15) 12.1", Some(12)),
            ("GNU gdb (Toolchain 15.2.rel1 (Build 15.7)) 14.2.90.20240526-git", Some(14)),
            ("GNU gdb 6.8", Some(6)),
            ("lldb version 22.1.0", None),
        ] {
            assert_eq!(parse(line), release, "{line}");
        }
    }
}
