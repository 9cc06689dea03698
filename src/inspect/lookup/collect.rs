//! Takes the entries of a scan that a query may match, with what `lookup` tells of their DIEs.

use std::ops::Range;

use super::filter::Filter;
use super::query::Query;
use crate::die::DieRef;
use crate::dwarf::{UnitId, text_digest};
use crate::error::Result;
use crate::scan::{Declared, Details, Entry, Flags, Kind, Sequence, Sink, UnitEntries};
use crate::table::{Selection, Shard};

/// What a DIE says beyond its name.
pub struct Facts {
    pub die: DieRef,
    pub declared: Declared,
    pub addresses: Box<[Range<u64>]>,
    /// The [`text_digest`] of its linkage name.
    pub symbol: Option<u64>,
}

/// One thread's share.
pub struct Collector<'c> {
    /// Without this, it takes every entry.
    sieve: Option<(&'c Query<'c>, &'c Filter<'c>)>,
    pub shard: Shard,
    pub facts: Vec<Facts>,
    /// Whether it has taken any of the current unit's entries.
    takes_unit: bool,
}

impl<'c> Collector<'c> {
    pub fn new(sieve: Option<(&'c Query<'c>, &'c Filter<'c>)>) -> Collector<'c> {
        Collector {
            sieve,
            shard: Shard::new(Selection::Every, 0),
            facts: Vec::new(),
            takes_unit: false,
        }
    }

    #[inline]
    fn takes(&self, unit: &UnitEntries, entry: &Entry, details: &Details<'_, '_>) -> Result<bool> {
        let has_storage = || matches!(Kind::of(entry.tag), Kind::Function | Kind::Variable);
        Ok(match self.sieve {
            None => true,
            Some((Query::Address(address), _)) => {
                has_storage()
                    && details.addresses(entry.die)?.iter().any(|own| own.contains(address))
            }
            Some((_, filter)) if filter.passes(entry, || details.text(unit, entry))? => true,
            Some((Query::Mangled(symbol, _), _)) => {
                details.linkage_name(entry.die)? == Some(symbol)
            }
            Some((Query::Name(_), _)) => false,
        })
    }
}

impl Sink for Collector<'_> {
    fn may_want(&self, bytes: &[u8]) -> bool {
        self.sieve.is_none_or(|(_, filter)| filter.may_refer(bytes))
    }

    fn inspect(&mut self, unit: &mut UnitEntries, mut details: Details<'_, '_>) -> Result<()> {
        for at in 0..unit.entries.len() {
            let entry @ Entry { die, flags, .. } = &unit.entries[at];
            if !self.takes(unit, entry, &details)? || flags.contains(Flags::UNLISTED) {
                // It stays, since it may be the scope of another.
                unit.entries[at].flags |= Flags::UNLISTED;
                continue;
            }
            self.takes_unit = true;
            self.facts.push(Facts {
                die: *die,
                declared: details.declared(*die)?,
                addresses: details.addresses(*die)?.into(),
                symbol: details.linkage_name(*die)?.map(|name| text_digest(0, name)),
            });
        }
        Ok(())
    }

    fn add(&mut self, sequence: Sequence, unit: &mut UnitEntries) -> Result<()> {
        if std::mem::take(&mut self.takes_unit) { self.shard.add(sequence, unit) } else { Ok(()) }
    }

    fn has_better_copy(&mut self, _: u64, _: UnitId, _: u32) -> bool {
        false
    }
}
