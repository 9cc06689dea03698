//! The fast path over DIEs that the caller does not want, which are nine in ten.
//!
//! Most DIEs have a size that their abbreviation tells, or that one look at their bytes does. And
//! gcc gives a DIE with children a `DW_AT_sibling`, a link to where they end. So a small table by
//! abbreviation code is enough to skip them. The loops here stop before any DIE that the table
//! cannot handle, and before anything that is wrong. The reader then decodes that DIE, and reports
//! any fault.

use std::hint::select_unpredictable;

use gimli::DwTag;

use super::cursor::Cursor;
use super::form::{Class, Form, Layout};
use crate::util::prefetch::prefetch;

/// How many bytes ahead to prefetch the DWARF. The processor does not look past a page by itself.
const LOOKAHEAD: usize = 2048;

bitflags::bitflags! {
    /// What holds for all DIEs of an abbreviation. A walk names the marks that it wants to stop at.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Marks: u16 {
        /// Every DIE has this mark.
        const ANY = 1 << 0;
        /// See [`is_code`].
        const CODE = 1 << 1;
        /// It has children, and a `DW_AT_sibling` that leads past them.
        const HAS_SIBLING_LINK = 1 << 2;
        /// The size of its attributes differs from DIE to DIE.
        const VARYING_SIZE = 1 << 3;
        /// The table cannot find its next sibling.
        const UNKNOWN_END = 1 << 4;
        /// To find its next sibling takes more than its first byte and its link.
        const NEEDS_SECOND_LOOK = 1 << 5;
        /// An attribute can refer to a DIE in another unit by its offset.
        const CROSS_REFERENCE = 1 << 6;
        /// To find its next sibling takes a look at several attributes, as is usual after dwz.
        const NEEDS_ABBREV = 1 << 7;
        /// The other bits are the caller's: see [`Marks::own`].
        const _ = !0;
    }
}

impl Marks {
    /// One of the eight marks whose meaning is up to the caller.
    pub const fn own(number: u32) -> Marks {
        Marks::from_bits_retain(1 << (8 + number))
    }
}

/// Whether the tag is that of a function, or of an inlined copy of one.
pub fn is_code(tag: DwTag) -> bool {
    [gimli::DW_TAG_subprogram, gimli::DW_TAG_inlined_subroutine, gimli::DW_TAG_entry_point]
        .contains(&tag)
}

/// So many bytes that a value at any offset below 256 can be loaded without a bounds check.
pub type Window = [u8; u8::MAX as usize + 4];

#[inline]
pub fn window(unit: &[u8], at: u32) -> Option<&Window> {
    unit.get(at as usize..(at as usize).checked_add(size_of::<Window>())?)?.first_chunk()
}

#[inline]
pub fn word(window: &Window, offset: u8) -> u32 {
    u32::from_le_bytes(window[offset.into()..].first_chunk().copied().unwrap_or_default())
}

/// How to skip the DIEs of one abbreviation. Its offsets count from the start of a DIE's code.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Skip {
    /// Like `link_offset`, this does not count an attribute whose size varies.
    size: u8,
    link_offset: u8,
    /// The layout and the offset of the one such attribute. Without one, the layout is fixed.
    varying: (Layout, u8),
    /// What the DIE adds to the depth: 1 with children, and -1 for the null entry.
    nesting: i8,
    marks: Marks,
}

impl Skip {
    /// Stops every loop.
    pub const UNKNOWN: Skip = Skip {
        size: 0,
        link_offset: 0,
        varying: (Layout::Fixed(0), 0),
        nesting: 0,
        marks: Marks::all(),
    };
    const NULL_ENTRY: Skip =
        Skip { size: 1, nesting: -1, marks: Marks::UNKNOWN_END, ..Skip::UNKNOWN };
    /// Stands for the first byte of a longer code.
    const LONG_CODE: Skip = Skip { marks: Marks::NEEDS_SECOND_LOOK, ..Skip::UNKNOWN };

