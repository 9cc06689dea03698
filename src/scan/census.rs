//! Counts every DIE of a unit, for `stats`. No index pays for this walk.

use gimli::{DwAt, DwTag};
use hashbrown::HashMap;

use super::attrs::{Attrs, Slot};
use super::entry::{DieRef, Entry};
use super::form::Class;
use super::reader::Reader;
use crate::dwarf::UnitId;
use crate::error::Result;

/// A number of DIEs, and their bytes without their children's.
#[derive(Clone, Copy, Default, serde::Serialize)]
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
    /// Counts the unit, in which the walk found `entries`.
    pub(super) fn add_unit(&mut self, reader: &Reader<'_>, entries: &[Entry]) -> Result<()> {
        let mut indexed = entries.iter().map(|entry| entry.die.offset as usize).peekable();
        let mut by_code: HashMap<u64, Tally> = HashMap::new();
        let mut efforts = [Tally::default(); 3];
        let mut cursor = reader.cursor(reader.unit.header_size as usize);
        let (mut attrs, mut open, mut jump_end) = (Attrs::new(), Vec::new(), 0);
        while cursor.at < cursor.data.len() {
            let die = cursor.at;
            let mut step = || {
                let code = cursor.uleb128()?;
                if code == 0 {
                    if let Some(Some(offset)) = open.pop() {
                        let start = DieRef { unit: reader.id, offset };
                        self.extents.push((start, cursor.at as u32 - offset));
                    }
                    return Ok(());
                }
                let abbrev = reader.abbrevs.get(code)?;
                abbrev.read(&mut cursor, &mut attrs)?;
                let mut effort =
                    if die < jump_end { Effort::JumpedOver } else { Effort::SteppedOver };
                while indexed.next_if(|&offset| offset <= die).is_some() {
                    effort = Effort::Indexed;
                }
                if abbrev.has_children {
                    open.push((effort == Effort::Indexed).then_some(die as u32));
                }
                if let Some(link) = attrs.get(Slot::Sibling)
                    && link.class == Class::UnitReference
                    && indexed.peek().is_none_or(|&next| next as u64 >= link.raw)
                {
                    jump_end = jump_end.max(link.raw as usize);
                }
                let tally = Tally { dies: 1, bytes: (cursor.at - die) as u64 };
                *by_code.entry(code).or_default() += tally;
                efforts[effort as usize] += tally;
                Ok(())
            };
            step().map_err(|error| reader.locate(error, die))?;
        }

        for effort in [Effort::Indexed, Effort::SteppedOver, Effort::JumpedOver] {
            *self.efforts.entry(effort).or_default() += efforts[effort as usize];
        }
        for (code, tally) in by_code {
            let abbrev = reader.abbrevs.get(code)?;
            *self.units.entry(reader.id).or_default() += tally;
            *self.tags.entry(abbrev.tag).or_default() += tally;
            let attributes = reader.abbrevs.attribute_names(code, reader.sections.abbrev)?;
            reader.program.budget.spend(size_of_val(&attributes[..]))?;
            for attribute in attributes {
                *self.attributes.entry((abbrev.tag, attribute)).or_default() += tally.dies;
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
