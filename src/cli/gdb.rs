//! `gdb`: has what gdb is about to load indexed, and then becomes that gdb.
//!
//! The program runs itself twice more, under other names. [`PREPARE`] does the indexing, so that
//! gdb starts whatever becomes of that, a crash or a lack of memory included. It leaves [`WATCH`]
//! behind.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use rustix::process::Pid;

use super::args::General;
use super::console::{print, say};
use super::jobs::{self, Jobs};
use super::{gdb_program, gdb_release, progress};
use crate::compat::Releases;
use crate::error::{Error, Printable, Result, refuse};
use crate::launch::{self, Arguments, Cache, Installation, Server, Session, Startup};

pub const PREPARE: &str = "dwindex-gdb-prepare";
pub const WATCH: &str = "dwindex-gdb-watch";

/// `own` is our whole command line, and `arguments` are gdb's part of it.
pub fn run(own: &[OsString], mut arguments: Vec<OsString>, general: General) -> ExitCode {
    if env::var_os(gdb_program::IS_ASKED).is_some() {
        return print(|out| writeln!(out, "dwindex"));
    }
    let Some(gdb) = gdb_program::find() else {
        say("cannot find gdb; put it on PATH, or give its path in GDB");
        return ExitCode::from(127);
    };
    let parsed = Arguments::parse(&arguments);
    let is_heard =
        general.verbose || io::stderr().is_terminal() && !parsed.has_front_end && !general.quiet;
    if !parsed.has_no_use_for_index
        && let Some(script) = run_prepare(own, is_heard)
    {
        let at = parsed.end_of_before;
        arguments.splice(at..at, ["-ix".into(), script]);
    }
    let error = Command::new(&gdb.path).args(arguments).exec();
    say(format_args!("cannot run {}: {error}", Printable::path(&gdb.path)));
    // As from a shell.
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

fn ourselves(name: &str) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg0(name);
    Ok(command)
}

/// Returns the path of a script for gdb to run first.
fn run_prepare(own: &[OsString], is_heard: bool) -> Option<OsString> {
    let stderr = if is_heard { Stdio::inherit() } else { Stdio::null() };
    let mut command = ourselves(PREPARE).ok()?;
    let output = command.args(own.get(1..)?).stdin(Stdio::null()).stderr(stderr).output().ok()?;
    (output.status.success() && !output.stdout.is_empty())
        .then(|| OsString::from_vec(output.stdout))
}

/// The work of [`PREPARE`]. It prints the script's path, if gdb needs one.
pub fn prepare(arguments: &[OsString], general: General) -> ExitCode {
    let (gdb, jobs) = (parent_id(), Jobs::claim(general.jobs));
    match jobs::pool(jobs.threads)
        .and_then(|pool| pool.install(|| start_session(arguments, gdb, general)))
    {
        Ok(script) => print(|out| out.write_all(script.unwrap_or_default().as_os_str().as_bytes())),
        Err(error) => {
            say(format_args!("warning: gdb starts without indexes: {error}"));
            ExitCode::FAILURE
        }
    }
}

/// `pid` is that of the process which will become gdb.
fn start_session(arguments: &[OsString], pid: u32, general: General) -> Result<Option<PathBuf>> {
    let answer = gdb_program::find()
        .and_then(|gdb| gdb_program::answer(&gdb.path, "settings", &Installation::QUESTION));
    let gdb = gdb_release::release().zip(answer.as_deref());
    let Some(gdb) = gdb.and_then(|(release, answer)| Installation::parse(release, answer)) else {
        refuse!("it does not tell its release and settings");
    };
    if !gdb.is_among(Releases::ALL) {
        refuse!("gdb {} is too old", gdb.release);
    }
    let startup = Startup::new(&Arguments::parse(arguments), &gdb);
    let files = launch::files_to_index(&startup);
    if files.is_empty() {
        return Ok(None);
    }

    let limit = launch::size_limit().unwrap_or_else(|error| {
        say(format_args!("warning: {error}"));
        launch::DEFAULT_LIMIT
    });
    let cache = Cache::locate()?;
    let (session, lock) = Session::create(&cache)?;
    let mut server = Server::new(&cache, &session, &gdb, gdb_release::release, limit);
    progress::while_waiting(files.iter().map(|file| file.size).sum(), |bar| {
        for file in &files {
            let path = Printable::path(&file.path);
            bar.set_message(path.to_string());
            let served = server.serve(file);
            bar.inc(file.size);
            if general.verbose {
                bar.suspend(|| match served {
                    Ok(served) => say(format_args!("{path}: {served}")),
                    Err(error) => say(format_args!("{path}: not indexed: {error}")),
                });
            }
        }
    });
    if server.has_written {
        cache.trim(limit);
    }
    let script = session.finish(&gdb, &startup.early_texts).and_then(|script| {
        start_watcher(&session, lock, pid).map_err(|error| Error::io("start a process", error))?;
        Ok(Some(script))
    });
    script.inspect_err(|_| session.remove())
}

/// It holds none of gdb's streams, and gets no signal from the terminal.
fn start_watcher(session: &Session, lock: fs::File, gdb: u32) -> io::Result<()> {
    let mut command = ourselves(WATCH)?;
    command.arg(gdb.to_string()).arg(&session.directory).process_group(0);
    command.stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// The work of [`WATCH`].
pub fn watch(arguments: &[OsString]) -> ExitCode {
    let pid = |text: &OsStr| Pid::from_raw(text.to_str()?.parse::<u32>().ok()?.try_into().ok()?);
    let ([_, gdb, directory], Ok(cache)) = (arguments, Cache::locate()) else {
        return ExitCode::from(2);
    };
    let session = Session { directory: directory.into() };
    // It is about to remove that directory.
    let Some(gdb) = pid(gdb).filter(|_| session.directory.parent() == Some(&cache.sessions()))
    else {
        return ExitCode::from(2);
    };
    let _ = env::set_current_dir("/");
    launch::watch(&session, gdb);
    session.remove();
    cache.trim(launch::size_limit().unwrap_or(launch::DEFAULT_LIMIT));
    cache.flush();
    ExitCode::SUCCESS
}