    /// Takes the form and offset of the sibling link, and of each attribute before it whose size
    /// varies.
    pub fn new(
        mut marks: Marks,
        has_children: bool,
        size: u8,
        link: Option<(Form, u8)>,
        mut varying: impl Iterator<Item = (Form, u8)>,
    ) -> Skip {
        let is_usual = |form: Form| form.size() == Some(4) && form.class == Class::UnitReference;
        let link_offset = link.filter(|&(form, _)| is_usual(form)).map(|(_, offset)| offset);
        let first = varying.next().map(|(form, offset)| (form.layout, offset));
        let needs_abbrev = link.is_some() && link_offset.is_none() || varying.next().is_some();
        marks.set(Marks::UNKNOWN_END, has_children && link.is_none());
        marks.set(Marks::NEEDS_ABBREV, needs_abbrev);
        marks.set(Marks::NEEDS_SECOND_LOOK, needs_abbrev || first.is_some());
        Skip {
            size,
            link_offset: link_offset.unwrap_or(0),
            varying: first.unwrap_or(Skip::UNKNOWN.varying),
            nesting: has_children.into(),
            marks,
        }
    }

    /// Where the attributes of the DIE at `at` end, and where its next sibling is said to start.
    #[inline]
    fn ends(&self, die: &Window, at: u32) -> (u32, u32) {
        let end = at + u32::from(self.size);
        (end, select_unpredictable(self.nesting != 0, word(die, self.link_offset), end))
    }
}

/// How deep a walk is in the tree of DIEs.
pub struct Depth {
    /// 1 for the children of the DIE at which the walk started.
    pub current: u32,
    /// The least depth since the caller last set this.
    pub lowest: u32,
    /// The part of the depth that lies within the outermost function.
    in_function: u32,
}

impl Depth {
    pub const FIRST: Depth = Depth { current: 1, lowest: 1, in_function: 0 };

    pub fn is_in_function(&self) -> bool {
        self.in_function != 0
    }

    #[inline]
    pub(super) fn step(&mut self, nesting: i32, marks: Marks) {
        self.current = self.current.wrapping_add_signed(nesting);
        self.lowest = self.lowest.min(self.current);
        let counts = marks.contains(Marks::CODE) | self.is_in_function();
        self.in_function =
            select_unpredictable(counts, self.in_function.wrapping_add_signed(nesting), 0);
    }
}

/// The [`Skip`] for each code of one unit, as far as the codes have no gap and take at most two
/// bytes.
pub struct SkipTable {
    by_code: Vec<Skip>,
    /// By a DIE's first byte, so that no test stands between reading that byte and this lookup.
    by_byte: [Skip; 256],
}

