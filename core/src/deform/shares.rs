//! Sharing out several lists at once among the workers.

use crate::cpu::{Cpu, SMALL};
use crate::error::Result;
use core::ops::Range;

/// Splits `0..count` into as many ranges as there are `shares`.
pub(super) fn ranges(count: usize, shares: usize) -> impl Iterator<Item = Range<usize>> {
    let each = count.div_ceil(shares.max(1));
    (0..shares).map(move |share| count.min(share * each)..count.min((share + 1) * each))
}

/// Calls `work`, which must be `#[inline(always)]`, on each of the [`ranges`] and on what `cut`
/// gave for it. `cut` sees the ranges in order. A device has no flash to spare, and makes one share.
#[inline(always)]
pub(super) fn in_shares<P: Send>(
    cpu: Cpu<'_>,
    count: usize,
    shares: usize,
    mut cut: impl FnMut(Range<usize>) -> P,
    work: impl Fn(Range<usize>, P) -> Result + Sync,
) -> Result {
    if SMALL {
        return work(0..count, cut(0..count));
    }
    let parts = ranges(count, shares).map(|range| (range.clone(), cut(range)));
    // Out of line, or there would be one copy for one worker and another for several.
    cpu.each(
        parts,
        #[inline(never)]
        |(range, part)| {
            cpu.vectorize(
                #[inline(always)]
                || work(range, part),
            )
        },
    )
}

/// How many shares a job of `cost` multiply-adds is worth.
pub(super) fn shares(cpu: Cpu<'_>, cost: usize) -> usize {
    if SMALL { 1 } else { cpu.shares(cost) }
}

/// Splits up to `count` items off the front of `list`.
#[inline(always)]
pub(super) fn take<'a, T>(list: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    list.split_off_mut(..count.min(list.len())).unwrap_or_default()
}
