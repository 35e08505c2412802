//! MinkowskiEngine's layers that have no kernel.

use super::minkowski::{MODE, MODES};
use super::rows::{COMBINE, pool};
use super::sets::Set;
use super::tensors::inverse_map;
use super::voxels::{KEEP, too_many};
use super::{
    BatchRows, CombineRows, InterpolateRows, OriginVoxels, PruneVoxels, TakeRows, UniqueVoxels,
};
use crate::error::{Place, Result, ensure};
use crate::kernels::segment::Reduction;
use crate::memory::{Access, Padded, Shape};
use crate::ops::dense::{Add, Concat, Mul, Rsqrt, Sub};
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};
use crate::sparse::{Key, MAX_UNION};

const X: Port = Port::data("x");

/// The voxels that stand for the batches of the network's inputs, and the row among them of each
/// voxel of `set`.
#[inline(never)]
fn batches(program: &mut Program<'_>, set: &Set) -> Result<(Set, Value)> {
    let mut inputs = [Value::NONE; MAX_UNION];
    let mut inputs = Padded::new("inputs with batches", &mut inputs);
    for input in Set::all(program).filter(|input| input.axes == set.axes) {
        if inverse_map(program, &input).is_some() {
            inputs.push(input.coords)?;
        }
    }
    let coords = program.emit(&OriginVoxels, &inputs, &[])?;
    let key = set.key(program)?.origin()?.unused(&Set::taken(program))?;
    let origin = Set::name(program, coords, &key, &[], None)?;
    Ok((origin, program.emit(&BatchRows, &[set.coords, coords], &[])?))
}

layer! {
    /// `MinkowskiGlobalMaxPooling` and its like: one row for each batch, ascending.
    MinkowskiGlobalPool = "minkowski_global_pool", [X], [MODE],
    |program, call| {
        let (origin, rows) = batches(program, &Set::of(program, call, 0)?)?;
        pool(program, call.attributes().choice(0, &MODES)?, &[call.input(0)?, rows], origin.rows)
    }
}

layer! {
    /// `MinkowskiBroadcastAddition` and its like: each row of `x` with its batch's row of `pooled`.
    MinkowskiBroadcast = "minkowski_broadcast", [X, Port::data("pooled")],
    [Attribute::choice("mode", &["add", "mul", "concat"])],
    |program, call| {
        let (set, origin) = (Set::of(program, call, 0)?, Set::of(program, call, 1)?);
        let is_origin = origin.stride(program).iter().all(|&stride| stride == 0);
        ensure(is_origin, "must come from a global pooling").map_err(|e| e.at(Place::Input(1)))?;
        let rows = program.emit(&BatchRows, &[set.coords, origin.coords], &[])?;
        let sides = [call.input(0)?, program.emit(&TakeRows, &[call.input(1)?, rows], &[])?];
        match call.attributes().int(0)? {
            0 => program.emit(&Add, &sides, &[]),
            1 => program.emit(&Mul, &sides, &[]),
            _ => program.emit(&Concat, &sides, &[("axis", 1.into())]),
        }
    }
}

layer! {
    /// `MinkowskiInstanceNorm`: mean 0 and variance 1 in each batch and channel.
    MinkowskiInstanceNorm = "minkowski_instance_norm",
    [X, Port::parameter("weight"), Port::parameter("bias")], [],
    |program, call| instance_norm(program, call)
}

