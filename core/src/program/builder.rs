//! A program's storage, and its inputs, constants, states and outputs.

use super::plan::Buffer;
use super::replay::Pending;
use super::storage::{CONSTANTS, DIMS, Node, Notes, Storage, TEXT, VALUES, WORDS};
use super::{CallView, Capacity, Operator, Operators, Outputs, Value};
use crate::error::{Error, ErrorKind, Named, Place, Result, ensure};
use crate::index::{Table, hash_words};
use crate::memory::{Access, DType, MAX_RANK, Padded, Shape, Tensor, copy};
use crate::model::format::{self, NONE, Slot, Span, block_bytes, blocks, storage};
use crate::model::{Axis, Type};
use bytemuck::Zeroable;

/// Equal constants up to this size are stored once, so that calls on them can be shared.
const SHARED_CONSTANT_BYTES: usize = 256;
/// Marks a row of the table of shared work as a constant, not a node.
pub(super) const CONSTANT_ROW: u32 = 1 << 31;

/// A model being built, in the caller's memory.
///
/// After an error the program is still valid: whatever a failed call added is never used.
///
/// ```
/// use graflow_core::memory::DType;
/// use graflow_core::program::{Capacity, Program, SubtractScaled};
///
/// const CAPACITY: Capacity = Capacity::new(16, 256);
/// let mut memory = [0; Program::bytes(CAPACITY)];
/// let mut program = Program::new(&mut memory, CAPACITY)?;
/// let rows = program.dim("rows", 1000)?;
/// let a = program.input("a", DType::F32, &[rows, 3.into()])?;
/// let b = program.input("b", DType::F32, &[rows, 3.into()])?;
/// let half = program.scalar(0.5f32)?;
/// let y = program.emit(&SubtractScaled, &[a, b, half], &[])?;
/// assert_eq!(program.ty(y)?, program.ty(a)?);
/// program.output("y", y)?;
/// let mut image = vec![0; program.compile()?.image_bytes()];
/// program.compile()?.write(&mut image)?;
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub struct Program<'a> {
    pub(super) operators: Operators<'a>,
    pub(super) values: Padded<'a, format::Value>,
    pub(super) notes: Padded<'a, Notes>,
    pub(super) nodes: Padded<'a, Node>,
    pub(super) inputs: Padded<'a, format::Port>,
    pub(super) outputs: Padded<'a, format::Port>,
    pub(super) states: Padded<'a, format::State>,
    pub(super) dims: Padded<'a, format::Dim>,
    pub(super) words: Padded<'a, u32>,
    pub(super) text: Padded<'a, u8>,
    pub(super) constants: Padded<'a, u8>,
    pub(super) shared: Table<'a>,
    pub(super) buffers: &'a mut [Buffer],
    pub(super) order: &'a mut [u32],
    pub(super) dim_needed: &'a mut [u8],
    pub(super) pending: Pending<'a>,
    pub(super) limits: &'a [(&'a str, usize)],
    /// The name of the node being worked on.
    pub(super) scope: Span,
    /// The innermost operator that the last error came from.
    pub(super) blamed: Option<&'a dyn Operator>,
    /// Whether calls have been rewritten for speed, after which none can be added.
    pub(super) optimized: bool,
    pub(super) rewriting: bool,
}

impl<'a> Program<'a> {
    /// The memory that [`new`](Self::new) needs.
    pub const fn bytes(capacity: Capacity) -> usize {
        let Capacity { values, dims, words, text_bytes, constant_bytes } = capacity;
        Storage::bytes(values, dims, words, text_bytes, constant_bytes.div_ceil(64))
    }

    /// An empty program.
    pub fn new(memory: &'a mut [u8], capacity: Capacity) -> Result<Self> {
        if cfg!(target_endian = "big") {
            return Err(Error::unsupported("big-endian target for a model image"));
        }
        let Capacity { values, dims, words, text_bytes, constant_bytes } = capacity;
        if values.max(dims).max(words).max(text_bytes) >= Axis::LIMIT {
            return Err(Error::overflow("capacity of the program"));
        }
        let parts =
            Storage::carve(memory, values, dims, words, text_bytes, constant_bytes.div_ceil(64))?;
        Ok(Self {
            operators: Operators::default(),
            values: Padded::new(VALUES, parts.values),
            notes: Padded::new(VALUES, parts.notes),
            nodes: Padded::new(VALUES, parts.nodes),
            inputs: Padded::new(VALUES, parts.inputs),
            outputs: Padded::new(VALUES, parts.outputs),
            states: Padded::new(VALUES, parts.states),
            dims: Padded::new(DIMS, parts.dims),
            words: Padded::new(WORDS, parts.words),
            text: Padded::new(TEXT, parts.text),
            constants: Padded::new(CONSTANTS, parts.constants.as_flattened_mut()),
            shared: Table::new(parts.shared, 2 * values)?,
            buffers: parts.buffers,
            order: parts.order,
            dim_needed: parts.dim_needed,
            pending: Pending::new(parts.pending),
            limits: &[],
            scope: Span::default(),
            blamed: None,
            optimized: false,
            rewriting: false,
        })
    }

