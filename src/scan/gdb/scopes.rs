//! Records where a unit's scopes lie, and which entries stand outside theirs.
//!
//! C++ defines `void A::f() {}` outside of `A`, and the definition's DIE only refers to the
//! declaration's. Such an entry is *out of line*. Its parent is the scope around the declaration,
//! which the walk may not have reached yet.

use std::ops::Range;

use crate::die::DieRef;
use crate::scan::entry::EntryId;

/// The search for a scope starts within this many bytes of the offset that is asked for.
const STRIDE: usize = 256;

/// The children of a DIE that has an entry.
struct Span {
    offsets: Range<u32>,
    entry: EntryId,
    /// The number of the span around it.
    outer: Option<u32>,
}

#[derive(Default)]
pub struct Scopes {
    /// In the order in which they start.
    spans: Vec<Span>,
    /// For each [`STRIDE`] of the unit, how many spans start before its end. The last strides, for
    /// which that is all of them, are left out.
    started: Vec<u32>,
    /// The innermost span that the walk is in.
    current: Option<u32>,
    /// Each entry that is out of line, in order, with its part of `origins`.
    pub out_of_line: Vec<(EntryId, Range<u32>)>,
    /// The DIEs that those entries refer to. The first of them to lie in a scope gives the parent.
    pub origins: Vec<DieRef>,
}

impl Scopes {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.started.clear();
        self.current = None;
        self.out_of_line.clear();
        self.origins.clear();
    }

    /// Whether no entry can have a parent, as is usual in C.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.out_of_line.is_empty()
    }

    /// The walk goes into the children of `entry`, which start at this offset.
    pub fn enter(&mut self, entry: EntryId, start: u32) {
        let number = self.spans.len() as u32;
        self.started.resize(start as usize / STRIDE, number);
        self.spans.push(Span { offsets: start..start, entry, outer: self.current.replace(number) });
    }

    pub fn leave(&mut self, end: u32) {
        if let Some(number) = self.current {
            let span = &mut self.spans[number as usize];
            (span.offsets.end, self.current) = (end, span.outer);
        }
    }

    /// Adds those of a `later` part of the unit, whose entries' ids have gained `shift`.
    pub fn append(&mut self, later: Scopes, shift: u32) {
        let (spans, origins) = (self.spans.len() as u32, self.origins.len() as u32);
        for Span { offsets, entry, outer } in later.spans {
            self.started.resize(offsets.start as usize / STRIDE, self.spans.len() as u32);
            let (entry, outer) = (EntryId(entry.0 + shift), outer.map(|outer| outer + spans));
            self.spans.push(Span { offsets, entry, outer });
        }
        let moved = |(id, own): (EntryId, Range<u32>)| {
            (EntryId(id.0 + shift), own.start + origins..own.end + origins)
        };
        self.out_of_line.extend(later.out_of_line.into_iter().map(moved));
        self.origins.extend(later.origins);
    }

    /// The entry of the innermost scope that holds `offset`.
    pub fn at(&self, offset: u32) -> Option<EntryId> {
        let started = self.started.get(offset as usize / STRIDE);
        let started = started.map_or(&self.spans[..], |&count| &self.spans[..count as usize]);
        let mut span = started.iter().rfind(|span| span.offsets.start <= offset)?;
        while span.offsets.end <= offset {
            span = &self.spans[span.outer? as usize];
        }
        Some(span.entry)
    }

    /// The DIEs that an entry refers to if it is out of line, and otherwise none.
    pub fn origins_of(&self, entry: EntryId) -> &[DieRef] {
        let range = self.range_of(entry).unwrap_or_default();
        &self.origins[range.start as usize..range.end as usize]
    }

    /// Says that the `last` entry is out of line if the `other` is, with the same origins.
    pub fn place_like(&mut self, last: EntryId, other: EntryId) {
        self.out_of_line.extend(self.range_of(other).map(|range| (last, range)));
    }

    fn range_of(&self, entry: EntryId) -> Option<Range<u32>> {
        let at = self.out_of_line.binary_search_by_key(&entry.0, |(id, _)| id.0).ok()?;
        Some(self.out_of_line[at].1.clone())
    }
}
