//! Convolution as the shared multiply, over patches that overlap in memory.
//!
//! For a row of outputs, each input column that the window passes is copied once, all its outer
//! taps together. A patch is then a run of whole columns, and the next patch starts a stride later,
//! so a 3x3 window copies each input 3 times, not 9.

use super::geometry::{Row, split};
use super::{Slide, Window, channelwise};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Result, ensure, ensure_len};
use crate::kernels::elementwise::Activation;
use crate::kernels::multiply::{Multiply, Values, Weights};
use crate::memory::{Access, Arena, copy, slot_bytes};

/// A tile of outputs is as many as have their patches in this much, which stays in the cache.
const TILE_BYTES: usize = 12 << 10;
/// Tiles are multiples of this, which suits the multiply at every SIMD level.
const TILE_STEP: usize = 12;
const LARGEST_TILE: usize = 8 * TILE_STEP;

/// One convolution. Each output starts from its bias.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::kernels::window::{Convolution, Slide, Window};
///
/// let width = Slide { input: 3, output: 2, taps: 2, ..Slide::UNIT };
/// let window = Window { batch: 1, axes: [Slide::UNIT, Slide::UNIT, width] };
/// let mut packed = [0.0; 2];
/// Convolution::new(window, &[-1.0, 1.0], 1, 1).pack(false, &mut packed, &mut [0.0; 2])?;
/// let difference = Convolution::new(window, &packed, 1, 1);
/// let (mut out, mut scratch) = ([0.0; 2], vec![0; difference.worker_bytes()]);
/// difference.run(Cpu::detect(), &[1.0, 3.0, 8.0], &mut out, &mut scratch)?;
/// assert_eq!(out, [2.0, 5.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Convolution<'a> {
    /// The geometry.
    pub window: Window,
    /// What [`pack`](Self::pack) wrote.
    pub weights: &'a [f32],
    /// Input channels.
    pub inputs: usize,
    /// Output channels.
    pub outputs: usize,
    /// The channels of both sides fall into this many equal groups, which do not mix.
    pub groups: usize,
    /// One value for each output channel.
    pub bias: Option<&'a [f32]>,
    /// Applied last.
    pub activation: Activation,
}

impl<'a> Convolution<'a> {
    /// One group, with no bias and no activation.
    pub const fn new(window: Window, weights: &'a [f32], inputs: usize, outputs: usize) -> Self {
        let (bias, activation) = (None, Activation::Identity);
        Self { window, weights, inputs, outputs, groups: 1, bias, activation }
    }

    /// The scratch that each worker of [`run`](Self::run) needs. The lengths of the axes, the
    /// batch and the values of the weights play no part.
    pub fn worker_bytes(&self) -> usize {
        if self.is_channelwise() || self.is_pointwise() {
            return 0;
        }
        let tiling = self.tiling();
        Arena::SLACK.saturating_add(slot_bytes::<f32>(&[tiling.columns, tiling.column]))
    }

    /// Whether each output channel depends on one input channel of its own.
    pub const fn is_channelwise(&self) -> bool {
        self.groups == self.inputs && self.groups == self.outputs && self.groups > 1
    }

    /// Convolves `x` into `out`. As many workers run as `scratch` has room for.
    pub fn run(&self, cpu: Cpu<'_>, x: &[f32], out: &mut [f32], scratch: &mut [u8]) -> Result {
        self.window.check([x.len(), self.inputs], [out.len(), self.outputs])?;
        self.check_weights()?;
        if out.is_empty() {
            return Ok(());
        }
        if self.is_channelwise() {
            return channelwise::convolve(cpu, self, x, out);
        }
        if self.is_pointwise() {
            let rows = split(out.len(), self.outputs).0;
            return (0..self.groups).try_for_each(|group| {
                let x = x.at(group * self.group_inputs()..)?;
                self.multiply(cpu, group, x, self.inputs, rows, None, out)
            });
        }
        let (cost, each) = (out.len().saturating_mul(self.patch()), self.worker_bytes());
        cpu.split_rows_with(out, self.outputs, cost, scratch, each, |first, out, scratch| {
            let tiling = self.tiling();
            let patches = Arena::new(scratch, each)?.take(&[tiling.columns, tiling.column])?;
            (0..self.groups).try_for_each(|group| {
                Share { cpu: cpu.serial(), job: self, tiling, group, x, patches }.run(first, out)
            })
        })
    }

