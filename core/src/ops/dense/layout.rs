//! Transposing and broadcasting, for any dtype.

use super::axes::{SHAPE, X, axes_of, broadcast_axes};
use super::{reshape, sum_to};
use crate::error::{Place, Result, ensure_len};
use crate::kernels::strided::{View, transfer_bytes};
use crate::memory::Shape;
use crate::model::{Attributes, Axis, Step};
use crate::program::{Attribute, Backward, Call, Infer, Operator, Outputs, Program, Value};

/// Fills the output with the view of the input that `select` makes.
pub(super) fn read_view(
    step: &mut Step<'_>,
    select: fn(&Step<'_>, View) -> Result<View>,
) -> Result {
    let x = step.tensor(0)?;
    let (from, to) = (select(step, View::dense(*x.shape())?)?, View::dense(step.output_shape(0)?)?);
    transfer_bytes(x.dtype().size(), &from, x.bytes(), &to, step.output_bytes(0)?)
}

kernel! {
    /// Axis `i` of the result is axis `order[i]` of `x`. With no `order` the axes are reversed.
    Transpose = "transpose", |step| {
        read_view(step, |step, x| x.permute(&order(x.shape().len(), step.attributes())?))
    }
}

fn order(rank: usize, attributes: Attributes<'_>) -> Result<Shape> {
    let order = axes_of(rank, attributes, 0)?;
    if order.is_empty() {
        return Shape::collect((0..rank).rev());
    }
    let complete = ensure_len("number of axes", rank, order.len());
    complete.map(|()| order).map_err(|error| error.at(Place::Attribute(0)))
}

fn permuted(shape: &[Axis], order: &[usize]) -> Result<Shape<Axis>> {
    Shape::collect(order.iter().filter_map(|&axis| shape.get(axis).copied()))
}

impl Operator for Transpose {
    signature!(X, ["y"], [Attribute::ints("order", &[])]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (x, shape) = (call.input(0)?, program.ty(call.input(0)?)?.shape);
        let order = order(shape.len(), call.attributes())?;
        // Moving only axes of length 1 leaves every element where it is.
        if !order.iter().filter(|&&axis| shape.get(axis) != Some(&1.into())).is_sorted() {
            return Ok(None);
        }
        Ok(Some(reshape(program, x, &permuted(&shape, &order)?)?.into()))
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let x = node.input(0)?;
        node.output(x.dtype, &permuted(&x.shape, &order(x.shape.len(), node.attributes())?)?)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let gradient = backward.gradient(0)?;
        let order = order(program.ty(gradient)?.shape.len(), backward.call.attributes())?;
        let back = (0..order.len()).filter_map(|axis| order.iter().position(|&from| from == axis));
        let back = Shape::collect(back.map(|axis| axis as i32))?;
        program.emit(&Self, &[gradient], &[("order", (*back).into())])
    }
}

kernel! {
    /// Broadcasts `x` against the lengths and dims in `shape`.
    Expand = "expand", |step| read_view(step, |step, x| x.expand(step.output_shape(0)?))
}

impl Operator for Expand {
    signature!(X, ["y"], [SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let x = node.input(0)?;
        let shape = broadcast_axes(node, &x.shape, node.attributes().axes(0)?)?;
        let long = |axis: &&Axis| **axis != 1.into();
        if shape.iter().filter(long).eq(x.shape.iter().filter(long)) {
            node.view(0);
        }
        node.output(x.dtype, &shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        sum_to(program, backward.gradient(0)?, &program.ty(backward.call.input(0)?)?.shape)
    }
}
