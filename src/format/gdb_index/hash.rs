//! The hash of a name: from zero, `h * 67 + lower(byte) - 113` for each byte, in 32 bits.
//!
//! It is a polynomial, so a qualified name's hash follows from those of its parts, and many
//! bytes can be weighed side by side.

const BASE: u32 = 67;
const BIAS: u8 = 113;
const BLOCK: usize = 64;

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
pub struct Digest {
    pub hash: u32,
    /// `BASE` to the power of the length.
    shift: u32,
}

impl Digest {
    pub const EMPTY: Digest = Digest { hash: 0, shift: 1 };

    pub fn of(text: &[u8]) -> Digest {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn twice_as_wide(text: &[u8]) -> Digest {
                Digest::by_blocks(text)
            }
            // SAFETY: the processor has the feature.
            #[allow(unsafe_code)]
            return unsafe { twice_as_wide(text) };
        }
        Digest::by_blocks(text)
    }

    #[inline(always)]
    fn by_blocks(text: &[u8]) -> Digest {
        let (start, blocks) = text.as_rchunks();
        // This byte counts for zero.
        let mut padded = [BIAS; BLOCK];
        padded[BLOCK - start.len()..].copy_from_slice(start);
        let mut digest = Digest { hash: weigh(&padded), shift: POWERS[start.len()] };
        for block in blocks {
            digest = digest.then(Digest { hash: weigh(block), shift: POWERS[BLOCK] });
        }
        digest
    }

    /// As [`Digest::of`], but faster for a byte or two.
    pub fn of_short(text: &[u8]) -> Digest {
        let one = |&byte: &u8| Digest { hash: value(byte) as u32, shift: BASE };
        text.iter().map(one).fold(Digest::EMPTY, Digest::then)
    }

    /// The digest of this text followed by `next`'s.
    pub fn then(self, next: Digest) -> Digest {
        Digest {
            hash: self.hash.wrapping_mul(next.shift).wrapping_add(next.hash),
            shift: self.shift.wrapping_mul(next.shift),
        }
    }
}

fn value(byte: u8) -> i16 {
    i16::from(byte.to_ascii_lowercase()) - i16::from(BIAS)
}

/// The hash of a block. Each weight is split in halves, since every vector unit multiplies 16 bits
/// quickly.
#[inline(always)]
fn weigh(block: &[u8; BLOCK]) -> u32 {
    let values = block.map(value);
    let weighted = || values.iter().zip(POWERS[..BLOCK].iter().rev());
    // The low half is signed, and the high one makes up for that.
    let low: i32 =
        weighted().map(|(&value, &weight)| i32::from(value) * i32::from(weight as i16)).sum();
    let high = weighted().fold(0i16, |sum, (value, weight)| {
        sum.wrapping_add(value.wrapping_mul((weight.wrapping_add(1 << 15) >> 16) as i16))
    });
    (low as u32).wrapping_add((high as u32) << 16)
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
        let filler = b"\xff\xff\xff\xffAZaz@[`{\xc1\xda_Name".repeat(7);
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..133).map(move |at| (byte, at))) {
            let mut text = filler.clone();
            text[at] = byte;
            assert_eq!(Digest::of(&text).hash, text.iter().fold(0, step), "{text:?}");
            assert_eq!(Digest::by_blocks(&text), Digest::of(&text), "{text:?}");
            assert_eq!(Digest::of(&text[..at]), Digest::of_short(&text[..at]), "{text:?}");
        }
    }
}
