//! A sparse matrix times a dense one: each output row reduces a group of input rows.

#[cfg(test)]
mod tests;

use crate::Cpu;
use crate::cpu::SMALL;
use crate::error::{Error, Result, ensure, ensure_len, narrow};
use crate::index::Groups;
use crate::memory::{Access, copy, prefetch};
use pulp::{Scalar, Simd, WithSimd};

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
    // The halves of a tile overlap less with shorter vectors, which pays below four long ones.
    let cpu = cpu.for_rows(width / heads.max(1) / 4);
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
        if const { !S::IS_SCALAR } && run >= S::F32_LANES {
            return match run.div_ceil(S::F32_LANES) {
                5 | 6 | 9..=12 => self.tiled::<S, S, 3>(simd, simd, run),
                7.. => self.tiled::<S, S, 4>(simd, simd, run),
                3.. => self.tiled::<S, S, 2>(simd, simd, run),
                _ => self.tiled::<S, S, 1>(simd, simd, run),
            };
        }
        match run {
            4.. if !SMALL => self.tiled::<S, Scalar, 4>(simd, Scalar, run),
            3 if !SMALL => self.tiled::<S, Scalar, 2>(simd, Scalar, run),
            _ => self.tiled::<S, Scalar, 1>(simd, Scalar, run),
        }
    }
}

/// Rows are asked for this many items before they are read.
const AHEAD: usize = 24;
/// Whether rows are worth asking for. Several short ones are in flight by themselves, which is
/// enough unless they come from outside the caches; long ones must be in the nearest two.
const fn is_far(values: usize, width: usize) -> bool {
    values > if width <= 16 { 1 << 21 } else { 1 << 17 }
}

/// What a loop over the rows is compiled for.
#[derive(Clone, Copy, Default)]
struct Loop {
    scaled: bool,
    extreme: bool,
    /// One tile covers a row.
    single: bool,
    /// Rows are short and near, so that even deciding not to ask for one shows.
    near: bool,
}

impl Share<'_> {
    /// Each loop gets a function of its own, so that its few values stay in registers.
    #[inline(always)]
    fn tiled<S: Simd, V: Simd, const N: usize>(self, level: S, simd: V, run: usize) -> Result {
        let Job { how, x, weights, heads, .. } = *self.job;
        let extreme = matches!(how, Reduction::Max | Reduction::Min);
        let single = heads == 1 && run <= 2 * N * V::F32_LANES;
        let near = N * V::F32_LANES <= 16 && !is_far(x.len(), run);
        macro_rules! own_loop {
            ($($field:ident),*) => {
                level.vectorize(
                    #[inline(always)]
                    || self.rows::<V, N>(simd, run, Loop { $($field: true,)* ..Loop::default() }),
                )
            };
        }
        match (weights.is_some(), single, near) {
            _ if SMALL => {
                self.rows::<V, N>(simd, run, Loop { scaled: true, extreme, ..Loop::default() })
            }
            _ if extreme => own_loop!(scaled, extreme),
            (false, false, _) => own_loop!(),
            (false, true, false) => own_loop!(single),
            (false, true, true) => own_loop!(single, near),
            (true, true, true) => own_loop!(scaled, single, near),
            (true, ..) => own_loop!(scaled),
        }
    }

    /// A tile is the first and the last `N` vectors of up to twice as many columns. The halves may
    /// overlap, and so may the last two tiles of a run, which serves every width with no masks.
    #[inline(always)]
    fn rows<S: Simd, const N: usize>(
        self,
        simd: S,
        run: usize,
        Loop { scaled, extreme, single, near }: Loop,
    ) -> Result {
        let Job { how, groups, x, width, weights, heads } = *self.job;
        let (half, width) = (N * S::F32_LANES, width as usize);
        let span = run.min(2 * half);
        if span < half || width == 0 {
            return Err(Error::internal("tile"));
        }
        // The least value is the negated greatest of the negated values.
        let sign = if how == Reduction::Min { -1.0 } else { 1.0 };
        let ahead = groups
            .items
            .get(if is_far(x.len(), width) { AHEAD } else { usize::MAX }..)
            .unwrap_or_default();
        let bounds = groups.starts.at(self.first..)?.array_windows();
        for (&[start, end], out) in bounds.zip(self.out.chunks_exact_mut(width)) {
            let items = groups.items.get(start as usize..end as usize);
            let items = items
                .ok_or(Error::invalid("group offsets must ascend and stay within the items"))?;
            let empty = if extreme && !items.is_empty() { f32::NEG_INFINITY } else { 0.0 };
            let (mut head, mut done) = (0, 0);
            while head < heads {
                let column = if single { 0 } else { head * run + done.min(run - span) };
                let columns = x.get(column..).unwrap_or_default();
                let mut tile = [[simd.splat_f32s(empty); N]; 2];
                for (at, &item) in (start as usize..).zip(items) {
                    let first =
                        usize::try_from(u64::from(item) * width as u64).unwrap_or(usize::MAX);
                    let Some(values) = columns.get(first..first.wrapping_add(span)) else {
                        return Err(Error::out_of_range("row", item, x.len() / width));
                    };
                    if let Some(&later) = ahead.get(at).filter(|_| !SMALL && !near) {
                        let later = (later as usize).wrapping_mul(width);
                        (0..(2 * half).div_ceil(16))
                            .for_each(|line| prefetch(columns, later.wrapping_add(16 * line)));
                    }
                    let factor = match weights {
                        Some(weights) if scaled => weights.get(at, head)?,
                        _ => 1.0,
                    };
                    let factor = simd.splat_f32s(if extreme { factor * sign } else { factor });
                    for (totals, offset) in tile.iter_mut().zip([0, span - half]) {
                        let values = values.at(offset..)?.at(..half)?;
                        for (at, total) in totals.iter_mut().enumerate() {
                            let lanes = values.row(at, S::F32_LANES)?;
                            let value =
                                bytemuck::pod_read_unaligned(bytemuck::must_cast_slice(lanes));
                            let value = if scaled { simd.mul_f32s(value, factor) } else { value };
                            *total = if extreme {
                                let greater = simd.select_f32s(
                                    simd.greater_than_f32s(value, *total),
                                    value,
                                    *total,
                                );
                                simd.select_f32s(simd.equal_f32s(value, value), greater, value)
                            } else {
                                simd.add_f32s(*total, value)
                            };
                        }
                    }
                }
                if (how == Reduction::Mean || how == Reduction::Min) && !items.is_empty() {
                    let divisor =
                        simd.splat_f32s(if extreme { sign } else { items.len() as u32 as f32 });
                    for total in tile.as_flattened_mut() {
                        *total = simd.div_f32s(*total, divisor);
                    }
                }
                let out = out.at_mut(column..)?.at_mut(..span)?;
                copy(
                    bytemuck::must_cast_slice_mut(out.at_mut(..half)?),
                    bytemuck::bytes_of(&tile[0]),
                )?;
                copy(
                    bytemuck::must_cast_slice_mut(out.at_mut(span - half..)?),
                    bytemuck::bytes_of(&tile[1]),
                )?;
                if single {
                    break;
                }
                (head, done) = if done + span < run { (head, done + span) } else { (head + 1, 0) };
            }
        }
        Ok(())
    }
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
