//! Flow at another size.
//!
//! Sampling across a row costs more than blending two rows, so it is done on whichever rows are
//! fewer: the new ones, or the old ones, which then each serve several new rows.

use super::block::{BLOCK, spread_invalid, store};
use super::gather::{all_bits, exceeds, largest, lerp, load, put, sign_bits};
use super::strip::{RUNS, Strip, source};
use super::{Flow, Size};
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::Aligned;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use pulp::{Simd, WithSimd};

/// Resamples `flow` to planar flow of `width` by `height`, with pixel centres placed as OpenCV's
/// `resize` and PyTorch's `interpolate` place them. A pixel is valid only if every pixel that has
/// weight in it is.
///
/// Two channels are optical flow, which is scaled to the new pixels. Other values are not.
pub fn resize(
    cpu: Cpu<'_>,
    flow: &Flow<'_>,
    width: usize,
    height: usize,
    out: &mut [f32],
) -> Result {
    let (old, new) = (flow.size(), Size { width, height, ..flow.size() });
    new.check()?;
    ensure(old.pixels() > 0 || new.pixels() == 0, "the flow to resize is empty")?;
    ensure_len("values of the output", new.values(), out.len())?;
    if out.is_empty() {
        return Ok(());
    }
    let ratios = [width as f32 / old.width as f32, height as f32 / old.height as f32];
    let scales = if old.channels == 2 { ratios } else { [1.0; 2] };
    let job = Resize { flow, new, scales, gaps: AtomicBool::new(false) };
    cpu.split_rows(out, width, new.values(), |first, rows| {
        cpu.dispatch(Rows { job: &job, first, rows }).ok_or(Error::internal("taps"))
    })?;
    if job.gaps.into_inner() {
        cpu.vectorize(
            #[inline(always)]
            || spread_invalid(out, new.pixels(), f32::MAX),
        );
    }
    Ok(())
}

struct Resize<'a> {
    flow: &'a Flow<'a>,
    new: Size,
    /// The factors for even and for odd channels.
    scales: [f32; 2],
    /// Set if a new value may not be finite.
    gaps: AtomicBool,
}

/// The new rows from `first` on, counted through all planes.
struct Rows<'a> {
    job: &'a Resize<'a>,
    first: usize,
    rows: &'a mut [f32],
}

/// Where a new row lies among the old.
#[derive(Clone, Copy)]
struct Between {
    channel: usize,
    /// The row above and the row below, which is the same one if it has no weight.
    pair: [usize; 2],
    /// The weight of the row below.
    down: f32,
}

impl WithSimd for Rows<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let (job, old, new) = (self.job, self.job.flow.size(), self.job.new);
        let (mut strip, height) = (Strip::EMPTY, new.height.max(1));
        while strip.new.end < new.width {
            strip.advance(simd, old.width, new.width);
            let rows =
                (self.first..).zip(self.rows.chunks_mut(new.width.max(1))).map(|(row, out)| {
                    let (top, down) = source((row % height) as i32, old.height, height);
                    let pair = [top as usize, top as usize + usize::from(down > 0.0)];
                    (Between { channel: row / height, pair, down }, out)
                });
            if new.height > old.height {
                job.grow(simd, &mut strip, rows)?;
            } else {
                job.shrink(simd, &mut strip, rows)?;
            }
        }
        Some(())
    }
}

