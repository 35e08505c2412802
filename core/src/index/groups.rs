//! The stable counting sort that builds every compressed-row index.

use crate::cpu::SMALL;
use crate::error::{Error, Place, Result, ensure_len, narrow};
use crate::memory::Access;

/// Items in numbered groups: group `g` is `items[starts[g]..starts[g + 1]]`.
///
/// ```
/// use graflow_core::index::group_by;
///
/// let (mut starts, mut order) = ([0; 4], [0; 4]);
/// let groups = group_by("node", &[2, 0, 2, 0], &mut starts, &mut order)?;
/// assert_eq!(groups.get(0)?, [1, 3]);
/// assert_eq!(groups.get(1)?, []);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Groups<'a, T = u32> {
    /// Where each group begins, and then the number of items.
    pub starts: &'a [u32],
    /// The items, group after group.
    pub items: &'a [T],
}

impl<'a, T> Groups<'a, T> {
    /// The number of groups.
    #[inline]
    pub const fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Whether there are no groups.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items of one group.
    #[inline(always)]
    pub fn get(&self, group: usize) -> Result<&'a [T]> {
        let Some(&[start, end, ..]) = self.starts.get(group..) else {
            return Err(Error::out_of_range("group", group, self.len()));
        };
        let disorder = Error::invalid("group offsets must ascend and stay within the items");
        self.items.get(start as usize..end as usize).ok_or(disorder.at(Place::Index(group)))
    }
}

/// Groups the positions of `keys` by key, ascending within a group. `starts` has one entry more
/// than there are groups, and `order` is as long as `keys`.
pub fn group_by<'a>(
    what: &'static str,
    keys: &[u32],
    starts: &'a mut [u32],
    order: &'a mut [u32],
) -> Result<Groups<'a>> {
    ensure_len("grouped items", keys.len(), order.len())?;
    if group_ascending(keys, starts).is_some() {
        order.iter_mut().enumerate().for_each(|(position, slot)| *slot = position as u32);
    } else {
        scatter_by(what, keys.iter().copied(), starts, |position, slot| {
            *order.at_mut(slot)? = position as u32;
            Ok(())
        })?;
    }
    Ok(Groups { starts, items: order })
}

/// Fills `starts` if the keys ascend and are in range. Edge lists often do, and counting them is
/// slow, since each count waits for the one before.
fn group_ascending(keys: &[u32], starts: &mut [u32]) -> Option<()> {
    const RUN: usize = 64;
    u32::try_from(keys.len()).ok()?;
    // Runs without an early exit vectorise, and unsorted keys still fail in the first.
    let later = keys.get(1..)?;
    for (index, later) in later.chunks(RUN).enumerate() {
        let pairs = keys.get(index * RUN..)?.iter().zip(later);
        pairs.fold(true, |ascend, (a, b)| ascend & (a <= b)).then_some(())?;
    }
    starts.fill(0);
    let ends = starts.get_mut(1..)?;
    for (position, &key) in keys.iter().enumerate() {
        *ends.get_mut(key as usize)? = position as u32 + 1;
    }
    // An empty group ends where the one before it does.
    let mut end = 0;
    for own in ends {
        end = end.max(*own);
        *own = end;
    }
    Some(())
}

/// Fills `starts`, and calls `place(position, slot)` with the sorted slot of each key in turn, so
/// that the caller can move any columns along. A key past the last group is an error naming `what`.
#[inline(always)]
pub fn scatter_by(
    what: &'static str,
    keys: impl Iterator<Item = u32> + Clone,
    starts: &mut [u32],
    mut place: impl FnMut(usize, usize) -> Result,
) -> Result {
    starts.fill(0);
    // Each cursor begins at its group's start and ends at the next one's, where it belongs.
    let cursors = starts.at_mut(1..)?;
    let groups = cursors.len();
    let mut total = 0usize;
    in_eights(
        keys.clone(),
        #[inline(always)]
        |keys| {
            for &mut key in keys {
                let Some(count) = cursors.get_mut(key as usize) else {
                    return Err(Error::out_of_range(what, key, groups).at(Place::Index(total)));
                };
                *count = count.wrapping_add(1);
                total += 1;
            }
            Ok(())
        },
    )?;
    narrow::<u32, _>("grouped items", total)?;
    let mut start = 0;
    for cursor in cursors.iter_mut() {
        (*cursor, start) = (start, start + *cursor);
    }
    let mut position = 0;
    in_eights(
        keys,
        #[inline(always)]
        |batch| {
            for key in batch.iter_mut() {
                let cursor = cursors.at_mut(*key as usize)?;
                (*key, *cursor) = (*cursor, *cursor + 1);
            }
            for &mut slot in batch {
                place(position, slot as usize)?;
                position += 1;
            }
            Ok(())
        },
    )
}

/// Visits a few keys at a time, for the reason that [`in_batches`](super::in_batches) gives.
#[inline(always)]
fn in_eights(
    mut keys: impl Iterator<Item = u32>,
    mut visit: impl FnMut(&mut [u32]) -> Result,
) -> Result {
    if SMALL {
        return keys.try_for_each(|key| visit(&mut [key]));
    }
    loop {
        let mut batch = [0; 8];
        for len in 0..8 {
            let Some(key) = keys.next() else {
                return batch.into_iter().take(len).try_for_each(|key| visit(&mut [key]));
            };
            batch[len] = key;
        }
        visit(&mut batch)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn groups_match_a_filter(mut keys in vec(0..9u32, 0..200), sorted in 0..400usize) {
            let sorted = sorted.min(keys.len());
            keys[..sorted].sort();
            let (mut starts, mut order) = ([u32::MAX; 10], vec![0; keys.len()]);
            let groups = group_by("key", &keys, &mut starts, &mut order).unwrap();
            for group in 0..9 {
                let expected = (0..).zip(&keys).filter(|&(_, &key)| key == group).map(|(i, _)| i);
                prop_assert_eq!(groups.get(group as usize).unwrap(), expected.collect::<Vec<u32>>());
            }
        }
    }

    #[test]
    fn a_key_past_the_groups_is_named() {
        let error = group_by("node", &[0, 2], &mut [0; 3], &mut [0; 2]).unwrap_err();
        assert_eq!(error, Error::out_of_range("node", 2, 2).at(Place::Index(1)));
    }
}
