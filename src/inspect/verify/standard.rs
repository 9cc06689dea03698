//! Checks a standard `.debug_names`, as lldb reads it: it goes straight to an entry's DIE, and
//! never scans a unit that is listed.

use std::hash::BuildHasher;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::coverage::{Case, is_invented};
use super::findings::{Finding, Log};
use super::units::{self, Lists, Starts};
use crate::dwarf::UnitId;
use crate::format::debug_names::{self, Has, NameIndex, Producer, StoredEntry};
use crate::inspect::text;
use crate::scan::{Flags, UnitFacts};
use crate::table::{Entry, Table};

pub fn check(log: &mut Log<'_>, table: &Table<'_>, indexes: &[NameIndex<'_>]) {
    let (starts, mut wrong) = (Starts::new(log), Vec::new());
    let lists: Vec<Lists> =
        indexes.iter().map(|index| Lists::new(&starts, index, &mut wrong)).collect();
    let both: Vec<_> = indexes.iter().zip(&lists).collect();
    units::report_wrong(log, wrong);
    report_misnumbered(log, &both);
    check_hashes(log, indexes);

    let hasher = foldhash::quality::RandomState::default();
    let mut stored: Vec<(UnitId, u64, u64)> = Vec::new();
    for &(index, lists) in &both {
        stored.par_extend(index.names.par_iter().flat_map_iter(|name| {
            let digest = hasher.hash_one(name.text.unwrap_or_default());
            let entries = index.entries_of(name).iter();
            entries.filter_map(move |entry| Some((lists.holder(entry)?, entry.die_offset, digest)))
        }));
    }
    stored.par_sort_unstable();

    let listed: HashSet<UnitId> = lists.iter().flat_map(Lists::all).flatten().copied().collect();
    let is_missing = |entry: &Entry, digest| {
        let unit = starts.representative(log, entry.die().unit);
        !entry.is(Flags::OPTIONAL)
            && listed.contains(&unit)
            && stored.binary_search(&(unit, entry.die().offset.into(), digest)).is_err()
    };
    let missing = table.name_ids().flat_map_iter(|name| {
        let digest = hasher.hash_one(table.word(name).written());
        let entries = table.entries(name).iter().flat_map(|entry| one_by_one(entry, log.facts));
        entries
            .filter(move |entry| is_missing(entry, digest) && !is_invented(table.word(name), entry))
            .map(move |entry| Case::new(name, &entry))
    });
    let missing = missing.collect();
    let finding = Finding::fault("missing", "leaves out definitions, which lldb will not find");
    log.add_cases(finding, missing, |case| case.describe(table));
}

/// An entry for each DIE that `entry` stands for.
fn one_by_one(entry: &Entry, facts: &UnitFacts) -> impl Iterator<Item = Entry> {
    let is_many = entry.is(Flags::INLINED);
    let offsets = if is_many { facts.inlined.offsets(entry.die()) } else { &[] };
    offsets.iter().map(|&offset| entry.copy_at(offset)).chain((!is_many).then_some(*entry))
}

/// Says what gdb makes of a section that is not meant for it.
pub fn note_gdbs_view(log: &mut Log<'_>, indexes: &[NameIndex<'_>]) {
    let message = match indexes {
        [index] if !index.buckets.is_empty() => {
            "is in LLVM's dialect, which serves lldb; gdb 15 and later warn and ignore it, and gdb 14 and older answer wrongly from it"
        }
        [_] => "is in LLVM's dialect, which serves lldb; gdb warns and ignores it",
        _ => "is several tables in LLVM's dialect, which serve lldb; gdb warns and ignores them",
    };
    log.add(Finding::note("dialect", message));
}

pub fn report_misnumbered(log: &mut Log<'_>, indexes: &[(&NameIndex<'_>, &Lists)]) {
    let mut cases = Vec::new();
    for (index, lists) in indexes {
        let is_past = |entry: &StoredEntry| match entry.has.contains(Has::TYPE_UNIT) {
            true => entry.type_unit as usize >= lists.type_units.0.len(),
            false => entry.compile_unit as usize >= lists.compile_units.0.len(),
        };
        let names = index.names.iter().filter(|name| index.entries_of(name).iter().any(is_past));
        cases.extend(names.map(|name| (None, name.text.unwrap_or_default())));
    }
    let finding = Finding::fault("misnumbered", "gives names to units past the end of its list");
    log.add_cases(finding, cases, |name| text(name));
}

/// A bucket leads to its first name, and the others follow without a gap.
pub fn check_hashes(log: &mut Log<'_>, indexes: &[NameIndex<'_>]) {
    let mut cases = Vec::new();
    for index in indexes.iter().filter(|index| !index.buckets.is_empty()) {
        let bucket = |hash: Option<u32>| hash.unwrap_or(0) as usize % index.buckets.len();
        let hash = |text: &[u8]| match index.producer {
            // It folds only ASCII.
            Producer::Gdb if !text.is_ascii() => None,
            _ => Some(debug_names::hash(text)),
        };
        let mut is_reached = vec![false; index.names.len()];
        for (number, &first) in index.buckets.iter().enumerate().filter(|&(_, &first)| first != 0) {
            let rest = index.names.iter().zip(&mut is_reached).skip(first as usize - 1);
            rest.take_while(|(name, _)| bucket(name.hash) == number).for_each(|(_, is)| *is = true);
        }
        let lost = index.names.par_iter().zip(is_reached).filter(|&(name, is_reached)| {
            !is_reached || name.text.and_then(hash).is_some_and(|hash| name.hash != Some(hash))
        });
        cases.par_extend(lost.map(|(name, _)| (None, name.text.unwrap_or_default())));
    }
    let finding = Finding::fault("hash", "has names to which its hash table does not lead");
    log.add_cases(finding, cases, |name| text(name));
}
