//! Reads one attribute of a DIE, in the way that its abbreviation has settled.

use gimli::DwForm;

use super::attrs::Slot;
use super::cursor::{Cursor, truncated};
use super::form::{self, Class, Form, Forms, Layout, narrow};
use crate::error::{Result, refuse};

/// Advances by `gap` bytes, then takes one attribute.
#[derive(Clone, Copy)]
pub struct Step {
    pub gap: u32,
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

    /// The class and the raw value of the attribute.
    #[inline(always)]
    pub fn take(&self, forms: &Forms, cursor: &mut Cursor<'_>) -> Result<(Class, u64)> {
        cursor.at += self.gap as usize;
        // This test is well predicted, where a jump by the layout would not be.
        if let Layout::Fixed(width) = self.layout {
            return Ok((self.class, cursor.fixed(width)? | self.implicit));
        }
        let (class, raw);
        (class, raw, cursor.at) = self.take_variable(forms, *cursor)?;
        Ok((class, raw))
    }

    /// Takes the cursor by value, so that callers can keep theirs in registers.
    #[inline(never)]
    fn take_variable(&self, forms: &Forms, mut cursor: Cursor<'_>) -> Result<(Class, u64, usize)> {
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
                let Form { layout, class, .. } = forms.get(form)?;
                let implicit = (form == gimli::DW_FORM_flag_present).into();
                return Step { layout, class, implicit, ..*self }.take_variable(forms, *cursor);
            }
        };
        Ok((self.class, raw, cursor.at))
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
