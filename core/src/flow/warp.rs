//! Backward warping of an image by a flow field.

use super::block::round;
use super::pixels::{by_pixels, by_words};
use super::runs::{Run, Runs, each_run};
use super::taps::{Moves, Pixels, Taps};
use super::{Bilinear, Flow, Image, Layout, Size};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Result, ensure, ensure_len};
use crate::index::set_bits;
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
}

impl Level for f32 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }
}

impl Level for u8 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        round(value) as u8
    }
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
    let packed = if image.strides()[0] == channels { size_of::<T>() * channels } else { 0 };
    let margin = if border == Border::Zeros { 1.0 } else { f32::INFINITY };
    let work = || Warp { image, flow, border, packed, taps: Taps::new(image, margin) };
    each_run(cpu, Size { channels, ..flow.size() }, [out], work)
}

struct Warp<'a, T: Level> {
    image: &'a Image<'a, T>,
    flow: &'a Flow<'a>,
    border: Border,
    /// The bytes of a pixel if the next follows it directly, or else 0.
    packed: usize,
    taps: Taps,
}

impl<T: Level> Runs<T, 1> for Warp<'_, T> {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, run: Run, [out]: [&mut [T]; 1]) -> Option<()> {
        let (image, mut spares) = (self.image, [None; 2]);
        let moves = Moves::new(self.flow, run, &mut spares);
        let ((any, edge), taps) = (self.taps.locate(simd, &moves)?, &self.taps);
        match (size_of::<T>(), self.packed) {
            _ if !any => out.fill(T::zeroed()),
            (1, 1) => by_words::<S, T, 1>(simd, image, taps, out)?,
            (1, 2) if !SMALL => by_words::<S, T, 2>(simd, image, taps, out)?,
            (1, 3) if !SMALL => by_words::<S, T, 3>(simd, image, taps, out)?,
            (size, 4) if size == 4 || !SMALL => by_words::<S, T, 4>(simd, image, taps, out)?,
            _ => by_pixels(simd, image, taps, out)?,
        }
        if edge != 0 {
            sample_each(image, &moves, self.border, edge, out);
        }
        Some(())
    }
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
    let Moves { run: Run { x, y, .. }, flow: [u, v], limit } = *moves;
    let Size { width, height, channels } = image.size();
    let place = |at: i32, length: usize| match border {
        Border::Zeros => at as usize,
        Border::Nearest => (at.max(0) as usize).min(length.wrapping_sub(1)),
    };
    for i in set_bits(pixels) {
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
