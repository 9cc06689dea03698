//! Runs the walks over all of a program's units, on all threads.
//!
//! There are two passes. The first scans the whole units, and finds which partial units each
//! imports. The second scans those, since only an importer tells in which language a partial unit
//! is and for which unit its entries are listed.

mod schedule;
mod split;
mod streamed;
mod worker;

pub use self::schedule::Sequence;
use self::schedule::for_each_unit;
pub use self::worker::Sink;
use self::worker::{Shared, Worker};
use super::census::Census;
use super::imports::Imports;
use super::options::ScanOptions;
use super::unit_info::{UnitInfo, UnitSummary};
use crate::compat::Features;
use crate::die::Arena;
use crate::dwarf::{Aranges, Origin, Program, UnitId, UnitRanges};
use crate::error::Result;
use crate::util::timer::Timer;

/// Scans all units. Each thread gets a sink from `new_sink`, which is told how many bytes of DWARF
/// to expect.
pub fn scan<S: Sink>(
    program: &mut Program<'_>,
    options: ScanOptions,
    new_sink: impl Fn(usize) -> S,
) -> Result<(Vec<S>, UnitInfo)> {
    let _timer = Timer::start("scan");
    let streamed = streamed::first_pass(program, options, &new_sink);
    if streamed.is_none() {
        program.inflate_units()?;
    }
    log::info!("{} units", program.units.len());
    let arena = Arena::new();
    let shared = Shared::new(program, &arena, options);
    let (mut workers, aranges) = match streamed {
        Some(done) => done,
        None => first_pass(&shared, new_sink)?,
    };

    // A unit that was not scanned is a partial one that nothing imports.
    let unscanned = UnitSummary { features: Features::PARTIAL_UNIT, ..UnitSummary::default() };
    let mut units = vec![unscanned; program.units.len()];
    for (id, summary) in workers.iter_mut().flat_map(|worker| worker.summaries.drain(..)) {
        units[id.index()] = summary;
    }
    let imports = Imports::new(
        units.iter().map(|unit| unit.features.contains(Features::PARTIAL_UNIT)).collect(),
        &Vec::from_iter(units.iter_mut().map(|unit| std::mem::take(&mut unit.imports))),
    );
    let imported = Vec::from_iter(program.unit_ids().filter(|&id| imports.owner(id).is_some()));
    for_each_unit(program, 1, &imported, &mut workers, |worker, sequence, id| {
        worker.scan_partial(&shared, sequence, id, &imports, &units)
    })?;
    for (id, summary) in workers.iter_mut().flat_map(|worker| worker.summaries.drain(..)) {
        units[id.index()].features |= summary.features;
    }
    program.release_units();

    let from_dies = (program.unit_ids().zip(&mut units))
        .filter(|(_, summary)| !summary.addresses.is_empty())
        .map(|(unit, summary)| UnitRanges { unit, ranges: std::mem::take(&mut summary.addresses) })
        .collect();
    let of_units = units.iter().map(|unit| unit.features).collect::<Features>();
    let features = of_units | Features::of(program) | shared.split.features(&shared.units)?;
    let census = Census::sum(workers.iter_mut().map(|worker| std::mem::take(&mut worker.census)));
    let foreign = shared.split.into_foreign_units();
    let sinks = workers.into_iter().map(|worker| worker.sink).collect();
    Ok((sinks, UnitInfo { units, features, aranges, from_dies, imports, foreign, census }))
}

/// The first pass over a program whose units are all in memory. `.debug_aranges` is read meanwhile.
fn first_pass<S: Sink>(
    shared: &Shared<'_>,
    new_sink: impl Fn(usize) -> S,
) -> Result<(Vec<Worker<S>>, Aranges)> {
    let program = shared.units.program;
    let threads = rayon::current_num_threads().min(program.units.len()).max(1);
    let share = program.units.iter().map(|unit| unit.size as usize).sum::<usize>() / threads;
    let mut workers = Vec::from_iter((0..threads).map(|_| Worker::new(new_sink(share))));
    let covered = Aranges::covered(program);
    let scan = || {
        // A dwz common file serves many programs, so its units wait until one of ours imports them.
        // Beside type units they cannot: `Features::CROSS_REFERENCES` then counts for any unit.
        let can_wait = program.type_units().is_empty();
        let waits = |id: UnitId| can_wait && program.unit(id).origin == Origin::Supplement;
        let mut is_waiting = Vec::from_iter(program.unit_ids().map(waits));
        let mut round = Vec::from_iter(program.unit_ids().filter(|&id| !waits(id)));
        while !round.is_empty() {
            let known = Vec::from_iter(workers.iter().map(|worker| worker.summaries.len()));
            for_each_unit(program, 0, &round, &mut workers, |worker, sequence, id| {
                worker.scan(shared, sequence, &shared.units.open_listed(id)?, !covered[id.index()])
            })?;
            let new =
                workers.iter().zip(known).flat_map(|(worker, known)| &worker.summaries[known..]);
            let imports = new.flat_map(|(_, summary)| &summary.imports);
            round =
                imports.filter(|id| std::mem::take(&mut is_waiting[id.index()])).copied().collect();
            round.sort_unstable();
        }
        Ok(())
    };
    let (scanned, aranges): (Result<()>, _) = rayon::join(scan, || Aranges::read(program));
    scanned.map(|()| (workers, aranges))
}
