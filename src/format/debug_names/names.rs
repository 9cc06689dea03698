//! The list of names: each text once, with its place in `.debug_str`.

use std::hash::BuildHasher;
use std::ops::Range;

use rayon::prelude::*;

use super::Flavor;
use crate::group::group;
use crate::table::{NameId, Table};

pub struct Row<'t> {
    text: &'t [u8],
    /// Zero in a table without hashes.
    pub hash: u32,
    pub str_offset: u64,
    /// Its part of [`NameList::ids`].
    ids: Range<u32>,
    /// How many entries those names have.
    pub entries: u32,
}

/// Rows in the order of the table, or of their buckets.
pub struct NameList<'t> {
    pub rows: Vec<Row<'t>>,
    pub buckets: u32,
    /// The texts that `.debug_str` lacks, which must be appended to it.
    pub addition: Vec<u8>,
    ids: Vec<NameId>,
}

const NOWHERE: u64 = u64::MAX;

impl<'t> NameList<'t> {
    /// Lists `ids`. The program's `.debug_str` holds `strings`.
    pub fn new(table: &'t Table<'_>, ids: Vec<NameId>, strings: &[u8], flavor: Flavor) -> Self {
        let hasher = foldhash::fast::RandomState::default();
        let hash = |word: usize| hasher.hash_one(table.words[word].hash());
        let texts = group(table.words.len(), hash, |a, b| {
            let (a, b) = (table.words[a].written(), table.words[b].written());
            std::ptr::eq(a, b) || a == b
        });
        let text_of = |id| texts.group_of[table.name(id).word().0 as usize];
        let mut keyed: Vec<_> = ids.into_par_iter().map(|id| (text_of(id), id)).collect();
        // Most are in order already, which this sort can use.
        keyed.par_sort();

        let is_bound = |&at: &usize| at == 0 || at == keyed.len() || keyed[at - 1].0 != keyed[at].0;
        let bounds: Vec<usize> = (0..=keyed.len()).filter(is_bound).collect();
        let row = |&[start, end]: &[usize; 2]| {
            let same = &keyed[start..end];
            let offsets = same
                .iter()
                .filter_map(|&(_, id)| strings.element_offset(table.word(id).written().first()?));
            Row {
                text: table.word(same[0].1).written(),
                hash: 0,
                str_offset: offsets.min().map_or(NOWHERE, |offset| offset as u64),
                entries: same.iter().map(|&(_, id)| table.entries(id).len() as u32).sum(),
                ids: start as u32..end as u32,
            }
        };
        let mut rows: Vec<Row<'_>> = bounds.par_array_windows().map(row).collect();
        let mut absent: Vec<_> = rows.iter_mut().filter(|row| row.str_offset == NOWHERE).collect();
        absent.par_sort_unstable_by_key(|row| row.text);
        let addition = append(&mut absent, strings);

        let mut buckets = 0;
        if flavor == Flavor::Standard {
            buckets = rows.len().div_ceil(2) as u32;
            rows.par_iter_mut().for_each(|row| row.hash = super::hash(row.text));
            rows.par_sort_unstable_by_key(|row| (row.hash % buckets, row.hash, row.str_offset));
        }
        NameList { rows, buckets, addition, ids: keyed.into_iter().map(|(_, id)| id).collect() }
    }

    /// The names of the table that have the row's text.
    pub fn ids(&self, row: &Row<'_>) -> &[NameId] {
        &self.ids[row.ids.start as usize..row.ids.end as usize]
    }
}

/// Places the rows' texts after `strings`, and returns what that adds.
fn append(rows: &mut [&mut Row<'_>], strings: &[u8]) -> Vec<u8> {
    let mut addition = Vec::new();
    for row in rows.iter_mut() {
        row.str_offset = addition.len() as u64;
        addition.extend_from_slice(row.text);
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
    rows.iter_mut().for_each(|row| row.str_offset += start as u64);
    addition
}
