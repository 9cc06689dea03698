//! Measures a file's DWARF and its index. The fields here are those of `stats --json`.

mod index;
mod report;
mod waits;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use gimli::{DwAt, DwTag};
use rayon::prelude::*;
use serde::Serialize;

use self::index::IndexStats;
use self::waits::Wait;
use super::{ByName, dump, source, text};
use crate::Options;
use crate::dwarf::{self, Mode, Program};
use crate::elf::{Elf, Input};
use crate::error::{Result, refuse};
use crate::scan::{Census, Consumer, Effort, Kind, ScanOptions, Tally, UnitInfo};
use crate::table::{self, Selection, Table};

/// The length of each list of the largest things, of which there may be millions.
const TOP: usize = 25;

#[derive(Serialize)]
pub struct Stats {
    file: String,
    bytes: u64,
    sections: Vec<SectionStats>,
    units: Vec<UnitStats>,
    tags: Vec<TagStats>,
    scan: ScanStats,
    repeated_types: Vec<RepeatedType>,
    indexes: Vec<IndexStats>,
    waits: Vec<Wait>,
}

#[derive(Serialize)]
struct SectionStats {
    name: String,
    bytes: u64,
    uncompressed_bytes: u64,
}

#[derive(Serialize)]
struct UnitStats {
    source: String,
    offset: u64,
    bytes: u64,
    dies: u64,
}

#[derive(Serialize)]
struct TagStats {
    tag: ByName<DwTag>,
    #[serde(flatten)]
    tally: Tally,
    attributes: Vec<AttributeStats>,
}

#[derive(Serialize)]
struct AttributeStats {
    attribute: ByName<DwAt>,
    dies: u64,
}

#[derive(Serialize)]
struct ScanStats {
    indexed: Tally,
    stepped_over: Tally,
    jumped_over: Tally,
}

#[derive(Serialize)]
struct RepeatedType {
    name: String,
    copies: u64,
    definitions: u64,
    bytes: u64,
}

pub fn stats(path: &Path, options: &Options) -> Result<Stats> {
    let file = &Input::open_to_inspect(path)?.elf;
    if !dwarf::is_present(file) {
        refuse!("there is no DWARF debug information to measure");
    }
    let program = &mut Program::load(file, Some(path), &options.search, Mode::Whole)?;
    let indexes = index::stats(&dump::Sections::of(file)?, program, options)?;
    let breakpoint_bytes = waits::breakpoint_bytes(program)?;
    let wanted = ScanOptions { census: true, definitions: true, ..ScanOptions::new(Consumer::Gdb) };
    let (mut shards, info) = table::scan(program, wanted, Selection::Every)?;
    let table = table::merge(program, &mut shards)?.select();
    let effort = |effort| info.census.efforts.get(&effort).copied().unwrap_or_default();
    let (sections, units) = (sections(file)?, units(program, &info));
    Ok(Stats {
        waits: waits::estimate(&sections, &units, &indexes, breakpoint_bytes),
        file: path.to_string_lossy().into_owned(),
        bytes: file.data.len() as u64,
        sections,
        units,
        tags: tags(&info.census),
        scan: ScanStats {
            indexed: effort(Effort::Indexed),
            stepped_over: effort(Effort::SteppedOver),
            jumped_over: effort(Effort::JumpedOver),
        },
        repeated_types: repeated_types(&table, &info.census),
        indexes,
    })
}

fn sections(file: &Elf<'_>) -> Result<Vec<SectionStats>> {
    let mut sections = Vec::new();
    for section in file.sections.iter().filter(|section| section.has_contents()) {
        let name = file.name(section);
        if [&b".debug_"[..], b".zdebug_", b".gdb_index"].iter().any(|start| name.starts_with(start))
        {
            let uncompressed_bytes = file.uncompressed_size(section)?;
            sections.push(SectionStats {
                name: text(name),
                bytes: section.sh_size,
                uncompressed_bytes,
            });
        }
    }
    sections.sort_by_key(|section| Reverse(section.uncompressed_bytes));
    Ok(sections)
}

fn units(program: &Program<'_>, info: &UnitInfo) -> Vec<UnitStats> {
    let unit = |id| UnitStats {
        source: text(&source(program, info, id)),
        offset: program.unit(id).offset,
        bytes: info.holder(program, id).size.into(),
        dies: info.census.units.get(&id).map_or(0, |tally| tally.dies),
    };
    let mut units: Vec<UnitStats> = program.unit_ids().map(unit).collect();
    units.sort_by_key(|unit| Reverse(unit.bytes));
    units
}

fn tags(census: &Census) -> Vec<TagStats> {
    let mut attributes: BTreeMap<DwTag, Vec<AttributeStats>> = BTreeMap::new();
    for (&(tag, attribute), &dies) in &census.attributes {
        attributes
            .entry(tag)
            .or_default()
            .push(AttributeStats { attribute: ByName(attribute), dies });
    }
    let tag = |(&tag, &tally)| {
        let mut attributes = attributes.remove(&tag).unwrap_or_default();
        attributes.sort_by_key(|own| (Reverse(own.dies), own.attribute.0));
        TagStats { tag: ByName(tag), tally, attributes }
    };
    let mut tags: Vec<TagStats> = census.tags.iter().map(tag).collect();
    tags.sort_by_key(|own| (Reverse(own.tally.bytes), own.tag.0));
    tags
}

/// The types whose copies take the most bytes, with their members.
fn repeated_types(table: &Table<'_>, census: &Census) -> Vec<RepeatedType> {
    let measure = |name| {
        let (mut copies, mut bytes, mut definitions) = (Vec::new(), 0, Vec::new());
        for (number, entry) in table.numbered_entries(name) {
            if entry.kind() == Kind::Type
                && entry.tag() != gimli::DW_TAG_namespace
                && copies.last() != Some(&entry.die())
                && let Ok(at) = census.extents.binary_search_by_key(&entry.die(), |&(die, _)| die)
            {
                copies.push(entry.die());
                bytes += u64::from(census.extents[at].1);
                definitions.extend(entry.is_definition().then(|| table.definition(number)));
            }
        }
        definitions.sort_unstable();
        definitions.dedup();
        (copies.len() > 1)
            .then(|| (Reverse(bytes), copies[0], copies.len(), definitions.len(), name))
    };
    let mut repeated: Vec<_> = table.name_ids().filter_map(measure).collect();
    repeated.sort_unstable();
    let describe = |(Reverse(bytes), _, copies, definitions, name)| RepeatedType {
        name: text(&table.qualified(name)),
        copies: copies as u64,
        definitions: definitions as u64,
        bytes,
    };
    repeated.into_iter().take(TOP).map(describe).collect()
}
