//! The tiles for a processor with no SIMD, which has no cache either and pays for code in flash.

use super::tile::column_of;
use super::tiling::Block;
use super::weights::{PANEL, Panel};
use core::array::from_fn;

/// Rows and columns of a tile: 16 sums and their 8 operands fit a Cortex-M4F's registers.
const SIDE: usize = 4;

/// Up to four rows of a product, and one panel of its columns.
struct Rows<'a> {
    /// The first `count` are the rows. The others are computed on too, but not stored.
    x: [&'a [f32]; SIDE],
    /// Where each starts in `out`.
    starts: [usize; SIDE],
    count: usize,
    depth: usize,
    panel: Panel<'a>,
    /// One for each column.
    bias: &'a [f32],
    accumulate: bool,
    out: &'a mut [f32],
}

#[inline(never)]
pub(super) fn cover(block: &Block<'_>, out: &mut [f32]) -> Option<()> {
    let mut column = 0;
    while column < block.weights.outputs() {
        let width = block.weights.panel_width(column);
        let bias = block.bias.map_or(Some(&[0.0; 2 * PANEL][..]), |bias| bias.get(column..))?;
        let mut rows = Rows {
            x: [block.x; SIDE],
            starts: [0; SIDE],
            count: 0,
            depth: block.depth,
            panel: block.weights.panel(block.first_input, column)?,
            bias: bias.get(..width)?,
            accumulate: block.accumulate,
            out: out.get_mut(column..)?,
        };
        for (&source, &destination) in block.sources.iter().zip(block.destinations) {
            *rows.x.get_mut(rows.count)? = block.x.get(source as usize * block.x_stride..)?;
            *rows.starts.get_mut(rows.count)? = destination as usize * block.out_stride;
            rows.count += 1;
            if rows.count == SIDE {
                rows.compute()?;
            }
        }
        rows.compute()?;
        column += width;
    }
    Some(())
}

impl Rows<'_> {
    /// Computes every column, and starts on other rows.
    #[inline(never)]
    fn compute(&mut self) -> Option<()> {
        let (width, mut column) = (self.bias.len(), 0);
        while self.count > 0 && column < width {
            column = match width - column {
                PANEL.. if self.count == 1 => self.tile::<1, PANEL, 2, PANEL>(column),
                SIDE.. => self.tile::<SIDE, SIDE, 2, PANEL>(column),
                // A column that replaces the output can be computed twice.
                2.. if width > SIDE && !self.accumulate => {
                    self.tile::<SIDE, SIDE, 2, PANEL>(width - SIDE)
                }
                _ => self.tile::<SIDE, 1, 2, 1>(column),
            }?;
        }
        self.count = 0;
        Some(())
    }

    /// Computes `R` rows of the `C` columns from `column` on, and returns the next column. Weights
    /// with the usual `STRIDE` go `N` inputs in a turn, to spread the cost of moving the pointers.
    #[inline(never)]
    fn tile<const R: usize, const C: usize, const N: usize, const STRIDE: usize>(
        &mut self,
        column: usize,
    ) -> Option<usize> {
        let Self { depth, panel: Panel { rows, stride, offset }, .. } = *self;
        let mut x = [rows; R];
        for (x, all) in x.iter_mut().zip(self.x) {
            *x = all.get(..depth)?;
        }
        let mut sums = [*self.bias.get(column..)?.first_chunk::<C>()?; R];
        // Checked here, it drops out of the loops.
        let first = offset + column;
        stride.checked_sub(first).filter(|&room| room >= C)?;
        let mut done = 0;
        if stride == STRIDE {
            let weights = rows.as_chunks::<STRIDE>().0.as_chunks::<N>().0.get(..depth / N)?;
            let runs: [_; R] = from_fn(|row| x[row].as_chunks::<N>().0);
            for turn in 0..depth / N {
                let (x, weights) = (column_of(&runs, turn)?, weights.get(turn)?);
                for at in 0..N {
                    add(
                        &mut sums,
                        from_fn(|row| x[row][at]),
                        weights[at].get(first..)?.first_chunk()?,
                    );
                }
            }
            done = depth / N * N;
        }
        if done < depth {
            let rest = rows.get(done * stride..)?.chunks_exact(stride.max(1));
            let count = rest.len().min(depth - done);
            for x in &mut x {
                *x = x.get(done..)?.get(..count)?;
            }
            for (input, weights) in (0..count).zip(rest) {
                let x = column_of(&x, input)?;
                add(&mut sums, from_fn(|row| *x[row]), weights.get(first..)?.first_chunk()?);
            }
        }
        let out = self.out.get_mut(column..)?;
        for (row, sums) in sums.iter_mut().enumerate() {
            if row > 0 && row == self.count {
                break;
            }
            let out: &mut [f32; C] = out.get_mut(self.starts[row]..)?.first_chunk_mut()?;
            if self.accumulate {
                sums.iter_mut().zip(&*out).for_each(|(sum, old)| *sum += old);
            }
            *out = *sums;
        }
        Some(column + C)
    }
}

/// Adds the products of one input to every sum.
#[inline(always)]
fn add<const R: usize, const C: usize>(sums: &mut [[f32; C]; R], x: [f32; R], weights: &[f32; C]) {
    for (sums, x) in sums.iter_mut().zip(x) {
        sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += x * weight);
    }
}
