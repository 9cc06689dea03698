//! Works through many files within one budget of threads and memory, and reports on each.
//!
//! Each lane takes one file at a time, on a thread pool of its own. With one pool for all, a
//! thread that holds one file's lock could pick up work that waits for that very lock.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

use super::args::General;
use super::console::{say, take_details};
use super::jobs::{self, Jobs};
use super::tree::{self, Found};
use crate::error::{Error, Kind, Printable, Result};
use crate::util::sync::lock;
use crate::{Outcome, Report};

/// The sizes of the files in hand add up to no more than this, unless there is only one.
const BYTES_IN_FLIGHT: u64 = 1 << 30;

pub struct Batch {
    pub general: General,
    pub recursive: bool,
    /// Within another tool's build: a refusal is only a warning, and there are no notes.
    pub lenient: bool,
    /// What has been done to a file, as in "3 indexed".
    pub done: &'static str,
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
        Batch { general, recursive: false, lenient: false, done }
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
        let lanes = jobs.threads.min(files.len());
        let (next, gate) = (AtomicUsize::new(0), Gate::default());
        let lane = |number: usize| {
            let pool = jobs::pool((jobs.threads + lanes - 1 - number) / lanes);
            while let Some(file) = files.get(next.fetch_add(1, Relaxed)) {
                let attempt = |size| {
                    gate.pass(size, || {
                        pool.as_ref().map_err(Error::clone)?.install(|| work(&file.path))
                    })
                };
                let result = attempt(file.size).or_else(|error| match error.kind() {
                    // The file that was cut short may have been another lane's, so try it alone.
                    Kind::Disturbed => attempt(BYTES_IN_FLIGHT),
                    _ => Err(error),
                });
                self.report(&tally, file, result);
                tally.bar.inc(1);
            }
            // The process is about to end, and sooner if no thread is woken to end first.
            std::mem::forget(pool);
        };
        std::thread::scope(|scope| {
            for number in 1..lanes {
                // If the system has no thread to give, the other lanes do the work.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || lane(number));
            }
            (lanes != 0).then(|| lane(0));
        });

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
            say(format_args!("{path}: {what}{details}"));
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

/// Makes a lane wait while the others have too many bytes in hand.
#[derive(Default)]
struct Gate {
    in_flight: Mutex<u64>,
    freed: Condvar,
}

impl Gate {
    fn pass<T>(&self, size: u64, work: impl FnOnce() -> T) -> T {
        let is_full = |in_flight: &mut u64| *in_flight != 0 && *in_flight + size > BYTES_IN_FLIGHT;
        let waited = self.freed.wait_while(lock(&self.in_flight), is_full);
        *waited.unwrap_or_else(PoisonError::into_inner) += size;
        let result = work();
        *lock(&self.in_flight) -= size;
        self.freed.notify_all();
        result
    }
}
