//! Flow at another size. Each row that is needed is sampled across once, and serves many new rows.

use super::block::{BLOCK, Block, spread_invalid};
use super::gather::{each_vector, lerp, load, put, weighed};
use super::sample;
use super::{Bilinear, Flow, Size};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::{Access, Aligned};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use pulp::{Simd, WithSimd};

/// The most runs in a strip of new columns, and in the old columns that it samples. A strip's taps
/// and rows stay in the first-level cache.
const RUNS: usize = if SMALL { 2 } else { 20 };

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
    let gaps = AtomicBool::new(false);
    for (channel, plane) in out.chunks_mut(new.pixels().max(1)).enumerate() {
        let ratio = [width as f32 / old.width as f32, height as f32 / old.height as f32];
        let scale = ratio.get(channel).copied().filter(|_| old.channels == 2).unwrap_or(1.0);
        let job = Plane { flow: flow.channel(channel)?, new, scale, gaps: &gaps };
        cpu.split_rows(plane, width, new.pixels(), |first, rows| {
            cpu.vectorize(
                #[inline(always)]
                || job.fill(cpu, first, rows),
            )
        })?;
    }
    if gaps.into_inner() {
        cpu.vectorize(
            #[inline(always)]
            || spread_invalid(out, new.pixels(), f32::MAX),
        );
    }
    Ok(())
}

/// The old pixel at or before the centre of new pixel `at`, and the weight of the next.
#[inline(always)]
fn source(at: usize, old: usize, new: usize) -> (u32, f32) {
    let centre = (at as i32 as f32 + 0.5) * (old as f32 / new as f32) - 0.5;
    let Bilinear { x, right, .. } = Bilinear::at(centre.max(0.0).min(old as f32 - 1.0), 0.0);
    (x as u32, right)
}

/// The resizing of one channel.
struct Plane<'a> {
    flow: Flow<'a>,
    new: Size,
    scale: f32,
    /// Set if a new value may not be finite.
    gaps: &'a AtomicBool,
}

/// Some of the new columns.
#[repr(C, align(32))]
struct Strip {
    /// The offset in bytes of each column's left tap in `values`, and the weight of its right tap.
    starts: [Block<u32>; RUNS],
    right: [Block; RUNS],
    /// The old columns, with NaN where they are invalid, and room to read on past them.
    values: [Block; RUNS + 1],
    /// Whether the left taps of every eight columns lie among eight values.
    close: bool,
}

impl Plane<'_> {
    /// Fills the `rows` from `first` on.
    #[inline(always)]
    fn fill(&self, cpu: Cpu<'_>, first: usize, rows: &mut [f32]) -> Result {
        let (old, new, scale) = (self.flow.size(), self.new, self.scale);
        let (starts, right) = ([[0; BLOCK]; RUNS], [[0.0; BLOCK]; RUNS]);
        let mut strip = Strip { starts, right, values: [[0.0; BLOCK]; RUNS + 1], close: false };
        let (mut lines, mut x) = (Aligned([right; 2]), 0);
        while x < new.width {
            let (count, columns) = strip.place(x, old.width, new.width);
            // Even rows are kept in one line and odd rows in the other.
            let mut kept = [usize::MAX; 2];
            for (y, row) in (first..).zip(rows.chunks_mut(new.width.max(1))) {
                let (top, down) = source(y, old.height, new.height);
                let [upper, lower] = [top as usize, top as usize + usize::from(down > 0.0)];
                for y in [upper, lower] {
                    if core::mem::replace(&mut kept[y % 2], y) != y {
                        self.read(y, columns.clone(), &mut strip.values);
                        let line = lines.0[y % 2].at_mut(..count.div_ceil(BLOCK))?;
                        cpu.dispatch(Across { strip: &strip, line })
                            .ok_or(Error::internal("taps"))?;
                    }
                }
                let pairs = lines.0[upper % 2].as_flattened().iter();
                let pairs = pairs.zip(lines.0[lower % 2].as_flattened());
                for (to, (&upper, &lower)) in row.at_mut(x..x + count)?.iter_mut().zip(pairs) {
                    *to = sample::lerp(upper, lower, down) * scale;
                }
            }
            x += count;
        }
        Ok(())
    }

    /// Copies some columns of an old row.
    #[inline(always)]
    fn read(&self, y: usize, columns: Range<usize>, values: &mut [Block]) {
        // The bits of magnitudes are ordered as the magnitudes are, with NaN last.
        let bits = |value: f32| value.abs().to_bits() as i32;
        let mut most = 0;
        let values = values.get_mut(..columns.len().div_ceil(BLOCK)).unwrap_or_default();
        for (index, values) in values.iter_mut().enumerate() {
            *values = self
                .flow
                .run(columns.start + index * BLOCK, y, 0, &mut None)
                .0
                .map(f32::from_le_bytes);
        }
        let values = values.as_flattened_mut().get_mut(..columns.len()).unwrap_or_default();
        values.iter().for_each(|&value| most = most.max(bits(value)));
        // Below this, neither a difference nor the scale can overflow.
        if most > bits(self.flow.limit.min(0.25 * f32::MAX / self.scale.max(1.0))) {
            self.gaps.store(true, Relaxed);
            for value in values {
                *value = if value.abs() <= self.flow.limit { *value } else { f32::NAN };
            }
        }
    }
}

