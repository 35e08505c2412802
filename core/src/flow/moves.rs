//! The pixels of one run with their flow, and sampling where that flow is smooth.

use super::block::{BLOCK, Values};
use super::sample::FAR;
use super::window::{Window, blend, exceeds, store};
use super::{Bilinear, Flow, Image, Level};
use crate::cpu::Cpu;
use pulp::{Simd, WithSimd};

/// One bit for each pixel of a run.
pub(super) type Pixels = u64;

/// The position of each bit that is set, lowest first.
#[inline(always)]
pub(super) fn each_pixel(mut pixels: Pixels) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (pixels != 0).then_some(pixels.trailing_zeros() as usize);
        pixels &= pixels.wrapping_sub(1);
        lowest
    })
}

/// The pixels of a run and their flow.
#[derive(Clone, Copy)]
pub(super) struct Moves<'a> {
    pub x: usize,
    pub y: usize,
    pub flow: [Values<'a>; 2],
    /// The greatest magnitude that is valid flow.
    pub limit: f32,
}

impl Moves<'_> {
    /// Where pixel `i` moves to. With invalid flow, that is outside every image.
    #[inline(always)]
    pub fn target(&self, i: usize) -> Bilinear {
        let (u, v) = (self.flow[0].at(i), self.flow[1].at(i));
        let u = if (u.abs() <= self.limit) & (v.abs() <= self.limit) { u } else { f32::NAN };
        Bilinear::moved(self.x as i32 + i as i32, self.y as i32, u, v)
    }

    /// Samples an interleaved image of `C` channels where the flow is smooth and stays inside it.
    /// Returns the pixels that are left, or `None` if so many are that it gave up.
    #[inline(always)]
    pub fn sample_image<T: Level, const C: usize>(
        &self,
        cpu: Cpu<'_>,
        image: &Image<'_, T>,
        out: &mut [T],
    ) -> Option<Pixels> {
        self.suits(image, C).then_some(())?;
        cpu.dispatch(SampleImage::<T, C> { moves: self, image, out })
    }

    /// Samples one channel of a field, with NaN wherever that channel makes the sample invalid.
    /// Returns as [`sample_image`](Self::sample_image) does.
    #[inline(always)]
    pub fn sample_field(
        &self,
        cpu: Cpu<'_>,
        field: &Flow<'_>,
        channel: usize,
        out: &mut [f32],
    ) -> Option<Pixels> {
        self.suits(field, 1).then_some(())?;
        cpu.dispatch(SampleField { moves: self, field, channel, out })
    }

    /// Whether windows are worth looking for. One pair of neighbours gives rough flow away.
    #[inline(always)]
    fn suits<T: Level>(&self, image: &Image<'_, T>, step: usize) -> bool {
        let jump = |flow: Values<'_>| (flow.at(1) - flow.at(0)).abs();
        let readable = image.strides()[0] == step && cfg!(target_endian = "little");
        // With so high a limit, a step that stays inside the image is valid.
        readable && self.limit >= FAR && jump(self.flow[0]) + jump(self.flow[1]) < 1.0
    }

    /// Calls `sample(window, values)` for each vector of pixels that has a window in `image`.
    #[inline(always)]
    fn each_window<'a, S: Simd, T: Level, const C: usize>(
        &self,
        simd: S,
        (image, channel): (&Image<'a, T>, usize),
        out: &mut [T],
        sample: impl Fn(&Window<'a, S, T>, &mut [T]) -> Option<()>,
    ) -> Option<Pixels> {
        /// Beyond this, sampling the whole run beats sampling what is left one pixel at a time.
        const MOST_MISSES: u32 = 2;
        let lanes = S::F32_LANES;
        if lanes == 1 {
            return None;
        }
        let (moves, size, [step, row_stride, _]) = (*self, image.size(), image.strides());
        let ends = [size.width.checked_sub(lanes + 1)?, size.height.checked_sub(2)?];
        // Equally long, so that one check covers all three.
        let values = image.values.get(image.offset(0, 0, channel)..)?;
        let second = values.get(row_stride..)?;
        let third = second.get(row_stride..)?;
        let rows = [values.get(..third.len())?, second.get(..third.len())?, third];
        let whole = (out.len() / (lanes * C)).min(BLOCK / lanes);
        let (mut left, mut misses) = (0, 0);
        if out.len() > whole * lanes * C {
            left = Pixels::MAX.wrapping_shl((whole * lanes) as u32);
        }
        for group in 0..whole {
            let (first, out) =
                (group * lanes, out.get_mut(group * lanes * C..)?.get_mut(..lanes * C)?);
            if let Some(window) =
                Window::find::<C>(simd, &moves, first, rows, [step, row_stride], ends)
            {
                // Two calls, so that the usual case is compiled without its third row.
                match window.level() {
                    Some(level) => sample(&level, out)?,
                    None => sample(&window, out)?,
                }
            } else {
                (left, misses) = (left | ((1 << lanes) - 1) << first, misses + 1);
                if misses > MOST_MISSES {
                    return None;
                }
            }
        }
        Some(left)
    }
}

struct SampleImage<'a, T: Level, const C: usize> {
    moves: &'a Moves<'a>,
    image: &'a Image<'a, T>,
    out: &'a mut [T],
}

impl<T: Level, const C: usize> WithSimd for SampleImage<'_, T, C> {
    type Output = Option<Pixels>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<Pixels> {
        self.moves.each_window::<S, T, C>(
            simd,
            (self.image, 0),
            self.out,
            #[inline(always)]
            |window, out| {
                // Not a loop, since each part needs a shuffle that is known when compiling.
                window.store::<C>(0, out)?;
                window.store::<C>(1, out)?;
                window.store::<C>(2, out)?;
                window.store::<C>(3, out)
            },
        )
    }
}

struct SampleField<'a> {
    moves: &'a Moves<'a>,
    field: &'a Flow<'a>,
    channel: usize,
    out: &'a mut [f32],
}

impl WithSimd for SampleField<'_> {
    type Output = Option<Pixels>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<Pixels> {
        let (zero, nan, limit) =
            (simd.splat_f32s(0.0), simd.splat_f32s(f32::NAN), self.field.limit);
        self.moves.each_window::<S, f32, 1>(
            simd,
            (self.field, self.channel),
            self.out,
            #[inline(always)]
            |window, out| {
                let ([a, b, c, d], [right, down]) = window.corners::<1>(0)?;
                // A corner with no weight does not count, so its neighbour stands in for it.
                let across = simd.greater_than_f32s(right, zero);
                let (b, d) = (simd.select_f32s(across, b, a), simd.select_f32s(across, d, c));
                let below = simd.greater_than_f32s(down, zero);
                let (c, d) = (simd.select_f32s(below, c, a), simd.select_f32s(below, d, b));
                let invalid = exceeds(simd, [a, b, c, d], limit);
                let value = blend(simd, [a, b, c, d], [right, down]);
                store(simd, simd.select_f32s(invalid, nan, value), out)
            },
        )
    }
}
