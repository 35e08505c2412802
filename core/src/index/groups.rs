//! The stable counting sort that builds every compressed-row index.

use super::count_up;
use super::shares::group_in_shares;
use crate::cpu::{Cpu, SCATTERED, SMALL};
use crate::error::{Error, Place, Result, ensure_len, narrow};
use crate::memory::Access;

/// Items in numbered groups: group `g` is `items[starts[g]..starts[g + 1]]`.
///
/// ```
/// use graflow_core::{Cpu, index::group_by};
///
/// let (mut starts, mut order) = ([0; 4], [0; 4]);
/// let groups = group_by(Cpu::detect(), "node", &[2, 0, 2, 0], &mut starts, &mut order)?;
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
    cpu: Cpu<'_>,
    what: &'static str,
    keys: &[u32],
    starts: &'a mut [u32],
    order: &'a mut [u32],
) -> Result<Groups<'a>> {
    ensure_len("grouped items", keys.len(), order.len())?;
    if group_ascending(keys, starts).is_some() {
        count_up(order);
    } else if !SMALL && cpu.shares(keys.len().saturating_mul(SCATTERED)) > 1 {
        group_in_shares(cpu, what, keys, starts, order)?;
    } else {
        group_alone(what, keys, starts, order)?;
    }
    Ok(Groups { starts, items: order })
}

/// A function of its own keeps its few values in registers.
#[cfg_attr(target_os = "none", inline(always))]
#[cfg_attr(not(target_os = "none"), inline(never))]
fn group_alone(what: &'static str, keys: &[u32], starts: &mut [u32], order: &mut [u32]) -> Result {
    scatter_by(what, keys.iter().copied(), starts, |position, slot| {
        *order.at_mut(slot)? = position as u32;
        Ok(())
    })
}

/// Whether the keys are in order, so that grouping them moves nothing.
pub(crate) fn ascend(keys: &[u32]) -> bool {
    const RUN: usize = 64;
    // Runs without an early exit vectorise, and unsorted keys still fail in the first.
    keys.get(1..).unwrap_or_default().chunks(RUN).enumerate().all(|(index, later)| {
        let pairs = keys.get(index * RUN..).unwrap_or_default().iter().zip(later);
        pairs.fold(true, |ascend, (a, b)| ascend & (a <= b))
    })
}

/// Fills `starts` if the keys ascend and are in range. Edge lists often do, and counting them is
/// slow, since each count waits for the one before.
fn group_ascending(keys: &[u32], starts: &mut [u32]) -> Option<()> {
    u32::try_from(keys.len()).ok().filter(|_| ascend(keys))?;
    starts.fill(0);
    let (ends, mut position) = (starts.get_mut(1..)?, 0);
    in_eights(
        keys.iter().copied(),
        #[inline(always)]
        |keys| {
            for &mut key in keys {
                position += 1;
                *ends.at_mut(key as usize)? = position;
            }
            Ok(())
        },
    )
    .ok()?;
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
    narrow::<u32, _>("grouped items", count(what, keys.clone(), 0, cursors)?)?;
    begin(cursors);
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

/// Adds each key to `counts`. The keys begin at `position`, and it returns where they end.
#[inline(always)]
pub(super) fn count(
    what: &'static str,
    keys: impl Iterator<Item = u32>,
    mut position: usize,
    counts: &mut [u32],
) -> Result<usize> {
    let groups = counts.len();
    in_eights(
        keys,
        #[inline(always)]
        |keys| {
            for &mut key in keys {
                let Some(count) = counts.get_mut(key as usize) else {
                    return Err(Error::out_of_range(what, key, groups).at(Place::Index(position)));
                };
                *count = count.wrapping_add(1);
                position += 1;
            }
            Ok(())
        },
    )?;
    Ok(position)
}

/// Turns the size of each group into its start.
#[inline(always)]
pub(super) fn begin(counts: &mut [u32]) {
    let mut start = 0;
    for count in counts {
        (*count, start) = (start, start + *count);
    }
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
            let groups = group_by(Cpu::scalar(), "key", &keys, &mut starts, &mut order).unwrap();
            for group in 0..9 {
                let expected = (0..).zip(&keys).filter(|&(_, &key)| key == group).map(|(i, _)| i);
                prop_assert_eq!(groups.get(group as usize).unwrap(), expected.collect::<Vec<u32>>());
            }
        }
    }
}
