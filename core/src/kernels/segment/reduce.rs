//! A sparse matrix times a dense one: each output row reduces a group of input rows.

use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len, narrow};
use crate::index::Groups;
use crate::memory::Access;
use pulp::{Simd, WithSimd};

/// How the rows of a group become one. An empty group always gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The sum, in the order of the group.
    Sum,
    /// The sum divided by the number of rows, whatever their weights.
    Mean,
    /// The greatest value of each column, or NaN if it holds one.
    Max,
    /// The least value of each column, or NaN if it holds one.
    Min,
}

impl Reduction {
    /// Every reduction, in the order of their numbers.
    pub const ALL: &[Self] = &[Self::Sum, Self::Mean, Self::Max, Self::Min];
    /// Their names, in the same order.
    pub const NAMES: &[&str] = &["sum", "mean", "max", "min"];
}

/// A factor for each item of each group.
#[derive(Clone, Copy, Debug)]
pub struct Weights<'a> {
    /// Rows of `heads` factors.
    pub values: &'a [f32],
    /// The columns are split into this many equal runs, each with its own factor.
    pub heads: usize,
    /// For each position among the groups' items, its row of `values`. `None` is the position.
    pub rows: Option<&'a [u32]>,
}

/// Reduces the rows of `x` that each group lists, `width` columns each, to one row of `out`.
/// Results are the same at every SIMD level. After an error `out` is void.
///
/// ```
/// use graflow_core::kernels::segment::{Reduction, reduce_groups};
/// use graflow_core::{Cpu, index::Groups};
///
/// let groups = Groups { starts: &[0, 2, 2], items: &[0, 2] };
/// let (x, mut out) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [9.0; 4]);
/// reduce_groups(Cpu::detect(), Reduction::Mean, groups, &x, 2, None, &mut out)?;
/// assert_eq!(out, [3.0, 4.0, 0.0, 0.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn reduce_groups(
    cpu: Cpu<'_>,
    how: Reduction,
    groups: Groups<'_>,
    x: &[f32],
    width: usize,
    weights: Option<Weights<'_>>,
    out: &mut [f32],
) -> Result {
    ensure_len("elements of reduced rows", groups.len().saturating_mul(width), out.len())?;
    if out.is_empty() {
        return Ok(());
    }
    let heads = weights.map_or(1, |weights| weights.heads);
    ensure(width.checked_rem(heads) == Some(0), "the heads must divide the width")?;
    let job = Job { how, groups, x, width: narrow("width", width)?, weights, heads };
    let cost = groups.items.len().saturating_mul(width).saturating_mul(4);
    cpu.split_rows(out, width, cost, |first, out| cpu.dispatch(Share { job: &job, first, out }))
}

struct Job<'a> {
    how: Reduction,
    groups: Groups<'a>,
    x: &'a [f32],
    width: u32,
    weights: Option<Weights<'a>>,
    heads: usize,
}

struct Share<'a> {
    job: &'a Job<'a>,
    first: usize,
    out: &'a mut [f32],
}

impl WithSimd for Share<'_> {
    type Output = Result;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result {
        let run = (self.job.width as usize).checked_div(self.job.heads).unwrap_or(0);
        // Without vectors, wider tiles would only spill and fill the flash.
        match run {
            33.. if !S::IS_SCALAR => self.tiled::<S, 32>(simd, run),
            17.. if !S::IS_SCALAR => self.tiled::<S, 16>(simd, run),
            9.. if !S::IS_SCALAR => self.tiled::<S, 8>(simd, run),
            4.. => self.tiled::<S, 4>(simd, run),
            _ => self.tiled::<S, 1>(simd, run),
        }
    }
}

