//! A row of coordinates and a payload in one integer, which sorts as the row does.

use super::coords::{Coords, MAX_AXES, with_width};
use super::threaded;
use super::window::Window;
use crate::cpu::Cpu;
use crate::error::Result;
use crate::memory::Access;

/// Entries stay below `1 << BITS`, so that sums and signed comparisons are safe.
pub(super) const BITS: u32 = 60;

/// The bits that hold the numbers `0..count`.
pub(super) const fn bits_for(count: usize) -> u32 {
    usize::BITS - count.saturating_sub(1).leading_zeros()
}

/// Where one column lies in an entry.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Field {
    pub low: i64,
    pub shift: u32,
    pub bits: u32,
}

/// The payload is lowest, then come the axes in the order of a window's offsets, then the batch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Packing {
    pub fields: [Field; MAX_AXES + 1],
}

impl Packing {
    /// A packing for columns within `bounds`, if they fit.
    pub fn new(bounds: &[(i64, i64)], window: &Window, payload_bits: u32) -> Option<Self> {
        let (mut fields, mut shift) = ([Field::default(); MAX_AXES + 1], payload_bits);
        for column in columns(window) {
            let (low, high) = *bounds.get(column)?;
            let bits = i64::BITS - (high - low).leading_zeros();
            *fields.get_mut(column)? = Field { low, shift, bits };
            shift += bits;
        }
        (shift <= BITS).then_some(Self { fields })
    }

    /// What moving by `offset` along the spatial axes adds to an entry.
    pub fn distance(&self, offset: [i64; MAX_AXES]) -> i64 {
        let moves = self.fields.iter().skip(1).zip(offset);
        moves.fold(0, |sum, (field, by)| sum.wrapping_add(by << field.shift))
    }

    /// Packs each row, with its axes times `scales` and its number as the payload.
    #[inline(never)]
    pub fn pack(
        &self,
        cpu: Cpu<'_>,
        coords: Coords<'_>,
        scales: [i32; MAX_AXES],
        out: &mut [i64],
    ) -> Result {
        let [a, b, c, d] = scales;
        let (mut factors, mut base) = ([1, a, b, c, d].map(i64::from), 0i64);
        for (factor, field) in factors.iter_mut().zip(&self.fields) {
            *factor <<= field.shift;
            base = base.wrapping_sub(field.low << field.shift);
        }
        threaded(cpu).split_rows(out, 1, out.len().saturating_mul(2), |first, out| {
            with_width!(coords.width(), W => {
                let mut base = base.wrapping_add(first as i64);
                for (out, row) in out.iter_mut().zip(coords.values().as_chunks::<W>().0.at(first..)?) {
                    let terms = row.iter().zip(&factors).map(|(&v, &f)| f.wrapping_mul(v.into()));
                    *out = terms.fold(base, i64::wrapping_add);
                    base = base.wrapping_add(1);
                }
                Ok(())
            })
        })
    }

    /// Unpacks each entry into a row, with its axes times `scales`.
    #[inline(never)]
    pub fn unpack(
        &self,
        entries: &[i64],
        scales: [u32; MAX_AXES],
        width: usize,
        out: &mut [i32],
    ) -> Result {
        let [a, b, c, d] = scales;
        let scales = [1, a, b, c, d];
        with_width!(width, W => {
            for (row, &entry) in out.as_chunks_mut::<W>().0.iter_mut().zip(entries) {
                for ((out, field), &scale) in row.iter_mut().zip(&self.fields).zip(&scales) {
                    let above_low = (entry >> field.shift) & ((1 << field.bits) - 1);
                    *out = ((above_low + field.low) as i32).wrapping_mul(scale as i32);
                }
            }
            Ok(())
        })
    }
}

/// The columns of a row, from the one that matters least to its order.
pub(super) fn columns(window: &Window) -> impl Iterator<Item = usize> {
    window.fastest_first().map(|(axis, _)| axis + 1).chain([0])
}
