//! Putting the pairs of each offset in the order of their output rows.

use super::coords::NO_ROW;
use super::pairs::{Columns, KernelMap, Pairs, back, front};
use super::{shares, threaded};
use crate::cpu::Cpu;
use crate::error::{Error, Result};
use crate::index::set_bits;
use crate::memory::{Access, copy};
use core::mem::replace;
use core::ops::Range;

crate::layout! {
    /// Puts the pairs of an offset in order. Their output rows are distinct, so a table with a
    /// slot for each row sorts them.
    struct Ordering(rows) {
        slots: [[u32; BLOCK]; rows.div_ceil(BLOCK)],
    }
}

/// Slots that are tested at once.
const BLOCK: usize = 64;

impl<'a> Ordering<'a> {
    fn new(memory: &'a mut [u8], rows: usize) -> Result<Self> {
        let ordering = Self::carve(memory, rows)?;
        ordering.slots.as_flattened_mut().fill(NO_ROW);
        Ok(ordering)
    }

    /// Takes in the pairs of one offset.
    #[inline(never)]
    fn fill(&mut self, inputs: &[u32], outputs: &[u32]) -> Result {
        let slots = self.slots.as_flattened_mut();
        for (&input, &output) in inputs.iter().zip(outputs) {
            *slots.get_mut(output as usize).ok_or(MALFORMED)? = input;
        }
        Ok(())
    }

    /// Gives them back in order, into columns of the same length.
    #[inline(never)]
    fn empty(&mut self, cpu: Cpu<'_>, inputs: &mut [u32], outputs: &mut [u32]) -> Result {
        let slots = &mut *self.slots;
        let whole = cpu.vectorize(
            #[inline(always)]
            move || drain(slots, inputs, outputs),
        );
        if whole { Ok(()) } else { Err(MALFORMED) }
    }

    /// Writes the pairs of one offset with their sides swapped. `in_order` says that the inputs ascend.
    fn swap_sides(
        &mut self,
        cpu: Cpu<'_>,
        in_order: bool,
        [inputs, outputs]: [&[u32]; 2],
        [new_inputs, new_outputs]: Columns<'_>,
    ) -> Result {
        if in_order {
            return copy(new_inputs, outputs).and(copy(new_outputs, inputs));
        }
        self.fill(outputs, inputs)?;
        self.empty(cpu, new_inputs, new_outputs)
    }
}

const MALFORMED: Error = Error::invalid("an offset reaches a row twice, or one that is absent");

/// Empties the slots into two columns, and returns whether that filled them.
#[inline(always)]
fn drain(slots: &mut [[u32; BLOCK]], inputs: &mut [u32], outputs: &mut [u32]) -> bool {
    let (mut count, mut first) = (0, 0u32);
    let Some(outputs) = outputs.get_mut(..inputs.len()) else { return false };
    for block in slots {
        let (mut low, mut high) = (0u32, 0u32);
        for lane in 0..32 {
            low |= (block[lane] >> 31) << lane;
            high |= (block[lane + 32] >> 31) << lane;
        }
        for lane in set_bits(!(u64::from(low) | u64::from(high) << 32)) {
            let (Some(input), Some(output)) = (inputs.get_mut(count), outputs.get_mut(count))
            else {
                return false;
            };
            (*input, *output) = (replace(&mut block[lane % BLOCK], NO_ROW), first + lane as u32);
            count += 1;
        }
        first = first.wrapping_add(BLOCK as u32);
    }
    count == inputs.len()
}

/// Finishes a map onto `rows` rows, of which `starts` is complete and the first `found` offsets have
/// their pairs. Unless `in_order`, it sorts those. If the map has more offsets, they are the centre
/// and the mirror images of the first. Each worker needs an [`Ordering`] in `scratch`.
#[inline(never)]
pub(super) fn arrange(
    cpu: Cpu<'_>,
    [rows, found]: [usize; 2],
    in_order: bool,
    scratch: &mut [u8],
    Pairs { starts, inputs, outputs }: &mut Pairs<'_>,
) -> Result {
    let (starts, mirrored) = (&**starts, found + 1 < starts.len());
    let start = |offset: usize| starts.get(offset).map_or(0, |&start| start as usize);
    let count = start(starts.len().saturating_sub(1));
    let mut rest = [inputs.at_mut(..count)?, outputs.at_mut(..count)?];
    if mirrored {
        for column in &mut rest {
            let centre = column.at_mut(start(found)..start(found + 1))?;
            centre.iter_mut().zip(0..u32::MAX).for_each(|(slot, row)| *slot = row);
        }
    } else if in_order {
        return Ok(());
    }
    let rows_to_sort = if in_order { 0 } else { rows };
    let tables = scratch.chunks_exact_mut(Ordering::bytes(rows_to_sort).max(1));
    // Emptying a table costs about as much as an eighth of its rows would as pairs.
    let cost =
        |offset: usize| start(offset).saturating_add(offset.saturating_mul(rows_to_sort / 8));
    let (mut workers, mut end) = (shares(cpu, rows).min(tables.len()), 0);
    let parts = tables.map_while(|table| {
        let (first, left) = (end, cost(found) - cost(end));
        let goal = cost(first) + left.checked_div(workers)?;
        while end < found && cost(end) / 2 + cost(end + 1) / 2 <= goal {
            end += 1;
        }
        workers -= 1;
        let len = start(end) - start(first);
        let own = front(&mut rest, len)?;
        let images = back(&mut rest, if mirrored { len } else { 0 })?;
        Some((first..end, own, images, table))
    });
    let serial = cpu.serial();
    threaded(cpu).each(parts, |(offsets, mut own, mut images, table): (Range<usize>, _, _, _)| {
        let mut ordering = Ordering::new(table, rows_to_sort)?;
        for offset in offsets {
            let (len, broken) = (start(offset + 1) - start(offset), Error::internal("pairs"));
            let [inputs, outputs] = front(&mut own, len).ok_or(broken)?;
            if !in_order {
                ordering.fill(inputs, outputs)?;
                ordering.empty(serial, inputs, outputs)?;
            }
            if mirrored {
                let to = back(&mut images, len).ok_or(broken)?;
                ordering.swap_sides(serial, in_order, [inputs, outputs], to)?;
            }
        }
        Ok(())
    })
}

/// The scratch that [`transpose`] needs for a map with `input_rows` input rows.
pub const fn transpose_bytes(input_rows: usize) -> usize {
    Ordering::bytes(input_rows)
}

/// Swaps the two sides of a map that has `input_rows` input rows, keeping each pair's offset.
pub fn transpose<'o>(
    cpu: Cpu<'_>,
    map: KernelMap<'_>,
    input_rows: usize,
    scratch: &mut [u8],
    out: Pairs<'o>,
) -> Result<KernelMap<'o>> {
    let (mut ordering, count) = (Ordering::new(scratch, input_rows)?, map.inputs.len());
    out.check(map.volume())?;
    out.ensure_room(count)?;
    copy(out.starts, map.starts)?;
    for (index, &start) in map.starts.iter().enumerate().take(map.volume()) {
        let (inputs, outputs) = map.offset(index)?;
        let range = start as usize..start as usize + inputs.len();
        let to = [out.inputs.at_mut(range.clone())?, out.outputs.at_mut(range)?];
        ordering.swap_sides(
            cpu,
            inputs.iter().is_sorted_by(|a, b| a < b),
            [inputs, outputs],
            to,
        )?;
    }
    out.finish(count)
}
