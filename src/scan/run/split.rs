//! What split DWARF adds to a scan.
//!
//! With `-gsplit-dwarf`, the program holds only a *skeleton* for each unit, and the DIEs lie in a
//! `.dwo` file or a `.dwp` package. Type units there are *foreign*: they have no place in the
//! program's list of units. Each gets an id past the end of that list, and its entries are listed
//! for a skeleton.

#![allow(non_upper_case_globals)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use gimli::constants::*;

use crate::compat::Features;
use crate::die::TypeNames;
use crate::dwarf::{Skeleton, SplitUnit, UnitId, UnitKind};
use crate::error::{Error, Obstacle, Remedy, Result, Retry, refuse};
use crate::limits::MAX_UNITS;
use crate::scan::classify::{Reader, Units};
use crate::scan::describe::describe;
use crate::scan::unit_info::ForeignUnit;
use crate::util::sync::lock;

/// Where to find the unit's DIEs, if it is a skeleton.
pub fn skeleton<'d>(reader: &Reader<'d>) -> Result<Option<Skeleton<'d>>> {
    let Some(root) = reader.root.filter(|root| root.has(DW_AT_dwo_name)) else { return Ok(None) };
    // With `-gmodules`, clang has a unit name each module or precompiled header as if that were a
    // `.dwo` file. No debugger indexes those. Unlike a skeleton, such a unit has a name and no
    // addresses.
    if root.has(DW_AT_name) && !root.abbrev.has_any([DW_AT_addr_base, DW_AT_low_pc, DW_AT_ranges]) {
        return Ok(None);
    }
    let Some(dwo_id) = reader.dwo_id() else { refuse!("the skeleton unit has no dwo id") };
    let path = |name| reader.root_text(name).map(|text| Path::new(OsStr::from_bytes(text)));
    Ok(Some(Skeleton { dwo_name: path(DW_AT_dwo_name)?, comp_dir: path(DW_AT_comp_dir)?, dwo_id }))
}

/// What all threads know of the foreign type units.
#[derive(Default)]
pub struct SplitTypeUnits {
    /// Whether the index can list them. If not, they are an error.
    are_allowed: bool,
    /// Which one comes first is left to chance.
    foreign: Mutex<Vec<ForeignUnit>>,
    in_package: OnceLock<Result<TypeNames>>,
}

impl SplitTypeUnits {
    pub fn new(are_allowed: bool) -> SplitTypeUnits {
        SplitTypeUnits { are_allowed, ..SplitTypeUnits::default() }
    }

    /// Gives a unit its id.
    pub fn add(&self, units: &Units<'_>, unit: ForeignUnit) -> Result<UnitId> {
        let mut foreign = lock(&self.foreign);
        let id = units.program.units.len() + foreign.len();
        if id >= MAX_UNITS {
            refuse!("the split type units are past the limit of {MAX_UNITS} units");
        }
        foreign.push(unit);
        Ok(UnitId(id as u32))
    }

    /// The names of the types of these units.
    pub fn names(&self, units: &Units<'_>, types: &[SplitUnit<'_>]) -> Result<TypeNames> {
        let mut names = TypeNames::new();
        for &(unit, sections) in types {
            if !self.are_allowed {
                let error =
                    Error::unfit("split type units cannot go in .gdb_index", Remedy::UseDebugNames);
                return Err(sections
                    .blame(error.with_retry(Retry::InOtherFormat(Obstacle::SplitTypeUnits))));
            }
            let UnitKind::Type { signature, type_offset } = unit.kind else { continue };
            // No reference leaves the unit, so any id will do.
            let reader = &units.open(UnitId(0), (unit, unit.bytes(&sections)), sections)?;
            let name = describe(units, reader, &reader.die_at(type_offset as u32)?, false, None)
                .and_then(|about| about.name.map(|name| reader.text(name)).transpose())
                .map_err(|error| reader.locate(error, type_offset as usize))?;
            names.insert(signature, name.map(Box::from));
        }
        Ok(names)
    }

    /// The same for all type units of the package. gdb does not search those, so they get no
    /// entries.
    pub fn names_in_package(&self, units: &Units<'_>) -> Result<&TypeNames> {
        let read = || self.names(units, &units.program.packaged_type_units()?);
        self.in_package.get_or_init(read).as_ref().map_err(Error::clone)
    }

    pub fn features(&self, units: &Units<'_>) -> Result<Features> {
        let mut features = Features::empty();
        features.set(Features::PACKAGED_TYPE_UNITS, !self.names_in_package(units)?.is_empty());
        features.set(Features::FOREIGN_TYPE_UNITS, !lock(&self.foreign).is_empty());
        Ok(features)
    }

    pub fn into_foreign_units(self) -> Vec<ForeignUnit> {
        std::mem::take(&mut lock(&self.foreign))
    }
}
