//! Tells the processor which memory will soon be read.
//!
//! Our tables are far larger than its caches, and are probed at random. A probe that is announced
//! early waits for memory together with the next few. Use this only where it saves 3% of a run.

/// Announces a read of `items[at]`, which need not exist. This has an effect only on x86-64.
#[inline]
pub fn prefetch<T>(items: &[T], at: usize) {
    let _address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    #[allow(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(_address.cast(), _MM_HINT_T0);
    }
}

/// Announces a read of a text. After the first kilobyte, the processor sees the pattern by itself.
#[inline]
pub fn prefetch_text(text: &[u8]) {
    // The text need not start where a cache line does.
    (0..text.len().min(1024) + 63).step_by(64).for_each(|at| prefetch(text, at));
}
