//! Flow in runs of a fixed length, which is the form that compiles to vector loops.

use super::{Flow, INVALID, Size};
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure_len};
use crate::memory::Access;
use pulp::{Simd, WithSimd};

/// Pixels in a run: a multiple of every vector width, and small enough for a device's stack.
pub(super) const BLOCK: usize = 64;

/// One value for each pixel of a run.
pub(super) type Block<T = f32> = [T; BLOCK];

impl Size {
    /// Every run in row-major order, as its x, its y and its length.
    #[inline(always)]
    pub(super) fn blocks(self) -> impl Iterator<Item = (usize, usize, usize)> {
        let (mut x, mut y) = (0, 0);
        core::iter::from_fn(move || {
            let run = (x, y, self.width.saturating_sub(x).min(BLOCK));
            (x, y) = if x + BLOCK < self.width { (x + BLOCK, y) } else { (0, y + 1) };
            (run.1 < self.height && self.width > 0).then_some(run)
        })
    }
}

/// Calls `work(x, y, values)` for each run of `out`, an interleaved image of `size`, on the
/// threads and with the instructions of `cpu`. `work` must be `#[inline(always)]`.
#[inline(always)]
pub(super) fn each_run<T: Send>(
    cpu: Cpu<'_>,
    size: Size,
    out: &mut [T],
    work: impl Fn(usize, usize, &mut [T]) -> Result + Sync,
) -> Result {
    ensure_len("values of the output", size.values(), out.len())?;
    let (row, cost) = (size.width * size.channels, size.values().saturating_mul(8));
    cpu.split_rows(out, row, cost, |first, mut rows| {
        let height = rows.len().checked_div(row).unwrap_or(0);
        cpu.vectorize(
            #[inline(always)]
            || {
                for (x, y, count) in (Size { height, ..size }).blocks() {
                    let run = rows.split_off_mut(..count * size.channels);
                    work(x, first + y, run.ok_or(Error::internal("rows"))?)?;
                }
                Ok(())
            },
        )
    })
}

/// Copies as much of `block` as `to` holds.
#[inline(always)]
pub(super) fn store<T: Copy>(to: &mut [T], block: &Block<T>) {
    match to.first_chunk_mut() {
        Some(whole) => *whole = *block,
        None => to.iter_mut().zip(block).for_each(|(to, from)| *to = *from),
    }
}

/// Replaces each value with its square root. `libm`'s would not vectorise.
#[inline(always)]
pub(super) fn square_roots(cpu: Cpu<'_>, values: &mut Block) {
    struct Roots<'a>(&'a mut Block);

    impl WithSimd for Roots<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            S::as_mut_simd_f32s(self.0).0.iter_mut().for_each(|v| *v = simd.sqrt_f32s(*v));
        }
    }

    cpu.dispatch(Roots(values));
}

/// Adding this to a float below 2^22 rounds it and leaves the integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The integer nearest to a float below 2^22. Unlike `as`, it vectorises.
#[inline(always)]
pub(super) fn round(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// The floor of a float below 2^22, and what is left over.
#[inline(always)]
pub(super) fn split(value: f32) -> (i32, f32) {
    let nearest = round(value);
    let floor = nearest.wrapping_sub(i32::from(nearest as f32 > value));
    (floor, value - floor as f32)
}

/// Makes a pixel [`INVALID`] in every plane if its magnitude in any is not within `limit`.
#[inline(always)]
pub(super) fn spread_invalid(planes: &mut [f32], pixels: usize, limit: f32) {
    let Some((first, others)) = planes.split_at_mut_checked(pixels) else { return };
    let keep = |value: &mut f32, by: f32| *value = if by.abs() <= limit { *value } else { INVALID };
    first.iter_mut().for_each(|first| keep(first, *first));
    for plane in others.chunks(pixels.max(1)) {
        first.iter_mut().zip(plane).for_each(|(first, &other)| keep(first, other));
    }
    for plane in others.chunks_mut(pixels.max(1)) {
        plane.iter_mut().zip(&*first).for_each(|(other, &first)| keep(other, first));
    }
}

impl Flow<'_> {
    /// Copies the field to dense planes, with [`INVALID`] in every channel of an invalid pixel.
    pub fn to_planar(&self, out: &mut [f32]) -> Result {
        ensure_len("values of the output", self.size().values(), out.len())?;
        let mut rest = &mut *out;
        for channel in 0..self.size().channels {
            for (x, y, count) in self.size().blocks() {
                let to = rest.split_off_mut(..count).ok_or(Error::internal("planes"))?;
                store(to, &self.block(x, y, channel)?);
            }
        }
        spread_invalid(out, self.size().pixels(), self.limit);
        Ok(())
    }

    /// Up to [`BLOCK`] values of one channel from (`x`, `y`) rightwards, then NaN.
    #[inline(always)]
    pub(super) fn block(&self, x: usize, y: usize, channel: usize) -> Result<Block> {
        let count = self.size().width.saturating_sub(x);
        let values = self.values.at(self.offset(x, y, channel)..)?;
        let mut block = [f32::NAN; BLOCK];
        let [step, ..] = self.strides();
        match values.first_chunk::<BLOCK>() {
            Some(run) if step == 1 && count >= BLOCK => {
                block.iter_mut().zip(run).for_each(|(to, &from)| *to = self.decode(from));
            }
            _ => self.gather(values, step, count, &mut block),
        }
        Ok(block)
    }

    #[inline(never)]
    fn gather(&self, values: &[[u8; 4]], step: usize, count: usize, block: &mut Block) {
        let block = block.iter_mut().take(count);
        match step {
            1 => block.zip(values).for_each(|(to, &from)| *to = self.decode(from)),
            _ => block.zip(values.chunks(step.max(1))).for_each(|(to, pixel)| {
                *to = pixel.first().map_or(f32::NAN, |&from| self.decode(from));
            }),
        }
    }

    /// As [`block`](Self::block), with `mark` wherever the pixel is invalid in any channel.
    #[inline(always)]
    pub(super) fn marked_block(
        &self,
        x: usize,
        y: usize,
        channel: usize,
        mark: f32,
    ) -> Result<Block> {
        let mut block = self.block(x, y, channel)?;
        for other in 0..self.size().channels {
            for (value, other) in block.iter_mut().zip(&self.block(x, y, other)?) {
                *value = if other.abs() <= self.limit { *value } else { mark };
            }
        }
        Ok(block)
    }
}
