//! Sparse voxels: keys, voxelising, the coordinate manager and the layers on its kernel maps.
//!
//! Whole networks are compiled and run as models.

#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod key;
pub mod layers;
pub mod manager;
pub mod maps;
pub mod spconv;
pub mod voxelize;

/// The most spatial axes.
pub const GRAFLOW_SPARSE_MAX_AXES: usize = 4;
const _: () = assert!(GRAFLOW_SPARSE_MAX_AXES == graflow_core::sparse::MAX_AXES);

/// The row of a point that has no voxel.
pub const GRAFLOW_SPARSE_NO_ROW: u32 = 0xFFFF_FFFF;
