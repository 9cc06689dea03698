//! Inlined copies, which can outnumber all else in `.debug_names`.
//!
//! A unit's copies of one pooled name differ only in their offsets. So they get a single entry, marked
//! [`Flags::INLINED`](super::Flags::INLINED), and the offsets go past the name table to the writer.

use super::entry::{DieRef, Entry, EntryId};
use crate::dwarf::UnitId;
use crate::error::{Result, refuse};
use crate::limits::MAX_ENTRIES;
use crate::util::prefetch::prefetch;

/// The copies that one entry stands for, while their unit is walked.
#[derive(Clone, Copy)]
pub struct Series(u32);

/// Collects one unit's copies.
#[derive(Default)]
pub struct Collector {
    /// For each series, its entry and its length.
    series: Vec<(EntryId, u32)>,
    copies: Vec<(Series, u32)>,
}

/// One unit's series, each as its length and then its offsets in order.
#[derive(Clone, Default)]
pub struct Offsets(Vec<u32>);

/// The offsets of all copies, by the unit that holds them.
pub struct InlinedCopies(Vec<Offsets>);

impl Collector {
    pub fn start(&mut self, entry: EntryId) -> Series {
        self.series.push((entry, 0));
        Series(self.series.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn add(&mut self, series: Series, offset: u32) {
        self.series[series.0 as usize].1 += 1;
        self.copies.push((series, offset));
    }

    /// Points each series' entry at its offsets, and starts afresh.
    pub fn finish(&mut self, entries: &mut [Entry]) -> Result<Option<Offsets>> {
        if self.copies.is_empty() {
            return Ok(None);
        } else if self.copies.len() > MAX_ENTRIES {
            refuse!("one unit's inlined copies are past the limit of {MAX_ENTRIES}");
        }
        let (mut words, mut start) = (vec![0; self.series.len() + self.copies.len()], 0);
        let mut next = Vec::with_capacity(self.series.len());
        for (entry, length) in self.series.drain(..) {
            // Inverted, so that the entry comes after those of real DIEs.
            (entries[entry.index()].die.offset, words[start]) = (!(start as u32), length);
            next.push(start + 1);
            start += 1 + length as usize;
        }
        for (Series(series), offset) in self.copies.drain(..) {
            words[next[series as usize]] = offset;
            next[series as usize] += 1;
        }
        Ok(Some(Offsets(words)))
    }
}

impl InlinedCopies {
    pub(super) fn new(units: impl Iterator<Item = (UnitId, Offsets)>) -> InlinedCopies {
        let mut by_unit = Vec::new();
        for (unit, offsets) in units {
            by_unit.resize(by_unit.len().max(unit.index() + 1), Offsets::default());
            by_unit[unit.index()] = offsets;
        }
        InlinedCopies(by_unit)
    }

    /// The offsets behind the `die` of an entry that stands for copies.
    #[inline]
    pub fn offsets(&self, die: DieRef) -> &[u32] {
        let series = &self.0[die.unit.index()].0[!die.offset as usize..];
        &series[1..][..series[0] as usize]
    }

    #[inline]
    pub fn prefetch(&self, die: DieRef) {
        prefetch(&self.0[die.unit.index()].0, !die.offset as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Flags, Text};
    use super::*;
    use crate::names::Style;

    #[test]
    fn interleaved_copies_come_back_by_series() {
        let unit = UnitId(2);
        let mut entries = [Entry {
            name: Text::Main(0),
            style: Style::Ada,
            parent: None,
            tag: gimli::DW_TAG_inlined_subroutine,
            flags: Flags::INLINED,
            unit,
            die: DieRef { unit, offset: 11 },
            definition: 0,
        }; 3];
        let mut collector = Collector::default();
        let [first, second] = [2, 0].map(|entry| collector.start(EntryId(entry)));
        for (series, offset) in [(first, 20), (second, 30), (first, 40), (first, 50)] {
            collector.add(series, offset);
        }
        let offsets = collector.finish(&mut entries).unwrap().unwrap();
        let copies = InlinedCopies::new([(unit, offsets)].into_iter());
        assert_eq!(copies.offsets(entries[2].die), [20, 40, 50]);
        assert_eq!(copies.offsets(entries[0].die), [30]);
        assert_eq!(entries[1].die.offset, 11);
        assert!(collector.finish(&mut entries).unwrap().is_none());
    }
}
