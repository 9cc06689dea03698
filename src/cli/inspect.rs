//! `verify`, `lookup`, `dump` and `stats`: runs each, and prints its result.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use gimli::DwTag;
use serde::Serialize;
use serde_json::json;

use super::args::General;
use super::batch::Batch;
use super::console::{explained, print, say, write_json};
use super::jobs::{self, Jobs};
use crate::elf::Faults;
use crate::error::{Error, Kind, Printable, Result};
use crate::inspect::document::Document;
use crate::inspect::verify::{self, Finding, Severity};
use crate::inspect::{dump, html, stats};
use crate::util::sync::lock;
use crate::{Match, Options};

#[derive(Serialize)]
struct Verdict {
    file: String,
    status: &'static str,
    error: Option<String>,
    findings: Vec<Finding>,
}

pub fn verify(paths: &[PathBuf], batch: &Batch, options: &Options, as_json: bool) -> ExitCode {
    let General { quiet, verbose, .. } = batch.general;
    let verdicts = Mutex::new(BTreeMap::new());
    let record = |path: &Path, status, error: Option<&Error>, findings| {
        let (file, error) =
            (path.to_string_lossy().into_owned(), error.map(|own| explained(own).to_string()));
        let mut verdicts = lock(&verdicts);
        verdicts.insert(path.to_owned(), Verdict { file, status, error, findings });
    };
    let status = batch.run(paths, |path| {
        let examples = if verbose { usize::MAX } else { verify::EXAMPLES };
        let mut verdict =
            Faults::watch(|| verify::verify(path, options, examples)).inspect_err(|error| {
                if error.kind() != Kind::NotElf || paths.iter().any(|named| named == path) {
                    record(path, "error", Some(error), Vec::new());
                }
            })?;
        verdict.findings.retain(|finding| !quiet || finding.severity == Severity::Fault);
        let status = match (verdict.is_checked(), verdict.is_faulty()) {
            (false, _) => "skipped",
            (true, true) => "faulty",
            (true, false) => "ok",
        };
        record(path, status, None, verdict.findings);
        Ok(verdict.report)
    });
    for path in paths {
        if let Err(error) = std::fs::metadata(path) {
            record(path, "error", Some(&Error::io("open", error)), Vec::new());
        }
    }

    let verdicts = verdicts.into_inner().unwrap_or_else(PoisonError::into_inner);
    if batch.recursive && verdicts.values().all(|verdict| verdict.status == "skipped") {
        say("warning: nothing was checked: no file has DWARF that needs an index");
    }
    let printed = print(|out| {
        if as_json {
            return write_json(
                &BTreeMap::from([("files", Vec::from_iter(verdicts.values()))]),
                out,
            );
        }
        verdicts.iter().try_for_each(|(path, verdict)| {
            verdict.findings.iter().try_for_each(|finding| {
                let more =
                    if finding.count() > finding.examples().len() { "; -v lists all" } else { "" };
                writeln!(out, "{}: {finding}{more}", Printable::path(path))
            })
        })
    });
    let is_faulty = verdicts.values().any(|verdict| verdict.status == "faulty");
    if is_faulty || status != ExitCode::SUCCESS { ExitCode::FAILURE } else { printed }
}

pub fn lookup(path: &Path, query: &OsStr, options: &Options, as_json: bool) -> Result<ExitCode> {
    let matches = crate::lookup(path, query.as_bytes(), options)?;
    let printed = print(|out| {
        if as_json {
            return write_json(
                &json!({ "matches": Vec::from_iter(matches.iter().map(match_json)) }),
                out,
            );
        }
        Match::distinct(&matches)
            .into_iter()
            .try_for_each(|(found, copies)| write_match(found, copies, out))
    });
    if matches.is_empty() {
        say(format_args!(
            "{}: nothing matches {}",
            Printable::path(path),
            Printable(query.as_bytes())
        ));
        return Ok(ExitCode::FAILURE);
    }
    Ok(printed)
}

fn write_match(found: &Match, copies: usize, out: &mut dyn Write) -> io::Result<()> {
    let (name, source) = (Printable(found.name()), Printable(found.source()));
    let declared = if found.is_declaration() { " declaration" } else { "" };
    write!(out, "{name}\t{}{declared}\t{}\t{source}\t", found.kind(), DwTag(found.tag()))?;
    write!(out, "{:#x}", found.die_offset())?;
    if (found.file, found.section) != ("main", ".debug_info") {
        write!(out, " in {} of the {} file", found.section, found.file)?;
    }
    let file = Printable(found.declared_in().unwrap_or(b"-"));
    let line = found.line().map(|line| format!(":{line}")).unwrap_or_default();
    let address = found.address().map_or("-".into(), |address| format!("{address:#x}"));
    writeln!(out, "\t{file}{line}\t{address}\t{copies}")
}

fn match_json(found: &Match) -> serde_json::Value {
    json!({
        "name": String::from_utf8_lossy(found.name()),
        "kind": found.kind(),
        "tag": DwTag(found.tag()).to_string(),
        "declaration": found.is_declaration(),
        "source": String::from_utf8_lossy(found.source()),
        "die_offset": found.die_offset(),
        "section": found.section,
        "file": found.file,
        "decl_file": found.declared_in().map(String::from_utf8_lossy),
        "decl_line": found.line(),
        "address": found.address().map(|address| format!("{address:#x}")),
    })
}

pub fn dump(path: &Path, as_json: bool) -> Result<ExitCode> {
    let sections = dump::Sections::open(path)?;
    let indexes = sections.read()?;
    Ok(print(|out| if as_json { write_json(&indexes, out) } else { indexes.write_text(out) }))
}

/// `named` is the file that led to the one at `path`.
pub fn stats(
    path: &Path,
    named: &Path,
    options: &Options,
    page: Option<&Path>,
    as_json: bool,
) -> Result<ExitCode> {
    let stats = stats::stats(path, options)?;
    let shown = if as_json && page.is_none() {
        ExitCode::SUCCESS
    } else {
        show(&stats.document(), page, &[path, named])?
    };
    Ok(if as_json && shown == ExitCode::SUCCESS {
        print(|out| write_json(&stats, out))
    } else {
        shown
    })
}

/// Prints the document, or writes it to `page`, which must be none of its `inputs`.
pub fn show(
    document: &Document,
    page: Option<&Path>,
    inputs: &[impl AsRef<Path>],
) -> Result<ExitCode> {
    let Some(page) = page else { return Ok(print(|out| document.write_text(out))) };
    let id = crate::elf::FileId::at;
    if inputs.iter().any(|input| id(input.as_ref()) == id(page)) {
        return Err(Error::refused("the report would overwrite the file that it describes"));
    }
    let mut bytes = Vec::new();
    html::write(document, &mut bytes)
        .and_then(|()| std::fs::write(page, bytes))
        .map_err(|error| Error::io("write", error).in_file(page))?;
    Ok(ExitCode::SUCCESS)
}

/// Does `work` on the file at `path` with the threads asked for, and reports its failure.
pub fn run(
    path: &Path,
    general: General,
    work: impl FnOnce() -> Result<ExitCode> + Send,
) -> ExitCode {
    let jobs = Jobs::claim(general.jobs);
    jobs::pool(jobs.threads).and_then(|pool| pool.install(|| Faults::watch(work))).unwrap_or_else(
        |error| {
            say(explained(&error.in_file(path)));
            ExitCode::FAILURE
        },
    )
}
