//! The voxels that a layer creates, and its kernel map, from one sort.
//!
//! Every input lists the new voxels that it reaches, as entries of a packed voxel, an offset and
//! the input's row. Sorted, these are both the distinct voxels and the pairs. Where the voxels
//! spread too far to pack, an entry holds only the offset and the row, and its voxel is recomputed.

use super::coords::{Bounds, Cell, Coords, DUPLICATE};
use super::moves::{Move, Target};
use super::packing::{Packing, bits_for, columns};
use super::pairs::{KernelMap, Pairs};
use super::spread::Spread;
use crate::cpu::Cpu;
use crate::error::{Error, Place, Result, ensure_len};
use crate::index::{RADIX_COUNTS, in_batches, radix_sort};
use crate::memory::{Access, copy};

crate::layout! {
    struct Scratch(rows, fanout) {
        entries: [i64; rows, fanout],
        spare: [i64; rows, fanout],
        counts: [u32; RADIX_COUNTS],
    }
}

/// The scratch that [`derive()`] needs for `rows` inputs and a [`Spread::fanout`].
pub const fn derive_bytes(rows: usize, fanout: usize) -> usize {
    Scratch::bytes(rows, fanout)
}

/// Writes the voxels that `spread` makes of the distinct `inputs` to the front of `coords` and,
/// if there is room given for it, the kernel map from the inputs to them.
///
/// The voxels ascend by batch and then run as the window's offsets do: with the first axis
/// varying fastest in MinkowskiEngine's convention, and the last in spconv's.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Coords, Kernel, Spread, Window, derive, derive_bytes};
///
/// let fine = Coords::new(&[0, 3, 0, -1, 0, 2], 1)?;
/// let halve = Spread::new(Window::block(&Kernel::cube(2).stride(2), &[1])?, false, &[2])?;
/// let (scratch, room) = (&mut [0; derive_bytes(3, 1)], &mut [0; 6]);
/// let (coarse, _) = derive(Cpu::detect(), fine, &halve, scratch, room, None)?;
/// assert_eq!(coarse.values(), [0, -2, 0, 2]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn derive<'c, 'p>(
    cpu: Cpu<'_>,
    inputs: Coords<'_>,
    spread: &Spread,
    scratch: &mut [u8],
    coords: &'c mut [i32],
    pairs: Option<Pairs<'p>>,
) -> Result<(Coords<'c>, Option<KernelMap<'p>>)> {
    spread.check()?;
    let (window, width) = (spread.window(), inputs.width());
    ensure_len("spatial axes of the inputs", window.axes(), inputs.axes())?;
    let Scratch { entries, spare, counts } =
        Scratch::carve(scratch, inputs.len(), spread.fanout())?;
    let moves = spread.moves();
    let job = Job::new(cpu, inputs, spread, &moves);
    // Borrowed where it lies, to spare the stack a copy.
    let job = job.as_ref().map_err(|error| *error)?;

    let len = job.list(cpu, entries, spare.at_mut(..inputs.len())?)?;
    let entries = entries.at_mut(..len)?;
    job.sort(entries, spare, counts)?;
    let rows = job.number(entries, spare)?;

    let full = Error::capacity("voxels", rows, coords.len() / width);
    let coords = coords.get_mut(..rows.saturating_mul(width)).ok_or(full)?;
    match job.packing {
        Some(packing) => packing.unpack(spare, spread.grid, width, coords)?,
        None => {
            for (row, &entry) in coords.chunks_exact_mut(width).zip(&*spare) {
                copy(row, job.voxel(entry).at(..width)?)?;
            }
        }
    }
    let map = pairs.map(|out| job.group(entries, out)).transpose()?;
    Ok((Coords::new(coords, inputs.axes())?, map))
}

struct Job<'a> {
    inputs: Coords<'a>,
    spread: &'a Spread,
    moves: &'a [Move],
    /// The least and the greatest grid line of each column.
    bounds: Bounds,
    packing: Option<Packing>,
    row_bits: u32,
    payload_bits: u32,
}

