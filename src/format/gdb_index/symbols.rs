//! Decides which names the index lists, and with which units.
//!
//! Several names of the table can come to one text: `long int` and `long`, or a C and a C++
//! function. They are found by sorting on the hash, which the format needs anyway.

use rayon::prelude::*;

use super::listing::{self, Listing};
use super::qualified::{Qualified, Qualifier};
use crate::error::{Result, refuse};
use crate::lang::{Dialect, Style};
use crate::limits::Budget;
use crate::table::{Entry, Kind, Table};

pub struct Symbol {
    pub name: Qualified,
    /// Its part of [`Symbols::listings`].
    start: u32,
    count: u32,
}

/// Symbols in an order that depends on nothing but their texts.
#[derive(Default)]
pub struct Symbols {
    pub all: Vec<Symbol>,
    listings: Vec<Listing>,
}

impl Symbols {
    /// With `exact`, lists just what gdb 18.1 would, in its order.
    pub fn collect(
        table: &Table<'_>,
        qualifier: &Qualifier<'_>,
        exact: bool,
        budget: &Budget,
    ) -> Result<Symbols> {
        let mut names = spellings(table, qualifier, exact);
        let size: u64 = names.iter().map(|name| u64::from(name.length)).sum();
        budget.spend(usize::try_from(size).unwrap_or(usize::MAX))?;
        if names.len() >= u32::MAX as usize / 8 || names.iter().any(|name| name.length == u32::MAX)
        {
            refuse!("the names are past the limit of 4 GiB that .gdb_index can hold");
        }
        names.par_sort_unstable_by_key(|name| u64::from(name.hash) << 32 | u64::from(name.length));

        let alike = names.par_chunk_by(|a, b| a.hash == b.hash && a.length == b.length);
        let pieces = alike.fold(Symbols::default, |mut symbols, alike| {
            if alike.len() == 1 {
                symbols.add(table, alike.iter(), exact);
            } else {
                let mut texts: Vec<_> =
                    alike.iter().map(|name| (qualifier.text(name), name)).collect();
                texts.sort_by(|a, b| a.0.cmp(&b.0));
                for same in texts.chunk_by(|a, b| a.0 == b.0) {
                    symbols.add(table, same.iter().map(|&(_, name)| name), exact);
                }
            }
            symbols
        });
        let mut symbols = Symbols::concat(pieces.collect())?;
        if exact {
            symbols.all.par_sort_by_cached_key(|symbol| qualifier.text(&symbol.name));
        }
        Ok(symbols)
    }

    pub fn listings(&self, symbol: &Symbol) -> &[Listing] {
        &self.listings[symbol.start as usize..][..symbol.count as usize]
    }

    /// Adds the symbol for names that all have one text.
    fn add<'n>(
        &mut self,
        table: &Table<'_>,
        names: impl Iterator<Item = &'n Qualified> + Clone,
        exact: bool,
    ) {
        let Some(&name) = names.clone().next() else { return };
        let entries = |is_prefix| {
            let names = names.clone().filter(move |name| name.is_prefix == is_prefix);
            names.flat_map(|name| {
                let functions_only = name.dialect == Dialect::Untemplated;
                table
                    .entries(name.name)
                    .iter()
                    .filter(move |entry| !functions_only || is_function(entry))
            })
        };
        let start = self.listings.len();
        if exact {
            listing::as_gdb_does(entries(false), entries(true), &mut self.listings);
        } else {
            listing::for_every_gdb(entries(false), entries(true), &mut self.listings);
        }

        let added = &mut self.listings[start..];
        added.sort_unstable();
        let mut count = 0;
        for at in 0..added.len() {
            if at == 0 || added[at] != added[count - 1] {
                added[count] = added[at];
                count += 1;
            }
        }
        self.listings.truncate(start + count);
        if count != 0 {
            self.all.push(Symbol { name, start: start as u32, count: count as u32 });
        }
    }

    fn concat(pieces: Vec<Symbols>) -> Result<Symbols> {
        let listings: usize = pieces.iter().map(|piece| piece.listings.len()).sum();
        if u32::try_from(listings).is_err() {
            refuse!("the lists of units are past the limit of 4 GiB that .gdb_index can hold");
        }
        let symbols = pieces.iter().map(|piece| piece.all.len()).sum();
        let mut whole =
            Symbols { all: Vec::with_capacity(symbols), listings: Vec::with_capacity(listings) };
        for piece in pieces {
            let base = whole.listings.len() as u32;
            whole.all.extend(
                piece.all.into_iter().map(|symbol| Symbol { start: base + symbol.start, ..symbol }),
            );
            whole.listings.extend(piece.listings);
        }
        Ok(whole)
    }
}

/// Each name as each gdb spells it, and the scopes that names spell out themselves.
fn spellings(table: &Table<'_>, qualifier: &Qualifier<'_>, exact: bool) -> Vec<Qualified> {
    let pieces = table.name_ids().fold(Vec::new, |mut names, id| {
        names.push(qualifier.whole(id, Dialect::Gdb17));
        if !exact {
            let has_functions = table.entries(id).iter().any(is_function);
            let older =
                Dialect::ALL.into_iter().filter(|&d| d != Dialect::Untemplated || has_functions);
            names.extend(
                older.filter(|&d| qualifier.differs(id, d)).map(|d| qualifier.whole(id, d)),
            );
        }
        if !exact || table.word(id).style() == Style::AdaEncoded {
            names.extend(qualifier.prefixes(id, Dialect::Gdb17));
        }
        names
    });
    pieces.collect::<Vec<_>>().concat()
}

fn is_function(entry: &Entry) -> bool {
    entry.kind() == Kind::Function
}
