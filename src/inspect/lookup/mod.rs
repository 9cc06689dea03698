//! `lookup`: finds what has a name or an address. It scans the DWARF, and needs no index.
//!
//! Our index would not help: it lists one unit for all copies of a definition, and this reports
//! each copy. For a single query, the scan keeps only what may match.

mod collect;
mod filter;
mod found;
mod names;
mod query;

use std::cell::LazyCell;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashSet;
use rayon::prelude::*;

use self::collect::{Collector, Facts};
use self::filter::Filter;
pub use self::found::Match;
use self::names::Names;
use self::query::Query;
use super::source;
use crate::dwarf::{self, AddressSpace, Mode, Origin, Program, Unit, UnitId, text_digest};
use crate::elf::Input;
use crate::error::{Result, refuse};
use crate::scan::{self, Consumer, Flags, ScanOptions};
use crate::table::{self, Entry, NameId, Table};
use crate::{Options, addresses};

/// All that one file's DWARF names, for any number of lookups.
///
/// It keeps nothing of the file open, so the file may change or go.
///
/// ```no_run
/// let symbols = dwindex::Symbols::scan("a.out", &dwindex::Options::new())?;
/// for query in ["main", "Canvas::paint", "0x401136"] {
///     println!("{query}: {}", symbols.lookup(query).len());
/// }
/// # Ok::<(), dwindex::Error>(())
/// ```
pub struct Symbols {
    names: Names,
    /// Sorted by name.
    entries: Vec<(NameId, Entry)>,
    /// Sorted by DIE.
    facts: Vec<Facts>,
    /// For each unit, the one that holds its DIEs, and what to call it.
    units: Vec<(Unit, Arc<[u8]>)>,
    claims: Vec<(UnitId, Range<u64>)>,
    space: AddressSpace,
}

pub fn lookup(path: &Path, query: &[u8], options: &Options) -> Result<Vec<Match>> {
    Ok(Symbols::read(path, Some(query), options)?.lookup(query))
}

impl Symbols {
    /// Scans the file at `path`, which needs no index. For one query, [`lookup`](crate::lookup) is
    /// several times faster.
    pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Symbols> {
        Symbols::read(path.as_ref(), None, options).map_err(|error| error.in_file(path.as_ref()))
    }

    /// Answers as [`lookup`](crate::lookup) does.
    pub fn lookup(&self, query: impl AsRef<[u8]>) -> Vec<Match> {
        let query = parse(query.as_ref(), &self.space);
        let named = || {
            let names = query.names().into_iter().flat_map(|name| self.names.search(name));
            Vec::from_iter(names.flat_map(|name| self.with_name(name)))
        };
        let mut matches = match query {
            Query::Name(_) => named(),
            Query::Mangled(symbol, _) => {
                let digest = Some(text_digest(0, symbol));
                self.with_facts(|facts| facts.symbol == digest).unwrap_or_else(named)
            }
            Query::Address(at) => self
                .with_facts(|facts| facts.addresses.iter().any(|range| range.contains(&at)))
                .unwrap_or_else(|| self.unit_at(at).into_iter().collect()),
        };
        // An instance of a variable template has an entry without its arguments too.
        let is_instance =
            |own: &Match| own.tag == gimli::DW_TAG_variable && own.name.ends_with(b">");
        let place = |own: &Match| (own.unit, own.file, own.die_offset);
        let instances: HashSet<_> =
            matches.iter().filter(|own| is_instance(own)).map(place).collect();
        matches.retain(|own| is_instance(own) || !instances.contains(&place(own)));
        matches.par_sort_unstable();
        matches.dedup();
        matches
    }

    /// With a query, the result answers `only` that.
    fn read(path: &Path, only: Option<&[u8]>, options: &Options) -> Result<Symbols> {
        let file = &Input::open_to_inspect(path)?.elf;
        if !dwarf::is_present(file) {
            refuse!("there is no DWARF debug information to search");
        }
        let mode = if options.no_fast_paths { Mode::NoFastPaths } else { Mode::MayStream };
        let mut program = Program::load(file, Some(path), &options.search, mode)?;
        let only = only.filter(|_| program.fast_paths).map(|query| parse(query, &program.space));
        let words = only.as_ref().and_then(Query::telling_words);
        let filter = words.as_ref().map(|words| Filter::new(&program, words));

        let wanted = ScanOptions {
            labels: true,
            variable_templates: true,
            check_names: true,
            ..ScanOptions::new(Consumer::Gdb)
        };
        let new_sink = |_| Collector::new(only.as_ref().zip(filter.as_ref()));
        let (collectors, info) = scan::scan(&mut program, wanted, new_sink)?;
        let (mut shards, facts): (Vec<_>, Vec<_>) =
            collectors.into_iter().map(|own| (own.shard, own.facts)).unzip();
        let mut facts = Vec::from_iter(facts.into_iter().flatten());
        facts.par_sort_unstable_by_key(|own| own.die);
        let table = table::merge(&program, &mut shards)?.select();

        let claims = match only {
            None | Some(Query::Address(_)) => {
                addresses::address_map(&info, &program.space, &program.space.allocated)
                    .iter()
                    .collect()
            }
            Some(_) => Vec::new(),
        };
        let unit = |id| (*info.holder(&program, id), source(&program, &info, id).into());
        let units =
            (0..(program.units.len() + info.foreign.len()) as u32).map(UnitId).map(unit).collect();
        let (names, entries) = (Names::new(&table), real_entries(&table));
        // Each match gets its whole name, and many may lie in one scope whose name is long.
        let length =
            |name| table.path(name).map(|own| table.component(own).written().len()).sum::<usize>();
        program.budget.spend(entries.par_iter().map(|&(name, _)| length(name)).sum())?;
        drop(table);
        Ok(Symbols { names, entries, facts, units, claims, space: program.space })
    }

