//! Windows that keep the channels apart: depthwise convolution and pooling. Lanes run over channels.

use super::geometry::{Row, split};
use super::{Convolution, Window};
use crate::Cpu;
use crate::error::{Error, Result};
use crate::kernels::elementwise::Activation;
use crate::memory::Access;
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
        cpu.split_rows(out, row_len, cost, |first, out| {
            for index in 0..split(out.len(), row_len).0 {
                let row = Row::numbered(first + index, depth.output, height.output);
                let taps = [depth.live_taps(row.z), height.live_taps(row.y)];
                let (line, out) =
                    (Line { job: self, fold, row, taps }, out.row_mut(index, row_len)?);
                cpu.dispatch(Sweep(&line, out)).ok_or(Error::internal("window"))?;
                self.activation.apply(cpu, out);
            }
            Ok(())
        })
    }
}

/// One row of outputs, with its live taps on the outer axes.
struct Line<'a, F> {
    job: &'a Job<'a>,
    fold: F,
    row: Row,
    taps: [Range<usize>; 2],
}

struct Sweep<'a, F>(&'a Line<'a, F>, &'a mut [f32]);

impl<F: Fold> WithSimd for Sweep<'_, F> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Self(line, out) = self;
        let (width, channels, lanes) = (line.job.window.axes[2], line.job.channels, S::F32_LANES);
        let (fours, ones) = (channels - channels % (4 * lanes), channels - channels % lanes);
        let mut at = 0;
        while at < width.output {
            // Neighbours with the same live taps share the loop over them.
            let taps = width.live_taps(at);
            if at + 4 <= width.output && width.live_taps(at + 3) == taps && taps.len() == width.taps
            {
                let twos = channels - channels % (2 * lanes);
                line.tiles::<S, 4, 2>(simd, at, &taps, 0..twos, out)?;
                line.tiles::<S, 4, 1>(simd, at, &taps, twos..ones, out)?;
                line.tiles::<_, 4, 1>(Scalar, at, &taps, ones..channels, out)?;
                at += 4;
            } else {
                line.tiles::<S, 1, 4>(simd, at, &taps, 0..fours, out)?;
                line.tiles::<S, 1, 1>(simd, at, &taps, fours..ones, out)?;
                line.tiles::<_, 1, 1>(Scalar, at, &taps, ones..channels, out)?;
                at += 1;
            }
        }
        Some(())
    }
}

#[inline(always)]
fn load<S: Simd, const V: usize>(values: &[f32], at: usize) -> Option<[S::f32s; V]> {
    S::as_simd_f32s(values.get(at..at.wrapping_add(V * S::F32_LANES))?).0.first_chunk().copied()
}

impl<F: Fold> Line<'_, F> {
    /// Computes `channels` of `P` outputs from `at` on, `V` vectors at a time.
    #[inline(always)]
    fn tiles<S: Simd, const P: usize, const V: usize>(
        &self,
        simd: S,
        at: usize,
        taps: &Range<usize>,
        channels: Range<usize>,
        out: &mut [f32],
    ) -> Option<()> {
        let (Job { window, x, weights, bias, .. }, all) = (self.job, self.job.channels);
        let ([depth, height, width], row) = (window.axes, self.row);
        let mut channel = channels.start;
        while channel < channels.end {
            let start = [simd.splat_f32s(F::START); V];
            let mut sums = [bias.map_or(Some(start), |bias| load::<S, V>(bias, channel))?; P];
            let left = width.padded(at, taps.start).wrapping_sub(width.pads[0]);
            for z_tap in self.taps[0].clone() {
                for y_tap in self.taps[1].clone() {
                    let (z, y) = (depth.source(row.z, z_tap)?, height.source(row.y, y_tap)?);
                    let pixel =
                        (window.input_row(row.image, z, y) * width.input).wrapping_add(left);
                    let mut from = pixel.wrapping_mul(all).wrapping_add(channel);
                    for tap in taps.clone() {
                        let mut weight = start;
                        if F::WEIGHTED {
                            let tap = (tap * depth.taps + z_tap) * height.taps + y_tap;
                            weight = load::<S, V>(weights, tap * all + channel)?;
                        }
                        for (next, sums) in sums.iter_mut().enumerate() {
                            let x = load::<S, V>(x, from + next * width.stride * all)?;
                            for ((sum, x), weight) in sums.iter_mut().zip(x).zip(weight) {
                                *sum = F::step(simd, *sum, x, weight);
                            }
                        }
                        from = from.wrapping_add(width.dilation.wrapping_mul(all));
                    }
                }
            }
            let divisor = self.fold.divisor(window, [row.z, row.y, at]);
            for (next, sums) in sums.into_iter().enumerate() {
                let out =
                    out.get_mut((at + next) * all + channel..)?.get_mut(..V * S::F32_LANES)?;
                for (out, sum) in S::as_mut_simd_f32s(out).0.iter_mut().zip(sums) {
                    *out =
                        divisor.map_or(sum, |divisor| simd.div_f32s(sum, simd.splat_f32s(divisor)));
                }
            }
            channel += V * S::F32_LANES;
        }
        Some(())
    }
}
