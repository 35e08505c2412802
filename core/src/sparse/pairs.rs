//! Kernel maps: for each offset, the input rows and the output rows that it joins.

use super::coords::NO_ROW;
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure_len};
use crate::index::Groups;
use crate::index::set_bits;
use crate::memory::{Access, copy};
use core::mem::replace;

/// Pairs of rows, grouped by offset and packed with no gaps. Within an offset the output rows
/// strictly ascend.
///
/// ```
/// use graflow_core::sparse::KernelMap;
///
/// let map = KernelMap { starts: &[0, 1, 3], inputs: &[0, 0, 1], outputs: &[1, 0, 1] };
/// assert_eq!(map.offset(1)?, (&[0, 1][..], &[0, 1][..]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelMap<'a> {
    /// Where each offset's pairs begin, and then the number of pairs.
    pub starts: &'a [u32],
    /// The input row of each pair.
    pub inputs: &'a [u32],
    /// The output row of each pair.
    pub outputs: &'a [u32],
}

impl<'a> KernelMap<'a> {
    /// The number of offsets.
    #[inline]
    pub const fn volume(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The input rows and the output rows of one offset.
    #[inline]
    pub fn offset(&self, index: usize) -> Result<(&'a [u32], &'a [u32])> {
        let column = |items| Groups { starts: self.starts, items }.get(index);
        Ok((column(self.inputs)?, column(self.outputs)?))
    }
}

/// Room for a [`KernelMap`].
#[derive(Debug)]
pub struct Pairs<'a> {
    /// One entry more than there are offsets.
    pub starts: &'a mut [u32],
    /// Its length is the capacity in pairs.
    pub inputs: &'a mut [u32],
    /// As long as `inputs`.
    pub outputs: &'a mut [u32],
}

impl<'a> Pairs<'a> {
    pub(super) fn check(&self, volume: usize) -> Result {
        ensure_len("starts of a kernel map", volume + 1, self.starts.len())?;
        ensure_len("output rows of a kernel map", self.inputs.len(), self.outputs.len())
    }

    pub(super) fn ensure_room(&self, count: usize) -> Result {
        let capacity = self.inputs.len().min(u32::MAX as usize);
        if count <= capacity { Ok(()) } else { Err(Error::capacity("pairs", count, capacity)) }
    }

    /// The map, if its `count` pairs had room.
    pub(super) fn finish(self, count: usize) -> Result<KernelMap<'a>> {
        self.ensure_room(count)?;
        let Self { starts, inputs, outputs } = self;
        Ok(KernelMap { starts, inputs: inputs.at(..count)?, outputs: outputs.at(..count)? })
    }
}

crate::layout! {
    /// Puts the pairs of an offset in order. Their output rows are distinct, so a table with a
    /// slot for each row sorts them.
    pub(super) struct Ordering(rows) {
        slots: [[u32; BLOCK]; rows.div_ceil(BLOCK)],
    }
}

/// Slots that are tested at once.
const BLOCK: usize = 64;

impl<'a> Ordering<'a> {
    pub(super) fn new(memory: &'a mut [u8], rows: usize) -> Result<Self> {
        let ordering = Self::carve(memory, rows)?;
        ordering.slots.as_flattened_mut().fill(NO_ROW);
        Ok(ordering)
    }

    /// Takes in the pairs of one offset.
    #[inline(never)]
    pub(super) fn fill(&mut self, inputs: &[u32], outputs: &[u32]) -> Result {
        let slots = self.slots.as_flattened_mut();
        for (&input, &output) in inputs.iter().zip(outputs) {
            *slots.get_mut(output as usize).ok_or(MALFORMED)? = input;
        }
        Ok(())
    }

    /// Gives them back in order, into columns of the same length.
    #[inline(never)]
    pub(super) fn empty(
        &mut self,
        cpu: Cpu<'_>,
        inputs: &mut [u32],
        outputs: &mut [u32],
    ) -> Result {
        let slots = &mut *self.slots;
        let whole = cpu.vectorize(
            #[inline(always)]
            move || drain(slots, inputs, outputs),
        );
        if whole { Ok(()) } else { Err(MALFORMED) }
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
        let (outputs, inputs) = map.offset(index)?;
        let range = start as usize..start as usize + inputs.len();
        let to = (out.inputs.at_mut(range.clone())?, out.outputs.at_mut(range)?);
        if outputs.iter().is_sorted_by(|a, b| a < b) {
            copy(to.0, inputs).and(copy(to.1, outputs))?;
        } else {
            ordering.fill(inputs, outputs)?;
            ordering.empty(cpu, to.0, to.1)?;
        }
    }
    out.finish(count)
}
