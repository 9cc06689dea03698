//! What a scan learns about each unit as a whole, beside its entries.

use std::ops::Range;

use gimli::{DebugTypeSignature, DwLang};

use super::census::Census;
use super::imports::Imports;
use crate::compat::Features;
use crate::dwarf::{Aranges, Program, Unit, UnitId, UnitRanges};

pub struct UnitInfo {
    /// Beside [`Program::units`].
    pub units: Vec<UnitSummary>,
    /// Those of all units, and of the program as a whole.
    pub features: Features,
    pub aranges: Aranges,
    /// The addresses of the units that `.debug_aranges` does not cover, in the units' order.
    pub from_dies: Vec<UnitRanges>,
    pub imports: Imports,
    /// The type units of `.dwo` files. Their ids follow those of [`Program::units`].
    pub foreign: Vec<ForeignUnit>,
    pub census: Census,
}

#[derive(Clone, Default)]
pub struct UnitSummary {
    /// Zero if it names none, and for a partial unit.
    pub language: u16,
    /// Its source file. Empty for a type unit or a partial one.
    pub source: Vec<u8>,
    pub features: Features,
    /// For a skeleton, the split unit that it stands for.
    pub(super) split: Option<Unit>,
    pub(super) imports: Vec<UnitId>,
    pub(super) addresses: Vec<Range<u64>>,
}

/// A type unit that lies in a `.dwo` file, outside the file that is indexed.
#[derive(Clone, Copy)]
pub struct ForeignUnit {
    pub signature: DebugTypeSignature,
    pub unit: Unit,
    /// The unit that leads a debugger to it.
    pub skeleton: UnitId,
}

impl UnitInfo {
    pub fn language(&self, id: UnitId) -> DwLang {
        DwLang(self.units[id.index()].language)
    }

    /// A foreign unit has none.
    pub fn features_of(&self, id: UnitId) -> Features {
        self.units.get(id.index()).map_or(Features::empty(), |unit| unit.features)
    }

    pub fn is_partial(&self, id: UnitId) -> bool {
        self.features_of(id).contains(Features::PARTIAL_UNIT)
    }

    pub fn foreign_unit(&self, id: UnitId) -> Option<&ForeignUnit> {
        self.foreign.get(id.index().checked_sub(self.units.len())?)
    }

    /// The unit that really holds the DIEs which are said to lie in `id`.
    pub fn holder<'a>(&'a self, program: &'a Program<'_>, id: UnitId) -> &'a Unit {
        match self.foreign_unit(id) {
            Some(foreign) => &foreign.unit,
            None => self.units[id.index()].split.as_ref().unwrap_or(program.unit(id)),
        }
    }
}
