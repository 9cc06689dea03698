//! Runs the stages in order, from an ELF file's bytes to the sections of its index.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::dwarf::{self, Program, Supplement};
use crate::elf::Elf;
use crate::embed::NewSection;
use crate::error::{Error, Kind, Obstacle, Result, refuse};
use crate::format::debug_names::{self, Flavor};
use crate::format::{aranges, gdb_index};
use crate::report::{Measures, Outcome, Report};
use crate::scan::{self, Consumer, Scan, ScanOptions, UnitInfo};
use crate::table::{Merge, Policy, Shard, Table};
use crate::util::bytes::Bytes;
use crate::util::contents::Contents;
use crate::{Format, IndexVersion, Options};

#[derive(Default)]
pub struct Index<'a> {
    pub sections: Vec<NewSection<'a>>,
    /// For `.debug_names`: what `.debug_str` holds, and what must follow that.
    pub strings: Option<(Bytes<'a>, Vec<u8>)>,
    /// All of `.debug_aranges`, if the index needs more than the file has.
    pub aranges: Option<Vec<u8>>,
    /// The dwz common file, which needs an index of its own.
    pub supplement: Option<Arc<Supplement>>,
    /// What the user should know about it.
    pub warnings: Vec<String>,
}

/// Why the file gets no index, if that is no error.
pub fn reason_to_skip(file: &Elf<'_>, options: &Options) -> Option<Outcome> {
    if !dwarf::is_present(file) && !dwarf::is_supplement(file) {
        Some(Outcome::NoDwarf)
    } else if file.is_relocatable() && !options.relocatable {
        Some(Outcome::Relocatable)
    } else {
        None
    }
}

/// Does `work` with the format that was asked for. If none was, and `.gdb_index` cannot serve, it
/// turns to `.debug_names`, or reports that the user's gdb can use no index of this file.
pub fn in_fitting_format(
    file: &Elf<'_>,
    options: &Options,
    work: impl Fn(&Options) -> Result<Report>,
) -> Result<Report> {
    let result = work(options);
    let Err(Kind::Unfit(obstacle)) = result.as_ref().map_err(Error::kind) else { return result };
    let (cause, first_release) = match obstacle {
        Obstacle::SplitTypeUnits => ("split type units", 18),
        Obstacle::TypeUnitsBesideReferences => ("type units beside LTO or dwz", 17),
    };
    // A pinned version must give the same bytes whichever gdb the machine has.
    let is_too_old = || match options.index_version {
        Some(version) => version == IndexVersion::V8,
        None => options.gdb_release.and_then(|ask| ask()).is_some_and(|own| own < first_release),
    };
    let reason = if dwarf::names_supplement(file)? {
        format!("no index is right for {cause} with a dwz common file")
    } else if options.format.is_some() || options.exact_gdb {
        return result;
    } else if is_too_old() {
        format!(
            "with {cause}, only gdb {first_release} and later can use an index (--format debug-names)"
        )
    } else {
        return work(&Options { format: Some(Format::DebugNames), ..options.clone() });
    };
    let warnings = vec![format!("nothing to do: {reason}")];
    Ok(Report { warnings, ..Report::new(Outcome::Unindexable) })
}

/// Lends `work` the index, which is made from the name table as it is written.
pub fn build<T>(
    file: &Elf<'_>,
    path: Option<&Path>,
    options: &Options,
    measures: &mut Measures,
    work: impl FnOnce(Index<'_>) -> Result<T>,
) -> Result<T> {
    index(load(file, path, options)?, file, options, measures, work)
}

/// The first half of [`build`], which reads no DIE.
pub fn load<'a>(file: &Elf<'a>, path: Option<&Path>, options: &Options) -> Result<Program<'a>> {
    if options.format_to_write() != Format::GdbIndex && dwarf::names_supplement(file)? {
        refuse!(
            "no debugger can use .debug_names in a file that has a dwz common file; use --format gdb-index, which writes .gdb_index"
        );
    }
    if options.format_to_write() != Format::Lldb && !options.no_fast_paths {
        return Program::load_maybe_packed(file, path, &options.search);
    }
    let mut program = Program::load(file, path, &options.search)?;
    program.fast_paths = !options.no_fast_paths;
    if options.format_to_write() != Format::Lldb {
        return Ok(program);
    }
    if program.has_debug_types() {
        refuse!(
            "with any .debug_names, lldb misses types in .debug_types; build with -gdwarf-5, or use --format gdb-index"
        );
    }
    program.load_locations(file)?;
    Ok(program)
}

