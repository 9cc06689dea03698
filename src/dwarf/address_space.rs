//! Where the program lies in memory, which decides what the addresses in its DWARF mean.
//!
//! A linker leaves the DWARF of a function that it discards, and often gives it the address zero.
//! In firmware, real code may lie there too.

use std::ops::Range;

use crate::elf::Elf;

pub struct AddressSpace {
    /// The addresses of the program's sections.
    pub allocated: Vec<Range<u64>>,
    /// Those of the sections that hold instructions.
    pub code: Vec<Range<u64>>,
    /// MIPS takes an address of 32 bits for a signed number, and so does gdb.
    is_signed: bool,
    is_64: bool,
    starts_at_zero: bool,
    /// Nothing has been discarded from such a file.
    pub is_relocatable: bool,
    /// How far each thing at address zero reaches, in order. `None` if there are no symbols to
    /// tell.
    ends_from_zero: Option<Vec<u64>>,
}

impl AddressSpace {
    pub fn new(file: &Elf<'_>) -> AddressSpace {
        let allocated = file.allocated_ranges();
        let mut space = AddressSpace {
            starts_at_zero: allocated.iter().any(|section| section.start == 0),
            allocated,
            code: file.code_ranges(),
            is_signed: file.has_signed_addresses(),
            is_64: file.is_64,
            is_relocatable: file.is_relocatable(),
            ends_from_zero: Some(Vec::new()),
        };
        if space.starts_at_zero() {
            space.ends_from_zero = file.sizes_at_zero();
        }
        let widen = |ranges: &[Range<u64>]| {
            Vec::from_iter(ranges.iter().map(|range| space.widen_own(range.clone())))
        };
        (space.allocated, space.code) = (widen(&space.allocated), widen(&space.code));
        space
    }

    /// Linkers move what they discard to address zero, but a program may also lie there.
    pub fn starts_at_zero(&self) -> bool {
        self.starts_at_zero
    }

    /// Whether it is sure that no function or variable lies at zero.
    pub fn is_vacant_at_zero(&self) -> bool {
        !self.is_relocatable && self.ends_from_zero.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether it is sure that the linker has kept the function or variable that claims this range.
    pub fn is_kept(&self, range: &Range<u64>) -> bool {
        let has_end = |ends: &Vec<u64>| ends.binary_search(&range.end).is_ok();
        range.start != 0 || self.is_relocatable || self.ends_from_zero.as_ref().is_some_and(has_end)
    }

    /// Whether gdb takes a function with this range for discarded. If the program starts at zero, it
    /// believes all that claim to lie there. Some linkers write the highest addresses instead.
    #[inline]
    pub fn is_tombstone(&self, range: &Range<u64>) -> bool {
        range.is_empty() || range.end == u64::MAX || range.start == 0 && !self.starts_at_zero()
    }

    /// The range as gdb sees it, if it is stated in addresses of so many bytes.
    #[inline]
    pub fn widen(&self, range: Range<u64>, address_size: u8) -> Range<u64> {
        const HIGH_HALF: u64 = !0 << 32;
        if self.is_signed && address_size == 4 && range.start >> 31 == 1 {
            return range.start | HIGH_HALF..range.end.saturating_add(HIGH_HALF);
        }
        range
    }

    /// The same for a range that is stated as the ELF headers state theirs.
    pub fn widen_own(&self, range: Range<u64>) -> Range<u64> {
        self.widen(range, if self.is_64 { 8 } else { 4 })
    }
}
