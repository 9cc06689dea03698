//! Finds the function that gdb would take for the program's start.

use gimli::DwLang;

use super::qualified::Qualifier;
use crate::names::{self, Dialect};
use crate::scan::Flags;
use crate::table::{Entry, Table};

pub struct MainFunction {
    pub language: DwLang,
    pub name: Vec<u8>,
    /// Whether gdb 15 and later prefer the `main.main` of a library in Go, or D's like of that,
    /// unless the index names this.
    pub has_rival: bool,
}

/// Whether gdb 18 would be wrong to start in a function such as `app::main`, and an index of this
/// version does not tell it so.
pub fn must_hide_namesakes(version: u32, main: Option<&MainFunction>) -> bool {
    main.is_none_or(|main| version < 9 && main.name == b"main")
}

/// The last function that is marked as the main one, or else the first thing called `main`.
pub fn find(
    table: &Table<'_>,
    qualifier: &Qualifier<'_>,
    languages: &[DwLang],
) -> Option<MainFunction> {
    let plain =
        table.with_component(b"main").into_iter().filter(|&id| table.name(id).parent().is_none());
    let with_entries = |id| table.entries(id).iter().map(move |entry| (id, entry));
    let rules = |entry: &Entry| names::rules(languages[entry.unit().index()]);
    let text = |id| qualifier.text(&qualifier.whole(id, Dialect::Gdb17));

    let marked = table
        .entries_with(Flags::MAIN)
        .filter(|(_, entry)| rules(entry).trusts_marked_main)
        .map(|(id, entry)| (entry.unit(), text(id)))
        .max();
    let named = || {
        (plain.flat_map(with_entries))
            .filter(|(_, entry)| rules(entry).trusts_named_main)
            .map(|(id, entry)| (entry.unit(), text(id)))
            .min()
    };
    let (unit, name) = marked.or_else(named)?;
    let has_start_symbol = |&language: &DwLang| names::rules(language).has_start_symbol;
    let has_rival = languages.iter().any(has_start_symbol);
    Some(MainFunction { language: languages[unit.index()], name, has_rival })
}
