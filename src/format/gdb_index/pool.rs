//! The hash table, and the pool of vectors and names that it points into.

use std::hash::BuildHasher;
use std::io;
use std::iter::successors;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::qualified::Qualifier;
use super::symbols::{Symbol, Symbols};
use crate::util::contents::{WriteAt, write_items, write_records};
use crate::util::group::{Groups, group};
use crate::util::pieces::starts;
use crate::util::prefetch::prefetch;

const EMPTY: u32 = u32::MAX;

/// The slot to try after `slot`, in a table of `mask + 1` slots.
pub fn next_slot(slot: u32, hash: u32, mask: u32) -> u32 {
    slot.wrapping_add(hash.wrapping_mul(17) | 1) & mask
}

/// The number of the symbol in each slot.
fn fill_slots<T>(symbols: &[T], hash: impl Fn(&T) -> u32) -> Vec<u32> {
    let size = (4 * symbols.len() / 3 + 1).next_power_of_two().max(1024);
    let mask = size as u32 - 1;
    let mut slots = vec![EMPTY; size];
    // Names with one first slot probe the same sequence. Far into it, each goes on where the last
    // one stopped, or many of them would take quadratic time.
    let mut last_probes = HashMap::new();
    for (number, symbol) in (0..).zip(symbols) {
        if let Some(later) = symbols.get(number as usize + 16) {
            prefetch(&slots, (hash(later) & mask) as usize);
        }
        let first = hash(symbol) & mask;
        let next = |&slot: &u32| Some(next_slot(slot, first, mask));
        let is_empty = |&slot: &u32| slots[slot as usize] == EMPTY;
        let slot = successors(Some(first), next).take(32).find(is_empty).unwrap_or_else(|| {
            let last = last_probes.entry(first).or_insert(first);
            while !is_empty(last) {
                *last = next_slot(*last, first, mask);
            }
            *last
        });
        slots[slot as usize] = number;
    }
    slots
}

/// Vectors come first and then names, both in the order of the symbols.
pub struct Pool {
    symbols: Symbols,
    slots: Vec<u32>,
    places: Places,
}

/// Where things lie in the pool. Its size must be checked before any of these is used.
struct Places {
    /// Equal vectors are stored once. These are the first symbols to have each.
    owners: Vec<u32>,
    /// The offsets of each symbol's name and vector. Last come zeros, for an empty slot.
    offsets: Vec<[u32; 2]>,
    size: u64,
}

impl Places {
    fn new(symbols: &Symbols) -> Places {
        let (listings, hasher) = (|at| symbols.listings(at), RandomState::default());
        let hash = |at| hasher.hash_one(listings(at));
        let Groups { group_of, firsts: owners } =
            group(symbols.all.len(), hash, |a, b| listings(a) == listings(b));
        let vectors = starts(owners.iter().map(|&at| 4 + 4 * listings(at as usize).len() as u64));
        let mut size = vectors[owners.len()];
        let offsets = symbols.all.iter().zip(group_of).map(|(symbol, vector)| {
            let name = size;
            size += u64::from(symbol.name.length) + 1;
            [name as u32, vectors[vector as usize] as u32]
        });
        Places { owners, offsets: offsets.chain([[0, 0]]).collect(), size }
    }
}

impl Pool {
    pub fn plan(symbols: Symbols) -> Pool {
        let (slots, places) =
            rayon::join(|| fill_slots(&symbols.all, Symbol::hash), || Places::new(&symbols));
        Pool { symbols, slots, places }
    }

    /// gdb fills the slots in the order of the names' texts, and the pool in that of the slots.
    pub fn plan_as_gdb_does(mut symbols: Symbols, qualifier: &Qualifier<'_>) -> Pool {
        symbols.all.par_sort_by_cached_key(|symbol| qualifier.text(&symbol.name));
        // It then ignores an index without slots, so only it writes one.
        let mut slots = if symbols.all.is_empty() {
            Vec::new()
        } else {
            fill_slots(&symbols.all, Symbol::hash)
        };
        let filled = slots.iter_mut().filter(|number| **number != EMPTY).zip(0..);
        let renumber = |(number, new)| symbols.all[std::mem::replace(number, new) as usize];
        symbols.all = filled.map(renumber).collect();
        Pool { places: Places::new(&symbols), symbols, slots }
    }

    pub fn slots_size(&self) -> usize {
        8 * self.slots.len()
    }

    pub fn size(&self) -> u64 {
        self.places.size
    }

    pub fn write_slots(&self, write_at: WriteAt<'_>, offset: u64) -> io::Result<()> {
        write_records(&self.slots, offset, write_at, |&number| {
            let [name, vector] = self.places.offsets[self.symbols.all.len().min(number as usize)];
            (u64::from(vector) << 32 | u64::from(name)).to_le_bytes()
        })
    }

    pub fn write(
        &self,
        qualifier: &Qualifier<'_>,
        write_at: WriteAt<'_>,
        offset: u64,
    ) -> io::Result<()> {
        let (Places { owners, offsets, size }, symbols) = (&self.places, &self.symbols.all);
        let (offsets, end) = (&offsets[..symbols.len()], offset + size);
        let vector_at = |&owner: &u32| offset + u64::from(offsets[owner as usize][1]);
        let name_at = |&[name, _]: &[u32; 2]| offset + u64::from(name);
        write_items(
            owners,
            vector_at,
            offsets.first().map_or(end, name_at),
            write_at,
            |run, out| {
                for &owner in &owners[run] {
                    let listings = self.symbols.listings(owner as usize);
                    out.extend((listings.len() as u32).to_le_bytes());
                    out.extend(listings.iter().flat_map(|own| own.0.to_le_bytes()));
                }
            },
        )?;
        write_items(offsets, name_at, end, write_at, |run, out| {
            for at in run {
                if let Some(later) = symbols.get(at + 4) {
                    qualifier.prefetch(&later.name);
                }
                qualifier.render(&symbols[at].name, out);
                out.push(0);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_takes_the_first_empty_slot_of_its_sequence() {
        // A few first slots take most of the names, and their sequences cross.
        let hash =
            |at: u32| if at.is_multiple_of(3) { at * 7919 } else { (at % 5) << 3 | at << 16 };
        let hashes: Vec<u32> = (0..3000).map(hash).collect();
        let mut expected = vec![EMPTY; 4096];
        for (number, &hash) in (0..).zip(&hashes) {
            let mut slots =
                successors(Some(hash & 4095), |&slot| Some(next_slot(slot, hash, 4095)));
            let slot = slots.find(|&slot| expected[slot as usize] == EMPTY).unwrap();
            expected[slot as usize] = number;
        }
        assert_eq!(fill_slots(&hashes, |&hash| hash), expected);
    }
}
