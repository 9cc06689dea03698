//! Compiles one abbreviation (DWARF 5, section 7.5.3).
//!
//! All DIEs of an abbreviation have the same tag and attributes. Whatever follows from those is
//! worked out here, once: where each value lies, how to skip such a DIE, and what the caller makes
//! of it.

#![allow(non_upper_case_globals)]

use bumpalo_herd::Member;
use gimli::Encoding;
use gimli::constants::*;

use super::cursor::{Cursor, low_bytes};
use super::form::{Class, Form, narrow};
use super::skip::{Marks, Skip, is_code, short_size};
use crate::error::{Result, refuse};

/// Stands for any attribute that leads to an earlier description of the same thing:
/// `DW_AT_abstract_origin`, `DW_AT_specification` or `DW_AT_extension`.
pub const ORIGIN: DwAt = DW_AT_abstract_origin;

/// The name under which an attribute is found, if several mean the same.
fn usual_name(name: DwAt) -> DwAt {
    match name {
        DW_AT_specification | DW_AT_extension => ORIGIN,
        DW_AT_MIPS_linkage_name => DW_AT_linkage_name,
        DW_AT_GNU_addr_base => DW_AT_addr_base,
        DW_AT_GNU_dwo_name => DW_AT_dwo_name,
        _ => name,
    }
}

const FIELDS: usize = 10;

/// The place in [`Abbrev::fields`] of an attribute that is read millions of times. Any other
/// attribute can be read too, by a search.
#[inline(always)]
pub(super) fn field_number(name: DwAt) -> Option<usize> {
    Some(match name {
        DW_AT_name => 0,
        DW_AT_linkage_name => 1,
        DW_AT_declaration => 2,
        DW_AT_external => 3,
        DW_AT_inline => 4,
        DW_AT_decl_file => 5,
        DW_AT_decl_line => 6,
        DW_AT_const_value => 7,
        DW_AT_byte_size => 8,
        ORIGIN => 9,
        _ => return None,
    })
}

/// What a caller makes of all DIEs of one abbreviation.
pub trait Classify: Copy + Default + Send + Sync {
    /// Also returns the marks by which the caller will ask a reader for these DIEs.
    fn classify(abbrev: &Abbrev<'_, Self>) -> (Self, Marks);
}

/// A compiled abbreviation. It knows neither its code nor its table, so many tables can share it.
/// The fields that are read most come first.
#[repr(C, align(64))]
pub struct Abbrev<'a, C> {
    /// How to skip a DIE whose code takes one byte, and one whose code takes two.
    pub(super) skips: [Skip; 2],
    /// A bit for each attribute that it has, of those whose numbers are below 128.
    present: u128,
    /// The size of the attributes whose size is the same in all DIEs.
    pub(super) fixed_size: u32,
    pub tag: DwTag,
    pub marks: Marks,
    /// A bit for each of the `fields` that can be used.
    pub(super) usable_fields: u16,
    pub has_children: bool,
    pub class: C,
    /// The attributes whose size differs from DIE to DIE.
    pub(super) varying: &'a [Attribute],
    pub(super) fields: [Field; FIELDS],
    /// The attributes that can be read: the first of each name below 128, and some of the others.
    readable: &'a [Attribute],
    /// The names of all attributes.
    pub names: &'a [DwAt],
    pub(super) encoding: Encoding,
}

/// An attribute of an abbreviation.
#[derive(Clone, Copy)]
pub(super) struct Attribute {
    name: DwAt,
    pub form: Form,
    /// The size of the attributes before it, not counting those whose size varies.
    pub offset: u32,
    /// How many of those there are.
    pub varying_before: u32,
    /// The value, if the abbreviation holds it and the DIE does not. Otherwise zero.
    pub implicit: u64,
}

/// Memory that [`Abbrev::compile`] uses again.
#[derive(Default)]
pub(super) struct Buffers(Vec<DwAt>, Vec<Attribute>, Vec<Attribute>);

/// A value of up to four bytes that lies at the same offset in every DIE. The default reads as
/// zero, and stands for an attribute that the DIE lacks.
#[derive(Clone, Copy, Default)]
pub(super) struct Field {
    pub implicit: u32,
    /// Keeps the bytes of the value, of the four that are loaded.
    pub mask: u32,
    pub offset: u8,
    pub class: Class,
}

impl<'a, C: Classify> Abbrev<'a, C> {
    /// Compiles the abbreviation whose code has been read. Leaves the cursor after it, or at the
    /// fault.
    pub(super) fn compile(
        cursor: &mut Cursor<'_>,
        encoding: Encoding,
        arena: &Member<'a>,
        Buffers(names, readable, varying): &mut Buffers,
    ) -> Result<&'a Self> {
        let (tag, has_children) = (DwTag(narrow(cursor.uleb128()?)), cursor.byte()? != 0);
        let (mut fields, mut usable_fields) = ([Field::default(); FIELDS], u16::MAX);
        let (mut offset, mut present, mut marks) = (0u32, 0, Marks::ANY);
        names.clear();
        readable.clear();
        varying.clear();
        while let Some((stated_name, form, implicit)) = next_attribute(cursor)? {
            let (name, form) = (usual_name(stated_name), Form::new(form, encoding)?);
            let attribute =
                Attribute { name, form, offset, varying_before: varying.len() as u32, implicit };
            // A search is linear, so a hostile abbreviation must not make it long.
            if present & bit(name) == 0 && (bit(name) != 0 || readable.len() < 64) {
                readable.push(attribute);
                match (field_number(name), attribute.as_field()) {
                    (Some(number), Some(field)) => fields[number] = field,
                    (Some(number), None) => usable_fields &= !(1 << number),
                    (None, _) => {}
                }
            }
            if matches!(form.class, Class::InfoReference | Class::SupplementReference) {
                marks |= Marks::CROSS_REFERENCE;
            }
            match form.size().map(|size| offset.checked_add(size.into())) {
                Some(Some(end)) => offset = end,
                Some(None) => refuse!("an abbreviation's DIEs are past the limit of 4 GiB"),
                None => varying.push(attribute),
            }
            names.push(stated_name);
            present |= bit(name);
        }
        marks.set(Marks::CODE, is_code(tag));
        marks.set(Marks::HAS_SIBLING_LINK, has_children && present & bit(DW_AT_sibling) != 0);
        marks.set(Marks::VARYING_SIZE, !varying.is_empty());

