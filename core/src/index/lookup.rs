//! Reading a table at many scattered places.

use crate::cpu::{Cpu, SCATTERED, SMALL};
use crate::error::{Result, ensure_len};
use crate::memory::{Access, prefetch};

/// An entry is asked for this many places before it is read.
const AHEAD: usize = 32;

/// Sets `out[i]` to `table[places[i]]`.
pub(crate) fn look_up(cpu: Cpu<'_>, table: &[u32], places: &[u32], out: &mut [u32]) -> Result {
    ensure_len("looked up entries", places.len(), out.len())?;
    cpu.split_ids(out, |first, out| {
        let places = places.at(first..)?;
        for (at, (out, &place)) in out.iter_mut().zip(places).enumerate() {
            places.get(at + AHEAD).into_iter().for_each(|&later| prefetch(table, later as usize));
            *out = *table.at(place as usize)?;
        }
        Ok(())
    })
}

/// Replaces each of `places` by that entry of `table`.
pub(crate) fn look_up_in_place(cpu: Cpu<'_>, table: &[u32], places: &mut [u32]) -> Result {
    cpu.split_ids(places, |_, places| {
        for at in 0..places.len() {
            places.get(at + AHEAD).into_iter().for_each(|&later| prefetch(table, later as usize));
            let place = places.at_mut(at)?;
            *place = *table.at(*place as usize)?;
        }
        Ok(())
    })
}

impl Cpu<'_> {
    /// Splits ids that each take a scattered read. A microcontroller has no wait to share.
    #[inline(always)]
    pub(crate) fn split_ids(
        self,
        ids: &mut [u32],
        work: impl Fn(usize, &mut [u32]) -> Result + Sync,
    ) -> Result {
        if SMALL {
            return work(0, ids);
        }
        self.split_rows(ids, 1, ids.len().saturating_mul(SCATTERED), work)
    }
}
