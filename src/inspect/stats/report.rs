//! Arranges the results of `stats` as a document, for the terminal or for a web page.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gimli::DwAt;
use indicatif::HumanCount;

use super::index::IndexStats;
use super::{Stats, TOP, TagStats};
use crate::inspect::document::{Cell, Document, Look, Part, Row};
use crate::scan::Tally;

/// The rows and the columns of the table of tag by attribute. DWARF defines fewer than this.
const MATRIX_SIDE: usize = 256;

impl Stats {
    pub fn document(&self) -> Document {
        let mut parts = vec![
            self.by_section(),
            self.by_unit(),
            self.by_tag(),
            self.by_attribute(),
            self.by_effort(),
            self.by_type(),
        ];
        parts.extend(self.indexes.iter().flat_map(index_parts));
        parts.push(self.by_wait());
        Document { title: format!("Debug information in {}", self.file), parts }
    }

    fn by_section(&self) -> Part {
        let rows = self.sections.iter().map(|section| {
            let sizes = [section.uncompressed_bytes, section.bytes].map(Cell::count);
            Row::new(
                &section.name,
                sizes.into_iter().chain([Cell::share(section.bytes, self.bytes)]),
            )
        });
        let lead = format!("The file has {} bytes.", HumanCount(self.bytes));
        Part::chart("Sections", &lead, &["Section", "Bytes", "In the file", "Of the file"], rows)
    }

    fn by_unit(&self) -> Part {
        let total = self.units.iter().map(|unit| unit.bytes).sum();
        let rows = self.units.iter().take(TOP).map(|unit| {
            let share = Cell::share(unit.bytes, total);
            Row::new(&unit.source, [Cell::count(unit.bytes), share, Cell::count(unit.dies)])
        });
        let lead = format!(
            "The largest of {}. A debugger loads a whole unit to see one thing in it.",
            HumanCount(self.units.len() as u64)
        );
        Part::chart("Units", &lead, &["Source file", "Bytes", "Share", "DIEs"], rows)
    }

    fn tally_row(&self, label: impl ToString, Tally { dies, bytes }: Tally) -> Row {
        let total = self.tags.iter().map(|tag| tag.tally.bytes).sum();
        Row::new(label, [Cell::count(bytes), Cell::share(bytes, total), Cell::count(dies)])
    }

    fn by_tag(&self) -> Part {
        let rows =
            self.tags.iter().take(MATRIX_SIDE).map(|tag| self.tally_row(tag.tag.0, tag.tally));
        let lead = "The bytes of each kind of DIE, without its children.";
        Part::chart("DIEs by tag", lead, &["Tag", "Bytes", "Share", "DIEs"], rows)
    }

    fn by_attribute(&self) -> Part {
        let mut totals: BTreeMap<DwAt, u64> = BTreeMap::new();
        for own in self.tags.iter().flat_map(|tag| &tag.attributes) {
            *totals.entry(own.attribute.0).or_default() += own.dies;
        }
        let mut columns: Vec<DwAt> = totals.keys().copied().collect();
        columns.sort_by_key(|attribute| Reverse(totals[attribute]));
        columns.truncate(MATRIX_SIDE);
        let row = |tag: &TagStats| {
            let dies: BTreeMap<_, _> =
                tag.attributes.iter().map(|own| (own.attribute.0, own.dies)).collect();
            Row::new(tag.tag.0, columns.iter().map(|at| Cell::count(*dies.get(at).unwrap_or(&0))))
        };
        Part {
            heading: "Tag by attribute".into(),
            lead: "The number of DIEs of each tag that have each attribute.".into(),
            look: Look::Matrix,
            columns: ["Tag".into()]
                .into_iter()
                .chain(columns.iter().map(DwAt::to_string))
                .collect(),
            rows: self.tags.iter().take(MATRIX_SIDE).map(row).collect(),
        }
    }

    fn by_effort(&self) -> Part {
        let rows = [
            self.tally_row("Read, since they have names to index", self.scan.indexed),
            self.tally_row("Stepped over one by one", self.scan.stepped_over),
            self.tally_row("Jumped over by a sibling link", self.scan.jumped_over),
        ];
        let lead = "Without an index, a debugger makes this scan at every start.";
        Part::chart(
            "What a scan can skip",
            lead,
            &["DIEs", "Bytes", "Share", "Number"],
            rows.into_iter(),
        )
    }

    fn by_type(&self) -> Part {
        let rows = self.repeated_types.iter();
        let rows = rows.map(|own| {
            Row::new(&own.name, [own.bytes, own.copies, own.definitions].map(Cell::count))
        });
        let lead = "Each unit describes its types again. dwz or -fdebug-types-section would keep one copy.";
        Part::chart("Most repeated types", lead, &["Type", "Bytes", "Copies", "Distinct"], rows)
    }

    fn by_wait(&self) -> Part {
        let rows = self.waits.iter();
        let rows =
            rows.map(|own| Row::new(own.advice, [own.milliseconds, own.bytes].map(Cell::count)));
        let lead = "The longest wait comes first. The times are rough estimates from the bytes.";
        let columns = ["The wait, and what you can change", "Milliseconds", "Bytes"];
        Part::chart("What gdb will wait for", lead, &columns, rows)
    }
}

fn index_parts(index: &IndexStats) -> [Part; 3] {
    let shares = |counts: &BTreeMap<&str, u64>| {
        let total = counts.values().sum();
        let row =
            |(label, &count)| Row::new(label, [Cell::count(count), Cell::share(count, total)]);
        counts.iter().map(row).collect::<Vec<_>>().into_iter()
    };
    let heading = |what| format!("{}: {what}", index.section);
    let whose =
        if index.in_file { "The index has" } else { "The file has no index. One would have" };
    let size = format!(
        "{whose} {} names with {} entries.",
        HumanCount(index.names),
        HumanCount(index.entries)
    );
    let most_listed =
        index.most_listed.iter().map(|own| Row::new(&own.name, [Cell::count(own.entries)]));
    [
        Part::chart(&heading("areas"), &size, &["Area", "Bytes", "Share"], shares(&index.areas)),
        Part::chart(
            &heading("entries by kind"),
            "gdb 18 reads every entry as it starts.",
            &["Kind", "Entries", "Share"],
            shares(&index.kinds),
        ),
        Part::chart(
            &heading("most listed names"),
            "A search for one of these may load a unit for each entry.",
            &["Name", "Entries"],
            most_listed,
        ),
    ]
}
