//! Takes the CRC-32 of a file chunk by chunk, so that each is read when that costs least.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use crc32fast::Hasher;
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::sync::lock;

/// A file is cut at the multiples of this.
const CHUNK: u64 = 256 << 10;

/// The CRCs of the chunks that have been read.
#[derive(Default)]
pub struct Known(Mutex<HashMap<Range<u64>, Hasher>>);

impl Known {
    /// Reads the chunks in `ranges`, which must lie within `file`, while that `is_of_use`.
    pub fn read_mapped(
        &self,
        file: &[u8],
        ranges: impl Iterator<Item = Range<usize>>,
        is_of_use: impl Fn() -> bool + Sync,
    ) {
        let chunks: Vec<_> = ranges.flat_map(|at| chunks(at.start as u64..at.end as u64)).collect();
        chunks.into_par_iter().filter(|_| is_of_use()).for_each(|chunk| {
            let crc = of_piece(&file[chunk.start as usize..chunk.end as usize]);
            lock(&self.0).insert(chunk, crc);
        });
    }

    /// Reads the file if need be, since touching all of its mapping would count against our memory.
    pub fn of_chunk(
        &self,
        file: &File,
        chunk: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Hasher> {
        if let Some(crc) = lock(&self.0).get(&chunk) {
            return Ok(crc.clone());
        }
        buffer.resize((chunk.end - chunk.start) as usize, 0);
        file.read_exact_at(buffer, chunk.start)?;
        let crc = of_piece(buffer);
        lock(&self.0).insert(chunk, crc.clone());
        Ok(crc)
    }

    pub fn of_range(&self, file: &File, range: Range<u64>) -> io::Result<Hasher> {
        // The chunks that are yet to be read lie together.
        let chunks = Vec::from_iter(chunks(range)).into_par_iter().with_max_len(32);
        let each = chunks.map_init(Vec::new, |buffer, chunk| self.of_chunk(file, chunk, buffer));
        each.try_reduce(Hasher::new, |mut first, second| {
            first.combine(&second);
            Ok(first)
        })
    }
}

pub fn of_piece(piece: &[u8]) -> Hasher {
    let mut crc = Hasher::new();
    crc.update(piece);
    crc
}

pub fn chunks(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let numbers = range.start / CHUNK..range.end.div_ceil(CHUNK);
    numbers.map(move |number| range.start.max(number * CHUNK)..range.end.min((number + 1) * CHUNK))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_range_has_one_crc_however_its_chunks_came_to_be_known() {
        let bytes = Vec::from_iter((0..5 * CHUNK + 99).map(|at| (at * at % 251) as u8));
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        let (known, range) = (Known::default(), 64..bytes.len() as u64);
        let mapped = || [7..9, 1000..2 * CHUNK as usize + 5].into_iter();

        known.read_mapped(&bytes, mapped(), || false);
        assert!(lock(&known.0).is_empty());
        known.read_mapped(&bytes, mapped(), || true);
        known.of_chunk(&file, chunks(range.clone()).last().unwrap(), &mut Vec::new()).unwrap();
        assert_eq!(lock(&known.0).len(), 5);
        assert_eq!(known.of_range(&file, range).unwrap().finalize(), crc32fast::hash(&bytes[64..]));
    }
}
