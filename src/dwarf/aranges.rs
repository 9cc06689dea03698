//! Reads `.debug_aranges`, in which a compiler may state the addresses of each unit as one *set* of
//! ranges.

use std::ops::Range;

use gimli::{ArangeHeader, DebugAranges};
use hashbrown::HashSet;

use super::{Origin, Program, Slice, UnitId};

/// Addresses that are said to be a unit's. They come in any order, and may overlap.
pub struct UnitRanges {
    pub unit: UnitId,
    pub ranges: Vec<Range<u64>>,
}

pub struct Aranges {
    /// Whether each unit has a set, even an empty one. The others' DIEs must be asked.
    pub covers: Vec<bool>,
    /// In the order of the section.
    pub sets: Vec<UnitRanges>,
    /// Where the sets that gdb accepts end.
    pub valid_length: usize,
}

impl Aranges {
    /// The offsets of the units that have a set, as far as that can be told without the units.
    pub fn promised(program: &Program<'_>) -> HashSet<u64> {
        let sections = program.sections(Origin::Main);
        let headers = DebugAranges::new(sections.aranges, sections.endian).headers();
        headers.map_while(|header| Some(header.ok()?.debug_info_offset().0 as u64)).collect()
    }

    /// [`Aranges::covers`] alone, which takes no more than the sets' headers.
    pub fn covered(program: &Program<'_>) -> Vec<bool> {
        for_each_set(program, |_, _| {})
    }

    pub fn read(program: &Program<'_>) -> Aranges {
        let (mut sets, mut valid_length) = (Vec::new(), 0);
        let covers = for_each_set(program, |unit, header| {
            valid_length +=
                header.length() + usize::from(header.encoding().format.initial_length_size());
            let size = header.encoding().address_size;
            let mut ranges = Vec::with_capacity(header.length() / (2 * usize::from(size)));
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next_raw() {
                let start = entry.address();
                ranges.push(program.space.widen(start..start.saturating_add(entry.length()), size));
            }
            sets.push(UnitRanges { unit, ranges });
        });
        Aranges { covers, sets, valid_length }
    }
}

/// Visits sets until one is malformed. gdb stops there too, and turns to the DIEs. Returns whether
/// each unit has had one.
fn for_each_set(
    program: &Program<'_>,
    mut visit: impl FnMut(UnitId, ArangeHeader<Slice<'_>>),
) -> Vec<bool> {
    let sections = program.sections(Origin::Main);
    let mut covers = vec![false; program.units.len()];
    let mut headers = DebugAranges::new(sections.aranges, sections.endian).headers();
    while let Ok(Some(header)) = headers.next() {
        let offset = header.debug_info_offset().0 as u64;
        let unit = program
            .unit_at(Origin::Main, offset)
            .filter(|&id| program.unit(id).offset == offset && !covers[id.index()]);
        let Some(unit) = unit.filter(|_| header.encoding().version == 2) else { break };
        covers[unit.index()] = true;
        visit(unit, header);
    }
    covers
}
