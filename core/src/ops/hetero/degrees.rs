//! Self-loops, and normalising by degree.

use super::layer::{DST, SRC, data, maybe};
use crate::cpu::SMALL;
use crate::error::{Result, ensure, ensure_len};
use crate::index::count_up;
use crate::memory::{Access, DType, copy};
use crate::model::Step;
use crate::ops::dense::{Fusion, sum_to};
use crate::ops::segment::{Ids, length_attribute};
use crate::program::{Attribute, Backward, Call, Infer, Operator, Outputs, Port, Program, Value};

kernel! {
    /// Appends an edge from each of `nodes` nodes to itself, as `dgl.add_self_loop` does. With
    /// `replace` it first drops those that are there, as PyG's layers do.
    SelfLoops = "self_loops", |step| self_loops(step)
}

impl Operator for SelfLoops {
    signature!(
        [SRC, DST],
        ["src", "dst"],
        [length_attribute("nodes"), Attribute::flag("replace", false)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let given = [call.input(0)?, *call.inputs().at(1)?];
        let ends = Ids::emit_ends(program, given[0], given[1], [call.attributes().length(0)?; 2])?;
        let attributes = [("nodes", call.get("nodes")?), ("replace", call.get("replace")?)];
        (ends != given).then(|| program.emit_all(&Self, &ends, &attributes)).transpose()
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([src], [dst]) = (node.typed(0, DType::U32)?, node.typed(1, DType::U32)?);
        let (nodes, edges) = (node.attributes().length(0)?, node.same("edge ends", src, dst)?);
        let edges = match (node.attributes().flag(1)?, node.constant(0).zip(node.constant(1))) {
            (false, _) => node.dims().sum(edges, nodes)?,
            // A length that is known now lets a constant graph be indexed while compiling.
            (true, Some((src, dst))) => {
                let kept = others(src.as_slice()?, dst.as_slice()?);
                node.dims().sum(kept.into(), nodes)?
            }
            (true, None) => node.new_dim("edges", node.capacity(edges) + node.capacity(nodes))?,
        };
        node.output(DType::U32, &[edges])?;
        node.output(DType::U32, &[edges])
    }
}

/// The number of edges that are not self-loops.
fn others(src: &[u32], dst: &[u32]) -> usize {
    src.iter().zip(dst).map(|(src, dst)| u32::from(src != dst)).fold(0, u32::wrapping_add) as usize
}

fn self_loops(step: &mut Step<'_>) -> Result {
    let (src, dst) = (step.input::<u32>(0)?, step.input::<u32>(1)?);
    ensure_len("edge ends", src.len(), dst.len())?;
    let kept = if step.attributes().flag(1)? { others(src, dst) } else { src.len() };
    if step.dim_capacity(0).is_ok() {
        step.set_dim(0, kept + step.length(step.attributes().length(0)?)?)?;
    }
    for (port, ends) in [src, dst].into_iter().enumerate() {
        let out = step.output::<u32>(port)?;
        if kept == src.len() {
            copy(out.at_mut(..kept)?, ends)?;
        } else {
            let others = ends.iter().zip(src.iter().zip(dst)).filter(|(_, (src, dst))| src != dst);
            out.iter_mut().zip(others).for_each(|(out, (&end, _))| *out = end);
        }
        count_up(out.at_mut(kept..)?);
    }
    Ok(())
}

kernel! {
    /// `activation(x / d + bias)` for each row, where `d` is its entry of `degrees`, minus that of
    /// `less`, plus `extra`, and at least 1. With `root`, it is the square root of that.
    DegreeScale = "degree_scale", |step| degree_scale(step)
}

impl Operator for DegreeScale {
    signature!(
        [Port::data("x"), Port::data("degrees"), maybe("bias"), data("less")],
        ["y"],
        [
            Attribute::flag("root", false),
            Attribute::int("extra", 0),
            Fusion::ATTRIBUTES[0],
            Fusion::ATTRIBUTES[1],
            Fusion::ATTRIBUTES[2]
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([rows, width], [degrees]) = (node.typed(0, DType::F32)?, node.typed(1, DType::U32)?);
        node.same("number of degrees", rows, degrees)?;
        if node.has_input(2) {
            node.same("length of a bias", width, node.typed::<1>(2, DType::F32)?[0])?;
        }
        node.in_place(0);
        node.output(DType::F32, &[rows, width])
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let (mut call, gradient) = (backward.call.clone(), backward.gradient(0)?);
        ensure(call.get("activation")? == "identity".into(), "has no gradient with an activation")?;
        if port != 0 {
            return sum_to(program, gradient, &program.ty(call.input(port)?)?.shape);
        }
        call.set_input(0, gradient)?;
        call.set_input(2, Value::NONE)?;
        Ok(program.emit_call(&call)?.take::<1>()?[0])
    }

    fn absorb<'a>(
        &self,
        program: &mut Program<'a>,
        call: &mut Call<'a>,
        next: &Call<'a>,
        port: usize,
    ) -> Result<bool> {
        // The degrees are no weights that a scale could go into, so only shifts are taken.
        Fusion { weight: 1, bias: 2, weight_axis: 0, output_axis: 1 }
            .absorb(program, call, next, port)
    }
}

fn degree_scale(step: &mut Step<'_>) -> Result {
    let (attributes, [rows, width]) =
        (step.attributes(), step.output_shape(0)?.fixed("axes of the rows")?);
    let (degrees, bias, less) =
        (step.input::<u32>(1)?, step.optional::<f32>(2)?, step.optional::<u32>(3)?);
    ensure_len("number of degrees", rows, degrees.len())?;
    ensure_len("number of degrees", rows, less.map_or(rows, <[u32]>::len))?;
    ensure_len("length of a bias", width, bias.map_or(width, <[f32]>::len))?;
    let y = step.overwritten(0)?;
    let (root, extra) = (attributes.flag(0)?, attributes.count(1)? as u32);
    // Not dispatched: libm's square root is an SSE instruction, which stalls among AVX ones.
    for (at, (row, degree)) in y.chunks_exact_mut(width.max(1)).zip(degrees).enumerate() {
        let less = less.and_then(|less| less.get(at)).unwrap_or(&0);
        let degree = degree.wrapping_sub(*less).wrapping_add(extra).max(1) as f32;
        let factor = 1.0 / if root { libm::sqrtf(degree) } else { degree };
        scale(row, factor, bias.unwrap_or_default());
    }
    Fusion::activation(attributes, 2)?.apply(step.cpu(), y);
    Ok(())
}

/// `row * factor + bias`, where an empty bias is 0. Fixed runs spare short rows the set-up of a
/// general vector loop.
#[inline(always)]
fn scale(row: &mut [f32], factor: f32, bias: &[f32]) {
    let (runs, rest) = if SMALL { (&mut [][..], row) } else { row.as_chunks_mut::<8>() };
    let (shifts, last) = if SMALL { (&[][..], bias) } else { bias.as_chunks::<8>() };
    for (at, run) in runs.iter_mut().enumerate() {
        let shift = shifts.get(at).unwrap_or(&[0.0; 8]);
        *run = core::array::from_fn(|lane| run[lane] * factor + shift[lane]);
    }
    for (at, value) in rest.iter_mut().enumerate() {
        *value = *value * factor + last.get(at).unwrap_or(&0.0);
    }
}
