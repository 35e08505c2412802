//! Softmax, batch norm and layer norm.

use super::activation::infer_map;
use super::axes::{X, axis_of, with_axis};
use super::rank::along;
use super::{Add, Exp, Mul, ReduceMean, Rsqrt, Sub, reshape, sum_to};
use crate::error::{Error, Place, Result, ensure_len};
use crate::kernels::reduce::{layer_norm, log_softmax, softmax};
use crate::memory::{Access, DType, Shape};
use crate::program::{Attribute, Backward, Call, Infer, Operator, Outputs, Port, Program, Value};

const AXIS: Attribute = Attribute::int("axis", -1);
const EPSILON: Attribute = Attribute::float("eps", 1e-5);
const WEIGHT: Port = Port::parameter("weight").optional();
const BIAS: Port = Port::parameter("bias").optional();

macro_rules! softmaxes {
    ($($(#[$doc:meta])* $type:ident = $name:literal, $kernel:ident;)*) => {$(
        kernel!($(#[$doc])* $type = $name, |step| {
            $kernel(step.cpu(), along(step, &step.output_shape(0)?)?, step.overwritten(0)?)
        });

        impl Operator for $type {
            signature!(X, ["y"], [AXIS]);

            fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                axis_of(&node.input(0)?.shape, node.attributes(), 0)?;
                infer_map(node)
            }

            fn gradient<'a>(&self, program: &mut Program<'a>, backward: &Backward<'a>, _: usize) -> Result<Value> {
                softmax_gradient(program, backward)
            }
        }
    )*};
}

softmaxes! {
    /// `exp(x)` as shares of its sum along `axis`.
    Softmax = "softmax", softmax;
    /// The logarithm of the softmax along `axis`.
    LogSoftmax = "log_softmax", log_softmax;
}

/// `g - shares * sum(g)`, where `g` is the gradient at the logarithms of the shares.
fn softmax_gradient<'a>(program: &mut Program<'a>, backward: &Backward<'a>) -> Result<Value> {
    let (y, gradient) = (backward.output(0)?, backward.gradient(0)?);
    let (shares, gradient) = match backward.call.is(&Softmax) {
        true => (y, program.emit(&Mul, &[gradient, y], &[])?),
        false => (program.emit(&Exp, &[y], &[])?, gradient),
    };
    let shape = program.ty(y)?.shape;
    let axis = axis_of(&shape, backward.call.attributes(), 0)?;
    let total = sum_to(program, gradient, &with_axis(shape, axis, 1.into())?)?;
    let spread = program.emit(&Mul, &[shares, total], &[])?;
    program.emit(&Sub, &[gradient, spread], &[])
}

/// `1 / sqrt(variance + epsilon)`, with the epsilon in the call's second attribute.
fn gain<'a>(program: &mut Program<'a>, call: &Call<'a>, variance: Value) -> Result<Value> {
    let epsilon = program.scalar(call.attributes().float(1)?)?;
    let padded = program.emit(&Add, &[variance, epsilon], &[])?;
    program.emit(&Rsqrt, &[padded], &[])
}

kernel! {
    /// Normalises each channel of `axis` by its stored mean and variance, as torch does in
    /// evaluation. It becomes a product and a sum, which the layer before takes in.
    BatchNorm = "batch_norm"
}

