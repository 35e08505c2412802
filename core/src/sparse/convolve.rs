//! Convolution over a kernel map.

use super::pairs::KernelMap;
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::kernels::elementwise::Activation;
use crate::kernels::multiply::{Multiply, Values, Weights};
use crate::memory::{Access, copy};

/// Output values that take all their offsets before the next are begun, so that they and their
/// inputs stay in the second-level cache.
const TILE_VALUES: usize = 32 * 1024;
/// The pairs that an offset should have in a tile. With fewer, reloading its weights costs more
/// than the cache saves.
const TILE_PAIRS: usize = 200;
/// Output rows that are renumbered at once.
const BATCH: usize = if SMALL { 48 } else { 768 };

/// What each offset multiplies a row by, one offset after another.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    /// A row-major `[inputs, outputs]` matrix, as MinkowskiEngine stores it.
    Plain(&'a [f32]),
    /// A matrix from [`pack`](crate::kernels::multiply::pack).
    Packed(&'a [f32]),
    /// A factor for each channel.
    Channelwise(&'a [f32]),
}

/// `out[q] = activation(bias + sum of x[p] · filter[n])` over the pairs `(p, q)` of each offset
/// `n`, in the order of the offsets.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Convolution, Filter, KernelMap};
///
/// let map = KernelMap { starts: &[0, 1, 3], inputs: &[0, 0, 1], outputs: &[1, 0, 1] };
/// let mut out = [0.0; 2];
/// Convolution::new(Filter::Plain(&[10.0, 1.0]), 1, 1).run(Cpu::detect(), map, &[2.0, 3.0], &mut out)?;
/// assert_eq!(out, [2.0, 23.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Convolution<'a> {
    /// The weights.
    pub filter: Filter<'a>,
    /// Channels of the input.
    pub inputs: usize,
    /// Channels of the output.
    pub outputs: usize,
    /// One value for each output channel.
    pub bias: Option<&'a [f32]>,
    /// Whether the sums start from what `out` holds, as for a skip connection.
    pub accumulate: bool,
    /// Applied last.
    pub activation: Activation,
}

impl<'a> Convolution<'a> {
    /// A convolution with no bias and no activation.
    pub const fn new(filter: Filter<'a>, inputs: usize, outputs: usize) -> Self {
        let activation = Activation::Identity;
        Self { filter, inputs, outputs, bias: None, accumulate: false, activation }
    }

    /// Computes every row of `out`. After an error it is void.
    pub fn run(&self, cpu: Cpu<'_>, map: KernelMap<'_>, x: &[f32], out: &mut [f32]) -> Result {
        let Self { inputs, outputs, .. } = *self;
        ensure(inputs > 0 && outputs > 0, "a convolution needs at least one channel")?;
        let (values, each) = self.weights();
        ensure_len("number of weights", map.volume().saturating_mul(each), values.len())?;
        if let Filter::Channelwise(_) = self.filter {
            ensure_len("channels of a channelwise convolution", inputs, outputs)?;
        }
        ensure_len("length of a bias", outputs, self.bias.map_or(outputs, <[_]>::len))?;
        ensure(
            x.len().is_multiple_of(inputs) && out.len().is_multiple_of(outputs),
            "features must be whole rows",
        )?;
        let rows = out.len() / outputs;
        for offset in 0..map.volume() {
            if let Some(&last) = map.offset(offset)?.1.last().filter(|&&last| last as usize >= rows)
            {
                return Err(Error::out_of_range("output row", last, rows));
            }
        }
        let per_offset = map.inputs.len().checked_div(map.volume()).unwrap_or(0);
        let busy = rows.saturating_mul(TILE_PAIRS).checked_div(per_offset).unwrap_or(rows);
        let tile = (TILE_VALUES / outputs).max(busy.clamp(256, 2048));
        cpu.split_rows(out, outputs, map.inputs.len().saturating_mul(each), |first, out| {
            for (index, out) in out.chunks_mut(tile.saturating_mul(outputs).max(1)).enumerate() {
                self.tile(cpu.serial(), map, x, first + index * tile, out)?;
            }
            Ok(())
        })
    }

    /// All the weights, and how many each offset has.
    fn weights(&self) -> (&'a [f32], usize) {
        match self.filter {
            Filter::Plain(all) | Filter::Packed(all) => {
                (all, self.inputs.saturating_mul(self.outputs))
            }
            Filter::Channelwise(all) => (all, self.outputs),
        }
    }

    /// Computes the rows from `first` on.
    #[inline(never)]
    fn tile(
        &self,
        cpu: Cpu<'_>,
        map: KernelMap<'_>,
        x: &[f32],
        first: usize,
        out: &mut [f32],
    ) -> Result {
        let width = self.outputs.max(1);
        self.start(cpu, out)?;
        let (end, (all, each)) = (first + out.len() / width, self.weights());
        let mut local = [0; BATCH];
        for offset in 0..map.volume() {
            let (sources, targets) = map.offset(offset)?;
            let [from, to] =
                [first, end].map(|row| targets.partition_point(|&t| (t as usize) < row));
            let values = all.row(offset, each)?;
            let batches =
                sources.at(from..to)?.chunks(BATCH).zip(targets.at(from..to)?.chunks(BATCH));
            for (sources, targets) in batches {
                let local = local.at_mut(..targets.len())?;
                local.iter_mut().zip(targets).for_each(|(l, t)| *l = t.wrapping_sub(first as u32));
                let weights = match self.filter {
                    Filter::Plain(_) => Weights::plain(values, self.inputs, width)?,
                    Filter::Packed(_) => Weights::packed(values, self.inputs, width)?,
                    Filter::Channelwise(_) => {
                        add_scaled(cpu, x, values, sources, local, out)?;
                        continue;
                    }
                };
                Multiply::pairs(Values::F32(x), weights, sources, local).run(cpu, out)?;
            }
        }
        self.activation.apply(cpu, out);
        Ok(())
    }

    /// Sets every row to what its sum starts from.
    fn start(&self, cpu: Cpu<'_>, out: &mut [f32]) -> Result {
        match (self.bias, self.accumulate) {
            (None, true) => {}
            (None, false) => out.fill(0.0),
            (Some(bias), true) => cpu.vectorize(
                #[inline(always)]
                || {
                    for row in out.chunks_exact_mut(bias.len().max(1)) {
                        row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
                    }
                },
            ),
            (Some(bias), false) => {
                // Doubling what is written takes a few long copies instead of one for each row.
                let mut done = bias.len().max(1);
                copy(out.at_mut(..done)?, bias)?;
                while let Some((from, rest @ [_, ..])) = out.split_at_mut_checked(done) {
                    let count = rest.len().min(done);
                    copy(rest.at_mut(..count)?, from.at(..count)?)?;
                    done += count;
                }
            }
        }
        Ok(())
    }
}

/// `out[targets[i]] += x[sources[i]] * factors`, channel by channel.
#[inline(never)]
fn add_scaled(
    cpu: Cpu<'_>,
    x: &[f32],
    factors: &[f32],
    sources: &[u32],
    targets: &[u32],
    out: &mut [f32],
) -> Result {
    cpu.vectorize(
        #[inline(always)]
        || {
            for (&source, &target) in sources.iter().zip(targets) {
                let unknown = |_| Error::invalid("a pair names a row that does not exist");
                let x = x.row(source as usize, factors.len()).map_err(unknown)?;
                let out = out.row_mut(target as usize, factors.len()).map_err(unknown)?;
                out.iter_mut().zip(x).zip(factors).for_each(|((out, x), w)| *out += x * w);
            }
            Ok(())
        },
    )
}
