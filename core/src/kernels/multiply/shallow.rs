//! Products with so few inputs that the weights stay in registers, as in a network's first layers.
//! Setting up a tile would cost more than their sums.

use super::tiling::Block;
use super::weights::Panel;
use pulp::{Simd, WithSimd};

/// Computes the `width` columns from `column` on, if there is a loop for that shape.
#[inline(always)]
pub(super) fn cover<S: Simd>(
    simd: S,
    block: &Block<'_>,
    [column, width]: [usize; 2],
    out: &mut [f32],
) -> Option<Option<()>> {
    if const { S::F32_LANES > 8 } || block.sources.is_empty() {
        return None;
    }
    Some(match (block.depth, width) {
        (3, 16) => sweep::<S, 3, 16>(simd, block, column, out),
        (4, 16) => sweep::<S, 4, 16>(simd, block, column, out),
        (8, 8) => sweep::<S, 8, 8>(simd, block, column, out),
        _ => return None,
    })
}

#[inline(never)]
fn sweep<S: Simd, const DEPTH: usize, const WIDTH: usize>(
    simd: S,
    block: &Block<'_>,
    column: usize,
    out: &mut [f32],
) -> Option<()> {
    simd.vectorize(Sweep::<DEPTH, WIDTH> { block, column, out })
}

struct Sweep<'a, const DEPTH: usize, const WIDTH: usize> {
    block: &'a Block<'a>,
    column: usize,
    out: &'a mut [f32],
}

impl<const DEPTH: usize, const WIDTH: usize> WithSimd for Sweep<'_, DEPTH, WIDTH> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self { block, column, out } = self;
        let Block { x, sources, destinations, accumulate, .. } = *block;
        let [x_stride, out_stride] = [block.x_stride, block.out_stride].map(|n| n as u32 as usize);
        let Panel { rows, stride, offset } = block.weights.panel(block.first_input, column)?;
        let mut weights = [[0.0; WIDTH]; DEPTH];
        for (input, row) in weights.iter_mut().enumerate() {
            *row = *rows.get(input * stride + offset..)?.first_chunk()?;
        }
        let bias = block.bias.map_or(Some(&[0.0; WIDTH]), |b| b.get(column..)?.first_chunk())?;
        let (bias, out) = (*bias, out.get_mut(column..)?);
        for (&source, &destination) in sources.iter().zip(destinations) {
            let x: [f32; DEPTH] =
                *x.get((source as usize).wrapping_mul(x_stride)..)?.first_chunk()?;
            let start = (destination as usize).wrapping_mul(out_stride);
            let out: &mut [f32; WIDTH] = out.get_mut(start..)?.first_chunk_mut()?;
            for (vector, out) in S::as_mut_simd_f32s(out).0.iter_mut().enumerate() {
                let mut sum = *S::as_simd_f32s(&bias).0.get(vector)?;
                for (&x, row) in x.iter().zip(&weights) {
                    let weight = *S::as_simd_f32s(row).0.get(vector)?;
                    sum = simd.mul_add_e_f32s(simd.splat_f32s(x), weight, sum);
                }
                *out = if accumulate { simd.add_f32s(*out, sum) } else { sum };
            }
        }
        Some(())
    }
}
