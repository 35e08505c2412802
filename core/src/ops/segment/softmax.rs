//! Softmax over the edges of each node.

use super::{product, split_rows};
use crate::error::{Result, ensure_len};
use crate::kernels::segment::softmax_groups;
use crate::memory::{Access, DType};
use crate::model::Step;
use crate::program::{Backward, Infer, Operator, Port, Program, Signature, Value};

const INPUTS: [Port; 4] = [
    Port::data("x"),
    Port::data("starts"),
    Port::data("edge_ids").optional(),
    Port::data("gradient"),
];

kernel! {
    /// Normalises each column of `x` over the edges of each node of a [`Relation`](super::Relation).
    /// Rows are in edge id order if `edge_ids` is given, and else in the relation's own order.
    EdgeSoftmax = "edge_softmax", |step| edge_softmax(step)
}

impl Operator for EdgeSoftmax {
    fn signature(&self) -> Signature<'_> {
        const { Signature { inputs: INPUTS.split_at(3).0, outputs: &["y"], attributes: &[] } }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let shape = node.shape(0, DType::F32)?;
        let (rows, _) = (split_rows(&shape)?.0, node.typed::<1>(1, DType::U32)?);
        if node.has_input(2) {
            node.same("edge ids", rows, node.typed::<1>(2, DType::U32)?[0])?;
        }
        node.in_place(0);
        node.output(DType::F32, &shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let (starts, edge_ids) = (backward.call.input(1)?, *backward.call.inputs().at(2)?);
        program.emit(
            &EdgeSoftmaxGradient,
            &[backward.output(0)?, starts, edge_ids, backward.gradient(0)?],
            &[],
        )
    }
}

fn edge_softmax(step: &mut Step<'_>) -> Result {
    let (width, y) = (product(split_rows(&step.output_shape(0)?)?.1), step.overwritten(0)?);
    softmax_groups(step.cpu(), step.input(1)?, step.optional(2)?, width, y)
}

kernel! {
    /// The gradient of [`EdgeSoftmax`], whose result is `x` here.
    EdgeSoftmaxGradient = "edge_softmax_gradient", |step| edge_softmax_gradient(step)
}

impl Operator for EdgeSoftmaxGradient {
    signature!(INPUTS, ["y"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, &node.shape(0, DType::F32)?)
    }
}

fn edge_softmax_gradient(step: &mut Step<'_>) -> Result {
    let (y, starts, ids) = (step.input::<f32>(0)?, step.input::<u32>(1)?, step.optional::<u32>(2)?);
    let (gradient, out) = (step.input::<f32>(3)?, step.output::<f32>(0)?);
    ensure_len("elements of the gradient", y.len(), gradient.len())?;
    let width = product(split_rows(&step.input_shape(0)?)?.1);
    for (&start, &end) in starts.iter().zip(starts.iter().skip(1)) {
        for column in 0..width.min(y.len()) {
            let place = |at: u32| {
                let row = *ids.map_or(Ok(&at), |ids| ids.at(at as usize))? as usize;
                Ok::<_, crate::Error>(row.saturating_mul(width).saturating_add(column))
            };
            let mut mean = 0.0;
            for at in (start..end).map(place) {
                mean += y.at(at?)? * gradient.at(at?)?;
            }
            for at in (start..end).map(place) {
                *out.at_mut(at?)? = y.at(at?)? * (gradient.at(at?)? - mean);
            }
        }
    }
    Ok(())
}