impl SkipTable {
    /// Takes [`Abbrev::skips`](super::Abbrev::skips) for each code from 1 on.
    pub fn new<'a>(abbrevs: impl Iterator<Item = &'a [Skip; 2]>) -> SkipTable {
        let skips =
            abbrevs.zip(1..1usize << 14).map(|(both, code)| both[usize::from(code >= 0x80)]);
        let by_code = Vec::from_iter([Skip::NULL_ENTRY].into_iter().chain(skips));
        let (mut by_byte, short) = ([Skip::UNKNOWN; _], by_code.len().min(0x80));
        by_byte[..short].copy_from_slice(&by_code[..short]);
        by_byte[0x80..].fill(Skip::LONG_CODE);
        SkipTable { by_code, by_byte }
    }

    /// For a DIE that starts with these bytes.
    #[inline]
    fn get(&self, [first, second]: [u8; 2]) -> &Skip {
        if first < 0x80 {
            return &self.by_byte[usize::from(first)];
        }
        std::hint::cold_path();
        let code = usize::from(first & 0x7f) | usize::from(second) << 7;
        // A short code may be padded to two bytes, which its size does not allow for.
        self.by_code.get(code).filter(|_| code >= 0x80).unwrap_or(&Skip::UNKNOWN)
    }

    /// Skips DIEs together with their children, up to one that has any of the `wanted` marks.
    #[inline(always)]
    pub fn skip_siblings(
        &self,
        cursor: &mut Cursor<'_>,
        wanted: Marks,
        by_abbrev: impl Fn(Cursor<'_>) -> Option<usize> + Copy,
    ) {
        while self.skip_simple_siblings(cursor, wanted | Marks::UNKNOWN_END)
            && let Some(next) = self.next_sibling(*cursor, wanted, by_abbrev)
        {
            cursor.at = next;
        }
    }

    /// The innermost loop. Returns whether it has stopped only because a DIE needs a second look.
    #[inline(always)]
    fn skip_simple_siblings(&self, cursor: &mut Cursor<'_>, stops: Marks) -> bool {
        let data = if cursor.big_endian { &[] } else { cursor.data };
        // Left to `window`, this check would become a conditional move that each step waits for.
        let Some(last) = (data.len() as u32).checked_sub(size_of::<Window>() as u32) else {
            return false;
        };
        let mut at = cursor.at as u32;
        let needs_second_look = loop {
            let Some(die) = window(data, at) else { break false };
            prefetch(die, LOOKAHEAD);
            let skip = &self.by_byte[usize::from(die[0])];
            if skip.marks.intersects(stops | Marks::NEEDS_SECOND_LOOK) {
                break !skip.marks.intersects(stops);
            }
            let (end, next) = skip.ends(die, at);
            if next < end || next > last {
                break false;
            }
            at = next;
        };
        cursor.at = at as usize;
        needs_second_look
    }

    /// Where the DIE at the cursor and its children end, unless it has any of the `wanted` marks.
    ///
    /// This allows for a code of two bytes, and for one short attribute of varying size. That is
    /// most often a name of up to three letters, a frame's base or a virtual function's slot. A DIE
    /// that [needs more](Marks::NEEDS_ABBREV) is left to `by_abbrev`.
    #[inline(always)]
    pub fn next_sibling(
        &self,
        cursor: Cursor<'_>,
        wanted: Marks,
        by_abbrev: impl Fn(Cursor<'_>) -> Option<usize> + Copy,
    ) -> Option<usize> {
        let die = window(cursor.data, cursor.at as u32).filter(|_| !cursor.big_endian)?;
        let skip = self.get([die[0], die[1]]);
        if skip.marks.intersects(wanted | Marks::UNKNOWN_END | Marks::NEEDS_ABBREV) {
            let can_tell = !skip.marks.intersects(wanted | Marks::UNKNOWN_END);
            return if can_tell { by_abbrev(cursor) } else { None };
        }
        let at = cursor.at as u32 + short_size(skip.varying.0, word(die, skip.varying.1))?;
        let (end, next) = skip.ends(window(cursor.data, at)?, at);
        Some(next as usize).filter(|next| (end as usize..=cursor.data.len()).contains(next))
    }

    /// Goes through DIEs and into their children, up to one with any `wanted` mark or a depth of
    /// zero.
    #[inline(always)]
    pub fn skip_descendants(&self, cursor: &mut Cursor<'_>, depth: &mut Depth, wanted: Marks) {
        while depth.current != 0
            && let Some(&start) = cursor.data.get(cursor.at..).and_then(<[u8]>::first_chunk)
            && let skip = self.get(start)
            && !skip.marks.intersects(wanted | Marks::VARYING_SIZE)
            && cursor.at + usize::from(skip.size) <= cursor.data.len()
        {
            prefetch(cursor.data, cursor.at + LOOKAHEAD);
            cursor.at += usize::from(skip.size);
            depth.step(skip.nesting.into(), skip.marks);
        }
    }
}

/// The size of a value that starts with these four bytes, if they tell it. A fixed size counts as
/// zero.
#[inline(always)]
pub fn short_size(layout: Layout, bytes: u32) -> Option<u32> {
    const TOP_BITS: u32 = 0x8080_8080;
    // The first byte whose top bit is set in `ends` is the value's last.
    let up_to = |ends: u32| (ends != 0).then(|| ends.trailing_zeros() / 8 + 1);
    match layout {
        Layout::Fixed(_) => Some(0),
        Layout::Block(0 | 1) => (bytes & 0x80 == 0).then_some(1 + (bytes & 0x7f)),
        Layout::String => up_to(bytes.wrapping_sub(TOP_BITS >> 7) & !bytes & TOP_BITS),
        Layout::Uleb128 | Layout::Sleb128 => up_to(!bytes & TOP_BITS),
        _ => None,
    }
}
