//! Numbering distinct rows in the order in which they first appear.

use super::chunk::{CHUNK, Chunk, Columns};
use super::coords::{Cell, MAX_AXES, ensure_rows, hash, with_width};
use super::unique::Voxels;
use crate::cpu::Cpu;
use crate::error::{Error, Place, Result, ensure_len};
use crate::index::Table;
use crate::memory::Access;

/// The rows to size the table for. In a sweep nearly every point has a voxel of its own, and
/// collisions cost the most; a larger cloud loses more to the cache.
const fn roomy(rows: usize) -> usize {
    match rows {
        ..2048 | 131_072.. => rows,
        2048..65_536 => 2 * rows,
        _ => 131_072,
    }
}

crate::layout! {
    struct Scratch(rows) {
        slots: [u32; Table::slots(roomy(rows))],
        columns: [[i32; CHUNK]; MAX_AXES + 1],
    }
}

/// The scratch that [`unique`](super::unique), [`origin`](super::origin) and
/// [`voxelize`](super::voxelize) need for `rows`
/// input rows.
pub const fn unique_bytes(rows: usize) -> usize {
    Scratch::bytes(rows)
}

/// Rows to be numbered.
pub(super) trait Source {
    /// One row, or `None` if it is dropped.
    fn cell(&self, row: usize) -> Result<Option<Cell>>;

    /// Writes `count` rows from `first` on, and sets a bit for each that is dropped. `None` asks
    /// for them to be read one by one instead.
    fn columns(&self, cpu: Cpu<'_>, first: usize, count: usize, out: &mut Columns) -> Option<u64>;
}

/// Numbers the distinct cells among the `rows` rows of `source`, each `width` wide.
pub(super) fn number(
    cpu: Cpu<'_>,
    source: &dyn Source,
    rows: usize,
    width: usize,
    scratch: &mut [u8],
    mut out: Voxels<'_>,
) -> Result<usize> {
    ensure_rows(rows)?;
    let Scratch { slots, columns } = Scratch::carve(scratch, rows)?;
    let columns: &mut Columns = columns.first_chunk_mut().ok_or(Error::internal("columns"))?;
    let mut capacity = out.coords.len().checked_div(width).unwrap_or(0);
    if !out.inverse_map.is_empty() {
        ensure_len("length of the inverse map", rows, out.inverse_map.len())?;
    }
    if !out.unique_index.is_empty() {
        capacity = capacity.min(out.unique_index.len());
        out.coords = out.coords.at_mut(..capacity * width)?;
    }
    // Lanes past the last row are computed on and then masked, which memory checkers would report.
    columns.as_flattened_mut().fill(0);
    let mut table = Table::new(slots, roomy(rows))?;
    let mut count = 0;
    for first in (0..rows.div_ceil(CHUNK)).map(|chunk| chunk * CHUNK) {
        let len = CHUNK.min(rows - first);
        let dropped = match source.columns(cpu, first, len, columns) {
            Some(dropped) => dropped,
            None => one_by_one(source, first, len, columns)?,
        };
        let chunk = Chunk { columns, first, len, dropped };
        if !with_width!(width, W => chunk.insert::<W>(cpu, &mut table, &mut count, &mut out))? {
            return Err(Error::capacity("voxels", count_distinct(source, rows, slots)?, capacity));
        }
    }
    Ok(count)
}

fn one_by_one(source: &dyn Source, first: usize, len: usize, out: &mut Columns) -> Result<u64> {
    let mut dropped = 0;
    for index in 0..len.min(CHUNK) {
        let row = first + index;
        let cell = source.cell(row).map_err(|error| error.at(Place::Row(row)))?;
        dropped |= u64::from(cell.is_none()) << index;
        for (column, value) in out.iter_mut().zip(cell.unwrap_or_default()) {
            column[index] = value;
        }
    }
    Ok(dropped)
}

/// Finds the capacity that would have been enough, with nowhere to keep the rows.
#[cold]
fn count_distinct(source: &dyn Source, rows: usize, slots: &mut [u32]) -> Result<usize> {
    let (mut table, mut count) = (Table::new(slots, rows)?, 0);
    for row in 0..rows {
        if let Some(cell) = source.cell(row).map_err(|error| error.at(Place::Row(row)))? {
            let same = |other: u32| source.cell(other as usize) == Ok(Some(cell));
            count +=
                usize::from(table.find_or_insert(hash(&cell), row as u32, same)? == row as u32);
        }
    }
    Ok(count)
}
