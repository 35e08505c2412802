//! Sets of voxels from rows of coordinates: the distinct rows, their batches, or some of them.

use super::chunk::Columns;
use super::coords::{Cell, Coords, MAX_AXES, with_width};
use super::numbering::{Source, number};
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure_len};
use crate::index::heap_sort;
use crate::memory::{Access, copy};

/// Where distinct rows go. Either map may be empty, if it is not wanted. The shorter of `coords`
/// and `unique_index` sets the capacity.
#[derive(Debug)]
pub struct Voxels<'a> {
    /// The distinct rows.
    pub coords: &'a mut [i32],
    /// For each distinct row, the first input row that has it.
    pub unique_index: &'a mut [u32],
    /// For each input row, its distinct row.
    pub inverse_map: &'a mut [u32],
}

/// Numbers the distinct rows of `parts`, laid end to end, by first occurrence, and returns how
/// many there are. With one part this is an insertion, and with more a union.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Coords, Voxels, unique, unique_bytes};
///
/// let rows = Coords::new(&[0, 7, 0, -1, 0, 7], 1)?;
/// let (mut coords, mut inverse) = ([0; 6], [0; 3]);
/// let out = Voxels { coords: &mut coords, unique_index: &mut [], inverse_map: &mut inverse };
/// let count = unique(Cpu::detect(), &[rows], &mut [0; unique_bytes(3)], out)?;
/// assert_eq!((&coords[..2 * count], inverse), (&[0, 7, 0, -1][..], [0, 1, 0]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn unique(
    cpu: Cpu<'_>,
    parts: &[Coords<'_>],
    scratch: &mut [u8],
    out: Voxels<'_>,
) -> Result<usize> {
    Parts { parts, columns: MAX_AXES + 1 }.number(cpu, scratch, out)
}

/// Writes a row `[batch, 0, ..]` for each batch in `parts`, ascending, and returns how many.
pub fn origin(
    cpu: Cpu<'_>,
    parts: &[Coords<'_>],
    scratch: &mut [u8],
    coords: &mut [i32],
) -> Result<usize> {
    let out = Voxels { coords, unique_index: &mut [], inverse_map: &mut [] };
    let count = Parts { parts, columns: 1 }.number(cpu, scratch, out)?;
    with_width!(parts.at(0)?.width(), W => {
        heap_sort(coords.as_chunks_mut::<W>().0.at_mut(..count)?, |a, b| a[0] < b[0]);
        Ok(count)
    })
}

/// Writes the rows of `coords` for which `keep` holds, in order, and their old row numbers to
/// `kept`. Returns how many there are.
pub fn prune(
    coords: Coords<'_>,
    keep: impl ExactSizeIterator<Item = bool> + Clone,
    out: &mut [i32],
    kept: &mut [u32],
) -> Result<usize> {
    ensure_len("length of a mask", coords.len(), keep.len())?;
    let count = keep.clone().filter(|&keep| keep).count();
    for (what, room) in [("voxels", out.len() / coords.width()), ("kept rows", kept.len())] {
        if count > room {
            return Err(Error::capacity(what, count, room));
        }
    }
    for (new, (old, _)) in keep.enumerate().filter(|&(_, keep)| keep).enumerate() {
        copy(out.row_mut(new, coords.width())?, coords.row(old)?)?;
        *kept.at_mut(new)? = old as u32;
    }
    Ok(count)
}

/// Lists of rows laid end to end, with zeros in all but the first `columns` columns.
struct Parts<'a> {
    parts: &'a [Coords<'a>],
    columns: usize,
}

impl Parts<'_> {
    fn number(&self, cpu: Cpu<'_>, scratch: &mut [u8], out: Voxels<'_>) -> Result<usize> {
        let first = self.parts.first().ok_or(Error::invalid("there must be a set of voxels"))?;
        let mut rows = 0usize;
        for part in self.parts {
            ensure_len("spatial axes", first.axes(), part.axes())?;
            rows = rows.saturating_add(part.len());
        }
        number(cpu, self, rows, first.width(), scratch, out)
    }

    fn locate(&self, mut row: usize) -> Option<(Coords<'_>, usize)> {
        for &part in self.parts {
            match row.checked_sub(part.len()) {
                Some(later) => row = later,
                None => return Some((part, row)),
            }
        }
        None
    }
}

impl Source for Parts<'_> {
    fn cell(&self, row: usize) -> Result<Option<Cell>> {
        let (part, row) = self.locate(row).ok_or(Error::internal("row of a union"))?;
        let mut cell = part.cell(row)?;
        cell.iter_mut().skip(self.columns).for_each(|value| *value = 0);
        Ok(Some(cell))
    }

    fn columns(&self, _: Cpu<'_>, first: usize, count: usize, out: &mut Columns) -> Option<u64> {
        let (part, row) = self.locate(first)?;
        let values = part.values().get(row * part.width()..(row + count) * part.width())?;
        for (column, out) in out.iter_mut().enumerate().take(part.width()) {
            for (out, row) in out.iter_mut().zip(values.chunks_exact(part.width())) {
                *out = if column < self.columns { *row.get(column)? } else { 0 };
            }
        }
        Some(0)
    }
}
