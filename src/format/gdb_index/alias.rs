//! Second spellings for the names that gdb 18 would misread.
//!
//! The index does not say which language a name is in, so gdb 18 guesses: C++ if it has `::` or `<`,
//! else Ada if it has `__`, and else it is cut at each dot. A name that starts with `::` is thus
//! taken for C++ and left whole. So `::a__b` finds C's `a__b`, and `::a.b` finds Zig's `a.b`.
//!
//! gdb 18 also takes any name that ends in `main` for the program's start, unless the index names
//! another. It overlooks `app::main ` for that, and yet trims the space before it looks names up.
//! Older releases still need `app::main`, which is listed without a kind so that gdb 18 drops it.

use crate::names::Style;
use crate::scan::Flags;
use crate::table::{Entry, Kind};

/// What a name starts with if it is to be left whole.
pub const ROOT: &[u8] = b"::";
/// What stands for a `main` within a scope.
pub const HIDDEN_MAIN: &[u8] = b"main ";

/// How gdb 18 would misread one component of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misreading {
    None,
    /// As a name's first component, it is cut apart or loses a suffix.
    Cut,
    /// As a whole name it is kept, but as Ada's: see [`is_missed_as_ada`].
    Ada,
    /// Within a scope, it is taken for the start.
    Main,
}

impl Misreading {
    pub fn of(component: &[u8], style: Style) -> Misreading {
        if component == b"main" {
            return Misreading::Main;
        }
        // gdb demangles what a user asks for.
        let is_mangled = component.starts_with(b"_Z") || component.starts_with(b"_R");
        let is_guessed_right = matches!(style, Style::Ada | Style::AdaEncoded)
            || memchr::memchr2(b'<', b':', component).is_some();
        if is_mangled || is_guessed_right {
            return Misreading::None;
        }
        let has_underscores =
            component.array_windows().fold(false, |has, pair| has | (pair == b"__"));
        if !has_underscores && (style == Style::Dots || memchr::memchr(b'.', component).is_none()) {
            Misreading::None
        } else if !has_underscores || component[0] != b'_' || component.starts_with(b"_ada_") {
            Misreading::Cut
        } else {
            Misreading::Ada
        }
    }
}

/// Whether an answer changes if a name such as `__f`, which has these entries, is taken for Ada's.
pub fn is_missed_as_ada(component: &[u8], style: Style, entries: &[Entry]) -> bool {
    // In Ada `__f(int)` is another name, and no name with a capital is completed. The symbol table
    // completes those that it has, unless it demangles them as D's.
    let lacks_symbol =
        |entry: &Entry| !entry.is(Flags::PER_UNIT) || entry.is(Flags::INLINE | Flags::LINKAGE);
    style == Style::Cpp && entries.iter().any(|entry| entry.kind() == Kind::Function)
        || component.starts_with(b"_D")
        || component.iter().any(u8::is_ascii_uppercase) && entries.iter().any(lacks_symbol)
}

/// Whether gdb 18 would take the name for a `main`. It knows that one after a dot is not C's.
pub fn is_namesake_of_main(text: &[u8]) -> bool {
    text.ends_with(b"::main")
}
