//! The third stage: from units to entries.
//!
//! Units are walked in parallel. No DIE is kept, and no qualified name is built: an entry is a
//! local name and a parent. Each thread hands a unit's entries to its own [`Sink`].
//!
//! Whole units come first, because only their imports tell whom a partial unit's entries
//! belong to, and in which language.

mod abbrev;
mod abbrevs;
mod addresses;
mod attrs;
mod catalog;
mod census;
mod cursor;
mod describe;
mod entry;
mod field;
mod foreign;
mod form;
mod head;
mod hop;
mod imports;
mod inlined;
mod locations;
mod mold;
mod packed;
mod parents;
mod plan;
mod reader;
mod role;
mod schedule;
mod skip;
mod standard;
mod step;
mod strings;
mod units;
mod walk;
mod worker;

use gimli::DwLang;
use hashbrown::HashMap;

use self::catalog::Arena;
pub use self::census::{Census, Effort, Tally};
pub use self::entry::{DieRef, Entry, EntryId, Flags, Text, UnitEntries};
pub use self::foreign::ForeignUnit;
pub use self::imports::Imports;
pub use self::inlined::InlinedCopies;
pub use self::packed::while_inflating;
pub use self::schedule::Turn;
use self::schedule::for_each_unit;
use self::units::Units;
use self::worker::{Report, Worker};
use crate::dwarf::{Aranges, Origin, Program, Unit, UnitId, UnitRanges};
use crate::error::Result;

/// What a run wants to know. A fact that nobody wants is not read.
#[derive(Clone, Copy)]
pub struct ScanOptions {
    pub consumer: Consumer,
    /// [`Entry::definition`]
    pub definitions: bool,
    /// Every copy of a definition. Without this, one that an earlier unit has may be left out.
    pub repeats: bool,
    /// The entries of split type units. Without this they are an error.
    pub foreign_units: bool,
    /// The names by which gdb knows some things of C++ outside their scopes, such as `asm` labels.
    pub labels: bool,
    /// An entry for each function that a unit has inlined from another.
    pub lto_copies: bool,
    /// What to mark with [`Flags::SOUGHT`].
    pub sought: Option<Sought>,
    /// Whether to look at each name, and take an empty one for none as gdb does. That is a cache
    /// miss for each DIE, and compilers leave empty names out.
    pub checks_names: bool,
    /// [`UnitInfo::census`]
    pub census: bool,
}

/// What only a DIE can tell, and no entry holds.
#[derive(Clone, Copy)]
pub enum Sought {
    /// By its [`text_digest`](crate::dwarf::text_digest).
    LinkageName(u64),
    Address(u64),
}

impl ScanOptions {
    /// No more than the entries.
    pub const fn for_consumer(consumer: Consumer) -> ScanOptions {
        ScanOptions {
            consumer,
            definitions: false,
            repeats: true,
            foreign_units: false,
            labels: false,
            lto_copies: false,
            sought: None,
            checks_names: false,
            census: false,
        }
    }
}

/// Whose entries to find.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    Gdb,
    /// Those of DWARF 5, with their names as written and their lexical parents.
    Lldb,
    /// gdb's, and without parents those that only lldb needs.
    Both,
}

/// Takes the entries that one thread finds.
pub trait Sink: Send {
    fn add(&mut self, findings: &UnitEntries) -> Result<()>;
}

pub struct Scan<S> {
    pub sinks: Vec<S>,
    pub units: UnitInfo,
}

/// What the scan learned about units as a whole.
pub struct UnitInfo {
    /// Each unit's language. Zero if it names none, and for a partial unit.
    pub languages: Vec<DwLang>,
    /// Each unit's source file. Empty for a type unit or a partial one.
    pub sources: Vec<Vec<u8>>,
    pub is_partial: Vec<bool>,
    /// The addresses of the units that `.debug_aranges` does not cover, in the units' order.
    pub from_dies: Vec<UnitRanges>,
    pub aranges: Aranges,
    /// Whether a unit can refer to another by offset. With type units, some gdbs crash on that.
    pub has_cross_references: bool,
    /// Whether a class's name leaves out a value among its template arguments. gdb 18 can crash on
    /// that, unless the index tells it the language of `main`.
    pub has_unnamed_values: bool,
    /// For each compile unit, whether lldb would miss something in it with any table that lists it. Only a
    /// scan for lldb's entries tells.
    pub lldb_must_scan: Vec<bool>,
    /// For each skeleton, its other half.
    split: HashMap<UnitId, Unit>,
    pub imports: Imports,
    pub inlined: InlinedCopies,
    pub census: Census,
    /// The type units of `.dwo` files. Their ids follow the program's units'.
    pub foreign: Vec<ForeignUnit>,
    /// Whether a `.dwp` package has type units. gdb does not search those, so they get no entries.
    pub has_packaged_types: bool,
}

impl UnitInfo {
    /// Whether a table for lldb must leave the unit out: see [`UnitInfo::lldb_must_scan`].
    pub fn is_left_to_lldb(&self, unit: UnitId) -> bool {
        self.lldb_must_scan.get(unit.index()) == Some(&true)
    }

