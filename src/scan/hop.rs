//! Gets over runs of DIEs that do not matter, with one small table and no decoding.
//!
//! Most DIEs have a size that their abbreviation tells, or that and one look at their bytes. The loops
//! here stop before any other, and before anything that is wrong: the caller takes that DIE the long
//! way, and then comes back.

use std::hint::select_unpredictable;

use super::abbrev::Abbrev;
use super::cursor::Cursor;
use super::field::{Window, short_length, window, word};
use super::form::Layout;
use super::plan::Plan;
use super::role::{Role, holds_nothing, is_code};
use super::step::Step;
use crate::util::prefetch::prefetch;

/// How many bytes ahead to ask for the DWARF. The processor does not look past a page by itself.
const LOOKAHEAD: usize = 2048;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Traits: u8 {
        /// Its size varies.
        const IRREGULAR = 1 << 0;
        /// It has children, and a sibling link of four bytes.
        const LINKED = 1 << 1;
        /// The same, and no walk wants those children.
        const HOLLOW = 1 << 2;
        /// [`Abbrev::may_be_standard`]
        const STANDARD = 1 << 3;
        const CODE = 1 << 4;
        /// One hop cannot reach its next sibling.
        const ENDLESS = 1 << 5;
        /// The same, or gdb's walk wants it.
        const BARRIER = 1 << 6;
        /// Either, or a hop over it has to read more than its first byte and its link.
        const DETOUR = 1 << 7;
    }
}

/// Its offsets count from the start of the DIE's code.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Hop {
    /// This and the link's offset leave out an attribute whose size varies.
    size: u8,
    link_offset: u8,
    /// Such an attribute's layout and offset. Without one, the layout is fixed.
    varying: (Layout, u8),
    /// 1 with children, and -1 for the null entry.
    nesting: i8,
    traits: Traits,
}

/// As far as the codes count up without a gap, and take at most two bytes.
pub struct Hops {
    by_code: Vec<Hop>,
    /// By a DIE's first byte, so that no test stands between that and its hop.
    by_byte: [Hop; 256],
}

/// How deep a walk is.
pub struct Level {
    pub depth: u32,
    /// The least depth since the walker last set this.
    pub lowest: u32,
    /// The part of the depth that lies within the outermost function.
    in_function: u32,
}

impl Level {
    pub const FIRST: Level = Level { depth: 1, lowest: 1, in_function: 0 };

    pub fn is_in_function(&self) -> bool {
        self.in_function != 0
    }

    #[inline(always)]
    pub fn step(&mut self, nesting: i32, is_code: bool) {
        self.depth = self.depth.wrapping_add_signed(nesting);
        self.lowest = self.lowest.min(self.depth);
        let deeper = self.in_function.wrapping_add_signed(nesting);
        self.in_function = select_unpredictable(is_code | self.is_in_function(), deeper, 0);
    }
}

