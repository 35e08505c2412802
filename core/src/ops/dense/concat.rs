//! Joining tensors, for any dtype.

use super::Narrow;
use super::axes::{axis_of, with_axis};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::reduce::Along;
use crate::memory::{Access, copy};
use crate::model::{Axis, Step};
use crate::program::{Attribute, Backward, Infer, Operator, Port, Program, Value};

kernel! {
    /// Joins its inputs along `axis`.
    Concat = "concat", |step| forward(step)
}

fn forward(step: &mut Step<'_>) -> Result {
    let (shape, dtype, out) = (step.output_shape(0)?, step.output_dtype(0)?, step.output_bytes(0)?);
    let axis = axis_of(&shape, step.attributes(), 0)?;
    let Along { len, inner, .. } = Along::axis(&shape, axis)?;
    let bytes = |len: usize| len.saturating_mul(inner).saturating_mul(dtype.size());
    let mut done = 0usize;
    for port in 0..step.input_count() {
        let part = step.tensor(port)?;
        let own = part.shape().get(axis).copied().unwrap_or(0);
        let alike = (part.dtype(), *part.shape()) == (dtype, with_axis(shape, axis, own)?);
        ensure(alike, "joined tensors must agree on every other axis")?;
        for (row, part) in part.bytes().chunks(bytes(own).max(1)).enumerate() {
            copy(out.row_mut(row, bytes(len))?.at_mut(bytes(done)..)?.at_mut(..part.len())?, part)?;
        }
        done = done.saturating_add(own);
    }
    ensure_len("length of a joined axis", len, done)
}

impl Operator for Concat {
    signature!([Port::data("x").repeated()], ["y"], [Attribute::int("axis", 0)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let mut joined = node.input(0)?;
        let axis = axis_of(&joined.shape, node.attributes(), 0)?;
        for port in 1..node.input_count() {
            let shape = node.shape(port, joined.dtype)?;
            let place = |error: Error| error.at(Place::Input(port));
            ensure_len("number of axes", joined.shape.len(), shape.len()).map_err(place)?;
            for (at, (len, &own)) in joined.shape.iter_mut().zip(&*shape).enumerate() {
                *len = match at == axis {
                    true => node.dims().sum(*len, own)?,
                    false => node.same("length of an axis", *len, own).map_err(place)?,
                };
            }
        }
        if node.input_count() == 1 {
            node.view(0);
        }
        node.output(joined.dtype, &joined.shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let (call, gradient) = (&backward.call, backward.gradient(0)?);
        let axis = axis_of(&program.ty(gradient)?.shape, call.attributes(), 0)?;
        let (mut start, mut length) = ([Axis::fixed(0)], [Axis::fixed(0)]);
        for &input in call.inputs().at(..=port)? {
            start = [program.sum(start[0], length[0])?];
            length = [*program.ty(input)?.shape.at(axis)?];
        }
        let place = [
            ("axis", call.get("axis")?),
            ("start", start[..].into()),
            ("length", length[..].into()),
        ];
        program.emit(&Narrow, &[gradient], &place)
    }
}
