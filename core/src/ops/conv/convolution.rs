//! Convolution and its transpose.

use super::geometry::{
    DILATIONS, PADS, STRIDES, item, over, parts, positions, settings, shift, slides,
};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::window::{Convolution, Slide, Window};
use crate::memory::{DType, Shape};
use crate::model::{Attributes, Step};
use crate::ops::dense::Fusion;
use crate::program::{Attribute, Call, Infer, Operator, Outputs, Port, Program};

const PORTS: [Port; 3] =
    [Port::data("x"), Port::parameter("weight"), Port::parameter("bias").optional()];
const WEIGHT: usize = 1;
const BIAS: usize = 2;

const GROUPS: usize = 3;
/// Whether the weights have been through [`PackConvWeights`]. The compiler sees to that.
const PACKED: usize = 4;
const ACTIVATION: usize = 5;
const OUTPUT_PADDING: usize = 8;

/// A convolution with no values yet, and the taps on each axis, from the shape of its weights.
fn outline(
    weight: &[usize],
    groups: usize,
    transposed: bool,
) -> Result<(Convolution<'static>, &[usize])> {
    let [all, own, taps @ ..] = weight else {
        return Err(Error::invalid("must have two axes of channels").at(Place::Input(WEIGHT)));
    };
    ensure(all.checked_rem(groups) == Some(0), "the groups must divide the channels")?;
    let other = own.saturating_mul(groups);
    let (inputs, outputs) = if transposed { (*all, other) } else { (other, *all) };
    let window = Window { batch: 1, axes: [Slide::UNIT; 3] };
    Ok((Convolution { groups, ..Convolution::new(window, &[], inputs, outputs) }, taps))
}

fn infer(node: &mut Infer<'_, '_>, transposed: bool) -> Result {
    let (attributes, x) = (node.attributes(), node.shape(0, DType::F32)?);
    let (batch, spatial, channels) = parts(&x)?;
    let weight = weight_shape(node, WEIGHT)?;
    let (mut job, taps) = outline(&weight, attributes.count(GROUPS)?, transposed)?;
    ensure_len("spatial axes", taps.len(), spatial.len())?;
    node.same("input channels", job.inputs.into(), channels)?;
    if node.has_input(BIAS) {
        let [len] = node.typed(BIAS, DType::F32)?;
        node.same("length of the bias", job.outputs.into(), len)?;
    }
    job.window = settings(attributes, taps)?;

    let mut shape = Shape::new(&[batch])?;
    for (at, (&length, slide)) in spatial.iter().zip(slides(&job.window, taps.len())).enumerate() {
        shape.push(if transposed {
            let more = slide.span() + item(attributes, OUTPUT_PADDING, at, taps.len())?;
            let spread = node.dims().product(length, slide.stride.into())?;
            shift(node.dims(), spread, more, slide.stride + slide.pads[0] + slide.pads[1])?
        } else {
            positions(node.dims(), length, slide, false)?
        })?;
    }
    shape.push(job.outputs.into())?;
    node.worker_scratch(if transposed { 0 } else { job.worker_bytes() })?;
    node.output(DType::F32, &shape)
}

fn weight_shape(node: &Infer<'_, '_>, port: usize) -> Result<Shape> {
    node.shape(port, DType::F32)?;
    let varies = Error::invalid("must have a constant shape").at(Place::Input(port));
    node.input(port)?.fixed_shape().ok_or(varies)
}

/// The convolution that a step asks for.
fn job<'s>(step: &Step<'s>, transposed: bool) -> Result<Convolution<'s>> {
    let (attributes, weight) = (step.attributes(), step.input_shape(WEIGHT)?);
    ensure(attributes.flag(PACKED)?, "the weights of a convolution must be packed")?;
    let (job, taps) = outline(&weight, attributes.count(GROUPS)?, transposed)?;
    let (x, y) = (step.input_shape(0)?, step.output_shape(0)?);
    ensure_len("input channels", job.inputs, parts(&x)?.2)?;
    let (under, made) = if transposed { (&y, &x) } else { (&x, &y) };
    Ok(Convolution {
        window: over(settings(attributes, taps)?, under, made)?,
        weights: step.input(WEIGHT)?,
        bias: step.optional(BIAS)?,
        activation: Fusion::activation(attributes, ACTIVATION)?,
        ..job
    })
}

