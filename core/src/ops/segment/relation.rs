//! The structure that reductions follow.

use super::{Ids, length_attribute};
use crate::error::{Error, Result, ensure_len};
use crate::hetero::Adjacency;
use crate::index::{check_ids, count_ids, count_up, group_by};
use crate::memory::DType;
use crate::model::{Axis, Step};
use crate::program::{Call, Infer, Operator, Outputs, Port, Program, Value};

/// Emits `call` again with `u32` ids, unless it has them.
fn with_ids<'a>(
    program: &mut Program<'a>,
    call: &Call<'a>,
    below: Axis,
) -> Result<Option<Outputs>> {
    let Some(given) = call.optional(0) else { return Ok(None) };
    let (ids, mut call) = (Ids::emit(program, given, below)?, call.clone());
    call.set_input(0, ids)?;
    (ids != given).then(|| program.emit_call(&call)).transpose()
}

fn output_starts(node: &mut Infer<'_, '_>, groups: Axis) -> Result {
    let starts = node.dims().sum(groups, 1.into())?;
    node.output(DType::U32, &[starts])
}

kernel! {
    /// How often each id below `segments` occurs. On the ends of edges, that is the degrees.
    Count = "count", |step| count(step)
}

impl Operator for Count {
    signature!([Port::data("ids")], ["counts"], [length_attribute("segments")]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        with_ids(program, call, call.attributes().length(0)?)
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::U32, &[node.attributes().length(0)?])
    }
}

fn count(step: &mut Step<'_>) -> Result {
    count_ids("id", step.input(0)?, step.output(0)?)
}

kernel! {
    /// The positions of each id below `segments`, ascending, as `starts` and `items`.
    Group = "group", |step| group(step)
}

impl Operator for Group {
    signature!([Port::data("ids")], ["starts", "items"], [length_attribute("segments")]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        with_ids(program, call, call.attributes().length(0)?)
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [items] = node.typed(0, DType::U32)?;
        output_starts(node, node.attributes().length(0)?)?;
        node.output(DType::U32, &[items])
    }
}

fn group(step: &mut Step<'_>) -> Result {
    group_by(step.cpu(), "id", step.input(0)?, step.output(0)?, step.output(1)?).map(drop)
}

kernel! {
    /// Splits `rows` positions into consecutive groups of the given `sizes`, or else into one group.
    Runs = "runs", |step| runs(step)
}

impl Operator for Runs {
    signature!([Port::data("sizes").optional()], ["starts", "items"], [length_attribute("rows")]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let below = program.sum(call.attributes().length(0)?, 1.into())?;
        with_ids(program, call, below)
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [groups] = if node.has_input(0) { node.typed(0, DType::U32)? } else { [1.into()] };
        output_starts(node, groups)?;
        node.output(DType::U32, &[node.attributes().length(0)?])
    }
}

fn runs(step: &mut Step<'_>) -> Result {
    let (starts, items) = (step.output::<u32>(0)?, step.output::<u32>(1)?);
    let (whole, mut total) = ([items.len() as u32], 0u32);
    let sizes = step.optional::<u32>(0)?.unwrap_or(&whole);
    ensure_len("group offsets", sizes.len() + 1, starts.len())?;
    for (start, &size) in starts.iter_mut().zip([0].iter().chain(sizes)) {
        total = total.checked_add(size).ok_or(Error::overflow("sum of the sizes"))?;
        *start = total;
    }
    count_up(items);
    ensure_len("sum of the sizes", items.len(), total as usize)
}

kernel! {
    /// Groups edges by destination, with ascending ids for each. Swap the ends to group by source.
    ///
    /// The ends are two lists or, if `dst` is left out, the rows of a `src` of shape `[2, edges]`.
    /// `sources` and `destinations` are the numbers of nodes.
    Relation = "relation", |step| relation(step)
}

impl Relation {
    /// The `starts`, `neighbours` and `edge_ids` of some edges. `nodes` holds the count at each end.
    pub fn emit(
        program: &mut Program<'_>,
        ends: [Value; 2],
        nodes: [Axis; 2],
    ) -> Result<[Value; 3]> {
        let attributes = [("sources", nodes[..1].into()), ("destinations", nodes[1..].into())];
        program.emit_all(&Self, &ends, &attributes)?.take()
    }
}

impl Operator for Relation {
    signature!(
        [Port::data("src"), Port::data("dst").optional()],
        ["starts", "neighbours", "edge_ids"],
        [length_attribute("sources"), length_attribute("destinations")]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let nodes = [call.attributes().length(0)?, call.attributes().length(1)?];
        let given = [call.input(0)?, call.optional(1).unwrap_or(Value::NONE)];
        let ends = Ids::emit_ends(program, given[0], given[1], nodes)?;
        (ends != given).then(|| Outputs::new(&Self::emit(program, ends, nodes)?)).transpose()
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([src], [dst]) = (node.typed(0, DType::U32)?, node.typed(1, DType::U32)?);
        let edges = node.same("edge ends", src, dst)?;
        output_starts(node, node.attributes().length(1)?)?;
        node.output(DType::U32, &[edges])?;
        node.output(DType::U32, &[edges])
    }
}

fn relation(step: &mut Step<'_>) -> Result {
    let (src, dst) = (step.input(0)?, step.input(1)?);
    check_ids("node", src, step.length(step.attributes().length(0)?)?)?;
    Adjacency::build(step.cpu(), dst, src, step.output(0)?, step.output(1)?, step.output(2)?)
        .map(drop)
}
