//! Works through many files within one budget of threads and memory, and reports on each.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use hashbrown::HashSet;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::General;
use super::console::{explained, say, take_details};
use super::follow;
use super::jobs::{self, Jobs};
use super::schedule::for_each_file;
use super::tree::{self, Found};
use crate::dwarf::Search;
use crate::elf::FileId;
use crate::error::{Error, Kind, Printable, Result, Retry};
use crate::util::sync::lock;
use crate::{Outcome, Report};

pub struct Batch {
    pub general: General,
    pub recursive: bool,
    /// Within another tool's build: a refusal is only a warning, and there are no notes.
    pub lenient: bool,
    /// What has been done to a file, as in "3 indexed".
    pub done: &'static str,
    /// Whether that is only what would be done.
    pub is_dry_run: bool,
    /// Whether a file can be as it was asked for already.
    pub may_keep: bool,
    /// Where to look for the debug file of a stripped file, so as to name it.
    pub debug_files: Option<Search>,
}

/// A file, and what became of it.
pub type Done = (PathBuf, Result<Report>);

struct Tally {
    /// Without the files that are no ELF files and were not named.
    results: Mutex<Vec<Done>>,
    /// Draws nothing unless standard error is a terminal.
    bar: ProgressBar,
}

impl Batch {
    pub fn new(general: General, done: &'static str) -> Batch {
        let (recursive, lenient, is_dry_run, may_keep, debug_files) = Default::default();
        Batch { general, recursive, lenient, done, is_dry_run, may_keep, debug_files }
    }

    pub fn run(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<Report> + Sync,
    ) -> ExitCode {
        self.run_for_results(paths, work).0
    }

    pub fn run_for_results(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<Report> + Sync,
    ) -> (ExitCode, Vec<Done>) {
        let jobs = Jobs::claim(self.general.jobs);
        let tree::Listing { mut files, errors } = tree::list(paths, self.recursive);
        let tally = Tally { results: Mutex::default(), bar: self.progress_bar(files.len()) };
        let (unreadable, count) = (errors.len(), files.len());
        for error in errors {
            self.fail(&tally, error.path().unwrap_or(Path::new("")).to_owned(), error);
        }

        files.sort_by_key(|file| Reverse(file.size));
        let work_on_all = || {
            let disturbed = Mutex::new(Vec::new());
            for_each_file(
                &files,
                |file| file.size,
                |file| match work(&file.path) {
                    Err(error) if error.retry() == Some(Retry::Alone) && count > 1 => {
                        lock(&disturbed).push(file)
                    }
                    result => self.report(&tally, file, result),
                },
            );
            // The file that was cut short may have been another thread's, so try these alone.
            lock(&disturbed).iter().for_each(|file| self.report(&tally, file, work(&file.path)));
        };
        match jobs::pool(jobs.threads) {
            Ok(pool) => {
                pool.install(work_on_all);
                // The process is about to end, and sooner if no thread is woken to end first.
                std::mem::forget(pool);
            }
            Err(error) => {
                files.iter().for_each(|file| self.report(&tally, file, Err(error.clone())))
            }
        }

        let on_terminal = !tally.bar.is_hidden();
        tally.bar.finish_and_clear();
        let mut results = std::mem::take(&mut *lock(&tally.results));
        credit_common_files(&mut results);
        if self.recursive
            && (on_terminal || self.general.verbose || self.is_dry_run && !self.general.quiet)
        {
            say(self.summary(&results, unreadable + count));
        }
        let has_failed =
            |(_, result): &Done| result.as_ref().is_err_and(|error| !self.forgives(error));
        (ExitCode::from(u8::from(results.iter().any(has_failed))), results)
    }

    fn summary(&self, results: &[Done], all: usize) -> String {
        let count = |outcome| {
            results
                .iter()
                .filter(|(_, own)| own.as_ref().ok().map(Report::outcome) == outcome)
                .count()
        };
        let [done, unchanged, failed] =
            [Some(Outcome::Written), Some(Outcome::Unchanged), None].map(count);
        let passed_over = all - done - unchanged - failed;
        let unchanged =
            if self.may_keep { format!(" {unchanged} unchanged,") } else { String::new() };
        format!("{done} {},{unchanged} {passed_over} passed over, {failed} failed", self.verb())
    }

    fn verb(&self) -> String {
        format!("{}{}", if self.is_dry_run { "would be " } else { "" }, self.done)
    }

    fn progress_bar(&self, files: usize) -> ProgressBar {
        if !self.recursive || self.general.quiet {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files");
        let bar = ProgressBar::new(files as u64).with_style(style.expect("the template is valid"));
        bar.tick();
        bar
    }

    fn report(&self, tally: &Tally, file: &Found, result: Result<Report>) {
        let (path, details) = (Printable::path(&file.path), take_details());
        tally.bar.inc(1);
        let say = |message: std::fmt::Arguments<'_>| tally.bar.suspend(|| say(message));
        let report = match result {
            Ok(report) => report,
            Err(error)
                if error.kind() == Kind::NotElf
                    && error.path().is_none()
                    && (!file.is_named || self.lenient) =>
            {
                return;
            }
            Err(error) => return self.fail(tally, file.path.clone(), error.in_file(&file.path)),
        };
        report.warnings().for_each(|warning| say(format_args!("{path}: warning: {warning}")));
        let outcome = report.outcome;
        lock(&tally.results).push((file.path.clone(), Ok(report)));

        let is_noted = file.is_named && !self.lenient;
        let (what, is_noted) = match outcome {
            Outcome::Written => (&*self.verb(), self.is_dry_run),
            Outcome::Unchanged => ("unchanged", self.is_dry_run && is_noted),
            // Its warning has said why.
            Outcome::Unindexable => return,
            Outcome::NoDwarf => ("no DWARF debug information, so nothing to do", is_noted),
            Outcome::Relocatable => {
                ("a relocatable file, which gets an index only with --relocatable", is_noted)
            }
        };
        if self.general.verbose || is_noted && !self.general.quiet {
            let search = self.debug_files.as_ref().filter(|_| outcome == Outcome::NoDwarf);
            match search.and_then(|search| follow::debug_file(&file.path, search)) {
                Some(found) => say(format_args!(
                    "{path}: its DWARF is in {}; index that file, or use dwindex gdb",
                    Printable::path(&found)
                )),
                None => say(format_args!("{path}: {what}{details}")),
            }
        }
    }

    fn fail(&self, tally: &Tally, path: PathBuf, error: Error) {
        let lead = if self.forgives(&error) { "warning: not indexed: " } else { "" };
        tally.bar.suspend(|| say(format_args!("{lead}{}", explained(&error))));
        lock(&tally.results).push((path, Err(error)));
    }

    fn forgives(&self, error: &Error) -> bool {
        self.lenient && error.kind() != Kind::Io
    }
}

/// A dwz common file has often been indexed along with another before its own turn comes.
fn credit_common_files(results: &mut [Done]) {
    let written: HashSet<FileId> =
        results.iter().filter_map(|(_, own)| own.as_ref().ok()?.also_written).collect();
    for (path, result) in results.iter_mut().filter(|_| !written.is_empty()) {
        if let Ok(report) = result
            && FileId::at(path).is_some_and(|id| written.contains(&id))
        {
            report.outcome = Outcome::Written;
        }
    }
}
