//! Finding the few values of a row that are not zero.

use crate::cpu::SMALL;
use crate::memory::prefetch;

/// Each of this many lanes watches its own columns of a row.
const LANES: usize = 16;

/// The masks that [`compress`] needs for a row of `width` values.
pub(crate) const fn mask_count(width: usize) -> usize {
    (width / (32 * LANES) + 2) * LANES
}

/// Lists the values of `row` that are not zero and returns their number, if there is room.
///
/// Where they are cannot be predicted, so nothing branches on it. Each lane shifts a bit for each
/// of its values into a mask, the masks that have any are kept, and each turn of the last loop
/// takes one bit.
#[inline(always)]
pub(crate) fn compress<T>(
    row: &[T],
    masks: &mut [[u32; 2]],
    columns: &mut [u32],
    values: &mut [f32],
) -> Option<usize>
where
    T: Copy + Default + PartialEq + Into<f32>,
{
    if SMALL {
        // There a branch costs little.
        let mut count = 0;
        for (column, &value) in row.iter().enumerate().filter(|(_, value)| **value != T::default())
        {
            (*columns.get_mut(count)?, *values.get_mut(count)?) = (column as u32, value.into());
            count += 1;
        }
        return Some(count);
    }
    let (runs, rest) = row.as_chunks::<LANES>();
    let (mut kept, mut count, mut end) = (0, 0, 0);
    let mut keep = |last: usize, mask: u32| {
        *masks.get_mut(kept)? = [last as u32, mask];
        (kept, count) = (kept + usize::from(mask != 0), count + mask.count_ones() as usize);
        (count <= columns.len()).then_some(())
    };
    for block in runs.chunks(32) {
        let mut lanes = [0u32; LANES];
        for run in block {
            prefetch(run, 4096 / size_of::<T>());
            for (lane, value) in lanes.iter_mut().zip(run) {
                *lane = (*lane << 1).wrapping_add(u32::from(*value != T::default()));
            }
        }
        end += block.len() * LANES;
        (end - LANES..).zip(lanes).try_for_each(|(last, mask)| keep(last, mask))?;
    }
    (end..).zip(rest).try_for_each(|(at, value)| keep(at, u32::from(*value != T::default())))?;
    let mut at = 0;
    for (column, value) in columns.iter_mut().zip(values).take(count) {
        let [last, mask] = masks.get_mut(at)?;
        *column = last.wrapping_sub(mask.trailing_zeros() * LANES as u32);
        *value = (*row.get(*column as usize)?).into();
        *mask &= mask.wrapping_sub(1);
        at += usize::from(*mask == 0);
    }
    Some(count)
}
