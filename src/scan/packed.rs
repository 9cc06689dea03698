//! Scans units as they are inflated.
//!
//! This gives up at anything unusual: a reference to another unit, which
//! may be gone or yet to come, and any fault. The whole scan then has the say.

use super::attrs::Slot;
use super::catalog::Arena;
use super::schedule::Turn;
use super::units::{MetAbbrevs, Units};
use super::worker::Worker;
use super::{Scan, ScanOptions, Sink, conclude};
use crate::dwarf::{Aranges, Program};

/// As [`scan`](super::scan), for a program that is packed. It learns its units.
pub fn while_inflating<S: Sink>(
    program: &mut Program<'_>,
    facts: ScanOptions,
    new_sink: impl Fn(usize) -> S,
) -> Option<Scan<S>> {
    let packed = program.packed.as_ref()?;
    let promised = Aranges::promised(program);
    let arena = Arena::new();
    // Without and with the attributes that give addresses.
    let units =
        [false, true].map(|wants_addresses| Units::new(program, &arena, facts, wants_addresses));
    let new_lane = |_| {
        let sink = new_sink(packed.size() / packed.threads());
        (Worker::new(sink, &arena), <[MetAbbrevs; 2]>::default())
    };
    let mut lanes = Vec::from_iter((0..packed.threads()).map(new_lane));
    let found = packed.for_each_unit(&mut lanes, |(worker, met), id, unit, bytes| {
        let wants_addresses = !promised.contains(&unit.offset);
        let way = usize::from(wants_addresses);
        let reader =
            units[way].open_lent(id, (unit, bytes), &mut met[way], &mut worker.catalog).ok()?;
        // These need the list of all units.
        (!reader.is_partial() && !reader.root.has(Slot::DwoName)).then_some(())?;
        worker.findings.turn = Turn::in_order(id);
        worker.survey(&units[way], &reader, wants_addresses).ok()
    })?;
    let mut workers = Vec::from_iter(lanes.into_iter().map(|(worker, _)| worker));
    drop(units);

    program.learn_units(found);
    let aranges = Aranges::read(program);
    // gdb drops all sets from the first that names no unit.
    let foreseen = program.units.iter().map(|unit| promised.contains(&unit.offset));
    foreseen.eq(aranges.covers.iter().copied()).then_some(())?;
    let mut reports =
        Vec::from_iter(workers.iter_mut().flat_map(|worker| worker.reports.drain(..)));
    reports.sort_unstable_by_key(|report| report.unit);
    conclude(Units::new(program, &arena, facts, false), aranges, reports, workers).ok()
}
