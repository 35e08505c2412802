//! Softmax within groups of rows.

use crate::Cpu;
use crate::cpu::SMALL;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::kernels::elementwise::{exp_all, math};
use crate::memory::Access;

/// Normalises each of the `width` columns of `values` over groups of its rows, in place.
/// Group `g` is `rows[starts[g]..starts[g + 1]]`, or just that range if there are no `rows`.
/// Every row must be in exactly one group.
pub fn softmax_groups(
    cpu: Cpu<'_>,
    starts: &[u32],
    rows: Option<&[u32]>,
    width: usize,
    values: &mut [f32],
) -> Result {
    let count = starts.last().map_or(0, |&count| count as usize);
    ensure(
        starts.first() == Some(&0) && starts.iter().is_sorted(),
        "group offsets must ascend from 0",
    )?;
    ensure_len("elements of the scores", count.saturating_mul(width), values.len())?;
    if values.is_empty() {
        return Ok(());
    }
    let columns = Columns { starts, rows, width };
    columns
        .rescale(cpu, values, f32::NEG_INFINITY, math::max, |value, greatest| value - greatest)?;
    exp_all(cpu, values);
    columns.rescale(cpu, values, 0.0, |total, value| total + value, |value, total| value / total)
}

struct Columns<'a> {
    starts: &'a [u32],
    rows: Option<&'a [u32]>,
    width: usize,
}

impl Columns<'_> {
    /// Folds each column of each group from `first`, then applies the result to its values.
    fn rescale(
        &self,
        cpu: Cpu<'_>,
        values: &mut [f32],
        first: f32,
        fold: impl Fn(f32, f32) -> f32,
        apply: impl Fn(f32, f32) -> f32,
    ) -> Result {
        let wide = if SMALL { 0 } else { self.width / 8 * 8 };
        cpu.vectorize(
            #[inline(always)]
            || {
                for column in (0..wide / 8).map(|tile| tile * 8) {
                    self.tile::<8>(column, values, first, &fold, &apply)?;
                }
                for column in wide..self.width {
                    self.tile::<1>(column, values, first, &fold, &apply)?;
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn tile<const N: usize>(
        &self,
        column: usize,
        values: &mut [f32],
        first: f32,
        fold: impl Fn(f32, f32) -> f32,
        apply: impl Fn(f32, f32) -> f32,
    ) -> Result {
        for (&start, &end) in self.starts.iter().zip(self.starts.at(1..)?) {
            let mut totals = [first; N];
            for at in start..end {
                let row = self.row::<N>(at, column, values)?;
                totals = core::array::from_fn(|lane| fold(totals[lane], row[lane]));
            }
            for at in start..end {
                let row = self.row::<N>(at, column, values)?;
                *row = core::array::from_fn(|lane| apply(row[lane], totals[lane]));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn row<'v, const N: usize>(
        &self,
        at: u32,
        column: usize,
        values: &'v mut [f32],
    ) -> Result<&'v mut [f32; N]> {
        let row = self.rows.map_or(Some(&at), |rows| rows.get(at as usize));
        let start =
            row.and_then(|&row| (row as usize).checked_mul(self.width)?.checked_add(column));
        let found = start.and_then(|start| values.get_mut(start..)?.first_chunk_mut());
        found.ok_or(Error::invalid("an item has no score"))
    }
}
