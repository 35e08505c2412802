//! Reductions over any set of axes.

use crate::cpu::Cpu;
use crate::cpu::SMALL;
use crate::error::{Result, ensure, ensure_len};
use crate::kernels::elementwise::math;
use crate::kernels::strided::{View, Walk};
use crate::memory::{Access, Shape};

const LANES: usize = 8;
/// Values that are folded apart from the running total, which keeps long sums accurate.
const BATCH: usize = 1024;

/// How values are combined. A NaN among them gives NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// 0 for no values.
    Sum,
    /// NaN for no values.
    Mean,
    /// Minus infinity for no values.
    Max,
    /// Infinity for no values.
    Min,
    /// 1 for no values.
    Product,
}

/// Reduces `values` of `shape` to `kept`, which is `shape` with 1 for each reduced axis.
///
/// ```
/// use graflow_core::kernels::reduce::{Reduction, reduce};
/// use graflow_core::{Cpu, memory::Shape};
///
/// let (shape, kept) = (Shape::new(&[2, 2])?, Shape::new(&[1, 2])?);
/// let mut out = [0.0; 2];
/// reduce(Cpu::detect(), Reduction::Mean, &[1.0, 2.0, 3.0, 6.0], &shape, &kept, &mut out)?;
/// assert_eq!(out, [2.0, 4.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn reduce(
    cpu: Cpu<'_>,
    reduction: Reduction,
    values: &[f32],
    shape: &Shape,
    kept: &Shape,
    out: &mut [f32],
) -> Result {
    ensure_len("elements of a tensor", kept.elements()?, out.len())?;
    let view = &View::dense(*kept)?.expand(*shape)?;
    let empty = match reduction {
        Reduction::Sum | Reduction::Mean => 0.0,
        Reduction::Max => f32::NEG_INFINITY,
        Reduction::Min => f32::INFINITY,
        Reduction::Product => 1.0,
    };
    out.fill(empty);
    match reduction {
        Reduction::Sum | Reduction::Mean => add_into(cpu, view, values, out)?,
        Reduction::Max => fold_into(cpu, view, values, out, empty, math::max)?,
        Reduction::Min => fold_into(cpu, view, values, out, empty, math::min)?,
        Reduction::Product => fold_into(cpu, view, values, out, empty, |a, b| a * b)?,
    }
    if reduction == Reduction::Mean {
        let count = values.len().checked_div(out.len()).unwrap_or(0) as f32;
        out.iter_mut().for_each(|sum| *sum /= count);
    }
    Ok(())
}

/// Adds row-major `values` to the elements of `out` that `view` selects, which may repeat.
/// It is the gradient of reading that view.
pub fn add_into(cpu: Cpu<'_>, view: &View, values: &[f32], out: &mut [f32]) -> Result {
    fold_into(cpu, view, values, out, 0.0, |a, b| a + b)
}

#[inline(never)]
fn fold_into(
    cpu: Cpu<'_>,
    view: &View,
    values: &[f32],
    out: &mut [f32],
    empty: f32,
    f: impl Fn(f32, f32) -> f32 + Copy,
) -> Result {
    ensure_len("elements of a tensor", view.shape().elements()?, values.len())?;
    let walk = Walk::new([view])?;
    let (len, [step]) = walk.run();
    let mut values = values;
    cpu.vectorize(
        #[inline(always)]
        || {
            for [at] in walk {
                let Some(run) = values.split_off(..len) else { break };
                if step == 0 {
                    let out = out.at_mut(at)?;
                    *out = f(*out, fold(run, empty, |value| value, f));
                } else if step == 1 && !SMALL {
                    for (out, &value) in out.at_mut(at..)?.at_mut(..len)?.iter_mut().zip(run) {
                        *out = f(*out, value);
                    }
                } else {
                    for (index, &value) in run.iter().enumerate() {
                        let out = out.at_mut(at.wrapping_add(index.wrapping_mul(step)))?;
                        *out = f(*out, value);
                    }
                }
            }
            ensure(values.is_empty(), "a view is shorter than its values")
        },
    )
}

/// Folds `term` of every value with `f`, in an order that vectorises.
#[inline(always)]
pub(super) fn fold(
    values: &[f32],
    empty: f32,
    term: impl Fn(f32) -> f32,
    f: impl Fn(f32, f32) -> f32 + Copy,
) -> f32 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut total = empty;
    for batch in vectors.chunks(BATCH / LANES) {
        let mut lanes = [empty; LANES];
        for vector in batch {
            for (lane, &value) in lanes.iter_mut().zip(vector) {
                *lane = f(*lane, term(value));
            }
        }
        total = f(total, across(lanes, f));
    }
    for &value in rest {
        total = f(total, term(value));
    }
    total
}

#[inline(always)]
fn across(lanes: [f32; LANES], f: impl Fn(f32, f32) -> f32) -> f32 {
    // Hidden from the optimiser, which would otherwise shape the loop before it after this tree.
    let [a, b, c, d, e, g, h, i] = core::hint::black_box(lanes);
    f(f(f(a, e), f(c, h)), f(f(b, g), f(d, i)))
}