    /// Declares the next input. A dim gets its length from the first input that has it as an axis.
    pub fn input(&mut self, name: &str, dtype: DType, axes: &[Axis]) -> Result<Value> {
        let name = self.port_name(name, |program| &program.inputs)?;
        let slot = Slot { start: self.inputs.len() as u32, len: 0 };
        let value = self.push_value(Type::new(dtype, axes)?, storage::INPUT, slot)?;
        self.inputs.push(format::Port { name, value: value.0 })?;
        Ok(value)
    }

    /// Declares the next output.
    pub fn output(&mut self, name: &str, value: Value) -> Result {
        let name = self.port_name(name, |program| &program.outputs)?;
        let value = self.computed(value)?.0;
        self.outputs.push(format::Port { name, value })
    }

    /// Copies a tensor into the program.
    pub fn constant(&mut self, tensor: Tensor<'_>) -> Result<Value> {
        self.once(|program| Ok(program.push_constant(tensor)?.0)).map(Value)
    }

    fn push_constant(&mut self, tensor: Tensor<'_>) -> Result<Value> {
        let bytes = tensor.bytes();
        let hash = (bytes.len() <= SHARED_CONSTANT_BYTES)
            .then(|| hash_words(bytes.iter().map(|&byte| byte.into())));
        let equal = |row: u32| {
            row >= CONSTANT_ROW && self.constant_tensor(Value(row - CONSTANT_ROW)) == Some(tensor)
        };
        if let Some(row) = hash.and_then(|hash| self.shared.find(hash, equal)) {
            return Ok(Value(row - CONSTANT_ROW));
        }
        let value = self.constant_with(tensor.dtype(), tensor.shape(), |out| copy(out, bytes))?;
        if let Some(hash) = hash {
            self.shared.find_or_insert(hash, value.0 + CONSTANT_ROW, |_| false)?;
        }
        Ok(value)
    }

    /// A constant with no axes.
    pub fn scalar<T: crate::memory::Element>(&mut self, value: T) -> Result<Value> {
        self.constant(Tensor::from_slice(&[], &[value])?)
    }

    /// A constant that `fill` writes in place. Its bytes are aligned and start as zeros.
    pub fn constant_with(
        &mut self,
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(&mut [u8]) -> Result,
    ) -> Result<Value> {
        let bytes = Shape::new(shape)?.elements()?.saturating_mul(dtype.size());
        let shape = Shape::collect(shape.iter().map(|&length| Axis::fixed(length)))?;
        let push = |program: &mut Self| {
            let slot = Slot { start: blocks(program.constants.len())?, len: blocks(bytes)? };
            let room = program.constants.grow(block_bytes(slot.len))?;
            room.fill(0);
            fill(room.at_mut(..bytes)?)?;
            Ok(program.push_value(Type { dtype, shape }, storage::CONSTANT, slot)?.0)
        };
        self.once(push).map(Value)
    }

    /// Declares a tensor that lives in the arena from run to run, starting as `first`.
    pub fn state(&mut self, name: &str, first: Tensor<'_>) -> Result<Value> {
        let push = |program: &mut Self| {
            let (name, first) = (program.push_text(name)?, program.constant(first)?);
            let value = program.push_value(program.ty(first)?, storage::ARENA, Slot::default())?.0;
            let port = format::Port { name, value };
            program.states.push(format::State { port, first: first.0, next: NONE }).map(|()| value)
        };
        self.once(push).map(Value)
    }

    /// Makes `next` replace `state` at the end of every run that succeeds.
    pub fn update(&mut self, state: Value, next: Value) -> Result {
        ensure(self.ty(state)? == self.ty(next)?, "a state must keep its dtype and shape")?;
        let next = self.computed(next)?;
        let found = self.states.iter_mut().find(|record| record.port.value == state.0);
        let record = found.ok_or(Error::invalid("only a state can be updated or trained"))?;
        ensure(record.next == NONE, "a state can be updated only once in a run")?;
        record.next = next.0;
        Ok(())
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Result<Type> {
        self.record(value)?.ty()
    }

    /// The data of a value, if it is known while compiling.
    pub fn constant_tensor(&self, value: Value) -> Option<Tensor<'_>> {
        let record =
            self.record(value).ok().filter(|record| record.storage == storage::CONSTANT)?;
        let (ty, bytes) = (record.ty().ok()?, record.capacity_bytes(&self.dims).ok()?);
        let data = self.constants.get(block_bytes(record.slot.start)..)?.get(..bytes)?;
        Tensor::new(ty.dtype, ty.fixed_shape()?, data).ok()
    }

