//! Asking for memory before it is needed.

/// Starts loading the cache line of `items[at]`, on processors that can. Any `at` is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], at: usize) {
    let _address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
