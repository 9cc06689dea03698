//! Keeps a file's CRC-32, which a `.gnu_debuglink` in another file may hold.
//!
//! A CRC is linear, so four bytes anywhere in a file can give it any value. The tail has four to
//! spare.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use crc32fast::Hasher;
use rayon::prelude::*;

use super::Target;
use super::plan::{Plan, file_header};
use super::tail::{SPARE, Trailer};
use crate::contents::{Contents, Drain};
use crate::error::{Error, Result};

/// What a tail must make up for.
pub struct Balance {
    wanted: u32,
    /// Of the new file, up to its tail.
    before_tail: Hasher,
}

/// Has the plan give the new file the CRC of the old one.
pub fn keep(target: &Target, plan: &mut Plan<'_>) -> Result<()> {
    let Target { input, original, .. } = target;
    let read = |range| of_range(&input.file, range).map_err(|error| Error::io("read", error));
    let old_header = file_header(&input.elf, input.elf.table);
    let length = original.data.len() as u64;
    let body = read(old_header.len() as u64..length)?;
    let before_tail = |header: &[u8]| {
        let mut crc = of_piece(header);
        crc.combine(&body);
        crc
    };
    // What a killed run left behind was never part of the file that the link describes.
    let old_end = if target.trailer == Trailer::Tail { input.metadata.len() } else { length };
    let mut old = before_tail(&old_header);
    old.combine(&read(length..old_end)?);
    let wanted = old.finalize();
    if plan.has_tail || before_tail(&plan.file_header(original)).finalize() != wanted {
        // With a tail, the header is another.
        plan.has_tail = true;
        plan.balance =
            Some(Balance { wanted, before_tail: before_tail(&plan.file_header(original)) });
    }
    Ok(())
}

impl Balance {
    /// Pours the tail, and then sets its spare bytes.
    pub fn pour(&self, tail: &Plan<'_>, drain: Drain<'_>) -> io::Result<()> {
        let pieces = Mutex::new(Vec::new());
        tail.pour(&|offset, piece| {
            let crc = of_piece(piece);
            pieces.lock().unwrap_or_else(PoisonError::into_inner).push((offset, crc));
            drain(offset, piece)
        })?;
        let mut pieces = pieces.into_inner().unwrap_or_else(PoisonError::into_inner);
        pieces.sort_by_key(|&(offset, _)| offset);
        let mut crc = self.before_tail.clone();
        pieces.iter().for_each(|(_, piece)| crc.combine(piece));
        let at = SPARE.start as u64;
        drain(at, &unshift(self.wanted ^ crc.finalize(), tail.size() - at).to_le_bytes())
    }
}

fn of_piece(piece: &[u8]) -> Hasher {
    let mut crc = Hasher::new();
    crc.update(piece);
    crc
}

/// Reads the file, since touching all of its mapping would count against our memory.
fn of_range(file: &File, range: Range<u64>) -> io::Result<Hasher> {
    const CHUNK: u64 = 256 << 10;
    let chunks = (0..(range.end - range.start).div_ceil(CHUNK) as usize).into_par_iter();
    let each = chunks.map_init(
        || vec![0; CHUNK as usize],
        |buffer, number| {
            let start = range.start + number as u64 * CHUNK;
            let chunk = &mut buffer[..CHUNK.min(range.end - start) as usize];
            file.read_exact_at(chunk, start).map(|()| of_piece(chunk))
        },
    );
    each.try_reduce(Hasher::new, |mut first, second| {
        first.combine(&second);
        Ok(first)
    })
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
