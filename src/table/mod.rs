//! The fourth stage: joins the entries of all units into the name table, which every writer and
//! tool reads.
//!
//! A [`Name`] is a [`Component`] within a parent name: `geo::Canvas` is `Canvas` within `geo`. So
//! no qualified name is stored, and each distinct component is stored once. The table is built in
//! three steps:
//!
//! 1. [`scan`] gives each thread a [`Shard`], which keeps the entries that the thread finds.
//! 2. [`merge()`] finds out which names of the shards are the same.
//! 3. [`Merged::select`](merge::Merged::select) keeps the entries that `select.rs` asks for, and
//!    sorts them by name.

mod members;
mod merge;
#[cfg(feature = "field-profile")]
pub mod profile;
mod records;
mod select;
mod shard;
mod sort;
mod spellings;

use std::borrow::Cow;

use bumpalo_herd::Herd;
use hashbrown::HashMap;
use rayon::prelude::*;

pub use self::members::MemberUnits;
pub use self::merge::merge;
pub use self::records::{Component, Entry, Name};
pub use self::select::{Definitions, Listed, Selection};
pub use self::shard::Shard;
pub use self::spellings::{Dialects, Spelled, Spelling, Spellings};
use crate::dwarf::{Origin, Program, UnitId};
use crate::error::Result;
use crate::names::{self, Dialect};
use crate::scan::{Flags, InlinedCopies, ScanOptions, UnitInfo};
use crate::util::prefetch::prefetch;

/// Scans the program into one shard for each thread.
pub fn scan(
    program: &mut Program<'_>,
    options: ScanOptions,
    selection: Selection,
) -> Result<(Vec<Shard>, UnitInfo)> {
    let new_shard = |bytes| Shard::new(selection, bytes);
    let (shards, units) = crate::scan::scan(program, selection.scan_options(options), new_shard)?;
    // Compilers leave empty names out, so it is cheaper to check the distinct names afterwards.
    let strings = [Origin::Main, Origin::Supplement].map(|file| program.sections(file).str);
    if options.check_names || !shards.par_iter().any(|shard| shard.has_empty_name(strings)) {
        return Ok((shards, units));
    }
    drop((shards, units));
    scan(program, ScanOptions { check_names: true, ..options }, selection)
}

/// A name's place in [`Table::names`], which does not depend on the threads.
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

pub struct Table<'a> {
    pub components: Vec<Component<'a>>,
    pub names: Vec<Name>,
    /// Sorted by name, and then by position.
    entries: Vec<Entry>,
    /// Where each name's entries start, and where the last one's end.
    starts: Vec<u32>,
    /// Beside `entries`, but only with [`Selection::Every`], and if the scan was asked for
    /// definitions.
    definitions: Vec<u64>,
    /// By the unit that holds them.
    inlined: HashMap<UnitId, InlinedCopies>,
    /// Holds the text of its [`Spellings`].
    arena: Herd,
    fast_paths: bool,
}

impl<'a> Table<'a> {
    pub fn name(&self, id: NameId) -> Name {
        self.names[id.0 as usize]
    }

    pub fn component(&self, id: NameId) -> &Component<'a> {
        &self.components[self.name(id).component().0 as usize]
    }

    /// The name with its scopes, as the newest gdb shows it.
    pub fn qualified(&self, name: NameId) -> Vec<u8> {
        let component = |scope| (self.component(scope).style(), self.component(scope).written());
        names::qualified(self.path(name).map(component))
    }

    /// The name's last component in a dialect. For more than a few names, use [`Spellings`].
    pub fn spelled(&self, name: NameId, dialect: Dialect) -> Cow<'a, [u8]> {
        self.component(name).style().spell(self.component(name).written(), dialect)
    }

    /// The names whose last component is written so.
    pub fn with_component(&self, text: &[u8]) -> Vec<NameId> {
        let components = (0..).map(ComponentId).zip(&self.components);
        let names = (0..).map(NameId).zip(&self.names);
        let names_of = |(id, _)| names.clone().filter(move |(_, name)| name.component() == id);
        components
            .filter(|(_, own)| own.written() == text)
            .flat_map(names_of)
            .map(|(id, _)| id)
            .collect()
    }

    /// The offsets of the DIEs that an entry stands for. As a rule that is just its own.
    #[inline]
    pub fn offsets(&self, entry: &Entry) -> impl Iterator<Item = u32> {
        let (die, is_many) = (entry.die(), entry.is(Flags::INLINED_COPIES));
        let copies =
            is_many.then(|| self.inlined[&die.unit].offsets(die.offset, entry.is(Flags::LINKAGE)));
        copies.unwrap_or_default().iter().copied().chain((!is_many).then_some(die.offset))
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
