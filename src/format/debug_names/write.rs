//! Puts `.debug_names` together from its header, its lists of units, its names and its pool of
//! entries.

use gimli::DebugTypeSignature;

use super::names::NameList;
use super::pool::Encoder;
use super::records::Records;
use super::{Flavor, shape};
use crate::compat::{Features, gdb};
use crate::dwarf::{Origin, Program, UnitId};
use crate::error::{Error, Remedy, Result};
use crate::format::output::{Output, set_word};
use crate::scan::UnitInfo;
use crate::table::Table;
use crate::util::contents::Chain;
use crate::util::timer::Timer;

pub struct Written {
    pub section: Chain<'static>,
    /// What must be appended to `.debug_str`.
    pub strings: Vec<u8>,
}

pub fn write(
    program: &Program<'_>,
    info: &UnitInfo,
    table: &Table<'_>,
    flavor: Flavor,
) -> Result<Written> {
    let _timer = Timer::start("write");
    let sections = program.sections(Origin::Main);
    let records = Records::new(program, info, table, flavor)?;
    let (list, shapes) =
        rayon::join(|| NameList::new(table, &records, sections.str, flavor), || records.shapes());
    let abbreviations = shape::abbreviations(&shapes, !records.serves_lldb);

    let own_units = program.unit_ids().take(program.own_units().len());
    let listed = Vec::from_iter(own_units.filter(|&unit| records.lists(unit)));
    let mut signatures: Vec<_> = info.foreign.iter().map(|unit| unit.signature).collect();
    // A made-up foreign unit makes those releases ignore the table. No other looks for one that no
    // entry names.
    if info.features.contains(Features::PACKAGED_TYPE_UNITS)
        && gdb::READS_GDB3.have(gdb::MISSES_PACKAGED_TYPES)
    {
        signatures.push(DebugTypeSignature(1));
    }
    let (foreign, type_numbers) = number_type_units(program, &signatures);
    let encoder = Encoder {
        info,
        records: &records,
        endian: sections.endian,
        codes: shapes.into_iter().zip(1..).collect(),
        numbers: [compile_numbers(&listed, program.own_units().len()), type_numbers].concat(),
    };
    let pool = encoder.encode(&list);
    let mut starts = pool.starts();
    let padding = match flavor {
        Flavor::Hybrid => padding_for_old_gdbs(&starts, abbreviations.len()),
        Flavor::Standard => 0,
    };
    starts.iter_mut().for_each(|start| *start += padding);

    let (mut head, pool) = rayon::join(
        || head(program, (&listed, &foreign), &list, &starts, &abbreviations, flavor),
        || pool.finish(padding, table.entry_count()),
    );
    let size = head.len() as u64 + starts[list.rows.len()];
    let strings_end = (sections.str.len() + list.addition.len()) as u64;
    let units_end = program.units.iter().map(|unit| unit.offset).max().unwrap_or(0);
    if size.max(strings_end).max(units_end) >= 0xffff_fff0 {
        let cause = "the DWARF is past the limit of 4 GiB for .debug_names";
        return Err(Error::unfit(cause, Remedy::UseGdbIndex));
    }
    log::info!("{size} bytes");
    set_word(&mut head, size as u32 - 4, sections.endian);
    head.resize(head.len() + padding as usize, 0);
    let pieces = [head].into_iter().chain(pool);
    Ok(Written { section: Chain::of(pieces), strings: list.addition })
}

/// For each of `count` compile units, its place among those that are `listed`.
fn compile_numbers(listed: &[UnitId], count: usize) -> Vec<u32> {
    (0..count).map(|unit| listed.partition_point(|own| own.index() < unit) as u32).collect()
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

/// The releases that [read any table](gdb::READS_ANY_DEBUG_NAMES) expect hashes in it. So they look
/// for the abbreviations four bytes per name too late. This much padding before the pool puts a
/// zero there, which makes them reject the table for certain.
fn padding_for_old_gdbs(starts: &[u64], abbreviations_size: usize) -> u64 {
    let names = starts.len() as u64 - 1;
    let after_zero = (4 * names + 1).saturating_sub(abbreviations_size as u64);
    after_zero - starts[starts.partition_point(|&start| start <= after_zero) - 1]
}

/// Everything before the pool, with a length of zero.
fn head(
    program: &Program<'_>,
    (listed, foreign): (&[UnitId], &[DebugTypeSignature]),
    list: &NameList,
    starts: &[u64],
    abbreviations: &[u8],
    flavor: Flavor,
) -> Vec<u8> {
    let endian = program.sections(Origin::Main).endian;
    let augmentation = if flavor == Flavor::Hybrid { b"GDB3\0\0\0\0" } else { b"LLVM0700" };
    let mut out = Vec::with_capacity(16 * (list.rows.len() + program.units.len()));
    out.fixed(0, 4, endian);
    out.fixed(5, 2, endian);
    out.extend_from_slice(&[0, 0]);
    for count in [
        listed.len(),
        program.type_units().len(),
        foreign.len(),
        list.buckets as usize,
        list.rows.len(),
        abbreviations.len(),
        augmentation.len(),
    ] {
        out.fixed(count as u64, 4, endian);
    }
    out.extend_from_slice(augmentation);
    let units = listed.iter().map(|&id| program.unit(id)).chain(program.type_units());
    units.for_each(|unit| out.fixed(unit.offset, 4, endian));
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
    out.extend_from_slice(abbreviations);
    out
}
