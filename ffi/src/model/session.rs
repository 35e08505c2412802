//! Running a model.

use super::image::graflow_model;
use super::kernel::graflow_kernel;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::handle::Handle;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_void;
use core::ops::Range;
use graflow_core::error::Named;
use graflow_core::memory::Access;
use graflow_core::model::Session;
use graflow_core::{Error, Place, Result};

/// A model with an arena to run in. It borrows the image, the kernels and their table, its memory
/// and the arena, but not the model's handle. One thread uses it at a time.
pub struct graflow_session {
    pub(crate) session: Session<'static, &'static graflow_kernel>,
    arena: Range<*mut u8>,
}

impl Handle for graflow_session {
    const TAG: [u8; 4] = *b"gfSe";

    unsafe fn register(&self, args: &mut Args, what: &'static str, writes: bool) -> Result {
        unsafe { args.block(what, &self.arena, writes) }
    }
}

/// The memory that `graflow_session_start` needs for the handle.
pub const GRAFLOW_SESSION_BYTES: usize = 320;

/// Starts a session in `arena`, which needs `graflow_model_arena_bytes`, and gives the states their
/// first values. `kernels` holds at least the model's; of two with one name the first is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_start(
    memory: *mut c_void,
    memory_bytes: usize,
    model: *const graflow_model,
    kernels: *const *const graflow_kernel,
    kernel_count: usize,
    arena: *mut c_void,
    arena_bytes: usize,
    session: *mut *mut graflow_session,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result<(), Named<'static>> {
            let args = &mut Args::default();
            let model = args.handle("model", model)?;
            for &kernel in args.slice("kernels", kernels, kernel_count)? {
                Args::default().get("kernel", kernel)?;
            }
            let kernels = args.slice("kernels", kernels.cast(), kernel_count)?;
            let arena = args.bytes_mut("arena", arena, arena_bytes)?;
            let (slot, _) = args.slot::<_, GRAFLOW_SESSION_BYTES>(
                (memory, memory_bytes),
                0,
                "session",
                session,
            )?;
            slot.fill(graflow_session {
                arena: arena.as_mut_ptr_range(),
                session: Session::new(model.model, kernels, arena)?,
            });
            Ok(())
        })
    }
}

/// Runs one frame. The inputs, in the model's order and dtypes, are read where they are, and their
/// shapes set the dims. After a failure there are no outputs, and the states are as they were.
/// Steps that need scratch for each worker use as many workers as the arena was sized for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_run(
    session: *mut graflow_session,
    pool: *const graflow_pool,
    inputs: *const graflow_tensor,
    input_count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        graflow_session_profile(
            session,
            pool,
            inputs,
            input_count,
            None,
            core::ptr::null_mut(),
            error,
        )
    }
}

/// As `graflow_session_run`, calling `after_step` with the number of each step as it ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_profile(
    session: *mut graflow_session,
    pool: *const graflow_pool,
    inputs: *const graflow_tensor,
    input_count: usize,
    after_step: Option<unsafe extern "C" fn(context: *mut c_void, step: usize)>,
    context: *mut c_void,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result<(), Named<'static>> {
            let args = &mut Args::default();
            let graflow_session { session, arena } = args.handle_mut("session", session)?;
            let (cpu, inputs) = (args.cpu(pool)?, args.slice("inputs", inputs, input_count)?);
            let input = |index: usize| {
                // Each against the arena alone, since a model may have any number.
                let args = &mut Args::default();
                args.block("arena", arena, true)?;
                let tensor = args.tensor("data", inputs.at(index)?);
                tensor.map_err(|error| error.at(Place::Input(index)))
            };
            let mut after = |step| after_step.into_iter().for_each(|call| call(context, step));
            session.run_with(cpu, input_count, &input, &mut after)
        })
    }
}

/// An output of the last run. It points into the arena and is valid until the next run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_output(
    session: *const graflow_session,
    index: usize,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let args = &mut Args::default();
            let output = args.handle("session", session)?.session.output(index)?;
            args.put("tensor", tensor, output.into())
        })
    }
}

/// The current value of a state, such as a weight being trained. It points into the arena.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_state(
    session: *const graflow_session,
    index: usize,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let args = &mut Args::default();
            let state = args.handle("session", session)?.session.state(index)?;
            args.put("tensor", tensor, state.into())
        })
    }
}

/// Overwrites a state with a tensor of the same dtype and shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_set_state(
    session: *mut graflow_session,
    index: usize,
    tensor: *const graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let args = &mut Args::default();
            let session = &mut args.handle_mut("session", session)?.session;
            session.set_state(index, args.tensor_at("tensor", tensor)?)
        })
    }
}

/// A dim's length in the last run, and its greatest in any run that succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_session_dim(
    session: *const graflow_session,
    dim: usize,
    length: *mut usize,
    peak: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let args = &mut Args::default();
            let session = &args.handle("session", session)?.session;
            let unknown = Error::out_of_range("dim", dim, session.peaks().len());
            args.put("peak", peak, *session.peaks().get(dim).ok_or(unknown)? as usize)?;
            args.put("length", length, *session.lengths().at(dim)? as usize)
        })
    }
}
