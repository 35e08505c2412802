//! Losses. Each is the mean over its rows, which for no rows is NaN, as in torch.

use super::axes::SHAPE;
use super::{Cast, LogSoftmax, Mul, ReduceMean, Sub};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType};
use crate::model::Step;
use crate::program::{Backward, Call, Infer, Operator, Outputs, Port, Program, Value};

const LABELS: Port = Port::data("labels");

kernel! {
    /// The mean squared difference of two tensors of one shape.
    Mse = "mse"
}

impl Operator for Mse {
    signature!([Port::data("x"), Port::data("target")], ["loss"], []);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        // Broadcasting a column against a row would quietly train on the wrong loss.
        let alike = program.ty(call.input(0)?)?.shape == program.ty(call.input(1)?)?.shape;
        ensure(alike, "must have the axes of x").map_err(|error| error.at(Place::Input(1)))?;
        let difference = program.emit(&Sub, call.inputs(), &[])?;
        let square = program.emit(&Mul, &[difference, difference], &[])?;
        Ok(Some(program.emit(&ReduceMean, &[square], &[])?.into()))
    }
}

kernel! {
    /// The cross-entropy of `[rows, classes]` logits and one integer label for each row.
    CrossEntropy = "cross_entropy"
}

impl Operator for CrossEntropy {
    signature!([Port::data("logits"), LABELS], ["loss"], []);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let logs = program.emit(&LogSoftmax, &[call.input(0)?], &[])?;
        let labels = program.emit(&Cast, &[call.input(1)?], &[("to", "u32".into())])?;
        Ok(Some(program.emit(&NllLoss, &[logs, labels], &[])?.into()))
    }
}

/// Where each row's label is in a matrix of this shape.
fn labelled<'s>(
    step: &Step<'s>,
    shape: &[usize],
) -> Result<impl Iterator<Item = Result<usize>> + use<'s>> {
    let &[rows, classes] = shape else {
        return Err(Error::mismatch("number of axes", 2, shape.len()));
    };
    let labels = step.input::<u32>(1)?;
    ensure_len("labels", rows, labels.len())?;
    Ok(labels.iter().enumerate().map(move |(row, &label)| match (label as usize) < classes {
        true => Ok(row * classes + label as usize),
        false => Err(Error::out_of_range("label", label, classes).at(Place::Row(row))),
    }))
}

kernel! {
    /// Minus the mean of the `[rows, classes]` log-probabilities that `u32` labels pick.
    NllLoss = "nll_loss", |step| {
        let (logs, mut sum, mut rows) = (step.input::<f32>(0)?, 0.0, 0usize);
        for at in labelled(step, &step.input_shape(0)?)? {
            (sum, rows) = (sum - logs.at(at?)?, rows + 1);
        }
        *step.output::<f32>(0)?.at_mut(0)? = sum / rows as f32;
        Ok(())
    }
}

impl Operator for NllLoss {
    signature!([Port::data("x"), LABELS], ["loss"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([rows, _], [labels]) = (node.typed(0, DType::F32)?, node.typed(1, DType::U32)?);
        node.same("labels", rows, labels)?;
        node.output(DType::F32, &[])
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let shape = program.ty(backward.call.input(0)?)?.shape;
        let inputs = [backward.gradient(0)?, backward.call.input(1)?];
        program.emit(&NllLossGradient, &inputs, &[("shape", (*shape).into())])
    }
}

kernel! {
    /// The gradient at the input of an `nll_loss`, which has the given `shape`.
    NllLossGradient = "nll_loss_gradient", |step| {
        let (shape, out) = (step.output_shape(0)?, step.output::<f32>(0)?);
        let share = -step.input::<f32>(0)?.at(0)? / *shape.at(0)? as f32;
        out.fill(0.0);
        labelled(step, &shape)?.try_for_each(|at| out.at_mut(at?).map(|out| *out = share))
    }
}

impl Operator for NllLossGradient {
    signature!([Port::data("gradient"), LABELS], ["y"], [SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, node.attributes().axes(0)?)
    }
}
