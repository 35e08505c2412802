//! Reverse-mode differentiation. A backward pass is more calls, planned like any others.

use super::{Call, Outputs, Program, SubtractScaled, Value};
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
        let shape = self.ty(loss)?.fixed_shape().filter(|shape| shape.elements() == Ok(1));
        let shape = shape.ok_or(Error::invalid("the loss must be one number"))?;
        let one = self.constant(Tensor::from_slice(&shape, &[1.0f32])?)?;
        self.differentiate(&[(loss, one)], weights)?;
        for &weight in weights {
            let state = self.states.iter().find(|state| state.port.value == weight.0);
            self.scope = state.map(|state| state.port.name).unwrap_or_default();
            let gradient = self.notes.at(weight.index())?.gradient.some();
            let gradient = gradient.ok_or(Error::invalid("the loss does not depend on it"))?;
            let next = self.emit(&SubtractScaled, &[weight, gradient, rate], &[])?;
            self.update(weight, next)?;
        }
        self.scope = Span::default();
        Ok(())
    }

    /// Leaves each value's gradient in its notes.
    fn differentiate(&mut self, seeds: &[(Value, Value)], chosen: &[Value]) -> Result {
        (self.scope, self.blamed) = (Span::default(), None);
        self.mark_varying(chosen)?;
        let (nodes, values) = (self.nodes.len(), self.values.len());
        let varies = |program: &Self, value: Value| {
            value.index() < values && program.notes.get(value.index()).is_some_and(|n| n.uses > 0)
        };
        for &(value, gradient) in seeds {
            self.accumulate(value, gradient)?;
        }
        for node in (0..nodes).rev() {
            let (outputs, step) = (self.results(node)?, self.nodes.at(node)?.step);
            let notes = step.outputs.of(&self.notes)?;
            let gradients = Outputs::collect(notes.iter().map(|notes| notes.gradient))?;
            if gradients.iter().all(|&gradient| gradient == Value::NONE) {
                continue;
            }
            let backward = Backward { call: self.call(node)?, outputs, gradients };
            let operator = backward.call.operator;
            self.repeat_text(step.name)?;
            let end = self.push_text(".backward")?.range().end;
            let name = Span::new(end - ".backward".len() - step.name.len as usize..end);
            for (port, &input) in backward.call.inputs().iter().enumerate() {
                if !varies(self, input) {
                    continue;
                }
                self.scope = name;
                let gradient = operator.gradient(self, &backward, port).map_err(|error| {
                    if error.place != Place::Nowhere {
                        return error;
                    }
                    (self.scope, self.blamed) = (step.name, Some(operator));
                    error.at(Place::Operator(step.operator as usize))
                })?;
                gradient.some().map_or(Ok(()), |gradient| self.accumulate(input, gradient))?;
            }
        }
        self.scope = Span::default();
        Ok(())
    }

    /// Marks the floats that depend on `chosen`, and clears all gradients.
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
