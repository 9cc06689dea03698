//! Attribute forms: how long a value is, and what it means (DWARF 5, section 7.5.6).

use std::ops::Range;

use gimli::{DwForm, Encoding};

use super::cursor::{Cursor, truncated};
use crate::error::{Result, refuse};

/// How a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// An integer of up to eight bytes. With none, the value is in the abbreviation.
    Fixed(u8),
    Uleb128,
    Sleb128,
    /// Bytes up to a NUL.
    String,
    /// A length of this many bytes, or a LEB128 if zero, and then that many bytes.
    Block(u8),
    Data16,
    /// The form precedes the value.
    Indirect,
}

/// What a value stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Class {
    /// A number, a flag or a section offset.
    #[default]
    Constant,
    Address,
    AddressIndex,
    /// Bytes within the unit: see [`Value::span`].
    Block,
    /// A string within the unit: see [`Value::span`].
    InlineString,
    StrOffset,
    StrIndex,
    LineStrOffset,
    SupplementStrOffset,
    UnitReference,
    InfoReference,
    SupplementReference,
    Signature,
    ListIndex,
}

/// An attribute's value as the DIE stores it. A string or a reference has yet to be looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub class: Class,
    pub raw: u64,
}

impl Value {
    /// Where a block or an inline string lies in its unit. A unit is smaller than 4 GiB, so the
    /// start and the length fit into `raw` together.
    pub fn span(self) -> Range<usize> {
        let start = self.raw as u32 as usize;
        start..start + (self.raw >> 32) as usize
    }
}

/// A form, as one unit encodes it.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub layout: Layout,
    pub class: Class,
}

impl Form {
    pub fn new(form: DwForm, encoding: Encoding) -> Result<Form> {
        match layout_and_class(form, encoding) {
            Some((layout, class)) => Ok(Form { layout, class }),
            None => refuse!("unknown attribute form {:#x}", form.0),
        }
    }

    /// The size of its values, if all have the same.
    pub fn size(self) -> Option<u8> {
        if let Layout::Fixed(size) = self.layout { Some(size) } else { None }
    }

    /// Reads a value, and moves the cursor past it.
    #[inline(always)]
    pub fn read(self, cursor: &mut Cursor<'_>, encoding: Encoding) -> Result<Value> {
        let raw = match self.layout {
            Layout::Fixed(size) => cursor.fixed(size)?,
            Layout::Uleb128 => cursor.uleb128()?,
            Layout::Sleb128 => cursor.sleb128()?,
            Layout::String => {
                let rest = cursor.data.get(cursor.at..).unwrap_or_default();
                let length = memchr::memchr(0, rest).ok_or_else(truncated)?;
                let text = span(cursor, length as u64)?;
                cursor.at += 1;
                text
            }
            Layout::Block(0) => cursor.uleb128().and_then(|length| span(cursor, length))?,
            Layout::Block(size) => cursor.fixed(size).and_then(|length| span(cursor, length))?,
            Layout::Data16 => span(cursor, 16)?,
            Layout::Indirect => return read_indirect(cursor, encoding),
        };
        Ok(Value { class: self.class, raw })
    }
}

#[cold]
fn read_indirect(cursor: &mut Cursor<'_>, encoding: Encoding) -> Result<Value> {
    match DwForm(narrow(cursor.uleb128()?)) {
        gimli::DW_FORM_flag_present => Ok(Value { class: Class::Constant, raw: 1 }),
        form @ (gimli::DW_FORM_indirect | gimli::DW_FORM_implicit_const) => {
            refuse!("{form} cannot follow DW_FORM_indirect")
        }
        form => Form::new(form, encoding)?.read(cursor, encoding),
    }
}

/// Moves past `length` bytes, and returns their place as [`Value::span`] expects it.
#[inline]
fn span(cursor: &mut Cursor<'_>, length: u64) -> Result<u64> {
    let start = cursor.at;
    if start > cursor.data.len() || length > (cursor.data.len() - start) as u64 {
        return Err(truncated());
    }
    cursor.at += length as usize;
    Ok(start as u64 | length << 32)
}

