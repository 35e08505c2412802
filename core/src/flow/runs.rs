//! Going through the runs of an image on the caller's threads.

use super::Size;
use crate::cpu::{Cpu, MAX_WORKERS, SMALL};
use crate::error::{Error, Result, ensure_len};
use core::ops::Range;
use pulp::{Simd, WithSimd};

/// Up to [`BLOCK`](super::block::BLOCK) pixels from (`x`, `y`) rightwards.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub x: usize,
    pub y: usize,
    pub count: usize,
}

/// What is done for each run of `N` images. Every worker makes its own.
pub(super) trait Runs<T, const N: usize> {
    /// Fills one run of each image. It must be `#[inline(always)]`.
    fn fill<S: Simd>(&mut self, simd: S, run: Run, outs: [&mut [T]; N]) -> Option<()>;
}

/// Fills `outs`, interleaved images of `size`, on the threads and with the instructions of `cpu`.
#[inline(always)]
pub(super) fn each_run<W: Runs<T, N>, T: Send, const N: usize>(
    cpu: Cpu<'_>,
    size: Size,
    mut outs: [&mut [T]; N],
    start: impl Fn() -> W + Sync,
) -> Result {
    outs.iter().try_for_each(|out| ensure_len("values of the output", size.values(), out.len()))?;
    let (row, shares) =
        (size.width.saturating_mul(size.channels), cpu.shares(size.values().saturating_mul(4 * N)));
    let each = size.height.div_ceil(shares.max(1));
    let bands = (0..shares).map(|band| {
        let size = Size { height: size.height.saturating_sub(band * each).min(each), ..size };
        (size, band * each, take(&mut outs, each * row))
    });
    // Out of line, or there would be one copy for one worker and another for several.
    cpu.each(
        bands,
        #[inline(never)]
        |(size, first, outs)| {
            cpu.dispatch(Band { start: &start, size, first, outs }).ok_or(Error::internal("rows"))
        },
    )
}

/// The rows from `first` on.
struct Band<'a, F, T, const N: usize> {
    start: &'a F,
    size: Size,
    first: usize,
    outs: [&'a mut [T]; N],
}

impl<F: Fn() -> W, W: Runs<T, N>, T, const N: usize> WithSimd for Band<'_, F, T, N> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Option<()> {
        // Loads for each pixel set the pace, so wider vectors gain nothing.
        #[cfg(target_arch = "x86_64")]
        if const { S::F32_LANES > 8 } {
            return self.with_simd(pulp::x86::V3::try_new()?);
        }
        let mut work = (self.start)();
        for (x, y, count) in self.size.blocks() {
            work.fill(
                simd,
                Run { x, y: self.first + y, count },
                take(&mut self.outs, count * self.size.channels),
            )?;
        }
        Some(())
    }
}

/// Splits up to `count` values off the front of each list.
#[inline(always)]
fn take<'a, T, const N: usize>(lists: &mut [&'a mut [T]; N], count: usize) -> [&'a mut [T]; N] {
    let mut fronts = core::array::from_fn(|_| Default::default());
    for (front, list) in fronts.iter_mut().zip(lists) {
        *front = list.split_off_mut(..count.min(list.len())).unwrap_or_default();
    }
    fronts
}

/// The parts that an image is summed in. They do not depend on the threads, so neither does a sum.
const BANDS: usize = if SMALL { 1 } else { MAX_WORKERS };

/// The result of `work(rows)`, which must be `#[inline(always)]`, for each band of rows.
#[inline(always)]
pub(super) fn each_band<T: Copy + Default + Send>(
    cpu: Cpu<'_>,
    size: Size,
    work: impl Fn(Range<usize>) -> Result<T> + Sync,
) -> Result<[T; BANDS]> {
    // Each band has a cost of its own, so a small image has few.
    let rows = size.height.div_ceil(BANDS).max(4096 / size.width.max(1)).max(1);
    let mut results = [T::default(); BANDS];
    let used = results.get_mut(..size.height.div_ceil(rows)).unwrap_or_default();
    cpu.split_rows(used, 1, size.values(), |first, results| {
        for (band, result) in (first..).zip(results) {
            *result = cpu.vectorize(
                #[inline(always)]
                || work(band * rows..size.height.min((band + 1) * rows)),
            )?;
        }
        Ok(())
    })?;
    Ok(results)
}
