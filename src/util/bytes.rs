//! Large runs of bytes: cheap to share, and refused with a message when memory is short.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use memmap2::{Mmap, MmapMut, UncheckedAdvice};

use crate::error::{Error, Result};

/// From this size on, it pays to tell the kernel what we will do with memory.
const LARGE: usize = 16 << 20;

/// Part of a caller's slice, of a mapped file or of a [`Buffer`].
#[derive(Clone)]
pub enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Mapped(Arc<Mapping>, Range<usize>),
}

pub struct Mapping {
    map: Mmap,
    is_of_file: bool,
}

impl<'a> Bytes<'a> {
    /// `map` must be shared and read-only.
    pub fn of_file(map: Mmap) -> Bytes<'static> {
        Bytes::mapped(map, true)
    }

    fn mapped(map: Mmap, is_of_file: bool) -> Bytes<'static> {
        let whole = 0..map.len();
        Bytes::Mapped(Arc::new(Mapping { map, is_of_file }), whole)
    }

    /// Says that the bytes will not be read soon. A file's then stop counting against our memory.
    pub fn release(&self) {
        if let Bytes::Mapped(mapping, range) = self
            && mapping.is_of_file
            && range.len() >= LARGE
        {
            // SAFETY: in a shared mapping of a file, the next read brings the same bytes back.
            #[allow(unsafe_code)]
            let _ = unsafe {
                mapping.map.unchecked_advise_range(
                    UncheckedAdvice::DontNeed,
                    range.start,
                    range.len(),
                )
            };
        }
    }

    /// Parts that are each still worth releasing.
    pub fn pieces(&self) -> impl Iterator<Item = Bytes<'a>> {
        let count = (self.len() / LARGE).max(1);
        let bound = move |number: usize| if number == count { self.len() } else { number * LARGE };
        (0..count).map(move |number| self.slice(bound(number)..bound(number + 1)))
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

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Mapped(mapping, range) => &mapping.map[range.clone()],
        }
    }
}

/// Zeroed memory that costs nothing until it is written.
pub struct Buffer(MmapMut);

impl Buffer {
    pub fn zeroed(size: u64) -> Result<Buffer> {
        let map = MmapMut::map_anon(usize::try_from(size).unwrap_or(usize::MAX))
            .map_err(|error| Error::io(&format!("allocate {size} bytes"), error))?;
        // Only a hint. Without it, page faults take a large share of the time to fill the buffer.
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Buffer(map))
    }

    pub fn freeze(self) -> Result<Bytes<'static>> {
        let map = self.0.make_read_only().map_err(|error| Error::io("protect memory", error))?;
        Ok(Bytes::mapped(map, false))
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
