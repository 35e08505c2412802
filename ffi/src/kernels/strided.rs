//! Copies that transpose, slice, broadcast or join tensors.

use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::{GRAFLOW_MAX_RANK, dtype, graflow_dtype, shape};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::error::ensure;
use graflow_core::kernels::reduce::add_into;
use graflow_core::kernels::strided::{View, transfer_bytes};
use graflow_core::memory::DType;

/// Where the elements of a tensor lie in an array, as in numpy or DLPack. All must lie within it.
#[repr(C)]
pub struct graflow_strided {
    /// The type of the elements.
    pub dtype: graflow_dtype,
    /// How many entries of `shape` and `strides` count.
    pub rank: u32,
    /// The length of each axis, outermost first.
    pub shape: [usize; GRAFLOW_MAX_RANK],
    /// Elements from one position of each axis to the next. It may be 0 or negative.
    pub strides: [isize; GRAFLOW_MAX_RANK],
    /// The position of the first element in the array.
    pub start: usize,
    /// How many elements the array has.
    pub count: usize,
}

impl graflow_strided {
    /// The view, a row-major one of its shape, and the size of an element.
    fn get(&self) -> Result<(View, View, usize)> {
        let (shape, size) = (shape(&self.shape, self.rank)?, dtype(self.dtype)?.size());
        Ok((View::new(shape, self.start, self.strides, self.count)?, View::dense(shape)?, size))
    }
}

/// Copies the elements of `array` that `view` selects to `out`, row-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_strided_read(
    view: *const graflow_strided,
    array: *const c_void,
    out: *mut c_void,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let given = args.get("view", view)?;
            let (view, dense, size) = given.get()?;
            let array = args.rows("array", array.cast(), given.count, size)?;
            let out = args.rows_mut("out", out.cast(), view.shape().elements()?, size)?;
            transfer_bytes(size, &view, array, &dense, out)
        })
    }
}

/// Copies row-major `values` to the elements of `array` that `view` selects. Others keep theirs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_strided_write(
    view: *const graflow_strided,
    values: *const c_void,
    array: *mut c_void,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let given = args.get("view", view)?;
            let (view, dense, size) = given.get()?;
            let values = args.rows("values", values.cast(), view.shape().elements()?, size)?;
            let array = args.rows_mut("array", array.cast(), given.count, size)?;
            transfer_bytes(size, &dense, values, &view, array)
        })
    }
}

/// Adds row-major `values` to the floats of `array` that `view` selects, which may repeat. It is
/// the gradient of `graflow_strided_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_strided_add(
    view: *const graflow_strided,
    values: *const f32,
    pool: *const graflow_pool,
    array: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let given = args.get("view", view)?;
            let ((view, ..), cpu) = (given.get()?, args.cpu(pool)?);
            ensure(dtype(given.dtype)? == DType::F32, "only f32 can be added")?;
            let values = args.slice("values", values, view.shape().elements()?)?;
            add_into(cpu, &view, values, args.slice_mut("array", array, given.count)?)
        })
    }
}
