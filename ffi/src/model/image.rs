//! Opening an image and asking what it holds.

use super::types::graflow_type;
use crate::args::Args;
use crate::handle::Handle;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::graflow_name;
use core::ffi::{c_char, c_void};
use graflow_core::model::{Model, PortInfo};
use graflow_core::{Error, Result};

/// A checked model image. From `graflow_model_open` it borrows the image and its memory, and from
/// any other call it owns them. It never changes, so threads may share it.
pub struct graflow_model {
    pub(super) model: Model<'static>,
    pub(super) image: &'static [u8],
}

impl Handle for graflow_model {
    const TAG: [u8; 4] = *b"gfMo";

    unsafe fn register(&self, args: &mut Args, what: &'static str, _: bool) -> Result {
        args.borrowed(what, self.image)
    }
}

/// The memory that `graflow_model_open` needs.
pub const GRAFLOW_MODEL_BYTES: usize = 208;

/// Checks an image, whose address must be a multiple of 8, and makes a handle in `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_open(
    memory: *mut c_void,
    memory_bytes: usize,
    image: *const c_void,
    image_bytes: usize,
    model: *mut *const graflow_model,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let image = args.bytes("image", image, image_bytes)?;
            let (slot, _) = args.slot::<_, GRAFLOW_MODEL_BYTES>(
                (memory, memory_bytes),
                0,
                "model",
                model.cast(),
            )?;
            slot.fill(graflow_model { model: Model::new(image)?, image });
            Ok(())
        })
    }
}

/// The exact size of the arena for `workers` workers, or SIZE_MAX if `model` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_arena_bytes(
    model: *const graflow_model,
    workers: usize,
) -> usize {
    unsafe { Args::default().handle("model", model) }
        .map_or(usize::MAX, |m| m.model.arena_bytes(workers))
}

/// What an image holds.
#[repr(C)]
pub struct graflow_model_info {
    /// The image.
    pub image: *const c_void,
    /// Its size.
    pub image_bytes: usize,
    /// What the arena for one worker would be if tensors left no gaps.
    pub lower_bound_bytes: usize,
    /// The number of inputs.
    pub inputs: usize,
    /// The number of outputs.
    pub outputs: usize,
    /// The number of tensors that last from run to run, such as weights being trained.
    pub states: usize,
    /// The number of dims, derived ones included.
    pub dims: usize,
    /// The number of steps.
    pub steps: usize,
    /// The number of different kernels.
    pub kernels: usize,
}

/// Describes a model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_describe(
    model: *const graflow_model,
    info: *mut graflow_model_info,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let graflow_model { model, image } = args.handle("model", model)?;
            args.put(
                "info",
                info,
                graflow_model_info {
                    image: image.as_ptr().cast(),
                    image_bytes: image.len(),
                    lower_bound_bytes: model.lower_bound_bytes(),
                    inputs: model.inputs().count(),
                    outputs: model.outputs().count(),
                    states: model.states().count(),
                    dims: model.dims().len(),
                    steps: model.steps().len(),
                    kernels: model.operators().len(),
                },
            )
        })
    }
}

/// One of the `GRAFLOW_PART_*` lists of a model.
pub type graflow_part_kind = u32;
/// The inputs.
pub const GRAFLOW_PART_INPUT: graflow_part_kind = 0;
/// The outputs.
pub const GRAFLOW_PART_OUTPUT: graflow_part_kind = 1;
/// The states.
pub const GRAFLOW_PART_STATE: graflow_part_kind = 2;
/// The dims.
pub const GRAFLOW_PART_DIM: graflow_part_kind = 3;
/// The steps.
pub const GRAFLOW_PART_STEP: graflow_part_kind = 4;
/// The kernels.
pub const GRAFLOW_PART_KERNEL: graflow_part_kind = 5;

/// One entry of a model's lists. Its names point into the image. What does not apply is zero.
#[repr(C)]
pub struct graflow_part {
    /// Its name.
    pub name: graflow_name,
    /// The type of an input, an output or a state.
    pub tensor: graflow_type,
    /// The capacity of a dim.
    pub capacity: usize,
    /// The kernel of a step.
    pub kernel: graflow_name,
}

fn part<'a>(model: &Model<'a>, kind: u32, index: usize) -> Result<Option<(&'a str, graflow_part)>> {
    let blank = |name: &str| graflow_part {
        name: name.into(),
        tensor: graflow_type { dtype: 0, rank: 0, axes: Default::default() },
        capacity: 0,
        kernel: "".into(),
    };
    let port = |p: PortInfo<'a>| (p.name, graflow_part { tensor: p.ty.into(), ..blank(p.name) });
    Ok(match kind {
        GRAFLOW_PART_INPUT => model.inputs().nth(index).map(port),
        GRAFLOW_PART_OUTPUT => model.outputs().nth(index).map(port),
        GRAFLOW_PART_STATE => model.states().nth(index).map(port),
        GRAFLOW_PART_DIM => (model.dims().nth(index))
            .map(|dim| (dim.name, graflow_part { capacity: dim.capacity, ..blank(dim.name) })),
        GRAFLOW_PART_STEP => (model.steps().nth(index))
            .map(|s| (s.name, graflow_part { kernel: s.operator.into(), ..blank(s.name) })),
        GRAFLOW_PART_KERNEL => model.operators().nth(index).map(|name| (name, blank(name))),
        _ => return Err(Error::out_of_range("kind", kind, GRAFLOW_PART_KERNEL + 1)),
    })
}

/// Gives the entry at `index` of one of a model's lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_part(
    model: *const graflow_model,
    kind: graflow_part_kind,
    index: usize,
    entry: *mut graflow_part,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let model = &args.handle("model", model)?.model;
            let found = part(model, kind, index)?;
            let count =
                || (0..).take_while(|&at| matches!(part(model, kind, at), Ok(Some(_)))).count();
            args.put(
                "entry",
                entry,
                found.ok_or_else(|| Error::out_of_range("index", index, count()))?.1,
            )
        })
    }
}

/// Finds the first entry with this name in one of a model's lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_model_find(
    model: *const graflow_model,
    kind: graflow_part_kind,
    name: *const c_char,
    index: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (model, name) = (&args.handle("model", model)?.model, args.text("name", name)?);
            let mut at = 0;
            while part(model, kind, at)?.ok_or(Error::not_found("name"))?.0 != name {
                at += 1;
            }
            args.put("index", index, at)
        })
    }
}
