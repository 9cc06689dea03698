//! Decides which unit each address belongs to, for the index's table of addresses.
//!
//! Each unit *claims* some ranges, in `.debug_aranges` or in its DIEs. Claims overlap when the
//! linker folds equal functions, and they start at zero when it discards one. In firmware the
//! program itself starts at zero, and discarded functions then cover its code. Newer releases of
//! gdb reject an index whose ranges overlap or lie in no section, so each byte goes to one unit:
//! the first that claims it.

mod sweep;

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use self::sweep::{Run, sweep};
use crate::dwarf::{AddressSpace, UnitId, UnitRanges};
use crate::scan::UnitInfo;
use crate::util::pieces::starts;

pub type Claim = (UnitId, Range<u64>);

/// The most claims in a run, so that threads can share out those of one huge unit.
const RUN: usize = 4096;

/// Ranges, each with the first unit to claim it. They are sorted and disjoint, except for
/// [`as_gdb_writes`].
///
/// A program can have a range for each variable. Most stay as their unit stated them, and are only
/// borrowed.
pub struct AddressMap<'c> {
    units: Vec<UnitId>,
    /// Beside `units`, each one [normalized](normalize).
    lists: Vec<Cow<'c, [Range<u64>]>>,
    runs: Vec<Run>,
    /// The number of claims before each run, and that of all.
    starts: Vec<usize>,
}

/// A unit, and some [normalized](normalize) ranges that it claims.
type List<'c> = (UnitId, Cow<'c, [Range<u64>]>);

/// The claims within these `sections` of the program, without those of discarded functions. As in
/// gdb without an index, what DIEs say comes before what `.debug_aranges` says.
pub fn address_map<'f>(
    info: &'f UnitInfo,
    space: &AddressSpace,
    sections: &[Range<u64>],
) -> AddressMap<'f> {
    let mut lists = lists(all_claims(info), false);
    lists.extend(claim_on_zero(info, space).map(|(unit, range)| (unit, vec![range].into())));
    clipped(lists, sections)
}

/// What gdb makes of `.debug_aranges`, if the sets that it lacks are appended.
pub fn with_aranges_first<'f>(info: &'f UnitInfo, space: &AddressSpace) -> AddressMap<'f> {
    let claims = info.aranges.sets.iter().chain(&info.from_dies);
    clipped(lists(claims, space.starts_at_zero()), &space.allocated)
}

/// What gdb 18.1 writes: each source resolved by itself, and nothing clipped.
pub fn as_gdb_writes<'f>(info: &'f UnitInfo, space: &AddressSpace) -> AddressMap<'f> {
    let zero_is_real = space.starts_at_zero();
    first_claims(&info.from_dies, zero_is_real).then(lists(&info.aranges.sets, zero_is_real), &[])
}

/// Gives each byte to the first claim on it.
pub fn first_claims(claims: &[UnitRanges], zero_is_real: bool) -> AddressMap<'_> {
    AddressMap::empty().then(lists(claims, zero_is_real), &[])
}

/// No unit has two lists: its DIEs are asked only if it has no set.
pub fn all_claims(info: &UnitInfo) -> impl Iterator<Item = &UnitRanges> + Clone {
    info.from_dies.iter().chain(&info.aranges.sets)
}

/// Of the claims that start at zero, the one whose function is really there. That overlaps no other
/// code, and as a rule has a symbol of its size.
fn claim_on_zero(info: &UnitInfo, space: &AddressSpace) -> Option<Claim> {
    if space.is_vacant_at_zero() {
        return None;
    }
    let ranges = all_claims(info).flat_map(|own| own.ranges.iter().map(|range| (own.unit, range)));
    let ranges = ranges.filter(|(_, range)| !range.is_empty());
    let starts = ranges.clone().map(|(_, range)| range.start);
    let next_start = starts.filter(|&start| start != 0).min().unwrap_or(u64::MAX);
    let from_zero = ranges.filter(|(_, range)| range.start == 0);
    let (unit, range) =
        from_zero.min_by_key(|(_, range)| (range.end > next_start, !space.is_kept(range)))?;
    Some((unit, range.clone()))
}

fn lists<'c>(
    claims: impl IntoIterator<Item = &'c UnitRanges>,
    zero_is_real: bool,
) -> Vec<List<'c>> {
    let claims = Vec::from_iter(claims).into_par_iter();
    claims.map(|own| (own.unit, normalize(&own.ranges, zero_is_real))).collect()
}

/// Gives each byte of the `sections` to the first list that has it.
fn clipped<'c>(lists: Vec<List<'c>>, sections: &[Range<u64>]) -> AddressMap<'c> {
    let (mut gaps, mut end) = (Vec::new(), 0);
    for section in normalize(sections, true).iter() {
        gaps.push(std::mem::replace(&mut end, section.end)..section.start);
    }
    gaps.push(end..u64::MAX);
    AddressMap::empty().then(lists, &normalize(&gaps, true))
}

/// The same bytes, as sorted ranges that are not empty and do not touch.
pub fn normalize(ranges: &[Range<u64>], zero_is_real: bool) -> Cow<'_, [Range<u64>]> {
    let counts = |range: &Range<u64>| !range.is_empty() && (range.start != 0 || zero_is_real);
    if ranges.first().is_none_or(counts)
        && ranges.array_windows().all(|[range, next]| range.end < next.start && counts(next))
    {
        return ranges.into();
    }
    let mut ranges = ranges.to_vec();
    ranges.retain(counts);
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, range| {
        let touches = next.start <= range.end;
        range.end = if touches { range.end.max(next.end) } else { range.end };
        touches
    });
    ranges.into()
}

