//! The pixels of one run with their flow, and where they sample an image.

use super::block::{BLOCK, Block, Spare, Values};
use super::gather::{all_bits, exceeds, floor, lane_numbers, load, put, sign_bits};
use super::runs::Run;
use super::sample::FAR;
use super::{Bilinear, Flow, Image};
use crate::cpu::SMALL;
use crate::memory::{Aligned, Element};
use bytemuck::{cast, must_cast_slice_mut};
use pulp::Simd;

/// One bit for each pixel of a run.
pub(super) type Pixels = u64;

/// The pixels of a run and their flow.
#[derive(Clone, Copy)]
pub(super) struct Moves<'a> {
    pub run: Run,
    /// Values past the run's end mean nothing.
    pub flow: [Values<'a>; 2],
    /// The greatest magnitude that is valid flow.
    pub limit: f32,
}

impl<'a> Moves<'a> {
    #[inline(always)]
    pub fn new(flow: &'a Flow<'_>, run: Run, [u, v]: &'a mut [Spare; 2]) -> Self {
        let Run { x, y, .. } = run;
        Self { run, flow: [flow.run_on(x, y, 0, u), flow.run_on(x, y, 1, v)], limit: flow.limit }
    }

    /// Every pixel of the run.
    #[inline(always)]
    pub fn pixels(&self) -> Pixels {
        Pixels::MAX.wrapping_shr(Pixels::BITS.wrapping_sub(self.run.count as u32))
    }

    /// Where pixel `i` moves to. With invalid flow, that is outside every image.
    #[inline(always)]
    pub fn target(&self, i: usize) -> Bilinear {
        let (u, v) = (self.flow[0].at(i), self.flow[1].at(i));
        let u = if (u.abs() <= self.limit) & (v.abs() <= self.limit) { u } else { f32::NAN };
        Bilinear::moved(self.run.x as i32 + i as i32, self.run.y as i32, u, v)
    }
}

/// The bits of a NaN, and of a mask that is set.
const OUTER: u32 = u32::MAX;

/// The corners of the inner pixels of a run: those that have flow, and all four corners in the
/// image. Every other pixel starts at 0 and has a `right` of [`OUTER`], so kernels need no branch.
pub(super) struct Taps {
    /// The offset in bytes of each upper left corner.
    pub starts: Aligned<Block<u32>>,
    pub right: Aligned<Block>,
    pub down: Aligned<Block>,
    /// The pixels in the run. Only the vectors that hold them are up to date.
    pub count: usize,
    all_inner: bool,
    /// In bytes, to the next pixel and the next row.
    strides: [u32; 2],
    /// The last column and row, and the first start that is too near the end to read from.
    ends: [u32; 3],
    /// The middle of the image.
    centre: [f32; 2],
    /// How far beyond the centres of its outer pixels the image is seen.
    margin: f32,
}

impl Taps {
    /// The most bytes that a kernel reads from any value of a corner onwards.
    const REACH: usize = 16;

    /// Room for the runs that sample `image`.
    pub fn new<T: Element>(image: &Image<'_, T>, margin: f32) -> Self {
        let (size, [step, row_stride, _]) = (image.size(), image.strides());
        let bytes = |values: usize| values.wrapping_mul(size_of::<T>());
        let furthest = bytes(image.offset(1, 1, size.channels.wrapping_sub(1)));
        let end = image.bytes().len().saturating_sub(furthest).saturating_sub(Self::REACH);
        let [x, y] = [size.width, size.height].map(|side| side.saturating_sub(1) as u32);
        // Kernels read words as they lie, and by offsets of 32 bits.
        let readable = cfg!(target_endian = "little");
        Self {
            starts: Aligned([0; BLOCK]),
            right: Aligned([0.0; BLOCK]),
            down: Aligned([0.0; BLOCK]),
            count: 0,
            all_inner: false,
            strides: [bytes(step) as u32, bytes(row_stride) as u32],
            ends: [x, y, if readable { i32::try_from(end).unwrap_or(0) as u32 } else { 0 }],
            centre: [0.5 * x as f32, 0.5 * y as f32],
            margin,
        }
    }

