//! Gets over runs of DIEs that do not matter, with one small table and no decoding.
//!
//! Most DIEs have a size that their abbreviation tells. The loops here stop before any other, and
//! before anything that is wrong: the caller takes that DIE the long way, and then comes back.

use std::hint::select_unpredictable;

use super::abbrev::Abbrev;
use super::cursor::Cursor;
use super::role::{Role, holds_nothing, is_code};
use crate::cache::prefetch;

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
        /// [`Hops::over_siblings`] must stop at it.
        const BARRIER = 1 << 3;
        /// [`Abbrev::may_be_standard`]
        const STANDARD = 1 << 4;
        const CODE = 1 << 5;
    }
}

#[derive(Clone, Copy)]
struct Hop {
    /// After the code.
    size: u8,
    link_offset: u8,
    /// 1 with children, and -1 for the null entry.
    nesting: i8,
    traits: Traits,
}

/// By code, as far as the codes count up without a gap.
#[derive(Default)]
pub struct Hops(Vec<Hop>);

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
    /// `abbrevs` are sorted by code.
    pub fn new(abbrevs: &[Abbrev]) -> Hops {
        let null = Hop { size: 0, link_offset: 0, nesting: -1, traits: Traits::BARRIER };
        // Longer codes than two bytes hold are left to the long way.
        let dense =
            abbrevs.iter().zip(1..1 << 14).take_while(|(abbrev, code)| abbrev.code == *code);
        let mut hops = Vec::with_capacity(1 + abbrevs.len());
        hops.push(null);
        hops.extend(dense.map(|(abbrev, _)| Hop::new(abbrev)));
        Hops(hops)
    }

    /// The hop for the DIE at `at`, and where its code ends.
    #[inline(always)]
    fn at(&self, data: &[u8], at: usize) -> Option<(&Hop, usize)> {
        prefetch(data, at + LOOKAHEAD);
        let first = usize::from(*data.get(at)?);
        if first < 0x80 {
            return Some((self.0.get(first)?, at + 1));
        }
        std::hint::cold_path();
        Some((self.0.get(first & 0x7f | usize::from(*data.get(at + 1)?) << 7)?, at + 2))
    }

    /// Moves over DIEs that gdb's walk ignores, each with its children.
    #[inline(always)]
    pub fn over_siblings(&self, cursor: &mut Cursor<'_>) {
        let data = cursor.data;
        while let Some((hop, start)) = self.at(data, cursor.at)
            && !hop.traits.intersects(Traits::BARRIER)
            && let link = start + usize::from(hop.link_offset)
            && let Some(&[a, b, c, d]) = data.get(link..link + 4)
        {
            let end = start + usize::from(hop.size);
            let sibling = u32::from_le_bytes([a, b, c, d]);
            let sibling = if cursor.big_endian { sibling.swap_bytes() } else { sibling };
            let next = select_unpredictable(hop.nesting != 0, sibling as usize, end);
            if next < end || next > data.len() {
                break;
            }
            cursor.at = next;
        }
    }

    /// Moves through DIEs and their children, up to one with any of `stops` or to a depth of zero.
    #[inline(always)]
    pub fn over_all(&self, cursor: &mut Cursor<'_>, level: &mut Level, stops: Traits) {
        while level.depth != 0
            && let Some((hop, start)) = self.at(cursor.data, cursor.at)
            && !hop.traits.intersects(stops | Traits::IRREGULAR)
            && start + usize::from(hop.size) <= cursor.data.len()
        {
            cursor.at = start + usize::from(hop.size);
            level.step(hop.nesting.into(), hop.traits.contains(Traits::CODE));
        }
    }
}

impl Hop {
    fn new(abbrev: &Abbrev) -> Hop {
        let is_linked = abbrev.sibling_width == 4;
        let is_dull = matches!(abbrev.role, Role::Skip | Role::FunctionDeclaration);
        let has_known_end = abbrev.size.is_some() & (is_linked | !abbrev.has_children);
        let mut traits = Traits::empty();
        traits.set(Traits::IRREGULAR, abbrev.size.is_none());
        traits.set(Traits::LINKED, is_linked);
        traits.set(Traits::HOLLOW, is_linked & holds_nothing(abbrev.tag));
        traits.set(Traits::BARRIER, !(is_dull & has_known_end));
        traits.set(Traits::STANDARD, abbrev.may_be_standard);
        traits.set(Traits::CODE, is_code(abbrev.tag));
        Hop {
            size: abbrev.size.unwrap_or(0),
            link_offset: abbrev.link_offset(),
            nesting: abbrev.has_children.into(),
            traits,
        }
    }
}
