//! The one error type: a cause, and the file, section and offset where it lies.

use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of anything that dwindex does.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file got no index.
///
/// It prints as one line: the file, the section and offset if the fault lies in DWARF, the
/// cause, and a remedy where there is one.
#[derive(Clone, Debug)]
pub struct Error(Arc<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    kind: Kind,
    /// Innermost first: a `.dwo` file, then the program that names it.
    files: Vec<PathBuf>,
    place: Option<(String, u64)>,
    cause: String,
}

/// The distinctions that decide an exit status, or a second attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    NotElf,
    /// We cannot write a right index, or cannot write it safely.
    Refused,
    /// The file is missing, or a write failed.
    Io,
    /// Another program has a lock or a lease on the file.
    Busy,
    /// Some mapped file was cut short. It may have been another thread's.
    Disturbed,
    /// The file must change, but was opened only to be read.
    ReadOnly,
    /// The file is valid, but no `.gdb_index` is right for it.
    Unfit(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    SplitTypeUnits,
    TypeUnitsBesideReferences,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: Kind, cause: impl fmt::Display) -> Error {
        let cause = cause.to_string();
        Error(Arc::new(Inner { kind, files: Vec::new(), place: None, cause }))
    }

    #[cold]
    pub(crate) fn refused(cause: impl fmt::Display) -> Error {
        Error::new(Kind::Refused, cause)
    }

    /// `action` completes "cannot ...".
    #[cold]
    pub(crate) fn io(action: &str, error: impl Into<std::io::Error>) -> Error {
        Error::new(Kind::Io, format_args!("cannot {action}: {}", error.into()))
    }

    /// Says where the fault lies, unless a more exact place is known already.
    #[cold]
    pub(crate) fn at(mut self, section: &str, offset: u64) -> Error {
        let inner = Arc::make_mut(&mut self.0);
        if inner.files.is_empty() {
            inner.place.get_or_insert_with(|| (section.to_owned(), offset));
        }
        self
    }

    /// Says which file was being read or written.
    #[cold]
    pub(crate) fn in_file(mut self, path: &Path) -> Error {
        let files = &mut Arc::make_mut(&mut self.0).files;
        if files.last().is_none_or(|last| last != path) {
            files.push(path.to_owned());
        }
        self
    }

    /// Turns a failure to read a file that the input only names into a refusal of the input.
    pub(crate) fn into_refusal(mut self) -> Error {
        Arc::make_mut(&mut self.0).kind = Kind::Refused;
        self
    }

    pub(crate) fn names_a_file(&self) -> bool {
        !self.0.files.is_empty()
    }

    pub(crate) fn kind(&self) -> Kind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for file in self.0.files.iter().rev() {
            write!(f, "{}: ", Printable::path(file))?;
        }
        if let Some((section, offset)) = &self.0.place {
            write!(f, "{section} at offset {offset:#x}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Error {
        match error {
            // gimli's own text for this one holds an address in our memory.
            gimli::Error::UnexpectedEof(_) => Error::refused("the data ends too early"),
            _ => Error::refused(error),
        }
    }
}

/// Bytes from a user's file or command line, printed so that they cannot steer a terminal.
pub(crate) struct Printable<'a>(pub &'a [u8]);

impl<'a> Printable<'a> {
    pub(crate) fn path(path: &'a Path) -> Printable<'a> {
        Printable(path.as_os_str().as_bytes())
    }
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.0).chars().try_for_each(|c| match c {
            ' '..='~' => f.write_char(c),
            _ => c.escape_debug().fmt(f),
        })
    }
}

/// Returns early with a refusal, whose cause is written as for `format!`.
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::error::Error::refused(format_args!($($cause)*)))
    };
}
pub(crate) use refuse;
