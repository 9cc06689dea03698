//! Finds where a block starts in the middle of a deflate stream.
//!
//! Nothing marks the place. But a dynamic block starts with three Huffman codes (RFC 1951, section
//! 3.2.7), and other bytes hardly ever read as three that are complete. Only blocks that start on a
//! byte are looked for. That is one in eight, and spares everyone the shifting of bits.

use wide::u8x32;

/// How far to look. In zlib's streams, such blocks lie about 180 KB apart.
const MAX_SEARCH: usize = 2 << 20;
/// The bytes that are sifted at a time.
const CHUNK: usize = u128::BITS as usize;

/// The symbols of the first code, in the order in which the header gives their lengths.
const SYMBOLS: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// The first place from `from` on where a block seems to start, or where the `blocks` end. So a
/// later `from` never gives an earlier place.
pub fn next_block(blocks: &[u8], from: usize) -> Option<usize> {
    let rest = blocks.get(from..).unwrap_or_default();
    let is_start = |&at: &usize| {
        let header = rest[at..].first_chunk().map(|bytes| u128::from_le_bytes(*bytes));
        header.is_some_and(has_first_code) && check_codes(&rest[at..]).is_some()
    };
    let found = dynamic_marks(&rest[..rest.len().min(MAX_SEARCH)]).find(is_start);
    found.map(|at| from + at).or((rest.len() <= MAX_SEARCH).then_some(blocks.len()))
}

/// The places of the bytes that could start a dynamic block which is not the last. One in eight
/// could, so a branch on each would often be mispredicted.
#[inline]
fn dynamic_marks(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let marks = |part: &[u8; 32]| (u8x32::from_array(*part) & 0b111).simd_eq(0b100);
    let ((chunks, rest), mut last) = (bytes.as_chunks(), [0; CHUNK]);
    last[..rest.len()].copy_from_slice(rest);
    chunks.iter().copied().chain([last]).enumerate().flat_map(move |(number, chunk)| {
        let parts = chunk.as_chunks().0.iter().rev();
        let mut bits =
            parts.fold(0, |bits, part| bits << 32 | u128::from(marks(part).to_bitmask()));
        (0..bits.count_ones()).map(move |_| {
            let at = bits.trailing_zeros();
            bits &= bits - 1;
            CHUNK * number + at as usize
        })
    })
}

/// Whether the first code of a block that starts with these `bits` is complete.
#[inline]
fn has_first_code(bits: u128) -> bool {
    /// What three lengths of three bits take of that code, in parts of 128.
    const SHARES: [u8; 512] = {
        let (mut shares, mut at) = ([0; 512], 1);
        while at < shares.len() {
            shares[at] = shares[at / 8] + (128 >> (at % 8)) % 128;
            at += 1;
        }
        shares
    };
    let lengths = (bits >> 17) as u64 % (1 << (3 * (4 + (bits >> 13) % 16)));
    let share = |at| u32::from(SHARES[(lengths >> (9 * at)) as usize % SHARES.len()]);
    (0..7).map(share).sum::<u32>() == 128
}

/// Whether the other two codes are complete too.
#[cold]
fn check_codes(bytes: &[u8]) -> Option<()> {
    let mut bits = Bits { bytes, at: 3 };
    let (literals, distances, given) = (257 + bits.take(5)?, 1 + bits.take(5)?, 4 + bits.take(4)?);
    let mut lengths = [0; SYMBOLS.len()];
    for symbol in &SYMBOLS[..given] {
        lengths[*symbol] = bits.take(3)?;
    }

    // The first code spells the lengths of the other two. Shorter words come first in a code.
    let mut symbols: Vec<usize> = (0..lengths.len()).filter(|&at| lengths[at] != 0).collect();
    symbols.sort_by_key(|&symbol| lengths[symbol]);
    let by_start =
        symbols.iter().flat_map(|&symbol| std::iter::repeat_n(symbol, 128 >> lengths[symbol]));
    let by_start = Vec::from_iter(by_start);
    let mut spelled = Vec::new();
    while spelled.len() < literals + distances {
        let symbol = *by_start.get(usize::from(({ bits }.take(7)? as u8).reverse_bits() >> 1))?;
        bits.take(lengths[symbol])?;
        let (length, count) = match symbol {
            16 => (*spelled.last()?, 3 + bits.take(2)?),
            17 => (0, 3 + bits.take(3)?),
            18 => (0, 11 + bits.take(7)?),
            length => (length, 1),
        };
        spelled.resize(spelled.len() + count, length);
    }
    let (first, second) = spelled.split_at(literals);
    (second.len() == distances && is_complete(first) && is_complete(second)).then_some(())
}

/// Whether words of these lengths use up all strings of bits. A length of zero stands for no word.
fn is_complete(lengths: &[usize]) -> bool {
    const ALL: usize = 1 << 15;
    lengths.iter().map(|length| (ALL >> length) % ALL).sum::<usize>() == ALL
}

#[derive(Clone, Copy)]
struct Bits<'b> {
    bytes: &'b [u8],
    at: usize,
}

impl Bits<'_> {
    /// At most 8.
    #[inline]
    fn take(&mut self, count: usize) -> Option<usize> {
        let word =
            u16::from_le_bytes(*self.bytes.get(self.at / 8..)?.first_chunk()?) >> (self.at % 8);
        self.at += count;
        Some(usize::from(word) % (1 << count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_is_found_in_order_whatever_the_length() {
        let bytes = Vec::from_iter((0..3 * CHUNK).map(|at| (at * at % 509) as u8));
        for length in 0..=bytes.len() {
            let expected = Vec::from_iter((0..length).filter(|&at| bytes[at] % 8 == 0b100));
            assert_eq!(Vec::from_iter(dynamic_marks(&bytes[..length])), expected);
        }
        assert!(dynamic_marks(&[0xfc; CHUNK]).eq(0..CHUNK));
    }
}
