//! Rust: names as written, joined with `::`. The symbol `main` is only the runtime's stub.

use gimli::DwLang;

use super::{PLAIN, Rules, Style};

pub const CODES: &[DwLang] = &[gimli::DW_LANG_Rust];

pub const RULES: Rules =
    Rules { style: Style::Colons, trusts_named_main: false, seeks_data: true, ..PLAIN };