impl Strip {
    /// Takes as many new columns from `x` on as fit. Returns their number and the old columns.
    #[inline(always)]
    fn place(&mut self, x: usize, old: usize, new: usize) -> (usize, Range<usize>) {
        let (first, _) = source(x, old, new);
        let taps = self.starts.as_flattened_mut().iter_mut().zip(self.right.as_flattened_mut());
        let room = (RUNS * BLOCK - 2) as u32;
        let (mut count, mut end) = (0usize, 0);
        for (i, (start, weight)) in taps.enumerate() {
            let (left, right) = source(x + i, old, new);
            let left = left.wrapping_sub(first);
            let fits = (left <= room) & (x + i < new);
            (*start, *weight) = (4 * left.min(room), right);
            (count, end) = (count + usize::from(fits), end.max(if fits { left } else { 0 }));
        }
        let eights = self.starts.as_flattened().as_chunks::<8>().0.iter();
        self.close =
            eights.fold(true, |close, starts| close & (starts[7].wrapping_sub(starts[0]) < 4 * 8));
        (count.max(1), first as usize..old.min((first + end) as usize + 2))
    }
}

/// Samples a strip's values for each of its new columns.
struct Across<'a> {
    strip: &'a Strip,
    line: &'a mut [Block],
}

impl WithSimd for Across<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<()> {
        let Strip { starts, right, values, .. } = self.strip;
        let bytes: &[u8] = bytemuck::must_cast_slice(values.as_flattened());
        // Two shuffles then do the work of eight loads.
        #[cfg(target_arch = "x86_64")]
        if S::F32_LANES >= 8 && self.strip.close {
            use bytemuck::cast;
            let (simd, starts) = (pulp::x86::V3::try_new()?, starts.as_flattened());
            let line = self.line.as_flattened_mut().as_chunks_mut::<8>().0;
            for (vector, to) in (0..RUNS * BLOCK / 8).zip(line) {
                let (first, all) = (*starts.get(8 * vector)?, cast(load(simd, starts, vector)?));
                let lanes = simd.shr_const_u32x8::<2>(simd.sub_u32s(all, simd.splat_u32s(first)));
                let window = bytes.get(first as usize..)?.first_chunk::<36>()?;
                let mut taps = [load(simd, window, 0)?, load(simd, window.get(4..)?, 0)?];
                for tap in &mut taps {
                    *tap = cast(simd.avx2._mm256_permutevar8x32_ps(cast(*tap), cast(lanes)));
                }
                *to = cast(between(simd, taps, load(simd, right.as_flattened(), vector)?));
            }
            return Some(());
        }
        for ((line, starts), right) in self.line.iter_mut().zip(starts).zip(right) {
            each_vector(
                simd,
                [bytes],
                starts,
                #[inline(always)]
                |vector, [taps]| {
                    put(simd, line, vector, between(simd, taps, load(simd, right, vector)?))
                },
            )?;
        }
        Some(())
    }
}

#[inline(always)]
fn between<S: Simd>(simd: S, [left, right]: [S::f32s; 2], weight: S::f32s) -> S::f32s {
    lerp(simd, left, weighed(simd, right, weight), weight)
}
