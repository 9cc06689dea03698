//! Compiles a table of abbreviations.
//!
//! Whatever an abbreviation alone can settle is settled here, once: whether its DIEs matter,
//! how to get over one, and how to read the attributes that this run wants. Runs of unwanted
//! attributes of fixed size fold into one addition.

use std::hint::select_unpredictable;

use gimli::{DwAt, DwForm, DwTag, Encoding};

use super::attrs::{Attrs, Slot, Slots};
use super::cursor::{Cursor, truncated};
use super::form::{Form, Forms, Quirks, narrow};
use super::hop::Hops;
use super::role::{Role, is_root, may_be_standard, role};
use super::step::Step;
use crate::error::{Result, refuse};

/// Some of [`Abbrevs::steps`], and a last advance.
#[derive(Clone, Copy, Default)]
struct Plan {
    start: u32,
    end: u32,
    gap: u32,
}

impl Plan {
    fn over(bytes: u64) -> Plan {
        Plan { start: 0, end: 0, gap: clamp(bytes) }
    }
}

/// A longer gap leads out of any unit too.
fn clamp(gap: u64) -> u32 {
    gap.try_into().unwrap_or(u32::MAX)
}

/// What the attributes of one abbreviation come to.
struct Attributes {
    read: Plan,
    stated: Slots,
    /// Of those whose size is fixed.
    size: u64,
    quirks: Quirks,
}

pub struct Abbrev {
    pub code: u64,
    /// Where its attributes start in `.debug_abbrev`.
    attributes_at: usize,
    pub tag: DwTag,
    pub has_children: bool,
    pub role: Role,
    /// Whether a DIE of it may belong in a standard `.debug_names`.
    pub may_be_standard: bool,
    /// Whether it states addresses, wanted or not.
    pub has_addresses: bool,
    /// If not zero, `skip` ends at a sibling link of this width, and not at the DIE's end.
    pub sibling_width: u8,
    /// The bytes that follow a DIE's code, if that is the same small number for all.
    pub size: Option<u8>,
    pub present: Slots,
    skip: Plan,
    read: Plan,
}

impl Abbrev {
    /// Where the sibling link starts, if the DIE has a [`Abbrev::size`].
    pub fn link_offset(&self) -> u8 {
        self.skip.gap as u8
    }

    /// All of its attributes, of which it keeps only the wanted ones. `section` is `.debug_abbrev`.
    pub fn attribute_names(&self, section: &[u8]) -> Result<Vec<DwAt>> {
        let mut cursor = Cursor { data: section, at: self.attributes_at, big_endian: false };
        let next = || next_attribute(&mut cursor).map(|next| Some(next?.0)).transpose();
        std::iter::from_fn(next).collect()
    }
}

pub struct Abbrevs {
    /// Sorted by code. Compilers count from 1 without gaps, which makes the code an index.
    by_code: Vec<Abbrev>,
    steps: Vec<Step>,
    forms: Forms,
    pub hops: Hops,
    /// Whether a DIE can refer to one in another unit by its offset.
    pub has_cross_references: bool,
    pub has_imports: bool,
}

impl Abbrevs {
    /// Compiles the table at `cursor`, and leaves that after it or at the fault.
    pub fn compile(cursor: &mut Cursor<'_>, encoding: Encoding, wanted: Slots) -> Result<Abbrevs> {
        let mut table = Abbrevs {
            by_code: Vec::with_capacity(512),
            steps: Vec::with_capacity(2048),
            forms: Forms::new(encoding),
            hops: Hops::default(),
            has_cross_references: false,
            has_imports: false,
        };
        // The last table of a section may lack its terminator.
        while cursor.at != cursor.data.len() {
            let code = cursor.uleb128()?;
            if code == 0 {
                break;
            }
            table.add(code, cursor, wanted)?;
        }
        if !table.by_code.is_sorted_by(|a, b| a.code < b.code) {
            table.by_code.sort_by_key(|abbrev| abbrev.code);
            if let Some(pair) = table.by_code.windows(2).find(|pair| pair[0].code == pair[1].code) {
                refuse!("abbreviation code {} is defined twice", pair[0].code);
            }
        }
        table.hops = Hops::new(&table.by_code);
        Ok(table)
    }

