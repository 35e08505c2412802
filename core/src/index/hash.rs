//! Open addressing over a slice of row numbers.

use crate::error::{Error, Result};

const EMPTY: u32 = u32::MAX;

/// Hashes a key. Regular keys, such as grid points or multiples of a power of two, spread well.
#[inline(always)]
pub fn hash_words(words: impl IntoIterator<Item = u32>) -> u32 {
    // In 32 bits, so that a loop over many keys vectorises.
    let mix = |state: u32| {
        let product = state.wrapping_mul(0x9E37_79B1);
        product ^ (product >> 15)
    };
    words.into_iter().fold(1, |state, word| mix(state ^ word)).wrapping_mul(0x85EB_CA6B)
}

/// Finds rows by key. The caller keeps the keys, in first-seen order or any other, and the table
/// holds only row numbers, so no result depends on the hash.
///
/// ```
/// use graflow_core::index::{Table, hash_words};
///
/// let ids = [70, 30, 70];
/// let mut slots = [0; Table::slots(3)];
/// let mut table = Table::new(&mut slots, ids.len())?;
/// let mut first = |row: u32| {
///     let id = ids[row as usize];
///     table.find_or_insert(hash_words([id]), row, |other| ids[other as usize] == id)
/// };
/// assert_eq!([first(0)?, first(1)?, first(2)?], [0, 1, 0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Table<'a> {
    slots: &'a mut [u32],
}

impl<'a> Table<'a> {
    /// The slots needed for up to `rows` rows.
    pub const fn slots(rows: usize) -> usize {
        rows.saturating_mul(2).saturating_add(1)
    }

    /// An empty table for up to `rows` rows. It clears only the slots that those need.
    pub fn new(slots: &'a mut [u32], rows: usize) -> Result<Self> {
        let (needed, available) = (Self::slots(rows), slots.len());
        let slots = slots.get_mut(..needed);
        let slots = slots.ok_or(Error::capacity("hash slots", needed, available))?;
        slots.fill(EMPTY);
        Ok(Self { slots })
    }

    /// The stored row with this hash for which `matches` holds.
    #[inline(always)]
    pub fn find(&self, hash: u32, matches: impl Fn(u32) -> bool) -> Option<u32> {
        let row = *self.slots.get(self.probe(hash, matches)?)?;
        (row != EMPTY).then_some(row)
    }

    /// The first row that [`find`](Self::find) would try, or `u32::MAX`. It takes no branch, so the
    /// cache misses of many keys overlap.
    #[inline(always)]
    pub fn likeliest(&self, hash: u32) -> u32 {
        self.slots.get(self.home(hash)).copied().unwrap_or(EMPTY)
    }

    /// As [`find`](Self::find), but stores and returns `row` if there is none.
    #[inline(always)]
    pub fn find_or_insert(
        &mut self,
        hash: u32,
        row: u32,
        matches: impl Fn(u32) -> bool,
    ) -> Result<u32> {
        let len = self.slots.len();
        let Some(slot) = self.probe(hash, matches).and_then(|at| self.slots.get_mut(at)) else {
            core::hint::cold_path();
            return Err(Error::capacity("hash slots", len + 1, len));
        };
        if *slot == EMPTY {
            *slot = row;
        }
        Ok(*slot)
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The slot that holds the key or is free for it.
    #[inline(always)]
    fn probe(&self, hash: u32, matches: impl Fn(u32) -> bool) -> Option<usize> {
        let len = self.slots.len();
        let mut at = self.home(hash);
        for _ in 0..len {
            let row = *self.slots.get(at)?;
            if row == EMPTY || matches(row) {
                return Some(at);
            }
            at = if at + 1 == len { 0 } else { at + 1 };
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn regular_keys_need_few_probes() {
        for step in [1u32, 1 << 8, 1 << 16, 1_000_003] {
            let rows = 20_000;
            let mut slots = vec![0; Table::slots(rows)];
            let mut table = Table::new(&mut slots, rows).unwrap();
            let collisions = Cell::new(0);
            for row in 0..rows as u32 {
                let found = table.find_or_insert(hash_words([row.wrapping_mul(step)]), row, |_| {
                    collisions.set(collisions.get() + 1);
                    false
                });
                assert_eq!(found, Ok(row));
            }
            assert!(collisions.get() < rows, "step {step}: {} collisions", collisions.get());
        }
    }
}
