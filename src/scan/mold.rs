//! The short way to the entry of a type, an enumerator or a variable.
//!
//! Most DIEs that get one refer to no other, and differ from the first DIE of their abbreviation
//! only in a name, a place and a size, all at fixed offsets. So the walk takes that first DIE the
//! long way, and what it has decided becomes a mold from which the others are cast.

use std::hash::Hash;
use std::sync::OnceLock;

use gimli::DwTag;

use super::abbrev::{Abbrev, ShortWay};
use super::attrs::{Slot, Slots, Value};
use super::cursor::Cursor;
use super::entry::Flags;
use super::field::{Field, fields, window};
use super::form::Class;
use super::role::{Role, is_code};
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

/// Where a DIE has all that is read of it.
pub struct Mold {
    /// What the long way has decided, without and with [`Rules::global_types`]. No other rule of a
    /// language that is cast has a say in that.
    flags: [OnceLock<Flags>; 2],
    is_enum_class: bool,
    size: u8,
    name_class: Class,
    name: Field,
    linkage_name: Option<(Class, Field)>,
    file: Field,
    line: Field,
    measure: Field,
    sibling: Field,
}

/// Which molds one walk can use.
pub struct Molds {
    /// A DIE with any of these needs more than a mold can do.
    unfit: Slots,
    global_types: bool,
    wants_leaves: bool,
}

impl Molds {
    pub const NONE: Molds = Molds { unfit: Slots::ALL, global_types: false, wants_leaves: false };

    pub fn new(rules: &Rules, extent: Extent) -> Molds {
        let mut unfit = Slots::NONE;
        if rules.linkage_style.is_some() {
            unfit = unfit.with(Slot::LinkageName);
        }
        if extent == Extent::NamesAndAddresses {
            unfit = unfit.with(Slot::LowPc).with(Slot::Ranges).with(Slot::Location);
        }
        Molds { unfit, global_types: rules.global_types, wants_leaves: extent != Extent::Scopes }
    }

    #[inline(always)]
    fn of<'a>(&self, abbrev: &'a Abbrev) -> Option<(&'a Mold, &'a OnceLock<Flags>)> {
        let ShortWay::Mold(mold) = &abbrev.short_way else { return None };
        (!abbrev.present.has_any(self.unfit) & (self.wants_leaves | abbrev.has_children))
            .then(|| (mold, &mold.flags[usize::from(self.global_types)]))
    }

    /// Notes that a DIE of `abbrev` gets an entry with these `flags`.
    #[inline(always)]
    pub fn learn(&self, abbrev: &Abbrev, flags: Flags) {
        if let Some((_, learned)) = self.of(abbrev) {
            learned.get_or_init(|| flags);
        }
    }

    /// The size of a DIE of `abbrev` and how it is read, if it has a mold and the same bytes would be
    /// the same thing in any other unit.
    pub fn self_contained(&self, abbrev: &Abbrev) -> Option<(usize, impl Hash + use<>)> {
        let (&Mold { size, name_class, name, line, measure, .. }, flags) = self.of(abbrev)?;
        // Each unit has its own numbers for files and strings, and its own addresses.
        let is_local = name_class != Class::StrOffset
            || abbrev.present.has_any(Slots::of(&[Slot::DeclFile, Slot::Location]));
        (!is_local && !abbrev.has_children)
            .then_some((size.into(), (abbrev.tag, *flags.get()?, name, line, measure)))
    }

    /// Reads the DIE whose code the cursor has passed, if it has a mold.
    #[inline(always)]
    pub fn cast(&self, abbrev: &Abbrev, cursor: &Cursor<'_>) -> Option<Cast> {
        let ((mold, flags), window) = (self.of(abbrev)?, window(cursor.data, cursor.at as u32)?);
        let read = |field: Field| field.read(window);
        Some(Cast {
            tag: abbrev.tag,
            flags: *flags.get()?,
            has_children: abbrev.has_children,
            is_enum_class: mold.is_enum_class,
            name: Value { class: mold.name_class, raw: read(mold.name) },
            linkage_name: (mold.linkage_name)
                .map(|(class, field)| Value { class, raw: read(field) }),
            file: abbrev.present.has(Slot::DeclFile).then(|| read(mold.file)),
            line: read(mold.line),
            measure: read(mold.measure),
            sibling: (abbrev.present.has(Slot::Sibling))
                .then(|| Value { class: Class::UnitReference, raw: read(mold.sibling) }),
            end: cursor.at + usize::from(mold.size),
        })
    }
}

impl Mold {
    pub fn new(abbrev: &Abbrev) -> Option<Mold> {
        const NAMING: Slots = Slots::of(&[Slot::Name, Slot::Origin, Slot::Signature]);
        // A namespace's name must be looked at.
        if abbrev.role != Role::Candidate
            || abbrev.tag == gimli::DW_TAG_namespace
            || abbrev.present.within(NAMING) != Slots::of(&[Slot::Name])
        {
            return None;
        }
        let nothing = Field::default();
        let mut mold = Mold {
            flags: Default::default(),
            is_enum_class: false,
            size: abbrev.size?,
            name_class: Class::Constant,
            name: nothing,
            linkage_name: None,
            file: nothing,
            line: nothing,
            measure: nothing,
            sibling: nothing,
        };
        for (slot, class, field) in fields(abbrev) {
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
