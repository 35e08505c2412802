//! The inner loops: tiles of outputs that are summed in registers.

use super::weights::{PANEL, Weights};
use crate::cpu::Cpu;
use crate::error::{Error, Result};
use core::ops::Range;
use pulp::{Simd, WithSimd};

/// Weights that one sweep over the rows may read, so that they stay in the second-level cache.
const CACHED_WEIGHTS: usize = 32 * 1024;

/// Some rows of floats, multiplied by `depth` rows of the weights from `first_input` on.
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

impl Block<'_> {
    #[inline(never)]
    pub fn run(&self, cpu: Cpu<'_>, out: &mut [f32]) -> Result {
        cpu.dispatch(Tiles(self, out)).ok_or(Error::internal("tile of a product"))
    }
}

/// Covers a block with the tiles that suit a level's registers.
pub(super) struct Tiles<'a>(pub &'a Block<'a>, pub &'a mut [f32]);

impl WithSimd for Tiles<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(block, out) = self;
        let (rows, outputs) = (block.sources.len(), block.weights.outputs());
        // `sweep!(rows x panels x vectors, ..)` covers some rows and columns with one tile shape.
        macro_rules! sweep {
            ($r:literal x $p:literal x $v:literal, $rows:expr, $columns:expr) => {{
                let (rows, columns): (Range<usize>, Range<usize>) = ($rows, $columns);
                if !rows.is_empty() && !columns.is_empty() {
                    sweep::<S, $r, $p, $v>(simd, block, rows, columns, out)?;
                }
            }};
        }
        if const { S::F32_LANES == 1 } {
            let tall = if rows % 4 == 1 { rows - 1 } else { rows };
            let wide = outputs - outputs % 4 + if outputs % 4 > 1 { outputs % 4 } else { 0 };
            sweep!(4 x 1 x 4, 0..tall, 0..wide);
            sweep!(4 x 1 x 1, 0..tall, wide..outputs);
            sweep!(1 x 1 x 8, tall..rows, 0..outputs);
            return Some(());
        }
        // A few last rows would leave a tall tile mostly idle, so they take a wide one.
        let tall = if rows % 6 <= 3 { rows - rows % 6 } else { rows };
        let fours = outputs - outputs % (4 * PANEL);
        if const { S::F32_LANES == 16 } {
            let twos = outputs - outputs % (2 * PANEL);
            sweep!(6 x 4 x 1, 0..tall, 0..fours);
            sweep!(1 x 4 x 1, tall..rows, 0..fours);
            sweep!(6 x 2 x 1, 0..rows, fours..twos);
            sweep!(8 x 1 x 1, 0..rows, twos..outputs);
            return Some(());
        }
        // The last panel takes a tile of half the width if that is enough.
        let wide = if outputs % PANEL <= PANEL / 2 { outputs - outputs % PANEL } else { outputs };
        let parts = if tall < rows && fours > 0 { 2 } else { 1 };
        for part in 0..parts {
            let (rows, columns) = match (parts, part) {
                (1, _) => (0..rows, 0..wide),
                (_, 0) => (0..tall, 0..fours),
                _ => (0..rows, fours..wide),
            };
            if const { S::F32_LANES == 8 } {
                sweep!(6 x 1 x 2, rows, columns);
            } else {
                sweep!(6 x 1 x 4, rows, columns);
            }
        }
        if const { S::F32_LANES == 8 } {
            sweep!(1 x 4 x 2, tall..rows, 0..fours);
            sweep!(8 x 1 x 1, 0..rows, wide..outputs);
        } else {
            sweep!(1 x 4 x 4, tall..rows, 0..fours);
            sweep!(6 x 1 x 2, 0..rows, wide..outputs);
        }
        Some(())
    }
}

/// Out of line, so that each tile shape has the registers to itself.
#[inline(never)]
fn sweep<S: Simd, const R: usize, const P: usize, const V: usize>(
    simd: S,
    block: &Block<'_>,
    rows: Range<usize>,
    columns: Range<usize>,
    out: &mut [f32],
) -> Option<()> {
    simd.vectorize(Sweep::<R, P, V> { block, rows, columns, out })
}

/// Tiles of `R` rows by `P` strips of `V` vectors. A strip lies within one panel, and only a
/// tile of one strip may reach past the last column.
struct Sweep<'a, const R: usize, const P: usize, const V: usize> {
    block: &'a Block<'a>,
    rows: Range<usize>,
    columns: Range<usize>,
    out: &'a mut [f32],
}

