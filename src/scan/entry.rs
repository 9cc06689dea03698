//! Entries: what a scan finds in a unit.

use gimli::DwTag;

use super::inlined::InlinedCopies;
use crate::die::{DieRef, Str};
use crate::dwarf::UnitId;
use crate::error::{Result, refuse};
use crate::limits::Budget;
use crate::names::Style;

/// One name of one DIE. A DIE that has a linkage name too may get a second entry.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Without any scope.
    pub name: Text,
    pub style: Style,
    /// The entry of its scope.
    pub parent: Option<EntryId>,
    pub tag: DwTag,
    pub flags: Flags,
    /// The unit that a debugger must load to see it. For a DIE in a partial unit, that is an
    /// importer.
    pub unit: UnitId,
    pub die: DieRef,
    /// A digest of its declaring file, its line, and its size or value. Each unit that includes a
    /// header has a copy of the header's types, and copies have equal digests.
    pub definition: u64,
}

/// An entry's place in [`UnitEntries::entries`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId(pub u32);

impl EntryId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where an entry's name lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    /// An offset in the program's `.debug_str`.
    Main(u64),
    /// An offset in the supplementary file's `.debug_str`.
    Supplement(u64),
    /// Any other name is copied, since its unit may soon be gone: see [`UnitEntries::copied`].
    Copied { start: u32, length: u32 },
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Flags: u32 {
        /// gdb puts it in its unit's global block, and not in the static one.
        const GLOBAL = 1 << 0;
        /// It defines nothing.
        const DECLARATION = 1 << 1;
        /// No other unit's copy can stand for it, as with a static variable or an inlined function.
        const PER_UNIT = 1 << 2;
        /// The name is a linkage name.
        const LINKAGE = 1 << 3;
        /// The DIE says that it is the main program.
        const MAIN = 1 << 4;
        /// It has been inlined somewhere.
        const INLINE = 1 << 5;
        /// It names no declaring file, so gdb shows it under its unit's source file.
        const FILELESS = 1 << 6;
        /// A scope that is only declared, and holds no entry. It gets no place in an index.
        const UNLISTED = 1 << 7;
        /// gdb's own scan fails to find its scope, and makes a [`Flags::MISSCOPED`] entry in its
        /// place.
        const SCOPE_RECOVERED = 1 << 8;
        /// The name lacks the DIE's true scope, or has a wrong one. gdb looks for it all the same.
        const MISSCOPED = 1 << 9;
        /// A standard `.debug_names` has it, and lldb looks for it there.
        const STANDARD = 1 << 10;
        /// It has no parent entry, and yet may lie in some scope.
        const PARENT_UNKNOWN = 1 << 11;
        /// A standard table is right without it, and compilers leave it out.
        const OPTIONAL = 1 << 12;
        /// Its DIE is the first of a unit's [`InlinedCopies`] of one name, and it stands for them
        /// all.
        const INLINED_COPIES = 1 << 13;
        /// A variable without a type, as `-g1` writes it. gdb takes it for an `int`.
        const UNTYPED = 1 << 14;
        /// A global function or variable whose address is part of its [`Entry::definition`].
        const ADDRESSED = 1 << 15;
        /// A function that has no code in this unit, and so gdb makes no symbol of it.
        const CODELESS = 1 << 16;
        /// Its copies are all alike. Those of a class in C++ are not: each has only the nested
        /// types and the instances of member templates that its unit uses.
        const UNIFORM = 1 << 17;
    }
}

/// One unit's entries. They borrow nothing from the unit.
#[derive(Default)]
pub struct UnitEntries {
    pub entries: Vec<Entry>,
    /// The bytes of DWARF that a debugger must load to see them.
    pub unit_size: u32,
    /// For the entries that are [`Flags::INLINED_COPIES`].
    pub inlined: Option<(UnitId, InlinedCopies)>,
    copied: Vec<u8>,
}

impl UnitEntries {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.inlined = None;
        self.copied.clear();
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry) -> EntryId {
        self.entries.push(entry);
        EntryId(self.entries.len() as u32 - 1)
    }

    /// Adds `later` entries of the same unit. Returns what their ids have gained.
    pub(super) fn append(&mut self, later: UnitEntries) -> Result<u32> {
        let (shift, text_shift) = (self.entries.len() as u32, self.store(&later.copied)?);
        self.entries.extend(later.entries.iter().map(|entry| Entry {
            name: match entry.name {
                Text::Copied { start, length } => {
                    Text::Copied { start: start + text_shift, length }
                }
                pooled => pooled,
            },
            parent: entry.parent.map(|id| EntryId(id.0 + shift)),
            ..*entry
        }));
        Ok(shift)
    }

    /// Makes a string outlive its unit.
    #[inline(always)]
    pub(super) fn keep(&mut self, name: Str<'_>, budget: &Budget) -> Result<Text> {
        match name {
            Str::Main(offset) => Ok(Text::Main(offset)),
            Str::Supplement(offset) => Ok(Text::Supplement(offset)),
            Str::Bytes(text) => self.copy(text, budget),
        }
    }

    fn copy(&mut self, text: &[u8], budget: &Budget) -> Result<Text> {
        budget.spend(text.len())?;
        Ok(Text::Copied { start: self.store(text)?, length: text.len() as u32 })
    }

    /// Returns where the bytes start.
    #[inline]
    fn store(&mut self, text: &[u8]) -> Result<u32> {
        let start = self.copied.len();
        if u32::try_from(start + text.len()).is_err() {
            refuse!("one unit's names are past the limit of 4 GiB");
        }
        self.copied.extend_from_slice(text);
        Ok(start as u32)
    }

    /// The string that [`UnitEntries::keep`] was given for this entry's name.
    pub(super) fn name(&self, id: EntryId) -> Str<'_> {
        match self[id].name {
            Text::Main(offset) => Str::Main(offset),
            Text::Supplement(offset) => Str::Supplement(offset),
            Text::Copied { start, length } => Str::Bytes(self.copied(start, length)),
        }
    }

    /// The bytes of a [`Text::Copied`].
    pub fn copied(&self, start: u32, length: u32) -> &[u8] {
        &self.copied[start as usize..][..length as usize]
    }
}

impl std::ops::Index<EntryId> for UnitEntries {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.index()]
    }
}

impl std::ops::IndexMut<EntryId> for UnitEntries {
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.index()]
    }
}
