//! The limits that keep a hostile file from costing more than its size.
//!
//! Each lies far above what compilers write. `docs/support.md` states them for users.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Result, refuse};

/// The size of a section once inflated.
pub const MAX_SECTION: u64 = 64 << 30;
/// Deflate cannot expand further than this.
pub const MAX_ZLIB_EXPANSION: u64 = 1032;
/// zstd can expand 32,000 times, but DWARF stays below 100.
pub const MAX_ZSTD_EXPANSION: u64 = 4096;
/// Scopes within scopes.
pub const MAX_NESTING: usize = 256;
/// References followed from one DIE. A longer chain is taken for a cycle.
pub const MAX_REFERENCES: usize = 64;
/// The length of one name.
pub const MAX_NAME: usize = 16 << 20;
/// The entries of the name table, and the names of an index.
pub const MAX_ENTRIES: usize = 1 << 29;
/// The attributes of an entry of `.debug_names`. Producers write seven at most.
pub const MAX_INDEX_ATTRIBUTES: usize = 32;
/// A `.gdb_index` entry has 24 bits for its unit.
pub const MAX_UNITS: usize = 1 << 24;

/// Bounds the work that sharing can multiply.
///
/// Many DIEs may name one string, and many units one table, so a small file can ask for work
/// that grows with the square of its size. Whatever reads or builds something that is shared
/// pays for it here, in bytes.
pub struct Budget {
    left: AtomicU64,
}

impl Budget {
    const FREE: u64 = 256 << 20;
    const PER_INPUT_BYTE: u64 = 64;
    /// Less than this is not worth a write to memory that all threads share.
    const SMALL: usize = 256;

    pub fn new() -> Budget {
        Budget { left: AtomicU64::new(Budget::FREE) }
    }

    /// Allows for `bytes` more of input.
    pub fn earn(&self, bytes: usize) {
        self.left.fetch_add(bytes as u64 * Budget::PER_INPUT_BYTE, Relaxed);
    }

    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<()> {
        if bytes >= Budget::SMALL
            && self.left.try_update(Relaxed, Relaxed, |n| n.checked_sub(bytes as u64)).is_err()
        {
            refuse!(
                "shared names and tables expand past the limit of {} times the DWARF's size",
                Budget::PER_INPUT_BYTE
            );
        }
        Ok(())
    }
}
