//! The name table of `.debug_names`: each text once, as an offset in `.debug_str`. A text that is
//! not there must be appended to that section.

use std::hash::BuildHasher;

use rayon::prelude::*;

use super::Flavor;
use super::records::Records;
use crate::table::{NameId, Table};
use crate::util::group::{Members, group};

pub struct Row {
    /// Zero in a table without hashes.
    pub hash: u32,
    pub str_offset: u64,
    /// In [`NameList::ids`].
    group: u32,
    /// How many entries those names have.
    pub entries: u32,
}

/// Rows in the order of the table, or of their buckets.
pub struct NameList {
    pub rows: Vec<Row>,
    pub buckets: u32,
    /// The texts that `.debug_str` lacks, which must be appended to it.
    pub addition: Vec<u8>,
    ids: Members<NameId>,
}

const NOWHERE: u64 = u64::MAX;

impl NameList {
    /// The program's `.debug_str` holds `strings`.
    pub fn new(
        table: &Table<'_>,
        records: &Records<'_>,
        strings: &[u8],
        flavor: Flavor,
    ) -> NameList {
        let ids = &records.listed_names();
        let hasher = foldhash::fast::RandomState::default();
        let hash = |at: usize| hasher.hash_one(table.component(ids[at]).hash());
        let texts = group(ids.len(), hash, |a, b| {
            let (a, b) = (records.text(ids[a]), records.text(ids[b]));
            std::ptr::eq(a, b) || a == b
        });
        let ids = Members::new(ids, &texts.group_of, texts.firsts.len());

        let row = |group| {
            let offset = |&id| strings.element_offset(records.text(id).first()?);
            let same = ids.of(group);
            Row {
                hash: 0,
                str_offset: same.iter().find_map(offset).map_or(NOWHERE, |offset| offset as u64),
                entries: same.iter().map(|&id| table.entries(id).len() as u32).sum(),
                group,
            }
        };
        let mut rows: Vec<Row> = (0..texts.firsts.len() as u32).into_par_iter().map(row).collect();
        let text = |row: &Row| records.text(ids.of(row.group)[0]);
        let absent = rows.par_iter_mut().filter(|row| row.str_offset == NOWHERE);
        let addition = append(absent.map(|row| (text(row), row)).collect(), strings);

        let mut buckets = 0;
        if flavor == Flavor::Standard {
            buckets = rows.len().div_ceil(2) as u32;
            rows.par_iter_mut().for_each(|row| row.hash = super::hash(text(row)));
            rows.par_sort_unstable_by_key(|row| (row.hash % buckets, row.hash, row.str_offset));
        }
        NameList { rows, buckets, addition, ids }
    }

    /// The names of the table that have the row's text.
    pub fn ids(&self, row: &Row) -> &[NameId] {
        self.ids.of(row.group)
    }
}

/// Places the rows' texts after `strings`, and returns what that adds.
fn append(mut rows: Vec<(&[u8], &mut Row)>, strings: &[u8]) -> Vec<u8> {
    rows.par_sort_unstable_by_key(|&(text, _)| text);
    let mut addition = Vec::new();
    for (text, row) in &mut rows {
        row.str_offset = addition.len() as u64;
        addition.extend_from_slice(text);
        addition.push(0);
    }
    // A file that was copied after an earlier run has them already.
    let start = match strings.strip_suffix(&addition[..]) {
        Some(before) => {
            addition.clear();
            before.len()
        }
        None => strings.len(),
    };
    rows.into_iter().for_each(|(_, row)| row.str_offset += start as u64);
    addition
}
