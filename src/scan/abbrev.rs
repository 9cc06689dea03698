//! Compiles a table of abbreviations.
//!
//! Whatever an abbreviation alone can settle is settled here, once: whether its DIEs matter,
//! how to get over one, and how to read the attributes that this run wants. Runs of unwanted
//! attributes of fixed size fold into one addition.

use gimli::{DwAt, DwForm, DwTag, Encoding};

use super::attrs::{Attrs, Slot, Slots};
use super::cursor::{Cursor, truncated};
use super::form::{self, Class, Forms, Layout};
use crate::error::{Result, refuse};

/// What the walk does with a DIE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Skip,
    /// Skipped too, except in Ada.
    FunctionDeclaration,
    Import,
    /// May get an entry, depending on its values.
    Candidate,
}

/// Advances by `gap` bytes, then takes one attribute.
#[derive(Clone, Copy)]
struct Step {
    gap: u32,
    layout: Layout,
    class: Class,
    slot: Slot,
    /// The value of a form that has no bytes, and otherwise zero.
    implicit: u64,
}

/// Some of [`Abbrevs::steps`], and a last advance.
#[derive(Clone, Copy, Default)]
struct Plan {
    start: u32,
    end: u32,
    gap: u32,
}

pub struct Abbrev {
    code: u64,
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
    present: Slots,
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
    steps: Vec<Step>,
    forms: Forms,
    /// Whether a DIE can refer to one in another unit by its offset.
    pub has_cross_references: bool,
    pub has_imports: bool,
}

impl Abbrevs {
    /// Compiles the table at `cursor`, and leaves that after it or at the fault.
    pub fn compile(cursor: &mut Cursor<'_>, encoding: Encoding, wanted: Slots) -> Result<Abbrevs> {
        let mut table = Abbrevs {
            by_code: Vec::with_capacity(256),
            steps: Vec::with_capacity(1024),
            forms: Forms::new(encoding),
            has_cross_references: false,
            has_imports: false,
        };
        let mut attributes = Vec::new();
        // The last table of a section may lack its terminator.
        while cursor.at != cursor.data.len() {
            let code = cursor.uleb128()?;
            if code == 0 {
                break;
            }
            let tag = DwTag(narrow(cursor.uleb128()?));
            let has_children = cursor.byte()? != 0;
            let attributes_at = cursor.at;
            read_attributes(cursor, &table.forms, &mut attributes)?;
            table.add(code, attributes_at, tag, has_children, &attributes, wanted);
        }
        if !table.by_code.is_sorted_by(|a, b| a.code < b.code) {
            table.by_code.sort_by_key(|abbrev| abbrev.code);
            if let Some(pair) = table.by_code.windows(2).find(|pair| pair[0].code == pair[1].code) {
                refuse!("abbreviation code {} is defined twice", pair[0].code);
            }
        }
        Ok(table)
    }

    fn add(
        &mut self,
        code: u64,
        attributes_at: usize,
        tag: DwTag,
        has_children: bool,
        attributes: &[Step],
        wanted: Slots,
    ) {
        self.has_cross_references |= attributes
            .iter()
            .any(|step| matches!(step.class, Class::InfoReference | Class::SupplementReference));
        self.has_imports |= tag == gimli::DW_TAG_imported_unit;
        let is_link =
            |step: &Step| step.slot == Slot::Sibling && step.class == Class::UnitReference;
        let link = attributes.iter().position(is_link).filter(|_| has_children);
        let (skipped, sibling_width) = match link.map(|at| (at, attributes[at].layout)) {
            Some((at, Layout::Fixed(width @ 1..))) => (&attributes[..at], width),
            _ => (attributes, 0),
        };
        let (skip, _) = self.plan(skipped, Slots::NONE);
        let (read, present) = self.plan(attributes, if is_root(tag) { Slots::ALL } else { wanted });
        let always_declaration =
            attributes.iter().any(|step| step.slot == Slot::Declaration && step.implicit != 0);
        let role = role(tag, has_children, present, always_declaration);
        let has_addresses =
            attributes.iter().any(|step| matches!(step.slot, Slot::LowPc | Slot::Ranges));
        self.by_code.push(Abbrev {
            code,
            attributes_at,
            tag,
            has_children,
            role,
            may_be_standard: may_be_standard(tag, has_addresses, present, always_declaration),
            has_addresses,
            sibling_width,
            present,
            skip,
            read,
        });
    }

