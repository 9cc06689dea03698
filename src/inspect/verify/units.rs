//! Matches an index's lists of units with the units that the file has.

use hashbrown::{HashMap, HashSet};

use super::findings::{Finding, Log};
use crate::dwarf::{Origin, Unit, UnitId, UnitKind};
use crate::format::debug_names::{Has, NameIndex, StoredEntry};
use crate::format::gdb_index::GdbIndex;

/// The unit for each of an index's numbers, or `None` where the file has no such unit.
pub struct Numbering(pub Vec<Option<UnitId>>);

impl Numbering {
    pub fn get(&self, number: u32) -> Option<UnitId> {
        *self.0.get(number as usize)?
    }
}

/// Finds units by where they start.
pub struct Starts {
    compile_units: HashMap<u64, UnitId>,
    type_units: HashMap<u64, UnitId>,
    /// By signature. Several `.dwo` files may hold one, and any of them serves.
    foreign_units: HashMap<u64, UnitId>,
}

impl Starts {
    pub fn new(log: &Log<'_>) -> Starts {
        let units = |is_type: bool| {
            let all = log.program.unit_ids().zip(&log.program.units);
            all.filter(|(_, unit)| unit.origin == Origin::Main && unit.is_type() == is_type)
                .map(|(id, unit)| (unit.offset, id))
                .collect()
        };
        let signatures = log.info.foreign.iter().map(|unit| unit.signature.0);
        let ids = (log.program.units.len() as u32..).map(UnitId);
        Starts {
            compile_units: units(false),
            type_units: units(true),
            foreign_units: signatures.zip(ids).collect(),
        }
    }

    /// The unit that stands for all copies of `id`.
    pub fn representative(&self, log: &Log<'_>, id: UnitId) -> UnitId {
        log.info.foreign_unit(id).map_or(id, |foreign| self.foreign_units[&foreign.signature.0])
    }
}

/// gdb counts the file's compile units, then the common file's, and then the type units.
pub fn of_gdb_index(log: &mut Log<'_>, index: &GdbIndex<'_>) -> Numbering {
    let (program, starts) = (log.program, Starts::new(log));
    let mut wrong = Vec::new();
    let mut find = |starts: &HashMap<u64, UnitId>, offset: u64, fits: &dyn Fn(&Unit) -> bool| {
        let id = starts.get(&offset).copied();
        if !id.is_some_and(|id| fits(program.unit(id))) {
            wrong.push((id, offset));
        }
        id
    };
    let mut ids = Vec::new();
    for &[offset, size] in &index.units {
        ids.push(find(&starts.compile_units, offset, &|unit| u64::from(unit.size) == size));
    }
    let is_common = |&id: &UnitId| program.unit(id).origin == Origin::Supplement;
    ids.extend(program.unit_ids().filter(is_common).map(Some));
    for &[offset, type_offset, signature] in &index.type_units {
        let kind = UnitKind::Type { signature: gimli::DebugTypeSignature(signature), type_offset };
        ids.push(find(&starts.type_units, offset, &|unit| unit.kind == kind));
    }
    report_wrong(log, wrong);
    report_unlisted(log, ids.iter());
    Numbering(ids)
}

/// The lists of one table of `.debug_names`.
pub struct Lists {
    pub compile_units: Numbering,
    /// The local ones, and then the foreign ones.
    pub type_units: Numbering,
}

impl Lists {
    /// Adds to `wrong` the offsets at which no unit starts.
    pub fn new(
        starts: &Starts,
        index: &NameIndex<'_>,
        wrong: &mut Vec<(Option<UnitId>, u64)>,
    ) -> Lists {
        let mut find = |starts: &HashMap<u64, UnitId>, offsets: &[u64]| -> Vec<_> {
            wrong.extend(
                offsets.iter().filter(|at| !starts.contains_key(*at)).map(|&at| (None, at)),
            );
            offsets.iter().map(|offset| starts.get(offset).copied()).collect()
        };
        let compile_units = Numbering(find(&starts.compile_units, &index.compile_units));
        let mut type_units = find(&starts.type_units, &index.type_units);
        type_units.extend(index.foreign_units.iter().map(|s| starts.foreign_units.get(s).copied()));
        Lists { compile_units, type_units: Numbering(type_units) }
    }

    pub fn all(&self) -> impl Iterator<Item = &Option<UnitId>> {
        self.compile_units.0.iter().chain(&self.type_units.0)
    }

    /// The unit that holds the entry's DIE. A table of one compile unit need not name it.
    pub fn holder(&self, entry: &StoredEntry) -> Option<UnitId> {
        if entry.has.contains(Has::TYPE_UNIT) {
            self.type_units.get(entry.type_unit)
        } else {
            self.compile_units.get(entry.compile_unit)
        }
    }
}

pub fn report_wrong(log: &mut Log<'_>, wrong: Vec<(Option<UnitId>, u64)>) {
    let message = "lists units that the DWARF does not have, so it was made for other DWARF; a debugger will fail to read them";
    log.add_cases(Finding::fault("stale", message), wrong, |offset| {
        format!("the unit listed at {offset:#x}")
    });
}

pub fn report_unlisted<'i>(log: &mut Log<'_>, listed: impl Iterator<Item = &'i Option<UnitId>>) {
    let listed: HashSet<UnitId> = listed.flatten().copied().collect();
    let units = log.program.unit_ids().zip(&log.program.units);
    let unlisted = units
        .filter(|(id, unit)| unit.origin == Origin::Main && !listed.contains(id))
        .map(|(id, unit)| (Some(id), (unit.section_name(), unit.offset)))
        .collect();
    let message = "leaves out units, of which gdb will then know nothing";
    log.add_cases(Finding::fault("stale", message), unlisted, |(section, offset)| {
        format!("the unit at {offset:#x} in {section}")
    });
}

pub fn misnumbered() -> Finding {
    Finding::fault("misnumbered", "gives names to units past the end of its list")
}
