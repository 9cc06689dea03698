//! Reads the addresses that a DIE states: a range, a list of ranges, or a variable's location.
//!
//! An address may be an index into `.debug_addr`, and a split unit finds that table through its
//! skeleton.

use std::ops::Range;

use gimli::constants::*;
use gimli::{
    DebugAddr, DebugAddrBase, DebugAddrIndex, DebugRanges, DebugRngLists, DebugRngListsBase,
    DebugRngListsIndex, DwarfFileType, EndianSlice, RangeLists, RangeListsOffset, RunTimeEndian,
};

use super::entry::Die;
use super::form::{Class, Value};
use super::reader::Reader;
use crate::error::{Error, Result};

impl<'d, C: Copy> Reader<'d, C> {
    /// The range from `DW_AT_low_pc` to `DW_AT_high_pc`, if the DIE has both and it is not empty.
    pub fn pc_range(&self, die: &Die<'d, C>) -> Result<Option<Range<u64>>> {
        let (Some(low), Some(high)) = (die.get(DW_AT_low_pc), die.get(DW_AT_high_pc)) else {
            return Ok(None);
        };
        let low = self.address(low)?;
        let high = match high.class {
            Class::Constant => low.saturating_add(high.raw),
            _ => self.address(high)?,
        };
        Ok((low < high).then_some(low..high))
    }

    /// Adds the DIE's code, or the first byte of its data.
    pub fn add_addresses(&self, die: &Die<'d, C>, out: &mut Vec<Range<u64>>) -> Result<()> {
        let known = out.len();
        if let Some(range) = self.pc_range(die)? {
            out.push(range);
        } else if let Some(list) = die.get(DW_AT_ranges) {
            self.add_range_list(list, out)?;
        } else if let Some(address) = self.static_address(die)? {
            out.push(address..address.saturating_add(1));
        }
        for range in &mut out[known..] {
            *range = self.program.space.widen(range.clone(), self.unit.encoding.address_size);
        }
        Ok(())
    }

    /// The address in a location that is nothing but one.
    fn static_address(&self, die: &Die<'d, C>) -> Result<Option<u64>> {
        let location = die.get(DW_AT_location).filter(|value| value.class == Class::Block);
        let Some([operation, operand @ ..]) = location.map(|value| self.block(value)) else {
            return Ok(None);
        };
        let mut cursor = self.cursor(operand, 0);
        let value = match DwOp(*operation) {
            gimli::DW_OP_addr => {
                Value { class: Class::Address, raw: cursor.fixed(self.unit.encoding.address_size)? }
            }
            gimli::DW_OP_addrx | gimli::DW_OP_GNU_addr_index => {
                Value { class: Class::AddressIndex, raw: cursor.uleb128()? }
            }
            _ => return Ok(None),
        };
        (cursor.at == operand.len()).then(|| self.address(value)).transpose()
    }

    fn address(&self, value: Value) -> Result<u64> {
        if value.class != Class::AddressIndex {
            return Ok(value.raw);
        }
        let (table, base) = self.address_table();
        let index = DebugAddrIndex(offset(value.raw));
        table.get_address(self.unit.encoding.address_size, base, index).map_err(|_| {
            Error::refused(format_args!("address index {} lies outside .debug_addr", value.raw))
        })
    }

    fn address_table(&self) -> (DebugAddr<EndianSlice<'d, RunTimeEndian>>, DebugAddrBase) {
        let owner = self.skeleton.unwrap_or(self);
        let table = EndianSlice::new(owner.sections.addr, owner.sections.endian).into();
        (table, DebugAddrBase(offset(owner.root_number(DW_AT_addr_base).unwrap_or(0))))
    }

    fn add_range_list(&self, list: Value, out: &mut Vec<Range<u64>>) -> Result<()> {
        let owner = self.skeleton.unwrap_or(self);
        let encoding = self.unit.encoding;
        let lists = RangeLists::new(
            DebugRanges::new(owner.sections.ranges, owner.sections.endian),
            DebugRngLists::new(self.sections.rnglists, self.sections.endian),
        );
        let (holder, section) =
            if encoding.version < 5 { (owner, ".debug_ranges") } else { (self, ".debug_rnglists") };

        let start = if list.class == Class::ListIndex {
            let base = match self.root_number(DW_AT_rnglists_base) {
                Some(base) => DebugRngListsBase(offset(base)),
                None => {
                    DebugRngListsBase::default_for_encoding_and_file(encoding, DwarfFileType::Dwo)
                }
            };
            // gimli multiplies the index by the size of an offset.
            lists.get_offset(
                encoding,
                base,
                DebugRngListsIndex(offset(list.raw).min(usize::MAX / 8)),
            )?
        } else {
            let base =
                self.skeleton.and_then(|skeleton| skeleton.root_number(DW_AT_GNU_ranges_base));
            RangeListsOffset(offset(list.raw.saturating_add(base.unwrap_or(0))))
        };

        let base_address = owner.root.and_then(|root| root.get(DW_AT_low_pc));
        let base_address = base_address.map_or(Ok(0), |low| owner.address(low))?;
        let (table, table_base) = self.address_table();
        let mut read = || {
            let mut ranges = lists.ranges(start, encoding, base_address, &table, table_base)?;
            let mut count = 0;
            while let Some(raw) = ranges.next_raw()? {
                out.extend(ranges.convert_raw(raw)?.map(|range| range.begin..range.end));
                count += 1;
            }
            self.program.budget.spend(count * size_of::<Range<u64>>())
        };
        read().map_err(|error| holder.sections.locate(error, section, start.0 as u64))
    }
}

/// An offset too large for this host lies outside every section.
fn offset(raw: u64) -> usize {
    usize::try_from(raw).unwrap_or(usize::MAX)
}
