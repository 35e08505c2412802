//! From points to the voxels that hold them.

use super::chunk::{CHUNK, Columns};
use super::coords::{Cell, MAX_AXES, ensure_axes};
use super::numbering::{Source, number};
use super::unique::Voxels;
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::Access;

/// How space is cut into voxels: a point's coordinate is `floor((p - origin) / size)`, computed in
/// the precision of the points. Entries are in the order of a point's columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// How many of a point's first columns are its position.
    pub axes: usize,
    /// A voxel's edge along each axis.
    pub size: [f64; MAX_AXES],
    /// The lowest corner of voxel 0.
    pub origin: [f64; MAX_AXES],
    /// Along an axis where this is not 0, points outside voxels `0..extent` are dropped.
    pub extent: [u32; MAX_AXES],
    /// Whether coordinates come out last axis first: z, y, x, as spconv has them.
    pub reversed: bool,
}

impl Grid {
    /// Cubes in three dimensions, with no bounds: MinkowskiEngine's `sparse_quantize`.
    pub const fn cubes(size: f64) -> Self {
        let (origin, extent) = ([0.0; MAX_AXES], [0; MAX_AXES]);
        Self { axes: 3, size: [size; MAX_AXES], origin, extent, reversed: false }
    }

    /// Fails unless sizes are positive and, like the origin, finite in single precision.
    pub fn check(&self) -> Result {
        ensure_axes(self.axes)?;
        for Axis { size, origin, .. } in self.each_axis() {
            let (size, origin) = (size as f32, origin as f32);
            ensure(size > 0.0 && size.is_finite(), "the voxel size must be positive and finite")?;
            ensure(origin.is_finite(), "the origin of the voxels must be finite")?;
        }
        Ok(())
    }

    fn each_axis(&self) -> impl Iterator<Item = Axis> {
        (0..self.axes.min(MAX_AXES)).map(|from| Axis {
            from,
            to: if self.reversed { self.axes - from } else { from + 1 },
            size: self.size.get(from).copied().unwrap_or_default(),
            origin: self.origin.get(from).copied().unwrap_or_default(),
            extent: self.extent.get(from).copied().unwrap_or_default(),
        })
    }
}

struct Axis {
    /// The column of a point, and of a row of coordinates.
    from: usize,
    to: usize,
    size: f64,
    origin: f64,
    extent: u32,
}

/// Rows of floats that each start with a position.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a, T = f32> {
    /// The rows.
    pub values: &'a [T],
    /// The number of values in a row.
    pub columns: usize,
    /// The batch of each point, or nothing for batch 0.
    pub batches: &'a [i32],
}

/// The precision of points: `f32` or `f64`.
pub trait Real: Copy + Into<f64> {
    /// `(self - origin) / size`, with every operand and step rounded to this precision.
    fn scaled(self, origin: f64, size: f64) -> f64;

    /// The same values, if they are `f32`.
    fn singles(values: &[Self]) -> Option<&[f32]>;
}

impl Real for f32 {
    fn scaled(self, origin: f64, size: f64) -> f64 {
        ((self - origin as f32) / size as f32).into()
    }

    fn singles(values: &[f32]) -> Option<&[f32]> {
        Some(values)
    }
}

impl Real for f64 {
    fn scaled(self, origin: f64, size: f64) -> f64 {
        (self - origin) / size
    }

    fn singles(_: &[f64]) -> Option<&[f32]> {
        None
    }
}

/// Finds the voxels that hold `points`, numbered by first occurrence, and returns how many there
/// are. A dropped point maps to [`NO_ROW`](super::NO_ROW). `scratch` takes
/// [`unique_bytes`](super::unique_bytes) of the number of points, however far they spread.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Grid, Points, Voxels, unique_bytes, voxelize};
///
/// let values = [0.1f32, 0.2, -0.3, 0.4, 0.0, -0.1];
/// let points = Points { values: &values, columns: 3, batches: &[] };
/// let mut coords = [0; 8];
/// let out = Voxels { coords: &mut coords, unique_index: &mut [], inverse_map: &mut [] };
/// let count = voxelize(Cpu::detect(), points, &Grid::cubes(0.5), &mut [0; unique_bytes(2)], out)?;
/// assert_eq!(coords[..4 * count], [0, 0, 0, -1]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn voxelize<T: Real>(
    cpu: Cpu<'_>,
    points: Points<'_, T>,
    grid: &Grid,
    scratch: &mut [u8],
    out: Voxels<'_>,
) -> Result<usize> {
    grid.check()?;
    ensure(points.columns >= grid.axes, "points must have a column for each axis")?;
    let rows = points.values.len().checked_div(points.columns).unwrap_or(0);
    ensure(rows * points.columns == points.values.len(), "points must be whole rows")?;
    if !points.batches.is_empty() {
        ensure_len("number of batches", rows, points.batches.len())?;
    }
    number(cpu, &Cloud { points, grid }, rows, grid.axes + 1, scratch, out)
}

