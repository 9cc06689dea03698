//! Turns the table's entries into the *records* of the entry pool, and says which attributes each
//! has.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::Flavor;
use super::shape::{Has, Shape};
use crate::compat::misreading::HIDDEN_MAIN;
use crate::compat::{gdb, lldb};
use crate::dwarf::{Program, UnitId};
use crate::error::Result;
use crate::names::Style;
use crate::scan::{Flags, Kind, UnitInfo};
use crate::table::{Definitions, Entry, EntryNumber, Listed, MemberUnits, NameId, Table};
use crate::util::prefetch::prefetch;

/// An entry of the pool.
#[derive(Clone, Copy)]
pub struct Record {
    pub number: EntryNumber,
    pub entry: Entry,
    pub shape: Shape,
    /// Meaningless without [`Has::PARENT`].
    pub parent: EntryNumber,
    pub may_be_parent: bool,
}

/// Memory that [`Records::for_each`] uses again.
#[derive(Default)]
pub struct Buffers {
    records: Vec<Record>,
    places: Vec<Place>,
}

/// A unit, the DIE's unit, its offset, and a record's number: as one number, which sorts faster.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place(u128);

impl Place {
    fn new(parts: [u32; 4]) -> Place {
        Place(parts.into_iter().fold(0, |place, part| place << 32 | u128::from(part)))
    }

    fn offset(&self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn record(&self) -> usize {
        self.0 as u32 as usize
    }
}

pub struct Records<'t> {
    table: &'t Table<'t>,
    info: &'t UnitInfo,
    flavor: Flavor,
    /// False where lldb would answer wrongly from a hybrid table, which is then written for gdb
    /// alone.
    pub serves_lldb: bool,
    first_type_unit: UnitId,
    first_foreign_unit: UnitId,
    /// In a hybrid table, the entry that stands for each name as a parent.
    as_parent: Vec<Option<EntryNumber>>,
    /// For each name, whether another lies within it.
    is_scope: Vec<bool>,
    /// In a hybrid table, C++'s names that end in `main` and are not just that, in order.
    scoped_mains: Vec<NameId>,
    members: MemberUnits,
}

