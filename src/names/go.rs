//! Go: the compiler writes each name with its package, as in `main.(*T).M`.

use gimli::DwLang;

use super::{PLAIN, Rules, Style};

pub const CODES: &[DwLang] = &[gimli::DW_LANG_Go];

pub const RULES: Rules =
    Rules { style: Style::Dots, trusts_named_main: false, has_start_symbol: true, ..PLAIN };
