//! Bytes on their way from a writer to a file.
//!
//! An index can be as large as the DWARF. Made piece by piece as it is written, it needs no memory
//! of its own, and each piece is still in the processor's cache when the kernel copies it.

use std::io;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::elf::{Buffer, Bytes};
use crate::error::{Error, Result};

/// The bytes that stay in the cache between their making and their writing.
const PIECE: usize = 256 << 10;

/// Takes a piece and its offset.
pub type Drain<'a> = &'a (dyn Fn(u64, &[u8]) -> io::Result<()> + Sync);

pub trait Contents: Send + Sync {
    fn size(&self) -> u64;

    /// Gives `drain` every byte once: in any order, and from several threads.
    fn pour(&self, drain: Drain<'_>) -> io::Result<()>;

    fn equals(&self, bytes: &[u8]) -> bool {
        let compare = |offset: u64, piece: &[u8]| match bytes[offset as usize..].starts_with(piece)
        {
            true => Ok(()),
            false => Err(io::ErrorKind::Other.into()),
        };
        self.size() == bytes.len() as u64 && self.pour(&compare).is_ok()
    }

    fn gather(&self) -> Result<Bytes<'static>> {
        let buffer = Mutex::new(Buffer::zeroed(self.size())?);
        let copy = |offset: u64, piece: &[u8]| {
            let mut buffer = buffer.lock().unwrap_or_else(PoisonError::into_inner);
            buffer[offset as usize..][..piece.len()].copy_from_slice(piece);
            Ok(())
        };
        self.pour(&copy).map_err(|error| Error::io("make the index", error))?;
        buffer.into_inner().unwrap_or_else(PoisonError::into_inner).freeze()
    }
}

impl<T: Deref<Target = [u8]> + Send + Sync> Contents for T {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn pour(&self, drain: Drain<'_>) -> io::Result<()> {
        // In pieces, so that one thread can take a CRC while another writes.
        let pieces = self.par_chunks(PIECE).enumerate();
        pieces.try_for_each(|(number, piece)| drain((number * PIECE) as u64, piece))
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

    fn pour(&self, drain: Drain<'_>) -> io::Result<()> {
        let mut start = 0;
        for part in &self.0 {
            part.pour(&|offset, piece| drain(start + offset, piece))?;
            start += part.size();
        }
        Ok(())
    }
}

/// Collects consecutive bytes into pieces.
pub struct Spool<'a> {
    drain: Drain<'a>,
    offset: u64,
    piece: Vec<u8>,
}

impl Spool<'_> {
    /// Lets `fill` make the bytes that start at `offset`.
    pub fn run(
        drain: Drain<'_>,
        offset: u64,
        fill: impl FnOnce(&mut Spool<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut spool = Spool { drain, offset, piece: Vec::with_capacity(PIECE) };
        fill(&mut spool)?;
        spool.flush()
    }

    /// The piece in hand, to which the caller will append `length` bytes.
    #[inline]
    pub fn room(&mut self, length: usize) -> io::Result<&mut Vec<u8>> {
        if self.piece.len() + length > PIECE {
            self.flush()?;
            self.piece.try_reserve(length)?;
        }
        Ok(&mut self.piece)
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.drain)(self.offset, &self.piece)?;
        self.offset += self.piece.len() as u64;
        self.piece.clear();
        Ok(())
    }
}
