//! Finds the function that gdb would take for the program's start.

use gimli::DwLang;

use super::qualified::Qualifier;
use crate::lang::{self, Dialect};
use crate::scan::Flags;
use crate::table::{Entry, NameId, Table};

pub struct MainFunction {
    pub language: DwLang,
    pub name: Vec<u8>,
}

/// The last function that is marked as the main one, or else the first thing called `main`.
pub fn find(
    table: &Table<'_>,
    qualifier: &Qualifier<'_>,
    languages: &[DwLang],
) -> Option<MainFunction> {
    let names = (0..table.names.len() as u32).map(NameId);
    let with_entries = |id| table.entries(id).iter().map(move |entry| (id, entry));
    let rules = |entry: &Entry| lang::rules(languages[entry.unit().index()]);
    let text = |id| qualifier.text(&qualifier.whole(id, Dialect::Gdb17));

    let marked = table
        .entries_with(Flags::MAIN)
        .filter(|(_, entry)| rules(entry).trusts_marked_main)
        .map(|(id, entry)| (entry.unit(), text(id)))
        .max();
    let named = || {
        (names
            .filter(|&id| table.name(id).parent().is_none() && table.word(id).written() == b"main"))
        .flat_map(with_entries)
        .filter(|(_, entry)| rules(entry).trusts_named_main)
        .map(|(id, entry)| (entry.unit(), text(id)))
        .min()
    };
    marked
        .or_else(named)
        .map(|(unit, name)| MainFunction { language: languages[unit.index()], name })
}
