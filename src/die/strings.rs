//! Looks up the string that an attribute's value stands for, whichever section or file holds it.

use gimli::{DW_AT_str_offsets_base, DwAt, Endianity};

use super::form::{Class, Value};
use super::reader::Reader;
use crate::dwarf::{self, Origin};
use crate::error::{Error, Result, refuse};

/// A string. One in a `.debug_str` stays an offset, because most names are repeats
/// whose text is never needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Str<'d> {
    Main(u64),
    Supplement(u64),
    Bytes(&'d [u8]),
}

impl<'d, C: Copy> Reader<'d, C> {
    /// The start of the unit's part of `.debug_str_offsets`, and the size of its items. That need
    /// not be the size of the unit's own offsets: LLVM widens the tables of a large package.
    pub(super) fn find_str_offsets(&self) -> (u64, u8) {
        /// The length of a header in the 64-bit format, which starts with four bytes of 0xff.
        const WIDE_HEADER: u64 = 16;
        let stated = self.root_number(DW_AT_str_offsets_base);
        if self.unit.encoding.version < 5 {
            return (stated.unwrap_or(0), self.unit.encoding.format.word_size());
        }
        // The base lies just after the header. Without a stated one, the header comes first.
        let header = stated.map_or(Some(0), |base| base.checked_sub(WIDE_HEADER));
        let header =
            header.and_then(|at| self.sections.str_offsets.get(usize::try_from(at).ok()?..));
        let size = if header.is_some_and(|header| header.starts_with(&[0xff; 4])) { 8 } else { 4 };
        (stated.unwrap_or(2 * u64::from(size)), size)
    }

    /// The bytes among which the unit's offsets into the program's `.debug_str` stand, in
    /// little-endian order: its own, and its part of `.debug_str_offsets`. `None` if it has others.
    pub fn string_references(&self) -> Option<[&'d [u8]; 2]> {
        let ((base, size), all) = (self.str_offsets, self.sections.str_offsets);
        (self.unit.origin == Origin::Main && self.sections.endian.is_little_endian())
            .then_some(())?;
        if all.is_empty() {
            return Some([self.data, all]);
        }
        // The header's length counts the version and the padding that follow it.
        let start = usize::try_from(base)
            .ok()?
            .checked_sub(4)
            .filter(|_| self.unit.encoding.version >= 5)?;
        let length = self.cursor(all, start.checked_sub(size.into())?).fixed(size).ok()?;
        Some([self.data, all.get(start..)?.get(..length.try_into().ok()?)?])
    }

    /// `None` if the value is no string, or an empty one. To see that a string in a
    /// `.debug_str` is empty costs a cache miss, so that is done only if the units were opened to
    /// check names.
    #[inline(always)]
    pub fn string(&self, value: Value) -> Result<Option<Str<'d>>> {
        let offset = match (value.class, self.unit.origin) {
            (Class::StrOffset, Origin::Main) => value.raw,
            (Class::StrIndex, Origin::Main) => self.str_offset(value.raw)?,
            (Class::SupplementStrOffset, _) | (Class::StrOffset, Origin::Supplement)
                if value.raw < self.unchecked_ends[1] =>
            {
                return Ok(Some(Str::Supplement(value.raw)));
            }
            _ => u64::MAX,
        };
        if offset < self.unchecked_ends[0] {
            Ok(Some(Str::Main(offset)))
        } else {
            self.any_string(value)
        }
    }

    #[inline(never)]
    fn any_string(&self, value: Value) -> Result<Option<Str<'d>>> {
        let (pool, offset, origin) = match value.class {
            Class::StrOffset => (self.sections.str, value.raw, self.unit.origin),
            Class::StrIndex => (self.sections.str, self.str_offset(value.raw)?, self.unit.origin),
            Class::SupplementStrOffset => (self.string_pools[1], value.raw, Origin::Supplement),
            // Like a split unit's strings, these lie in neither `.debug_str`.
            Class::LineStrOffset => (self.sections.line_str, value.raw, Origin::Split),
            Class::InlineString => {
                return Ok(Some(self.block(value)).filter(|text| !text.is_empty()).map(Str::Bytes));
            }
            _ => return Ok(None),
        };
        Ok(match (usize::try_from(offset).ok().and_then(|at| pool.get(at)), origin) {
            (None, _) => return Err(bad_string(offset)),
            (Some(0), _) => None,
            (_, Origin::Main) => Some(Str::Main(offset)),
            (_, Origin::Supplement) => Some(Str::Supplement(offset)),
            (_, Origin::Split) => Some(Str::Bytes(self.text_in(pool, offset)?)),
        })
    }

    fn str_offset(&self, index: u64) -> Result<u64> {
        let (base, size) = self.str_offsets;
        let at = index.saturating_mul(size.into()).saturating_add(base);
        if at >= self.sections.str_offsets.len() as u64 {
            refuse!("string index {index} lies outside .debug_str_offsets");
        }
        self.cursor(self.sections.str_offsets, at as usize).fixed(size)
    }

    pub fn text(&self, string: Str<'d>) -> Result<&'d [u8]> {
        match string {
            Str::Main(offset) => self.text_in(self.string_pools[0], offset),
            Str::Supplement(offset) => self.text_in(self.string_pools[1], offset),
            Str::Bytes(text) => Ok(text),
        }
    }

    /// The string and whatever follows it. This is for a look at its start, and does not find its
    /// end.
    #[inline]
    pub fn text_onwards(&self, string: Str<'d>) -> &'d [u8] {
        match string {
            Str::Main(offset) => &self.string_pools[0][offset as usize..],
            Str::Supplement(offset) => &self.string_pools[1][offset as usize..],
            Str::Bytes(text) => text,
        }
    }

    /// One of the root DIE's strings, or nothing.
    pub fn root_text(&self, name: DwAt) -> Result<&'d [u8]> {
        let value = self.root.and_then(|root| root.get(name)).unwrap_or_default();
        self.string(value)?.map_or(Ok(&[]), |string| self.text(string))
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