fn layout_and_class(form: DwForm, encoding: Encoding) -> Option<(Layout, Class)> {
    use Layout::{Block, Fixed, Uleb128};
    use gimli::constants::*;

    let offset = Fixed(encoding.format.word_size());
    let address = Fixed(encoding.address_size);
    #[allow(non_upper_case_globals)]
    Some(match form {
        DW_FORM_data1 | DW_FORM_flag => (Fixed(1), Class::Constant),
        DW_FORM_data2 => (Fixed(2), Class::Constant),
        DW_FORM_data4 => (Fixed(4), Class::Constant),
        DW_FORM_data8 => (Fixed(8), Class::Constant),
        DW_FORM_udata => (Uleb128, Class::Constant),
        DW_FORM_sdata => (Layout::Sleb128, Class::Constant),
        DW_FORM_sec_offset => (offset, Class::Constant),
        DW_FORM_flag_present | DW_FORM_implicit_const => (Fixed(0), Class::Constant),

        DW_FORM_addr => (address, Class::Address),
        DW_FORM_addrx | DW_FORM_GNU_addr_index => (Uleb128, Class::AddressIndex),
        DW_FORM_addrx1 => (Fixed(1), Class::AddressIndex),
        DW_FORM_addrx2 => (Fixed(2), Class::AddressIndex),
        DW_FORM_addrx3 => (Fixed(3), Class::AddressIndex),
        DW_FORM_addrx4 => (Fixed(4), Class::AddressIndex),

        DW_FORM_block | DW_FORM_exprloc => (Block(0), Class::Block),
        DW_FORM_block1 => (Block(1), Class::Block),
        DW_FORM_block2 => (Block(2), Class::Block),
        DW_FORM_block4 => (Block(4), Class::Block),
        DW_FORM_data16 => (Layout::Data16, Class::Block),

        DW_FORM_string => (Layout::String, Class::InlineString),
        DW_FORM_strp => (offset, Class::StrOffset),
        DW_FORM_line_strp => (offset, Class::LineStrOffset),
        DW_FORM_strp_sup | DW_FORM_GNU_strp_alt => (offset, Class::SupplementStrOffset),
        DW_FORM_strx | DW_FORM_GNU_str_index => (Uleb128, Class::StrIndex),
        DW_FORM_strx1 => (Fixed(1), Class::StrIndex),
        DW_FORM_strx2 => (Fixed(2), Class::StrIndex),
        DW_FORM_strx3 => (Fixed(3), Class::StrIndex),
        DW_FORM_strx4 => (Fixed(4), Class::StrIndex),

        DW_FORM_ref1 => (Fixed(1), Class::UnitReference),
        DW_FORM_ref2 => (Fixed(2), Class::UnitReference),
        DW_FORM_ref4 => (Fixed(4), Class::UnitReference),
        DW_FORM_ref8 => (Fixed(8), Class::UnitReference),
        DW_FORM_ref_udata => (Uleb128, Class::UnitReference),
        DW_FORM_ref_addr if encoding.version == 2 => (address, Class::InfoReference),
        DW_FORM_ref_addr => (offset, Class::InfoReference),
        DW_FORM_GNU_ref_alt => (offset, Class::SupplementReference),
        DW_FORM_ref_sup4 => (Fixed(4), Class::SupplementReference),
        DW_FORM_ref_sup8 => (Fixed(8), Class::SupplementReference),
        DW_FORM_ref_sig8 => (Fixed(8), Class::Signature),

        DW_FORM_loclistx | DW_FORM_rnglistx => (Uleb128, Class::ListIndex),
        DW_FORM_indirect => (Layout::Indirect, Class::Constant),
        _ => return None,
    })
}

/// Tags, names and forms have 16 bits. Anything wider is as unknown as the largest.
pub fn narrow(code: u64) -> u16 {
    code.try_into().unwrap_or(u16::MAX)
}