    /// Returns whether any pixel is inner, and those that are not but may still see the image.
    #[inline(always)]
    pub fn locate<S: Simd>(&mut self, simd: S, moves: &Moves<'_>) -> Option<(bool, Pixels)> {
        let (Moves { run: Run { x, y, count }, flow: [u, v], limit }, [last_x, last_y, end]) =
            (*moves, self.ends);
        let [step, row_stride] = self.strides;
        let mut columns = simd.add_u32s(lane_numbers(simd), simd.splat_u32s(x as u32));
        let mut any_outside = simd.splat_u32s(0);
        self.count = count;
        for vector in 0..BLOCK / S::F32_LANES {
            if vector * S::F32_LANES >= count {
                break;
            }
            let (u, v) = (load(simd, u.0, vector)?, load(simd, v.0, vector)?);
            let ((dx, whole_u), (dy, whole_v)) = (floor(simd, u), floor(simd, v));
            let (left, top) =
                (simd.add_u32s(dx, columns), simd.add_u32s(dy, simd.splat_u32s(y as u32)));
            let start = simd.add_u32s(
                simd.mul_u32s(left, simd.splat_u32s(step)),
                simd.mul_u32s(top, simd.splat_u32s(row_stride)),
            );
            // A sign bit for each way to be outside.
            let mut signs = simd.or_u32s(left, top);
            for (at, end) in [(left, last_x), (top, last_y), (start, end)] {
                signs =
                    simd.or_u32s(signs, simd.sub_u32s(simd.splat_u32s(end.wrapping_sub(1)), at));
            }
            // With a higher limit, a step that stays inside the image is valid.
            if limit.to_bits() as i32 <= FAR.to_bits() as i32 {
                signs = simd.or_u32s(signs, all_bits(simd, exceeds(simd, &[u, v], limit)));
            }
            let outside = all_bits(simd, simd.less_than_i32s(cast(signs), simd.splat_i32s(0)));
            let start = simd.and_u32s(start, simd.not_u32s(outside));
            let right = simd.or_u32s(cast(simd.sub_f32s(u, whole_u)), outside);
            put(simd, must_cast_slice_mut(&mut self.starts.0), vector, cast(start))?;
            put(simd, &mut self.right.0, vector, cast(right))?;
            put(simd, &mut self.down.0, vector, simd.sub_f32s(v, whole_v))?;
            any_outside = simd.or_u32s(any_outside, outside);
            columns = simd.add_u32s(columns, simd.splat_u32s(S::F32_LANES as u32));
        }
        self.all_inner = sign_bits(simd, any_outside) == 0;
        if self.all_inner { Some((true, 0)) } else { self.sort_out(simd, moves) }
    }

    /// The result of [`locate`](Self::locate) for a run that has outer pixels.
    #[inline(always)]
    fn sort_out<S: Simd>(&self, simd: S, moves: &Moves<'_>) -> Option<(bool, Pixels)> {
        let (Moves { run: Run { x, y, count }, flow: [u, v], limit }, lanes) =
            (*moves, S::F32_LANES);
        let [half_x, half_y] = self.centre;
        // The second bound leaves out most invalid flow. Asking about the rest is harmless.
        let reach = |half: f32| (half + self.margin).min(limit + FAR);
        let (mut outers, mut blind) = (0, 0);
        for vector in 0..count.min(BLOCK).div_ceil(lanes) {
            let own = sign_bits(simd, cast(load(simd, &self.right.0, vector)?));
            if own == 0 {
                continue;
            }
            let columns = load(simd, &COLUMNS, vector)?;
            let from_x = simd.add_f32s(columns, simd.splat_f32s(x as i32 as f32 - half_x));
            let across = simd.add_f32s(from_x, load(simd, u.0, vector)?);
            let down =
                simd.add_f32s(simd.splat_f32s(y as i32 as f32 - half_y), load(simd, v.0, vector)?);
            let beyond = simd.or_m32s(
                exceeds(simd, &[across], reach(half_x)),
                exceeds(simd, &[down], reach(half_y)),
            );
            outers |= own << (vector * lanes);
            blind |= sign_bits(simd, all_bits(simd, beyond)) << (vector * lanes);
        }
        Some((moves.pixels() & !outers != 0, moves.pixels() & outers & !blind))
    }

    /// `value` in the lanes of inner pixels, and 0 in the others, which `right` tells.
    #[inline(always)]
    pub fn clear_outer<S: Simd>(&self, simd: S, value: S::f32s, right: S::f32s) -> S::f32s {
        if !SMALL && self.all_inner {
            return value;
        }
        let outer = simd.equal_u32s(cast(right), simd.splat_u32s(OUTER));
        simd.select_f32s(outer, simd.splat_f32s(0.0), value)
    }
}

/// Each pixel's distance from the start of its run.
const COLUMNS: Block = {
    let (mut columns, mut i) = ([0.0; BLOCK], 0);
    while i < BLOCK {
        (columns[i], i) = (i as f32, i + 1);
    }
    columns
};
