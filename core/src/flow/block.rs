//! Flow in runs of a fixed length, which is the form that compiles to vector loops.

use super::{Flow, INVALID, Size};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result, ensure_len};
use pulp::{Simd, WithSimd};

/// Pixels in a run: a multiple of every vector width. A device has no vectors, and little stack.
pub(super) const BLOCK: usize = if SMALL { 16 } else { 64 };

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
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// The integer nearest to a float below 2^22. Unlike `as`, it vectorises.
#[inline(always)]
pub(super) fn round(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// The floor of a float below 2^22, and what is left over.
#[inline(always)]
pub(super) fn split(value: f32) -> (i32, f32) {
    let above = (value + ROUNDER) - ROUNDER > value;
    let floor = round(value).wrapping_sub(above.into());
    (floor, value - floor as f32)
}

/// Makes a pixel [`INVALID`] in every plane if its magnitude in any is not within `limit`.
#[inline(always)]
pub(super) fn spread_invalid(planes: &mut [f32], pixels: usize, limit: f32) {
    let Some((first, others)) = planes.split_at_mut_checked(pixels) else { return };
    // On the bits, because a conditional store is slow on some processors. Those of `INVALID` are
    // above those of every finite value.
    let keep = |value: &mut f32, by: f32| {
        let beyond = (limit.to_bits() as i32).wrapping_sub(by.abs().to_bits() as i32) >> 31;
        *value = f32::from_bits((value.to_bits() | beyond as u32).min(INVALID.to_bits()));
    };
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
                store(to, &self.block(x, y, channel));
            }
        }
        spread_invalid(out, self.size().pixels(), self.limit);
        Ok(())
    }

    /// Up to [`BLOCK`] values of one channel from (`x`, `y`) rightwards, then NaN. They are
    /// borrowed in place if they are consecutive, and otherwise copied to `spare`.
    #[inline(always)]
    pub(super) fn run<'b>(
        &'b self,
        x: usize,
        y: usize,
        channel: usize,
        spare: &'b mut Spare,
    ) -> Values<'b> {
        self.values_from(
            self.offset(x, y, channel),
            self.size().width.saturating_sub(x),
            f32::NAN,
            spare,
        )
    }

    /// As [`run`](Self::run), but it goes on past the row's end with whatever lies there, and then
    /// with zeros. That saves a copy.
    #[inline(always)]
    pub(super) fn run_on<'b>(
        &'b self,
        x: usize,
        y: usize,
        channel: usize,
        spare: &'b mut Spare,
    ) -> Values<'b> {
        self.values_from(self.offset(x, y, channel), BLOCK, 0.0, spare)
    }

    #[inline(always)]
    fn values_from<'b>(
        &'b self,
        first: usize,
        count: usize,
        pad: f32,
        spare: &'b mut Spare,
    ) -> Values<'b> {
        let ([step, ..], values) = (self.strides(), self.values.get(first..).unwrap_or_default());
        match values.first_chunk() {
            Some(run) if step == 1 && count >= BLOCK && self.is_little_endian() => Values(run),
            _ => Values(self.gather(values, count, pad, spare)),
        }
    }

    #[inline(never)]
    fn gather<'b>(
        &self,
        values: &[[u8; 4]],
        count: usize,
        pad: f32,
        spare: &'b mut Spare,
    ) -> &'b Block<[u8; 4]> {
        let ([step, ..], block) = (self.strides(), spare.insert([pad.to_le_bytes(); BLOCK]));
        let (slots, convert) =
            (block.iter_mut().take(count), |from| self.decode(from).to_le_bytes());
        match step {
            1 => slots.zip(values).for_each(|(to, &from)| *to = convert(from)),
            // Interleaved optical flow, which with a constant step is a few shuffles.
            2 if !SMALL && count >= BLOCK && values.len() >= 2 * BLOCK => {
                slots.zip(values.as_chunks().0).for_each(|(to, &[from, _])| *to = convert(from));
            }
            _ => slots.zip(values.chunks(step.max(1))).for_each(|(to, pixel)| {
                *to = pixel.first().map_or(*to, |&from| convert(from));
            }),
        }
        block
    }

    /// A copy of a [`run`](Self::run).
    #[inline(always)]
    pub(super) fn block(&self, x: usize, y: usize, channel: usize) -> Block {
        let (mut spare, mut block) = (None, [0.0; BLOCK]);
        let run = self.run(x, y, channel, &mut spare);
        block.iter_mut().enumerate().for_each(|(i, to)| *to = run.at(i));
        block
    }

    /// As [`block`](Self::block), with `mark` wherever the pixel is invalid in any channel.
    #[inline(always)]
    pub(super) fn marked_block(&self, x: usize, y: usize, channel: usize, mark: f32) -> Block {
        let (mut spare, mut block) = (None, self.block(x, y, channel));
        for other in 0..self.size().channels {
            let other = self.run(x, y, other, &mut spare);
            for (i, value) in block.iter_mut().enumerate() {
                *value = if other.at(i).abs() <= self.limit { *value } else { mark };
            }
        }
        block
    }
}

/// Room for a run that cannot be borrowed.
pub(super) type Spare = Option<Block<[u8; 4]>>;

/// One channel of a run, at any address.
#[derive(Clone, Copy)]
pub(super) struct Values<'a>(pub &'a Block<[u8; 4]>);

impl Values<'_> {
    #[inline(always)]
    pub fn at(self, i: usize) -> f32 {
        self.0.get(i).map_or(f32::NAN, |&bytes| f32::from_le_bytes(bytes))
    }
}
