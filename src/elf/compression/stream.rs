//! A compressed section that threads inflate together, whether it is zlib or zstd.
//!
//! Whatever reads a stream here can fail for any reason: it may be short, unusual or damaged. An
//! ordinary inflater then takes over, and reports any error.

use super::pieces::{self, InOrder, copy};
use super::{zlib, zstd};

/// Pieces wait for one another, so more would mostly wait.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Zlib,
    Zstd,
}

/// Compressed bytes, and the size that they must inflate to.
#[derive(Clone, Copy)]
pub struct Stream<'s> {
    pub method: Method,
    pub bytes: &'s [u8],
    pub size: usize,
}

impl Stream<'_> {
    /// How many can work on it.
    pub fn threads(self) -> usize {
        let pieces = match self.method {
            Method::Zlib => self.bytes.len() / zlib::PIECE,
            Method::Zstd => self.size / zstd::PIECE,
        };
        rayon::current_num_threads().min(MAX_THREADS).min(pieces)
    }

    /// See [`pieces::for_each`].
    pub fn for_each_piece<W: Send, R: InOrder>(
        self,
        workers: &mut [W],
        in_order: R,
        work: impl Fn(&mut W, R::Note, &[u8]) -> Option<()> + Sync,
    ) -> Option<R> {
        let Stream { method, bytes, size } = self;
        match method {
            Method::Zlib => {
                let pieces = zlib::cut(bytes, size, zlib::pieces_for(bytes, size, workers.len()))?;
                pieces::for_each((pieces, size), workers, in_order, work)
            }
            Method::Zstd => {
                pieces::for_each((zstd::cut(bytes, size)?, size), workers, in_order, work)
            }
        }
    }

    /// Fills `out` exactly, if that is faster on several threads. With zlib, it is only for
    /// sections of units.
    pub(super) fn fill(self, out: &mut [u8], has_units: bool) -> Option<()> {
        let pays = || match self.method {
            Method::Zlib => has_units,
            Method::Zstd => zstd::has_small_frames(self.bytes),
        };
        let threads = Some(self.threads()).filter(|&threads| threads > 1 && pays())?;
        self.for_each_piece(&mut vec![(); threads], out, copy).map(drop)
    }
}

/// For the fuzzer, whose streams are far too short to be cut otherwise.
#[cfg(fuzzing)]
pub fn inflate_in_three(bytes: &[u8], out: &mut [u8]) -> Option<()> {
    let pieces = zlib::cut(bytes, out.len(), 3)?;
    pieces::for_each((pieces, out.len()), &mut [(); 3], out, copy).map(drop)
}
