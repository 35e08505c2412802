//! Sampling where flow is smooth, which real flow is almost everywhere.
//!
//! If a vector's worth of neighbouring pixels all move to within a pixel of one whole step, their
//! corners lie in three rows at three shifts. Nine vector loads then replace four scalar loads for
//! each value. The arithmetic is that of [`Bilinear`](super::Bilinear), so the bits are too.

use super::Level;
use super::block::{ROUNDER, round};
use super::moves::Moves;
use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use core::slice::{from_mut, from_ref};
use pulp::Simd;

/// The four corners' values, and the weights of the right and of the lower ones.
type Corners<V> = ([V; 4], [V; 2]);

/// The part of an image that one vector of pixels samples.
pub(super) struct Window<'a, S: Simd, T: Level> {
    simd: S,
    /// Three rows, centred on where the whole step takes the pixels and a pixel wider each way.
    rows: [&'a [T::Bytes]; 3],
    /// The distance to the next pixel. Were it a constant, the compiler would merge the
    /// overlapping loads and shuffle them apart again.
    step: usize,
    /// Whether every pixel samples between the first two rows.
    is_level: bool,
    flow: [S::f32s; 2],
    /// The whole step.
    centre: [S::f32s; 2],
}

impl<'a, S: Simd, T: Level> Window<'a, S, T> {
    /// The window of the pixels from `first` on, if they have one that starts before `ends`.
    #[inline(always)]
    pub fn find<const C: usize>(
        simd: S,
        moves: &Moves<'_>,
        first: usize,
        [a, b, c]: [&'a [T::Bytes]; 3],
        [step, row_stride]: [usize; 2],
        ends: [usize; 2],
    ) -> Option<Self> {
        let ([u, v], lanes) = (moves.flow, S::F32_LANES);
        let middle = [u.at(first + lanes / 2), v.at(first + lanes / 2)];
        let ([dx, dy], centre) =
            (middle.map(round), [whole(simd, middle[0]), whole(simd, middle[1])]);
        let flow = [f32::load(simd, u.from(first))?, f32::load(simd, v.from(first))?];
        let off = [simd.sub_f32s(flow[0], centre[0]), simd.sub_f32s(flow[1], centre[1])];
        let far = exceeds(simd, off, 1f32.next_down());
        let left = (moves.x + first).wrapping_add_signed(dx as isize).wrapping_sub(1);
        let top = moves.y.wrapping_add_signed(dy as isize).wrapping_sub(1);
        if any(simd, far) || left >= ends[0] || top >= ends[1] {
            return None;
        }
        let start = top * row_stride + left * C;
        let span = start..start.checked_add(lanes * C + 2 * step)?;
        let rows = [a.get(span.clone())?, b.get(span.clone())?, c.get(span)?];
        Some(Self { simd, rows, step, is_level: false, flow, centre })
    }

    /// The same window, if two of its rows are enough.
    #[inline(always)]
    pub fn level(&self) -> Option<Self> {
        let (simd, [a, b, c], [across, down]) = (self.simd, self.rows, self.centre);
        let (rows, down) = if !any(simd, simd.less_than_f32s(self.flow[1], down)) {
            ([b, c, c], down)
        } else if !any(simd, simd.greater_than_or_equal_f32s(self.flow[1], down)) {
            ([a, b, b], simd.sub_f32s(down, simd.splat_f32s(1.0)))
        } else {
            return None;
        };
        Some(Self { rows, is_level: true, centre: [across, down], ..*self })
    }

    /// The corners and the two weights of vector `part` of the `C` that the pixels' values fill.
    #[inline(always)]
    pub fn corners<const C: usize>(&self, part: usize) -> Option<Corners<S::f32s>> {
        let (simd, first) = (self.simd, part * S::F32_LANES);
        let ((is_right, right), (is_down, down)) =
            (self.split::<C>(0, first), self.split::<C>(1, first));
        let [a, b] = self.row(0, first, is_right)?;
        let [c, d] = self.row(1, first, is_right)?;
        if self.is_level {
            return Some(([a, b, c, d], [right, down]));
        }
        let [e, f] = self.row(2, first, is_right)?;
        let corners = [
            simd.select_f32s(is_down, c, a),
            simd.select_f32s(is_down, d, b),
            simd.select_f32s(is_down, e, c),
            simd.select_f32s(is_down, f, d),
        ];
        Some((corners, [right, down]))
    }

    /// For each value from `first` on: whether its flow reaches the centre, and its fraction.
    #[inline(always)]
    fn split<const C: usize>(&self, axis: usize, first: usize) -> (S::m32s, S::f32s) {
        let (simd, centre) = (self.simd, self.centre[axis % 2]);
        let pixels: &[f32] = cast_slice(from_ref(&self.flow[axis % 2]));
        let flow = vector::<S>(
            (first..first + S::F32_LANES).map(|at| pixels.get(at / C).copied().unwrap_or(0.0)),
        );
        let reaches = simd.greater_than_or_equal_f32s(flow, centre);
        let floor = match self.is_level && axis == 1 {
            true => centre,
            false => simd.select_f32s(reaches, centre, simd.sub_f32s(centre, simd.splat_f32s(1.0))),
        };
        (reaches, simd.sub_f32s(flow, floor))
    }

    /// The left and the right corners in one of the three rows.
    #[inline(always)]
    fn row(&self, row: usize, first: usize, is_right: S::m32s) -> Option<[S::f32s; 2]> {
        let (simd, values) = (self.simd, self.rows.get(row)?.get(first..)?);
        let left = T::load(simd, values)?;
        let middle = T::load(simd, values.get(self.step..)?)?;
        let right = T::load(simd, values.get(2 * self.step..)?)?;
        Some([simd.select_f32s(is_right, middle, left), simd.select_f32s(is_right, right, middle)])
    }

    /// Interpolates vector `part`, if there is one, into its place in `out`.
    #[inline(always)]
    pub fn store<const C: usize>(&self, part: usize, out: &mut [T]) -> Option<()> {
        if part >= C {
            return Some(());
        }
        let (corners, weights) = self.corners::<C>(part)?;
        store(self.simd, blend(self.simd, corners, weights), out.get_mut(part * S::F32_LANES..)?)
    }
}

/// The whole number nearest to a float below 2^22, in every lane.
#[inline(always)]
fn whole<S: Simd>(simd: S, value: f32) -> S::f32s {
    let rounder = simd.splat_f32s(ROUNDER);
    simd.sub_f32s(simd.add_f32s(simd.splat_f32s(value), rounder), rounder)
}

#[inline(always)]
fn any<S: Simd>(simd: S, mask: S::m32s) -> bool {
    simd.first_true_m32s(mask) < S::F32_LANES
}

/// Whether any of the values is NaN or has a magnitude above `limit`.
#[inline(always)]
pub(super) fn exceeds<S: Simd, const N: usize>(
    simd: S,
    values: [S::f32s; N],
    limit: f32,
) -> S::m32s {
    // The bits of magnitudes are ordered as the magnitudes are, with NaN last.
    let mut most = simd.splat_i32s(0);
    for value in values {
        let bits = simd.and_u32s(simd.transmute_u32s_f32s(value), simd.splat_u32s(u32::MAX >> 1));
        most = simd.max_i32s(most, simd.transmute_i32s_u32s(bits));
    }
    simd.greater_than_i32s(most, simd.splat_i32s(limit.to_bits() as i32))
}

#[inline(always)]
pub(super) fn blend<S: Simd>(
    simd: S,
    [a, b, c, d]: [S::f32s; 4],
    [right, down]: [S::f32s; 2],
) -> S::f32s {
    lerp(simd, lerp(simd, a, b, right), lerp(simd, c, d, right), down)
}

#[inline(always)]
fn lerp<S: Simd>(simd: S, from: S::f32s, to: S::f32s, share: S::f32s) -> S::f32s {
    simd.add_f32s(from, simd.mul_f32s(simd.sub_f32s(to, from), share))
}

/// The vector of the first `values`.
#[inline(always)]
pub(super) fn vector<S: Simd>(values: impl Iterator<Item = f32>) -> S::f32s {
    let mut vector = S::f32s::zeroed();
    let lanes: &mut [f32] = cast_slice_mut(from_mut(&mut vector));
    lanes.iter_mut().zip(values).for_each(|(to, value)| *to = value);
    vector
}

#[inline(always)]
pub(super) fn store<S: Simd, T: Level>(_: S, vector: S::f32s, out: &mut [T]) -> Option<()> {
    let lanes: &[f32] = cast_slice(from_ref(&vector));
    out.get_mut(..lanes.len())?.iter_mut().zip(lanes).for_each(|(to, &v)| *to = T::nearest(v));
    Some(())
}
