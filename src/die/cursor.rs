//! Reads DWARF's integers, of fixed size and LEB128, from a run of bytes.
//!
//! gimli has such a reader too, but it is a slice that shrinks. This one is a position, which is
//! cheaper to move and is also the offset that a DIE is known by.

use crate::error::{Error, Result};

/// A position in `data`. Steps over fixed-size fields do not check it, so it may lie past the
/// end; the next read then fails.
#[derive(Clone, Copy)]
pub struct Cursor<'d> {
    pub data: &'d [u8],
    pub at: usize,
    pub big_endian: bool,
}

#[cold]
pub fn truncated() -> Error {
    Error::refused("the data ends too early")
}

impl<'d> Cursor<'d> {
    pub fn new(data: &'d [u8], at: usize, big_endian: bool) -> Cursor<'d> {
        Cursor { data, at, big_endian }
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        let byte = *self.data.get(self.at).ok_or_else(truncated)?;
        self.at += 1;
        Ok(byte)
    }

    /// An integer of up to 8 bytes. One load and a mask serve every width.
    #[inline]
    pub fn fixed(&mut self, width: u8) -> Result<u64> {
        let word = match self.data.get(self.at..).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => last_word(self.data, self.at, width)?,
        };
        self.at += usize::from(width);
        Ok(if self.big_endian {
            std::hint::cold_path();
            word.swap_bytes().unbounded_shr(64 - 8 * u32::from(width))
        } else {
            low_bytes(word, width)
        })
    }

    #[inline]
    pub fn uleb128(&mut self) -> Result<u64> {
        let first = self.byte()?;
        if first < 0x80 {
            return Ok(first.into());
        }
        let second = self.byte()?;
        if second < 0x80 {
            return Ok(u64::from(first & 0x7f) | u64::from(second) << 7);
        }
        let (value, length) = long_leb128(self.data, self.at - 2)?;
        self.at += length - 2;
        Ok(value)
    }

    pub fn sleb128(&mut self) -> Result<u64> {
        let start = self.at;
        let value = self.uleb128()?;
        let unused = 64usize.saturating_sub(7 * (self.at - start).min(10));
        Ok(((value << unused).cast_signed() >> unused).cast_unsigned())
    }
}

/// The first `width` bytes of a little-endian word.
#[inline]
pub fn low_bytes(word: u64, width: u8) -> u64 {
    const MASKS: [u64; 16] = {
        let (mut masks, mut width) = ([u64::MAX; 16], 0);
        while width < 8 {
            masks[width] = (1 << (8 * width)) - 1;
            width += 1;
        }
        masks
    };
    word & MASKS[usize::from(width) % MASKS.len()]
}

#[cold]
fn last_word(data: &[u8], at: usize, width: u8) -> Result<u64> {
    let field = data.get(at..at + usize::from(width)).ok_or_else(truncated)?;
    let mut word = [0; 8];
    word[..field.len()].copy_from_slice(field);
    Ok(u64::from_le_bytes(word))
}

/// The low 64 bits of a LEB128, which may be wider, and its length.
#[inline(never)]
fn long_leb128(data: &[u8], at: usize) -> Result<(u64, usize)> {
    let bytes = &data[at..];
    let length = bytes.iter().position(|&byte| byte < 0x80).ok_or_else(truncated)? + 1;
    let low =
        bytes[..length.min(10)].iter().rfold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
    Ok((low, length))
}
