//! Checks a standard `.debug_names`, as lldb reads it: it goes straight to an entry's DIE, and
//! never scans a unit that is listed.

use std::hash::BuildHasher;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::coverage::{Case, is_invented};
use super::findings::{Finding, Log};
use super::structure;
use super::units::{self, Lists, Starts};
use crate::compat::{gdb, lldb};
use crate::dwarf::UnitId;
use crate::format::debug_names::NameIndex;
use crate::scan::Flags;
use crate::table::{Entry, Table};

pub fn check(log: &mut Log<'_>, table: &Table<'_>, indexes: &[NameIndex<'_>]) {
    let (starts, mut wrong) = (Starts::new(log), Vec::new());
    let lists: Vec<Lists> =
        indexes.iter().map(|index| Lists::new(&starts, index, &mut wrong)).collect();
    let both: Vec<_> = indexes.iter().zip(&lists).collect();
    units::report_wrong(log, wrong);
    structure::report_misnumbered(log, &both);
    structure::check_hashes(log, indexes);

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
        let digest = hasher.hash_one(table.component(name).written());
        let entries =
            table.entries(name).iter().flat_map(|own| table.offsets(own).map(|at| own.copy_at(at)));
        entries
            .filter(move |entry| {
                is_missing(entry, digest) && !is_invented(table.component(name), entry)
            })
            .map(move |entry| Case::new(name, &entry))
    });
    let missing = missing.collect();
    let finding = Finding::fault("missing", "leaves out definitions, which lldb will not find");
    log.add_cases(finding, missing, |case| case.describe(table));

    // Compilers write a table for each unit, which `add-index` keeps by default.
    let report = if indexes.len() > 1 { Finding::note } else { Finding::fault };
    let message = "lists units in which lldb then misses inlined methods or constants; add-index --format lldb leaves them out";
    let finding = report("inlined", message);
    let harmed = listed.into_iter().filter(|&unit| lldb::must_scan(log.info.features_of(unit)));
    let cases = harmed.map(|unit| (Some(unit), log.program.unit(unit).offset)).collect();
    log.add_cases(finding, cases, |offset| format!("the unit at {offset:#x}"));
}

/// Says what gdb makes of a section that is not meant for it.
pub fn note_gdbs_view(log: &mut Log<'_>, indexes: &[NameIndex<'_>]) {
    let message = match indexes {
        [index] if !index.buckets.is_empty() => &format!(
            "is in LLVM's dialect, which serves lldb; {} warn and ignore it, and {} answer wrongly from it",
            gdb::READS_GDB2,
            gdb::READS_ANY_DEBUG_NAMES
        ),
        [_] => "is in LLVM's dialect, which serves lldb; gdb warns and ignores it",
        _ => "is several tables in LLVM's dialect, which serve lldb; gdb warns and ignores them",
    };
    log.add(Finding::note("dialect", message));
}
