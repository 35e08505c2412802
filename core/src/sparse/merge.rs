//! Merging sorted anchors with sorted cells, without branching on the data.

use super::pairs::{Columns, front};
use super::{PARTS, shares, threaded};
use crate::cpu::{Cpu, SMALL};
use crate::error::Result;
use crate::index::set_bits;
use crate::memory::Access;
use pulp::{Simd, WithSimd};

/// What the first and the last tap of a line add to a packed anchor.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub first: i64,
    pub last: i64,
}

/// A merge, of which each worker takes a run of the anchors. Entries end in their row number.
pub(super) struct Merge<'a> {
    cpu: Cpu<'a>,
    parts: heapless::Vec<Hits<'a>, PARTS>,
}

impl<'a> Merge<'a> {
    /// `kept` and `positions` have room for every anchor.
    pub fn new(
        cpu: Cpu<'a>,
        cells: &'a [i64],
        anchors: &'a [i64],
        row_bits: u32,
        kept: &'a mut [i64],
        positions: &'a mut [u32],
    ) -> Self {
        let (mut parts, rows) = (heapless::Vec::new(), (1 << row_bits) - 1);
        let each = anchors.len().div_ceil(shares(cpu, anchors.len()).max(1)).max(1);
        let rooms = kept.chunks_mut(each).zip(positions.chunks_mut(each));
        for (all, (anchors, positions)) in anchors.chunks(each).zip(rooms) {
            // There are no more shares than parts.
            let _ = parts.push(Hits { cells, rows, all, anchors, positions, len: 0, taken: 0 });
        }
        Self { cpu, parts }
    }

    /// Starts on another line.
    #[inline(never)]
    pub fn find(&mut self, line: Line) -> Result {
        let serial = self.cpu.serial();
        threaded(self.cpu).each(&mut self.parts, |hits| {
            serial.dispatch(Find { hits, line });
            Ok(())
        })
    }

    /// Appends the pairs of the line's next tap to columns of cells and anchors that hold `count`
    /// pairs, and returns the new count. Pairs past the columns' end are only counted.
    pub fn take(&mut self, distance: i64, [a, b]: Columns<'_>, count: usize) -> Result<usize> {
        let (serial, most) = (self.cpu.serial(), self.parts.iter().map(|hits| hits.len).sum());
        let range = count..count.saturating_add(most);
        let room = a.get_mut(range.clone()).zip(b.get_mut(range));
        let Some((a, b)) = room.filter(|_| !SMALL && self.parts.len() > 1) else {
            let take = |count, hits: &mut Hits<'_>| hits.take(serial, distance, [a, b], count);
            return Ok(self.parts.iter_mut().fold(count, take));
        };
        // Each worker writes as if those before it had a pair for every hit. Then the gaps close.
        let mut rest = [&mut *a, &mut *b];
        let parts =
            self.parts.iter_mut().map_while(|hits| Some((front(&mut rest, hits.len)?, hits)));
        self.cpu.each(parts, |(columns, hits)| {
            hits.taken = hits.take(serial, distance, columns, 0);
            Ok(())
        })?;
        let parts = &self.parts;
        self.cpu.each([a, b], |column| {
            let (mut to, mut from) = (0, 0);
            for hits in parts {
                if from > to {
                    column.at_mut(to..from + hits.taken)?.copy_within(from - to.., 0);
                }
                (to, from) = (to + hits.taken, from + hits.len);
            }
            Ok(())
        })?;
        Ok(parts.iter().fold(count, |count, hits| count + hits.taken))
    }
}

/// Those of some anchors that have a cell somewhere on one line of taps.
struct Hits<'a> {
    cells: &'a [i64],
    /// The bits of an entry that hold its row.
    rows: i64,
    all: &'a [i64],
    /// The `len` that hit.
    anchors: &'a mut [i64],
    /// For each of those, the first cell that no tap has passed.
    positions: &'a mut [u32],
    len: usize,
    /// How many had a cell at the last tap.
    taken: usize,
}

