//! Adding a call: expanding it, sharing it and inferring its outputs.

use super::builder::CONSTANT_ROW;
use super::infer::Inferred;
use super::storage::Node;
use super::{Attr, Call, Infer, Operator, Outputs, Program, Value};
use crate::error::{Result, ensure};
use crate::index::hash_words;
use crate::memory::Access;
use crate::model::Attributes;
use crate::model::format::{NONE, Slot, Span, storage};
use bytemuck::Zeroable;

/// What became of a call that does not expand.
pub(super) enum Added {
    /// It is this node, which may be an earlier one.
    Node(usize),
    /// It is the last node, and must now be [folded](Program::fold).
    Foldable { hash: u32 },
}

impl<'a> Program<'a> {
    /// Adds a node with a name, which errors, profiles and the names of its dims will use.
    pub fn add(
        &mut self,
        name: &str,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Outputs> {
        self.add_filled(name, operator, |call| call.fill(inputs, attributes))
    }

    /// As [`add`](Self::add), with the [`attributes`](Call::attributes) of an earlier call.
    pub(crate) fn add_encoded(
        &mut self,
        name: &str,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: Attributes<'_>,
    ) -> Result<Outputs> {
        self.add_filled(name, operator, |call| call.fill_encoded(inputs, attributes))
    }

    fn add_filled(
        &mut self,
        name: &str,
        operator: &'a dyn Operator,
        fill: impl FnOnce(&mut Call<'a>) -> Result,
    ) -> Result<Outputs> {
        self.set_name(name)?;
        let outputs = self.emit_filled(operator, fill)?;
        self.scope = Span::default();
        Ok(outputs)
    }

    /// Names the calls emitted from now on, until the next name, port or dim is declared.
    pub fn set_name(&mut self, name: &str) -> Result {
        self.scope = self.push_name(name)?;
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
        self.emit_filled(operator, |call| call.fill(inputs, attributes))
    }

    /// The call is filled where it lies, since a second copy would be on the stack too.
    #[inline(always)]
    fn emit_filled(
        &mut self,
        operator: &'a dyn Operator,
        fill: impl FnOnce(&mut Call<'a>) -> Result,
    ) -> Result<Outputs> {
        let call = &mut Call::empty(operator);
        fill(call).inspect_err(|_| self.blamed = Some(operator))?;
        self.emit_call(call)
    }

    /// As [`emit_all`](Self::emit_all), for a call that is already put together.
    pub fn emit_call(&mut self, call: &Call<'a>) -> Result<Outputs> {
        ensure(!self.optimized, "nothing can be added to a program once it is compiled")?;
        if self.replays() { self.request(call) } else { self.nest(call) }
    }

    fn nest(&mut self, call: &Call<'a>) -> Result<Outputs> {
        let outer = (self.scope, self.blamed);
        let operator = self.name_call(call)?;
        let outputs = match self.expand(call)? {
            Some(outputs) => outputs,
            None => match self.push_node(operator, call)? {
                Added::Node(node) => self.results(node)?,
                Added::Foldable { hash } => {
                    self.fold(hash).and_then(|()| self.results(self.nodes.len() - 1))?
                }
            },
        };
        (self.scope, self.blamed) = outer;
        Ok(outputs)
    }

    /// Out of line, so that `.ci/stack.py` can tell this call through a pointer from others.
    #[inline(never)]
    pub(super) fn expand(&mut self, call: &Call<'a>) -> Result<Option<Outputs>> {
        call.operator.expand(self, call)
    }

    /// Makes `call` the one being worked on, and returns the position of its operator.
    pub(super) fn name_call(&mut self, call: &Call<'a>) -> Result<u32> {
        self.blamed = Some(call.operator);
        let operator = self.operators.intern(call.operator)?;
        // A call with no name is known by its operator and its position.
        if self.scope.len == 0 {
            let start = self.push_text(call.operator.name())?.range().start;
            self.push_text("_")?;
            self.push_number(self.nodes.len())?;
            self.scope = Span::new(start..self.text.len());
        }
        Ok(operator)
    }

    /// Out of line, so that its locals are not on the stack while a layer expands.
    #[inline(never)]
    pub(super) fn push_node(&mut self, operator: u32, call: &Call<'a>) -> Result<Added> {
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
            return Ok(Added::Node(node as usize));
        }
        let (first_dim, inferred) = (self.dims.len(), &mut Inferred::default());
        self.infer(call, None, inferred)?;
        self.push_inferred(call, inferred, first_dim, pure.then_some(hash))
    }

    /// A pure call has the `hash` under which it is shared.
    #[inline(never)]
    fn push_inferred(
        &mut self,
        call: &Call<'a>,
        inferred: &Inferred,
        first_dim: usize,
        hash: Option<u32>,
    ) -> Result<Added> {
        let (index, first_value) = (self.nodes.len(), self.values.len());
        for &ty in &inferred.outputs {
            self.push_value(ty, storage::ARENA, Slot::default())?;
        }
        let mut node = Node::zeroed();
        node.step.name = self.scope;
        node.step.outputs = Span::new(first_value..self.values.len());
        node.step.dims = Span::new(first_dim..self.dims.len());
        self.store_call(&mut node, call, inferred)?;

        let is_constant = match (inferred.views, hash) {
            (Some(port), _) => self.make_view(Value(first_value as u32), call.input(port)?)?,
            (None, Some(hash)) if self.is_foldable(&node, call)? => {
                return self.nodes.push(node).map(|()| Added::Foldable { hash });
            }
            _ => false,
        };
        self.nodes.push(node)?;
        if !is_constant {
            let notes = self.notes.at_mut(node.step.outputs.range())?;
            notes.iter_mut().for_each(|notes| notes.node = index as u32);
        }
        if let Some(hash) = hash {
            self.shared.find_or_insert(hash, index as u32, |_| false)?;
        }
        Ok(Added::Node(index))
    }

    #[inline(never)]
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
}
