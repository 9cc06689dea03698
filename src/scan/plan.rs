//! Plans the way through a DIE, from the attributes that its abbreviation lists.
//!
//! A plan has a step for each attribute that is wanted or has no fixed size. The others only add
//! to the offsets.

use gimli::{DwAt, DwForm};

use super::attrs::{Slot, Slots};
use super::cursor::Cursor;
use super::form::{Class, Forms, implied_value, narrow};
use super::step::Step;
use crate::error::{Result, refuse};

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub steps: &'a [Step],
    /// The [`Step::offset`] at which it ends.
    pub size: u32,
}

/// What the attributes of one abbreviation come to.
pub struct Attributes {
    /// Of those whose size is fixed.
    pub size: u32,
    pub stated: Slots,
    pub has_fixed_size: bool,
    /// Whether one can lead to another unit by an offset.
    pub has_cross_reference: bool,
}

impl Attributes {
    /// Adds the `steps` to read those that are `wanted`. Leaves the cursor after them or at the fault.
    #[inline(always)]
    pub fn parse(
        cursor: &mut Cursor<'_>,
        forms: &Forms,
        wanted: Slots,
        steps: &mut Vec<Step>,
    ) -> Result<Attributes> {
        let (mut size, mut stated) = (0u32, Slots::NONE);
        let (mut has_fixed_size, mut has_cross_reference) = (true, false);
        while let Some((name, form, implicit)) = next_attribute(cursor)? {
            let (own, (layout, class)) = (Slot::of(name), forms.get(form)?);
            let slot = if wanted.without(stated).has(own) { own } else { Slot::Unwanted };
            if slot != Slot::Unwanted || layout.width().is_none() {
                steps.push(Step { offset: size, layout, class, slot, implicit });
            }
            let Some(end) = size.checked_add(layout.width().unwrap_or(0).into()) else {
                refuse!("an abbreviation's DIEs are past the limit of 4 GiB")
            };
            (size, stated) = (end, stated.with(own));
            has_fixed_size &= layout.width().is_some();
            has_cross_reference |=
                matches!(class, Class::InfoReference | Class::SupplementReference);
        }
        Ok(Attributes { size, stated, has_fixed_size, has_cross_reference })
    }
}

impl Plan<'_> {
    /// The part before the sibling link, and that link's width. Without one, the whole and zero.
    pub fn up_to_link(self) -> (Self, u8) {
        let link = self.steps.iter().enumerate().find_map(|(at, step)| {
            Some((Plan { steps: &self.steps[..at], size: step.offset }, step.link_width()?))
        });
        link.unwrap_or((self, 0))
    }
}

/// An attribute's name and form, and its value if the abbreviation gives that, or else zero.
#[inline(always)]
pub fn next_attribute(cursor: &mut Cursor<'_>) -> Result<Option<(DwAt, DwForm, u64)>> {
    let (name, form) = (DwAt(narrow(cursor.uleb128()?)), DwForm(narrow(cursor.uleb128()?)));
    let implicit = match form {
        gimli::DW_FORM_implicit_const => cursor.sleb128()?,
        _ => implied_value(form),
    };
    Ok((name.0 != 0 || form.0 != 0).then_some((name, form, implicit)))
}

#[cfg(test)]
mod tests {
    use gimli::{Encoding, EndianSlice, LittleEndian, Reader};

    use super::*;

    #[test]
    fn implicit_constants_read_as_gimli_reads_them() {
        let form = gimli::DW_FORM_implicit_const;
        let forms =
            Forms::new(Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 5 });
        for (first, second) in (0..=u8::MAX).flat_map(|first| [(first, 0x01), (first, 0x7f)]) {
            let mut data = vec![gimli::DW_AT_decl_line.0 as u8, form.0 as u8, first];
            data.extend((first >= 0x80).then_some(second).into_iter().chain([0, 0]));
            let value = EndianSlice::new(&data[2..], LittleEndian).read_sleb128().unwrap();
            let mut cursor = Cursor { data: &data, at: 0, big_endian: false };
            let mut steps = Vec::new();
            Attributes::parse(&mut cursor, &forms, Slots::ALL, &mut steps).unwrap();
            let [step] = steps[..] else { panic!("not one step") };
            assert_eq!((step.slot, step.implicit), (Slot::DeclLine, value.cast_unsigned()));
            assert_eq!(cursor.at, data.len());
        }
    }
}
