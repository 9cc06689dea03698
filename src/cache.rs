//! A hint to the processor's cache.
//!
//! Our tables are far larger than that, and are probed at random. A probe that is announced early
//! waits for memory together with the next few.

/// Says that `items[at]` will soon be read. There need be no such item. Only x86-64 listens.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    prefetch_address(items.as_ptr().wrapping_add(at));
}

#[inline(always)]
fn prefetch_address<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    #[allow(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(address.cast(), _MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The same for an item that will be changed, and that another core may hold.
#[inline(always)]
pub fn prefetch_to_write<T>(items: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as above. The intrinsic would need a feature that the baseline lacks, but a processor
    // without that passes over the instruction.
    #[allow(unsafe_code)]
    unsafe {
        let address = items.as_ptr().wrapping_add(at);
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, at);
}

/// Says that a text will soon be read. Past its first lines, the processor sees by itself what comes.
#[inline(always)]
pub fn prefetch_all(text: &[u8]) {
    // The text need not start where a line does.
    (0..text.len().min(1024) + 63).step_by(64).for_each(|at| prefetch(text, at));
}

/// The same for an item of a few lines.
#[inline(always)]
pub fn prefetch_whole<T>(item: &T) {
    (0..size_of::<T>())
        .step_by(64)
        .for_each(|at| prefetch_address(std::ptr::from_ref(item).wrapping_byte_add(at)));
}
