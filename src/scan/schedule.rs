//! Hands units to threads.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::dwarf::{Program, UnitId, could_be_packed};
use crate::error::Result;

/// Small units are taken in runs of about this many bytes.
const BATCH: u64 = 128 << 10;

/// A place in the order in which units are handed out. That is the same for any number of threads.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pass: u8,
    batch: u32,
}

impl Turn {
    /// Where all units are handed out in their own order.
    pub fn in_order(unit: UnitId) -> Turn {
        Turn { pass: 0, batch: unit.0 }
    }
}

/// Calls `work` for each of `units`, on one thread per worker.
///
/// If several fail, the error is the first one's, whichever thread met it.
pub fn for_each_unit<W: Send>(
    program: &Program<'_>,
    pass: u8,
    units: &[UnitId],
    workers: &mut [W],
    work: impl Fn(&mut W, Turn, UnitId) -> Result<()> + Sync,
) -> Result<()> {
    let batches = batches(program, units);
    let next = AtomicUsize::new(0);
    let first_failure = AtomicU32::new(u32::MAX);
    let run = |worker: &mut W| {
        let mut failure = None;
        while let number = next.fetch_add(1, Relaxed)
            && let Some(batch) = batches.get(number)
        {
            for &unit in batch.iter().take_while(|unit| unit.0 < first_failure.load(Relaxed)) {
                if let Err(error) = work(worker, Turn { pass, batch: number as u32 }, unit) {
                    first_failure.fetch_min(unit.0, Relaxed);
                    failure = Some((unit, error));
                }
            }
        }
        failure
    };
    let failures = workers.par_iter_mut().with_max_len(1).filter_map(run);
    failures.min_by_key(|&(unit, _)| unit).map_or(Ok(()), |(_, error)| Err(error))
}

/// Units that could keep one thread busy after the others have finished come first. The rest
/// keep their order, in which the first copy of a definition is the one to keep.
///
/// Packed units can only be taken in order. So are any that could have been packed, or compression
/// would have a say in the index.
fn batches<'u>(program: &Program<'_>, mut units: &'u [UnitId]) -> Vec<&'u [UnitId]> {
    let size =
        |batch: &[UnitId]| batch.iter().map(|&id| u64::from(program.unit(id).size)).sum::<u64>();
    let largest = units.chunks(1).map(size).max().unwrap_or(0);
    let (large, keeps_order) = (size(units) / 256, could_be_packed(size(units), largest));
    let mut batches = Vec::new();
    while !units.is_empty() {
        let mut bytes = 0;
        let full = units.iter().position(|&id| {
            bytes += size(&[id]);
            bytes >= BATCH.min(large)
        });
        let batch;
        (batch, units) = units.split_at(full.map_or(units.len(), |last| last + 1));
        batches.push(batch);
    }
    if !keeps_order {
        batches.sort_by_cached_key(|batch| std::cmp::Reverse(size(batch) / (2 * large).max(1)));
    }
    batches
}
