//! Messages and output. A closed pipe is no reason to panic, or to leave a file half done.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use log::{Level, LevelFilter, Log, Metadata, Record};
use serde::Serialize;

use crate::error::{Error, Remedy};

/// Prints a line on standard error, in one write so that parallel runs do not mix theirs.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("dwindex: {message}\n").as_bytes());
}

/// The error's message, with its remedy in the terms of the command line.
pub fn explained(error: &Error) -> impl Display {
    error.told(|remedy| match remedy {
        Remedy::UseGdbIndex => "use --format gdb-index",
        Remedy::UseDebugNames => "use --format debug-names",
        Remedy::LocateDwo => "say where it is with --dwo-dir or --prefix-map",
        Remedy::NameRoot => "if it is in a staging tree, name that with --root",
        Remedy::Walk => "add-index, remove-index, cache and verify walk one with -r",
        Remedy::StopOrCopy => "stop it, write a copy with -o, or use dwindex cache",
        Remedy::LeaveAsItIs => "to debug it with an index and leave it as it is, use dwindex gdb",
    })
}

/// Prints a value as one line of JSON.
pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Lets `write` fill standard output.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            say(format_args!("cannot write to standard output: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

thread_local! {
    /// The counts and the times that the stages have logged for this thread's file.
    static DETAILS: RefCell<[Vec<String>; 2]> = RefCell::default();
}

/// Prints the library's warnings at once, and keeps what else it logs for [`take_details`].
struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("dwindex")
    }

    fn log(&self, record: &Record<'_>) {
        let keep =
            |list: usize| DETAILS.with_borrow_mut(|all| all[list].push(record.args().to_string()));
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            Level::Error | Level::Warn => say(record.args()),
            Level::Info => keep(0),
            Level::Debug | Level::Trace => keep(1),
        }
    }

    fn flush(&self) {}
}

pub fn start_logging() {
    let _ = log::set_logger(&Logger);
    log::set_max_level(LevelFilter::Warn);
}

/// What has been logged since the last call, as the end of a line: ", 4 units; scan 1.2 ms".
pub fn take_details() -> String {
    let lists = [", ", "; "].into_iter().zip(DETAILS.take()).filter(|(_, list)| !list.is_empty());
    lists.map(|(before, list)| format!("{before}{}", list.join(", "))).collect()
}
