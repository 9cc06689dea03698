//! Gives the entries that are [out of line](super::scopes) their parents, once their unit has been
//! walked.
//!
//! After dwz or LTO, the declaration that gives the scope may lie in another unit. The scopes
//! around it are then copied from that unit, so that each unit's entries are complete in
//! themselves.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::scopes::Scopes;
use super::walk::{Extent, Walk};
use super::walked::Walked;
use crate::die::DieRef;
use crate::dwarf::{Program, UnitId};
use crate::error::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::names::{self, Rules};
use crate::scan::classify::{Kind, Units};
use crate::scan::entry::{Entry, EntryId, Flags, UnitEntries};
use crate::scan::options::{Consumer, ScanOptions};
use crate::util::sync::lock;

/// The scopes of the units that others refer to. A partial unit has no language of its own, and so
/// has them once for each language that refers to it.
pub struct ScopeCache(Vec<Mutex<Vec<ByLanguage>>>);

type ByLanguage = (&'static Rules, Arc<Walked>);

impl ScopeCache {
    pub fn new(program: &Program<'_>) -> ScopeCache {
        ScopeCache(program.units.iter().map(|_| Mutex::default()).collect())
    }

    fn get(&self, units: &Units<'_>, id: UnitId, rules: &'static Rules) -> Result<Arc<Walked>> {
        let reader = units.referenced(id)?;
        let rules = if reader.is_partial() { rules } else { names::rules(reader.language()) };
        // A walk takes no other unit's lock, so this cannot deadlock.
        let mut known = lock(&self.0[id.index()]);
        if let Some((_, walked)) = known.iter().find(|(own, _)| *own == rules) {
            return Ok(walked.clone());
        }
        let (options, mut walked) = (&ScanOptions::new(Consumer::Gdb), Walked::default());
        Walk { units, options, reader, rules, extent: Extent::Scopes, is_repeat: None }
            .run(&mut walked)?;
        Ok(known.push_mut((rules, Arc::new(walked))).1.clone())
    }
}

pub fn resolve_parents(
    units: &Units<'_>,
    cache: &ScopeCache,
    unit: UnitId,
    rules: &'static Rules,
    Walked { entries, scopes, .. }: &mut Walked,
) -> Result<()> {
    let mut resolver =
        Resolver { units, cache, unit, rules, scopes, entries, copies: HashMap::new() };
    for &(id, ref range) in &scopes.out_of_line {
        let origins = &scopes.origins[range.start as usize..range.end as usize];
        // gdb's own scan looks no further than the first DIE that it has yet to reach.
        let offset = resolver.entries[id].die.offset;
        let is_ahead = |origin: &DieRef| origin.unit != unit || origin.offset > offset;
        let (seen, unseen) =
            origins.split_at(origins.iter().position(is_ahead).map_or(origins.len(), |at| at + 1));
        let mut parent = resolver.first_scope(seen, 0)?;
        if parent.is_none()
            && let Some(scope) = resolver.first_scope(unseen, 0)?
        {
            parent = Some(scope);
            let entry = resolver.entries[id];
            resolver.entries.push(Entry { flags: entry.flags | Flags::MISSCOPED, ..entry });
            resolver.entries[id].flags |= Flags::SCOPE_RECOVERED;
        }
        resolver.entries[id].parent = parent;
    }
    // The walk has checked how deep the DIEs nest, so only these links can close a cycle.
    for &(id, _) in &scopes.out_of_line {
        let may_be_scope = rules.nested_functions || Kind::of(entries[id].tag) != Kind::Function;
        let mut ancestors = std::iter::successors(Some(id), |&id| entries[id].parent);
        if may_be_scope && ancestors.nth(MAX_NESTING + 1).is_some() {
            return Err(too_deep());
        }
    }
    if !scopes.is_empty() {
        list_ancestors(&mut entries.entries);
    }
    Ok(())
}

/// A scope that is only declared is listed after all if something within it is.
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
    cache: &'a ScopeCache,
    unit: UnitId,
    rules: &'static Rules,
    scopes: &'a Scopes,
    entries: &'a mut UnitEntries,
    /// Our copy of each scope of another unit, by that unit and the number of the scope's entry
    /// there.
    copies: HashMap<(UnitId, u32), EntryId>,
}

impl Resolver<'_, '_> {
    /// The scope around the first of `origins` to lie in one.
    #[inline]
    fn first_scope(&mut self, origins: &[DieRef], depth: usize) -> Result<Option<EntryId>> {
        for &origin in origins {
            let scope = match origin.unit == self.unit {
                true => self.scopes.at(origin.offset),
                false => self.scope_in_other_unit(origin, depth)?,
            };
            if scope.is_some() {
                return Ok(scope);
            }
        }
        Ok(None)
    }

    #[inline(never)]
    fn scope_in_other_unit(&mut self, origin: DieRef, depth: usize) -> Result<Option<EntryId>> {
        let other = self.cache.get(self.units, origin.unit, self.rules)?;
        // A debugger loads a partial unit only as part of one that imports it.
        let is_partial = self.units.referenced(origin.unit)?.is_partial();
        let unit = if is_partial { self.unit } else { origin.unit };
        other
            .scopes
            .at(origin.offset)
            .map(|scope| self.copy(&other, scope, unit, depth))
            .transpose()
    }

    /// Copies an entry of the `other` unit and the scopes around it, to be listed for `unit`.
    fn copy(&mut self, other: &Walked, id: EntryId, unit: UnitId, depth: usize) -> Result<EntryId> {
        let entry = other.entries[id];
        if let Some(&copy) = self.copies.get(&(entry.unit, id.0)) {
            return Ok(copy);
        }
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let parent = match entry.parent {
            Some(parent) => Some(self.copy(other, parent, unit, depth + 1)?),
            None => self.first_scope(other.scopes.origins_of(id), depth + 1)?,
        };
        let name = self.entries.keep(other.entries.name(id), &self.units.program.budget)?;
        // If it is a definition, the scan of its own unit lists it as one.
        let flags = entry.flags.intersection(Flags::GLOBAL) | Flags::DECLARATION | Flags::UNLISTED;
        let copy = self.entries.push(Entry { name, parent, flags, unit, ..entry });
        self.copies.insert((entry.unit, id.0), copy);
        Ok(copy)
    }
}

fn too_deep() -> Error {
    Error::refused(format_args!(
        "references between scopes form a cycle, or nest deeper than the limit of {MAX_NESTING}"
    ))
}
