//! Writes numbers, in the target's byte order.

use gimli::{Endianity, RunTimeEndian};

pub trait Output {
    /// The low `width` bytes of `value`.
    fn fixed(&mut self, value: u64, width: usize, endian: RunTimeEndian);

    fn uleb128(&mut self, value: u32);
}

impl Output for Vec<u8> {
    #[inline]
    fn fixed(&mut self, value: u64, width: usize, endian: RunTimeEndian) {
        if endian.is_big_endian() {
            self.extend_from_slice(&value.to_be_bytes()[8 - width..]);
        } else {
            self.extend_from_slice(&value.to_le_bytes()[..width]);
        }
    }

    #[inline]
    fn uleb128(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }
}

/// Overwrites the first four bytes.
pub fn set_word(bytes: &mut [u8], value: u32, endian: RunTimeEndian) {
    let word = if endian.is_big_endian() { value.to_be_bytes() } else { value.to_le_bytes() };
    bytes[..4].copy_from_slice(&word);
}
