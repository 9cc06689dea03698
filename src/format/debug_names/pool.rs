//! Encodes the pool: for each name its entries, and a zero.

use gimli::RunTimeEndian;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::names::{NameList, Row};
use super::records::{Buffers, Record, Records};
use super::shape::{Has, Shape};
use crate::format::output::{Output, set_word};
use crate::scan::UnitInfo;
use crate::table::EntryNumber;
use crate::util::pieces::runs;

/// The number of entries that a thread takes at a time.
const RUN: usize = 4096;

pub struct Encoder<'t> {
    pub info: &'t UnitInfo,
    pub records: &'t Records<'t>,
    pub endian: RunTimeEndian,
    pub codes: HashMap<Shape, u32>,
    /// For each unit, its number in the list of compile units or of type units.
    pub numbers: Vec<u32>,
}

/// The pool, but for the offsets of parents, which depend on where it starts.
pub struct Pool {
    runs: Vec<Run>,
    endian: RunTimeEndian,
}

/// Some rows. The offsets count from the first.
#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    row_ends: Vec<usize>,
    /// The records that may be parents.
    scopes: Vec<(EntryNumber, u32)>,
    /// The blanks for parents' offsets.
    blanks: Vec<(EntryNumber, u32)>,
}

impl Encoder<'_> {
    pub fn encode(&self, list: &NameList) -> Pool {
        let runs = runs(list.rows.iter().map(|row| row.entries as usize), RUN);
        let runs =
            runs.into_par_iter().with_max_len(1).map(|rows| self.run(&list.rows[rows], list));
        Pool { runs: runs.collect(), endian: self.endian }
    }

    fn run(&self, rows: &[Row], list: &NameList) -> Run {
        let (mut run, mut buffers, mut last) = (Run::default(), Buffers::default(), None);
        run.bytes.reserve(rows.iter().map(|row| 1 + 10 * row.entries as usize).sum());
        for names in rows.iter().map(|row| list.ids(row)) {
            self.records.for_each(names, &mut buffers, |record, offset| {
                if record.may_be_parent {
                    run.scopes.push((record.number, run.bytes.len() as u32));
                }
                let code = last.filter(|&(shape, _)| shape == record.shape);
                let code = code.map_or_else(|| self.codes[&record.shape], |(_, code)| code);
                last = Some((record.shape, code));
                run.bytes.uleb128(code);
                self.attributes(record, offset, &mut run);
            });
            run.bytes.push(0);
            run.row_ends.push(run.bytes.len());
        }
        run
    }

    #[inline]
    fn attributes(&self, record: &Record, offset: u32, run: &mut Run) {
        let Record { entry, shape, parent, .. } = record;
        let (has, out) = (shape.has, &mut run.bytes);
        let mut unit = self.records.unit(entry);
        if has.contains(Has::TYPE_UNIT) {
            out.uleb128(self.numbers[unit.index()]);
            unit = entry.unit();
        }
        if has.contains(Has::COMPILE_UNIT) {
            out.uleb128(self.numbers[unit.index()]);
        }
        if has.contains(Has::DIE_OFFSET) {
            out.fixed(offset.into(), 4, self.endian);
        }
        if has.contains(Has::LANGUAGE) {
            out.uleb128(self.info.language(entry.unit()).0.into());
        }
        if has.contains(Has::PARENT) {
            run.blanks.push((*parent, out.len() as u32));
            out.extend([0; 4]);
        }
    }
}

impl Pool {
    /// Where each row starts, and where the last one ends.
    pub fn starts(&self) -> Vec<u64> {
        let mut starts = vec![0];
        for run in &self.runs {
            let start = starts[starts.len() - 1];
            starts.extend(run.row_ends.iter().map(|&end| start + end as u64));
        }
        starts
    }

    /// The pool in pieces, for a first row at `start`. The table has this many `entries`.
    ///
    /// Past 4 GiB the offsets are wrong, and the caller must refuse.
    pub fn finish(self, mut start: u64, entries: usize) -> Vec<Vec<u8>> {
        let mut offsets = vec![0; entries];
        for run in &self.runs {
            run.scopes
                .iter()
                .for_each(|&(scope, at)| offsets[scope.index()] = (start + u64::from(at)) as u32);
            start += run.bytes.len() as u64;
        }
        let fill = |Run { mut bytes, blanks, .. }| {
            for (parent, at) in blanks {
                set_word(&mut bytes[at as usize..], offsets[parent.index()], self.endian);
            }
            bytes
        };
        self.runs.into_par_iter().map(fill).collect()
    }
}
