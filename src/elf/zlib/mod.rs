//! Inflates one zlib stream of units in pieces, on several threads.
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
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};

use rayon::prelude::*;

use self::block::next_block;
use self::checksum::Adler;
use self::inflater::{Inflater, WINDOW, reinflate, slide};

/// The compressed bytes of a piece. Less would be mostly start, and more only takes memory.
const PIECE: usize = 4 << 20;
/// Pieces are corrected one after the other, so more would mostly wait.
const MAX_THREADS: usize = 8;

/// A zlib stream, and the size that it must inflate to.
///
/// Whatever reads one here can fail for any reason: the stream may be short, unusual or damaged. An
/// ordinary inflater then takes over, and reports any error.
#[derive(Clone, Copy)]
pub struct Stream<'s> {
    pub bytes: &'s [u8],
    pub size: usize,
}

/// Work that must see all pieces in their order. It is handed from each piece to the next.
pub trait InOrder: Send {
    /// What it finds out about one piece.
    type Note;

    /// The later pieces wait for this.
    fn pass(&mut self, piece: &[u8]) -> Option<Self::Note>;
}

/// Gives each piece its place.
impl<'o> InOrder for &'o mut [u8] {
    type Note = &'o mut [u8];

    fn pass(&mut self, piece: &[u8]) -> Option<&'o mut [u8]> {
        self.split_off_mut(..piece.len())
    }
}

/// Fills `out` exactly, if several threads can share the work.
pub fn inflate(bytes: &[u8], out: &mut [u8]) -> Option<()> {
    let stream = Stream { bytes, size: out.len() };
    let threads = stream.threads();
    (threads > 1).then_some(())?;
    stream.fill(out, threads, stream.pieces_for(threads))
}

/// For the fuzzer, whose streams are far too short to be cut otherwise.
#[cfg(fuzzing)]
pub fn inflate_in_three(bytes: &[u8], out: &mut [u8]) -> Option<()> {
    Stream { bytes, size: out.len() }.fill(out, 3, 3)
}

impl Stream<'_> {
    /// How many can work on it.
    pub fn threads(self) -> usize {
        rayon::current_num_threads().min(MAX_THREADS).min(self.bytes.len() / PIECE)
    }

    fn pieces_for(self, threads: usize) -> usize {
        // Few streams expand more than four times, but then their pieces must not.
        self.bytes.len().max(self.size / 4).div_ceil(PIECE).next_multiple_of(threads)
    }

    fn fill(self, out: &mut [u8], threads: usize, count: usize) -> Option<()> {
        let copy = |(): &mut (), place: &mut [u8], piece: &[u8]| {
            place.copy_from_slice(piece);
            Some(())
        };
        self.in_pieces(count, &mut vec![(); threads], out, copy).map(drop)
    }

    /// Passes each piece to `work`, on one thread for each of the `workers`, and keeps none. A
    /// worker gets its pieces in their order. Only success at the end proves that they were right.
    pub fn for_each_piece<W: Send, R: InOrder>(
        self,
        workers: &mut [W],
        in_order: R,
        work: impl Fn(&mut W, R::Note, &[u8]) -> Option<()> + Sync,
    ) -> Option<R> {
        self.in_pieces(self.pieces_for(workers.len()), workers, in_order, work)
    }

    fn in_pieces<W: Send, R: InOrder>(
        self,
        count: usize,
        workers: &mut [W],
        in_order: R,
        work: impl Fn(&mut W, R::Note, &[u8]) -> Option<()> + Sync,
    ) -> Option<R> {
        // The headers of a full window and no dictionary.
        let [0x78, 0x01 | 0x5e | 0x9c | 0xda, rest @ ..] = self.bytes else { return None };
        let (blocks, checksum) = rest.split_last_chunk()?;
        let end = |number| next_block(blocks, number * blocks.len().div_ceil(count));
        let ends = (1..=count).into_par_iter().map(end).collect::<Option<_>>()?;
        let mut bounds = [vec![0], ends].concat();
        bounds.dedup();
        // A piece may expand far more than the rest.
        let room = self.size.min(self.size / count * 8) + 2 * WINDOW;

        let (first, mut last) = channel();
        first.send(Handover { window: Vec::new(), left: self.size, in_order }).ok()?;
        let pieces = bounds.array_windows().map(|&[start, end]| {
            let (next, later) = channel();
            Piece { blocks: start..end, before: std::mem::replace(&mut last, later), next }
        });
        // They are taken in order, so a thread only ever waits for one that is at work.
        let (pieces, has_failed) = (Mutex::new(pieces), AtomicBool::new(false));
        let take = || if has_failed.load(Relaxed) { None } else { pieces.lock().ok()?.next() };
        let run = |worker: &mut W| {
            let mut inflaters = [Inflater::new(blocks, room), Inflater::new(blocks, room)];
            let mut sums = Vec::new();
            while let Some(piece) = take() {
                let start = piece.blocks.start;
                let (note, bytes) = piece.inflate(&mut inflaters)?;
                sums.push((start, Adler::of(bytes)));
                work(worker, note, bytes)?;
            }
            Some(sums)
        };
        let sums = workers.par_iter_mut().with_max_len(1).map(run);
        let sums = sums.inspect(|sums| _ = has_failed.fetch_or(sums.is_none(), Relaxed));
        let mut sums = sums.collect::<Option<Vec<_>>>()?.concat();
        sums.sort_by_key(|&(start, _)| start);
        let sum = sums.into_iter().map(|(_, sum)| sum).reduce(Adler::then)?;
        let Handover { left, in_order, .. } = last.try_recv().ok()?;
        (left == 0 && sum.get() == u32::from_be_bytes(*checksum)).then_some(in_order)
    }
}

struct Piece<R> {
    blocks: Range<usize>,
    /// A piece that fails sends nothing, and so the later ones fail too.
    before: Receiver<Handover<R>>,
    next: Sender<Handover<R>>,
}

/// What a piece must learn from those before it.
struct Handover<R> {
    window: Vec<u8>,
    /// The bytes that the stream has yet to give.
    left: usize,
    in_order: R,
}

impl<R: InOrder> Piece<R> {
    fn inflate<'i>(self, [whole, start]: &'i mut [Inflater<'_>; 2]) -> Option<(R::Note, &'i [u8])> {
        let (Handover { window, left, mut in_order }, bytes) = match self.before.try_recv() {
            Ok(handover) => {
                let bytes = whole.inflate(&handover.window, self.blocks)?;
                (handover, bytes)
            }
            Err(_) => {
                let guess = whole.inflate(&[0; WINDOW], self.blocks.clone())?;
                let handover = self.before.recv().ok()?;
                reinflate(guess, handover.window.clone(), self.blocks, start)?;
                (handover, guess)
            }
        };
        let (left, note) = (left.checked_sub(bytes.len())?, in_order.pass(bytes)?);
        self.next.send(Handover { window: slide(&window, bytes), left, in_order }).ok()?;
        Some((note, bytes))
    }
}
