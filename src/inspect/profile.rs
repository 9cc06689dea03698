//! Reports how the name table's fields are used while files are indexed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::document::{Cell, Document, Look, Part, Row};
use crate::elf::Input;
use crate::error::Result;
use crate::table::profile::{self, Access, Population, Profile, Site};
use crate::table::{Component, Entry, Name};
use crate::{Options, pipeline};

pub fn document(paths: &[PathBuf], options: &Options) -> Result<Document> {
    let mut parts = Vec::new();
    for (number, path) in paths.iter().enumerate() {
        let index = || {
            let input = Input::open_to_inspect(path)?;
            pipeline::build(&input.elf, Some(path), options, |index| {
                index.sections.iter().try_for_each(|section| section.data.gather().map(drop))
            })
        };
        index().map_err(|error| error.in_file(path))?;
        let report = Report { name: &path.to_string_lossy(), number, profile: profile::take() };
        parts.extend([
            report.by_field(Access::Read),
            report.by_field(Access::Write),
            report.by_line(),
        ]);
    }
    let [entry, name, component] =
        [size_of::<Entry>(), size_of::<Name>(), size_of::<Component<'_>>()];
    let title = format!(
        "Fields of the name table: {entry} bytes in an entry, {name} in a name, {component} in a component"
    );
    Ok(Document { title, parts })
}

struct Report<'a> {
    name: &'a str,
    number: usize,
    profile: Profile,
}

impl Report<'_> {
    fn anchor(&self, field: &str, access: Access) -> String {
        format!("{}-{field}-{access:?}", self.number)
    }

    fn by_field(&self, access: Access) -> Part {
        let mut counts: BTreeMap<&str, BTreeMap<Population, u64>> = BTreeMap::new();
        for (site, count) in self.profile.accesses.iter().filter(|(site, _)| site.access == access)
        {
            *counts.entry(site.field).or_default().entry(site.population).or_default() += count;
        }
        let row = |(population, &records): (&Population, &u64)| {
            let cell = |(field, counts): (&&str, &BTreeMap<_, u64>)| {
                let value =
                    counts.get(population).map_or(0.0, |&count| count as f64 / records as f64);
                Cell { value, text: format!("{value:.2}"), link: Some(self.anchor(field, access)) }
            };
            let label = match population {
                Population::Entries(kind) => format!("{records} {} entries", kind.name()),
                Population::Names => format!("{records} names"),
                Population::Components => format!("{records} components"),
            };
            Row::new(label, counts.iter().map(cell))
        };
        Part {
            heading: format!("{}: {access:?}s per record", self.name),
            lead: "Far below 1, a field may belong in a side table. Near 1, it may not be needed. Far above, something walks the table too often.".into(),
            look: Look::Matrix,
            columns: ["Records"].iter().chain(counts.keys()).map(|&title| title.into()).collect(),
            rows: self.profile.populations.iter().map(row).collect(),
        }
    }

    fn by_line(&self) -> Part {
        let mut counts: BTreeMap<_, u64> = BTreeMap::new();
        for (&Site { field, access, location, .. }, count) in &self.profile.accesses {
            *counts.entry((field, access, location.file(), location.line())).or_default() += count;
        }
        let mut last = None;
        let rows = counts.into_iter().map(|((field, access, file, line), count)| {
            let label = format!("{field}, {access:?}, {file}:{line}: {}", source_line(file, line));
            let is_first = last.replace((field, access)) != Some((field, access));
            Row {
                anchor: is_first.then(|| self.anchor(field, access)),
                ..Row::new(label, [Cell::count(count)])
            }
        });
        let heading = format!("{}: source lines", self.name);
        Part::chart(&heading, "Where each field is used.", &["Field and line", "Accesses"], rows)
    }
}

/// A line of the checkout that this program was built from, if that is still there.
fn source_line(file: &str, line: u32) -> String {
    let source = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file));
    source.unwrap_or_default().lines().nth(line as usize - 1).unwrap_or_default().trim().into()
}
