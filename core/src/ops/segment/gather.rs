//! Taking entries along an axis, and adding them back.

use super::{Ids, product};
use crate::error::{Result, ensure_len};
use crate::index::check_ids;
use crate::kernels::segment::gather_rows;
use crate::memory::{Access, DType, Shape};
use crate::model::Step;
use crate::program::{
    Attribute, AttributeKind, Backward, Call, Infer, Operator, Outputs, Port, Program, Value,
};

kernel! {
    /// numpy's `take` and ONNX's `Gather`: `axis` of `x`, of any dtype, gives way to the axes of
    /// `indices`. An index out of range is an error. With `wrap`, negative ones count from the end.
    Gather = "gather", |step| gather(step)
}

impl Operator for Gather {
    signature!(
        [Port::data("x"), Port::data("indices")],
        ["y"],
        [Attribute::int("axis", 0), Attribute::flag("wrap", false)]
    );

    /// Leaves calls whose indices are `u32`.
    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (x, indices) = (call.input(0)?, call.input(1)?);
        if program.ty(indices)?.dtype == DType::U32 {
            return Ok(None);
        }
        let shape = program.ty(x)?.shape;
        let axis = shape.position(call.attributes().int(0)?)?;
        let below = shape.at(axis..=axis)?.into();
        let ids =
            program.emit(&Ids, &[indices], &[("below", below), ("wrap", call.get("wrap")?)])?;
        program.emit_all(&Self, &[x, ids], &[("axis", (axis as i32).into())]).map(Some)
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, indices) = (node.input(0)?, node.shape(1, DType::U32)?);
        let axis = x.shape.position(node.attributes().int(0)?)?;
        let axes = x.shape.at(..axis)?.iter().chain(&*indices).chain(x.shape.at(axis + 1..)?);
        node.output(x.dtype, &Shape::collect(axes.copied())?)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let (call, shape) = (&backward.call, program.ty(backward.call.input(0)?)?.shape);
        let attributes = [("axis", call.get("axis")?), ("shape", (*shape).into())];
        program.emit(&ScatterAdd, &[backward.gradient(0)?, call.input(1)?], &attributes)
    }
}

fn gather(step: &mut Step<'_>) -> Result {
    let (x, indices, out) = (step.tensor(0)?, step.input::<u32>(1)?, step.output_bytes(0)?);
    let [blocks, rows, width] = around(x.shape(), step.attributes().int(0)?)?;
    let width = width.saturating_mul(x.dtype().size());
    let each = indices.len().saturating_mul(width);
    ensure_len("bytes of gathered rows", blocks.saturating_mul(each), out.len())?;
    if out.is_empty() {
        return check_ids("row", indices, rows);
    }
    for block in 0..blocks {
        let from = x.bytes().row(block, rows.saturating_mul(width))?;
        gather_rows(from, width, indices, out.row_mut(block, each)?)?;
    }
    Ok(())
}

/// The product of the lengths before an axis, its own length, and the product of those after.
#[inline(never)]
fn around(shape: &Shape, axis: i32) -> Result<[usize; 3]> {
    let axis = shape.position(axis)?;
    Ok([product(shape.at(..axis)?), *shape.at(axis)?, product(shape.at(axis + 1..)?)])
}

kernel! {
    /// The transpose of [`Gather`]: adds the entries of `x` into zeros of `shape`, at `indices` along
    /// `axis`. It sums in the order of `x`, and needs no scratch.
    ScatterAdd = "scatter_add", |step| scatter_add(step)
}

impl Operator for ScatterAdd {
    signature!(
        [Port::data("x"), Port::data("indices")],
        ["y"],
        [Attribute::int("axis", 0), Attribute::required("shape", AttributeKind::Axes),]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, indices) = (node.shape(0, DType::F32)?, node.shape(1, DType::U32)?);
        let shape = Shape::new(node.attributes().axes(1)?)?;
        let axis = shape.position(node.attributes().int(0)?)?;
        ensure_len("number of axes", shape.len() + indices.len() - 1, x.len())?;
        let expected = shape.at(..axis)?.iter().chain(&*indices).chain(shape.at(axis + 1..)?);
        expected
            .zip(&*x)
            .try_for_each(|(&a, &b)| node.same("length of an axis", a, b).map(drop))?;
        node.output(DType::F32, &shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let inputs = [backward.gradient(0)?, backward.call.input(1)?];
        program.emit(&Gather, &inputs, &[("axis", backward.call.get("axis")?)])
    }
}

fn scatter_add(step: &mut Step<'_>) -> Result {
    let (x, indices) = (step.input::<f32>(0)?, step.input::<u32>(1)?);
    let [blocks, rows, width] = around(&step.output_shape(0)?, step.attributes().int(0)?)?;
    ensure_len("elements to add", product(&[blocks, indices.len(), width]), x.len())?;
    check_ids("row", indices, rows)?;
    let out = step.output::<f32>(0)?;
    out.fill(0.0);
    for block in 0..if x.is_empty() { 0 } else { blocks } {
        let from = x.row(block, indices.len() * width)?;
        let to = out.row_mut(block, rows.saturating_mul(width))?;
        for (at, &index) in indices.iter().enumerate() {
            let pairs = to.row_mut(index as usize, width)?.iter_mut().zip(from.row(at, width)?);
            pairs.for_each(|(total, value)| *total += value);
        }
    }
    Ok(())
}
