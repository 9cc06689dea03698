//! Plans the way through a DIE, from the attributes that its abbreviation lists.
//!
//! A plan has a step for each attribute that is wanted or has no fixed size. The others only add
//! to the offsets.

use gimli::{DwAt, DwForm};

use super::attrs::{Slot, Slots};
use super::cursor::Cursor;
use super::form::{Form, Forms, Quirks, narrow};
use super::step::Step;
use crate::error::{Result, refuse};

/// Some of the [`Steps`].
#[derive(Clone, Copy)]
pub struct Plan {
    start: u32,
    end: u32,
    /// The [`Step::offset`] at which it ends.
    pub size: u32,
}

impl Plan {
    pub fn over(size: u32) -> Plan {
        Plan { start: 0, end: 0, size }
    }

    pub fn has_steps(self) -> bool {
        self.start != self.end
    }
}

/// What the attributes of one abbreviation come to.
pub struct Attributes {
    pub read: Plan,
    pub stated: Slots,
    pub quirks: Quirks,
}

/// The steps of all the plans of one table.
pub struct Steps {
    /// After those in use comes room, so that a step can be written before it is known to count.
    all: Vec<Step>,
    used: usize,
}

/// The most attributes that [`Sum::add_usual`] takes at a time. Each has at least two bytes.
const ROOM: usize = 32;

impl Steps {
    pub fn new() -> Steps {
        Steps { all: Vec::with_capacity(32 * ROOM), used: 0 }
    }

    #[inline(always)]
    pub fn of(&self, plan: Plan) -> &[Step] {
        &self.all[plan.start as usize..plan.end as usize]
    }

    #[inline(always)]
    fn room(&mut self) -> &mut [Step; ROOM] {
        if self.all.len() < self.used + ROOM {
            self.all.resize(self.all.len() + 4 * ROOM, Step::BLANK);
        }
        self.all[self.used..].first_chunk_mut().expect("room has been made")
    }

    #[inline(always)]
    fn push_if(&mut self, counts: bool, step: Step) {
        self.room()[0] = step;
        self.used += usize::from(counts);
    }

    /// Reads an abbreviation's attributes, and leaves the cursor after them or at the fault.
    #[inline(always)]
    pub fn plan_to_read(
        &mut self,
        cursor: &mut Cursor<'_>,
        forms: &Forms,
        wanted: Slots,
    ) -> Result<Attributes> {
        let start = self.used;
        let mut sum = Sum { wanted, stated: Slots::NONE, quirks: Quirks::empty(), size: 0 };
        loop {
            if let Some(bytes) = cursor.data[cursor.at..].first_chunk() {
                let (steps, length) = sum.add_usual(bytes, forms, self.room());
                self.used += steps;
                cursor.at += length;
            }
            if cursor.data[cursor.at..].starts_with(&[0, 0]) {
                cursor.at += 2;
                break;
            }
            let Some((name, form, constant)) = next_attribute(cursor)? else { break };
            let form = forms.get(form)?;
            let (step, is_step) = sum.add(name, &form, constant | u64::from(form.implicit));
            self.push_if(is_step, step);
        }
        let Ok(size) = sum.size.try_into() else {
            refuse!("an abbreviation's DIEs are past the limit of 4 GiB")
        };
        let read = Plan { start: start as u32, end: self.used as u32, size };
        Ok(Attributes { read, stated: sum.stated, quirks: sum.quirks })
    }

    /// Goes the way of `read` and takes nothing. Also returns the width of the sibling link at
    /// which it ends, if any.
    pub fn plan_to_skip(&mut self, read: Plan, has_children: bool) -> (Plan, u8) {
        let (start, mut size, mut link_width) = (self.used as u32, read.size, 0);
        for at in read.start..read.end {
            let step = self.all[at as usize];
            if let Some(width) = step.link_width().filter(|_| has_children) {
                (size, link_width) = (step.offset, width);
                break;
            }
            self.push_if(step.layout.width().is_none(), step);
        }
        (Plan { start, end: self.used as u32, size }, link_width)
    }
}

/// What the attributes so far come to.
#[derive(Clone, Copy)]
struct Sum {
    wanted: Slots,
    stated: Slots,
    quirks: Quirks,
    size: u64,
}

impl Sum {
    /// The attribute's step, and whether it needs one. That is hard to predict, so no branch
    /// depends on it.
    #[inline(always)]
    fn add(&mut self, name: DwAt, form: &Form, implicit: u64) -> (Step, bool) {
        let (own, Form { layout, class, width, quirks, .. }) = (Slot::of(name), *form);
        let is_taken = self.wanted.without(self.stated).has(own);
        // A choice between bytes would become a branch.
        let slot = [Slot::Unwanted, own][usize::from(is_taken)];
        let step = Step { offset: self.size as u32, layout, class, slot, implicit };
        self.size += u64::from(width);
        self.stated = self.stated.with(own);
        self.quirks |= quirks;
        (step, is_taken | quirks.contains(Quirks::VARIABLE))
    }

    /// Adds attributes while each of their numbers takes one byte. Returns the steps made and the
    /// bytes read. Inlined, the loop would run out of registers.
    #[inline(never)]
    fn add_usual(
        &mut self,
        bytes: &[u8; 2 * ROOM + 1],
        forms: &Forms,
        room: &mut [Step; ROOM],
    ) -> (usize, usize) {
        let (mut sum, mut steps, mut at) = (*self, 0, 0);
        // gcc has many implicit constants, so these take no branch.
        while at < 2 * ROOM - 1
            && let (name, code) = (bytes[at], DwForm(bytes[at + 1].into()))
            && let Some(form) = forms.standard(code)
            && let constant = bytes[at + 2] & form.implicit_mask | form.implicit
            && name | constant < 0x80
        {
            let is_step;
            let constant = i64::from(constant) << 57 >> 57;
            (room[steps % ROOM], is_step) =
                sum.add(DwAt(name.into()), form, constant.cast_unsigned());
            steps += usize::from(is_step);
            at += 2 + usize::from(code == gimli::DW_FORM_implicit_const);
        }
        *self = sum;
        (steps, at)
    }
}

/// An attribute's name and form, and its value if the abbreviation states that, or else zero.
#[inline(always)]
pub fn next_attribute(cursor: &mut Cursor<'_>) -> Result<Option<(DwAt, DwForm, u64)>> {
    let (name, form) = (DwAt(narrow(cursor.uleb128()?)), DwForm(narrow(cursor.uleb128()?)));
    let constant = if form == gimli::DW_FORM_implicit_const { cursor.sleb128()? } else { 0 };
    Ok((name.0 != 0 || form.0 != 0).then_some((name, form, constant)))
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
            let end = data.len();
            // Only with bytes to spare is `add_usual` called.
            for length in [end, end + 2 * ROOM] {
                data.resize(length, 0);
                let mut cursor = Cursor { data: &data, at: 0, big_endian: false };
                let mut steps = Steps::new();
                let plan = steps.plan_to_read(&mut cursor, &forms, Slots::ALL).unwrap().read;
                let [step] = steps.of(plan) else { panic!("not one step") };
                assert_eq!((step.slot, step.implicit), (Slot::DeclLine, value.cast_unsigned()));
                assert_eq!(cursor.at, end);
            }
        }
    }
}
