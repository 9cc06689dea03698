//! Joins the shards' entries, once it is known which of their nodes are one name.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::records::EntryCell;
use super::shard::Part;
use super::{Entry, Policy};
use crate::util::group::group;
use crate::util::pieces::{runs, split_by, starts};

/// The number of entries that a thread sorts at a time.
const RUN: usize = 8192;

/// See [`Table`](super::Table).
pub struct Entries {
    pub entries: Vec<Entry>,
    pub starts: Vec<u32>,
    pub definitions: Vec<u64>,
}

/// A part, and what the merge has found out about it.
struct Share<'p> {
    part: &'p Part,
    /// For each node.
    names: &'p [u32],
    /// For each entry, whether an earlier copy of the same definition stands for it.
    repeats: Vec<bool>,
}

impl Share<'_> {
    fn name_of(&self, entry: u32) -> usize {
        self.names[self.part.owners[entry as usize].0 as usize] as usize
    }

    /// The places in the part of the entries that stay, and their nodes.
    fn kept(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.part.owners.iter().zip(&self.repeats).enumerate();
        all.filter(|(_, (_, is_repeat))| !**is_repeat).map(|(at, (node, _))| (at, node.0 as usize))
    }

    /// How many entries each node keeps.
    fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.names.len()];
        self.kept().for_each(|(_, node)| counts[node] += 1);
        counts
    }
}

/// Sorts the entries that the policy keeps by name. `name_of` has the name of each part's nodes.
pub fn merge(parts: &[Part], name_of: &[Vec<u32>], names: usize, policy: Policy) -> Entries {
    let mut shares: Vec<_> = (parts.iter().zip(name_of))
        .map(|(part, names)| Share { part, names, repeats: vec![false; part.entries.len()] })
        .collect();
    if policy == Policy::Precise {
        mark_repeats(&mut shares);
    }
    let (mut entries, starts) = by_name(&shares, names);

    let runs = runs(starts.array_windows().map(|[start, end]| (end - start) as usize), RUN);
    let bounds: Vec<_> = runs.into_iter().map(|names| &starts[names.start..=names.end]).collect();
    let lengths = bounds.iter().map(|run| (run[run.len() - 1] - run[0]) as usize);
    split_by(&mut entries, lengths).into_par_iter().zip(bounds).with_max_len(4).for_each(
        |(piece, run)| {
            for [start, end] in run.array_windows() {
                piece[(start - run[0]) as usize..(end - run[0]) as usize].sort_by_key(Entry::order);
            }
        },
    );

    let is_wanted = policy == Policy::Complete && parts.iter().any(|p| !p.definitions.is_empty());
    let definitions = if is_wanted { definitions(&shares, &entries, &starts) } else { Vec::new() };
    Entries { entries, starts, definitions }
}

/// A shard has dropped its own repeats, but not another's, nor those under another string offset.
fn mark_repeats(shares: &mut [Share<'_>]) {
    let hasher = RandomState::default();
    // A digest, the number of a part, and a place among its entries.
    let mut all: Vec<(u64, u32, u32)> = Vec::new();
    for (share, number) in shares.iter().zip(0..) {
        all.par_extend(share.part.definitions.par_iter().map(|&(at, definition)| {
            let entry = &share.part.entries[at as usize];
            let class = (share.name_of(at) as u32, entry.tag(), entry.flags());
            (hasher.hash_one((definition, class)), number, at)
        }));
    }
    let copies = group(all.len(), |item| all[item].0, |a, b| all[a].0 == all[b].0);
    let position = |item: u32| {
        let (_, number, at) = all[item as usize];
        shares[number as usize].part.entries[at as usize].position()
    };
    let earliest: Vec<_> = copies.firsts.into_iter().map(AtomicU32::new).collect();
    copies.group_of.par_iter().zip(0..all.len() as u32).for_each(|(&copy, item)| {
        let earlier = |kept| (kept != item && position(item) < position(kept)).then_some(item);
        let _ = earliest[copy as usize].try_update(Relaxed, Relaxed, earlier);
    });

    let firsts = starts(shares.iter().map(|share| share.part.definitions.len() as u32));
    shares.par_iter_mut().zip(firsts).for_each(|(share, first): (_, u32)| {
        for (&(at, _), item) in share.part.definitions.iter().zip(first..) {
            let kept = &earliest[copies.group_of[item as usize] as usize];
            share.repeats[at as usize] = kept.load(Relaxed) != item;
        }
    });
}

/// The entries, and where each name's start. Each node gets a piece of its name's place, so that
/// the parts can deal out their entries side by side.
fn by_name(shares: &[Share<'_>], names: usize) -> (Vec<Entry>, Vec<u32>) {
    // Each node's count turns into the start of its piece: first within its name's, then among all.
    let mut places: Vec<Vec<u32>> = shares.par_iter().map(Share::counts).collect();
    let mut totals = vec![0u32; names];
    for (share, counts) in shares.iter().zip(&mut places) {
        for (&name, count) in share.names.iter().zip(counts) {
            let total = &mut totals[name as usize];
            (*count, *total) = (*total, *total + *count);
        }
    }
    let name_starts = starts(totals.into_iter());

    let count = name_starts[names] as usize;
    let cells: Vec<_> = (0..count).into_par_iter().map(|_| EntryCell::default()).collect();
    (shares, places).into_par_iter().for_each(|(share, mut places)| {
        let nodes = places.iter_mut().zip(share.names);
        nodes.for_each(|(place, &name)| *place += name_starts[name as usize]);
        for (at, node) in share.kept() {
            cells[places[node] as usize].set(share.part.entries[at]);
            places[node] += 1;
        }
    });
    (cells.into_iter().map(EntryCell::into_inner).collect(), name_starts)
}

fn definitions(shares: &[Share<'_>], entries: &[Entry], starts: &[u32]) -> Vec<u64> {
    let find = |share: &Share<'_>| -> Vec<(usize, u64)> {
        let place = |&(at, definition): &(u32, u64)| {
            let (name, order) = (share.name_of(at), share.part.entries[at as usize].order());
            let (start, end) = (starts[name] as usize, starts[name + 1] as usize);
            (start + entries[start..end].partition_point(|own| own.order() < order), definition)
        };
        share.part.definitions.iter().map(place).collect()
    };
    let mut definitions = vec![0; entries.len()];
    let found: Vec<_> = shares.par_iter().map(find).collect();
    found.into_iter().flatten().for_each(|(at, definition)| definitions[at] = definition);
    definitions
}
