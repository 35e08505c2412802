//! Tracking's files, by path. These calls allocate.

use super::track::{graflow_frame_pair, graflow_tracking};
use crate::args::Args;
use crate::arrays::graflow_loaded;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_char;
use graflow::deform::{GraphPart, write_tracking};
use graflow::{Context, Error, Result};
use graflow_core::deform::{Depth, Summary, Tracking};
use graflow_core::error::ensure_len;

/// Writes the files of the command `graflow track` into `folder`, or none of them. `tracking` is
/// the unchanged result of `graflow_track` for `pair`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tracking_write_files(
    tracking: *const graflow_tracking,
    pair: *const graflow_frame_pair,
    folder: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (given, frames) = (args.get("tracking", tracking)?, args.frame_pair(pair)?);
            let (graph, nodes) = (args.deform_graph(&given.graph)?, given.graph.node_count);
            let Depth { values, width, height, .. } = frames.source.depth;
            ensure_len("pixels", values.len(), graph.points.len())?;
            let &graflow_tracking { match_count: matches, tracked_pixels, fit, .. } = given;
            let tracking = Tracking {
                summary: Summary { width, height, nodes, matches, tracked_pixels, fit: fit.into() },
                graph,
                motions: args.slice("motions", given.motions.cast(), nodes)?,
                matched: args.slice("matched", given.matched, nodes)?,
                scene_flow: args.slice("scene_flow", given.scene_flow.cast(), values.len())?,
            };
            write_tracking(args.text("folder", folder)?, &frames, &tracking).map(drop)
        })
    }
}

fn part_of(path: &str) -> Result<GraphPart> {
    let unknown = "the name of the file or its folder must say which graph file it is";
    GraphPart::of(path).ok_or(Error::invalid(unknown)).in_file(path)
}

/// Reads one of NeuralTracking's files, such as graph_nodes.bin, which the name in `path` selects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_deform_read_file(
    path: *const c_char,
    loaded: *mut *mut graflow_loaded,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let path = args.text("path", path)?;
            let (out, array) = (args.out("tensor", tensor)?, part_of(path)?.read(path)?);
            graflow_loaded::keep(array, |array| _ = out.write(array.view().into()))
        })
    }
}

/// Writes one of NeuralTracking's files, which the name in `path` selects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_deform_write_file(
    tensor: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tensor, path) = (args.tensor_at("tensor", tensor)?, args.text("path", path)?);
            part_of(path)?.write(path, tensor)
        })
    }
}
