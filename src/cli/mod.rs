//! The program: from arguments to a checked configuration, a command, and an exit status.
//!
//! This is public only so that `main.rs` can call it. It is no part of the library's API.

mod alias;
mod args;
mod batch;
mod change;
mod console;
mod follow;
mod gdb;
mod gdb_add_index;
mod gdb_cache;
mod gdb_program;
mod gdb_release;
mod inspect;
mod jobs;
mod link;
mod manual;
mod progress;
mod save;
mod schedule;
mod tree;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use self::alias::Alias;
use self::args::{Cli, Command, General};
use self::batch::Batch;
use crate::elf::Faults;
use crate::util::interrupt;
use crate::{Options, embed, update};

/// Runs the program on its arguments.
pub fn main() -> ExitCode {
    interrupt::install_handlers();
    Faults::install_handler();
    console::start_logging();
    let mut args: Vec<OsString> = std::env::args_os().collect();
    let alias = alias::of(&args);
    let is_preparing = matches!(alias, Some(Alias::GdbPrepare));
    match alias {
        Some(Alias::GdbAddIndex) => return gdb_add_index::main(args),
        Some(Alias::GdbWatch) => return gdb::watch(&args),
        Some(Alias::Linker(linker)) => {
            drop(args.splice(..1, ["dwindex".into(), "link".into(), "--".into(), linker]))
        }
        Some(Alias::Gdb) => drop(args.splice(..1, ["dwindex", "gdb"].map(OsString::from))),
        Some(Alias::GdbPrepare) | None => {}
    }
    let Cli { command, general } = args::parse(args::with_gdbs_arguments_shielded(&args));
    if general.verbose {
        log::set_max_level(log::LevelFilter::Debug);
    }
    let to_dwarf =
        |path: &Path, options: &Options| follow::to_dwarf(path, &options.search, general);
    match command {
        Command::AddIndex { files, keep_existing, format, content, writing } => {
            let mut options =
                Options { keep_existing, ..writing.apply(format.apply(content.options())) };
            options.dry_run(files.dry_run);
            let batch = Batch {
                debug_files: Some(options.search.clone()),
                ..Batch::new(general, "indexed")
            };
            change::run(&files, batch, "indexed", |path, output| {
                update::add_index(path, output, &options)
            })
        }
        Command::Gdb { arguments } if is_preparing => gdb::prepare(&arguments, general),
        Command::Gdb { arguments } => gdb::run(&args, arguments, general),
        Command::GdbCache { clear } => gdb_cache::run(clear),
        Command::RemoveIndex { files, writing } => {
            let mut options = writing.apply(Options::new());
            options.dry_run(files.dry_run);
            let batch = Batch::new(general, "unindexed");
            change::run(&files, batch, "removed", |path, output| {
                update::remove_index(path, output, &options)
            })
        }
        Command::Save { file, dir, format, content } => {
            let options = format.apply(content.options());
            Batch::new(general, "saved").run(&[file], |path| save::save(path, &dir, &options))
        }
        Command::Verify { paths, recursive, output, places } => {
            let batch = Batch { recursive, ..Batch::new(general, "checked") };
            let options = places.options();
            let paths = Vec::from_iter(paths.iter().map(|path| to_dwarf(path, &options)));
            inspect::verify(&paths, &batch, &options, output.json)
        }
        Command::Dump { file, output } => {
            let file = to_dwarf(&file, &Options::new());
            inspect::run(&file, general, || inspect::dump(&file, output.json))
        }
        Command::Lookup { file, query, output, places } => {
            let options = places.options();
            let file = to_dwarf(&file, &options);
            inspect::run(&file, general, || inspect::lookup(&file, &query, &options, output.json))
        }
        Command::Stats { file: named, html, output, places } => {
            let options = places.options();
            let file = to_dwarf(&named, &options);
            inspect::run(&file, general, || {
                inspect::stats(&file, &named, &options, html.as_deref(), output.json)
            })
        }
        #[cfg(feature = "field-profile")]
        Command::Profile { files, html, format, content } => {
            inspect::run(&files[0], general, || {
                let document =
                    crate::inspect::profile::document(&files, &format.apply(content.options()))?;
                inspect::show(&document, html.as_deref(), &files)
            })
        }
        Command::Cache { paths, recursive, dir, content } => {
            let options = content.options();
            let batch = Batch { recursive, ..Batch::new(general, "cached") };
            batch.run(&paths, |path| {
                // A tree may hold thousands of stripped files.
                let is_walked = !paths.iter().any(|named| named == path);
                let general =
                    General { quiet: general.quiet || is_walked && !general.verbose, ..general };
                let file = follow::to_dwarf(path, &options.search, general);
                let cached = save::cache(&file, dir.as_deref(), &options);
                cached.map_err(|error| if file == path { error } else { error.in_file(&file) })
            })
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
