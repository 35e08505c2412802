//! The counting sort into groups, on several workers.

use super::groups::{begin, count};
use super::{mask_of, set_bits};
use crate::cpu::{Cpu, SCATTERED};
use crate::error::{Result, narrow};
use crate::memory::{Access, prefetch};

/// Workers count a run of the keys each. Then each reads all the keys and places those of its own
/// run of groups, since only those have slots next to each other.
pub(super) fn group_in_shares(
    cpu: Cpu<'_>,
    what: &'static str,
    keys: &[u32],
    starts: &mut [u32],
    mut order: &mut [u32],
) -> Result {
    let shares = cpu.shares(keys.len().saturating_mul(SCATTERED));
    narrow::<u32, _>("grouped items", keys.len())?;
    starts.fill(0);
    let mut cursors = starts.at_mut(1..)?;
    // Until it is written, `order` holds the counts of all the workers but the first.
    let groups = cursors.len().max(1);
    let spares = (order.len() / groups).min(shares - 1);
    let spare = order.at_mut(..spares * groups)?;
    let each = keys.len().div_ceil(spares + 1);
    let counts = core::iter::once(&mut *cursors).chain(spare.chunks_exact_mut(groups));
    cpu.each(counts.enumerate(), |(share, counts)| {
        counts.fill(0);
        let own = keys.get(share * each..keys.len().min((share + 1) * each)).unwrap_or_default();
        count(what, own.iter().copied(), share * each, counts).map(drop)
    })?;
    for counts in spare.chunks_exact(groups) {
        cursors.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    begin(cursors);

    let (mut first_key, mut first_slot) = (0, 0);
    let parts = (1..=shares).map_while(|share| {
        let goal = if share == shares { usize::MAX } else { keys.len() / shares * share };
        let own = cursors.partition_point(|&start| (start as usize) < goal);
        let own = cursors.split_off_mut(..own)?;
        let end = cursors.first().map_or(keys.len(), |&start| start as usize);
        let firsts = [first_key as u32, first_slot as u32];
        let slots = order.split_off_mut(..end - first_slot)?;
        (first_key, first_slot) = (first_key + own.len(), end);
        Some((firsts, own, slots))
    });
    cpu.each(parts, |([first_key, first_slot], cursors, slots)| {
        let mut moves = [[0; 2]; 256];
        for (block, keys) in keys.chunks(moves.len()).enumerate() {
            let mut len = 0;
            for (run, keys) in keys.chunks(64).enumerate() {
                let own = |key: &u32| (key.wrapping_sub(first_key) as usize) < cursors.len();
                for at in set_bits(mask_of(keys, own)) {
                    let cursor = cursors.at_mut((keys.at(at)? - first_key) as usize)?;
                    let slot = core::mem::replace(cursor, *cursor + 1) - first_slot;
                    prefetch(slots, slot as usize);
                    *moves.at_mut(len)? = [slot, (256 * block + 64 * run + at) as u32];
                    len += 1;
                }
            }
            for &[slot, position] in moves.at(..len)? {
                *slots.at_mut(slot as usize)? = position;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use crate::index::group_by;
    use crate::random::Random;
    use crate::testing::Backwards;
    use crate::{Cpu, Error, Place};

    #[test]
    fn workers_give_the_groups_and_the_error_of_one() {
        let mut random = Random::new(1);
        for (groups, skew) in [(1, 1), (3, 1), (1000, 9), (30_000, 1), (200_000, 2)] {
            let key = |_| (random.unit().powi(skew) * groups as f32) as u32;
            let mut keys: Vec<_> = (0..110_001).map(key).collect();
            for spoiled in [None, Some(109_000), Some(20_000)] {
                spoiled.into_iter().for_each(|at| keys[at] = groups as u32);
                let grouped = |workers| {
                    let (mut starts, mut order) = (vec![7; groups + 1], vec![7; keys.len()]);
                    let pool = Backwards(workers);
                    group_by(
                        Cpu::scalar().with_pool(&pool),
                        "node",
                        &keys,
                        &mut starts,
                        &mut order,
                    )?;
                    Ok((starts, order))
                };
                let named = |at| Error::out_of_range("node", groups, groups).at(Place::Index(at));
                assert_eq!(grouped(1).err(), spoiled.map(named));
                assert!([2, 3, 16].into_iter().all(|workers| grouped(workers) == grouped(1)));
            }
        }
    }
}
