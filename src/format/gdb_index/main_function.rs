//! Finds the function that gdb would take for the program's start.

use gimli::DwLang;

use super::qualified::Qualifier;
use crate::lang::{self, Dialect};
use crate::scan::Flags;
use crate::table::{Entry, NameId, Table, WordId};

pub struct MainFunction {
    pub language: DwLang,
    pub name: Vec<u8>,
    /// Whether something is called `a::main`. gdb 18 may take that for the start, unless the index
    /// names this.
    pub has_namesake: bool,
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
    let (unit, name) = marked.or_else(named)?;
    Some(MainFunction {
        language: languages[unit.index()],
        name,
        has_namesake: has_namesake(table),
    })
}

fn has_namesake(table: &Table<'_>) -> bool {
    let is_scoped =
        |word| table.names.iter().any(|name| name.word() == word && name.parent().is_some());
    (0..).map(WordId).zip(&table.words).any(|(id, word)| word.written() == b"main" && is_scoped(id))
}
