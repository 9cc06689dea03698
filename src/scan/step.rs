//! Reads one attribute of a DIE, in the way that its abbreviation has settled.

use gimli::{DwForm, Encoding};

use super::attrs::{Slot, Value};
use super::cursor::{Cursor, low_bytes, truncated};
use super::form::{self, Class, Layout, narrow};
use crate::error::{Result, refuse};

/// Takes one attribute.
#[derive(Clone, Copy)]
pub struct Step {
    /// The size of the attributes before it, less those whose size varies.
    pub offset: u32,
    pub layout: Layout,
    pub class: Class,
    pub slot: Slot,
    /// The value of a form that has no bytes, and otherwise zero.
    pub implicit: u64,
}

impl Step {
    /// The width, if this is a sibling link that a skip can follow.
    pub fn link_width(&self) -> Option<u8> {
        let is_link = self.slot == Slot::Sibling && self.class == Class::UnitReference;
        self.layout.width().filter(|_| is_link)
    }

    /// The attribute's value. `base` is where the DIE's attributes start, plus the bytes of varying
    /// size that lie before this one. Also returns the next step's base.
    #[inline(always)]
    pub fn take(&self, encoding: Encoding, base: Cursor<'_>) -> Result<(Value, usize)> {
        let at = base.at + self.offset as usize;
        // This test is well predicted, where a jump by the layout would not be.
        if let Layout::Fixed(width) = self.layout
            && let Some(word) = base.data.get(at..at + 8).and_then(<[u8]>::first_chunk)
            && !base.big_endian
        {
            let raw = low_bytes(u64::from_le_bytes(*word), width) | self.implicit;
            return Ok((Value { class: self.class, raw }, base.at));
        }
        let (value, end) = self.take_any(encoding, Cursor { at, ..base })?;
        Ok((value, end - self.offset as usize - usize::from(self.layout.width().unwrap_or(0))))
    }

    /// The value at the cursor, and where it ends.
    #[inline(never)]
    fn take_any(&self, encoding: Encoding, mut cursor: Cursor<'_>) -> Result<(Value, usize)> {
        let cursor = &mut cursor;
        let raw = match self.layout {
            Layout::Fixed(width) => cursor.fixed(width)? | self.implicit,
            Layout::Uleb128 => cursor.uleb128()?,
            Layout::Sleb128 => cursor.sleb128()?,
            Layout::String => {
                let rest = cursor.data.get(cursor.at..).unwrap_or_default();
                let length = rest.iter().position(|&byte| byte == 0).ok_or_else(truncated)?;
                cursor.at += length + 1;
                form::span(cursor.at - length - 1, length)
            }
            Layout::Block(0) => cursor.uleb128().and_then(|length| block(cursor, length))?,
            Layout::Block(width) => cursor.fixed(width).and_then(|length| block(cursor, length))?,
            Layout::Data16 => block(cursor, 16)?,
            Layout::Indirect => {
                let form = DwForm(narrow(cursor.uleb128()?));
                if form == gimli::DW_FORM_indirect || form == gimli::DW_FORM_implicit_const {
                    refuse!("{form} cannot follow DW_FORM_indirect");
                }
                let (layout, class) = form::describe_any(form, encoding)?;
                let implicit = form::implied_value(form);
                return Step { layout, class, implicit, ..*self }.take_any(encoding, *cursor);
            }
        };
        Ok((Value { class: self.class, raw }, cursor.at))
    }
}

#[inline(always)]
fn block(cursor: &mut Cursor<'_>, length: u64) -> Result<u64> {
    let start = cursor.at;
    if start > cursor.data.len() || length > (cursor.data.len() - start) as u64 {
        return Err(truncated());
    }
    cursor.at += length as usize;
    Ok(form::span(start, length as usize))
}
