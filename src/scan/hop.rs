//! Gets over runs of DIEs that do not matter, with one small table and no decoding.
//!
//! Most DIEs have a size that their abbreviation tells. The loops here stop before any other, and
//! before anything that is wrong: the caller takes that DIE the long way, and then comes back.

use std::hint::select_unpredictable;

use super::abbrev::Abbrev;
use super::cursor::Cursor;
use super::field::{Window, window, word};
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

/// Its offsets count from the start of the DIE's code.
#[derive(Clone, Copy)]
struct Hop {
    size: u8,
    link_offset: u8,
    /// 1 with children, and -1 for the null entry.
    nesting: i8,
    traits: Traits,
}

/// By code, as far as the codes count up without a gap.
pub struct Hops {
    /// For the codes of one byte.
    short: [Hop; 0x80],
    /// For those of two. Longer ones are left to the long way.
    long: Vec<Hop>,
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
    /// `abbrevs` are sorted by code.
    pub fn new(abbrevs: &[Abbrev]) -> Hops {
        let dense = abbrevs.iter().zip(1..1 << 14).take_while(|(own, code)| own.code == *code);
        let mut hops = abbrevs[..dense.count()].iter().map(Hop::new);
        let mut short = [Hop::UNKNOWN; _];
        short[0] = Hop { size: 1, link_offset: 0, nesting: -1, traits: Traits::BARRIER };
        short[1..].iter_mut().zip(&mut hops).for_each(|(place, hop)| *place = hop);
        Hops { short, long: hops.collect() }
    }

    /// The hop for a DIE that starts with these bytes.
    #[inline(always)]
    fn of(&self, [first, second]: [u8; 2]) -> Hop {
        self.short.get(usize::from(first)).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            let code = usize::from(first & 0x7f) | usize::from(second) << 7;
            self.long.get(code.wrapping_sub(0x80)).copied().unwrap_or(Hop::UNKNOWN)
        })
    }

    /// Moves over DIEs that gdb's walk ignores, each with its children.
    #[inline(always)]
    pub fn over_siblings(&self, cursor: &mut Cursor<'_>) {
        let data = if cursor.big_endian { &[] } else { cursor.data };
        let mut at = cursor.at as u32;
        // To ask `window` about the next DIE becomes a conditional move, which each hop waits for.
        let Some(last) = (data.len() as u32).checked_sub(size_of::<Window>() as u32) else {
            return;
        };
        while let Some(die) = window(data, at) {
            prefetch(die, LOOKAHEAD);
            let hop = self.of([die[0], die[1]]);
            if hop.traits.intersects(Traits::BARRIER) {
                break;
            }
            let end = at + u32::from(hop.size);
            let sibling = word(die, hop.link_offset);
            let next = select_unpredictable(hop.nesting != 0, sibling, end);
            if next < end || next > last {
                break;
            }
            at = next;
        }
        cursor.at = at as usize;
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
    const UNKNOWN: Hop = Hop { size: 0, link_offset: 0, nesting: 0, traits: Traits::all() };

    fn new(abbrev: &Abbrev) -> Hop {
        let code_size = if abbrev.code < 0x80 { 1 } else { 2 };
        let size = abbrev.size.and_then(|size| size.checked_add(code_size));
        let is_linked = abbrev.sibling_width == 4;
        let is_dull = matches!(abbrev.role, Role::Skip | Role::FunctionDeclaration);
        let has_known_end = size.is_some() & (is_linked | !abbrev.has_children);
        let mut traits = Traits::empty();
        traits.set(Traits::IRREGULAR, size.is_none());
        traits.set(Traits::LINKED, is_linked);
        traits.set(Traits::HOLLOW, is_linked & holds_nothing(abbrev.tag));
        traits.set(Traits::BARRIER, !(is_dull & has_known_end));
        traits.set(Traits::STANDARD, abbrev.may_be_standard);
        traits.set(Traits::CODE, is_code(abbrev.tag));
        Hop {
            size: size.unwrap_or(0),
            link_offset: abbrev.link_offset().wrapping_add(code_size),
            nesting: abbrev.has_children.into(),
            traits,
        }
    }
}
