//! The ways in which languages spell a name's components, and join them.

use std::borrow::Cow;

use super::spelling::{Canonical, Dialect, Older};
use super::{ada, cpp};

/// How a name is spelled, and joined to its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// As written, and never qualified.
    Verbatim,
    /// Never qualified. A base type is spelled as in C++.
    C,
    /// See [`cpp`]. `::` follows the parent.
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

    /// gdb's spellings of one component, or `None` if all take it as written.
    pub fn canonicalize<'n>(self, name: &'n [u8], memo: &mut cpp::Memo<'n>) -> Option<Canonical> {
        match self {
            Style::Verbatim | Style::Colons | Style::Dots => None,
            Style::C => canonicalize_c(name),
            Style::Cpp => cpp::canonicalize_with(name, memo),
            Style::AdaEncoded => ada::canonicalize(name),
            Style::Ada => ada::without_dots(name).map(Canonical::same_in_all),
        }
    }

    /// One component in one dialect.
    pub fn spell(self, name: &[u8], dialect: Dialect) -> Cow<'_, [u8]> {
        let canonical = self.canonicalize(name, &mut cpp::Memo::forgetful());
        canonical.map_or(name.into(), |own| own.get(dialect, name).to_vec().into())
    }

    /// A component, given as the newest gdb spells it, in
    /// [`Untemplated`](Dialect::Untemplated).
    pub fn untemplated(self, name: &[u8]) -> &[u8] {
        if self == Style::Cpp { cpp::without_template_arguments(name) } else { name }
    }

    /// Whether [`Style::prefix_lengths`] can find any, in a name with or without a parent.
    pub fn has_prefixes(self, has_parent: bool) -> bool {
        matches!(self, Style::Dots | Style::AdaEncoded) || self == Style::Colons && !has_parent
    }

    /// The lengths of the scopes that a component spells out itself: `a` and `a.b` in `a.b.c`, or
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

/// A name as the newest gdb shows it, given its components as written and from the inside out.
pub fn qualified<'n>(path: impl Iterator<Item = (Style, &'n [u8])>) -> Vec<u8> {
    let mut path = path.peekable();
    let (dialect, separator) = match path.peek().map_or(Style::Verbatim, |&(style, _)| style) {
        Style::Ada | Style::AdaEncoded => (Dialect::Gdb15, &b"."[..]),
        style => (Dialect::Gdb17, style.separator().unwrap_or(b"::")),
    };
    let mut components = Vec::from_iter(path.map(|(style, name)| style.spell(name, dialect)));
    components.reverse();
    components.join(separator)
}

/// In C, only the names of base types have another spelling.
fn canonicalize_c(name: &[u8]) -> Option<Canonical> {
    if memchr::memchr(b' ', name).is_none() && name != b"signed" && name != b"unsigned" {
        return None;
    }
    // The oldest releases look for `long int` as it is written.
    Some(Canonical { gdb10: Older::AsWritten, ..cpp::canonicalize(name)? })
}