impl Hits<'_> {
    /// Takes `N` anchors at a time, and counts for each the cells that lie before it.
    #[inline(always)]
    fn find_by<const N: usize>(&mut self, line: Line) {
        let (cells, rows, anchors) = (self.cells, self.rows, self.all);
        let room = self.anchors.len().min(self.positions.len());
        let (Some(kept), Some(positions)) =
            (self.anchors.get_mut(..room), self.positions.get_mut(..room))
        else {
            return;
        };
        let least = anchors.first().map_or(0, |anchor| (anchor & !rows) + line.first);
        let (mut passed, mut len) = (cells.partition_point(|&cell| cell < least), 0);
        let (blocks, rest) = anchors.as_chunks::<N>();
        let mut tail = [rest.last().copied().unwrap_or(0); N];
        tail.iter_mut().zip(rest).for_each(|(to, &from)| *to = from);
        for index in 0..anchors.len().div_ceil(N) {
            let (block, live) = blocks.get(index).map_or((&tail, rest.len()), |block| (block, N));
            let mut wanted = [0; N];
            for (wanted, anchor) in wanted.iter_mut().zip(block) {
                *wanted = (anchor & !rows) + line.first;
            }
            // Hidden, or the last lane is taken out of the vectors as always true.
            let last = core::hint::black_box(wanted[N - 1]);
            let mut before = [passed as i64; N];
            while let Some(&cell) = cells.get(passed).filter(|&&cell| cell < last) {
                for (before, &wanted) in before.iter_mut().zip(&wanted) {
                    *before += i64::from(cell < wanted);
                }
                passed += 1;
            }
            // A mask keeps the loads apart from the stores whose addresses depend on them.
            let mut hit = 0u32;
            for (&anchor, &position) in block.iter().zip(&before).rev() {
                let cell = cells.get(position as usize).copied().unwrap_or(i64::MAX);
                hit = hit << 1 | u32::from(cell <= (anchor | rows) + line.last);
            }
            for lane in set_bits(u64::from(hit) & ((1 << live) - 1)) {
                let (Some(a), Some(b)) = (kept.get_mut(len), positions.get_mut(len)) else { break };
                (*a, *b) = (block[lane % N], before[lane % N] as u32);
                len += 1;
            }
        }
        self.len = len;
    }

    /// As [`Merge::take`].
    #[inline(never)]
    fn take(&mut self, cpu: Cpu<'_>, distance: i64, columns: Columns<'_>, count: usize) -> usize {
        cpu.vectorize(
            #[inline(always)]
            || self.take_here(distance, columns, count),
        )
    }

    #[inline(always)]
    fn take_here(
        &mut self,
        distance: i64,
        [cell_rows, anchor_rows]: Columns<'_>,
        mut count: usize,
    ) -> usize {
        let (cells, rows) = (self.cells, self.rows);
        let room = cell_rows.len().min(anchor_rows.len());
        let (Some(anchors), Some(cell_rows), Some(anchor_rows)) =
            (self.anchors.get(..self.len), cell_rows.get_mut(..room), anchor_rows.get_mut(..room))
        else {
            return count;
        };
        for (&anchor, position) in anchors.iter().zip(self.positions.iter_mut()) {
            let (wanted, mut at) = ((anchor & !rows) + distance, *position);
            let past = |at: u32| cells.get(at as usize).map_or(i64::MAX, |cell| cell - wanted);
            let mut beyond = past(at);
            // Only a dilated kernel has cells between its taps.
            while beyond < 0 {
                core::hint::cold_path();
                at += 1;
                beyond = past(at);
            }
            let found = beyond <= rows;
            *position = at + u32::from(found);
            if let (Some(a), Some(b)) = (cell_rows.get_mut(count), anchor_rows.get_mut(count)) {
                (*a, *b) = (beyond as u32, (anchor & rows) as u32);
            }
            count = count.wrapping_add(found.into());
        }
        count
    }
}

struct Find<'a, 'h> {
    hits: &'a mut Hits<'h>,
    line: Line,
}

impl WithSimd for Find<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if const { S::F32_LANES == 1 } {
            self.hits.find_by::<1>(self.line);
        } else {
            self.hits.find_by::<16>(self.line);
        }
    }
}
