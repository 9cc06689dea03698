//! Measures an index for `stats`: the size of each area, and the names with the most entries.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::TOP;
use crate::Options;
use crate::dwarf::Program;
use crate::error::Result;
use crate::format::debug_names::{self, Producer};
use crate::format::gdb_index;
use crate::inspect::dump::Sections;
use crate::inspect::text;
use crate::pipeline::{self, Index};
use crate::scan::Kind;

#[derive(Serialize)]
pub struct IndexStats {
    pub section: &'static str,
    /// False for the index that a file without one could get.
    pub in_file: bool,
    /// gdb ignores a standard `.debug_names`.
    #[serde(skip)]
    pub serves_gdb: bool,
    pub names: u64,
    pub name_bytes: u64,
    pub entries: u64,
    pub areas: BTreeMap<&'static str, u64>,
    pub kinds: BTreeMap<&'static str, u64>,
    pub most_listed: Vec<MostListed>,
}

#[derive(Serialize)]
pub struct MostListed {
    pub name: String,
    pub entries: u64,
}

/// The file's indexes, or else the one that it can get, if there is one.
pub fn stats(
    own: &Sections,
    program: &mut Program<'_>,
    options: &Options,
) -> Result<Vec<IndexStats>> {
    let stats = of_sections(own, true)?;
    let gather = |index: Index<'_>| index.sections[0].data.gather();
    if stats.is_empty()
        && let Ok(section) = pipeline::with_gdb_index(program, options, Index::default(), gather)
    {
        return of_sections(&Sections::with_gdb_index(section), false);
    }
    Ok(stats)
}

fn of_sections(sections: &Sections, in_file: bool) -> Result<Vec<IndexStats>> {
    let indexes = sections.read()?;
    let mut all = Vec::new();
    if let Some(index) = &indexes.gdb_index {
        let names =
            index.symbols.iter().map(|own| (own.name, own.listings().map(|own| own.kind())));
        all.push(measure(gdb_index::SECTION, in_file, index.areas.iter(), names));
    }
    if !indexes.debug_names.is_empty() {
        let areas = indexes.debug_names.iter().flat_map(|index| &index.areas);
        let names = indexes.debug_names.iter().flat_map(|index| {
            index.names.iter().map(|name| {
                let kinds = index.entries_of(name).iter().map(|entry| Some(Kind::of(entry.tag)));
                (name.text.unwrap_or_default(), kinds)
            })
        });
        let serves_gdb = indexes.debug_names.iter().all(|own| own.producer != Producer::Standard);
        all.push(IndexStats { serves_gdb, ..measure(debug_names::SECTION, in_file, areas, names) });
    }
    Ok(all)
}

fn measure<'a>(
    section: &'static str,
    in_file: bool,
    sizes: impl Iterator<Item = &'a (&'static str, usize)>,
    names: impl Iterator<Item = (&'a [u8], impl ExactSizeIterator<Item = Option<Kind>>)>,
) -> IndexStats {
    let (mut areas, mut kinds, mut lengths) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    sizes.for_each(|&(area, size)| *areas.entry(area).or_default() += size as u64);
    for (name, entries) in names {
        lengths.push((Reverse(entries.len() as u64), name));
        entries.for_each(|kind| *kinds.entry(kind).or_default() += 1);
    }
    lengths.sort_unstable();
    let most_listed =
        |&(Reverse(entries), name): &(_, &[u8])| MostListed { name: text(name), entries };
    IndexStats {
        section,
        in_file,
        serves_gdb: true,
        names: lengths.len() as u64,
        name_bytes: lengths.iter().map(|(_, name)| name.len() as u64).sum(),
        entries: kinds.values().sum(),
        areas,
        kinds: kinds.into_iter().map(|(kind, n)| (kind.map_or("unknown", Kind::name), n)).collect(),
        most_listed: lengths.iter().take(TOP).map(most_listed).collect(),
    }
}
