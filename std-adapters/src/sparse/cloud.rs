//! A point cloud in memory.

use super::{Grid, ply, raw};
use crate::model::Arrays;
use crate::{Array, Buffer, Context, Cpu, Error, Result, file, numpy};
use graflow_core::memory::{DType, cast_mut};
use graflow_core::sparse::{Points, Voxels, unique_bytes, voxelize};
use std::path::Path;

/// Rows of `f32` or `f64` that start with x, y and z.
///
/// ```
/// use graflow::sparse::{Cloud, Grid};
/// use graflow::{Array, Cpu};
///
/// let cloud = Cloud::new(Array::from_slice(&[2, 3], &[0.1f32, 0.2, 0.3, 0.4, 0.3, 0.2])?)?;
/// let voxels = cloud.voxelize(Cpu::detect(), &Grid::cubes(0.5))?;
/// assert_eq!(voxels.inverse_map.as_slice::<i32>()?, [0, 0]);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Cloud {
    points: Array,
    names: Vec<String>,
    /// The points in `f64`, where their positions are `f32` but some other column is not.
    exact: Option<Array>,
}

/// The voxels of a cloud, numbered by first occurrence. All three arrays are `i32`.
#[derive(Clone, Debug, PartialEq)]
pub struct Voxelized {
    /// A row `[0, x, y, z]` for each voxel.
    pub coords: Array,
    /// The first point in each voxel.
    pub unique_index: Array,
    /// The voxel of each point, or -1 if it lies outside the grid.
    pub inverse_map: Array,
}

impl Cloud {
    /// Takes `[points, columns]` with at least three columns. All but `f64` becomes `f32`.
    pub fn new(points: Array) -> Result<Self> {
        let &[_, columns @ 3..=raw::MAX_COLUMNS] = &**points.shape() else {
            let (shape, most) = (points.shape(), raw::MAX_COLUMNS);
            let rule = format_args!("a point cloud is rows of 3 to {most} values, not {shape:?}");
            return Err(Error::invalid(rule));
        };
        let name = |column: usize| match ["x", "y", "z"].get(column) {
            Some(&name) => name.into(),
            None if (column, columns) == (3, 4) => "intensity".into(),
            None => format!("column_{column}"),
        };
        let dtype = if points.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        Ok(Self {
            points: points.convert(dtype)?,
            names: (0..columns).map(name).collect(),
            exact: None,
        })
    }

    /// Reads a `.bin`, `.ply` or `.npy` file.
    ///
    /// `columns` is the number of values in a point of a `.bin` file. Without it, a nuScenes sweep
    /// is known by its ring numbers and has 5, and any other file has 4 as in KITTI, unless its
    /// values show that it cannot.
    pub fn read(path: impl AsRef<Path>, columns: Option<usize>) -> Result<Self> {
        let path = path.as_ref();
        let cloud = match &*file::extension(path) {
            "bin" => raw::parse(file::read_aligned(path)?, columns, path).and_then(Self::new),
            "ply" => Self::parse_ply(&file::read(path)?),
            "npy" => Self::new(numpy::read_npy(path)?),
            _ => Err(Self::unknown_format()),
        };
        let cloud = cloud.in_file(path)?;
        let found = cloud.names.len();
        graflow_core::error::ensure_len("columns", columns.unwrap_or(found), found)
            .in_file(path)?;
        Ok(cloud)
    }

    /// Parses the vertices of an ASCII or binary PLY file. The properties other than x, y and z
    /// follow those in the file's order, and lists are left out.
    pub fn parse_ply(bytes: &[u8]) -> Result<Self> {
        let (exact, names, double) = ply::parse(bytes)?;
        if double {
            return Ok(Self { names, ..Self::new(exact)? });
        }
        let cloud = Self::new(exact.clone().convert(DType::F32)?)?;
        let rounds = !exact.as_slice::<f64>()?.iter().copied().all(is_single);
        Ok(Self { names, exact: rounds.then_some(exact), ..cloud })
    }

