//! The inlined copies of functions in one unit, which can outnumber all else in `.debug_names`.
//!
//! The copies of one name differ only in their offsets. So each such *series* gets one entry, for
//! its first copy, and the offsets of all are kept here at four bytes each.

use crate::error::{Result, refuse};
use crate::limits::MAX_ENTRIES;
use crate::util::group::Members;

/// A series is known by the offset of its first copy, and by whether its name is a linkage name.
type Key = (u32, bool);

pub struct InlinedCopies {
    /// In order.
    keys: Vec<Key>,
    offsets: Members<u32>,
}

impl InlinedCopies {
    /// The offsets of the series whose entry is for the DIE at `first`, in order.
    pub fn offsets(&self, first: u32, is_linkage_name: bool) -> &[u32] {
        self.offsets.of(self.keys.partition_point(|&key| key < (first, is_linkage_name)) as u32)
    }
}

/// The number of a series.
#[derive(Clone, Copy)]
pub struct Series(u32);

/// Collects the copies in the order of their DIEs.
#[derive(Default)]
pub struct Collector {
    keys: Vec<Key>,
    /// For each copy, its series and its offset.
    series: Vec<u32>,
    offsets: Vec<u32>,
}

impl Collector {
    pub fn start(&mut self, first: u32, is_linkage_name: bool) -> Series {
        self.keys.push((first, is_linkage_name));
        Series(self.keys.len() as u32 - 1)
    }

    pub fn add(&mut self, series: Series, offset: u32) {
        self.series.push(series.0);
        self.offsets.push(offset);
    }

    pub fn finish(self) -> Result<Option<InlinedCopies>> {
        let Collector { keys, series, offsets } = self;
        if offsets.len() > MAX_ENTRIES {
            refuse!("one unit's inlined copies are past the limit of {MAX_ENTRIES}");
        }
        let offsets = Members::new(&offsets, &series, keys.len());
        Ok((!keys.is_empty()).then_some(InlinedCopies { keys, offsets }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_copies_come_back_by_series() {
        let mut collector = Collector::default();
        let [a, b, c] =
            [(20, false), (20, true), (30, false)].map(|(at, is)| collector.start(at, is));
        for (series, offset) in [(a, 20), (b, 20), (c, 30), (a, 40), (a, 50)] {
            collector.add(series, offset);
        }
        let copies = collector.finish().unwrap().unwrap();
        assert_eq!(copies.offsets(20, false), [20, 40, 50]);
        assert_eq!((copies.offsets(20, true), copies.offsets(30, false)), (&[20][..], &[30][..]));
        assert!(Collector::default().finish().unwrap().is_none());
    }
}