    /// Compiles the abbreviation whose code has been read.
    #[inline(always)]
    fn add(&mut self, code: u64, cursor: &mut Cursor<'_>, wanted: Slots) -> Result<()> {
        let tag = DwTag(narrow(cursor.uleb128()?));
        let has_children = cursor.byte()? != 0;
        let attributes_at = cursor.at;
        let wanted = if is_root(tag) { Slots::ALL } else { wanted };

        let Attributes { read, stated, size, quirks } = self.plan_to_read(cursor, wanted)?;
        let is_variable = quirks.contains(Quirks::VARIABLE);
        self.has_cross_references |= quirks.contains(Quirks::CROSS_REFERENCE);
        self.has_imports |= tag == gimli::DW_TAG_imported_unit;

        let present = stated.within(wanted);
        let always_declaration = present.has(Slot::Declaration)
            && self.steps(read).iter().any(|s| s.slot == Slot::Declaration && s.implicit != 0);
        let has_addresses = stated.has_any(Slots::of(&[Slot::LowPc, Slot::Ranges]));
        let (skip, sibling_width) = match self.steps(read).last() {
            _ if is_variable => self.plan_to_skip(read, has_children),
            _ if !has_children || !present.has(Slot::Sibling) => (Plan::over(size), 0),
            // gcc puts the link last.
            Some(last) if let Some(width) = last.link_width() => {
                (Plan::over(size - u64::from(read.gap) - u64::from(width)), width)
            }
            _ => self.plan_to_skip(read, has_children),
        };
        self.by_code.push(Abbrev {
            code,
            attributes_at,
            tag,
            has_children,
            role: role(tag, has_children, present, always_declaration),
            may_be_standard: may_be_standard(tag, has_addresses, present, always_declaration),
            has_addresses,
            sibling_width,
            size: size.try_into().ok().filter(|_| !is_variable),
            present,
            skip,
            read,
        });
        Ok(())
    }

    /// Makes a step of each attribute that is `wanted` or has no fixed size. Which those are is hard
    /// to predict, so no branch depends on it. Inlined, the loop would run out of registers.
    #[inline(never)]
    fn plan_to_read(&mut self, cursor: &mut Cursor<'_>, wanted: Slots) -> Result<Attributes> {
        let start = self.steps.len();
        let (mut stated, mut quirks) = (Slots::NONE, Quirks::empty());
        let (mut size, mut gap) = (0u64, 0u64);
        while let Some((name, form, implicit)) = next_attribute(cursor)? {
            let (form, own) = (self.forms.get(form)?, Slot::of(name));
            let is_taken = wanted.without(stated).has(own);
            // A choice between bytes would become a branch.
            let slot = [Slot::Unwanted, own][usize::from(is_taken)];
            let is_step = is_taken | form.quirks.contains(Quirks::VARIABLE);
            let Form { layout, class, width, .. } = form;
            self.steps.push(Step { gap: clamp(gap), layout, class, slot, implicit });
            self.steps.truncate(self.steps.len() - usize::from(!is_step));
            gap = select_unpredictable(is_step, 0, gap + u64::from(width));
            size += u64::from(width);
            stated = stated.with(own);
            quirks |= form.quirks;
        }
        let read = Plan { start: start as u32, end: self.steps.len() as u32, gap: clamp(gap) };
        Ok(Attributes { read, stated, size, quirks })
    }

    /// Goes the way of `read` and takes nothing. Also returns the width of the sibling link at
    /// which it ends, if any.
    fn plan_to_skip(&mut self, read: Plan, has_children: bool) -> (Plan, u8) {
        let (start, mut gap, mut link) = (self.steps.len() as u32, 0, None);
        for at in read.start..read.end {
            let step = self.steps[at as usize];
            gap += u64::from(step.gap);
            link = step.link_width().filter(|_| has_children);
            match step.layout.width() {
                _ if link.is_some() => break,
                Some(width) => gap += u64::from(width),
                None => self.steps.push(Step { gap: clamp(std::mem::take(&mut gap)), ..step }),
            }
        }
        let gap = clamp(gap + if link.is_some() { 0 } else { read.gap.into() });
        (Plan { start, end: self.steps.len() as u32, gap }, link.unwrap_or(0))
    }

