//! Sampling an image where flow is rough, with loads for each pixel.

use super::block::{BLOCK, Block, split, store};
use super::moves::{Moves, Pixels};
use super::sample::{FAR, blend};
use super::{Image, Level};
use crate::memory::Element;

/// The start of a pixel that has no flow, or is sampled at or beyond the image's edge. Reading
/// there fails, so a kernel gives it zeros.
const OUTER: u32 = u32::MAX;

/// Where the pixels of one run sample an image.
#[doc(hidden)]
#[derive(Debug)]
pub struct Run<'a, T: Element> {
    /// The image from its first row and from its second, equally long, so one check covers both.
    rows: [&'a [T::Bytes]; 2],
    /// The offset of each upper left corner.
    starts: Block<u32>,
    right: Block,
    down: Block,
}

impl<'a, T: Element> Run<'a, T> {
    /// The most values that a kernel reads from a corner onwards.
    const REACH: usize = 8;

    #[inline(always)]
    pub(super) fn new(values: &'a [T::Bytes], row_stride: usize) -> Self {
        let lower = values.get(row_stride..).unwrap_or_default();
        let rows = [values.get(..lower.len()).unwrap_or_default(), lower];
        Self { rows, starts: [0; BLOCK], right: [0.0; BLOCK], down: [0.0; BLOCK] }
    }

    /// Returns the pixels that are [`OUTER`], or none if not one of those has flow.
    #[inline(always)]
    pub(super) fn locate(&mut self, image: &Image<'_, T>, moves: &Moves<'_>) -> Pixels {
        let Moves { x, y, flow: [u, v], limit } = *moves;
        let [step, row_stride, _] = image.strides().map(|stride| stride as i32);
        let [right, bottom] = [image.size().width, image.size().height].map(|n| n as i32 - 1);
        let last = self.rows[0].len() as i32 - Self::REACH as i32;
        // The bits of magnitudes are ordered as the magnitudes are, with NaN last.
        let [near, valid] = [limit.min(FAR), limit].map(|bound| bound.to_bits() as i32);
        let mut least_outer = u32::MAX;
        for i in 0..BLOCK {
            let ((dx, across), (dy, down)) = (split(u.at(i)), split(v.at(i)));
            let (left, top) =
                (dx.wrapping_add(x as i32).wrapping_add(i as i32), dy.wrapping_add(y as i32));
            let start = top.wrapping_mul(row_stride).wrapping_add(left.wrapping_mul(step));
            let longest = u.at(i).abs().to_bits().max(v.at(i).abs().to_bits());
            let inside = ((left | top) >= 0) & (left < right) & (top < bottom) & (start <= last);
            let outer = if inside & (longest as i32 <= near) { 0 } else { OUTER };
            self.starts[i] = start as u32 | outer;
            self.right[i] = f32::from_bits(across.to_bits() & !outer);
            self.down[i] = f32::from_bits(down.to_bits() & !outer);
            least_outer = least_outer.min(longest | !outer);
        }
        if least_outer > valid as u32 {
            return 0;
        }
        (0..BLOCK).fold(0, |outer, i| outer | Pixels::from(self.starts[i] == OUTER) << i)
    }

    /// `N` values from the upper and from the lower left corner of pixel `i` onwards.
    #[inline(always)]
    fn corners<const N: usize>(&self, i: usize) -> Option<[&'a [T::Bytes; N]; 2]> {
        let start = *self.starts.get(i)? as usize;
        let range = start..start.checked_add(N)?;
        let lower = self.rows[1].get(..self.rows[0].len())?;
        Some([self.rows[0].get(range.clone())?.first_chunk()?, lower.get(range)?.first_chunk()?])
    }
}

/// The pixels of the run fill the lanes.
#[inline(always)]
pub(super) fn grey_floats(run: &Run<'_, f32>, out: &mut [f32]) {
    let (mut upper, mut lower) = ([[[0; 4]; 2]; BLOCK], [[[0; 4]; 2]; BLOCK]);
    for i in 0..BLOCK {
        (upper[i], lower[i]) = run.corners(i).map_or(Default::default(), |[a, b]| (*a, *b));
    }
    let mut values = [0.0; BLOCK];
    for i in 0..BLOCK {
        let corners = [upper[i][0], upper[i][1], lower[i][0], lower[i][1]];
        values[i] = blend(corners.map(f32::from_le_bytes), run.right[i], run.down[i]);
    }
    store(out, &values);
}

/// One pixel at a time, with its channels in the lanes of a vector of four.
#[inline(always)]
pub(super) fn floats<const C: usize>(run: &Run<'_, f32>, out: &mut [f32]) {
    store_pixels::<f32, C>(
        out,
        #[inline(always)]
        |i| {
            let Some([a, b]) = run.corners::<8>(i) else { return [0.0; 4] };
            let (right, down, mut lanes) = (run.right[i % BLOCK], run.down[i % BLOCK], [0.0; 4]);
            for (c, lane) in lanes.iter_mut().enumerate() {
                *lane =
                    blend([a[c], a[c + C], b[c], b[c + C]].map(f32::from_le_bytes), right, down);
            }
            lanes
        },
    );
}

/// Stores the first `C` lanes of each pixel. Where there is room it stores all four in one
/// instruction, and the next pixel overwrites the excess.
#[inline(always)]
fn store_pixels<T: Copy, const C: usize>(out: &mut [T], pixel: impl Fn(usize) -> [T; 4]) {
    let (count, mut i) = ((out.len() / C).min(BLOCK), 0);
    while let Some(to) = out.get_mut(i * C..).and_then(<[T]>::first_chunk_mut).filter(|_| i < count)
    {
        (*to, i) = (pixel(i), i + 1);
    }
    for (i, to) in out.as_chunks_mut::<C>().0.iter_mut().enumerate().skip(i) {
        to.iter_mut().zip(pixel(i)).for_each(|(to, lane)| *to = lane);
    }
}

/// One word holds a corner's channels, and the pixels of the run fill the lanes.
#[inline(always)]
pub(super) fn bytes<const C: usize>(run: &Run<'_, u8>, out: &mut [u8]) {
    let [mut a, mut b, mut c, mut d] = [[0u32; BLOCK]; 4];
    for i in 0..BLOCK {
        if let Some([upper, lower]) = run.corners::<8>(i) {
            let word = |row: &[[u8; 1]; 8], at: usize| {
                row.as_flattened()
                    .get(at..)
                    .and_then(<[u8]>::first_chunk)
                    .map_or(0, |&word| u32::from_le_bytes(word))
            };
            (a[i], b[i], c[i], d[i]) =
                (word(upper, 0), word(upper, C), word(lower, 0), word(lower, C));
        }
    }
    let mut pixels = [0u32; BLOCK];
    for i in 0..BLOCK {
        let words = [a[i], b[i], c[i], d[i]];
        for shift in (0..C).map(|channel| 8 * channel) {
            let corners = words.map(|word| (word >> shift & 255) as i32 as f32);
            pixels[i] |= u32::from(u8::nearest(blend(corners, run.right[i], run.down[i]))) << shift;
        }
    }
    store_pixels::<u8, C>(out, |i| pixels[i % BLOCK].to_le_bytes());
}