/// Packs the weights of `call`, unless they already are.
fn pack<'a>(program: &mut Program<'a>, call: &mut Call<'a>) -> Result<bool> {
    if call.attributes().flag(PACKED)? {
        return Ok(false);
    }
    let attributes =
        [("groups", call.get("groups")?), ("transposed", call.is(&ConvTranspose).into())];
    call.set_input(WEIGHT, program.emit(&PackConvWeights, &[call.input(WEIGHT)?], &attributes)?)?;
    call.set("packed", true.into()).map(|()| true)
}

/// Writes what the two operators share. `$axis` of the weights runs over the output channels.
macro_rules! convolution {
    (transposed: $transposed:literal, axis: $axis:literal $(, $extra:expr)?) => {
        signature!(
            PORTS,
            ["y"],
            [
                STRIDES,
                DILATIONS,
                PADS,
                Attribute::int("groups", 1),
                Attribute::flag("packed", false),
                Fusion::ATTRIBUTES[0],
                Fusion::ATTRIBUTES[1],
                Fusion::ATTRIBUTES[2],
                $($extra)?
            ]
        );

        fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
            infer(node, $transposed)
        }

        /// Constant weights wait for `prepare`, so that a batch norm can be folded in first.
        fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
            let mut call = call.clone();
            let constants = |value: &crate::program::Value| program.constant_tensor(*value).is_some();
            let waits = constants(&call.input(WEIGHT)?) && !constants(&call.input(0)?);
            if waits || !pack(program, &mut call)? {
                return Ok(None);
            }
            program.emit_call(&call).map(Some)
        }

        fn absorb<'a>(
            &self,
            program: &mut Program<'a>,
            call: &mut Call<'a>,
            next: &Call<'a>,
            port: usize,
        ) -> Result<bool> {
            let fusion = Fusion { weight: WEIGHT, bias: BIAS, weight_axis: $axis, output_axis: -1 };
            // Packed weights no longer have an axis of channels to scale along.
            let scalable = !call.attributes().flag(PACKED)?;
            let fixed = program.constant_tensor(call.input(WEIGHT)?).is_some();
            Ok((scalable || !fixed) && fusion.absorb(program, call, next, port)?)
        }

        fn prepare<'a>(&self, program: &mut Program<'a>, call: &mut Call<'a>) -> Result<bool> {
            pack(program, call)
        }
    };
}

kernel! {
    /// `activation(convolution + bias)`, with weights `[outputs, inputs / groups, taps..]`.
    Conv = "conv", |step| {
        job(step, false)?.run(step.cpu(), step.input(0)?, step.output(0)?, step.worker_scratch())
    }
}

impl Operator for Conv {
    convolution!(transposed: false, axis: 0);
}

kernel! {
    /// The transpose of [`Conv`], with weights `[inputs, outputs / groups, taps..]`. Its `pads`
    /// come off the output, and `output_padding` is added at each end.
    ConvTranspose = "conv_transpose", |step| {
        job(step, true)?.run_transposed(step.cpu(), step.input(0)?, step.output(0)?)
    }
}

impl Operator for ConvTranspose {
    convolution!(transposed: true, axis: 1, Attribute::ints("output_padding", &[0]));
}

crate::layout! {
    struct Spare(weights) {
        weights: [f32; weights],
    }
}

kernel! {
    /// Reorders the weights of a convolution for its kernel. The shape stays as it was.
    PackConvWeights = "pack_conv_weights", |step| {
        let (attributes, shape, weights) = (step.attributes(), step.input_shape(0)?, step.input(0)?);
        let (job, transposed) = packing(attributes, &shape)?;
        let spare = Spare::carve(step.scratch()?, weights.len())?.weights;
        Convolution { weights, ..job }.pack(transposed, step.output(0)?, spare)
    }
}

fn packing(attributes: Attributes<'_>, shape: &[usize]) -> Result<(Convolution<'static>, bool)> {
    let transposed = attributes.flag(1)?;
    let (mut job, taps) = outline(shape, attributes.count(0)?, transposed)?;
    for (axis, &taps) in job.window.axes.iter_mut().rev().zip(taps.iter().rev()) {
        axis.taps = taps;
        axis.check()?;
    }
    Ok((job, transposed))
}

impl Operator for PackConvWeights {
    signature!(
        [Port::parameter("weight")],
        ["packed"],
        [Attribute::int("groups", 1), Attribute::flag("transposed", false)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let shape = weight_shape(node, 0)?;
        packing(node.attributes(), &shape)?;
        node.scratch(Spare::bytes(shape.elements()?))?;
        node.output(DType::F32, &node.shape(0, DType::F32)?)
    }
}