    /// The way through a DIE to each of its wanted attributes.
    pub fn steps_to_read(&self, abbrev: &Abbrev) -> &[Step] {
        self.steps(abbrev.read)
    }

    #[inline(always)]
    pub fn get(&self, code: u64) -> Result<&Abbrev> {
        match self.by_code.get(code.wrapping_sub(1) as usize) {
            Some(abbrev) if abbrev.code == code => Ok(abbrev),
            _ => self.search(code),
        }
    }

    #[inline(never)]
    fn search(&self, code: u64) -> Result<&Abbrev> {
        match self.by_code.binary_search_by_key(&code, |abbrev| abbrev.code) {
            Ok(at) => Ok(&self.by_code[at]),
            Err(_) => refuse!("unknown abbreviation code {code}"),
        }
    }

    /// Moves to the DIE's sibling link if it has a [`Abbrev::sibling_width`], or else to its end.
    #[inline(always)]
    pub fn skip(&self, abbrev: &Abbrev, cursor: &mut Cursor<'_>) -> Result<()> {
        if abbrev.skip.start != abbrev.skip.end {
            for step in self.steps(abbrev.skip) {
                step.take(&self.forms, cursor)?;
            }
        }
        cursor.at += abbrev.skip.gap as usize;
        Ok(())
    }

    /// Reads the wanted attributes, and moves to the DIE's end.
    #[inline(always)]
    pub fn read(&self, abbrev: &Abbrev, cursor: &mut Cursor<'_>, attrs: &mut Attrs) -> Result<()> {
        attrs.present = abbrev.present;
        for step in self.steps(abbrev.read) {
            let (class, raw) = step.take(&self.forms, cursor)?;
            attrs.set(step.slot, class, raw);
        }
        cursor.at += abbrev.read.gap as usize;
        if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) }
    }

    #[inline(always)]
    fn steps(&self, plan: Plan) -> &[Step] {
        &self.steps[plan.start as usize..plan.end as usize]
    }
}

/// An attribute's name and form, and its value if the form has no bytes.
#[inline(always)]
fn next_attribute(cursor: &mut Cursor<'_>) -> Result<Option<(DwAt, DwForm, u64)>> {
    // gcc has many implicit constants, most of them small, so these take no branch.
    if let Some(&[name, form, next]) = cursor.data.get(cursor.at..).and_then(<[u8]>::first_chunk)
        && let is_implicit = u16::from(form) == gimli::DW_FORM_implicit_const.0
        && (name | form | next & u8::from(is_implicit).wrapping_neg()) < 0x80
    {
        cursor.at += 2 + usize::from(is_implicit);
        let constant = (i64::from(next) << 57 >> 57).cast_unsigned();
        let is_flag = u16::from(form) == gimli::DW_FORM_flag_present.0;
        let implicit = select_unpredictable(is_implicit, constant, is_flag.into());
        let attribute = (DwAt(name.into()), DwForm(form.into()), implicit);
        return Ok((name | form != 0).then_some(attribute));
    }
    let (name, form) = (DwAt(narrow(cursor.uleb128()?)), DwForm(narrow(cursor.uleb128()?)));
    let implicit = if form == gimli::DW_FORM_implicit_const {
        cursor.sleb128()?
    } else {
        (form == gimli::DW_FORM_flag_present).into()
    };
    Ok((name.0 != 0 || form.0 != 0).then_some((name, form, implicit)))
}

#[cfg(test)]
mod tests {
    use gimli::{EndianSlice, LittleEndian, Reader};

    use super::*;

    #[test]
    fn implicit_constants_read_as_gimli_reads_them() {
        let form = gimli::DW_FORM_implicit_const;
        for (first, second) in (0..=u8::MAX).flat_map(|first| [(first, 0x01), (first, 0x7f)]) {
            let data = [gimli::DW_AT_decl_line.0 as u8, form.0 as u8, first, second];
            let mut rest = EndianSlice::new(&data[2..], LittleEndian);
            let value = rest.read_sleb128().unwrap().cast_unsigned();
            let mut cursor = Cursor { data: &data, at: 0, big_endian: false };
            let attribute = next_attribute(&mut cursor).unwrap();
            assert_eq!(attribute, Some((gimli::DW_AT_decl_line, form, value)));
            assert_eq!(cursor.at, data.len() - rest.len());
        }
    }
}
