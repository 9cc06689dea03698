//! Tunes the system's allocator, because a page fault for each fresh 4 KiB would be a fifth of a
//! run.
//!
//! Freed memory is kept for the next stage, and large heaps get transparent huge pages. Those save
//! 10 to 25% of a run. They are a loss only in a virtual machine whose host has just taken free
//! memory back, where one huge page can take 3 ms to get.
//!
//! This module belongs to the program. The library leaves its caller's allocator alone.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const HUGE_PAGE: usize = 2 << 20;
/// A thread that asks for a block of this size will fill a good part of a huge page. A small job
/// has none, and would only pay for clearing them.
const LARGE: usize = 192 << 10;
/// A thread that asks for a block of this size will outgrow one huge page.
const LARGER: usize = 2 * LARGE;
/// What a heap grows by at a time. Advice holds only for what it has by then.
const STEP: usize = 64 << 20;
/// A block of this size is no part of a heap, but has a mapping of its own.
const APART: usize = 32 << 20;

/// The system's allocator, with huge pages under large blocks. It ends the program rather than
/// fail.
pub struct Heap;

// SAFETY: every block is `System`'s, and advice changes no byte.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_advice(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        with_advice(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        with_advice(size, || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn with_advice(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if size >= LARGE {
        leave_small_pages();
    }
    let block = allocate();
    if block.is_null() {
        // Rust would abort, perhaps with a file half written.
        dwindex::cli::out_of_memory();
    }
    if size >= LARGER {
        // The next blocks may be cleared or copied to before we see them, and then it is too late.
        advise(block.addr(), if size < APART { size + STEP } else { size });
    }
    block
}

/// Moves this thread's heap on to one huge page. A second would often stay nearly empty.
///
/// A heap starts on small pages, and no huge one can then lie around them. So the rest of that room
/// goes to a block which is never touched.
#[cold]
fn leave_small_pages() {
    thread_local!(static HAS_LEFT: Cell<bool> = const { Cell::new(false) });
    if cfg!(target_env = "gnu") && !HAS_LEFT.replace(true) {
        // SAFETY: the block is nobody else's. As a rule it lies at the heap's end, where it grows
        // in place. Anywhere else it is only wasted.
        unsafe {
            let filler = libc::malloc(LARGE);
            let end = (filler.addr() + LARGE + 1).next_multiple_of(HUGE_PAGE);
            advise(end, HUGE_PAGE);
            std::hint::black_box(libc::realloc(filler, end - filler.addr()));
        }
    }
}

#[inline(never)]
fn advise(address: usize, size: usize) {
    let (start, end) =
        (address / HUGE_PAGE * HUGE_PAGE, (address + size).next_multiple_of(HUGE_PAGE));
    // SAFETY: this is only a hint, also for a block's neighbours and for unmapped addresses.
    unsafe { libc::madvise(start as _, end - start, libc::MADV_HUGEPAGE) };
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
