//! The two operators that the compiler itself emits.

use super::{Backward, Infer, Operator, Port, Program, Signature, Value};
use crate::error::{Result, ensure, ensure_len};
use crate::memory::{Access, DType, copy};
use crate::model::{Kernel, Step};

/// Copies a tensor into the arena. The compiler adds it where an output is an input or a constant.
#[derive(Clone, Copy, Debug)]
pub struct Identity;

impl Operator for Identity {
    fn signature(&self) -> Signature<'_> {
        const { Signature { inputs: &[Port::data("x")], outputs: &["y"], attributes: &[] } }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let x = node.input(0)?;
        node.in_place(0);
        node.output(x.dtype, &x.shape)
    }

    fn gradient<'a>(
        &self,
        _: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        backward.gradient(0)
    }
}

impl Kernel for Identity {
    fn name(&self) -> &str {
        "identity"
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        if step.is_in_place(0) {
            return Ok(());
        }
        copy(step.output_bytes(0)?, step.tensor(0)?.bytes())
    }
}

/// `a - scale * b`: a step of gradient descent or, with a scale of -1, the sum of two gradients.
#[derive(Clone, Copy, Debug)]
pub struct SubtractScaled;

impl Operator for SubtractScaled {
    fn signature(&self) -> Signature<'_> {
        const INPUTS: &[Port] = &[Port::data("a"), Port::data("b"), Port::data("scale")];
        Signature { inputs: INPUTS, outputs: &["y"], attributes: &[] }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (a, b) = (node.shape(0, DType::F32)?, node.shape(1, DType::F32)?);
        ensure_len("number of axes", a.len(), b.len())?;
        a.iter()
            .zip(&*b)
            .try_for_each(|(&a, &b)| node.same("length of an axis", a, b).map(drop))?;
        let scale = node.shape(2, DType::F32)?;
        ensure(scale.iter().all(|&axis| axis == 1.into()), "the scale must be one number")?;
        node.in_place(1);
        node.output(DType::F32, &a)
    }
}

impl Kernel for SubtractScaled {
    fn name(&self) -> &str {
        "subtract_scaled"
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        let (a, scale) = (step.input::<f32>(0)?, *step.input::<f32>(2)?.at(0)?);
        ensure(step.input_shape(0)? == step.input_shape(1)?, "the shapes must be equal")?;
        let y = step.output::<f32>(0)?;
        step.source(1)?.map_or(Ok(()), |b| copy(y, b))?;
        ensure_len("elements", y.len(), a.len())?;
        y.iter_mut().zip(a).for_each(|(y, a)| *y = a - scale * *y);
        Ok(())
    }
}