impl<'a> Job<'a> {
    #[inline(never)]
    fn new(
        cpu: Cpu<'_>,
        inputs: Coords<'a>,
        spread: &'a Spread,
        moves: &'a [Move],
    ) -> Result<Self> {
        let mut bounds = if inputs.is_empty() { [(0, 0); _] } else { inputs.bounds(cpu)? };
        let axes = bounds.iter_mut().enumerate().skip(1).zip(moves.iter());
        for (((column, bounds), &along), (grid, extent)) in
            axes.zip(spread.grid.into_iter().zip(spread.extent))
        {
            let (least, most) = *bounds;
            let ends = |value| [0, along.size - 1].map(|tap| along.dividend(value, tap));
            let ([a, b], [c, d]) = (ends(least), ends(most));
            *bounds = (-along.floor(-a.min(b)), along.floor(c.max(d)));
            if extent != 0 {
                *bounds = (bounds.0.max(0), bounds.1.min(i64::from(extent) - 1));
            }
            for (line, cause) in [(bounds.0, least), (bounds.1, most)] {
                let value = line.saturating_mul(grid.into());
                if i32::try_from(value).is_err() && bounds.0 <= bounds.1 {
                    let causes = |row: &[i32]| row.get(column) == Some(&(cause as i32));
                    let row = Place::Row(inputs.rows().position(causes).unwrap_or(0));
                    return Err(Error::does_not_fit::<i32>("new coordinate", value).at(row));
                }
            }
        }
        let row_bits = bits_for(inputs.len());
        let payload_bits = row_bits + bits_for(spread.window().volume());
        let packing = Packing::new(&bounds, spread.window(), payload_bits);
        Ok(Self { inputs, spread, moves, bounds, packing, row_bits, payload_bits })
    }

    #[inline(always)]
    fn row(&self, entry: i64) -> usize {
        (entry & ((1 << self.row_bits) - 1)) as usize
    }

    #[inline(always)]
    fn offset(&self, entry: i64) -> u32 {
        ((entry & ((1 << self.payload_bits) - 1)) >> self.row_bits) as u32
    }

    /// Writes an entry for each voxel that each input reaches, and returns how many there are.
    ///
    /// Along each axis in turn, the blocks of one entry for each input are repeated for every tap
    /// that can land. So all but the last pass, which drops the misses, are plain vector sums.
    #[inline(never)]
    fn list(&self, cpu: Cpu<'_>, entries: &mut [i64], terms: &mut [i64]) -> Result<usize> {
        let shift = |column: usize| Some(self.packing.as_ref()?.fields.get(column)?.shift);
        let (unit, low) = (shift(0).map_or(0, |shift| 1 << shift), self.bounds[0].0);
        for ((entry, row), index) in entries.iter_mut().zip(self.inputs.rows()).zip(0..) {
            *entry = (i64::from(*row.at(0)?) - low) * unit + index;
        }
        let (mut len, mut offsets_per_tap) = (terms.len(), 1);
        for (axis, taps) in self.spread.window().fastest_first() {
            let (along, lines) = (*self.moves.at(axis)?, *self.bounds.at(axis + 1)?);
            let target = Target {
                lines,
                line_shift: shift(axis + 1),
                offsets_per_tap,
                offset_shift: self.row_bits,
            };
            // Round 0 comes last, since it overwrites the blocks that the others copy.
            for round in (0..along.fanout()).rev() {
                for (term, row) in terms.iter_mut().zip(self.inputs.rows()) {
                    *term = (*row.at(axis + 1)?).into();
                }
                along.land(cpu, round, target, terms);
                let (first, blocks) = entries
                    .split_at_mut_checked(round as usize * len)
                    .ok_or(Error::internal("blocks"))?;
                let blocks = blocks.at_mut(..len)?;
                if round > 0 {
                    copy(blocks, first.at(..len)?)?;
                }
                for block in blocks.chunks_mut(terms.len().max(1)) {
                    block.iter_mut().zip(&*terms).for_each(|(entry, term)| *entry += term);
                }
            }
            (len, offsets_per_tap) = (len * along.fanout() as usize, offsets_per_tap * taps.size);
        }
        Ok(retain(entries, |entry| entry >= 0))
    }

    /// The voxel of an entry, from its row and offset.
    #[inline(never)]
    fn voxel(&self, entry: i64) -> Cell {
        let mut cell = self.inputs.cell(self.row(entry)).unwrap_or_default();
        let mut offset = self.offset(entry);
        for (axis, taps) in self.spread.window().fastest_first() {
            let size = taps.size.max(1);
            if let (Some(value), Some(along), Some(&grid)) =
                (cell.get_mut(axis + 1), self.moves.get(axis), self.spread.grid.get(axis))
            {
                let line = along.floor(along.dividend((*value).into(), offset % size));
                *value = (line as i32).wrapping_mul(grid as i32);
            }
            offset /= size;
        }
        cell
    }

