//! The abbreviations that one thread has compiled.
//!
//! Most units have a table of their own, but nine in ten of its abbreviations are those of an earlier
//! unit under another code. Such a one is found by a digest of its bytes, without parsing them.

use std::hash::BuildHasher;
use std::ops::Range;

use bumpalo_herd::{Herd, Member};
use foldhash::quality::RandomState;
use gimli::Encoding;
use wide::u8x32;

use super::abbrev::{Abbrev, Compiler, attribute_names};
use super::attrs::Slots;
use super::cursor::Cursor;
use crate::error::Result;
use crate::limits::Budget;
use crate::util::digest_map::{Digest, DigestMap};

/// The number of abbreviations that are prefetched together.
const BATCH: usize = 32;
/// About the memory that an abbreviation takes each time, if it cannot be known again.
const WASTE: usize = 512;

/// Holds the abbreviations of one scan.
pub type Arena = Herd;

pub struct Catalog<'a> {
    known: DigestMap<Option<&'a Abbrev<'a>>>,
    arena: Member<'a>,
    hasher: RandomState,
}

/// An abbreviation in a table.
pub struct Row<'a> {
    pub code: u64,
    pub abbrev: &'a Abbrev<'a>,
    /// Where its tag lies in `.debug_abbrev`.
    pub offset: usize,
}

/// A row that has yet to be looked up.
struct Listed {
    code: u64,
    /// Where its bytes seem to lie, from its tag on.
    place: Range<usize>,
    digest: Digest,
}

impl<'a> Catalog<'a> {
    pub fn new(arena: &'a Arena) -> Catalog<'a> {
        let known = DigestMap::with_capacity(0);
        Catalog { known, arena: arena.get(), hasher: RandomState::default() }
    }

    /// Reads the table at `cursor`, and leaves that after it or at the fault.
    pub fn rows(
        &mut self,
        cursor: &mut Cursor<'_>,
        encoding: Encoding,
        wanted: Slots,
        budget: &Budget,
    ) -> Result<Vec<Row<'a>>> {
        let (mut rows, mut batch) = (Vec::with_capacity(512), Vec::with_capacity(BATCH));
        let mut compiler = Compiler::new(encoding, wanted);
        let seed = self.hasher.hash_one((encoding, wanted));
        // The last table of a section may lack its terminator.
        while cursor.at != cursor.data.len() {
            self.list_usual(*cursor, seed, &mut batch);
            if batch.is_empty() {
                let code @ 1.. = cursor.uleb128()? else { break };
                batch.push(self.list_any(code, *cursor, seed));
            }
            for Listed { code, place, digest } in batch.drain(..) {
                let offset = place.start;
                if let Some(&mut Some(abbrev)) = self.known.find(digest) {
                    rows.push(Row { code, offset, abbrev });
                    cursor.at = place.end;
                    continue;
                }
                cursor.at = offset;
                let abbrev = compiler.compile(cursor, &self.arena, budget)?;
                rows.push(Row { code, offset, abbrev });
                // What ends elsewhere than it seemed to is never known, and spoils the batch.
                if cursor.at != place.end {
                    budget.spend(WASTE)?;
                    break;
                }
                self.known.insert(digest, Some(abbrev));
            }
        }
        Ok(rows)
    }

    /// Fills `batch` with the next rows, as long as they are [`usual`].
    #[inline(never)]
    fn list_usual(&self, mut cursor: Cursor<'_>, seed: u64, batch: &mut Vec<Listed>) {
        while batch.len() < BATCH
            && let Ok(code @ 1..) = cursor.uleb128()
            && let Some((bytes, length)) = usual(&cursor.data[cursor.at..])
        {
            let digest = Digest::new(self.hasher.hash_one((bytes, seed)));
            batch.push(Listed { code, place: cursor.at..cursor.at + length, digest });
            cursor.at += length;
        }
    }

    /// The row whose `code` has been read. Any fault is left for the compiler to report.
    #[cold]
    fn list_any(&self, code: u64, mut cursor: Cursor<'_>, seed: u64) -> Listed {
        let start = cursor.at;
        let _ =
            attribute_names(&mut cursor).and_then(|mut all| all.try_for_each(|one| one.map(drop)));
        let digest = Digest::new(self.hasher.hash_one((&cursor.data[start..cursor.at], seed)));
        Listed { code, place: start..cursor.at, digest }
    }
}

/// The abbreviation that `bytes` start with, padded with zeros, and its length, if it is short and
/// seems to end at its first two zeros. Where those lie is hard to predict, so no branch depends on it.
#[inline(always)]
fn usual(bytes: &[u8]) -> Option<((u128, u128), usize)> {
    const LONGEST: usize = 32;
    /// From the right place on, it keeps any number of bytes.
    static MASKS: [[u8; LONGEST]; 2] = [[0xff; _], [0; _]];
    let vector = |bytes: &[u8]| bytes.first_chunk().copied().map(u8x32::from_array);
    let bytes: &[u8; LONGEST + 3] = bytes.first_chunk()?;
    let pairs = vector(bytes)? | vector(&bytes[1..])?;
    let end = pairs.simd_eq(0).to_bitmask().trailing_zeros() as usize;
    let own = (vector(bytes)? & vector(&MASKS.as_flattened()[LONGEST - end..])?).to_array();
    let halves =
        (u128::from_le_bytes(*own.first_chunk()?), u128::from_le_bytes(*own.last_chunk()?));
    // Of three zeros, the first may be an implicit constant or the lack of children.
    (end < LONGEST && bytes[end + 2] != 0).then_some((halves, end + 2))
}

