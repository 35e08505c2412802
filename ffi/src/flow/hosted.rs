//! Files by path, in every format. These calls allocate.

use super::frame::{GRAFLOW_FRAME_CHECK_IDS, GRAFLOW_FRAME_INT32, GRAFLOW_FRAME_NO_VALIDATION};
use super::frame::{graflow_frame, graflow_frame_options};
use super::{graflow_image, graflow_intrinsics};
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_char;
use graflow::flow::{self, FrameFiles, FramePaths};
use graflow::{Array, Buffer, Context, Error, Result, file, numpy};
use graflow_core::flow::NodeId;
use std::ffi::CString;
use std::path::Path;

/// Owns what was read from files. Views into it last until it is read into again or freed.
///
/// Start with a NULL pointer and pass its address: the first read creates it, and later reads
/// reuse its memory. It serves one thread at a time.
#[derive(Default)]
pub struct graflow_loaded {
    flow: Option<flow::FlowField>,
    frame: Buffer,
    arrays: Vec<(CString, Array)>,
}

impl Args {
    unsafe fn loaded<'a>(
        &mut self,
        at: *mut *mut graflow_loaded,
    ) -> Result<&'a mut graflow_loaded> {
        let handle = unsafe { self.get_mut("loaded", at) }?;
        if handle.is_null() {
            *handle = Box::into_raw(Box::default());
        }
        Ok(unsafe { self.get_mut("loaded", *handle) }?)
    }
}

/// Frees `loaded`, which may be NULL. Do so even if the read failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_loaded_free(loaded: *mut graflow_loaded) {
    if !loaded.is_null() {
        drop(unsafe { Box::from_raw(loaded) });
    }
}

/// Reads .oflow, .sflow, .flo, KITTI .png, .pfm, .npy or .npz, by extension, as planar flow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_open(
    path: *const c_char,
    loaded: *mut *mut graflow_loaded,
    flow: *mut graflow_image,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (path, out) = (args.text("path", path)?, args.out("flow", flow)?);
            out.write(args.loaded(loaded)?.flow.insert(flow::read_flow(path)?).view().into());
            Ok(())
        })
    }
}

/// Writes flow in any format of `graflow_flow_open`. Flow that the format cannot hold is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_save(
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

/// Reads and validates a frame. The adjacency is a pickle, which is never executed, or a .npy or
/// .npz; the mask is a .png, .npy or .npz. `max_pixels` is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_open(
    options: *const graflow_frame_options,
    flow_path: *const c_char,
    graph_path: *const c_char,
    adjacency_path: *const c_char,
    mask_path: *const c_char,
    loaded: *mut *mut graflow_loaded,
    frame: *mut graflow_frame,
    error: *mut graflow_error,
) -> graflow_status {
    fn open<I: NodeId>(
        options: &graflow_frame_options,
        paths: FramePaths<'_>,
        loaded: &mut graflow_loaded,
    ) -> Result<graflow_frame> {
        let files = FrameFiles::read(paths)?;
        let frame = files.load::<I>(options.capacity(), &mut loaded.frame)?;
        if !options.has(GRAFLOW_FRAME_NO_VALIDATION) {
            files.validate(&frame)?;
        }
        if options.has(GRAFLOW_FRAME_CHECK_IDS) {
            frame.validate_planes().in_file(paths.adjacency)?;
        }
        Ok(graflow_frame::new(&frame, loaded.flow.insert(files.flow).view()))
    }
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let paths = FramePaths {
                flow: Path::new(args.text("flow_path", flow_path)?),
                graph: Path::new(args.text("graph_path", graph_path)?),
                adjacency: Path::new(args.text("adjacency_path", adjacency_path)?),
                mask: Path::new(args.text("mask_path", mask_path)?),
            };
            let (options, out) = (args.get("options", options)?, args.out("frame", frame)?);
            let open = if options.has(GRAFLOW_FRAME_INT32) { open::<i32> } else { open::<i16> };
            out.write(open(options, paths, args.loaded(loaded)?)?);
            Ok(())
        })
    }
}

/// Every array of a .npy, .npz, pickle, PyTorch checkpoint or PNG, as it is stored.
pub const GRAFLOW_READ_ARRAYS: u32 = 0;
/// One array: uint16_t millimetres of shape (H, W).
pub const GRAFLOW_READ_DEPTH: u32 = 1;
/// One array: booleans of shape (H, W), true where the file is not zero.
pub const GRAFLOW_READ_MASK: u32 = 2;

/// Reads a file in one of the `GRAFLOW_READ_*` ways, and says how many arrays it gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_arrays_open(
    path: *const c_char,
    how: u32,
    loaded: *mut *mut graflow_loaded,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (path, count) = (args.text("path", path)?, args.out("count", count)?);
            let arrays = match how {
                GRAFLOW_READ_ARRAYS => flow::read_arrays(path)?,
                GRAFLOW_READ_DEPTH => vec![("depth".into(), flow::read_depth(path)?)],
                GRAFLOW_READ_MASK => vec![("mask".into(), flow::read_mask(path)?)],
                _ => return Err(Error::unsupported("way of reading")),
            };
            let named = |(name, array)| Ok((CString::new(name).map_err(Error::invalid)?, array));
            let loaded = args.loaded(loaded)?;
            loaded.arrays = arrays.into_iter().map(named).collect::<Result<_>>().in_file(path)?;
            count.write(loaded.arrays.len());
            Ok(())
        })
    }
}

/// Views one array of `graflow_arrays_open`, aligned for its type. `name` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_arrays_get(
    loaded: *const graflow_loaded,
    index: usize,
    name: *mut *const c_char,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> graflow_core::Result {
            let mut args = Args::default();
            let arrays = &args.get("loaded", loaded)?.arrays;
            let absent = graflow_core::Error::out_of_range("index", index, arrays.len());
            let (text, array) = arrays.get(index).ok_or(absent)?;
            args.out("tensor", tensor)?.write(array.view().into());
            if !name.is_null() {
                args.out("name", name)?.write(text.as_ptr());
            }
            Ok(())
        })
    }
}

/// Writes a tensor as .npy or .npz or, if it is a picture of uint8_t or uint16_t with shape (H, W)
/// or (H, W, C), as .png.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tensor_save(
    tensor: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tensor, path) = (args.get("tensor", tensor)?, args.text("path", path)?);
            let tensor = args.tensor("tensor", tensor)?;
            match file::extension(path).as_str() {
                "png" => flow::write_png(path, tensor),
                "npy" => numpy::write_npy(path, tensor),
                "npz" => numpy::write_npz(path, [("arr_0", tensor)]),
                _ => Err(Error::unsupported("format; use .npy, .npz or .png")).in_file(path),
            }
        })
    }
}

/// Reads a 3x3 or 4x4 camera matrix from a text file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_intrinsics_open(
    path: *const c_char,
    intrinsics: *mut graflow_intrinsics,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let camera = flow::read_intrinsics(args.text("path", path)?)?;
            args.out("intrinsics", intrinsics)?.write(camera.into());
            Ok(())
        })
    }
}
