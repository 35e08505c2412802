//! Compiling a description or an ONNX model, with every option. These calls allocate.

use super::image::graflow_model;
use super::kernel::graflow_operator;
use crate::args::Args;
use crate::arrays::graflow_array;
use crate::cpu::graflow_pool;
use crate::handle::{Handle, heap};
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::{c_char, c_void};
use graflow::model::{Arrays, Source};
use graflow::{Error, Result};
use graflow_core::memory::Tensor;
use graflow_core::program::Operator;

/// A model that is not compiled yet, and the choices with which to compile it. It borrows only the
/// operators that it is given. One thread uses it at a time. Free it with `graflow_source_free`.
pub struct graflow_source {
    source: Source<'static>,
    /// What `source` borrows.
    operators: Vec<&'static dyn Operator>,
}

impl Handle for graflow_source {
    const TAG: [u8; 4] = *b"gfSo";
}

fn copied(arrays: &[(&str, Tensor<'_>)]) -> Arrays {
    arrays.iter().map(|&(name, tensor)| (name.into(), tensor.into())).collect()
}

/// Runs the body of a call that makes a source.
unsafe fn make(
    out: *mut *mut graflow_source,
    error: *mut graflow_error,
    body: impl FnOnce(&mut Args) -> Result<Source<'static>>,
) -> graflow_status {
    unsafe {
        heap::make("source", out, error, |args| {
            let source = body(args)?;
            heap::keep((), |()| Ok(graflow_source { source, operators: Vec::new() }))
        })
    }
}

/// Runs the body of a call that changes a source.
unsafe fn edit(
    source: *mut graflow_source,
    error: *mut graflow_error,
    body: impl FnOnce(&mut graflow_source, &mut Args) -> Result,
) -> graflow_status {
    let args = &mut Args::default();
    unsafe { report(error, || body(args.handle_mut("source", source)?, args)) }
}

/// Reads a description or an ONNX model. Any `weight_paths` take the place of the file that a
/// description names, and an array in a later one overrides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_read_file(
    path: *const c_char,
    weight_paths: *const *const c_char,
    weight_path_count: usize,
    source: *mut *mut graflow_source,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(source, error, |args| {
            let weights = args.texts("weight_paths", weight_paths, weight_path_count)?;
            Source::open_with(
                args.text("path", path)?,
                &Vec::from_iter(weights.iter().map(Into::into)),
            )
        })
    }
}

/// Parses the `text` of a description, and copies its `weights`. It reads no file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_from_description(
    text: *const c_char,
    weights: *const graflow_array,
    weight_count: usize,
    source: *mut *mut graflow_source,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(source, error, |args| {
            Source::describe(
                args.text("text", text)?,
                copied(&args.arrays("weights", weights, weight_count)?),
            )
        })
    }
}

/// Parses a copy of the bytes of an ONNX file. It reads no file, so it refuses external data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_from_onnx(
    file: *const c_void,
    file_bytes: usize,
    source: *mut *mut graflow_source,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(source, error, |args| Source::onnx(args.bytes("file", file, file_bytes)?.to_vec()))
    }
}

/// Frees `source`, which may be NULL. Models that were compiled from it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_free(source: *mut graflow_source) {
    unsafe { heap::free(source) }
}

/// Lets nodes name the caller's own `operators`, which win over built-in ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_set_operators(
    source: *mut graflow_source,
    operators: *const *const graflow_operator,
    operator_count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(source, error, |handle, args| {
            let operators = args.operators(operators, operator_count)?;
            // SAFETY: the handle keeps the list, which stays where it is on the heap.
            handle.source.set_operators(&*core::ptr::from_ref(operators.as_slice()));
            handle.operators = operators;
            Ok(())
        })
    }
}

/// Sets the capacity of a dim of the inputs, or lowers that of one that a node makes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_set_capacity(
    source: *mut graflow_source,
    dim: *const c_char,
    length: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(source, error, |handle, args| {
            handle.source.set_capacity(args.text("dim", dim)?, length);
            Ok(())
        })
    }
}

/// Gives a dim of an ONNX model's inputs one length for every frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_fix(
    source: *mut graflow_source,
    dim: *const c_char,
    length: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { edit(source, error, |handle, args| handle.source.fix(args.text("dim", dim)?, length)) }
}

/// Makes an input of an ONNX model a constant, a copy of `tensor`. The model loses that input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_bind(
    source: *mut graflow_source,
    input: *const c_char,
    tensor: *const graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(source, error, |handle, args| {
            handle.source.bind(args.text("input", input)?, args.tensor_at("tensor", tensor)?.into())
        })
    }
}

/// Runs `frames` sample frames, and gives each dim that has no capacity from
/// `graflow_source_set_capacity` its greatest length in any of them, plus `headroom` percent.
/// `inputs` has `input_count` arrays for each frame, under the names of the model's inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_calibrate(
    source: *mut graflow_source,
    inputs: *const graflow_array,
    input_count: usize,
    frames: usize,
    headroom: usize,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(source, error, |handle, args| {
            let inputs = args.arrays("inputs", inputs, frames.saturating_mul(input_count))?;
            if inputs.is_empty() {
                return Err(Error::invalid("calibrating needs at least one frame with an input"));
            }
            let sample = |at| {
                Ok((format!("frame {at}"), copied(&inputs[at * input_count..][..input_count])))
            };
            handle.source.calibrate(args.cpu(pool)?, frames, sample, headroom)
        })
    }
}

/// Compiles a model. Free it with `graflow_model_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_source_compile(
    source: *const graflow_source,
    model: *mut *mut graflow_model,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("model", model, error, |args| {
            super::hosted::keep(args.handle("source", source)?.source.compile()?)
        })
    }
}
