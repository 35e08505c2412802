//! What a custom operator calls while a graph is compiled.

use super::callback::Loan;
use super::types::{graflow_axis, graflow_type};
use crate::args::Args;
use crate::status::graflow_status;
use bytemuck::must_cast;
use core::ffi::c_char;
use graflow_core::Result;
use graflow_core::program::Infer;

/// One node whose outputs are being worked out, valid until the operator's `infer` returns. As
/// with a `graflow_step`, it serves that thread alone: return the status of a call that fails.
pub struct graflow_infer;

unsafe fn with_node(
    node: *mut graflow_infer,
    body: impl FnOnce(&mut Infer<'_, '_>, &mut Args) -> Result,
) -> graflow_status {
    unsafe { Loan::with(node.cast(), body) }
}

/// The type of an input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_input(
    node: *mut graflow_infer,
    port: usize,
    tensor: *mut graflow_type,
) -> graflow_status {
    unsafe { with_node(node, |node, args| args.put("tensor", tensor, node.input(port)?.into())) }
}

/// The most that an axis can be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_capacity(
    node: *mut graflow_infer,
    axis: graflow_axis,
    capacity: *mut usize,
) -> graflow_status {
    unsafe {
        with_node(node, |node, args| args.put("capacity", capacity, node.capacity(must_cast(axis))))
    }
}

/// Makes a dim, named `node.label`, that the kernel sets. `bound` is enough for any input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_dim(
    node: *mut graflow_infer,
    label: *const c_char,
    bound: usize,
    axis: *mut graflow_axis,
) -> graflow_status {
    unsafe {
        with_node(node, |node, args| {
            let dim = node.new_dim(args.text("label", label)?, bound)?;
            args.put("axis", axis, must_cast(dim))
        })
    }
}

/// Declares the next output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_output(
    node: *mut graflow_infer,
    tensor: *const graflow_type,
) -> graflow_status {
    unsafe {
        with_node(node, |node, args| {
            let ty = args.get("tensor", tensor)?.get()?;
            node.output(ty.dtype, &ty.shape)
        })
    }
}

/// Asks for scratch that is enough with every dim at capacity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_scratch(
    node: *mut graflow_infer,
    bytes: usize,
) -> graflow_status {
    unsafe { with_node(node, |node, _| node.scratch(bytes)) }
}

/// Lets the first output overwrite an input that has its axes and element size and no later
/// reader. The kernel asks `graflow_step_is_in_place` whether it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_in_place(
    node: *mut graflow_infer,
    port: usize,
) -> graflow_status {
    unsafe { with_node(node, |node, _| node.input(port).map(|_| node.in_place(port))) }
}

/// Declares that the one output is the bytes of an input, so that the node takes no step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_view(
    node: *mut graflow_infer,
    port: usize,
) -> graflow_status {
    unsafe { with_node(node, |node, _| node.input(port).map(|_| node.view(port))) }
}

/// An integer attribute, by its position in the operator's definition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_int(
    node: *mut graflow_infer,
    index: usize,
    value: *mut i32,
) -> graflow_status {
    unsafe { with_node(node, |node, args| args.put("value", value, node.attributes().int(index)?)) }
}

/// A float attribute, by its position in the operator's definition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_infer_float(
    node: *mut graflow_infer,
    index: usize,
    value: *mut f32,
) -> graflow_status {
    unsafe {
        with_node(node, |node, args| args.put("value", value, node.attributes().float(index)?))
    }
}
