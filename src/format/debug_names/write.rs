//! Lays the section out, and fills it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gimli::{DebugTypeSignature, RunTimeEndian};
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::Flavor;
use super::names::{NameList, Row};
use super::records::{Record, Selector};
use super::shape::{self, Has, Shape};
use crate::dwarf::{Origin, Program};
use crate::elf::Buffer;
use crate::error::{Result, refuse};
use crate::format::output::{Output, Size, take};
use crate::scan::UnitFacts;
use crate::table::Table;

pub struct Written {
    pub section: Buffer,
    /// What must be appended to `.debug_str`.
    pub strings: Vec<u8>,
}

pub fn write(
    program: &Program<'_>,
    facts: &UnitFacts,
    table: &Table<'_>,
    flavor: Flavor,
) -> Result<Written> {
    let sections = program.sections(Origin::Main);
    let selector = Selector::new(program, facts, table, flavor);
    let list = NameList::new(table, selector.listed_names(), sections.str, flavor);
    let mut runs: Vec<Run> =
        list.rows.par_chunks(RUN).map(|rows| Run::new(rows, &list, &selector)).collect();

    let shapes: HashSet<Shape> = runs.iter().flat_map(|run| &run.shapes).copied().collect();
    let mut shapes: Vec<Shape> = shapes.into_iter().collect();
    shapes.sort_unstable();
    let abbreviations = shape::abbreviations(&shapes, !selector.serves_lldb);

    let signatures: Vec<_> = facts.foreign.iter().map(|unit| unit.signature).collect();
    let (foreign, type_numbers) = number_type_units(program, &signatures);
    let encoder = Encoder {
        table,
        facts,
        selector: &selector,
        endian: sections.endian,
        codes: shapes.into_iter().zip(1..).collect(),
        compile_units: program.own_units().len(),
        type_numbers,
        offsets: (0..table.entry_count()).map(|_| AtomicU32::new(0)).collect(),
    };

    runs.par_iter_mut().for_each(|run| run.measure(&encoder));
    let mut starts = vec![0];
    for &size in runs.iter().flat_map(|run| &run.sizes) {
        starts.push(starts[starts.len() - 1] + size);
    }
    let padding = match flavor {
        Flavor::Hybrid => padding_for_old_gdbs(&starts, abbreviations.len()),
        Flavor::Standard => 0,
    };
    starts.iter_mut().for_each(|start| *start += padding);

    let mut head = head(program, &foreign, &list, &starts, &abbreviations, flavor);
    let size = head.len() as u64 + starts[list.rows.len()];
    let strings_end = (sections.str.len() + list.addition.len()) as u64;
    let units_end = program.units.iter().map(|unit| unit.offset).max().unwrap_or(0);
    if size.max(strings_end).max(units_end) >= 0xffff_fff0 {
        refuse!("the DWARF is past the limit of 4 GiB for .debug_names; use --format gdb-index");
    }
    (&mut head[..]).fixed(size - 4, 4, sections.endian);

    let mut section = Buffer::zeroed(size)?;
    let mut rest = &mut section[..];
    rest.put(&head);
    take(&mut rest, padding as usize);
    runs.par_iter().zip(starts.par_chunks(RUN)).for_each(|(run, at)| run.place(&encoder, at[0]));
    let places: Vec<_> =
        runs.iter().map(|run| take(&mut rest, run.sizes.iter().sum::<u64>() as usize)).collect();
    runs.into_par_iter().zip(places).for_each(|(run, mut out)| {
        for records in run.rows() {
            encoder.encode_row(records, &mut out);
        }
    });
    Ok(Written { section, strings: list.addition })
}

/// The number of rows that a thread takes at a time.
const RUN: usize = 512;

/// The records of some rows.
struct Run {
    records: Vec<Record>,
    /// Where each row's records start, and where the last one's end.
    bounds: Vec<usize>,
    shapes: HashSet<Shape>,
    /// The bytes that each row takes in the pool.
    sizes: Vec<u64>,
}

