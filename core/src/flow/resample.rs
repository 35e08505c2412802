//! Operations that sample one flow field at the positions of another.
//!
//! A sample is valid only if every pixel that has weight in it is inside the field and valid.

use super::block::{BLOCK, Block, Spare, each_run, spread_invalid, store};
use super::moves::{Moves, each_pixel};
use super::sample::lerp;
use super::taps::{OUTSIDE, Taps};
use super::{Bilinear, Flow, Size};
use crate::cpu::Cpu;
use crate::error::{Result, ensure, ensure_len};
use crate::memory::Access;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    let size = Size { channels: 1, ..first.size() };
    fill_planes(cpu, first.size(), out, |channel, plane, gaps| {
        each_run(
            cpu,
            size,
            plane,
            #[inline(always)]
            |x, y, out| {
                let mut spares = [None; 2];
                let moves = moves(first, x, y, &mut spares);
                let [mut sum] = sample(cpu, second, [channel], &moves, out.len());
                let step = *moves.flow.at(channel)?;
                sum.iter_mut().enumerate().for_each(|(i, sum)| *sum += step.at(i));
                store(out, &sum);
                gaps.note(out);
                Ok(())
            },
        )
    })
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
    ensure_addressable(flow)?;
    fill_planes(cpu, new, out, |channel, plane, gaps| {
        let source = flow.channel(channel)?;
        let ratio = [width as f32 / old.width as f32, height as f32 / old.height as f32];
        let scale = ratio.get(channel).copied().filter(|_| old.channels == 2).unwrap_or(1.0);
        cpu.split_rows(plane, width, new.pixels().saturating_mul(4), |first, rows| {
            cpu.vectorize(
                #[inline(always)]
                || resize_rows(&source, new, scale, (first, rows), gaps),
            )
        })
    })
}

/// Works down strips of columns, so that a strip's taps and each sampled row serve many new rows.
#[inline(always)]
fn resize_rows(
    flow: &Flow<'_>,
    new: Size,
    scale: f32,
    (first, rows): (usize, &mut [f32]),
    gaps: &Gaps,
) -> Result {
    const BAND: usize = BLOCK / 2;
    let old = flow.size();
    let source = |position: usize, old: usize, new: usize| {
        let centre = (position as i32 as f32 + 0.5) * (old as f32 / new as f32) - 0.5;
        centre.max(0.0).min(old as f32 - 1.0)
    };
    for (band, rows) in rows.chunks_mut((BAND * new.width).max(1)).enumerate() {
        let mut heights = [(0, 0.0); BAND];
        for (y, height) in heights.iter_mut().enumerate() {
            let at = Bilinear::at(0.0, source(first + band * BAND + y, old.height, new.height));
            *height = (at.y as u32, at.down);
        }
        for (x, _, count) in (Size { height: 1, ..new }).blocks() {
            let taps = Taps::new(flow, |i| Bilinear::at(source(x + i, old.width, new.width), 0.0));
            // Even rows are kept in one place and odd rows in the other.
            let (mut kept, mut lines) = ([usize::MAX; 2], [[0.0; BLOCK]; 2]);
            for (y, row) in rows.chunks_mut(new.width.max(1)).enumerate() {
                let (top, down) = heights[y % BAND];
                let [upper, lower] = [top as usize, top as usize + usize::from(down > 0.0)];
                for y in [upper, lower] {
                    if core::mem::replace(&mut kept[y % 2], y) != y {
                        lines[y % 2] = taps.line(flow, flow.offset(0, y, 0), &taps.upper);
                    }
                }
                let (upper, lower) = (&lines[upper % 2], &lines[lower % 2]);
                let mut values = [0.0; BLOCK];
                for i in 0..BLOCK {
                    values[i] = lerp(upper[i], lower[i], down) * scale;
                }
                store(row.at_mut(x..x + count)?, &values);
                gaps.note(&values);
            }
        }
    }
    Ok(())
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
            let mut spares = [None; 2];
            let moves = moves(forward, x, y, &mut spares);
            let ([back_u, back_v], [u, v]) =
                (sample(cpu, backward, [0, 1], &moves, out.len()), moves.flow);
            let (square, mut agree) = (|u: f32, v: f32| u * u + v * v, [0; BLOCK]);
            for i in 0..BLOCK {
                let motion = square(u.at(i), v.at(i)) + square(back_u[i], back_v[i]);
                let allowed = tolerance.relative * motion + tolerance.absolute;
                agree[i] = (square(u.at(i) + back_u[i], v.at(i) + back_v[i]) <= allowed).into();
            }
            store(out, &agree);
            Ok(())
        },
    )
}

