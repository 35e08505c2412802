//! Operations that sample one flow field at the positions of another.
//!
//! A sample is valid only if every pixel that has weight in it is inside the field and valid.

use super::block::{BLOCK, Block, each_run, spread_invalid, store};
use super::sample::blend;
use super::{Bilinear, Flow, Size};
use crate::cpu::Cpu;
use crate::error::{Result, ensure, ensure_len};
use crate::memory::Access;

/// Chains flow from frame A to B with flow from B to C, into planar flow from A to C.
///
/// ```
/// use graflow_core::{Cpu, flow::{Flow, INVALID, Layout, Size, compose}};
///
/// let step = Flow::new(&[1.0, 1.0, 0.0, 0.0], Size::new(2, 1, 2), Layout::Planar)?;
/// let mut both = [0.0; 4];
/// compose(Cpu::detect(), &step, &step, &mut both)?;
/// assert_eq!(both, [2.0, INVALID, 0.0, INVALID]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn compose(cpu: Cpu<'_>, first: &Flow<'_>, second: &Flow<'_>, out: &mut [f32]) -> Result {
    ensure_optical([first, second])?;
    fill_field(
        cpu,
        first.size(),
        out,
        #[inline(always)]
        |x, y, channel| {
            let step = optical_block(first, x, y)?;
            let mut sum = Taps::moved(second, x, y, &step).sample(second, channel);
            sum.iter_mut().zip(step.at(channel)?).for_each(|(sum, step)| *sum += step);
            Ok(sum)
        },
    )
}

/// Resamples `flow` to planar flow of `width` by `height`, with pixel centres placed as OpenCV's
/// `resize` and PyTorch's `interpolate` place them.
///
/// Two channels are optical flow, which is scaled to the new pixels. Other values are not.
pub fn resize(
    cpu: Cpu<'_>,
    flow: &Flow<'_>,
    width: usize,
    height: usize,
    out: &mut [f32],
) -> Result {
    let (old, new) = (flow.size(), Size { width, height, ..flow.size() });
    new.check()?;
    ensure(old.pixels() > 0 || new.pixels() == 0, "the flow to resize is empty")?;
    let axes =
        [(old.width, width), (old.height, height)].map(|(old, new)| (old as f32, new as f32));
    let source = |position: usize, (old, new): (f32, f32)| {
        ((position as i32 as f32 + 0.5) * (old / new) - 0.5).max(0.0).min(old - 1.0)
    };
    fill_field(
        cpu,
        new,
        out,
        #[inline(always)]
        |x, y, channel| {
            let row = source(y, axes[1]);
            let taps = Taps::new(flow, |i| Bilinear::at(source(x + i, axes[0]), row));
            let axis = axes.get(channel).filter(|_| old.channels == 2);
            let scale = axis.map_or(1.0, |(old, new)| new / old);
            let mut values = taps.sample(flow, channel);
            values.iter_mut().for_each(|value| *value *= scale);
            Ok(values)
        },
    )
}

/// How far forward and backward flow may disagree: the squared length of their sum may reach
/// `relative` times the sum of their squared lengths, plus `absolute`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The share that grows with the motion.
    pub relative: f32,
    /// In square pixels.
    pub absolute: f32,
}

impl Tolerance {
    /// The values of Sundaram, Brox and Keutzer (2010).
    pub const USUAL: Self = Self { relative: 0.01, absolute: 0.5 };
}

/// Writes 1 for each pixel that `forward` and then `backward` bring back to itself, and 0 for one
/// that is occluded, leaves the picture or has no flow.
pub fn consistency(
    cpu: Cpu<'_>,
    forward: &Flow<'_>,
    backward: &Flow<'_>,
    tolerance: Tolerance,
    out: &mut [u8],
) -> Result {
    ensure_optical([forward, backward])?;
    each_run(
        cpu,
        Size { channels: 1, ..forward.size() },
        out,
        #[inline(always)]
        |x, y, out| {
            let step = optical_block(forward, x, y)?;
            let (taps, [u, v]) = (Taps::moved(backward, x, y, &step), &step);
            let (back_u, back_v) = (taps.sample(backward, 0), taps.sample(backward, 1));
            let (square, mut agree) = (|u: f32, v: f32| u * u + v * v, [0; BLOCK]);
            for i in 0..BLOCK {
                let motion = square(u[i], v[i]) + square(back_u[i], back_v[i]);
                let allowed = tolerance.relative * motion + tolerance.absolute;
                agree[i] = (square(u[i] + back_u[i], v[i] + back_v[i]) <= allowed).into();
            }
            store(out, &agree);
            Ok(())
        },
    )
}

