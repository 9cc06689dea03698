//! Attribute forms: how wide each is, and what its value means.

use gimli::{DwForm, Encoding};

use crate::error::{Error, Result};

/// How to get over an attribute.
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

impl Layout {
    #[inline(always)]
    pub fn width(self) -> Option<u8> {
        if let Layout::Fixed(width) = self { Some(width) } else { None }
    }
}

/// What an attribute's raw value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A number, a flag or a section offset.
    Constant,
    Address,
    AddressIndex,
    /// Where the bytes lie in the unit, as [`span`] packs it.
    Block,
    /// As `Block`.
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

/// Packs a start and a length, neither of which can exceed a unit's 4 GiB.
pub fn span(start: usize, length: usize) -> u64 {
    start as u64 | (length as u64) << 32
}

pub fn unspan(raw: u64) -> std::ops::Range<usize> {
    let start = raw as u32 as usize;
    start..start + (raw >> 32) as usize
}

/// What the standard forms come to in one unit's encoding. A table mispredicts no branch.
pub struct Forms {
    standard: [Option<(Layout, Class)>; gimli::DW_FORM_addrx4.0 as usize + 1],
    pub encoding: Encoding,
}

impl Forms {
    pub fn new(encoding: Encoding) -> Forms {
        let standard = std::array::from_fn(|form| describe(DwForm(form as u16), encoding));
        Forms { standard, encoding }
    }

    #[inline(always)]
    pub fn get(&self, form: DwForm) -> Result<(Layout, Class)> {
        let standard = self.standard.get(usize::from(form.0)).copied().flatten();
        standard.map_or_else(|| describe_any(form, self.encoding), Ok)
    }
}

/// The value that the form alone gives, or else zero.
pub fn implied_value(form: DwForm) -> u64 {
    (form == gimli::DW_FORM_flag_present).into()
}

#[inline(never)]
pub fn describe_any(form: DwForm, encoding: Encoding) -> Result<(Layout, Class)> {
    let unknown = || Error::refused(format_args!("unknown attribute form {:#x}", form.0));
    describe(form, encoding).ok_or_else(unknown)
}

fn describe(form: DwForm, encoding: Encoding) -> Option<(Layout, Class)> {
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
