//! Collects the *symbols* of the index: each distinct text that some gdb looks for, with its CU
//! vector.
//!
//! One name of the table may have several spellings. And several names may come to one text, such
//! as `long int` and `long`, or a C and a C++ function. Those are found by their hash, which the
//! format needs anyway.

use std::hash::BuildHasher;

use rayon::prelude::*;

use super::listing::{self, Listing, Sources};
use super::qualified::{Cursor, Extent, Form, Identified, Qualified, Qualifier};
use crate::compat::{Releases, gdb};
use crate::dwarf::{Program, UnitId};
use crate::error::{Result, refuse};
use crate::limits::{Budget, MAX_ENTRIES};
use crate::names::{Dialect, Style};
use crate::scan::{Flags, Kind};
use crate::table::{Entry, MemberUnits, NameId, Table};
use crate::util::group::{Groups, group};
use crate::util::pieces::concat;

/// The number of names that a thread takes at a time.
const RUN: usize = 2048;

#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: Qualified,
    /// Which of [`Symbols::listings`] has its own, and where they start and end in that.
    listings: (u32, u32, u32),
}

pub struct Symbols {
    pub all: Vec<Symbol>,
    /// By run.
    listings: Vec<Vec<Listing>>,
}

/// The symbols that one thread makes at a time.
struct Run {
    number: u32,
    symbols: Vec<Symbol>,
    listings: Vec<Listing>,
}

/// The symbols in the order of the table, whose memory is thus read from start to end.
pub fn collect(
    program: &Program<'_>,
    table: &Table<'_>,
    qualifier: &Qualifier<'_>,
) -> Result<Symbols> {
    let budget = &program.budget;
    let readers = qualifier.readers;
    let gather_members = || match readers.have(gdb::COMPLETES_FROM_UNITS_OF_SCOPE) {
        true => MemberUnits::new(table, program.units.len(), |entry| entry.unit(), budget),
        false => Ok(MemberUnits::default()),
    };
    // That is one thread's work, which the others need not wait for.
    let (members, grouped) = rayon::join(gather_members, || {
        let names = spellings(table, qualifier, budget)?;
        group_by_hash(&names, budget).map(|alike| (alike.chains(), alike, names))
    });
    let (members, (chains, alike, names)) = (members?, grouped?);

    let runs = alike.firsts.par_chunks(RUN).with_max_len(1).enumerate().map(|(number, firsts)| {
        let mut run = Run {
            number: number as u32,
            symbols: Vec::with_capacity(firsts.len()),
            listings: Vec::with_capacity(2 * firsts.len()),
        };
        let mut found = Found::default();
        for &first in firsts {
            let alike = chains.from(first).map(|at| &names[at]);
            let first = &names[first as usize];
            // Without template arguments, thousands of names from all over the table come to one.
            let mut announced = alike.clone().inspect(|own| table.prefetch_entries(own.name.name));
            let is_one_text = announced.all(|own| own.identity == first.identity);
            let alike = alike.map(|own| &own.name);
            if is_one_text {
                run.add(first.name, found.gather(table, &members, alike), readers);
            } else {
                let mut texts: Vec<_> = alike.map(|name| (qualifier.text(name), name)).collect();
                texts.sort_by(|a, b| a.0.cmp(&b.0));
                for same in texts.chunk_by(|a, b| a.0 == b.0) {
                    let found = found.gather(table, &members, same.iter().map(|&(_, name)| name));
                    run.add(*same[0].1, found, readers);
                }
            }
        }
        (run.symbols, run.listings)
    });
    let (symbols, listings) = runs.unzip();
    // Their memory serves the symbols, since fresh memory is slow to get.
    drop((members, names, alike, chains));
    Ok(Symbols { all: concat(symbols), listings })
}

/// Groups the names that have one hash and one length, once it is known that they can be written.
fn group_by_hash(names: &[Identified], budget: &Budget) -> Result<Groups> {
    let size: u64 = names.par_iter().map(|own| u64::from(own.name.length)).sum();
    budget.spend(usize::try_from(size).unwrap_or(usize::MAX))?;
    if names.len() > MAX_ENTRIES || names.par_iter().any(|own| own.name.length == u32::MAX) {
        refuse!("the names are past the limit of 4 GiB that .gdb_index can hold");
    }
    let key = |at: usize| (names[at].name.hash, names[at].name.length);
    let hasher = foldhash::fast::RandomState::default();
    Ok(group(names.len(), |at| hasher.hash_one(key(at)), |a, b| key(a) == key(b)))
}

impl Symbol {
    pub fn hash(&self) -> u32 {
        self.name.hash
    }
}

