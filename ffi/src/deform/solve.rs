//! Fitting a graph to matches.

use super::graph::graflow_deform_options;
use super::skin::{graflow_motion, graflow_skin};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::flow::graflow_intrinsics;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::deform::{self, Fit, GraphOptions, Match, Problem, SolveCapacity, SolveOptions};

/// A point, and where the target frame sees it.
#[repr(C)]
pub struct graflow_match {
    /// The point's row in a skin.
    pub point: u32,
    /// Its column in the target.
    pub x: f32,
    /// Its row in the target.
    pub y: f32,
    /// Its depth in the target, in metres.
    pub depth: f32,
    /// A factor for its residuals, normally 1.
    pub confidence: f32,
}

const _: () = assert!(size_of::<graflow_match>() == size_of::<Match>());

/// The weights of the energy, and how hard to minimise it. Start from
/// `graflow_track_options_default().solve` or `graflow_solve_options_neural_tracking()`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_solve_options {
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
    /// A match fades when it misses by more than both this and four median misses. It halves with
    /// each step, down to an eighth. 0 trusts every match.
    pub outlier_distance: f32,
    /// Each step's linear solve ends when its residual has shrunk to this share.
    pub tolerance: f32,
}

/// A graph, and the matches that it should follow.
#[repr(C)]
pub struct graflow_deform_problem {
    /// x, y and z of each node at rest.
    pub nodes: *const f32,
    /// The number of nodes.
    pub node_count: usize,
    /// From and to for each edge, which asks `to` to move as the motion of `from` would move it.
    pub edges: *const u32,
    /// A factor for each edge's residual, or NULL for 1.
    pub edge_weights: *const f32,
    /// The number of edges.
    pub edge_count: usize,
    /// Where some of the skin's points went.
    pub matches: *const graflow_match,
    /// The number of matches.
    pub match_count: usize,
    /// The points that the matches name.
    pub skin: graflow_skin,
    /// The camera.
    pub intrinsics: graflow_intrinsics,
}

/// The largest problem that a block of scratch is sized for.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_solve_capacity {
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

/// How a solve went.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_fit {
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

/// Converts both ways between a C struct and core's, which have the same fields.
macro_rules! mirror {
    ($($c:ident = $rust:ident { $($field:ident),* })*) => {$(
        impl From<$c> for $rust {
            fn from($c { $($field),* }: $c) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$rust> for $c {
            fn from($rust { $($field),* }: $rust) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

mirror! {
    graflow_deform_options = GraphOptions { node_coverage, erosion, max_side }
    graflow_solve_capacity = SolveCapacity { nodes, edges, pairs, matches, per_point }
    graflow_solve_options = SolveOptions {
        iterations, flow_weight, depth_weight, stiffness, damping, outlier_distance, tolerance
    }
    graflow_fit = Fit {
        clusters, unmatched_clusters, outliers, median_miss, residual, linear_iterations
    }
}

/// NeuralTracking's energy, with its rotation Jacobian corrected. UNFaceFlow's has `damping` 0.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_solve_options_neural_tracking() -> graflow_solve_options {
    SolveOptions::NEURAL_TRACKING.into()
}

/// The scratch that `graflow_deform_solve` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_deform_solve_bytes(capacity: graflow_solve_capacity) -> usize {
    deform::solve_bytes(capacity.into())
}

/// Finds each node's motion, starting from rest. `matched` gets 1 for each node whose cluster has
/// a match and 0 for the others, whose motion is unknown. After an error both are void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_deform_solve(
    problem: *const graflow_deform_problem,
    options: *const graflow_solve_options,
    capacity: graflow_solve_capacity,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    motions: *mut graflow_motion,
    matched: *mut u8,
    fit: *mut graflow_fit,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (given, options) = (args.get("problem", problem)?, *args.get("options", options)?);
            let cpu = args.cpu(pool)?;
            let problem = Problem {
                nodes: args.slice("nodes", given.nodes.cast(), given.node_count)?,
                edges: args.slice("edges", given.edges.cast(), given.edge_count)?,
                edge_weights: args.optional(
                    "edge_weights",
                    given.edge_weights,
                    given.edge_count,
                )?,
                skin: args.skin(&given.skin)?,
                matches: args.slice("matches", given.matches.cast(), given.match_count)?,
                intrinsics: given.intrinsics.into(),
            };
            let motions = args.slice_mut("motions", motions.cast(), given.node_count)?;
            let matched = args.slice_mut("matched", matched, given.node_count)?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let (out, options, room) = (args.out("fit", fit)?, options.into(), capacity.into());
            let fit = deform::solve(cpu, &problem, &options, room, motions, matched, scratch);
            out.write(fit?.into());
            Ok(())
        })
    }
}