/// The second half of [`build`].
pub fn index<T>(
    mut program: Program<'_>,
    file: &Elf<'_>,
    options: &Options,
    measures: &mut Measures,
    work: impl FnOnce(Index<'_>) -> Result<T>,
) -> Result<T> {
    measures.end_stage("load");
    let mut wanted = Wanted::for_format(options.format_to_write(), options);
    wanted.scan_while_inflating(&mut program)?;
    let program = &program;
    measures.count("units", program.units.len());
    let mut index = Index::default();
    if dwarf::is_supplement(file) {
        index.sections.push(stub(program.own_units()));
        return work(index);
    }

    index.supplement = program.supplement.clone();
    if options.format_to_write() != Format::GdbIndex {
        let flavor = if options.format_to_write() == Format::Lldb {
            Flavor::Standard
        } else {
            Flavor::Hybrid
        };
        add_debug_names(program, wanted, flavor, measures, &mut index)?;
        if index.aranges.is_some() && file.is_relocatable() {
            refuse!(
                "gdb needs .debug_aranges beside .debug_names, and a relocatable file's cannot be completed; build with -gdwarf-aranges, or use --format gdb-index"
            );
        }
        if options.format_to_write() == Format::DebugNames {
            return work(index);
        }
        wanted = Wanted::for_format(Format::GdbIndex, options);
    }
    with_gdb_index(program, wanted, options, measures, |mut layout| {
        index.warnings.extend(layout.warning.take());
        let mut sections = vec![NewSection::plain(gdb_index::SECTION, layout)];
        sections.extend(index.sections);
        work(Index { sections, ..index })
    })
}

pub fn with_gdb_index<T>(
    program: &Program<'_>,
    wanted: Wanted,
    options: &Options,
    measures: &mut Measures,
    work: impl FnOnce(gdb_index::Layout<'_>) -> Result<T>,
) -> Result<T> {
    let request = gdb_index::Request {
        version: options.index_version,
        gdb_release: options.gdb_release,
        exact: options.exact_gdb,
    };
    with_merge(program, wanted, measures, |units, merge, measures| {
        let arena = gdb_index::Arena::new();
        let (table, components) = merge.finish(|components| gdb_index::spell(components, &arena));
        end_merge(&table, measures);
        let layout = gdb_index::lay_out(program, units, &table, components, request)?;
        measures.count("bytes", layout.size() as usize);
        measures.end_stage("write");
        work(layout)
    })
}

fn add_debug_names<'a>(
    program: &Program<'a>,
    wanted: Wanted,
    flavor: Flavor,
    measures: &mut Measures,
    index: &mut Index<'a>,
) -> Result<()> {
    with_table(program, wanted, measures, |units, table, measures| {
        // A table of no compile units is not valid.
        if flavor == Flavor::Standard && !units.lldb_must_scan.contains(&false) {
            let warning = "no table for lldb: with one it would miss inlined methods or constants in every unit, so it will scan them";
            index.warnings.push(warning.into());
            return Ok(());
        }
        let (written, aranges) = rayon::join(
            || debug_names::write(program, units, table, flavor),
            || (flavor == Flavor::Hybrid).then(|| aranges::complete(program, units)),
        );
        let debug_names::Written { section, strings } = written?;
        measures.count("bytes", section.size() as usize);
        index.sections.push(NewSection::plain(debug_names::SECTION, section));
        (index.strings, index.aranges) = (Some((program.strings(), strings)), aranges.flatten());
        Ok(())
    })?;
    measures.end_stage("write");
    Ok(())
}

/// What is to be in a name table.
pub struct Wanted {
    info: ScanOptions,
    policy: Policy,
    /// The scan for it, if that has been made already.
    scanned: Option<Scan<Shard>>,
}

impl Wanted {
    pub fn new(info: ScanOptions, policy: Policy) -> Wanted {
        let info = match policy {
            Policy::Precise => ScanOptions { definitions: true, repeats: false, ..info },
            Policy::Complete => info,
        };
        Wanted { info, policy, scanned: None }
    }

    /// For the first section that the format has.
    pub fn for_format(format: Format, options: &Options) -> Wanted {
        let (consumer, policy) = match format {
            Format::GdbIndex if options.exact_gdb => (Consumer::Gdb, Policy::Complete),
            Format::GdbIndex => (Consumer::Gdb, Policy::Precise),
            Format::DebugNames => (Consumer::Both, Policy::Precise),
            Format::Lldb => (Consumer::Lldb, Policy::Complete),
        };
        let foreign_units = format != Format::GdbIndex;
        let is_ours = policy == Policy::Precise;
        let info = ScanOptions::for_consumer(consumer);
        Wanted::new(
            ScanOptions { foreign_units, labels: is_ours, lto_copies: is_ours, ..info },
            policy,
        )
    }

    /// Scans a packed program, or else unpacks it. Either way it then knows its units.
    fn scan_while_inflating(&mut self, program: &mut Program<'_>) -> Result<()> {
        let new_shard = |bytes| Shard::new(self.policy, bytes);
        self.scanned = scan::while_inflating(program, self.info, new_shard);
        if self.scanned.is_none()
            && let Some(unpacked) = program.unpacked()?
        {
            *program = unpacked;
        }
        Ok(())
    }
}

/// Scans the program, and lends `work` what that found.
pub fn with_table<T>(
    program: &Program<'_>,
    wanted: Wanted,
    measures: &mut Measures,
    work: impl FnOnce(&UnitInfo, &Table<'_>, &mut Measures) -> Result<T>,
) -> Result<T> {
    with_merge(program, wanted, measures, |units, merge, measures| {
        let (table, ()) = merge.finish(|_| ());
        end_merge(&table, measures);
        work(units, &table, measures)
    })
}

/// As [`with_table`], but leaves it to `work` to finish the table.
fn with_merge<T>(
    program: &Program<'_>,
    Wanted { info, policy, scanned }: Wanted,
    measures: &mut Measures,
    work: impl FnOnce(&UnitInfo, Merge<'_>, &mut Measures) -> Result<T>,
) -> Result<T> {
    let scan = || scan::scan(program, info, |bytes| Shard::new(policy, bytes));
    let scanned = scanned.map_or_else(scan, Ok)?;
    let (parts, copies): (Vec<_>, Vec<_>) = scanned.sinks.into_iter().map(Shard::finish).unzip();
    program.set_units_aside();
    measures.end_stage("scan");

    let merge = Merge::start(program, parts, &copies, policy)?;
    // gdb takes an empty name for none. That is rare, so only then does a scan look at each name.
    if !info.checks_names
        && merge.components.par_iter().any(|component| component.written().is_empty())
    {
        drop(merge);
        let wanted = Wanted::new(ScanOptions { checks_names: true, ..info }, policy);
        return with_merge(program, wanted, measures, work);
    }
    work(&scanned.units, merge, measures)
}

fn end_merge(table: &Table<'_>, measures: &mut Measures) {
    measures.count("names", table.names.len());
    measures.count("entries", table.entry_count());
    measures.end_stage("merge");
}

/// The index of a dwz common file with these units.
pub fn stub(units: &[dwarf::Unit]) -> NewSection<'static> {
    NewSection::plain(gdb_index::SECTION, gdb_index::stub(units))
}
