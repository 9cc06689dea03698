//! What differs by language: which scopes are searched, what is global, and how gdb spells
//! and joins names. Each language's file holds its [`Rules`].

pub mod ada;
mod c;
pub mod cpp;
mod d;
mod fortran;
mod go;
mod hash;
pub mod objc;
mod rust;
mod spelling;

use gimli::DwLang;

pub use self::hash::NameHash;
pub use self::spelling::{Canonical, Dialect, Older, Style};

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

/// For assembler, and any language that gdb knows nothing special about.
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

/// For Pascal, and units that name no language.
const PLAIN_WITHOUT_MAIN: Rules = Rules { trusts_named_main: false, ..PLAIN };

/// The rules for a unit's `DW_AT_language`, which is zero if it has none.
pub fn rules(language: DwLang) -> &'static Rules {
    let known = [
        (c::CODES, &c::RULES),
        (cpp::CODES, &cpp::RULES),
        (rust::CODES, &rust::RULES),
        (ada::CODES, &ada::RULES),
        (fortran::CODES, &fortran::RULES),
        (go::CODES, &go::RULES),
        (d::CODES, &d::RULES),
        (objc::CODES, &objc::RULES),
        (&[DwLang(0), gimli::DW_LANG_Pascal83], &PLAIN_WITHOUT_MAIN),
    ];
    known.iter().find(|(codes, _)| codes.contains(&language)).map_or(&PLAIN, |(_, rules)| rules)
}
