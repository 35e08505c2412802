//! Loading the corners of a run's pixels into vector lanes, and blending them there.

use super::Image;
use super::block::{BLOCK, Block, ROUNDER};
use super::sample::FAR;
use crate::memory::Element;
use bytemuck::{Zeroable, cast, cast_slice, must_cast_slice, must_cast_slice_mut};
use pulp::Simd;

impl<'a, T: Element> Image<'a, T> {
    /// The bytes from value `first` on, and from a row below it.
    #[inline(always)]
    pub(super) fn rows_from(&self, first: usize) -> [&'a [u8]; 2] {
        let from = |at: usize| must_cast_slice(self.values.get(at..).unwrap_or_default());
        [from(first), from(first.wrapping_add(self.strides()[1]))]
    }
}

/// The first and the second word of an eight-byte load, for a vector of pixels.
pub(super) type Words<S> = [<S as Simd>::f32s; 2];

/// Loads at the first `count` of `starts` in each of `rows`, of which the last is the shortest, and calls
/// `visit(vector, words)` for each vector of pixels. Words are in the target's byte order.
#[inline(always)]
pub(super) fn each_vector<S: Simd, const N: usize>(
    simd: S,
    mut rows: [&[u8]; N],
    starts: &Block<u32>,
    count: usize,
    mut visit: impl FnMut(usize, [Words<S>; N]) -> Option<()>,
) -> Option<()> {
    // Equally long, so that one check covers all.
    let last = rows.last()?.len().checked_sub(8)?;
    for row in &mut rows {
        *row = row.get(..last + 8)?;
    }
    // The lane that each load ends up in, which is worked out when compiling.
    let order = zip(simd, [cast(lane_numbers(simd)); 2]);
    for vector in 0..BLOCK / S::F32_LANES {
        if vector * S::F32_LANES >= count {
            break;
        }
        let mut loads = [[S::f32s::zeroed(); 2]; N];
        for (slot, &[lane, _]) in cast_slice::<_, [u32; 2]>(&order).iter().enumerate() {
            let start = *starts.get(vector * S::F32_LANES + lane as usize)? as usize;
            if start > last {
                return None;
            }
            for (loads, row) in loads.iter_mut().zip(rows) {
                let slots = must_cast_slice_mut::<_, u8>(loads).as_chunks_mut::<8>().0;
                *slots.get_mut(slot)? = *row.get(start..)?.first_chunk()?;
            }
        }
        for loads in &mut loads {
            *loads = unzip(simd, *loads);
        }
        visit(vector, loads)?;
    }
    Some(())
}

/// The instructions that pulp's common trait lacks, if `simd` has them. It costs nothing to ask.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn avx2<S: Simd>(simd: S) -> Option<pulp::x86::V3> {
    (&simd as &dyn core::any::Any).downcast_ref().copied()
}

/// As [`avx2`].
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn avx512<S: Simd>(simd: S) -> Option<pulp::x86::V4> {
    (&simd as &dyn core::any::Any).downcast_ref().copied()
}

/// The first and the second words of pairs, in an order of lanes that is cheap.
#[inline(always)]
fn unzip<S: Simd>(simd: S, pairs: Words<S>) -> Words<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(pulp::x86::V3 { avx, .. }) = avx2(simd) {
        let [a, b] = cast(pairs);
        return cast([avx._mm256_shuffle_ps::<0x88>(a, b), avx._mm256_shuffle_ps::<0xDD>(a, b)]);
    }
    simd.deinterleave_shfl_f32s(pairs)
}

/// Undoes [`unzip`].
#[inline(always)]
fn zip<S: Simd>(simd: S, words: Words<S>) -> Words<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(pulp::x86::V3 { avx, .. }) = avx2(simd) {
        let [a, b] = cast(words);
        return cast([avx._mm256_unpacklo_ps(a, b), avx._mm256_unpackhi_ps(a, b)]);
    }
    simd.interleave_shfl_f32s(words)
}

