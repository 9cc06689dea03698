//! Counts every DIE of a unit, for `stats`. No index pays for this walk.

use gimli::{DwAt, DwTag};
use hashbrown::HashMap;

use super::classify::Reader;
use super::entry::Entry;
use crate::die::{Class, DieRef, Marks};
use crate::dwarf::UnitId;
use crate::error::Result;

/// A number of DIEs, and their bytes without their children's.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "cli", derive(serde::Serialize))]
pub struct Tally {
    pub dies: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.dies += other.dies;
        self.bytes += other.bytes;
    }
}

/// What a scan for names has to do with a DIE.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effort {
    /// It gets an entry.
    Indexed,
    /// Only its length matters.
    SteppedOver,
    /// A sibling link leads past it.
    JumpedOver,
}

#[derive(Default)]
pub struct Census {
    pub units: HashMap<UnitId, Tally>,
    pub tags: HashMap<DwTag, Tally>,
    pub attributes: HashMap<(DwTag, DwAt), u64>,
    pub efforts: HashMap<Effort, Tally>,
    /// For each DIE that has an entry and children, the size of all that.
    pub extents: Vec<(DieRef, u32)>,
}

impl Census {
    /// Counts the unit, in which gdb's walk has found `entries`.
    pub(super) fn add_unit<'a>(&mut self, reader: &Reader<'a>, entries: &[Entry]) -> Result<()> {
        let mut indexed = entries.iter().map(|entry| entry.die.offset).peekable();
        let mut by_abbrev = HashMap::new();
        let mut efforts = [Tally::default(); 3];
        // For each DIE that the walk is within, its offset if it has an entry.
        let mut open: Vec<Option<u32>> = Vec::new();
        let (mut end, mut jump_end) = (0, 0);
        // Each of those DIEs ends with a null entry of one byte.
        let mut close = |open: &mut Vec<Option<u32>>, depth: usize, end: u32| {
            for (start, end) in open.drain(depth..).rev().zip(end + 1..=reader.unit.size) {
                let extent = |offset| (DieRef { unit: reader.id, offset }, end - offset);
                self.extents.extend(start.map(extent));
            }
        };
        let root = reader.unit.header_size as usize;
        reader.descendants(root, Marks::ANY, Marks::empty(), |die, depth| {
            close(&mut open, depth.current as usize - 1, end);
            end = die.end as u32;
            let mut effort =
                if die.offset < jump_end { Effort::JumpedOver } else { Effort::SteppedOver };
            while indexed.next_if(|&offset| offset <= die.offset).is_some() {
                effort = Effort::Indexed;
            }
            if die.abbrev.has_children {
                open.push((effort == Effort::Indexed).then_some(die.offset));
            }
            if let Some(link) = die.get(gimli::DW_AT_sibling)
                && link.class == Class::UnitReference
                && indexed.peek().is_none_or(|&next| u64::from(next) >= link.raw)
            {
                jump_end = jump_end.max(link.raw as u32);
            }
            let tally = Tally { dies: 1, bytes: (end - die.offset).into() };
            by_abbrev
                .entry(std::ptr::from_ref(die.abbrev))
                .or_insert((die.abbrev, Tally::default()))
                .1 += tally;
            efforts[effort as usize] += tally;
            Ok(())
        })?;
        close(&mut open, 0, end);

        for effort in [Effort::Indexed, Effort::SteppedOver, Effort::JumpedOver] {
            *self.efforts.entry(effort).or_default() += efforts[effort as usize];
        }
        for (abbrev, tally) in by_abbrev.into_values() {
            *self.units.entry(reader.id).or_default() += tally;
            *self.tags.entry(abbrev.tag).or_default() += tally;
            reader.program.budget.spend(size_of_val(abbrev.names))?;
            for &name in abbrev.names {
                *self.attributes.entry((abbrev.tag, name)).or_default() += tally.dies;
            }
        }
        Ok(())
    }

    pub(super) fn sum(parts: impl Iterator<Item = Census>) -> Census {
        fn add<K: Eq + std::hash::Hash, V: Default + std::ops::AddAssign>(
            sum: &mut HashMap<K, V>,
            part: HashMap<K, V>,
        ) {
            part.into_iter().for_each(|(key, value)| *sum.entry(key).or_default() += value);
        }
        let mut sum = Census::default();
        for part in parts {
            add(&mut sum.units, part.units);
            add(&mut sum.tags, part.tags);
            add(&mut sum.attributes, part.attributes);
            add(&mut sum.efforts, part.efforts);
            sum.extents.extend(part.extents);
        }
        sum.extents.sort_unstable();
        sum
    }
}
