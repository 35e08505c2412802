//! The steps that make sets of voxels from data.

use super::{coords, coords_type, counted, per_axis, unsigned};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType};
use crate::model::{Attributes, Axis, Step};
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};
use crate::sparse::{self, Coords, Grid, MAX_UNION, Points, Voxels, unique_bytes};

/// Declares coordinates, an inverse map and a unique index, for `rows` rows of `width` values.
fn declare_numbering(node: &mut Infer<'_, '_>, rows: Axis, width: usize) -> Result {
    let voxels = node.new_dim("voxels", node.capacity(rows))?;
    node.scratch(unique_bytes(node.capacity(rows)))?;
    node.output(DType::I32, &[voxels, width.into()])?;
    node.output(DType::U32, &[rows])?;
    node.output(DType::U32, &[voxels])
}

fn numbering<'s>(step: &mut Step<'s>) -> Result<Voxels<'s>> {
    let (coords, unique_index) = (step.output_room(0)?, step.output_room(2)?);
    Ok(Voxels { coords, inverse_map: step.output(1)?, unique_index })
}

/// The settings of a [`Grid`]. The shape is in the order of the coordinates, as spconv gives it.
pub(super) const GRID: [Attribute; 5] = [
    Attribute::required("size", AttributeKind::Floats),
    Attribute::int("axes", 3),
    Attribute::floats("origin", &[0.0]),
    Attribute::ints("spatial_shape", &[]),
    Attribute::flag("reversed", false),
];

pub(super) fn grid(attributes: Attributes<'_>) -> Result<Grid> {
    let (axes, reversed) = (attributes.count(1)?, attributes.flag(4)?);
    let floats =
        |index| Ok::<_, Error>(per_axis(attributes.floats(index)?, axes, index)?.map(f64::from));
    let mut grid = Grid { axes, size: floats(0)?, origin: floats(2)?, extent: [0; _], reversed };
    grid.check()?;
    if !attributes.ints(3)?.is_empty() {
        grid.extent = per_axis(unsigned(attributes, 3, 1)?, axes, 3)?;
    }
    if reversed {
        crate::memory::reverse(grid.extent.at_mut(..axes)?);
    }
    Ok(grid)
}

kernel! {
    /// The voxels that hold `points`, by first occurrence.
    PointVoxels = "point_voxels", |step| {
        let [_, columns] = step.input_shape(0)?.fixed("axes of the points")?;
        let batches = step.optional(1)?.unwrap_or_default();
        let (points, grid) = (Points::<f32> { values: step.input(0)?, columns, batches }, grid(step.attributes())?);
        let found = sparse::voxelize(step.cpu(), points, &grid, step.scratch()?, numbering(step)?);
        step.set_dim(0, counted(found, "voxels")?)
    }
}

impl Operator for PointVoxels {
    signature!(
        [Port::data("points"), Port::data("batches").optional()],
        ["coords", "inverse_map", "unique_index"],
        GRID
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([rows, columns], grid) = (node.typed(0, DType::F32)?, grid(node.attributes())?);
        let enough = node.capacity(columns) >= grid.axes;
        ensure(enough, "must have a column for each axis").map_err(|e| e.at(Place::Input(0)))?;
        if node.has_input(1) {
            node.same("number of batches", rows, node.typed::<1>(1, DType::I32)?[0])?;
        }
        declare_numbering(node, rows, grid.axes + 1)
    }
}

/// Every input, as coordinates.
fn parts<'s>(step: &Step<'s>) -> Result<heapless::Vec<Coords<'s>, MAX_UNION>> {
    let mut parts = heapless::Vec::new();
    for port in 0..step.input_count() {
        parts.push(coords(step, port)?).map_err(|_| too_many(step.input_count()))?;
    }
    Ok(parts)
}

pub(super) fn too_many(parts: usize) -> Error {
    Error::capacity("sets of voxels in one step", parts, MAX_UNION)
}

/// The rows of all inputs together, and their width.
fn parts_type(node: &mut Infer<'_, '_>) -> Result<(Axis, usize)> {
    if node.input_count() > MAX_UNION {
        return Err(too_many(node.input_count()));
    }
    let (mut rows, width) = coords_type(node, 0)?;
    for port in 1..node.input_count() {
        let (more, other) = coords_type(node, port)?;
        ensure_len("columns", width, other).map_err(|error| error.at(Place::Input(port)))?;
        rows = node.dims().sum(rows, more)?;
    }
    Ok((rows, width))
}

