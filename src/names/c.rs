//! C: one flat scope, in which only the names of base types are respelled.

use gimli::DwLang;

use super::spelling::Older;
use super::{Canonical, PLAIN, Rules, Style, cpp};

pub const CODES: &[DwLang] = &[
    gimli::DW_LANG_C89,
    gimli::DW_LANG_C,
    gimli::DW_LANG_C99,
    gimli::DW_LANG_UPC,
    gimli::DW_LANG_C11,
    gimli::DW_LANG_C17,
    DwLang(0x3e), // C23
];

pub const RULES: Rules = Rules { style: Style::C, has_scopes: false, ..PLAIN };

pub fn canonicalize(name: &[u8]) -> Option<Canonical> {
    if memchr::memchr(b' ', name).is_none() && name != b"signed" && name != b"unsigned" {
        return None;
    }
    // gdb 12 and older look for `long int` as it is written.
    Some(Canonical { gdb10: Older::AsWritten, ..cpp::canonicalize(name)? })
}
