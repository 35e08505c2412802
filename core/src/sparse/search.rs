//! The kernel map between two given sets of voxels.
//!
//! Both sets are packed into sorted integers. Moving every anchor by an offset keeps them sorted,
//! so one merge finds a whole line of taps along the fastest axis. Sets that spread too far to
//! pack are looked up in a hash table instead.

use super::coords::{Cell, Coords, DUPLICATE, Lookup};
use super::merge::{Hits, Line};
use super::packing::{Packing, bits_for};
use super::pairs::{KernelMap, Ordering, Pairs};
use super::window::Window;
use crate::cpu::Cpu;
use crate::error::{Place, Result, ensure_len};
use crate::index::{RADIX_COUNTS, radix_sort};
use crate::memory::{Access, copy};

crate::layout! {
    struct Scratch(inputs, outputs, most) {
        /// Also the slots of the hash table.
        entries: [i64; inputs + outputs + 1],
        spare: [i64; most],
        positions: [u32; most],
        counts: [u32; RADIX_COUNTS],
        ordering: [u8; Ordering::bytes(outputs)],
    }
}

/// The scratch that [`kernel_map`] needs between so many rows.
pub const fn kernel_map_bytes(inputs: usize, outputs: usize) -> usize {
    Scratch::bytes(inputs, outputs, if inputs > outputs { inputs } else { outputs })
}

/// Finds the pairs that `window` joins. Its anchors are the `outputs`, or the `inputs` if
/// `transposed`. Rows may come in any order but must be distinct.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Coords, Kernel, Pairs, Window, kernel_map, kernel_map_bytes};
///
/// let voxels = Coords::new(&[0, 5, 0, 4], 1)?;
/// let window = Window::minkowski(&Kernel::cube(3), &[1])?;
/// let room = Pairs { starts: &mut [0; 4], inputs: &mut [0; 6], outputs: &mut [0; 6] };
/// let scratch = &mut [0; kernel_map_bytes(2, 2)];
/// let map = kernel_map(Cpu::detect(), voxels, voxels, &window, false, scratch, room)?;
/// assert_eq!(map.offset(0)?, (&[1][..], &[0][..]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn kernel_map<'o>(
    cpu: Cpu<'_>,
    inputs: Coords<'_>,
    outputs: Coords<'_>,
    window: &Window,
    transposed: bool,
    scratch: &mut [u8],
    mut out: Pairs<'o>,
) -> Result<KernelMap<'o>> {
    window.check()?;
    ensure_len("spatial axes of the inputs", window.axes(), inputs.axes())?;
    ensure_len("spatial axes of the outputs", window.axes(), outputs.axes())?;
    out.check(window.volume())?;
    let most = inputs.len().max(outputs.len());
    let scratch = Scratch::carve(scratch, inputs.len(), outputs.len(), most)?;
    out.starts.fill(0);
    if inputs.is_empty() || outputs.is_empty() {
        return out.finish(0);
    }
    let (anchors, cells) = if transposed { (inputs, outputs) } else { (outputs, inputs) };
    let same = window.taps.iter().all(|taps| taps.scale == 1) && inputs == outputs;
    let search = Search { anchors, cells, window, transposed, same, row_bits: bits_for(most) };
    let count = match search.packing(cpu) {
        Some(packing) => search.merge(cpu, &packing, scratch, &mut out)?,
        None => search.look_up(bytemuck::must_cast_slice_mut(scratch.entries), &mut out)?,
    };
    out.finish(count)
}

struct Search<'a> {
    anchors: Coords<'a>,
    cells: Coords<'a>,
    window: &'a Window,
    transposed: bool,
    /// Whether anchors and cells pack alike.
    same: bool,
    row_bits: u32,
}

