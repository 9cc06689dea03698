//! `verify`: checks any producer's index against the DWARF, and says what a debugger would get
//! wrong.
//!
//! The DWARF is scanned as for an index of our own, but every entry is kept, since another producer
//! may choose other units than we would. So a name that our scanner overlooks is not missed here
//! either.

mod addresses;
mod coverage;
mod debug_names;
mod dictionary;
mod findings;
mod gdb_index;
mod standard;
mod start;
mod structure;
mod units;

use std::path::Path;

use object::elf;

use self::findings::Log;
pub use self::findings::{Finding, Severity};
use crate::compat::version::{self, GdbRelease};
use crate::dwarf::{self, Mode, Origin, Program};
use crate::elf::{Elf, Input};
use crate::error::Result;
use crate::format::debug_names::{NameIndex, Producer, SECTION as DEBUG_NAMES};
use crate::format::gdb_index::{GdbIndex, SECTION as GDB_INDEX};
use crate::scan::{Consumer, ScanOptions};
use crate::table::{self, Selection, Table};
use crate::util::timer::Timer;
use crate::{Options, Outcome, Report, compat, format, pipeline};

/// What [`verify`](crate::verify) has found.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// [`Outcome::Written`] stands for a file that was checked.
    pub(crate) report: Report,
    pub(crate) findings: Vec<Finding>,
}

impl Verdict {
    /// False for a file that has no index, and that [`add_index`](crate::add_index) would give none.
    pub fn is_checked(&self) -> bool {
        self.report.outcome == Outcome::Written
    }

    /// Whether any finding is a [fault](Severity::Fault).
    pub fn is_faulty(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Fault)
    }

    /// The faults, and then the notes.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    fn skipped(report: Report) -> Verdict {
        Verdict { report, findings: Vec::new() }
    }

    fn checked(findings: Vec<Finding>) -> Verdict {
        Verdict { report: Report::new(Outcome::Written), findings }
    }
}

/// The examples that a finding has, unless all are asked for.
pub const EXAMPLES: usize = 20;

/// Each finding has up to `max_examples`.
pub fn verify(path: &Path, options: &Options, max_examples: usize) -> Result<Verdict> {
    let file = &Input::open_to_inspect(path)?.elf;
    let (gdb_index, debug_names) = (file.find(GDB_INDEX), file.find(DEBUG_NAMES));
    if gdb_index.or(debug_names).is_none() {
        return Ok(match reason_for_none(file, path, options) {
            Some(report) => Verdict::skipped(report),
            None => Verdict::checked(vec![Finding::fault(
                "absent",
                "there is no index; run dwindex add-index",
            )]),
        });
    }
    if !dwarf::is_present(file) && !dwarf::is_supplement(file) {
        return Ok(Verdict::skipped(Report::new(Outcome::NoDwarf)));
    }

    let mut verifier = Verifier {
        file,
        program: Program::load(file, Some(path), &options.search, Mode::Whole)?,
        max_examples,
        gdb_release: options.gdb_release,
        findings: Vec::new(),
    };
    gdb_index.map(|at| verifier.gdb_index(at)).transpose()?;
    debug_names.map(|at| verifier.debug_names(at)).transpose()?;
    let mut findings = verifier.findings;
    findings.sort_by_key(|finding| finding.severity == Severity::Note);
    Ok(Verdict::checked(findings))
}

/// Why `add-index` would give the file no index, without failing.
fn reason_for_none(file: &Elf<'_>, path: &Path, options: &Options) -> Option<Report> {
    let build = |options: &Options| {
        pipeline::build(file, Some(path), options, |_| Ok(Report::new(Outcome::Written)))
    };
    let unindexable = || {
        pipeline::in_fitting_format(file, options, build)
            .ok()
            .filter(|own| own.outcome == Outcome::Unindexable)
    };
    pipeline::reason_to_skip(file, options).map(Report::new).or_else(unindexable)
}

/// It is no fault, since `--relocatable` asks for it and any other use of the file is safe.
fn relocatable() -> Finding {
    let message = "lies in a relocatable file, so gdb will find no source lines after add-symbol-file; remove it";
    Finding::note("relocatable", message)
}

struct Verifier<'a> {
    file: &'a Elf<'a>,
    program: Program<'a>,
    max_examples: usize,
    gdb_release: Option<GdbRelease>,
    findings: Vec<Finding>,
}

impl Verifier<'_> {
    fn gdb_index(&mut self, at: usize) -> Result<()> {
        let (file, section) = (self.file, self.file.contents(at)?);
        let index = GdbIndex::read(&section)?;
        if file.sections[at].has(elf::SHF_COMPRESSED) {
            let finding = Finding::fault("ignored", "is compressed, and so no gdb can read it");
            self.findings.push(finding.in_section(GDB_INDEX));
        }
        if file.is_relocatable() {
            self.findings.push(relocatable().in_section(GDB_INDEX));
        }
        let wanted = pipeline::for_gdb(Consumer::Gdb, version::readers(index.version));
        self.check(GDB_INDEX, wanted, |log, table| {
            if dwarf::is_supplement(file) {
                units::of_gdb_index(log, &index);
                return Ok(());
            }
            gdb_index::check(log, table, &index)
        })
    }

    fn debug_names(&mut self, at: usize) -> Result<()> {
        let (section, strings) = (self.file.contents(at)?, self.program.strings());
        let endian = self.program.sections(Origin::Main).endian;
        let tables = format::debug_names::read(&section, Some(&strings), endian)?;
        // gdb keeps the last section of either name, and ignores an empty one.
        let is_hidden_from_gdb = self.file.find_all(DEBUG_NAMES).last() != Some(at);
        if let [index @ NameIndex { producer, .. }] = &tables[..]
            && *producer != Producer::Standard
        {
            if self.file.is_relocatable() {
                self.findings.push(relocatable().in_section(DEBUG_NAMES));
            }
            let wanted = pipeline::for_gdb(Consumer::Gdb, compat::gdb::READS_GDB3);
            return self
                .check(DEBUG_NAMES, wanted, |log, table| debug_names::check(log, table, index));
        }
        self.program.load_locations(self.file)?;
        self.check(DEBUG_NAMES, ScanOptions::new(Consumer::Lldb), |log, table| {
            if !is_hidden_from_gdb {
                standard::note_gdbs_view(log, &tables);
            }
            standard::check(log, table, &tables);
            Ok(())
        })
    }

    /// Scans the DWARF for the `wanted` entries, and lets `judge` compare the section with them.
    fn check(
        &mut self,
        section: &'static str,
        wanted: ScanOptions,
        judge: impl FnOnce(&mut Log<'_>, &Table<'_>) -> Result<()>,
    ) -> Result<()> {
        let Verifier { ref mut program, max_examples, gdb_release, ref mut findings, .. } = *self;
        let is_for_gdb = wanted.consumer == Consumer::Gdb;
        let wanted = ScanOptions { definitions: is_for_gdb, storage: is_for_gdb, ..wanted };
        let (mut shards, ref info) = table::scan(program, wanted, Selection::Every)?;
        let table = table::merge(program, &mut shards)?.select();
        let _timer = Timer::start("verify");
        judge(&mut Log { program, info, section, max_examples, gdb_release, findings }, &table)
    }
}
