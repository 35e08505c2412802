//! Optical and scene flow: views over a file's bytes, operations on them, and whole frames.
//!
//! Optical flow has two channels, in pixels, x to the right and y down; a pixel's target is its
//! position plus its flow. Scene flow has three, in metres. Flow that is computed here is planar,
//! with [`INVALID`] in every channel of a pixel that has none.

mod block;
mod color;
mod file;
mod frame;
mod gather;
mod graph;
mod ids;
mod image;
mod intrinsics;
mod metrics;
mod pixels;
mod planes;
mod resample;
mod resize;
mod runs;
mod sample;
mod stream;
mod strip;
mod taps;
mod warp;

pub use color::color_wheel;
pub use file::{FlowRows, write_flo, write_oflow};
pub use frame::{Frame, FrameCapacity, MAX_PLANES};
pub use graph::{GraphFile, PaddedGraph, write_graph};
pub use ids::NodeId;
pub use image::{Flow, INVALID, Image, Layout, MAX_SIDE, Size};
pub use intrinsics::Intrinsics;
pub use metrics::{Score, endpoint_error};
pub use planes::{Adjacency, fill_planes};
pub use resample::{Tolerance, compose, consistency};
pub use resize::resize;
pub use sample::Bilinear;
pub use stream::AdjacencyRows;
pub use warp::{Border, Level, warp};
