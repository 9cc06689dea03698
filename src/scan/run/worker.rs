//! One thread's work on a unit: finds its DIEs, runs the walks, and hands the entries to the sink.

use foldhash::quality::RandomState;

use super::schedule::Sequence;
use super::split::{self, SplitTypeUnits};
use crate::compat::Features;
use crate::die::{Arena, Marks, TypeNames};
use crate::dwarf::{OpenDwos, Origin, Program, Skeleton, SplitTypes, SplitUnit, UnitId, UnitKind};
use crate::elf::FileId;
use crate::error::{Error, Result};
use crate::names::{self, Rules, Style};
use crate::scan::census::Census;
use crate::scan::classify::{IMPORTS_UNIT, NAMED_ELSEWHERE, Reader, Units};
use crate::scan::details::Details;
use crate::scan::dwarf5;
use crate::scan::entry::{Entry, Flags, UnitEntries};
use crate::scan::gdb::{Extent, ScopeCache, Walk, Walked, resolve_parents};
use crate::scan::imports::Imports;
use crate::scan::options::{Consumer, ScanOptions};
use crate::scan::unit_info::{ForeignUnit, UnitSummary};
use crate::util::recurring::RecurringCache;

/// Takes the entries that one thread finds.
pub trait Sink: Send {
    /// It may take what it likes out of `entries`.
    fn add(&mut self, sequence: Sequence, entries: &mut UnitEntries) -> Result<()>;

    /// Whether it may want a name that these bytes hold, or hold the offset of.
    fn may_want(&self, _bytes: &[u8]) -> bool {
        true
    }

    /// Gets the entries before [`Sink::add`] does, while their DIEs can still be read.
    fn inspect(&mut self, _: &mut UnitEntries, _: Details<'_, '_>) -> Result<()> {
        Ok(())
    }

    /// Whether it would drop this unit's copy of the entries that have this digest, in favour of
    /// another.
    fn has_better_copy(&mut self, digest: u64, unit: UnitId, unit_size: u32) -> bool;
}

/// What all threads share.
pub struct Shared<'p> {
    pub units: Units<'p>,
    pub split: SplitTypeUnits,
    options: ScanOptions,
    scopes: ScopeCache,
    hasher: RandomState,
}

impl<'p> Shared<'p> {
    pub fn new(program: &'p Program<'p>, arena: &'p Arena, options: ScanOptions) -> Shared<'p> {
        Shared {
            units: Units::new(program, arena, options.check_names),
            split: SplitTypeUnits::new(options.split_type_units),
            options,
            scopes: ScopeCache::new(program),
            hasher: RandomState::default(),
        }
    }
}

/// It is aligned so that no two threads write to one cache line.
#[repr(align(128))]
pub struct Worker<S> {
    pub sink: S,
    pub summaries: Vec<(UnitId, UnitSummary)>,
    pub census: Census,
    /// Of the current unit.
    sequence: Sequence,
    walked: Walked,
    /// A `.dwo` file may have many compile units, which share its types.
    dwos: (OpenDwos, RecurringCache<FileId, Result<TypeNames>>),
}

impl<S: Sink> Worker<S> {
    pub fn new(sink: S) -> Worker<S> {
        let (summaries, census, sequence, walked, dwos) = Default::default();
        Worker { sink, summaries, census, sequence, walked, dwos }
    }

    /// The first pass: scans a whole unit, or only finds the imports of a partial one.
    pub fn scan(
        &mut self,
        shared: &Shared<'_>,
        sequence: Sequence,
        reader: &Reader<'_>,
        wants_addresses: bool,
    ) -> Result<()> {
        self.sequence = sequence;
        self.walked.clear();
        let mut summary = if reader.is_partial() {
            let (Shared { units, options, .. }, rules) = (shared, names::rules(gimli::DW_LANG_C));
            Walk { units, options, reader, rules, extent: Extent::Scopes, is_repeat: None }
                .run(&mut self.walked)?;
            let imports = std::mem::take(&mut self.walked.imports);
            UnitSummary { features: Features::PARTIAL_UNIT, imports, ..UnitSummary::default() }
        } else {
            self.scan_whole(shared, reader, wants_addresses).map_err(|e| reader.locate(e, 0))?
        };
        summary
            .features
            .set(Features::CROSS_REFERENCES, reader.abbrevs.marks.contains(Marks::CROSS_REFERENCE));
        self.summaries.push((reader.id, summary));
        Ok(())
    }

