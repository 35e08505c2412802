//! Points, the nodes that move them, and how much.

use super::mesh::{is_positive, least, squared_distance};
use crate::Cpu;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::elementwise::math::exp;
use crate::memory::Access;

/// An unused place in a list of nodes. Its bits are those of -1.
pub const NONE: u32 = u32::MAX;

/// The most anchors that a point of a [`Skin`] has.
pub const MAX_ANCHORS: usize = 8;

/// Points that follow a few nodes each, which are called their anchors.
#[derive(Clone, Copy, Debug)]
pub struct Skin<'a> {
    /// Where each point is at rest.
    pub points: &'a [[f32; 3]],
    /// `per_point` nodes for each point. Any may be [`NONE`].
    pub anchors: &'a [u32],
    /// The weight of each anchor. Those of a point should sum to 1.
    pub weights: &'a [f32],
    /// From 1 to [`MAX_ANCHORS`].
    pub per_point: usize,
}

impl Skin<'_> {
    pub(super) fn check(&self) -> Result {
        let per_point = self.per_point;
        ensure((1..=MAX_ANCHORS).contains(&per_point), "anchors per point must be from 1 to 8")?;
        ensure_len("anchors", self.points.len().saturating_mul(per_point), self.anchors.len())?;
        ensure_len("anchor weights", self.anchors.len(), self.weights.len())
    }
}

#[cold]
pub(super) fn bad_anchor(anchor: u32, nodes: usize, point: usize) -> Error {
    Error::out_of_range("anchor", anchor as i32, nodes).at(Place::Row(point))
}

/// Turns squared distances into Gaussian weights that sum to 1. An infinite one gets 0.
#[inline(always)]
pub(super) fn gaussian(squares: &mut [f32], sigma: f32) {
    let nearest = squares.iter().fold(f32::MAX, |nearest, &square| least(square, nearest));
    let scale = 0.5 / (sigma * sigma);
    for square in squares.iter_mut() {
        // Cut off short of the subnormal numbers, which are slow.
        let power = (nearest - *square) * scale;
        let weight = exp(if power > -60.0 { power } else { -60.0 });
        *square = if power > -60.0 { weight } else { 0.0 };
    }
    let sum: f32 = squares.iter().sum();
    let share = if sum > 0.0 { 1.0 / sum } else { 0.0 };
    squares.iter_mut().for_each(|weight| *weight *= share);
}

/// Weighs each point's `per_point` anchors by the softmax of `-distance² / (2 sigma²)`, with
/// straight-line distances. UNFaceFlow uses a `sigma` of 0.075.
///
/// ```
/// use graflow_core::{Cpu, deform::{NONE, softmax_weights}};
///
/// let nodes = [[-0.1, 0.0, 1.0], [0.1, 0.0, 1.0]];
/// let mut weights = [0.0; 3];
/// softmax_weights(Cpu::detect(), &[[0.0, 0.0, 1.0]], &[0, 1, NONE], 3, &nodes, 0.075, &mut weights)?;
/// assert_eq!(weights, [0.5, 0.5, 0.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn softmax_weights(
    cpu: Cpu<'_>,
    points: &[[f32; 3]],
    anchors: &[u32],
    per_point: usize,
    nodes: &[[f32; 3]],
    sigma: f32,
    weights: &mut [f32],
) -> Result {
    Skin { points, anchors, weights, per_point }.check()?;
    ensure(sigma > 1e-9 && is_positive(sigma * sigma), "sigma must be above 0")?;
    cpu.split_rows(weights, per_point, anchors.len().saturating_mul(20), |first, weights| {
        cpu.vectorize(
            #[inline(always)]
            || {
                for row in 0..weights.len().checked_div(per_point).unwrap_or(0) {
                    let (point, anchors) =
                        (points.at(first + row)?, anchors.row(first + row, per_point)?);
                    let mut squares = [f32::INFINITY; MAX_ANCHORS];
                    for (square, &anchor) in squares.iter_mut().zip(anchors) {
                        match nodes.get(anchor as usize) {
                            Some(node) => *square = squared_distance(point, node),
                            None if anchor == NONE => {}
                            None => return Err(bad_anchor(anchor, nodes.len(), first + row)),
                        }
                    }
                    gaussian(&mut squares, sigma);
                    crate::memory::copy(
                        weights.row_mut(row, per_point)?,
                        squares.at(..per_point)?,
                    )?;
                }
                Ok(())
            },
        )
    })
}
