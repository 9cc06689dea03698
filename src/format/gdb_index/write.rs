//! Lays the section out, and fills it.

use std::hash::BuildHasher;

use byteorder::{ByteOrder, LittleEndian};
use rayon::prelude::*;

use super::IndexVersion;
use super::hash::next_slot;
use super::main_function::{self, MainFunction};
use super::qualified::Qualifier;
use super::symbols::{Symbol, Symbols};
use crate::dwarf::{Program, Unit, UnitKind};
use crate::elf::Buffer;
use crate::error::{Result, refuse};
use crate::format::output::take;
use crate::group::group;
use crate::scan::UnitFacts;
use crate::table::Table;
use crate::table::addresses::{self, Claim};

#[derive(Clone, Copy)]
pub struct Request {
    /// `None` for the oldest that changes no answer.
    pub version: Option<IndexVersion>,
    /// Write what gdb 18.1 would, faults included.
    pub exact: bool,
}

pub fn write(
    program: &Program<'_>,
    facts: &UnitFacts,
    table: &Table<'_>,
    request: Request,
) -> Result<Buffer> {
    if facts.has_cross_references && !program.type_units().is_empty() && !request.exact {
        refuse!(
            "gdb 13 to 16 crash on any .gdb_index of a file that has both type units and references between units (from LTO or dwz); build without -fdebug-types-section"
        );
    }
    let qualifier = Qualifier::new(table);
    let ((main, claims), symbols) = rayon::join(
        || {
            let settle = if request.exact { addresses::as_gdb_writes } else { addresses::settled };
            (
                main_function::find(table, &qualifier, &facts.languages),
                settle(facts, &program.allocated),
            )
        },
        || Symbols::collect(table, &qualifier, request.exact, &program.budget),
    );
    let symbols = symbols?;
    let version = request.version.unwrap_or_else(|| {
        // From version 8, gdb takes the start for C's `main`. And gdb 10 and 12 can crash on any
        // index with DWARF 5 type units, but ignore version 9.
        let needs_9 = main.as_ref().is_some_and(|main| main.name != b"main")
            || program.type_units().iter().any(|unit| !unit.in_debug_types);
        if needs_9 || request.exact { IndexVersion::V9 } else { IndexVersion::V8 }
    });
    let main = main.filter(|_| version == IndexVersion::V9);

    // gdb ignores an index without slots, so only it writes one.
    let slots =
        if request.exact && symbols.all.is_empty() { Vec::new() } else { fill_slots(&symbols.all) };
    let pool = Pool::plan(&symbols, &slots);
    let shortcut_size = if version == IndexVersion::V9 { 8 } else { 0 };
    let head = head(
        version,
        program.own_units(),
        program.type_units(),
        &claims,
        [slots.len() * 8, shortcut_size],
    );
    let main_size = main.as_ref().map_or(0, |main| main.name.len() + 1);
    let size = pool.size + (head.len() + slots.len() * 8 + shortcut_size + main_size) as u64;
    if size > u32::MAX.into() {
        refuse!("an index of {size} bytes is past the limit of 4 GiB that .gdb_index can hold");
    }

    let mut section = Buffer::zeroed(size)?;
    let mut rest = &mut section[..];
    take(&mut rest, head.len()).copy_from_slice(&head);
    let slot_area = take(&mut rest, slots.len() * 8);
    let shortcut = take(&mut rest, shortcut_size);
    let vectors = take(&mut rest, pool.vectors_size as usize);
    let names = take(&mut rest, (pool.size - pool.vectors_size) as usize);
    rayon::join(
        || pool.write_names(&qualifier, names),
        || {
            pool.write_slots(slot_area);
            pool.write_vectors(&symbols, vectors);
        },
    );
    if let Some(MainFunction { language, name }) = main {
        LittleEndian::write_u32_into(&[language.0.into(), pool.size as u32], shortcut);
        rest[..name.len()].copy_from_slice(&name);
    }
    Ok(section)
}

/// The index of a dwz common file: only its units. Without one, gdb ignores the indexes of the
/// files that use it. Version 8 serves those of version 9 too.
pub fn stub(units: &[Unit]) -> Vec<u8> {
    head(IndexVersion::V8, units, &[], &[], [0, 0])
}

/// Whether every gdb can use `section`, whoever wrote it, in place of the [`stub`].
pub fn serves_as_stub(section: &[u8], units: &[Unit]) -> bool {
    // After the version come the offsets that bound the list of units, and 12 more bytes.
    let ours = stub(units);
    matches!(section.first_chunk(), Some([7 | 8, 0, 0, 0]))
        && section.get(4..12) == ours.get(4..12)
        && section.get(24..ours.len()) == ours.get(24..)
}

