//! Windows that keep the channels apart: depthwise convolution and pooling. Lanes run over channels.

use super::geometry::{Row, split};
use super::{Convolution, Window};
use crate::Cpu;
use crate::error::{Error, Result};
use crate::kernels::elementwise::Activation;
use crate::memory::Access;
use core::marker::PhantomData;
use core::ops::Range;
use pulp::{Scalar, Simd, WithSimd};

/// How pooling combines the inputs under a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// The greatest, or NaN if any is. Padding is ignored.
    Max,
    /// The mean of the inputs. Padding is ignored.
    Average,
    /// The mean, with padding counted as zeros.
    PaddedAverage,
}

/// Pools `x`, which has `channels` channels, into `out`.
pub fn pool(
    cpu: Cpu<'_>,
    window: &Window,
    pooling: Pooling,
    channels: usize,
    x: &[f32],
    out: &mut [f32],
) -> Result {
    window.check([x.len(), channels], [out.len(), channels])?;
    let job =
        Job { window, channels, x, weights: &[], bias: None, activation: Activation::Identity };
    match pooling {
        Pooling::Max => job.run(cpu, Greatest, out),
        _ => job.run(cpu, Mean { padded: pooling == Pooling::PaddedAverage }, out),
    }
}

pub(super) fn convolve(cpu: Cpu<'_>, job: &Convolution<'_>, x: &[f32], out: &mut [f32]) -> Result {
    let Convolution { ref window, weights, inputs: channels, bias, activation, .. } = *job;
    Job { window, channels, x, weights, bias, activation }.run(cpu, Weighted, out)
}

/// What a window does with each input.
trait Fold: Copy + Sync {
    const START: f32 = 0.0;
    const WEIGHTED: bool = false;

    fn step<S: Simd>(simd: S, sum: S::f32s, x: S::f32s, weight: S::f32s) -> S::f32s;

    /// What the sums at a position are divided by.
    #[inline(always)]
    fn divisor(self, _window: &Window, _position: [usize; 3]) -> Option<f32> {
        None
    }
}

#[derive(Clone, Copy)]
struct Weighted;

impl Fold for Weighted {
    const WEIGHTED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(simd: S, sum: S::f32s, x: S::f32s, weight: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(x, weight, sum)
    }
}

#[derive(Clone, Copy)]
struct Greatest;

impl Fold for Greatest {
    const START: f32 = f32::NEG_INFINITY;

    #[inline(always)]
    fn step<S: Simd>(simd: S, best: S::f32s, x: S::f32s, _: S::f32s) -> S::f32s {
        let greater = simd.select_f32s(simd.greater_than_f32s(x, best), x, best);
        simd.select_f32s(simd.equal_f32s(x, x), greater, x)
    }
}

#[derive(Clone, Copy)]
struct Mean {
    padded: bool,
}

impl Fold for Mean {
    #[inline(always)]
    fn step<S: Simd>(simd: S, sum: S::f32s, x: S::f32s, _: S::f32s) -> S::f32s {
        simd.add_f32s(sum, x)
    }

    #[inline(always)]
    fn divisor(self, window: &Window, position: [usize; 3]) -> Option<f32> {
        let counts = window.axes.iter().zip(position).map(|(axis, at)| match self.padded {
            true => axis.padded_taps(at) as f32,
            false => axis.live_taps(at).len() as f32,
        });
        Some(counts.product::<f32>().max(1.0))
    }
}

struct Job<'a> {
    window: &'a Window,
    channels: usize,
    x: &'a [f32],
    weights: &'a [f32],
    bias: Option<&'a [f32]>,
    activation: Activation,
}

impl Job<'_> {
    fn run<F: Fold>(&self, cpu: Cpu<'_>, fold: F, out: &mut [f32]) -> Result {
        if out.is_empty() {
            return Ok(());
        }
        let [depth, height, width] = self.window.axes;
        let (row_len, cost) =
            (width.output * self.channels, out.len().saturating_mul(self.window.taps()));
        // The positions at which the whole window lies on the input.
        let [first, last] = [0, width.taps - 1]
            .map(|tap| width.inside(width.padded(0, tap), width.stride, width.output));
        let interior = first.start..last.end;
        cpu.split_rows(out, row_len, cost, |first, out| {
            for index in 0..split(out.len(), row_len).0 {
                let row = Row::numbered(first + index, depth.output, height.output);
                let (mut at, out) = (0, out.row_mut(index, row_len)?);
                while at < width.output {
                    let len = if interior.contains(&at) { interior.end - at } else { 1 };
                    let run = self.outputs(fold, row, at, len);
                    let sweep = Sweep(&run, out.at_mut(at * self.channels..)?);
                    cpu.for_rows(self.channels).dispatch(sweep).ok_or(Error::internal("window"))?;
                    at += len;
                }
                self.activation.apply(cpu, out);
            }
            Ok(())
        })
    }

    /// Positions wrap where no tap is live, and are then never used.
    #[inline(always)]
    fn outputs<F: Fold>(&self, fold: F, row: Row, at: usize, len: usize) -> Run<'_, F> {
        let (axes, position) = (&self.window.axes, [row.z, row.y, at]);
        let (mut from, mut taps, mut steps) = (row.image, [0; 3], [0; 3]);
        let mut first = [0; 3];
        for index in 0..3 {
            let (axis, live) = (&axes[index], axes[index].live_taps(position[index]));
            let place = axis.padded(position[index], live.start).wrapping_sub(axis.pads[0]);
            from = from.wrapping_mul(axis.input).wrapping_add(place);
            steps = steps.map(|step: usize| step.wrapping_mul(axis.input));
            steps[index] = axis.dilation.wrapping_mul(self.channels);
            (first[index], taps[index]) = (live.start, live.len());
        }
        let outer = self.window.outer_taps();
        let weight_steps = [axes[1].taps, 1, outer].map(|taps| taps.wrapping_mul(self.channels));
        let weights = first.iter().zip(weight_steps).map(|(tap, step)| tap.wrapping_mul(step));
        Run {
            job: self,
            len,
            taps,
            from: [from.wrapping_mul(self.channels), weights.fold(0, usize::wrapping_add)],
            steps: [0, 1, 2].map(|index| [steps[index], weight_steps[index]]),
            next: axes[2].stride.wrapping_mul(self.channels),
            divisor: fold.divisor(self.window, position),
            fold: PhantomData,
        }
    }
}

