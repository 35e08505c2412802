//! Reducing rows over a relation, by segment, or by graph.

use super::{Group, Runs, length_attribute, product, split_rows};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::index::Groups;
use crate::kernels::segment::{Reduction, Weights, reduce_groups};
use crate::memory::{Access, DType};
use crate::model::Step;
use crate::program::{
    Attribute, Backward, Call, Infer, Operator, Outputs, Port, Program, Signature, Value,
};

const REDUCE: Attribute = Attribute::choice("reduce", Reduction::NAMES);
const INPUTS: [Port; 7] = [
    Port::data("x"),
    Port::data("starts"),
    Port::data("neighbours"),
    Port::data("edge_ids").optional(),
    Port::data("weights").optional(),
    Port::data("y"),
    Port::data("gradient"),
];
const WEIGHTS: usize = 4;

kernel! {
    /// Message passing: for each node of a [`Relation`](super::Relation), reduces the rows of `x` at
    /// its neighbours. A node with none gets 0. No row is made for an edge.
    ///
    /// With `weights` it is DGL's `u_mul_e`. They have a row for each edge: in id order if `edge_ids`
    /// is given, and else in the relation's own order. A row holds one factor, or one for each of
    /// several heads that split a row of `x` evenly. The mean divides by the degree alone.
    Aggregate = "aggregate", |step| aggregate(step)
}

impl Operator for Aggregate {
    fn signature(&self) -> Signature<'_> {
        const { Signature { inputs: INPUTS.split_at(5).0, outputs: &["y"], attributes: &[REDUCE] } }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let mut shape = node.shape(0, DType::F32)?;
        let ([starts], [edges]) = (node.typed(1, DType::U32)?, node.typed(2, DType::U32)?);
        split_rows(&shape)?;
        if node.has_input(3) {
            node.same("edge ids", edges, node.typed::<1>(3, DType::U32)?[0])?;
        }
        if node.has_input(WEIGHTS) {
            node.same("rows of weights", edges, split_rows(&node.shape(WEIGHTS, DType::F32)?)?.0)?;
        }
        *shape.at_mut(0)? = node.dims().difference(starts, 1)?;
        node.output(DType::F32, &shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let mut inputs = [backward.gradient(0)?; 7];
        crate::memory::copy(&mut inputs[..5], backward.call.inputs())?;
        // Only the greatest and the least need the result, which otherwise need not be kept.
        if let Reduction::Max | Reduction::Min =
            backward.call.attributes().choice(0, Reduction::ALL)?
        {
            inputs[5] = backward.output(0)?;
        }
        let attributes =
            [("reduce", backward.call.get("reduce")?), ("of_weights", (port == WEIGHTS).into())];
        program.emit(&AggregateGradient, &inputs, &attributes)
    }
}

/// The inputs that [`Aggregate`] and its gradient share.
struct Messages<'s> {
    how: Reduction,
    x: &'s [f32],
    width: usize,
    groups: Groups<'s>,
    weights: Option<Weights<'s>>,
}

impl<'s> Messages<'s> {
    fn read(step: &Step<'s>) -> Result<Self> {
        let groups = Groups { starts: step.input(1)?, items: step.input(2)? };
        let mut weights = None;
        if let Some(values) = step.optional(WEIGHTS)? {
            let shape = step.input_shape(WEIGHTS)?;
            let (rows, heads) = split_rows(&shape)?;
            ensure_len("rows of weights", groups.items.len(), rows)?;
            weights = Some(Weights { values, heads: product(heads), rows: step.optional(3)? });
        }
        let how = step.attributes().choice(0, Reduction::ALL)?;
        let width = product(split_rows(&step.input_shape(0)?)?.1);
        Ok(Self { how, x: step.input(0)?, width, groups, weights })
    }
}

fn aggregate(step: &mut Step<'_>) -> Result {
    let Messages { how, x, width, groups, weights } = Messages::read(step)?;
    reduce_groups(step.cpu(), how, groups, x, width, weights, step.output(0)?)
}

kernel! {
    /// The gradient of [`Aggregate`] for `x` or for its weights. Messages that tie for the greatest or
    /// the least share it equally, as in torch.
    AggregateGradient = "aggregate_gradient", |step| aggregate_gradient(step)
}

