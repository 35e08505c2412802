//! Point clouds in files. These calls allocate.

use crate::args::Args;
use crate::arrays::graflow_loaded;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_char;
use graflow::sparse::{Cloud, draw_from_above, write_colored_ply};

/// Reads a .bin, .ply or .npy cloud. `points` views it as (N, columns) floats, or doubles if the
/// file has those.
///
/// `columns` is the number of floats in a point of a .bin file, or 0 to tell KITTI's 4 from
/// nuScenes' 5 by the file itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_read_file(
    path: *const c_char,
    columns: usize,
    loaded: *mut *mut graflow_loaded,
    points: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let out = args.out("points", points)?;
            let cloud = Cloud::read(args.text("path", path)?, (columns > 0).then_some(columns))?;
            graflow_loaded::keep(cloud, |cloud| _ = out.write(cloud.points().view().into()))
        })
    }
}

/// Writes (N, columns) points as .bin, .ply or .npy. Unless `results` is NULL, the file is a PLY of
/// their positions, coloured by the label or the value in each one's row of `results`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_write_file(
    points: *const graflow_tensor,
    results: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (points, path) = (args.tensor_at("points", points)?, args.text("path", path)?);
            let cloud = Cloud::new(points.into())?;
            if results.is_null() {
                return cloud.write(path);
            }
            write_colored_ply(path, &cloud, args.tensor_at("results", results)?)
        })
    }
}

/// Draws (N, columns) points as a PNG, seen down the z axis and coloured by height.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_draw(
    points: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (points, path) = (args.tensor_at("points", points)?, args.text("path", path)?);
            draw_from_above(path, &Cloud::new(points.into())?).map(drop)
        })
    }
}
