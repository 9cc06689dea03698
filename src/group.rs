//! Divides a list: into groups of equal items, in parallel and without locks, or into pieces
//! for threads to take.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::cache::prefetch;

/// A list's items, divided into groups of equal ones.
///
/// Groups are numbered in the order of their first items, so neither the hashes nor the
/// threads have a say in the result.
pub struct Groups {
    /// Each item's group.
    pub group_of: Vec<u32>,
    /// Each group's first item.
    pub firsts: Vec<u32>,
}

const EMPTY: u64 = u64::MAX;
/// The number of items whose slots are prefetched together.
const BATCH: usize = 64;

/// Groups the items `0..count`, of which there must be fewer than 2^31.
pub fn group(
    count: usize,
    hash: impl Fn(usize) -> u64 + Sync,
    equal: impl Fn(usize, usize) -> bool + Sync,
) -> Groups {
    // A slot holds half of a hash above an item's number. Equal items meet in one slot, where
    // `fetch_min` leaves the first of them.
    let size = (count + count / 2 + 1).next_power_of_two();
    let slots: Vec<AtomicU64> = (0..size).into_par_iter().map(|_| AtomicU64::new(EMPTY)).collect();
    let first_slot = |hash: u64| hash as usize & (size - 1);
    let claim = |item: usize, hash: u64| {
        let mine = (hash & !0xffff_ffff) | item as u64;
        let mut at = first_slot(hash);
        while let Err(theirs) = match slots[at].load(Relaxed) {
            EMPTY => slots[at].compare_exchange(EMPTY, mine, Relaxed, Relaxed),
            theirs => Err(theirs),
        } {
            if theirs >> 32 == mine >> 32 && equal(item, theirs as u32 as usize) {
                if mine < theirs {
                    slots[at].fetch_min(mine, Relaxed);
                }
                break;
            }
            at = (at + 1) & (size - 1);
        }
        at as u32
    };
    let mut group_of = vec![0; count];
    group_of.par_chunks_mut(BATCH).enumerate().for_each(|(number, homes)| {
        let items = number * BATCH..number * BATCH + homes.len();
        let mut hashes = [0; BATCH];
        for (place, item) in hashes.iter_mut().zip(items.clone()) {
            *place = hash(item);
            prefetch(&slots, first_slot(*place));
        }
        homes
            .iter_mut()
            .zip(items.zip(hashes))
            .for_each(|(home, (item, hash))| *home = claim(item, hash));
    });
    group_of.par_iter_mut().for_each(|home| *home = slots[*home as usize].load(Relaxed) as u32);

    let mut firsts = Vec::new();
    for item in 0..count {
        let first = group_of[item] as usize;
        if first == item {
            group_of[item] = firsts.len() as u32;
            firsts.push(item as u32);
        } else {
            group_of[item] = group_of[first];
        }
    }
    Groups { group_of, firsts }
}

/// Cuts `items` into pieces of these lengths, which threads can then fill side by side.
pub fn split_by<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| items.split_off_mut(..length).unwrap_or_default()).collect()
}

/// Joins the pieces, on all threads.
pub fn concat<T: Copy + Send + Sync>(pieces: Vec<Vec<T>>) -> Vec<T> {
    let Some(&blank) = pieces.iter().flatten().next() else { return Vec::new() };
    let mut whole: Vec<T> =
        rayon::iter::repeat_n(blank, pieces.iter().map(Vec::len).sum()).collect();
    let places = split_by(&mut whole, pieces.iter().map(Vec::len));
    places.into_par_iter().zip(pieces).for_each(|(place, piece)| place.copy_from_slice(&piece));
    whole
}

/// Cuts the numbers of some items into runs of about the same `weight`, for threads to take. A
/// few names have most of the entries.
pub fn runs(weights: impl Iterator<Item = usize>, weight: usize) -> Vec<Range<usize>> {
    let (mut runs, mut sum) = (Vec::<Range<usize>>::new(), 0);
    for (at, own) in weights.enumerate() {
        match runs.last_mut() {
            Some(run) if sum + own <= weight => (run.end, sum) = (at + 1, sum + own),
            _ => {
                runs.push(at..at + 1);
                sum = own;
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_item_gets_a_run_of_its_own() {
        assert_eq!(runs([0, 2, 2, 9, 1, 3, 1].into_iter(), 4), [0..3, 3..4, 4..6, 6..7]);
    }

    #[test]
    fn colliding_hashes_do_not_join_unequal_items() {
        let items = [7, 3, 7, 9, 3, 7];
        let groups = group(items.len(), |_| 0, |a, b| items[a] == items[b]);
        assert_eq!(groups.group_of, [0, 1, 0, 2, 1, 0]);
        assert_eq!(groups.firsts, [0, 1, 3]);
    }
}
