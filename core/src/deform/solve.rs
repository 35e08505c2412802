//! Gauss-Newton on the matches and an as-rigid-as-possible term.

use super::clusters::find_clusters;
use super::energy::{Energy, SAMPLES};
use super::gradients::Vectors;
use super::shares::shares;
use super::system::{Block, Rows, Six, System};
use super::terms::Terms;
use super::{Match, Motion, Skin};
use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};
use crate::flow::Intrinsics;
use crate::index::Groups;
use crate::memory::Access;
use crate::{Cpu, layout};
use glam::{Mat3, Quat, Vec3};

/// A miss of this many median misses has a quarter of a good match's weight.
const MEDIANS: f32 = 4.0;
/// The most conjugate-gradient iterations in one step, which bounds the time.
const LINEAR_ITERATIONS: u32 = 500;

/// A graph, and the matches that it should follow.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// Where each node is at rest.
    pub nodes: &'a [[f32; 3]],
    /// Each `[from, to]` asks `to` to move as the motion of `from` would move it.
    pub edges: &'a [[u32; 2]],
    /// A factor for each edge's residual. `None` is 1 for all.
    pub edge_weights: Option<&'a [f32]>,
    /// The points that the matches name.
    pub skin: Skin<'a>,
    /// Where some of those points went.
    pub matches: &'a [Match],
    /// The camera.
    pub intrinsics: Intrinsics,
}

/// The largest problem that a block of scratch is sized for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SolveCapacity {
    /// Nodes.
    pub nodes: usize,
    /// Directed edges.
    pub edges: usize,
    /// Pairs of nodes that share an edge or a matched point: about 6 for each node with 4 anchors
    /// per point, and 12 with 8. If there are more, the error says how many.
    pub pairs: usize,
    /// Matches.
    pub matches: usize,
    /// Anchors per point.
    pub per_point: usize,
}

/// The weights of the energy, and how hard to minimise it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolveOptions {
    /// Gauss-Newton steps.
    pub iterations: u32,
    /// The weight of a match's squared miss in pixels.
    pub flow_weight: f32,
    /// The weight of a match's squared miss in depth.
    pub depth_weight: f32,
    /// The weight of an edge's squared residual.
    pub stiffness: f32,
    /// Added to the diagonal of the normal equations.
    pub damping: f32,
    /// A match fades when it misses by more than both this and four median misses. It halves
    /// with each step, down to an eighth. 0 trusts every match.
    pub outlier_distance: f32,
    /// Each step's linear solve ends when its residual has shrunk to this share.
    pub tolerance: f32,
}

impl SolveOptions {
    /// The default. It trusts depth and shape more than NeuralTracking does, and fades outliers.
    pub const ACCURATE: Self = Self {
        iterations: 5,
        flow_weight: 0.001,
        depth_weight: 25.0,
        stiffness: 16.0,
        damping: 0.001,
        outlier_distance: 0.1,
        tolerance: 1e-3,
    };
    /// NeuralTracking's energy, with its rotation Jacobian corrected.
    pub const NEURAL_TRACKING: Self = Self {
        iterations: 3,
        flow_weight: 0.001,
        depth_weight: 1.0,
        stiffness: 1.0,
        damping: 0.1,
        outlier_distance: 0.0,
        tolerance: 1e-5,
    };
    /// UNFaceFlow's energy.
    pub const UNFACEFLOW: Self = Self { damping: 0.0, ..Self::NEURAL_TRACKING };

    fn check(&self) -> Result {
        let Self { flow_weight, depth_weight, stiffness, damping, outlier_distance, .. } = *self;
        let numbers = [flow_weight, depth_weight, stiffness, damping, outlier_distance];
        let sound = numbers.iter().all(|number| (0.0..=1e12).contains(number));
        ensure(sound, "the solver's weights, damping and outlier distance must be from 0 to 1e12")?;
        ensure((1..=1000).contains(&self.iterations), "iterations must be from 1 to 1000")?;
        ensure((0.0..1.0).contains(&self.tolerance), "the tolerance must be at least 0 and below 1")
    }
}

impl Default for SolveOptions {
    fn default() -> Self {
        Self::ACCURATE
    }
}

