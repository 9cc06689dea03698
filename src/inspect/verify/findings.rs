//! The findings of `verify`. There is one for each kind of fault, with a count and some examples.

use std::fmt::{self, Display};

use rayon::prelude::*;

use crate::compat::version::GdbRelease;
use crate::dwarf::{Program, UnitId};
use crate::error::Printable;
use crate::inspect::{source, text};
use crate::scan::UnitInfo;

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub enum Severity {
    /// A debugger gives a wrong answer, or the index is of no use.
    Fault,
    /// The index is right, but not of use to every debugger.
    Note,
}

/// One kind of fault in an index, or a note on it. It prints as a line, and one for each example.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(serde::Serialize))]
pub struct Finding {
    pub(crate) severity: Severity,
    label: &'static str,
    section: Option<&'static str>,
    message: String,
    count: usize,
    examples: Vec<Example>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(serde::Serialize))]
struct Example {
    subject: String,
    source: Option<String>,
}

impl Finding {
    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// A word for its kind, such as `missing` or `stale`. The manual lists them.
    pub fn label(&self) -> &str {
        self.label
    }

    /// What is wrong, and what a debugger does about it.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The number of cases, or zero if it concerns the index as a whole.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Some of the cases: each a name or an address, and the source file that it belongs to.
    pub fn examples(&self) -> impl ExactSizeIterator<Item = (&str, Option<&str>)> {
        self.examples.iter().map(|own| (&*own.subject, own.source.as_deref()))
    }

    pub(crate) fn fault(label: &'static str, message: impl Display) -> Finding {
        Finding {
            severity: Severity::Fault,
            label,
            section: None,
            message: message.to_string(),
            count: 0,
            examples: Vec::new(),
        }
    }

    pub(crate) fn note(label: &'static str, message: impl Display) -> Finding {
        Finding { severity: Severity::Note, ..Finding::fault(label, message) }
    }

    pub(crate) fn in_section(self, section: &'static str) -> Finding {
        Finding { section: Some(section), ..self }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.severity == Severity::Note {
            f.write_str("note: ")?;
        }
        write!(f, "{}: ", self.label)?;
        self.section.iter().try_for_each(|section| write!(f, "{section} "))?;
        write!(f, "{}", Printable(self.message.as_bytes()))?;
        if self.count != 0 {
            write!(f, " ({})", self.count)?;
        }
        for Example { subject, source } in &self.examples {
            f.write_str("\n    ")?;
            source.iter().try_for_each(|source| write!(f, "{}: ", Printable(source.as_bytes())))?;
            write!(f, "{}", Printable(subject.as_bytes()))?;
        }
        match self.count - self.examples.len() {
            0 => Ok(()),
            more => write!(f, "\n    and {more} more"),
        }
    }
}

/// Collects the findings on one section.
pub struct Log<'a> {
    pub program: &'a Program<'a>,
    pub info: &'a UnitInfo,
    pub section: &'static str,
    pub max_examples: usize,
    pub gdb_release: Option<GdbRelease>,
    pub findings: &'a mut Vec<Finding>,
}

impl Log<'_> {
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding.in_section(self.section));
    }

    /// Adds `finding` if it has any cases. The examples are the least of each unit in turn.
    pub fn add_cases<T: Ord + Send>(
        &mut self,
        finding: Finding,
        mut cases: Vec<(Option<UnitId>, T)>,
        describe: impl Fn(&T) -> String,
    ) {
        if cases.is_empty() {
            return;
        }
        cases.par_sort_unstable();
        let units = cases.chunk_by(|a, b| a.0 == b.0);
        let mut chosen: Vec<_> =
            units.flat_map(|cases| cases.iter().take(self.max_examples).enumerate()).collect();
        chosen.sort_by_key(|&(turn, _)| turn);
        chosen.truncate(self.max_examples);
        chosen.sort_by_key(|&(_, case)| case.0);
        let example = |(_, (unit, case)): (usize, &(Option<UnitId>, T))| Example {
            subject: describe(case),
            source: unit.map(|unit| text(&source(self.program, self.info, unit))),
        };
        let examples = chosen.into_iter().map(example).collect();
        self.add(Finding { count: cases.len(), examples, ..finding });
    }
}
