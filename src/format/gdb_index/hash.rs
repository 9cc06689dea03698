//! The hash of a name: from zero, `h * 67 + lower(byte) - 113` for each byte, in 32 bits.
//!
//! It is a polynomial, so a qualified name's hash follows from those of its parts, and a long
//! word's bytes can be weighed side by side.

const BASE: u32 = 67;
const RUN: usize = 32;

/// The weight of each byte of a run.
const WEIGHTS: [u32; RUN] = {
    let mut weights = [1u32; RUN];
    let mut at = RUN - 1;
    while at != 0 {
        weights[at - 1] = weights[at].wrapping_mul(BASE);
        at -= 1;
    }
    weights
};

/// What is needed of some text to hash any text that contains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    pub hash: u32,
    /// `BASE` to the power of the length.
    shift: u32,
}

impl Digest {
    pub fn of(text: &[u8]) -> Digest {
        let run = |bytes: &[u8]| {
            let weights = &WEIGHTS[RUN - bytes.len()..];
            let terms = bytes.iter().zip(weights).map(|(byte, weight)| {
                u32::from(byte.to_ascii_lowercase()).wrapping_sub(113).wrapping_mul(*weight)
            });
            let shift = weights.first().map_or(1, |first| first.wrapping_mul(BASE));
            Digest { hash: terms.fold(0, u32::wrapping_add), shift }
        };
        let (head, runs) = text.as_rchunks::<RUN>();
        runs.iter().fold(run(head), |digest, bytes| digest.then(run(bytes)))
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
