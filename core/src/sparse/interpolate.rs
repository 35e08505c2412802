//! Features at positions between voxels.

use super::coords::{Cell, Coords, Lookup, MAX_AXES};
use super::rows::whole_rows;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::Table;
use crate::memory::Access;

crate::layout! {
    struct Scratch(rows) {
        slots: [u32; Table::slots(rows)],
    }
}

/// The scratch that [`interpolate`] needs for `rows` voxels.
pub const fn interpolate_bytes(rows: usize) -> usize {
    Scratch::bytes(rows)
}

/// Blends, for each query `[batch, a0, a1, ..]`, the features `x` of the voxels at the corners of
/// its cell. An absent corner counts as zero.
///
/// ```
/// use graflow_core::sparse::{Coords, interpolate, interpolate_bytes};
///
/// let (voxels, mut out) = (Coords::new(&[0, 2, 0, 4], 1)?, [0.0]);
/// let scratch = &mut [0; interpolate_bytes(2)];
/// interpolate(voxels, &[2], &[10.0, 20.0], 1, &[0.0, 2.5], scratch, &mut out)?;
/// assert_eq!(out, [12.5]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn interpolate(
    coords: Coords<'_>,
    tensor_stride: &[u32],
    x: &[f32],
    channels: usize,
    queries: &[f32],
    scratch: &mut [u8],
    out: &mut [f32],
) -> Result {
    ensure_len("axes of the tensor stride", coords.axes(), tensor_stride.len())?;
    ensure(!tensor_stride.contains(&0), "interpolation needs a tensor stride of at least 1")?;
    ensure_len("rows of the features", coords.len(), whole_rows(x, channels)?)?;
    ensure_len("output rows", whole_rows(queries, coords.width())?, whole_rows(out, channels)?)?;
    let lookup = Lookup::new(coords, Scratch::carve(scratch, coords.len())?.slots)?;
    out.fill(0.0);
    for (index, query) in queries.chunks_exact(coords.width()).enumerate() {
        let out = out.row_mut(index, channels)?;
        let cell = locate(query, tensor_stride).map_err(|error| error.at(Place::Row(index)))?;
        for corner in 0..1u32 << coords.axes().min(MAX_AXES) {
            let found = cell.corner(corner, tensor_stride);
            if let Some((row, weight)) = found.and_then(|(at, w)| Some((lookup.find(&at)?, w))) {
                let x = x.row(row as usize, channels)?;
                out.iter_mut().zip(x).for_each(|(out, x)| *out += weight * x);
            }
        }
    }
    Ok(())
}

/// A query's lowest corner, and how far it is along each edge.
struct Located {
    batch: i32,
    low: [i64; MAX_AXES],
    fractions: [f32; MAX_AXES],
}

fn locate(query: &[f32], tensor_stride: &[u32]) -> Result<Located> {
    ensure(query.iter().all(|value| value.is_finite()), "a query is not finite")?;
    let (&batch, position) = query.split_first().ok_or(Error::internal("query"))?;
    ensure(batch as i32 as f32 == batch, "a query's batch is not a whole number")?;
    let mut cell = Located { batch: batch as i32, low: [0; _], fractions: [0.0; _] };
    let edges = cell.low.iter_mut().zip(&mut cell.fractions);
    for ((low, fraction), (&value, &stride)) in edges.zip(position.iter().zip(tensor_stride)) {
        let whole = libm::floorf(value);
        let past = (whole as i64).checked_rem_euclid(stride.into()).unwrap_or(0);
        *low = (whole as i64).saturating_sub(past);
        *fraction = (past as f32 + (value - whole)) / stride as f32;
    }
    Ok(cell)
}

impl Located {
    /// The corner that is high along the axes set in `bits`, and its weight.
    fn corner(&self, bits: u32, tensor_stride: &[u32]) -> Option<(Cell, f32)> {
        let (mut cell, mut weight) = ([self.batch, 0, 0, 0, 0], 1.0);
        for (axis, &stride) in tensor_stride.iter().enumerate().take(MAX_AXES) {
            let (high, fraction) = (bits >> axis & 1 == 1, self.fractions[axis]);
            let value = self.low[axis].saturating_add(if high { stride.into() } else { 0 });
            cell[axis + 1] = value.try_into().ok()?;
            weight *= if high { fraction } else { 1.0 - fraction };
        }
        Some((cell, weight))
    }
}
