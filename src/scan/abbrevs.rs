//! A unit's table of abbreviations.

use gimli::DwAt;

use super::abbrev::{Abbrev, attribute_names};
use super::catalog::Row;
use super::cursor::Cursor;
use super::hop::Hops;
use super::role::Role;
use crate::error::{Result, refuse};

pub struct Abbrevs<'a> {
    /// Sorted by code. Compilers count from 1 without gaps, which makes the code an index.
    rows: Vec<Row<'a>>,
    pub hops: Hops,
    /// Whether a DIE can refer to one in another unit by its offset.
    pub has_cross_references: bool,
    pub has_imports: bool,
    pub may_inline_other_unit: bool,
}

impl<'a> Abbrevs<'a> {
    pub fn new(mut rows: Vec<Row<'a>>, fast_paths: bool) -> Result<Abbrevs<'a>> {
        if !rows.is_sorted_by(|a, b| a.code < b.code) {
            rows.sort_by_key(|row| row.code);
            if let Some([row, _]) = rows.array_windows().find(|[a, b]| a.code == b.code) {
                refuse!("abbreviation code {} is defined twice", row.code);
            }
        }
        // Many tables may be kept.
        rows.shrink_to_fit();
        let counted =
            rows.iter().zip(1..).take_while(|(row, code)| fast_paths && row.code == *code);
        let has_cross_references = rows.iter().any(|row| row.abbrev.has_cross_reference);
        Ok(Abbrevs {
            hops: Hops::new(rows[..counted.count()].iter().map(|row| row.abbrev)),
            has_cross_references,
            may_inline_other_unit: has_cross_references
                && rows.iter().any(|row| row.abbrev.may_inline_other_unit()),
            has_imports: rows.iter().any(|row| row.abbrev.role == Role::Import),
            rows,
        })
    }

    #[inline(always)]
    pub fn get(&self, code: u64) -> Result<&'a Abbrev<'a>> {
        match self.rows.get(code.wrapping_sub(1) as usize) {
            Some(row) if row.code == code => Ok(row.abbrev),
            _ => Ok(self.search(code)?.abbrev),
        }
    }

    #[inline(never)]
    fn search(&self, code: u64) -> Result<&Row<'a>> {
        match self.rows.binary_search_by_key(&code, |row| row.code) {
            Ok(at) => Ok(&self.rows[at]),
            Err(_) => refuse!("unknown abbreviation code {code}"),
        }
    }

    /// All of an abbreviation's attributes, wanted or not. `section` is `.debug_abbrev`.
    pub fn attribute_names(&self, code: u64, section: &[u8]) -> Result<Vec<DwAt>> {
        let mut cursor = Cursor { data: section, at: self.search(code)?.offset, big_endian: false };
        attribute_names(&mut cursor)?.collect()
    }
}
