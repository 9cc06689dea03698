//! What a walk through a unit has found.

use std::ops::Range;

use super::scopes::Scopes;
use crate::compat::Features;
use crate::dwarf::UnitId;
use crate::error::Result;
use crate::scan::entry::UnitEntries;

/// A thread uses one for unit after unit.
#[derive(Default)]
pub struct Walked {
    /// Those that are out of line have no parents yet.
    pub entries: UnitEntries,
    /// How many entries come in the order of their DIEs. Labels and LTO copies follow.
    pub in_order: usize,
    pub imports: Vec<UnitId>,
    pub addresses: Vec<Range<u64>>,
    pub features: Features,
    pub(super) scopes: Scopes,
}

impl Walked {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.imports.clear();
        self.addresses.clear();
        self.scopes.clear();
        (self.in_order, self.features) = (0, Features::empty());
    }

    /// Adds what has been found in a `later` part of the unit. Returns what its entries' ids have
    /// gained.
    pub(super) fn append(&mut self, later: Walked) -> Result<u32> {
        let shift = self.entries.append(later.entries)?;
        self.scopes.append(later.scopes, shift);
        self.imports.extend(later.imports);
        self.addresses.extend(later.addresses);
        self.features |= later.features;
        Ok(shift)
    }
}