fn ensure_optical(fields: [&Flow<'_>; 2]) -> Result {
    fields.iter().try_for_each(|flow| ensure_len("channels of the flow", 2, flow.size().channels))
}

/// Both channels of a run. The first is NaN at an invalid pixel, which puts it outside any field.
#[inline(always)]
fn optical_block(flow: &Flow<'_>, x: usize, y: usize) -> Result<[Block; 2]> {
    Ok([flow.marked_block(x, y, 0, f32::NAN)?, flow.block(x, y, 1)?])
}

/// Fills planes from `run(x, y, channel)`, then makes a pixel invalid in all if it is in any.
#[inline(always)]
fn fill_field(
    cpu: Cpu<'_>,
    size: Size,
    out: &mut [f32],
    run: impl Fn(usize, usize, usize) -> Result<Block> + Sync,
) -> Result {
    ensure_len("values of the output", size.values(), out.len())?;
    for (channel, plane) in out.chunks_mut(size.pixels().max(1)).enumerate() {
        each_run(
            cpu,
            Size { channels: 1, ..size },
            plane,
            #[inline(always)]
            |x, y, out| run(x, y, channel).map(|values| store(out, &values)),
        )?;
    }
    spread_invalid(out, size.pixels(), f32::MAX);
    Ok(())
}

/// Where the pixels of one run sample a field.
struct Taps {
    /// The offset of each upper left corner, or `usize::MAX` outside the field.
    starts: Block<usize>,
    right: Block,
    down: Block,
}

impl Taps {
    #[inline(always)]
    fn new(flow: &Flow<'_>, position: impl Fn(usize) -> Bilinear) -> Self {
        let mut taps = Self { starts: [0; BLOCK], right: [0.0; BLOCK], down: [0.0; BLOCK] };
        for i in 0..BLOCK {
            let at = position(i);
            let start = flow.offset(at.x as u32 as usize, at.y as u32 as usize, 0);
            taps.starts[i] = if at.is_inside(flow.size()) { start } else { usize::MAX };
            (taps.right[i], taps.down[i]) = (at.right, at.down);
        }
        taps
    }

    #[inline(always)]
    fn moved(flow: &Flow<'_>, x: usize, y: usize, [u, v]: &[Block; 2]) -> Self {
        Self::new(
            flow,
            #[inline(always)]
            |i| Bilinear::moved((x + i) as i32, y as i32, u[i % BLOCK], v[i % BLOCK]),
        )
    }

    /// One channel, with NaN wherever that channel makes the sample invalid.
    #[inline(always)]
    fn sample(&self, flow: &Flow<'_>, channel: usize) -> Block {
        let [step, row_stride, _] = flow.strides();
        let values = flow.values.get(flow.offset(0, 0, channel)..).unwrap_or_default();
        let (mut corners, mut samples) = ([[0.0; BLOCK]; 4], [0.0; BLOCK]);
        for (i, &start) in self.starts.iter().enumerate() {
            let right = if self.right[i] > 0.0 { step } else { 0 };
            let down = if self.down[i] > 0.0 { row_stride } else { 0 };
            let rest = values.get(start..).unwrap_or_default();
            for (corner, offset) in
                corners.iter_mut().zip([0, right, down, down.wrapping_add(right)])
            {
                corner[i] = rest.get(offset).map_or(f32::NAN, |&bytes| flow.decode(bytes));
            }
        }
        for (i, sample) in samples.iter_mut().enumerate() {
            let corners = [corners[0][i], corners[1][i], corners[2][i], corners[3][i]];
            let valid = corners.iter().fold(true, |all, value| all & (value.abs() <= flow.limit));
            *sample = if valid { blend(corners, self.right[i], self.down[i]) } else { f32::NAN };
        }
        samples
    }
}