    /// The unit that holds the DIEs which are said to lie in `id`.
    pub fn holder<'a>(&'a self, program: &'a Program<'_>, id: UnitId) -> &'a Unit {
        match id.index().checked_sub(program.units.len()) {
            Some(foreign) => &self.foreign[foreign].unit,
            None => self.split.get(&id).unwrap_or(program.unit(id)),
        }
    }
}

/// `new_sink` is told about how many bytes of DWARF its sink will get.
pub fn scan<S: Sink>(
    program: &Program<'_>,
    facts: ScanOptions,
    new_sink: impl Fn(usize) -> S + Sync,
) -> Result<Scan<S>> {
    // A packed program gets here only if its first scan was not enough.
    let unpacked = program.unpacked()?;
    let program = unpacked.as_ref().unwrap_or(program);
    let threads = rayon::current_num_threads().min(program.units.len()).max(1);
    let share = program.units.iter().map(|unit| unit.size as usize).sum::<usize>() / threads;
    let arena = Arena::new();
    let mut workers = Vec::from_iter((0..threads).map(|_| Worker::new(new_sink(share), &arena)));
    let covers = Aranges::covered(program);
    let units =
        Units::new(program, &arena, facts, covers[..program.own_units().len()].contains(&false));
    let (reports, aranges) =
        rayon::join(|| survey(&units, &covers, &mut workers), || Aranges::read(program));
    conclude(units, aranges, reports?, workers)
}

/// The second pass, through the partial units, and the sum of both.
fn conclude<'p, 'a: 'p, S: Sink>(
    units: Units<'p>,
    aranges: Aranges,
    mut reports: Vec<Report>,
    mut workers: Vec<Worker<'a, S>>,
) -> Result<Scan<S>> {
    let program = units.program;
    let languages: Vec<DwLang> = reports.iter().map(|report| report.language).collect();
    let is_partial: Vec<bool> = reports.iter().map(|report| report.is_partial).collect();

    let imports: Vec<_> = reports.iter_mut().map(|r| std::mem::take(&mut r.imports)).collect();
    let imports = Imports::new(&is_partial, &imports);
    let imported: Vec<UnitId> =
        program.unit_ids().filter(|&id| imports.owner(id).is_some()).collect();
    for_each_unit(program, 1, &imported, &mut workers, |worker, turn, id| {
        worker.findings.turn = turn;
        worker.partial_unit(&units, id, &imports, &languages)
    })?;

    let from_dies = (reports.iter_mut().filter(|report| !report.addresses.is_empty()))
        .map(|report| UnitRanges {
            unit: report.unit,
            ranges: std::mem::take(&mut report.addresses),
        })
        .collect();
    let mut lldb_must_scan = vec![false; program.own_units().len()];
    for unit in workers.iter().flat_map(|worker| &worker.lldb_must_scan) {
        lldb_must_scan.get_mut(unit.index()).into_iter().for_each(|must| *must = true);
    }
    let facts = UnitInfo {
        lldb_must_scan,
        languages,
        is_partial,
        from_dies,
        aranges,
        has_cross_references: reports.iter().any(|report| report.has_cross_references),
        has_unnamed_values: workers.iter().any(|worker| worker.has_unnamed_values),
        split: reports.iter().filter_map(|report| Some((report.unit, report.split?))).collect(),
        imports,
        inlined: InlinedCopies::new(workers.iter_mut().flat_map(|worker| worker.inlined.drain(..))),
        census: Census::sum(workers.iter_mut().map(|worker| std::mem::take(&mut worker.census))),
        foreign: units.foreign.take(),
        has_packaged_types: !units.packaged_type_names()?.is_empty(),
        sources: reports.into_iter().map(|report| report.source).collect(),
    };
    Ok(Scan { sinks: workers.into_iter().map(|worker| worker.sink).collect(), units: facts })
}

/// The first pass, which returns a report for each unit. A dwz common file serves many programs, so
/// only the units that this one imports are read.
fn survey<'p, S: Sink>(
    units: &Units<'p>,
    covers: &[bool],
    workers: &mut [Worker<'p, S>],
) -> Result<Vec<Report>> {
    let program = units.program;
    let mut reports: Vec<Report> = program.unit_ids().map(Report::unread).collect();
    // Beside type units, any unit's references count: see `UnitInfo::has_cross_references`.
    let can_wait = program.type_units().is_empty();
    let mut waits: Vec<bool> =
        program.units.iter().map(|unit| can_wait && unit.origin == Origin::Supplement).collect();
    let mut round: Vec<UnitId> = program.unit_ids().filter(|id| !waits[id.index()]).collect();
    while !round.is_empty() {
        for_each_unit(program, 0, &round, workers, |worker, turn, id| {
            worker.findings.turn = turn;
            let reader = units.open(id, &mut worker.catalog)?;
            worker.survey(units, &reader, !covers[id.index()])
        })?;
        round.clear();
        for report in workers.iter_mut().flat_map(|worker| worker.reports.drain(..)) {
            let at = report.unit.index();
            round.extend(report.imports.iter().filter(|id| std::mem::take(&mut waits[id.index()])));
            reports[at] = report;
        }
        round.sort_unstable();
    }
    Ok(reports)
}
