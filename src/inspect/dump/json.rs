//! An index as JSON. Each name is converted as it is written, since there may be millions.

use std::borrow::Cow;

use gimli::{DwLang, DwTag};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Indexes, kind_name};
use crate::format::debug_names::{Has, NameIndex, StoredEntry, StoredName};
use crate::format::gdb_index::{GdbIndex, StoredSymbol};
use crate::inspect::{ByName, text};

impl Serialize for Indexes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Both<G, N> {
            gdb_index: Option<G>,
            debug_names: N,
        }
        let debug_names = Each(self.debug_names.iter().map(debug_names));
        Both { gdb_index: self.gdb_index.as_ref().map(gdb_index), debug_names }
            .serialize(serializer)
    }
}

/// An array of an iterator's items.
struct Each<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct Index<N> {
    #[serde(flatten)]
    head: Value,
    names: N,
}

/// Addresses and signatures are strings, because many readers of JSON keep only 53 bits.
fn hex(value: u64) -> String {
    format!("{value:#x}")
}

fn gdb_index(index: &GdbIndex<'_>) -> impl Serialize {
    let units = index.units.iter().map(|[offset, size]| json!({ "offset": offset, "size": size }));
    let type_units = index.type_units.iter().map(|&[offset, type_offset, signature]| {
        json!({ "offset": offset, "type_offset": type_offset, "signature": hex(signature) })
    });
    let addresses = index.addresses.iter().map(
        |(unit, range)| json!({ "start": hex(range.start), "end": hex(range.end), "unit": unit }),
    );
    let main = |(language, name)| json!({ "name": text(name), "language": ByName(language) });
    let head = json!({
        "version": index.version,
        "main": index.main.map(main),
        "compile_units": Each(units),
        "type_units": Each(type_units),
        "addresses": Each(addresses),
        "slots": index.slot_count,
    });
    Index { head, names: Each(index.symbols.iter().map(symbol)) }
}

fn symbol(symbol: &StoredSymbol<'_>) -> impl Serialize {
    #[derive(Serialize)]
    struct Symbol<'a, E> {
        name: Cow<'a, str>,
        slot: u32,
        entries: E,
    }
    #[derive(Serialize)]
    struct Entry {
        unit: u32,
        kind: &'static str,
        r#static: bool,
    }
    let entries = symbol.listings().map(|listing| Entry {
        unit: listing.unit(),
        kind: kind_name(listing),
        r#static: listing.is_static(),
    });
    Symbol { name: String::from_utf8_lossy(symbol.name), slot: symbol.slot, entries: Each(entries) }
}

fn debug_names(index: &NameIndex<'_>) -> impl Serialize {
    let head = json!({
        "offset": index.offset,
        "augmentation": text(index.augmentation),
        "compile_units": index.compile_units,
        "type_units": index.type_units,
        "foreign_type_units": Each(index.foreign_units.iter().copied().map(hex)),
        "buckets": index.buckets.len(),
    });
    Index { head, names: Each(index.names.iter().map(|own| name(own, index.entries_of(own)))) }
}

fn name(name: &StoredName<'_>, entries: &[StoredEntry]) -> impl Serialize {
    #[derive(Serialize)]
    struct Name<'a, E> {
        name: Option<Cow<'a, str>>,
        str_offset: u64,
        hash: Option<u32>,
        entries: E,
    }
    let StoredName { hash, str_offset, text, .. } = *name;
    Name {
        name: text.map(String::from_utf8_lossy),
        str_offset,
        hash,
        entries: Each(entries.iter().map(Entry::new)),
    }
}

#[derive(Serialize)]
struct Entry {
    offset: u64,
    tag: ByName<DwTag>,
    compile_unit: Option<u32>,
    type_unit: Option<u32>,
    die_offset: Option<u64>,
    language: Option<ByName<DwLang>>,
    parent: Option<u64>,
    top_level: bool,
    internal: bool,
    main: bool,
    linkage_name: bool,
}

impl Entry {
    fn new(entry: &StoredEntry) -> Entry {
        let has = |attribute| entry.has.contains(attribute);
        Entry {
            offset: entry.offset,
            tag: ByName(entry.tag),
            compile_unit: has(Has::COMPILE_UNIT).then_some(entry.compile_unit),
            type_unit: has(Has::TYPE_UNIT).then_some(entry.type_unit),
            die_offset: has(Has::DIE_OFFSET).then_some(entry.die_offset),
            language: has(Has::LANGUAGE).then_some(ByName(entry.language)),
            parent: has(Has::PARENT).then_some(entry.parent),
            top_level: has(Has::TOP_LEVEL),
            internal: has(Has::INTERNAL),
            main: has(Has::MAIN),
            linkage_name: has(Has::LINKAGE_NAME),
        }
    }
}
