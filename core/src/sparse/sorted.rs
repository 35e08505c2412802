//! Sorting packed rows.

use super::coords::DUPLICATE;
use super::{PARTS, shares, threaded};
use crate::cpu::Cpu;
use crate::error::{Place, Result};
use crate::index::{RADIX_COUNTS, heap_sort, radix_sort, set_bits};
use crate::memory::{Access, copy};

/// The entries by which the range of the keys is cut into equal shares.
const SAMPLE: usize = 1024;

/// Sorts packed rows, which must be distinct. Returns whether they were in order already.
/// Each worker needs [`RADIX_COUNTS`] of `counts`.
pub(super) fn sort(
    cpu: Cpu<'_>,
    entries: &mut [i64],
    row_bits: u32,
    spare: &mut [i64],
    counts: &mut [u32],
) -> Result<bool> {
    let rows = (1 << row_bits) - 1;
    if ascend(cpu, entries, rows) {
        return Ok(true);
    }
    match shares(cpu, entries.len()).min(counts.len() / RADIX_COUNTS) {
        workers @ 2.. => sort_shares(cpu, workers, entries, rows, spare, counts),
        _ => sort_distinct(cpu, entries, rows, spare, counts),
    }
    .map(|()| false)
}

/// Whether the entries strictly ascend, apart from the bits of `rows`.
fn ascend(cpu: Cpu<'_>, entries: &[i64], rows: i64) -> bool {
    const RUN: usize = 1024;
    // Runs without an early exit vectorise, and unsorted entries still fail in the first.
    let mut runs = entries.chunks(RUN).zip(entries.get(1..).unwrap_or_default().chunks(RUN));
    runs.all(|(entries, next)| {
        cpu.vectorize(
            #[inline(always)]
            || entries.iter().zip(next).fold(true, |all, (a, &b)| all & (a | rows < b)),
        )
    })
}

fn sort_distinct(
    cpu: Cpu<'_>,
    entries: &mut [i64],
    rows: i64,
    spare: &mut [i64],
    counts: &mut [u32],
) -> Result {
    radix_sort(entries, spare, counts, |&entry| (entry & !rows) as u64)?;
    if ascend(cpu, entries, rows) {
        return Ok(());
    }
    let twice = entries.iter().zip(entries.iter().skip(1)).find(|&(a, &b)| a | rows >= b);
    Err(DUPLICATE.at(Place::Row(twice.map_or(0, |(_, &entry)| (entry & rows) as usize))))
}

/// Each worker picks out the entries in its own range of keys, and sorts those.
#[inline(never)]
fn sort_shares(
    cpu: Cpu<'_>,
    workers: usize,
    entries: &mut [i64],
    rows: i64,
    spare: &mut [i64],
    counts: &mut [u32],
) -> Result {
    let (cpu, serial) = (threaded(cpu), cpu.serial());
    let (sample, step) = (spare.at_mut(..SAMPLE)?, entries.len() / SAMPLE);
    for (at, key) in sample.iter_mut().enumerate() {
        *key = entries.at(at * step)? & !rows;
    }
    heap_sort(sample, i64::lt);
    let bound = |share: usize| match share {
        0 => 0,
        _ => sample.get(share * SAMPLE / workers.max(1)).copied().unwrap_or(i64::MAX),
    };
    let mut shares: [_; PARTS] = core::array::from_fn(|share| (bound(share)..bound(share + 1), 0));
    let shares = shares.at_mut(..workers)?;
    let all = &*entries;
    cpu.each(&mut *shares, |(keys, len)| {
        *len = serial.vectorize(
            #[inline(always)]
            || all.iter().filter(|&&entry| (keys.start <= entry) & (entry < keys.end)).count(),
        );
        Ok(())
    })?;

    let mut rest = &mut *spare;
    let parts = shares.iter().map_while(|(keys, len)| Some((keys, rest.split_off_mut(..*len)?)));
    cpu.each(parts, |(keys, own)| {
        let mut count = 0;
        // Masks keep the loads apart from the stores whose addresses depend on them.
        for run in all.chunks(64) {
            let mask = serial.vectorize(
                #[inline(always)]
                || {
                    let inside = |entry: i64| u64::from((keys.start <= entry) & (entry < keys.end));
                    run.iter().enumerate().fold(0, |mask, (at, &entry)| mask | inside(entry) << at)
                },
            );
            for at in set_bits(mask) {
                *own.at_mut(count)? = *run.at(at)?;
                count += 1;
            }
        }
        Ok(())
    })?;

    let (mut picked, mut sorted) = (spare, entries);
    let parts = shares.iter().zip(counts.chunks_exact_mut(RADIX_COUNTS)).map_while(
        |(&(_, len), counts)| {
            Some((picked.split_off_mut(..len)?, sorted.split_off_mut(..len)?, counts))
        },
    );
    cpu.each(parts, |(picked, sorted, counts)| {
        sort_distinct(serial, picked, rows, sorted, counts)?;
        copy(sorted, picked)
    })
}
