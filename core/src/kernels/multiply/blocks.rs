//! Cuts one worker's share of a product into blocks of rows that stay in the cache.

use super::tiling::Block;
use super::{Multiply, rows_in};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result};
use crate::kernels::elementwise::Activation;
use crate::memory::{Access, prefetch};
use core::ops::Range;

/// Rows in a block: a multiple of every tile's height.
pub(super) const ROWS: usize = if SMALL { 32 } else { 96 };

/// Rows in a block whose inputs must come from memory, and how far ahead those are asked for.
/// Longer bursts of requests are slower.
const FEW: usize = 6;
const AHEAD: usize = 2 * FEW;
/// The most floats that can be expected to stay in the last cache.
const CACHED: usize = 2 << 20;

/// The row numbers of a dense block.
pub(super) static IN_ORDER: [u32; ROWS] = {
    let (mut rows, mut row) = ([0; ROWS], 0);
    while row < ROWS {
        rows[row] = row as u32;
        row += 1;
    }
    rows
};

/// Computes the products that land in `out`, which starts at row `first` of the whole output.
#[inline(never)]
pub(super) fn share(
    cpu: Cpu<'_>,
    job: &Multiply<'_>,
    x: &[f32],
    first: usize,
    out: &mut [f32],
) -> Result {
    let whole = Block { x, ..Block::new(job, 0..job.weights.inputs()) };
    let (own, mut rest) = extent(job, first, out);
    while !rest.is_empty() {
        let at = rest.start;
        let count = rest.len().min(if look_ahead(job, x, at) { FEW } else { ROWS });
        let (skip, destinations) = match job.destinations {
            Some(rows) => (0, rows.at(at..at + count)?),
            None => ((at - first) * job.out_stride, IN_ORDER.at(..count)?),
        };
        let foreign = || destinations.iter().fold(false, |any, &row| any | (row >= own as u32));
        if job.destinations.is_some() && (first > 0 || foreign()) {
            return own_products::<ROWS>(job, rest, first, own, |sources, destinations| {
                Block { sources, destinations, ..whole }.run(cpu, out)
            });
        }
        let (x, sources) = match job.sources {
            Some(rows) => (x, rows.at(at..at + count)?),
            None => (x.at(at * job.x_stride..)?, IN_ORDER.at(..count)?),
        };
        let out = out.at_mut(skip..)?;
        Block { x, sources, destinations, ..whole }.run(cpu, out)?;
        if job.activation != Activation::Identity {
            activate(cpu, job, count, out)?;
        }
        rest.start += count;
    }
    Ok(())
}

/// Whether the rows from product `at` on are scattered over more than the cache holds. If so, it
/// asks for some later ones, which then arrive while these are multiplied.
#[inline(always)]
fn look_ahead(job: &Multiply<'_>, x: &[f32], at: usize) -> bool {
    let Some(rows) = job.sources.filter(|_| !SMALL && x.len() > CACHED) else { return false };
    let (Some(now), Some(later @ [next, ..])) = (rows.get(at), rows.get(at + AHEAD..)) else {
        return false;
    };
    let scattered = (now.abs_diff(*next) as usize).saturating_mul(job.x_stride) > CACHED / 128;
    if scattered {
        later.iter().take(FEW).for_each(|&row| {
            prefetch_row(x, (row as usize).wrapping_mul(job.x_stride), job.weights.inputs());
        });
    }
    scattered
}

/// Asks for every cache line of the `len` values from `start` on.
#[inline(always)]
pub(super) fn prefetch_row(values: &[f32], start: usize, len: usize) {
    const LINE: usize = 16;
    (0..len.div_ceil(LINE)).for_each(|line| prefetch(values, start.wrapping_add(line * LINE)));
    prefetch(values, start.wrapping_add(len).wrapping_sub(1));
}

/// How many rows `out` has, and the products that may land in them if they start at row `first`.
#[inline(never)]
pub(super) fn extent(job: &Multiply<'_>, first: usize, out: &[f32]) -> (usize, Range<usize>) {
    let own = rows_in(out.len(), job.out_stride, job.weights.outputs());
    match job.destinations {
        Some(_) => (own, 0..job.rows),
        None => (own, first..job.rows.min(first.saturating_add(own))),
    }
}

/// Picks those of `products` that go to the `own` rows starting at row `first`, and hands their
/// sources and their rows among those to `compute`, up to `N` at a time.
#[inline(always)]
pub(super) fn own_products<const N: usize>(
    job: &Multiply<'_>,
    products: Range<usize>,
    first: usize,
    own: usize,
    mut compute: impl FnMut(&[u32], &[u32]) -> Result,
) -> Result {
    let (mut sources, mut rows, mut count) = ([0; N], [0; N], 0);
    for at in products.clone() {
        let pick = |chosen: Option<&[u32]>| {
            chosen.map_or(u32::try_from(at).ok(), |rows| rows.get(at).copied())
        };
        let pair = pick(job.sources).zip(pick(job.destinations));
        let (source, row) = pair.ok_or(Error::overflow("rows of a product"))?;
        let row = (row as usize).wrapping_sub(first);
        (*sources.at_mut(count)?, *rows.at_mut(count)?) = (source, row as u32);
        count += usize::from(row < own);
        if count == N || at + 1 == products.end {
            compute(sources.at(..count)?, rows.at(..count)?)?;
            count = 0;
        }
    }
    Ok(())
}

/// Applies the activation to the first `rows` rows of `out`.
#[inline(never)]
pub(super) fn activate(cpu: Cpu<'_>, job: &Multiply<'_>, rows: usize, out: &mut [f32]) -> Result {
    let outputs = job.weights.outputs();
    let (pieces, len) =
        if job.out_stride == outputs { (1, rows * outputs) } else { (rows, outputs) };
    for piece in 0..pieces {
        job.activation.apply(cpu, out.at_mut(piece * job.out_stride..)?.at_mut(..len)?);
    }
    Ok(())
}
