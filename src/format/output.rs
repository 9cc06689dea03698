//! Fills bytes that have been set aside, in the target's byte order.

use gimli::{Endianity, RunTimeEndian};

/// Splits off the first `length` bytes.
pub fn take<'b>(bytes: &mut &'b mut [u8], length: usize) -> &'b mut [u8] {
    let first;
    (first, *bytes) = std::mem::take(bytes).split_at_mut(length);
    first
}

/// Takes bytes. The same code can measure something, and then write it.
pub trait Output {
    fn put(&mut self, bytes: &[u8]);

    /// The low `width` bytes of `value`.
    #[inline]
    fn fixed(&mut self, value: u64, width: usize, endian: RunTimeEndian) {
        if endian.is_big_endian() {
            self.put(&value.to_be_bytes()[8 - width..]);
        } else {
            self.put(&value.to_le_bytes()[..width]);
        }
    }

    #[inline]
    fn uleb128(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.put(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.put(&[value as u8]);
    }
}

impl Output for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Output for &mut [u8] {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        take(self, bytes.len()).copy_from_slice(bytes);
    }
}

/// Only counts.
pub struct Size(pub u64);

impl Output for Size {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
    }
}
