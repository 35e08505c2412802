//! Stable radix sort by an integer key.

use super::scatter_by;
use crate::error::Result;
use crate::memory::{Access, copy};

const MAX_DIGIT_BITS: u32 = 11;

/// The length of the `counts` scratch of [`radix_sort`].
pub const RADIX_COUNTS: usize = (1 << MAX_DIGIT_BITS) + 1;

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
    // A short list should not pay for clearing and summing many counters.
    let bits = (usize::BITS - items.len().leading_zeros()).clamp(4, MAX_DIGIT_BITS);
    let counts = counts.at_mut(..=1 << bits)?;
    let spare = spare.at_mut(..items.len())?;
    let (mut from, mut to, mut in_spare) = (items, spare, false);
    while varying != 0 {
        let (shift, mask) = (varying.trailing_zeros(), (1u64 << bits) - 1);
        let digits = from.iter().map(|item| ((key(item) >> shift) & mask) as u32);
        scatter_by("digit", digits, counts, |position, slot| {
            *to.at_mut(slot)? = *from.at(position)?;
            Ok(())
        })?;
        varying &= !(mask << shift);
        (from, to, in_spare) = (to, from, !in_spare);
    }
    if in_spare { copy(to, from) } else { Ok(()) }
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
