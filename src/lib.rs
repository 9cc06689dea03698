//! Gives an ELF file a debugger index, so that gdb starts without reading all of its DWARF.
//!
//! ```no_run
//! let report = dwindex::add_index("a.out", &dwindex::Options::new())?;
//! assert_ne!(report.outcome(), dwindex::Outcome::NoDwarf);
//! # Ok::<(), dwindex::Error>(())
//! ```
//!
//! | To | Call |
//! |---|---|
//! | Index a file in place, or undo that | [`add_index`], [`remove_index`] |
//! | Index bytes in memory | [`indexed_copy`] for a whole file, [`gdb_index()`] for the section alone |
//! | Check any tool's index | [`verify`] |
//! | Find a name or an address | [`lookup`], or [`Symbols`] for many |
//!
//! The default feature `cli` is only for the program. Leave it out with `default-features = false`.
//!
//! The work runs on [rayon]'s current thread pool. The bytes written do not depend on its size.

// Much of each stage serves only the program's commands.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod addresses;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compat;
mod die;
mod dwarf;
mod elf;
mod embed;
mod error;
mod format;
mod inspect;
#[cfg(feature = "cli")]
mod launch;
mod limits;
mod names;
mod options;
mod pipeline;
mod report;
mod scan;
mod table;
mod update;
mod util;

use std::path::Path;

pub use crate::compat::version::IndexVersion;
#[cfg(fuzzing)]
pub use crate::elf::inflate_in_three;
pub use crate::error::{Error, Kind as ErrorKind, Result};
pub use crate::format::Format;
pub use crate::inspect::lookup::{Match, Symbols};
#[cfg(fuzzing)]
pub use crate::inspect::use_every_reader;
pub use crate::inspect::verify::{Finding, Severity, Verdict};
pub use crate::options::Options;
pub use crate::report::{Counts, Outcome, Report};

/// Gives the file at `path` the right index, in place.
///
/// A file that has those very bytes already is not touched. Any other index is replaced, except
/// that the default format keeps a compiler's table for lldb. On an error the file is as it was,
/// unless the error is that its old index, mode or dates could not be put back.
///
/// It waits up to 30 seconds for another program's lock on the file, and refuses a program that is
/// running. It sets no signal handler, so a file that is cut short while it is read raises
/// `SIGBUS`.
pub fn add_index(path: impl AsRef<Path>, options: &Options) -> Result<Report> {
    let path = path.as_ref();
    update::add_index(path, None, options).map_err(|error| error.in_file(path))
}

/// Removes any tool's index from the file at `path`.
///
/// After [`add_index`] on a file that had no index, this gives back the original bytes.
pub fn remove_index(path: impl AsRef<Path>, options: &Options) -> Result<Report> {
    let path = path.as_ref();
    update::remove_index(path, None, options).map_err(|error| error.in_file(path))
}

/// The ELF file in `elf`, as [`add_index`] would leave it.
///
/// No file is changed, so a dwz common file gets no index, and a warning says so if it needs one.
/// Other files that the DWARF names by relative paths are sought where [`Options`] says.
///
/// ```no_run
/// let (indexed, report) = dwindex::indexed_copy(&std::fs::read("a.out")?, &dwindex::Options::new())?;
/// println!("{:?}", report.counts());
/// std::fs::write("a.out.indexed", indexed)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn indexed_copy(elf: &[u8], options: &Options) -> Result<(Vec<u8>, Report)> {
    update::indexed_copy(elf, options)
}

/// Checks any tool's index in the file at `path` against the DWARF. A wrong or missing index is no
/// error, but a [`Finding`].
pub fn verify(path: impl AsRef<Path>, options: &Options) -> Result<Verdict> {
    let path = path.as_ref();
    inspect::verify::verify(path, options, inspect::verify::EXAMPLES)
        .map_err(|error| error.in_file(path))
}

/// The contents of `.gdb_index` for the ELF file in `elf`, or `None` if [`add_index`] would pass
/// it over.
pub fn gdb_index(elf: &[u8], options: &Options) -> Result<Option<Vec<u8>>> {
    let file = elf::Elf::parse(util::bytes::Bytes::Borrowed(elf))?;
    if pipeline::reason_to_skip(&file, options).is_some() {
        return Ok(None);
    }
    let options = &Options { format: Some(Format::GdbIndex), ..options.clone() };
    pipeline::build(&file, None, options, |index| {
        index.sections.first().map(|section| Ok(section.data.gather()?.to_vec())).transpose()
    })
}

/// Searches the DWARF of the file at `path`, which needs no index. Matches are sorted by name.
///
/// `query` is a name with any of its innermost scopes (`paint`, `Canvas::paint`), in any spelling;
/// a mangled C++ or Rust name; or an address that starts with `0x`.
///
/// ```no_run
/// for found in dwindex::lookup("a.out", "Canvas::paint", &dwindex::Options::new())? {
///     println!("{} at {:#x}", found.name().escape_ascii(), found.die_offset());
/// }
/// # Ok::<(), dwindex::Error>(())
/// ```
pub fn lookup(
    path: impl AsRef<Path>,
    query: impl AsRef<[u8]>,
    options: &Options,
) -> Result<Vec<Match>> {
    let path = path.as_ref();
    inspect::lookup::lookup(path, query.as_ref(), options).map_err(|error| error.in_file(path))
}
