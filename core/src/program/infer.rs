//! What an operator sees while its outputs are worked out.

use super::{Call, Program};
use crate::error::{Error, Place, Result, ensure};
use crate::memory::{DType, Shape, Tensor};
use crate::model::format::{Span, blocks, rule};
use crate::model::{Attributes, Axis, MAX_OUTPUTS, Type};

/// What an operator declared about one call.
#[derive(Default)]
pub(super) struct Inferred {
    pub outputs: heapless::Vec<Type, MAX_OUTPUTS>,
    pub scratch_blocks: u32,
    pub worker_blocks: u32,
    pub may_overwrite: u32,
    pub views: Option<usize>,
}

/// The types of a call's inputs, and the place to declare what it makes and needs.
pub struct Infer<'p, 'a> {
    pub(super) program: &'p mut Program<'a>,
    pub(super) call: &'p Call<'a>,
    pub(super) inferred: &'p mut Inferred,
    /// When a call is rewritten, the dims of the old one that the new one has yet to take over.
    pub(super) old_dims: Option<Span>,
}

impl<'p, 'a> Infer<'p, 'a> {
    /// The call's settings.
    pub fn attributes(&self) -> Attributes<'p> {
        self.call.attributes()
    }

    /// The number of input ports, absent ones included.
    pub fn input_count(&self) -> usize {
        self.call.inputs.len()
    }

    /// Whether an optional input is connected.
    pub fn has_input(&self, port: usize) -> bool {
        self.call.optional(port).is_some()
    }

    /// The type of an input.
    pub fn input(&self, port: usize) -> Result<Type> {
        self.program.ty(self.call.input(port)?)
    }

    /// The axes of an input that must have this dtype.
    pub fn shape(&self, port: usize, dtype: DType) -> Result<Shape<Axis>> {
        let ty = self.input(port)?;
        let rule = match dtype {
            DType::F32 => "must be f32",
            DType::U32 => "must be u32",
            DType::I32 => "must be i32",
            DType::U8 => "must be u8",
            DType::Bool => "must be bool",
            DType::U16 => "must be u16",
            DType::U64 => "must be u64",
            _ => "has the wrong dtype",
        };
        ensure(ty.dtype == dtype, rule).map_err(|error| error.at(Place::Input(port)))?;
        Ok(ty.shape)
    }

    /// The axes of an input that must have this dtype and `N` axes: `let [rows, width] = ..`.
    pub fn typed<const N: usize>(&self, port: usize, dtype: DType) -> Result<[Axis; N]> {
        let axes = self.shape(port, dtype)?.fixed("number of axes");
        axes.map_err(|error| error.at(Place::Input(port)))
    }

    /// The data of an input, if it is known while compiling.
    pub fn constant(&self, port: usize) -> Option<Tensor<'_>> {
        self.program.constant_tensor(self.call.optional(port)?)
    }

    /// The most that an axis can be.
    pub fn capacity(&self, axis: Axis) -> usize {
        self.program.capacity(axis)
    }

    /// The length of an axis that must be a constant.
    pub fn fixed(&self, broken_rule: &'static str, axis: Axis) -> Result<usize> {
        axis.as_fixed().ok_or(Error::invalid(broken_rule))
    }

    /// The common length of two axes that must agree. Only constants can be compared now, so the
    /// kernel still checks the lengths that it is given.
    pub fn same(&self, what: &'static str, expected: Axis, found: Axis) -> Result<Axis> {
        match (expected.as_fixed(), found.as_fixed()) {
            (Some(a), Some(b)) if a != b => Err(Error::mismatch(what, a, b)),
            (None, Some(_)) => Ok(found),
            _ => Ok(expected),
        }
    }

    /// The program, for arithmetic on dims such as [`Program::sum`]. Emit nothing through it.
    pub fn dims(&mut self) -> &mut Program<'a> {
        self.program
    }

    /// Creates a dim, named `node.label`, that the kernel sets with
    /// [`Step::set_dim`](crate::model::Step::set_dim). `bound` is enough for any input; the user
    /// may lower it, so size scratch from [`capacity`](Self::capacity).
    pub fn new_dim(&mut self, label: &str, bound: usize) -> Result<Axis> {
        let Some(old) = &mut self.old_dims else { return self.program.step_dim(label, bound) };
        let written =
            |&dim: &usize| self.program.dims.get(dim).is_some_and(|d| d.rule == rule::STEP);
        let dim = old.range().find(written).ok_or(Error::internal("a rewrite made a dim"))?;
        *old = Span::new(dim + 1..old.range().end);
        Ok(Axis::dim(dim))
    }

    /// Declares the next output.
    pub fn output(&mut self, dtype: DType, axes: &[Axis]) -> Result {
        let full = Error::capacity("outputs of one call", MAX_OUTPUTS + 1, MAX_OUTPUTS);
        self.inferred.outputs.push(Type::new(dtype, axes)?).map_err(|_| full)
    }

    /// Asks for scratch that is enough with every dim at capacity.
    pub fn scratch(&mut self, bytes: usize) -> Result {
        self.inferred.scratch_blocks = blocks(bytes)?;
        Ok(())
    }

    /// Asks for scratch for each worker.
    pub fn worker_scratch(&mut self, bytes: usize) -> Result {
        self.inferred.worker_blocks = blocks(bytes)?;
        Ok(())
    }

    /// Lets the first output overwrite an input, should that have the same axes and element size
    /// and no later reader. The kernel reads it with [`Step::source`](crate::model::Step::source).
    pub fn in_place(&mut self, port: usize) {
        self.inferred.may_overwrite |= 1u32.checked_shl(port as u32).unwrap_or(0);
    }

    /// Declares that the one output is the bytes of an input under another type, in every frame.
    /// The call then becomes no step at all.
    pub fn view(&mut self, port: usize) {
        self.inferred.views = Some(port);
    }
}
