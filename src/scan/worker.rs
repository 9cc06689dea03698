//! One thread's work on a unit: opens it, chooses the walks, and hands the entries to the sink.

use std::ops::Range;

use gimli::DwLang;

use super::attrs::Slot;
use super::catalog::{Arena, Catalog};
use super::census::Census;
use super::entry::{Entry, Flags, UnitEntries};
use super::foreign::{self, ForeignUnit, TypeNames};
use super::imports::Imports;
use super::inlined::{Collector, Offsets};
use super::reader::Reader;
use super::units::{LastAbbrevs, Units};
use super::walk::{self, Extent, Repeats};
use super::{Consumer, Sink, parents, standard};
use crate::dwarf::{OpenDwos, Origin, SplitTypes, SplitUnit, Unit, UnitId, UnitKind};
use crate::elf::FileId;
use crate::error::{Error, Result};
use crate::names::{self, Rules};
use crate::util::recurring::RecurringCache;

/// What the first pass learned about one unit.
pub struct Report {
    pub unit: UnitId,
    pub is_partial: bool,
    pub has_cross_references: bool,
    pub language: DwLang,
    /// Its `DW_AT_name`, or its split unit's.
    pub source: Vec<u8>,
    pub split: Option<Unit>,
    pub imports: Vec<UnitId>,
    pub addresses: Vec<Range<u64>>,
}

impl Report {
    /// Of a partial unit that nothing imports.
    pub fn unread(unit: UnitId) -> Report {
        Report {
            unit,
            is_partial: true,
            has_cross_references: false,
            language: DwLang(0),
            source: Vec::new(),
            split: None,
            imports: Vec::new(),
            addresses: Vec::new(),
        }
    }
}

pub struct Worker<'a, S> {
    pub sink: S,
    pub reports: Vec<Report>,
    pub census: Census,
    pub findings: UnitEntries,
    pub inlined: Vec<(UnitId, Offsets)>,
    pub has_unnamed_values: bool,
    pub lldb_must_scan: Vec<UnitId>,
    pub catalog: Catalog<'a>,
    copies: Collector,
    repeats: Repeats,
    /// A `.dwo` file may have many compile units, which share its types.
    split: (OpenDwos, RecurringCache<FileId, Result<TypeNames>>),
}

