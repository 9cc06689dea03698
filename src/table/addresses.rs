//! Decides which unit each address belongs to.
//!
//! Units claim the same bytes when the linker folds equal functions, and bytes outside the
//! program when it discards one. gdb 17 and 18 reject an index that keeps either.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::dwarf::UnitId;
use crate::scan::UnitFacts;

pub type Claim = (UnitId, Range<u64>);

/// Sorted, disjoint ranges within the program's sections. As in gdb without an index, what
/// DIEs say comes before what `.debug_aranges` says.
pub fn settled(facts: &UnitFacts, allocated: &[Range<u64>]) -> Vec<Claim> {
    clipped(facts.from_dies.iter().chain(&facts.aranges.ranges), allocated)
}

/// As [`settled`], but the other way round.
pub fn with_aranges_first(facts: &UnitFacts, allocated: &[Range<u64>]) -> Vec<Claim> {
    clipped(facts.aranges.ranges.iter().chain(&facts.from_dies), allocated)
}

/// The [`first_claims`], as far as they lie in a section.
fn clipped<'c>(claims: impl Iterator<Item = &'c Claim>, allocated: &[Range<u64>]) -> Vec<Claim> {
    let zero_is_real = is_zero_real(allocated);
    let sections: Vec<Claim> = allocated.iter().map(|range| (UnitId(0), range.clone())).collect();
    let sections = first_claims(sections.iter(), zero_is_real);
    let mut clipped = Vec::with_capacity(claims.size_hint().0);
    let mut ahead = &sections[..];
    sweep(claims, zero_is_real, |unit, range| {
        while let [(_, section), rest @ ..] = ahead
            && section.end <= range.start
        {
            ahead = rest;
        }
        for (_, section) in ahead.iter().take_while(|(_, s)| s.start < range.end) {
            join(&mut clipped, unit, range.start.max(section.start)..range.end.min(section.end));
        }
    });
    clipped
}

/// What gdb 18.1 writes: each source settled by itself, and nothing clipped.
pub fn as_gdb_writes(facts: &UnitFacts, allocated: &[Range<u64>]) -> Vec<Claim> {
    [&facts.from_dies, &facts.aranges.ranges]
        .map(|claims| first_claims(claims.iter(), is_zero_real(allocated)))
        .concat()
}

/// Linkers move discarded code to address zero, but a program may also lie there.
pub fn is_zero_real(allocated: &[Range<u64>]) -> bool {
    allocated.iter().any(|section| section.start == 0)
}

/// Gives each byte to the first claim on it, and joins a unit's ranges where they touch.
pub fn first_claims<'c>(claims: impl Iterator<Item = &'c Claim>, zero_is_real: bool) -> Vec<Claim> {
    let mut settled = Vec::new();
    sweep(claims, zero_is_real, |unit, range| join(&mut settled, unit, range));
    settled
}

fn join(claims: &mut Vec<Claim>, unit: UnitId, next: Range<u64>) {
    match claims.last_mut() {
        Some((last, range)) if *last == unit && range.end == next.start => range.end = next.end,
        _ => claims.push((unit, next)),
    }
}

/// Calls `give` for each run of claimed bytes, in order, with the first unit to claim it.
fn sweep<'c>(
    claims: impl Iterator<Item = &'c Claim>,
    zero_is_real: bool,
    mut give: impl FnMut(UnitId, Range<u64>),
) {
    let mut by_start: Vec<(u64, usize, &Claim)> =
        claims.enumerate().map(|(rank, claim)| (claim.1.start, rank, claim)).collect();
    by_start.retain(|(.., (_, range))| !range.is_empty() && (range.start != 0 || zero_is_real));
    by_start.sort_by_key(|&(start, ..)| start);
    // Most claims that overlap are copies of one function.
    by_start.dedup_by(|(.., (_, later)), (.., (_, first))| later == first);

    let mut waiting = by_start.into_iter().peekable();
    let mut started = BinaryHeap::new();
    let mut at = 0;
    loop {
        while let Some((_, rank, &(unit, ref range))) = waiting.next_if(|&(start, ..)| start <= at)
        {
            started.push((Reverse(rank), unit, range.end));
        }
        while started.peek().is_some_and(|&(_, _, end)| end <= at) {
            started.pop();
        }
        let next_start = waiting.peek().map(|&(start, ..)| start);
        match (started.peek(), next_start) {
            (None, None) => return,
            (None, Some(start)) => at = start,
            (Some(&(_, unit, end)), _) => {
                let end = next_start.map_or(end, |start| start.min(end));
                give(unit, at..end);
                at = end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_byte_goes_to_the_first_claim_on_it(shapes in vec((0..4u32, 0..12u64, 0..8u64), 0..16)) {
            let claim = |(unit, start, length)| (UnitId(unit), start..start + length);
            let claims = Vec::from_iter(shapes.into_iter().map(claim));
            let sections = [0..3, 3..6, 8..9, 11..16];
            let (settled, clipped) = (first_claims(claims.iter(), true), clipped(claims.iter(), &sections));
            for byte in 0..20 {
                let owner = |all: &[Claim]| Some(all.iter().find(|own| own.1.contains(&byte))?.0);
                let is_allocated = sections.iter().any(|section| section.contains(&byte));
                prop_assert_eq!(owner(&settled), owner(&claims));
                prop_assert_eq!(owner(&clipped), owner(&claims).filter(|_| is_allocated));
            }
            for [(unit, range), (next_unit, next)] in settled.array_windows().chain(clipped.array_windows()) {
                prop_assert!(range.end < next.start || range.end == next.start && unit != next_unit);
            }
        }
    }
}
