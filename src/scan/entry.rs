//! What the scan of one unit finds.

use std::ops::Range;

use gimli::DwTag;

use super::describe::Description;
use super::reader::Reader;
use super::schedule::Turn;
use super::strings::Str;
use crate::dwarf::UnitId;
use crate::error::{Result, refuse};
use crate::limits::Budget;
use crate::names::Style;

/// An entry's place in [`UnitEntries::entries`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId(pub u32);

impl EntryId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A local name, not yet read if that can be avoided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    /// An offset in the program's `.debug_str`.
    Main(u64),
    /// An offset in the supplementary file's `.debug_str`.
    Supplement(u64),
    /// Any other name, copied to [`UnitEntries::copied`].
    Copied { start: u32, length: u32 },
}

/// A DIE's name, and its linkage name if that is another.
pub type Names = [Option<Text>; 2];

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Flags: u16 {
        /// gdb puts it in its unit's global block, and not the static one.
        const GLOBAL = 1 << 0;
        /// It defines nothing.
        const DECLARATION = 1 << 1;
        /// A function, or a variable with a location: each unit's copy is a thing of its own.
        const PER_UNIT = 1 << 2;
        /// The name is a linkage name.
        const LINKAGE = 1 << 3;
        /// Marked as the main program.
        const MAIN = 1 << 4;
        /// An abstract instance of an inline function.
        const INLINE = 1 << 5;
        /// It names no file, so gdb shows it under its unit's.
        const FILELESS = 1 << 6;
        /// It gets no place in an index: a declared scope in which nothing was found.
        const UNLISTED = 1 << 7;
        /// gdb's own reader fails to find its scope, and lists a [`Flags::MISSCOPED`] in its place.
        const SCOPE_RECOVERED = 1 << 8;
        /// A name that gdb lists by mistake. It is harmless, and keeps gdb's names among ours.
        const MISSCOPED = 1 << 9;
        /// A standard `.debug_names` has it, and lldb looks for it there.
        const STANDARD = 1 << 10;
        /// It has no parent entry, and yet may lie in some scope.
        const PARENT_UNKNOWN = 1 << 11;
        /// A standard table is right without it: compilers leave such entries out.
        const OPTIONAL = 1 << 12;
        /// It has what [`ScanOptions::sought`](super::ScanOptions::sought) asks for.
        const SOUGHT = 1 << 13;
        /// It stands for many DIEs, and its own is only a key to
        /// [`UnitInfo::inlined`](super::UnitInfo::inlined).
        const INLINED = 1 << 14;
        /// A variable without a type, as `-g1` writes it. gdb takes it for an `int`.
        const UNTYPED = 1 << 15;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub name: Text,
    pub style: Style,
    pub parent: Option<EntryId>,
    pub tag: DwTag,
    pub flags: Flags,
    /// The unit that a debugger must load to see it, which need not be the one that holds it.
    pub unit: UnitId,
    pub die: DieRef,
    /// A digest of its declaring file, line, and size or value. Zero if nobody asked for it.
    pub definition: u64,
}

/// A DIE, by its unit and its offset in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DieRef {
    pub unit: UnitId,
    pub offset: u32,
}

/// The bytes within which a scope is searched for.
const STRETCH: usize = 256;

/// The children of a DIE that was walked.
#[derive(Clone, Debug)]
pub struct Scope {
    pub start: u32,
    pub end: u32,
    pub entry: EntryId,
    /// The scope around it, in [`UnitEntries::scopes`].
    pub outer: Option<u32>,
}

/// The functions that gdb's walk has described, which the standard walk need not describe again.
#[derive(Default)]
pub struct Functions {
    /// In order.
    pub offsets: Vec<u32>,
    pub names: Vec<Names>,
}

