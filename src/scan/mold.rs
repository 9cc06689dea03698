//! The short way to the entry of a type, an enumerator or a variable.
//!
//! Most DIEs that get one refer to no other, and differ from the first DIE of their abbreviation
//! only in a name, a place and a size, all at fixed offsets. So the walk takes that first DIE the
//! long way, and what it has decided becomes a mold from which the others are cast.

use std::hash::Hash;

use gimli::DwTag;

use super::abbrev::{Abbrev, Abbrevs};
use super::attrs::{Slot, Slots, Value};
use super::cursor::Cursor;
use super::entry::Flags;
use super::field::{ByCode, Field, fields, window};
use super::form::Class;
use super::role::is_code;
use super::walk::Extent;
use crate::lang::Rules;

/// What one DIE says. The flags are those that do not depend on its file.
pub struct Cast {
    pub tag: DwTag,
    pub flags: Flags,
    pub has_children: bool,
    pub is_enum_class: bool,
    pub name: Value,
    pub linkage_name: Option<Value>,
    pub file: Option<u64>,
    pub line: u64,
    pub measure: u64,
    pub sibling: Option<Value>,
    /// Where its attributes end.
    pub end: usize,
}

#[derive(Clone, Copy)]
struct Mold {
    tag: DwTag,
    flags: Flags,
    has_children: bool,
    is_enum_class: bool,
    size: u8,
    present: Slots,
    name_class: Class,
    name: Field,
    linkage_name: Option<(Class, Field)>,
    file: Field,
    line: Field,
    measure: Field,
    sibling: Field,
}

pub struct Molds {
    by_code: ByCode<Mold>,
    /// A DIE with any of these needs more than a mold can do.
    unfit: Slots,
}

impl Molds {
    /// It never learns.
    pub fn none() -> Molds {
        Molds { by_code: ByCode::new(), unfit: Slots::ALL }
    }

    pub fn new(rules: &Rules, extent: Extent) -> Molds {
        let mut unfit = Slots::of(&[Slot::Origin, Slot::Signature]);
        if rules.linkage_style.is_some() {
            unfit = unfit.with(Slot::LinkageName);
        }
        if extent == Extent::NamesAndAddresses {
            unfit = unfit.with(Slot::LowPc).with(Slot::Ranges).with(Slot::Location);
        }
        Molds { by_code: ByCode::new(), unfit }
    }

    /// Notes that a DIE of `abbrev` gets an entry with these `flags`.
    #[inline(always)]
    pub fn learn(&mut self, abbrevs: &Abbrevs, abbrev: &Abbrev, flags: Flags) {
        if !abbrev.present.has_any(self.unfit) && abbrev.size.is_some() {
            self.by_code.get_or_make(abbrev.code, || Mold::new(abbrevs, abbrev, flags));
        }
    }

    /// The size of a DIE of this `code` and how it is read, if it has a mold and the same bytes would
    /// be the same thing in any other unit.
    pub fn self_contained(&self, code: u64) -> Option<(usize, impl Hash + use<>)> {
        let mold = *self.by_code.get(code)?;
        let Mold { tag, flags, name, line, measure, .. } = mold;
        // Each unit has its own numbers for files and strings, and its own addresses.
        let is_local = mold.name_class != Class::StrOffset
            || mold.present.has_any(Slots::of(&[Slot::DeclFile, Slot::Location]));
        (!is_local && !mold.has_children)
            .then_some((mold.size.into(), (tag, flags, name, line, measure)))
    }

    /// Reads the DIE whose `code` the cursor has passed, if it has a mold.
    #[inline(always)]
    pub fn cast(&self, code: u64, cursor: &Cursor<'_>) -> Option<Cast> {
        let (mold, window) = (self.by_code.get(code)?, window(cursor.data, cursor.at as u32)?);
        let read = |field: Field| field.read(window);
        Some(Cast {
            tag: mold.tag,
            flags: mold.flags,
            has_children: mold.has_children,
            is_enum_class: mold.is_enum_class,
            name: Value { class: mold.name_class, raw: read(mold.name) },
            linkage_name: (mold.linkage_name)
                .map(|(class, field)| Value { class, raw: read(field) }),
            file: mold.present.has(Slot::DeclFile).then(|| read(mold.file)),
            line: read(mold.line),
            measure: read(mold.measure),
            sibling: (mold.present.has(Slot::Sibling))
                .then(|| Value { class: Class::UnitReference, raw: read(mold.sibling) }),
            end: cursor.at + usize::from(mold.size),
        })
    }
}

impl Mold {
    #[inline(never)]
    fn new(abbrevs: &Abbrevs, abbrev: &Abbrev, flags: Flags) -> Option<Mold> {
        // A namespace's name must be looked at.
        if abbrev.tag == gimli::DW_TAG_namespace || !abbrev.present.has(Slot::Name) {
            return None;
        }
        let nothing = Field::default();
        let mut mold = Mold {
            tag: abbrev.tag,
            flags,
            has_children: abbrev.has_children,
            is_enum_class: false,
            size: abbrev.size?,
            present: abbrev.present,
            name_class: Class::Constant,
            name: nothing,
            linkage_name: None,
            file: nothing,
            line: nothing,
            measure: nothing,
            sibling: nothing,
        };
        for (slot, class, field) in fields(abbrevs, abbrev) {
            match (slot, class) {
                (Slot::Name, _) => (mold.name, mold.name_class) = (field?, class),
                (Slot::LinkageName, _) => mold.linkage_name = Some((class, field?)),
                (Slot::DeclFile, _) => mold.file = field?,
                (Slot::DeclLine, _) => mold.line = field?,
                (Slot::ByteSize, _) if abbrev.present.has(Slot::ConstValue) => {}
                (Slot::ByteSize | Slot::ConstValue, Class::Constant) => mold.measure = field?,
                (Slot::Sibling, Class::UnitReference) => mold.sibling = field?,
                (Slot::EnumClass, _) => mold.is_enum_class = field?.constant()? != 0,
                // The flags depend on no value of these.
                (Slot::Location | Slot::LowPc | Slot::HighPc | Slot::Ranges, _) => {}
                (Slot::CallingConvention, _) if !is_code(abbrev.tag) => {}
                (_, Class::Constant) if field?.constant().is_some() => {}
                _ => return None,
            }
        }
        Some(mold)
    }
}
