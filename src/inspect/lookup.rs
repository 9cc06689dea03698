//! `lookup`: finds what has a name or an address. It scans the DWARF, and needs no index.
//!
//! Our index would not help: it lists one unit for all copies of a definition, and this reports
//! each copy.

use std::cell::LazyCell;
use std::path::Path;

use cpp_demangle::DemangleOptions;
use gimli::DwTag;
use hashbrown::HashSet;
use rayon::prelude::*;

use super::source;
use crate::die::DieRef;
use crate::dwarf::{self, Mode, Origin, Program, UnitId, text_digest};
use crate::elf::Input;
use crate::error::{Result, refuse};
use crate::names::cpp;
use crate::scan::{Consumer, Flags, ScanOptions, Sought, UnitInfo};
use crate::table::{self, Entry, Filter, NameId, Selection, Spellings, Table};
use crate::{Options, addresses};

/// Something that [`lookup`](crate::lookup) found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    name: Vec<u8>,
    unit: UnitId,
    die_offset: u64,
    pub(crate) section: &'static str,
    pub(crate) file: &'static str,
    kind: &'static str,
    tag: DwTag,
    source: Vec<u8>,
    is_declaration: bool,
}

impl Match {
    /// The name with its scopes, as gdb spells it.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// `function`, `variable`, `type` or `other`; or `unit` for an address in no named thing.
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The DIE's `DW_TAG_*` value.
    pub fn tag(&self) -> u16 {
        self.tag.0
    }

    /// The source file of the unit that a debugger must load to see it.
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The DIE's offset in its section, which may be in a `.dwo` file or a dwz common file.
    pub fn die_offset(&self) -> u64 {
        self.die_offset
    }

    /// Whether it is only declared here.
    pub fn is_declaration(&self) -> bool {
        self.is_declaration
    }
}

pub fn lookup(path: &Path, query: &[u8], options: &Options) -> Result<Vec<Match>> {
    let file = &Input::open_to_inspect(path)?.elf;
    if !dwarf::is_present(file) {
        refuse!("there is no DWARF debug information to search");
    }
    let mode = if options.no_fast_paths { Mode::NoFastPaths } else { Mode::MayStream };
    let mut program = Program::load(file, Some(path), &options.search, mode)?;
    let address = address(query).map(|at| program.space.widen_own(at..at).start);
    let sought = address.map_or(Sought::LinkageName(text_digest(0, query)), Sought::Address);
    let demangled = demangled(query);
    let sought = (address.is_some() || demangled.is_some()).then_some(sought);
    let wanted = ScanOptions { sought, labels: true, ..ScanOptions::new(Consumer::Gdb) };
    let names = Vec::from_iter(
        [query]
            .into_iter()
            .chain(demangled.as_ref().map(String::as_bytes))
            .filter(|_| address.is_none()),
    );
    let words = telling_words(&names).filter(|_| program.fast_paths);
    let filter = words.as_ref().map(|words| Filter::new(&program, words));
    let (mut shards, info) =
        table::scan_through(filter.as_ref(), &mut program, wanted, Selection::Every)?;
    let table = table::merge(&program, &mut shards)?.select();

    let search = Search { program: &program, info: &info, table: &table };
    let mut matches = match (address, &demangled) {
        (Some(address), _) => search.at(address),
        (_, Some(_)) => (Some(search.marked()).filter(|exact| !exact.is_empty()))
            .unwrap_or_else(|| search.named(&names)),
        _ => search.named(&names),
    };
    matches.par_sort_unstable();
    matches.dedup();
    Ok(matches)
}

/// Each name that one of these stands for holds one of the words, if there are such words.
fn telling_words(names: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
    let readings = names.iter().flat_map(|name| cpp::readings(name));
    let words = readings.map(|reading| cpp::telling_word(&reading).map(Vec::from));
    let mut words = words.collect::<Option<Vec<_>>>()?;
    words.dedup();
    Some(words)
}

fn address(query: &[u8]) -> Option<u64> {
    let digits = query.strip_prefix(b"0x").or(query.strip_prefix(b"0X"))?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// The name that a C++ or Rust symbol stands for, without a function's parameters.
fn demangled(query: &[u8]) -> Option<String> {
    let symbol = str::from_utf8(query).ok().filter(|symbol| symbol.starts_with('_'))?;
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{rust:#}"));
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let without_clone_suffix = symbol.split('.').next()?;
    cpp_demangle::Symbol::new(without_clone_suffix).ok()?.demangle_with_options(&options).ok()
}

struct Search<'a> {
    program: &'a Program<'a>,
    info: &'a UnitInfo,
    table: &'a Table<'a>,
}

impl Search<'_> {
    fn named(&self, queries: &[&[u8]]) -> Vec<Match> {
        let spellings = Spellings::new(self.table);
        self.matches(queries.par_iter().flat_map(|query| spellings.search(query)), |_| true)
    }

    /// What the scan has marked.
    fn marked(&self) -> Vec<Match> {
        self.matches(self.table.name_ids(), |entry| {
            entry.is(Flags::SOUGHT) && !entry.is(Flags::LINKAGE)
        })
    }

    /// The function or variable at `address`, or else the unit.
    fn at(&self, address: u64) -> Vec<Match> {
        // Discarded code keeps addresses of its own, outside the program.
        let space = &self.program.space;
        if !space.allocated.iter().any(|section| section.contains(&address)) {
            return Vec::new();
        }
        let marked = self.marked();
        if !marked.is_empty() {
            return marked;
        }
        let claims = addresses::address_map(self.info, space, &space.allocated);
        let claim = claims.iter().find(|(_, range)| range.contains(&address));
        let whole_unit = |(unit, _)| {
            let root = DieRef { unit, offset: self.info.holder(self.program, unit).header_size };
            let found = self.locate(unit, root);
            Match { name: found.source.clone(), ..found }
        };
        claim.map(whole_unit).into_iter().collect()
    }

    fn matches(
        &self,
        names: impl ParallelIterator<Item = NameId>,
        is_wanted: impl Fn(&Entry) -> bool + Sync,
    ) -> Vec<Match> {
        let matches = names.flat_map_iter(|name| {
            let entries = self.table.entries(name).iter();
            // A unit that refers to a scope in another gets a declaration of it, at the same DIE.
            let definitions = entries.clone().filter(|entry| entry.is_definition());
            let defined =
                LazyCell::new(|| HashSet::<_>::from_iter(definitions.map(|entry| entry.die())));
            let is_real = move |entry: &&Entry| {
                !entry.is(Flags::MISSCOPED)
                    && (entry.is_definition() || !defined.contains(&entry.die()))
            };
            entries.filter(|entry| is_wanted(entry)).filter(is_real).map(move |entry| Match {
                name: self.table.qualified(name),
                kind: entry.kind().name(),
                tag: entry.tag(),
                is_declaration: !entry.is_definition(),
                ..self.locate(entry.unit(), entry.die())
            })
        });
        matches.collect()
    }

    /// A match that has only its place, and is taken for a unit's root.
    fn locate(&self, unit: UnitId, die: DieRef) -> Match {
        let holder = self.info.holder(self.program, die.unit);
        Match {
            name: Vec::new(),
            unit,
            die_offset: holder.offset + u64::from(die.offset),
            section: holder.section_name(),
            file: match holder.origin {
                Origin::Main => "main",
                Origin::Supplement => "common",
                Origin::Split => "split",
            },
            kind: "unit",
            tag: gimli::DW_TAG_compile_unit,
            source: source(self.program, self.info, unit),
            is_declaration: false,
        }
    }
}
