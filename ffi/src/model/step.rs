//! What a custom kernel calls while it runs.

use super::callback::Loan;
use crate::args::Args;
use crate::status::graflow_status;
use crate::tensor::graflow_tensor;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::model::Step;

/// One step of a run, valid until the kernel's `forward` returns. It serves that thread alone.
/// The calls on it take no `graflow_error`: return their status, and the run reports the cause.
pub struct graflow_step;

unsafe fn with_step(
    step: *mut graflow_step,
    body: impl FnOnce(&mut Step<'_>, &mut Args) -> Result,
) -> graflow_status {
    unsafe { Loan::with(step.cast(), body) }
}

/// An input at its length in this frame. One that the caller of the run owns is as aligned as the
/// caller made it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_input(
    step: *mut graflow_step,
    port: usize,
    tensor: *mut graflow_tensor,
) -> graflow_status {
    unsafe { with_step(step, |step, args| args.put("tensor", tensor, step.tensor(port)?.into())) }
}

/// Whether the first output already holds an input, which then cannot be read apart from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_is_in_place(
    step: *mut graflow_step,
    port: usize,
    answer: *mut bool,
) -> graflow_status {
    unsafe {
        with_step(step, |step, args| {
            step.input_dtype(port)?;
            args.put("answer", answer, step.is_in_place(port))
        })
    }
}

/// Takes an output, once: `count` elements that hold anything now. Set the step's dims first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_output(
    step: *mut graflow_step,
    port: usize,
    data: *mut *mut c_void,
    count: *mut usize,
) -> graflow_status {
    unsafe {
        with_step(step, |step, args| {
            args.put("count", count, step.output_shape(port)?.elements()?)?;
            args.put("data", data, step.output_bytes(port)?.as_mut_ptr().cast())
        })
    }
}

/// Takes the scratch, once: `bytes` bytes, at least what `graflow_infer_scratch` asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_scratch(
    step: *mut graflow_step,
    data: *mut *mut c_void,
    bytes: *mut usize,
) -> graflow_status {
    unsafe {
        with_step(step, |step, args| {
            let scratch = step.scratch()?;
            args.put("bytes", bytes, scratch.len())?;
            args.put("data", data, scratch.as_mut_ptr().cast())
        })
    }
}

/// Sets the length of the `own`-th dim that the operator made with `graflow_infer_dim`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_set_dim(
    step: *mut graflow_step,
    own: usize,
    length: usize,
) -> graflow_status {
    unsafe { with_step(step, |step, _| step.set_dim(own, length)) }
}

/// An integer attribute, by its position in the operator's definition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_int(
    step: *mut graflow_step,
    index: usize,
    value: *mut i32,
) -> graflow_status {
    unsafe { with_step(step, |step, args| args.put("value", value, step.attributes().int(index)?)) }
}

/// A float attribute, by its position in the operator's definition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_step_float(
    step: *mut graflow_step,
    index: usize,
    value: *mut f32,
) -> graflow_status {
    unsafe {
        with_step(step, |step, args| args.put("value", value, step.attributes().float(index)?))
    }
}
