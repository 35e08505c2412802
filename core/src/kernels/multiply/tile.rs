//! The inner loops: tiles of outputs that are summed in registers.

use super::tiling::Block;
use super::weights::{PANEL, Panel};
use bytemuck::{cast_slice, cast_slice_mut};
use core::array::from_fn;
use core::ops::Range;
use pulp::{Simd, WithSimd};

/// Some rows of a block, and the panel of `width` columns that starts at `column`.
pub(super) struct Strip<'a> {
    pub block: &'a Block<'a>,
    pub rows: Range<usize>,
    pub column: usize,
    pub width: usize,
}

/// Tiles of `R` rows. Each has `V` vectors of a strip, and `L` of each of the `P` panels before it.
///
/// Where the width is no multiple of the lanes, the last vector overlaps the one before it and
/// both compute the shared columns. A strip that is less than a vector wide has its first and its
/// last `ENDS` columns in one, which overlap likewise. Otherwise `ENDS` is 0.
pub(super) struct Sweep<
    'a,
    const R: usize,
    const P: usize,
    const L: usize,
    const V: usize,
    const ENDS: usize,
>(pub Strip<'a>, pub &'a mut [f32]);

/// Out of line, so that each shape of tile has the registers to itself.
#[inline(never)]
pub(super) fn apart<S: Simd, K: WithSimd>(simd: S, kernel: K) -> K::Output {
    simd.vectorize(kernel)
}

impl<const R: usize, const P: usize, const L: usize, const V: usize, const ENDS: usize> WithSimd
    for Sweep<'_, R, P, L, V, ENDS>
{
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(Strip { block, rows, column, width }, out) = self;
        // Knowing that these are small lets the optimiser drop overflow checks.
        let [x_stride, out_stride, depth] =
            [block.x_stride, block.out_stride, block.depth].map(|size| size as u32 as usize);
        let (most, start) = (V * S::F32_LANES, column.checked_sub(P * PANEL)?);
        let width = if ENDS == 0 && (V == 1 || (P > 0 && V == L)) { most } else { width.min(most) };
        let mut sources = block.sources.get(rows.clone())?;
        let mut destinations = block.destinations.get(rows)?;
        let (values, out, accumulate) = (block.x, out.get_mut(start..)?, block.accumulate);

        let own = block.weights.panel(block.first_input, column)?;
        let Panel { stride, offset, .. } = block.weights.panel(block.first_input, start)?;
        // In plain weights the panels share their rows.
        let gap = if stride > PANEL { PANEL } else { 0 };
        // Checked here, these drop out of the inner loop.
        own.stride.checked_sub(own.offset).filter(|&room| room >= width && width >= ENDS)?;
        let zero = simd.splat_f32s(0.0);
        let (mut before, mut front, mut back) = ([own.rows; P], [[zero; L]; P], [zero; V]);
        for (index, (rows, front)) in before.iter_mut().zip(&mut front).enumerate() {
            *rows = block.weights.panel(block.first_input, start + index * PANEL)?.rows;
            if let Some(bias) = block.bias {
                *front = load::<S, L, 0>(bias.get(start + index * PANEL..)?.get(..PANEL)?)?;
            }
        }
        if let Some(bias) = block.bias {
            back = load::<S, V, ENDS>(bias.get(column..)?.get(..width)?)?;
        }

        while let Some(&last) = sources.last() {
            // Missing rows repeat the last, and are not stored.
            let chosen: [u32; R] = match sources.first_chunk() {
                Some(&chosen) => chosen,
                None => from_fn(|row| sources.get(row).copied().unwrap_or(last)),
            };
            let mut x = [values; R];
            for (x, source) in x.iter_mut().zip(chosen) {
                let start = (source as usize).wrapping_mul(x_stride);
                *x = values.get(start..start.wrapping_add(depth))?;
            }
            let (mut fronts, mut backs) = ([front; R], [back; R]);
            let (mut input, mut before, mut rest) = (0, before, own.rows);
            while let Some(x) = column_of(&x, input) {
                let mut front = front;
                for (index, (row, rest)) in front.iter_mut().zip(&mut before).enumerate() {
                    let whole = rest.split_off(..stride)?;
                    *row = load::<S, L, 0>(whole.get(offset + index * gap..)?.get(..PANEL)?)?;
                }
                let whole = rest.split_off(..own.stride)?;
                let back = load::<S, V, ENDS>(whole.get(own.offset..)?.get(..width)?)?;
                for row in 0..R {
                    add(simd, fronts[row].as_flattened_mut(), *x[row], front.as_flattened());
                    add(simd, &mut backs[row], *x[row], &back);
                }
                input += 1;
            }
            for row in 0..R {
                let Some(&destination) = destinations.get(row) else { break };
                let start = (destination as usize).wrapping_mul(out_stride);
                let out = out.get_mut(start..start.wrapping_add(P * PANEL + width))?;
                for (index, &sums) in fronts[row].iter().enumerate() {
                    store::<S, L, 0>(
                        simd,
                        sums,
                        out.get_mut(index * PANEL..)?.get_mut(..PANEL)?,
                        accumulate,
                    )?;
                }
                store::<S, V, ENDS>(
                    simd,
                    backs[row],
                    out.get_mut(P * PANEL..)?.get_mut(..width)?,
                    accumulate,
                )?;
            }
            sources = sources.get(R..).unwrap_or_default();
            destinations = destinations.get(R..).unwrap_or_default();
        }
        Some(())
    }
}

