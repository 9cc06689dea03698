//! Joins the shards' entries, once it is known which of their nodes are one name.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::shard::Part;
use super::{Entry, Policy};
use crate::cache::prefetch;
use crate::group::{group, runs, split_by};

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

    /// The entries that stay, each with its place in the part and its node.
    fn kept(&self) -> impl Iterator<Item = (usize, &Entry, usize)> {
        let all = self.part.entries.iter().zip(&self.part.owners).zip(&self.repeats).enumerate();
        all.filter(|(_, (_, is_repeat))| !**is_repeat)
            .map(|(at, ((entry, node), _))| (at, entry, node.0 as usize))
    }

    /// How many entries each node keeps.
    fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.names.len()];
        self.kept().for_each(|(_, _, node)| counts[node] += 1);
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
    let mut all: Vec<(u64, u32, u32)> = Vec::new();
    for (share, number) in shares.iter().zip(0..) {
        all.par_extend(share.part.definitions.par_iter().map(|&(at, definition)| {
            let entry = &share.part.entries[at as usize];
            let class = (share.name_of(at) as u32, entry.tag(), entry.flags());
            (hasher.hash_one((definition, class)), number, at)
        }));
    }
    let copies = group(all.len(), |item| all[item].0, |a, b| all[a].0 == all[b].0);
    let mut earliest = copies.firsts;
    for (item, &copy) in (0..).zip(&copies.group_of) {
        let (kept, mut repeat) = (&mut earliest[copy as usize], item);
        if *kept != repeat {
            let position = |item: u32| {
                let (_, number, at) = all[item as usize];
                shares[number as usize].part.entries[at as usize].position()
            };
            if position(item) < position(*kept) {
                std::mem::swap(kept, &mut repeat);
            }
            let (_, number, at) = all[repeat as usize];
            shares[number as usize].repeats[at as usize] = true;
        }
    }
}

/// The entries, and where each name's start. Each node gets a piece of its name's place, so that
/// the parts can be dealt out side by side.
fn by_name(shares: &[Share<'_>], names: usize) -> (Vec<Entry>, Vec<u32>) {
    let counts: Vec<Vec<u32>> = shares.par_iter().map(Share::counts).collect();
    let nodes = |number: usize| shares[number].names.iter().zip(&counts[number]);
    let mut starts = vec![0u32; names + 1];
    (0..shares.len()).flat_map(nodes).for_each(|(&name, count)| starts[name as usize + 1] += count);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);

    let mut entries: Vec<_> = rayon::iter::repeat_n(Entry::BLANK, starts[names] as usize).collect();
    let lengths = starts.array_windows().map(|[start, end]| (end - start) as usize);
    let mut unclaimed = split_by(&mut entries, lengths);
    let mut claim = |(&name, &count): (&u32, &u32)| {
        unclaimed[name as usize].split_off_mut(..count as usize).unwrap_or_default().iter_mut()
    };
    let places: Vec<Vec<_>> =
        (0..shares.len()).map(|number| nodes(number).map(&mut claim).collect()).collect();
    shares.par_iter().zip(places).for_each(|(share, mut places)| {
        let later = |at: usize| share.part.owners.get(at).map_or(0, |node| node.0 as usize);
        for (at, entry, node) in share.kept() {
            prefetch(&places, later(at + 32));
            prefetch(places[later(at + 16)].as_slice(), 0);
            places[node].next().into_iter().for_each(|place| *place = *entry);
        }
    });
    (entries, starts)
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
