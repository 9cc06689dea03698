//! Large runs of bytes: cheap to share, and refused with a message when memory is short.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};

use crate::error::{Error, Result};

/// Part of a caller's slice, of a mapped file or of a [`Buffer`].
#[derive(Clone)]
pub enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<'a> Bytes<'a> {
    pub fn concat(parts: &[&[u8]]) -> Result<Bytes<'static>> {
        let mut buffer = Buffer::zeroed(parts.iter().map(|part| part.len() as u64).sum())?;
        let mut at = 0;
        for part in parts {
            buffer[at..][..part.len()].copy_from_slice(part);
            at += part.len();
        }
        buffer.freeze()
    }

    /// The part at `range`, which must lie within.
    pub fn slice(&self, range: Range<usize>) -> Bytes<'a> {
        match self {
            Bytes::Borrowed(bytes) => Bytes::Borrowed(&bytes[range]),
            Bytes::Mapped(map, whole) => {
                Bytes::Mapped(map.clone(), whole.start + range.start..whole.start + range.end)
            }
        }
    }
}

impl Default for Bytes<'_> {
    fn default() -> Self {
        Bytes::Borrowed(&[])
    }
}

impl From<Mmap> for Bytes<'_> {
    fn from(map: Mmap) -> Self {
        let whole = 0..map.len();
        Bytes::Mapped(Arc::new(map), whole)
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Mapped(map, range) => &map[range.clone()],
        }
    }
}

/// Zeroed memory that costs nothing until it is written.
pub struct Buffer(MmapMut);

impl Buffer {
    pub fn zeroed(size: u64) -> Result<Buffer> {
        let map =
            MmapMut::map_anon(usize::try_from(size).unwrap_or(usize::MAX)).map_err(|error| {
                Error::refused(format_args!("cannot allocate {size} bytes: {error}"))
            })?;
        // Only a hint. Without it, page faults take a large share of the time to fill the buffer.
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Buffer(map))
    }

    pub fn freeze(self) -> Result<Bytes<'static>> {
        Ok(self.0.make_read_only().map_err(|error| Error::io("protect memory", error))?.into())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
