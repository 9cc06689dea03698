//! Tunes the system's allocator, since a page fault for each fresh 4 KiB would be a fifth of a run.
//!
//! This belongs to the program. The library leaves its caller's allocator alone.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;
/// The step by which the heap grows.
const GROWTH: usize = 32 << 20;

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

#[inline]
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE / 2 && !block.is_null() {
        let start = block.addr() / HUGE_PAGE * HUGE_PAGE;
        let end = (block.addr() + size).next_multiple_of(HUGE_PAGE);
        // SAFETY: the first call only asks where the heap ends. The second is only a hint, also for
        // the block's neighbours and for unmapped addresses.
        unsafe {
            // Advice comes too late once a page has been touched, so it covers what comes next.
            let end = (libc::syscall(libc::SYS_brk, 0) as usize).clamp(end, end + GROWTH);
            libc::madvise(start as _, end - start, libc::MADV_HUGEPAGE);
        }
    }
    block
}

/// Makes glibc keep one dense heap, which starts with huge pages. Call this before any other thread
/// runs.
pub fn tune() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune the allocator, and the one block is never touched or freed.
    unsafe {
        // Left alone, it returns each large block to the kernel, and the next stage pays to fault
        // it in again.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
        libc::mallopt(libc::M_TOP_PAD, GROWTH as _);
        // What one thread frees should serve the others. But many would queue for one lock.
        libc::mallopt(
            libc::M_ARENA_MAX,
            (libc::sysconf(libc::_SC_NPROCESSORS_ONLN) as i32 + 3) / 4,
        );

        // A block too large for the heap makes it grow. The same block then fills it nearly up to
        // the first huge page, so that only a tiny job stays below that.
        const LARGE: usize = 256 << 10;
        let filler = libc::malloc(LARGE);
        let start = (filler.addr() + 2 * LARGE).next_multiple_of(HUGE_PAGE);
        libc::madvise(start as _, GROWTH - 2 * HUGE_PAGE, libc::MADV_HUGEPAGE);
        std::hint::black_box(libc::realloc(filler, start - filler.addr() - LARGE / 2));
    }
}