impl<'c> AddressMap<'c> {
    fn empty() -> AddressMap<'c> {
        AddressMap { units: Vec::new(), lists: Vec::new(), runs: Vec::new(), starts: vec![0] }
    }

    /// Resolves more claims among themselves, and appends those that lie in none of the `gaps`.
    fn then(mut self, lists: Vec<List<'c>>, gaps: &[Range<u64>]) -> AddressMap<'c> {
        let known = self.lists.len();
        self.units.extend(lists.iter().map(|&(unit, _)| unit));
        self.lists.extend(lists.into_iter().map(|(_, ranges)| ranges));
        // As list 0, the gaps win all their bytes. Their runs are then dropped.
        let lists = [gaps].into_iter().chain(self.lists[known..].iter().map(|list| &list[..]));
        let runs = sweep(&Vec::from_iter(lists)).into_iter().filter(|run| run.list != 0);
        for Run { list, ranges, bounds } in runs {
            self.runs.extend(ranges.clone().step_by(RUN).map(|first| Run {
                list: known + list - 1,
                ranges: first..ranges.end.min(first + RUN),
                bounds: bounds.clone(),
            }));
        }
        self.starts = starts(self.runs.iter().map(|run| run.ranges.len()));
        self
    }

    pub fn count(&self) -> usize {
        self.starts[self.runs.len()]
    }

    /// The claims come in runs. This has the number of those before each.
    pub fn run_starts(&self) -> &[usize] {
        &self.starts[..self.runs.len()]
    }

    pub fn of_runs(&self, numbers: Range<usize>) -> impl Iterator<Item = Claim> {
        self.runs[numbers].iter().flat_map(|Run { list, ranges, bounds }| {
            let cut = |range: &Range<u64>| range.start.max(bounds.start)..range.end.min(bounds.end);
            let unit = self.units[*list];
            self.lists[*list][ranges.clone()].iter().map(move |range| (unit, cut(range)))
        })
    }

    /// Whether each byte has the same unit in both.
    pub fn agrees_with(&self, other: &AddressMap<'_>) -> bool {
        let joined = |address_map: &AddressMap<'_>| {
            let mut claims = Vec::from_iter(address_map.iter());
            claims.dedup_by(|(unit, next), (earlier_unit, range)| {
                let touches = unit == earlier_unit && next.start == range.end;
                range.end = if touches { next.end } else { range.end };
                touches
            });
            claims
        };
        joined(self) == joined(other)
    }

    pub fn iter(&self) -> impl Iterator<Item = Claim> {
        self.of_runs(0..self.runs.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn claims(lists: impl IntoIterator<Item = Vec<Range<u64>>>) -> Vec<UnitRanges> {
        (0..).zip(lists).map(|(unit, ranges)| UnitRanges { unit: UnitId(unit), ranges }).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_byte_goes_to_the_first_claim_on_it(
            lists in vec(vec((0..32u64, 0..6u64).prop_map(|(start, length)| start..start + length), 0..8), 0..5),
            lowest in 0..2u64,
        ) {
            let (claims, sections) = (claims(lists), [11..30, 3..6, lowest..3, 8..9]);
            let address_map = [first_claims(&claims, lowest == 0), clipped(super::lists(&claims, lowest == 0), &sections)];
            let [whole, clipped] = address_map.each_ref().map(|own| Vec::from_iter(own.iter()));
            prop_assert_eq!(address_map.map(|own| own.count()), [whole.len(), clipped.len()]);
            for byte in 0..40 {
                let has_byte = |range: &Range<u64>| range.contains(&byte) && range.start >= lowest;
                let first = claims.iter().find(|own| own.ranges.iter().any(has_byte)).map(|own| own.unit);
                let owner = |all: &[Claim]| Some(all.iter().find(|own| own.1.contains(&byte))?.0);
                prop_assert_eq!(owner(&whole), first);
                prop_assert_eq!(owner(&clipped), first.filter(|_| sections.iter().any(has_byte)));
            }
            prop_assert!(whole.iter().chain(&clipped).all(|(_, range)| !range.is_empty()));
            for [(unit, range), (next_unit, next)] in whole.array_windows().chain(clipped.array_windows()) {
                prop_assert!(range.end < next.start || range.end == next.start && unit != next_unit);
            }
        }
    }

    #[test]
    fn claims_that_nobody_contests_are_not_copied() {
        let bytes = |numbers: Range<u64>| Vec::from_iter(numbers.map(|at| 4 * at..4 * at + 1));
        let claims = claims([bytes(1001..6001), bytes(1..1001)]);
        let address_map = clipped(lists(&claims, false), &[4..6000, 6000..u64::MAX]);
        assert_eq!(address_map.run_starts(), [0, 1000, 1000 + RUN]);
        assert_eq!(Vec::from_iter(address_map.iter().map(|(_, range)| range)), bytes(1..6001));
        assert!(address_map.lists.iter().all(|list| matches!(list, Cow::Borrowed(_))));
    }
}
