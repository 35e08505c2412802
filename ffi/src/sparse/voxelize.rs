//! From points to voxels.

use super::GRAFLOW_SPARSE_MAX_AXES;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::memory::DType;
use graflow_core::sparse::{Grid, Points, Voxels, unique_bytes, voxelize};

/// How space is cut: a point's coordinate is floor((p - origin) / size), in the precision of the
/// points. `{3, {0.05, 0.05, 0.05}}` is MinkowskiEngine's sparse_quantize.
#[repr(C)]
pub struct graflow_sparse_grid {
    /// How many of a point's first columns are its position.
    pub axes: u32,
    /// A voxel's edge along each axis.
    pub size: [f64; GRAFLOW_SPARSE_MAX_AXES],
    /// The lowest corner of voxel 0.
    pub origin: [f64; GRAFLOW_SPARSE_MAX_AXES],
    /// Along an axis where this is not 0, points outside that many voxels are dropped.
    pub extent: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// Whether coordinates come out as z, y, x, as spconv has them.
    pub reversed: u32,
}

/// The scratch that `graflow_sparse_voxelize` needs for `points` points, however far they spread.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_sparse_voxelize_bytes(points: usize) -> usize {
    unique_bytes(points)
}

/// Finds the voxels that hold `points`, which are (N, columns) floats or doubles, and numbers them
/// by first occurrence. `batches` has N entries, or is NULL for batch 0.
///
/// `coords` has room for `capacity` rows of a batch and the axes. `unique_index` (`capacity`
/// entries) receives each voxel's first point, and `inverse_map` (N entries) each point's voxel or
/// GRAFLOW_SPARSE_NO_ROW; either may be NULL. After a failure all three are void. It takes
/// only the SIMD level from `pool`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_voxelize(
    grid: *const graflow_sparse_grid,
    points: *const graflow_tensor,
    batches: *const i32,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    coords: *mut i32,
    capacity: usize,
    unique_index: *mut u32,
    inverse_map: *mut u32,
    voxels: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let graflow_sparse_grid { axes, size, origin, extent, reversed } =
                *args.get("grid", grid)?;
            let grid = Grid { axes: axes as usize, size, origin, extent, reversed: reversed != 0 };
            grid.check()?;
            let points = args.tensor_at("points", points)?;
            let [rows, columns] = points.shape().fixed("axes of the points")?;
            let batches = args.optional("batches", batches, rows)?.unwrap_or_default();
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let out = Voxels {
                coords: args.rows_mut("coords", coords, capacity, grid.axes + 1)?,
                unique_index: args.wanted("unique_index", unique_index, capacity)?,
                inverse_map: args.wanted("inverse_map", inverse_map, rows)?,
            };
            let (voxels, cpu) = (args.out("voxels", voxels)?, args.cpu(pool)?);
            voxels.write(if points.dtype() == DType::F64 {
                let points = Points::<f64> { values: points.as_slice()?, columns, batches };
                voxelize(cpu, points, &grid, scratch, out)?
            } else {
                let points = Points::<f32> { values: points.as_slice()?, columns, batches };
                voxelize(cpu, points, &grid, scratch, out)?
            });
            Ok(())
        })
    }
}
