//! The records that the name table holds by the million: entries, names and components.
//!
//! Their fields are private even to the rest of the table, so that a build with the feature
//! `field-profile` counts every access. In any other build the accessors compile to nothing. Call
//! an accessor in a closure, as in `map(|entry| entry.unit())`: one that is passed by name is
//! counted against the standard library.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use gimli::DwTag;

use super::{ComponentId, NameId};
use crate::die::DieRef;
use crate::dwarf::UnitId;
use crate::names::Style;
use crate::scan::{Flags, Kind};

/// Counts an access to a field, against the caller's source line.
macro_rules! count {
    ($access:ident, $record:expr, $($field:ident),+) => {
        #[cfg(feature = "field-profile")]
        {
            use super::profile::{Access, count};
            $(count(Access::$access, $record.population(), stringify!($field));)+
        }
    };
}

/// Defines a method that reads each field.
macro_rules! readers {
    ($($(#[$doc:meta])* $visibility:vis $field:ident: $type:ty;)+) => {$(
        $(#[$doc])*
        #[inline]
        #[cfg_attr(feature = "field-profile", track_caller)]
        $visibility fn $field(&self) -> $type {
            count!(Read, self, $field);
            self.$field
        }
    )+};
}

type Position = (UnitId, UnitId, bool, u32);

/// A DIE that a name leads to. See [`scan::Entry`](crate::scan::Entry) for the fields.
#[derive(Clone, Copy)]
pub struct Entry {
    unit: UnitId,
    die: DieRef,
    tag: DwTag,
    flags: Flags,
}

impl Entry {
    #[cfg_attr(feature = "field-profile", track_caller)]
    pub(super) fn new(found: &crate::scan::Entry) -> Entry {
        let entry = Entry { unit: found.unit, die: found.die, tag: found.tag, flags: found.flags };
        count!(Write, entry, unit, die, tag, flags);
        entry
    }

    /// Its place among the entries of its name.
    #[cfg_attr(feature = "field-profile", track_caller)]
    pub(super) fn order(&self) -> (Position, Flags) {
        (self.position(), self.flags())
    }

    readers! {
        pub unit: UnitId;
        pub die: DieRef;
        pub tag: DwTag;
        pub flags: Flags;
    }

    #[cfg_attr(feature = "field-profile", track_caller)]
    pub fn kind(&self) -> Kind {
        Kind::of(self.tag())
    }

    #[cfg_attr(feature = "field-profile", track_caller)]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags().intersects(flags)
    }

    #[cfg_attr(feature = "field-profile", track_caller)]
    pub fn is_definition(&self) -> bool {
        !self.is(Flags::DECLARATION)
    }

    /// One that has no DIE, and only says that the `holder` has something within a scope.
    pub fn of_scope(unit: UnitId, holder: UnitId) -> Entry {
        let (tag, flags) = (gimli::DW_TAG_module, Flags::DECLARATION);
        Entry { unit, die: DieRef { unit: holder, offset: 0 }, tag, flags }
    }

    pub fn to_misscoped(self) -> Entry {
        Entry { flags: self.flags | Flags::MISSCOPED, ..self }
    }

    /// The entry of one of the DIEs that this one [stands for](super::Table::offsets).
    pub fn copy_at(&self, offset: u32) -> Entry {
        Entry {
            die: DieRef { offset, ..self.die },
            flags: self.flags - Flags::INLINED_COPIES,
            ..*self
        }
    }

    /// Orders entries by their units and DIEs. Those that stand for inlined copies come last in a
    /// unit.
    #[cfg_attr(feature = "field-profile", track_caller)]
    pub fn position(&self) -> Position {
        let die = self.die();
        (self.unit(), die.unit, self.is(Flags::INLINED_COPIES), die.offset)
    }
}

/// The place of an [`Entry`], in a list that several threads fill. It is laid out alike, so that
/// the list becomes one of entries at no cost.
#[derive(Default)]
pub(super) struct EntryCell {
    unit: AtomicU32,
    die: [AtomicU32; 2],
    tag: AtomicU16,
    flags: AtomicU32,
}

impl EntryCell {
    #[inline]
    pub fn set(&self, Entry { unit, die, tag, flags }: Entry) {
        self.unit.store(unit.0, Relaxed);
        self.die[0].store(die.unit.0, Relaxed);
        self.die[1].store(die.offset, Relaxed);
        self.tag.store(tag.0, Relaxed);
        self.flags.store(flags.bits(), Relaxed);
    }

    pub fn into_inner(self) -> Entry {
        let [unit, offset] = self.die.map(AtomicU32::into_inner);
        Entry {
            unit: UnitId(self.unit.into_inner()),
            die: DieRef { unit: UnitId(unit), offset },
            tag: DwTag(self.tag.into_inner()),
            flags: Flags::from_bits_retain(self.flags.into_inner()),
        }
    }
}

/// A component within a parent name.
#[derive(Clone, Copy)]
pub struct Name {
    component: ComponentId,
    parent: Option<NameId>,
}

impl Name {
    #[cfg_attr(feature = "field-profile", track_caller)]
    pub(super) fn new(component: ComponentId, parent: Option<NameId>) -> Name {
        let name = Name { component, parent };
        count!(Write, name, component, parent);
        name
    }

    readers! {
        pub component: ComponentId;
        /// Always an earlier name.
        pub parent: Option<NameId>;
    }
}

/// A name without any scope.
pub struct Component<'a> {
    written: &'a [u8],
    hash: u32,
    style: Style,
}

impl<'a> Component<'a> {
    #[cfg_attr(feature = "field-profile", track_caller)]
    pub(super) fn new(written: &'a [u8], hash: u32, style: Style) -> Component<'a> {
        let component = Component { written, hash, style };
        count!(Write, component, written, hash, style);
        component
    }

    readers! {
        pub written: &'a [u8];
        /// Of the written text, with a seed that differs from run to run.
        pub hash: u32;
        pub style: Style;
    }
}

#[cfg(feature = "field-profile")]
mod populations {
    use super::super::profile::Population;
    use super::{Component, Entry, Kind, Name};

    impl Entry {
        pub fn population(&self) -> Population {
            Population::Entries(Kind::of(self.tag))
        }
    }

    impl Name {
        pub fn population(&self) -> Population {
            Population::Names
        }
    }

    impl Component<'_> {
        pub fn population(&self) -> Population {
            Population::Components
        }
    }
}
