//! The fourth stage: from entries to the name table, which every writer and tool feeds on.
//!
//! A [`Name`] is a [`Word`] within a parent name, so a qualified name is never stored. Each
//! distinct word is respelled once, however many names use it.

pub mod addresses;
mod merge;
mod shard;

use gimli::DwTag;

pub use self::shard::{Part, Shard};
use crate::dwarf::UnitId;
use crate::lang::{Dialect, Spellings, Style};
use crate::scan::Flags;

/// How many units to list for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The first unit of each distinct definition, and every unit of what has an address. A
    /// debugger's wait is mostly the loading of units, so fewer are faster.
    Precise,
    /// Every unit that has the name.
    Complete,
}

/// A name's place in [`Table::names`]. It may differ from run to run, so it must not order
/// anything that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

/// A word's place in [`Table::words`], with the same caveat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WordId(pub u32);

/// A local name.
pub struct Word<'a> {
    pub written: &'a [u8],
    pub style: Style,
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

/// A unit in which a name means something.
#[derive(Clone, Copy)]
pub struct Entry {
    identity: u64,
    name: NameId,
    pub unit: UnitId,
    pub tag: DwTag,
    pub flags: Flags,
}

pub struct Table<'a> {
    pub words: Vec<Word<'a>>,
    pub names: Vec<Name>,
    /// Sorted by name.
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

    pub fn entries(&self, id: NameId) -> &[Entry] {
        let at = id.0 as usize;
        &self.entries[self.starts[at] as usize..self.starts[at + 1] as usize]
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }
}
