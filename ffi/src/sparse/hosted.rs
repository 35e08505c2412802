//! Point clouds in files. These calls allocate.

use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_char;
use graflow::Result;
use graflow::sparse::{Cloud, write_colored_ply};

/// Owns the points that were read from a file. It is never changed, so threads may share it.
pub struct graflow_cloud {
    cloud: Cloud,
}

/// Reads a .bin, .ply or .npy cloud. `points` views it as (N, columns) floats, or doubles if the
/// file has those, until it is freed.
///
/// `columns` is the number of floats in a point of a .bin file, or 0 to tell KITTI's 4 from
/// nuScenes' 5 by the file itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_open(
    path: *const c_char,
    columns: usize,
    cloud: *mut *mut graflow_cloud,
    points: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (out, points) = (args.out("cloud", cloud)?, args.out("points", points)?);
            let cloud = Cloud::read(args.text("path", path)?, (columns > 0).then_some(columns))?;
            points.write(cloud.points().view().into());
            out.write(Box::into_raw(Box::new(graflow_cloud { cloud })));
            Ok(())
        })
    }
}

/// Frees `cloud`, which may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_free(cloud: *mut graflow_cloud) {
    if !cloud.is_null() {
        drop(unsafe { Box::from_raw(cloud) }.cloud);
    }
}

/// Writes (N, columns) points as .bin, .ply or .npy. Unless `results` is NULL, the file is a PLY of
/// their positions, coloured by the label or the value in each one's row of `results`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_cloud_save(
    points: *const graflow_tensor,
    results: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (points, path) = (args.get("points", points)?, args.text("path", path)?);
            let cloud = Cloud::new(args.tensor("points", points)?.into())?;
            if results.is_null() {
                return cloud.write(path);
            }
            let results = args.get("results", results)?;
            write_colored_ply(path, &cloud, args.tensor("results", results)?)
        })
    }
}
