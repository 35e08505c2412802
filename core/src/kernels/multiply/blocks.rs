//! Cuts one worker's share of a product into blocks of rows that stay in the cache.

use super::tiling::Block;
use super::{Multiply, Values, rows_in};
use crate::cpu::Cpu;
use crate::cpu::SMALL;
use crate::error::{Error, Result};
use crate::kernels::elementwise::Activation;
use crate::memory::Access;

/// Rows in a block: a multiple of every tile's height.
const ROWS: usize = if SMALL { 32 } else { 96 };
/// Rows of bytes that are converted at once.
const BYTE_ROWS: usize = if SMALL { 4 } else { 24 };
/// Bytes of a row that are converted at once. Results depend on it, so it is the same everywhere.
const BYTE_RUN: usize = 64;

/// The row numbers of a dense block.
static IN_ORDER: [u32; ROWS] = {
    let (mut rows, mut row) = ([0; ROWS], 0);
    while row < ROWS {
        rows[row] = row as u32;
        row += 1;
    }
    rows
};

/// Computes the products that land in `out`, which starts at row `first` of the whole output.
pub(super) fn share(
    cpu: Cpu<'_>,
    job: &Multiply<'_>,
    mut first: usize,
    mut out: &mut [f32],
) -> Result {
    let Multiply { rows, out_stride, activation, weights, .. } = *job;
    let (inputs, outputs) = (weights.inputs(), weights.outputs());
    let (run, runs) = match job.x {
        Values::F32(_) => (inputs, 1),
        _ => (BYTE_RUN, inputs.div_ceil(BYTE_RUN).max(1)),
    };
    let pass =
        |index: usize| Pass { cpu, job, start: index * run, end: inputs.min(index * run + run) };
    if let Some(destinations) = job.destinations {
        // Runs are outermost so that the order in which a row's sums arrive ignores the blocks.
        return (0..runs).try_for_each(|index| pass(index).scatter(destinations, first, out));
    }
    while first < rows && out.len() >= outputs {
        let mut count = ROWS.min(rows - first);
        if (count - 1) * out_stride + outputs > out.len() {
            count = rows_in(out.len(), out_stride, outputs);
        }
        for index in 0..runs {
            pass(index).consecutive(first, IN_ORDER.at(..count)?, out)?;
        }
        if activation != Activation::Identity {
            let (pieces, len) =
                if out_stride == outputs { (1, count * outputs) } else { (count, outputs) };
            for piece in 0..pieces {
                activation.apply(cpu, out.at_mut(piece * out_stride..)?.at_mut(..len)?);
            }
        }
        first += count;
        out = out.get_mut(count.saturating_mul(out_stride)..).unwrap_or_default();
    }
    Ok(())
}

/// The part of a product that inputs `start..end` contribute.
struct Pass<'a> {
    cpu: Cpu<'a>,
    job: &'a Multiply<'a>,
    start: usize,
    end: usize,
}

impl Pass<'_> {
    fn scatter(&self, destinations: &[u32], first: usize, out: &mut [f32]) -> Result {
        let own = rows_in(out.len(), self.job.out_stride, self.job.weights.outputs());
        for (block, rows) in destinations.chunks(ROWS).enumerate() {
            let foreign = rows.iter().fold(false, |any, &row| any | (row >= own as u32));
            if first > 0 || foreign {
                return self.scatter_own(destinations, block * ROWS, first, own, out);
            }
            self.consecutive(block * ROWS, rows, out)?;
        }
        Ok(())
    }

    /// Picks, from product `from` on, those that go to the `own` rows starting at row `first`.
    #[inline(never)]
    fn scatter_own(
        &self,
        destinations: &[u32],
        from: usize,
        first: usize,
        own: usize,
        out: &mut [f32],
    ) -> Result {
        let (mut sources, mut rows, mut count) = ([0; ROWS], [0; ROWS], 0);
        for (at, &row) in destinations.iter().enumerate().skip(from) {
            let row = (row as usize).wrapping_sub(first);
            *sources.at_mut(count)? = match self.job.sources {
                Some(sources) => *sources.at(at)?,
                None => u32::try_from(at).map_err(|_| Error::overflow("rows of a product"))?,
            };
            *rows.at_mut(count)? = row as u32;
            count += usize::from(row < own);
            if count == ROWS || at + 1 == destinations.len() {
                self.block(0, sources.at(..count)?, rows.at(..count)?, out)?;
                count = 0;
            }
        }
        Ok(())
    }

    /// Computes the products from `first` on, one for each destination.
    fn consecutive(&self, first: usize, destinations: &[u32], out: &mut [f32]) -> Result {
        let (skip, sources) = match self.job.sources {
            Some(sources) => (0, sources.at(first..)?),
            None => (first * self.job.x_stride, &IN_ORDER[..]),
        };
        self.block(skip, sources.at(..destinations.len())?, destinations, out)
    }

    /// Computes one block, whose sources count from value `skip` of `x`.
    #[inline(never)]
    fn block(&self, skip: usize, sources: &[u32], destinations: &[u32], out: &mut [f32]) -> Result {
        let (job, skip) = (self.job, skip + self.start);
        let block = Block {
            x: &[],
            x_stride: job.x_stride,
            sources,
            destinations,
            weights: &job.weights,
            first_input: self.start,
            depth: self.end - self.start,
            bias: job.bias.filter(|_| self.start == 0),
            accumulate: job.accumulate || self.start > 0,
            out_stride: job.out_stride,
        };
        match job.x {
            Values::F32(x) => Block { x: x.at(skip..)?, ..block }.run(self.cpu, out),
            Values::U8(x) => convert(self.cpu, &block, x.at(skip..)?, false, out),
            Values::I8(x) => {
                convert(self.cpu, &block, bytemuck::must_cast_slice(x.at(skip..)?), true, out)
            }
        }
    }
}

/// Runs `block` on bytes, a few rows at a time.
#[inline(never)]
fn convert(cpu: Cpu<'_>, block: &Block<'_>, x: &[u8], signed: bool, out: &mut [f32]) -> Result {
    let mut floats = [0.0f32; BYTE_RUN * BYTE_ROWS];
    let pieces = block.sources.chunks(BYTE_ROWS).zip(block.destinations.chunks(BYTE_ROWS));
    for (sources, destinations) in pieces {
        cpu.vectorize(
            #[inline(always)]
            || {
                for (floats, &source) in floats.chunks_mut(block.depth.max(1)).zip(sources) {
                    let bytes = x.at(source as usize * block.x_stride..)?.at(..block.depth)?;
                    let pairs = floats.iter_mut().zip(bytes);
                    match signed {
                        true => pairs.for_each(|(float, byte)| *float = byte.cast_signed().into()),
                        false => pairs.for_each(|(float, &byte)| *float = byte.into()),
                    }
                }
                Ok::<(), Error>(())
            },
        )?;
        let (x, sources) = (&floats, IN_ORDER.at(..sources.len())?);
        Block { x, x_stride: block.depth, sources, destinations, ..*block }.run(cpu, out)?;
    }
    Ok(())
}
