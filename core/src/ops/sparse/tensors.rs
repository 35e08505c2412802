//! The layers that begin and end a sparse network.

use super::rows::pool;
use super::sets::Set;
use super::voxels::{GRID, grid};
use super::{PointVoxels, TakeRows, UniqueVoxels, per_axis, unsigned};
use crate::error::{Error, Place, Result, ensure};
use crate::kernels::segment::Reduction;
use crate::memory::{Access, Shape};
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};
use crate::sparse::{Key, MAX_AXES};

const DUPLICATES: Attribute = Attribute::choice("duplicates", &["first", "sum", "mean", "max"]);
const OUTPUTS: [&str; 4] = ["y", "coords", "inverse_map", "unique_index"];

/// Names the voxels of a numbering step, and merges the `features` of the rows that share one, or
/// takes the first.
#[inline(never)]
fn begin(
    program: &mut Program<'_>,
    numbering: Outputs,
    features: Value,
    duplicates: Option<Reduction>,
    [stride, shape]: [&[u32]; 2],
) -> Result<Option<Outputs>> {
    let [coords, inverse_map, unique_index] = numbering.take()?;
    let rows = |value| Ok::<_, Error>(program.ty(value)?.shape.first().copied());
    ensure(
        rows(features)? == rows(inverse_map)?,
        "the features must have the rows of the positions",
    )?;
    let key = Key::copied(stride, "")?.unused(&Set::taken(program))?;
    let set = Set::name(program, coords, &key, shape, None)?;
    let y = match duplicates {
        None => program.emit(&TakeRows, &[features, unique_index], &[])?,
        Some(how) => pool(program, how, &[features, inverse_map], set.rows)?,
    };
    Outputs::new(&[y, coords, inverse_map, unique_index]).map(Some)
}

fn duplicates(call: &Call<'_>, index: usize) -> Result<Option<Reduction>> {
    use Reduction::*;
    call.attributes().choice(index, &[None, Some(Sum), Some(Mean), Some(Max)])
}

kernel! {
    /// Features on the voxels that hold `points`, by first occurrence. Without `features`, every
    /// column of the points is one.
    Voxelize = "voxelize"
}

impl Operator for Voxelize {
    signature!(
        [Port::data("points"), Port::data("features").optional(), Port::data("batches").optional()],
        OUTPUTS,
        [GRID[0], GRID[1], GRID[2], GRID[3], GRID[4], DUPLICATES]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (points, grid) = (call.input(0)?, grid(call.attributes())?);
        let mut settings = [("", 0.into()); GRID.len()];
        for (setting, attribute) in settings.iter_mut().zip(GRID) {
            *setting = (attribute.name, call.get(attribute.name)?);
        }
        let inputs = [points, call.optional(2).unwrap_or(Value::NONE)];
        let numbering = program.emit_all(&PointVoxels, &inputs, &settings)?;
        let mut shape = Shape::collect(
            grid.extent.into_iter().take_while(|&extent| extent > 0).take(grid.axes),
        )?;
        if grid.reversed {
            crate::memory::reverse(&mut shape);
        }
        let (features, stride) = (call.optional(1).unwrap_or(points), [1; MAX_AXES]);
        begin(program, numbering, features, duplicates(call, 5)?, [stride.at(..grid.axes)?, &shape])
    }
}

kernel! {
    /// Features on the distinct rows of `coords`, by first occurrence: MinkowskiEngine's
    /// `SparseTensor` or, with a `spatial_shape`, spconv's `SparseConvTensor`.
    SparseTensor = "sparse_tensor"
}

impl Operator for SparseTensor {
    signature!(
        [Port::data("features"), Port::data("coords")],
        OUTPUTS,
        [Attribute::ints("tensor_stride", &[1]), Attribute::ints("spatial_shape", &[]), DUPLICATES]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (attributes, coords) = (call.attributes(), call.input(1)?);
        let axes = super::width_of(program.ty(coords)?).map_err(|e| e.at(Place::Input(1)))? - 1;
        let each = |index| match unsigned(attributes, index, 1)? {
            [] if index == 1 => Ok(Shape::default()),
            list => Shape::new(per_axis(list, axes, index)?.at(..axes)?),
        };
        let (stride, shape) = (each(0)?, each(1)?);
        let ints = |list| bytemuck::must_cast_slice::<u32, i32>(list).into();
        let settings = [("tensor_stride", ints(&stride)), ("spatial_shape", ints(&shape))];
        let numbering = program.emit_all(&UniqueVoxels, &[coords], &settings)?;
        begin(program, numbering, call.input(0)?, duplicates(call, 2)?, [&stride, &shape])
    }
}

/// The inverse map of a set that came straight from points or coordinates.
#[inline(never)]
pub(super) fn inverse_map(program: &Program<'_>, set: &Set) -> Option<Value> {
    let (call, outputs) = program.producer(set.coords)?;
    let is_input = call.is(&PointVoxels) || (call.is(&UniqueVoxels) && call.inputs().len() == 1);
    outputs.get(1).copied().filter(|_| is_input)
}

kernel! {
    /// For each of the points or rows that the voxels of `x` were made from, its voxel's features.
    /// A dropped point gets zeros.
    Devoxelize = "devoxelize"
}

impl Operator for Devoxelize {
    signature!([Port::data("x")], ["y"], []);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let rule = "must lie on the voxels of a voxelize or sparse_tensor node";
        let rows = inverse_map(program, &Set::of(program, call, 0)?);
        let rows = rows.ok_or(Error::invalid(rule).at(Place::Input(0)))?;
        Ok(Some(program.emit(&TakeRows, &[call.input(0)?, rows], &[])?.into()))
    }
}

kernel! {
    /// The coordinates of the voxels that `x` lies on.
    VoxelCoords = "voxel_coords"
}

impl Operator for VoxelCoords {
    signature!([Port::data("x")], ["coords"], []);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        Ok(Some(Set::of(program, call, 0)?.coords.into()))
    }
}
