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

/// Covers a strip with tiles of `R` rows and `V` vectors, along with the next `P - 1` panels.
///
/// Where the width is no multiple of the lanes, the last vector overlaps the one before it and
/// both compute the shared columns. A strip that is less than a vector wide has its first and its
/// last `ENDS` columns in one, which overlap likewise. Otherwise `ENDS` is 0.
// Out of line, so that each shape has the registers to itself.
#[inline(never)]
pub(super) fn sweep<S: Simd, const R: usize, const P: usize, const V: usize, const ENDS: usize>(
    simd: S,
    strip: Strip<'_>,
    out: &mut [f32],
) -> Option<()> {
    if strip.rows.is_empty() {
        return Some(());
    }
    simd.vectorize(Sweep::<R, P, V, ENDS>(&strip, out))
}

struct Sweep<'a, const R: usize, const P: usize, const V: usize, const ENDS: usize>(
    &'a Strip<'a>,
    &'a mut [f32],
);

impl<const R: usize, const P: usize, const V: usize, const ENDS: usize> WithSimd
    for Sweep<'_, R, P, V, ENDS>
{
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(&Strip { block, ref rows, column, width }, out) = self;
        let lanes = S::F32_LANES;
        // Knowing that these are small lets the optimiser drop overflow checks.
        let [x_stride, out_stride, depth] =
            [block.x_stride, block.out_stride, block.depth].map(|size| size as u32 as usize);
        let width = if P > 1 || (V == 1 && ENDS == 0) { V * lanes } else { width.min(V * lanes) };
        let mut sources = block.sources.get(rows.clone())?;
        let mut destinations = block.destinations.get(rows.clone())?;
        let (values, out, accumulate) = (block.x, out.get_mut(column..)?, block.accumulate);

        let Panel { rows: top, stride, offset } = block.weights.panel(block.first_input, column)?;
        // Checked here, these drop out of the inner loop.
        stride.checked_sub(offset).filter(|&room| room >= width && width >= ENDS)?;
        let (mut weights, mut first) = ([top; P], [[simd.splat_f32s(0.0); V]; P]);
        for (index, (weights, first)) in weights.iter_mut().zip(&mut first).enumerate() {
            if index > 0 {
                let next = block.weights.panel(block.first_input, column + index * PANEL)?;
                *weights = next.rows;
            }
            if let Some(bias) = block.bias {
                let bias = bias.get(column + index * PANEL..)?.get(..width)?;
                *first = load::<S, V, ENDS>(bias)?;
            }
        }
        // In plain weights the panels share their rows.
        let gap = if stride > PANEL { PANEL } else { 0 };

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
            let (mut sums, mut input, mut weights) = ([first; R], 0, weights);
            while let Some(x) = column_of(&x, input) {
                let mut row = first;
                for (index, (row, rest)) in row.iter_mut().zip(&mut weights).enumerate() {
                    let whole = rest.split_off(..stride)?;
                    *row = load::<S, V, ENDS>(whole.get(offset + index * gap..)?.get(..width)?)?;
                }
                add(simd, &mut sums, x, row);
                input += 1;
            }
            for (row, sums) in sums.into_iter().enumerate() {
                let Some(&row) = destinations.get(row) else { break };
                let start = (row as usize).wrapping_mul(out_stride);
                let out = out.get_mut(start..start.wrapping_add(P * width))?;
                for (index, sums) in sums.into_iter().enumerate() {
                    let out = out.get_mut(index * width..)?.get_mut(..width)?;
                    store::<S, V, ENDS>(simd, sums, out, accumulate)?;
                }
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

/// Adds the products of one input to every sum.
#[inline(always)]
fn add<S: Simd, const R: usize, const P: usize, const V: usize>(
    simd: S,
    sums: &mut [[[S::f32s; V]; P]; R],
    x: [&f32; R],
    weights: [[S::f32s; V]; P],
) {
    for (sums, &x) in sums.iter_mut().zip(x) {
        let x = simd.splat_f32s(x);
        for (sum, &weight) in sums.as_flattened_mut().iter_mut().zip(weights.as_flattened()) {
            *sum = simd.mul_add_e_f32s(x, weight, *sum);
        }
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
