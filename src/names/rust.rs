//! Rust: names as written, joined with `::`. The symbol `main` is only the runtime's stub.

use gimli::DwLang;

use super::{PLAIN, Rules, Style};

pub const CODES: &[DwLang] = &[
    gimli::DW_LANG_Rust,
    DwLang(0x9000), // As rustc wrote it before DWARF had a code
];

pub const RULES: Rules =
    Rules { style: Style::Colons, trusts_named_main: false, seeks_data: true, ..PLAIN };
