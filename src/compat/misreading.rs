//! Second spellings for the names that gdb 18 would misread in `.gdb_index`.
//!
//! That format does not say which language a name is in, so gdb 18 guesses. It takes a name for C++
//! if it has `::` or `<`, and else for Ada if it has `__`. Any other name it cuts at each dot. A
//! name that starts with `::` is thus left whole: `::a__b` finds C's `a__b`, and `::a.b` finds
//! Zig's `a.b`.
//!
//! gdb also takes any name that ends in `main` for the program's start, unless the index names
//! another. It overlooks `app::main` with a space after it, and yet trims that space before it
//! looks names up. Older releases still need `app::main`, which is listed without a kind so that
//! gdb 18 drops it.

use crate::names::Style;

/// What a name starts with if it is to be left whole.
pub const ROOT: &[u8] = b"::";
/// What stands for a `main` within a scope, in either format.
pub const HIDDEN_MAIN: &[u8] = b"main ";

/// How gdb would misread one component of a name.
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
    pub fn of(text: &[u8], style: Style) -> Misreading {
        if text == b"main" {
            return Misreading::Main;
        }
        // gdb demangles what a user asks for.
        let is_mangled = text.starts_with(b"_Z") || text.starts_with(b"_R");
        let is_guessed_right = matches!(style, Style::Ada | Style::AdaEncoded)
            || memchr::memchr2(b'<', b':', text).is_some();
        if is_mangled || is_guessed_right {
            return Misreading::None;
        }
        let has_underscores = text.array_windows().fold(false, |has, pair| has | (pair == b"__"));
        if !has_underscores && (style == Style::Dots || memchr::memchr(b'.', text).is_none()) {
            Misreading::None
        } else if !has_underscores || text[0] != b'_' || text.starts_with(b"_ada_") {
            Misreading::Cut
        } else {
            Misreading::Ada
        }
    }
}

/// Whether an answer changes if a name such as `__f` is taken for Ada's.
///
/// In Ada `__f(int)` is another name, and no name with a capital is completed. The symbol table
/// completes the names that it has, unless it demangles them as D's.
pub fn is_missed_as_ada(
    text: &[u8],
    is_cpp_function: impl FnOnce() -> bool,
    lacks_symbol: impl FnOnce() -> bool,
) -> bool {
    is_cpp_function()
        || text.starts_with(b"_D")
        || text.iter().any(u8::is_ascii_uppercase) && lacks_symbol()
}

/// Whether gdb would take the name for a `main`. It knows that one after a dot is not C's.
pub fn is_scoped_main(text: &[u8]) -> bool {
    text.ends_with(b"::main")
}
