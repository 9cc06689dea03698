//! Finds the function that gdb would take for the program's start.

use gimli::DwLang;

use super::qualified::Qualifier;
use crate::lang::{self, Dialect};
use crate::scan::Flags;
use crate::table::{Entry, Table};

pub struct MainFunction {
    pub language: DwLang,
    pub name: Vec<u8>,
    /// Whether gdb may take another function for the start, unless the index names this: gdb 18 any
    /// `a::main`, and gdb 15 and later the `main.main` of a library in Go.
    pub has_rival: bool,
}

/// The last function that is marked as the main one, or else the first thing called `main`.
pub fn find(
    table: &Table<'_>,
    qualifier: &Qualifier<'_>,
    languages: &[DwLang],
) -> Option<MainFunction> {
    let (plain, namesakes): (Vec<_>, Vec<_>) =
        table.with_word(b"main").into_iter().partition(|&id| table.name(id).parent().is_none());
    let with_entries = |id| table.entries(id).iter().map(move |entry| (id, entry));
    let rules = |entry: &Entry| lang::rules(languages[entry.unit().index()]);
    let text = |id| qualifier.text(&qualifier.whole(id, Dialect::Gdb17));

    let marked = table
        .entries_with(Flags::MAIN)
        .filter(|(_, entry)| rules(entry).trusts_marked_main)
        .map(|(id, entry)| (entry.unit(), text(id)))
        .max();
    let named = || {
        (plain.into_iter().flat_map(with_entries))
            .filter(|(_, entry)| rules(entry).trusts_named_main)
            .map(|(id, entry)| (entry.unit(), text(id)))
            .min()
    };
    let (unit, name) = marked.or_else(named)?;
    let has_start_symbol = |&language: &DwLang| lang::rules(language).has_start_symbol;
    let has_rival = !namesakes.is_empty() || languages.iter().any(has_start_symbol);
    Some(MainFunction { language: languages[unit.index()], name, has_rival })
}
