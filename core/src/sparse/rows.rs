//! Moving features between sets of voxels: pooling, slicing, broadcasting and combining.

use super::coords::{Coords, NO_ROW};
use crate::cpu::Cpu;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::{Groups, scatter_by};
use crate::kernels::segment::{Reduction, gather_rows, reduce_groups};
use crate::memory::Access;

crate::layout! {
    struct Scratch(rows, pairs) {
        /// With one more group, for the rows that go nowhere.
        starts: [u32; rows + 2],
        items: [u32; pairs],
    }
}

/// The scratch that [`Pooling::run`] needs for `rows` output rows and `pairs` targets.
pub const fn pooling_bytes(rows: usize, pairs: usize) -> usize {
    Scratch::bytes(rows, pairs)
}

/// Reduces the input rows that go to each output row, in the order in which they are listed.
///
/// With a kernel map's two columns this is local pooling, with an inverse map it merges
/// duplicates, and with [`batch_rows`] it is global pooling. A row that nothing goes to is 0, or
/// `-f32::MAX` under [`Reduction::Max`], as in MinkowskiEngine.
///
/// ```
/// use graflow_core::sparse::{Pooling, pooling_bytes};
/// use graflow_core::{Cpu, kernels::segment::Reduction};
///
/// let pooling = Pooling { how: Reduction::Mean, channels: 1, sources: None, targets: &[1, 0, 1] };
/// let mut out = [0.0; 2];
/// pooling.run(Cpu::detect(), &[1.0, 5.0, 2.0], &mut [0; pooling_bytes(2, 3)], &mut out)?;
/// assert_eq!(out, [5.0, 1.5]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pooling<'a> {
    /// How rows become one.
    pub how: Reduction,
    /// Values in a row.
    pub channels: usize,
    /// The input row of each pair, or else rows 0, 1, 2 and so on.
    pub sources: Option<&'a [u32]>,
    /// The output row of each pair, or [`NO_ROW`].
    pub targets: &'a [u32],
}

impl Pooling<'_> {
    /// Computes every row of `out`. After an error it is void.
    pub fn run(&self, cpu: Cpu<'_>, x: &[f32], scratch: &mut [u8], out: &mut [f32]) -> Result {
        let Self { how, channels, sources, targets } = *self;
        let rows = whole_rows(out, channels)?;
        ensure_len(
            "input rows",
            targets.len(),
            sources.map_or(whole_rows(x, channels)?, <[_]>::len),
        )?;
        if let Some(at) = targets.iter().position(|&row| row as usize >= rows && row != NO_ROW) {
            return Err(
                Error::out_of_range("output row", *targets.at(at)?, rows).at(Place::Index(at))
            );
        }
        let Scratch { starts, items } = Scratch::carve(scratch, rows, targets.len())?;
        let keys = targets.iter().map(|&row| row.min(rows as u32));
        scatter_by("output row", keys, starts, |position, slot| {
            *items.at_mut(slot)? =
                sources.map_or(Ok(position as u32), |s| s.at(position).copied())?;
            Ok(())
        })?;
        let groups = Groups { starts: starts.at(..=rows)?, items };
        reduce_groups(cpu, how, groups, x, channels, None, out)?;
        for row in (0..rows).filter(|_| how == Reduction::Max) {
            if groups.get(row)?.is_empty() {
                out.row_mut(row, channels)?.fill(-f32::MAX);
            }
        }
        Ok(())
    }
}

pub(super) fn whole_rows(values: &[f32], channels: usize) -> Result<usize> {
    ensure(values.len().checked_rem(channels) == Some(0), "features must be whole rows")?;
    Ok(values.len().checked_div(channels).unwrap_or(0))
}

/// Copies row `rows[i]` of `x` to row `i` of `out`, or zeros for [`NO_ROW`]. With an inverse map
/// this takes features from voxels back to points.
pub fn take_rows(x: &[f32], channels: usize, rows: &[u32], out: &mut [f32]) -> Result {
    ensure_len("output rows", rows.len(), whole_rows(out, channels)?)?;
    let mut rest = out;
    for run in rows.split(|&row| row == NO_ROW) {
        let taken = rest.split_off_mut(..run.len() * channels).ok_or(Error::internal("rows"))?;
        gather_rows(x, channels, run, taken)?;
        rest.split_off_mut(..channels).unwrap_or_default().fill(0.0);
    }
    Ok(())
}

/// For each row of `coords`, the row of `origin` with the same batch. Those must ascend.
pub fn batch_rows(coords: Coords<'_>, origin: Coords<'_>, out: &mut [u32]) -> Result {
    ensure_len("output rows", coords.len(), out.len())?;
    for (index, (row, out)) in coords.rows().zip(out).enumerate() {
        *out = find_batch(origin, row).ok_or(Error::not_found("batch").at(Place::Row(index)))?;
    }
    Ok(())
}

pub(super) fn find_batch(origin: Coords<'_>, row: &[i32]) -> Option<u32> {
    let (mut low, mut high, batch) = (0, origin.len(), row.first()?);
    while low < high {
        let middle = (low + high) / 2;
        match origin.values().get(middle * origin.width())?.cmp(batch) {
            core::cmp::Ordering::Less => low = middle + 1,
            core::cmp::Ordering::Equal => return Some(middle as u32),
            core::cmp::Ordering::Greater => high = middle,
        }
    }
    None
}

/// What [`combine`] does to an output row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// `out += x`.
    Add,
    /// `out -= x`.
    Subtract,
    /// `out *= x`.
    Multiply,
}

impl Combine {
    /// Every way, in the order of their numbers.
    pub const ALL: &[Self] = &[Self::Add, Self::Subtract, Self::Multiply];
}

/// Combines row `i` of `x` into row `rows[i]` of `out`. To compute `a op b` on a union as
/// MinkowskiEngine does, start from zeros, add `a`, and combine `b`.
pub fn combine(how: Combine, x: &[f32], channels: usize, rows: &[u32], out: &mut [f32]) -> Result {
    ensure_len("input rows", rows.len(), whole_rows(x, channels)?)?;
    let limit = whole_rows(out, channels)?;
    for (x, &row) in x.chunks_exact(channels.max(1)).zip(rows) {
        let beyond = |_| Error::out_of_range("output row", row, limit);
        let pairs = out.row_mut(row as usize, channels).map_err(beyond)?.iter_mut().zip(x);
        match how {
            Combine::Add => pairs.for_each(|(out, x)| *out += x),
            Combine::Subtract => pairs.for_each(|(out, x)| *out -= x),
            Combine::Multiply => pairs.for_each(|(out, x)| *out *= x),
        }
    }
    Ok(())
}
