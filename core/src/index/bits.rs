//! Small sets as the bits of a word.

/// The positions of the ones, ascending.
#[inline(always)]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = core::num::NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

/// A one at the position of each of up to 64 items for which `test` holds.
#[inline(always)]
pub(crate) fn mask_of<T>(items: &[T], test: impl Fn(&T) -> bool) -> u64 {
    items.iter().rfold(0, |mask, item| mask << 1 | u64::from(test(item)))
}
