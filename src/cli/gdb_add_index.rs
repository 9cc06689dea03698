//! The name `gdb-add-index`: that script's arguments, for builds that call it by name.
//!
//! It must not stop a package build. A file that stays as it was gets a warning at most; only a
//! missing file, a failed write and wrong usage fail.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use super::args::{self, Choice, Content};
use super::batch::Batch;
use crate::update;

/// Gives an ELF file a debugger index (dwindex, in place of gdb's script)
#[derive(Parser)]
#[command(name = "gdb-add-index", version, disable_version_flag = true)]
struct Script {
    /// Print version
    #[arg(short, long, action = clap::ArgAction::Version)]
    version: (),
    #[command(flatten)]
    format: Choice,
    #[command(flatten)]
    content: Content,
    /// Keep the CRC that a .gnu_debuglink holds (always done for a separate debug file)
    #[arg(long)]
    keep_crc: bool,
    /// The ELF file
    file: PathBuf,
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    let Script { format, content, keep_crc, file, .. } = args::parse(args);
    let mut options = format.apply(content.options());
    options.keep_crc(keep_crc);
    let batch = Batch { lenient: true, ..Batch::new(Default::default(), "indexed") };
    batch.run(&[file], |path| update::add_index(path, None, &options))
}
