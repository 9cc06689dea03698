//! What the program is, going by the name under which it runs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::CommandFactory;

use super::args::Cli;
use super::{gdb, gdb_program};

pub enum Alias {
    GdbAddIndex,
    Gdb,
    GdbPrepare,
    GdbWatch,
    /// It runs this linker as `link` does.
    Linker(OsString),
}

pub fn of(args: &[OsString]) -> Option<Alias> {
    let (program, arguments) = args.split_first()?;
    let name = Path::new(program).file_name()?.as_bytes();
    match name {
        // A cross toolchain puts its target first.
        _ if name.ends_with(b"gdb-add-index") => Some(Alias::GdbAddIndex),
        _ if name == gdb::PREPARE.as_bytes() => Some(Alias::GdbPrepare),
        _ if name == gdb::WATCH.as_bytes() => Some(Alias::GdbWatch),
        b"dwindex-gdb" => Some(Alias::Gdb),
        _ => {
            let linker = OsStr::from_bytes(name.strip_prefix(b"dwindex-")?);
            (!is_only_a_label(linker, arguments)).then(|| Alias::Linker(linker.to_owned()))
        }
    }
}

/// A copy such as `dwindex-0.1.0` or `dwindex-old` is still the program itself.
fn is_only_a_label(suffix: &OsStr, arguments: &[OsString]) -> bool {
    let is_for_us = || {
        let program = Cli::command();
        let is_version = suffix.as_bytes().first().is_none_or(u8::is_ascii_digit);
        // Not `--version`: a build asks that of a compiler, and must learn that there is none.
        let asks = |own: &OsString| ["help", "--help", "-h"].iter().any(|word| own == word);
        is_version
            || arguments.iter().all(asks)
            || arguments.iter().any(|argument| program.find_subcommand(argument).is_some())
    };
    gdb_program::programs(Path::new(suffix)).is_empty() && is_for_us()
}
