//! The kernel map between two given sets of voxels.
//!
//! Both sets are packed into sorted integers. Moving every anchor by an offset keeps them sorted,
//! so one merge finds a whole line of taps along the fastest axis. Sets that fill much of their box
//! are looked up in a [`Lattice`] instead, and those that spread too far to pack in a hash table.

use super::coords::{Bounds, Cell, Coords, Lookup, enclose};
use super::lattice::Lattice;
use super::merge::{Line, Merge};
use super::ordering::arrange;
use super::packing::{Packing, bits_for};
use super::pairs::{KernelMap, Pairs};
use super::sorted::sort;
use super::window::Window;
use crate::cpu::{Cpu, SMALL};
use crate::error::{Result, ensure_len};
use crate::index::RADIX_COUNTS;
use crate::memory::Access;

crate::layout! {
    struct Scratch(inputs, outputs, most) {
        /// Also the slots of the hash table.
        entries: [i64; inputs + outputs + 1],
        spare: [i64; most],
        /// The counts of the sort, and then the positions of the merge.
        words: [u32; most + RADIX_COUNTS],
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
    let Scratch { entries, .. } = Scratch::carve(scratch, inputs.len(), outputs.len(), most)?;
    out.starts.fill(0);
    if inputs.is_empty() || outputs.is_empty() {
        return out.finish(0);
    }
    let (anchors, cells) = if transposed { (inputs, outputs) } else { (outputs, inputs) };
    let same = window.taps.iter().all(|taps| taps.scale == 1) && inputs.is(outputs);
    let search = Search { anchors, cells, window, transposed, same, row_bits: bits_for(most) };
    let bounds = search.bounds(cpu)?;
    let count = if !SMALL
        && !transposed
        && let Some(lattice) = Lattice::new(&bounds, most)
    {
        lattice.search([inputs, outputs], window, scratch, &mut out)?
    } else if let Some(packing) = Packing::new(&bounds, window, search.row_bits) {
        let scratch_of_merge = Scratch::carve(scratch, inputs.len(), outputs.len(), most)?;
        let (count, in_order) = search.merge(cpu, &packing, scratch_of_merge, &mut out)?;
        out.ensure_room(count)?;
        arrange(cpu, [outputs.len(), search.searched()], in_order, scratch, &mut out)?;
        count
    } else {
        search.look_up(bytemuck::must_cast_slice_mut(entries), &mut out)?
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
    /// The box that holds every cell, every scaled anchor and every tap.
    #[inline(never)]
    fn bounds(&self, cpu: Cpu<'_>) -> Result<Bounds> {
        let bounds = self.cells.bounds(cpu)?;
        let mut reached = if self.same { bounds } else { self.anchors.bounds(cpu)? };
        for ((low, high), taps) in reached.iter_mut().skip(1).zip(self.window.taps) {
            *low = *low * i64::from(taps.scale) + taps.shift(0).min(0);
            *high = *high * i64::from(taps.scale) + taps.last().max(0);
        }
        Ok(enclose(bounds, reached))
    }

    /// How many offsets need a search. Any others are the centre and the mirror images of those.
    fn searched(&self) -> usize {
        let volume = self.window.volume();
        if self.same && self.window.is_mirrored() { volume / 2 } else { volume }
    }

    /// Writes every start, and the pairs of the offsets that need a search. Returns the number of
    /// all pairs, even past the capacity, and whether their output rows ascend.
    #[inline(never)]
    fn merge(
        &self,
        cpu: Cpu<'_>,
        packing: &Packing,
        Scratch { entries, spare, words }: Scratch<'_>,
        out: &mut Pairs<'_>,
    ) -> Result<(usize, bool)> {
        let (window, row_bits) = (self.window, self.row_bits);
        let mut sorted = |coords: Coords<'_>, scales, entries: &mut [i64]| {
            packing.pack(cpu, coords, scales, entries)?;
            sort(cpu, entries, row_bits, spare, words)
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

        let (volume, searched) = (window.volume(), self.searched());
        let line = window.fastest_first().next().map_or(1, |(_, taps)| taps.size as usize);
        let distance = |offset: usize| packing.distance(window.offset(offset));
        let mut merge = Merge::new(cpu, cells, anchors, row_bits, spare, words);
        let (mut count, mut line_end) = (0usize, 0);
        for offset in 0..volume {
            if offset < searched {
                if offset == line_end {
                    line_end = searched.min(offset + line);
                    merge.find(Line { first: distance(offset), last: distance(line_end - 1) })?;
                }
                let columns = match self.transposed {
                    true => [&mut *out.outputs, &mut *out.inputs],
                    false => [&mut *out.inputs, &mut *out.outputs],
                };
                count = merge.take(distance(offset), columns, count)?;
            } else if offset == searched {
                count = count.saturating_add(cells.len());
            } else {
                let mirror = out.starts.at(volume - 1 - offset..=volume - offset)?;
                count = count.saturating_add((mirror.at(1)? - mirror.at(0)?) as usize);
            }
            *out.starts.at_mut(offset + 1)? = count.try_into().unwrap_or(u32::MAX);
        }
        Ok((count, if self.transposed { cells_in_order } else { anchors_in_order }))
    }

    /// Finds the pairs between any coordinates, and counts them even past the capacity.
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
