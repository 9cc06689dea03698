//! Divides a list into groups of equal items, in parallel and without locks.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use crate::util::prefetch::prefetch;

/// A list's items, divided into groups of equal ones.
///
/// Groups are numbered in the order of their first items, so the result depends neither on
/// the hashes nor on the threads.
pub struct Groups {
    /// Each item's group.
    pub group_of: Vec<u32>,
    /// Each group's first item.
    pub firsts: Vec<u32>,
}

/// The items of each group.
pub struct Members<T> {
    items: Vec<T>,
    /// Where each group's items start, and where the last one's end.
    starts: Vec<u32>,
}

/// For each item of some [`Groups`], the next one of its group.
pub struct Chains(Vec<AtomicU32>);

impl Groups {
    /// Links each group's items, on all threads. After the first they come in any order.
    pub fn chains(&self) -> Chains {
        let next = atomics(self.group_of.len(), |_| EMPTY);
        self.group_of.par_iter().enumerate().for_each(|(item, &group)| {
            let first = self.firsts[group as usize] as usize;
            if item != first {
                next[item].store(next[first].swap(item as u32, Relaxed), Relaxed);
            }
        });
        Chains(next)
    }
}

impl Chains {
    pub fn from(&self, first: u32) -> impl Iterator<Item = usize> + Clone {
        let next = |&item: &u32| Some(self.0[item as usize].load(Relaxed)).filter(|&n| n != EMPTY);
        std::iter::successors(Some(first), next).map(|item| item as usize)
    }
}

impl<T: Copy> Members<T> {
    /// Sorts the list into `count` groups. Within each group it keeps its order.
    pub fn new(list: &[T], group_of: &[u32], count: usize) -> Members<T> {
        // Each group's counter goes from its end to its start.
        let mut starts = vec![0u32; count + 1];
        group_of.iter().for_each(|&group| starts[group as usize] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = list.to_vec();
        for (&item, &group) in list.iter().zip(group_of).rev() {
            starts[group as usize] -= 1;
            items[starts[group as usize] as usize] = item;
        }
        Members { items, starts }
    }

    pub fn of(&self, group: u32) -> &[T] {
        let at = group as usize;
        &self.items[self.starts[at] as usize..self.starts[at + 1] as usize]
    }
}

const EMPTY: u32 = u32::MAX;
/// The number of items whose slots are prefetched together.
const BATCH: usize = 64;

/// Groups the items `0..count`, of which there must be fewer than 2^31.
pub fn group(
    count: usize,
    hash: impl Fn(usize) -> u64 + Sync,
    equal: impl Fn(usize, usize) -> bool + Sync,
) -> Groups {
    let mut group_of = link(count, hash, equal);
    // Whether an item is a first is hard to predict, so no branch depends on it.
    let (mut firsts, mut groups) = (vec![0; count], 0);
    for item in 0..count {
        let earlier = std::mem::replace(&mut group_of[item], groups as u32) as usize;
        group_of[item] = group_of[earlier];
        firsts[groups] = item as u32;
        groups += usize::from(earlier == item);
    }
    firsts.truncate(groups);
    Groups { group_of, firsts }
}

/// For each item an earlier one that is equal, or itself if there is none.
fn link(
    count: usize,
    hash: impl Fn(usize) -> u64 + Sync,
    equal: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<u32> {
    // A slot holds an item's number, and above that as much of its hash as fits. Equal items meet
    // in one slot, which the earlier of the two keeps.
    let (size, item_bits) = (2 * count, (count as u32 + 1).next_power_of_two() - 1);
    let (slots, links) = (atomics(size, |_| EMPTY), atomics(count, |item| item));
    let first_slot = |hash: u64| (((hash >> 32) * size as u64) >> 32) as usize;
    let claim = |item: usize, hash: u64| {
        let mine = hash as u32 & !item_bits | item as u32;
        let mut at = first_slot(hash);
        while let Err(theirs) = match slots[at].load(Relaxed) {
            EMPTY => slots[at].compare_exchange(EMPTY, mine, Relaxed, Relaxed),
            theirs => Err(theirs),
        } {
            if theirs ^ mine <= item_bits && equal(item, (theirs & item_bits) as usize) {
                let theirs =
                    if mine < theirs { slots[at].fetch_min(mine, Relaxed) } else { theirs };
                let later = &links[(mine.max(theirs) & item_bits) as usize];
                return later.store(mine.min(theirs) & item_bits, Relaxed);
            }
            at = if at + 1 == size { 0 } else { at + 1 };
        }
    };
    (0..count).into_par_iter().step_by(BATCH).for_each(|first| {
        let items = first..count.min(first + BATCH);
        let mut hashes = [0; BATCH];
        for (place, item) in hashes.iter_mut().zip(items.clone()) {
            *place = hash(item);
            prefetch(&slots, first_slot(*place));
        }
        items.zip(hashes).for_each(|(item, hash)| claim(item, hash));
    });
    links.into_iter().map(AtomicU32::into_inner).collect()
}

/// Groups items by their digests, which must be so good that unequal items never share one.
pub fn group_by_digest(digests: &[u64]) -> Groups {
    group(digests.len(), |at| digests[at], |a, b| digests[a] == digests[b])
}

/// Numbers that threads can set side by side, each at first a function of its place.
fn atomics(count: usize, first: impl Fn(u32) -> u32 + Sync) -> Vec<AtomicU32> {
    (0..count).into_par_iter().map(|at| AtomicU32::new(first(at as u32))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colliding_hashes_do_not_join_unequal_items() {
        let items = [7, 3, 7, 9, 3, 7];
        let groups = group(items.len(), |_| 0, |a, b| items[a] == items[b]);
        assert_eq!(groups.group_of, [0, 1, 0, 2, 1, 0]);
        assert_eq!(groups.firsts, [0, 1, 3]);
    }

    #[test]
    fn threads_and_hashes_do_not_change_the_groups() {
        let items: Vec<u64> = (0..50_000).map(|at| at * at % 9973).collect();
        let hash = |at: usize| items[at].wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let groups = group(items.len(), hash, |a, b| items[a] == items[b]);
        let members =
            Members::new(&Vec::from_iter(0..items.len()), &groups.group_of, groups.firsts.len());
        let mut expected = std::collections::BTreeMap::<_, Vec<_>>::new();
        (0..items.len()).for_each(|at| expected.entry(items[at]).or_default().push(at));
        let mut expected = Vec::from_iter(expected.into_values());
        expected.sort();
        let found = (0..groups.firsts.len() as u32).map(|group| members.of(group));
        assert_eq!(Vec::from_iter(found), expected);
        let chains = groups.chains();
        for (&first, expected) in groups.firsts.iter().zip(expected) {
            let mut found = Vec::from_iter(chains.from(first));
            found[1..].sort();
            assert_eq!(found, expected);
        }
    }
}
