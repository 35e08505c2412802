//! Sparse voxels: keys, voxelising, the coordinate manager and the layers on its kernel maps.
//!
//! Whole networks, spconv's among them, are compiled and run as models.

#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod key;
pub mod layers;
pub mod manager;
pub mod maps;
pub mod voxelize;

use crate::args::Args;
use graflow_core::Result;

/// The most spatial axes.
pub const GRAFLOW_SPARSE_MAX_AXES: usize = 4;
const _: () = assert!(GRAFLOW_SPARSE_MAX_AXES == graflow_core::sparse::MAX_AXES);

/// The row of a point that has no voxel.
pub const GRAFLOW_SPARSE_NO_ROW: u32 = 0xFFFF_FFFF;

impl Args {
    /// A row-major matrix to read.
    unsafe fn rows<'a, T>(
        &mut self,
        what: &'static str,
        at: *const T,
        rows: usize,
        width: usize,
    ) -> Result<&'a [T]> {
        unsafe { self.slice(what, at, rows.saturating_mul(width)) }
    }

    /// A row-major matrix to write.
    unsafe fn rows_mut<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
        rows: usize,
        width: usize,
    ) -> Result<&'a mut [T]> {
        unsafe { self.slice_mut(what, at, rows.saturating_mul(width)) }
    }

    /// `len` row numbers to write, or none if the caller does not want them.
    unsafe fn row_numbers<'a>(
        &mut self,
        what: &'static str,
        at: *mut u32,
        len: usize,
    ) -> Result<&'a mut [u32]> {
        unsafe { self.slice_mut(what, at, if at.is_null() { 0 } else { len }) }
    }
}