/// One unit's entries. They borrow nothing from the unit.
#[derive(Default)]
pub struct UnitEntries {
    pub turn: Turn,
    pub entries: Vec<Entry>,
    pub copied: Vec<u8>,
    /// This many entries come from gdb's walk itself, in the order of their DIEs. Those that follow
    /// are of no concern to the standard walk.
    pub(super) walked: usize,
    pub(super) functions: Functions,
    /// In the order in which they start.
    pub(super) scopes: Vec<Scope>,
    /// For each [`STRETCH`] of the unit, how many scopes start before its end. The last ones, for
    /// which that is all, are left out.
    pub(super) scopes_started: Vec<u32>,
    /// Entries that stand outside their scope, each with the part of `origins` that it refers
    /// to. The first of those DIEs to lie in a scope gives the parent. Sorted by entry.
    pub(super) displaced: Vec<(EntryId, Range<u32>)>,
    pub(super) origins: Vec<DieRef>,
    pub(super) imports: Vec<UnitId>,
    pub(super) addresses: Vec<Range<u64>>,
    /// See [`UnitInfo::has_unnamed_values`](super::UnitInfo::has_unnamed_values).
    pub(super) has_unnamed_values: bool,
    /// See [`UnitInfo::lldb_must_scan`](super::UnitInfo::lldb_must_scan).
    pub(super) lldb_must_scan: bool,
}

impl UnitEntries {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.functions.offsets.clear();
        self.functions.names.clear();
        self.copied.clear();
        self.walked = 0;
        self.scopes.clear();
        self.scopes_started.clear();
        self.displaced.clear();
        self.origins.clear();
        self.imports.clear();
        self.addresses.clear();
        self.has_unnamed_values = false;
        self.lldb_must_scan = false;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry) -> EntryId {
        self.entries.push(entry);
        EntryId(self.entries.len() as u32 - 1)
    }

    #[inline(always)]
    pub(super) fn keep(&mut self, name: Str<'_>, budget: &Budget) -> Result<Text> {
        match name {
            Str::Main(offset) => Ok(Text::Main(offset)),
            Str::Supplement(offset) => Ok(Text::Supplement(offset)),
            Str::Bytes(text) => self.copy(text, budget),
        }
    }

    /// Undoes [`UnitEntries::keep`].
    #[inline(always)]
    pub(super) fn kept(&self, name: Text) -> Str<'_> {
        match name {
            Text::Main(offset) => Str::Main(offset),
            Text::Supplement(offset) => Str::Supplement(offset),
            Text::Copied { start, length } => Str::Bytes(self.copied_text(start, length)),
        }
    }

    #[inline(always)]
    pub(super) fn keep_names(&mut self, about: &Description<'_>, budget: &Budget) -> Result<Names> {
        let linkage_name = about.linkage_name.filter(|&own| Some(own) != about.name);
        let mut keep = |name: Option<Str<'_>>| name.map(|name| self.keep(name, budget)).transpose();
        Ok([keep(about.name)?, keep(linkage_name)?])
    }

    pub(super) fn text<'t>(&'t self, name: Text, reader: &'t Reader<'t>) -> Result<&'t [u8]> {
        reader.text(self.kept(name))
    }

    pub(super) fn copy(&mut self, text: &[u8], budget: &Budget) -> Result<Text> {
        budget.spend(text.len())?;
        let start = self.copied.len();
        if u32::try_from(start + text.len()).is_err() {
            refuse!("one unit's names are past the limit of 4 GiB");
        }
        self.copied.extend_from_slice(text);
        Ok(Text::Copied { start: start as u32, length: text.len() as u32 })
    }

    /// The bytes of a [`Text::Copied`].
    pub fn copied_text(&self, start: u32, length: u32) -> &[u8] {
        &self.copied[start as usize..][..length as usize]
    }

    /// The DIEs that a displaced entry refers to.
    pub(super) fn origins_of(&self, entry: EntryId) -> &[DieRef] {
        let found = self.displaced.binary_search_by_key(&entry.0, |(id, _)| id.0);
        let range = found.map_or(0..0, |at| self.displaced[at].1.clone());
        &self.origins[range.start as usize..range.end as usize]
    }

    /// Returns its number. It must start after all the others.
    pub(super) fn push_scope(&mut self, scope: Scope) -> usize {
        let number = self.scopes.len();
        self.scopes_started.resize(scope.start as usize / STRETCH, number as u32);
        self.scopes.push(scope);
        number
    }

    /// The entry of the innermost scope that holds `offset`.
    pub(super) fn scope_at(&self, offset: u32) -> Option<EntryId> {
        let started = self.scopes_started.get(offset as usize / STRETCH);
        let started = started.map_or(&self.scopes[..], |&count| &self.scopes[..count as usize]);
        let mut scope = started.iter().rfind(|scope| scope.start <= offset)?;
        while scope.end <= offset {
            scope = &self.scopes[scope.outer? as usize];
        }
        Some(scope.entry)
    }
}
