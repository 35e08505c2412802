//! Flow, frames, depth, masks and intrinsics in the files that people have.
//!
//! The views and the operations are in [`graflow_core::flow`].

mod adjacency;
mod camera;
mod field;
mod frame;
mod kitti;
mod pfm;
mod picture;
mod planes;

pub use adjacency::{AdjacencyFile, stack_adjacency};
pub use camera::{parse_intrinsics, read_intrinsics, write_intrinsics};
pub use field::{FlowField, read_flow, write_flow};
pub use frame::{FrameFiles, FramePaths};
pub use kitti::{decode_kitti, is_kitti};
pub use picture::{MAX_PNG_PIXELS, parse_png, read_png, write_png, write_rgb_png};
pub use planes::{read_arrays, read_depth, read_mask, write_depth, write_mask};
