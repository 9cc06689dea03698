//! What differs from language to language, as a table of [`Rules`].
//!
//! The rules describe how gdb treats a language, and not the language itself. So add an arm to
//! [`rules`] only for one that gdb knows. If gdb spells or joins its names in a new way, also add a
//! [`Style`]. Any other language gets the plain rules, as it does in gdb.

#![allow(non_upper_case_globals)]

use gimli::constants::*;

use super::style::Style;

// The codes that gimli has no names for.
const DW_LANG_C23: DwLang = DwLang(0x3e);
const DW_LANG_C_plus_plus_23: DwLang = DwLang(0x3a);
const DW_LANG_Fortran23: DwLang = DwLang(0x3f);
const DW_LANG_HIP: DwLang = DwLang(0x30);
/// What rustc wrote before DWARF had a code for it.
const DW_LANG_Rust_old: DwLang = DwLang(0x9000);

/// How gdb treats one language's DIEs.
#[derive(Debug, PartialEq, Eq)]
pub struct Rules {
    pub style: Style,
    /// The style of the entry that a linkage name gets beside the plain name, if it gets one.
    pub linkage_style: Option<Style>,
    /// Structures are scopes, and a definition may stand outside the scope that declares it.
    pub has_scopes: bool,
    /// Structures, enumerations and enumerators are global, as under the one-definition rule.
    pub global_types: bool,
    /// Functions hold other functions, and all of them are global.
    pub nested_functions: bool,
    /// Whether `DW_AT_main_subprogram` tells gdb where the program starts.
    pub trusts_marked_main: bool,
    /// Whether the name `main` does.
    pub trusts_named_main: bool,
    /// Where nothing names the start, gdb prefers a symbol of this language's to `main`.
    pub has_start_symbol: bool,
    /// gdb looks variables up by their addresses, as it does Rust's vtables.
    pub seeks_data: bool,
}

/// For assembler, Objective-C, and any language that gdb knows nothing special about.
const PLAIN: Rules = Rules {
    style: Style::Verbatim,
    linkage_style: Some(Style::Verbatim),
    has_scopes: true,
    global_types: false,
    nested_functions: false,
    trusts_marked_main: true,
    trusts_named_main: true,
    has_start_symbol: false,
    seeks_data: false,
};

/// The rules for a unit's `DW_AT_language`, which is zero if it has none.
pub fn rules(language: DwLang) -> &'static Rules {
    match language {
        DW_LANG_C89 | DW_LANG_C | DW_LANG_C99 | DW_LANG_C11 | DW_LANG_C17 | DW_LANG_C23
        | DW_LANG_UPC => &Rules { style: Style::C, has_scopes: false, ..PLAIN },
        // gdb does not take `DW_LANG_C_plus_plus_03` for C++. gcj described Java as if it were.
        DW_LANG_C_plus_plus
        | DW_LANG_C_plus_plus_11
        | DW_LANG_C_plus_plus_14
        | DW_LANG_C_plus_plus_17
        | DW_LANG_C_plus_plus_20
        | DW_LANG_C_plus_plus_23
        | DW_LANG_HIP
        | DW_LANG_Java => &Rules {
            style: Style::Cpp,
            linkage_style: None,
            global_types: true,
            trusts_marked_main: false,
            ..PLAIN
        },
        // The symbol `main` is only the runtime's stub.
        DW_LANG_Rust | DW_LANG_Rust_old => {
            &Rules { style: Style::Colons, trusts_named_main: false, seeks_data: true, ..PLAIN }
        }
        DW_LANG_Ada83 | DW_LANG_Ada95 | DW_LANG_Ada2005 | DW_LANG_Ada2012 => &Rules {
            style: Style::Ada,
            linkage_style: Some(Style::Ada),
            nested_functions: true,
            trusts_marked_main: false,
            trusts_named_main: false,
            ..PLAIN
        },
        DW_LANG_Fortran77 | DW_LANG_Fortran90 | DW_LANG_Fortran95 | DW_LANG_Fortran03
        | DW_LANG_Fortran08 | DW_LANG_Fortran18 | DW_LANG_Fortran23 => &Rules {
            style: Style::Colons,
            nested_functions: true,
            trusts_named_main: false,
            ..PLAIN
        },
        // Go writes each name with its package, as in `main.(*T).M`. A module of D holds its
        // packages too.
        DW_LANG_Go | DW_LANG_D => {
            &Rules { style: Style::Dots, trusts_named_main: false, has_start_symbol: true, ..PLAIN }
        }
        DwLang(0) | DW_LANG_Pascal83 => &Rules { trusts_named_main: false, ..PLAIN },
        _ => &PLAIN,
    }
}
