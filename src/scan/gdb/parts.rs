//! Cuts a huge unit into parts, which threads walk side by side.
//!
//! A part is a run of the root's children. A child is never cut, so a program that has all of its
//! DIEs within one namespace gains nothing.

use std::ops::Range;

use rayon::prelude::*;

use crate::dwarf::Origin;
use crate::scan::classify::{FOR_GDB, Reader};

/// A smaller part would cost more to hand over than to walk.
const SMALLEST: usize = 128 << 10;

/// Whether the unit is more than one thread's share of the program.
pub fn is_huge(reader: &Reader<'_>) -> bool {
    let (Reader { program, unit, .. }, threads) = (reader, rayon::current_num_threads() as u64);
    unit.size as usize >= 4 * SMALLEST
        && program.fast_paths
        && unit.origin == Origin::Main
        && program.stream.is_none()
        && u64::from(unit.size) * threads > program.sections(Origin::Main).info.len() as u64
}

/// The result of `walk` for each part, in order. `None` if it has failed for any.
///
/// Each part but the last ends at a DIE that the walk must stop at, unless the unit is damaged.
pub fn map<T: Send>(
    reader: &Reader<'_>,
    walk: impl Fn(Range<usize>) -> Option<T> + Sync,
) -> Option<Vec<T>> {
    let end = reader.unit.size as usize;
    let size = SMALLEST.max(end / (8 * rayon::current_num_threads()));
    let part_from = |start: usize| {
        (start < end).then(|| start..cut(reader, start, start + size).unwrap_or(end))
    };
    // The first parts are walked while the others are still being found.
    let parts = std::iter::successors(part_from(reader.first_child()), |last| part_from(last.end));
    let walked = parts.par_bridge().map(|part| Some((part.start, walk(part)?)));
    let mut walked = walked.collect::<Option<Vec<_>>>()?;
    walked.sort_unstable_by_key(|&(start, _)| start);
    Some(walked.into_iter().map(|(_, found)| found).collect())
}

/// The first of the siblings from `at` on that the walk stops at, and that starts past `least`.
fn cut(reader: &Reader<'_>, mut at: usize, least: usize) -> Option<usize> {
    loop {
        at = reader.skip_siblings(at, FOR_GDB);
        let die = reader.next_die(&mut at).ok()??;
        if die.offset as usize > least && die.abbrev.marks.contains(FOR_GDB) {
            return Some(die.offset as usize);
        }
        at = reader.next_sibling(&die).ok()?;
    }
}
