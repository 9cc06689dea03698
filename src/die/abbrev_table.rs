//! Tables of abbreviations, and the cache that spares a thread from compiling them again.
//!
//! Most units have a table of their own, but nine in ten of its abbreviations are those of an
//! earlier unit under another code. The cache knows these by a digest of their bytes.

use std::hash::BuildHasher;
use std::num::NonZero;
use std::sync::Arc;

use bumpalo_herd::{Herd, Member};
use foldhash::quality::RandomState;
use gimli::Encoding;
use wide::u8x64;

use super::abbrev::{Abbrev, Buffers, Classify};
use super::cursor::Cursor;
use super::skip::{Marks, SkipTable};
use crate::dwarf::{Program, Sections, Unit};
use crate::error::{Result, refuse};
use crate::util::digest_map::{Digest, DigestMap};
use crate::util::recurring::RecurringCache;

/// Holds the compiled abbreviations of one scan.
pub type Arena = Herd;

/// The abbreviations that one unit can use.
pub struct AbbrevTable<'a, C> {
    /// Sorted by code. Compilers count from 1 without gaps, which makes the code an index.
    rows: Vec<(u64, &'a Abbrev<'a, C>)>,
    pub(super) skips: SkipTable,
    /// All marks that any of them has.
    pub marks: Marks,
}

impl<'a, C> AbbrevTable<'a, C> {
    fn new(mut rows: Vec<(u64, &'a Abbrev<'a, C>)>, fast_paths: bool) -> Result<Self> {
        if !rows.is_sorted_by(|a, b| a.0 < b.0) {
            rows.sort_by_key(|&(code, _)| code);
            if let Some([(code, _), _]) = rows.array_windows().find(|[a, b]| a.0 == b.0) {
                refuse!("abbreviation code {code} is defined twice");
            }
        }
        // Many tables may be kept.
        rows.shrink_to_fit();
        let gapless = rows.iter().zip(1..).take_while(|&(row, code)| fast_paths && row.0 == code);
        Ok(AbbrevTable {
            skips: SkipTable::new(gapless.map(|((_, abbrev), _)| &abbrev.skips)),
            marks: rows.iter().fold(Marks::empty(), |marks, (_, abbrev)| marks | abbrev.marks),
            rows,
        })
    }

    #[inline]
    pub(super) fn get(&self, code: u64) -> Result<&'a Abbrev<'a, C>> {
        match self.rows.get(code.wrapping_sub(1) as usize) {
            Some(&(own, abbrev)) if own == code => Ok(abbrev),
            _ => self.search(code),
        }
    }

    /// See [`Abbrev::next_sibling`]. The cursor is at the DIE's code.
    #[inline(never)]
    pub(super) fn next_sibling(&self, mut cursor: Cursor<'_>) -> Option<usize> {
        self.get(cursor.uleb128().ok()?).ok()?.next_sibling(cursor)
    }

    #[cold]
    fn search(&self, code: u64) -> Result<&'a Abbrev<'a, C>> {
        match self.rows.binary_search_by_key(&code, |&(code, _)| code) {
            Ok(at) => Ok(self.rows[at].1),
            Err(_) => refuse!("unknown abbreviation code {code}"),
        }
    }
}

/// A table's file, the start of that file's part of `.debug_abbrev`, its offset there, and the
/// encoding of the unit that uses it.
type TableKey = (u64, usize, u64, Encoding);

/// What one thread has compiled.
pub struct AbbrevCache<'a, C> {
    /// Type units and dwz's partial units share their tables by the thousand.
    tables: RecurringCache<TableKey, Result<Arc<AbbrevTable<'a, C>>>>,
    compiler: Compiler<'a, C>,
}

struct Compiler<'a, C> {
    known: DigestMap<Option<&'a Abbrev<'a, C>>>,
    hasher: RandomState,
    arena: Member<'a>,
    buffers: Buffers,
}

impl<'a, C: Classify> AbbrevCache<'a, C> {
    pub fn new(arena: &'a Arena) -> Self {
        let (known, hasher) = (DigestMap::with_capacity(0), RandomState::default());
        let compiler = Compiler { known, hasher, arena: arena.get(), buffers: Buffers::default() };
        AbbrevCache { tables: RecurringCache::default(), compiler }
    }

    /// The table of a unit that lies in these sections.
    pub fn table(
        &mut self,
        program: &Program<'_>,
        unit: &Unit,
        sections: &Sections<'_>,
    ) -> Result<Arc<AbbrevTable<'a, C>>> {
        let read = || {
            let start = usize::try_from(unit.abbrev_offset).unwrap_or(usize::MAX);
            let mut cursor = Cursor::new(sections.abbrev, start, false);
            let table = self.compiler.table(program, &mut cursor, unit.encoding);
            table.map(Arc::new).map_err(|e| sections.locate(e, ".debug_abbrev", cursor.at as u64))
        };
        let place = sections.abbrev.as_ptr().addr();
        self.tables.get((sections.serial, place, unit.abbrev_offset, unit.encoding), read).clone()
    }
}

impl<'a, C: Classify> Compiler<'a, C> {
    /// Reads the table at `cursor`, and leaves the cursor after it or at the fault.
    fn table(
        &mut self,
        program: &Program<'_>,
        cursor: &mut Cursor<'_>,
        encoding: Encoding,
    ) -> Result<AbbrevTable<'a, C>> {
        let (start, mut rows) = (cursor.at, Vec::with_capacity(512));
        let seed = self.hasher.hash_one(encoding);
        // The last table of a section may lack its terminator.
        while cursor.at != cursor.data.len()
            && let code @ 1.. = cursor.uleb128()?
        {
            let bytes = likely_abbrev(&cursor.data[cursor.at..]).filter(|_| program.fast_paths);
            let guess = bytes
                .map(|own| (Digest::new(self.hasher.hash_one((own, seed))), cursor.at + own.len()));
            if let Some((digest, end)) = guess
                && let Some(&mut Some(abbrev)) = self.known.find(digest)
            {
                rows.push((code, abbrev));
                cursor.at = end;
                continue;
            }
            let abbrev = Abbrev::compile(cursor, encoding, &self.arena, &mut self.buffers)?;
            rows.push((code, abbrev));
            match guess {
                Some((digest, end)) if end == cursor.at => self.known.insert(digest, Some(abbrev)),
                // It takes memory each time that it is met.
                _ => program.budget.spend(size_of_val(abbrev) + 32 * abbrev.names.len())?,
            }
        }
        program.budget.spend(cursor.at - start)?;
        AbbrevTable::new(rows, program.fast_paths)
    }
}

/// The abbreviation that `bytes` seem to start with, found without parsing it. It ends with two
/// zeros.
#[inline]
fn likely_abbrev(bytes: &[u8]) -> Option<&[u8]> {
    let vector = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u8x64::from_array);
    // Where the zeros lie is hard to predict, so this has no loop.
    let pairs = NonZero::new((vector(0)? | vector(1)?).simd_eq(0).to_bitmask())?;
    let end = pairs.trailing_zeros() as usize + 2;
    // Of three zeros, the first is a constant or a lack of children, unless the last ends the
    // table.
    let is_early =
        bytes.get(end) == Some(&0) && (end == 3 || bytes[..end - 2].ends_with(&[IMPLICIT_CONST]));
    Some(&bytes[..end + usize::from(is_early)])
}

const IMPLICIT_CONST: u8 = gimli::DW_FORM_implicit_const.0 as u8;
