//! Numbering distinct rows in the order in which they first appear.

use super::coords::{Cell, Coords, MAX_AXES, NO_ROW, ensure_rows, hash, with_width};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Place, Result, ensure_len};
use crate::index::set_bits;
use crate::index::{Table, heap_sort};
use crate::memory::{Access, copy};

/// Rows that are prepared at once, a column at a time, so that the arithmetic vectorises.
pub(super) const CHUNK: usize = 64;

/// Up to [`CHUNK`] rows, by column.
pub(super) type Columns = [[i32; CHUNK]; MAX_AXES + 1];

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

/// The scratch that [`unique`], [`origin`] and [`voxelize`](super::voxelize) need for `rows`
/// input rows.
pub const fn unique_bytes(rows: usize) -> usize {
    Scratch::bytes(rows)
}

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

/// Rows to be numbered.
pub(super) trait Source {
    /// One row, or `None` if it is dropped.
    fn cell(&self, row: usize) -> Result<Option<Cell>>;

    /// Writes `count` rows from `first` on, and sets a bit for each that is dropped. `None` asks
    /// for them to be read one by one instead.
    fn columns(&self, cpu: Cpu<'_>, first: usize, count: usize, out: &mut Columns) -> Option<u64>;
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
    // Lanes past the last row are computed on and then masked, which memory checkers would report.
    columns.as_flattened_mut().fill(0);
    let mut capacity = out.coords.len().checked_div(width).unwrap_or(0);
    if !out.inverse_map.is_empty() {
        ensure_len("length of the inverse map", rows, out.inverse_map.len())?;
    }
    if !out.unique_index.is_empty() {
        capacity = capacity.min(out.unique_index.len());
        out.coords = out.coords.at_mut(..capacity * width)?;
    }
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

struct Chunk<'a> {
    columns: &'a Columns,
    first: usize,
    len: usize,
    dropped: u64,
}

impl Chunk<'_> {
    /// Adds the rows to the `count` known so far. Returns whether there was room.
    #[inline(never)]
    fn insert<const W: usize>(
        &self,
        cpu: Cpu<'_>,
        table: &mut Table<'_>,
        count: &mut usize,
        out: &mut Voxels<'_>,
    ) -> Result<bool> {
        let columns = self.columns;
        let row = |index: usize| -> [i32; W] {
            core::array::from_fn(|at| columns[at.min(MAX_AXES)][index % CHUNK])
        };
        let mut hashes = [0; CHUNK];
        cpu.vectorize(
            #[inline(always)]
            || hashes.iter_mut().enumerate().for_each(|(index, out)| *out = hash(&row(index))),
        );
        let (coords, mut next) = (out.coords.as_chunks_mut::<W>().0, *count as u32);
        // Most points of a dense cloud fall in a voxel that is known, and at its first slot.
        let mut numbers = [0; CHUNK];
        numbers.iter_mut().zip(&hashes).for_each(|(number, &hash)| *number = table.likeliest(hash));
        let stored = coords.at(..next as usize)?;
        let [known, repeats] = match SMALL {
            true => [0; 2],
            false => cpu.vectorize(
                #[inline(always)]
                || [matches(stored, &numbers, columns), repeats::<W>(columns)],
            ),
        };
        let live = u64::MAX.wrapping_shr((CHUNK - self.len) as u32);
        set_bits(self.dropped).for_each(|index| numbers[index % CHUNK] = NO_ROW);
        let (open, repeats) = (live & !known & !self.dropped, repeats & !(self.dropped << 1));
        for index in set_bits(open & !repeats) {
            let index = index % CHUNK;
            let row = row(index);
            let same = |other: u32| {
                let stored = coords.get(other as usize);
                stored.is_some_and(|stored| {
                    (0..W).fold(0, |bits, at| bits | (stored[at] ^ row[at])) == 0
                })
            };
            numbers[index] = table.find_or_insert(hashes[index], next, same)?;
            if numbers[index] == next {
                let Some(new) = coords.get_mut(next as usize) else { return Ok(false) };
                *new = row;
                if let Some(first) = out.unique_index.get_mut(next as usize) {
                    *first = (self.first + index) as u32;
                }
                next += 1;
            }
        }
        for index in set_bits(open & repeats) {
            numbers[index % CHUNK] = numbers[index.wrapping_sub(1) % CHUNK];
        }
        let inverse = out.inverse_map.get_mut(self.first..).unwrap_or_default();
        inverse.iter_mut().zip(&numbers).for_each(|(out, &number)| *out = number);
        *count = next as usize;
        Ok(true)
    }
}

/// A bit for each row of `columns` that equals the one before it, as many in a depth image do.
#[inline(always)]
fn repeats<const W: usize>(columns: &Columns) -> u64 {
    let mut bits = [0u32; 2];
    // The halves overlap by a row, so that both are whole vectors.
    for (bits, first) in bits.iter_mut().zip([0, HALF - 1]) {
        for lane in 0..HALF {
            let mut same = true;
            for at in 0..W {
                let column = &columns[at.min(MAX_AXES)];
                same &= column[(first + lane) % CHUNK] == column[(first + lane + 1) % CHUNK];
            }
            *bits |= u32::from(same) << lane;
        }
    }
    u64::from(bits[0]) << 1 | u64::from(bits[1]) << HALF
}

/// A bit for each row of `columns` that equals the stored row of its number.
#[inline(always)]
fn matches<const W: usize>(stored: &[[i32; W]], numbers: &[u32; CHUNK], columns: &Columns) -> u64 {
    // Not a loop, since the compiler vectorises a half well only if it knows where that lies.
    let low = half_matches::<W, 0>(stored, numbers, columns);
    u64::from(low) | u64::from(half_matches::<W, HALF>(stored, numbers, columns)) << HALF
}

const HALF: usize = CHUNK / 2;

#[inline(always)]
fn half_matches<const W: usize, const FIRST: usize>(
    stored: &[[i32; W]],
    numbers: &[u32; CHUNK],
    columns: &Columns,
) -> u32 {
    let Some(last) = stored.len().checked_sub(1) else { return 0 };
    let (mut rows, mut bits) = ([[0; W]; HALF], 0);
    for lane in 0..HALF {
        rows[lane] = stored[(numbers[FIRST + lane] as usize).min(last)];
    }
    for lane in 0..HALF {
        let mut same = numbers[FIRST + lane] <= last as u32;
        for column in 0..W {
            same &= rows[lane][column] == columns[column][FIRST + lane];
        }
        bits |= u32::from(same) << lane;
    }
    bits
}
