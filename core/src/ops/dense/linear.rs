//! The dense layer.

use super::axes::with_axis;
use super::{ActivationGradient, Cast, Flatten, Fusion, Matmul, Reshape, sum_to};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::elementwise::Activation;
use crate::kernels::multiply::{Multiply, Values, Weights, pack, pack_transposed};
use crate::memory::{Access, DType};
use crate::model::{Attributes, Step};
use crate::ops::segment::Gather;
use crate::program::{Attribute, Backward, Call, Infer, Operator, Port, Program, Value};

const WEIGHT: usize = 1;
const BIAS: usize = 2;
const ROWS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    OutIn,
    InOut,
    Packed,
}

impl Layout {
    const ATTRIBUTE: Attribute = Attribute::choice("layout", &["out_in", "in_out", "packed"]);

    fn of(attributes: Attributes<'_>) -> Result<Self> {
        attributes.choice(0, &[Self::OutIn, Self::InOut, Self::Packed])
    }

    /// The inputs and outputs of a matrix with these axes.
    fn sides<T>(self, [a, b]: [T; 2]) -> [T; 2] {
        if self == Self::OutIn { [b, a] } else { [a, b] }
    }
}

crate::layout! {
    struct Scratch(inputs, outputs) {
        packed: [f32; inputs, outputs],
    }
}

kernel! {
    /// `activation(x · weight + bias)` along the last axis, for `x` of f32, u8 or i8.
    ///
    /// The weights are `[outputs, inputs]` as in torch or, with the `layout` `in_out`,
    /// `[inputs, outputs]` as in DGL. Given `rows`, only those rows of `x` are read.
    Linear = "linear", |step| forward(step)
}

fn forward(step: &mut Step<'_>) -> Result {
    let layout = Layout::of(step.attributes())?;
    let [inputs, outputs] = layout.sides(step.input_shape(WEIGHT)?.fixed("axes of the weights")?);
    let width = step.input_shape(0)?.last().copied().unwrap_or(1);
    ensure_len("inputs of a linear layer", inputs, width)?;
    let weights = step.input(WEIGHT)?;
    let weights = match layout {
        Layout::Packed => Weights::packed(weights, inputs, outputs)?,
        Layout::InOut => Weights::plain(weights, inputs, outputs)?,
        Layout::OutIn => {
            let packed = Scratch::carve(step.scratch()?, inputs, outputs)?.packed;
            pack_transposed(weights, inputs, outputs, packed)?;
            Weights::packed(packed, inputs, outputs)?
        }
    };
    let x = match step.input_dtype(0)? {
        DType::U8 => Values::U8(step.input(0)?),
        DType::I8 => Values::I8(step.input(0)?),
        _ => Values::F32(step.input(0)?),
    };
    let out = step.output::<f32>(0)?;
    let product = Multiply {
        sources: step.optional(ROWS)?,
        bias: step.optional(BIAS)?,
        activation: Fusion::activation(step.attributes(), 1)?,
        ..Multiply::new(x, weights, out.len().checked_div(outputs).unwrap_or(0))
    };
    product.run(step.cpu(), out)
}

