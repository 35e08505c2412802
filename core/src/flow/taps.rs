//! Sampling a flow field at any positions, one load for each pair of corners.

use super::block::{BLOCK, Block};
use super::sample::lerp;
use super::{Bilinear, Flow};

/// An offset at which every read fails.
pub(super) const OUTSIDE: u32 = 1 << 31;

/// Where the pixels of one run sample a field.
pub(super) struct Taps {
    /// The offsets of the upper and of the lower left corners.
    pub upper: Block<u32>,
    lower: Block<u32>,
    right: Block,
    down: Block,
}

impl Taps {
    #[inline(always)]
    pub fn new(flow: &Flow<'_>, position: impl Fn(usize) -> Bilinear) -> Self {
        let (offsets, weights) = ([0; BLOCK], [0.0; BLOCK]);
        let mut taps = Self { upper: offsets, lower: offsets, right: weights, down: weights };
        let (size, [step, row_stride, _]) = (flow.size(), flow.strides().map(|n| n as u32));
        for i in 0..BLOCK {
            let at = position(i);
            let start = (at.y as u32)
                .wrapping_mul(row_stride)
                .wrapping_add((at.x as u32).wrapping_mul(step));
            taps.upper[i] = if at.is_inside(size) { start } else { OUTSIDE };
            taps.lower[i] = taps.upper[i].wrapping_add(if at.down > 0.0 { row_stride } else { 0 });
            (taps.right[i], taps.down[i]) = (at.right, at.down);
        }
        taps
    }

    /// One channel, with NaN wherever that channel makes the sample invalid.
    #[inline(always)]
    pub fn sample(&self, flow: &Flow<'_>, channel: usize) -> Block {
        let base = flow.offset(0, 0, channel);
        let (mut upper, lower) =
            (self.line(flow, base, &self.upper), self.line(flow, base, &self.lower));
        for i in 0..BLOCK {
            upper[i] = lerp(upper[i], lower[i], self.down[i]);
        }
        upper
    }

    /// Blends the values at `base + starts` with their right neighbours, where those have weight.
    #[inline(always)]
    pub fn line(&self, flow: &Flow<'_>, base: usize, starts: &Block<u32>) -> Block {
        let (values, [step, ..]) = (flow.values.get(base..).unwrap_or_default(), flow.strides());
        let get = |at: usize| values.get(at).map_or(f32::NAN, |&bytes| flow.decode(bytes));
        let mut pairs = [[0.0; 2]; BLOCK];
        if step == 1 {
            for (pair, &start) in pairs.iter_mut().zip(starts) {
                // Nearly always, one load fetches both.
                *pair = match values.get(start as usize..(start as usize).wrapping_add(2)) {
                    Some(&[left, right]) => [flow.decode(left), flow.decode(right)],
                    _ => [get(start as usize), f32::NAN],
                };
            }
        } else {
            for (pair, &start) in pairs.iter_mut().zip(starts) {
                *pair = [get(start as usize), get((start as usize).saturating_add(step))];
            }
        }
        let mut line = [0.0; BLOCK];
        for i in 0..BLOCK {
            let [from, right] = pairs[i];
            let to = if self.right[i] > 0.0 { right } else { from };
            let valid = (from.abs() <= flow.limit) & (to.abs() <= flow.limit);
            line[i] = if valid { lerp(from, to, self.right[i]) } else { f32::NAN };
        }
        line
    }
}
