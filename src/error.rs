//! The one error type: a cause, and the file, section and offset where it lies.

use std::fmt::{self, Write};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of anything that dwindex does.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file got no index.
///
/// It prints as one line: the file, the section and offset if the fault lies in DWARF, the
/// cause, and a remedy where there is one. If the system reported the cause, that
/// [`io::Error`] is also the [source](std::error::Error::source).
#[derive(Clone, Debug)]
pub struct Error(Arc<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    kind: Kind,
    /// Innermost first: a `.dwo` file, then the program that names it.
    files: Vec<PathBuf>,
    place: Option<(String, u64)>,
    cause: String,
    source: Option<Arc<io::Error>>,
    remedy: Option<Remedy>,
    retry: Option<Retry>,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The input is not an ELF file.
    NotElf,
    /// The file is damaged or past a limit, or cannot be changed safely.
    Refused,
    /// A `.dwo` file or a dwz common file that it names was not found.
    MissingFile,
    /// The format that was asked for cannot serve the file, but another may.
    UnfitFormat,
    /// The file could not be opened, read or written.
    Io,
    /// Another program kept a lock on the file.
    Busy,
    /// The file is a program that is running.
    Running,
    /// Another program changed the file meanwhile.
    Changed,
}

/// What the user can do. The library and the command line each have their own words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    UseGdbIndex,
    UseDebugNames,
    LocateDwo,
    NameRoot,
    Walk,
    StopOrCopy,
    LeaveAsItIs,
}

/// A second attempt that may succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Retry {
    /// Some mapped file was cut short. It may have been another thread's.
    Alone,
    /// The file must change, but was opened only to be read.
    Writable,
    /// The file is valid, but no `.gdb_index` is right for it.
    InOtherFormat(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    SplitTypeUnits,
    TypeUnitsBesideReferences,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The file in which it did. That may be one that the input names.
    pub fn path(&self) -> Option<&Path> {
        self.0.files.first().map(PathBuf::as_path)
    }

    #[cold]
    pub(crate) fn new(kind: Kind, cause: impl fmt::Display) -> Error {
        let cause = cause.to_string();
        let (files, place, source, remedy, retry) = Default::default();
        Error(Arc::new(Inner { kind, files, place, cause, source, remedy, retry }))
    }

    #[cold]
    pub(crate) fn refused(cause: impl fmt::Display) -> Error {
        Error::new(Kind::Refused, cause)
    }

    /// `action` completes "cannot ...".
    #[cold]
    pub(crate) fn io(action: &str, source: impl Into<io::Error>) -> Error {
        let source = source.into();
        let mut error = Error::new(Kind::Io, format_args!("cannot {action}: {source}"));
        Arc::make_mut(&mut error.0).source = Some(Arc::new(source));
        error
    }

    /// The format cannot serve, and the `remedy` names one that can.
    #[cold]
    pub(crate) fn unfit(cause: impl fmt::Display, remedy: Remedy) -> Error {
        Error::new(Kind::UnfitFormat, cause).with_remedy(remedy)
    }

    pub(crate) fn with_remedy(mut self, remedy: Remedy) -> Error {
        Arc::make_mut(&mut self.0).remedy = Some(remedy);
        self
    }

    pub(crate) fn with_retry(mut self, retry: Retry) -> Error {
        Arc::make_mut(&mut self.0).retry = Some(retry);
        self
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

    pub(crate) fn retry(&self) -> Option<Retry> {
        self.0.retry
    }

    /// The whole message, in which `words` say the remedy.
    pub(crate) fn told(&self, words: fn(Remedy) -> &'static str) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let Inner { files, place, cause, remedy, .. } = &*self.0;
            files.iter().rev().try_for_each(|file| write!(f, "{}: ", Printable::path(file)))?;
            place
                .iter()
                .try_for_each(|(section, at)| write!(f, "{section} at offset {at:#x}: "))?;
            f.write_str(cause)?;
            remedy.iter().try_for_each(|&remedy| write!(f, "; {}", words(remedy)))
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |remedy| match remedy {
            Remedy::UseGdbIndex => "Format::GdbIndex may serve",
            Remedy::UseDebugNames => "Format::DebugNames may serve",
            Remedy::LocateDwo => "say where it is with Options::dwo_dir or Options::prefix_map",
            Remedy::NameRoot => "if it is in a staging tree, name that with Options::root",
            Remedy::Walk => "name the files within it",
            Remedy::StopOrCopy => "stop it, or index a copy",
            Remedy::LeaveAsItIs => "index a copy",
        };
        self.told(words).fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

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
