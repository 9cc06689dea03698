//! Joins the shards' entries into one list that is sorted by name, without the copies that are not
//! needed.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::records::{Entry, EntryCell};
use super::select::Selection;
use super::shard::{Definition, Part};
use crate::util::group::group;
use crate::util::pieces::{runs, split_by, starts};

/// The number of entries that a thread sorts at a time.
const RUN: usize = 8192;

/// See [`Table`](super::Table).
pub struct Sorted {
    pub entries: Vec<Entry>,
    pub starts: Vec<u32>,
    pub definitions: Vec<u64>,
}

/// A part, and what the merge has found out about it.
struct NamedPart<'p> {
    part: &'p Part,
    /// For each node.
    names: &'p [u32],
    /// For each entry, whether another copy of the same definition stands for it.
    repeats: Vec<bool>,
}

impl NamedPart<'_> {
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

/// Sorts the entries that the selection keeps by name. `name_of` has the name of each part's nodes.
pub fn sort(parts: &[Part], name_of: &[Vec<u32>], names: usize, selection: Selection) -> Sorted {
    let mut parts: Vec<_> = (parts.iter().zip(name_of))
        .map(|(part, names)| NamedPart { part, names, repeats: vec![false; part.entries.len()] })
        .collect();
    if selection == Selection::Fewest {
        mark_repeats(&mut parts);
    }
    let (mut entries, starts) = by_name(&parts, names);

    let runs = runs(starts.array_windows().map(|[start, end]| (end - start) as usize), RUN);
    let bounds: Vec<_> = runs.into_iter().map(|names| &starts[names.start..=names.end]).collect();
    let lengths = bounds.iter().map(|run| (run[run.len() - 1] - run[0]) as usize);
    split_by(&mut entries, lengths).into_par_iter().zip(bounds).with_max_len(4).for_each(
        |(piece, run)| {
            for [start, end] in run.array_windows() {
                piece[(start - run[0]) as usize..(end - run[0]) as usize]
                    .sort_by_key(|entry| entry.order());
            }
        },
    );

    let is_wanted =
        selection == Selection::Every && parts.iter().any(|own| !own.part.definitions.is_empty());
    let definitions = if is_wanted { definitions(&parts, &entries, &starts) } else { Vec::new() };
    Sorted { entries, starts, definitions }
}

/// A shard has dropped its own repeats, but not another's, nor those under another string offset.
fn mark_repeats(parts: &mut [NamedPart<'_>]) {
    let hasher = RandomState::default();
    // A digest, the number of a part, and a place among its definitions.
    let mut all: Vec<(u64, u32, u32)> = Vec::new();
    for (named, number) in parts.iter().zip(0..) {
        all.par_extend(named.part.definitions.par_iter().enumerate().map(|(at, own)| {
            let entry = &named.part.entries[own.entry as usize];
            let key = Selection::Fewest.copy_key(entry.tag(), entry.flags(), own.digest);
            (hasher.hash_one((named.name_of(own.entry) as u32, key)), number, at as u32)
        }));
    }
    let copies = group(all.len(), |item| all[item].0, |a, b| all[a].0 == all[b].0);
    let rank_of = |item: u32| {
        let (_, number, at) = all[item as usize];
        let part = parts[number as usize].part;
        let Definition { entry, rank, .. } = part.definitions[at as usize];
        (rank, part.entries[entry as usize].die())
    };
    let best: Vec<_> = copies.firsts.into_iter().map(AtomicU32::new).collect();
    copies.group_of.par_iter().zip(0..all.len() as u32).for_each(|(&copy, item)| {
        let better = |kept| (kept != item && rank_of(item) < rank_of(kept)).then_some(item);
        let _ = best[copy as usize].try_update(Relaxed, Relaxed, better);
    });

    let firsts = starts(parts.iter().map(|named| named.part.definitions.len() as u32));
    parts.par_iter_mut().zip(firsts).for_each(|(named, first): (_, u32)| {
        for (own, item) in named.part.definitions.iter().zip(first..) {
            let kept = &best[copies.group_of[item as usize] as usize];
            named.repeats[own.entry as usize] = kept.load(Relaxed) != item;
        }
    });
}

/// The entries, and where each name's start. Each node gets a piece of its name's place, so that
/// the parts can distribute their entries side by side.
fn by_name(parts: &[NamedPart<'_>], names: usize) -> (Vec<Entry>, Vec<u32>) {
    // Each node's count turns into the start of its piece: first within its name's, then among
    // all.
    let mut places: Vec<Vec<u32>> = parts.par_iter().map(NamedPart::counts).collect();
    let mut totals = vec![0u32; names];
    for (named, counts) in parts.iter().zip(&mut places) {
        for (&name, count) in named.names.iter().zip(counts) {
            let total = &mut totals[name as usize];
            (*count, *total) = (*total, *total + *count);
        }
    }
    let name_starts = starts(totals.into_iter());

    let count = name_starts[names] as usize;
    let cells: Vec<_> = (0..count).into_par_iter().map(|_| EntryCell::default()).collect();
    (parts, places).into_par_iter().for_each(|(named, mut places)| {
        let nodes = places.iter_mut().zip(named.names);
        nodes.for_each(|(place, &name)| *place += name_starts[name as usize]);
        for (at, node) in named.kept() {
            cells[places[node] as usize].set(named.part.entries[at]);
            places[node] += 1;
        }
    });
    (cells.into_iter().map(EntryCell::into_inner).collect(), name_starts)
}

fn definitions(parts: &[NamedPart<'_>], entries: &[Entry], starts: &[u32]) -> Vec<u64> {
    let find = |named: &NamedPart<'_>| -> Vec<(usize, u64)> {
        let place = |&Definition { entry: at, digest, .. }: &Definition| {
            let (name, order) = (named.name_of(at), named.part.entries[at as usize].order());
            let (start, end) = (starts[name] as usize, starts[name + 1] as usize);
            (start + entries[start..end].partition_point(|own| own.order() < order), digest)
        };
        named.part.definitions.iter().map(place).collect()
    };
    let mut definitions = vec![0; entries.len()];
    let found: Vec<_> = parts.par_iter().map(find).collect();
    found.into_iter().flatten().for_each(|(at, definition)| definitions[at] = definition);
    definitions
}
