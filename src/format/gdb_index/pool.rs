//! The hash table, and the pool of vectors and names that it points into.

use std::hash::BuildHasher;

use byteorder::{ByteOrder, LittleEndian};
use rayon::prelude::*;

use super::hash::next_slot;
use super::qualified::Qualifier;
use super::symbols::Symbol;
use crate::format::output::take;
use crate::group::{Groups, group, split_by};

const EMPTY: u32 = u32::MAX;
/// The number of names or vectors that a thread writes at a time.
const RUN: usize = 1024;

/// The number of the symbol in each slot.
fn fill_slots(symbols: &[Symbol<'_>]) -> Vec<u32> {
    let size = (4 * symbols.len() / 3 + 1).next_power_of_two().max(1024);
    let mask = size as u32 - 1;
    let mut slots = vec![EMPTY; size];
    // Names with one first slot probe the same sequence. Each goes on where the last one
    // stopped, or many of them would take quadratic time.
    let mut last_probe: Vec<u32> = (0..=mask).collect();
    for (number, symbol) in (0..).zip(symbols) {
        let slot = &mut last_probe[(symbol.name.hash & mask) as usize];
        while slots[*slot as usize] != EMPTY {
            *slot = next_slot(*slot, symbol.name.hash, mask);
        }
        slots[*slot as usize] = number;
    }
    slots
}

/// Vectors come first and then names, both in the order of the symbols.
pub struct Pool<'s> {
    symbols: Vec<Symbol<'s>>,
    slots: Vec<u32>,
    /// Equal vectors are stored once.
    vectors: Groups,
    /// Where each distinct vector starts, and where the last one ends.
    vector_starts: Vec<u64>,
    /// The same for the names, from the first one.
    name_starts: Vec<u64>,
}

impl<'s> Pool<'s> {
    pub fn plan(symbols: Vec<Symbol<'s>>) -> Pool<'s> {
        let (slots, (vectors, vector_starts, name_starts)) =
            rayon::join(|| fill_slots(&symbols), || place(&symbols));
        Pool { symbols, slots, vectors, vector_starts, name_starts }
    }

    /// gdb fills the slots in the order of the names' texts, and the pool in that of the slots.
    pub fn plan_as_gdb_does(mut symbols: Vec<Symbol<'s>>, qualifier: &Qualifier<'_>) -> Pool<'s> {
        symbols.par_sort_by_cached_key(|symbol| qualifier.text(&symbol.name));
        // It then ignores an index without slots, so only it writes one.
        let mut slots = if symbols.is_empty() { Vec::new() } else { fill_slots(&symbols) };
        let filled = slots.iter_mut().filter(|number| **number != EMPTY).zip(0..);
        let symbols: Vec<_> =
            filled.map(|(number, new)| symbols[std::mem::replace(number, new) as usize]).collect();
        let (vectors, vector_starts, name_starts) = place(&symbols);
        Pool { symbols, slots, vectors, vector_starts, name_starts }
    }

    pub fn slots_size(&self) -> usize {
        8 * self.slots.len()
    }

    fn vectors_size(&self) -> u64 {
        self.vector_starts[self.vectors.firsts.len()]
    }

    pub fn size(&self) -> u64 {
        self.vectors_size() + self.name_starts[self.symbols.len()]
    }

    pub fn write_slots(&self, out: &mut [u8]) {
        let slots = self.slots.par_iter().zip(out.as_chunks_mut::<8>().0).with_min_len(RUN);
        slots.filter(|(number, _)| **number != EMPTY).for_each(|(&number, out)| {
            let name = self.vectors_size() + self.name_starts[number as usize];
            let vector = self.vector_starts[self.vectors.group_of[number as usize] as usize];
            LittleEndian::write_u32_into(&[name as u32, vector as u32], out);
        });
    }

    pub fn write(&self, qualifier: &Qualifier<'_>, mut out: &mut [u8]) {
        let vectors = runs(take(&mut out, self.vectors_size() as usize), &self.vector_starts);
        self.vectors.firsts.par_chunks(RUN).zip(vectors).for_each(|(firsts, mut out)| {
            for listings in firsts.iter().map(|&first| self.symbols[first as usize].listings) {
                for word in
                    [listings.len() as u32].into_iter().chain(listings.iter().map(|own| own.0))
                {
                    LittleEndian::write_u32(take(&mut out, 4), word);
                }
            }
        });
        self.symbols.par_chunks(RUN).zip(runs(out, &self.name_starts)).for_each(
            |(symbols, mut out)| {
                for Symbol { name, .. } in symbols {
                    let length = name.length as usize;
                    qualifier.render(name, &mut take(&mut out, length + 1)[..length]);
                }
            },
        );
    }
}

fn place(symbols: &[Symbol<'_>]) -> (Groups, Vec<u64>, Vec<u64>) {
    let (listings, hasher) =
        (|at: usize| symbols[at].listings, foldhash::fast::RandomState::default());
    let vectors =
        group(symbols.len(), |at| hasher.hash_one(listings(at)), |a, b| listings(a) == listings(b));
    let vector_starts =
        starts(vectors.firsts.iter().map(|&at| 4 + 4 * listings(at as usize).len() as u64));
    (vectors, vector_starts, starts(symbols.iter().map(|symbol| u64::from(symbol.name.length) + 1)))
}

fn starts(sizes: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut end = 0;
    let ends = sizes.map(|size| {
        end += size;
        end
    });
    [0].into_iter().chain(ends).collect()
}

/// Divides `out` among runs of the things that have these `starts`.
fn runs<'o>(out: &'o mut [u8], starts: &[u64]) -> Vec<&'o mut [u8]> {
    let last = starts.len() - 1;
    split_by(
        out,
        (0..last).step_by(RUN).map(|at| (starts[last.min(at + RUN)] - starts[at]) as usize),
    )
}
