//! Keeps a file's CRC-32, which a `.gnu_debuglink` in another file may hold.
//!
//! A CRC is linear, so four bytes anywhere in a file can give it any value. The tail has four to
//! spare.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crc32fast::Hasher;
use rayon::prelude::*;

use super::Target;
use super::plan::{Plan, file_header};
use super::tail::{SPARE, Trailer};
use crate::error::{Error, Result};

/// Sets the plan's spare bytes so that the new file has the CRC of the old one.
pub fn keep(target: &Target, plan: &mut Plan<'_>) -> Result<()> {
    let Target { input, original, .. } = target;
    let read = |range| of_range(&input.file, range).map_err(|error| Error::io("read", error));
    let old_header = file_header(&input.elf, input.elf.table);
    let length = original.data.len() as u64;
    let body = read(old_header.len() as u64..length)?;
    let with = |header: &[u8], tail: &Hasher| {
        let mut crc = of_pieces(&[header]);
        crc.combine(&body);
        crc.combine(tail);
        crc.finalize()
    };
    // What a killed run left behind was never part of the file that the link describes.
    let old_end = if target.trailer == Trailer::Tail { input.metadata.len() } else { length };
    let wanted = with(&old_header, &read(length..old_end)?);
    if !plan.has_tail && with(&plan.file_header(original), &Hasher::new()) == wanted {
        return Ok(());
    }

    plan.has_tail = true;
    let pieces = plan.pieces(original);
    let difference = wanted ^ with(&plan.file_header(original), &of_pieces(&pieces));
    let to_end = pieces.iter().map(|piece| piece.len()).sum::<usize>() - SPARE.start;
    plan.head[SPARE].copy_from_slice(&unshift(difference, to_end as u64).to_le_bytes());
    Ok(())
}

fn of_pieces(pieces: &[&[u8]]) -> Hasher {
    let mut crc = Hasher::new();
    pieces.iter().for_each(|piece| crc.update(piece));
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
            file.read_exact_at(chunk, start).map(|()| of_pieces(&[chunk]))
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
