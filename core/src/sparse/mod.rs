//! Sparse voxels.
