//! Cuts one zlib stream of units into pieces that threads can inflate side by side.
//!
//! A stream is a series of blocks, which copy from the window: the last 32 KiB of output. Started
//! at a block in the middle, with zeros for a window, an inflater gives the right number of bytes,
//! and some of them are wrong. But each unit has its own codes and offsets, so the wrong bytes soon
//! cease to be copied, mostly within a megabyte. After the first window that has none, all is
//! right.
//!
//! So pieces are inflated side by side. When a piece learns its true window, its start is inflated
//! again, until both attempts agree on a whole window. At worst that is all of it.
//! This does not pay for `.debug_str`, in which wrong bytes are copied to the end.

mod block;
mod checksum;
mod inflater;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use self::block::next_block;
use self::checksum::Adler;
use self::inflater::{Blocks, Inflater, WINDOW, reinflate, slide};
use super::pieces::{self, Relay};

/// The compressed bytes of a piece. Less would be mostly start, and more only takes memory.
pub const PIECE: usize = 4 << 20;

pub struct Piece<'s> {
    blocks: Blocks<'s>,
    run: Range<usize>,
    window: Relay<Vec<u8>>,
    sum: Relay<Adler>,
    /// What the sum must come to after the last piece.
    checksum: u32,
}

/// How many pieces to make of a stream that inflates to `size`.
pub fn pieces_for(stream: &[u8], size: usize, threads: usize) -> usize {
    // Few streams expand more than four times, but then their pieces must not.
    stream.len().max(size / 4).div_ceil(PIECE).next_multiple_of(threads)
}

pub fn cut(stream: &[u8], size: usize, count: usize) -> Option<Vec<Piece<'_>>> {
    // The headers of a full window and no dictionary.
    let [0x78, 0x01 | 0x5e | 0x9c | 0xda, rest @ ..] = stream else { return None };
    let (bytes, checksum) = rest.split_last_chunk()?;
    let end = |number| next_block(bytes, number * bytes.len().div_ceil(count));
    let ends = (1..=count).into_par_iter().map(end).collect::<Option<Vec<_>>>()?;
    let mut bounds = [vec![0], ends].concat();
    bounds.dedup();
    // A piece may expand far more than the rest.
    let blocks = Blocks { bytes, room: size.min(size / count * 8) + 2 * WINDOW };
    let checksum = u32::from_be_bytes(*checksum);
    let relays = Relay::chain(Vec::new()).zip(Relay::chain(Adler::of(&[])));
    let runs = bounds.array_windows().map(|&[start, end]| start..end);
    let piece = |(run, (window, sum))| Piece { blocks, run, window, sum, checksum };
    (bounds.len() > 1).then(|| runs.zip(relays).map(piece).collect())
}

impl pieces::Piece for Piece<'_> {
    type Inflater = [Inflater; 2];

    fn inflate(self, [whole, start]: &mut [Inflater; 2]) -> Option<&[u8]> {
        let Piece { blocks, run, .. } = self;
        let is_last = run.end == blocks.bytes.len();
        let (bytes, window) = match self.window.take_if_ready() {
            Some(window) => (whole.inflate(blocks, &window, run)?, window),
            None => {
                let guess = whole.inflate(blocks, &[0; WINDOW], run.clone())?;
                let window = self.window.take()?;
                reinflate(guess, window.clone(), (blocks, run), start)?;
                (guess, window)
            }
        };
        self.window.hand_on(slide(&window, bytes));
        let own = Adler::of(bytes);
        let sum = self.sum.take()?.then(own);
        self.sum.hand_on(sum);
        (!is_last || sum.get() == self.checksum).then_some(bytes)
    }
}