#[cfg(test)]
mod tests {
    use gimli::Format::{Dwarf32, Dwarf64};
    use gimli::constants::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::super::attrs::Slot;
    use super::*;

    const NAME: u8 = DW_AT_name.0 as u8;
    const LINE: u8 = DW_AT_decl_line.0 as u8;
    const STRP: u8 = DW_FORM_strp.0 as u8;
    const IMPLICIT: u8 = DW_FORM_implicit_const.0 as u8;
    const TYPEDEF: u8 = DW_TAG_typedef.0 as u8;

    fn encoding(format: gimli::Format) -> Encoding {
        Encoding { address_size: 8, format, version: 5 }
    }

    fn cursor(data: &[u8]) -> Cursor<'_> {
        Cursor { data, at: 0, big_endian: false }
    }

    fn summary(Row { code, abbrev, offset }: Row<'_>) -> String {
        let Abbrev { tag, has_children, size, present, .. } = abbrev;
        let steps = abbrev.steps_to_read().iter().map(|step| (step.offset, step.implicit));
        format!("{:?}", (code, offset, tag, has_children, size, present, Vec::from_iter(steps)))
    }

    /// Compiles each abbreviation in turn.
    fn the_long_way(cursor: &mut Cursor<'_>, mut compiler: Compiler) -> Result<Vec<String>> {
        let (arena, mut rows) = (Arena::new(), Vec::new());
        while cursor.at != cursor.data.len()
            && let code @ 1.. = cursor.uleb128()?
        {
            let (offset, abbrev) =
                (cursor.at, compiler.compile(cursor, &arena.get(), &Budget::new())?);
            rows.push(summary(Row { code, abbrev, offset }));
        }
        Ok(rows)
    }

    /// Full of zeros that end nothing, and of ends that are not two zeros.
    fn abbreviation() -> impl Strategy<Value = Vec<u8>> {
        const HEADS: &[&[u8]] = &[&[TYPEDEF, 0], &[TYPEDEF, 1], &[0, 0], &[0x87, 0x82, 1, 0]];
        const ATTRIBUTES: &[&[u8]] = &[
            &[NAME, STRP],
            &[0, STRP],
            &[NAME, STRP | 0x80, 0],
            &[LINE, IMPLICIT, 0],
            &[LINE, IMPLICIT, 1],
            &[LINE, IMPLICIT, 0x80, 1],
        ];
        const ENDS: &[&[u8]] = &[&[0, 0], &[0, 0], &[0, 0], &[0x80, 0, 0x80, 0]];
        (select(HEADS), vec(select(ATTRIBUTES), 0..16), select(ENDS))
            .prop_map(|(head, attributes, end)| [head, &attributes.concat(), end].concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_came_before_has_no_say_in_a_table(
            stock in vec(abbreviation(), 1..12),
            tables in vec((
                vec(any::<Index>(), 0..50),
                select(&[Dwarf32, Dwarf64][..]),
                select(vec![Slots::ALL, Slots::of(&[Slot::Name])]),
                prop::option::weighted(0.3, any::<(Index, u8)>()),
            ), 6),
        ) {
            let arena = Arena::new();
            let mut catalog = Catalog::new(&arena);
            for (picks, format, wanted, damage) in tables {
                let rows = picks.iter().zip(1..).map(|(pick, code)| [&[code], &pick.get(&stock)[..]].concat());
                let mut table = Vec::from_iter(rows.flatten().chain([0]));
                if let Some((at, byte)) = damage {
                    *at.get_mut(&mut table) = byte;
                }
                let (mut short, mut long) = (cursor(&table), cursor(&table));
                let found = catalog.rows(&mut short, encoding(format), wanted, &Budget::new());
                let found = found.map(|rows| Vec::from_iter(rows.into_iter().map(summary)));
                let expected = the_long_way(&mut long, Compiler::new(encoding(format), wanted));
                prop_assert_eq!(found.map_err(|e| e.to_string()), expected.map_err(|e| e.to_string()));
                prop_assert_eq!(short.at, long.at);
            }
        }
    }

    #[test]
    fn what_compilers_write_is_compiled_once() {
        let long = [&[TYPEDEF, 0][..], &[NAME, STRP].repeat(20)].concat();
        for own in
            [&[TYPEDEF, 0, NAME, STRP][..], &[TYPEDEF, 0], &[TYPEDEF, 1, LINE, IMPLICIT, 0], &long]
        {
            let table = Vec::from_iter((1..=40).flat_map(|code| [&[code], own, &[0, 0]].concat()));
            let arena = Arena::new();
            let rows = Catalog::new(&arena)
                .rows(&mut cursor(&table), encoding(Dwarf32), Slots::ALL, &Budget::new())
                .unwrap();
            // The last few lie too near the end to be usual.
            assert!(
                rows[..30].iter().all(|row| std::ptr::eq(row.abbrev, rows[0].abbrev)),
                "{own:?}"
            );
        }
    }
}