    fn with_name(&self, name: NameId) -> impl Iterator<Item = Match> {
        let from_name = &self.entries[self.entries.partition_point(|own| own.0 < name)..];
        from_name.iter().take_while(move |own| own.0 == name).map(|own| self.found(own))
    }

    /// `None` if no DIE has such facts.
    fn with_facts(&self, is_wanted: impl Fn(&Facts) -> bool + Sync) -> Option<Vec<Match>> {
        let dies: Vec<_> =
            self.facts.par_iter().filter(|own| is_wanted(own)).map(|own| own.die).collect();
        let is_match =
            |entry: &Entry| dies.binary_search(&entry.die()).is_ok() && !entry.is(Flags::LINKAGE);
        let entries = self.entries.par_iter().filter(|(_, entry)| is_match(entry));
        Some(entries.map(|own| self.found(own)).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    }

    fn unit_at(&self, address: u64) -> Option<Match> {
        let &(unit, _) = self.claims.iter().find(|(_, range)| range.contains(&address))?;
        let (holder, source) = &self.units[unit.index()];
        Some(Match { name: source.to_vec(), ..self.at(unit, holder, holder.header_size) })
    }

    fn found(&self, &(name, entry): &(NameId, Entry)) -> Match {
        let die = entry.die();
        let Facts { declared, addresses, .. } =
            &self.facts[self.facts.partition_point(|own| own.die < die)];
        Match {
            name: self.names.qualified(name),
            kind: entry.kind().name(),
            tag: entry.tag(),
            is_declaration: !entry.is_definition(),
            declared_in: declared.file.clone(),
            line: Some(declared.line).filter(|&line| line != 0),
            address: addresses.first().map(|range| range.start),
            size_or_value: declared.size_or_value,
            ..self.at(entry.unit(), &self.units[die.unit.index()].0, die.offset)
        }
    }

    /// A match that has only its place, and is taken for a unit's root.
    fn at(&self, unit: UnitId, holder: &Unit, offset: u32) -> Match {
        Match {
            name: Vec::new(),
            unit,
            die_offset: holder.offset + u64::from(offset),
            section: holder.section_name(),
            file: match holder.origin {
                Origin::Main => "main",
                Origin::Supplement => "common",
                Origin::Split => "split",
            },
            kind: "unit",
            tag: gimli::DW_TAG_compile_unit,
            source: self.units[unit.index()].1.clone(),
            is_declaration: false,
            declared_in: None,
            line: None,
            address: None,
            size_or_value: 0,
        }
    }
}

impl fmt::Debug for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (units, entries) = (self.units.len(), self.entries.len());
        f.debug_struct("Symbols")
            .field("units", &units)
            .field("entries", &entries)
            .finish_non_exhaustive()
    }
}

fn parse<'q>(text: &'q [u8], space: &AddressSpace) -> Query<'q> {
    match Query::parse(text) {
        Query::Address(at) => Query::Address(space.widen_own(at..at).start),
        other => other,
    }
}

/// The table's entries, without those that only gdb's ways call for.
fn real_entries(table: &Table<'_>) -> Vec<(NameId, Entry)> {
    let real = table.name_ids().flat_map_iter(|name| {
        let entries = table.entries(name).iter();
        // A unit that refers to a scope in another gets a declaration of it, at the same DIE.
        let definitions = entries.clone().filter(|entry| entry.is_definition());
        let defined =
            LazyCell::new(|| HashSet::<_>::from_iter(definitions.map(|entry| entry.die())));
        let is_real = move |entry: &&Entry| {
            !entry.is(Flags::MISSCOPED)
                && (entry.is_definition() || !defined.contains(&entry.die()))
        };
        entries.filter(is_real).map(move |&entry| (name, entry))
    });
    real.collect()
}