    fn scan_whole(
        &mut self,
        shared: &Shared<'_>,
        reader: &Reader<'_>,
        wants_addresses: bool,
    ) -> Result<UnitSummary> {
        let mut extent = Extent::Names;
        if let Some(root) = reader.root.filter(|_| wants_addresses && !reader.unit.is_type()) {
            reader.add_addresses(&root, &mut self.walked.addresses)?;
            // gdb trusts a unit's single range to be all of it, but not a list of ranges.
            if reader.pc_range(&root)?.is_none() {
                extent = Extent::NamesAndAddresses;
            }
        }
        match split::skeleton(reader)? {
            Some(skeleton) => self.scan_split(shared, reader, &skeleton, extent),
            None => self.scan_dies(shared, reader, extent),
        }
    }

    /// Scans the unit that really holds the DIEs.
    fn scan_dies(
        &mut self,
        shared: &Shared<'_>,
        reader: &Reader<'_>,
        extent: Extent,
    ) -> Result<UnitSummary> {
        let rules = names::rules(reader.language());
        if self.may_be_wanted(reader, rules) {
            self.walk(shared, reader, rules, extent)?;
        }
        let Walked { entries, imports, addresses, features, .. } = &mut self.walked;
        if reader.type_names.is_some_and(|names| !names.is_empty()) {
            // gdb meets a package's types only through the units that use them, and finds a class's
            // constants in only some of its stubs. So each unit's copy counts.
            entries.entries.iter_mut().for_each(|entry| entry.flags |= Flags::PER_UNIT);
        }
        self.sink.add(self.sequence, entries)?;
        Ok(UnitSummary {
            language: reader.language().0,
            source: reader.root_text(gimli::DW_AT_name)?.into(),
            features: *features,
            split: reader.skeleton.map(|_| reader.unit),
            imports: std::mem::take(imports),
            addresses: std::mem::take(addresses),
        })
    }

    /// False if the unit's bytes alone show that the sink wants none of its names.
    fn may_be_wanted(&self, reader: &Reader<'_>, rules: &Rules) -> bool {
        let has_own_names = !reader.abbrevs.marks.intersects(NAMED_ELSEWHERE | IMPORTS_UNIT)
            && rules.style != Style::Ada;
        let places = reader.string_references().filter(|_| has_own_names);
        places.is_none_or(|both| both.iter().any(|bytes| self.sink.may_want(bytes)))
    }

    /// Scans the split unit that `reader` is the skeleton of, and the type units beside that.
    fn scan_split(
        &mut self,
        shared: &Shared<'_>,
        reader: &Reader<'_>,
        skeleton: &Skeleton<'_>,
        extent: Extent,
    ) -> Result<UnitSummary> {
        let (units, mut summary) = (&shared.units, UnitSummary::default());
        let (mut open, mut known) = std::mem::take(&mut self.dwos);
        units.program.with_split_unit(skeleton, &mut open, |(unit, sections), types| {
            let mut split = units.open(reader.id, (unit, unit.bytes(&sections)), sections)?;
            let id = split.dwo_id();
            if id != Some(skeleton.dwo_id) {
                return Ok(id);
            }
            let (type_names, beside) = match types {
                SplitTypes::Beside { dwo, is_first } => {
                    let names =
                        known.get(dwo.file, || shared.split.names(units, &dwo.type_units()));
                    let beside = if is_first { dwo.type_units() } else { Vec::new() };
                    (names.as_ref().map_err(Error::clone)?, beside)
                }
                SplitTypes::InPackage => (shared.split.names_in_package(units)?, Vec::new()),
            };
            // Any number of skeletons may lead here.
            let sizes = beside.iter().map(|(own, _)| own.size as usize);
            units.program.budget.spend(unit.size as usize + sizes.sum::<usize>())?;
            (split.skeleton, split.type_names) = (Some(reader), Some(type_names));
            summary = self.scan_dies(shared, &split, extent)?;
            for unit in beside {
                self.scan_foreign(shared, unit, type_names, reader.id)?;
                summary.features |= self.walked.features;
            }
            Ok(id)
        })?;
        self.dwos = (open, known);
        Ok(summary)
    }

