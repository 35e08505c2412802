//! Backward warping of an image by a flow field.

use super::block::{BLOCK, Block, each_run, round, split, store};
use super::moves::{Moves, Pixels, each_pixel};
use super::sample::{FAR, blend};
use super::window::vector;
use super::{Bilinear, Flow, Image, Layout, Size};
use crate::cpu::Cpu;
use crate::error::{Result, ensure, ensure_len};
use crate::memory::Element;
use pulp::Simd;

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Border {
    /// Zeros.
    #[default]
    Zeros,
    /// The nearest pixel.
    Nearest,
}

/// A type of value that [`warp`] interpolates: `f32`, or `u8` rounded to the nearest level.
pub trait Level: Element + Into<f32> {
    /// The value nearest to an interpolated one.
    fn nearest(value: f32) -> Self;

    /// One vector of little-endian values from the front of `values`.
    #[doc(hidden)]
    fn load<S: Simd>(simd: S, values: &[Self::Bytes]) -> Option<S::f32s>;

    /// Samples an interleaved image at the inner positions of a run. Returns whether it has a
    /// kernel for that many channels.
    #[doc(hidden)]
    fn sample_run(channels: usize, run: &Run<'_, Self>, out: &mut [Self]) -> bool;
}

/// Samples `image` at each pixel's position plus its flow: with flow from frame A to frame B, this
/// brings B's image into A. Pixels with invalid flow become 0.
///
/// `out` is dense, as wide and high as `flow`, with the channels and the layout of `image`.
///
/// ```
/// use graflow_core::{Cpu, flow::{Border, Flow, Image, Layout, Size, warp}};
///
/// let image = Image::new(&[10u8, 20], Size::new(2, 1, 1), Layout::Planar)?;
/// let flow = Flow::new(&[0.5, 0.5, 0.0, 0.0], Size::new(2, 1, 2), Layout::Planar)?;
/// let mut out = [0; 2];
/// warp(Cpu::detect(), &image, &flow, Border::Nearest, &mut out)?;
/// assert_eq!(out, [15, 20]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn warp<T: Level>(
    cpu: Cpu<'_>,
    image: &Image<'_, T>,
    flow: &Flow<'_>,
    border: Border,
    out: &mut [T],
) -> Result {
    let size = Size { channels: image.size().channels, ..flow.size() };
    ensure_len("channels of the flow", 2, flow.size().channels)?;
    ensure_len("values of the output", size.values(), out.len())?;
    ensure(image.size().pixels() > 0 || out.is_empty(), "the image to warp is empty")?;
    if image.layout() == Layout::Interleaved {
        return warp_interleaved(cpu, image, flow, border, out);
    }
    out.chunks_mut(size.pixels().max(1)).enumerate().try_for_each(|(channel, plane)| {
        warp_interleaved(cpu, &image.channel(channel)?, flow, border, plane)
    })
}