impl Hops {
    /// Takes the abbreviations from code 1 on.
    pub fn new<'a>(abbrevs: impl Iterator<Item = &'a Abbrev<'a>>) -> Hops {
        let hops =
            abbrevs.zip(1..1usize << 14).map(|(own, code)| own.hops[usize::from(code >= 0x80)]);
        let by_code = Vec::from_iter([Hop::NULL].into_iter().chain(hops));
        let (mut by_byte, short) = ([Hop::UNKNOWN; _], by_code.len().min(0x80));
        by_byte[..short].copy_from_slice(&by_code[..short]);
        by_byte[0x80..].fill(Hop::LONG);
        Hops { by_code, by_byte }
    }

    /// The hop for a DIE that starts with these bytes.
    #[inline(always)]
    fn of(&self, [first, second]: [u8; 2]) -> &Hop {
        if first < 0x80 {
            return &self.by_byte[usize::from(first)];
        }
        std::hint::cold_path();
        let code = usize::from(first & 0x7f) | usize::from(second) << 7;
        // A short code may be padded to two bytes, which its hop does not allow for.
        self.by_code.get(code).filter(|_| code >= 0x80).unwrap_or(&Hop::UNKNOWN)
    }

    /// Moves over DIEs that gdb's walk ignores, each with its children.
    #[inline(always)]
    pub fn over_siblings(&self, cursor: &mut Cursor<'_>) {
        while self.over_plain_siblings(cursor)
            && let Some(next) = self.detour(*cursor, Traits::BARRIER)
        {
            cursor.at = next;
        }
    }

    /// Goes as far as it can without a detour. Returns whether one may get further.
    #[inline(always)]
    fn over_plain_siblings(&self, cursor: &mut Cursor<'_>) -> bool {
        let data = if cursor.big_endian { &[] } else { cursor.data };
        // To ask `window` about the next DIE becomes a conditional move, which each hop waits for.
        let Some(last) = (data.len() as u32).checked_sub(size_of::<Window>() as u32) else {
            return false;
        };
        let mut at = cursor.at as u32;
        let may_go_on = loop {
            let Some(die) = window(data, at) else { break false };
            prefetch(die, LOOKAHEAD);
            let hop = &self.by_byte[usize::from(die[0])];
            if hop.traits.intersects(Traits::DETOUR) {
                break !hop.traits.intersects(Traits::BARRIER);
            }
            let (end, next) = hop.ends(die, at);
            if next < end || next > last {
                break false;
            }
            at = next;
        };
        cursor.at = at as usize;
        may_go_on
    }

    /// Where the DIE at the cursor and its children end, if one hop can tell.
    #[inline(always)]
    pub fn sibling_of(&self, cursor: Cursor<'_>) -> Option<usize> {
        self.detour(cursor, Traits::ENDLESS)
    }

    /// A hop that allows for a long code, and for one short attribute of varying size. That is most
    /// often a name of up to three letters, a frame's base or a virtual function's slot.
    #[inline(always)]
    fn detour(&self, Cursor { data, at, big_endian }: Cursor<'_>, stops: Traits) -> Option<usize> {
        let die = window(data, at as u32).filter(|_| !big_endian)?;
        let hop = Some(self.of([die[0], die[1]])).filter(|hop| !hop.traits.intersects(stops))?;
        let at = at as u32 + short_length(hop.varying.0, word(die, hop.varying.1))?;
        let (end, next) = hop.ends(window(data, at)?, at);
        Some(next as usize).filter(|next| (end as usize..=data.len()).contains(next))
    }

    /// Moves through DIEs and their children, up to one with any of `stops` or to a depth of zero.
    #[inline(always)]
    pub fn over_all(&self, cursor: &mut Cursor<'_>, level: &mut Level, stops: Traits) {
        while level.depth != 0
            && let Some(&start) = cursor.data.get(cursor.at..).and_then(<[u8]>::first_chunk)
            && let hop = self.of(start)
            && !hop.traits.intersects(stops | Traits::IRREGULAR)
            && cursor.at + usize::from(hop.size) <= cursor.data.len()
        {
            prefetch(cursor.data, cursor.at + LOOKAHEAD);
            cursor.at += usize::from(hop.size);
            level.step(hop.nesting.into(), hop.traits.contains(Traits::CODE));
        }
    }
}

impl Hop {
    pub const UNKNOWN: Hop = Hop {
        size: 0,
        link_offset: 0,
        varying: (Layout::Fixed(0), 0),
        nesting: 0,
        traits: Traits::all(),
    };
    const NULL: Hop = Hop {
        size: 1,
        nesting: -1,
        traits: Traits::ENDLESS.union(Traits::BARRIER).union(Traits::DETOUR),
        ..Hop::UNKNOWN
    };
    /// Stands for the first byte of a longer code.
    const LONG: Hop = Hop { traits: Traits::DETOUR, ..Hop::UNKNOWN };

    /// Where the attributes of the DIE at `at` end, and where its next sibling is said to start.
    #[inline(always)]
    fn ends(&self, die: &Window, at: u32) -> (u32, u32) {
        let end = at + u32::from(self.size);
        (end, select_unpredictable(self.nesting != 0, word(die, self.link_offset), end))
    }

    /// For a DIE whose code takes `code_size` bytes. `skip` is the abbreviation's plan for that.
    #[inline(always)]
    pub fn new(abbrev: &Abbrev, skip: Plan<'_>, code_size: u8) -> Hop {
        let is_linked = abbrev.sibling_width == 4;
        let is_dull = matches!(abbrev.role, Role::Skip | Role::FunctionDeclaration);
        let whole = abbrev.size.and_then(|size| size.checked_add(code_size));
        let link_offset = u64::from(skip.size) + u64::from(code_size);
        let least = link_offset + u64::from(abbrev.sibling_width);
        let has_known_end =
            least <= u8::MAX.into() && skip.steps.len() <= 1 && (is_linked || !abbrev.has_children);
        let varying = |step: &Step| (step.layout, (step.offset as u8).wrapping_add(code_size));

        let mut traits = Traits::empty();
        traits.set(Traits::IRREGULAR, whole.is_none());
        traits.set(Traits::LINKED, is_linked);
        traits.set(Traits::HOLLOW, is_linked && holds_nothing(abbrev.tag));
        traits.set(Traits::STANDARD, abbrev.may_be_standard);
        traits.set(Traits::CODE, is_code(abbrev.tag));
        traits.set(Traits::ENDLESS, !has_known_end);
        traits.set(Traits::BARRIER, !has_known_end || !is_dull);
        traits.set(Traits::DETOUR, !has_known_end || !is_dull || !skip.steps.is_empty());
        Hop {
            size: whole.unwrap_or(least as u8),
            link_offset: link_offset as u8,
            varying: skip.steps.first().map_or(Hop::UNKNOWN.varying, varying),
            nesting: abbrev.has_children.into(),
            traits,
        }
    }
}