impl Operator for Linear {
    signature!(
        [
            Port::data("x"),
            Port::parameter("weight"),
            Port::parameter("bias").optional(),
            Port::data("rows").optional(),
        ],
        ["y"],
        [Layout::ATTRIBUTE, Fusion::ATTRIBUTES[0], Fusion::ATTRIBUTES[1], Fusion::ATTRIBUTES[2]]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, layout) = (node.input(0)?, Layout::of(node.attributes())?);
        let [inputs, outputs] = layout.sides(node.typed(WEIGHT, DType::F32)?);
        let at = |port| move |error: Error| error.at(Place::Input(port));
        ensure(is_readable(x.dtype), "must be f32, u8 or i8").map_err(at(0))?;
        let width = x.shape.last().ok_or(Error::invalid("must have an axis")).map_err(at(0))?;
        node.same("length of the last axis", inputs, *width).map_err(at(0))?;
        if node.has_input(BIAS) {
            let [len] = node.typed(BIAS, DType::F32)?;
            node.same("length", outputs, len).map_err(at(BIAS))?;
        }
        if layout == Layout::OutIn {
            node.scratch(Scratch::bytes(node.capacity(inputs), node.capacity(outputs)))?;
        }
        if node.has_input(ROWS) {
            let ([rows], [_, _]) = (node.typed(ROWS, DType::U32)?, node.typed(0, x.dtype)?);
            return node.output(DType::F32, &[rows, outputs]);
        }
        node.output(DType::F32, &with_axis(x.shape, x.shape.len() - 1, outputs)?)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let (call, mut gradient) = (&backward.call, backward.gradient(0)?);
        let (x, weight, layout) =
            (call.input(0)?, call.input(WEIGHT)?, Layout::of(call.attributes())?);
        let plain = layout != Layout::Packed && call.optional(ROWS).is_none();
        ensure(plain, "has no gradient with packed weights or chosen rows")?;
        if Fusion::activation(call.attributes(), 1)? != Activation::Identity {
            let before = program.emit(&Self, call.inputs(), &[("layout", call.get("layout")?)])?;
            let named = |name| Ok::<_, Error>((name, call.get(name)?));
            let settings = [named("activation")?, named("alpha")?, named("beta")?];
            gradient = program.emit(&ActivationGradient, &[before, gradient], &settings)?;
        }
        match port {
            0 => {
                let flipped = if layout == Layout::OutIn { "in_out" } else { "out_in" };
                program.emit(&Self, &[gradient, weight], &[("layout", flipped.into())])
            }
            WEIGHT => {
                let x = program.emit(&Cast, &[x], &[("to", "f32".into())])?;
                let sides = layout.sides([as_rows(program, x)?, as_rows(program, gradient)?]);
                program.emit(&Matmul, &sides, &[("transpose_a", true.into())])
            }
            _ => sum_to(program, gradient, &program.ty(call.input(BIAS)?)?.shape),
        }
    }

    fn absorb<'a>(
        &self,
        program: &mut Program<'a>,
        call: &mut Call<'a>,
        next: &Call<'a>,
        port: usize,
    ) -> Result<bool> {
        let weight_axis = match Layout::of(call.attributes())? {
            Layout::OutIn => 0,
            Layout::InOut => 1,
            Layout::Packed => return Ok(false),
        };
        let fusion = Fusion { weight: WEIGHT, bias: BIAS, weight_axis, output_axis: -1 };
        fusion.absorb(program, call, next, port)
    }

    fn prepare<'a>(&self, program: &mut Program<'a>, call: &mut Call<'a>) -> Result<bool> {
        while read_through(program, call)? {}
        let weight = call.input(WEIGHT)?;
        if program.constant_tensor(weight).is_some()
            && Layout::of(call.attributes())? != Layout::Packed
        {
            let packed =
                program.emit(&PackWeights, &[weight], &[("layout", call.get("layout")?)])?;
            call.set_input(WEIGHT, packed)?;
            call.set("layout", "packed".into())?;
        }
        Ok(true)
    }
}

fn is_readable(dtype: DType) -> bool {
    matches!(dtype, DType::F32 | DType::U8 | DType::I8)
}

/// `x` with all its leading axes as one.
fn as_rows(program: &mut Program<'_>, x: Value) -> Result<Value> {
    match program.ty(x)?.shape.len() {
        1 => program.emit(&Reshape, &[x], &[("shape", [1, -1][..].into())]),
        _ => program.emit(&Flatten, &[x], &[("start", 0.into()), ("end", (-2).into())]),
    }
}

/// Reads the input of the cast or the gather that makes `x`, in place of its result.
fn read_through<'a>(program: &Program<'a>, call: &mut Call<'a>) -> Result<bool> {
    let x = call.input(0)?;
    let Some((before, _)) = program.producer(x) else { return Ok(false) };
    let Some(source) = before.optional(0) else { return Ok(false) };
    let ty = program.ty(source)?;
    if before.is(&Cast) && program.ty(x)?.dtype == DType::F32 && is_readable(ty.dtype) {
        return call.set_input(0, source).map(|()| true);
    }
    if !before.is(&Gather) || call.optional(ROWS).is_some() {
        return Ok(false);
    }
    let rows = program.ty(before.input(1)?)?;
    let by_rows = before.get("axis")? == 0.into();
    // Were the gather to stay for another reader, this would only keep its source alive longer.
    let frees = program.uses(x) == 1 || program.producer(source).is_none();
    if !(by_rows && frees && (ty.shape.len(), rows.shape.len(), rows.dtype) == (2, 1, DType::U32)) {
        return Ok(false);
    }
    call.set_input(0, source)?;
    call.set_input(ROWS, before.input(1)?).map(|()| true)
}

kernel! {
    /// Packs each matrix in the last two axes for the multiply kernel, as `[.., inputs, outputs]`.
    PackWeights = "pack_weights", |step| {
        let (layout, shape) = (Layout::of(step.attributes())?, step.output_shape(0)?);
        let &[inputs, outputs] = shape.last_chunk().ok_or(Error::invalid("must have two axes"))?;
        let (from, to) = (step.input::<f32>(0)?, step.output::<f32>(0)?);
        ensure_len("number of weights", to.len(), from.len())?;
        let size = inputs.saturating_mul(outputs).max(1);
        let pack = if layout == Layout::OutIn { pack_transposed } else { pack };
        for (matrix, from) in from.chunks(size).enumerate() {
            pack(from, inputs, outputs, to.row_mut(matrix, size)?)?;
        }
        Ok(())
    }
}

impl Operator for PackWeights {
    signature!([Port::parameter("weight")], ["packed"], [Layout::ATTRIBUTE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (mut shape, layout) = (node.shape(0, DType::F32)?, Layout::of(node.attributes())?);
        ensure(layout != Layout::Packed, "the weights are already packed")?;
        let sides = shape
            .last_chunk_mut()
            .ok_or(Error::invalid("must have two axes").at(Place::Input(0)))?;
        *sides = layout.sides(*sides);
        node.output(DType::F32, &shape)
    }
}
