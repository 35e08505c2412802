//! The tiles for a processor with no SIMD, which has no cache either and pays for code in flash.

use super::tiling::Block;
use super::weights::{PANEL, Panel};

/// Rows and columns of a tile: 16 sums and their 8 operands fit a Cortex-M4F's registers.
const SIDE: usize = 4;

type Four = [f32; SIDE];

/// Up to four rows of a product.
struct Rows<'a> {
    /// Missing rows repeat the last, and are not stored.
    x: [&'a [f32]; SIDE],
    /// Where each starts in the output.
    starts: &'a [usize],
    accumulate: bool,
}

#[inline(never)]
pub(super) fn cover(block: &Block<'_>, out: &mut [f32]) -> Option<()> {
    let (mut sources, mut destinations) = (block.sources, block.destinations);
    while !sources.is_empty() {
        let (mut x, mut starts, count) = ([block.x; SIDE], [0; SIDE], sources.len().min(SIDE));
        for row in 0..SIDE {
            let at = row.min(count - 1);
            x[row] =
                block.x.get(*sources.get(at)? as usize * block.x_stride..)?.get(..block.depth)?;
            starts[row] = *destinations.get(at)? as usize * block.out_stride;
        }
        let rows = Rows { x, starts: starts.get(..count)?, accumulate: block.accumulate };
        let mut column = 0;
        while column < block.weights.outputs() {
            let width = block.weights.panel_width(column);
            let bias = block.bias.map_or(Some(&[0.0; 2 * PANEL][..]), |bias| bias.get(column..))?;
            let panel = block.weights.panel(block.first_input, column)?;
            rows.strip(&panel, bias.get(..width)?, out.get_mut(column..)?)?;
            column += width;
        }
        (sources, destinations) = (sources.get(count..)?, destinations.get(count..)?);
    }
    Some(())
}

impl Rows<'_> {
    /// Computes as many columns of a panel as `bias` has.
    #[inline(never)]
    fn strip(&self, panel: &Panel<'_>, bias: &[f32], out: &mut [f32]) -> Option<()> {
        let mut column = 0;
        if let (&[start], Some(bias)) = (self.starts, bias.as_chunks().0.first_chunk()) {
            self.one_row(panel, bias, out.get_mut(start..)?.as_chunks_mut().0.first_chunk_mut()?)?;
            column = PANEL;
        }
        while column < bias.len() {
            let out = out.get_mut(column..)?;
            // The last tile reaches back over columns that are done, and stores only the others.
            if let Some(last) = bias.len().checked_sub(SIDE) {
                let first = column.min(last);
                self.tile(panel, first, bias.get(first..)?.first_chunk()?, column - first, out)?;
                column += SIDE;
            } else {
                self.one_column(panel, column, bias[column], out)?;
                column += 1;
            }
        }
        Some(())
    }

    #[inline(never)]
    fn tile(
        &self,
        panel: &Panel<'_>,
        column: usize,
        bias: &Four,
        done: usize,
        out: &mut [f32],
    ) -> Option<()> {
        let [mut p, mut q, mut r, mut s] = [*bias; SIDE];
        self.each_input::<SIDE>(
            panel,
            column,
            #[inline(always)]
            |[a, b, c, d], weights| {
                (p, q) = (multiply_add(p, a, weights), multiply_add(q, b, weights));
                (r, s) = (multiply_add(r, c, weights), multiply_add(s, d, weights));
            },
        )?;
        if let (&[a, b, c, d], 0) = (self.starts, done) {
            let mut put = |start: usize, sums: Four| {
                let out = out.get_mut(start..)?.first_chunk_mut()?;
                *out = if self.accumulate { multiply_add(*out, 1.0, &sums) } else { sums };
                Some(())
            };
            return put(a, p)
                .and_then(|()| put(b, q))
                .and_then(|()| put(c, r))
                .and_then(|()| put(d, s));
        }
        self.store(&[p, q, r, s], done, out)
    }

    #[inline(never)]
    fn one_column(
        &self,
        panel: &Panel<'_>,
        column: usize,
        bias: f32,
        out: &mut [f32],
    ) -> Option<()> {
        let mut sums = [bias; SIDE];
        self.each_input::<1>(
            panel,
            column,
            #[inline(always)]
            |x, &[weight]| sums = multiply_add(sums, weight, &x),
        )?;
        let [p, q, r, s] = sums;
        self.store(&[[p; SIDE], [q; SIDE], [r; SIDE], [s; SIDE]], SIDE - 1, out)
    }

    #[inline(never)]
    fn one_row(&self, panel: &Panel<'_>, bias: &[Four; 4], out: &mut [Four; 4]) -> Option<()> {
        let [mut p, mut q, mut r, mut s] = *bias;
        self.each_input::<PANEL>(panel, 0, |[x, ..], weights| {
            if let [a, b, c, d] = weights.as_chunks().0 {
                (p, q) = (multiply_add(p, x, a), multiply_add(q, x, b));
                (r, s) = (multiply_add(r, x, c), multiply_add(s, x, d));
            }
        })?;
        for (out, sum) in out.as_flattened_mut().iter_mut().zip([p, q, r, s].as_flattened()) {
            *out = if self.accumulate { *out + sum } else { *sum };
        }
        Some(())
    }

    /// Calls `add` with each input of the four rows and its `C` weights from `column` on. A whole
    /// tile of a whole panel takes two inputs in a turn, to spread the cost of moving five pointers.
    #[inline(always)]
    fn each_input<const C: usize>(
        &self,
        &Panel { rows, stride, offset }: &Panel<'_>,
        column: usize,
        mut add: impl FnMut(Four, &[f32; C]),
    ) -> Option<()> {
        // Checked here, it drops out of the loop.
        let (first, [a, b, c, d]) = (offset + column, self.x);
        stride.checked_sub(first).filter(|&room| room >= C)?;
        let mut done = 0;
        if (C, stride) == (SIDE, PANEL) {
            let twos = |x| <[f32]>::as_chunks::<2>(x).0.iter();
            let inputs = twos(a).zip(twos(b)).zip(twos(c)).zip(twos(d));
            for ((((a, b), c), d), [w, x]) in inputs.zip(rows.as_chunks::<PANEL>().0.as_chunks().0)
            {
                add([a[0], b[0], c[0], d[0]], w.get(first..)?.first_chunk()?);
                add([a[1], b[1], c[1], d[1]], x.get(first..)?.first_chunk()?);
            }
            done = a.len() / 2 * 2;
        }
        if done < a.len() {
            let inputs =
                a.get(done..)?.iter().zip(b.get(done..)?).zip(c.get(done..)?).zip(d.get(done..)?);
            for ((((&a, &b), &c), &d), weights) in
                inputs.zip(rows.get(done * stride..)?.chunks_exact(stride.max(1)))
            {
                add([a, b, c, d], weights.get(first..)?.first_chunk()?);
            }
        }
        Some(())
    }

    /// Stores each row's sums but the first `done`.
    #[inline(never)]
    fn store(&self, sums: &[Four; SIDE], done: usize, out: &mut [f32]) -> Option<()> {
        for (sums, &start) in sums.iter().zip(self.starts) {
            let out = out.get_mut(start..)?;
            for (at, sum) in sums.get(done..)?.iter().enumerate() {
                let out = out.get_mut(at)?;
                *out = if self.accumulate { *out + sum } else { *sum };
            }
        }
        Some(())
    }
}

#[inline(always)]
fn multiply_add([a, b, c, d]: Four, x: f32, weights: &Four) -> Four {
    [a + x * weights[0], b + x * weights[1], c + x * weights[2], d + x * weights[3]]
}
