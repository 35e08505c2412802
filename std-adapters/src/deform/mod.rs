//! Non-rigid tracking from files to files.
//!
//! The algorithms are in [`graflow_core::deform`].

mod canvas;
mod export;
mod graph_file;
mod pair;
mod picture;
mod ply;
mod tracker;

pub use export::{write_graph_bin, write_tracking};
pub use graph_file::GraphPart;
pub use pair::{FramePair, PairFiles};
pub use picture::draw_tracking;
pub use ply::{write_moved_mesh, write_points};
pub use tracker::Tracker;
