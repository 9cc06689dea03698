//! Split type units, which `.debug_names` calls foreign: they lie outside the indexed file.
//!
//! They have no place in the program's list of units. Each gets an id past its end when it is met,
//! and its entries are credited to a skeleton that leads to it.

use std::sync::Mutex;

use gimli::DebugTypeSignature;
use hashbrown::HashMap;

use super::attrs::Attrs;
use super::catalog::Catalog;
use super::describe::{Subject, describe};
use super::units::{LastAbbrevs, Units};
use crate::dwarf::{SplitUnit, Unit, UnitId, UnitKind};
use crate::error::{Error, Kind, Obstacle, Result, refuse};
use crate::limits::MAX_UNITS;
use crate::util::sync::lock;

/// The name of each type unit's type. A stub for it may have none of its own.
pub type TypeNames = HashMap<DebugTypeSignature, Option<Box<[u8]>>>;

#[derive(Clone, Copy)]
pub struct ForeignUnit {
    pub signature: DebugTypeSignature,
    pub unit: Unit,
    /// The unit that leads a debugger to it.
    pub skeleton: UnitId,
}

/// The foreign units met so far. Which comes first is left to chance.
#[derive(Default)]
pub struct Register(Mutex<Vec<ForeignUnit>>);

impl Register {
    pub fn add(&self, unit: ForeignUnit, listed_units: usize) -> Result<UnitId> {
        let mut units = lock(&self.0);
        let id = listed_units + units.len();
        if id >= MAX_UNITS {
            refuse!("the split type units are past the limit of {MAX_UNITS} units");
        }
        units.push(unit);
        Ok(UnitId(id as u32))
    }

    pub fn take(&self) -> Vec<ForeignUnit> {
        std::mem::take(&mut lock(&self.0))
    }
}

pub fn type_names<'d, 'a: 'd>(
    units: &'d Units<'_>,
    types: &[SplitUnit<'d>],
    last: &mut LastAbbrevs<'d>,
    catalog: &mut Catalog<'a>,
) -> Result<TypeNames> {
    let mut names = TypeNames::new();
    let mut attrs = Attrs::new();
    for &(unit, sections) in types {
        if !units.facts.foreign_units {
            let cause = "split type units cannot go in .gdb_index; use --format debug-names";
            return Err(sections.blame(Error::new(Kind::Unfit(Obstacle::SplitTypeUnits), cause)));
        }
        let UnitKind::Type { signature, type_offset } = unit.kind else { continue };
        // No reference leaves the unit, so any id will do.
        let reader = &units.open_split(UnitId(0), (unit, sections), last, catalog)?;
        let offset = type_offset as u32;
        let tag = reader.read_at(offset, &mut attrs)?.tag;
        let subject = Subject {
            reader,
            offset,
            tag,
            attrs: &attrs,
            wants_definition: false,
            wants_parent: false,
        };
        let name = describe(units, &subject, &mut Vec::new())
            .and_then(|about| about.name.map(|name| reader.text(name)).transpose())
            .map_err(|error| reader.locate(error, offset as usize))?;
        names.insert(signature, name.map(Box::from));
    }
    Ok(names)
}
