//! The fourth stage: from entries to the name table, which every writer and tool feeds on.
//!
//! A [`Name`] is a [`Word`] within a parent name, so a qualified name is never stored. Each
//! distinct word is respelled once, however many names use it.

pub mod addresses;
mod merge;
mod shard;

use gimli::DwTag;
use rayon::prelude::*;

pub use self::shard::{Part, Shard};
use crate::dwarf::UnitId;
use crate::lang::{Dialect, Spellings, Style};
use crate::scan::{DieRef, Flags};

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

/// A name's place in [`Table::names`]. It may differ from run to run, so it must not order
/// anything that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

/// A word's place in [`Table::words`], with the same caveat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WordId(pub u32);

/// An entry's place among all of the table's, with the same caveat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryNumber(u32);

impl EntryNumber {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kinds of thing that gdb tells apart, with their numbers in `.gdb_index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Type = 1,
    Variable = 2,
    Function = 3,
    Other = 4,
}

impl Kind {
    pub fn of(tag: DwTag) -> Kind {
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

/// A local name.
pub struct Word<'a> {
    pub written: &'a [u8],
    pub style: Style,
    /// The first place where an entry found it in the program's `.debug_str`.
    pub str_offset: Option<u64>,
    spellings: Option<Box<Spellings>>,
}

impl Word<'_> {
    pub fn spelled(&self, dialect: Dialect) -> &[u8] {
        let text =
            self.spellings.as_ref().map_or(self.written, |all| all.get(dialect, self.written));
        if dialect == Dialect::Untemplated { self.style.untemplated(text) } else { text }
    }
}

#[derive(Clone, Copy)]
pub struct Name {
    pub word: WordId,
    /// Always an earlier name.
    pub parent: Option<NameId>,
}

/// A DIE that a name leads to. See [`scan::Entry`](crate::scan::Entry) for the fields.
#[derive(Clone, Copy)]
pub struct Entry {
    pub definition: u64,
    name: NameId,
    pub unit: UnitId,
    pub die: DieRef,
    pub tag: DwTag,
    pub flags: Flags,
}

impl Entry {
    pub fn kind(&self) -> Kind {
        Kind::of(self.tag)
    }

    pub fn is_definition(&self) -> bool {
        !self.flags.contains(Flags::DECLARATION)
    }

    /// Of several copies of a definition, the one that is least by this is kept.
    pub fn position(&self) -> (UnitId, DieRef) {
        (self.unit, self.die)
    }
}

pub struct Table<'a> {
    pub words: Vec<Word<'a>>,
    pub names: Vec<Name>,
    /// Sorted by name, and then by position.
    entries: Vec<Entry>,
    /// Where each name's entries start, and where the last one's end.
    starts: Vec<u32>,
}

impl<'a> Table<'a> {
    pub fn name(&self, id: NameId) -> Name {
        self.names[id.0 as usize]
    }

    pub fn word(&self, id: NameId) -> &Word<'a> {
        &self.words[self.name(id).word.0 as usize]
    }

    pub fn name_ids(&self) -> impl IndexedParallelIterator<Item = NameId> + use<> {
        (0..self.names.len() as u32).into_par_iter().map(NameId)
    }

    pub fn entries(&self, id: NameId) -> &[Entry] {
        let at = id.0 as usize;
        &self.entries[self.starts[at] as usize..self.starts[at + 1] as usize]
    }

    pub fn numbered_entries(
        &self,
        id: NameId,
    ) -> impl Iterator<Item = (EntryNumber, &Entry)> + Clone {
        (self.starts[id.0 as usize]..).map(EntryNumber).zip(self.entries(id))
    }

    pub fn entry(&self, number: EntryNumber) -> &Entry {
        &self.entries[number.index()]
    }

    /// The last of the name's entries to come before `later`.
    pub fn last_entry_before(&self, id: NameId, later: &Entry) -> Option<EntryNumber> {
        let earlier = self.entries(id).partition_point(|entry| entry.position() < later.position());
        Some(EntryNumber(self.starts[id.0 as usize] + earlier.checked_sub(1)? as u32))
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }
}
