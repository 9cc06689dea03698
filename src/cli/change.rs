//! `add-index` and `remove-index`: where the result goes, and their JSON.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::args::{Files, usage_error};
use super::batch::{Batch, Done};
use super::console::{explained, print, write_json};
use crate::embed::Output;
use crate::error::Result;
use crate::{Format, Outcome, Report};

/// `changed` is the status of a file that `work` has changed.
pub fn run(
    files: &Files,
    batch: Batch,
    changed: &str,
    work: impl Fn(&Path, Option<Output<'_>>) -> Result<Report> + Sync,
) -> ExitCode {
    let output = match files.output.as_deref() {
        Some(_) if files.paths.len() > 1 => usage_error("--output takes a single input file"),
        Some(path) if path.as_os_str() != "-" => Some(Output::File(path)),
        Some(_) if files.json => usage_error("--json and --output - both need standard output"),
        Some(_) if io::stdout().is_terminal() => {
            usage_error("--output - would write an ELF file to the terminal")
        }
        Some(_) => Some(Output::Standard),
        None => None,
    };
    let batch =
        Batch { recursive: files.recursive, is_dry_run: files.dry_run, may_keep: true, ..batch };
    let (status, mut results) = batch.run_for_results(&files.paths, |path| work(path, output));
    if !files.json {
        return status;
    }
    results.sort_by(|a, b| a.0.cmp(&b.0));
    let results = Vec::from_iter(results.iter().map(|done| file_json(done, changed)));
    let printed =
        print(|out| write_json(&json!({ "dry_run": files.dry_run, "files": results }), out));
    if status == ExitCode::SUCCESS { printed } else { status }
}

fn file_json((path, result): &Done, changed: &str) -> Value {
    let report = result.as_ref().ok();
    let (status, reason) = match report.map(Report::outcome) {
        Some(Outcome::Written) => (changed, None),
        Some(Outcome::Unchanged) => ("unchanged", None),
        Some(Outcome::NoDwarf) => ("skipped", Some("no-dwarf")),
        Some(Outcome::Relocatable) => ("skipped", Some("relocatable")),
        Some(Outcome::Unindexable) => ("skipped", Some("unindexable")),
        None => ("error", None),
    };
    let format = report.and_then(Report::format).map(|format| match format {
        Format::GdbIndex => "gdb-index",
        Format::DebugNames => "debug-names",
        Format::Lldb => "lldb",
    });
    let counts = report.and_then(Report::counts);
    json!({
        "file": path.to_string_lossy(),
        "status": status,
        "reason": reason,
        "error": result.as_ref().err().map(|error| explained(error).to_string()),
        "warnings": Vec::from_iter(report.into_iter().flat_map(Report::warnings)),
        "format": format,
        "version": report.and_then(Report::version).map(|version| version as u32),
        "units": counts.map(|own| own.units),
        "names": counts.map(|own| own.names),
        "entries": counts.map(|own| own.entries),
        "bytes": counts.map(|own| own.bytes),
    })
}