struct Cloud<'a, T> {
    points: Points<'a, T>,
    grid: &'a Grid,
}

impl<T: Real> Source for Cloud<'_, T> {
    fn cell(&self, row: usize) -> Result<Option<Cell>> {
        let point = self.points.values.row(row, self.points.columns)?;
        let mut cell = [self.points.batches.get(row).copied().unwrap_or(0), 0, 0, 0, 0];
        let (mut inside, mut fits) = (true, Ok(()));
        for Axis { from, to, size, origin, extent } in self.grid.each_axis() {
            let value = *point.at(from)?;
            ensure(value.into().is_finite(), "a point is not finite")?;
            let scaled = value.scaled(origin, size);
            let floor = (scaled as i64).saturating_sub(((scaled as i64) as f64 > scaled).into());
            inside &= extent == 0 || (0..i64::from(extent)).contains(&floor);
            match i32::try_from(floor) {
                Ok(floor) => *cell.at_mut(to)? = floor,
                Err(_) => fits = Err(Error::does_not_fit::<i32>("voxel coordinate", floor)),
            }
        }
        if inside { fits.map(|()| Some(cell)) } else { Ok(None) }
    }

    fn columns(&self, cpu: Cpu<'_>, first: usize, count: usize, out: &mut Columns) -> Option<u64> {
        let Points { values, columns, batches } = self.points;
        let values = T::singles(values)?.get(first * columns..(first + count) * columns)?;
        out[0].fill(0);
        let batches = batches.get(first..).unwrap_or_default();
        out[0].iter_mut().zip(batches).for_each(|(out, &batch)| *out = batch);
        let (axes, mut dropped) = (out.get_mut(1..=self.grid.axes)?, 0);
        match (columns, &mut *axes) {
            (3, [x, y, z]) if count == CHUNK => split::<3>(cpu, values, [x, y, z])?,
            (4, [x, y, z]) if count == CHUNK => split::<4>(cpu, values, [x, y, z])?,
            _ => {
                for (from, out) in axes.iter_mut().enumerate() {
                    out.fill(0);
                    for (point, out) in out.iter_mut().enumerate().take(count) {
                        *out = values.get(point * columns + from)?.to_bits() as i32;
                    }
                }
            }
        }
        for (Axis { size, origin, extent, .. }, out) in self.grid.each_axis().zip(&mut *axes) {
            cpu.vectorize(
                #[inline(always)]
                || floors(out, origin as f32, size as f32),
            )?;
            if extent != 0 {
                let outside = |value: i32| u64::from(value < 0 || value as u32 >= extent);
                dropped |= out.iter().rev().fold(0, |bits, &value| bits << 1 | outside(value));
            }
        }
        if self.grid.reversed {
            crate::memory::reverse(axes);
        }
        Some(dropped)
    }
}

/// Copies the bits of three columns. With the row's width known, this is a few shuffles.
#[inline(always)]
fn split<const COLUMNS: usize>(
    cpu: Cpu<'_>,
    values: &[f32],
    [x, y, z]: [&mut [i32; CHUNK]; 3],
) -> Option<()> {
    #[inline(always)]
    fn copy<const COLUMNS: usize>(
        points: &[[i32; COLUMNS]; CHUNK],
        x: &mut [i32; CHUNK],
        y: &mut [i32; CHUNK],
        z: &mut [i32; CHUNK],
    ) {
        for (index, point) in points.iter().enumerate() {
            (x[index], y[index], z[index]) = (point[0], point[1], point[2]);
        }
    }
    let points = bytemuck::must_cast_slice(values).as_chunks::<COLUMNS>().0.first_chunk()?;
    cpu.vectorize(
        #[inline(always)]
        || copy(points, x, y, z),
    );
    Some(())
}

/// Replaces the bits of each float by its coordinate. Gives up on one that is very large or not
/// finite.
#[inline(always)]
fn floors(values: &mut [i32; CHUNK], origin: f32, size: f32) -> Option<()> {
    // Adding this rounds to a whole number and leaves it in the low bits. Casts do not vectorise.
    const SHIFT: f32 = (3 << 22) as f32;
    let mut small = true;
    for out in values {
        let scaled = (f32::from_bits(*out as u32) - origin) / size;
        let shifted = scaled + SHIFT;
        let nearest = shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32;
        *out = nearest.wrapping_sub((shifted - SHIFT > scaled).into());
        small &= scaled.abs() < (1 << 21) as f32;
    }
    small.then_some(())
}
