//! Takes the CRC-32 of a file chunk by chunk, so that each is read when that costs least.

use std::ops::Range;
use std::sync::Mutex;

use crc32fast::Hasher;
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::sync::lock;

/// A file is cut at the multiples of this.
const CHUNK: usize = 256 << 10;

/// The CRCs of the chunks that have been read.
#[derive(Default)]
pub struct Known(Mutex<HashMap<Range<usize>, Hasher>>);

impl Known {
    /// Reads the chunks in `range`, which must lie within `file`, while that `is_of_use`.
    pub fn read_ahead(
        &self,
        file: &[u8],
        range: Range<usize>,
        is_of_use: impl Fn() -> bool + Sync,
    ) {
        let chunks = Vec::from_iter(chunks(range)).into_par_iter();
        chunks.filter(|_| is_of_use()).for_each(|chunk| _ = self.of_chunk(file, chunk));
    }

    pub fn of_chunk(&self, file: &[u8], chunk: Range<usize>) -> Hasher {
        if let Some(crc) = lock(&self.0).get(&chunk) {
            return crc.clone();
        }
        let crc = of_piece(&file[chunk.clone()]);
        lock(&self.0).insert(chunk, crc.clone());
        crc
    }

    pub fn of_range(&self, file: &[u8], range: Range<usize>) -> Hasher {
        // The chunks that are yet to be read lie together.
        let chunks = Vec::from_iter(chunks(range)).into_par_iter().with_max_len(32);
        chunks.map(|chunk| self.of_chunk(file, chunk)).reduce(Hasher::new, |mut first, second| {
            first.combine(&second);
            first
        })
    }
}

pub fn of_piece(piece: &[u8]) -> Hasher {
    let mut crc = Hasher::new();
    crc.update(piece);
    crc
}

pub fn chunks(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let numbers = range.start / CHUNK..range.end.div_ceil(CHUNK);
    numbers.map(move |number| range.start.max(number * CHUNK)..range.end.min((number + 1) * CHUNK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_one_crc_however_its_chunks_came_to_be_known() {
        let file = Vec::from_iter((0..5 * CHUNK as u64 + 99).map(|at| (at * at % 251) as u8));
        let (known, range) = (Known::default(), 64..file.len());

        known.read_ahead(&file, 1000..2 * CHUNK + 5, || false);
        assert!(lock(&known.0).is_empty());
        known.read_ahead(&file, 7..9, || true);
        known.read_ahead(&file, 1000..2 * CHUNK + 5, || true);
        known.of_chunk(&file, chunks(range.clone()).last().unwrap());
        assert_eq!(lock(&known.0).len(), 5);
        assert_eq!(known.of_range(&file, range).finalize(), crc32fast::hash(&file[64..]));
    }
}
