//! The tiles for a processor with no SIMD, which has no cache either and pays for code in flash.

use super::tiling::Block;
use super::weights::Panel;
use core::array::from_fn;

/// Rows and columns of a tile: 16 sums and their 8 operands fit a Cortex-M4F's registers.
const SIDE: usize = 4;

type Sums = [[f32; SIDE]; SIDE];

#[inline(never)]
pub(super) fn cover(block: &Block<'_>, out: &mut [f32]) -> Option<()> {
    let outputs = block.weights.outputs();
    for (sources, destinations) in block.sources.chunks(SIDE).zip(block.destinations.chunks(SIDE)) {
        // Missing rows repeat the last, and are not stored.
        let mut x = [block.x; SIDE];
        for (row, x) in x.iter_mut().enumerate() {
            let source = *sources.get(row).or(sources.last())? as usize;
            *x = block.x.get(source * block.x_stride..)?.get(..block.depth)?;
        }
        let (mut column, mut sums) = (0, [[0.0; SIDE]; SIDE]);
        while column < outputs {
            let mut panel = block.weights.panel(block.first_input, column)?;
            let end = column + block.weights.panel_width(column);
            while column < end {
                let bias = block.bias.map_or(Some(&[0.0; SIDE][..]), |bias| bias.get(column..))?;
                let width = if column + SIDE <= end { SIDE } else { 1 };
                match (sources.len(), width) {
                    (1, SIDE) => tile::<1, SIDE>(&x, &panel, bias, &mut sums)?,
                    (_, SIDE) => tile::<SIDE, SIDE>(&x, &panel, bias, &mut sums)?,
                    _ => tile::<SIDE, 1>(&x, &panel, bias, &mut sums)?,
                }
                for (sums, &row) in sums.iter().zip(destinations) {
                    let out = out.get_mut(row as usize * block.out_stride + column..)?;
                    match width {
                        SIDE => store::<SIDE>(sums, out.first_chunk_mut()?, block.accumulate),
                        _ => store::<1>(sums, out.first_chunk_mut()?, block.accumulate),
                    }
                }
                (column, panel.offset) = (column + width, panel.offset + width);
            }
        }
    }
    Some(())
}

/// Sums the first `R` rows and `C` columns of a tile. Out of line, it has the registers to itself.
#[inline(never)]
fn tile<const R: usize, const C: usize>(
    [a, b, c, d]: &[&[f32]; SIDE],
    &Panel { rows, stride, offset }: &Panel<'_>,
    bias: &[f32],
    out: &mut Sums,
) -> Option<()> {
    // Checked here, it drops out of the loop.
    stride.checked_sub(offset).filter(|&room| room >= C)?;
    let mut sums = [*bias.first_chunk::<C>()?; R];
    let inputs = a.iter().zip(*b).zip(*c).zip(*d);
    for ((((a, b), c), d), weights) in inputs.zip(rows.chunks_exact(stride.max(1))) {
        let weights = weights.get(offset..)?.first_chunk::<C>()?;
        for (sums, x) in sums.iter_mut().zip([a, b, c, d]) {
            *sums = from_fn(|column| sums[column] + x * weights[column]);
        }
    }
    for (out, sums) in out.iter_mut().zip(sums) {
        *out.first_chunk_mut()? = sums;
    }
    Some(())
}

#[inline(always)]
fn store<const C: usize>(sums: &[f32; SIDE], out: &mut [f32; C], accumulate: bool) {
    *out = from_fn(|column| if accumulate { out[column] + sums[column] } else { sums[column] });
}
