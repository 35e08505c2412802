//! The step that every sparse convolution becomes.

use super::sets::{Map, Set};
use super::{ROWS, features, kernel_map, rows_attribute};
use crate::error::{Error, Place, Result};
use crate::memory::{Access, DType, copy};
use crate::model::Step;
use crate::ops::dense::{Add, Fusion, Linear, Mul, PackWeights, reshape};
use crate::program::{Attribute, Call, Infer, Operator, Port, Program, Value};
use crate::sparse::{Convolution, Filter};

const WEIGHT: usize = 4;
const BIAS: usize = 5;
const SKIP: usize = 6;

kernel! {
    /// `activation(skip + bias + x * weight)` over a kernel map, onto `rows` rows. The weights are
    /// `[offsets, inputs, outputs]`, or `[offsets, channels]` for a channelwise convolution.
    ConvolvePairs = "convolve_pairs", |step| forward(step)
}

fn forward(step: &mut Step<'_>) -> Result {
    let ((x, inputs), weights) = (features(step, 0)?, step.input(WEIGHT)?);
    let filter = match (step.input_shape(WEIGHT)?.len(), step.attributes().flag(1)?) {
        (2, _) => Filter::Channelwise(weights),
        (_, true) => Filter::Packed(weights),
        (_, false) => Filter::Plain(weights),
    };
    let ([_, outputs], out) = (step.output_shape(0)?.fixed("axes of features")?, step.output(0)?);
    let accumulate = step.has_input(SKIP);
    if accumulate && let Some(skip) = step.source(SKIP)? {
        copy(out, skip)?;
    }
    let (bias, activation) = (step.optional(BIAS)?, Fusion::activation(step.attributes(), 2)?);
    let layer = Convolution { filter, inputs, outputs, bias, accumulate, activation };
    layer.run(step.cpu(), kernel_map(step, 1)?, x, out)
}

impl Operator for ConvolvePairs {
    signature!(
        [
            Port::data("x"),
            Port::data("starts"),
            Port::data("inputs"),
            Port::data("outputs"),
            Port::parameter("weight"),
            Port::parameter("bias").optional(),
            Port::data("skip").optional(),
        ],
        ["y"],
        [
            ROWS,
            Attribute::flag("packed", false),
            Fusion::ATTRIBUTES[0],
            Fusion::ATTRIBUTES[1],
            Fusion::ATTRIBUTES[2],
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([_, channels], weight) = (node.typed(0, DType::F32)?, node.shape(WEIGHT, DType::F32)?);
        let (&[_, inputs @ outputs] | &[_, inputs, outputs]) = &*weight else {
            return Err(Error::invalid("must have two or three axes").at(Place::Input(WEIGHT)));
        };
        node.same("input channels", inputs, channels)?;
        if node.has_input(BIAS) {
            node.same("length of the bias", outputs, node.typed::<1>(BIAS, DType::F32)?[0])?;
        }
        if node.has_input(SKIP) {
            node.in_place(SKIP);
        }
        node.output(DType::F32, &[rows_attribute(node.attributes(), 0)?, outputs])
    }

    fn absorb<'a>(
        &self,
        program: &mut Program<'a>,
        call: &mut Call<'a>,
        next: &Call<'a>,
        port: usize,
    ) -> Result<bool> {
        if call.attributes().flag(1)? {
            return Ok(false);
        }
        let is_linear = call.get("activation")? == "identity".into();
        if call.optional(SKIP).is_some() {
            // A scale would have to apply to the skip too. Activations have one input.
            if next.inputs().len() > 1 {
                return Ok(false);
            }
        } else if is_linear
            && next.is(&Add)
            && program.ty(next.input(0)?)? == program.ty(next.input(1)?)?
        {
            return call.set_input(SKIP, next.input(port ^ 1)?).map(|()| true);
        }
        let fusion = Fusion { weight: WEIGHT, bias: BIAS, weight_axis: -1, output_axis: -1 };
        fusion.absorb(program, call, next, port)
    }

    fn prepare<'a>(&self, program: &mut Program<'a>, call: &mut Call<'a>) -> Result<bool> {
        let weight = call.input(WEIGHT)?;
        let is_stack = program.constant_tensor(weight).is_some_and(|w| w.shape().len() == 3);
        if !is_stack || call.attributes().flag(1)? {
            return Ok(false);
        }
        call.set_input(
            WEIGHT,
            program.emit(&PackWeights, &[weight], &[("layout", "in_out".into())])?,
        )?;
        call.set("packed", true.into()).map(|()| true)
    }
}

/// Emits a convolution of `x` onto `output`, with weights as [`ConvolvePairs`] takes them and a bias
/// of any shape. With no map, there is one offset and it joins each row to itself.
pub(super) fn convolve(
    program: &mut Program<'_>,
    [x, weight, bias]: [Value; 3],
    map: Option<Map>,
    output: &Set,
) -> Result<Value> {
    let shape = program.ty(weight)?.shape;
    let outputs = shape.last().copied().unwrap_or_default();
    let bias = bias.some().map_or(Ok(Value::NONE), |bias| reshape(program, bias, &[outputs]))?;
    if let Some([starts, from, to]) = map {
        let inputs = [x, starts, from, to, weight, bias];
        return program.emit(&ConvolvePairs, &inputs, &[("rows", [output.rows][..].into())]);
    }
    let weight = reshape(program, weight, shape.at(1..)?)?;
    if shape.len() == 3 {
        return program.emit(&Linear, &[x, weight, bias], &[("layout", "in_out".into())]);
    }
    let scaled = program.emit(&Mul, &[x, weight], &[])?;
    bias.some().map_or(Ok(scaled), |bias| program.emit(&Add, &[scaled, bias], &[]))
}
