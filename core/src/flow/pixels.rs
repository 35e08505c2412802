//! Sampling an image at the inner pixels of a run. The others become 0.

use super::block::{BLOCK, Block, ROUNDER, store};
use super::gather::{blend, each_vector, load, put};
use super::taps::Taps;
use super::{Image, Level, MAX_SIDE};
use bytemuck::cast;
use pulp::Simd;

/// For packed pixels of `BYTES` bytes, where one load holds two corners. The pixels of the run fill the lanes.
#[inline(always)]
pub(super) fn by_words<S: Simd, T: Level, const BYTES: usize>(
    simd: S,
    image: &Image<'_, T>,
    taps: &Taps,
    out: &mut [T],
) -> Option<()> {
    let (mut spare, out) = ([0.0; BLOCK], bytemuck::must_cast_slice_mut::<T, u8>(out));
    // Whole words go straight to their place.
    let direct = bytemuck::try_cast_slice_mut(out)
        .ok()
        .and_then(<[f32]>::first_chunk_mut)
        .filter(|_| BYTES == 4);
    let is_direct = direct.is_some();
    let pixels: &mut Block = direct.unwrap_or(&mut spare);
    each_vector(
        simd,
        image.rows_from(0),
        &taps.starts.0,
        taps.count,
        #[inline(always)]
        |vector, [upper, lower]| {
            let weights = [load(simd, &taps.right.0, vector)?, load(simd, &taps.down.0, vector)?];
            let mut pixel = simd.splat_u32s(0);
            if size_of::<T>() == 4 {
                pixel = cast(blend(simd, [upper[0], upper[1], lower[0], lower[1]], weights));
            }
            for left in 0..if size_of::<T>() == 1 { BYTES } else { 0 } {
                let (a, b) = (byte(simd, upper, left), byte(simd, upper, left + BYTES));
                let (c, d) = (byte(simd, lower, left), byte(simd, lower, left + BYTES));
                let level = if BYTES < 3 {
                    blend(simd, [a, b, c, d], weights)
                } else {
                    weigh(simd, [a, b, c, d], weights)
                };
                let level = cast(simd.add_f32s(level, simd.splat_f32s(ROUNDER)));
                let level = simd.and_u32s(level, simd.splat_u32s(255));
                let level = simd.wrapping_dyn_shl_u32s(level, simd.splat_u32s(8 * left as u32));
                pixel = simd.or_u32s(pixel, level);
            }
            put(simd, pixels, vector, taps.clear_outer(simd, cast(pixel), weights[0]))
        },
    )?;
    if is_direct {
        return Some(());
    }
    let mut packed = [[0; BYTES]; BLOCK];
    for (to, pixel) in packed.iter_mut().zip(spare) {
        to.iter_mut().zip(pixel.to_le_bytes()).for_each(|(to, byte)| *to = byte);
    }
    store(out.as_chunks_mut().0, &packed);
    Some(())
}

/// As [`blend`], with a weight for each corner. That is less work when several channels share them.
#[inline(always)]
fn weigh<S: Simd>(simd: S, [a, b, c, d]: [S::f32s; 4], [right, down]: [S::f32s; 2]) -> S::f32s {
    let (both, up) = (simd.mul_f32s(right, down), simd.sub_f32s(simd.splat_f32s(1.0), down));
    let only_right = simd.sub_f32s(right, both);
    let sum = simd.mul_add_e_f32s(b, only_right, simd.mul_f32s(a, simd.sub_f32s(up, only_right)));
    simd.mul_add_e_f32s(d, both, simd.mul_add_e_f32s(c, simd.sub_f32s(down, both), sum))
}

/// One of the eight bytes in each lane of two little-endian words.
#[inline(always)]
fn byte<S: Simd>(simd: S, mut words: [S::f32s; 2], at: usize) -> S::f32s {
    let word = &mut words[at / 4 % 2];
    let shifted = simd.wrapping_dyn_shr_u32s(cast(*word), simd.splat_u32s(8 * (at % 4) as u32));
    *word = cast(simd.and_u32s(shifted, simd.splat_u32s(255)));
    let lanes: &mut [f32] = bytemuck::cast_slice_mut(core::slice::from_mut(word));
    lanes.iter_mut().for_each(|lane| *lane = lane.to_bits() as i32 as f32);
    *word
}

/// For any pixels. Four channels of each of two pixels fill the lanes.
#[inline(always)]
pub(super) fn by_pixels<S: Simd, T: Level>(
    simd: S,
    image: &Image<'_, T>,
    taps: &Taps,
    out: &mut [T],
) -> Option<()> {
    // The bound lets the compiler drop checks.
    let (channels, [step, ..]) = (image.size().channels.min(MAX_SIDE), image.strides());
    // The last channels come first, so that what a pixel stores in excess is overwritten.
    for first in (0..channels.div_ceil(4)).rev().map(|group| 4 * group) {
        let ([a, c], [b, d]) = (image.rows_from(first), image.rows_from(first + step));
        let rows = [a.get(..d.len())?, b.get(..d.len())?, c.get(..d.len())?, d];
        let last = d.len().checked_sub(4 * size_of::<T>())?;
        let mut out = out.get_mut(first..)?;
        let pairs = taps.starts.0.as_chunks::<2>().0.iter().zip(taps.right.0.as_chunks::<2>().0);
        for ((starts, right), down) in
            pairs.zip(taps.down.0.as_chunks::<2>().0).take(taps.count.div_ceil(2))
        {
            let (mut corners, mut weights) = ([[[0.0f32; 4]; 2]; 4], [[[0.0f32; 4]; 2]; 2]);
            for half in 0..2 {
                let start = Some(starts[half] as usize).filter(|&start| start <= last)?;
                for (corner, row) in corners.iter_mut().zip(rows) {
                    let values = T::chunks(row.get(start..)?).first_chunk::<4>()?;
                    // Floats are copied whole, or the compiler would load each by itself.
                    corner[half] = match bytemuck::try_cast(*values) {
                        Ok(floats) => floats,
                        _ => values.map(|bytes| T::from_le(bytes).into()),
                    };
                }
                (weights[0][half], weights[1][half]) = ([right[half]; 4], [down[half]; 4]);
            }
            let mut pixels = [[0.0; 4]; 2];
            for vector in 0..8 / S::F32_LANES {
                let [a, b, c, d] = &corners;
                let corners = [
                    load(simd, a, vector)?,
                    load(simd, b, vector)?,
                    load(simd, c, vector)?,
                    load(simd, d, vector)?,
                ];
                let weights = [load(simd, &weights[0], vector)?, load(simd, &weights[1], vector)?];
                let value = taps.clear_outer(simd, blend(simd, corners, weights), weights[0]);
                put(simd, pixels.as_flattened_mut(), vector, value)?;
            }
            let pixels = [pixels[0].map(T::nearest), pixels[1].map(T::nearest)];
            if out.len() >= 2 * channels + 4 {
                *out.first_chunk_mut()? = pixels[0];
                *out.get_mut(channels..)?.first_chunk_mut()? = pixels[1];
                out = out.get_mut(2 * channels..)?;
            } else {
                core::hint::cold_path();
                for pixel in pixels {
                    match out.first_chunk_mut() {
                        Some(to) => *to = pixel,
                        None => out.iter_mut().zip(pixel).for_each(|(to, lane)| *to = lane),
                    }
                    out = out.get_mut(channels..).unwrap_or_default();
                }
            }
        }
    }
    Some(())
}
