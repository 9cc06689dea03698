//! What the short ways to an entry share: values at fixed offsets.

use super::abbrev::Abbrev;
use super::attrs::Slot;
use super::cursor::low_bytes;
use super::form::Class;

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
