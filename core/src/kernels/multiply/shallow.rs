//! Products with so few inputs that the weights stay in registers, as in a network's first layers.
//! Setting up a tile would cost more than their sums.

use super::tile::{Strip, add, apart, load, store};
use super::weights::Panel;
use pulp::{Simd, WithSimd};

/// Computes a strip, if there is a loop for its shape.
#[inline(always)]
pub(super) fn cover<S: Simd>(simd: S, strip: &Strip<'_>, out: &mut [f32]) -> Option<Option<()>> {
    let (depth, width) = (strip.block.depth, strip.width);
    if strip.rows.is_empty() {
        None
    } else if const { S::F32_LANES == 16 } {
        match width {
            16 => first_layer::<S, 1, 0>(simd, strip, out),
            9..16 => first_layer::<S, 1, 8>(simd, strip, out),
            _ => None,
        }
    } else if const { S::F32_LANES == 8 } {
        match (depth, width) {
            (8, 8) => Some(apart(simd, Sweep::<8, 1, 0>(strip, out))),
            (_, 9..=16) => first_layer::<S, 2, 0>(simd, strip, out),
            _ => None,
        }
    } else {
        match (depth, width) {
            (8, 8) => Some(apart(simd, Sweep::<8, 2, 0>(strip, out))),
            (_, 9..=16) => first_layer::<S, 4, 0>(simd, strip, out),
            _ => None,
        }
    }
}

/// For points and colours, with three or four inputs.
#[inline(always)]
fn first_layer<S: Simd, const V: usize, const ENDS: usize>(
    simd: S,
    strip: &Strip<'_>,
    out: &mut [f32],
) -> Option<Option<()>> {
    match strip.block.depth {
        3 => Some(apart(simd, Sweep::<3, V, ENDS>(strip, out))),
        4 => Some(apart(simd, Sweep::<4, V, ENDS>(strip, out))),
        _ => None,
    }
}

struct Sweep<'a, const DEPTH: usize, const V: usize, const ENDS: usize>(
    &'a Strip<'a>,
    &'a mut [f32],
);

impl<const DEPTH: usize, const V: usize, const ENDS: usize> WithSimd for Sweep<'_, DEPTH, V, ENDS> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        // Whole vectors have fixed places, which is faster.
        match self.0.width {
            width if (V > 1 || ENDS > 0) && width < V * S::F32_LANES => {
                self.with_width(simd, width)
            }
            _ => self.with_width(simd, V * S::F32_LANES),
        }
    }
}

impl<const DEPTH: usize, const V: usize, const ENDS: usize> Sweep<'_, DEPTH, V, ENDS> {
    #[inline(always)]
    fn with_width<S: Simd>(self, simd: S, width: usize) -> Option<()> {
        let Self(&Strip { block, ref rows, column, .. }, out) = self;
        let (x, accumulate) = (block.x, block.accumulate);
        let [x_stride, out_stride] = [block.x_stride, block.out_stride].map(|n| n as u32 as usize);
        let Panel { rows: panel, stride, offset } =
            block.weights.panel(block.first_input, column)?;
        let zeros = [simd.splat_f32s(0.0); V];
        let mut weights = [zeros; DEPTH];
        for (input, row) in weights.iter_mut().enumerate() {
            *row = load::<S, V, ENDS>(panel.get(input * stride + offset..)?.get(..width)?)?;
        }
        let bias = match block.bias {
            Some(bias) => load::<S, V, ENDS>(bias.get(column..)?.get(..width)?)?,
            None => zeros,
        };
        let (sources, out) = (block.sources.get(rows.clone())?, out.get_mut(column..)?);
        for (&source, &destination) in sources.iter().zip(block.destinations.get(rows.clone())?) {
            let x: [f32; DEPTH] =
                *x.get((source as usize).wrapping_mul(x_stride)..)?.first_chunk()?;
            let mut sums = bias;
            for (x, row) in x.into_iter().zip(weights) {
                add(simd, &mut sums, x, &row);
            }
            let start = (destination as usize).wrapping_mul(out_stride);
            store::<S, V, ENDS>(simd, sums, out.get_mut(start..)?.get_mut(..width)?, accumulate)?;
        }
        Some(())
    }
}
