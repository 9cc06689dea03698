//! The abbreviations that one thread has compiled.
//!
//! Most units have a table of their own, but nine in ten of its abbreviations are those of an earlier
//! unit under another code. Such a one is found by a digest of its bytes, without parsing them.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use bumpalo_herd::{Herd, Member};
use foldhash::quality::RandomState;
use gimli::Encoding;

use super::abbrev::{Abbrev, Compiler, attribute_names};
use super::attrs::Slots;
use super::cursor::Cursor;
use crate::cache::{prefetch, prefetch_whole};
use crate::digest_map::{Digest, DigestMap};
use crate::error::Result;
use crate::limits::Budget;

/// The number of abbreviations that are prefetched together.
const BATCH: usize = 32;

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
#[derive(Clone, Copy)]
struct Listed {
    code: u64,
    offset: usize,
    end: usize,
    digest: Digest,
}

impl<'a> Catalog<'a> {
    pub fn new(arena: &'a Arena) -> Catalog<'a> {
        Catalog {
            known: DigestMap::with_capacity(768),
            arena: arena.get(),
            hasher: RandomState::default(),
        }
    }

    /// Reads the table at `cursor`, and leaves that after it or at the fault.
    pub fn rows(
        &mut self,
        cursor: &mut Cursor<'_>,
        encoding: Encoding,
        wanted: Slots,
        budget: &Budget,
    ) -> Result<Vec<Row<'a>>> {
        let (mut rows, mut compiler) = (Vec::with_capacity(512), Compiler::new(encoding, wanted));
        let (mut batch, seed) =
            (Vec::with_capacity(BATCH), self.hasher.hash_one((encoding, wanted)));
        loop {
            let mut goes_on = self.list(cursor, seed, &mut batch);
            for Listed { code, offset, end, digest } in batch.drain(..) {
                if let Some(&mut Some(abbrev)) = self.known.find(digest) {
                    prefetch_whole(abbrev);
                    rows.push(Row { code, offset, abbrev });
                    continue;
                }
                let after = std::mem::replace(&mut cursor.at, offset);
                let abbrev = compiler.compile(cursor, &self.arena, budget)?;
                rows.push(Row { code, offset, abbrev });
                if cursor.at != end {
                    // It will take more memory each time that it is met.
                    budget.spend(2 * size_of::<Abbrev>())?;
                    goes_on = Ok(true);
                    break;
                }
                self.known.insert(digest, Some(abbrev));
                cursor.at = after;
            }
            if !goes_on? {
                return Ok(rows);
            }
        }
    }

    /// Fills `batch` with the next rows. Returns whether there may be more.
    #[inline(never)]
    fn list(&self, cursor: &mut Cursor<'_>, seed: u64, batch: &mut Vec<Listed>) -> Result<bool> {
        while batch.len() < BATCH {
            // The last table of a section may lack its terminator.
            let code = if cursor.at == cursor.data.len() { 0 } else { cursor.uleb128()? };
            if code == 0 {
                return Ok(false);
            }
            let offset = cursor.at;
            prefetch(cursor.data, offset + 512);
            let digest = Digest::new(match usual(&cursor.data[offset..]) {
                Some((bytes, length)) => {
                    cursor.at += length;
                    self.hasher.hash_one((bytes, seed))
                }
                None => self.digest_any(cursor, seed)?,
            });
            self.known.prefetch(digest);
            batch.push(Listed { code, offset, end: cursor.at, digest });
        }
        Ok(true)
    }

    #[cold]
    fn digest_any(&self, cursor: &mut Cursor<'_>, seed: u64) -> Result<u64> {
        let start = cursor.at;
        attribute_names(cursor)?.try_for_each(|name| name.map(drop))?;
        Ok(self.hasher.hash_one((&cursor.data[start..cursor.at], seed)))
    }
}

/// The abbreviation that `bytes` start with, padded with zeros, and its length, if it is short and
/// plain. Where it ends is hard to predict, so no branch depends on that.
#[inline(always)]
fn usual(bytes: &[u8]) -> Option<((u128, u128), usize)> {
    const ONES: u128 = u128::MAX / 0xff;
    let bytes: &[u8; 35] = bytes.first_chunk()?;
    let word = |at: usize| bytes[at..].first_chunk().copied().map_or(0, u128::from_le_bytes);
    // The lowest mark is the top bit of the first zero.
    let marks = |pairs: u128| pairs.wrapping_sub(ONES) & !pairs & ONES << 7;
    let (low, high) = (marks(word(0) | word(1)), marks(word(16) | word(17)));
    let up_to = |marks: u128| marks ^ marks.wrapping_sub(1);
    let rest = select_unpredictable(low == 0, word(16) & up_to(high), 0);
    let bits = select_unpredictable(low == 0, 128 + high.trailing_zeros(), low.trailing_zeros());
    let length = bits as usize / 8 + 2;
    (low | high != 0 && bytes[length] != 0).then_some(((word(0) & up_to(low), rest), length))
}
