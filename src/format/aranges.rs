//! Completes `.debug_aranges`, which is where gdb finds addresses when it uses `.debug_names`.
//! clang and Go leave it out.

use super::output::Output;
use crate::addresses;
use crate::dwarf::{Origin, Program, UnitId};
use crate::scan::UnitInfo;

pub const SECTION: &str = ".debug_aranges";

/// The section with a right set for every whole unit, or `None` if it has that already.
pub fn complete(program: &Program<'_>, info: &UnitInfo) -> Option<Vec<u8>> {
    let (sections, space) = (program.sections(Origin::Main), &program.space);
    let valid = &sections.aranges[..info.aranges.valid_length];
    let lacks_set = |at: usize| !info.aranges.covers[at] && !info.is_partial(UnitId(at as u32));
    let is_complete =
        !(0..program.own_units().len()).any(lacks_set) && valid.len() == sections.aranges.len();
    if is_complete && !space.starts_at_zero() {
        return None;
    }
    // Where two sets claim an address, gdb takes the first. If that is wrong, all are made anew.
    let address_map = addresses::address_map(info, space, &space.allocated);
    let keeps_sets = address_map.agrees_with(&addresses::with_aranges_first(info, space));
    if is_complete && keeps_sets {
        return None;
    }
    let mut claims = Vec::from_iter(address_map.iter());
    claims.sort_by_key(|&(unit, _)| unit);

    let mut sets = if keeps_sets { valid.to_vec() } else { Vec::new() };
    let mut claims = &claims[..];
    for (id, unit) in program.unit_ids().zip(program.own_units()) {
        let own;
        (own, claims) = claims.split_at(claims.partition_point(|&(owner, _)| owner == id));
        if info.is_partial(id) || keeps_sets && info.aranges.covers[id.index()] {
            continue;
        }
        // gdb does not extend the sign of a MIPS address here, as it does elsewhere.
        let is_wide = own.last().is_some_and(|(_, range)| range.start > u32::MAX.into());
        let width = if is_wide { 8 } else { usize::from(unit.encoding.address_size) };
        let header_size = 12usize.next_multiple_of(2 * width);
        let length = header_size - 4 + (own.len() + 1) * 2 * width;
        let mut put = |value, width| sets.fixed(value, width, sections.endian);
        put(length as u64, 4);
        put(2, 2);
        put(unit.offset, 4);
        put(width as u64, 1);
        // The size of a segment selector, and padding.
        (11..header_size).for_each(|_| put(0, 1));
        for range in own.iter().map(|(_, range)| range.clone()).chain(std::iter::once(0..0)) {
            put(range.start, width);
            put(range.end - range.start, width);
        }
    }
    Some(sets)
}
