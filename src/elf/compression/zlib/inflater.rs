//! Inflates a run of deflate blocks from the middle of a stream. If the window before them was only
//! a guess, it can inflate their start again once the true window is known.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::RandomState;
use libdeflater::Decompressor;

use super::block::next_block;
use crate::util::bytes::Buffer;

/// How far back a block can copy from.
pub const WINDOW: usize = 32 << 10;

/// All blocks of a stream.
#[derive(Clone, Copy)]
pub struct Blocks<'s> {
    pub bytes: &'s [u8],
    /// The most that one run of them may inflate to, with its window.
    pub room: usize,
}

/// Corrects the `guess` at what a `run` of blocks inflates to, given its true `window`.
pub fn reinflate(
    mut guess: &mut [u8],
    mut window: Vec<u8>,
    (blocks, mut run): (Blocks<'_>, Range<usize>),
    inflater: &mut Inflater,
) -> Option<()> {
    while !run.is_empty() {
        let end = next_block(blocks.bytes, run.start + WINDOW)?.min(run.end);
        let right = inflater.inflate(blocks, &window, run.start..end)?;
        let place = guess.split_off_mut(..right.len())?;
        window = slide(&window, right);
        let agrees = window.len() == WINDOW && place.ends_with(&window);
        place.copy_from_slice(right);
        run.start = if agrees { run.end } else { end };
    }
    Some(())
}

/// What `window` comes to when `more` has been inflated.
pub fn slide(window: &[u8], more: &[u8]) -> Vec<u8> {
    let new = &more[more.len().saturating_sub(WINDOW)..];
    [&window[window.len().saturating_sub(WINDOW - new.len())..], new].concat()
}

/// Inflates any run of a stream's blocks.
#[derive(Default)]
pub struct Inflater {
    input: Vec<u8>,
    output: Option<Buffer>,
}

impl Inflater {
    /// libdeflate takes only whole streams, so this makes one. A stored block brings the window,
    /// and another ends it. That the last comes out intact proves that `run` ends between two
    /// blocks.
    pub fn inflate(
        &mut self,
        blocks: Blocks<'_>,
        window: &[u8],
        run: Range<usize>,
    ) -> Option<&mut [u8]> {
        let random = RandomState::default().hash_one(run.end).to_le_bytes();
        let mark = if run.end == blocks.bytes.len() { &[][..] } else { &random };
        self.input.clear();
        self.input.try_reserve(run.len() + 2 * WINDOW).ok()?;
        self.store(window, false);
        self.input.extend_from_slice(&blocks.bytes[run]);
        if !mark.is_empty() {
            self.store(mark, true);
        }
        let output = self.output.take().or_else(|| Buffer::zeroed(blocks.room as u64).ok())?;
        let output = self.output.insert(output);
        let length = Decompressor::new().deflate_decompress(&self.input, output).ok()?;
        let end = output[..length].strip_suffix(mark)?.len();
        output.get_mut(window.len()..end)
    }

    fn store(&mut self, bytes: &[u8], is_last: bool) {
        let length = bytes.len() as u16;
        self.input.push(is_last.into());
        self.input.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        self.input.extend_from_slice(bytes);
    }
}