impl Operator for AggregateGradient {
    signature!(INPUTS, ["y"], [REDUCE, Attribute::flag("of_weights", false)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let port = if node.attributes().flag(1)? { WEIGHTS } else { 0 };
        node.output(DType::F32, &node.shape(port, DType::F32)?)
    }
}

fn aggregate_gradient(step: &mut Step<'_>) -> Result {
    let Messages { how, x, width, groups, weights } = Messages::read(step)?;
    let (y, gradient, out) = (step.input::<f32>(5)?, step.input::<f32>(6)?, step.output::<f32>(0)?);
    let (of_weights, heads) = (step.attributes().flag(1)?, weights.map_or(1, |w| w.heads));
    let run = width.checked_div(heads).ok_or(Error::invalid("the heads must divide the width"))?;
    ensure_len("elements of the gradient", groups.len().saturating_mul(width), gradient.len())?;
    out.fill(0.0);
    let extreme = matches!(how, Reduction::Max | Reduction::Min);
    // Ties are counted one column at a time; sums take a head's columns together.
    let span = if extreme { 1 } else { run };
    for group in 0..groups.len() {
        let (items, start) = (groups.get(group)?, *groups.starts.at(group)? as usize);
        for column in (0..width.checked_div(span).unwrap_or(0)).map(|tile| tile * span) {
            let head = column.checked_div(run).unwrap_or(0);
            let message = |at: usize, item: u32| {
                let slot = weights.map(|weights| weights.slot(start + at, head)).transpose()?;
                let factor = weights.zip(slot).map_or(Ok(&1.0), |(w, slot)| w.values.at(slot))?;
                let values = x.row(item as usize, width)?.at(column..column + span)?;
                let counts =
                    !extreme || values.at(0)? * factor == *y.row(group, width)?.at(column)?;
                Ok::<_, Error>(counts.then_some((item as usize, slot, *factor, values)))
            };
            let messages =
                items.iter().enumerate().filter_map(|(at, &item)| message(at, item).transpose());
            let share = if how == Reduction::Sum {
                1.0
            } else {
                1.0 / messages.clone().count() as u32 as f32
            };
            let slopes = gradient.row(group, width)?.at(column..column + span)?;
            for message in messages {
                let (item, slot, factor, values) = message?;
                if let Some(slot) = slot.filter(|_| of_weights) {
                    *out.at_mut(slot)? +=
                        share * values.iter().zip(slopes).map(|(x, g)| x * g).sum::<f32>();
                } else {
                    let totals = out.row_mut(item, width)?.at_mut(column..)?.iter_mut();
                    totals.zip(slopes).for_each(|(total, slope)| *total += share * factor * slope);
                }
            }
        }
    }
    Ok(())
}

kernel! {
    /// Reduces the rows of `x` that have the same id, in any order, to `segments` rows. An id that
    /// does not occur gives 0. With PyG's `batch` for `ids`, this is its global pooling.
    SegmentReduce = "segment_reduce"
}

impl Operator for SegmentReduce {
    signature!([Port::data("x"), Port::data("ids")], ["y"], [REDUCE, length_attribute("segments")]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (x, ids) = (program.ty(call.input(0)?)?.shape, program.ty(call.input(1)?)?.shape);
        let groups =
            program.emit_all(&Group, &[call.input(1)?], &[("segments", call.get("segments")?)])?;
        let (rows, ids) = (split_rows(&x)?.0.as_fixed(), split_rows(&ids)?.0.as_fixed());
        ensure(
            rows.zip(ids).is_none_or(|(rows, ids)| rows == ids),
            "there must be an id for each row",
        )?;
        reduce(program, call, groups)
    }
}

kernel! {
    /// Reduces the rows of `x` to one for each graph of a batch. `sizes` is DGL's `batch_num_nodes` or
    /// `batch_num_edges`; without it there is one graph.
    ReadOut = "read_out"
}

impl Operator for ReadOut {
    signature!([Port::data("x"), Port::data("sizes").optional()], ["y"], [REDUCE]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let rows = [split_rows(&program.ty(call.input(0)?)?.shape)?.0];
        let groups =
            program.emit_all(&Runs, call.inputs().at(1..)?, &[("rows", rows[..].into())])?;
        reduce(program, call, groups)
    }
}

fn reduce<'a>(
    program: &mut Program<'a>,
    call: &Call<'a>,
    groups: Outputs,
) -> Result<Option<Outputs>> {
    let [starts, items] = groups.take()?;
    program
        .emit_all(&Aggregate, &[call.input(0)?, starts, items], &[("reduce", call.get("reduce")?)])
        .map(Some)
}
