//! Flow, frames and cameras in files, by path. These calls allocate.

use super::frame::{GRAFLOW_FRAME_CHECK_IDS, GRAFLOW_FRAME_INT32, GRAFLOW_FRAME_NO_VALIDATION};
use super::frame::{graflow_frame, graflow_frame_options};
use super::{graflow_image, graflow_intrinsics};
use crate::args::Args;
use crate::arrays::graflow_loaded;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::flow::{self, FlowField, FrameFiles, FramePaths};
use graflow::{Buffer, Context, Result};
use graflow_core::flow::NodeId;
use std::path::Path;

/// Reads .oflow, .sflow, .flo, KITTI .png, .pfm, .npy or .npz, by extension, as planar flow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_read_file(
    path: *const c_char,
    loaded: *mut *mut graflow_loaded,
    flow: *mut graflow_image,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let path = args.text("path", path)?;
            let (out, field) = (args.out("flow", flow)?, flow::read_flow(path)?);
            graflow_loaded::keep(field, |field| _ = out.write(field.view().into()))
        })
    }
}

/// Writes flow in any format of `graflow_flow_read_file`. Flow that the format cannot hold is
/// refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_write_file(
    flow: *const graflow_image,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            flow::write_flow(args.text("path", path)?, &args.image("flow", flow)?)
        })
    }
}

/// A frame, and the two blocks of the heap that it points into.
fn read_frame<I: NodeId>(
    options: &graflow_frame_options,
    paths: FramePaths<'_>,
) -> Result<(graflow_frame, (Buffer, FlowField))> {
    let (files, mut memory) = (FrameFiles::read(paths)?, Buffer::default());
    let frame = files.load::<I>(options.capacity(), &mut memory)?;
    if !options.has(GRAFLOW_FRAME_NO_VALIDATION) {
        files.validate(&frame)?;
    }
    if options.has(GRAFLOW_FRAME_CHECK_IDS) {
        frame.validate_planes().in_file(paths.adjacency)?;
    }
    Ok((graflow_frame::new(&frame, files.flow.view(), size_of::<I>() == 4), (memory, files.flow)))
}

/// Reads and validates a frame. The adjacency is a pickle, which is never executed, or a .npy or
/// .npz; the mask is a .png, .npy or .npz. `max_pixels` is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_read_files(
    options: *const graflow_frame_options,
    flow_path: *const c_char,
    graph_path: *const c_char,
    adjacency_path: *const c_char,
    mask_path: *const c_char,
    loaded: *mut *mut graflow_loaded,
    frame: *mut graflow_frame,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let paths = FramePaths {
                flow: Path::new(args.text("flow_path", flow_path)?),
                graph: Path::new(args.text("graph_path", graph_path)?),
                adjacency: Path::new(args.text("adjacency_path", adjacency_path)?),
                mask: Path::new(args.text("mask_path", mask_path)?),
            };
            let (options, out) = (args.frame_options(options)?, args.out("frame", frame)?);
            let wide = options.has(GRAFLOW_FRAME_INT32);
            let read = if wide { read_frame::<i32> } else { read_frame::<i16> };
            let (frame, memory) = read(options, paths)?;
            graflow_loaded::keep(memory, |_| _ = out.write(frame))
        })
    }
}

/// Reads a 3x3 or 4x4 camera matrix from a text file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_intrinsics_read_file(
    path: *const c_char,
    intrinsics: *mut graflow_intrinsics,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let camera = flow::read_intrinsics(args.text("path", path)?)?;
            Ok(args.put("intrinsics", intrinsics, camera.into())?)
        })
    }
}

/// Writes a 4x4 camera matrix to a text file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_intrinsics_write_file(
    intrinsics: *const graflow_intrinsics,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let camera = *args.get("intrinsics", intrinsics)?;
            flow::write_intrinsics(args.text("path", path)?, camera.into())
        })
    }
}
