//! Keeps a file's CRC-32, which a `.gnu_debuglink` in another file may hold.
//!
//! A CRC is linear, so four bytes anywhere in a file can give it any value. The tail has four to
//! spare.

use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crc32fast::Hasher;

use super::Target;
use super::chunks::{chunks, of_piece};
use super::plan::{Plan, file_header};
use super::tail::{SPARE, Trailer};
use crate::contents::{Contents, Drain};
use crate::sync::lock;

/// What a tail must make up for.
pub struct Balance<'t> {
    target: &'t Target,
    /// The part of the file that stays, between its header and its tail.
    body: Range<usize>,
    old_header: Hasher,
    old_tail: Hasher,
    new_header: Hasher,
}

/// Has the plan give the new file the CRC of the old one.
pub fn keep<'e>(target: &'e Target, plan: &mut Plan<'e>) {
    let Target { input, original, known, .. } = target;
    let read = |range| known.of_range(&input.elf.data, range);
    let old_header = file_header(&input.elf, input.elf.table);
    let body = old_header.len()..original.data.len();
    // What a killed run left behind was never part of the file that the link describes.
    let old_end = if target.trailer == Trailer::Tail { input.elf.data.len() } else { body.end };
    let (old_header, old_tail) = (of_piece(&old_header), read(body.end..old_end));
    // Removing an index leaves an empty tail if the bare original has another CRC.
    if !plan.has_tail {
        let (new_header, body) = (of_piece(&plan.file_header(original)), read(body.clone()));
        if joined([&new_header, &body]) == joined([&old_header, &body, &old_tail]) {
            return;
        }
    }
    // With a tail, the header is another.
    plan.has_tail = true;
    let new_header = of_piece(&plan.file_header(original));
    plan.balance = Some(Balance { target, body, old_header, old_tail, new_header });
}

impl Balance<'_> {
    /// Pours the tail, and then sets its spare bytes. A file takes one write at a time, so a thread
    /// that would have to wait reads some of its body instead.
    pub fn pour(&self, tail: &Plan<'_>, drain: Drain<'_>) -> io::Result<()> {
        let Target { original, known, .. } = self.target;
        let (pieces, writers) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
        let body = Mutex::new(chunks(self.body.clone()));
        let next_chunk = || lock(&body).next();
        tail.pour(&|offset, piece| {
            let crc = of_piece(piece);
            lock(&pieces).push((offset, crc));
            while writers.load(Relaxed) != 0
                && let Some(chunk) = next_chunk()
            {
                known.of_chunk(&original.data, chunk);
            }
            writers.fetch_add(1, Relaxed);
            let written = drain(offset, piece);
            writers.fetch_sub(1, Relaxed);
            written
        })?;
        let (body, mut pieces) = (known.of_range(&original.data, self.body.clone()), lock(&pieces));
        pieces.sort_by_key(|&(offset, _)| offset);
        let old = joined([&self.old_header, &body, &self.old_tail]);
        let new = joined([&self.new_header, &body].into_iter().chain(pieces.iter().map(|p| &p.1)));
        let at = SPARE.start as u64;
        drain(at, &unshift(old ^ new, tail.size() - at).to_le_bytes())
    }
}

fn joined<'h>(parts: impl IntoIterator<Item = &'h Hasher>) -> u32 {
    let mut crc = Hasher::new();
    parts.into_iter().for_each(|part| crc.combine(part));
    crc.finalize()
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
