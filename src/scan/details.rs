//! What `lookup` tells of an entry beyond its name. No index needs it, so it is read only on
//! demand, while the entry's unit is still open.

#![allow(non_upper_case_globals)]

use std::ops::Range;
use std::sync::Arc;

use gimli::constants::*;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::classify::{Die, Reader, Units};
use super::describe::{describe, number_or_digest};
use super::entry::{Text, UnitEntries};
use crate::die::{DieRef, ORIGIN, Str};
use crate::dwarf::{FileTable, UnitId};
use crate::error::Result;

/// Where a DIE was declared, and what else tells it from another of its name.
#[derive(Clone, Default)]
pub struct Declared {
    pub file: Option<Arc<[u8]>>,
    /// Zero if the DIE names none.
    pub line: u64,
    pub size_or_value: u64,
}

/// Reads the DIEs of one unit's entries.
pub struct Details<'a, 'p> {
    units: &'a Units<'p>,
    reader: &'a Reader<'a>,
    tables: HashMap<UnitId, Option<Arc<FileTable<'p>>>>,
    files: HashMap<(UnitId, u64), Option<Arc<[u8]>>>,
}

impl<'a, 'p> Details<'a, 'p> {
    pub(super) fn new(units: &'a Units<'p>, reader: &'a Reader<'a>) -> Self {
        Details { units, reader, tables: HashMap::new(), files: HashMap::new() }
    }

    /// A function's code, or the first byte of a variable, unless the linker has discarded it.
    pub fn addresses(&self, at: DieRef) -> Result<Vec<Range<u64>>> {
        let ((reader, die), space, mut ranges) =
            (self.open(at)?, &self.units.program.space, Vec::new());
        if matches!(die.abbrev.tag, DW_TAG_subprogram | DW_TAG_entry_point | DW_TAG_variable) {
            reader
                .add_addresses(&die, &mut ranges)
                .map_err(|e| reader.locate(e, at.offset as usize))?;
        }
        let is_placed =
            |range: &Range<u64>| space.allocated.iter().any(|own| own.contains(&range.start));
        ranges.retain(|range| space.is_kept(range) && is_placed(range));
        Ok(ranges)
    }

    /// The entry's own name.
    pub fn text<'t>(&self, unit: &'t UnitEntries, entry: &super::Entry) -> Result<&'t [u8]>
    where
        'a: 't,
    {
        match entry.name {
            Text::Main(offset) => self.reader.text(Str::Main(offset)),
            Text::Supplement(offset) => self.reader.text(Str::Supplement(offset)),
            Text::Copied { start, length } => Ok(unit.copied(start, length)),
        }
    }

    pub fn linkage_name(&self, at: DieRef) -> Result<Option<&'a [u8]>> {
        let (reader, die) = self.open(at)?;
        let about = describe(self.units, reader, &die, false, None)?;
        about.linkage_name.map(|name| reader.text(name)).transpose()
    }

    pub fn declared(&mut self, at: DieRef) -> Result<Declared> {
        let (reader, die) = self.open(at)?;
        let (mut file, mut line) = (None, 0);
        let mut absorb = |reader: &'a Reader<'a>, die: &Die<'a>| {
            file = file.or(die.get(DW_AT_decl_file).map(|number| (reader, number.raw)));
            line = if line == 0 { die.number(DW_AT_decl_line) } else { line };
            die.get(ORIGIN)
        };
        if let Some(origin) = absorb(reader, &die) {
            self.units.follow(reader, die.offset, origin, |reader, die| Ok(absorb(reader, die)))?;
        }
        let size = die.get(DW_AT_const_value).or(die.get(DW_AT_byte_size));
        let size_or_value = size.map_or(Ok(0), |value| number_or_digest(reader, value))?;
        let file = file.map(|(reader, number)| self.file(reader, number)).transpose()?.flatten();
        Ok(Declared { file, line, size_or_value })
    }

    fn file(&mut self, reader: &'a Reader<'a>, number: u64) -> Result<Option<Arc<[u8]>>> {
        let table = match self.tables.entry(reader.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.units.file_table(reader)?),
        };
        let path = || table.as_ref()?.path(number).map(Arc::from);
        let path = self.files.entry((reader.id, number)).or_insert_with(path).clone();
        self.units.program.budget.spend(path.as_ref().map_or(0, |path| path.len())).map(|()| path)
    }

    fn open(&self, at: DieRef) -> Result<(&'a Reader<'a>, Die<'a>)> {
        let reader =
            if at.unit == self.reader.id { self.reader } else { self.units.referenced(at.unit)? };
        Ok((reader, reader.die_at(at.offset)?))
    }
}
