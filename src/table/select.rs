//! Decides which units a name is listed for.
//!
//! A debugger spends most of its time loading units, so an index should list as few as keep every
//! answer. The rules that leave units out are here. `shard.rs` applies the first two while the scan
//! runs and `sort.rs` after it, and both writers apply the last.
//!
//! 1. Each unit that includes a header has a copy of its types, and of the inline functions and
//!    variables that it uses. [`Selection::copy_key`] says which entries are such copies of one
//!    another, so that one is enough.
//! 2. [`Rank`] says which of them that is.
//! 3. [`Definitions`] says which declarations, and which functions without code, are still needed.
//!
//! Three things add units, because gdb would miss something otherwise: `members.rs` lists a scope
//! wherever something within it is listed, `scan/run/worker.rs` lists a partial unit's inline
//! functions for all importers, and `format/gdb_index/listing.rs` repeats some units for older
//! releases.

use gimli::DwTag;

use super::records::Entry;
use crate::dwarf::UnitId;
use crate::limits::MAX_UNITS;
use crate::scan::{Consumer, Flags, Kind, ScanOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// One unit for each distinct definition, and for each distinct address.
    Fewest,
    /// Every DIE that has the name. This is for lldb, for `--exact-gdb` and for the inspecting
    /// commands.
    Every,
}

impl Selection {
    /// Adds what this selection needs to know of each entry.
    pub(super) fn scan_options(self, options: ScanOptions) -> ScanOptions {
        match self {
            Selection::Fewest => {
                // lldb expects to find each copy of a function in a table that it shares with gdb.
                let storage = options.consumer == Consumer::Gdb;
                ScanOptions { definitions: true, storage, skip_repeats: true, ..options }
            }
            Selection::Every => options,
        }
    }

    /// Entries of one name with equal keys are copies, of which one is kept. Without a key, an
    /// entry stays.
    #[inline]
    pub(super) fn copy_key(self, tag: DwTag, flags: Flags, definition: u64) -> Option<u64> {
        let is_interchangeable = self == Selection::Fewest && !flags.contains(Flags::PER_UNIT);
        is_interchangeable.then(|| definition ^ (u64::from(tag.0) << 32 | u64::from(flags.bits())))
    }
}

/// Of several copies, the one whose unit has the least rank is kept, and within a unit the first.
/// No two units rank alike, or the index would depend on which thread met which.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u32);

impl Rank {
    /// For an entry in a unit of `size` bytes.
    ///
    /// If all copies are alike, the smallest unit is the quickest to load. Sizes count only by
    /// their powers of two, so that names gather in few units, which are then likely to be loaded
    /// already. Any other copy comes from the first unit: that is the one that gdb shows without
    /// an index, and the one whose code the linker keeps.
    #[inline]
    pub(super) fn new(tag: DwTag, flags: Flags, unit: UnitId, size: u32) -> Rank {
        // gdb seeks a namespace on its way to a class. The first unit often has both, and is then
        // the better choice unless it is large.
        let least = if tag == gimli::DW_TAG_namespace { 1 << 15 } else { 1 };
        let magnitude = if flags.contains(Flags::UNIFORM) { size.max(least).ilog2() } else { 0 };
        Rank(magnitude << MAX_UNITS.ilog2() | unit.0)
    }
}

/// Whether an entry is listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Yes,
    /// It is listed as static even if it is global, so that a lookup finds the definition first.
    AsStatic,
    No,
}

/// What one name is defined as: a bit for each kind, global and static.
#[derive(Clone, Copy)]
pub struct Definitions(u16);

impl Definitions {
    pub fn among(entries: &[Entry]) -> Definitions {
        // If a unit gives a variable no type, it may be only a declaration that does.
        if entries.iter().any(|entry| entry.is(Flags::UNTYPED)) {
            return Definitions(0);
        }
        // These lead to a symbol that has another name, or that gdb does not see at all.
        let other = Flags::LINKAGE | Flags::MISSCOPED | Flags::PARENT_UNKNOWN;
        let definitions =
            entries.iter().filter(|entry| !entry.is(Flags::DECLARATION | Flags::CODELESS | other));
        Definitions(definitions.fold(0, |bits, entry| bits | Definitions::bit(entry)))
    }

    /// A declaration is needed only if nothing defines the name. Otherwise it could hide the
    /// definition from a gdb that reads only the first unit. But `list` shows a variable's
    /// declarations too. A function without code is no more than a declaration.
    #[inline]
    pub fn listed(self, entry: &Entry) -> Listed {
        if !entry.is(Flags::DECLARATION | Flags::CODELESS) || self.0 & Definitions::bit(entry) == 0
        {
            Listed::Yes
        } else if entry.kind() == Kind::Variable {
            Listed::AsStatic
        } else {
            Listed::No
        }
    }

    fn bit(entry: &Entry) -> u16 {
        1 << (2 * entry.kind() as u16 + u16::from(entry.is(Flags::GLOBAL)))
    }
}
