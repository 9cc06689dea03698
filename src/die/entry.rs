//! One DIE, whose attributes are decoded only when they are asked for.
//!
//! On the fast path, a value lies at an offset that its abbreviation knows, and takes one load.
//! Compilers put most attributes there. The slow path decodes the attributes of varying size that
//! come first.

use gimli::DwAt;

use super::abbrev::{Abbrev, Attribute, field_number};
use super::cursor::{Cursor, truncated};
use super::form::Value;
use super::skip::{Window, short_size, window, word};
use crate::dwarf::UnitId;
use crate::error::Result;

/// A DIE's place: its unit, and its offset in that unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DieRef {
    pub unit: UnitId,
    pub offset: u32,
}

/// A DIE whose attributes are known to lie within its unit, so that reading them cannot fail.
#[derive(Clone, Copy)]
pub struct Die<'d, C> {
    pub abbrev: &'d Abbrev<'d, C>,
    /// From the start of its unit.
    pub offset: u32,
    /// Where its attributes end, and its children or its next sibling start.
    pub end: usize,
    /// At its first attribute.
    cursor: Cursor<'d>,
    /// The bytes from there on, for the fast path.
    window: &'d Window,
    /// As [`Abbrev::usable_fields`], but zero if this DIE must take the slow path.
    usable_fields: u16,
}

impl<'d, C: Copy> Die<'d, C> {
    /// The DIE at `offset`, whose code the cursor has just passed.
    #[inline(always)]
    pub(super) fn new(
        abbrev: &'d Abbrev<'d, C>,
        offset: u32,
        cursor: Cursor<'d>,
        fast_paths: bool,
    ) -> Result<Self> {
        let window = window(cursor.data, cursor.at as u32).filter(|_| fast_paths);
        let varying = match (abbrev.varying, window) {
            ([], _) => 0,
            ([only], Some(window))
                if let Ok(offset) = u8::try_from(only.offset)
                    && let Some(size) = short_size(only.form.layout, word(window, offset)) =>
            {
                size as usize
            }
            (all, _) => varying_size(abbrev, all, cursor)?,
        };
        let end = cursor.at + abbrev.fixed_size as usize + varying;
        if end > cursor.data.len() {
            return Err(truncated());
        }
        let (window, usable_fields) =
            window.map_or((&[0; _], 0), |own| (own, abbrev.usable_fields));
        Ok(Die { abbrev, offset, end, cursor, window, usable_fields })
    }

    /// The same DIE, if none of the usual attributes needs the slow path. Code that is inlined
    /// after this test is compiled without any call to the slow path.
    #[inline(always)]
    pub fn as_fast(self) -> Option<Self> {
        (self.usable_fields == u16::MAX).then_some(Die { usable_fields: u16::MAX, ..self })
    }

    /// This DIE and those of its abbreviation that follow it at once, for as long as they are fast.
    #[inline(always)]
    pub fn run(self) -> impl Iterator<Item = Self> {
        let code = Cursor { at: self.offset as usize, ..self.cursor }.uleb128().ok();
        std::iter::successors(self.as_fast(), move |last| {
            let mut cursor = Cursor { at: last.end, ..last.cursor };
            (cursor.uleb128().ok() == code).then_some(())?;
            Die::new(self.abbrev, last.end as u32, cursor, true).ok()?.as_fast()
        })
    }

    #[inline(always)]
    pub fn has(&self, name: DwAt) -> bool {
        self.abbrev.has(name)
    }

    #[inline(always)]
    pub fn get(&self, name: DwAt) -> Option<Value> {
        if self.has(name) { Some(self.value_or_zero(name)) } else { None }
    }

    /// The attribute's value as a number, or zero if the DIE lacks it.
    #[inline(always)]
    pub fn number(&self, name: DwAt) -> u64 {
        self.value_or_zero(name).raw
    }

    #[inline(always)]
    pub fn flag(&self, name: DwAt) -> bool {
        self.number(name) != 0
    }

    /// Unlike [`Die::get`], this has no branch on whether the attribute is there, which is hard to
    /// predict.
    #[inline(always)]
    pub fn value_or_zero(&self, name: DwAt) -> Value {
        let Some(number) = field_number(name).filter(|at| self.usable_fields >> at & 1 != 0) else {
            return search(self.abbrev, self.cursor, name).unwrap_or_default();
        };
        let field = &self.abbrev.fields[number];
        let raw = word(self.window, field.offset) & field.mask | field.implicit;
        Value { class: field.class, raw: raw.into() }
    }
}

/// The slow path to a value. `cursor` is at the DIE's first attribute.
#[inline(never)]
fn search<C>(abbrev: &Abbrev<'_, C>, mut cursor: Cursor<'_>, name: DwAt) -> Option<Value> {
    let attribute = abbrev.has(name).then(|| abbrev.find(name))??;
    let before = &abbrev.varying[..attribute.varying_before as usize];
    cursor.at += varying_size(abbrev, before, cursor).ok()? + attribute.offset as usize;
    let value = attribute.form.read(&mut cursor, abbrev.encoding).ok()?;
    Some(Value { raw: value.raw | attribute.implicit, ..value })
}

/// The bytes that the first few of the varying attributes take. `start` is at the DIE's first
/// attribute.
#[inline(never)]
fn varying_size<C>(
    abbrev: &Abbrev<'_, C>,
    attributes: &[Attribute],
    start: Cursor<'_>,
) -> Result<usize> {
    let mut size = 0;
    for attribute in attributes {
        let at = start.at + size + attribute.offset as usize;
        let first = start.data.get(at..).and_then(<[u8]>::first_chunk);
        size += match first
            .and_then(|&own| short_size(attribute.form.layout, u32::from_le_bytes(own)))
        {
            Some(short) => short as usize,
            None => {
                let mut cursor = Cursor { at, ..start };
                attribute.form.read(&mut cursor, abbrev.encoding).map(|_| cursor.at - at)?
            }
        };
    }
    Ok(size)
}
