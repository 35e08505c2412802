//! Point clouds in files, their voxels, and results as pictures.
//!
//! The algorithms are in [`graflow_core::sparse`], and networks run as [models](crate::model).

mod cloud;
mod color;
mod ply;
mod raw;

pub use cloud::{Cloud, Voxelized, model_inputs};
pub use color::{draw_from_above, write_colored_ply};
pub use graflow_core::sparse::Grid;
