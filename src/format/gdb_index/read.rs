//! Reads any producer's `.gdb_index`. It checks that everything lies within the section, but not
//! that anything is true.

use std::ops::Range;

use byteorder::{ByteOrder, LittleEndian};
use gimli::DwLang;
use rayon::prelude::*;

use super::SECTION;
use super::listing::Listing;
use crate::dwarf::string_at;
use crate::error::{Error, Result};
use crate::limits::Budget;

pub struct GdbIndex<'d> {
    pub version: u32,
    /// Each compile unit's offset and size.
    pub units: Vec<[u64; 2]>,
    /// Each type unit's offset, its type's offset, and its signature.
    pub type_units: Vec<[u64; 3]>,
    /// With units by their numbers, which may be wrong.
    pub addresses: Vec<(u32, Range<u64>)>,
    pub slot_count: usize,
    /// In the order of their slots.
    pub symbols: Vec<StoredSymbol<'d>>,
    pub main: Option<(DwLang, &'d [u8])>,
    /// Each area's name and size.
    pub areas: Vec<(&'static str, usize)>,
}

pub struct StoredSymbol<'d> {
    pub slot: u32,
    pub name: &'d [u8],
    vector: &'d [[u8; 4]],
}

impl StoredSymbol<'_> {
    pub fn listings(&self) -> impl ExactSizeIterator<Item = Listing> + Clone {
        self.vector.iter().map(|&word| Listing(u32::from_le_bytes(word)))
    }
}

/// Each area's name, and the size of its items.
const AREAS: [(&str, usize); 6] = [
    ("compile units", 16),
    ("type units", 24),
    ("addresses", 20),
    ("hash table", 8),
    ("shortcut", 8),
    ("pool", 1),
];
const SLOTS: usize = 3;
const SHORTCUT: usize = 4;

fn damaged(offset: usize, cause: impl std::fmt::Display) -> Error {
    Error::refused(cause).at(SECTION, offset as u64)
}

impl<'d> GdbIndex<'d> {
    pub fn read(section: &'d [u8]) -> Result<GdbIndex<'d>> {
        let (version, bounds) = header(section)?;
        let [units, type_units, addresses, slots, shortcut, pool] =
            bounds.clone().map(|bounds| &section[bounds]);
        let range = |item: &[u8]| LittleEndian::read_u64(item)..LittleEndian::read_u64(&item[8..]);
        let main = match shortcut.first_chunk().map(pair) {
            None | Some([0, _]) => None,
            Some([language, name]) => {
                let name = name_at(pool, name, bounds[SHORTCUT].start + 4)?;
                Some((DwLang(language.try_into().unwrap_or(u16::MAX)), name))
            }
        };
        let areas = AREAS.iter().zip(&bounds).map(|(&(name, _), bounds)| (name, bounds.len()));
        Ok(GdbIndex {
            version,
            units: numbers(units),
            type_units: numbers(type_units),
            addresses: (addresses.chunks_exact(20))
                .map(|item| (LittleEndian::read_u32(&item[16..]), range(item)))
                .collect(),
            slot_count: slots.len() / 8,
            symbols: symbols(slots.as_chunks().0, bounds[SLOTS].start, pool)?,
            main,
            areas: areas.collect(),
        })
    }
}

/// The version, and where each of [`AREAS`] lies.
fn header(section: &[u8]) -> Result<(u32, [Range<usize>; 6])> {
    let word = |at: usize| match section.get(at..at + 4) {
        Some(bytes) => Ok(LittleEndian::read_u32(bytes)),
        None => Err(damaged(at, "the header ends too early")),
    };
    let version = word(0)?;
    if !(6..=9).contains(&version) {
        let cause = format_args!("version {version} is not among the known ones, 6 to 9");
        return Err(damaged(0, cause));
    }
    let has_shortcut = version >= 9;
    let mut bounds = [const { 0..0 }; 6];
    let mut end = section.len();
    for (area, &(name, item)) in AREAS.iter().enumerate().rev() {
        // Without a shortcut, the pool's offset gives it an empty place.
        let field = 4 + 4 * if has_shortcut { area } else { area.min(SHORTCUT) };
        let start = word(field)? as usize;
        if start > end || start < if has_shortcut { 28 } else { 24 } {
            let cause = format_args!("the offset of the {name}, {start:#x}, is out of order");
            return Err(damaged(field, cause));
        }
        if !(end - start).is_multiple_of(item) {
            let cause = format_args!("the size of the {name} is no multiple of {item}");
            return Err(damaged(field, cause));
        }
        bounds[area] = start..end;
        end = start;
    }
    Ok((version, bounds))
}

fn numbers<const N: usize>(area: &[u8]) -> Vec<[u64; N]> {
    let items = area.as_chunks::<8>().0.as_chunks::<N>().0;
    items.iter().map(|item| item.map(u64::from_le_bytes)).collect()
}

fn pair(bytes: &[u8; 8]) -> [u32; 2] {
    [LittleEndian::read_u32(bytes), LittleEndian::read_u32(&bytes[4..])]
}

fn name_at(pool: &[u8], offset: u32, field: usize) -> Result<&[u8]> {
    string_at(pool, offset.into())
        .ok_or_else(|| damaged(field, format_args!("no name lies at {offset:#x} in the pool")))
}

fn symbols<'d>(slots: &[[u8; 8]], start: usize, pool: &'d [u8]) -> Result<Vec<StoredSymbol<'d>>> {
    const RUN: usize = 4096;
    let budget = Budget::new();
    budget.earn(pool.len());
    let symbol = |slot: usize, [name, offset]: [u32; 2]| {
        let field = start + 8 * slot;
        let words = pool.get(offset as usize..).unwrap_or_default().as_chunks().0;
        let vector = (words.split_first())
            .and_then(|(&count, rest)| rest.get(..u32::from_le_bytes(count) as usize))
            .ok_or_else(|| {
                damaged(field + 4, format_args!("no list of units lies at {offset:#x} in the pool"))
            })?;
        let name = name_at(pool, name, field)?;
        budget.spend(name.len() + size_of_val(vector)).map_err(|e| e.at(SECTION, field as u64))?;
        Ok(StoredSymbol { slot: slot as u32, name, vector })
    };
    let runs = slots.par_chunks(RUN).enumerate().map(|(run, slots)| {
        let filled = (run * RUN..).zip(slots.iter().map(pair)).filter(|&(_, both)| both != [0, 0]);
        filled.map(|(slot, offsets)| symbol(slot, offsets)).collect::<Result<Vec<_>>>()
    });
    let mut symbols = Vec::new();
    for run in runs.collect::<Vec<_>>() {
        symbols.extend(run?);
    }
    Ok(symbols)
}
