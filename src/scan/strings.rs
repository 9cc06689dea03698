//! Turns an attribute's value into a string, whichever section or file holds that.

use super::attrs::{Attrs, Slot, Value};
use super::form::{Class, unspan};
use super::reader::Reader;
use crate::dwarf::{self, Origin};
use crate::error::{Error, Result, refuse};

/// A string attribute, which is not read while its offset will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Str<'d> {
    Main(u64),
    Supplement(u64),
    Bytes(&'d [u8]),
}

/// A unit's part of `.debug_str_offsets`.
#[derive(Clone, Copy, Default)]
pub struct StrOffsets {
    base: u64,
    /// It need not be that of the unit's own offsets: LLVM widens the tables of a large package.
    width: u8,
}

impl<'d> Reader<'d> {
    /// Finds the unit's table, given its root DIE.
    pub(super) fn find_str_offsets(&self) -> StrOffsets {
        /// The length of a header in the 64-bit format, which starts with four bytes of 0xff.
        const WIDE_HEADER: u64 = 16;
        let stated = self.root.number(Slot::StrOffsetsBase);
        if self.unit.encoding.version < 5 {
            let width = self.unit.encoding.format.word_size();
            return StrOffsets { base: stated.unwrap_or(0), width };
        }
        // The base lies just after the header. Without a stated one, the header comes first.
        let header = stated.map_or(Some(0), |base| base.checked_sub(WIDE_HEADER));
        let header =
            header.and_then(|at| self.sections.str_offsets.get(usize::try_from(at).ok()?..));
        let width = if header.is_some_and(|header| header.starts_with(&[0xff; 4])) { 8 } else { 4 };
        StrOffsets { base: stated.unwrap_or(2 * u64::from(width)), width }
    }

    /// A string attribute. An empty string is no name, but one in a pool is seen to be empty only
    /// with [`ScanOptions::checks_names`](super::ScanOptions::checks_names).
    #[inline(always)]
    pub fn name(&self, attrs: &Attrs, slot: Slot) -> Result<Option<Str<'d>>> {
        attrs.get(slot).map_or(Ok(None), |value| self.name_in(value))
    }

    #[inline(always)]
    pub fn name_in(&self, value: Value) -> Result<Option<Str<'d>>> {
        if value.class == Class::StrOffset && value.raw < self.unread_names_end {
            return Ok(Some(Str::Main(value.raw)));
        }
        self.string(value)
    }

    #[inline]
    pub fn string(&self, value: Value) -> Result<Option<Str<'d>>> {
        let (pool, offset, origin) = match value.class {
            Class::StrOffset => (self.sections.str, value.raw, self.unit.origin),
            Class::StrIndex => (self.sections.str, self.str_offset(value.raw)?, self.unit.origin),
            Class::SupplementStrOffset => (self.supplement_str, value.raw, Origin::Supplement),
            // As a split unit's strings, these are no part of the table's pools.
            Class::LineStrOffset => (self.sections.line_str, value.raw, Origin::Split),
            Class::InlineString => {
                let text = &self.data[unspan(value.raw)];
                return Ok((!text.is_empty()).then_some(Str::Bytes(text)));
            }
            _ => return Ok(None),
        };
        Ok(match (usize::try_from(offset).ok().and_then(|at| pool.get(at)), origin) {
            (None, _) => return Err(bad_string(offset)),
            (Some(first), _) if (self.checks_names || origin == Origin::Split) && *first == 0 => {
                None
            }
            (_, Origin::Main) => Some(Str::Main(offset)),
            (_, Origin::Supplement) => Some(Str::Supplement(offset)),
            (_, Origin::Split) => Some(Str::Bytes(self.text_in(pool, offset)?)),
        })
    }

    fn str_offset(&self, index: u64) -> Result<u64> {
        let StrOffsets { base, width } = self.str_offsets;
        let at = index.saturating_mul(width.into()).saturating_add(base);
        if at >= self.sections.str_offsets.len() as u64 {
            refuse!("string index {index} lies outside .debug_str_offsets");
        }
        self.cursor_in(self.sections.str_offsets, at as usize).fixed(width)
    }

    pub fn text(&self, string: Str<'d>) -> Result<&'d [u8]> {
        match string {
            Str::Main(offset) => self.text_in(self.main_str, offset),
            Str::Supplement(offset) => self.text_in(self.supplement_str, offset),
            Str::Bytes(text) => Ok(text),
        }
    }

    /// The string and whatever follows it, for a look at its start.
    #[inline(always)]
    pub fn onwards(&self, string: Str<'d>) -> &'d [u8] {
        let (pool, offset) = match string {
            Str::Main(offset) => (self.main_str, offset),
            Str::Supplement(offset) => (self.supplement_str, offset),
            Str::Bytes(text) => (text, 0),
        };
        pool.get(offset as usize..).unwrap_or_default()
    }

    fn text_in(&self, pool: &'d [u8], offset: u64) -> Result<&'d [u8]> {
        let text = dwarf::string_at(pool, offset).ok_or_else(|| bad_string(offset))?;
        self.program.budget.spend(text.len())?;
        Ok(text)
    }
}

#[cold]
fn bad_string(offset: u64) -> Error {
    Error::refused(format_args!("string offset {offset:#x} lies outside its section"))
}
