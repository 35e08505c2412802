//! Adding a call: expanding it, sharing it, inferring its outputs and folding it.

use super::builder::CONSTANT_ROW;
use super::infer::Inferred;
use super::storage::Node;
use super::{Attr, Call, Infer, Operator, Outputs, Program, Value};
use crate::Cpu;
use crate::error::{Error, Result, ensure};
use crate::index::hash_words;
use crate::memory::{Access, Tensor};
use crate::model::Frame;
use crate::model::format::{self, NONE, Slot, Span, block_bytes, blocks, storage};
use bytemuck::Zeroable;

/// A call on constants is left to run time if its results would take this many times the room of
/// its inputs, and more than [`ALWAYS_FOLDED_BLOCKS`]: flash is dear too.
const FOLDED_GROWTH: u64 = 8;
const ALWAYS_FOLDED_BLOCKS: u64 = 1024;

impl<'a> Program<'a> {
    /// Adds a node with a name, which errors, profiles and the names of its dims will use.
    pub fn add(
        &mut self,
        name: &str,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Outputs> {
        self.set_name(name)?;
        let outputs = self.emit_all(operator, inputs, attributes)?;
        self.scope = Span::default();
        Ok(outputs)
    }

    /// Names the calls emitted from now on, until the next name, port or dim is declared.
    pub fn set_name(&mut self, name: &str) -> Result {
        self.scope = self.push_text(name)?;
        Ok(())
    }

    /// Adds a call as part of the node being worked on, and returns its first output.
    pub fn emit(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Value> {
        let [first] = self.emit_all(operator, inputs, attributes)?.take()?;
        Ok(first)
    }

    /// As [`emit`](Self::emit), returning every output.
    #[inline(never)]
    pub fn emit_all(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Outputs> {
        self.blamed = Some(operator);
        // Borrowed where it lies, since a second copy would be on the stack for every level.
        self.emit_call(Call::new(operator, inputs, attributes).as_ref().map_err(|error| *error)?)
    }

    /// As [`emit_all`](Self::emit_all), for a call that is already put together.
    pub fn emit_call(&mut self, call: &Call<'a>) -> Result<Outputs> {
        ensure(!self.optimized, "nothing can be added to a program once it is compiled")?;
        self.blamed = Some(call.operator);
        let operator = self.operators.intern(call.operator)?;
        // A call with no name is known by its operator and its position.
        let outer = self.scope;
        if outer.len == 0 {
            let start = self.push_text(call.operator.name())?.range().start;
            self.push_text("_")?;
            self.push_number(self.nodes.len())?;
            self.scope = Span::new(start..self.text.len());
        }
        let outputs = match call.operator.expand(self, call)? {
            Some(outputs) => outputs,
            None => self.push_node(operator, call)?,
        };
        self.scope = outer;
        Ok(outputs)
    }

    /// Out of line, so that its locals are not on the stack at every level of an expansion.
    #[inline(never)]
    fn push_node(&mut self, operator: u32, call: &Call<'a>) -> Result<Outputs> {
        self.blamed = Some(call.operator);
        let inputs: &[u32] = bytemuck::must_cast_slice(&call.inputs);
        let hash = hash_words([operator].iter().chain(inputs).chain(&call.words).copied());
        let equal = |row: u32| {
            let node = self.nodes.get(row as usize).filter(|_| row < CONSTANT_ROW);
            node.is_some_and(|Node { step, .. }| {
                step.operator == operator
                    && step.inputs.of(&self.words) == Ok(inputs)
                    && step.attributes.of(&self.words) == Ok(&call.words)
            })
        };
        let pure = call.operator.is_pure();
        if let Some(node) = self.shared.find(hash, equal).filter(|_| pure) {
            return self.results(node as usize);
        }

        let (first_dim, mut inferred) = (self.dims.len(), Inferred::default());
        self.infer(call, None, &mut inferred)?;
        let (index, first_value) = (self.nodes.len(), self.values.len());
        for &ty in &inferred.outputs {
            self.push_value(ty, storage::ARENA, Slot::default())?;
        }
        let mut node = Node::zeroed();
        node.step.name = self.scope;
        node.step.outputs = Span::new(first_value..self.values.len());
        node.step.dims = Span::new(first_dim..self.dims.len());
        self.store_call(&mut node, call, &inferred)?;

        let first = Value(first_value as u32);
        let is_constant = match inferred.views {
            Some(port) => self.make_view(first, call.input(port)?)?,
            None => pure && self.fold(&node, call)?,
        };
        self.nodes.push(node)?;
        if !is_constant {
            let notes = self.notes.at_mut(node.step.outputs.range())?;
            notes.iter_mut().for_each(|notes| notes.node = index as u32);
        }
        if pure {
            self.shared.find_or_insert(hash, index as u32, |_| false)?;
        }
        self.results(index)
    }

    pub(super) fn infer(
        &mut self,
        call: &Call<'a>,
        old_dims: Option<Span>,
        inferred: &mut Inferred,
    ) -> Result {
        call.inputs
            .iter()
            .filter_map(|value| value.some())
            .try_for_each(|v| self.ty(v).map(drop))?;
        call.operator.infer(&mut Infer { program: self, call, inferred, old_dims })?;
        let count = inferred.outputs.len();
        ensure(count > 0, "the operator declared no output")?;
        ensure(count == 1 || inferred.views.is_none(), "a view has only one output")
    }

    /// Fills in the parts of a node that a rewrite may change.
    pub(super) fn store_call(
        &mut self,
        node: &mut Node,
        call: &Call<'a>,
        needs: &Inferred,
    ) -> Result {
        let start = self.words.len();
        self.words.extend_from_slice(bytemuck::must_cast_slice(&call.inputs))?;
        let middle = self.words.len();
        self.words.extend_from_slice(&call.words)?;
        node.step.operator = self.operators.intern(call.operator)?;
        node.step.inputs = Span::new(start..middle);
        node.step.attributes = Span::new(middle..self.words.len());
        let len = needs.scratch_blocks.saturating_add(needs.worker_blocks);
        node.step.scratch = Slot { start: 0, len };
        node.step.in_place = NONE;
        node.step.worker_blocks = needs.worker_blocks;
        node.may_overwrite = needs.may_overwrite;
        Ok(())
    }

    /// Points `view` at the bytes of `of`. Returns whether it is a constant.
    fn make_view(&mut self, view: Value, of: Value) -> Result<bool> {
        let (source, root) = (*self.record(of)?, self.notes.at(of.index())?.root);
        let bytes = self.record(view)?.capacity_bytes(&self.dims)?;
        ensure(bytes <= source.capacity_bytes(&self.dims)?, "a view is larger than its input")?;
        self.notes_mut(view)?.root = root;
        let record = self.values.at_mut(view.index())?;
        (record.storage, record.slot) = (source.storage, source.slot);
        Ok(self.constant_tensor(view).is_some())
    }

    /// Computes a node now if its inputs are constants and it involves no dim.
    #[inline(never)]
    fn fold(&mut self, node: &Node, call: &Call<'a>) -> Result<bool> {
        let mut step = node.step;
        let (mut read, mut written) = (0u64, 0u64);
        for input in call.inputs.iter().filter_map(|value| value.some()) {
            let Some(tensor) = self.constant_tensor(input) else { return Ok(false) };
            read += u64::from(blocks(tensor.bytes().len())?);
        }
        for output in step.outputs.of(&self.values)? {
            if output.ty()?.fixed_shape().is_none() {
                return Ok(false);
            }
            written += u64::from(blocks(output.capacity_bytes(&[])?)?);
        }
        let mut named = call.operator.signature().axis_lists(call.attributes()).flatten();
        if named.any(|axis| axis.as_dim().is_some()) {
            return Ok(false);
        }
        let worthwhile = written <= ALWAYS_FOLDED_BLOCKS.max(read * FOLDED_GROWTH);
        if step.dims.len > 0 || !(worthwhile || self.rewriting) || call.is(&super::Identity) {
            return Ok(false);
        }

        // The free end of the constants serves as the arena, with the results at its front.
        let (used, mut end) = (self.constants.len(), 0u32);
        let mut next_slot = |len: u32| {
            let slot = Slot { start: end, len };
            end = end.checked_add(len).ok_or(Error::overflow("constants"))?;
            Ok::<_, Error>(slot)
        };
        for output in self.values.at_mut(step.outputs.range())? {
            output.slot = next_slot(blocks(output.capacity_bytes(&[])?)?)?;
        }
        step.scratch = next_slot(step.scratch.len)?;
        self.constants.grow(block_bytes(end))?.fill(0);
        let result = self.run_now(call, &step, used);
        let kept = if result.is_ok() { block_bytes(step.scratch.start) } else { 0 };
        self.constants.truncate(used + kept);
        result?;
        for output in self.values.at_mut(step.outputs.range())? {
            output.storage = storage::CONSTANT;
            output.slot.start = output.slot.start.saturating_add(blocks(used)?);
        }
        Ok(true)
    }

    fn run_now(&mut self, call: &Call<'a>, step: &format::Step, used: usize) -> Result {
        let short = Error::internal("room for folding");
        let (constants, arena) = self.constants.split_at_mut_checked(used).ok_or(short)?;
        // Without SIMD every host computes the same bits, so images are reproducible.
        let (cpu, values, words) = (Cpu::scalar(), &*self.values, &*self.words);
        let none: &dyn Fn(usize) -> Result<Tensor<'static>> = &|_| Err(short);
        let frame = Frame { cpu, dims: &[], values, words, constants, inputs: &none };
        frame.run(call.operator, step, &mut [], arena, &mut [])
    }
}
