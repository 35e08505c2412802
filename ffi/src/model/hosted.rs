//! Models in files, by path. These calls allocate.

use super::image::graflow_model;
use super::kernel::graflow_operator;
use crate::args::Args;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::model::{Source, write_dot, write_header};
use graflow::{Buffer, Context, Error, Result, file};
use graflow_core::model::Model;
use graflow_core::program::Operator;
use std::path::Path;

/// The capacity of one dim.
#[repr(C)]
pub struct graflow_dim_capacity {
    /// The dim's name.
    pub dim: *const c_char,
    /// The most that it can be.
    pub capacity: usize,
}

impl Args {
    pub(super) unsafe fn operators(
        &mut self,
        at: *const *const graflow_operator,
        count: usize,
    ) -> Result<Vec<&'static dyn Operator>> {
        let read = |&at: &*const graflow_operator| {
            Ok(unsafe { Self::default().get("operators", at) }?.operator)
        };
        unsafe { self.slice("operators", at, count) }?.iter().map(read).collect()
    }
}

/// A model that owns its image.
pub(super) fn keep(image: Buffer) -> Result<*mut graflow_model> {
    heap::keep(image, |image| Ok(graflow_model { model: Model::new(image)?, image }))
}

/// Reads an image, or compiles any other model file with these capacities. A description may name
/// the caller's own `operators`. Free the result with `graflow_model_free`. For the other options
/// of `graflow compile`, use a `graflow_source`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_read_file(
    path: *const c_char,
    capacities: *const graflow_dim_capacity,
    capacity_count: usize,
    operators: *const *const graflow_operator,
    operator_count: usize,
    model: *mut *mut graflow_model,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("model", model, error, |args| {
            let path = args.text("path", path)?;
            let operators = args.operators(operators, operator_count)?;
            let mut source = Source::open(path)?;
            source.set_operators(&operators);
            for given in args.slice("capacities", capacities, capacity_count)? {
                source.set_capacity(Args::default().text("dim", given.dim)?, given.capacity);
            }
            keep(source.compile().in_file(path)?)
        })
    }
}

/// Frees a model from `graflow_model_read_file` or `graflow_source_compile`, after the last use of
/// its sessions. It does nothing with NULL or any other model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_free(model: *mut graflow_model) {
    unsafe { heap::free(model) }
}

/// Writes a model's image as .gfm, or as the .h of `graflow compile --header`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_write_file(
    model: *const graflow_model,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (image, path) = (args.handle("model", model)?.image, args.text("path", path)?);
            let name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
            match file::extension(path).as_str() {
                "gfm" => file::write(path, image),
                "h" => file::write_with(path, |out| write_header(out, &name, image)),
                _ => Err(Error::unsupported("format; use .gfm or .h")).in_file(path),
            }
        })
    }
}

/// Draws a model's steps as Graphviz DOT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_draw(
    model: *const graflow_model,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (handle, path) = (args.handle("model", model)?, args.text("path", path)?);
            file::write_with(path, |out| write_dot(out, &handle.model))
        })
    }
}
