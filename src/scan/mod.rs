//! The third stage: from units to entries.
//!
//! Units are walked in parallel. No DIE is kept, and no qualified name is built: an entry is a
//! local name and a parent. Each thread hands a unit's entries to its own [`Sink`].
//!
//! Whole units come first, because only their imports tell whom a partial unit's entries
//! belong to, and in which language.

mod abbrev;
mod addresses;
mod attrs;
mod cursor;
mod describe;
mod entry;
mod form;
mod imports;
mod parents;
mod reader;
mod schedule;
mod units;
mod walk;

use std::ops::Range;

use gimli::DwLang;

use self::attrs::{Slot, Slots};
pub use self::entry::{Entry, EntryId, Findings, Flags, Text};
use self::imports::Imports;
use self::reader::Reader;
use self::schedule::for_each_unit;
use self::units::Units;
use self::walk::Extent;
use crate::dwarf::{Aranges, Program, UnitId};
use crate::error::Result;
use crate::lang;

/// What a run wants to know besides names. A fact that nobody wants is not read.
#[derive(Clone, Copy)]
pub struct Facts {
    /// [`Entry::definition`]
    pub definitions: bool,
}

/// Takes the entries that one thread finds.
pub trait Sink: Send {
    fn add(&mut self, findings: &Findings) -> Result<()>;
}

pub struct Scan<S> {
    pub sinks: Vec<S>,
    pub units: UnitFacts,
}

/// What the scan learned about units as a whole.
pub struct UnitFacts {
    /// Each unit's language. Zero if it names none, and for a partial unit.
    pub languages: Vec<DwLang>,
    /// The addresses of the units that `.debug_aranges` does not cover, in the units' order.
    pub from_dies: Vec<(UnitId, Range<u64>)>,
    pub aranges: Aranges,
    pub has_cross_references: bool,
}

pub fn scan<S: Sink>(
    program: &Program<'_>,
    facts: Facts,
    new_sink: impl Fn() -> S,
) -> Result<Scan<S>> {
    let aranges = Aranges::read(program);
    let mut wanted = Slots::ALL;
    if !facts.definitions {
        wanted = wanted.without(Slots::of(&[Slot::DeclFile, Slot::DeclLine, Slot::ByteSize]));
    }
    if !aranges.covers[..program.own_units().len()].contains(&false) {
        wanted = wanted.without(Slots::of(&[Slot::LowPc, Slot::HighPc, Slot::Ranges]));
    }
    let units = Units::new(program, facts, wanted);
    let threads = rayon::current_num_threads().min(program.units.len()).max(1);
    let mut workers: Vec<Worker<S>> = (0..threads).map(|_| Worker::new(new_sink())).collect();

    let all: Vec<UnitId> = program.unit_ids().collect();
    for_each_unit(program, &all, &mut workers, |worker, id| {
        worker.survey(&units, id, !aranges.covers[id.index()])
    })?;
    let mut reports: Vec<Report> = workers.iter_mut().flat_map(|w| w.reports.drain(..)).collect();
    reports.sort_unstable_by_key(|report| report.unit);
    let has_cross_references = reports.iter().any(|report| report.has_cross_references);
    let languages: Vec<DwLang> = reports.iter().map(|report| report.language).collect();
    let from_dies =
        reports.iter().flat_map(|r| r.addresses.iter().map(|a| (r.unit, a.clone()))).collect();

    let (is_partial, imports): (_, Vec<_>) =
        reports.into_iter().map(|r| (r.is_partial, r.imports)).unzip();
    let imports = Imports::new(is_partial, &imports);
    let imported: Vec<UnitId> = all.into_iter().filter(|&id| imports.owner(id).is_some()).collect();
    for_each_unit(program, &imported, &mut workers, |worker, id| {
        worker.partial_unit(&units, id, &imports, &languages)
    })?;

    let sinks = workers.into_iter().map(|worker| worker.sink).collect();
    Ok(Scan { sinks, units: UnitFacts { languages, from_dies, aranges, has_cross_references } })
}