impl<'t> Records<'t> {
    pub fn new(
        program: &Program<'_>,
        info: &'t UnitInfo,
        table: &'t Table<'t>,
        flavor: Flavor,
    ) -> Result<Records<'t>> {
        let mut scoped_mains =
            if flavor == Flavor::Hybrid { table.with_component(b"main") } else { Vec::new() };
        scoped_mains.retain(|&id| {
            table.name(id).parent().is_some() && table.component(id).style() == Style::Cpp
        });
        scoped_mains.sort_unstable();
        // lldb does not trim the space off a hidden `main`.
        let misleads_lldb =
            lldb::is_misled_by_gdbs_table(info.features) || !scoped_mains.is_empty();
        let mut is_scope = vec![false; table.names.len()];
        table
            .names
            .iter()
            .filter_map(|name| name.parent())
            .for_each(|id| is_scope[id.0 as usize] = true);
        let as_parent = |id: NameId| {
            is_scope[id.0 as usize].then_some(())?;
            // These are no scopes, and may not be written at all.
            let unfit = Flags::MISSCOPED | Flags::INLINED_COPIES | Flags::PARENT_UNKNOWN;
            let entries = table.numbered_entries(id).filter(|(_, entry)| !entry.is(unfit));
            let mut definitions = entries.clone().filter(|(_, entry)| entry.is_definition());
            definitions.next().or(entries.clone().next()).map(|(number, _)| number)
        };
        let mut records = Records {
            table,
            info,
            flavor,
            serves_lldb: flavor == Flavor::Standard || !misleads_lldb,
            first_type_unit: UnitId(program.own_units().len() as u32),
            first_foreign_unit: UnitId(program.units.len() as u32),
            as_parent: match flavor {
                Flavor::Hybrid => table.name_ids().map(as_parent).collect(),
                Flavor::Standard => Vec::new(),
            },
            is_scope,
            scoped_mains,
            members: MemberUnits::default(),
        };
        if flavor == Flavor::Hybrid {
            let (count, unit_of) =
                (program.units.len() + info.foreign.len(), |own: &_| records.unit(own));
            records.members = MemberUnits::new(table, count, unit_of, &program.budget)?;
        }
        Ok(records)
    }

    /// The names that have something to write.
    pub fn listed_names(&self) -> Vec<NameId> {
        let is_listed = |&id: &NameId| self.table.entries(id).iter().any(|e| self.is_wanted(e));
        self.table.name_ids().filter(is_listed).collect()
    }

    /// The name as the table spells it.
    ///
    /// gdb overlooks an entry's parent when it seeks `main`, and would start in `app::main`. It
    /// does that before it trims the space off this spelling.
    pub fn text(&self, name: NameId) -> &'t [u8] {
        if self.scoped_mains.binary_search(&name).is_ok() {
            HIDDEN_MAIN
        } else {
            self.table.component(name).written()
        }
    }

    fn is_wanted(&self, entry: &Entry) -> bool {
        !entry.is(Flags::MISSCOPED)
            && (self.serves_lldb || !entry.is(Flags::PARENT_UNKNOWN))
            && self.lists(entry.die().unit)
    }

    /// Whether the unit is in the table's list. lldb scans one that is not.
    pub fn lists(&self, unit: UnitId) -> bool {
        self.flavor == Flavor::Hybrid || !lldb::must_scan(self.info.features_of(unit))
    }

    /// Every shape that a record has, in order.
    pub fn shapes(&self) -> Vec<Shape> {
        let sets = self.table.name_ids().fold(HashSet::new, |mut shapes, name| {
            let mut last = None;
            self.for_each_record(name, |Record { shape, .. }| {
                if last.replace(shape) != Some(shape) {
                    shapes.insert(shape);
                }
            });
            shapes
        });
        sets.flatten_iter().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Gives `take` the records of names that have one text: each with each DIE's offset that it
    /// stands for, in the order of the DIEs.
    #[inline]
    pub fn for_each(
        &self,
        names: &[NameId],
        buffers: &mut Buffers,
        mut take: impl FnMut(&Record, u32),
    ) {
        let Buffers { records, places } = buffers;
        records.clear();
        places.clear();
        names.iter().for_each(|&name| prefetch(self.table.entries(name), 0));
        names.iter().for_each(|&name| self.for_each_record(name, |record| records.push(record)));
        for (number, Record { entry, .. }) in (0..).zip(&*records) {
            let place = |offset| Place::new([entry.unit().0, entry.die().unit.0, offset, number]);
            self.table.offsets(entry).for_each(|offset| places.push(place(offset)));
        }
        // They come in long runs, which this sort can use.
        places.sort();
        places.iter().for_each(|place| take(&records[place.record()], place.offset()));
    }

    #[inline]
    fn for_each_record(&self, name: NameId, take: impl FnMut(Record)) {
        match self.flavor {
            Flavor::Hybrid => self.hybrid(name, take),
            Flavor::Standard => self.standard(name, take),
        }
    }

    #[inline]
    fn hybrid(&self, name: NameId, mut take: impl FnMut(Record)) {
        let parent = self.table.name(name).parent().and_then(|id| self.as_parent[id.0 as usize]);
        let as_parent = self.as_parent[name.0 as usize];
        let entries = self.table.numbered_entries(name).filter(|(_, entry)| self.is_wanted(entry));
        let definitions = LazyCell::new(|| Definitions::among(self.table.entries(name)));

        // `has` and `is_needless` hold for a run of entries with one tag and the same flags.
        let (mut last, mut has, mut is_needless) = (None, Has::empty(), false);
        for (number, entry) in entries {
            let (unit, tag, flags) = (entry.unit(), entry.tag(), entry.flags());
            let before = last.replace((unit, tag, flags));
            if before.is_none_or(|before| (before.1, before.2) != (tag, flags)) {
                has = self.hybrid_attributes(entry, parent.is_some());
                let listed =
                    if entry.is_definition() { Listed::Yes } else { definitions.listed(entry) };
                has |= if listed == Listed::AsStatic { Has::INTERNAL } else { Has::empty() };
                is_needless = listed == Listed::No;
            }
            // Without a DIE, one entry says all that any other such entry of its unit would.
            if !is_needless && (has.contains(Has::DIE_OFFSET) || before != last) {
                let shape = Shape { tag, has: has | self.unit_attributes(entry) };
                let (parent, may_be_parent) = (parent.unwrap_or(number), as_parent == Some(number));
                take(Record { number, entry: *entry, shape, parent, may_be_parent });
            }
        }

        // A completion after the scope loads these units, but no search for a type or a value does.
        let Some(number) = as_parent else { return };
        for &holder in self.members.of(name) {
            let unit = self.info.foreign_unit(holder).map_or(holder, |foreign| foreign.skeleton);
            let entry = Entry::of_scope(unit, holder);
            let all = self.table.entries(name);
            let from_unit =
                all[all.partition_point(|own| own.position() < entry.position())..].iter();
            let namespaces_serve = !gdb::READS_GDB3.have(gdb::COMPLETES_FROM_ONE_UNIT_OF_NAMESPACE);
            let serves = |own: &Entry| {
                own.is_definition()
                    && (namespaces_serve || own.tag() != gimli::DW_TAG_namespace)
                    && !own.is(Flags::MISSCOPED | Flags::PARENT_UNKNOWN)
            };
            if from_unit.take_while(|own| self.unit(own) == holder).any(serves) {
                continue;
            }
            let has =
                self.hybrid_attributes(&entry, parent.is_some()) | self.unit_attributes(&entry);
            let (shape, parent) = (Shape { tag: entry.tag(), has }, parent.unwrap_or(number));
            take(Record { number, entry, shape, parent, may_be_parent: false });
        }
    }

    /// What follows from the entry's tag and flags.
    fn hybrid_attributes(&self, entry: &Entry, has_parent: bool) -> Has {
        let mut has = Has::LANGUAGE;
        // lldb ignores an entry that has no DIE, and gdb needs none.
        has.set(Has::DIE_OFFSET, entry.is(Flags::STANDARD) && self.serves_lldb);
        has.set(Has::PARENT, has_parent);
        has.set(Has::MAIN, entry.is(Flags::MAIN));
        has.set(Has::LINKAGE_NAME, entry.is(Flags::LINKAGE));
        let is_internal = entry.kind() != Kind::Type || entry.is(Flags::PARENT_UNKNOWN);
        has.set(Has::INTERNAL, is_internal && !entry.is(Flags::GLOBAL));
        has
    }

    #[inline]
    fn standard(&self, name: NameId, mut take: impl FnMut(Record)) {
        let (scope, is_scope) = (self.table.name(name).parent(), self.is_scope[name.0 as usize]);
        for (number, entry) in
            self.table.numbered_entries(name).filter(|(_, own)| self.is_wanted(own))
        {
            let parent = scope.and_then(|scope| self.table.last_entry_before(scope, entry)).filter(
                |&parent| {
                    let parent = self.table.entry(parent);
                    !parent.is(Flags::PARENT_UNKNOWN) && self.is_wanted(parent)
                },
            );
            let mut has = self.unit_attributes(entry) | Has::DIE_OFFSET;
            has.set(Has::PARENT, parent.is_some());
            has.set(Has::TOP_LEVEL, scope.is_none() && !entry.is(Flags::PARENT_UNKNOWN));
            let shape = Shape { tag: entry.tag(), has };
            let (parent, may_be_parent) =
                (parent.unwrap_or(number), is_scope && !entry.is(Flags::PARENT_UNKNOWN));
            take(Record { number, entry: *entry, shape, parent, may_be_parent });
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
