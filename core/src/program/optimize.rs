//! Dropping dead calls, and letting operators fuse and prepare.

use super::infer::Inferred;
use super::{Call, Identity, Program, Value};
use crate::error::{Result, ensure};
use crate::memory::Access;
use crate::model::format::{NONE, Span, rule};
use crate::model::{Attributes, Axis};

impl<'a> Program<'a> {
    /// How many ports read `value`, the model's outputs among them. It is up to date only within
    /// [`absorb`](super::Operator::absorb) and [`prepare`](super::Operator::prepare).
    pub fn uses(&self, value: Value) -> usize {
        self.notes.get(value.index()).map_or(0, |notes| notes.uses as usize)
    }

    pub(super) fn optimize(&mut self) -> Result {
        if !self.optimized {
            self.rewriting = true;
            let result =
                self.rewrite_each(Self::fuse).and_then(|()| self.rewrite_each(Self::prepare));
            (self.rewriting, self.optimized) = (false, true);
            result?;
        }
        (self.scope, self.blamed) = (Span::default(), None);
        self.count_uses()
    }

    #[inline(never)]
    fn rewrite_each(&mut self, rewrite: impl Fn(&mut Self, usize) -> Result) -> Result {
        self.count_uses()?;
        for index in 0..self.nodes.len() {
            let node = self.nodes.at(index)?;
            if node.runs != 0 {
                self.scope = node.step.name;
                self.beside(|program| rewrite(program, index))?;
            }
        }
        Ok(())
    }

    /// Offers a node to the producer of each input that only it reads. The fused call takes the
    /// later place, where all its inputs exist, and the producer is left dead.
    #[inline(never)]
    fn fuse(&mut self, index: usize) -> Result {
        let next = &mut Call::empty(&Identity);
        next.copy_from(&self.call(index)?)?;
        let own = self.nodes.at(index)?.step;
        for (port, &input) in next.inputs().iter().enumerate() {
            let producer = self.notes.get(input.index()).filter(|notes| notes.uses == 1);
            let Some(producer) = producer.map(|notes| notes.node as usize) else { continue };
            let Some(&node) = self.nodes.get(producer) else { continue };
            let writes_dims = self.writes_dims(node.step.dims) || self.writes_dims(own.dims);
            if node.runs == 0 || node.step.outputs.len != 1 || writes_dims {
                continue;
            }
            let call = &mut Call::empty(&Identity);
            call.copy_from(&self.call(producer)?)?;
            let absorbed = call.operator.absorb(self, call, next, port)?;
            self.ensure_finished()?;
            if absorbed {
                self.nodes.at_mut(index)?.step.name = node.step.name;
                return self.replace(index, call);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn prepare(&mut self, index: usize) -> Result {
        let call = &mut Call::empty(&Identity);
        call.copy_from(&self.call(index)?)?;
        let changed = call.operator.prepare(self, call)?;
        self.ensure_finished()?;
        if changed { self.replace(index, call) } else { Ok(()) }
    }

    #[inline(never)]
    fn replace(&mut self, index: usize, call: &Call<'a>) -> Result {
        self.blamed = Some(call.operator);
        let (mut node, mut inferred) = (*self.nodes.at(index)?, Inferred::default());
        self.infer(call, Some(node.step.dims), &mut inferred)?;
        let old = node.step.outputs.of(&self.values)?.iter().map(|value| value.ty());
        let same = old.eq(inferred.outputs.iter().copied().map(Ok)) && inferred.views.is_none();
        ensure(same, "a rewritten call must keep its outputs")?;
        let mut inputs = call.inputs().iter().filter_map(|input| self.notes.get(input.index()));
        let ready = inputs.all(|notes| notes.node == NONE || (notes.node as usize) < index);
        ensure(ready, "a rewritten call may read only constants and earlier values")?;
        self.store_call(&mut node, call, &inferred)?;
        *self.nodes.at_mut(index)? = node;
        Ok(())
    }

    fn writes_dims(&self, dims: Span) -> bool {
        dims.of(&self.dims).unwrap_or_default().iter().any(|dim| dim.rule == rule::STEP)
    }

    /// Counts the readers of each value, from the outputs back, and marks the nodes that run.
    #[inline(never)]
    fn count_uses(&mut self) -> Result {
        self.notes.iter_mut().for_each(|notes| notes.uses = 0);
        self.dim_needed.at_mut(..self.dims.len())?.fill(0);
        let outputs = self.outputs.iter().map(|port| port.value);
        for value in outputs.chain(self.states.iter().map(|state| state.next)) {
            self.notes.get_mut(value as usize).into_iter().for_each(|notes| notes.uses += 1);
        }
        let mut settled = self.dims.len();
        for index in (0..self.nodes.len()).rev() {
            let step = self.nodes.at(index)?.step;
            // A node whose results are unused must still run if a length that it sets is used.
            let first_dim = step.dims.start as usize;
            for dim in (first_dim..settled).rev() {
                if *self.dim_needed.at(dim)? != 0 {
                    need(self.dim_needed, &self.dims.at(dim)?.operands)?;
                }
            }
            settled = settled.min(first_dim);
            let mut own_dims = step.dims.of(&self.dims)?.iter().zip(step.dims.of(self.dim_needed)?);
            let notes = step.outputs.of(&self.notes)?;
            let used = notes.iter().any(|notes| notes.uses > 0)
                || own_dims.any(|(dim, &needed)| needed != 0 && dim.rule == rule::STEP);
            let first = notes.at(0)?;
            let (live, is_view) = (used && first.node != NONE, first.root.0 != step.outputs.start);
            self.nodes.at_mut(index)?.runs = u32::from(live && !is_view);
            if live {
                self.use_inputs(index)?;
            }
        }
        Ok(())
    }

    fn use_inputs(&mut self, index: usize) -> Result {
        let step = &self.nodes.at(index)?.step;
        for &input in step.inputs.of(&self.words)? {
            self.notes.get_mut(input as usize).into_iter().for_each(|notes| notes.uses += 1);
        }
        for output in step.outputs.of(&self.values)? {
            need(self.dim_needed, output.axes())?;
        }
        let attributes = Attributes(step.attributes.of(&self.words)?);
        let signature = self.operators.at(step.operator as usize)?.signature();
        signature.axis_lists(attributes).try_for_each(|axes| need(self.dim_needed, axes))
    }
}

fn need(needed: &mut [u8], axes: &[Axis]) -> Result {
    for dim in axes.iter().filter_map(|axis| axis.as_dim()) {
        *needed.at_mut(dim)? = 1;
    }
    Ok(())
}