impl Resize<'_> {
    /// Fills a strip of `rows` by blending old rows and then sampling across.
    #[inline(always)]
    fn shrink<'r, S: Simd>(
        &self,
        simd: S,
        strip: &mut Strip,
        rows: impl Iterator<Item = (Between, &'r mut [f32])>,
    ) -> Option<()> {
        for (between, row) in rows {
            self.read(simd, between, strip)?;
            for (run, out) in row.get_mut(strip.new.clone())?.chunks_mut(BLOCK).enumerate() {
                let mut spare = None;
                let line = out.first_chunk_mut().unwrap_or_else(|| spare.insert([0.0; BLOCK]));
                strip.sample(simd, run, line)?;
                spare.iter().for_each(|spare| store(out, spare));
            }
        }
        Some(())
    }

    /// As [`shrink`](Self::shrink), in the other order.
    #[inline(always)]
    fn grow<'r, S: Simd>(
        &self,
        simd: S,
        strip: &mut Strip,
        rows: impl Iterator<Item = (Between, &'r mut [f32])>,
    ) -> Option<()> {
        // An even and an odd old row at the new width, and their numbers through all planes.
        let (mut lines, mut kept) = (Aligned([[[0.0; BLOCK]; RUNS]; 2]), [usize::MAX; 2]);
        for (Between { channel, pair: [top, bottom], down }, row) in rows {
            for (parity, (line, kept)) in lines.0.iter_mut().zip(&mut kept).enumerate() {
                let y = if top % 2 == parity { top } else { bottom };
                let number = channel * self.flow.size().height + y;
                if y % 2 == parity && core::mem::replace(kept, number) != number {
                    self.read(simd, Between { channel, pair: [y; 2], down: 0.0 }, strip)?;
                    let line = line.get_mut(..strip.new.len().div_ceil(BLOCK))?;
                    for (run, line) in line.iter_mut().enumerate() {
                        strip.sample(simd, run, line)?;
                    }
                }
            }
            let line = |y: usize| S::as_simd_f32s(lines.0[y % 2].as_flattened()).0;
            let (upper, lower, down) = (line(top), line(bottom), simd.splat_f32s(down));
            let (whole, rest) = S::as_mut_simd_f32s(row.get_mut(strip.new.clone())?);
            for (to, (&upper, &lower)) in whole.iter_mut().zip(upper.iter().zip(lower)) {
                *to = lerp(simd, upper, lower, down);
            }
            if !rest.is_empty() {
                let (&upper, &lower) = (upper.get(whole.len())?, lower.get(whole.len())?);
                simd.partial_store_f32s(rest, lerp(simd, upper, lower, down));
            }
        }
        Some(())
    }

    /// Blends a strip's columns of two old rows and scales them. Invalid flow becomes NaN.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, between: Between, strip: &mut Strip) -> Option<()> {
        let (Between { channel, pair: [top, bottom], down }, flow) = (between, self.flow);
        let (scale, mut spares) = (self.scales[channel % 2], [None; 2]);
        // Below this, neither a difference nor the scale can overflow.
        let tame = flow.limit.min(0.25 * f32::MAX / scale.max(1.0));
        let (down, scale) = (simd.splat_f32s(down), simd.splat_f32s(scale));
        let values = strip.values.get_mut(..strip.old.len().div_ceil(BLOCK))?;
        for (run, values) in values.iter_mut().enumerate() {
            let (x, [a, b]) = (strip.old.start + run * BLOCK, &mut spares);
            let upper = flow.run_on(x, top, channel, a).0;
            let lower = if top == bottom { upper } else { flow.run_on(x, bottom, channel, b).0 };
            let mut most = simd.splat_f32s(0.0);
            for vector in 0..BLOCK / S::F32_LANES {
                let (upper, lower) = (load(simd, upper, vector)?, load(simd, lower, vector)?);
                put(simd, values, vector, simd.mul_f32s(lerp(simd, upper, lower, down), scale))?;
                most = largest(simd, &[most, upper, lower]);
            }
            if sign_bits(simd, all_bits(simd, exceeds(simd, &[most], tame))) == 0 {
                continue;
            }
            self.gaps.store(true, Relaxed);
            for vector in 0..BLOCK / S::F32_LANES {
                let both = [load(simd, upper, vector)?, load(simd, lower, vector)?];
                let (value, nan) = (load(simd, values, vector)?, simd.splat_f32s(f32::NAN));
                let value = simd.select_f32s(exceeds(simd, &both, flow.limit), nan, value);
                put(simd, values, vector, value)?;
            }
        }
        Some(())
    }
}
