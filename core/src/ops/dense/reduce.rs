//! Reductions over any axes.

use super::arithmetic::slope;
use super::axes::{SHAPE, X, axes_of};
use super::{Add, Div, Expand, Mul, reshape};
use crate::error::{Result, ensure};
use crate::kernels::reduce::{Reduction, reduce};
use crate::memory::{DType, Shape};
use crate::model::{Attributes, Axis, Step};
use crate::program::{Attribute, Backward, Infer, Operator, Program, Value};

/// Whether each axis is reduced: those that the attribute names, or all if it names none.
fn reduced(rank: usize, attributes: Attributes<'_>) -> Result<Shape<bool>> {
    let axes = axes_of(rank, attributes, 0)?;
    Shape::collect((0..rank).map(|axis| axes.is_empty() || axes.contains(&axis)))
}

/// `shape` with length 1 wherever `reduced` is `which`.
fn ones_where<T: Copy + Default + From<usize>>(
    shape: &[T],
    reduced: &[bool],
    which: bool,
) -> Result<Shape<T>> {
    Shape::collect(
        shape.iter().zip(reduced).map(|(&len, &is)| if is == which { 1.into() } else { len }),
    )
}

fn forward(step: &mut Step<'_>, reduction: Reduction) -> Result {
    let shape = step.input_shape(0)?;
    let kept = ones_where(&shape, &reduced(shape.len(), step.attributes())?, true)?;
    reduce(step.cpu(), reduction, step.input(0)?, &shape, &kept, step.output(0)?)
}

fn infer(node: &mut Infer<'_, '_>) -> Result {
    let shape = node.shape(0, DType::F32)?;
    let reduced = reduced(shape.len(), node.attributes())?;
    let shape = match node.attributes().flag(1)? {
        true => ones_where(&shape, &reduced, true)?,
        false => Shape::collect(
            shape.iter().zip(&*reduced).filter(|(_, is)| !**is).map(|(&len, _)| len),
        )?,
    };
    node.output(DType::F32, &shape)
}

fn gradient<'a>(
    program: &mut Program<'a>,
    backward: &Backward<'a>,
    reduction: Reduction,
) -> Result<Value> {
    let (call, x) = (&backward.call, backward.call.input(0)?);
    let shape = program.ty(x)?.shape;
    let reduced = reduced(shape.len(), call.attributes())?;
    let kept = ones_where(&shape, &reduced, true)?;
    let mut gradient = reshape(program, backward.gradient(0)?, &kept)?;
    let share = match reduction {
        Reduction::Sum | Reduction::Mean => {
            if reduction == Reduction::Mean {
                let (one, group) = (program.scalar(1.0f32)?, ones_where(&shape, &reduced, false)?);
                let ones = program.emit(&Expand, &[one], &[("shape", (*group).into())])?;
                let count = sum_to(program, ones, &[])?;
                gradient = program.emit(&Div, &[gradient, count], &[])?;
            }
            return program.emit(&Expand, &[gradient], &[("shape", (*shape).into())]);
        }
        // As in torch, values that tie share the gradient.
        Reduction::Max | Reduction::Min => {
            let best = reshape(program, backward.output(0)?, &kept)?;
            let ties = slope(program, "equal", x, best)?;
            let count = sum_to(program, ties, &kept)?;
            program.emit(&Div, &[ties, count], &[])?
        }
        // The product of the others: zeros count as ones, and any other zero makes it zero.
        Reduction::Product => {
            let zero = program.scalar(0.0f32)?;
            let zeros = slope(program, "equal", x, zero)?;
            let (safe, count) =
                (program.emit(&Add, &[x, zeros], &[])?, sum_to(program, zeros, &kept)?);
            let axes = [("axes", call.get("axes")?), ("keepdims", true.into())];
            let all = program.emit(&ReduceProd, &[safe], &axes)?;
            let others = program.emit(&Div, &[all, safe], &[])?;
            let alone = slope(program, "equal", zeros, count)?;
            program.emit(&Mul, &[others, alone], &[])?
        }
    };
    program.emit(&Mul, &[share, gradient], &[])
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $type:ident = $name:literal, $reduction:ident;)*) => {$(
        kernel!($(#[$doc])* $type = $name, |step| forward(step, Reduction::$reduction));

        impl Operator for $type {
            signature!(X, ["y"], [Attribute::ints("axes", &[]), Attribute::flag("keepdims", false)]);

            fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                infer(node)
            }

            fn gradient<'a>(&self, program: &mut Program<'a>, backward: &Backward<'a>, _: usize) -> Result<Value> {
                gradient(program, backward, Reduction::$reduction)
            }
        }
    )*};
}

reductions! {
    /// The sum over `axes`, by default all.
    ReduceSum = "reduce_sum", Sum;
    /// The mean over `axes`, by default all.
    ReduceMean = "reduce_mean", Mean;
    /// The greatest value over `axes`, by default all.
    ReduceMax = "reduce_max", Max;
    /// The least value over `axes`, by default all.
    ReduceMin = "reduce_min", Min;
    /// The product over `axes`, by default all.
    ReduceProd = "reduce_prod", Product;
}

/// Emits the sum that undoes a broadcast from `axes`, unless `x` has them.
pub fn sum_to(program: &mut Program<'_>, x: Value, axes: &[Axis]) -> Result<Value> {
    if *program.ty(x)?.shape == *axes {
        return Ok(x);
    }
    program.emit(&SumTo, &[x], &[("shape", axes.into())])
}

kernel! {
    /// Sums `x` down to `shape`, from which it could be broadcast.
    SumTo = "sum_to", |step| {
        let (shape, kept) = (step.input_shape(0)?, step.output_shape(0)?);
        reduce(step.cpu(), Reduction::Sum, step.input(0)?, &shape, &kept, step.output(0)?)
    }
}

impl Operator for SumTo {
    signature!(X, ["y"], [SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (shape, kept) = (node.shape(0, DType::F32)?, node.attributes().axes(0)?);
        ensure(kept.len() <= shape.len(), "a sum cannot add axes")?;
        for (&len, &kept) in shape.iter().rev().zip(kept.iter().rev()) {
            if kept != 1.into() {
                node.same("length of a kept axis", len, kept)?;
            }
        }
        node.output(DType::F32, kept)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let shape = program.ty(backward.call.input(0)?)?.shape;
        program.emit(&Expand, &[backward.gradient(0)?], &[("shape", (*shape).into())])
    }
}
