//! C++: gdb parses each name and prints it again, so `A<const char *>` becomes
//! `A<char const*>`. An index must spell the name in the same way, or gdb will not find it.
//!
//! A name that gdb cannot parse stays as written, and older releases can parse less.

mod keyword;
mod lexer;
mod literal;
mod lookahead;
mod mangled;
mod memo;
mod parser;
mod query;
#[cfg(test)]
mod tests;

pub use self::mangled::{demangle, name_from_linkage_name, variable_instance};
pub use self::memo::Memo;
use self::parser::Literals;
pub use self::query::{readings, scope_ends, telling_words};
use super::spelling::{Canonical, Older};

bitflags::bitflags! {
    /// What a name uses that older releases of gdb treat differently.
    #[derive(Clone, Copy)]
    pub struct Features: u8 {
        /// `>>` closing two lists.
        const JOINED_BRACKETS = 1;
        /// An operator or a destructor without parameters.
        const IMPLIED_PARAMETERS = 2;
        const NEW_IN_17 = Self::JOINED_BRACKETS.bits() | Self::IMPLIED_PARAMETERS.bits();
        /// Among template arguments: a function, and a type followed by a name.
        const NEW_IN_15 = 4;
        /// A literal that is not written in decimal.
        const NON_DECIMAL_LITERAL = 8;
    }
}

pub const ANONYMOUS_NAMESPACE: &[u8] = b"(anonymous namespace)";

pub fn canonicalize(name: &[u8]) -> Option<Canonical> {
    canonicalize_with(name, &mut Memo::forgetful())
}

/// The same, but faster if `memo` has served names like this one.
pub fn canonicalize_with<'n>(name: &'n [u8], memo: &mut Memo<'n>) -> Option<Canonical> {
    if lexer::is_identifier(name) && name != b"signed" && name != b"unsigned" {
        return None;
    }
    let (newest, features) = parser::reprint(name, Literals::Normalized, memo)?;
    if newest == name {
        memo.recycle(newest);
        return None;
    }
    let gdb15 =
        if features.intersects(Features::NEW_IN_17) { Older::AsWritten } else { Older::AsNewest };
    let gdb10 = if features.intersects(Features::NEW_IN_17 | Features::NEW_IN_15) {
        Older::AsWritten
    } else if features.contains(Features::NON_DECIMAL_LITERAL) {
        parser::reprint(name, Literals::Copied, &mut Memo::forgetful())
            .map_or(Older::AsWritten, |(s, _)| Older::Own(s))
    } else {
        Older::AsNewest
    };
    Some(Canonical { newest, gdb15, gdb10 })
}

/// The name up to its template arguments: `f` for `f<int>`, `operator<` for `operator< <int>`.
pub fn without_template_arguments(name: &[u8]) -> &[u8] {
    let Some(symbol) = name.strip_prefix(b"operator") else {
        return memchr::memchr(b'<', name).filter(|&at| at != 0).map_or(name, |at| &name[..at]);
    };
    // clang puts no space before the arguments, so `operator<<int>` is an `operator<`.
    let is_own = |own: &&[u8]| {
        symbol.strip_prefix(*own).is_some_and(|rest| matches!(rest, [] | [b'<' | b' ', ..]))
    };
    let own = [&b"<=>"[..], b"<<=", b"<<", b"<=", b"<"].into_iter().find(is_own);
    let start = name.len() - symbol.len() + own.map_or(0, |own| own.len());
    memchr::memchr(b'<', &name[start..]).map_or(name, |at| name[..start + at].trim_ascii_end())
}
