//! Softmax and layer norm, in place.

use super::Along;
use super::fold::fold;
use crate::cpu::Cpu;
use crate::error::{Result, ensure, ensure_len};
use crate::kernels::elementwise::{Function, exp_all, math};
use crate::memory::{Access, copy};

/// Values whose exponentials are taken in one go, so that short rows also fill the vectors.
const BLOCK: usize = 256;
/// The most rows or columns that are normalised together.
const STRIP: usize = 64;

/// Replaces `values` by their softmax along an axis. As in torch, a line that holds NaN or
/// infinity, or only minus infinity, becomes NaN.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::kernels::reduce::{Along, softmax};
///
/// let mut scores = [1000.0, 1000.0, f32::NEG_INFINITY];
/// softmax(Cpu::detect(), Along::axis(&[3], 0)?, &mut scores)?;
/// assert_eq!(scores, [0.5, 0.5, 0.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn softmax(cpu: Cpu<'_>, along: Along, values: &mut [f32]) -> Result {
    normalise(cpu, along, values, false)
}

/// Replaces `values` by the logarithm of their [`softmax`], which it never underflows to compute.
pub fn log_softmax(cpu: Cpu<'_>, along: Along, values: &mut [f32]) -> Result {
    normalise(cpu, along, values, true)
}

#[inline(never)]
fn normalise(cpu: Cpu<'_>, along: Along, mut values: &mut [f32], log: bool) -> Result {
    along.check(along.len, values.len())?;
    let Along { len, inner, .. } = along;
    let buffer = &mut [0.0; BLOCK];
    let rows = BLOCK.checked_div(len).unwrap_or(0).clamp(1, STRIP);
    let size = len.saturating_mul(if inner == 1 { rows } else { inner });
    while let Some(block @ [_, ..]) = values.split_off_mut(..size.min(values.len())) {
        match inner {
            1 => along_rows(cpu, block, len, buffer, log)?,
            _ => along_columns(cpu, block, along, buffer, log)?,
        }
    }
    Ok(())
}

/// Normalises one long row, or as many short ones as fit the buffer.
fn along_rows(
    cpu: Cpu<'_>,
    block: &mut [f32],
    len: usize,
    buffer: &mut [f32; BLOCK],
    log: bool,
) -> Result {
    cpu.vectorize(
        #[inline(always)]
        || {
            for row in block.chunks_mut(len.max(1)) {
                // A NaN that this passes over still spoils the sum.
                let top = fold(row, f32::NEG_INFINITY, |x| x, |a, b| if b > a { b } else { a });
                row.iter_mut().for_each(|x| *x -= top);
            }
            if !log {
                exp_all(cpu, block);
                for row in block.chunks_mut(len.max(1)) {
                    let scale = 1.0 / sum(row);
                    row.iter_mut().for_each(|x| *x *= scale);
                }
                return Ok(());
            }
            let mut sums = [0.0; STRIP];
            for piece in block.chunks(BLOCK) {
                let buffer = buffer.at_mut(..piece.len())?;
                copy(buffer, piece)?;
                exp_all(cpu, buffer);
                for (total, row) in sums.iter_mut().zip(buffer.chunks(len.max(1))) {
                    *total += sum(row);
                }
            }
            for total in sums.iter_mut().take(block.len().div_ceil(len.max(1))) {
                *total = math::ln(*total);
            }
            for (row, shift) in block.chunks_mut(len.max(1)).zip(&sums) {
                row.iter_mut().for_each(|x| *x -= shift);
            }
            Ok(())
        },
    )
}

/// Normalises the columns of one `[len, inner]` matrix.
fn along_columns(
    cpu: Cpu<'_>,
    matrix: &mut [f32],
    Along { len, inner, .. }: Along,
    buffer: &mut [f32; BLOCK],
    log: bool,
) -> Result {
    let [tops, sums, powers, _]: &mut [[f32; STRIP]; 4] = bytemuck::must_cast_mut(buffer);
    cpu.vectorize(
        #[inline(always)]
        || {
            for first in (0..inner.div_ceil(STRIP)).map(|strip| strip * STRIP) {
                let width = STRIP.min(inner - first);
                let strips = (0..len).map(|row| row * inner + first).map(|at| at..at + width);
                (*tops, *sums) = ([f32::NEG_INFINITY; STRIP], [0.0; STRIP]);
                for strip in strips.clone() {
                    tops.iter_mut()
                        .zip(matrix.at(strip)?)
                        .for_each(|(a, &b)| *a = math::max(*a, b));
                }
                for strip in strips.clone() {
                    let (strip, powers) = (matrix.at_mut(strip)?, powers.at_mut(..width)?);
                    strip.iter_mut().zip(&*tops).for_each(|(x, top)| *x -= top);
                    let powers = if log { copy(powers, strip).map(|()| powers)? } else { strip };
                    exp_all(cpu, powers);
                    sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += *power);
                }
                for sum in sums.iter_mut().take(width) {
                    *sum = if log { math::ln(*sum) } else { 1.0 / *sum };
                }
                for strip in strips {
                    for (x, factor) in matrix.at_mut(strip)?.iter_mut().zip(&*sums) {
                        *x = if log { *x - factor } else { *x * factor };
                    }
                }
            }
            Ok(())
        },
    )
}

#[inline(always)]
fn sum(row: &[f32]) -> f32 {
    fold(row, 0.0, |x| x, |a, b| a + b)
}

/// Gives each row of `width` values mean 0 and variance 1, then scales and shifts each column.
pub fn layer_norm(
    cpu: Cpu<'_>,
    width: usize,
    epsilon: f32,
    scale: Option<&[f32]>,
    bias: Option<&[f32]>,
    values: &mut [f32],
) -> Result {
    let whole = values.len().checked_rem(width).unwrap_or(values.len()) == 0;
    ensure(whole, "the values are not a whole number of rows")?;
    for parameter in [scale, bias].into_iter().flatten() {
        ensure_len("length of a norm's scale or bias", width, parameter.len())?;
    }
    let (width, count) = (width.max(1), width as f32);
    // Each stage runs over many rows, so that none waits for the divisions of its own.
    let (mut means, mut gains) = ([0.0; STRIP], [0.0; STRIP]);
    cpu.vectorize(
        #[inline(always)]
        || {
            for block in values.chunks_mut(width.saturating_mul(STRIP).max(1)) {
                for (mean, row) in means.iter_mut().zip(block.chunks(width)) {
                    *mean = sum(row) / count;
                }
                for ((gain, mean), row) in gains.iter_mut().zip(&means).zip(block.chunks(width)) {
                    let squares = fold(row, 0.0, |x| (x - mean) * (x - mean), |a, b| a + b);
                    *gain = squares / count + epsilon;
                }
                Function::Rsqrt.apply(cpu, gains.at_mut(..block.len().div_ceil(width))?);
                for ((gain, mean), row) in gains.iter().zip(&means).zip(block.chunks_mut(width)) {
                    row.iter_mut().for_each(|x| *x = (*x - mean) * gain);
                }
                for row in block.chunks_mut(width) {
                    row.iter_mut().zip(scale.unwrap_or_default()).for_each(|(x, by)| *x *= by);
                }
                for row in block.chunks_mut(width) {
                    row.iter_mut().zip(bias.unwrap_or_default()).for_each(|(x, by)| *x += by);
                }
            }
            Ok(())
        },
    )
}
