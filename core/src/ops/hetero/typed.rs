//! Layers with weights for each kind of edge.

use super::layer::{DST, Layer, Layout, SRC, X, X_DST, data, done, maybe};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::hetero::Direction;
use crate::index::Groups;
use crate::kernels::multiply::{Multiply, Values, Weights};
use crate::kernels::segment::gather_rows;
use crate::memory::{Access, DType};
use crate::model::{Axis, Step};
use crate::ops::dense::{Add, Div, Flatten, Matmul, Maximum, Minimum, reshape};
use crate::ops::segment::{Group, length_attribute};
use crate::program::{Attribute, Call, Infer, Operator, Outputs, Port, Program, Value};

kernel! {
    /// DGL's `RelGraphConv`, with the names of any of its versions. The weights' shapes tell the
    /// regulariser. Messages are multiplied by `norm`; with `mean`, their sum is divided by the
    /// in-degree, which is the usual `norm`.
    DglRelGraphConv = "dgl_rel_graph_conv"
}

impl Operator for DglRelGraphConv {
    signature!(
        [
            X,
            SRC,
            DST,
            Port::data("etype"),
            data("norm"),
            X_DST,
            maybe("linear_r.W"),
            maybe("linear_r.coeff"),
            maybe("weight"),
            maybe("w_comp"),
            maybe("h_bias"),
            maybe("loop_weight"),
        ],
        ["y"],
        [Attribute::flag("mean", false), Attribute::int("num_bases", 0)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let mut layer = Layer::new(program, call)?;
        let weight = typed_weights(&mut layer)?;
        let types = *layer.program.ty(weight)?.shape.at(0)?;
        let by_type = [("segments", core::slice::from_ref(&types).into())];
        let [starts, edges] =
            layer.program.emit_all(&Group, &[layer.needed("etype")?], &by_type)?.take()?;
        let (x, [src, dst], norm) =
            (layer.floats(layer.x)?, layer.ends, layer.optional("norm").unwrap_or(Value::NONE));
        let destinations = [("destinations", layer.nodes[1..].into())];
        let mut y = layer.program.emit(
            &TypedMessages,
            &[x, src, dst, starts, edges, norm, weight],
            &destinations,
        )?;
        if call.attributes().flag(0)? {
            y = layer.by_degree(y, Direction::In, false, 0)?;
        }
        y = layer.biased(y, &["h_bias"])?;
        let Some(weight) = layer.optional("loop_weight") else { return done(Ok(y)) };
        let own = layer.linear(layer.x_dst, weight, Layout::InOut)?;
        done(layer.add(y, own))
    }
}

/// The weights as `[types, blocks, inputs of a block, outputs of a block]`.
fn typed_weights(layer: &mut Layer<'_, '_>) -> Result<Value> {
    let mut weight = layer.optional("weight").map_or_else(|| layer.needed("linear_r.W"), Ok)?;
    let shape = layer.program.ty(weight)?.shape;
    let mut types = *shape.at(0)?;
    if let Some(mix) = layer.optional("linear_r.coeff").or(layer.optional("w_comp")) {
        let bases = layer.program.emit(&Flatten, &[weight], &[])?;
        weight = layer.program.emit(&Matmul, &[mix, bases], &[])?;
        types = *layer.program.ty(mix)?.shape.at(0)?;
    }
    let axes = match *shape {
        [_, inputs, outputs] => [types, 1.into(), inputs, outputs],
        [_, all] => {
            let blocks = layer.call.attributes().count(1)?;
            let inputs = layer.program.capacity(*layer.program.ty(layer.x)?.shape.at(1)?);
            let all = layer.program.capacity(all);
            let divides =
                inputs.checked_rem(blocks) == Some(0) && all.checked_rem(inputs) == Some(0);
            ensure(divides, "block-diagonal weights need a num_bases that divides the inputs")?;
            let each =
                |total: usize, parts: usize| Axis::fixed(total.checked_div(parts).unwrap_or(0));
            [types, blocks.into(), each(inputs, blocks), each(all, inputs)]
        }
        _ => return Err(Error::mismatch("axes of the weights", 3, shape.len())),
    };
    reshape(layer.program, weight, &axes)
}

/// Messages are made this many at a time.
const BATCH: usize = 96;

crate::layout! {
    struct Scratch(outputs) {
        sources: [u32; BATCH],
        messages: [f32; BATCH, outputs],
    }
}

kernel! {
    /// `y[dst] += norm * x[src] · weight[type]` for edges grouped by type. The weights are diagonal
    /// blocks: `[types, blocks, inputs of a block, outputs of a block]`.
    TypedMessages = "typed_messages", |step| typed_messages(step)
}

impl Operator for TypedMessages {
    signature!(
        [
            X,
            SRC,
            Port::data("dst"),
            Port::data("starts"),
            Port::data("edges"),
            data("norm"),
            Port::parameter("weight")
        ],
        ["y"],
        [length_attribute("destinations")]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([_, width], [_, blocks, inputs, outputs]) =
            (node.typed(0, DType::F32)?, node.typed(6, DType::F32)?);
        let (inputs, outputs) =
            (node.dims().product(blocks, inputs)?, node.dims().product(blocks, outputs)?);
        node.same("width of the features", inputs, width)?;
        if node.has_input(5) {
            node.shape(5, DType::F32)?;
        }
        node.scratch(Scratch::bytes(node.capacity(outputs)))?;
        node.output(DType::F32, &[node.attributes().length(0)?, outputs])
    }
}

fn typed_messages(step: &mut Step<'_>) -> Result {
    let (x, src, dst) = (step.input::<f32>(0)?, step.input::<u32>(1)?, step.input::<u32>(2)?);
    let (groups, norm) =
        (Groups { starts: step.input(3)?, items: step.input::<u32>(4)? }, step.optional::<f32>(5)?);
    let ([_, blocks, inputs, outputs], weights) =
        (step.input_shape(6)?.fixed("axes of the weights")?, step.input::<f32>(6)?);
    let ([nodes, width], y) =
        (step.output_shape(0)?.fixed("axes of the result")?, step.output::<f32>(0)?);
    for edges in [dst.len(), groups.items.len(), norm.map_or(src.len(), <[f32]>::len)] {
        ensure_len("values of the edges", src.len(), edges)?;
    }
    crate::index::check_ids("node", dst, nodes)?;
    let Scratch { sources, messages } = Scratch::carve(step.scratch()?, width)?;
    y.fill(0.0);
    for edge_type in 0..if weights.is_empty() { 0 } else { groups.len() } {
        for edges in groups.get(edge_type)?.chunks(BATCH) {
            let sources = sources.at_mut(..edges.len())?;
            gather_rows(src, 1, edges, sources)?;
            for block in 0..blocks {
                let matrix = weights.row(
                    edge_type.saturating_mul(blocks).saturating_add(block),
                    inputs * outputs,
                )?;
                let columns = Values::F32(x.get(block * inputs..).unwrap_or_default());
                let product =
                    Multiply::new(columns, Weights::plain(matrix, inputs, outputs)?, edges.len());
                let product = Multiply {
                    sources: Some(sources),
                    x_stride: blocks * inputs,
                    out_stride: width,
                    ..product
                };
                product.run(step.cpu().serial(), messages.at_mut(block * outputs..)?)?;
            }
            for (at, &edge) in edges.iter().enumerate() {
                let factor = *norm.map_or(Ok(&1.0), |norm| norm.at(edge as usize))?;
                let totals = y.row_mut(*dst.at(edge as usize)? as usize, width)?.iter_mut();
                totals
                    .zip(messages.row(at, width)?)
                    .for_each(|(total, value)| *total += factor * value);
            }
        }
    }
    Ok(())
}

kernel! {
    /// The end of DGL's `HeteroGraphConv`: combines what the layer of each relation gave for one
    /// destination type. Those layers are nodes of their own, with prefixes such as `conv.mods.plays`.
    DglHeteroGraphConv = "dgl_hetero_graph_conv"
}

impl Operator for DglHeteroGraphConv {
    signature!(
        [Port::data("results").repeated()],
        ["y"],
        [Attribute::choice("aggregate", &["sum", "mean", "max", "min"])]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let combine =
            call.attributes().choice::<&dyn Operator>(0, &[&Add, &Add, &Maximum, &Minimum])?;
        let mut others = call.inputs().iter().skip(1);
        let y =
            others.try_fold(call.input(0)?, |y, &other| program.emit(combine, &[y, other], &[]))?;
        if call.get("aggregate")? != "mean".into() {
            return done(Ok(y));
        }
        let count = program.scalar(call.inputs().len() as u32 as f32)?;
        done(program.emit(&Div, &[y, count], &[]))
    }
}
