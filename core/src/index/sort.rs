//! Stable radix sort by an integer key.

use crate::cpu::SMALL;
use crate::error::{Error, Result, narrow};
use crate::memory::{Access, copy};

const MAX_DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << MAX_DIGIT_BITS;

/// The length of the `counts` scratch of [`radix_sort`].
pub const RADIX_COUNTS: usize = 2 * DIGITS;

/// Sorts `items` ascending by `key`, keeping the order of equal keys. Only the bits in which keys
/// differ cost time. `spare` is at least as long as `items`.
///
/// ```
/// use graflow_core::index::{RADIX_COUNTS, radix_sort};
///
/// let mut ids = [30u32, 10, 20];
/// radix_sort(&mut ids, &mut [0; 3], &mut [0; RADIX_COUNTS], |&id| id.into())?;
/// assert_eq!(ids, [10, 20, 30]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn radix_sort<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    counts: &mut [u32],
    key: impl Fn(&T) -> u64,
) -> Result {
    let Some(first) = items.first().map(&key) else { return Ok(()) };
    let mut varying = items.iter().fold(0, |bits, item| bits | (key(item) ^ first));
    narrow::<u32, _>("sorted items", items.len())?;
    let [cursors, next, ..] = counts.as_chunks_mut::<DIGITS>().0 else {
        return Err(Error::capacity("counts of a sort", RADIX_COUNTS, counts.len()));
    };
    // A short list should not pay for clearing and summing many counters.
    let bits = (usize::BITS - items.len().leading_zeros()).clamp(4, MAX_DIGIT_BITS);
    let mask = (1 << bits) - 1;
    let digit = move |key: u64, shift: u32| key.wrapping_shr(shift) as usize & mask & (DIGITS - 1);
    let mut shift = varying.trailing_zeros();
    next.at_mut(..=mask)?.fill(0);
    in_batches(
        items,
        |item| digit(key(item), shift),
        |digit| next[digit % DIGITS] += 1,
        |_, ()| Ok(()),
    )?;

    let spare = spare.at_mut(..items.len())?;
    let (mut from, mut to, mut in_spare) = (items, spare, false);
    while varying != 0 {
        let mut start = 0;
        for (cursor, count) in cursors.iter_mut().zip(next.at_mut(..=mask)?) {
            (*cursor, start) = (start, start + core::mem::take(count));
        }
        varying &= !((mask as u64) << shift);
        // Each counter waits for its own last store, so counting the next digit meanwhile is free.
        let next_shift = varying.trailing_zeros();
        let place = |key: u64| {
            next[digit(key, next_shift)] += 1;
            let cursor = &mut cursors[digit(key, shift)];
            core::mem::replace(cursor, *cursor + 1)
        };
        in_batches(from, &key, place, |&item, slot| to.at_mut(slot as usize).map(|to| *to = item))?;
        (from, to, in_spare, shift) = (to, from, !in_spare, next_shift);
    }
    if in_spare { copy(to, from) } else { Ok(()) }
}

/// Takes every item through three stages, a few items at a time.
///
/// A load that may follow a store to the same place waits for that store's address, so a loop that
/// stores where it has just loaded does one item at a time. In stages, the items overlap.
#[inline(always)]
pub(crate) fn in_batches<T, A: Copy, B: Copy>(
    items: &[T],
    read: impl Fn(&T) -> A,
    mut update: impl FnMut(A) -> B,
    mut write: impl FnMut(&T, B) -> Result,
) -> Result {
    let batched = if SMALL { 0 } else { items.len() - items.len() % 4 };
    for [a, b, c, d] in items.at(..batched)?.as_chunks().0 {
        let first = [read(a), read(b), read(c), read(d)];
        let second = [update(first[0]), update(first[1]), update(first[2]), update(first[3])];
        for (item, value) in [a, b, c, d].into_iter().zip(second) {
            write(item, value)?;
        }
    }
    for item in items.at(batched..)? {
        write(item, update(read(item)))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn matches_a_stable_sort(keys in vec(any::<u64>(), 0..300), mask in any::<u64>(), shift in 0..64u32) {
            let mut items: Vec<_> = keys.iter().map(|key| key & (mask >> shift)).zip(0..).collect();
            let (mut expected, mut spare) = (items.clone(), items.clone());
            expected.sort_by_key(|item: &(u64, u32)| item.0);
            radix_sort(&mut items, &mut spare, &mut [0; RADIX_COUNTS], |item| item.0).unwrap();
            prop_assert_eq!(items, expected);
        }
    }
}
