//! Point cloud files and owned voxel sets.
