//! Inferring a graph's shapes, and compiling it to an image.

use super::{graflow_graph, graflow_node, graflow_port, graflow_view, scope};
use crate::args::{Args, handle_bytes, place};
use crate::model::types::graflow_type;
use crate::status::{GRAFLOW_OK, graflow_error, graflow_status, report};
use crate::values::choice;
use core::ffi::c_void;
use core::mem::MaybeUninit;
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

/// All that one call works on. It is kept in the scratch, since a kernel that folds constants
/// needs most of a device's stack.
struct Job {
    args: Args,
    graph: &'static mut Graph<'static>,
    program: &'static mut Program<'static>,
    scope: Scope,
    open: heapless::Vec<Type, 16>,
    pass: Pass,
}

/// cbindgen:ignore
const JOB: usize = handle_bytes::<Job, 1280>();
/// cbindgen:ignore
const PROGRAM: usize = handle_bytes::<Program<'_>, 2816>();

/// The scratch for the `values` and `constant_bytes` of a `graflow_compile_options`.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_compile_bytes(values: usize, constant_bytes: usize) -> usize {
    Program::bytes(Capacity::new(values, constant_bytes)).saturating_add(JOB + PROGRAM)
}

impl Job {
    /// Checks the arguments that both calls have.
    #[inline(never)]
    unsafe fn start(
        graph: *mut graflow_graph,
        options: *const graflow_compile_options,
        scratch: *mut c_void,
        bytes: usize,
    ) -> Result<&'static mut Self> {
        let mut args = Args::default();
        let (graph, options) =
            unsafe { (&mut args.handle_mut("graph", graph)?.graph, args.get("options", options)?) };
        let mut scratch = unsafe { args.bytes_mut("scratch", scratch, bytes) }?;
        let needed = graflow_compile_bytes(options.values, options.constant_bytes);
        scratch.get(..needed).ok_or(Error::memory("scratch", needed, bytes))?;
        let open =
            unsafe { args.converted("open", options.open, options.open_count, graflow_type::get) }?;
        let train = Pass::Train { loss: options.loss.output(), rate: options.rate.output() };
        let pass = choice("pass", options.pass, &[Pass::Forward, Pass::Backward, train])?;
        let scope = match options.node {
            0 => scope(options.view),
            node => Scope::Node(Node::from_bits(node)),
        };
        let (room, capacity) =
            (place::<_, JOB>(&mut scratch)?, Capacity::new(options.values, options.constant_bytes));
        let program = start(place::<_, PROGRAM>(&mut scratch)?, scratch, capacity)?;
        Ok(room.write(Self { args, graph, program, scope, open, pass }))
    }

    #[inline(never)]
    fn lower(&mut self) -> Result {
        let lowering = Lowering { scope: self.scope, open: &self.open, pass: self.pass };
        self.graph.lower(self.program, lowering)
    }

    /// Lowers the graph, then calls `finish`, and names the node at fault.
    #[inline(always)]
    unsafe fn run(
        job: Result<&'static mut Self>,
        error: *mut graflow_error,
        finish: impl FnOnce(&mut Self) -> Result,
    ) -> graflow_status {
        unsafe {
            match job {
                Ok(job) => match job.lower().and_then(|()| finish(job)) {
                    Ok(()) => GRAFLOW_OK,
                    Err(cause) => job.fail(&cause, error),
                },
                Err(cause) => report(error, || Err(cause)),
            }
        }
    }

    #[inline(never)]
    unsafe fn fail(&self, cause: &Error, error: *mut graflow_error) -> graflow_status {
        let named = match cause.place {
            Place::Node(_) => self.graph.explain(*cause),
            _ => self.program.explain(*cause),
        };
        unsafe { report(error, || Err(named)) }
    }

    #[inline(never)]
    unsafe fn types(
        &mut self,
        outputs: *const graflow_port,
        count: usize,
        types: *mut graflow_type,
    ) -> Result {
        let outputs = unsafe { self.args.slice("outputs", outputs, count) }?;
        for (output, ty) in
            outputs.iter().zip(unsafe { self.args.slice_mut("types", types, count) }?)
        {
            *ty = self.program.ty(self.graph.value(output.output())?)?.into();
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn write(&mut self, image: *mut c_void, bytes: usize, written: *mut usize) -> Result {
        let image = unsafe { self.args.bytes_mut("image", image, bytes) }?;
        let written = unsafe { self.args.out("written", written) }?;
        written.write(self.program.compile().as_ref().map_err(|error| *error)?.write(image)?.len());
        Ok(())
    }
}

/// Out of line, so that the program is on the stack only while it is made.
#[inline(never)]
fn start<'a>(
    room: &'a mut MaybeUninit<Program<'a>>,
    memory: &'a mut [u8],
    capacity: Capacity,
) -> Result<&'a mut Program<'a>> {
    Ok(room.write(Program::new(memory, capacity)?))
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
        let job = Job::start(graph, options, scratch, scratch_bytes);
        Job::run(job, error, |job| job.types(outputs, count, types))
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
        let job = Job::start(graph, options, scratch, scratch_bytes);
        Job::run(job, error, |job| job.write(image, image_bytes, written))
    }
}
