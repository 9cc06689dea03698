//! The steps from an ELF file's bytes to the sections of its index.
//!
//! Start at [`build`], which loads the file. [`with_gdb_index`] and [`debug_names()`] then scan it,
//! merge the names, select the units and lay a section out. The caller takes the last step:
//! `update.rs` embeds the index, and `save` writes it to a file of its own.

use std::path::Path;
use std::sync::Arc;

use crate::compat::{Features, Releases, gdb, lldb, version};
use crate::dwarf::{self, Mode, Program, Supplement};
use crate::elf::Elf;
use crate::embed::NewSection;
use crate::error::{Error, Remedy, Result, Retry};
use crate::format::debug_names::{self, Flavor};
use crate::format::{Format, aranges, gdb_index};
use crate::options::Options;
use crate::report::{Counts, Outcome, Report, Summary};
use crate::scan::{Consumer, ScanOptions};
use crate::table::{self, Selection, Table};
use crate::util::bytes::Bytes;
use crate::util::contents::Contents;

/// The sections that a file is to get.
#[derive(Default)]
pub struct Index<'a> {
    pub sections: Vec<NewSection<'a>>,
    /// For `.debug_names`: what `.debug_str` holds, and what must be appended to it.
    pub strings: Option<(Bytes<'a>, Vec<u8>)>,
    /// All of `.debug_aranges`, if the index needs more than the file has.
    pub aranges: Option<Vec<u8>>,
    /// The dwz common file, which needs an index of its own.
    pub supplement: Option<Arc<Supplement>>,
    /// What the user should know about it.
    pub warnings: Vec<String>,
    pub summary: Option<Summary>,
}

impl Index<'_> {
    /// What to tell the caller, once the index has been put somewhere.
    pub fn report(&self, outcome: Outcome) -> Report {
        Report { warnings: self.warnings.clone(), summary: self.summary, ..Report::new(outcome) }
    }
}

/// Builds the file's index, and hands it to `write`. The index cannot be returned instead, because
/// its bytes are made from the name table only as they are written.
pub fn build<T>(
    file: &Elf<'_>,
    path: Option<&Path>,
    options: &Options,
    write: impl FnOnce(Index<'_>) -> Result<T>,
) -> Result<T> {
    let mut program = load(file, path, options)?;
    if dwarf::is_supplement(file) {
        return write(Index { sections: vec![stub(program.own_units())], ..Index::default() });
    }
    match options.format_to_write() {
        Format::GdbIndex => with_gdb_index(&mut program, options, Index::default(), write),
        Format::DebugNames => write(debug_names(&mut program, Flavor::Hybrid)?),
        Format::Lldb => {
            let for_lldb = debug_names(&mut program, Flavor::Standard)?;
            with_gdb_index(&mut program, options, for_lldb, write)
        }
    }
}

fn load<'a>(file: &Elf<'a>, path: Option<&Path>, options: &Options) -> Result<Program<'a>> {
    let format = options.format_to_write();
    if format != Format::GdbIndex && dwarf::names_supplement(file)? {
        let cause = "no debugger can use .debug_names in a file that has a dwz common file";
        return Err(Error::unfit(cause, Remedy::UseGdbIndex));
    }
    let mode = match format {
        _ if options.no_fast_paths => Mode::NoFastPaths,
        Format::Lldb => Mode::Whole,
        Format::GdbIndex | Format::DebugNames => Mode::MayStream,
    };
    let mut program = Program::load(file, path, &options.search, mode)?;
    if format == Format::Lldb {
        if Features::of(&program).contains(Features::DWARF4_TYPE_UNITS) {
            let cause = "with any .debug_names, lldb misses types in .debug_types, which DWARF 5 does not have";
            return Err(Error::unfit(cause, Remedy::UseGdbIndex));
        }
        program.load_locations(file)?;
    }
    Ok(program)
}

