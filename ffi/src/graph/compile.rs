//! Inferring a graph's shapes, and compiling it to an image.

use super::{graflow_graph, graflow_node, graflow_port, graflow_view, scope};
use crate::args::{Args, handle_bytes, place};
use crate::model::types::graflow_type;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::error::Named;
use graflow_core::graph::{Graph, Lowering, Node, Pass, Scope};
use graflow_core::model::Type;
use graflow_core::program::{Capacity, Program};
use graflow_core::{Error, Place, Result};

/// One of the `GRAFLOW_PASS_*` codes.
pub type graflow_pass = u32;
/// The outputs.
pub const GRAFLOW_PASS_FORWARD: graflow_pass = 0;
/// Gradients. The model takes one more input for each float output, its gradient, and gives the
/// gradient of each float input and each weight, under that tensor's name.
pub const GRAFLOW_PASS_BACKWARD: graflow_pass = 1;
/// The outputs, and then a step of gradient descent on every weight.
pub const GRAFLOW_PASS_TRAIN: graflow_pass = 2;

/// What to compile, and how much room the compiler has. With all but the first two fields zero, it
/// is the forward pass of the whole graph.
#[repr(C)]
pub struct graflow_compile_options {
    /// Room for this many tensors, those made by fusing and differentiating included.
    pub values: usize,
    /// Room for all constants, each rounded up to 64 bytes, with their folded and packed forms.
    pub constant_bytes: usize,
    /// Unless 0, only this view.
    pub view: graflow_view,
    /// Unless 0, only this node.
    pub node: graflow_node,
    /// The type of each of up to 16 ports that are fed from outside, or are required and free.
    /// They become inputs of the model, in the order of the schedule.
    pub open: *const graflow_type,
    /// How many there are.
    pub open_count: usize,
    /// What the image computes.
    pub pass: graflow_pass,
    /// For training, the number to make smaller.
    pub loss: graflow_port,
    /// For training, the rate.
    pub rate: graflow_port,
}

/// The program is kept in the scratch, since it is large for a stack.
/// cbindgen:ignore
const PROGRAM: usize = handle_bytes::<Program<'_>, 2688>();

/// The scratch for the `values` and `constant_bytes` of a `graflow_compile_options`.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_compile_bytes(values: usize, constant_bytes: usize) -> usize {
    Program::bytes(Capacity::new(values, constant_bytes)).saturating_add(PROGRAM)
}

/// Lowers a graph and hands the program to `finish`.
unsafe fn lowered(
    graph: *mut graflow_graph,
    options: *const graflow_compile_options,
    (scratch, bytes): (*mut c_void, usize),
    error: *mut graflow_error,
    finish: &dyn Fn(&Graph<'_>, &mut Program<'_>, &mut Args) -> Result,
) -> graflow_status {
    unsafe {
        report(error, || -> Result<(), Named<'_>> {
            let args = &mut Args::default();
            let (graph, options) =
                (&mut args.handle_mut("graph", graph)?.graph, args.get("options", options)?);
            let mut scratch = args.bytes_mut("scratch", scratch, bytes)?;
            let needed = graflow_compile_bytes(options.values, options.constant_bytes);
            scratch.get(..needed).ok_or(Error::memory("scratch", needed, bytes))?;
            let open: heapless::Vec<Type, 16> =
                args.converted("open", options.open, options.open_count, graflow_type::get)?;
            let pass = match options.pass {
                GRAFLOW_PASS_FORWARD => Pass::Forward,
                GRAFLOW_PASS_BACKWARD => Pass::Backward,
                GRAFLOW_PASS_TRAIN => {
                    Pass::Train { loss: options.loss.output(), rate: options.rate.output() }
                }
                pass => {
                    return Err(Error::out_of_range("pass", pass, GRAFLOW_PASS_TRAIN + 1).into());
                }
            };
            let scope = match options.node {
                0 => scope(options.view),
                node => Scope::Node(Node::from_bits(node)),
            };
            let program =
                start(&mut scratch, Capacity::new(options.values, options.constant_bytes))?;
            let lowered = graph.lower(program, Lowering { scope, open: &open, pass });
            let done = lowered.and_then(|()| finish(graph, program, args));
            done.map_err(|error| match error.place {
                Place::Node(_) => graph.explain(error),
                _ => program.explain(error),
            })
        })
    }
}

/// Out of line, so that the program is on the stack only while it is made.
#[inline(never)]
fn start<'a>(scratch: &mut &'a mut [u8], capacity: Capacity) -> Result<&'a mut Program<'a>> {
    let room = place::<_, PROGRAM>(scratch)?;
    Ok(room.write(Program::new(core::mem::take(scratch), capacity)?))
}

/// Infers the type of each of `count` outputs. A dim that a node makes is numbered after the
/// graph's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_infer(
    graph: *mut graflow_graph,
    options: *const graflow_compile_options,
    scratch: *mut c_void,
    scratch_bytes: usize,
    outputs: *const graflow_port,
    count: usize,
    types: *mut graflow_type,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        lowered(graph, options, (scratch, scratch_bytes), error, &|graph, program, args| {
            let outputs = args.slice("outputs", outputs, count)?;
            for (output, ty) in outputs.iter().zip(args.slice_mut("types", types, count)?) {
                *ty = program.ty(graph.value(output.output())?)?.into();
            }
            Ok(())
        })
    }
}

/// Compiles a graph to an image, for `graflow_model_open`, and gives its size. If `image` is too
/// small, the error says how much is needed. The scratch is free again on return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_compile(
    graph: *mut graflow_graph,
    options: *const graflow_compile_options,
    scratch: *mut c_void,
    scratch_bytes: usize,
    image: *mut c_void,
    image_bytes: usize,
    written: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        lowered(graph, options, (scratch, scratch_bytes), error, &|_, program, args| {
            let image = args.bytes_mut("image", image, image_bytes)?;
            args.put("written", written, program.compile()?.write(image)?.len())
        })
    }
}