impl Run {
    fn new(rows: &[Row<'_>], list: &NameList<'_>, selector: &Selector<'_>) -> Run {
        let (mut records, mut bounds) = (Vec::new(), vec![0]);
        for row in rows {
            selector.select(list.ids(row), &mut records);
            bounds.push(records.len());
        }
        let shapes = records.chunk_by(|a, b| a.shape == b.shape).map(|same| same[0].shape);
        let mut distinct = HashSet::new();
        shapes.for_each(|shape| _ = distinct.insert(shape));
        Run { records, bounds, shapes: distinct, sizes: Vec::new() }
    }

    fn rows(&self) -> impl Iterator<Item = &[Record]> {
        self.bounds.array_windows().map(|&[start, end]| &self.records[start..end])
    }

    fn measure(&mut self, encoder: &Encoder<'_>) {
        let size = |records| {
            let mut size = Size(0);
            encoder.encode_row(records, &mut size);
            size.0
        };
        self.sizes = self.rows().map(size).collect();
    }

    /// Notes where each record will lie, for those that have it as a parent.
    fn place(&self, encoder: &Encoder<'_>, start: u64) {
        let mut at = Size(start);
        for records in self.rows() {
            for record in records {
                encoder.offsets[record.entry.index()].store(at.0 as u32, Relaxed);
                encoder.encode(record, &mut at);
            }
            at.put(&[0]);
        }
    }
}

struct Encoder<'t> {
    table: &'t Table<'t>,
    facts: &'t UnitFacts,
    selector: &'t Selector<'t>,
    endian: RunTimeEndian,
    codes: HashMap<Shape, u32>,
    compile_units: usize,
    /// For each unit after the compile units, its number among the type units.
    type_numbers: Vec<u32>,
    /// Each entry's place in the pool.
    offsets: Vec<AtomicU32>,
}

impl Encoder<'_> {
    fn encode_row(&self, records: &[Record], out: &mut impl Output) {
        records.iter().for_each(|record| self.encode(record, out));
        out.put(&[0]);
    }

    #[inline]
    fn encode(&self, record: &Record, out: &mut impl Output) {
        let (entry, has) = (self.table.entry(record.entry), record.shape.has);
        let mut unit = self.selector.unit(entry);
        out.uleb128(self.codes[&record.shape]);
        if has.contains(Has::TYPE_UNIT) {
            out.uleb128(self.type_numbers[unit.index() - self.compile_units]);
            unit = entry.unit();
        }
        if has.contains(Has::COMPILE_UNIT) {
            out.uleb128(unit.0);
        }
        if has.contains(Has::DIE_OFFSET) {
            out.fixed(entry.die().offset.into(), 4, self.endian);
        }
        if has.contains(Has::LANGUAGE) {
            out.uleb128(self.facts.languages[entry.unit().index()].0.into());
        }
        if has.contains(Has::PARENT) {
            out.fixed(self.offsets[record.parent.index()].load(Relaxed).into(), 4, self.endian);
        }
    }
}

/// The list of foreign type units, and the number of each type unit, local or foreign.
fn number_type_units(
    program: &Program<'_>,
    foreign: &[DebugTypeSignature],
) -> (Vec<DebugTypeSignature>, Vec<u32>) {
    let mut listed = foreign.to_vec();
    listed.sort_unstable_by_key(|signature| signature.0);
    listed.dedup();
    let local = program.type_units().len();
    let foreign = foreign.iter().map(|own| local + listed.partition_point(|s| s.0 < own.0));
    let numbers = (0..local).chain(foreign).map(|number| number as u32).collect();
    (listed, numbers)
}

/// gdb 14 and older take any table, and expect hashes in it. So they look for the abbreviations
/// four bytes per name too late. This much padding before the pool puts a zero there, which
/// makes them reject the table for certain.
fn padding_for_old_gdbs(starts: &[u64], abbreviations_size: usize) -> u64 {
    let names = starts.len() as u64 - 1;
    let after_zero = (4 * names + 1).saturating_sub(abbreviations_size as u64);
    after_zero - starts[starts.partition_point(|&start| start <= after_zero) - 1]
}

/// Everything before the pool, with a length of zero.
fn head(
    program: &Program<'_>,
    foreign: &[DebugTypeSignature],
    list: &NameList<'_>,
    starts: &[u64],
    abbreviations: &[u8],
    flavor: Flavor,
) -> Vec<u8> {
    let endian = program.sections(Origin::Main).endian;
    let augmentation = if flavor == Flavor::Hybrid { b"GDB3\0\0\0\0" } else { b"LLVM0700" };
    let mut out = vec![0; 4];
    out.fixed(5, 2, endian);
    out.put(&[0, 0]);
    for count in [
        program.own_units().len(),
        program.type_units().len(),
        foreign.len(),
        list.buckets as usize,
        list.rows.len(),
        abbreviations.len(),
        augmentation.len(),
    ] {
        out.fixed(count as u64, 4, endian);
    }
    out.put(augmentation);
    program.units.iter().for_each(|unit| out.fixed(unit.offset, 4, endian));
    foreign.iter().for_each(|signature| out.fixed(signature.0, 8, endian));

    let mut word = |value: u64| out.fixed(value, 4, endian);
    if list.buckets != 0 {
        let mut firsts = vec![0; list.buckets as usize];
        for (at, row) in list.rows.iter().enumerate().rev() {
            firsts[(row.hash % list.buckets) as usize] = at as u64 + 1;
        }
        firsts.into_iter().for_each(&mut word);
        list.rows.iter().for_each(|row| word(row.hash.into()));
    }
    list.rows.iter().for_each(|row| word(row.str_offset));
    starts[..list.rows.len()].iter().copied().for_each(word);
    out.put(abbreviations);
    out
}
