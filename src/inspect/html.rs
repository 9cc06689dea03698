//! A document as one page that needs nothing else: no script, font or image.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::document::{Cell, Document, Look, Part};
use crate::error::Printable;

/// Text that stays text, between tags or in a quoted attribute.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(self.0.as_bytes()).to_string().chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            _ => c.fmt(f),
        })
    }
}

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let title = Escaped(&document.title);
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(out, "<title>{title}</title>\n<style>\n{}</style>", include_str!("report.css"))?;
    writeln!(out, "</head>\n<body>\n<h1>{title}</h1>\n<nav>")?;
    let parts = document.parts.iter().filter(|part| !part.rows.is_empty()).enumerate();
    for (number, part) in parts.clone() {
        writeln!(out, "<a href=\"#part-{number}\">{}</a>", Escaped(&part.heading))?;
    }
    writeln!(out, "</nav>")?;
    for (number, part) in parts {
        writeln!(out, "<h2 id=\"part-{number}\">{}</h2>", Escaped(&part.heading))?;
        writeln!(out, "<p>{}</p>", Escaped(&part.lead))?;
        write_table(part, out)?;
    }
    writeln!(out, "</body>\n</html>")
}

fn write_table(part: &Part, out: &mut dyn Write) -> io::Result<()> {
    let is_chart = part.look == Look::Chart;
    let drawn = part
        .rows
        .iter()
        .flat_map(|row| row.cells.iter().take(if is_chart { 1 } else { usize::MAX }));
    let largest = drawn.map(|cell| cell.value).fold(f64::MIN_POSITIVE, f64::max);

    let class = if is_chart { "chart" } else { "matrix" };
    write!(out, "<div class=\"{class}\"><table>\n<thead><tr>")?;
    for title in &part.columns {
        write!(out, "<th scope=\"col\"><span>{}</span></th>", Escaped(title))?;
    }
    writeln!(out, "{}</tr></thead>\n<tbody>", if is_chart { "<td></td>" } else { "" })?;
    for row in &part.rows {
        let id = row.anchor.as_ref().map(|anchor| format!(" id=\"{}\"", Escaped(anchor)));
        write!(
            out,
            "<tr{}><th scope=\"row\"><div>{}</div></th>",
            id.unwrap_or_default(),
            Escaped(&row.label)
        )?;
        for cell in &row.cells {
            // Counts span many orders of magnitude.
            write_cell(cell, (!is_chart).then(|| cell.value.ln_1p() / largest.ln_1p()), out)?;
        }
        if let Some(first) = row.cells.first().filter(|_| is_chart) {
            let width = 100.0 * first.value / largest;
            write!(out, "<td class=\"bar\"><div style=\"width:{width:.1}%\"></div></td>")?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</tbody>\n</table></div>")
}

fn write_cell(cell: &Cell, shade: Option<f64>, out: &mut dyn Write) -> io::Result<()> {
    match shade {
        Some(_) if cell.value == 0.0 => return write!(out, "<td></td>"),
        Some(shade) => write!(out, "<td style=\"--shade:{:.2}\">", shade * shade)?,
        None => write!(out, "<td>")?,
    }
    match &cell.link {
        Some(link) => {
            write!(out, "<a href=\"#{}\">{}</a></td>", Escaped(link), Escaped(&cell.text))
        }
        None => write!(out, "{}</td>", Escaped(&cell.text)),
    }
}
