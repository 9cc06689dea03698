//! Hands units to threads.
//!
//! Which thread gets a unit is left to chance, and yet the index must not be. So units are cut into
//! batches whose order depends only on the input, and each unit's entries carry their batch's
//! [`Sequence`].

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::dwarf::{Program, UnitId, could_be_streamed};
use crate::error::Result;
use crate::util::pieces::starts;

/// Small units are taken in runs of about this many bytes.
const BATCH: u64 = 128 << 10;

/// A batch's place in the order in which batches are handed out.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence {
    pass: u8,
    batch: u32,
}

impl Sequence {
    /// Where all units are handed out in their own order.
    pub fn in_order(unit: UnitId) -> Sequence {
        Sequence { pass: 0, batch: unit.0 }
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
    work: impl Fn(&mut W, Sequence, UnitId) -> Result<()> + Sync,
) -> Result<()> {
    let batches = batches(program, units);
    let shares = shares(batches.iter().map(|batch| size(program, batch)), workers.len());
    let next = AtomicUsize::new(0);
    let first_failure = AtomicU32::new(u32::MAX);
    let run = |worker: &mut W| {
        let mut failure = None;
        let taken = std::iter::from_fn(|| shares.get(next.fetch_add(1, Relaxed)).cloned());
        for number in taken.flatten() {
            for &unit in
                batches[number].iter().take_while(|unit| unit.0 < first_failure.load(Relaxed))
            {
                if let Err(error) = work(worker, Sequence { pass, batch: number as u32 }, unit) {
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
/// Streamed units can only be taken in order. So are any that could have been streamed, since
/// compression must not change the index.
fn batches<'u>(program: &Program<'_>, mut units: &'u [UnitId]) -> Vec<&'u [UnitId]> {
    let size = |batch: &[UnitId]| size(program, batch);
    let largest = units.chunks(1).map(size).max().unwrap_or(0);
    let (large, keeps_order) = (size(units) / 256, could_be_streamed(size(units), largest));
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

/// The numbers of the batches that a thread takes at a time. Neighbouring units have the most in
/// common, and a thread drops only the repeats that it meets itself. So shares start large, and
/// shrink so that all threads end together. They ascend, since the merge needs each thread to take
/// its batches in order.
fn shares(sizes: impl Iterator<Item = u64>, threads: usize) -> Vec<Range<usize>> {
    let (starts, mut shares, mut first) = (starts(sizes), Vec::new(), 0);
    while let [start, ref ends @ ..] = starts[first..]
        && let Some(last) = ends.last()
    {
        let size = (last - start) / (2 * threads as u64);
        let count = ends.partition_point(|end| end - start <= size).max(1);
        shares.push(first..first + count);
        first += count;
    }
    shares
}

fn size(program: &Program<'_>, units: &[UnitId]) -> u64 {
    units.iter().map(|&id| u64::from(program.unit(id).size)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_the_batches_in_order_and_shrink_to_one() {
        assert!(shares([].into_iter(), 2).is_empty());
        assert_eq!(shares([90, 1, 1, 8].into_iter(), 2), [0..1, 1..3, 3..4]);
        let even = shares([5; 16].into_iter(), 2);
        assert_eq!(even[..4], [0..4, 4..7, 7..9, 9..10]);
        assert_eq!(even[4..], Vec::from_iter((10..16).map(|at| at..at + 1)));
    }
}
