//! The positions of the greatest or least values along an axis.

use super::Along;
use crate::error::{Error, Result, ensure, narrow};
use crate::index::Heap;
use crate::memory::Access;

/// Which values come first. Equal values, -0 and 0 among them, go by lowest position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The greatest first.
    Greatest,
    /// The least first.
    Least,
}

impl Order {
    /// A key that ascends in this order, with NaN above infinity.
    #[inline(always)]
    fn key(self, value: f32) -> u32 {
        let bits = (value + 0.0).to_bits();
        let ascending = if bits >> 31 == 0 { bits | 1 << 31 } else { !bits };
        let ascending = if value.is_nan() { u32::MAX } else { ascending };
        if self == Self::Least { ascending } else { !ascending }
    }
}

/// The position of the first best value in each line. As in numpy, a NaN wins in either order.
///
/// ```
/// use graflow_core::kernels::reduce::{Along, Order, arg_best};
///
/// let mut class = [0];
/// arg_best(Order::Greatest, Along::axis(&[3], 0)?, &[1.0, 5.0, 5.0], &mut class)?;
/// assert_eq!(class, [1]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn arg_best(order: Order, along: Along, values: &[f32], positions: &mut [u32]) -> Result {
    along.check(along.len, values.len())?;
    along.check(1, positions.len())?;
    ensure(along.len > 0 || positions.is_empty(), "an empty axis has no greatest or least value")?;
    let len: u32 = narrow("length of an axis", along.len)?;
    let sign = if order == Order::Greatest { 1.0 } else { -1.0 };
    for (outer, positions) in positions.chunks_mut(along.inner.max(1)).enumerate() {
        let matrix = values.row(outer, along.len * along.inner)?;
        for (column, position) in positions.iter_mut().enumerate() {
            let mut best = f32::NEG_INFINITY;
            *position = 0;
            for at in 0..len {
                let value = sign * *matrix.at(at as usize * along.inner + column)?;
                if value.is_nan() {
                    *position = at;
                    break;
                }
                *position = core::hint::select_unpredictable(value > best, at, *position);
                best = if value > best { value } else { best };
            }
        }
    }
    Ok(())
}

crate::layout! {
    struct Scratch(k) {
        best: [u64; k],
    }
}

/// The scratch that [`top_k`] needs.
pub const fn top_k_bytes(k: usize) -> usize {
    Scratch::bytes(k)
}

/// The best `k` values of each line and their positions, best first. Both outputs have the
/// input's shape with `k` for the axis. As in torch, NaN is greater than every number.
pub fn top_k(
    order: Order,
    along: Along,
    k: usize,
    values: &[f32],
    (best, positions): (&mut [f32], &mut [u32]),
    scratch: &mut [u8],
) -> Result {
    along.check(along.len, values.len())?;
    along.check(k, best.len())?;
    along.check(k, positions.len())?;
    if k > along.len {
        return Err(Error::capacity("k of top-k", k, along.len));
    }
    let (scratch, inner) = (Scratch::carve(scratch, k)?, along.inner);
    let len: u32 = narrow("length of an axis", along.len)?;
    let size = k.saturating_mul(inner).max(1);
    for (outer, best) in best.chunks_mut(size).enumerate() {
        let positions = positions.row_mut(outer, size)?;
        let matrix = values.row(outer, along.len * inner)?;
        for column in 0..inner {
            let value = |at: u32| matrix.at(at as usize * inner + column).copied();
            let mut heap = Heap::new("top-k", scratch.best);
            for at in 0..len {
                heap.keep_least(u64::from(order.key(value(at)?)) << 32 | u64::from(at));
            }
            for (rank, &mut entry) in heap.into_sorted().iter_mut().enumerate() {
                *positions.at_mut(rank * inner + column)? = entry as u32;
                *best.at_mut(rank * inner + column)? = value(entry as u32)?;
            }
        }
    }
    Ok(())
}