impl Symbols {
    pub fn listings(&self, number: usize) -> &[Listing] {
        let (run, start, end) = self.all[number].listings;
        &self.listings[run as usize][start as usize..end as usize]
    }
}

impl Run {
    /// Adds the symbol, if anything is listed for it.
    fn add(&mut self, name: Qualified, sources: Sources<'_>, readers: Releases) {
        let start = self.listings.len();
        listing::list(sources, readers, &mut self.listings);

        let added = &mut self.listings[start..];
        if name.extent == Extent::ScopedMain {
            added.iter_mut().for_each(|listing| *listing = listing.without_kind());
        }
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
            let listings = (self.number, start as u32, (start + count) as u32);
            self.symbols.push(Symbol { name, listings });
        }
    }
}

/// The entries behind one text.
#[derive(Default)]
struct Found {
    own: Vec<Entry>,
    /// Of the names that start with it.
    within: Vec<Entry>,
    members: Vec<UnitId>,
}

impl Found {
    fn gather<'f, 'n>(
        &'f mut self,
        table: &'f Table<'_>,
        members: &'f MemberUnits,
        names: impl Iterator<Item = &'n Qualified> + Clone,
    ) -> Sources<'f> {
        // Most texts have all the entries of one name, which need no copy.
        let mut ahead = names.clone();
        if let (Some(only), None) = (ahead.next(), ahead.next())
            && only.extent != Extent::Prefix
            && !only.form.omits_arguments()
        {
            return Sources {
                own: table.entries(only.name),
                within: &[],
                members: members.of(only.name),
            };
        }
        self.own.clear();
        self.within.clear();
        self.members.clear();
        for name in names {
            let list = if name.extent == Extent::Prefix { &mut self.within } else { &mut self.own };
            let entries = table.entries(name.name);
            if name.form.omits_arguments() {
                list.extend(entries.iter().filter(|entry| has_code(entry)));
            } else if loses_its_scope(table, name.name) {
                list.extend(entries.iter().map(|entry| entry.to_misscoped()));
            } else {
                list.extend_from_slice(entries);
                self.members.extend_from_slice(members.of(name.name));
            }
        }
        Sources { own: &self.own, within: &self.within, members: &self.members }
    }
}

/// Whether the name has a scope that its language cannot spell. LTO puts Fortran's modules in a
/// unit of C.
fn loses_its_scope(table: &Table<'_>, name: NameId) -> bool {
    table.name(name).parent().is_some() && table.component(name).style().separator().is_none()
}

/// Each name as each gdb spells it, and the scopes that names spell out themselves.
fn spellings(
    table: &Table<'_>,
    qualifier: &Qualifier<'_>,
    budget: &Budget,
) -> Result<Vec<Identified>> {
    let count = table.names.len() as u32;
    let pieces = (0..count).into_par_iter().step_by(RUN).with_max_len(1).map(|first| {
        let (mut names, mut cursor) = (Vec::with_capacity(2 * RUN), qualifier.at(NameId(first)));
        for id in (first..count).take(RUN).map(NameId) {
            cursor.move_to(id);
            names.push(cursor.identified(Form::of(Dialect::Gdb17)));
            if let Some(alias) = cursor.alias() {
                budget.spend(alias.name.length as usize)?;
                names.push(alias);
            }
            if cursor.has_one_text() {
                continue;
            }
            add_other_forms(&mut cursor, table.entries(id), &mut names);
            // gdb itself lists the packages of Ada.
            let wants_prefixes = qualifier.readers.have(gdb::NEEDS_SCOPES)
                || table.component(id).style() == Style::AdaEncoded;
            if cursor.has_prefixes() && wants_prefixes {
                let prefixes = cursor.prefixes(Dialect::Gdb17);
                budget.spend(prefixes.len() * 2 * size_of::<Identified>())?;
                names.extend(prefixes);
            }
        }
        Ok(names)
    });
    pieces.collect::<Result<_>>().map(concat)
}

/// Adds what older gdbs look for. `entries` are those of the name at the `cursor`.
fn add_other_forms(cursor: &mut Cursor<'_>, entries: &[Entry], names: &mut Vec<Identified>) {
    let has_function = entries.iter().any(has_code);
    let mixed = cursor.mixed().filter(|_| has_function);
    let whole =
        cursor.differing().map(Form::of).filter(|form| has_function || !form.omits_arguments());
    whole.chain(mixed.into_iter().flatten()).for_each(|form| {
        let name = cursor.identified(form);
        // The older dialects mostly agree.
        if names.last().is_none_or(|last| last.identity != name.identity) {
            names.push(name);
        }
    });
}

/// Whether it is a function on which gdb can set a breakpoint.
fn has_code(entry: &Entry) -> bool {
    entry.kind() == Kind::Function && !entry.is(Flags::CODELESS)
}