/// What the first pass learned about one unit.
struct Report {
    unit: UnitId,
    is_partial: bool,
    has_cross_references: bool,
    language: DwLang,
    imports: Vec<UnitId>,
    addresses: Vec<Range<u64>>,
}

struct Worker<S> {
    sink: S,
    findings: Findings,
    reports: Vec<Report>,
}

impl<S: Sink> Worker<S> {
    fn new(sink: S) -> Worker<S> {
        Worker { sink, findings: Findings::default(), reports: Vec::new() }
    }

    /// Scans a whole unit, or only finds the imports of a partial one.
    fn survey(&mut self, units: &Units<'_>, id: UnitId, wants_addresses: bool) -> Result<()> {
        let reader = units.open(id)?;
        self.findings.clear();
        let mut language = DwLang(0);
        if reader.is_partial() {
            walk::walk(
                units,
                &reader,
                lang::rules(gimli::DW_LANG_C),
                Extent::Scopes,
                &mut self.findings,
            )?;
        } else {
            language = self
                .whole_unit(units, &reader, wants_addresses && !reader.unit.is_type())
                .map_err(|error| reader.locate(error, 0))?;
        }
        self.reports.push(Report {
            unit: id,
            is_partial: reader.is_partial(),
            has_cross_references: reader.abbrevs.has_cross_references,
            language,
            imports: std::mem::take(&mut self.findings.imports),
            addresses: std::mem::take(&mut self.findings.addresses),
        });
        Ok(())
    }

    /// Returns the unit's language.
    fn whole_unit(
        &mut self,
        units: &Units<'_>,
        reader: &Reader<'_>,
        wants_addresses: bool,
    ) -> Result<DwLang> {
        let mut extent = Extent::Names;
        if wants_addresses {
            reader.add_addresses(&reader.root, &mut self.findings.addresses)?;
            // gdb trusts a unit's single range to be all of it, but not a list of ranges.
            if reader.pc_range(&reader.root)?.is_none() {
                extent = Extent::NamesAndAddresses;
            }
        }
        let mut scan = |reader: &Reader<'_>| {
            let rules = lang::rules(reader.language());
            walk::walk(units, reader, rules, extent, &mut self.findings)?;
            parents::resolve(units, reader.id, rules, &mut self.findings)
                .map_err(|e| reader.locate(e, 0))?;
            self.sink.add(&self.findings)?;
            Ok(reader.language())
        };
        let Some(skeleton) = reader.as_skeleton()? else { return scan(reader) };
        units.program.with_split_unit(&skeleton, |sections, unit| {
            let mut split = units.open_in(reader.id, unit, sections)?;
            split.skeleton = Some(reader);
            (split.dwo_id() == Some(skeleton.dwo_id)).then(|| scan(&split)).transpose()
        })
    }

    /// Scans a partial unit as part of its first importer.
    fn partial_unit(
        &mut self,
        units: &Units<'_>,
        id: UnitId,
        imports: &Imports,
        languages: &[DwLang],
    ) -> Result<()> {
        let Some(owner) = imports.owner(id) else { return Ok(()) };
        let reader = units.open(id)?;
        let rules = lang::rules(languages[owner.index()]);
        let findings = &mut self.findings;
        findings.clear();
        walk::walk(units, &reader, rules, Extent::Names, findings)?;
        parents::resolve(units, id, rules, findings).map_err(|error| reader.locate(error, 0))?;
        for entry in findings.entries.iter_mut().filter(|entry| entry.unit == id) {
            entry.unit = owner;
        }

        // A breakpoint on an inline function must find the copies in every importer.
        let is_inline = |entry: &&Entry| entry.flags.contains(Flags::INLINE);
        let inline: Vec<Entry> = findings.entries.iter().filter(is_inline).copied().collect();
        if !inline.is_empty() {
            let importers = imports.all(id, &units.program.budget)?;
            units.program.budget.spend(importers.len().saturating_mul(size_of_val(&inline[..])))?;
            for unit in importers.into_iter().filter(|&unit| unit != owner) {
                findings.entries.extend(inline.iter().map(|entry| Entry { unit, ..*entry }));
            }
        }
        self.sink.add(findings)
    }
}
