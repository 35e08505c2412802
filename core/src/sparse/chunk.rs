//! Entering a few rows at a time in the table of those seen so far.

use super::coords::{MAX_AXES, NO_ROW, hash};
use super::unique::Voxels;
use crate::cpu::{Cpu, SMALL};
use crate::error::Result;
use crate::index::{Table, set_bits};
use crate::memory::Access;

/// Rows that are prepared at once, a column at a time, so that the arithmetic vectorises.
pub(super) const CHUNK: usize = 64;

/// Up to [`CHUNK`] rows, by column.
pub(super) type Columns = [[i32; CHUNK]; MAX_AXES + 1];

/// The `len` input rows from `first` on.
pub(super) struct Chunk<'a> {
    pub columns: &'a Columns,
    pub first: usize,
    pub len: usize,
    /// A bit for each that has no voxel.
    pub dropped: u64,
}

impl Chunk<'_> {
    /// Adds the rows to the `count` known so far. Returns whether there was room.
    #[inline(never)]
    pub fn insert<const W: usize>(
        &self,
        cpu: Cpu<'_>,
        table: &mut Table<'_>,
        count: &mut usize,
        out: &mut Voxels<'_>,
    ) -> Result<bool> {
        let columns = self.columns;
        let row = |index: usize| -> [i32; W] {
            core::array::from_fn(|at| columns[at.min(MAX_AXES)][index % CHUNK])
        };
        let mut hashes = [0; CHUNK];
        cpu.vectorize(
            #[inline(always)]
            || hashes.iter_mut().enumerate().for_each(|(index, out)| *out = hash(&row(index))),
        );
        let (coords, mut next) = (out.coords.as_chunks_mut::<W>().0, *count as u32);
        // Most points of a dense cloud fall in a voxel that is known, and at its first slot.
        let mut numbers = [0; CHUNK];
        numbers.iter_mut().zip(&hashes).for_each(|(number, &hash)| *number = table.likeliest(hash));
        let stored = coords.at(..next as usize)?;
        let [known, repeats] = match SMALL {
            true => [0; 2],
            false => cpu.vectorize(
                #[inline(always)]
                || [matches(stored, &numbers, columns), repeats::<W>(columns)],
            ),
        };
        let live = u64::MAX.wrapping_shr((CHUNK - self.len) as u32);
        set_bits(self.dropped).for_each(|index| numbers[index % CHUNK] = NO_ROW);
        let (open, repeats) = (live & !known & !self.dropped, repeats & !(self.dropped << 1));
        for index in set_bits(open & !repeats) {
            let index = index % CHUNK;
            let row = row(index);
            let same = |other: u32| {
                let stored = coords.get(other as usize);
                stored.is_some_and(|stored| {
                    (0..W).fold(0, |bits, at| bits | (stored[at] ^ row[at])) == 0
                })
            };
            numbers[index] = table.find_or_insert(hashes[index], next, same)?;
            if numbers[index] == next {
                let Some(new) = coords.get_mut(next as usize) else { return Ok(false) };
                *new = row;
                if let Some(first) = out.unique_index.get_mut(next as usize) {
                    *first = (self.first + index) as u32;
                }
                next += 1;
            }
        }
        for index in set_bits(open & repeats) {
            numbers[index % CHUNK] = numbers[index.wrapping_sub(1) % CHUNK];
        }
        let inverse = out.inverse_map.get_mut(self.first..).unwrap_or_default();
        inverse.iter_mut().zip(&numbers).for_each(|(out, &number)| *out = number);
        *count = next as usize;
        Ok(true)
    }
}

/// A bit for each row of `columns` that equals the one before it, as many in a depth image do.
#[inline(always)]
fn repeats<const W: usize>(columns: &Columns) -> u64 {
    let mut bits = [0u32; 2];
    // The halves overlap by a row, so that both are whole vectors.
    for (bits, first) in bits.iter_mut().zip([0, HALF - 1]) {
        for lane in 0..HALF {
            let mut same = true;
            for at in 0..W {
                let column = &columns[at.min(MAX_AXES)];
                same &= column[(first + lane) % CHUNK] == column[(first + lane + 1) % CHUNK];
            }
            *bits |= u32::from(same) << lane;
        }
    }
    u64::from(bits[0]) << 1 | u64::from(bits[1]) << HALF
}

/// A bit for each row of `columns` that equals the stored row of its number.
#[inline(always)]
fn matches<const W: usize>(stored: &[[i32; W]], numbers: &[u32; CHUNK], columns: &Columns) -> u64 {
    // Not a loop, since the compiler vectorises a half well only if it knows where that lies.
    let low = half_matches::<W, 0>(stored, numbers, columns);
    u64::from(low) | u64::from(half_matches::<W, HALF>(stored, numbers, columns)) << HALF
}

const HALF: usize = CHUNK / 2;

#[inline(always)]
fn half_matches<const W: usize, const FIRST: usize>(
    stored: &[[i32; W]],
    numbers: &[u32; CHUNK],
    columns: &Columns,
) -> u32 {
    let Some(last) = stored.len().checked_sub(1) else { return 0 };
    let (mut rows, mut bits) = ([[0; W]; HALF], 0);
    for lane in 0..HALF {
        rows[lane] = stored[(numbers[FIRST + lane] as usize).min(last)];
    }
    for lane in 0..HALF {
        let mut same = numbers[FIRST + lane] <= last as u32;
        for column in 0..W {
            same &= rows[lane][column] == columns[column][FIRST + lane];
        }
        bits |= u32::from(same) << lane;
    }
    bits
}
