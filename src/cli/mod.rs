//! The program: from arguments to a checked configuration, a command, and an exit status.
//!
//! This is public only so that `main.rs` can call it. It is no part of the library's API.

mod args;
mod batch;
mod console;
mod gdb_add_index;
mod gdb_release;
mod inspect;
mod jobs;
mod link;
mod manual;
mod save;
mod schedule;
mod tree;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use clap::error::ErrorKind;

use self::args::{Cli, Command, Files, General};
use self::batch::Batch;
use crate::elf::Faults;
use crate::error::Result;
use crate::util::interrupt;
use crate::{Options, Report, embed, update};

/// Runs the program on its arguments.
pub fn main() -> ExitCode {
    interrupt::install_handlers();
    Faults::install_handler();
    console::start_logging();
    let mut args: Vec<OsString> = std::env::args_os().collect();
    match args.first().and_then(|name| Path::new(name).file_name()?.to_str()) {
        Some("gdb-add-index") => return gdb_add_index::main(args),
        Some("dwindex-cc") => {
            drop(args.splice(..1, ["dwindex", "link", "--", "cc"].map(OsString::from)))
        }
        _ => {}
    }
    let Cli { command, general } = args::parse(args);
    if general.verbose {
        log::set_max_level(log::LevelFilter::Debug);
    }
    match command {
        Command::AddIndex { files, keep_existing, format, content, writing } => {
            let options =
                Options { keep_existing, ..writing.apply(format.apply(content.options())) };
            change(&files, general, "indexed", |path, output| {
                update::add_index(path, output, &options)
            })
        }
        Command::RemoveIndex { files, writing } => {
            let options = writing.apply(Options::new());
            change(&files, general, "done", |path, output| {
                update::remove_index(path, output, &options)
            })
        }
        Command::Save { file, dir, format, content } => {
            let options = format.apply(content.options());
            Batch::new(general, "saved").run(&[file], |path| save::save(path, &dir, &options))
        }
        Command::Verify { paths, recursive, output, places } => {
            let batch = Batch { recursive, ..Batch::new(general, "checked") };
            inspect::verify(&paths, &batch, &places.options(), output.json)
        }
        Command::Dump { file, output } => {
            inspect::run(&file, general, || inspect::dump(&file, output.json))
        }
        Command::Lookup { file, query, output, places } => inspect::run(&file, general, || {
            inspect::lookup(&file, &query, &places.options(), output.json)
        }),
        Command::Stats { file, html, output, places } => inspect::run(&file, general, || {
            inspect::stats(&file, &places.options(), html.as_deref(), output.json)
        }),
        #[cfg(feature = "field-profile")]
        Command::Profile { files, html, format, content } => {
            inspect::run(&files[0], general, || {
                let document =
                    crate::inspect::profile::document(&files, &format.apply(content.options()))?;
                inspect::show(&document, html.as_deref(), &files)
            })
        }
        Command::Cache { files, dir, content } => {
            let options = content.options();
            Batch::new(general, "cached")
                .run(&files, |path| save::cache(path, dir.as_deref(), &options))
        }
        Command::Link { format, content, writing, command } => {
            link::run(&command, writing.apply(format.apply(content.options())), general)
        }
        Command::Completions { shell } => console::print(|out| manual::completions(shell, out)),
        Command::Man => console::print(manual::page),
    }
}

/// Ends the program, with each file as it was before it or fully indexed. It allocates nothing.
pub fn out_of_memory() -> ! {
    embed::undo_all();
    let _ = io::stderr().write_all(b"dwindex: out of memory; fewer threads (-j) need less\n");
    // SAFETY: this only ends the process, and runs no handler that might allocate.
    #[allow(unsafe_code)]
    unsafe {
        libc::_exit(1)
    }
}

fn change(
    files: &Files,
    general: General,
    done: &'static str,
    work: impl Fn(&Path, Option<&Path>) -> Result<Report> + Sync,
) -> ExitCode {
    if files.output.is_some() && files.paths.len() > 1 {
        usage_error("--output takes a single input file");
    }
    let batch = Batch { recursive: files.recursive, ..Batch::new(general, done) };
    batch.run(&files.paths, |path| work(path, files.output.as_deref()))
}

fn usage_error(message: &str) -> ! {
    Cli::command().error(ErrorKind::ArgumentConflict, message).exit()
}