/// The floor as integers and as floats. The integer is outside every image if the value is not finite.
#[inline(always)]
pub(super) fn floor<S: Simd>(simd: S, value: S::f32s) -> (S::u32s, S::f32s) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2(simd) {
        let floor = avx2.floor_f32x8(cast(value));
        return (cast(avx2.convert_f32x8_to_i32x8(floor)), cast(floor));
    }
    let (rounder, far) = (simd.splat_f32s(ROUNDER), simd.splat_f32s(FAR));
    let value = simd.select_f32s(exceeds(simd, &[value], FAR), far, value);
    let nearest = simd.sub_f32s(simd.add_f32s(value, rounder), rounder);
    let below = simd.sub_f32s(nearest, simd.splat_f32s(1.0));
    let floor = simd.select_f32s(simd.less_than_f32s(value, nearest), below, nearest);
    (simd.sub_u32s(cast(simd.add_f32s(floor, rounder)), cast(rounder)), floor)
}

/// The sign bit of each lane.
#[inline(always)]
pub(super) fn sign_bits<S: Simd>(_simd: S, values: S::u32s) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2(_simd) {
        return avx2.avx._mm256_movemask_ps(cast(values)) as u64;
    } else if let Some(avx512) = avx512(_simd) {
        return avx512.avx512dq._mm512_movepi32_mask(cast(values)).into();
    }
    cast_slice::<_, u32>(&[values])
        .iter()
        .rev()
        .fold(0, |bits, lane| bits << 1 | u64::from(lane >> 31))
}

/// 0, 1, 2 and so on.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(_: S) -> S::u32s {
    let mut numbers = [S::u32s::zeroed()];
    must_cast_slice_mut(&mut numbers).iter_mut().zip(0u32..).for_each(|(to, lane)| *to = lane);
    numbers[0]
}

/// One of the vectors that `values` fill.
#[inline(always)]
pub(super) fn load<S: Simd>(_: S, values: &[impl bytemuck::Pod], vector: usize) -> Option<S::f32s> {
    let bytes = must_cast_slice::<_, u8>(values).get(vector * size_of::<S::f32s>()..)?;
    bytemuck::try_pod_read_unaligned(bytes.get(..size_of::<S::f32s>())?).ok()
}

/// Writes one of the vectors that `values` fill.
#[inline(always)]
pub(super) fn put<S: Simd>(_: S, values: &mut [f32], vector: usize, value: S::f32s) -> Option<()> {
    let to = values.get_mut(vector * S::F32_LANES..)?.get_mut(..S::F32_LANES)?;
    S::as_mut_simd_f32s(to).0.first_mut().map(|to| *to = value)
}

/// `value`, or 0 where it has no `weight`, so that it does not count even if it is not finite.
#[inline(always)]
pub(super) fn weighed<S: Simd>(simd: S, value: S::f32s, weight: S::f32s) -> S::f32s {
    let counts = simd.greater_than_i32s(cast(weight), simd.splat_i32s(0));
    simd.select_f32s(counts, value, simd.splat_f32s(0.0))
}

/// The greatest magnitude among the values, or NaN if there is one.
#[inline(always)]
pub(super) fn largest<S: Simd>(simd: S, values: &[S::f32s]) -> S::f32s {
    // The bits of magnitudes are ordered as the magnitudes are, with NaN last.
    let mut most = simd.splat_i32s(0);
    for &value in values {
        most = simd.max_i32s(most, cast(simd.abs_f32s(value)));
    }
    cast(most)
}

/// Whether any of the values is NaN or has a magnitude above `limit`.
#[inline(always)]
pub(super) fn exceeds<S: Simd>(simd: S, values: &[S::f32s], limit: f32) -> S::m32s {
    simd.greater_than_i32s(cast(largest(simd, values)), simd.splat_i32s(limit.to_bits() as i32))
}

/// All ones where `mask` is set, and 0 elsewhere.
#[inline(always)]
pub(super) fn all_bits<S: Simd>(simd: S, mask: S::m32s) -> S::u32s {
    simd.select_u32s(mask, simd.splat_u32s(u32::MAX), simd.splat_u32s(0))
}

/// [`Bilinear::blend`](super::Bilinear::blend) in every lane.
#[inline(always)]
pub(super) fn blend<S: Simd>(
    simd: S,
    [a, b, c, d]: [S::f32s; 4],
    [right, down]: [S::f32s; 2],
) -> S::f32s {
    lerp(simd, lerp(simd, a, b, right), lerp(simd, c, d, right), down)
}

#[inline(always)]
pub(super) fn lerp<S: Simd>(simd: S, from: S::f32s, to: S::f32s, share: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.sub_f32s(to, from), share, from)
}