    pub(super) fn check_weights(&self) -> Result {
        let divides = |channels: usize| channels.checked_rem(self.groups) == Some(0);
        ensure(
            divides(self.inputs) && divides(self.outputs),
            "the groups must divide the channels",
        )?;
        ensure_len("length of a bias", self.outputs, self.bias.map_or(self.outputs, <[f32]>::len))?;
        ensure_len(
            "number of weights",
            self.patch().saturating_mul(self.outputs),
            self.weights.len(),
        )
    }

    pub(super) fn group_inputs(&self) -> usize {
        split(self.inputs, self.groups).0
    }

    pub(super) fn group_outputs(&self) -> usize {
        split(self.outputs, self.groups).0
    }

    /// The inputs that one output depends on.
    pub(super) fn patch(&self) -> usize {
        self.window.taps().saturating_mul(self.group_inputs())
    }

    fn is_pointwise(&self) -> bool {
        self.window.axes.iter().all(|axis| (axis.taps, axis.stride, axis.pads) == (1, 1, [0; 2]))
    }

    fn tiling(&self) -> Tiling {
        let Slide { taps, stride, dilation, .. } = self.window.axes[2];
        let column = self.window.outer_taps().saturating_mul(self.group_inputs());
        let overlap = dilation == 1 && stride <= taps;
        let advance = if overlap { stride } else { taps };
        let fit = split(TILE_BYTES / size_of::<f32>(), column.saturating_mul(advance)).0;
        let outputs = (fit - fit % TILE_STEP).clamp(2 * TILE_STEP, LARGEST_TILE);
        // Each row of a tile needs a whole window, so there is spare room for a few short rows.
        Tiling { column, overlap, advance, outputs, columns: outputs * advance + 4 * taps }
    }

    /// Multiplies one group's patches into its channels of `out`.
    #[expect(clippy::too_many_arguments)]
    fn multiply(
        &self,
        cpu: Cpu<'_>,
        group: usize,
        x: &[f32],
        x_stride: usize,
        rows: usize,
        sources: Option<&[u32]>,
        out: &mut [f32],
    ) -> Result {
        let (outputs, first) = (self.group_outputs(), group * self.group_outputs());
        let own = self.weights.row(group, self.patch() * outputs)?;
        let weights = Weights::packed(own, self.patch(), outputs)?;
        let job = Multiply {
            x_stride,
            sources,
            out_stride: self.outputs,
            bias: self.bias.map(|bias| bias.row(group, outputs)).transpose()?,
            activation: self.activation,
            ..Multiply::new(Values::F32(x), weights, rows)
        };
        job.run(cpu, out.at_mut(first..)?)
    }
}

#[derive(Clone, Copy)]
struct Tiling {
    /// Values in one column: each outer tap's channels.
    column: usize,
    /// Whether neighbouring patches share columns.
    overlap: bool,
    /// Columns from one patch to the next.
    advance: usize,
    /// The most outputs in a tile.
    outputs: usize,
    /// The most columns in a tile.
    columns: usize,
}

/// One worker's part of one group.
struct Share<'a> {
    cpu: Cpu<'a>,
    job: &'a Convolution<'a>,
    tiling: Tiling,
    group: usize,
    x: &'a [f32],
    patches: &'a mut [f32],
}

