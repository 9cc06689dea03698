//! Compiles one abbreviation.
//!
//! Whatever an abbreviation alone can settle is settled here, once: whether its DIEs matter,
//! how to get over one, and how to read the attributes that this run wants.

use bumpalo_herd::Member;
use gimli::{DwAt, DwTag, Encoding};

use super::attrs::{Attrs, Slot, Slots};
use super::cursor::{Cursor, truncated};
use super::form::{Forms, narrow};
use super::head::Head;
use super::hop::Hop;
use super::mold::Mold;
use super::plan::{Attributes, Plan, next_attribute};
use super::role::{Role, is_root, may_be_standard, role};
use super::step::Step;
use crate::error::Result;
use crate::limits::Budget;

/// It knows neither its code nor its table, so that many tables can share it. What most of them
/// need comes first.
#[repr(C)]
pub struct Abbrev<'a> {
    /// After a code of one byte, and of two.
    pub hops: [Hop; 2],
    pub tag: DwTag,
    pub has_children: bool,
    pub role: Role,
    /// Whether a DIE of it may belong in a standard `.debug_names`.
    pub may_be_standard: bool,
    /// Whether it states addresses, wanted or not.
    pub has_addresses: bool,
    /// Whether it states a type, or an origin that may.
    pub may_have_type: bool,
    /// Whether a DIE of it can refer to one in another unit by its offset.
    pub has_cross_reference: bool,
    /// If not zero, `skip` ends at a sibling link of this width, and not at the DIE's end.
    pub sibling_width: u8,
    /// The bytes that follow a DIE's code, if that is the same small number for all.
    pub size: Option<u8>,
    pub present: Slots,
    pub short_way: ShortWay,
    encoding: Encoding,
    skip: Plan<'a>,
    read: Plan<'a>,
}

/// How a DIE can get its entry without being decoded.
pub enum ShortWay {
    None,
    Mold(Mold),
    Head(Head),
}

/// Compiles the abbreviations of one table.
pub struct Compiler {
    forms: Forms,
    wanted: Slots,
    steps: Vec<Step>,
}

impl Compiler {
    pub fn new(encoding: Encoding, wanted: Slots) -> Compiler {
        Compiler { forms: Forms::new(encoding), wanted, steps: Vec::new() }
    }

    /// Compiles the abbreviation whose code has been read, and leaves the cursor after it or at the
    /// fault.
    #[inline(never)]
    pub fn compile<'a>(
        &mut self,
        cursor: &mut Cursor<'_>,
        arena: &Member<'a>,
        budget: &Budget,
    ) -> Result<&'a Abbrev<'a>> {
        let (tag, has_children) = tag_and_children(cursor)?;
        let wanted = if is_root(tag) { Slots::ALL } else { self.wanted };
        self.steps.clear();
        let Attributes { size, stated, has_fixed_size, has_cross_reference } =
            Attributes::parse(cursor, &self.forms, wanted, &mut self.steps)?;
        budget.spend(size_of_val(&self.steps[..]))?;
        let read = Plan { steps: arena.alloc_slice_copy(&self.steps), size };
        let (skip, sibling_width) = if has_children { read.up_to_link() } else { (read, 0) };
        self.steps.truncate(if has_fixed_size { 0 } else { skip.steps.len() });
        self.steps.retain(|step| step.layout.width().is_none());
        let skip = Plan { steps: arena.alloc_slice_copy(&self.steps), ..skip };

        let present = stated.within(wanted);
        let always_declaration =
            read.steps.iter().any(|step| step.slot == Slot::Declaration && step.implicit != 0);
        let has_addresses = stated.has_any(Slots::of(&[Slot::LowPc, Slot::Ranges]));
        let abbrev = arena.alloc(Abbrev {
            hops: [Hop::UNKNOWN; 2],
            tag,
            has_children,
            role: role(tag, has_children, present, always_declaration),
            may_be_standard: may_be_standard(tag, has_addresses, present, always_declaration),
            has_addresses,
            may_have_type: stated.has_any(Slots::of(&[Slot::Type, Slot::Origin])),
            has_cross_reference,
            sibling_width,
            size: size.try_into().ok().filter(|_| has_fixed_size),
            present,
            short_way: ShortWay::None,
            encoding: self.forms.encoding,
            skip,
            read,
        });
        abbrev.hops = [1, 2].map(|code_size| Hop::new(abbrev, skip, code_size));
        abbrev.short_way = match tag {
            gimli::DW_TAG_subprogram => Head::new(abbrev).map(ShortWay::Head),
            _ => Mold::new(abbrev).map(ShortWay::Mold),
        }
        .unwrap_or(ShortWay::None);
        Ok(abbrev)
    }
}

#[inline(always)]
fn tag_and_children(cursor: &mut Cursor<'_>) -> Result<(DwTag, bool)> {
    Ok((DwTag(narrow(cursor.uleb128()?)), cursor.byte()? != 0))
}

/// All the attributes of the abbreviation whose code has been read, wanted or not.
pub fn attribute_names(cursor: &mut Cursor<'_>) -> Result<impl Iterator<Item = Result<DwAt>>> {
    tag_and_children(cursor)?;
    Ok(std::iter::from_fn(|| next_attribute(cursor).map(|next| Some(next?.0)).transpose()))
}

impl Abbrev<'_> {
    /// Whether its DIEs are inlined copies whose function may lie in another unit.
    pub fn may_inline_other_unit(&self) -> bool {
        self.has_cross_reference && self.tag == gimli::DW_TAG_inlined_subroutine
    }

    /// The way through a DIE to each of its wanted attributes.
    pub fn steps_to_read(&self) -> &[Step] {
        self.read.steps
    }

    /// Of the attributes whose size does not vary.
    pub fn fixed_size(&self) -> u32 {
        self.read.size
    }

    /// Moves to the DIE's sibling link if it has a [`Abbrev::sibling_width`], or else to its end.
    #[inline(always)]
    pub fn skip(&self, cursor: &mut Cursor<'_>) -> Result<()> {
        for step in self.skip.steps {
            (_, cursor.at) = step.take(self.encoding, *cursor)?;
        }
        cursor.at += self.skip.size as usize;
        Ok(())
    }

    /// Reads the wanted attributes, and moves to the DIE's end.
    #[inline(always)]
    pub fn read(&self, cursor: &mut Cursor<'_>, attrs: &mut Attrs) -> Result<()> {
        attrs.present = self.present;
        let mut base = *cursor;
        for step in self.read.steps {
            let value;
            (value, base.at) = step.take(self.encoding, base)?;
            attrs.set(step.slot, value);
        }
        cursor.at = base.at + self.read.size as usize;
        if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) }
    }
}