/// How a solve went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Fit {
    /// Connected parts of the graph.
    pub clusters: usize,
    /// Clusters that no match is anchored to. Their nodes stay at rest.
    pub unmatched_clusters: usize,
    /// Matches that were faded in the last step.
    pub outliers: usize,
    /// The median distance left between a moved point and its match, from a sample of 255.
    pub median_miss: f32,
    /// The norm of all weighted residuals before the last step.
    pub residual: f32,
    /// Conjugate-gradient iterations in all steps.
    pub linear_iterations: u32,
}

layout! {
    struct Scratch(nodes, edges, pairs, matches, per_point) {
        terms: [u8; Terms::bytes(nodes, edges, pairs, matches, per_point)],
        blocks: [Block; pairs],
        diagonal: [Block; nodes],
        inverses: [Block; nodes],
        right: [Six; nodes],
        step: [Six; nodes],
        direction: [Six; nodes],
        product: [Six; nodes],
        // At first it holds each node's cluster.
        sums: [f32; nodes],
        samples: [f32; SAMPLES],
    }
}

/// The scratch that [`solve`] needs.
pub const fn solve_bytes(capacity: SolveCapacity) -> usize {
    let SolveCapacity { nodes, edges, pairs, matches, per_point } = capacity;
    Scratch::bytes(nodes, edges, pairs, matches, per_point)
}

/// Finds the motion of each node, starting from rest. `matched` gets 1 for each node whose cluster
/// has a match and 0 for the others, whose motion is unknown. After an error both are void.
///
/// ```
/// use graflow_core::{Cpu, deform::*, flow::Intrinsics};
///
/// let point = [[0.0, 0.0, 1.0]];
/// let problem = Problem {
///     nodes: &point,
///     edges: &[],
///     edge_weights: None,
///     skin: Skin { points: &point, anchors: &[0], weights: &[1.0], per_point: 1 },
///     matches: &[Match { point: 0, x: 50.0, y: 0.0, depth: 1.0, confidence: 1.0 }],
///     intrinsics: Intrinsics { fx: 500.0, fy: 500.0, cx: 0.0, cy: 0.0 },
/// };
/// const ROOM: SolveCapacity = SolveCapacity { nodes: 1, edges: 0, pairs: 0, matches: 1, per_point: 1 };
/// let (mut motions, mut scratch) = ([Motion::REST], [0; solve_bytes(ROOM)]);
/// solve(Cpu::detect(), &problem, &SolveOptions::default(), ROOM, &mut motions, &mut [0], &mut scratch)?;
/// assert!((motions[0].translation[0] - 0.1).abs() < 1e-5);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn solve(
    cpu: Cpu<'_>,
    problem: &Problem<'_>,
    options: &SolveOptions,
    capacity: SolveCapacity,
    motions: &mut [Motion],
    matched: &mut [u8],
    scratch: &mut [u8],
) -> Result<Fit> {
    let SolveCapacity { nodes, edges, pairs, matches, per_point } = capacity;
    let scratch = Scratch::carve(scratch, nodes, edges, pairs, matches, per_point)?;
    let mut terms = Terms::carve(scratch.terms, nodes, edges, pairs, matches, per_point)?;
    let nodes = problem.nodes.len();
    options.check()?;
    problem.check(capacity)?;
    ensure_len("motions", nodes, motions.len())?;
    ensure_len("matched flags", nodes, matched.len())?;
    let pairs = terms.prepare(cpu, problem)?;
    let mut fit = Fit::default();
    let sums = scratch.sums.at_mut(..nodes)?;
    mark_matched(problem, &terms, bytemuck::must_cast_slice_mut(sums), matched, &mut fit)?;

    let mut system = System {
        columns: Groups { starts: terms.row_starts.at(..=nodes)?, items: terms.columns },
        rows: Rows {
            first: [0; 2],
            diagonal: scratch.diagonal.at_mut(..nodes)?,
            blocks: scratch.blocks.at_mut(..pairs)?,
            inverses: scratch.inverses.at_mut(..nodes)?,
            right: scratch.right.at_mut(..nodes)?,
            sums,
        },
        shares: shares(
            cpu,
            problem.matches.len().saturating_add(problem.edges.len()).saturating_mul(200),
        ),
    };
    let mut vectors = Vectors {
        step: scratch.step.at_mut(..nodes)?,
        direction: scratch.direction.at_mut(..nodes)?,
        product: scratch.product.at_mut(..nodes)?,
    };
    motions.fill(Motion::REST);
    for iteration in 0..options.iterations {
        let energy = Energy { problem, options, terms: &terms, motions };
        // A wide scale at first lets parts that move far be followed before outliers are judged.
        let mut scale = f32::INFINITY;
        if options.outlier_distance > 0.0 {
            let least = options.outlier_distance / (1 << iteration.min(3)) as f32;
            scale = least.max(MEDIANS * energy.median_miss(scratch.samples)?);
        }
        let (squares, outliers) = system.assemble(
            cpu,
            options.damping,
            #[inline(always)]
            |rows| {
                let outliers = energy.add_matches(rows, scale)?;
                energy.add_edges(rows).map(|()| outliers)
            },
        )?;
        (fit.residual, fit.outliers) = (libm::sqrtf(squares), outliers);
        fit.linear_iterations +=
            system.solve(cpu, &mut vectors, options.tolerance, LINEAR_ITERATIONS)?;
        motions
            .iter_mut()
            .zip(&*vectors.step)
            .try_for_each(|(motion, step)| advance(motion, step))?;
    }
    fit.median_miss =
        Energy { problem, options, terms: &terms, motions }.median_miss(scratch.samples)?;
    Ok(fit)
}

