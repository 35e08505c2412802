//! Rows of integer coordinates, and finding a row by its value.

use super::{PARTS, shares, threaded};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::{Table, hash_words};
use crate::memory::Access;

/// The most spatial axes.
pub const MAX_AXES: usize = 4;

/// The row number of a point that has no voxel. As an `i32` it is -1.
pub const NO_ROW: u32 = u32::MAX;

/// One row, with zeros after its last axis.
pub(super) type Cell = [i32; MAX_AXES + 1];

/// The least and the greatest value of each column.
pub(super) type Bounds = [(i64, i64); MAX_AXES + 1];

const NOTHING: Bounds = [(i64::MAX, i64::MIN); _];

/// The least box that holds both.
pub(super) fn enclose(a: Bounds, b: Bounds) -> Bounds {
    core::array::from_fn(|column| (a[column].0.min(b[column].0), a[column].1.max(b[column].1)))
}

pub(super) const DUPLICATE: Error = Error::invalid("a voxel appears twice");

/// Evaluates `$body` with the constant `$name` set to the row width `$width`, so that loops over a
/// row unroll.
macro_rules! with_width {
    ($width:expr, $name:ident => $body:expr) => {
        with_width!(@each $width, $name => $body; 2 3 4 5)
    };
    (@each $width:expr, $name:ident => $body:expr; $($value:literal)*) => {
        match $width {
            $($value => {
                const $name: usize = $value;
                $body
            })*
            _ => Err($crate::Error::internal("row width")),
        }
    };
}
pub(super) use with_width;

pub(super) fn ensure_axes(axes: usize) -> Result {
    ensure((1..=MAX_AXES).contains(&axes), "coordinates must have 1 to 4 spatial axes")
}

/// Rows of `[batch, a0, a1, ..]`.
///
/// ```
/// use graflow_core::sparse::Coords;
///
/// let coords = Coords::new(&[0, 4, -2, 1, 0, 0], 2)?;
/// assert_eq!((coords.len(), coords.row(1)?), (2, &[1, 0, 0][..]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coords<'a> {
    values: &'a [i32],
    axes: u8,
}

impl<'a> Coords<'a> {
    /// Views rows with `axes` spatial axes.
    pub fn new(values: &'a [i32], axes: usize) -> Result<Self> {
        ensure_axes(axes)?;
        let coords = Self { values, axes: axes as u8 };
        ensure(values.len().is_multiple_of(coords.width()), "coordinates must be whole rows")?;
        ensure_rows(coords.len())?;
        Ok(coords)
    }

