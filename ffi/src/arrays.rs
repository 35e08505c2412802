//! Arrays in files, by path. These calls allocate.

use crate::args::Args;
use crate::handle::{Handle, heap};
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use crate::values::choice;
use core::ffi::c_char;
use graflow::flow::{self, AdjacencyFile};
use graflow::model::{Arrays, read_weights};
use graflow::{Array, Context, Error, Result, file, numpy};
use graflow_core::memory::{DType, Tensor};
use std::ffi::CString;

/// Owns what was read from files, and borrows nothing. Views into it last until it is freed. It
/// never changes, so threads may share it.
pub struct graflow_loaded {
    arrays: Vec<(CString, Array)>,
}

impl Handle for graflow_loaded {
    const TAG: [u8; 4] = *b"gfLd";
}

impl graflow_loaded {
    /// An owner of `kept`, which `view` describes to the caller.
    pub(crate) fn keep<K: 'static>(kept: K, view: impl FnOnce(&K)) -> Result<*mut Self> {
        heap::keep(kept, |kept| {
            view(kept);
            Ok(Self { arrays: Vec::new() })
        })
    }

    /// An owner of arrays for `graflow_arrays_get`.
    pub(crate) fn of(arrays: Arrays) -> Result<*mut Self> {
        let named = |(name, array)| Ok((CString::new(name).map_err(Error::invalid)?, array));
        let arrays = arrays.into_iter().map(named).collect::<Result<_>>()?;
        heap::keep((), |()| Ok(Self { arrays }))
    }
}

/// A tensor with a name.
#[repr(C)]
pub struct graflow_array {
    /// UTF-8 that ends in a zero byte.
    pub name: *const c_char,
    /// The values.
    pub tensor: graflow_tensor,
}

impl Args {
    /// Any number of arrays. They are only read, so each is checked by itself.
    pub(crate) unsafe fn arrays<'a>(
        &mut self,
        what: &'static str,
        at: *const graflow_array,
        count: usize,
    ) -> Result<Vec<(&'a str, Tensor<'a>)>> {
        let read = |array: &graflow_array| unsafe {
            let args = &mut Self::default();
            Ok((args.text("name", array.name)?, args.tensor(what, &array.tensor)?))
        };
        unsafe { self.slice(what, at, count) }?.iter().map(read).collect()
    }

    /// Any number of texts.
    pub(crate) unsafe fn texts<'a>(
        &mut self,
        what: &'static str,
        at: *const *const c_char,
        count: usize,
    ) -> Result<Vec<&'a str>> {
        let read = |&text| Ok(unsafe { Self::default().text(what, text) }?);
        unsafe { self.slice(what, at, count) }?.iter().map(read).collect()
    }
}

/// Frees `loaded`, which may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_loaded_free(loaded: *mut graflow_loaded) {
    unsafe { heap::free(loaded) }
}

/// One of the `GRAFLOW_READ_*` codes.
pub type graflow_reading = u32;
/// Every array of a .npy, .npz, .safetensors, pickle, PyTorch checkpoint or PNG, as it is stored.
pub const GRAFLOW_READ_ARRAYS: graflow_reading = 0;
/// One array: uint16_t millimetres of shape (H, W).
pub const GRAFLOW_READ_DEPTH: graflow_reading = 1;
/// One array: booleans of shape (H, W), true where the file is not zero.
pub const GRAFLOW_READ_MASK: graflow_reading = 2;
/// One array: a frame's adjacency as int32_t of shape (2, M, K), which is what a device loads.
pub const GRAFLOW_READ_ADJACENCY: graflow_reading = 3;

/// cbindgen:ignore
const READINGS: [fn(&str) -> Result<Arrays>; 4] = [
    |path| match file::extension(path).as_str() {
        "safetensors" => read_weights(path),
        _ => flow::read_arrays(path),
    },
    |path| Ok(vec![("depth".into(), flow::read_depth(path)?)]),
    |path| Ok(vec![("mask".into(), flow::read_mask(path)?)]),
    |path| {
        let bytes = file::read(path)?;
        let stacked = AdjacencyFile::parse(&bytes).and_then(|f| flow::stack_adjacency(f.view()?));
        Ok(vec![("adjacency".into(), stacked.in_file(path)?)])
    },
];

/// Reads a file, and says how many arrays it gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_arrays_read_file(
    path: *const c_char,
    how: graflow_reading,
    loaded: *mut *mut graflow_loaded,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let path = args.text("path", path)?;
            let (count, arrays) =
                (args.out("count", count)?, choice("how", how, &READINGS)?(path)?);
            count.write(arrays.len());
            graflow_loaded::of(arrays).in_file(path)
        })
    }
}

/// Views one of the arrays that a call has counted, aligned for its type. `name` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_arrays_get(
    loaded: *const graflow_loaded,
    index: usize,
    name: *mut *const c_char,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let arrays = &args.handle("loaded", loaded)?.arrays;
            let absent = graflow_core::Error::out_of_range("index", index, arrays.len());
            let (text, array) = arrays.get(index).ok_or(absent)?;
            args.wanted("name", name, 1)?.fill(text.as_ptr());
            args.put("tensor", tensor, array.view().into())
        })
    }
}

/// Writes `count` arrays as an uncompressed .npz.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_arrays_write_file(
    arrays: *const graflow_array,
    count: usize,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (arrays, path) = (args.arrays("arrays", arrays, count)?, args.text("path", path)?);
            match file::extension(path).as_str() {
                "npz" => numpy::write_npz(path, arrays),
                _ => Err(Error::unsupported("format; use .npz")).in_file(path),
            }
        })
    }
}

/// Writes a tensor as .npy or .npz or, if it is a mask or a picture of uint8_t or uint16_t with
/// shape (H, W) or (H, W, C), as .png.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tensor_write_file(
    tensor: *const graflow_tensor,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tensor, path) = (args.tensor_at("tensor", tensor)?, args.text("path", path)?);
            match file::extension(path).as_str() {
                "png" if tensor.dtype() == DType::Bool => flow::write_mask(path, tensor),
                "png" => flow::write_png(path, tensor),
                "npy" => numpy::write_npy(path, tensor),
                "npz" => numpy::write_npz(path, [("arr_0", tensor)]),
                _ => Err(Error::unsupported("format; use .npy, .npz or .png")).in_file(path),
            }
        })
    }
}