impl Operator for BatchNorm {
    signature!(
        [X[0], WEIGHT, BIAS, Port::parameter("running_mean"), Port::parameter("running_var")],
        ["y"],
        [Attribute::int("axis", 1), EPSILON]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (x, shape) = (call.input(0)?, program.ty(call.input(0)?)?.shape);
        let axis = axis_of(&shape, call.attributes(), 0)?;
        let channels = *shape.at(axis)?;
        for (port, value) in (1..5).filter_map(|port| Some((port, call.optional(port)?))) {
            let place = |error: Error| error.at(Place::Input(port));
            let [len] = program.ty(value)?.shape.fixed("number of axes").map_err(place)?;
            if let (Some(channels), Some(len)) = (channels.as_fixed(), len.as_fixed()) {
                ensure_len("length", channels, len).map_err(place)?;
            }
        }
        let mut scale = gain(program, call, call.input(4)?)?;
        if let Some(weight) = call.optional(1) {
            scale = program.emit(&Mul, &[scale, weight], &[])?;
        }
        let bias = call.optional(2).map_or_else(|| program.scalar(0.0f32), Ok)?;
        let centre = program.emit(&Mul, &[call.input(3)?, scale], &[])?;
        let shift = program.emit(&Sub, &[bias, centre], &[])?;

        let len = *program.ty(scale)?.shape.at(0)?;
        let column =
            Shape::collect((axis..shape.len()).map(|at| if at == axis { len } else { 1.into() }))?;
        let (scale, shift) = (reshape(program, scale, &column)?, reshape(program, shift, &column)?);
        let scaled = program.emit(&Mul, &[x, scale], &[])?;
        Ok(Some(program.emit(&Add, &[scaled, shift], &[])?.into()))
    }
}

kernel! {
    /// Gives the axes from `axis` on mean 0 and variance 1, then applies `weight` and `bias`,
    /// which have those axes.
    LayerNorm = "layer_norm", |step| {
        let along = along(step, &step.output_shape(0)?)?;
        let (width, epsilon) = (along.len.saturating_mul(along.inner), step.attributes().float(1)?);
        layer_norm(step.cpu(), width, epsilon, step.optional(1)?, step.optional(2)?, step.overwritten(0)?)
    }
}

impl Operator for LayerNorm {
    signature!([X[0], WEIGHT, BIAS], ["y"], [AXIS, EPSILON]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let shape = node.input(0)?.shape;
        let normalised = shape.at(axis_of(&shape, node.attributes(), 0)?..)?;
        for port in (1..3).filter(|&port| node.has_input(port)) {
            let own = node.shape(port, DType::F32)?;
            let place = |error: Error| error.at(Place::Input(port));
            ensure_len("number of axes", normalised.len(), own.len()).map_err(place)?;
            for (&expected, &found) in normalised.iter().zip(&*own) {
                node.same("length of an axis", expected, found).map_err(place)?;
            }
        }
        infer_map(node)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let (call, x, mut gradient) =
            (&backward.call, backward.call.input(0)?, backward.gradient(0)?);
        let own = program.ty(call.input(port)?)?.shape;
        if port == 2 {
            return sum_to(program, gradient, &own);
        }
        let normal =
            program.emit(&Self, &[x], &[("axis", call.get("axis")?), ("eps", call.get("eps")?)])?;
        if port == 1 {
            let weighed = program.emit(&Mul, &[gradient, normal], &[])?;
            return sum_to(program, weighed, &own);
        }
        if let Some(weight) = call.optional(1) {
            gradient = program.emit(&Mul, &[gradient, weight], &[])?;
        }
        let axes =
            Shape::collect((axis_of(&own, call.attributes(), 0)?..own.len()).map(|at| at as i32))?;
        let over = [("axes", (*axes).into()), ("keepdims", true.into())];
        let centred = |program: &mut Program<'a>, value| {
            let mean = program.emit(&ReduceMean, &[value], &over)?;
            program.emit(&Sub, &[value, mean], &[])
        };
        let mean_product = |program: &mut Program<'a>, a, b| {
            let product = program.emit(&Mul, &[a, b], &[])?;
            program.emit(&ReduceMean, &[product], &over)
        };
        // The gradient, less its parts along the mean and along the normalised values, times the gain.
        let deviation = centred(program, x)?;
        let variance = mean_product(program, deviation, deviation)?;
        let (gain, overlap) =
            (gain(program, call, variance)?, mean_product(program, gradient, normal)?);
        let (parallel, gradient) =
            (program.emit(&Mul, &[normal, overlap], &[])?, centred(program, gradient)?);
        let rest = program.emit(&Sub, &[gradient, parallel], &[])?;
        program.emit(&Mul, &[rest, gain], &[])
    }
}
