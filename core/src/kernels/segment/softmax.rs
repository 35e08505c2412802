//! Softmax within groups of rows.

use crate::Cpu;
use crate::error::{Result, ensure_len};
use crate::index::Groups;
use crate::memory::Access;

/// Normalises each of the `width` columns of `x` over the rows that each group lists, into the
/// same rows of `out`. Every row must be in exactly one group.
pub fn softmax_groups(
    _cpu: Cpu<'_>,
    groups: Groups<'_>,
    x: &[f32],
    width: usize,
    out: &mut [f32],
) -> Result {
    ensure_len("elements of the scores", groups.items.len().saturating_mul(width), x.len())?;
    ensure_len("elements of the softmax", x.len(), out.len())?;
    for group in 0..groups.len() {
        let rows = groups.get(group)?;
        for column in 0..width {
            let places =
                rows.iter().map(|&row| (row as usize).saturating_mul(width).saturating_add(column));
            let (mut greatest, mut total) = (f32::NEG_INFINITY, 0.0);
            for at in places.clone() {
                greatest = greatest.max(*x.at(at)?);
            }
            for at in places.clone() {
                let value = libm::expf(*x.at(at)? - greatest);
                (*out.at_mut(at)?, total) = (value, total + value);
            }
            for at in places {
                *out.at_mut(at)? /= total;
            }
        }
    }
    Ok(())
}
