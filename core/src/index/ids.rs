//! Lists of ids: checking, counting and narrowing them.

use crate::Cpu;
use crate::error::{Error, Place, Result, ensure_len};
use crate::memory::{Access, DType, Element, LeSlice};
use core::ops::Range;

/// Fails unless every id is below `count`.
pub(crate) fn check_ids(what: &'static str, ids: &[u32], count: usize) -> Result {
    let count = u32::try_from(count).unwrap_or(u32::MAX);
    // With no early exit the usual case vectorises.
    if !ids.iter().fold(false, |bad, &id| bad | (id >= count)) {
        return Ok(());
    }
    let at = ids.iter().take_while(|&&id| id < count).count();
    Err(Error::out_of_range(what, *ids.at(at)?, count).at(Place::Index(at)))
}

/// Counts how often each id occurs. One past the end of `counts` is an error naming `what`.
pub(crate) fn count_ids(what: &'static str, ids: &[u32], counts: &mut [u32]) -> Result {
    counts.fill(0);
    for (at, &id) in ids.iter().enumerate() {
        let outside = Error::out_of_range(what, id, counts.len()).at(Place::Index(at));
        *counts.get_mut(id as usize).ok_or(outside)? += 1;
    }
    Ok(())
}

/// Sets each id to its position.
pub(crate) fn count_up(ids: &mut [u32]) {
    ids.iter_mut().enumerate().for_each(|(at, id)| *id = at as u32);
}

/// Converts stored ids of `U32`, `I32` or `I64`, which must lie in `range`. A negative one counts
/// from its end. After an error `out` is void.
#[inline(always)]
pub(crate) fn narrow_ids(
    cpu: Cpu<'_>,
    dtype: DType,
    bytes: &[u8],
    range: Range<i64>,
    out: &mut [u32],
) -> Result {
    cpu.vectorize(
        #[inline(always)]
        || match dtype {
            DType::U32 => convert::<u32>(bytes, range, out),
            DType::I32 => convert::<i32>(bytes, range, out),
            _ => convert::<i64>(bytes, range, out),
        },
    )
}

#[inline(always)]
fn convert<T: Element + Into<i64>>(bytes: &[u8], range: Range<i64>, out: &mut [u32]) -> Result {
    let ids = LeSlice::<T>::new(bytes).iter().map(T::into);
    ensure_len("ids", out.len(), ids.len())?;
    // The sign of `id - start` or of `last - id` shows a bad id, with no branch in the loop.
    let (last, mut signs) = (range.end - 1, 0);
    for (out, id) in out.iter_mut().zip(ids.clone()) {
        signs |= id.wrapping_sub(range.start) | last.wrapping_sub(id);
        *out = (id as u32).wrapping_add(if (id as i32) < 0 { range.end as u32 } else { 0 });
    }
    if signs < 0
        && let Some((at, id)) = ids.enumerate().find(|(_, id)| !range.contains(id))
    {
        return Err(Error::out_of_range("id", id, range.end).at(Place::Index(at)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ids_in_the_range_are_narrowed() {
        let edges = [i64::MIN, -(1 << 32), -6, -5, -1, 0, 4, 5, 1 << 32, i64::MAX];
        for (cpu, start) in Cpu::levels().flat_map(|cpu| [(cpu, 0), (cpu, -5)]) {
            for id in edges {
                let (mut ids, mut out) = ([3i64; 70], [9; 70]);
                ids[40] = id;
                let bytes = ids.map(i64::to_le_bytes);
                let result = narrow_ids(cpu, DType::I64, bytes.as_flattened(), start..5, &mut out);
                let expected = match (start..5).contains(&id) {
                    true => Ok([3, id.rem_euclid(5) as u32]),
                    false => Err(Error::out_of_range("id", id, 5).at(Place::Index(40))),
                };
                assert_eq!(result.map(|()| [out[69], out[40]]), expected);
            }
        }
    }
}
