//! Reverse-mode differentiation. A backward pass is more calls, planned like any others.

use super::{Call, Identity, Outputs, Program, SubtractScaled, Value};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Tensor};
use crate::model::format::{NONE, Span};

/// A call that is being differentiated.
pub struct Backward<'a> {
    /// The call.
    pub call: Call<'a>,
    /// Its results.
    pub outputs: Outputs,
    /// The gradient of each result, or [`Value::NONE`] where the loss does not depend on it.
    pub gradients: Outputs,
}

impl Backward<'_> {
    /// One result of the call.
    pub fn output(&self, port: usize) -> Result<Value> {
        self.outputs.at(port).copied()
    }

    /// The gradient of a result. Ask only for those that can have one: an error if there is none.
    pub fn gradient(&self, port: usize) -> Result<Value> {
        self.gradients.at(port)?.some().ok_or(Error::invalid("has no gradient for that output"))
    }
}

impl Program<'_> {
    /// Adds a backward pass. `seeds` pairs results with their gradients, and `gradients` receives
    /// that of each of `chosen`, or [`Value::NONE`] if no seeded result depends on it.
    ///
    /// An operator on the way that has no gradient is an error that [`explain`](Self::explain)
    /// names.
    pub fn backward(
        &mut self,
        seeds: &[(Value, Value)],
        chosen: &[Value],
        gradients: &mut [Value],
    ) -> Result {
        ensure_len("gradients", chosen.len(), gradients.len())?;
        self.differentiate(seeds, chosen)?;
        for (gradient, value) in gradients.iter_mut().zip(chosen) {
            *gradient = self.notes.at(value.index())?.gradient;
        }
        Ok(())
    }

    /// Makes every run a step of gradient descent on `weights`, which are [`state`](Self::state)s.
    /// `loss` is one number. So is `rate`, which may be an input so that it can follow a schedule.
    pub fn sgd(&mut self, loss: Value, weights: &[Value], rate: Value) -> Result {
        let seed = [(loss, self.one_like(loss)?)];
        self.differentiate(&seed, weights)?;
        weights.iter().try_for_each(|&weight| self.descend(weight, rate))?;
        self.scope = Span::default();
        Ok(())
    }

    #[inline(never)]
    fn one_like(&mut self, loss: Value) -> Result<Value> {
        let shape = self.ty(loss)?.fixed_shape().filter(|shape| shape.elements() == Ok(1));
        let shape = shape.ok_or(Error::invalid("the loss must be one number"))?;
        self.constant(Tensor::from_slice(&shape, &[1.0f32])?)
    }

    #[inline(never)]
    fn descend(&mut self, weight: Value, rate: Value) -> Result {
        self.beside(|program| {
            let state = program.states.iter().find(|state| state.port.value == weight.0);
            program.scope = state.map(|state| state.port.name).unwrap_or_default();
            let gradient = program.notes.at(weight.index())?.gradient.some();
            let gradient = gradient.ok_or(Error::invalid("the loss does not depend on it"))?;
            let next = program.emit(&SubtractScaled, &[weight, gradient, rate], &[])?;
            program.update(weight, next)
        })
    }

    /// Leaves each value's gradient in its notes.
    #[inline(never)]
    fn differentiate(&mut self, seeds: &[(Value, Value)], chosen: &[Value]) -> Result {
        (self.scope, self.blamed) = (Span::default(), None);
        self.mark_varying(chosen)?;
        let nodes = self.nodes.len();
        for &(value, gradient) in seeds {
            self.beside(|program| program.accumulate(value, gradient))?;
        }
        for node in (0..nodes).rev() {
            for port in 0..self.name_backward(node)? {
                self.beside(|program| program.pass_back(node, port))?;
            }
        }
        self.scope = Span::default();
        Ok(())
    }

    /// If a node's results have a gradient, names the calls that follow after it and returns the
    /// number of its inputs. If not, returns 0.
    #[inline(never)]
    fn name_backward(&mut self, node: usize) -> Result<usize> {
        let step = self.nodes.at(node)?.step;
        if step.outputs.of(&self.notes)?.iter().all(|notes| notes.gradient == Value::NONE) {
            return Ok(0);
        }
        let start = self.text.len();
        self.repeat_text(step.name)?;
        self.push_text(".backward")?;
        self.scope = Span::new(start..self.text.len());
        Ok(step.inputs.len as usize)
    }

    /// Adds to the gradient of one input of a node, if that varies.
    #[inline(never)]
    fn pass_back(&mut self, node: usize, port: usize) -> Result {
        let input = *self.call(node)?.inputs.at(port)?;
        if self.notes.get(input.index()).is_none_or(|notes| notes.uses == 0) {
            return Ok(());
        }
        let (name, step) = (self.scope, self.nodes.at(node)?.step);
        let backward = &mut Backward {
            call: Call::empty(&Identity),
            outputs: self.results(node)?,
            gradients: Outputs::collect(step.outputs.of(&self.notes)?.iter().map(|n| n.gradient))?,
        };
        backward.call.copy_from(&self.call(node)?)?;
        let operator = backward.call.operator;
        let gradient = operator.gradient(self, backward, port);
        self.ensure_finished()?;
        let gradient = gradient.map_err(|error| {
            if error.place != Place::Nowhere {
                return error;
            }
            (self.scope, self.blamed) = (step.name, Some(operator));
            error.at(Place::Operator(step.operator as usize))
        })?;
        self.scope = name;
        gradient.some().map_or(Ok(()), |gradient| self.accumulate(input, gradient))
    }

    /// Marks the floats that depend on `chosen`, and clears all gradients.
    #[inline(never)]
    fn mark_varying(&mut self, chosen: &[Value]) -> Result {
        self.notes.iter_mut().for_each(|notes| (notes.uses, notes.gradient) = (0, Value::NONE));
        for &value in chosen {
            ensure(self.ty(value)?.dtype == DType::F32, "only f32 values have gradients")?;
            // Whatever was computed from a constant has already been folded.
            let fixed = self.constant_tensor(value).is_some();
            ensure(!fixed, "a constant has no gradient: declare it as a state")?;
            self.notes_mut(value)?.uses = 1;
        }
        for node in &*self.nodes {
            let mut inputs = node.step.inputs.of(&self.words)?.iter().filter(|&&v| v != NONE);
            if inputs.any(|&input| self.notes.get(input as usize).is_some_and(|n| n.uses > 0)) {
                for output in node.step.outputs.range() {
                    let is_float = self.values.at(output)?.dtype()? == DType::F32;
                    self.notes.at_mut(output)?.uses |= u32::from(is_float);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn accumulate(&mut self, value: Value, mut gradient: Value) -> Result {
        let (expected, found) = (self.ty(value)?, self.ty(gradient)?);
        let agree = |(a, b): (&crate::model::Axis, &crate::model::Axis)| {
            a == b || a.as_fixed().and(b.as_fixed()).is_none()
        };
        let alike = (expected.dtype, expected.shape.len()) == (found.dtype, found.shape.len())
            && expected.shape.iter().zip(&*found.shape).all(agree);
        ensure(alike, "a gradient must have the type of its value")?;
        if let Some(earlier) = self.notes.at(value.index())?.gradient.some() {
            let minus_one = self.scalar(-1.0f32)?;
            gradient = self.emit(&SubtractScaled, &[earlier, gradient, minus_one], &[])?;
        }
        self.notes_mut(value)?.gradient = gradient;
        Ok(())
    }
}
