//! The hash by which `.gdb_index` finds a name: from zero, `h * 67 + lower(byte) - 113` for each
//! byte, in 32 bits.
//!
//! It is a polynomial. So the hash of a qualified name follows from those of its components, and
//! many bytes can be weighed side by side.

const BASE: u32 = 67;
const BIAS: u8 = 113;
const BLOCK: usize = 32;

const POWERS: [u32; BLOCK + 1] = {
    let (mut powers, mut at) = ([0; BLOCK + 1], 0);
    while at <= BLOCK {
        powers[at] = BASE.wrapping_pow(at as u32);
        at += 1;
    }
    powers
};

/// What is needed of some text to hash any text that contains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameHash {
    pub hash: u32,
    /// `BASE` to the power of the length.
    shift: u32,
}

impl NameHash {
    pub const EMPTY: NameHash = NameHash { hash: 0, shift: 1 };

    pub fn of(text: &[u8]) -> NameHash {
        let (start, blocks) = text.as_rchunks();
        // This byte counts for zero.
        let mut padded = [BIAS; BLOCK];
        padded[BLOCK - start.len()..].copy_from_slice(start);
        let (mut lanes, mut shift) = ([0; _], POWERS[start.len()]);
        absorb(&mut lanes, &padded);
        for block in blocks {
            absorb(&mut lanes, block);
            shift = shift.wrapping_mul(POWERS[BLOCK]);
        }
        let weigh = |lane: usize| lanes[lane].wrapping_mul(POWERS[BLOCK - 4 - 4 * lane]);
        NameHash { hash: (0..lanes.len()).map(weigh).fold(0, u32::wrapping_add), shift }
    }

    /// As [`NameHash::of`], but faster for a byte or two.
    pub fn of_short(text: &[u8]) -> NameHash {
        let value = |byte: &u8| u32::from(byte.to_ascii_lowercase()).wrapping_sub(BIAS.into());
        let one = |byte| NameHash { hash: value(byte), shift: BASE };
        text.iter().map(one).fold(NameHash::EMPTY, NameHash::then)
    }

    /// The digest of this text followed by `next`'s.
    pub fn then(self, next: NameHash) -> NameHash {
        NameHash {
            hash: self.hash.wrapping_mul(next.shift).wrapping_add(next.hash),
            shift: self.shift.wrapping_mul(next.shift),
        }
    }
}

/// Each lane takes four bytes of the block. The compiler makes one vector instruction of each step.
#[inline(always)]
fn absorb(lanes: &mut [u32; BLOCK / 4], block: &[u8; BLOCK]) {
    const BIASES: u32 = BIAS as u32 * (POWERS[3] + POWERS[2] + POWERS[1] + POWERS[0]);
    for (lane, &bytes) in lanes.iter_mut().zip(block.as_chunks().0) {
        let word = to_ascii_lowercase(u32::from_le_bytes(bytes));
        // Two bytes weigh less than 16 bits.
        let pairs = (word & 0x00ff_00ff) * BASE + (word >> 8 & 0x00ff_00ff);
        let four = (pairs & 0xffff) * POWERS[2] + (pairs >> 16);
        *lane = lane.wrapping_mul(POWERS[BLOCK]).wrapping_add(four).wrapping_sub(BIASES);
    }
}

/// Of four bytes at once.
#[inline]
fn to_ascii_lowercase(word: u32) -> u32 {
    let each = |byte: u8| u32::from_le_bytes([byte; 4]);
    // The answer is in each byte's top bit.
    let is_at_least = |byte: u8| (word & each(0x7f)) + each(0x80 - byte);
    word | (is_at_least(b'A') & !is_at_least(b'Z' + 1) & !word & each(0x80)) >> 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_in_every_place_hashes_as_defined() {
        let step = |hash: u32, byte: &u8| {
            hash.wrapping_mul(67).wrapping_add(byte.to_ascii_lowercase().into()).wrapping_sub(113)
        };
        let filler = b"\xff\xff\xff\xffAZaz@[`{\xc1\xda_Name".repeat(7);
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..133).map(move |at| (byte, at))) {
            let mut text = filler.clone();
            text[at] = byte;
            assert_eq!(NameHash::of(&text).hash, text.iter().fold(0, step), "{text:?}");
            assert_eq!(NameHash::of(&text[..at]), NameHash::of_short(&text[..at]), "{text:?}");
        }
    }
}
