//! Fortran: modules and procedures are scopes, and the main program has a name of its own.

use gimli::DwLang;

use super::{PLAIN, Rules, Style};

pub const CODES: &[DwLang] = &[
    gimli::DW_LANG_Fortran77,
    gimli::DW_LANG_Fortran90,
    gimli::DW_LANG_Fortran95,
    gimli::DW_LANG_Fortran03,
    gimli::DW_LANG_Fortran08,
    gimli::DW_LANG_Fortran18,
    DwLang(0x3f), // Fortran 2023
];

pub const RULES: Rules =
    Rules { style: Style::Colons, nested_functions: true, trusts_named_main: false, ..PLAIN };
