//! The units that hold each scope's members.
//!
//! To complete `geo::`, gdb loads the units that are listed for `geo`, and offers what it finds in
//! them. So an index must list a scope in every unit that it lists for a name within that scope.

use std::iter::successors;

use super::records::Entry;
use super::{NameId, Table};
use crate::dwarf::UnitId;
use crate::error::{Result, refuse};
use crate::limits::{Budget, MAX_ENTRIES};
use crate::scan::Flags;

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct MemberUnits {
    /// The last name's come first.
    units: Vec<UnitId>,
    /// Where each name's units end, and then a zero. They start where the next name's end.
    ends: Vec<u32>,
}

impl MemberUnits {
    /// `unit_of` gives the unit that an index names for an entry, which is below `unit_count`.
    pub fn new(
        table: &Table<'_>,
        unit_count: usize,
        unit_of: impl Fn(&Entry) -> UnitId,
        budget: &Budget,
    ) -> Result<MemberUnits> {
        let count = table.names.len();
        if table.names.iter().all(|name| name.parent().is_none()) {
            return Ok(MemberUnits::default());
        }
        let (mut units, mut ends) = (Vec::new(), vec![0; count + 1]);
        let (mut first_member, mut next_member) = (vec![NONE; count], vec![NONE; count]);
        // For each unit, the last scope to have taken it.
        let mut taken_by = vec![NONE; unit_count];
        // A member's number is above its scope's, so its own members have been gathered.
        for scope in (0..count).rev() {
            let exists = |member: u32| (member != NONE).then_some(member as usize);
            let start = units.len();
            for member in successors(exists(first_member[scope]), |&at| exists(next_member[at])) {
                let mut is_new = |unit: UnitId| {
                    std::mem::replace(&mut taken_by[unit.index()], scope as u32) != scope as u32
                };
                let entries = table.entries(NameId(member as u32)).iter();
                let own = entries.filter(|entry| !entry.is(Flags::CODELESS)).map(&unit_of);
                units.extend(own.filter(|&unit| is_new(unit)));
                for at in ends[member + 1] as usize..ends[member] as usize {
                    if is_new(units[at]) {
                        units.push(units[at]);
                    }
                }
            }
            budget.spend(size_of_val(&units[start..]))?;
            if units.len() > MAX_ENTRIES {
                refuse!("there are more names than the limit of {MAX_ENTRIES}");
            }
            ends[scope] = units.len() as u32;
            if let Some(NameId(outer)) = table.names[scope].parent() {
                next_member[scope] =
                    std::mem::replace(&mut first_member[outer as usize], scope as u32);
            }
        }
        Ok(MemberUnits { units, ends })
    }

    /// Each unit that has an entry within the scope, at any depth.
    #[inline]
    pub fn of(&self, NameId(scope): NameId) -> &[UnitId] {
        match self.ends.get(scope as usize..) {
            Some(&[end, start, ..]) => &self.units[start as usize..end as usize],
            _ => &[],
        }
    }
}
