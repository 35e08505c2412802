//! Models from files.

use super::image::graflow_model;
use super::kernel::graflow_operator;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::Buffer;
use graflow::model::Source;
use graflow_core::model::Model;

/// The capacity of one dim.
#[repr(C)]
pub struct graflow_dim_capacity {
    /// The dim's name.
    pub dim: *const c_char,
    /// The most that it can be.
    pub capacity: usize,
}

/// A handle, first so that the two have one address, and the image that it borrows.
#[repr(C)]
struct Loaded(graflow_model, Buffer);

/// Reads an image, or compiles any other model file with these capacities. A description may name
/// the caller's own `operators`. Free the result with `graflow_model_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_load(
    path: *const c_char,
    capacities: *const graflow_dim_capacity,
    capacity_count: usize,
    operators: *const *const graflow_operator,
    operator_count: usize,
    model: *mut *mut graflow_model,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> graflow::Result {
            let args = &mut Args::default();
            let (path, out) = (args.text("path", path)?, args.out("model", model)?);
            let operator =
                |&at| Ok(Args::default().get::<graflow_operator>("operator", at)?.operator);
            let operators = args.slice("operators", operators, operator_count)?.iter();
            let operators = operators.map(operator).collect::<graflow::Result<Vec<_>>>()?;
            let mut source = Source::open(path)?;
            source.set_operators(&operators);
            for given in args.slice("capacities", capacities, capacity_count)? {
                source.set_capacity(Args::default().text("dim", given.dim)?, given.capacity);
            }
            let buffer = graflow::Context::in_file(source.compile(), path)?;
            // The bytes are on the heap, so they stay put until the box is freed.
            let image = core::slice::from_raw_parts(buffer.as_ptr(), buffer.len());
            let handle = graflow_model { model: Model::new(image)?, image };
            out.write(Box::into_raw(Box::new(Loaded(handle, buffer))).cast());
            Ok(())
        })
    }
}

/// Frees a model from `graflow_model_load`, after the last use of its sessions. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_free(model: *mut graflow_model) {
    if !model.is_null() {
        drop(unsafe { Box::from_raw(model.cast::<Loaded>()) });
    }
}
