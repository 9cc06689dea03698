//! Checks what both dialects of `.debug_names` have: the numbers of units, and the hash table.

use rayon::prelude::*;

use super::findings::{Finding, Log};
use super::units::{self, Lists};
use crate::format::debug_names::{self, Has, NameIndex, Producer, StoredEntry};
use crate::inspect::text;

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
    log.add_cases(units::misnumbered(), cases, |name| text(name));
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
