//! The hash of a name: from zero, `h * 67 + lower(byte) - 113` for each byte, in 32 bits.
//!
//! It is a polynomial, so a qualified name's hash follows from those of its parts, and eight
//! bytes can be weighed side by side.

const BASE: u32 = 67;
const BIAS: u32 = 113;

/// What is needed of some text to hash any text that contains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    pub hash: u32,
    /// `BASE` to the power of the length.
    shift: u32,
}

impl Digest {
    pub fn of(text: &[u8]) -> Digest {
        let (words, rest) = text.as_chunks();
        let one = |&byte: &u8| Digest {
            hash: u32::from(byte.to_ascii_lowercase()).wrapping_sub(BIAS),
            shift: BASE,
        };
        let digests = words.iter().map(Digest::of_eight).chain(rest.iter().map(one));
        digests.fold(Digest { hash: 0, shift: 1 }, Digest::then)
    }

    /// Weighs the bytes within one integer: in pairs, then in fours, and then all.
    #[inline(always)]
    fn of_eight(bytes: &[u8; 8]) -> Digest {
        const EACH: u64 = 0x0101_0101_0101_0101;
        const PAIRS: u64 = 0x00ff_00ff_00ff_00ff;
        const FOURS: u64 = 0x0000_ffff_0000_ffff;
        const BIASES: u32 = (((BASE as u64).pow(8) - 1) / (BASE as u64 - 1) * BIAS as u64) as u32;

        let word = u64::from_le_bytes(*bytes);
        // In each byte, the top bit says whether the other seven reach `least`.
        let reach = |least: u8| (word & (EACH * 0x7f)) + EACH * u64::from(0x80 - least);
        let capitals = reach(b'A') & !reach(b'Z' + 1) & !word & (EACH * 0x80);
        let lower = word | capitals >> 2;
        let pairs = (lower & PAIRS) * u64::from(BASE) + (lower >> 8 & PAIRS);
        let fours = (pairs & FOURS) * u64::from(BASE.pow(2)) + (pairs >> 16 & FOURS);
        let all = (fours as u32).wrapping_mul(BASE.pow(4)).wrapping_add((fours >> 32) as u32);
        Digest { hash: all.wrapping_sub(BIASES), shift: BASE.wrapping_pow(8) }
    }

    /// The digest of this text followed by `next`'s.
    pub fn then(self, next: Digest) -> Digest {
        Digest {
            hash: self.hash.wrapping_mul(next.shift).wrapping_add(next.hash),
            shift: self.shift.wrapping_mul(next.shift),
        }
    }
}

/// The slot to try after `slot`, in a table of `mask + 1` slots.
pub fn next_slot(slot: u32, hash: u32, mask: u32) -> u32 {
    slot.wrapping_add(hash.wrapping_mul(17) | 1) & mask
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_in_every_place_hashes_as_defined() {
        let step = |hash: u32, byte: &u8| {
            hash.wrapping_mul(67).wrapping_add(byte.to_ascii_lowercase().into()).wrapping_sub(113)
        };
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..19).map(move |at| (byte, at))) {
            let mut text = *b"\xff\xff\xff\xffAZaz@[`{\xc1\xda_Name";
            text[at] = byte;
            assert_eq!(Digest::of(&text).hash, text.iter().fold(0, step), "{text:?}");
        }
    }
}
