//! The fourth stage: from entries to the name table, which every writer and tool feeds on.
//!
//! A [`Name`] is a [`Component`] within a parent name, so a qualified name is never stored. Each
//! distinct component is stored once, however many names use it.

mod entries;
mod members;
mod merge;
#[cfg(feature = "field-profile")]
pub mod profile;
mod records;
mod search;
mod shard;

use std::sync::OnceLock;

use gimli::DwTag;
use rayon::prelude::*;

pub use self::members::MemberUnits;
pub use self::merge::Merge;
pub use self::records::{Component, Entry, Name};
pub use self::shard::Shard;
use crate::names::cpp::Memo;
use crate::names::{Dialect, Spellings};
use crate::scan::Flags;
use crate::util::prefetch::prefetch;

/// How many units to list for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The first unit of each distinct definition, and every unit of what has an address. A
    /// debugger's wait is mostly the loading of units, so fewer are faster.
    Precise,
    /// Every DIE that has the name.
    Complete,
}

impl Policy {
    /// Whether one copy of such an entry's definition stands for all.
    fn thins(self, flags: Flags) -> bool {
        self == Policy::Precise && !flags.contains(Flags::PER_UNIT)
    }
}

/// A name's place in [`Table::names`], which the number of threads has no say in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

/// A component's place in [`Table::components`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ComponentId(pub u32);

/// An entry's place among all of the table's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryNumber(u32);

impl EntryNumber {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kinds of thing that gdb tells apart, with their numbers in `.gdb_index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Type = 1,
    Variable = 2,
    Function = 3,
    Other = 4,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Type, Kind::Variable, Kind::Function, Kind::Other];

    pub fn name(self) -> &'static str {
        ["type", "variable", "function", "other"][self as usize - 1]
    }

    #[inline]
    pub fn of(tag: DwTag) -> Kind {
        // A table mispredicts no branch.
        const STANDARD: [Kind; 128] = {
            let (mut kinds, mut at) = ([Kind::Type; 128], 0);
            while at < kinds.len() {
                kinds[at] = Kind::matching(DwTag(at as u16));
                at += 1;
            }
            kinds
        };
        STANDARD.get(usize::from(tag.0)).copied().unwrap_or_else(|| Kind::matching(tag))
    }

    const fn matching(tag: DwTag) -> Kind {
        use gimli::constants::*;
        #[allow(non_upper_case_globals)]
        match tag {
            DW_TAG_subprogram | DW_TAG_entry_point | DW_TAG_inlined_subroutine => Kind::Function,
            DW_TAG_variable | DW_TAG_constant | DW_TAG_member | DW_TAG_enumerator => Kind::Variable,
            DW_TAG_module
            | DW_TAG_imported_declaration
            | DW_TAG_generic_subrange
            | DW_TAG_label => Kind::Other,
            _ => Kind::Type,
        }
    }
}

pub struct Table<'a> {
    pub components: Vec<Component<'a>>,
    pub names: Vec<Name>,
    /// Sorted by name, and then by position.
    entries: Vec<Entry>,
    /// Where each name's entries start, and where the last one's end.
    starts: Vec<u32>,
    /// Beside `entries`, but only in a complete table for which the scan found definitions.
    definitions: Vec<u64>,
    /// Beside `components`, from the first time that one is asked for in a dialect.
    respelled: OnceLock<Vec<OnceLock<Option<Box<Spellings>>>>>,
}

impl<'a> Table<'a> {
    pub fn name(&self, id: NameId) -> Name {
        self.names[id.0 as usize]
    }

    pub fn component(&self, id: NameId) -> &Component<'a> {
        &self.components[self.name(id).component().0 as usize]
    }

    /// The name's last component in a dialect.
    pub fn spelled(&self, id: NameId, dialect: Dialect) -> &[u8] {
        let all = self
            .respelled
            .get_or_init(|| self.components.iter().map(|_| OnceLock::new()).collect());
        let (written, style) = (self.component(id).written(), self.component(id).style());
        let own = all[self.name(id).component().0 as usize]
            .get_or_init(|| style.canonicalize(written, &mut Memo::forgetful()).map(Box::new));
        let text = own.as_ref().map_or(written, |own| own.get(dialect, written));
        if dialect == Dialect::Untemplated { style.untemplated(text) } else { text }
    }

    /// The name, and then its scopes from the inside out.
    pub fn path(&self, id: NameId) -> impl Iterator<Item = NameId> + Clone {
        std::iter::successors(Some(id), |&id| self.name(id).parent())
    }

    pub fn name_ids(&self) -> impl IndexedParallelIterator<Item = NameId> + use<> {
        (0..self.names.len() as u32).into_par_iter().map(NameId)
    }

    pub fn entries(&self, id: NameId) -> &[Entry] {
        let at = id.0 as usize;
        &self.entries[self.starts[at] as usize..self.starts[at + 1] as usize]
    }

    /// Says that the name's entries will soon be read.
    #[inline]
    pub fn prefetch_entries(&self, id: NameId) {
        prefetch(&self.entries, self.starts[id.0 as usize] as usize);
    }

    pub fn numbered_entries(
        &self,
        id: NameId,
    ) -> impl Iterator<Item = (EntryNumber, &Entry)> + Clone {
        (self.starts[id.0 as usize]..).map(EntryNumber).zip(self.entries(id))
    }

    /// The entries that have any of `flags`, with their names.
    pub fn entries_with(&self, flags: Flags) -> impl Iterator<Item = (NameId, &Entry)> {
        let name = |at| NameId(self.starts.partition_point(|&start| start <= at) as u32 - 1);
        let found = (0..).zip(&self.entries).filter(move |(_, entry)| entry.is(flags));
        found.map(move |(at, entry)| (name(at), entry))
    }

    pub fn entry(&self, number: EntryNumber) -> &Entry {
        &self.entries[number.index()]
    }

    /// The last of the name's entries to come before `later`.
    pub fn last_entry_before(&self, id: NameId, later: &Entry) -> Option<EntryNumber> {
        let earlier = self.entries(id).partition_point(|entry| entry.position() < later.position());
        Some(EntryNumber(self.starts[id.0 as usize] + earlier.checked_sub(1)? as u32))
    }

    /// The digest that tells the entry's definition from others of its name.
    pub fn definition(&self, number: EntryNumber) -> u64 {
        self.definitions.get(number.index()).copied().unwrap_or(0)
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }
}