fn instance_norm(program: &mut Program<'_>, call: &Call<'_>) -> Result<Value> {
    let ((origin, rows), x) = (batches(program, &Set::of(program, call, 0)?)?, call.input(0)?);
    let mean = pool(program, Reduction::Mean, &[x, rows], origin.rows)?;
    let mean = program.emit(&TakeRows, &[mean, rows], &[])?;
    let centred = program.emit(&Sub, &[x, mean], &[])?;
    let squares = program.emit(&Mul, &[centred, centred], &[])?;
    let variance = pool(program, Reduction::Mean, &[squares, rows], origin.rows)?;
    let epsilon = program.scalar(1e-8f32)?;
    let padded = program.emit(&Add, &[variance, epsilon], &[])?;
    let gain = program.emit(&Rsqrt, &[padded], &[])?;
    let gain = program.emit(&Mul, &[gain, call.input(1)?], &[])?;
    let gain = program.emit(&TakeRows, &[gain, rows], &[])?;
    let scaled = program.emit(&Mul, &[centred, gain], &[])?;
    program.emit(&Add, &[scaled, call.input(2)?], &[])
}

layer! {
    /// `MinkowskiPruning`. `keep` is a bool for each row, or scores, of which column `channel`
    /// must exceed `keep_above`. Without it, `x` holds the scores.
    MinkowskiPrune = "minkowski_prune", [X, Port::data("keep").optional()], KEEP,
    |program, call| {
        let (set, x) = (Set::of(program, call, 0)?, call.input(0)?);
        let settings = [("channel", call.get("channel")?), ("keep_above", call.get("keep_above")?)];
        let inputs = [set.coords, call.optional(1).unwrap_or(x)];
        let [coords, kept] = program.emit_all(&PruneVoxels, &inputs, &settings)?.take()?;
        let key = set.key(program)?.pruned(&Set::taken(program))?;
        Set::name(program, coords, &key, &set.shape(program)?, None)?;
        program.emit(&TakeRows, &[x, kept], &[])
    }
}

layer! {
    /// `MinkowskiUnion`, and `+`, `-` and `*` between tensors on different voxels. The rows are
    /// those of all inputs, by first occurrence.
    MinkowskiUnion = "minkowski_union", [X.repeated()], [COMBINE],
    |program, call| union(program, call)
}

fn union(program: &mut Program<'_>, call: &Call<'_>) -> Result<Value> {
    let (first, count) = (Set::of(program, call, 0)?, call.inputs().len());
    let mut values = [Value::NONE; MAX_UNION + 1];
    let values = values.get_mut(..=count).ok_or(too_many(count))?;
    for (port, coords) in values.iter_mut().take(count).enumerate() {
        *coords = Set::of(program, call, port)?.coords;
    }
    let (x, parts) = (call.input(0)?, values.at(..count)?);
    if parts.iter().all(|&coords| coords == first.coords) {
        let operator = call.attributes().choice::<&dyn Operator>(0, &[&Add, &Sub, &Mul])?;
        return call
            .inputs()
            .iter()
            .skip(1)
            .try_fold(x, |a, &b| program.emit(operator, &[a, b], &[]));
    }
    let [coords, targets] = program.emit_all(&UniqueVoxels, parts, &[])?.take()?;
    let sets = parts.iter().filter_map(|&coords| Set::with_coords(program, coords));
    let key = Key::merged(sets.map(|set| set.stride(program)), &Set::taken(program))?;
    let set = Set::name(program, coords, &key, &first.shape(program)?, None)?;
    values
        .iter_mut()
        .zip([&targets].into_iter().chain(call.inputs()))
        .for_each(|(to, &from)| *to = from);
    program.emit(
        &CombineRows,
        values,
        &[("rows", [set.rows][..].into()), ("mode", call.get("mode")?)],
    )
}

layer! {
    /// `MinkowskiInterpolation`: a row for each of the `queries`, which are `[batch, a0, ..]` in f32.
    MinkowskiInterpolate = "minkowski_interpolate", [X, Port::data("queries")], [],
    |program, call| {
        let set = Set::of(program, call, 0)?;
        let stride = Shape::new(set.stride(program))?;
        let stride = bytemuck::must_cast_slice::<u32, i32>(&stride);
        let inputs = [call.input(0)?, set.coords, call.input(1)?];
        program.emit(&InterpolateRows, &inputs, &[("tensor_stride", stride.into())])
    }
}
