//! D: modules are scopes, joined with dots. A module's own name holds its packages'.

use gimli::DwLang;

use super::{PLAIN, Rules, Style};

pub const CODES: &[DwLang] = &[gimli::DW_LANG_D];

pub const RULES: Rules =
    Rules { style: Style::Dots, trusts_named_main: false, has_start_symbol: true, ..PLAIN };
