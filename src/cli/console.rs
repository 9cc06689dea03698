//! Messages and output. A closed pipe is no reason to panic, or to leave a file half done.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

/// Prints a line on standard error, in one write so that parallel runs do not mix theirs.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("dwindex: {message}\n").as_bytes());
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
