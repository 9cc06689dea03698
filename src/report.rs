//! What a run did to one file.

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The file was changed.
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
#[derive(Debug)]
pub struct Report {
    pub(crate) outcome: Outcome,
    pub(crate) warnings: Vec<String>,
}

impl Report {
    pub(crate) fn new(outcome: Outcome) -> Report {
        Report { outcome, warnings: Vec::new() }
    }

    /// What happened to the file.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// What the user should know, such as that gdb will not use the index yet.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }
}
