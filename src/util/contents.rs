//! Bytes that are made piece by piece, while they are written to a file.
//!
//! An index can be as large as the DWARF. Made in this way it needs no memory of its own, and each
//! piece is still in the processor's cache when the kernel copies it.

use std::io;
use std::ops::{Deref, Range};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::util::bytes::{Buffer, Bytes};
use crate::util::sync::lock;

/// So many bytes stay in the cache from their making to their writing. Larger pieces, and writing
/// through a mapping, are slower.
const PIECE: usize = 256 << 10;

/// Takes a piece and its offset.
pub type WriteAt<'a> = &'a (dyn Fn(u64, &[u8]) -> io::Result<()> + Sync);

pub trait Contents: Send + Sync {
    fn size(&self) -> u64;

    /// Gives `write_at` every byte once: in any order, and from several threads.
    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()>;

    fn equals(&self, bytes: &[u8]) -> bool {
        let compare = |offset: u64, piece: &[u8]| match bytes[offset as usize..].starts_with(piece)
        {
            true => Ok(()),
            false => Err(io::ErrorKind::Other.into()),
        };
        self.size() == bytes.len() as u64 && self.write_to(&compare).is_ok()
    }

    fn gather(&self) -> Result<Bytes<'static>> {
        let buffer = Mutex::new(Buffer::zeroed(self.size())?);
        let copy = |offset: u64, piece: &[u8]| {
            let mut buffer = lock(&buffer);
            buffer[offset as usize..][..piece.len()].copy_from_slice(piece);
            Ok(())
        };
        self.write_to(&copy).map_err(|error| Error::io("make the index", error))?;
        buffer.into_inner().unwrap_or_else(PoisonError::into_inner).freeze()
    }
}

impl<T: Deref<Target = [u8]> + Send + Sync> Contents for T {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        // In pieces, so that one thread can take a CRC while another writes.
        let pieces = self.par_chunks(PIECE).enumerate();
        pieces.try_for_each(|(number, piece)| write_at((number * PIECE) as u64, piece))
    }
}

/// Contents that follow one another.
#[derive(Default)]
pub struct Chain<'a>(Vec<Box<dyn Contents + 'a>>);

impl<'a> Chain<'a> {
    pub fn of(parts: impl IntoIterator<Item = impl Contents + 'a>) -> Chain<'a> {
        parts.into_iter().fold(Chain::default(), Chain::then)
    }

    pub fn then(mut self, next: impl Contents + 'a) -> Chain<'a> {
        self.0.push(Box::new(next));
        self
    }
}

impl Contents for Chain<'_> {
    fn size(&self) -> u64 {
        self.0.iter().map(|part| part.size()).sum()
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        let mut start = 0;
        for part in &self.0 {
            part.write_to(&|offset, piece| write_at(start + offset, piece))?;
            start += part.size();
        }
        Ok(())
    }
}

/// Writes the same number of bytes for each item, from `start` on and on all threads.
pub fn write_records<T: Sync, const SIZE: usize>(
    items: &[T],
    start: u64,
    write_at: WriteAt<'_>,
    record: impl Fn(&T) -> [u8; SIZE] + Sync,
) -> io::Result<()> {
    let count = piece_size((SIZE * items.len()) as u64) as usize / SIZE;
    items.par_chunks(count).enumerate().try_for_each(|(number, items)| {
        let records = Vec::from_iter(items.iter().map(&record));
        write_at(start + (SIZE * count * number) as u64, records.as_flattened())
    })
}

/// Writes items that follow one another and end at `end`, on all threads. `fill` appends the bytes
/// of those with some numbers.
pub fn write_items<T: Sync>(
    items: &[T],
    offset_of: impl Fn(&T) -> u64 + Sync,
    end: u64,
    write_at: WriteAt<'_>,
    fill: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let offset = |at: usize| items.get(at).map_or(end, &offset_of);
    let begin = offset(0);
    let size = piece_size(end - begin);
    let first = |piece| items.partition_point(|item| offset_of(item) < begin + piece as u64 * size);
    let pieces = (0..(end - begin).div_ceil(size) as usize).into_par_iter().with_max_len(1);
    pieces.try_for_each(|piece| {
        let (numbers, mut bytes) = (first(piece)..first(piece + 1), Vec::new());
        let start = offset(numbers.start);
        bytes.try_reserve_exact((offset(numbers.end) - start) as usize)?;
        fill(numbers, &mut bytes);
        write_at(start, &bytes)
    })
}

/// Every thread gets a few pieces of the `total`.
fn piece_size(total: u64) -> u64 {
    (total / (4 * rayon::current_num_threads() as u64)).clamp(32 << 10, PIECE as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::pieces::starts;

    #[test]
    fn items_are_written_once_however_they_lie_among_the_pieces() {
        for lengths in [&[][..], &[1], &[PIECE; 9], &[7, 3 * PIECE + 1, 1], &[1000; 3000]] {
            let offsets = starts(lengths.iter().map(|&length| length as u64));
            let (&size, offsets) = offsets.split_last().unwrap();
            let fill = |run: Range<usize>, out: &mut Vec<u8>| {
                run.for_each(|at| out.resize(out.len() + lengths[at], at as u8 | 1))
            };
            let written = Mutex::new(vec![0; size as usize]);
            let add = |offset: u64, piece: &[u8]| {
                let place = &mut written.lock().unwrap()[offset as usize - 5..];
                place.iter_mut().zip(piece).for_each(|(sum, byte)| *sum ^= byte);
                Ok(())
            };
            write_items(offsets, |offset| 5 + offset, 5 + size, &add, fill).unwrap();
            let mut expected = Vec::new();
            fill(0..lengths.len(), &mut expected);
            assert!(written.into_inner().unwrap() == expected, "{} items", lengths.len());
        }
    }
}
