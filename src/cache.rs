//! A hint to the processor's cache.
//!
//! Our tables are far larger than that, and are probed at random. A probe that is announced early
//! waits for memory together with the next few.

/// Says that `items[at]` will soon be read. There need be no such item.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    let address = items.as_ptr().wrapping_add(at);
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    #[allow(unsafe_code)]
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = address;
}

/// The same for a text. Past its first few lines, the processor sees by itself what comes.
#[inline(always)]
pub fn prefetch_all(text: &[u8]) {
    (0..4).for_each(|line| prefetch(text, (64 * line).min(text.len())));
}
