//! Runs the stages in order, from an ELF file's bytes to the sections of its index.

use std::path::Path;
use std::sync::Arc;

use crate::Options;
use crate::dwarf::{self, Program, Supplement};
use crate::elf::Elf;
use crate::embed::NewSection;
use crate::error::Result;
use crate::format::gdb_index;
use crate::report::{Measures, Outcome};
use crate::scan::{self, Facts};
use crate::table::{Part, Policy, Shard, Table};

pub struct Index {
    pub sections: Vec<NewSection>,
    /// The dwz common file, which needs an index of its own.
    pub supplement: Option<Arc<Supplement>>,
}

/// Why the file gets no index, if that is no error.
pub fn reason_to_pass_over(file: &Elf<'_>, options: &Options) -> Option<Outcome> {
    if !dwarf::is_present(file) && !dwarf::is_supplement(file) {
        Some(Outcome::NoDwarf)
    } else if file.is_relocatable() && !options.relocatable {
        Some(Outcome::Relocatable)
    } else {
        None
    }
}

pub fn build(
    file: &Elf<'_>,
    path: Option<&Path>,
    options: &Options,
    measures: &mut Measures,
) -> Result<Index> {
    let program = Program::load(file, path, &options.search)?;
    measures.count("units", program.units.len());
    measures.end_stage("load");
    if dwarf::is_supplement(file) {
        return Ok(Index { sections: vec![stub(program.own_units())?], supplement: None });
    }

    let policy = if options.exact_gdb { Policy::Complete } else { Policy::Precise };
    let facts = Facts { definitions: policy == Policy::Precise };
    let scanned = scan::scan(&program, facts, || Shard::new(policy))?;
    let parts: Vec<Part> = scanned.sinks.into_iter().map(Shard::finish).collect();
    measures.end_stage("scan");

    let table = Table::merge(&program, &parts)?;
    measures.count("names", table.names.len());
    measures.count("entries", table.entry_count());
    measures.end_stage("merge");

    let request = gdb_index::Request { version: options.index_version, exact: options.exact_gdb };
    let section = gdb_index::write(&program, &scanned.units, &table, request)?;
    measures.count("bytes", section.len());
    measures.end_stage("write");
    let sections = vec![NewSection::plain(gdb_index::SECTION, section.freeze()?)];
    Ok(Index { sections, supplement: program.supplement.clone() })
}

/// The index of a dwz common file with these units.
pub fn stub(units: &[dwarf::Unit]) -> Result<NewSection> {
    Ok(NewSection::plain(gdb_index::SECTION, crate::elf::Bytes::copy_of(&gdb_index::stub(units))?))
}
