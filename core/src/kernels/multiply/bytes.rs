//! Products whose rows are bytes, which are converted a few rows at a time.

use super::Multiply;
use super::blocks::{IN_ORDER, ROWS, activate, extent, own_products};
use super::tiling::Block;
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result};
use crate::memory::Access;

/// Rows that are converted at once.
const PIECE: usize = if SMALL { 4 } else { 24 };
/// Bytes of a row that are converted at once. Results depend on it, so it is the same everywhere.
const RUN: usize = 64;

/// The rows on the left of a product.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    pub values: &'a [u8],
    pub signed: bool,
}

impl Bytes<'_> {
    /// Computes the products that land in `out`, which starts at row `first` of the whole output.
    #[inline(never)]
    pub fn share(self, cpu: Cpu<'_>, job: &Multiply<'_>, first: usize, out: &mut [f32]) -> Result {
        let (inputs, floats) = (job.weights.inputs(), &mut [[0.0; RUN]; PIECE]);
        let (own, mut rest) = extent(job, first, out);
        // With destinations a run spans all products, so a row's sums arrive in one order however
        // the rows are shared out.
        let step = if job.destinations.is_some() { job.rows } else { ROWS };
        while !rest.is_empty() {
            let products = rest.start..rest.start + step.min(rest.len());
            for start in (0..inputs.div_ceil(RUN).max(1)).map(|run| run * RUN) {
                let whole = Block::new(job, start..inputs.min(start + RUN));
                own_products::<PIECE>(
                    job,
                    products.clone(),
                    first,
                    own,
                    |sources, destinations| {
                        self.piece(cpu, &Block { sources, destinations, ..whole }, floats, out)
                    },
                )?;
            }
            if job.destinations.is_none() {
                let rows = out.at_mut((products.start - first) * job.out_stride..)?;
                activate(cpu, job, products.len(), rows)?;
            }
            rest.start = products.end;
        }
        Ok(())
    }

    fn piece(
        self,
        cpu: Cpu<'_>,
        block: &Block<'_>,
        floats: &mut [[f32; RUN]; PIECE],
        out: &mut [f32],
    ) -> Result {
        cpu.vectorize(
            #[inline(always)]
            || {
                for (floats, &source) in floats.iter_mut().zip(block.sources) {
                    let start = source as usize * block.x_stride + block.first_input;
                    let bytes = self.values.at(start..)?.at(..block.depth)?;
                    convert(floats, bytes, self.signed);
                }
                Ok::<(), Error>(())
            },
        )?;
        let (x, sources) = (floats.as_flattened(), IN_ORDER.at(..block.sources.len())?);
        Block { x, x_stride: RUN, sources, ..*block }.run(cpu, out)
    }
}

#[inline(always)]
fn convert(floats: &mut [f32; RUN], bytes: &[u8], signed: bool) {
    // One loop serves both kinds: flipping the sign bit adds 128.
    let flip = u8::from(signed) << 7;
    let each = |flipped: u8| (i32::from(flipped) - i32::from(flip)) as f32;
    // A host's compiler makes vectors of the last loop, and a device's unrolls nothing by itself.
    let (fours, rest) = if SMALL { bytes.as_chunks::<4>() } else { (&[][..], bytes) };
    for (to, &four) in floats.as_chunks_mut().0.iter_mut().zip(fours) {
        *to = (u32::from_ne_bytes(four) ^ u32::from_ne_bytes([flip; 4])).to_ne_bytes().map(each);
    }
    let others = floats.get_mut(4 * fours.len()..).unwrap_or_default();
    others.iter_mut().zip(rest).for_each(|(to, &from)| *to = each(from ^ flip));
}
