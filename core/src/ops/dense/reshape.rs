//! Other axes for the same elements. These take no step and no memory.

use super::axes::{X, axes_of, axis_of};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, Shape, copy};
use crate::model::Axis;
use crate::program::{
    Attribute, AttributeKind, Backward, Call, Infer, Operator, Outputs, Program, Value,
};

/// Emits `x` with the given axes, unless it has them.
pub fn reshape(program: &mut Program<'_>, x: Value, axes: &[Axis]) -> Result<Value> {
    if *program.ty(x)?.shape == *axes {
        return Ok(x);
    }
    program.emit(&Reshape, &[x], &[("to", axes.into())])
}

kernel! {
    /// Gives `x` the lengths in `shape`, where 0 keeps the input's and one -1 takes what is left,
    /// or the lengths and dims in `to`.
    ///
    /// Where only a frame can show that the elements fit, as when a dim is halved, it is a step
    /// that checks and copies.
    Reshape = "reshape", |step| {
        let (x, y) = (step.tensor(0)?, step.output_bytes(0)?);
        ensure_len("elements of a reshaped tensor", step.output_shape(0)?.elements()?, x.len())?;
        copy(y, x.bytes())
    }
}

/// The product of `axes`, with the constants last so that equal products give the same dim.
fn product(program: &mut Program<'_>, axes: &[Axis]) -> Result<Axis> {
    let mut sorted = Shape::new(axes)?;
    crate::index::heap_sort(&mut sorted, Axis::gt);
    sorted.iter().try_fold(1.into(), |product, &axis| program.product(product, axis))
}

/// The products of two shapes, without the dims that they share.
fn products(
    program: &mut Program<'_>,
    mut a: Shape<Axis>,
    mut b: Shape<Axis>,
) -> Result<[Axis; 2]> {
    for axis in a.iter_mut().filter(|axis| axis.as_dim().is_some()) {
        if let Some(other) = b.iter_mut().find(|other| *other == axis) {
            (*axis, *other) = (1.into(), 1.into());
        }
    }
    Ok([product(program, &a)?, product(program, &b)?])
}

/// The axes that `lengths` asks of a tensor with the axes `from`.
fn resolve(program: &mut Program<'_>, from: Shape<Axis>, lengths: &[i32]) -> Result<Shape<Axis>> {
    let (mut shape, mut open) = (Shape::default(), None);
    for (at, &length) in lengths.iter().enumerate() {
        shape.push(match length {
            1.. => (length as usize).into(),
            0 => {
                *from.get(at).ok_or(Error::invalid("0 stands for an axis that the input lacks"))?
            }
            -1 if open.replace(at).is_none() => 1.into(),
            _ => return Err(Error::invalid("only one length may be negative, and it must be -1")),
        })?;
    }
    if let Some(at) = open {
        let [all, given] = products(program, from, shape)?;
        let given = given.as_fixed().ok_or(Error::internal("a kept dim"))?;
        *shape.at_mut(at)? = program.quotient(all, given)?;
    }
    Ok(shape)
}

impl Operator for Reshape {
    signature!(X, ["y"], [Attribute::ints("shape", &[]), Attribute::axes("to", &[])]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let x = node.input(0)?;
        let shape = match (node.attributes().ints(0)?, node.attributes().axes(1)?) {
            ([], to) => Shape::new(to)?,
            (lengths, []) => resolve(node.dims(), x.shape, lengths)
                .map_err(|error| error.at(Place::Attribute(0)))?,
            _ => return Err(Error::invalid("`shape` and `to` cannot both be given")),
        };
        let [before, after] = products(node.dims(), x.shape, shape)?;
        node.same("elements of a reshaped tensor", before, after)?;
        if before == after {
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
        reshape(program, backward.gradient(0)?, &program.ty(backward.call.input(0)?)?.shape)
    }
}

fn expand_to<'a>(
    program: &mut Program<'a>,
    call: &Call<'a>,
    axes: impl Iterator<Item = Axis>,
) -> Result<Option<Outputs>> {
    Ok(Some(reshape(program, call.input(0)?, &Shape::collect(axes)?)?.into()))
}

kernel! {
    /// Joins the axes from `start` to `end` into one, as `torch.nn.Flatten` does.
    Flatten = "flatten"
}

impl Operator for Flatten {
    signature!(X, ["y"], [Attribute::int("start", 1), Attribute::int("end", -1)]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let shape = program.ty(call.input(0)?)?.shape;
        let start = axis_of(&shape, call.attributes(), 0)?;
        let end = axis_of(&shape, call.attributes(), 1)?;
        ensure(start <= end, "`start` must not come after `end`")?;
        let joined = [product(program, shape.at(start..=end)?)?];
        let axes = shape.at(..start)?.iter().chain(&joined).chain(shape.at(end + 1..)?);
        expand_to(program, call, axes.copied())
    }
}

kernel! {
    /// Removes the given axes, which must have length 1, or else all whose length is the constant 1.
    Squeeze = "squeeze"
}

impl Operator for Squeeze {
    signature!(X, ["y"], [Attribute::ints("axes", &[])]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let shape = program.ty(call.input(0)?)?.shape;
        let axes = axes_of(shape.len(), call.attributes(), 0)?;
        for &axis in &*axes {
            ensure_len("length of a squeezed axis", 1, shape.at(axis)?.as_fixed().unwrap_or(1))?;
        }
        let goes = |at, len| if axes.is_empty() { len == 1.into() } else { axes.contains(&at) };
        let kept = shape.iter().enumerate().filter(|&(at, &len): &(_, &Axis)| !goes(at, len));
        expand_to(program, call, kept.map(|(_, &len)| len))
    }
}

kernel! {
    /// Adds axes of length 1 at the given positions of the result.
    Unsqueeze = "unsqueeze"
}

impl Operator for Unsqueeze {
    signature!(X, ["y"], [Attribute::required("axes", AttributeKind::Ints)]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let shape = program.ty(call.input(0)?)?.shape;
        let rank = shape.len() + call.attributes().ints(0)?.len();
        let (axes, mut old) = (axes_of(rank, call.attributes(), 0)?, shape.iter().copied());
        let length = |at| if axes.contains(&at) { Some(1.into()) } else { old.next() };
        expand_to(program, call, (0..rank).filter_map(length))
    }
}