/// Neighbouring outputs with the same live taps. A pair is a place in `x` and one in the weights.
struct Run<'a, F> {
    job: &'a Job<'a>,
    len: usize,
    /// Live taps on each axis.
    taps: [usize; 3],
    /// The first live tap of the first output.
    from: [usize; 2],
    /// From one tap to the next on each axis.
    steps: [[usize; 2]; 3],
    /// From one output's inputs to the next one's.
    next: usize,
    divisor: Option<f32>,
    fold: PhantomData<F>,
}

struct Sweep<'a, F>(&'a Run<'a, F>, &'a mut [f32]);

impl<F: Fold> WithSimd for Sweep<'_, F> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(run, out) = self;
        let channels = run.job.channels;
        let fours = channels - channels % (4 * S::F32_LANES);
        let (pairs, quads) = (run.len - run.len % 2, run.len - run.len % 4);
        tiles::<F, S, 2, 4>(simd, run, 0..pairs, 0..fours, out)?;
        tiles::<F, S, 1, 4>(simd, run, pairs..run.len, 0..fours, out)?;
        if channels < S::F32_LANES {
            tiles::<F, _, 4, 1>(Scalar, run, 0..quads, 0..channels, out)?;
            return tiles::<F, _, 1, 1>(Scalar, run, quads..run.len, 0..channels, out);
        }
        tiles::<F, S, 4, 1>(simd, run, 0..quads, fours..channels, out)?;
        tiles::<F, S, 1, 1>(simd, run, quads..run.len, fours..channels, out)
    }
}

/// Computes some outputs and channels of a run, `P` outputs and `V` vectors at a time. Where the
/// channels do not come out even, the last tile overlaps the one before it.
#[inline(always)]
fn tiles<F: Fold, S: Simd, const P: usize, const V: usize>(
    simd: S,
    run: &Run<'_, F>,
    outputs: Range<usize>,
    channels: Range<usize>,
    out: &mut [f32],
) -> Option<()> {
    let (job, len) = (run.job, V * S::F32_LANES);
    let load = |values: &[f32], at: usize| -> Option<[S::f32s; V]> {
        // One comparison with a bound that the loops do not change covers both ends.
        (at <= values.len().checked_sub(len)?).then_some(())?;
        S::as_simd_f32s(values.get(at..)?.get(..len)?).0.first_chunk().copied()
    };
    let advance = |at: &mut [usize; 2], by: [usize; 2]| {
        *at = [at[0].wrapping_add(by[0]), at[1].wrapping_add(by[1])];
    };
    let start = [simd.splat_f32s(F::START); V];
    let (mut output, mut channel) = (outputs.start, channels.start);
    while output < outputs.end && channel < channels.end {
        channel = channel.min(channels.end.checked_sub(len)?);
        let mut sums = [job.bias.map_or(Some(start), |bias| load(bias, channel))?; P];
        let mut plane = run.from;
        advance(&mut plane, [output.wrapping_mul(run.next).wrapping_add(channel), channel]);
        for _ in 0..run.taps[0] {
            let mut row = plane;
            for _ in 0..run.taps[1] {
                let mut at = row;
                for _ in 0..run.taps[2] {
                    let weights = if F::WEIGHTED { load(job.weights, at[1])? } else { start };
                    for (index, sums) in sums.iter_mut().enumerate() {
                        let x = load(job.x, at[0].wrapping_add(index.wrapping_mul(run.next)))?;
                        for ((sum, x), weight) in sums.iter_mut().zip(x).zip(weights) {
                            *sum = F::step(simd, *sum, x, weight);
                        }
                    }
                    advance(&mut at, run.steps[2]);
                }
                advance(&mut row, run.steps[1]);
            }
            advance(&mut plane, run.steps[0]);
        }
        for (index, sums) in sums.into_iter().enumerate() {
            let out = out.get_mut((output + index) * job.channels + channel..)?.get_mut(..len)?;
            for (out, sum) in S::as_mut_simd_f32s(out).0.iter_mut().zip(sums) {
                *out = match run.divisor.filter(|_| !F::WEIGHTED) {
                    Some(divisor) => simd.div_f32s(sum, simd.splat_f32s(divisor)),
                    None => sum,
                };
            }
        }
        channel += len;
        if channel == channels.end {
            (output, channel) = (output + P, channels.start);
        }
    }
    Some(())
}
