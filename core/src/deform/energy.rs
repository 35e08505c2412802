//! The residuals of matches and edges, with their derivatives.

use super::skin::MAX_ANCHORS;
use super::system::{Jacobian, Rows};
use super::terms::{Term, Terms};
use super::{Match, Motion, Problem, SolveOptions};
use crate::error::Result;
use crate::index::heap_sort;
use crate::memory::Access;
use glam::Vec3;

/// How many matches the median error is taken from.
pub(super) const SAMPLES: usize = 255;

/// A point nearer than this to the camera's plane has no usable projection.
const NEAR: f32 = 1e-4;

/// A problem at one estimate of its motions.
pub(super) struct Energy<'a> {
    pub problem: &'a Problem<'a>,
    pub options: &'a SolveOptions,
    pub terms: &'a Terms<'a>,
    pub motions: &'a [Motion],
}

/// How far a moved point is from its match.
struct Miss {
    moved: Vec3,
    /// In pixels across, pixels down and metres of depth.
    residuals: [f32; 3],
    /// The squared miss in metres across the line of sight, and in all.
    sideways: f32,
    whole: f32,
}

/// Sets the derivatives of `gradient . q` for three gradients, where `q` is a point at `arm` from a
/// node. The padding stays as it is.
#[inline(always)]
fn derive(jacobian: &mut Jacobian, arm: Vec3, gradients: [Vec3; 3]) {
    for ([a, b, c, x, y, z, ..], gradient) in jacobian.iter_mut().zip(gradients) {
        ([*a, *b, *c], [*x, *y, *z]) = (arm.cross(gradient).into(), gradient.into());
    }
}

impl Energy<'_> {
    /// Also leaves in `arms` each anchor's turned offset to the point.
    #[inline(always)]
    fn miss(
        &self,
        term: &Term<'_>,
        found: &Match,
        arms: &mut [Vec3; MAX_ANCHORS],
    ) -> Result<Option<Miss>> {
        let mut moved = Vec3::ZERO;
        for ((&anchor, &weight), arm) in term.anchors.iter().zip(term.weights).zip(arms) {
            let node = Vec3::from(*self.problem.nodes.at(anchor as usize)?);
            let motion = self.motions.at(anchor as usize)?;
            *arm = motion.matrix() * (Vec3::from(*term.point) - node);
            moved += weight * (*arm + Vec3::from(motion.translation) + node);
        }
        if moved.z < NEAR || found.confidence == 0.0 {
            return Ok(None);
        }
        let camera = &self.problem.intrinsics;
        let [x, y] = camera.project(moved.into());
        let (across, down, deep) = (x - found.x, y - found.y, moved.z - found.depth);
        let (x, y) = (across * (moved.z / camera.fx), down * (moved.z / camera.fy));
        let sideways = x * x + y * y;
        Ok(Some(Miss {
            moved,
            residuals: [across, down, deep],
            sideways,
            whole: sideways + deep * deep,
        }))
    }

    /// The median miss, in metres, of up to [`SAMPLES`] evenly spread matches.
    pub fn median_miss(&self, samples: &mut [f32]) -> Result<f32> {
        let (matches, mut count) = (self.problem.matches, 0);
        let mut arms = [Vec3::ZERO; MAX_ANCHORS];
        let stride = matches.len().div_ceil(SAMPLES);
        for index in (0..SAMPLES).map(|sample| sample * stride) {
            let Some(found) = matches.get(index) else { break };
            let term = self.terms.get(index, self.problem.skin.per_point)?;
            if let Some(miss) = self.miss(&term, found, &mut arms)? {
                *samples.at_mut(count)? = miss.whole;
                count += 1;
            }
        }
        let samples = samples.at_mut(..count)?;
        heap_sort(samples, f32::lt);
        Ok(samples.get(count / 2).map_or(0.0, |&square| libm::sqrtf(square)))
    }

    /// Adds the matches, fading those that miss by more than `scale`, which may be infinite.
    /// Returns how many missed so, of those whose highest anchor is among `rows`.
    #[inline(always)]
    pub fn add_matches(&self, rows: &mut Rows<'_>, scale: f32) -> Result<usize> {
        let (camera, sharpness) = (&self.problem.intrinsics, 1.0 / (scale * scale));
        let flow_weight = libm::sqrtf(self.options.flow_weight);
        let depth_weight = libm::sqrtf(self.options.depth_weight);
        let mut arms = [Vec3::ZERO; MAX_ANCHORS];
        let mut jacobians = [Jacobian::default(); MAX_ANCHORS];
        let mut outliers = 0;
        for (index, found) in self.problem.matches.iter().enumerate() {
            let term = self.terms.get(index, self.problem.skin.per_point)?;
            let Some(first_here) = term.anchors.iter().position(|&anchor| rows.has(anchor)) else {
                continue;
            };
            let Some(Miss { moved, residuals, sideways, whole }) =
                self.miss(&term, found, &mut arms)?
            else {
                continue;
            };
            // Geman-McClure weights. Where the target hides a point, its depth is wrong but its
            // flow may be right, so a miss in depth does not fade the flow.
            let flow = found.confidence * flow_weight / (1.0 + sideways * sharpness);
            let depth = found.confidence * depth_weight / (1.0 + whole * sharpness);
            outliers += usize::from(whole * sharpness > 1.0 && first_here == 0);
            let inverse = 1.0 / moved.z;
            let across = flow * camera.fx * inverse * Vec3::new(1.0, 0.0, -moved.x * inverse);
            let down = flow * camera.fy * inverse * Vec3::new(0.0, 1.0, -moved.y * inverse);
            let jacobians = jacobians.at_mut(..term.anchors.len())?;
            for ((jacobian, &arm), &weight) in jacobians.iter_mut().zip(&arms).zip(term.weights) {
                derive(
                    jacobian,
                    arm,
                    [weight * across, weight * down, Vec3::new(0.0, 0.0, weight * depth)],
                );
            }
            let residuals = Vec3::new(flow, flow, depth) * Vec3::from(residuals);
            rows.add(term.anchors, term.slots, jacobians, residuals.into())?;
        }
        Ok(outliers)
    }

    /// Adds the as-rigid-as-possible term of each edge.
    #[inline(always)]
    pub fn add_edges(&self, rows: &mut Rows<'_>) -> Result {
        let Problem { nodes, edges, edge_weights, .. } = self.problem;
        let stiffness = libm::sqrtf(self.options.stiffness);
        for (index, (&[from, to], &slot)) in edges.iter().zip(&*self.terms.edge_slots).enumerate() {
            if from == to || !(rows.has(from) || rows.has(to)) {
                continue;
            }
            let weight = stiffness * edge_weights.and_then(|all| all.get(index)).unwrap_or(&1.0);
            let (own, other) = (self.motions.at(from as usize)?, self.motions.at(to as usize)?);
            let rest = Vec3::from(*nodes.at(to as usize)?) - Vec3::from(*nodes.at(from as usize)?);
            let arm = own.matrix() * rest;
            let slip = Vec3::from(own.translation) - Vec3::from(other.translation);
            let residuals = weight * (arm - rest + slip);
            let [mut pulls, mut resists] = [Jacobian::default(); 2];
            derive(&mut pulls, arm, Vec3::AXES.map(|axis| weight * axis));
            derive(&mut resists, Vec3::ZERO, Vec3::AXES.map(|axis| -weight * axis));
            let jacobians = if from > to { [pulls, resists] } else { [resists, pulls] };
            rows.add(&[from.max(to), from.min(to)], &[slot], &jacobians, residuals.into())?;
        }
        Ok(())
    }
}