/// Everything before the slots. `later` has the sizes of the slots and of the shortcut.
fn head(
    version: IndexVersion,
    units: &[Unit],
    type_units: &[Unit],
    claims: &[Claim],
    later: [usize; 2],
) -> Vec<u8> {
    let sizes = [units.len() * 16, type_units.len() * 24, claims.len() * 20, later[0], later[1]];
    let sizes = if version == IndexVersion::V9 { &sizes[..] } else { &sizes[..4] };
    let mut out = (version as u32).to_le_bytes().to_vec();
    let mut offset = 4 * (sizes.len() + 2);
    for size in sizes.iter().chain([&0]) {
        out.extend((offset as u32).to_le_bytes());
        offset += size;
    }
    for unit in units {
        out.extend([unit.offset, unit.size.into()].map(u64::to_le_bytes).as_flattened());
    }
    for unit in type_units {
        if let UnitKind::Type { signature, type_offset } = unit.kind {
            out.extend(
                [unit.offset, type_offset, signature.0].map(u64::to_le_bytes).as_flattened(),
            );
        }
    }
    for (unit, range) in claims {
        out.extend([range.start, range.end].map(u64::to_le_bytes).as_flattened());
        out.extend(unit.0.to_le_bytes());
    }
    out
}

const EMPTY: u32 = u32::MAX;

/// The number of the symbol in each slot of the hash table.
fn fill_slots(symbols: &[Symbol]) -> Vec<u32> {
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

/// Where each symbol's vector and name lie. Both come in the order of the slots.
struct Pool<'s> {
    placed: Vec<Placed<'s>>,
    vectors_size: u64,
    size: u64,
}

/// Its offsets wrap around only in an index that is refused for its size.
struct Placed<'s> {
    symbol: &'s Symbol,
    slot: u32,
    vector: u32,
    /// From the first name.
    name: u32,
    /// Equal vectors are stored once, for the first symbol that has one.
    owns_vector: bool,
}

impl<'s> Pool<'s> {
    fn plan(symbols: &'s Symbols, slots: &[u32]) -> Pool<'s> {
        let filled = (0..).zip(slots).filter(|&(_, &number)| number != EMPTY);
        let filled: Vec<(u32, &Symbol)> =
            filled.map(|(slot, &n)| (slot, &symbols.all[n as usize])).collect();
        let listings = |at: usize| symbols.listings(filled[at].1);
        let hasher = foldhash::fast::RandomState::default();
        let vectors = group(
            filled.len(),
            |at| hasher.hash_one(listings(at)),
            |a, b| listings(a) == listings(b),
        );

        let (mut vectors_size, mut names_size) = (0, 0);
        let mut offsets = Vec::with_capacity(vectors.firsts.len());
        let place = |(&(slot, symbol), &vector): (&(u32, &'s Symbol), &u32)| {
            let owns_vector = vector as usize == offsets.len();
            if owns_vector {
                offsets.push(vectors_size as u32);
                vectors_size += 4 + 4 * symbols.listings(symbol).len() as u64;
            }
            let name = names_size as u32;
            names_size += u64::from(symbol.name.length) + 1;
            Placed { symbol, slot, vector: offsets[vector as usize], name, owns_vector }
        };
        let placed = filled.iter().zip(&vectors.group_of).map(place).collect();
        Pool { placed, vectors_size, size: vectors_size + names_size }
    }

    fn write_slots(&self, out: &mut [u8]) {
        for placed in &self.placed {
            let offsets = [self.vectors_size as u32 + placed.name, placed.vector];
            LittleEndian::write_u32_into(&offsets, &mut out[placed.slot as usize * 8..][..8]);
        }
    }

    fn write_vectors(&self, symbols: &Symbols, mut out: &mut [u8]) {
        for placed in self.placed.iter().filter(|placed| placed.owns_vector) {
            let listings = symbols.listings(placed.symbol);
            for word in std::iter::once(listings.len() as u32)
                .chain(listings.iter().map(|listing| listing.0))
            {
                LittleEndian::write_u32(take(&mut out, 4), word);
            }
        }
    }

    fn write_names(&self, qualifier: &Qualifier<'_>, mut out: &mut [u8]) {
        let mut runs = Vec::new();
        for run in self.placed.chunks(1024) {
            let last = &run[run.len() - 1];
            runs.push((
                run,
                take(&mut out, (last.name - run[0].name + last.symbol.name.length) as usize + 1),
            ));
        }
        runs.into_par_iter().for_each(|(run, mut out)| {
            for Placed { symbol, .. } in run {
                let length = symbol.name.length as usize;
                qualifier.render(&symbol.name, &mut take(&mut out, length + 1)[..length]);
            }
        });
    }
}
