//! Inflates a section's pieces on several threads, and hands each over while it is still in the
//! cache. How a stream is cut, and how a piece is inflated, is up to `zlib/` and `zstd.rs`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};

use rayon::prelude::*;

/// A part of a compressed stream.
pub trait Piece: Send {
    /// The buffers that a thread uses for piece after piece.
    type Inflater: Default;

    /// It may wait for an earlier piece, but never for a later one.
    fn inflate(self, inflater: &mut Self::Inflater) -> Option<&[u8]>;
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

/// The work that puts a piece in its place.
pub fn copy((): &mut (), place: &mut [u8], piece: &[u8]) -> Option<()> {
    place.copy_from_slice(piece);
    Some(())
}

/// One link of a chain along which pieces hand a value on. A piece that fails drops its link, and
/// so the later ones fail too.
pub struct Relay<T> {
    before: Receiver<T>,
    next: Sender<T>,
}

impl<T> Relay<T> {
    /// Any number of links, of which the first has its value already.
    pub fn chain(first: T) -> impl Iterator<Item = Relay<T>> {
        let (start, mut last) = channel();
        let _ = start.send(first);
        std::iter::repeat_with(move || {
            let (next, later) = channel();
            Relay { before: std::mem::replace(&mut last, later), next }
        })
    }

    pub fn take_if_ready(&self) -> Option<T> {
        self.before.try_recv().ok()
    }

    pub fn take(&self) -> Option<T> {
        self.before.recv().ok()
    }

    pub fn hand_on(self, value: T) {
        // The last link has nobody to hand it to.
        let _ = self.next.send(value);
    }
}

/// Passes each piece to `work`, on one thread for each of the `workers`, and keeps none. A worker
/// gets its pieces in their order. Only success at the end proves that they were right, and came to
/// `size` bytes.
pub fn for_each<P: Piece, W: Send, R: InOrder>(
    (pieces, size): (Vec<P>, usize),
    workers: &mut [W],
    in_order: R,
    work: impl Fn(&mut W, R::Note, &[u8]) -> Option<()> + Sync,
) -> Option<R> {
    let mut relays = Relay::chain((size, in_order));
    // They are taken in order, so a thread only ever waits for one that is at work.
    let (pieces, has_failed) =
        (Mutex::new(pieces.into_iter().zip(&mut relays)), AtomicBool::new(false));
    let take = || if has_failed.load(Relaxed) { None } else { pieces.lock().ok()?.next() };
    let run = |worker: &mut W| {
        let mut inflater = P::Inflater::default();
        while let Some((piece, relay)) = take() {
            let bytes = piece.inflate(&mut inflater)?;
            let (left, mut in_order) = relay.take()?;
            let (left, note) = (left.checked_sub(bytes.len())?, in_order.pass(bytes)?);
            relay.hand_on((left, in_order));
            work(worker, note, bytes)?;
        }
        Some(())
    };
    let results = workers.par_iter_mut().with_max_len(1).map(run);
    results.for_each(|result| _ = has_failed.fetch_or(result.is_none(), Relaxed));
    drop(pieces);
    let (left, in_order) = relays.next()?.take_if_ready()?;
    (left == 0 && !has_failed.into_inner()).then_some(in_order)
}