impl<const R: usize, const P: usize, const V: usize> WithSimd for Sweep<'_, R, P, V> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self { block, rows, mut columns, out } = self;
        let (strip, depth) = (V * S::F32_LANES, block.depth);
        let sources = block.sources.get(rows.clone())?;
        let destinations = block.destinations.get(rows)?;
        let ragged = P == 1 && columns.end % strip != 0;
        let weights = Overread::new(block.weights.values(), ragged);
        let bias = block.bias.map(|bias| Overread::new(bias, ragged));
        let zero = [[simd.splat_f32s(0.0); V]; P];
        let span = (CACHED_WEIGHTS >> depth.max(1).ilog2()).max(4 * PANEL);
        while !columns.is_empty() {
            let end = columns.end.min(columns.start + span);
            for (sources, destinations) in sources.chunks(R).zip(destinations.chunks(R)) {
                // Missing rows repeat the last, and are not stored.
                let mut x = [&[][..]; R];
                for (row, x) in x.iter_mut().enumerate() {
                    let source = *sources.get(row).or(sources.last())? as usize;
                    *x = block.x.get(source.wrapping_mul(block.x_stride)..)?.get(..depth)?;
                }
                let mut column = columns.start;
                while column < end {
                    let mut first = zero;
                    if let Some(bias) = &bias {
                        for (index, first) in first.iter_mut().enumerate() {
                            *first = bias.load::<S, V>(column + index * strip)?;
                        }
                    }
                    let mut sums = [first; R];
                    let (mut at, stride) = block.weights.locate(block.first_input, column);
                    let gap = match P {
                        1 => 0,
                        _ => block.weights.locate(block.first_input, column + strip).0 - at,
                    };
                    for input in 0..depth {
                        let mut row = zero;
                        for (index, row) in row.iter_mut().enumerate() {
                            *row = weights.load::<S, V>(at + index * gap)?;
                        }
                        at = at.wrapping_add(stride);
                        for (sums, x) in sums.iter_mut().zip(x) {
                            let x = simd.splat_f32s(*x.get(input)?);
                            for (sum, &w) in
                                sums.as_flattened_mut().iter_mut().zip(row.as_flattened())
                            {
                                *sum = simd.mul_add_e_f32s(x, w, *sum);
                            }
                        }
                    }
                    let width = (P * strip).min(end - column);
                    store(simd, block, sums, destinations, out.get_mut(column..)?, width)?;
                    column += P * strip;
                }
            }
            columns.start = end;
        }
        Some(())
    }
}

/// Writes or adds the first `width` columns of a tile to the front of its destination rows.
#[inline(always)]
fn store<S: Simd, const R: usize, const P: usize, const V: usize>(
    simd: S,
    block: &Block<'_>,
    sums: [[[S::f32s; V]; P]; R],
    destinations: &[u32],
    out: &mut [f32],
    width: usize,
) -> Option<()> {
    let lanes = S::F32_LANES;
    let start = |row: u32| (row as usize).wrapping_mul(block.out_stride);
    if P > 1 || width == V * lanes {
        for (row, sums) in sums.into_iter().enumerate() {
            let Some(&row) = destinations.get(row) else { break };
            let out = out.get_mut(start(row)..)?.get_mut(..P * V * lanes)?;
            for (out, &sum) in S::as_mut_simd_f32s(out).0.iter_mut().zip(sums.as_flattened()) {
                *out = if block.accumulate { simd.add_f32s(*out, sum) } else { sum };
            }
        }
        return Some(());
    }
    // Indexing a copy keeps the sums themselves in registers.
    let spilled = core::hint::black_box(sums);
    for (sums, &row) in spilled.iter().zip(destinations) {
        let mut sums: &[f32] = bytemuck::try_cast_slice(sums.as_flattened()).ok()?;
        let mut out = out.get_mut(start(row)..)?.get_mut(..width)?;
        if V * lanes > 8 {
            store_piece::<8>(&mut sums, &mut out, block.accumulate);
        }
        if V * lanes > 4 {
            store_piece::<4>(&mut sums, &mut out, block.accumulate);
        }
        store_piece::<2>(&mut sums, &mut out, block.accumulate);
        store_piece::<1>(&mut sums, &mut out, block.accumulate);
    }
    Some(())
}

/// Stores `N` sums and steps past them, if there is room. Masked stores are slower than this.
#[inline(always)]
fn store_piece<const N: usize>(sums: &mut &[f32], out: &mut &mut [f32], accumulate: bool) {
    let Some((&piece, rest)) = sums.split_first_chunk::<N>() else { return };
    let Some(to) = out.split_off_mut(..N).and_then(|to| to.first_chunk_mut::<N>()) else { return };
    *to = if accumulate { core::array::from_fn(|lane| to[lane] + piece[lane]) } else { piece };
    *sums = rest;
}

/// Values from which a whole strip can be loaded at any position. Lanes that pass the last column
/// hold other values, or zeros at the very end; their sums are never stored.
struct Overread<'a> {
    values: &'a [f32],
    /// The last values, ending in the middle, and then zeros.
    end: [f32; 2 * PANEL],
}

impl<'a> Overread<'a> {
    #[inline(always)]
    fn new(values: &'a [f32], ragged: bool) -> Self {
        let mut end = [0.0; 2 * PANEL];
        if ragged && let Some(front) = end.first_chunk_mut::<PANEL>() {
            match values.last_chunk() {
                Some(last) => *front = *last,
                None => front.iter_mut().rev().zip(values.iter().rev()).for_each(|(a, b)| *a = *b),
            }
        }
        Self { values, end }
    }

    #[inline(always)]
    fn load<S: Simd, const V: usize>(&self, at: usize) -> Option<[S::f32s; V]> {
        let len = V * S::F32_LANES;
        let strip = match self.values.get(at..at.wrapping_add(len)) {
            Some(strip) => strip,
            None => {
                core::hint::cold_path();
                self.end
                    .get(at.wrapping_add(PANEL).wrapping_sub(self.values.len())..)?
                    .get(..len)?
            }
        };
        S::as_simd_f32s(strip).0.first_chunk().copied()
    }
}
