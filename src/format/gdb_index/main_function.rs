//! Finds the function that gdb would take for the program's start.

use crate::compat::version::MainFunction;
use crate::names::{self, Dialect};
use crate::scan::{Flags, UnitInfo};
use crate::table::{Entry, NameId, Table};

/// The last function that is marked as the main one, or else the first thing called `main`.
pub fn find_main(table: &Table<'_>, info: &UnitInfo) -> Option<MainFunction> {
    let rules = |entry: &Entry| names::rules(info.language(entry.unit()));
    let candidate = |(id, entry): (NameId, &Entry)| match table.component(id).style().separator() {
        Some(_) => (entry.unit(), table.qualified(id)),
        None => (entry.unit(), table.spelled(id, Dialect::Gdb17).into_owned()),
    };
    let named = || {
        let ids = table.with_component(b"main").into_iter();
        let unscoped = ids.filter(|&id| table.name(id).parent().is_none());
        let entries =
            unscoped.flat_map(|id| table.entries(id).iter().map(move |entry| (id, entry)));
        entries.filter(|(_, entry)| rules(entry).trusts_named_main).map(candidate).min()
    };
    let marked =
        table.entries_with(Flags::MAIN).filter(|(_, entry)| rules(entry).trusts_marked_main);
    let (unit, name) = marked.map(candidate).max().or_else(named)?;
    let has_rival =
        info.units.iter().any(|own| names::rules(gimli::DwLang(own.language)).has_start_symbol);
    Some(MainFunction { language: info.language(unit), name, has_rival })
}
