//! Decides which of the table's entries are written, and what each says.

use rayon::prelude::*;

use super::Flavor;
use super::shape::{Has, Shape};
use crate::dwarf::{Program, UnitId};
use crate::scan::{Flags, UnitFacts};
use crate::table::{Entry, EntryNumber, Kind, NameId, Table};

/// An entry of the pool.
#[derive(Clone, Copy)]
pub struct Record {
    pub entry: EntryNumber,
    pub shape: Shape,
    /// Meaningless without [`Has::PARENT`].
    pub parent: EntryNumber,
}

pub struct Selector<'t> {
    table: &'t Table<'t>,
    flavor: Flavor,
    /// False where lldb would answer wrongly from gdb's table. It overlooks type units that are in
    /// `.debug_types`, wants a partial unit named where gdb wants the importer, and needs a
    /// package's type units listed, which gdb 18 then fails to find.
    pub serves_lldb: bool,
    first_type_unit: UnitId,
    first_foreign_unit: UnitId,
    /// In a hybrid table, the entry that stands for each name as a parent.
    as_parent: Vec<Option<EntryNumber>>,
}

impl<'t> Selector<'t> {
    pub fn new(
        program: &Program<'_>,
        facts: &UnitFacts,
        table: &'t Table<'t>,
        flavor: Flavor,
    ) -> Selector<'t> {
        let misleads_lldb = facts.has_packaged_types
            || program.has_debug_types()
            || facts.is_partial.contains(&true);
        let as_parent = |id| {
            let entries = table.numbered_entries(id).filter(|(_, e)| !e.is(Flags::STRAY));
            let mut definitions = entries.clone().filter(|(_, entry)| entry.is_definition());
            definitions.next().or(entries.clone().next()).map(|(number, _)| number)
        };
        Selector {
            table,
            flavor,
            serves_lldb: flavor == Flavor::Standard || !misleads_lldb,
            first_type_unit: UnitId(program.own_units().len() as u32),
            first_foreign_unit: UnitId(program.units.len() as u32),
            as_parent: match flavor {
                Flavor::Hybrid => table.name_ids().map(as_parent).collect(),
                Flavor::Standard => Vec::new(),
            },
        }
    }

    /// The names that have something to write.
    pub fn listed_names(&self) -> Vec<NameId> {
        let is_listed = |&id: &NameId| self.table.entries(id).iter().any(|e| self.is_wanted(e));
        self.table.name_ids().filter(is_listed).collect()
    }

    fn is_wanted(&self, entry: &Entry) -> bool {
        !entry.is(Flags::STRAY) && (self.serves_lldb || !entry.is(Flags::ORPHAN))
    }

    /// Adds the records of names that have one text, in an order that the threads had no say in.
    pub fn select(&self, names: &[NameId], out: &mut Vec<Record>) {
        let start = out.len();
        for &name in names {
            match self.flavor {
                Flavor::Hybrid => self.hybrid(name, out),
                Flavor::Standard => self.standard(name, out),
            }
        }
        if names.len() > 1 {
            out[start..].sort_unstable_by_key(|record| {
                let entry = self.table.entry(record.entry);
                (entry.position(), entry.flags(), record.shape)
            });
        }
    }

    fn hybrid(&self, name: NameId, out: &mut Vec<Record>) {
        let parent = self.table.name(name).parent().and_then(|id| self.as_parent[id.0 as usize]);
        let entries = self.table.numbered_entries(name).filter(|(_, entry)| self.is_wanted(entry));
        let class = |e: &Entry| 1 << (2 * e.kind() as u16 + e.is(Flags::GLOBAL) as u16);
        let defined: u16 = (entries.clone())
            .filter(|(_, entry)| entry.is_definition() && !entry.is(Flags::ORPHAN))
            .fold(0, |classes, (_, entry)| classes | class(entry));

        let mut last = None;
        for (number, entry) in entries {
            let (unit, tag, flags) = (entry.unit(), entry.tag(), entry.flags());
            let mut has = self.unit_attributes(entry) | Has::LANGUAGE;
            // lldb passes over an entry that has no DIE, and gdb needs none.
            has.set(Has::DIE_OFFSET, flags.contains(Flags::STANDARD) && self.serves_lldb);
            has.set(Has::PARENT, parent.is_some());
            has.set(Has::MAIN, flags.contains(Flags::MAIN));
            has.set(Has::LINKAGE_NAME, flags.contains(Flags::LINKAGE));
            let is_internal = entry.kind() != Kind::Type || flags.contains(Flags::ORPHAN);
            has.set(Has::INTERNAL, is_internal && !flags.contains(Flags::GLOBAL));

            let is_needless = !entry.is_definition() && defined & class(entry) != 0;
            let is_repeat = last.replace((unit, tag, flags)) == Some((unit, tag, flags));
            if !is_needless && (has.contains(Has::DIE_OFFSET) || !is_repeat) {
                let parent = parent.unwrap_or(number);
                out.push(Record { entry: number, shape: Shape { tag, has }, parent });
            }
        }
    }

    fn standard(&self, name: NameId, out: &mut Vec<Record>) {
        let scope = self.table.name(name).parent();
        for (number, entry) in self.table.numbered_entries(name) {
            let parent = scope
                .and_then(|scope| self.table.last_entry_before(scope, entry))
                .filter(|&parent| !self.table.entry(parent).is(Flags::ORPHAN));
            let mut has = self.unit_attributes(entry) | Has::DIE_OFFSET;
            has.set(Has::PARENT, parent.is_some());
            has.set(Has::TOP_LEVEL, scope.is_none() && !entry.is(Flags::ORPHAN));
            let shape = Shape { tag: entry.tag(), has };
            out.push(Record { entry: number, shape, parent: parent.unwrap_or(number) });
        }
    }

    /// The unit that a record names. For a foreign type unit it also names `entry.unit`.
    pub fn unit(&self, entry: &Entry) -> UnitId {
        let is_foreign = entry.die().unit >= self.first_foreign_unit;
        if is_foreign || self.flavor == Flavor::Standard { entry.die().unit } else { entry.unit() }
    }

    fn unit_attributes(&self, entry: &Entry) -> Has {
        match self.unit(entry) {
            unit if unit >= self.first_foreign_unit => Has::TYPE_UNIT | Has::COMPILE_UNIT,
            unit if unit >= self.first_type_unit => Has::TYPE_UNIT,
            _ => Has::COMPILE_UNIT,
        }
    }
}