/// One input of every row. Its bounds check is what ends the inner loop.
#[inline(always)]
pub(super) fn column_of<'a, T, const R: usize>(
    x: &[&'a [T]; R],
    input: usize,
) -> Option<[&'a T; R]> {
    let mut column = [x.first()?.get(input)?; R];
    for (value, row) in column.iter_mut().zip(x) {
        *value = row.get(input)?;
    }
    Some(column)
}

/// Adds the products of one input to a row's sums.
#[inline(always)]
pub(super) fn add<S: Simd>(simd: S, sums: &mut [S::f32s], x: f32, weights: &[S::f32s]) {
    for (sum, &weight) in sums.iter_mut().zip(weights) {
        *sum = simd.mul_add_e_f32s(simd.splat_f32s(x), weight, *sum);
    }
}

/// The lanes of the `index`-th of `V` vectors that cover `width` values.
#[inline(always)]
fn lanes<S: Simd, const V: usize>(index: usize, width: usize) -> Option<Range<usize>> {
    let (lanes, last) = (S::F32_LANES, width.checked_sub(S::F32_LANES)?);
    // With wide vectors only the last can stick out, so the others have fixed places.
    let start = if lanes >= 8 && index + 1 == V { last } else { index * lanes };
    let start = if lanes >= 8 { start } else { start.min(last) };
    Some(start..start + lanes)
}

#[inline(always)]
pub(super) fn load<S: Simd, const V: usize, const ENDS: usize>(
    values: &[f32],
) -> Option<[S::f32s; V]> {
    let mut vectors = [bytemuck::Zeroable::zeroed(); V];
    if ENDS > 0 {
        let (first, rest) = cast_slice_mut(&mut vectors).split_first_chunk_mut::<ENDS>()?;
        (*first, *rest.first_chunk_mut::<ENDS>()?) =
            (*values.first_chunk()?, *values.last_chunk()?);
        return Some(vectors);
    }
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = *S::as_simd_f32s(values.get(lanes::<S, V>(index, values.len())?)?).0.first()?;
    }
    Some(vectors)
}

#[inline(always)]
pub(super) fn store<S: Simd, const V: usize, const ENDS: usize>(
    simd: S,
    mut sums: [S::f32s; V],
    out: &mut [f32],
    accumulate: bool,
) -> Option<()> {
    // Vectors may overlap, so all are read before any is written.
    if accumulate {
        for (sum, old) in sums.iter_mut().zip(load::<S, V, ENDS>(out)?) {
            *sum = simd.add_f32s(old, *sum);
        }
    }
    if ENDS > 0 {
        let (first, rest) = cast_slice(&sums).split_first_chunk::<ENDS>()?;
        *out.first_chunk_mut()? = *first;
        *out.last_chunk_mut()? = *rest.first_chunk::<ENDS>()?;
        return Some(());
    }
    for (index, sum) in sums.into_iter().enumerate() {
        let lanes = lanes::<S, V>(index, out.len())?;
        *S::as_mut_simd_f32s(out.get_mut(lanes)?).0.first_mut()? = sum;
    }
    Some(())
}
