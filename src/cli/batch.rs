//! Works through many files within one budget of threads and memory, and reports on each.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressStyle};

use super::args::General;
use super::console::{say, take_details};
use super::follow;
use super::jobs::{self, Jobs};
use super::schedule::for_each_file;
use super::tree::{self, Found};
use crate::dwarf::Search;
use crate::error::{Error, Kind, Printable, Result};
use crate::util::sync::lock;
use crate::{Outcome, Report};

pub struct Batch {
    pub general: General,
    pub recursive: bool,
    /// Within another tool's build: a refusal is only a warning, and there are no notes.
    pub lenient: bool,
    /// What has been done to a file, as in "3 indexed".
    pub done: &'static str,
    /// Where to look for the debug file of a stripped file, so as to name it.
    pub debug_files: Option<Search>,
}

struct Tally {
    done: AtomicUsize,
    passed_over: AtomicUsize,
    failed: AtomicUsize,
    /// Draws nothing unless standard error is a terminal.
    bar: ProgressBar,
}

impl Batch {
    pub fn new(general: General, done: &'static str) -> Batch {
        Batch { general, recursive: false, lenient: false, done, debug_files: None }
    }

    pub fn run(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<Report> + Sync,
    ) -> ExitCode {
        let jobs = Jobs::claim(self.general.jobs);
        let tree::Listing { mut files, errors } = tree::list(paths, self.recursive);
        let tally = Tally {
            done: 0.into(),
            passed_over: 0.into(),
            failed: 0.into(),
            bar: self.progress_bar(files.len()),
        };
        errors.iter().for_each(|error| self.fail(&tally, error));

        files.sort_by_key(|file| Reverse(file.size));
        let work_on_all = || {
            let disturbed = Mutex::new(Vec::new());
            for_each_file(
                &files,
                |file| file.size,
                |file| match work(&file.path) {
                    Err(error) if error.kind() == Kind::Disturbed => lock(&disturbed).push(file),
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
            Err(error) => self.fail(&tally, &error),
        }

        let on_terminal = !tally.bar.is_hidden();
        tally.bar.finish_and_clear();
        let [done, passed_over, failed] =
            [tally.done, tally.passed_over, tally.failed].map(AtomicUsize::into_inner);
        if self.recursive && (on_terminal || self.general.verbose) {
            say(format_args!("{done} {}, {passed_over} passed over, {failed} failed", self.done));
        }
        ExitCode::from(u8::from(failed != 0))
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
                    && !error.names_a_file()
                    && (!file.is_named || self.lenient) =>
            {
                tally.passed_over.fetch_add(1, Relaxed);
                return;
            }
            Err(error) => return self.fail(tally, &error.in_file(&file.path)),
        };
        report.warnings().for_each(|warning| say(format_args!("{path}: warning: {warning}")));
        let (what, is_note) = match report.outcome {
            Outcome::Written => (self.done, false),
            Outcome::Unchanged => ("unchanged", false),
            Outcome::Unindexable => {
                // Its warning has said why.
                tally.passed_over.fetch_add(1, Relaxed);
                return;
            }
            Outcome::NoDwarf => ("no DWARF debug information, so nothing to do", true),
            Outcome::Relocatable => {
                ("a relocatable file, which gets an index only with --relocatable", true)
            }
        };
        if is_note { &tally.passed_over } else { &tally.done }.fetch_add(1, Relaxed);
        if self.general.verbose || is_note && file.is_named && !self.general.quiet && !self.lenient
        {
            let search = self.debug_files.as_ref().filter(|_| report.outcome == Outcome::NoDwarf);
            match search.and_then(|search| follow::debug_file(&file.path, search)) {
                Some(found) => say(format_args!(
                    "{path}: its DWARF is in {}; index that file, or use dwindex gdb",
                    Printable::path(&found)
                )),
                None => say(format_args!("{path}: {what}{details}")),
            }
        }
    }

    fn fail(&self, tally: &Tally, error: &Error) {
        if self.lenient && error.kind() != Kind::Io {
            return say(format_args!("warning: not indexed: {error}"));
        }
        tally.failed.fetch_add(1, Relaxed);
        tally.bar.suspend(|| say(error));
    }
}
