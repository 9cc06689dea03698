//! What a run did to one file.

use std::fmt;
use std::time::{Duration, Instant};

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The file was changed.
    Written,
    /// The file was already as asked, and was not touched.
    Unchanged,
    /// The file has no DWARF to index.
    NoDwarf,
    /// The file is an object file or a kernel module: see [`Options::relocatable`].
    ///
    /// [`Options::relocatable`]: crate::Options::relocatable
    Relocatable,
    /// The file is sound, but no index would be right for it. A warning says why.
    Unindexable,
}

/// The result of a run that did not fail.
#[derive(Debug)]
pub struct Report {
    pub(crate) outcome: Outcome,
    pub(crate) warnings: Vec<String>,
    pub(crate) measures: Measures,
}

impl Report {
    pub(crate) fn new(outcome: Outcome) -> Report {
        Report { outcome, warnings: Vec::new(), measures: Measures::start() }
    }

    /// What happened to the file.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// What the user should know, such as that gdb will not use the index yet.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }
}

/// Counts, and the time of each stage, for `-v`.
#[derive(Debug)]
pub(crate) struct Measures {
    counts: Vec<(&'static str, usize)>,
    stages: Vec<(&'static str, Duration)>,
    stage_start: Instant,
}

impl Measures {
    pub(crate) fn start() -> Measures {
        Measures { counts: Vec::new(), stages: Vec::new(), stage_start: Instant::now() }
    }

    pub(crate) fn count(&mut self, what: &'static str, count: usize) {
        self.counts.push((what, count));
    }

    pub(crate) fn end_stage(&mut self, stage: &'static str) {
        let now = Instant::now();
        self.stages.push((stage, now - std::mem::replace(&mut self.stage_start, now)));
    }
}

impl fmt::Display for Measures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts.iter().try_for_each(|(what, count)| write!(f, ", {count} {what}"))?;
        for (at, (stage, time)) in self.stages.iter().enumerate() {
            write!(
                f,
                "{} {stage} {:.1} ms",
                if at == 0 { ';' } else { ',' },
                time.as_secs_f64() * 1e3
            )?;
        }
        Ok(())
    }
}