        let abbrev = arena.alloc(Abbrev {
            skips: [Skip::UNKNOWN; 2],
            present,
            fixed_size: offset,
            tag,
            marks,
            usable_fields,
            has_children,
            class: C::default(),
            varying: arena.alloc_slice_copy(varying),
            fields,
            readable: arena.alloc_slice_copy(readable),
            names: arena.alloc_slice_copy(names),
            encoding,
        });
        let (class, own_marks) = C::classify(abbrev);
        (abbrev.class, abbrev.marks) = (class, marks | own_marks);
        abbrev.skips = [1, 2].map(|code_size| abbrev.skip(code_size));
        Ok(abbrev)
    }

    /// How to skip a DIE whose code takes `code_size` bytes.
    fn skip(&self, code_size: u8) -> Skip {
        let Ok(size) = u8::try_from(self.fixed_size.saturating_add(code_size.into())) else {
            return Skip::UNKNOWN;
        };
        let place = |own: &Attribute| (own.form, code_size + own.offset as u8);
        let link = self.find(DW_AT_sibling).filter(|_| self.has_children);
        // Nothing after the link matters.
        let varying =
            link.map_or(self.varying, |link| &self.varying[..link.varying_before as usize]);
        Skip::new(self.marks, self.has_children, size, link.map(place), varying.iter().map(place))
    }
}

impl<C> Abbrev<'_, C> {
    #[inline(always)]
    pub fn has(&self, name: DwAt) -> bool {
        if bit(name) != 0 { self.present & bit(name) != 0 } else { self.find(name).is_some() }
    }

    #[inline(always)]
    pub fn has_any<const N: usize>(&self, names: [DwAt; N]) -> bool {
        names.into_iter().fold(false, |has, name| has | self.has(name))
    }

    /// Whether the abbreviation itself sets a flag, so that all of its DIEs have it.
    pub fn sets(&self, name: DwAt) -> bool {
        self.has(name) && self.find(name).is_some_and(|attribute| attribute.implicit != 0)
    }

    /// Where the DIE whose attributes start at the cursor and its children end. `None` unless all its
    /// values of varying size are short, and any sibling link comes last and is sound.
    #[inline]
    pub(super) fn next_sibling(&self, mut cursor: Cursor<'_>) -> Option<usize> {
        let link =
            self.readable.last().filter(|last| self.has_children && last.name == DW_AT_sibling);
        let (before, rest) = match link {
            Some(link) => (&self.varying[..link.varying_before as usize], link.offset),
            None if self.has_children => return None,
            None => (self.varying, self.fixed_size),
        };
        for attribute in before {
            let start = cursor.data.get(cursor.at + attribute.offset as usize..)?.first_chunk()?;
            cursor.at += short_size(attribute.form.layout, u32::from_le_bytes(*start))? as usize;
        }
        cursor.at += rest as usize;
        let next = match link {
            Some(link)
                if link.form.class != Class::UnitReference
                    || self.names.last() != Some(&DW_AT_sibling) =>
            {
                return None;
            }
            Some(link) => link.form.read(&mut cursor, self.encoding).ok()?.raw.try_into().ok()?,
            None => cursor.at,
        };
        (cursor.at..=cursor.data.len()).contains(&next).then_some(next)
    }

    pub fn class_of(&self, name: DwAt) -> Option<Class> {
        self.has(name).then(|| self.find(name))?.map(|attribute| attribute.form.class)
    }

    pub(super) fn find(&self, name: DwAt) -> Option<&Attribute> {
        self.readable.iter().find(|attribute| attribute.name == name)
    }
}

impl Attribute {
    fn as_field(&self) -> Option<Field> {
        Some(Field {
            implicit: self.implicit.try_into().ok()?,
            offset: self.offset.try_into().ok().filter(|_| self.varying_before == 0)?,
            mask: low_bytes(u64::MAX, self.form.size()?).try_into().ok()?,
            class: self.form.class,
        })
    }
}

#[inline(always)]
fn bit(name: DwAt) -> u128 {
    1u128.unbounded_shl(name.0.into())
}

/// An attribute's name and form, and its [implicit](Attribute::implicit) value.
#[inline(always)]
fn next_attribute(cursor: &mut Cursor<'_>) -> Result<Option<(DwAt, DwForm, u64)>> {
    let (name, form) = (DwAt(narrow(cursor.uleb128()?)), DwForm(narrow(cursor.uleb128()?)));
    let implicit = match form {
        DW_FORM_implicit_const => cursor.sleb128()?,
        _ => (form == DW_FORM_flag_present).into(),
    };
    Ok((name.0 != 0 || form.0 != 0).then_some((name, form, implicit)))
}
