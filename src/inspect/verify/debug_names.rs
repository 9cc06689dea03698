//! Checks a `.debug_names` in one of gdb's dialects. To gdb an entry only names a unit.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::coverage::{self, Listed};
use super::dictionary::Dictionary;
use super::findings::{Finding, Log};
use super::units::{self, Lists, Starts};
use super::{addresses, start, structure};
use crate::compat::{Releases, gdb};
use crate::error::Result;
use crate::format::debug_names::{Has, NameIndex, Producer, StoredEntry};
use crate::format::gdb_index::{Listing, Qualifier};
use crate::limits::MAX_NESTING;
use crate::names::Dialect;
use crate::scan::Kind;
use crate::table::{NameId, Spellings, Table};

pub fn check(log: &mut Log<'_>, table: &Table<'_>, index: &NameIndex<'_>) -> Result<()> {
    let mut wrong = Vec::new();
    let lists = Lists::new(&Starts::new(log), index, &mut wrong);
    units::report_wrong(log, wrong);
    units::report_unlisted(log, lists.all());
    structure::report_misnumbered(log, &[(index, &lists)]);
    structure::check_hashes(log, std::slice::from_ref(index));

    let listing = |entry: &StoredEntry| {
        // gdb gets to a foreign type unit through the skeleton that the entry names.
        let is_skeleton = entry.has.contains(Has::COMPILE_UNIT);
        let unit = if is_skeleton {
            lists.compile_units.get(entry.compile_unit)
        } else {
            lists.holder(entry)
        };
        Some(Listing::new(unit?, Kind::of(entry.tag), entry.has.contains(Has::INTERNAL)))
    };
    if index.producer == Producer::Gdb {
        let qualifier = Qualifier::new(Spellings::new(table), Releases::ALL, false);
        let texts = index.names.par_iter().map(|name| name.text.unwrap_or_default());
        let names = Dictionary::new(table, &qualifier, texts);
        let listings =
            |number: usize| index.entries_of(&index.names[number]).iter().filter_map(listing);
        coverage::check(log, table, |name, listed| names.look_up(name, listings, listed))?;
    } else {
        let paths = Paths::new(table, index, listing);
        coverage::check(log, table, |name, listed| paths.look_up(name, listed))?;
    }
    addresses::check_aranges(log);
    start::check_debug_names(log, index);

    let readers = match index.producer {
        Producer::Gdb => gdb::READS_ANY_DEBUG_NAMES.to_string(),
        Producer::Gdb2 => gdb::READS_GDB2.to_string(),
        _ if index.foreign_units.is_empty() => gdb::READS_GDB3.to_string(),
        _ => format!("gdb {} and later", gdb::READS_FOREIGN_TYPE_UNITS.first()),
    };
    log.add(Finding::note(
        "dialect",
        format_args!("serves {readers}; other releases warn and ignore it"),
    ));
    if log.program.supplement.is_some() {
        log.add(Finding::fault(
            "common",
            "is ignored by every gdb in a file that has a dwz common file",
        ));
    }
    let lies_outside = |entry: &StoredEntry| {
        let size = lists.holder(entry).map(|unit| log.info.holder(log.program, unit).size);
        size.is_some_and(|size| entry.die_offset >= size.into())
    };
    if !index.repels_lldb
        && (index.producer == Producer::Gdb || index.entries.iter().any(lies_outside))
    {
        log.add(Finding::note(
            "dialect",
            "does not locate DIEs as lldb expects, so lldb will miss names",
        ));
    }
    Ok(())
}

/// The index's entries, by a digest of their names and their parents'.
struct Paths<'a> {
    spellings: Spellings<'a>,
    hasher: RandomState,
    /// How many names of a path count. A parent in `GDB2` has no parent of its own.
    depth: usize,
    listings: Vec<(u64, Listing)>,
}

impl<'a> Paths<'a> {
    fn new(
        table: &'a Table<'a>,
        index: &NameIndex<'_>,
        listing: impl Fn(&StoredEntry) -> Option<Listing> + Sync,
    ) -> Paths<'a> {
        let depth = if index.producer == Producer::Gdb2 { 2 } else { MAX_NESTING };
        let mut paths = Paths {
            spellings: Spellings::new(table),
            hasher: RandomState::default(),
            depth,
            listings: Vec::new(),
        };
        let texts: Vec<u64> = index
            .names
            .par_iter()
            .map(|name| paths.hasher.hash_one(name.text.unwrap_or_default().trim_ascii_end()))
            .collect();
        let mut by_offset: Vec<(&StoredEntry, u64)> = (index.names.iter().zip(&texts))
            .flat_map(|(name, &text)| index.entries_of(name).iter().map(move |entry| (entry, text)))
            .collect();
        by_offset.par_sort_unstable_by_key(|(entry, _)| entry.offset);
        let parent = |&(entry, _): &(&'_ StoredEntry, u64)| {
            let parent = entry.has.contains(Has::PARENT).then_some(entry.parent)?;
            by_offset.binary_search_by_key(&parent, |(entry, _)| entry.offset).ok()
        };
        let digest = |at: usize| {
            let (entry, text) = by_offset[at];
            if index.producer == Producer::Gdb2 {
                let parent =
                    (entry.parent as usize).checked_sub(1).and_then(|number| texts.get(number));
                return paths.digest([text].into_iter().chain(parent.copied()));
            }
            let path = std::iter::successors(Some(at), |&at| parent(&by_offset[at]));
            paths.digest(path.map(|at| by_offset[at].1))
        };
        let all = (0..by_offset.len()).into_par_iter();
        let mut listings: Vec<_> =
            all.filter_map(|at| Some((digest(at), listing(by_offset[at].0)?))).collect();
        listings.par_sort_unstable();
        paths.listings = listings;
        paths
    }

    fn digest(&self, texts: impl Iterator<Item = u64>) -> u64 {
        texts.take(self.depth).fold(0, |digest, text| self.hasher.hash_one((digest, text)))
    }

    /// gdb canonicalizes what it reads, so the index may have a name as written or in its canonical
    /// spelling.
    fn look_up(&self, name: NameId, out: &mut Listed) {
        let (table, hash) =
            (self.spellings.table, |text: &[u8]| self.hasher.hash_one(text.trim_ascii_end()));
        let mut digests = vec![
            self.digest(table.path(name).map(|id| hash(table.component(id).written()))),
            self.digest(
                table
                    .path(name)
                    .map(|id| hash(self.spellings.of(id).spelling(Dialect::Gdb17).text)),
            ),
        ];
        digests.dedup();
        for digest in digests {
            let rest = &self.listings[self.listings.partition_point(|&(own, _)| own < digest)..];
            out.listings.extend(
                rest.iter().take_while(|(own, _)| *own == digest).map(|&(_, listing)| listing),
            );
        }
    }
}
