//! The first pass over units that are scanned as they are inflated, and then forgotten.
//!
//! It gives up at any fault, and at anything that needs another unit, which may be gone or yet to
//! come. The section is then inflated whole and scanned again, and that scan reports any error.

use super::schedule::Sequence;
use super::worker::{Shared, Sink, Worker};
use crate::die::Arena;
use crate::dwarf::{Aranges, Origin, Program};
use crate::scan::options::ScanOptions;

/// `None` if the program is not streamed, or if this has given up. Otherwise it now knows its
/// units.
pub fn first_pass<S: Sink>(
    program: &mut Program<'_>,
    options: ScanOptions,
    new_sink: impl Fn(usize) -> S,
) -> Option<(Vec<Worker<S>>, Aranges)> {
    let stream = program.stream.as_ref().filter(|_| program.units.is_empty())?;
    let (promised, arena) = (Aranges::promised(program), Arena::new());
    let shared = Shared::new(program, &arena, options);
    let new_worker = |_| Worker::new(new_sink(stream.size() / stream.threads()));
    let mut workers = Vec::from_iter((0..stream.threads()).map(new_worker));
    let units = stream.for_each_unit(&mut workers, |worker, id, unit, bytes| {
        let reader = shared.units.open(id, (unit, bytes), program.sections(Origin::Main)).ok()?;
        if reader.is_partial() || reader.root_number(gimli::DW_AT_dwo_name).is_some() {
            return None;
        }
        worker.scan(&shared, Sequence::in_order(id), &reader, !promised.contains(&unit.offset)).ok()
    })?;
    drop(shared);

    program.set_units(units);
    let aranges = Aranges::read(program);
    // gdb drops all sets of `.debug_aranges` from the first that names no unit.
    let foreseen = program.units.iter().map(|unit| promised.contains(&unit.offset));
    foreseen.eq(aranges.covers.iter().copied()).then_some((workers, aranges))
}
