//! The inner loops of the search: merging sorted anchors with sorted cells, without branching on
//! the data.

use crate::cpu::Cpu;
use pulp::{Simd, WithSimd};

/// What the first and the last tap of a line add to a packed anchor.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub first: i64,
    pub last: i64,
}

/// The anchors that have a cell somewhere on one line of taps. Entries end in their row number.
pub(super) struct Hits<'a> {
    cells: &'a [i64],
    /// The bits of an entry that hold its row.
    rows: i64,
    anchors: &'a mut [i64],
    /// For each of those anchors, the first cell that no tap has passed.
    positions: &'a mut [u32],
    len: usize,
}

impl<'a> Hits<'a> {
    /// `anchors` and `positions` have room for every anchor.
    pub fn new(
        cells: &'a [i64],
        row_bits: u32,
        anchors: &'a mut [i64],
        positions: &'a mut [u32],
    ) -> Self {
        Self { cells, rows: (1 << row_bits) - 1, anchors, positions, len: 0 }
    }

    /// Starts on another line.
    #[inline(never)]
    pub fn find(&mut self, cpu: Cpu<'_>, anchors: &[i64], line: Line) {
        cpu.dispatch(Find { hits: self, anchors, line });
    }

    /// Takes `N` anchors at a time, and counts for each the cells that lie before it.
    #[inline(always)]
    fn find_by<const N: usize>(&mut self, anchors: &[i64], line: Line) {
        let (cells, rows) = (self.cells, self.rows);
        let room = self.anchors.len().min(self.positions.len());
        let (Some(kept), Some(positions)) =
            (self.anchors.get_mut(..room), self.positions.get_mut(..room))
        else {
            return;
        };
        let (mut passed, mut len) = (0, 0);
        let (blocks, rest) = anchors.as_chunks::<N>();
        let mut tail = [rest.last().copied().unwrap_or(0); N];
        tail.iter_mut().zip(rest).for_each(|(to, &from)| *to = from);
        for index in 0..anchors.len().div_ceil(N) {
            let (block, live) = blocks.get(index).map_or((&tail, rest.len()), |block| (block, N));
            let mut wanted = [0; N];
            for (wanted, anchor) in wanted.iter_mut().zip(block) {
                *wanted = (anchor & !rows) + line.first;
            }
            let mut before = [passed as i64; N];
            while let Some(&cell) = cells.get(passed).filter(|&&cell| cell < wanted[N - 1]) {
                for (before, &wanted) in before.iter_mut().zip(&wanted) {
                    *before += i64::from(cell < wanted);
                }
                passed += 1;
            }
            for (&anchor, &position) in block.iter().zip(&before).take(live) {
                let Some(&cell) = cells.get(position as usize) else { break };
                let (Some(a), Some(b)) = (kept.get_mut(len), positions.get_mut(len)) else { break };
                (*a, *b) = (anchor, position as u32);
                len += usize::from(cell <= (anchor | rows) + line.last);
            }
        }
        self.len = len;
    }

    /// Appends the pairs of the line's next tap to two columns that hold `count` pairs, and returns
    /// the new count. Pairs past the columns' end are only counted.
    #[inline(never)]
    pub fn take(
        &mut self,
        distance: i64,
        cell_rows: &mut [u32],
        anchor_rows: &mut [u32],
        mut count: usize,
    ) -> usize {
        let (cells, rows) = (self.cells, self.rows);
        let hits = self.anchors.iter().zip(self.positions.iter_mut()).take(self.len);
        for (&anchor, position) in hits {
            let wanted = (anchor & !rows) + distance;
            let mut at = *position as usize;
            let cell = loop {
                // Only a dilated kernel has cells between its taps.
                match cells.get(at).copied().unwrap_or(i64::MAX) {
                    cell if cell >= wanted => break cell,
                    _ => at += 1,
                }
            };
            let (row, found) = (cell - wanted, cell - wanted <= rows);
            if let (Some(a), Some(b)) = (cell_rows.get_mut(count), anchor_rows.get_mut(count)) {
                (*a, *b) = (row as u32, (anchor & rows) as u32);
            }
            count = count.wrapping_add(found.into());
            *position = at as u32 + u32::from(found);
        }
        count
    }
}

struct Find<'a, 'h> {
    hits: &'a mut Hits<'h>,
    anchors: &'a [i64],
    line: Line,
}

impl WithSimd for Find<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if const { S::F32_LANES == 1 } {
            self.hits.find_by::<1>(self.anchors, self.line);
        } else {
            self.hits.find_by::<16>(self.anchors, self.line);
        }
    }
}