impl Search<'_> {
    /// A packing with room for every cell, every scaled anchor and every tap.
    #[inline(never)]
    fn packing(&self, cpu: Cpu<'_>) -> Option<Packing> {
        let mut bounds = self.cells.bounds(cpu);
        let mut reached = if self.same { bounds } else { self.anchors.bounds(cpu) };
        for ((low, high), taps) in reached.iter_mut().skip(1).zip(self.window.taps) {
            *low = *low * i64::from(taps.scale) + taps.shift(0).min(0);
            *high = *high * i64::from(taps.scale) + taps.last().max(0);
        }
        for (bounds, (low, high)) in bounds.iter_mut().zip(reached) {
            *bounds = (bounds.0.min(low), bounds.1.max(high));
        }
        Packing::new(&bounds, self.window, self.row_bits)
    }

    /// Returns the number of pairs, which it counts even past the capacity.
    #[inline(never)]
    fn merge(
        &self,
        cpu: Cpu<'_>,
        packing: &Packing,
        scratch: Scratch<'_>,
        out: &mut Pairs<'_>,
    ) -> Result<usize> {
        let Scratch { entries, spare, positions, counts, ordering } = scratch;
        let (window, row_bits) = (self.window, self.row_bits);
        let mut sorted = |coords: Coords<'_>, scales, entries: &mut [i64]| {
            packing.pack(coords, scales, entries)?;
            sort(cpu, entries, row_bits, spare, counts)
        };
        let (cells, anchors) = entries.split_at_mut(self.cells.len().min(entries.len()));
        let cells_in_order = sorted(self.cells, [1; _], cells)?;
        let (anchors, anchors_in_order) = if self.same {
            (&*cells, cells_in_order)
        } else {
            let anchors = anchors.at_mut(..self.anchors.len())?;
            let in_order = sorted(self.anchors, window.taps.map(|taps| taps.scale), anchors)?;
            (&*anchors, in_order)
        };
        let (rows, in_order) = match self.transposed {
            true => (cells.len(), cells_in_order),
            false => (anchors.len(), anchors_in_order),
        };

        let (volume, mirrored) = (window.volume(), self.same && window.is_mirrored());
        let searched = if mirrored { volume / 2 } else { volume };
        let line = window.fastest_first().next().map_or(1, |(_, taps)| taps.size as usize);
        let distance = |offset: usize| packing.distance(window.offset(offset));
        let mut hits = Hits::new(cells, row_bits, spare, positions);
        let mut ordering = Ordering::new(ordering, if in_order { 0 } else { rows })?;
        let (mut count, mut line_end) = (0, 0);
        for offset in 0..volume {
            let (start, mut from) = (count, 0..0);
            if offset < searched {
                if offset == line_end {
                    line_end = searched.min(offset + line);
                    let (first, last) = (distance(offset), distance(line_end - 1));
                    hits.find(cpu, anchors, Line { first, last });
                }
                let (cells, anchors) = match self.transposed {
                    true => (&mut *out.outputs, &mut *out.inputs),
                    false => (&mut *out.inputs, &mut *out.outputs),
                };
                count = hits.take(cpu, distance(offset), [cells, anchors], count);
            } else if offset == searched {
                count = count.saturating_add(rows);
                for column in [&mut *out.inputs, &mut *out.outputs] {
                    let centre = column.get_mut(start..count).unwrap_or_default();
                    centre.iter_mut().zip(0..).for_each(|(slot, row)| *slot = row);
                }
            } else {
                let mirror = out.starts.at(volume - 1 - offset..=volume - offset)?;
                from = *mirror.at(0)? as usize..*mirror.at(1)? as usize;
                count = count.saturating_add(from.len());
            }
            *out.starts.at_mut(offset + 1)? = count.try_into().unwrap_or(u32::MAX);
            let Pairs { inputs, outputs, .. } = out;
            if count > inputs.len() || offset == searched {
                continue;
            }
            match (offset < searched, in_order) {
                (true, true) => {}
                (true, false) => {
                    ordering.fill(inputs.at(start..count)?, outputs.at(start..count)?)?
                }
                (false, false) => ordering.fill(outputs.at(from.clone())?, inputs.at(from)?)?,
                (false, true) => {
                    copy(inputs.at_mut(start..count)?, outputs.at(from.clone())?)?;
                    copy(outputs.at_mut(start..count)?, inputs.at(from)?)?;
                }
            }
            if !in_order {
                ordering.empty(cpu, inputs.at_mut(start..count)?, outputs.at_mut(start..count)?)?;
            }
        }
        Ok(count)
    }

    /// As [`merge`](Self::merge), for any coordinates.
    #[inline(never)]
    fn look_up(&self, slots: &mut [u32], out: &mut Pairs<'_>) -> Result<usize> {
        let (inputs, outputs) =
            if self.transposed { (self.anchors, self.cells) } else { (self.cells, self.anchors) };
        Lookup::new(outputs, slots)?;
        let (lookup, mut count) = (Lookup::new(inputs, slots)?, 0usize);
        for (index, end) in out.starts.iter_mut().skip(1).enumerate() {
            let offset = self.window.offset(index);
            for row in 0..outputs.len() {
                let partner = self.partner(outputs.cell(row)?, offset);
                if let Some(input) = partner.and_then(|cell| lookup.find(&cell)) {
                    if let (Some(a), Some(b)) =
                        (out.inputs.get_mut(count), out.outputs.get_mut(count))
                    {
                        (*a, *b) = (input, row as u32);
                    }
                    count = count.saturating_add(1);
                }
            }
            *end = count as u32;
        }
        Ok(count)
    }

    /// The input that `offset` joins to an output, if one can exist.
    fn partner(&self, mut cell: Cell, offset: [i64; 4]) -> Option<Cell> {
        for ((value, taps), shift) in cell.iter_mut().skip(1).zip(self.window.taps).zip(offset) {
            let (output, scale) = (i64::from(*value), i64::from(taps.scale));
            let input = match self.transposed {
                true => {
                    (output - shift).checked_div(scale).filter(|a| a * scale + shift == output)?
                }
                false => output * scale + shift,
            };
            *value = input.try_into().ok()?;
        }
        Some(cell)
    }
}

/// Sorts packed rows, which must be distinct. Returns whether they were in order already.
fn sort(
    cpu: Cpu<'_>,
    entries: &mut [i64],
    row_bits: u32,
    spare: &mut [i64],
    counts: &mut [u32],
) -> Result<bool> {
    let rows = (1 << row_bits) - 1;
    let ascend = |entries: &[i64]| {
        let neighbours = entries.iter().zip(entries.get(1..).unwrap_or_default());
        cpu.vectorize(
            #[inline(always)]
            || neighbours.fold(true, |all, (a, &b)| all & (a | rows < b)),
        )
    };
    if ascend(entries) {
        return Ok(true);
    }
    radix_sort(entries, spare, counts, |&entry| (entry & !rows) as u64)?;
    if ascend(entries) {
        return Ok(false);
    }
    let twice = entries.iter().zip(entries.iter().skip(1)).find(|&(a, &b)| a | rows >= b);
    Err(DUPLICATE.at(Place::Row(twice.map_or(0, |(_, &entry)| (entry & rows) as usize))))
}
