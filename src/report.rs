//! What a run did to one file.

use crate::compat::version::IndexVersion;
use crate::elf::FileId;
use crate::format::Format;

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The file was changed, or in a [dry run](crate::Options::dry_run) would be.
    Written,
    /// The file was already as asked, and was not touched.
    Unchanged,
    /// The file has no DWARF to index.
    NoDwarf,
    /// The file is an object file or a kernel module: see [`Options::relocatable`].
    ///
    /// [`Options::relocatable`]: crate::Options::relocatable
    Relocatable,
    /// The file is valid, but no index would be right for it. A warning says why.
    Unindexable,
}

/// The result of a run that did not fail.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) outcome: Outcome,
    pub(crate) warnings: Vec<String>,
    pub(crate) summary: Option<Summary>,
    /// The dwz common file, if that has been given its index on the way.
    pub(crate) also_written: Option<FileId>,
}

/// What an index is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The file's units, with those of its dwz common file.
    pub units: usize,
    /// The distinct names. An index may hold one in several spellings.
    pub names: usize,
    /// The DIEs that were kept for those names.
    pub entries: usize,
    /// The size of the index.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub format: Format,
    pub version: Option<IndexVersion>,
    pub counts: Counts,
}

impl Report {
    pub(crate) fn new(outcome: Outcome) -> Report {
        Report { outcome, warnings: Vec::new(), summary: None, also_written: None }
    }

    /// What happened to the file.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The format of the index, whether it was written now or was there already.
    ///
    /// Like the version and the counts, it is `None` if no DWARF was indexed: for a file that was
    /// passed over, for a dwz common file, and after [`remove_index`](crate::remove_index).
    pub fn format(&self) -> Option<Format> {
        Some(self.summary?.format)
    }

    /// The version of `.gdb_index`, if the index has that section.
    pub fn version(&self) -> Option<IndexVersion> {
        self.summary?.version
    }

    /// What the index is made of.
    pub fn counts(&self) -> Option<Counts> {
        Some(self.summary?.counts)
    }

    /// What the user should know, such as that gdb will not use the index yet.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }
}
