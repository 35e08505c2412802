//! The steps that move features between sets of voxels.

use super::{ROWS, coords, coords_type, features, rows_attribute, unsigned};
use crate::error::{Error, Place, Result, ensure_len};
use crate::kernels::segment::Reduction;
use crate::memory::DType;
use crate::model::Axis;
use crate::program::{Attribute, Infer, Operator, Port, Program, Value};
use crate::sparse::{self, Combine, Pooling};

kernel! {
    /// Reduces the rows `sources` of `x`, or all in turn, into their `targets` among `rows` rows.
    PoolRows = "pool_rows", |step| {
        let ((x, channels), how) = (features(step, 0)?, step.attributes().choice(1, Reduction::ALL)?);
        let pooling = Pooling { how, channels, targets: step.input(1)?, sources: step.optional(2)? };
        pooling.run(step.cpu(), x, step.scratch()?, step.output(0)?)
    }
}

impl Operator for PoolRows {
    signature!(
        [Port::data("x"), Port::data("targets"), Port::data("sources").optional()],
        ["y"],
        [ROWS, Attribute::choice("reduction", Reduction::NAMES)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([_, channels], [pairs]) = (node.typed(0, DType::F32)?, node.typed(1, DType::U32)?);
        let rows = rows_attribute(node.attributes(), 0)?;
        node.scratch(sparse::pooling_bytes(node.capacity(rows), node.capacity(pairs)))?;
        node.output(DType::F32, &[rows, channels])
    }
}

/// Emits a [`PoolRows`] of its `inputs`.
pub(super) fn pool(
    program: &mut Program<'_>,
    how: Reduction,
    inputs: &[Value],
    rows: Axis,
) -> Result<Value> {
    program.emit(
        &PoolRows,
        inputs,
        &[("rows", [rows][..].into()), ("reduction", (how as i32).into())],
    )
}

kernel! {
    /// The `rows` of `x`, with zeros where a point has no voxel.
    TakeRows = "take_rows", |step| {
        let (x, channels) = features(step, 0)?;
        sparse::take_rows(x, channels, step.input(1)?, step.output(0)?)
    }
}

impl Operator for TakeRows {
    signature!([Port::data("x"), Port::data("rows")], ["y"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([_, channels], [rows]) = (node.typed(0, DType::F32)?, node.typed(1, DType::U32)?);
        node.output(DType::F32, &[rows, channels])
    }
}

kernel! {
    /// For each row of `coords`, the row of `origin` with its batch.
    BatchRows = "batch_rows", |step| sparse::batch_rows(coords(step, 0)?, coords(step, 1)?, step.output(0)?)
}

impl Operator for BatchRows {
    signature!([Port::data("coords"), Port::data("origin")], ["rows"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        coords_type(node, 1)?;
        node.output(DType::U32, &[coords_type(node, 0)?.0])
    }
}

pub(super) const COMBINE: Attribute = Attribute::choice("mode", &["add", "sub", "mul"]);

kernel! {
    /// Puts the first `x` on the `rows` rows of a union and combines the others into it, where
    /// `targets` is the union's inverse map.
    CombineRows = "combine_rows", |step| {
        let later = step.attributes().choice(1, Combine::ALL)?;
        let (mut targets, out) = (step.input::<u32>(0)?, step.output::<f32>(0)?);
        out.fill(0.0);
        for port in 1..step.input_count() {
            let ([rows, channels], x) = (step.input_shape(port)?.fixed("axes of features")?, step.input(port)?);
            let own = targets.split_off(..rows).ok_or(Error::invalid("a row has no target"))?;
            sparse::combine(if port == 1 { Combine::Add } else { later }, x, channels, own, out)?;
        }
        Ok(())
    }
}

impl Operator for CombineRows {
    signature!([Port::data("targets"), Port::data("x").repeated()], ["y"], [ROWS, COMBINE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [_, channels] = node.typed(1, DType::F32)?;
        for port in 2..node.input_count() {
            node.same("channels", channels, node.typed::<2>(port, DType::F32)?[1])?;
        }
        node.output(DType::F32, &[rows_attribute(node.attributes(), 0)?, channels])
    }
}

kernel! {
    /// Blends the features `x` of the voxels `coords` at each of the `queries`.
    InterpolateRows = "interpolate_rows", |step| {
        let ((x, channels), stride) = (features(step, 0)?, unsigned(step.attributes(), 0, 1)?);
        let (coords, queries) = (coords(step, 1)?, step.input(2)?);
        sparse::interpolate(coords, stride, x, channels, queries, step.scratch()?, step.output(0)?)
    }
}

impl Operator for InterpolateRows {
    signature!(
        [Port::data("x"), Port::data("coords"), Port::data("queries")],
        ["y"],
        [Attribute::ints("tensor_stride", &[])]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([_, channels], (rows, width)) = (node.typed(0, DType::F32)?, coords_type(node, 1)?);
        let [queries, columns] = node.typed(2, DType::F32)?;
        ensure_len("columns", width, node.capacity(columns)).map_err(|e| e.at(Place::Input(2)))?;
        node.scratch(sparse::interpolate_bytes(node.capacity(rows)))?;
        node.output(DType::F32, &[queries, channels])
    }
}
