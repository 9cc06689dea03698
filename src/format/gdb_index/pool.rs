//! The hash table, and the pool of vectors and names that it points into.

use std::hash::BuildHasher;
use std::io;

use byteorder::{ByteOrder, LittleEndian};
use rayon::prelude::*;

use super::hash::next_slot;
use super::qualified::Qualifier;
use super::symbols::{Symbol, Symbols};
use crate::cache::prefetch;
use crate::contents::{Drain, Spool};
use crate::group::{Groups, group};

const EMPTY: u32 = u32::MAX;
/// The number of names, vectors or slots that a thread writes at a time.
const RUN: usize = 2048;

/// The number of the symbol in each slot.
fn fill_slots(symbols: &[Symbol]) -> Vec<u32> {
    let size = (4 * symbols.len() / 3 + 1).next_power_of_two().max(1024);
    let mask = size as u32 - 1;
    let mut slots = vec![EMPTY; size];
    // Names with one first slot probe the same sequence. Each goes on where the last one
    // stopped, or many of them would take quadratic time.
    let mut last_probe: Vec<u32> = (0..=mask).collect();
    for (number, symbol) in (0..).zip(symbols) {
        if let Some(later) = symbols.get(number as usize + 16) {
            prefetch(&last_probe, (later.name.hash & mask) as usize);
            prefetch(&slots, (later.name.hash & mask) as usize);
        }
        let slot = &mut last_probe[(symbol.name.hash & mask) as usize];
        while slots[*slot as usize] != EMPTY {
            *slot = next_slot(*slot, symbol.name.hash, mask);
        }
        slots[*slot as usize] = number;
    }
    slots
}

/// Vectors come first and then names, both in the order of the symbols.
pub struct Pool {
    symbols: Symbols,
    slots: Vec<u32>,
    /// Equal vectors are stored once.
    vectors: Groups,
    /// Where each distinct vector starts, and where the last one ends.
    vector_starts: Vec<u64>,
    /// The same for the names, from the first one.
    name_starts: Vec<u64>,
}

impl Pool {
    pub fn plan(symbols: Symbols) -> Pool {
        let (slots, (vectors, vector_starts, name_starts)) =
            rayon::join(|| fill_slots(&symbols.all), || place(&symbols));
        Pool { symbols, slots, vectors, vector_starts, name_starts }
    }

    /// gdb fills the slots in the order of the names' texts, and the pool in that of the slots.
    pub fn plan_as_gdb_does(mut symbols: Symbols, qualifier: &Qualifier<'_>) -> Pool {
        symbols.all.par_sort_by_cached_key(|symbol| qualifier.text(&symbol.name));
        // It then ignores an index without slots, so only it writes one.
        let mut slots = if symbols.all.is_empty() { Vec::new() } else { fill_slots(&symbols.all) };
        let filled = slots.iter_mut().filter(|number| **number != EMPTY).zip(0..);
        let renumber = |(number, new)| symbols.all[std::mem::replace(number, new) as usize];
        symbols.all = filled.map(renumber).collect();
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
        self.vectors_size() + self.name_starts[self.symbols.all.len()]
    }

    pub fn write_slots(&self, drain: Drain<'_>, offset: u64) -> io::Result<()> {
        let start = |at| offset + 8 * at as u64;
        write_each(&self.slots, drain, start, |_, &number, out| {
            let out = out.next(8)?;
            if number != EMPTY {
                let name = self.vectors_size() + self.name_starts[number as usize];
                let vector = self.vector_starts[self.vectors.group_of[number as usize] as usize];
                LittleEndian::write_u32_into(&[name as u32, vector as u32], out);
            }
            Ok(())
        })
    }

    pub fn write(
        &self,
        qualifier: &Qualifier<'_>,
        drain: Drain<'_>,
        offset: u64,
    ) -> io::Result<()> {
        let start = |at: usize| offset + self.vector_starts[at];
        write_each(&self.vectors.firsts, drain, start, |_, &first, out| {
            let listings = self.symbols.listings(first as usize);
            let words = [listings.len() as u32].into_iter().chain(listings.iter().map(|own| own.0));
            let (places, _) = out.next(4 + 4 * listings.len())?.as_chunks_mut();
            places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
            Ok(())
        })?;
        let start = |at: usize| offset + self.vectors_size() + self.name_starts[at];
        write_each(&self.symbols.all, drain, start, |at, Symbol { name, .. }, out| {
            if let Some(later) = self.symbols.all.get(at + 4) {
                qualifier.prefetch(&later.name);
            }
            let length = name.length as usize;
            qualifier.render(name, &mut out.next(length + 1)?[..length]);
            Ok(())
        })
    }
}

/// Writes runs of `items` side by side. `start` gives the offset of an item by its number.
fn write_each<T: Sync>(
    items: &[T],
    drain: Drain<'_>,
    start: impl Fn(usize) -> u64 + Sync,
    write: impl Fn(usize, &T, &mut Spool<'_>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    items.par_chunks(RUN).with_max_len(1).enumerate().try_for_each(|(number, run)| {
        Spool::run(drain, start(number * RUN), |out| {
            (number * RUN..).zip(run).try_for_each(|(at, item)| write(at, item, out))
        })
    })
}

fn place(symbols: &Symbols) -> (Groups, Vec<u64>, Vec<u64>) {
    let (listings, hasher) = (|at| symbols.listings(at), foldhash::fast::RandomState::default());
    let hash = |at| hasher.hash_one(listings(at));
    let vectors = group(symbols.all.len(), hash, |a, b| listings(a) == listings(b));
    let vector_starts =
        starts(vectors.firsts.iter().map(|&at| 4 + 4 * listings(at as usize).len() as u64));
    let name_starts = starts(symbols.all.iter().map(|symbol| u64::from(symbol.name.length) + 1));
    (vectors, vector_starts, name_starts)
}

fn starts(sizes: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut end = 0;
    let ends = sizes.map(|size| {
        end += size;
        end
    });
    [0].into_iter().chain(ends).collect()
}