/// Adds `.gdb_index` to the `other` sections.
pub fn with_gdb_index<T>(
    program: &mut Program<'_>,
    options: &Options,
    other: Index<'_>,
    write: impl FnOnce(Index<'_>) -> Result<T>,
) -> Result<T> {
    let Options { index_version: version, gdb_release, exact_gdb: exact, .. } = *options;
    let (readers, selection) =
        if exact { (Releases::NONE, Selection::Every) } else { (Releases::ALL, Selection::Fewest) };
    let wanted = ScanOptions { split_type_units: false, ..for_gdb(Consumer::Gdb, readers) };

    let (mut shards, units) = table::scan(program, wanted, selection)?;
    let merged = table::merge(program, &mut shards)?;
    let table = merged.select();
    let request = gdb_index::Request { version, gdb_release, exact };
    let mut layout = gdb_index::lay_out(program, &units, &table, request)?;

    let mut index = Index { supplement: program.supplement.clone(), ..other };
    index.warnings.extend(layout.warning.take());
    // Beside a table for lldb, the counts are those of this section, and the size that of both.
    let (format, before) =
        index.summary.map_or((Format::GdbIndex, 0), |own| (own.format, own.counts.bytes));
    let counts = counts(program, &table, before + layout.size());
    index.summary = Some(Summary { format, version: Some(layout.version), counts });
    index.sections.insert(0, NewSection::plain(gdb_index::SECTION, layout));
    write(index)
}

/// `.debug_names`, with the changes to other sections that it needs.
fn debug_names<'a>(program: &mut Program<'a>, flavor: Flavor) -> Result<Index<'a>> {
    let (wanted, selection) = match flavor {
        Flavor::Hybrid => (for_gdb(Consumer::Both, Releases::ALL), Selection::Fewest),
        Flavor::Standard => (ScanOptions::new(Consumer::Lldb), Selection::Every),
    };
    let (mut shards, units) = table::scan(program, wanted, selection)?;
    let table = table::merge(program, &mut shards)?.select();

    // A table of no compile units is not valid.
    let mut compile_units = program.unit_ids().take(program.own_units().len());
    if flavor == Flavor::Standard && compile_units.all(|id| lldb::must_scan(units.features_of(id)))
    {
        let warning = "no table for lldb: with one it would miss inlined methods or constants in every unit, so it will scan them";
        return Ok(Index { warnings: vec![warning.into()], ..Index::default() });
    }
    let (written, aranges) = rayon::join(
        || debug_names::write(program, &units, &table, flavor),
        || (flavor == Flavor::Hybrid).then(|| aranges::complete(program, &units)).flatten(),
    );
    let debug_names::Written { section, strings } = written?;
    if aranges.is_some() && program.space.is_relocatable {
        let cause = "gdb needs .debug_aranges beside .debug_names, and a relocatable file has all of it only if it was built with -gdwarf-aranges";
        return Err(Error::unfit(cause, Remedy::UseGdbIndex));
    }
    let format = if flavor == Flavor::Hybrid { Format::DebugNames } else { Format::Lldb };
    Ok(Index {
        summary: Some(Summary {
            format,
            version: None,
            counts: counts(program, &table, section.size()),
        }),
        sections: vec![NewSection::plain(debug_names::SECTION, section)],
        strings: Some((program.strings(), strings)),
        aranges,
        ..Index::default()
    })
}

fn counts(program: &Program<'_>, table: &Table<'_>, bytes: u64) -> Counts {
    Counts {
        units: program.units.len(),
        names: table.names.len(),
        entries: table.entry_count(),
        bytes,
    }
}

/// Asks for all that these releases of gdb find without an index.
pub fn for_gdb(consumer: Consumer, readers: Releases) -> ScanOptions {
    ScanOptions {
        labels: readers.have(gdb::FINDS_LABELS),
        variable_templates: readers.have(gdb::FINDS_VARIABLE_TEMPLATES),
        lto_copies: readers.have(gdb::FINDS_LTO_COPIES),
        ..ScanOptions::new(consumer)
    }
}

/// The index of a dwz common file with these units.
pub fn stub(units: &[dwarf::Unit]) -> NewSection<'static> {
    NewSection::plain(gdb_index::SECTION, gdb_index::stub(units))
}

/// Why the file gets no index, if that is no error.
pub fn reason_to_skip(file: &Elf<'_>, options: &Options) -> Option<Outcome> {
    if !dwarf::is_present(file) && !dwarf::is_supplement(file) {
        Some(Outcome::NoDwarf)
    } else {
        (file.is_relocatable() && !options.relocatable).then_some(Outcome::Relocatable)
    }
}

/// Does `work` in the format that was asked for. If none was, and only the scan shows that
/// `.gdb_index` cannot serve, it starts again with `.debug_names`, or reports that the user's gdb
/// can use no index.
pub fn in_fitting_format(
    file: &Elf<'_>,
    options: &Options,
    work: impl Fn(&Options) -> Result<Report>,
) -> Result<Report> {
    let result = work(options);
    let Err(Some(Retry::InOtherFormat(obstacle))) = result.as_ref().map_err(Error::retry) else {
        return result;
    };
    let (cause, readers) = version::fallback(obstacle);
    // A pinned version must give the same bytes whichever gdb the machine has.
    let is_too_old = || match options.index_version {
        Some(version) => version == version::IndexVersion::V8,
        None => version::older_release(options.gdb_release, readers).is_some(),
    };
    let reason = if dwarf::names_supplement(file)? {
        format!("no index is right for {cause} with a dwz common file")
    } else if options.format.is_some() || options.exact_gdb {
        return result;
    } else if is_too_old() {
        let first = readers.first();
        format!("with {cause}, only gdb {first} and later can use an index (--format debug-names)")
    } else {
        return work(&Options { format: Some(Format::DebugNames), ..options.clone() });
    };
    let warnings = vec![format!("nothing to do: {reason}")];
    Ok(Report { warnings, ..Report::new(Outcome::Unindexable) })
}