fn ensure_optical(fields: [&Flow<'_>; 2]) -> Result {
    ensure_addressable(fields[1])?;
    fields.iter().try_for_each(|flow| ensure_len("channels of the flow", 2, flow.size().channels))
}

fn ensure_addressable(flow: &Flow<'_>) -> Result {
    ensure(flow.values.len() < OUTSIDE as usize, "flow to sample must have fewer than 2^31 values")
}

/// The run of `flow` that starts at (`x`, `y`).
#[inline(always)]
fn moves<'a>(flow: &'a Flow<'_>, x: usize, y: usize, [u, v]: &'a mut [Spare; 2]) -> Moves<'a> {
    Moves { x, y, flow: [flow.run(x, y, 0, u), flow.run(x, y, 1, v)], limit: flow.limit }
}

/// Channels of `field` where the first `count` pixels of a run move to. Each is NaN wherever the
/// move or that channel makes the sample invalid.
#[inline(always)]
fn sample<const N: usize>(
    cpu: Cpu<'_>,
    field: &Flow<'_>,
    channels: [usize; N],
    moves: &Moves<'_>,
    count: usize,
) -> [Block; N] {
    let (mut samples, mut taps) = ([[0.0; BLOCK]; N], None);
    for (out, channel) in samples.iter_mut().zip(channels) {
        if taps.is_none()
            && let Some(live) = out.get_mut(..count)
            && let Some(left) = moves.sample_field(cpu, field, channel, live)
        {
            for i in each_pixel(left).take_while(|&i| i < count) {
                out[i % BLOCK] = sample_one(field, channel, moves.target(i)).unwrap_or(f32::NAN);
            }
        } else {
            let taps = taps.get_or_insert_with(
                #[inline(always)]
                || {
                    Taps::new(
                        field,
                        #[inline(always)]
                        |i| moves.target(i),
                    )
                },
            );
            *out = taps.sample(field, channel);
        }
    }
    samples
}

#[inline(always)]
fn sample_one(field: &Flow<'_>, channel: usize, at: Bilinear) -> Option<f32> {
    let corners = at.corners(field, channel)?;
    corners.iter().all(|corner| corner.abs() <= field.limit).then(|| at.blend(corners))
}

/// Whether any value that was written is not finite.
#[derive(Default)]
struct Gaps(AtomicBool);

impl Gaps {
    #[inline(always)]
    fn note(&self, values: &[f32]) {
        // The bits of magnitudes are ordered as the magnitudes are, with NaN last.
        let greatest = || values.iter().fold(0, |most, value| value.abs().to_bits().max(most));
        if !self.0.load(Relaxed) && greatest() > f32::MAX.to_bits() {
            self.0.store(true, Relaxed);
        }
    }
}

/// Calls `fill(channel, plane, gaps)`, then makes a pixel invalid in all planes if it is in any.
fn fill_planes(
    cpu: Cpu<'_>,
    size: Size,
    out: &mut [f32],
    fill: impl Fn(usize, &mut [f32], &Gaps) -> Result,
) -> Result {
    ensure_len("values of the output", size.values(), out.len())?;
    let gaps = Gaps::default();
    for (channel, plane) in out.chunks_mut(size.pixels().max(1)).enumerate() {
        fill(channel, plane, &gaps)?;
    }
    if gaps.0.into_inner() {
        cpu.vectorize(
            #[inline(always)]
            || spread_invalid(out, size.pixels(), f32::MAX),
        );
    }
    Ok(())
}
