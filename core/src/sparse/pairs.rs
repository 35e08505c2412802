//! Kernel maps: for each offset, the input rows and the output rows that it joins.

use crate::error::{Error, Result, ensure_len};
use crate::index::Groups;
use crate::memory::Access;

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

/// The two columns of some pairs.
pub(super) type Columns<'a> = [&'a mut [u32]; 2];

/// Takes the first `len` pairs off.
pub(super) fn front<'a>([a, b]: &mut Columns<'a>, len: usize) -> Option<Columns<'a>> {
    Some([a.split_off_mut(..len)?, b.split_off_mut(..len)?])
}

/// Takes the last `len` pairs off.
pub(super) fn back<'a>([a, b]: &mut Columns<'a>, len: usize) -> Option<Columns<'a>> {
    let first = a.len().checked_sub(len)?;
    Some([a.split_off_mut(first..)?, b.split_off_mut(first..)?])
}