#[cfg(test)]
mod tests {
    use gimli::constants::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::super::abbrevs::Abbrevs;
    use super::super::attrs::{Attrs, Slot, Slots};
    use super::super::catalog::{Arena, Catalog};
    use super::*;
    use crate::limits::Budget;

    const FIXED: [DwForm; 4] = [DW_FORM_data1, DW_FORM_data8, DW_FORM_strp, DW_FORM_flag_present];
    const VARYING: [DwForm; 7] = [
        DW_FORM_string,
        DW_FORM_udata,
        DW_FORM_sdata,
        DW_FORM_exprloc,
        DW_FORM_block1,
        DW_FORM_block2,
        DW_FORM_data16,
    ];
    const SIBLING: u32 = 1000;

    /// A table in which `code` is a member with these forms, and then perhaps a link.
    fn table<'a>(arena: &'a Arena, code: u8, forms: &[DwForm], is_linked: bool) -> Abbrevs<'a> {
        let mut bytes = Vec::new();
        for code in 1..=code {
            bytes.extend(leb128(code).into_iter().chain([DW_TAG_member.0 as u8, is_linked.into()]));
            bytes.extend(forms.iter().flat_map(|form| [DW_AT_decl_column.0 as u8, form.0 as u8]));
            bytes.extend(
                is_linked
                    .then_some([DW_AT_sibling.0 as u8, DW_FORM_ref4.0 as u8])
                    .into_iter()
                    .flatten(),
            );
            bytes.extend([0, 0]);
        }
        let encoding =
            gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 5 };
        let rows =
            Catalog::new(arena).rows(&mut cursor(&bytes, 0), encoding, Slots::ALL, &Budget::new());
        Abbrevs::new(rows.unwrap(), true).unwrap()
    }

    fn leb128(code: u8) -> Vec<u8> {
        if code < 0x80 { vec![code] } else { vec![code, 1] }
    }

    fn cursor(data: &[u8], at: usize) -> Cursor<'_> {
        Cursor { data, at, big_endian: false }
    }

    /// Where the long way and the hops get from a DIE with these values. Null entries follow it.
    fn ends(
        code: u8,
        forms: &[DwForm],
        is_linked: bool,
        values: &[u8],
    ) -> Option<(usize, Option<usize>, usize)> {
        let arena = Arena::new();
        let (table, start) = (table(&arena, code, forms, is_linked), leb128(code));
        let mut data = [&start, values, &[0; 2000]].concat();
        let (mut long, mut attrs) = (cursor(&data, start.len()), Attrs::new());
        table.get(code.into()).unwrap().read(&mut long, &mut attrs).ok()?;
        let end = Some(long.at).filter(|&end| end <= SIBLING as usize)?;
        data[end..].fill(0);
        if attrs.has(Slot::Sibling) {
            data[end - 4..end].copy_from_slice(&SIBLING.to_le_bytes());
        }
        let mut run = cursor(&data, 0);
        table.hops.over_siblings(&mut run);
        let next = if is_linked { SIBLING as usize } else { end };
        Some((next, table.hops.sibling_of(cursor(&data, 0)), run.at))
    }

    #[test]
    fn one_short_attribute_of_varying_size_stops_no_hop() {
        let short: [(_, &[u8]); 4] = [
            (DW_FORM_string, b"get\0"),
            (DW_FORM_exprloc, &[2, 0x10, 0x80]),
            (DW_FORM_block1, &[0]),
            (DW_FORM_sdata, &[0xff, 0x80, 0x7f]),
        ];
        for ((form, value), code) in short.into_iter().flat_map(|own| [(own, 1), (own, 200)]) {
            let (forms, values) = ([DW_FORM_data1, form, DW_FORM_data1], [&[0x81], value].concat());
            let end = leb128(code).len() + values.len() + 1;
            assert_eq!(ends(code, &forms, false, &values), Some((end, Some(end), end)), "{form}");
            assert_eq!(ends(code, &forms, true, &values), Some((1000, Some(1000), 1000)), "{form}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_hop_ends_where_the_long_way_does_or_stays(
            code in select(&[1, 127, 128, 129][..]),
            before in prop_oneof![vec(select(&FIXED[..]), 0..4), vec(Just(DW_FORM_data8), 30..33)],
            forms in vec(select([&FIXED[..], &VARYING].concat()), 0..4),
            is_linked: bool,
            values in vec(select(&[0, 1, 2, 0x7f, 0x80, 0x81, 0xff][..]), 300),
        ) {
            if let Some((next, one, run)) = ends(code, &[before, forms].concat(), is_linked, &values) {
                prop_assert!(one.is_none_or(|one| one == next), "{one:?}, not {next}");
                prop_assert!(run == 0 || run == next, "{run}, not {next}");
            }
        }
    }
}