kernel! {
    /// The distinct rows of all inputs, by first occurrence. They must be multiples of any
    /// `tensor_stride`, and lie within any `spatial_shape`.
    UniqueVoxels = "unique_voxels", |step| {
        let parts = parts(step)?;
        let [stride, shape] = [0, 1].map(|index| unsigned(step.attributes(), index, 1));
        for part in &parts {
            stride.and_then(|stride| if stride.is_empty() { Ok(()) } else { part.ensure_on_grid(stride) })?;
            shape.and_then(|shape| if shape.is_empty() { Ok(()) } else { part.ensure_inside(shape) })?;
        }
        let found = sparse::unique(step.cpu(), &parts, step.scratch()?, numbering(step)?);
        step.set_dim(0, counted(found, "voxels")?)
    }
}

impl Operator for UniqueVoxels {
    signature!(
        [Port::data("coords").repeated()],
        ["coords", "inverse_map", "unique_index"],
        [Attribute::ints("tensor_stride", &[]), Attribute::ints("spatial_shape", &[])]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (rows, width) = parts_type(node)?;
        declare_numbering(node, rows, width)
    }
}

kernel! {
    /// A row `[batch, 0, ..]` for each batch in any input, ascending.
    OriginVoxels = "origin_voxels", |step| {
        let found = sparse::origin(step.cpu(), &parts(step)?, step.scratch()?, step.output_room(0)?);
        step.set_dim(0, counted(found, "voxels")?)
    }
}

impl Operator for OriginVoxels {
    signature!([Port::data("coords").repeated()], ["coords"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (rows, width) = parts_type(node)?;
        let batches = node.new_dim("batches", node.capacity(rows))?;
        node.scratch(unique_bytes(node.capacity(rows)))?;
        node.output(DType::I32, &[batches, width.into()])
    }
}

/// Which column of float scores decides, and what it must exceed.
pub(super) const KEEP: [Attribute; 2] =
    [Attribute::int("channel", 0), Attribute::float("keep_above", 0.0)];

kernel! {
    /// The rows for which `keep` is true or, if it holds scores, high enough, and their numbers.
    PruneVoxels = "prune_voxels", |step| {
        let (coords, out, kept) = (coords(step, 0)?, step.output_room(0)?, step.output_room(1)?);
        let found = if step.input_dtype(1)? == DType::F32 {
            let (channel, above) = (step.attributes().count(0)?, step.attributes().float(1)?);
            let channels = step.input_shape(1)?.get(1).map_or(1, |&channels| channels.max(1));
            ensure(channel < channels, "there is no such channel")?;
            let scores = step.input::<f32>(1)?;
            let keep = |row: usize| scores.get(row * channels + channel).is_some_and(|&score| score > above);
            sparse::prune(coords, (0..scores.len() / channels).map(keep), out, kept)
        } else {
            sparse::prune(coords, step.input::<u8>(1)?.iter().map(|&keep| keep != 0), out, kept)
        };
        step.set_dim(0, counted(found, "voxels")?)
    }
}

impl Operator for PruneVoxels {
    signature!([Port::data("coords"), Port::data("keep")], ["coords", "kept"], KEEP);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ((rows, width), keep) = (coords_type(node, 0)?, node.input(1)?);
        let channels = keep.shape.get(1).map_or(1, |&channels| node.capacity(channels));
        let fits = keep.dtype == DType::F32 || (keep.dtype == DType::Bool && channels == 1);
        let rule = "must be one bool, or a row of f32 scores, for each voxel";
        ensure(fits && matches!(keep.shape.len(), 1 | 2), rule)
            .map_err(|e| e.at(Place::Input(1)))?;
        let channel = node.attributes().count(0)?;
        if channel >= channels {
            return Err(Error::out_of_range("channel", channel, channels));
        }
        let voxels = node.new_dim("voxels", node.capacity(rows))?;
        node.output(DType::I32, &[voxels, width.into()])?;
        node.output(DType::U32, &[voxels])
    }
}
