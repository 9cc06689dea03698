//! How a name in DWARF becomes the name that gdb looks for.

use super::{ada, c, cpp};

/// How a name is spelled, and joined to its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// As written, and never qualified.
    Verbatim,
    C,
    Cpp,
    /// As written, with `::` after the parent.
    Colons,
    /// As written, with `.` after the parent.
    Dots,
    /// As written, with `__` after the parent and for each dot.
    Ada,
    /// A name that holds its packages, as `pck__sub` does, and so needs no parent.
    AdaEncoded,
}

/// The ways in which releases of gdb look for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    /// gdb 17 and 18.
    Gdb17,
    /// gdb 15 and 16.
    Gdb15,
    /// gdb 10 to 14.
    Gdb10,
    /// A C++ function or its class without template arguments. Users may set a breakpoint so,
    /// but before gdb 18 an index must list that very name.
    Untemplated,
}

impl Dialect {
    pub const ALL: [Dialect; 4] =
        [Dialect::Gdb17, Dialect::Gdb15, Dialect::Gdb10, Dialect::Untemplated];
}

/// A name that at least one dialect does not take as written.
#[derive(Debug)]
pub struct Canonical {
    pub newest: Vec<u8>,
    pub gdb15: Older,
    pub gdb10: Older,
}

/// An older dialect's spelling.
#[derive(Debug, PartialEq, Eq)]
pub enum Older {
    AsNewest,
    AsWritten,
    Own(Vec<u8>),
}

impl Canonical {
    fn same_in_all(spelling: Vec<u8>) -> Canonical {
        Canonical { newest: spelling, gdb15: Older::AsNewest, gdb10: Older::AsNewest }
    }

    pub fn get<'a>(&'a self, dialect: Dialect, written: &'a [u8]) -> &'a [u8] {
        let older = match dialect {
            Dialect::Gdb17 | Dialect::Untemplated => &Older::AsNewest,
            Dialect::Gdb15 => &self.gdb15,
            Dialect::Gdb10 => &self.gdb10,
        };
        match older {
            Older::AsNewest => &self.newest,
            Older::AsWritten => written,
            Older::Own(spelling) => spelling,
        }
    }
}

impl Style {
    /// What stands between a parent's name and its child's, if names are qualified at all.
    pub fn separator(self) -> Option<&'static [u8]> {
        match self {
            Style::Verbatim | Style::C | Style::AdaEncoded => None,
            Style::Cpp | Style::Colons => Some(b"::"),
            Style::Dots => Some(b"."),
            Style::Ada => Some(b"__"),
        }
    }

    /// gdb's spellings of one local name, or `None` if all take it as written.
    pub fn canonicalize<'n>(self, name: &'n [u8], memo: &mut cpp::Memo<'n>) -> Option<Canonical> {
        match self {
            Style::Verbatim | Style::Colons | Style::Dots => None,
            Style::C => c::canonicalize(name),
            Style::Cpp => cpp::canonicalize_with(name, memo),
            Style::AdaEncoded => ada::canonicalize(name),
            Style::Ada => ada::without_dots(name).map(Canonical::same_in_all),
        }
    }

    /// A local name, given as the newest gdb spells it, in [`Dialect::Untemplated`].
    pub fn untemplated(self, name: &[u8]) -> &[u8] {
        if self == Style::Cpp { cpp::without_template_arguments(name) } else { name }
    }

    /// Whether [`Style::prefix_lengths`] can find any, in a name with or without a parent.
    pub fn has_prefixes(self, has_parent: bool) -> bool {
        matches!(self, Style::Dots | Style::AdaEncoded) || self == Style::Colons && !has_parent
    }

    /// The lengths of the scopes that a local name spells out itself: `a` and `a.b` in `a.b.c`, or
    /// `<T as U>` in Rust's `<T as U>::{vtable}`.
    #[inline]
    pub fn prefix_lengths(self, name: &[u8]) -> Vec<usize> {
        let mut lengths: Vec<usize> = match self {
            Style::Dots => memchr::memchr_iter(b'.', name).collect(),
            Style::AdaEncoded => memchr::memmem::find_iter(name, b"__").collect(),
            Style::Colons => cpp::scope_ends(name).collect(),
            _ => return Vec::new(),
        };
        lengths.retain(|&length| length != 0);
        lengths
    }
}
