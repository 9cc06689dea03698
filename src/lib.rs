//! Gives an ELF file a debugger index, so that gdb starts without reading all of its DWARF.
//!
//! ```no_run
//! let report = dwindex::add_index("a.out", &dwindex::Options::new())?;
//! assert_ne!(report.outcome(), dwindex::Outcome::NoDwarf);
//! # Ok::<(), dwindex::Error>(())
//! ```
//!
//! The work runs on [rayon]'s current thread pool. The bytes written do not depend on its size.

mod addresses;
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
pub use crate::error::{Error, Result};
pub use crate::inspect::lookup::{Match, Symbols};
#[cfg(fuzzing)]
pub use crate::inspect::use_every_reader;
pub use crate::options::{Format, Options};
pub use crate::report::{Outcome, Report};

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
