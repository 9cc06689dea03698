//! Gives displaced entries their parents, once their unit has been walked.
//!
//! A definition that stands outside its class belongs where the DIE that it refers to stands.
//! If that is in another unit, the scopes around it are copied from that unit's outline, so
//! that every unit's findings are complete in themselves.

use hashbrown::HashMap;

use super::entry::{DieRef, Entry, EntryId, Flags, Text, UnitEntries};
use super::role::is_function;
use super::units::Units;
use crate::dwarf::UnitId;
use crate::error::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::names::Rules;

pub fn resolve(
    units: &Units<'_>,
    unit: UnitId,
    rules: &'static Rules,
    out: &mut UnitEntries,
) -> Result<()> {
    let displaced = std::mem::take(&mut out.displaced);
    let origins = std::mem::take(&mut out.origins);
    let mut resolver = Resolver { units, unit, rules, out, adopted: HashMap::new() };
    for (entry, range) in &displaced {
        let origins = &origins[range.start as usize..range.end as usize];
        if let [only] = origins
            && only.unit == unit
        {
            resolver.out.entries[entry.index()].parent = resolver.out.scope_at(only.offset);
            continue;
        }
        let found = resolver.out.entries[entry.index()];
        // gdb looks no further than the first DIE that it has yet to scan.
        let is_unscanned =
            |origin: &DieRef| origin.unit != unit || origin.offset > found.die.offset;
        let (seen, unseen) = origins
            .split_at(origins.iter().position(is_unscanned).map_or(origins.len(), |at| at + 1));
        let mut parent = resolver.first_scope(seen, 0)?;
        if parent.is_none()
            && let Some(scope) = resolver.first_scope(unseen, 0)?
        {
            parent = Some(scope);
            resolver.out.push(Entry { flags: found.flags | Flags::MISSCOPED, ..found });
            resolver.out.entries[entry.index()].flags |= Flags::SCOPE_RECOVERED;
        }
        resolver.out.entries[entry.index()].parent = parent;
    }
    // Lexical nesting has been checked, and only these links can close a cycle.
    let may_be_scope = |entry: &Entry| rules.nested_functions || !is_function(entry.tag);
    for (entry, _) in displaced.iter().filter(|(id, _)| may_be_scope(&out.entries[id.index()])) {
        let mut ancestors =
            std::iter::successors(Some(*entry), |id| out.entries[id.index()].parent);
        if ancestors.nth(MAX_NESTING + 1).is_some() {
            return Err(too_deep());
        }
    }
    // In C, as a rule, nothing has a parent.
    if !(out.scopes.is_empty() && displaced.is_empty()) {
        list_ancestors(&mut out.entries);
    }
    (out.displaced, out.origins) = (displaced, origins);
    Ok(())
}

/// A declared scope is listed after all if something in it is.
fn list_ancestors(entries: &mut [Entry]) {
    for at in 0..entries.len() {
        let mut child = at;
        // Whether there is a parent is hard to predict, so an entry without one stands in for it.
        while let parent = entries[child].parent.map_or(child, EntryId::index)
            && (entries[parent].flags - entries[child].flags).contains(Flags::UNLISTED)
        {
            entries[parent].flags.remove(Flags::UNLISTED);
            child = parent;
        }
    }
}

struct Resolver<'a, 'p> {
    units: &'a Units<'p>,
    unit: UnitId,
    rules: &'static Rules,
    out: &'a mut UnitEntries,
    /// Our copy of each entry of another unit's outline.
    adopted: HashMap<(UnitId, u32), EntryId>,
}

impl Resolver<'_, '_> {
    fn first_scope(&mut self, origins: &[DieRef], depth: usize) -> Result<Option<EntryId>> {
        for origin in origins {
            if origin.unit == self.unit {
                if let Some(scope) = self.out.scope_at(origin.offset) {
                    return Ok(Some(scope));
                }
            } else {
                let (outline, is_partial) = self.units.outline(origin.unit, self.rules)?;
                if let Some(scope) = outline.scope_at(origin.offset) {
                    let credited = if is_partial { self.unit } else { origin.unit };
                    return self.adopt(&outline, scope, credited, depth).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn adopt(
        &mut self,
        outline: &UnitEntries,
        id: EntryId,
        credited: UnitId,
        depth: usize,
    ) -> Result<EntryId> {
        let entry = outline.entries[id.index()];
        if let Some(&copy) = self.adopted.get(&(entry.unit, id.0)) {
            return Ok(copy);
        }
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let parent = match entry.parent {
            Some(parent) => Some(self.adopt(outline, parent, credited, depth + 1)?),
            None => self.first_scope(outline.origins_of(id), depth + 1)?,
        };
        let name = match entry.name {
            Text::Copied { start, length } => {
                self.out.copy(outline.copied_text(start, length), &self.units.program.budget)?
            }
            pooled => pooled,
        };
        // If it is a definition, the scan of its own unit lists it as one.
        let flags = entry.flags.intersection(Flags::GLOBAL) | Flags::DECLARATION | Flags::UNLISTED;
        let copy = self.out.push(Entry { name, parent, flags, unit: credited, ..entry });
        self.adopted.insert((entry.unit, id.0), copy);
        Ok(copy)
    }
}

fn too_deep() -> Error {
    Error::refused(format_args!(
        "references between scopes form a cycle, or nest deeper than the limit of {MAX_NESTING}"
    ))
}
