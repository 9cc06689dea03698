//! What the short ways share: values at fixed offsets, and lengths that one look tells.

use super::abbrev::Abbrev;
use super::attrs::Slot;
use super::cursor::low_bytes;
use super::form::{Class, Layout};

/// The bytes of a DIE, from which any field can be loaded whole.
pub type Window = [u8; u8::MAX as usize + 4];

#[inline(always)]
pub fn window(unit: &[u8], at: u32) -> Option<&Window> {
    unit.get(at as usize..(at as usize).checked_add(size_of::<Window>())?)?.first_chunk()
}

#[inline(always)]
pub fn word(window: &Window, offset: u8) -> u32 {
    u32::from_le_bytes(window[offset.into()..].first_chunk().copied().unwrap_or_default())
}

/// The length of an attribute of varying size that starts with these bytes, if they tell it.
#[inline(always)]
pub fn short_length(layout: Layout, bytes: u32) -> Option<u32> {
    const TOPS: u32 = 0x8080_8080;
    // The first byte that has its top bit in `marks` is the last.
    let up_to = |marks: u32| (marks != 0).then(|| marks.trailing_zeros() / 8 + 1);
    match layout {
        Layout::Fixed(_) => Some(0),
        Layout::Block(0 | 1) => (bytes & 0x80 == 0).then_some(1 + (bytes & 0x7f)),
        Layout::String => up_to(bytes.wrapping_sub(TOPS >> 7) & !bytes & TOPS),
        Layout::Uleb128 | Layout::Sleb128 => up_to(!bytes & TOPS),
        _ => None,
    }
}

/// A little-endian value of up to four bytes in a DIE. One that the DIE lacks reads as zero.
#[derive(Clone, Copy, Default)]
pub struct Field {
    mask: u32,
    implicit: u32,
    offset: u8,
}

impl Field {
    #[inline(always)]
    pub fn read(&self, window: &Window) -> u64 {
        (word(window, self.offset) & self.mask | self.implicit).into()
    }

    /// The value, if the abbreviation gives it.
    pub fn constant(&self) -> Option<u32> {
        (self.mask == 0).then_some(self.implicit)
    }
}

/// The wanted attributes, each with its field if it is narrow and lies at a fixed offset.
pub fn fields(abbrev: &Abbrev) -> impl Iterator<Item = (Slot, Class, Option<Field>)> {
    let mut is_fixed = true;
    abbrev.steps_to_read().iter().map(move |step| {
        is_fixed &= step.layout.width().is_some();
        let field = || {
            Some(Field {
                mask: low_bytes(u64::MAX, step.layout.width()?).try_into().ok()?,
                implicit: step.implicit.try_into().ok()?,
                offset: step.offset.try_into().ok().filter(|_| is_fixed)?,
            })
        };
        (step.slot, step.class, field())
    })
}
