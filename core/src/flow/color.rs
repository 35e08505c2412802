//! The Middlebury colour wheel.

use super::block::{BLOCK, Block, split, square_roots};
use super::runs::{Run, Runs, each_band, each_run};
use super::{Flow, Size};
use crate::cpu::Cpu;
use crate::error::{Result, ensure};
use core::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};
use pulp::Simd;

const HUES: usize = 55;

/// The hues from red round to red, with red in the low byte. The rest of the table repeats the
/// first, so that any six bits are an index.
const WHEEL: [u32; 64] = {
    // The steps of each ramp, the channel that stays full and the one that rises or falls.
    let ramps = [(15, 0, 1), (6, 1, 0), (4, 1, 2), (11, 2, 1), (13, 2, 0), (6, 0, 2)];
    let (mut wheel, mut hue, mut ramp, mut step) = ([255; 64], 0, 0, 0);
    while hue < HUES {
        let (steps, full, moving) = ramps[ramp];
        let level = if ramp % 2 == 0 { 255 * step / steps } else { 255 - 255 * step / steps };
        wheel[hue] = 255 << (8 * full) | level << (8 * moving);
        (ramp, step) = if step + 1 == steps { (ramp + 1, 0) } else { (ramp, step + 1) };
        hue += 1;
    }
    wheel
};

/// Paints the first two channels of `flow` into `rgb`, three bytes a pixel: direction as hue and
/// length as saturation. Invalid pixels are black.
///
/// Flow of length `max_length` is fully saturated, and longer flow is darkened. Give one value for
/// all frames of a video, or `None` for this field's longest. Returns the length used.
pub fn color_wheel(
    cpu: Cpu<'_>,
    flow: &Flow<'_>,
    max_length: Option<f32>,
    rgb: &mut [u8],
) -> Result<f32> {
    let size = flow.size();
    ensure(size.channels >= 2, "the colour wheel needs flow of at least two channels")?;
    let max_length = max_length.map_or_else(|| longest(cpu, flow), Ok)?;
    ensure(max_length >= 0.0, "the length for full saturation must not be negative")?;
    let wheel = || Wheel { cpu, flow, scale: max_length + 1e-5 };
    each_run(cpu, Size { channels: 3, ..size }, [rgb], wheel).map(|()| max_length)
}

struct Wheel<'a> {
    cpu: Cpu<'a>,
    flow: &'a Flow<'a>,
    scale: f32,
}

impl Runs<u8, 1> for Wheel<'_> {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, _: S, run: Run, [out]: [&mut [u8]; 1]) -> Option<()> {
        let (u, v) =
            (self.flow.marked_block(run.x, run.y, 0, f32::NAN), self.flow.block(run.x, run.y, 1));
        paint(self.cpu, &u, &v, self.scale, out);
        Some(())
    }
}

fn longest(cpu: Cpu<'_>, flow: &Flow<'_>) -> Result<f32> {
    let squares = each_band(
        cpu,
        flow.size(),
        #[inline(always)]
        |rows| {
            let (flow, mut squares) = (flow.band(rows, flow.rows_adjoin())?, [0.0; BLOCK]);
            for (x, y, _) in flow.size().blocks() {
                let (u, v) = (flow.marked_block(x, y, 0, f32::NAN), flow.block(x, y, 1));
                for i in 0..BLOCK {
                    let square = u[i] * u[i] + v[i] * v[i];
                    squares[i] = if square > squares[i] { square } else { squares[i] };
                }
            }
            Ok(squares.into_iter().fold(0.0, f32::max))
        },
    )?;
    Ok(libm::sqrtf(squares.into_iter().fold(0.0, f32::max)))
}

#[inline(always)]
fn paint(cpu: Cpu<'_>, u: &Block, v: &Block, scale: f32, out: &mut [u8]) {
    let (mut lengths, mut hues, mut shares) = ([0.0; BLOCK], [0; BLOCK], [0.0; BLOCK]);
    for i in 0..BLOCK {
        lengths[i] = u[i] * u[i] + v[i] * v[i];
        let turn = (angle(-v[i], -u[i]) * FRAC_1_PI + 1.0) * 0.5;
        (hues[i], shares[i]) = split(turn * (HUES - 1) as f32);
    }
    square_roots(cpu, &mut lengths);
    let (mut colors, mut next) = ([0; BLOCK], [0; BLOCK]);
    for i in 0..BLOCK {
        (colors[i], next[i]) =
            (WHEEL[hues[i] as usize & 63], WHEEL[hues[i].wrapping_add(1) as usize & 63]);
    }
    for i in 0..BLOCK {
        let length = lengths[i] / scale;
        let level = |shift: u32| {
            let [from, to] = [colors[i], next[i]].map(|color| (color >> shift & 255) as i32 as f32);
            let hue = from + (to - from) * shares[i];
            let level = if length <= 1.0 { 255.0 - length * (255.0 - hue) } else { 0.75 * hue };
            (split(level).0 as u32 & 255) << shift
        };
        colors[i] = if u[i].is_nan() { 0 } else { level(0) | level(8) | level(16) };
    }
    for (pixel, color) in out.as_chunks_mut().0.iter_mut().zip(&colors) {
        let [red, green, blue, _] = color.to_le_bytes();
        *pixel = [red, green, blue];
    }
}

/// `atan2(y, x)` to 2e-6, with no branch.
#[inline(always)]
fn angle(y: f32, x: f32) -> f32 {
    // A minimax fit of atan(t) / t in t squared, for t from 0 to 1.
    const FIT: [f32; 6] =
        [-0.011_721_2, 0.052_653_32, -0.116_432_87, 0.193_543_46, -0.332_623_47, 0.999_977_26];
    let steep = y.abs() > x.abs();
    let (short, long) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let ratio = if long > 0.0 { short / long } else { 0.0 };
    let octant = ratio * FIT.into_iter().fold(0.0, |sum, term| sum * (ratio * ratio) + term);
    let quadrant = if steep { FRAC_PI_2 - octant } else { octant };
    (if x.is_sign_negative() { PI - quadrant } else { quadrant }).copysign(y)
}
