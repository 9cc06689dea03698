//! Tunes the system's allocator, since a page fault for each fresh 4 KiB would be a fifth of a run.
//!
//! This belongs to the program. The library leaves its caller's allocator alone.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;
/// What a heap grows by at a time. Advice holds only for what it has by then.
const STEP: usize = 64 << 20;
/// A block of this size is no part of a heap, but has a mapping of its own.
const APART: usize = 32 << 20;

/// The system's allocator, with huge pages under large blocks.
pub struct Heap;

// SAFETY: every call goes to `System` as it came, and `advise` changes no byte.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advise(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// A small job has no large block, and would only pay for clearing huge pages.
#[inline]
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        // The next blocks may be cleared or copied to before we see them, and then it is too late.
        let ahead = if size < APART { STEP } else { 0 };
        let start = block.addr() / HUGE_PAGE * HUGE_PAGE;
        let end = (block.addr() + size + ahead).next_multiple_of(HUGE_PAGE);
        // SAFETY: this is only a hint, also for the block's neighbours and for unmapped addresses.
        unsafe { libc::madvise(start as _, end - start, libc::MADV_HUGEPAGE) };
    }
    block
}

/// glibc returns each large block to the kernel, and the next stage then pays to fault it in again.
/// Keeping them saves a tenth of the time. Call this before any other thread runs.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, APART as _);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
        libc::mallopt(libc::M_TOP_PAD, STEP as _);
    }
}
