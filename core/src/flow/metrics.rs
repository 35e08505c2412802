//! How far predicted flow is from the truth.

use super::Flow;
use super::block::{BLOCK, square_roots};
use super::runs::each_band;
use crate::cpu::Cpu;
use crate::error::{Result, ensure_len};

/// Sums over the pixels where both fields are valid. Add those of many frames to score a data set.
///
/// ```
/// use graflow_core::{Cpu, flow::{Flow, Layout, Size, endpoint_error}};
///
/// let size = Size::new(2, 1, 2);
/// let predicted = Flow::new(&[3.0, 4.0, 1.0, 0.0], size, Layout::Interleaved)?;
/// let truth = Flow::new(&[0.0; 4], size, Layout::Interleaved)?;
/// let score = endpoint_error(Cpu::detect(), &predicted, &truth, 3.0)?;
/// assert_eq!((score.mean(), score.fl(), score.accuracy()), (3.0, 0.5, 0.5));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Score {
    /// The sum of the endpoint errors.
    pub sum: f64,
    /// The pixels that were compared.
    pub pixels: u64,
    /// Those whose error is at most the threshold.
    pub within: u64,
    /// Those whose error is above both the threshold and 5% of the true length.
    pub outliers: u64,
    /// Pixels with true flow but no valid prediction. They count in nothing else.
    pub missing: u64,
}

impl Score {
    /// The mean endpoint error, EPE. NaN if no pixel was compared.
    pub fn mean(&self) -> f64 {
        self.sum / self.pixels as f64
    }

    /// The share of outliers: with a threshold of 3 pixels, KITTI's Fl.
    pub fn fl(&self) -> f64 {
        self.outliers as f64 / self.pixels as f64
    }

    /// The share of errors within the threshold.
    pub fn accuracy(&self) -> f64 {
        self.within as f64 / self.pixels as f64
    }
}

impl core::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.pixels += other.pixels;
        self.within += other.within;
        self.outliers += other.outliers;
        self.missing += other.missing;
    }
}

/// Runs that are summed in `f32` lanes before the sums move to a [`Score`].
const RUNS_PER_TALLY: usize = 64;

/// Compares two fields of one size and any number of channels. `threshold` is in their unit.
pub fn endpoint_error(
    cpu: Cpu<'_>,
    predicted: &Flow<'_>,
    truth: &Flow<'_>,
    threshold: f32,
) -> Result<Score> {
    let size = truth.size();
    size.ensure_same_pixels(predicted.size())?;
    ensure_len("channels", size.channels, predicted.size().channels)?;
    // AVX-512 takes longer to find that a run has no ground truth, and is no faster on the others.
    let cpu = cpu.for_rows(8);
    let joined = predicted.rows_adjoin() && truth.rows_adjoin();
    let bands = each_band(
        cpu,
        size,
        #[inline(always)]
        |rows| {
            let (predicted, truth) =
                (predicted.band(rows.clone(), joined)?, truth.band(rows, joined)?);
            let (mut score, mut runs) = (Score::default(), truth.size().blocks().peekable());
            while runs.peek().is_some() {
                // Each lane holds four counts, a byte each, in the order of a score's fields.
                let (mut sums, mut counts) = ([0.0; BLOCK], [0u32; BLOCK]);
                for (x, y, _) in runs.by_ref().take(RUNS_PER_TALLY) {
                    let mut spares = (None, None);
                    // Ground truth is often sparse, and then most of both fields need not be read.
                    let first = truth.run(x, y, 0, &mut spares.0);
                    let least =
                        (0..BLOCK).map(|i| first.at(i).abs().to_bits()).fold(u32::MAX, u32::min);
                    if least > truth.limit.to_bits() {
                        continue;
                    }
                    let (mut errors, mut lengths) = ([0.0; BLOCK], [0.0; BLOCK]);
                    for channel in 0..size.channels {
                        let ours = predicted.run(x, y, channel, &mut spares.0);
                        let theirs = truth.run(x, y, channel, &mut spares.1);
                        for i in 0..BLOCK {
                            let ours = valid_or_nan(ours.at(i), predicted.limit);
                            let theirs = valid_or_nan(theirs.at(i), truth.limit);
                            errors[i] += (ours - theirs) * (ours - theirs);
                            lengths[i] += theirs * theirs;
                        }
                    }
                    let squares = errors;
                    square_roots(cpu, &mut errors);
                    for i in 0..BLOCK {
                        let compared = errors[i] >= 0.0;
                        let outlier = (errors[i] > threshold) & (squares[i] > 0.0025 * lengths[i]);
                        sums[i] += if compared { errors[i] } else { 0.0 };
                        counts[i] += u32::from(compared)
                            | u32::from(errors[i] <= threshold) << 8
                            | u32::from(outlier) << 16
                            | u32::from(!compared & (lengths[i] >= 0.0)) << 24;
                    }
                }
                let [pixels, within, outliers, missing] = [0, 8, 16, 24]
                    .map(|shift| counts.iter().map(|lane| lane >> shift & 255).sum::<u32>().into());
                let sum = sums.iter().sum::<f32>().into();
                score += Score { sum, pixels, within, outliers, missing };
            }
            Ok(score)
        },
    )?;
    let mut score = Score::default();
    bands.into_iter().for_each(|band| score += band);
    Ok(score)
}

#[inline(always)]
fn valid_or_nan(value: f32, limit: f32) -> f32 {
    // All ones is a NaN, and is what a vector comparison gives.
    f32::from_bits(value.to_bits() | if value.abs() <= limit { 0 } else { u32::MAX })
}