    /// Every value, row after row.
    #[inline]
    pub const fn values(self) -> &'a [i32] {
        self.values
    }

    /// The number of spatial axes.
    #[inline]
    pub const fn axes(self) -> usize {
        self.axes as usize
    }

    /// The number of values in a row.
    #[inline]
    pub const fn width(self) -> usize {
        self.axes as usize + 1
    }

    /// The number of rows.
    #[inline]
    pub const fn len(self) -> usize {
        self.values.len() / self.width()
    }

    /// Whether there are no rows.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    /// One row.
    #[inline]
    pub fn row(self, row: usize) -> Result<&'a [i32]> {
        self.values.row(row, self.width()).map_err(|_| Error::out_of_range("row", row, self.len()))
    }

    /// Every row.
    #[inline]
    pub fn rows(self) -> core::slice::ChunksExact<'a, i32> {
        self.values.chunks_exact(self.width())
    }

    /// Fails unless every coordinate is a multiple of its axis's `tensor_stride`. No kernel would
    /// ever reach a voxel that is not.
    pub fn ensure_on_grid(self, tensor_stride: &[u32]) -> Result {
        ensure_len("axes of the tensor stride", self.axes(), tensor_stride.len())?;
        if tensor_stride.iter().all(|&stride| stride == 1) {
            return Ok(());
        }
        self.ensure_each(tensor_stride, |value, stride| {
            let on_grid = value.unsigned_abs().is_multiple_of(stride);
            ensure(on_grid, "a coordinate is not a multiple of the tensor stride")
        })
    }

    /// Fails unless every coordinate lies in `0..extent`, for its axis's extent in `shape`.
    pub fn ensure_inside(self, shape: &[u32]) -> Result {
        ensure_len("axes of the spatial shape", self.axes(), shape.len())?;
        self.ensure_each(shape, |value, extent| match u32::try_from(value) {
            Ok(value) if value < extent => Ok(()),
            _ => Err(Error::out_of_range("coordinate", value, extent)),
        })
    }

    #[inline(always)]
    fn ensure_each(self, limits: &[u32], check: impl Fn(i32, u32) -> Result) -> Result {
        for (index, row) in self.rows().enumerate() {
            for (&value, &limit) in row.iter().skip(1).zip(limits) {
                check(value, limit).map_err(|error| error.at(Place::Row(index)))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn cell(self, row: usize) -> Result<Cell> {
        let row = self.values.row(row, self.width())?;
        Ok(core::array::from_fn(|column| row.get(column).copied().unwrap_or(0)))
    }

    /// As `==`, but at once where both view the same memory.
    pub(super) fn is(self, other: Self) -> bool {
        (core::ptr::eq(self.values, other.values) && self.axes == other.axes) || self == other
    }

    /// There must be a row.
    pub(super) fn bounds(self, cpu: Cpu<'_>) -> Result<Bounds> {
        let (mut parts, serial) = ([NOTHING; PARTS], cpu.serial());
        let each = self.len().div_ceil(shares(cpu, self.len()).max(1)) * self.width();
        threaded(cpu).each(
            self.values.chunks(each.max(1)).zip(&mut parts),
            |(values, bounds)| {
                *bounds = Self { values, ..self }.bounds_alone(serial);
                Ok(())
            },
        )?;
        Ok(parts.into_iter().fold(NOTHING, enclose))
    }

    fn bounds_alone(self, cpu: Cpu<'_>) -> Bounds {
        // A multiple of every width, so that each lane stays in one column. A microcontroller has
        // no vectors and little stack, so it takes one row at a time.
        const LANES: usize = if SMALL { MAX_AXES + 1 } else { 60 };
        let (mut low, mut high) = ([i32::MAX; LANES], [i32::MIN; LANES]);
        cpu.vectorize(
            #[inline(always)]
            || {
                for chunk in self.values.chunks(if SMALL { self.width() } else { LANES }) {
                    for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(chunk) {
                        (*low, *high) = (value.min(*low), value.max(*high));
                    }
                }
            },
        );
        let mut bounds = NOTHING;
        for (low, high) in low.chunks(self.width()).zip(high.chunks(self.width())) {
            for ((bounds, &low), &high) in bounds.iter_mut().zip(low).zip(high) {
                *bounds = (bounds.0.min(low.into()), bounds.1.max(high.into()));
            }
        }
        bounds.iter_mut().skip(self.width()).for_each(|bounds| *bounds = (0, 0));
        bounds
    }
}

/// Row numbers are `u32`, and `i32` in files.
pub(super) fn ensure_rows(rows: usize) -> Result {
    crate::error::narrow::<i32, _>("number of rows", rows).map(drop)
}

#[inline(always)]
pub(super) fn hash(row: &[i32]) -> u32 {
    hash_words(row.iter().map(|&value| value as u32))
}

/// Finds rows of distinct coordinates by value.
pub(super) struct Lookup<'a> {
    coords: Coords<'a>,
    table: Table<'a>,
}

impl<'a> Lookup<'a> {
    pub fn new(coords: Coords<'a>, slots: &'a mut [u32]) -> Result<Self> {
        let mut table = Table::new(slots, coords.len())?;
        for (index, row) in (0..).zip(coords.rows()) {
            if table.find_or_insert(hash(row), index, |other| holds(coords, other, row))? != index {
                return Err(DUPLICATE.at(Place::Row(index as usize)));
            }
        }
        Ok(Self { coords, table })
    }

    #[inline]
    pub fn find(&self, cell: &Cell) -> Option<u32> {
        let row = cell.get(..self.coords.width())?;
        self.table.find(hash(row), |other| holds(self.coords, other, row))
    }
}

#[inline(always)]
fn holds(coords: Coords<'_>, index: u32, row: &[i32]) -> bool {
    let stored = coords.values.row(index as usize, row.len());
    stored.is_ok_and(|stored| stored.iter().zip(row).all(|(a, b)| a == b))
}
