//! Backward warping of an image by a flow field.

use super::block::{each_run, round};
use super::gather::{Run, bytes, floats, grey_floats};
use super::moves::{Moves, Pixels, each_pixel};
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
            1 => grey_floats(run, out),
            2 => floats::<2>(run, out),
            3 => floats::<3>(run, out),
            4 => floats::<4>(run, out),
            _ => return false,
        }
        true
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