#[inline(never)]
fn warp_interleaved<T: Level>(
    cpu: Cpu<'_>,
    image: &Image<'_, T>,
    flow: &Flow<'_>,
    border: Border,
    out: &mut [T],
) -> Result {
    let channels = image.size().channels;
    let has_kernels =
        image.strides()[0] == channels && image.is_little_endian() && image.values.len() < 1 << 31;
    each_run(
        cpu,
        Size { channels, ..flow.size() },
        out,
        #[inline(always)]
        |x, y, out| {
            let mut spares = (None, None);
            let step = [flow.run(x, y, 0, &mut spares.0), flow.run(x, y, 1, &mut spares.1)];
            let moves = Moves { x, y, flow: step, limit: flow.limit };
            let smooth = match channels {
                1 => moves.sample_image::<T, 1>(cpu, image, out),
                3 => moves.sample_image::<T, 3>(cpu, image, out),
                4 => moves.sample_image::<T, 4>(cpu, image, out),
                _ => None,
            };
            let left = smooth.unwrap_or_else(
                #[inline(always)]
                || {
                    let mut run = Run::new(image.values, image.strides()[1]);
                    let outer = run.locate(image, &moves);
                    if has_kernels && T::sample_run(channels, &run, out) {
                        outer
                    } else {
                        Pixels::MAX
                    }
                },
            );
            if left != 0 {
                sample_each(image, &moves, border, left, out);
            }
            Ok(())
        },
    )
}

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
    fn new(values: &'a [T::Bytes], row_stride: usize) -> Self {
        let lower = values.get(row_stride..).unwrap_or_default();
        let rows = [values.get(..lower.len()).unwrap_or_default(), lower];
        Self { rows, starts: [0; BLOCK], right: [0.0; BLOCK], down: [0.0; BLOCK] }
    }

    /// Returns the pixels that are [`OUTER`], or none if not one of those has flow.
    #[inline(always)]
    fn locate(&mut self, image: &Image<'_, T>, moves: &Moves<'_>) -> Pixels {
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

impl Level for f32 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn load<S: Simd>(_: S, values: &[[u8; 4]]) -> Option<S::f32s> {
        let bytes = values.get(..S::F32_LANES)?;
        bytemuck::try_pod_read_unaligned(bytes.as_flattened()).ok()
    }

    #[inline(always)]
    fn sample_run(channels: usize, run: &Run<'_, Self>, out: &mut [Self]) -> bool {
        match channels {
            1 => {
                let (mut upper, mut lower) = ([[[0; 4]; 2]; BLOCK], [[[0; 4]; 2]; BLOCK]);
                for i in 0..BLOCK {
                    (upper[i], lower[i]) =
                        run.corners(i).map_or(Default::default(), |[a, b]| (*a, *b));
                }
                let mut values = [0.0; BLOCK];
                for i in 0..BLOCK {
                    let corners = [upper[i][0], upper[i][1], lower[i][0], lower[i][1]];
                    values[i] = blend(corners.map(f32::from_le_bytes), run.right[i], run.down[i]);
                }
                store(out, &values);
            }
            2 => floats::<2>(run, out),
            3 => floats::<3>(run, out),
            4 => floats::<4>(run, out),
            _ => return false,
        }
        true
    }
}

/// One pixel at a time, with its channels in the lanes of a vector of four.
#[inline(always)]
fn floats<const C: usize>(run: &Run<'_, f32>, out: &mut [f32]) {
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

impl Level for u8 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        round(value) as u8
    }

    #[inline(always)]
    fn load<S: Simd>(_: S, values: &[[u8; 1]]) -> Option<S::f32s> {
        let bytes = values.get(..S::F32_LANES)?;
        Some(vector::<S>(bytes.iter().map(|&[byte]| byte.into())))
    }

    #[inline(always)]
    fn sample_run(channels: usize, run: &Run<'_, Self>, out: &mut [Self]) -> bool {
        match channels {
            1 => bytes::<1>(run, out),
            3 => bytes::<3>(run, out),
            4 => bytes::<4>(run, out),
            _ => return false,
        }
        true
    }
}

/// One word holds a corner's channels, and the pixels of the run fill the lanes.
#[inline(always)]
fn bytes<const C: usize>(run: &Run<'_, u8>, out: &mut [u8]) {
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

/// The general case, one pixel at a time.
#[inline(never)]
fn sample_each<T: Level>(
    image: &Image<'_, T>,
    moves: &Moves<'_>,
    border: Border,
    pixels: Pixels,
    out: &mut [T],
) {
    let Moves { x, y, flow: [u, v], limit } = *moves;
    let Size { width, height, channels } = image.size();
    let place = |at: i32, length: usize| match border {
        Border::Zeros => at as usize,
        Border::Nearest => (at.max(0) as usize).min(length.wrapping_sub(1)),
    };
    for i in each_pixel(pixels) {
        let Some(pixel) = out.get_mut(i * channels..(i + 1) * channels) else { return };
        let (u, v) = (u.at(i), v.at(i));
        if !(u.abs() <= limit && v.abs() <= limit) {
            pixel.fill(T::zeroed());
            continue;
        }
        let at = Bilinear::moved((x + i) as i32, y as i32, u, v);
        let [left, right] = [at.x, at.x + 1].map(|x| place(x, width));
        let [upper, lower] = [at.y, at.y + 1].map(|y| place(y, height));
        let start = |x, y| if x < width && y < height { image.offset(x, y, 0) } else { usize::MAX };
        let starts =
            [start(left, upper), start(right, upper), start(left, lower), start(right, lower)];
        for (channel, to) in pixel.iter_mut().enumerate() {
            let values = image.values.get(image.offset(0, 0, channel)..).unwrap_or_default();
            let get =
                |k: usize| values.get(starts[k]).map_or(0.0, |&bytes| image.decode(bytes).into());
            *to = T::nearest(at.blend([get(0), get(1), get(2), get(3)]));
        }
    }
}