impl Share<'_> {
    /// Each loop gets a function of its own, so that its few values stay in registers.
    #[inline(always)]
    fn tiled<S: Simd, const N: usize>(self, simd: S, run: usize) -> Result {
        match (self.job.how, self.job.weights) {
            (Reduction::Max | Reduction::Min, _) => simd.vectorize(
                #[inline(always)]
                || self.rows::<N, true, true>(run),
            ),
            (_, Some(_)) => simd.vectorize(
                #[inline(always)]
                || self.rows::<N, true, false>(run),
            ),
            (_, None) => simd.vectorize(
                #[inline(always)]
                || self.rows::<N, false, false>(run),
            ),
        }
    }

    /// A tile is the first and the last `N` of up to `2 * N` columns. The two halves may overlap,
    /// and so may the last two tiles of a run, which serves every width with no masks.
    #[inline(always)]
    fn rows<const N: usize, const SCALED: bool, const EXTREME: bool>(self, run: usize) -> Result {
        let Job { how, groups, x, width, weights, heads } = *self.job;
        let span = run.min(2 * N);
        if span < N || width == 0 {
            return Err(Error::internal("tile"));
        }
        // The least value is the negated greatest of the negated values.
        let sign = if how == Reduction::Min { -1.0 } else { 1.0 };
        for (group, out) in (self.first..).zip(self.out.chunks_exact_mut(width as usize)) {
            let items = groups.get(group)?;
            let start = *groups.starts.at(group)? as usize;
            let empty = if EXTREME && !items.is_empty() { f32::NEG_INFINITY } else { 0.0 };
            let (mut head, mut done) = (0, 0);
            while head < heads {
                let column = head * run + done.min(run - span);
                let columns = x.get(column..).unwrap_or_default();
                let mut tile = [[empty; N]; 2];
                for (at, &item) in (start..).zip(items) {
                    let Some(halves) = halves::<N>(columns, item, width, span) else {
                        return Err(Error::out_of_range("row", item, x.len() / width as usize));
                    };
                    let factor = match weights {
                        Some(weights) if SCALED => weights.get(at, head)?,
                        _ => 1.0,
                    };
                    for (totals, values) in tile.iter_mut().zip(halves) {
                        for (total, &value) in totals.iter_mut().zip(values) {
                            *total = if EXTREME {
                                let value = value * (factor * sign);
                                if (value > *total) | value.is_nan() { value } else { *total }
                            } else {
                                *total + value * factor
                            };
                        }
                    }
                }
                if EXTREME && !items.is_empty() {
                    tile.as_flattened_mut().iter_mut().for_each(|total| *total *= sign);
                } else if how == Reduction::Mean {
                    let count = items.len().max(1) as u32 as f32;
                    tile.as_flattened_mut().iter_mut().for_each(|total| *total /= count);
                }
                let out = out.at_mut(column..)?.at_mut(..span)?;
                *out.first_chunk_mut().ok_or(Error::internal("tile"))? = tile[0];
                *out.last_chunk_mut().ok_or(Error::internal("tile"))? = tile[1];
                (head, done) = if done + span < run { (head, done + span) } else { (head + 1, 0) };
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn halves<const N: usize>(x: &[f32], row: u32, width: u32, span: usize) -> Option<[&[f32; N]; 2]> {
    let start = usize::try_from(u64::from(row) * u64::from(width)).ok()?;
    let last = x.len().checked_sub(span)?;
    let columns = x.get(start..).filter(|_| start <= last)?.get(..span)?;
    Some([columns.first_chunk()?, columns.last_chunk()?])
}

const NO_WEIGHT: Error = Error::invalid("an item has no weight");

impl Weights<'_> {
    #[inline(always)]
    fn get(&self, position: usize, head: usize) -> Result<f32> {
        self.values.get(self.slot(position, head)?).copied().ok_or(NO_WEIGHT)
    }

    /// Where in `values` an item's factor for one head is.
    #[inline(always)]
    pub(crate) fn slot(&self, position: usize, head: usize) -> Result<usize> {
        let row = match self.rows {
            Some(rows) => *rows.get(position).ok_or(NO_WEIGHT)? as usize,
            None => position,
        };
        Ok(row.saturating_mul(self.heads).saturating_add(head))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::group_by;
    use crate::random::Random;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn matches_a_naive_loop(
            edges in vec((0..7u32, 0..5u32), 0..30),
            run in prop_oneof![1..10usize, 1..140usize],
            heads in 0..3usize,
            how in prop::sample::select(Reduction::ALL),
        ) {
            let (width, mut random) = (run * heads.max(1), Random::new(1));
            let mut floats = |n| (0..n).map(|_| random.unit() - 0.5).collect::<Vec<f32>>();
            let (x, values) = (floats(7 * width), floats(edges.len() * heads));
            let keys: Vec<u32> = edges.iter().map(|edge| edge.1).collect();
            let (mut starts, mut order) = ([0; 6], keys.clone());
            let by_edge = group_by("key", &keys, &mut starts, &mut order).unwrap();
            let items: Vec<u32> = by_edge.items.iter().map(|&edge| edges[edge as usize].0).collect();
            let weights = (heads > 0).then_some(Weights { values: &values, heads, rows: Some(by_edge.items) });
            let expected: Vec<f32> = (0..5 * width).map(|at| {
                let (group, column) = (by_edge.get(at / width).unwrap(), at % width);
                let messages = group.iter().map(|&edge| {
                    let factor = values.get(edge as usize * heads + column / run).unwrap_or(&1.0);
                    x[edges[edge as usize].0 as usize * width + column] * factor
                });
                match how {
                    Reduction::Sum => messages.sum(),
                    Reduction::Mean => messages.sum::<f32>() / group.len().max(1) as f32,
                    Reduction::Max => messages.reduce(f32::max).unwrap_or(0.0),
                    Reduction::Min => messages.reduce(f32::min).unwrap_or(0.0),
                }
            }).collect();
            for cpu in Cpu::levels() {
                let (groups, mut out) = (Groups { items: &items, ..by_edge }, vec![f32::NAN; 5 * width]);
                reduce_groups(cpu, how, groups, &x, width, weights, &mut out).unwrap();
                prop_assert_eq!(&out, &expected);
            }
        }
    }

    #[test]
    fn nan_and_infinity_survive_and_a_bad_row_is_refused() {
        let (x, mut out) = ([f32::NAN, f32::NEG_INFINITY, 1.0, f32::NEG_INFINITY], [0.0; 2]);
        let mut run = |items| {
            let groups = Groups { starts: &[0, 2], items };
            reduce_groups(Cpu::detect(), Reduction::Max, groups, &x, 2, None, &mut out)
                .map(|()| out)
        };
        assert!(matches!(run(&[0, 1]), Ok([nan, f32::NEG_INFINITY]) if nan.is_nan()));
        assert_eq!(run(&[0, 2]), Err(Error::out_of_range("row", 2, 2)));
    }
}