impl Share<'_> {
    /// Computes `out`, which starts at output pixel `pixel`.
    fn run(&mut self, mut pixel: usize, mut out: &mut [f32]) -> Result {
        let (job, tiling) = (self.job, self.tiling);
        let [depth, height, width] = job.window.axes;
        let mut sources = [0u32; if SMALL { 2 * TILE_STEP } else { LARGEST_TILE }];
        while !out.is_empty() {
            let wanted = tiling.outputs.min(sources.len()).min(split(out.len(), job.outputs).0);
            let (mut count, mut column) = (0, 0);
            while count < wanted && column + width.taps <= tiling.columns {
                let (row, first) = split(pixel, width.output);
                let room = split(tiling.columns - column - width.taps, tiling.advance).0 + 1;
                let len = (wanted - count).min(width.output - first).min(room);
                self.copy_columns(
                    Row::numbered(row, depth.output, height.output),
                    first,
                    len,
                    column,
                )?;
                for (index, source) in sources.at_mut(count..count + len)?.iter_mut().enumerate() {
                    *source = (column + index * tiling.advance) as u32;
                }
                column += (len - 1) * tiling.advance + width.taps;
                (count, pixel) = (count + len, pixel + len);
            }
            let sources = Some(sources.at(..count)?);
            job.multiply(self.cpu, self.group, self.patches, tiling.column, count, sources, out)?;
            out = out.at_mut(count * job.outputs..)?;
        }
        Ok(())
    }

    /// Copies the columns of `len` outputs of a row, from output `first` on, to column `at`.
    fn copy_columns(&mut self, row: Row, first: usize, len: usize, at: usize) -> Result {
        let (job, Tiling { column, overlap, advance, .. }) = (self.job, self.tiling);
        let ([depth, height, width], channels) = (job.window.axes, job.group_inputs());
        // Patches that do not overlap are filled one tap at a time.
        let (passes, step, count) = match overlap {
            true => (1, 1, (len - 1) * advance + width.taps),
            false => (width.taps, width.stride, len),
        };
        let strides = [step.saturating_mul(job.inputs), passes * column];
        for pass in 0..passes {
            let start = width.padded(first, pass);
            let inside = width.inside(start, step, count);
            let mut to = self.patches.at_mut((at + pass) * column..)?;
            for z in (0..depth.taps).map(|tap| depth.source(row.z, tap)) {
                for y in (0..height.taps).map(|tap| height.source(row.y, tap)) {
                    let (from, live) = match z.zip(y).filter(|_| !inside.is_empty()) {
                        Some((z, y)) => {
                            let x = start + inside.start * step - width.pads[0];
                            let pixel = job.window.input_row(row.image, z, y) * width.input + x;
                            (
                                self.x.at(pixel * job.inputs + self.group * channels..)?,
                                inside.clone(),
                            )
                        }
                        None => (&[][..], 0..0),
                    };
                    let runs = Runs { len: channels, strides, live, count };
                    // A short run of a known length is a move or two; any other is a call.
                    match channels {
                        1 => runs.copy::<1>(from, to),
                        2 => runs.copy::<2>(from, to),
                        3 => runs.copy::<3>(from, to),
                        8 => runs.copy::<8>(from, to),
                        16 => runs.copy::<16>(from, to),
                        _ => runs.copy::<0>(from, to),
                    }?;
                    to = to.at_mut(channels..)?;
                }
            }
        }
        Ok(())
    }
}

/// `count` evenly spaced runs of `len` values, of which those in `live` are copied and the rest zero.
struct Runs {
    len: usize,
    /// From one run to the next, where they come from and where they go.
    strides: [usize; 2],
    live: core::ops::Range<usize>,
    count: usize,
}

impl Runs {
    /// `LEN` is the length if that is known, and else 0.
    #[inline(never)]
    fn copy<const LEN: usize>(&self, from: &[f32], to: &mut [f32]) -> Result {
        let len = if LEN == 0 { self.len } else { LEN };
        for run in (0..self.live.start).chain(self.live.end..self.count) {
            to.at_mut(run * self.strides[1]..)?.at_mut(..len)?.fill(0.0);
        }
        for (index, run) in self.live.clone().enumerate() {
            let to = to.at_mut(run * self.strides[1]..)?.at_mut(..len)?;
            copy(to, from.at(index * self.strides[0]..)?.at(..len)?)?;
        }
        Ok(())
    }
}