impl Problem<'_> {
    fn check(&self, capacity: SolveCapacity) -> Result {
        self.skin.check()?;
        self.intrinsics.check()?;
        for (what, count, room) in [
            ("nodes", self.nodes.len(), capacity.nodes),
            ("edges", self.edges.len(), capacity.edges),
            ("matches", self.matches.len(), capacity.matches),
            ("anchors per point", self.skin.per_point, capacity.per_point),
        ] {
            narrow::<i32, _>(what, count)?;
            if count > room {
                return Err(Error::capacity(what, count, room));
            }
        }
        if let Some(node) = self.nodes.iter().position(|&node| !Vec3::from(node).is_finite()) {
            return Err(Error::invalid("a node's position must be finite").at(Place::Node(node)));
        }
        let Some(weights) = self.edge_weights else { return Ok(()) };
        ensure(weights.iter().all(|weight| weight.is_finite()), "edge weights must be finite")?;
        ensure_len("edge weights", self.edges.len(), weights.len())
    }
}

fn mark_matched(
    problem: &Problem<'_>,
    terms: &Terms<'_>,
    clusters: &mut [u32],
    matched: &mut [u8],
    fit: &mut Fit,
) -> Result {
    fit.clusters = find_clusters(problem.edges.iter().copied(), clusters)?;
    // First by cluster, then by node. No node's number is below its cluster's.
    matched.fill(0);
    for (index, found) in problem.matches.iter().enumerate() {
        for &anchor in terms.get(index, problem.skin.per_point)?.anchors {
            let cluster = *clusters.at(anchor as usize)?;
            *matched.at_mut(cluster as usize)? |= u8::from(found.confidence != 0.0);
        }
    }
    fit.unmatched_clusters = matched.at(..fit.clusters)?.iter().filter(|&&flag| flag == 0).count();
    for (node, &cluster) in clusters.iter().enumerate().rev() {
        *matched.at_mut(node)? = *matched.at(cluster as usize)?;
    }
    Ok(())
}

fn advance(motion: &mut Motion, step: &Six) -> Result {
    let (turn, shift) =
        (Vec3::new(step[0], step[1], step[2]), Vec3::new(step[3], step[4], step[5]));
    let finite = (turn.length_squared() + shift.length_squared()).is_finite();
    ensure(finite, "the solve overflowed: the points, matches or weights are too large")?;
    // A series gives the tangent of half the angle, since `sin` takes a device much flash and stack.
    let half = turn.clamp_length_max(core::f32::consts::PI) / 2.0;
    let square = half.length_squared();
    let tangent = half * (1.0 + square * (1.0 / 3.0 + square * (2.0 / 15.0)));
    let rotation =
        Mat3::from_quat(Quat::from_vec4(tangent.extend(1.0).normalize())) * motion.matrix();
    motion.rotation = rotation.transpose().to_cols_array_2d();
    motion.translation = (Vec3::from(motion.translation) + shift).into();
    Ok(())
}
