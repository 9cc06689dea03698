//! The options that a caller of the library, or the command line, can set.

use std::path::PathBuf;

use crate::compat::version::{GdbRelease, IndexVersion};
use crate::dwarf::Search;
use crate::embed::WriteOptions;
use crate::format::Format;

/// How to index a file. The default suits an ordinary program.
///
/// ```
/// let mut options = dwindex::Options::new();
/// options.root("debian/tmp").preserve_dates(true);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) index_version: Option<IndexVersion>,
    /// Only the command line sets this: the library runs no other program.
    pub(crate) gdb_release: Option<GdbRelease>,
    pub(crate) exact_gdb: bool,
    /// For tests, which check that the fast paths change no result.
    pub(crate) no_fast_paths: bool,
    pub(crate) relocatable: bool,
    pub(crate) keep_existing: bool,
    pub(crate) search: Search,
    pub(crate) write_options: WriteOptions,
}

impl Options {
    /// The default options.
    pub fn new() -> Options {
        Options::default()
    }

    /// Writes this format. [`gdb_index`](crate::gdb_index()) ignores it. The default is
    /// [`Format::GdbIndex`], or [`Format::DebugNames`] for a file that the first cannot serve.
    /// A file that was given [`Format::Lldb`] keeps that.
    pub fn format(&mut self, format: Format) -> &mut Options {
        self.format = Some(format);
        self
    }

    pub(crate) fn format_to_write(&self) -> Format {
        self.format.unwrap_or_default()
    }

    /// Writes this version of `.gdb_index`. The default is 9 for a file with a `main`, and
    /// wherever else 8 would change one of gdb's answers. gdb 14 and older ignore version 9.
    pub fn index_version(&mut self, version: IndexVersion) -> &mut Options {
        self.index_version = Some(version);
        self
    }

    /// Also indexes object files and kernel modules. An index breaks gdb's `add-symbol-file` on
    /// them, so by default they are left alone.
    pub fn relocatable(&mut self, yes: bool) -> &mut Options {
        self.relocatable = yes;
        self
    }

    /// Looks for the absolute paths that a file names under `directory` first, and gives a dwz
    /// common file its index only if it lies there.
    pub fn root(&mut self, directory: impl Into<PathBuf>) -> &mut Options {
        self.search.root = Some(directory.into());
        self
    }

    /// Adds a directory in which to look for `.dwo` and `.dwp` files.
    pub fn dwo_dir(&mut self, directory: impl Into<PathBuf>) -> &mut Options {
        self.search.dwo_dirs.push(directory.into());
        self
    }

    /// Looks under `new` for the files that DWARF places under `old`.
    pub fn prefix_map(&mut self, old: impl Into<PathBuf>, new: impl Into<PathBuf>) -> &mut Options {
        self.search.prefix_map.push((old.into(), new.into()));
        self
    }

    /// Works out what would change, and changes nothing. That does not show whether the file can be
    /// written.
    pub fn dry_run(&mut self, yes: bool) -> &mut Options {
        self.write_options.dry_run = yes;
        self
    }

    /// Fails if the file's modification time cannot be kept. Without this, it is kept if the caller
    /// may set it and the file's size changes.
    pub fn preserve_dates(&mut self, yes: bool) -> &mut Options {
        self.write_options.preserve_dates = yes;
        self
    }

    /// Flushes the index to the disk before the file starts to use it.
    pub fn sync(&mut self, yes: bool) -> &mut Options {
        self.write_options.sync = yes;
        self
    }

    /// Keeps the file's CRC-32, which a `.gnu_debuglink` may hold. For a separate debug file
    /// that is always done.
    pub fn keep_crc(&mut self, yes: bool) -> &mut Options {
        self.write_options.keep_crc = yes;
        self
    }
}
