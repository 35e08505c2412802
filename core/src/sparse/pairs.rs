//! Kernel maps: for each offset, the input rows and the output rows that it joins.

use crate::error::{Error, Place, Result, ensure_len};
use crate::index::Groups;
use crate::memory::{Access, copy};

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

    /// Fails unless the map keeps its order and joins only rows that exist. A map that graflow
    /// built needs no check.
    pub fn check(&self, input_rows: usize, output_rows: usize) -> Result {
        for index in 0..self.volume() {
            let (inputs, outputs) = self.offset(index)?;
            if !outputs.is_sorted_by(|a, b| a < b) {
                let error = Error::invalid("the output rows of an offset must ascend");
                return Err(error.at(Place::Index(index)));
            }
            for (what, rows, limit) in
                [("input row", inputs, input_rows), ("output row", outputs, output_rows)]
            {
                if let Some(&row) = rows.iter().find(|&&row| row as usize >= limit) {
                    return Err(Error::out_of_range(what, row, limit).at(Place::Index(index)));
                }
            }
        }
        Ok(())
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
    /// Scratch for putting the pairs of an offset in order.
    pub(super) struct Ordering(rows) {
        inputs: [u32; rows],
        present: [u64; rows.div_ceil(64)],
    }
}

impl Ordering<'_> {
    /// Sorts pairs by output row. Those are distinct, so a bitmap of them is their order.
    #[inline(never)]
    pub(super) fn sort(&mut self, inputs: &mut [u32], outputs: &mut [u32]) -> Result {
        self.present.fill(0);
        for (&input, &output) in inputs.iter().zip(&*outputs) {
            let beyond = Error::out_of_range("output row", output, self.inputs.len());
            *self.inputs.get_mut(output as usize).ok_or(beyond)? = input;
            *self.present.at_mut(output as usize / 64)? |= 1 << (output % 64);
        }
        let mut slots = inputs.iter_mut().zip(outputs);
        for (&(mut bits), (word, by_row)) in
            self.present.iter().zip((0..).zip(self.inputs.chunks(64)))
        {
            while bits != 0 {
                let Some((input, output)) = slots.next() else { break };
                let bit = bits.trailing_zeros();
                (*input, *output) = (*by_row.at(bit as usize)?, word * 64 + bit);
                bits &= bits - 1;
            }
        }
        slots.next().map_or(Ok(()), |_| Err(Error::invalid("an offset reaches a row twice")))
    }
}

/// The scratch that [`transpose`] needs for a map with `input_rows` input rows.
pub const fn transpose_bytes(input_rows: usize) -> usize {
    Ordering::bytes(input_rows)
}

/// Swaps the two sides of a map that has `input_rows` input rows, keeping each pair's offset.
pub fn transpose<'o>(
    map: KernelMap<'_>,
    input_rows: usize,
    scratch: &mut [u8],
    out: Pairs<'o>,
) -> Result<KernelMap<'o>> {
    let (mut ordering, count) = (Ordering::carve(scratch, input_rows)?, map.inputs.len());
    out.check(map.volume())?;
    out.ensure_room(count)?;
    copy(out.starts, map.starts)?;
    copy(out.inputs.at_mut(..count)?, map.outputs)?;
    copy(out.outputs.at_mut(..count)?, map.inputs)?;
    for (index, &start) in map.starts.iter().enumerate().take(map.volume()) {
        let (rows, _) = map.offset(index)?;
        if !rows.is_sorted_by(|a, b| a < b) {
            let range = start as usize..start as usize + rows.len();
            ordering.sort(out.inputs.at_mut(range.clone())?, out.outputs.at_mut(range)?)?;
        }
    }
    out.finish(count)
}
