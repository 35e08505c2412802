//! Blocks of bytes that come and go: each node's ports, name and definition.

use super::NONE;
use crate::error::Result;
use crate::memory::{Access, copy};
use core::cell::Cell;

/// The words in front of a block: its slot, or [`NONE`] once freed, and its length in bytes.
const HEADER: usize = 2;

/// One block for each slot. Blocks are appended, and slide to the front when the end is reached.
#[derive(Debug)]
pub(super) struct Store<'a> {
    words: &'a mut [u32],
    /// Where the header of each slot's block is.
    starts: &'a mut [u32],
    end: usize,
}

impl<'a> Store<'a> {
    /// Room for `slots` blocks of `bytes` in all. The extra quarter makes sliding rare even when
    /// the store is full, so that an edit takes constant time on average.
    pub const fn words(slots: usize, bytes: usize) -> usize {
        let live = slots.saturating_mul(HEADER + 1).saturating_add(bytes / 4);
        live.saturating_add(live / 4)
    }

    pub fn new(words: &'a mut [u32], starts: &'a mut [u32]) -> Self {
        starts.fill(NONE);
        Self { words, starts, end: 0 }
    }

    /// The block of a slot, which is empty if it has none.
    pub fn bytes(&self, slot: usize) -> Result<&[u8]> {
        match self.words.get(*self.starts.at(slot)? as usize..) {
            Some([_, len, rest @ ..]) => bytemuck::must_cast_slice(rest).at(..*len as usize),
            _ => Ok(&[]),
        }
    }

    /// `N` words of a slot's block, `offset` words in.
    #[inline]
    pub fn chunk<const N: usize>(&self, slot: usize, offset: usize) -> Option<&[u32; N]> {
        self.words.get(*self.starts.get(slot)? as usize..)?.get(HEADER + offset..)?.first_chunk()
    }

    /// As [`chunk`](Self::chunk), to change them.
    #[inline]
    pub fn chunk_mut<const N: usize>(
        &mut self,
        slot: usize,
        offset: usize,
    ) -> Option<&mut [u32; N]> {
        let block = self.words.get_mut(*self.starts.get(slot)? as usize..)?;
        block.get_mut(HEADER + offset..)?.first_chunk_mut()
    }

    /// Gives a slot a new block of `len` bytes, to be filled, in place of its old one.
    pub fn replace(&mut self, slot: usize, len: usize) -> Result<&mut [u8]> {
        let old = core::mem::replace(self.starts.at_mut(slot)?, NONE);
        if let Some(owner) = self.words.get_mut(old as usize) {
            *owner = NONE;
        }
        if len == 0 {
            return Ok(&mut []);
        }
        let size = HEADER + len.div_ceil(4);
        if self.end + size > self.words.len() {
            self.slide()?;
        }
        let block = self.words.at_mut(self.end..self.end + size)?;
        (*block.at_mut(0)?, *block.at_mut(1)?) = (slot as u32, len as u32);
        *self.starts.at_mut(slot)? = self.end as u32;
        self.end += size;
        bytemuck::must_cast_slice_mut(block.at_mut(HEADER..)?).at_mut(..len)
    }

    /// Makes a slot's block the concatenation of `parts`.
    pub fn put(&mut self, slot: usize, parts: &[&[u8]]) -> Result {
        let mut block = self.replace(slot, total(parts))?;
        parts
            .iter()
            .try_for_each(|part| copy(block.split_off_mut(..part.len()).unwrap_or_default(), part))
    }

    fn slide(&mut self) -> Result {
        let words = Cell::from_mut(self.words.at_mut(..self.end)?).as_slice_of_cells();
        let (mut from, mut to) = (0, 0);
        while let Some(block @ [slot, len, ..]) = words.get(from..) {
            let size = HEADER + (len.get() as usize).div_ceil(4);
            if slot.get() != NONE {
                *self.starts.at_mut(slot.get() as usize)? = to as u32;
                words
                    .at(to..to + size)?
                    .iter()
                    .zip(block)
                    .for_each(|(to, from)| to.set(from.get()));
                to += size;
            }
            from += size;
        }
        self.end = to;
        Ok(())
    }
}

pub(super) fn total(parts: &[&[u8]]) -> usize {
    parts.iter().fold(0, |sum, part| part.len().saturating_add(sum))
}
