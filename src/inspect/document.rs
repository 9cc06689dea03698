//! A report as a few tables of numbers, and its form as text. `html` gives it another.

use std::io::{self, Write};

use crate::error::Printable;

pub struct Document {
    pub title: String,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub heading: String,
    /// How to read it.
    pub lead: String,
    pub look: Look,
    /// What the rows' labels are, and then the title of each cell.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// A bar for each row's first cell.
    Chart,
    /// Many columns of one measure, shaded by it. Most cells may be empty.
    Matrix,
}

#[derive(Default)]
pub struct Row {
    pub label: String,
    pub cells: Vec<Cell>,
    /// What a [`Cell::link`] may call it, as in the field profile. Never text from a user's file.
    pub anchor: Option<String>,
}

#[derive(Default)]
pub struct Cell {
    pub value: f64,
    pub text: String,
    pub link: Option<String>,
}

impl Part {
    pub fn chart(
        heading: &str,
        lead: &str,
        columns: &[&str],
        rows: impl Iterator<Item = Row>,
    ) -> Part {
        Part {
            heading: heading.into(),
            lead: lead.into(),
            look: Look::Chart,
            columns: columns.iter().map(|&column| column.into()).collect(),
            rows: rows.collect(),
        }
    }
}

impl Row {
    pub fn new(label: impl ToString, cells: impl IntoIterator<Item = Cell>) -> Row {
        Row { label: label.to_string(), cells: cells.into_iter().collect(), anchor: None }
    }
}

impl Cell {
    pub fn count(count: u64) -> Cell {
        Cell { value: count as f64, text: indicatif::HumanCount(count).to_string(), link: None }
    }

    pub fn share(part: u64, whole: u64) -> Cell {
        let value = 100.0 * part as f64 / whole.max(1) as f64;
        Cell { value, text: format!("{value:.1}%"), link: None }
    }
}

impl Document {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", Printable(self.title.as_bytes()))?;
        for part in self.parts.iter().filter(|part| !part.rows.is_empty()) {
            writeln!(out, "\n{}\n{}", Printable(part.heading.as_bytes()), part.lead)?;
            match part.look {
                Look::Chart => part.write_columns(out)?,
                Look::Matrix => part.write_lists(out)?,
            }
        }
        Ok(())
    }
}

impl Part {
    /// The label comes last, because a name can be of any length.
    fn write_columns(&self, out: &mut dyn Write) -> io::Result<()> {
        let titles = (&self.columns[0], self.columns[1..].iter().collect::<Vec<_>>());
        let rows =
            self.rows.iter().map(|row| (&row.label, row.cells.iter().map(|c| &c.text).collect()));
        let lines: Vec<_> = [titles].into_iter().chain(rows).collect();
        let width = |at: usize| lines.iter().map(|(_, cells)| cells[at].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len() - 1).map(width).collect();
        for (label, cells) in &lines {
            cells
                .iter()
                .zip(&widths)
                .try_for_each(|(text, width)| write!(out, "  {text:>width$}"))?;
            writeln!(out, "  {}", Printable(label.as_bytes()))?;
        }
        Ok(())
    }

    /// A matrix is too wide for a terminal, so each row lists the cells that it has.
    fn write_lists(&self, out: &mut dyn Write) -> io::Result<()> {
        for row in &self.rows {
            let cells =
                self.columns[1..].iter().zip(&row.cells).filter(|(_, cell)| cell.value != 0.0);
            let cells: Vec<_> =
                cells.map(|(title, cell)| format!("{title} {}", cell.text)).collect();
            writeln!(out, "  {}: {}", Printable(row.label.as_bytes()), cells.join("; "))?;
        }
        Ok(())
    }
}