impl<'a, S: Sink> Worker<'a, S> {
    pub fn new(sink: S, arena: &'a Arena) -> Worker<'a, S> {
        Worker {
            sink,
            reports: Vec::new(),
            census: Census::default(),
            findings: UnitEntries::default(),
            inlined: Vec::new(),
            has_unnamed_values: false,
            lldb_must_scan: Vec::new(),
            catalog: Catalog::new(arena),
            copies: Collector::default(),
            repeats: Repeats::default(),
            split: Default::default(),
        }
    }

    /// Scans a whole unit, or only finds the imports of a partial one.
    pub fn survey(
        &mut self,
        units: &Units<'_>,
        reader: &Reader<'_>,
        wants_addresses: bool,
    ) -> Result<()> {
        let mut report = Report {
            is_partial: reader.is_partial(),
            has_cross_references: reader.abbrevs.has_cross_references,
            ..Report::unread(reader.id)
        };
        self.findings.clear();
        if reader.is_partial() {
            let rules = names::rules(gimli::DW_LANG_C);
            walk::walk(units, reader, rules, Extent::Scopes, None, &mut self.findings)?;
            report.imports = std::mem::take(&mut self.findings.imports);
        } else {
            self.whole_unit(units, reader, wants_addresses && !reader.unit.is_type(), &mut report)
                .map_err(|error| reader.locate(error, 0))?;
        }
        self.reports.push(report);
        Ok(())
    }

    fn whole_unit(
        &mut self,
        units: &Units<'_>,
        reader: &Reader<'_>,
        wants_addresses: bool,
        report: &mut Report,
    ) -> Result<()> {
        let mut extent = Extent::Names;
        if wants_addresses {
            reader.add_addresses(&reader.root, &mut self.findings.addresses)?;
            // gdb trusts a unit's single range to be all of it, but not a list of ranges.
            if reader.pc_range(&reader.root)?.is_none() {
                extent = Extent::NamesAndAddresses;
            }
        }
        let Some(skeleton) = reader.as_skeleton()? else {
            return self.names_and_addresses(units, reader, extent, report);
        };
        let (mut open, mut known) = std::mem::take(&mut self.split);
        units.program.with_split_unit(&skeleton, &mut open, |(unit, sections), types| {
            let last = &mut LastAbbrevs::default();
            let mut split =
                units.open_split(reader.id, (unit, sections), last, &mut self.catalog)?;
            let id = split.dwo_id();
            if id != Some(skeleton.dwo_id) {
                return Ok(id);
            }
            let (type_names, beside) = match types {
                SplitTypes::Beside { dwo, is_first } => {
                    let read =
                        || foreign::type_names(units, &dwo.type_units(), last, &mut self.catalog);
                    let names = known.get(dwo.file, read).as_ref().map_err(Error::clone)?;
                    (names, if is_first { dwo.type_units() } else { Vec::new() })
                }
                SplitTypes::InPackage => (units.packaged_type_names()?, Vec::new()),
            };
            // Any number of skeletons may lead here.
            let sizes = beside.iter().map(|(own, _)| own.size as usize);
            units.program.budget.spend(unit.size as usize + sizes.sum::<usize>())?;
            (split.skeleton, split.type_names) = (Some(reader), Some(type_names));
            report.split = Some(unit);
            self.names_and_addresses(units, &split, extent, report)?;
            for unit in beside {
                self.foreign_unit(units, unit, last, type_names, reader.id)?;
            }
            Ok(id)
        })?;
        self.split = (open, known);
        Ok(())
    }

    fn names_and_addresses(
        &mut self,
        units: &Units<'_>,
        reader: &Reader<'_>,
        extent: Extent,
        report: &mut Report,
    ) -> Result<()> {
        self.find(units, reader, names::rules(reader.language()), extent)?;
        if reader.type_names.is_some_and(|names| !names.is_empty()) {
            // gdb meets a package's types only through the units that use them, and finds a class's
            // constants in only some of its stubs. So each unit counts.
            self.findings.entries.iter_mut().for_each(|entry| entry.flags |= Flags::PER_UNIT);
        }
        report.language = reader.language();
        report.source = reader.root_text(Slot::Name)?.into();
        report.imports = std::mem::take(&mut self.findings.imports);
        report.addresses = std::mem::take(&mut self.findings.addresses);
        self.sink.add(&self.findings)
    }

    /// Scans a `.dwo` file's type unit, and credits the skeleton that led to it.
    fn foreign_unit<'d>(
        &mut self,
        units: &'d Units<'_>,
        (unit, sections): SplitUnit<'d>,
        last: &mut LastAbbrevs<'d>,
        type_names: &TypeNames,
        skeleton: UnitId,
    ) -> Result<()>
    where
        'a: 'd,
    {
        let UnitKind::Type { signature, .. } = unit.kind else { return Ok(()) };
        let id = units
            .foreign
            .add(ForeignUnit { signature, unit, skeleton }, units.program.units.len())?;
        let mut reader = units.open_split(id, (unit, sections), last, &mut self.catalog)?;
        reader.type_names = Some(type_names);
        self.findings.clear();
        self.find(units, &reader, names::rules(reader.language()), Extent::Names)?;
        self.findings.entries.iter_mut().for_each(|entry| entry.unit = skeleton);
        self.sink.add(&self.findings)
    }

    /// Scans a partial unit as part of its first importer.
    pub fn partial_unit<'p>(
        &mut self,
        units: &Units<'p>,
        id: UnitId,
        imports: &Imports,
        languages: &[DwLang],
    ) -> Result<()>
    where
        'a: 'p,
    {
        let Some(owner) = imports.owner(id) else { return Ok(()) };
        self.findings.clear();
        let reader = units.open(id, &mut self.catalog)?;
        self.find(units, &reader, names::rules(languages[owner.index()]), Extent::Names)?;
        let findings = &mut self.findings;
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

    /// Adds the entries that this run's consumer looks for.
    fn find(
        &mut self,
        units: &Units<'_>,
        reader: &Reader<'_>,
        rules: &'static Rules,
        extent: Extent,
    ) -> Result<()> {
        let (consumer, findings) = (units.facts.consumer, &mut self.findings);
        // gdb's walk is also what finds the imports.
        let extent = if consumer == Consumer::Lldb { Extent::Scopes } else { extent };
        if consumer != Consumer::Lldb || reader.abbrevs.has_imports {
            // Any other unit's entries may be credited to an earlier one than itself.
            let is_own = reader.unit.origin == Origin::Main && !reader.is_partial();
            let repeats = (is_own && !units.facts.repeats).then_some(&mut self.repeats);
            walk::walk(units, reader, rules, extent, repeats, findings)?;
            self.has_unnamed_values |= findings.has_unnamed_values;
        }
        if consumer == Consumer::Lldb {
            findings.entries.clear();
            findings.walked = 0;
        } else {
            if units.facts.census {
                self.census.add_unit(reader, &findings.entries)?;
            }
            parents::resolve(units, reader.id, rules, findings).map_err(|e| reader.locate(e, 0))?;
        }
        if consumer != Consumer::Gdb {
            let offsets = standard::walk(units, reader, findings, &mut self.copies)?;
            self.inlined.extend(offsets.map(|offsets| (reader.id, offsets)));
            self.lldb_must_scan.extend(findings.lldb_must_scan.then_some(reader.id));
        }
        Ok(())
    }
}