    /// Scans a `.dwo` file's type unit. Its entries are listed for the skeleton that led to it.
    fn scan_foreign(
        &mut self,
        shared: &Shared<'_>,
        (unit, sections): SplitUnit<'_>,
        type_names: &TypeNames,
        skeleton: UnitId,
    ) -> Result<()> {
        let UnitKind::Type { signature, .. } = unit.kind else { return Ok(()) };
        let id = shared.split.add(&shared.units, ForeignUnit { signature, unit, skeleton })?;
        let mut reader = shared.units.open(id, (unit, unit.bytes(&sections)), sections)?;
        reader.type_names = Some(type_names);
        self.walked.clear();
        self.walk(shared, &reader, names::rules(reader.language()), Extent::Names)?;
        self.walked.entries.entries.iter_mut().for_each(|entry| entry.unit = skeleton);
        self.sink.add(self.sequence, &mut self.walked.entries)
    }

    /// The second pass: scans a partial unit as a part of its first importer.
    pub fn scan_partial(
        &mut self,
        shared: &Shared<'_>,
        sequence: Sequence,
        id: UnitId,
        imports: &Imports,
        summaries: &[UnitSummary],
    ) -> Result<()> {
        let Some(owner) = imports.owner(id) else { return Ok(()) };
        let rules = names::rules(gimli::DwLang(summaries[owner.index()].language));
        self.walked.clear();
        self.walk(shared, &shared.units.open_listed(id)?, rules, Extent::Names)?;
        self.walked.entries.unit_size = shared.units.program.unit(owner).size;
        let entries = &mut self.walked.entries.entries;
        entries.iter_mut().filter(|entry| entry.unit == id).for_each(|entry| entry.unit = owner);

        // A breakpoint on an inline function must find the copies in every importer.
        let inline =
            Vec::from_iter(entries.iter().filter(|own| own.flags.contains(Flags::INLINE)).copied());
        if !inline.is_empty() {
            let budget = &shared.units.program.budget;
            let importers = imports.all(id, budget)?;
            budget.spend(importers.len().saturating_mul(size_of_val(&inline[..])))?;
            for unit in importers.into_iter().filter(|&unit| unit != owner) {
                entries.extend(inline.iter().map(|entry| Entry { unit, ..*entry }));
            }
        }
        let features = self.walked.features;
        self.summaries.push((id, UnitSummary { features, ..UnitSummary::default() }));
        self.sink.add(sequence, &mut self.walked.entries)
    }

    /// Finds the entries that the consumer looks for.
    fn walk(
        &mut self,
        Shared { units, options, scopes, hasher, .. }: &Shared<'_>,
        reader: &Reader<'_>,
        rules: &'static Rules,
        extent: Extent,
    ) -> Result<()> {
        let Worker { sink, walked, census, .. } = self;
        // A type unit is loaded along with others that refer to it, so its size says nothing.
        let size = if reader.unit.is_type() { u32::MAX } else { reader.unit.size };
        walked.entries.unit_size = size;
        if options.consumer != Consumer::Lldb {
            // Repeats can be skipped only where `reader.id` is the unit that will be listed.
            let is_own = reader.unit.origin == Origin::Main && !reader.is_partial();
            let ask: &mut dyn FnMut(u64) -> bool =
                &mut |digest| sink.has_better_copy(digest, reader.id, size);
            let is_repeat = (is_own && options.skip_repeats).then_some((hasher, ask));
            Walk { units, options, reader, rules, extent, is_repeat }.run(walked)?;
            if options.census {
                census.add_unit(reader, &walked.entries.entries)?;
            }
            resolve_parents(units, scopes, reader.id, rules, walked)
                .map_err(|e| reader.locate(e, 0))?;
        } else if reader.abbrevs.marks.contains(IMPORTS_UNIT) {
            // gdb's walk is also what finds the imports.
            Walk { units, options, reader, rules, extent: Extent::Scopes, is_repeat: None }
                .run(walked)?;
            walked.entries.clear();
            walked.in_order = 0;
        }
        if options.consumer != Consumer::Gdb {
            let found = dwarf5::walk(
                units,
                reader,
                options.consumer,
                walked.in_order,
                &mut walked.entries,
            )?;
            // Only a compile unit can be left out of a table for what this walk has found in it.
            if !reader.unit.is_type() {
                walked.features |= found;
            }
        }
        sink.inspect(&mut walked.entries, Details::new(units, reader))
    }
}
