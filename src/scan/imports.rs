//! Which compile units import which partial units, directly or not.
//!
//! dwz moves the DIEs that several units have in common to a partial unit, which each of them then
//! imports. gdb loads a partial unit only together with an importer, so an index must name one of
//! those.

use hashbrown::HashSet;

use crate::dwarf::UnitId;
use crate::error::Result;
use crate::limits::Budget;

pub struct Imports {
    is_partial: Vec<bool>,
    /// The units that import each unit directly.
    importers: Vec<Vec<UnitId>>,
    /// For each partial unit that is imported at all, the first whole unit that does.
    owners: Vec<Option<UnitId>>,
}

impl Imports {
    /// `imports` has each unit's direct imports.
    pub fn new(is_partial: Vec<bool>, imports: &[Vec<UnitId>]) -> Imports {
        let mut importers = vec![Vec::new(); imports.len()];
        let mut owners = vec![None; imports.len()];
        for (unit, direct) in (0..).map(UnitId).zip(imports) {
            direct.iter().for_each(|imported| importers[imported.index()].push(unit));
            let mut pending = if is_partial[unit.index()] { Vec::new() } else { direct.clone() };
            while let Some(imported) = pending.pop() {
                if is_partial[imported.index()] && owners[imported.index()].is_none() {
                    owners[imported.index()] = Some(unit);
                    pending.extend(&imports[imported.index()]);
                }
            }
        }
        Imports { is_partial, importers, owners }
    }

    pub fn owner(&self, partial: UnitId) -> Option<UnitId> {
        self.owners[partial.index()]
    }

    /// Every whole unit that imports `partial`.
    pub fn all(&self, partial: UnitId, budget: &Budget) -> Result<Vec<UnitId>> {
        let mut whole = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![partial];
        let mut edges = 0;
        while let Some(unit) = pending.pop() {
            edges += self.importers[unit.index()].len();
            for &importer in self.importers[unit.index()].iter().filter(|&&unit| seen.insert(unit))
            {
                if self.is_partial[importer.index()] { &mut pending } else { &mut whole }
                    .push(importer);
            }
        }
        budget.spend(edges * size_of::<UnitId>())?;
        Ok(whole)
    }
}