    fn sort(&self, entries: &mut [i64], spare: &mut [i64], counts: &mut [u32]) -> Result {
        if self.packing.is_some() {
            let voxel = -1 << self.payload_bits;
            return radix_sort(entries, spare, counts, |&entry| (entry & voxel) as u64);
        }
        columns(self.spread.window()).try_for_each(|column| {
            let value = |entry: i64| self.voxel(entry).get(column).map_or(0, |&value| value);
            radix_sort(entries, spare, counts, |&entry| (value(entry) ^ i32::MIN) as u32 as u64)
        })
    }

    /// Numbers the voxels of the sorted entries. One entry of each goes to the front of `distinct`.
    #[inline(never)]
    fn number(&self, entries: &[i64], distinct: &mut [i64]) -> Result<usize> {
        let (distinct, mut previous) = (distinct.at_mut(..entries.len())?, None);
        copy(distinct, entries)?;
        let is_new = |entry| {
            previous.replace(entry).is_none_or(|previous| !self.same_voxel(previous, entry))
        };
        Ok(retain(distinct, is_new))
    }

    #[inline(always)]
    fn same_voxel(&self, a: i64, b: i64) -> bool {
        match self.packing {
            Some(_) => (a ^ b) >> self.payload_bits == 0,
            None => self.voxel(a) == self.voxel(b),
        }
    }

    /// Groups the sorted entries by offset.
    #[inline(never)]
    fn group<'p>(&self, entries: &[i64], mut out: Pairs<'p>) -> Result<KernelMap<'p>> {
        out.check(self.spread.window().volume())?;
        out.ensure_room(entries.len())?;
        let (mut output, mut previous) = (0, entries.first().copied().unwrap_or(0));
        let Pairs { starts, inputs, outputs } = &mut out;
        let cursors = starts.at_mut(1..)?;
        let advance = |cursors: &mut [u32], offset: u32| {
            cursors.get_mut(offset as usize).map_or(u32::MAX, |at| core::mem::replace(at, *at + 1))
        };
        cursors.fill(0);
        in_batches(entries, |&e| self.offset(e), |offset| advance(cursors, offset), |_, _| Ok(()))?;
        cursors.iter_mut().fold(0, |start, count| start + core::mem::replace(count, start));
        in_batches(
            entries,
            |&e| self.offset(e),
            |offset| advance(cursors, offset),
            |&entry, slot| {
                output +=
                    u32::from(!self.same_voxel(core::mem::replace(&mut previous, entry), entry));
                *inputs.at_mut(slot as usize)? = self.row(entry) as u32;
                outputs.at_mut(slot as usize).map(|slot| *slot = output)
            },
        )?;
        *starts.at_mut(0)? = 0;
        let map = out.finish(entries.len())?;
        for offset in 0..map.volume() {
            let (inputs, outputs) = map.offset(offset)?;
            let repeats = outputs.iter().zip(outputs.iter().skip(1)).map(|(a, b)| a == b);
            if repeats.clone().fold(false, |any, same| any | same) {
                let twice = repeats.zip(inputs.iter().skip(1)).find(|&(same, _)| same);
                return Err(DUPLICATE.at(Place::Row(twice.map_or(0, |(_, &row)| row as usize))));
            }
        }
        Ok(map)
    }
}

/// Moves the entries for which `keep` holds to the front, and returns how many there are.
#[inline(always)]
fn retain(entries: &mut [i64], mut keep: impl FnMut(i64) -> bool) -> usize {
    let (entries, mut kept) = (core::cell::Cell::from_mut(entries).as_slice_of_cells(), 0);
    for chunk in entries.chunks(32) {
        let bits = chunk.iter().fold(0u32, |bits, entry| bits << 1 | u32::from(keep(entry.get())));
        let mut bits = bits.wrapping_shl(32 - chunk.len() as u32);
        for entry in chunk {
            entries.get(kept).into_iter().for_each(|slot| slot.set(entry.get()));
            (kept, bits) = (kept + (bits >> 31) as usize, bits << 1);
        }
    }
    kept
}
