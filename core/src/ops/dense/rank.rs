//! The positions of the greatest or least values.

use super::axes::{SHAPE, X, axis_of, with_axis};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::reduce::{Along, Order, arg_best, top_k, top_k_bytes};
use crate::memory::{Access, DType, Shape};
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Backward, Infer, Operator, Port, Program, Value};

const AXIS: Attribute = Attribute::int("axis", -1);

/// `shape` seen from the axis in the step's first attribute.
pub(super) fn along(step: &Step<'_>, shape: &Shape) -> Result<Along> {
    Along::axis(shape, axis_of(shape, step.attributes(), 0)?)
}

macro_rules! best {
    ($($(#[$doc:meta])* $type:ident = $name:literal, $order:ident;)*) => {$(
        kernel!($(#[$doc])* $type = $name, |step| {
            let along = along(step, &step.input_shape(0)?)?;
            arg_best(Order::$order, along, step.input(0)?, step.output(0)?)
        });

        impl Operator for $type {
            signature!(X, ["indices"], [AXIS, Attribute::flag("keepdims", false)]);

            fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                infer_best(node)
            }
        }
    )*};
}

best! {
    /// The `u32` position of the first greatest value along `axis`.
    ArgMax = "argmax", Greatest;
    /// The `u32` position of the first least value along `axis`.
    ArgMin = "argmin", Least;
}

fn infer_best(node: &mut Infer<'_, '_>) -> Result {
    let shape = node.shape(0, DType::F32)?;
    let (axis, keep) = (axis_of(&shape, node.attributes(), 0)?, node.attributes().flag(1)?);
    let length = |(at, &len)| if at == axis { keep.then_some(1.into()) } else { Some(len) };
    node.output(DType::U32, &Shape::collect(shape.iter().enumerate().filter_map(length))?)
}

kernel! {
    /// The `k` greatest or least values along `axis`, best first, and their `u32` positions.
    /// Equal values go by lowest position. A dim that is shorter than `k` gives all that it has.
    TopK = "top_k", |step| {
        let order = if step.attributes().flag(2)? { Order::Greatest } else { Order::Least };
        let (k, along) = (along(step, &step.output_shape(0)?)?.len, along(step, &step.input_shape(0)?)?);
        top_k(order, along, k, step.input(0)?, (step.output(0)?, step.output(1)?), step.scratch()?)
    }
}

impl Operator for TopK {
    signature!(
        X,
        ["values", "indices"],
        [AXIS, Attribute::required("k", AttributeKind::Int), Attribute::flag("largest", true)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (shape, k) = (node.shape(0, DType::F32)?, node.attributes().count(1)?);
        let axis = axis_of(&shape, node.attributes(), 0)?;
        let len = *shape.at(axis)?;
        let fits = ensure(len.as_fixed().is_none_or(|len| k <= len), "is more than the axis has");
        fits.map_err(|error| error.at(Place::Attribute(1)))?;
        let k = node.dims().minimum(len, k.into())?;
        node.scratch(top_k_bytes(node.capacity(k)))?;
        node.output(DType::F32, &with_axis(shape, axis, k)?)?;
        node.output(DType::U32, &with_axis(shape, axis, k)?)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let shape = program.ty(backward.call.input(0)?)?.shape;
        let attributes = [("axis", backward.call.get("axis")?), ("shape", (*shape).into())];
        program.emit(&TopKGradient, &[backward.gradient(0)?, backward.output(1)?], &attributes)
    }
}

kernel! {
    /// The gradient at the input of a `top_k`, which has the given `shape`.
    TopKGradient = "top_k_gradient", |step| scatter(step)
}

fn scatter(step: &mut Step<'_>) -> Result {
    let (from, to) = (along(step, &step.input_shape(0)?)?, along(step, &step.output_shape(0)?)?);
    ensure((from.outer, from.inner) == (to.outer, to.inner), "the other axes must agree")?;
    let (gradient, indices, out) =
        (step.input::<f32>(0)?, step.input::<u32>(1)?, step.output::<f32>(0)?);
    ensure_len("indices", gradient.len(), indices.len())?;
    out.fill(0.0);
    let (line, inner) = (from.len.saturating_mul(from.inner).max(1), from.inner.max(1));
    for (at, (gradient, &index)) in gradient.iter().zip(indices).enumerate() {
        if index as usize >= to.len {
            return Err(Error::out_of_range("index", index, to.len).at(Place::Index(at)));
        }
        *out.at_mut((at / line * to.len + index as usize) * inner + at % inner)? += gradient;
    }
    Ok(())
}

impl Operator for TopKGradient {
    signature!([Port::data("gradient"), Port::data("indices")], ["y"], [AXIS, SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, node.attributes().axes(1)?)
    }
}
