//! Non-rigid tracking: a deformation graph from depth, fitted to optical flow.
//!
//! [`track`] does it all in one block of memory. Its steps also work alone:
//!
//! | step | makes |
//! |---|---|
//! | [`build_graph`] | nodes, edges, clusters and each pixel's anchors, as NeuralTracking does |
//! | [`softmax_weights`] | skinning weights for anchors from elsewhere, as UNFaceFlow does |
//! | [`find_matches`] | where flow and the target's depth say that points went |
//! | [`solve`] | the [`Motion`] of each node |
//! | [`warp`] | the moved points |
//!
//! Lengths are in metres, in the camera's frame: x right, y down, z forward.

mod clusters;
mod energy;
mod geodesic;
mod gradients;
mod graph;
mod matches;
mod mesh;
mod nearest;
mod sample;
mod shares;
mod skin;
mod solve;
mod system;
mod terms;
#[cfg(test)]
mod tests;
mod track;
mod warp;

pub use graph::{
    ANCHORS, Capacity, Graph, GraphBuffers, GraphOptions, NEIGHBOURS, build_graph,
    build_graph_bytes,
};
pub use matches::{Frames, Match, Target, find_matches, find_matches_bytes};
pub use mesh::{Depth, Mark, Surface};
pub use skin::{MAX_ANCHORS, NONE, Skin, softmax_weights};
pub use solve::{Fit, Problem, SolveCapacity, SolveOptions, solve, solve_bytes};
pub use track::{MATCHES_PER_NODE, Options, Summary, Tracking, track, track_bytes};
pub use warp::{Motion, warp, warp_bytes};
