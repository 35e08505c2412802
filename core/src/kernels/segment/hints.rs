//! Two aids to the compiler and the processor.

use crate::Cpu;

/// Starts loading the cache line of `items[at]`, on processors that can. Any `at` is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], at: usize) {
    let _address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// [`Cpu::dispatch`] for a closure. The bound makes it `FnOnce`; any other kind is called through
/// a shim that is not inlined, and so misses the level's instructions.
#[inline(always)]
pub(crate) fn vectorised<R>(cpu: Cpu<'_>, work: impl FnOnce() -> R) -> R {
    cpu.dispatch(work)
}
