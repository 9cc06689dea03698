//! Compiles a table of abbreviations.
//!
//! Whatever an abbreviation alone can settle is settled here, once: whether its DIEs matter,
//! how to get over one, and how to read the attributes that this run wants.

use gimli::{DwAt, DwTag, Encoding};

use super::attrs::{Attrs, Slot, Slots};
use super::cursor::{Cursor, truncated};
use super::form::{Forms, Quirks, narrow};
use super::hop::Hops;
use super::plan::{Attributes, Plan, Steps, next_attribute};
use super::role::{Role, is_root, may_be_standard, role};
use super::step::Step;
use crate::error::{Result, refuse};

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
    steps: Steps,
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
            steps: Steps::new(),
            forms: Forms::new(encoding),
            hops: Hops::new(),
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
        Ok(table)
    }

    /// Compiles the abbreviation whose code has been read.
    #[inline(always)]
    fn add(&mut self, code: u64, cursor: &mut Cursor<'_>, wanted: Slots) -> Result<()> {
        let tag = DwTag(narrow(cursor.uleb128()?));
        let has_children = cursor.byte()? != 0;
        let attributes_at = cursor.at;
        let wanted = if is_root(tag) { Slots::ALL } else { wanted };

        let Attributes { read, stated, quirks } =
            self.steps.plan_to_read(cursor, &self.forms, wanted)?;
        let is_variable = quirks.contains(Quirks::VARIABLE);
        self.has_cross_references |= quirks.contains(Quirks::CROSS_REFERENCE);
        self.has_imports |= tag == gimli::DW_TAG_imported_unit;

        let present = stated.within(wanted);
        let always_declaration = present.has(Slot::Declaration)
            && self
                .steps
                .of(read)
                .iter()
                .rev()
                .any(|s| s.slot == Slot::Declaration && s.implicit != 0);
        let has_addresses = stated.has_any(Slots::of(&[Slot::LowPc, Slot::Ranges]));
        let is_linked = has_children & present.has(Slot::Sibling);
        let (skip, sibling_width) = match self.steps.of(read).last() {
            _ if is_variable => self.steps.plan_to_skip(read, has_children),
            _ if !is_linked => (Plan::over(read.size), 0),
            // gcc puts the link last.
            Some(last) if let Some(width) = last.link_width() => (Plan::over(last.offset), width),
            _ => self.steps.plan_to_skip(read, has_children),
        };
        let abbrev = Abbrev {
            code,
            attributes_at,
            tag,
            has_children,
            role: role(tag, has_children, present, always_declaration),
            may_be_standard: may_be_standard(tag, has_addresses, present, always_declaration),
            has_addresses,
            sibling_width,
            size: read.size.try_into().ok().filter(|_| !is_variable),
            present,
            skip,
            read,
        };
        self.hops.add(&abbrev, self.steps.of(skip), skip.size);
        self.by_code.push(abbrev);
        Ok(())
    }

    /// The way through a DIE to each of its wanted attributes.
    pub fn steps_to_read(&self, abbrev: &Abbrev) -> &[Step] {
        self.steps.of(abbrev.read)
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
        if abbrev.skip.has_steps() {
            for step in self.steps.of(abbrev.skip) {
                (_, cursor.at) = step.take(&self.forms, *cursor)?;
            }
        }
        cursor.at += abbrev.skip.size as usize;
        Ok(())
    }

    /// Reads the wanted attributes, and moves to the DIE's end.
    #[inline(always)]
    pub fn read(&self, abbrev: &Abbrev, cursor: &mut Cursor<'_>, attrs: &mut Attrs) -> Result<()> {
        attrs.present = abbrev.present;
        let mut base = *cursor;
        for step in self.steps.of(abbrev.read) {
            let value;
            (value, base.at) = step.take(&self.forms, base)?;
            attrs.set(step.slot, value);
        }
        cursor.at = base.at + abbrev.read.size as usize;
        if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) }
    }
}
