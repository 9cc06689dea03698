//! The short way to the entry of a type, an enumerator or a variable.
//!
//! Most DIEs that get one refer to no other, and differ from the first DIE of their abbreviation
//! only in a name, a place and a size, all at fixed offsets. So a walk takes that first DIE the
//! long way, and what it has decided completes a mold from which the others are cast, in any unit.
//! A variable's location may follow those, and only its length is read.

use std::sync::OnceLock;

use super::abbrev::{Abbrev, ShortWay};
use super::attrs::{Slot, Slots, Value};
use super::cursor::Cursor;
use super::entry::Flags;
use super::field::{Field, Window, fields, short_length, window, word};
use super::form::{Class, Layout};
use super::role::{Role, is_function};
use super::step::Step;
use super::walk::Extent;
use crate::names::Rules;

/// One DIE that has a mold.
#[derive(Clone, Copy)]
pub struct Cast<'a> {
    /// Those that do not depend on its file.
    pub flags: Flags,
    pub abbrev: &'a Abbrev<'a>,
    /// Where its attributes end.
    pub end: usize,
    mold: &'a Mold,
    window: &'a Window,
}

/// Where a DIE has all that is read of it.
pub struct Mold {
    /// What the long way has decided, without and with [`Rules::global_types`]. No other rule of a
    /// language that is cast has a say in that.
    flags: [OnceLock<Flags>; 2],
    is_enum_class: bool,
    /// Of its attributes, without a block. Below 128, so that a short block ends within a window.
    size: u8,
    /// The offset of a location's block, which is all that may vary in size.
    block: Option<u8>,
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

    /// The DIE whose code the cursor has passed, if it has a mold.
    #[inline(always)]
    pub fn cast<'a>(&self, abbrev: &'a Abbrev, cursor: Cursor<'a>) -> Option<Cast<'a>> {
        let ((mold, flags), window) = (self.of(abbrev)?, window(cursor.data, cursor.at as u32)?);
        let end = cursor.at + mold.size_of(window)?;
        Some(Cast { flags: *flags.get()?, abbrev, end, mold, window })
    }
}

impl<'a> Cast<'a> {
    #[inline(always)]
    pub fn name(self) -> Value {
        Value { class: self.mold.name_class, raw: self.mold.name.read(self.window) }
    }

    #[inline(always)]
    pub fn linkage_name(self) -> Option<Value> {
        self.mold.linkage_name.map(|(class, field)| Value { class, raw: field.read(self.window) })
    }

    /// The file's number, the line, and the size or the value. What it lacks is zero.
    #[inline(always)]
    pub fn definition(self) -> (u64, u64, u64) {
        let Cast { mold, window, .. } = self;
        (mold.file.read(window), mold.line.read(window), mold.measure.read(window))
    }

    #[inline(always)]
    pub fn sibling(self) -> Option<Value> {
        let raw = self.mold.sibling.read(self.window);
        self.abbrev.present.has(Slot::Sibling).then_some(Value { class: Class::UnitReference, raw })
    }

    /// Whether its name and [`Cast::definition`] tell all, and would mean the same in any other unit.
    /// Each has its own numbers for files and strings, and its own addresses.
    pub fn is_self_contained(self) -> bool {
        const MORE: Slots = Slots::of(&[Slot::DeclFile, Slot::Location, Slot::LinkageName]);
        self.mold.name_class == Class::StrOffset
            && !self.abbrev.has_children
            && !self.abbrev.present.has_any(MORE)
    }

    /// Another DIE of the same abbreviation, whose code the cursor has passed.
    #[inline(always)]
    pub fn at(self, cursor: Cursor<'a>) -> Option<Cast<'a>> {
        let window = window(cursor.data, cursor.at as u32)?;
        Some(Cast { end: cursor.at + self.mold.size_of(window)?, window, ..self })
    }

    pub fn is_enum_class(self) -> bool {
        self.mold.is_enum_class
    }
}

impl Mold {
    pub fn new(abbrev: &Abbrev) -> Option<Mold> {
        const NAME_SOURCES: Slots = Slots::of(&[Slot::Name, Slot::Origin, Slot::Signature]);
        // A namespace's name must be looked at.
        if abbrev.role != Role::Candidate
            || is_function(abbrev.tag)
            || abbrev.tag == gimli::DW_TAG_namespace
            || abbrev.present.within(NAME_SOURCES) != Slots::of(&[Slot::Name])
        {
            return None;
        }
        let is_varying = |step: &&Step| step.layout.width().is_none();
        let mut varying = abbrev.steps_to_read().iter().filter(is_varying);
        let is_block = |step: &Step| matches!(step.layout, Layout::Block(0 | 1));
        let block = match (varying.next(), varying.next()) {
            (None, _) => None,
            (Some(only), None) if only.slot == Slot::Location && is_block(only) => {
                Some(only.offset.try_into().ok()?)
            }
            _ => return None,
        };
        let nothing = Field::default();
        let mut mold = Mold {
            flags: Default::default(),
            is_enum_class: false,
            size: abbrev.fixed_size().try_into().ok().filter(|&size| size < 0x80)?,
            block,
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
                (Slot::CallingConvention, _) => {}
                (_, Class::Constant) if field?.constant().is_some() => {}
                _ => return None,
            }
        }
        Some(mold)
    }

    /// The bytes that a DIE's attributes take, unless its block is long.
    #[inline(always)]
    fn size_of(&self, window: &Window) -> Option<usize> {
        let Some(block) = self.block else { return Some(self.size.into()) };
        let length = short_length(Layout::Block(0), word(window, block))?;
        Some(usize::from(self.size) + length as usize)
    }
}
