//! Products of stacks of matrices.

use super::axes::broadcast_axes;
use super::{Linear, Squeeze, Unsqueeze, sum_to};
use crate::error::{Error, Place, Result, ensure_len};
use crate::kernels::multiply::{Multiply, Values, Weights, pack_transposed};
use crate::kernels::strided::{View, Walk, read};
use crate::memory::{Access, DType, Shape};
use crate::model::{Attributes, Step};
use crate::program::{Attribute, Backward, Call, Infer, Operator, Outputs, Port, Program, Value};

/// Rows of a transposed `a` that are made dense at a time.
const ROWS: usize = 24;

crate::layout! {
    struct Scratch(a_rows, depth, b_columns) {
        a: [f32; a_rows, depth],
        b: [f32; depth, b_columns],
    }
}

kernel! {
    /// `a · b` as in numpy: leading axes broadcast, and a vector counts as a row or a column.
    Matmul = "matmul", |step| forward(step)
}

/// An operand's leading axes, and its rows and columns after any transposing.
fn split<T: Copy + Default>(
    shape: &[T],
    attributes: Attributes<'_>,
    port: usize,
) -> Result<(Shape<T>, [T; 2])> {
    let few = Error::invalid("must have an axis").at(Place::Input(port));
    let (batch, &[rows, columns]) = shape.split_last_chunk().ok_or(few)?;
    Ok((Shape::new(batch)?, if attributes.flag(port)? { [columns, rows] } else { [rows, columns] }))
}

fn forward(step: &mut Step<'_>) -> Result {
    let attributes = step.attributes();
    let (a_batch, [rows, depth]) = split(&step.input_shape(0)?, attributes, 0)?;
    let (b_batch, [b_depth, columns]) = split(&step.input_shape(1)?, attributes, 1)?;
    ensure_len("inner length of a product", depth, b_depth)?;
    let batch = split(&step.output_shape(0)?, attributes, 0)?.0;
    let (a, b, out) = (step.input::<f32>(0)?, step.input::<f32>(1)?, step.output::<f32>(0)?);
    let size = rows.saturating_mul(columns);
    ensure_len("elements of a product", batch.elements()?.saturating_mul(size), out.len())?;
    let (flip_a, flip_b) = (attributes.flag(0)?, attributes.flag(1)?);
    let scratch = match flip_a || flip_b {
        true => {
            let (rows, columns) =
                (usize::from(flip_a) * rows.min(ROWS), usize::from(flip_b) * columns);
            Scratch::carve(step.scratch()?, rows, depth, columns)?
        }
        false => Scratch { a: &mut [], b: &mut [] },
    };
    let walk =
        Walk::new([&View::dense(a_batch)?.expand(batch)?, &View::dense(b_batch)?.expand(batch)?])?;
    let (run, [a_step, b_step]) = walk.run();
    let pairs = walk.flat_map(|[a, b]| (0..run).map(move |at| (a + at * a_step, b + at * b_step)));
    for (out, (i, j)) in out.chunks_mut(size.max(1)).zip(pairs) {
        let (a, b) =
            (a.row(i, rows.saturating_mul(depth))?, b.row(j, depth.saturating_mul(columns))?);
        let weights = if flip_b {
            pack_transposed(b, depth, columns, scratch.b)?;
            Weights::packed(scratch.b, depth, columns)?
        } else {
            Weights::plain(b, depth, columns)?
        };
        if !flip_a {
            Multiply::new(Values::F32(a), weights, rows).run(step.cpu(), out)?;
            continue;
        }
        let transposed = View::dense(Shape::new(&[depth, rows])?)?.permute(&[1, 0])?;
        for (block, out) in out.chunks_mut(columns.saturating_mul(ROWS).max(1)).enumerate() {
            let count = ROWS.min(rows - block * ROWS);
            let dense = scratch.a.at_mut(..count * depth)?;
            read(&transposed.slice(0, block * ROWS, 1, count)?, a, dense)?;
            Multiply::new(Values::F32(dense), weights, count).run(step.cpu(), out)?;
        }
    }
    Ok(())
}

impl Operator for Matmul {
    signature!(
        [Port::data("a"), Port::data("b")],
        ["y"],
        [Attribute::flag("transpose_a", false), Attribute::flag("transpose_b", false)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (a, b) = (call.input(0)?, call.input(1)?);
        let ranks = [program.ty(a)?.shape.len(), program.ty(b)?.shape.len()];
        let [flip_a, flip_b] = [call.attributes().flag(0)?, call.attributes().flag(1)?];
        if ranks[1] == 2 && (ranks[0] == 1 || !flip_a) {
            // As a layer it gets packed weights, and takes in a bias and an activation.
            let layout = if flip_b { "out_in" } else { "in_out" };
            return Ok(Some(program.emit(&Linear, &[a, b], &[("layout", layout.into())])?.into()));
        }
        let (port, name, axis) = match ranks {
            [_, 1] => (1, "transpose_b", [("axes", (-1).into())]),
            [1, _] => (0, "transpose_a", [("axes", (-2).into())]),
            _ => return Ok(None),
        };
        let mut call = call.clone();
        call.set_input(port, program.emit(&Unsqueeze, &[call.input(port)?], &axis)?)?;
        call.set(name, false.into())?;
        let [product] = program.emit_call(&call)?.take()?;
        Ok(Some(program.emit(&Squeeze, &[product], &axis)?.into()))
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let attributes = node.attributes();
        let (a_batch, [rows, depth]) = split(&node.shape(0, DType::F32)?, attributes, 0)?;
        let (b_batch, [b_depth, columns]) = split(&node.shape(1, DType::F32)?, attributes, 1)?;
        let depth = node.same("inner length of a product", depth, b_depth)?;
        let (flip_a, flip_b) = (attributes.flag(0)?, attributes.flag(1)?);
        if flip_a || flip_b {
            let rows = usize::from(flip_a) * node.capacity(rows).min(ROWS);
            let columns = usize::from(flip_b) * node.capacity(columns);
            node.scratch(Scratch::bytes(rows, node.capacity(depth), columns))?;
        }
        let mut shape = broadcast_axes(node, &a_batch, &b_batch)?;
        [rows, columns].into_iter().try_for_each(|axis| shape.push(axis))?;
        node.output(DType::F32, &shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let (call, g) = (&backward.call, backward.gradient(0)?);
        let (a, b) = (call.input(0)?, call.input(1)?);
        let (flip_a, flip_b) = (call.attributes().flag(0)?, call.attributes().flag(1)?);
        let (inputs, flips) = match port {
            0 if flip_a => ([b, g], [flip_b, true]),
            0 => ([g, b], [false, !flip_b]),
            _ if flip_b => ([g, a], [true, flip_a]),
            _ => ([a, g], [!flip_a, false]),
        };
        let flips = [("transpose_a", flips[0].into()), ("transpose_b", flips[1].into())];
        let spread = program.emit(&Self, &inputs, &flips)?;
        sum_to(program, spread, &program.ty(call.input(port)?)?.shape)
    }
}
