//! Optical and scene flow: views over a file's bytes, and operations on them.
//!
//! Optical flow has two channels, in pixels, x to the right and y down; a pixel's target is its
//! position plus its flow. Scene flow has three, in metres. Flow that is computed here is planar,
//! with [`INVALID`] in every channel of a pixel that has none.

mod block;
mod color;
mod file;
mod graph;
mod image;
mod intrinsics;
mod sample;

pub use color::color_wheel;
pub use file::{FlowRows, write_flo, write_oflow};
pub use graph::{GraphFile, NodeId, PaddedGraph, check_graph, write_graph};
pub use image::{Flow, INVALID, Image, Layout, MAX_SIDE, Size};
pub use intrinsics::Intrinsics;
pub use sample::Bilinear;
