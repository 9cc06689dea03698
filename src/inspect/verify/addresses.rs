//! Checks an index's table of addresses.

use std::fmt::Display;
use std::ops::Range;

use hashbrown::HashMap;

use super::findings::{Finding, Log};
use super::units::Numbering;
use crate::addresses::{Claim, address_map, all_claims, first_claims, normalize};
use crate::compat::gdb;
use crate::dwarf::{UnitId, UnitRanges};

type Case = (Option<UnitId>, [u64; 2]);

fn case(unit: Option<UnitId>, range: &Range<u64>) -> Case {
    (unit, [range.start, range.end])
}

fn report(log: &mut Log<'_>, label: &'static str, message: impl Display, cases: Vec<Case>) {
    log.add_cases(Finding::fault(label, message), cases, |[start, end]| {
        format!("{start:#x}..{end:#x}")
    });
}

pub fn check(log: &mut Log<'_>, listed: &[(u32, Range<u64>)], numbering: &Numbering) {
    let mut listed: Vec<&(u32, Range<u64>)> = listed.iter().collect();
    listed.sort_by_key(|(_, range)| range.start);
    let sections = normalize(&log.program.space.allocated, true);
    let is_allocated = |address: u64| has(&sections, address);

    let (mut misnumbered, mut stray, mut overlapping) = (Vec::new(), Vec::new(), Vec::new());
    let (mut claims, mut reached) = (Vec::new(), 0);
    for (number, range) in listed {
        let unit = numbering.get(*number);
        if *number as usize >= numbering.0.len() {
            misnumbered.push(case(unit, range));
        }
        if range.is_empty() || !is_allocated(range.start) || !is_allocated(range.end - 1) {
            stray.push(case(unit, range));
        } else {
            overlapping.extend((range.start < reached).then(|| case(unit, range)));
            reached = reached.max(range.end);
        }
        claims.extend(unit.map(|unit| (unit, range.clone())));
    }
    let message = format!(
        "gives addresses to units past the end of its list, so {} reject it",
        gdb::REJECTS_OVERLAPPING_RANGES
    );
    report(log, "misnumbered", message, misnumbered);
    let message = format!(
        "has ranges that are empty or lie in no section, so {} rejects it",
        gdb::REJECTS_RANGES_OUTSIDE_SECTIONS
    );
    report(log, "stray", message, stray);
    let message =
        format!("has ranges that overlap, so {} reject it", gdb::REJECTS_OVERLAPPING_RANGES);
    report(log, "overlap", message, overlapping);

    let of_unit = |own: &[Claim]| UnitRanges {
        unit: own[0].0,
        ranges: own.iter().map(|(_, range)| range.clone()).collect(),
    };
    let claims = Vec::from_iter(claims.chunk_by(|a, b| a.0 == b.0).map(of_unit));
    let lost = lost_code(log, &claims);
    let message = "gives code to no unit or to a wrong one, so gdb will find no source line there";
    report(log, "address", message, lost);
}

/// gdb finds the addresses of `.debug_names` in `.debug_aranges`.
pub fn check_aranges(log: &mut Log<'_>) {
    let lost = lost_code(log, &log.info.aranges.sets);
    let message =
        "needs code in .debug_aranges that is not there, so gdb will find no source line for it";
    report(log, "address", message, lost);
}

/// The code that `listed` gives to no unit that claims it.
fn lost_code(log: &Log<'_>, listed: &[UnitRanges]) -> Vec<Case> {
    let space = &log.program.space;
    let listed = Vec::from_iter(first_claims(listed, space.starts_at_zero()).iter());
    // Where the linker has folded equal functions, each of their units is as right as the others.
    // A claim from zero is no such proof.
    let claims: HashMap<_, _> =
        all_claims(log.info).map(|own| (own.unit, normalize(&own.ranges, false))).collect();
    let is_claimant =
        |unit: UnitId, address: u64| claims.get(&unit).is_some_and(|own| has(own, address));

    let mut lost = Vec::new();
    for (unit, range) in address_map(log.info, space, &space.code).iter() {
        let first = listed.partition_point(|(_, listed)| listed.end <= range.start);
        let mut at = range.start;
        for (owner, part) in listed[first..].iter().take_while(|(_, part)| part.start < range.end) {
            if *owner == unit || is_claimant(*owner, part.start.max(range.start)) {
                lost.extend((at < part.start).then(|| case(Some(unit), &(at..part.start))));
                at = part.end;
            }
        }
        lost.extend((at < range.end).then(|| case(Some(unit), &(at..range.end))));
    }
    lost
}

/// Whether the address lies in one of some [normalized](normalize) ranges.
fn has(ranges: &[Range<u64>], address: u64) -> bool {
    let at = ranges.partition_point(|range| range.end <= address);
    ranges.get(at).is_some_and(|range| range.contains(&address))
}