    fn plan(&mut self, attributes: &[Step], wanted: Slots) -> (Plan, Slots) {
        let start = self.steps.len() as u32;
        let mut present = Slots::NONE;
        let mut gap = 0u32;
        for attribute in attributes {
            let take = wanted.without(present).has(attribute.slot);
            match attribute.layout {
                Layout::Fixed(width) if !take => gap = gap.saturating_add(width.into()),
                _ => {
                    let slot = if take { attribute.slot } else { Slot::Unwanted };
                    present = present.with(slot);
                    self.steps.push(Step { gap: std::mem::take(&mut gap), slot, ..*attribute });
                }
            }
        }
        (Plan { start, end: self.steps.len() as u32, gap }, present)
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
                self.take(step, cursor)?;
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
            let (class, raw) = self.take(step, cursor)?;
            attrs.set(step.slot, class, raw);
        }
        cursor.at += abbrev.read.gap as usize;
        if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) }
    }

    #[inline(always)]
    fn steps(&self, plan: Plan) -> &[Step] {
        &self.steps[plan.start as usize..plan.end as usize]
    }

    #[inline(always)]
    fn take(&self, step: &Step, cursor: &mut Cursor<'_>) -> Result<(Class, u64)> {
        cursor.at += step.gap as usize;
        // This test is well predicted, where a jump by the layout would not be.
        if let Layout::Fixed(width) = step.layout {
            return Ok((step.class, cursor.fixed(width)? | step.implicit));
        }
        let (class, raw);
        (class, raw, cursor.at) = self.take_variable(step, *cursor)?;
        Ok((class, raw))
    }

    /// Takes the cursor by value, so that callers can keep theirs in registers.
    #[inline(never)]
    fn take_variable(&self, step: &Step, mut cursor: Cursor<'_>) -> Result<(Class, u64, usize)> {
        let cursor = &mut cursor;
        let raw = match step.layout {
            Layout::Fixed(width) => cursor.fixed(width)? | step.implicit,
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
                let (layout, class) = self.forms.get(form)?;
                let implicit = (form == gimli::DW_FORM_flag_present).into();
                return self.take_variable(&Step { layout, class, implicit, ..*step }, *cursor);
            }
        };
        Ok((step.class, raw, cursor.at))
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

fn read_attributes(cursor: &mut Cursor<'_>, forms: &Forms, steps: &mut Vec<Step>) -> Result<()> {
    steps.clear();
    while let Some((name, form, implicit)) = next_attribute(cursor)? {
        let (layout, class) = forms.get(form)?;
        steps.push(Step { gap: 0, layout, class, slot: Slot::of(name), implicit });
    }
    Ok(())
}

/// An attribute's name and form, and its value if the form has no bytes.
#[inline(always)]
fn next_attribute(cursor: &mut Cursor<'_>) -> Result<Option<(DwAt, DwForm, u64)>> {
    let (name, form) = (DwAt(narrow(cursor.uleb128()?)), DwForm(narrow(cursor.uleb128()?)));
    let implicit = if form == gimli::DW_FORM_implicit_const {
        cursor.sleb128()?
    } else {
        (form == gimli::DW_FORM_flag_present).into()
    };
    Ok((name.0 != 0 || form.0 != 0).then_some((name, form, implicit)))
}

/// Tags, names and forms have 16 bits. Anything wider is as unknown as the largest.
fn narrow(code: u64) -> u16 {
    code.try_into().unwrap_or(u16::MAX)
}

pub fn is_root(tag: DwTag) -> bool {
    use gimli::{DW_TAG_compile_unit, DW_TAG_partial_unit, DW_TAG_skeleton_unit, DW_TAG_type_unit};
    [DW_TAG_compile_unit, DW_TAG_partial_unit, DW_TAG_skeleton_unit, DW_TAG_type_unit]
        .contains(&tag)
}

const NAMING: Slots = Slots::of(&[Slot::Name, Slot::LinkageName, Slot::Origin, Slot::Signature]);

fn role(tag: DwTag, has_children: bool, present: Slots, always_declaration: bool) -> Role {
    use gimli::constants::*;

    #[allow(non_upper_case_globals)]
    let matters = match tag {
        DW_TAG_imported_unit => return Role::Import,
        DW_TAG_subprogram if always_declaration => return Role::FunctionDeclaration,
        DW_TAG_subprogram | DW_TAG_entry_point | DW_TAG_namespace | DW_TAG_enumeration_type => true,
        DW_TAG_variable | DW_TAG_constant | DW_TAG_enumerator => present.has_any(NAMING),
        DW_TAG_member => present.has(Slot::External) && present.has(Slot::ConstValue),
        DW_TAG_imported_declaration => present.has(Slot::Name),
        DW_TAG_structure_type
        | DW_TAG_class_type
        | DW_TAG_union_type
        | DW_TAG_interface_type
        | DW_TAG_module
        | DW_TAG_typedef
        | DW_TAG_base_type
        | DW_TAG_array_type
        | DW_TAG_subrange_type
        | DW_TAG_generic_subrange
        | DW_TAG_string_type
        | DW_TAG_set_type
        | DW_TAG_subroutine_type
        | DW_TAG_ptr_to_member_type
        | DW_TAG_unspecified_type => {
            present.has_any(NAMING) && (has_children || !always_declaration)
        }
        _ => false,
    };
    if matters { Role::Candidate } else { Role::Skip }
}

/// LLVM's verifier demands an entry for whatever has a name, but for the tags that it knows better.
fn may_be_standard(
    tag: DwTag,
    has_addresses: bool,
    present: Slots,
    always_declaration: bool,
) -> bool {
    use gimli::constants::*;

    #[allow(non_upper_case_globals)]
    match tag {
        DW_TAG_namespace => true,
        DW_TAG_variable => present.has(Slot::Location) || present.has(Slot::ConstValue),
        DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_label => {
            has_addresses || present.has(Slot::Origin)
        }
        DW_TAG_member
        | DW_TAG_enumerator
        | DW_TAG_module
        | DW_TAG_lexical_block
        | DW_TAG_formal_parameter
        | DW_TAG_template_type_parameter
        | DW_TAG_template_value_parameter
        | DW_TAG_GNU_template_parameter_pack
        | DW_TAG_GNU_template_template_param => false,
        _ => present.has_any(NAMING) && !always_declaration,
    }
}
