//! Covers a block of a product with the tiles that suit a level's registers.

use super::blocks::ROWS;
use super::tile::{Strip, Sweep, apart};
use super::weights::{PANEL, Weights};
use super::{Multiply, dot_rows};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result};
use crate::memory::Access;
use core::ops::Range;
use pulp::{Simd, WithSimd};

/// Up to [`ROWS`] rows of floats, multiplied by `depth` rows of the weights from `first_input` on.
/// Every row has been checked to lie within its slice.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub x: &'a [f32],
    pub x_stride: usize,
    pub sources: &'a [u32],
    pub destinations: &'a [u32],
    pub weights: &'a Weights<'a>,
    pub first_input: usize,
    pub depth: usize,
    pub bias: Option<&'a [f32]>,
    pub accumulate: bool,
    pub out_stride: usize,
}

impl<'a> Block<'a> {
    /// The part of `job` that some inputs contribute, with no rows yet.
    pub fn new(job: &'a Multiply<'a>, inputs: Range<usize>) -> Self {
        Self {
            x: &[],
            x_stride: job.x_stride,
            sources: &[],
            destinations: &[],
            weights: &job.weights,
            first_input: inputs.start,
            depth: inputs.len(),
            bias: job.bias.filter(|_| inputs.start == 0),
            accumulate: job.accumulate || inputs.start > 0,
            out_stride: job.out_stride,
        }
    }

    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(never))]
    pub fn run(&self, cpu: Cpu<'_>, out: &mut [f32]) -> Result {
        if !SMALL && self.weights.outputs() == 1 {
            return self.dots(cpu, out);
        }
        // Half a vector is enough, since a narrow tile holds both ends of its rows.
        cpu.for_rows(2 * self.weights.outputs() - 1).dispatch(Tiles(self, out)).ok_or(BROKEN)
    }

    fn dots(&self, cpu: Cpu<'_>, out: &mut [f32]) -> Result {
        let weights =
            self.weights.panel(self.first_input, 0).ok_or(BROKEN)?.rows.at(..self.depth)?;
        let bias = self.bias.and_then(<[f32]>::first).map_or(0.0, |&bias| bias);
        let mut sums = [0.0; ROWS];
        dot_rows(cpu, self.x, self.x_stride, self.sources, weights, &mut sums)?;
        for (sum, &destination) in sums.iter().zip(self.destinations) {
            let out = out.at_mut(destination as usize * self.out_stride)?;
            *out = if self.accumulate { *out + (bias + sum) } else { bias + sum };
        }
        Ok(())
    }
}

const BROKEN: Error = Error::internal("tile of a product");

pub(super) struct Tiles<'a>(pub &'a Block<'a>, pub &'a mut [f32]);

impl WithSimd for Tiles<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(block, out) = self;
        let (rows, outputs) = (block.sources.len(), block.weights.outputs());
        if const { S::F32_LANES == 1 } {
            return super::scalar::cover(block, out);
        }
        // A few last rows would leave a tall tile mostly idle, so where they can they take a wide one.
        let tall = if rows % 6 <= 3 { rows - rows % 6 } else { rows };
        let (mut column, mut wide_end) = (0, 0);
        while column < outputs {
            let width = block.weights.panel_width(column);
            let all = Strip { block, rows: 0..rows, column, width };
            if let Some(done) = super::shallow::cover(simd, &all, out) {
                done?;
                column += width;
                continue;
            }
            // `tiles!(rows x (panels before x vectors of each + own vectors), ..)` covers some rows
            // of the strip at `column` with one shape.
            macro_rules! tiles {
                ($r:literal x $v:literal $(ends $ends:literal)?, $rows:expr) => {
                    tiles!($r x (0 x 1 + $v $(ends $ends)?), $rows)
                };
                ($r:literal x ($p:literal x $l:literal + $v:literal $(ends $ends:literal)?), $rows:expr) => {{
                    let rows: Range<usize> = $rows;
                    if !rows.is_empty() {
                        let width = block.weights.panel_width(column);
                        let strip = Strip { block, rows, column, width };
                        apart(simd, Sweep::<$r, $p, $l, $v, { 0 $(+ $ends)? }>(strip, out))?
                    }
                }};
            }
            if const { S::F32_LANES == 16 } {
                // A tile of one vector waits for its loads, so none is left over at the end.
                let (left, first) = (outputs - column, column);
                let columns = if left <= 64 {
                    left
                } else if left <= 80 {
                    48
                } else {
                    64
                };
                while column + block.weights.panel_width(column) < first + columns {
                    column += PANEL;
                }
                match columns {
                    ..16 => tiles!(8 x 1 ends 8, 0..rows),
                    16 => tiles!(8 x 1, 0..rows),
                    17..=24 => tiles!(6 x 2, 0..rows),
                    25..32 => tiles!(6 x (1 x 1 + 1 ends 8), 0..rows),
                    32 => tiles!(6 x (1 x 1 + 1), 0..rows),
                    33..=40 => tiles!(6 x (1 x 1 + 2), 0..rows),
                    41..48 => tiles!(6 x (2 x 1 + 1 ends 8), 0..rows),
                    48 => tiles!(6 x (2 x 1 + 1), 0..rows),
                    49..=56 => tiles!(6 x (2 x 1 + 2), 0..rows),
                    57..64 => tiles!(6 x (3 x 1 + 1 ends 8), 0..rows),
                    _ => {
                        tiles!(6 x (3 x 1 + 1), 0..tall);
                        tiles!(1 x (3 x 1 + 1), tall..rows);
                    }
                }
                column = first + columns;
                continue;
            }
            let fourth = column + 3 * PANEL;
            let four_whole = fourth < outputs && block.weights.panel_width(fourth) == PANEL;
            if tall < rows && column >= wide_end && four_whole {
                wide_end = column + 4 * PANEL;
            }
            let high = if column < wide_end { tall } else { rows };
            // The last rows go last, so that a shared destination gets its products in order.
            let last_rows = if column + width == wide_end { tall..rows } else { 0..0 };
            if const { S::F32_LANES == 8 } {
                match width {
                    17.. => tiles!(4 x 3, 0..rows),
                    9.. => tiles!(6 x 2, 0..high),
                    8 => tiles!(8 x 1, 0..rows),
                    4.. => tiles!(8 x 1 ends 4, 0..rows),
                    2.. => tiles!(8 x 1 ends 2, 0..rows),
                    _ => tiles!(8 x 1 ends 1, 0..rows),
                }
                tiles!(1 x (3 x 2 + 2), last_rows);
            } else {
                match width {
                    17.. => tiles!(4 x 6, 0..rows),
                    9.. => tiles!(6 x 4, 0..high),
                    5.. => tiles!(6 x 2, 0..rows),
                    2.. => tiles!(8 x 1 ends 2, 0..rows),
                    _ => tiles!(8 x 1 ends 1, 0..rows),
                }
                tiles!(1 x (3 x 4 + 4), last_rows);
            }
            column += width;
        }
        Some(())
    }
}
