//! Inflates one zlib stream of units on several threads.
//!
//! A stream is a series of blocks, which copy from the window: the last 32 KiB of output. Started at
//! a block in the middle, with zeros for a window, an inflater gives the right number of bytes, and
//! some of them are wrong. But each unit has its own codes and offsets, so the wrong bytes soon
//! cease to be copied, mostly within a megabyte. After the first window that has none, all is right.
//!
//! So pieces are inflated side by side. When a piece learns its true window, its start is inflated
//! again, until both attempts agree on a whole window. At worst that is all of it.

mod block;
mod checksum;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use foldhash::quality::RandomState;
use libdeflater::Decompressor;
use rayon::prelude::*;

use self::block::next_block;
use self::checksum::Adler;
use super::Buffer;

const WINDOW: usize = 32 << 10;
/// The compressed bytes of a piece. Less would be mostly start, and more only takes memory.
const PIECE: usize = 4 << 20;
/// Pieces are mended one after the other, so more would mostly wait.
const MAX_THREADS: usize = 8;

/// Fills `out` exactly, or fails for any reason: the stream may be short, unusual or damaged. An
/// ordinary inflater then has the say.
pub fn inflate(stream: &[u8], out: &mut [u8]) -> Option<()> {
    let threads = rayon::current_num_threads().min(MAX_THREADS).min(stream.len() / PIECE);
    (threads > 1).then_some(())?;
    inflate_by(stream, out, threads, stream.len().div_ceil(PIECE).next_multiple_of(threads))
}

fn inflate_by(stream: &[u8], out: &mut [u8], threads: usize, count: usize) -> Option<()> {
    // The headers of a full window and no dictionary.
    let [0x78, 0x01 | 0x5e | 0x9c | 0xda, rest @ ..] = stream else { return None };
    let (blocks, checksum) = rest.split_last_chunk()?;
    let ends =
        (1..=count).into_par_iter().map(|at| next_block(blocks, at * blocks.len().div_ceil(count)));
    let mut bounds = [vec![0], ends.collect::<Option<_>>()?].concat();
    bounds.dedup();
    // A piece may expand far more than the rest.
    let room = out.len().min(out.len() / count * 8) + 2 * WINDOW;

    let (first, mut last) = channel();
    first.send(Baton { window: Vec::new(), rest: out }).ok()?;
    let pieces = bounds.array_windows().map(|&[start, end]| {
        let (next, later) = channel();
        Piece { blocks: start..end, before: std::mem::replace(&mut last, later), next }
    });
    // They are taken in order, so a thread only ever waits for one that is at work.
    let pieces = Mutex::new(pieces);
    let work = |_| {
        let [mut whole, mut start] = [Inflater::new(blocks, room)?, Inflater::new(blocks, room)?];
        let taken = std::iter::from_fn(|| pieces.lock().ok()?.next());
        taken
            .map(|piece| Some((piece.blocks.start, piece.inflate(&mut whole, &mut start)?)))
            .collect()
    };
    let sums: Vec<Vec<_>> =
        (0..threads).into_par_iter().with_max_len(1).map(work).collect::<Option<_>>()?;
    let mut sums = sums.concat();
    sums.sort_by_key(|&(start, _)| start);
    let sum = sums.into_iter().map(|(_, sum)| sum).reduce(Adler::then)?;
    (last.try_recv().ok()?.rest.is_empty() && sum.get() == u32::from_be_bytes(*checksum))
        .then_some(())
}

/// For the fuzzer, whose streams are far too short to be cut otherwise.
#[cfg(fuzzing)]
pub fn inflate_in_three(stream: &[u8], out: &mut [u8]) -> Option<()> {
    inflate_by(stream, out, 3, 3)
}

struct Piece<'o> {
    blocks: Range<usize>,
    /// A piece that fails sends nothing, and so the later ones fail too.
    before: Receiver<Baton<'o>>,
    next: Sender<Baton<'o>>,
}

/// What a piece must learn from those before it.
struct Baton<'o> {
    window: Vec<u8>,
    /// The output that they have left.
    rest: &'o mut [u8],
}

impl Piece<'_> {
    fn inflate(self, whole: &mut Inflater<'_>, start: &mut Inflater<'_>) -> Option<Adler> {
        let (Baton { window, mut rest }, bytes) = match self.before.try_recv() {
            Ok(baton) => {
                let bytes = whole.inflate(&baton.window, self.blocks)?;
                (baton, bytes)
            }
            Err(_) => {
                let guess = whole.inflate(&[0; WINDOW], self.blocks.clone())?;
                let baton = self.before.recv().ok()?;
                mend(guess, baton.window.clone(), self.blocks, start)?;
                (baton, guess)
            }
        };
        let place = rest.split_off_mut(..bytes.len())?;
        self.next.send(Baton { window: slide(&window, bytes), rest }).ok()?;
        place.copy_from_slice(bytes);
        Some(Adler::of(bytes))
    }
}

/// Corrects the `guess` at what some `blocks` inflate to, given their true `window`.
fn mend(
    mut guess: &mut [u8],
    mut window: Vec<u8>,
    mut blocks: Range<usize>,
    inflater: &mut Inflater<'_>,
) -> Option<()> {
    let first = blocks.start;
    while !blocks.is_empty() {
        // The steps grow, since it takes a while to find where one can end.
        let step = WINDOW + (blocks.start - first) / 2;
        let end = next_block(inflater.blocks, blocks.start + step)?.min(blocks.end);
        let right = inflater.inflate(&window, blocks.start..end)?;
        let place = guess.split_off_mut(..right.len())?;
        window = slide(&window, right);
        let agrees = window.len() == WINDOW && place.ends_with(&window);
        place.copy_from_slice(right);
        blocks.start = if agrees { blocks.end } else { end };
    }
    Some(())
}

/// What `window` comes to when `more` has been inflated.
fn slide(window: &[u8], more: &[u8]) -> Vec<u8> {
    let new = &more[more.len().saturating_sub(WINDOW)..];
    [&window[window.len().saturating_sub(WINDOW - new.len())..], new].concat()
}

/// Inflates any run of a stream's blocks.
struct Inflater<'s> {
    blocks: &'s [u8],
    input: Vec<u8>,
    output: Buffer,
}

impl<'s> Inflater<'s> {
    fn new(blocks: &'s [u8], room: usize) -> Option<Inflater<'s>> {
        Some(Inflater { blocks, input: Vec::new(), output: Buffer::zeroed(room as u64).ok()? })
    }

    /// libdeflate takes only whole streams, so this makes one. A stored block brings the window, and
    /// another ends it. That the last comes out intact proves that `run` ends between two blocks.
    fn inflate(&mut self, window: &[u8], run: Range<usize>) -> Option<&mut [u8]> {
        let random = RandomState::default().hash_one(run.end).to_le_bytes();
        let mark = if run.end == self.blocks.len() { &[][..] } else { &random };
        self.input.clear();
        self.input.reserve(run.len() + 2 * WINDOW);
        self.store(window, false);
        self.input.extend_from_slice(&self.blocks[run]);
        if !mark.is_empty() {
            self.store(mark, true);
        }
        let length = Decompressor::new().deflate_decompress(&self.input, &mut self.output).ok()?;
        let end = self.output[..length].strip_suffix(mark)?.len();
        self.output.get_mut(window.len()..end)
    }

    fn store(&mut self, bytes: &[u8], is_last: bool) {
        let length = bytes.len() as u16;
        self.input.push(is_last.into());
        self.input.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        self.input.extend_from_slice(bytes);
    }
}