    /// The call that computes `value` when the model runs, and all of its outputs.
    pub fn producer(&self, value: Value) -> Option<(CallView<'_, 'a>, Outputs)> {
        self.record(value).ok()?;
        let node = self.notes.get(value.index())?.node as usize;
        self.call(node).ok().zip(self.results(node).ok())
    }

    /// Every operator that has been called, in the order of first use.
    pub fn operators(&self) -> &[&'a dyn Operator] {
        &self.operators
    }

    /// Adds to an error that this program has just returned the names of its node and of the port
    /// or attribute at fault.
    pub fn explain(&self, error: Error) -> Named<'_> {
        let signature = self.blamed.map(|operator| operator.signature());
        let name = signature.and_then(|signature| match error.place {
            Place::Input(port) => Some(signature.inputs.get(port)?.name),
            Place::Attribute(index) if error.kind != ErrorKind::NotFound => {
                Some(signature.attributes.get(index)?.name)
            }
            Place::Operator(_) => self.blamed.map(|operator| operator.name()),
            _ => None,
        });
        Named { node: self.name(self.scope), ..error.named(name.unwrap_or_default()) }
    }

    pub(super) fn name(&self, span: Span) -> &str {
        str::from_utf8(span.of(&self.text).unwrap_or_default()).unwrap_or_default()
    }

    pub(super) fn record(&self, value: Value) -> Result<&format::Value> {
        let record = self.values.get(value.index());
        record.filter(|_| value.index() < self.pending.visible).ok_or(Error::not_found("value"))
    }

    pub(super) fn notes_mut(&mut self, value: Value) -> Result<&mut Notes> {
        self.notes.at_mut(value.index())
    }

    pub(super) fn call(&self, node: usize) -> Result<CallView<'_, 'a>> {
        let step = &self.nodes.at(node)?.step;
        Ok(CallView {
            operator: *self.operators.at(step.operator as usize)?,
            inputs: bytemuck::must_cast_slice(step.inputs.of(&self.words)?),
            words: step.attributes.of(&self.words)?,
        })
    }

    pub(super) fn results(&self, node: usize) -> Result<Outputs> {
        let outputs = self.nodes.at(node)?.step.outputs.range();
        Outputs::collect(outputs.map(|value| Value(value as u32)))
    }

    pub(super) fn push_text(&mut self, text: &str) -> Result<Span> {
        let start = self.text.len();
        self.text.extend_from_slice(text.as_bytes())?;
        Ok(Span::new(start..self.text.len()))
    }

    /// As [`push_text`](Self::push_text), for a name that a hook may give again.
    pub(super) fn push_name(&mut self, name: &str) -> Result<Span> {
        let start = self.once(|program| Ok(program.push_text(name)?.start))?;
        Ok(Span { start, len: name.len() as u32 })
    }

    pub(super) fn push_value(&mut self, ty: Type, storage: u16, slot: Slot) -> Result<Value> {
        let mut axes = [Axis::default(); MAX_RANK];
        axes.iter_mut().zip(&*ty.shape).for_each(|(slot, &axis)| *slot = axis);
        if axes.contains(&Axis::fixed(Axis::LIMIT)) {
            return Err(Error::overflow("length of an axis"));
        }
        let (dtype, rank) = (ty.dtype as u8, ty.shape.len() as u8);
        let record = format::Value { dtype, rank, storage, slot, axes };
        record.capacity_bytes(&self.dims)?;
        let root = Value(self.values.len() as u32);
        self.values.push(record)?;
        self.notes.push(Notes { node: NONE, root, ..Notes::zeroed() })?;
        Ok(root)
    }

    fn port_name(&mut self, name: &str, ports: fn(&Self) -> &[format::Port]) -> Result<Span> {
        (self.scope, self.blamed) = (Span::default(), None);
        let taken = ports(self).iter().any(|port| port.name.of(&self.text) == Ok(name.as_bytes()));
        ensure(!taken, "two inputs or two outputs have the same name")?;
        self.push_name(name)
    }

    /// `value`, or a copy of it if no step computes it, so that it is in the arena after a run.
    fn computed(&mut self, value: Value) -> Result<Value> {
        self.record(value)?;
        let root = self.notes.at(value.index())?.root;
        if self.notes.at(root.index())?.node != NONE {
            return Ok(value);
        }
        self.emit(&super::Identity, &[value], &[])
    }
}
