//! Keeps a file's CRC-32 the same while the file grows.
//!
//! A stripped program's `.gnu_debuglink` holds the CRC of its debug file, and gdb rejects a debug
//! file that has another. A CRC is linear, so four bytes anywhere in a file can give it any value.
//! The header of our tail has four spare bytes for that.

use std::io;
use std::sync::Mutex;

use crc32fast::Hasher;
use rayon::prelude::*;

use super::tail::SPARE;
use crate::util::contents::{Contents, WriteAt};
use crate::util::sync::lock;

/// What is needed to give a file a certain CRC, by way of the tail that is appended to it.
pub struct CrcFix {
    pub wanted: u32,
    /// The CRC of everything that will precede the tail.
    pub before_tail: Hasher,
}

/// A tail, with its spare bytes set if there is a `fix`. They are written twice.
pub struct Fixed<'a> {
    pub tail: &'a dyn Contents,
    pub fix: Option<&'a CrcFix>,
}

impl Contents for Fixed<'_> {
    fn size(&self) -> u64 {
        self.tail.size()
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        self.fix
            .map_or_else(|| self.tail.write_to(write_at), |fix| fix.write_to(self.tail, write_at))
    }
}

impl CrcFix {
    /// Writes the tail, and then sets its spare bytes.
    fn write_to(&self, tail: &dyn Contents, write_at: WriteAt<'_>) -> io::Result<()> {
        let pieces = Mutex::new(Vec::new());
        tail.write_to(&|offset, piece| {
            let crc = of_piece(piece);
            lock(&pieces).push((offset, crc));
            write_at(offset, piece)
        })?;
        let mut pieces = lock(&pieces);
        pieces.sort_by_key(|&(offset, _)| offset);
        let actual = joined([&self.before_tail].into_iter().chain(pieces.iter().map(|p| &p.1)));
        let at = SPARE.start as u64;
        write_at(at, &unshift(self.wanted ^ actual.finalize(), tail.size() - at).to_le_bytes())
    }
}

/// The CRC of some bytes, taken on all threads.
pub fn of(bytes: &[u8]) -> Hasher {
    joined(&bytes.par_chunks(1 << 20).map(of_piece).collect::<Vec<_>>())
}

fn of_piece(piece: &[u8]) -> Hasher {
    let mut crc = Hasher::new();
    crc.update(piece);
    crc
}

/// The CRC of parts that follow one another.
pub fn joined<'h>(parts: impl IntoIterator<Item = &'h Hasher>) -> Hasher {
    let mut crc = Hasher::new();
    parts.into_iter().for_each(|part| crc.combine(part));
    crc
}

/// The word that changes a CRC by `difference` when it stands `bytes` before the end: that is,
/// `difference` divided by x to the power of the bits that follow.
fn unshift(difference: u32, bytes: u64) -> u32 {
    // The polynomial is primitive: x has the order 2^32 - 1.
    let order = u64::from(u32::MAX);
    let mut exponent = order - bytes % order * 8 % order;
    let (mut result, mut power) = (difference, 1 << 30);
    while exponent != 0 {
        if exponent & 1 != 0 {
            result = multiply(result, power);
        }
        (power, exponent) = (multiply(power, power), exponent >> 1);
    }
    result
}

/// The product of two polynomials modulo CRC-32's. The top bit stands for 1, the next for x.
fn multiply(a: u32, mut b: u32) -> u32 {
    let mut product = 0;
    for bit in (0..32).rev() {
        product ^= b * (a >> bit & 1);
        b = (b >> 1) ^ (0xedb8_8320 * (b & 1));
    }
    product
}
