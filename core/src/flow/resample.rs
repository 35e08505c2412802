//! Operations that sample one flow field at the positions of another.
//!
//! A sample is valid only if every pixel that has weight in it is inside the field and valid.

use super::block::{BLOCK, Block, store};
use super::gather::{blend, each_vector, exceeds, load, put, weighed};
use super::runs::{Run, Runs, each_run};
use super::taps::{Moves, Taps};
use super::{Bilinear, Flow, INVALID, Size};
use crate::cpu::Cpu;
use crate::error::{Result, ensure_len};
use crate::index::set_bits;
use pulp::Simd;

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
    ensure_len("values of the output", first.size().values(), out.len())?;
    let planes = out.split_at_mut_checked(out.len() / 2).unwrap_or_default();
    each_run(cpu, Size { channels: 1, ..first.size() }, planes.into(), || Chain::new(first, second))
}

impl Runs<f32, 2> for Chain<'_> {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, run: Run, outs: [&mut [f32]; 2]) -> Option<()> {
        let mut spares = [None; 2];
        let moves = Moves::new(self.first, run, &mut spares);
        let ([us, vs], [step_u, step_v]) = (self.sample(simd, &moves)?, moves.flow);
        for i in 0..BLOCK {
            let (u, v) = (us[i] + step_u.at(i), vs[i] + step_v.at(i));
            let valid = (u.abs() <= f32::MAX) & (v.abs() <= f32::MAX);
            (us[i], vs[i]) = (if valid { u } else { INVALID }, if valid { v } else { INVALID });
        }
        store(outs[0], us);
        store(outs[1], vs);
        Some(())
    }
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
    let work = || (Chain::new(forward, backward), tolerance);
    each_run(cpu, Size { channels: 1, ..forward.size() }, [out], work)
}

impl Runs<u8, 1> for (Chain<'_>, Tolerance) {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, run: Run, [out]: [&mut [u8]; 1]) -> Option<()> {
        let ((chain, tolerance), mut spares) = (self, [None; 2]);
        let moves = Moves::new(chain.first, run, &mut spares);
        let ([back_u, back_v], [u, v]) = (chain.sample(simd, &moves)?, moves.flow);
        let (square, mut agree) = (|u: f32, v: f32| u * u + v * v, [0; BLOCK]);
        for i in 0..BLOCK {
            let motion = square(u.at(i), v.at(i)) + square(back_u[i], back_v[i]);
            let allowed = tolerance.relative * motion + tolerance.absolute;
            let miss = square(u.at(i) + back_u[i], v.at(i) + back_v[i]);
            agree[i] = ((miss <= allowed) & (miss <= f32::MAX)).into();
        }
        store(out, &agree);
        Some(())
    }
}

fn ensure_optical(fields: [&Flow<'_>; 2]) -> Result {
    fields.iter().try_for_each(|flow| ensure_len("channels of the flow", 2, flow.size().channels))
}

/// Samples the second field where the first leads.
struct Chain<'a> {
    first: &'a Flow<'a>,
    second: &'a Flow<'a>,
    taps: Taps,
    samples: [Block; 2],
}

impl<'a> Chain<'a> {
    fn new(first: &'a Flow<'a>, second: &'a Flow<'a>) -> Self {
        Self { first, second, taps: Taps::new(second, 0.0), samples: [[0.0; BLOCK]; 2] }
    }

    /// Both channels. One is not finite wherever the move or that channel makes a sample invalid.
    #[inline(always)]
    fn sample<S: Simd>(&mut self, simd: S, moves: &Moves<'_>) -> Option<&mut [Block; 2]> {
        let (field, [step, _, plane]) = (self.second, self.second.strides());
        let ((any, mut edge), taps) = (self.taps.locate(simd, moves)?, &self.taps);
        let [us, vs] = &mut self.samples;
        if any && (step == 1 || plane == 1) {
            // One load holds either two corners of a channel or both channels of a corner.
            let ([a, b], [c, d]) =
                (field.rows_from(0), field.rows_from(if step == 1 { plane } else { step }));
            each_vector(
                simd,
                [a, b, c, d],
                &taps.starts.0,
                taps.count,
                #[inline(always)]
                |vector, [[a, b], [c, d], [e, f], [g, h]]| {
                    let weights =
                        [load(simd, &taps.right.0, vector)?, load(simd, &taps.down.0, vector)?];
                    let [u, v] = if step == 1 {
                        [[a, b, c, d], [e, f, g, h]]
                    } else {
                        [[a, e, c, g], [b, f, d, h]]
                    };
                    put(simd, us, vector, blend_valid(simd, u, weights, field.limit))?;
                    put(simd, vs, vector, blend_valid(simd, v, weights, field.limit))
                },
            )?;
        } else {
            (*us, *vs) = ([f32::NAN; BLOCK], [f32::NAN; BLOCK]);
            edge |= if any { moves.pixels() } else { 0 };
        }
        for i in set_bits(edge) {
            for (channel, out) in self.samples.iter_mut().enumerate() {
                out[i % BLOCK] = sample_one(field, channel, moves.target(i)).unwrap_or(f32::NAN);
            }
        }
        Some(&mut self.samples)
    }
}

#[inline(always)]
fn blend_valid<S: Simd>(
    simd: S,
    [a, b, c, d]: [S::f32s; 4],
    weights: [S::f32s; 2],
    limit: f32,
) -> S::f32s {
    let [right, down] = weights;
    let d = weighed(simd, weighed(simd, d, right), down);
    let corners = [a, weighed(simd, b, right), weighed(simd, c, down), d];
    let value = blend(simd, corners, weights);
    // Then only values that are not finite are invalid, and they make the blend so.
    if limit == f32::MAX {
        return value;
    }
    simd.select_f32s(exceeds(simd, &corners, limit), simd.splat_f32s(f32::NAN), value)
}

#[inline(always)]
fn sample_one(field: &Flow<'_>, channel: usize, at: Bilinear) -> Option<f32> {
    let corners = at.corners(field, channel)?;
    corners.iter().all(|corner| corner.abs() <= field.limit).then(|| at.blend(corners))
}