    /// Writes a `.bin`, binary `.ply` or `.npy` file. A `.bin` file holds only `f32`, so values
    /// that would change are refused.
    pub fn write(&self, path: impl AsRef<Path>) -> Result {
        match &*file::extension(&path) {
            "bin" => {
                if !self.values().all(is_single) {
                    let loss = "values that need f64 do not fit a .bin file; write .ply or .npy";
                    return Err(Error::invalid(loss)).in_file(path);
                }
                file::write(path, self.points.clone().convert(DType::F32)?.view().bytes())
            }
            "ply" => ply::write(path.as_ref(), self.columns().collect()),
            "npy" => numpy::write_npy(path, self.exact().view()),
            _ => Err(Self::unknown_format()).in_file(path),
        }
    }

    fn unknown_format() -> Error {
        Error::unsupported("format: a point cloud is .bin, .ply or .npy")
    }

    /// The points, as `[points, columns]`.
    pub fn points(&self) -> &Array {
        &self.points
    }

    /// The name of each column.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    fn exact(&self) -> &Array {
        self.exact.as_ref().unwrap_or(&self.points)
    }

    /// Every value, row after row.
    fn values(&self) -> impl Iterator<Item = f64> + Clone {
        let view = self.exact().view();
        let (singles, doubles) = (view.as_slice::<f32>(), view.as_slice::<f64>());
        let singles = singles.unwrap_or_default().iter().map(|&value| value.into());
        singles.chain(doubles.unwrap_or_default().iter().copied())
    }

    /// The values of one column.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.values().skip(column).step_by(self.names.len()).collect()
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = ply::Column> {
        self.names.iter().enumerate().map(|(at, name)| {
            let values = self.column(at);
            let dtype = if values.iter().copied().all(is_single) {
                self.points.dtype()
            } else {
                DType::F64
            };
            ply::Column { name: name.clone(), dtype, values }
        })
    }

    /// Finds the voxels that hold the points, in the points' own precision.
    pub fn voxelize(&self, cpu: Cpu<'_>, grid: &Grid) -> Result<Voxelized> {
        grid.check()?;
        let (rows, columns, width) = (self.points.shape()[0], self.names.len(), grid.axes + 1);
        let words = |count: usize| Buffer::zeroed(count.saturating_mul(4));
        let (mut coords, mut first, mut inverse) =
            (words(rows * width)?, words(rows)?, words(rows)?);
        let out = Voxels {
            coords: cast_mut("coords", &mut coords)?,
            unique_index: cast_mut("unique_index", &mut first)?,
            inverse_map: cast_mut("inverse_map", &mut inverse)?,
        };
        let (scratch, batches) = (&mut *Buffer::zeroed(unique_bytes(rows))?, &[]);
        let count = match self.points.as_slice::<f32>() {
            Ok(values) => voxelize(cpu, Points { values, columns, batches }, grid, scratch, out),
            Err(_) => {
                let values = self.points.as_slice::<f64>()?;
                voxelize(cpu, Points { values, columns, batches }, grid, scratch, out)
            }
        }?;
        let front = |mut words: Buffer, shape: &[usize]| {
            words.truncate(4 * shape.iter().product::<usize>());
            Array::new(DType::I32, shape, words)
        };
        Ok(Voxelized {
            coords: front(coords, &[count, width])?,
            unique_index: front(first, &[count])?,
            inverse_map: front(inverse, &[rows])?,
        })
    }
}

fn is_single(value: f64) -> bool {
    f64::from(value as f32) == value || value.is_nan()
}

/// A cloud file as a model's inputs: one array, `points`. See [`Cloud::read`] for `columns`.
pub fn model_inputs(path: impl AsRef<Path>, columns: Option<usize>) -> Result<Arrays> {
    Ok(vec![("points".into(), Cloud::read(path, columns)?.points)])
}
