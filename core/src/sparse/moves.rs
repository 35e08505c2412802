//! The arithmetic of a spread along one axis.

use crate::cpu::Cpu;

/// Added to an entry that reaches no voxel. With one for each axis, the sum is still negative.
const NOWHERE: i64 = -1 << super::packing::BITS;

/// Tap `j` takes `c` to grid line `(c * scale + first + j * step) / divisor`, if that is whole.
///
/// The taps for which it is whole lie `spacing` apart, so they can be found without trying the rest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Move {
    pub size: u32,
    scale: i32,
    first: i64,
    step: i32,
    divisor: u32,
    /// The greatest common divisor of `step` and `divisor`.
    common: u32,
    spacing: u32,
    /// The number of taps, modulo `spacing`, that take `common` off the dividend.
    inverse: u32,
}

/// Where a grid line and a tap go in an entry.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The first and the last line that exist.
    pub lines: (i64, i64),
    /// The shift of the line, unless the entry has no room for it.
    pub line_shift: Option<u32>,
    pub offsets_per_tap: u32,
    pub offset_shift: u32,
}

impl Move {
    pub fn new(size: u32, scale: i32, first: i64, step: i32, divisor: i32) -> Self {
        // Euclid's algorithm, keeping how many steps make each remainder.
        let (mut a, mut b) = ((i64::from(divisor), 0i64), (i64::from(step), 1));
        while let Some(times) = a.0.checked_div(b.0) {
            (a, b) = (b, (a.0 - times * b.0, a.1 - times * b.1));
        }
        let (divisor, common) = (divisor.unsigned_abs(), a.0.unsigned_abs() as u32);
        let spacing = divisor.checked_div(common).unwrap_or(1);
        let inverse = (-a.0.signum() * a.1).checked_rem_euclid(spacing.into()).unwrap_or(0) as u32;
        Self { size, scale, first, step, divisor, common, spacing, inverse }
    }

    /// The most taps of one coordinate that land on the grid.
    pub fn fanout(self) -> u32 {
        self.size.div_ceil(self.spacing.max(1))
    }

    pub fn dividend(self, value: i64, tap: u32) -> i64 {
        value * i64::from(self.scale) + self.first + i64::from(tap) * i64::from(self.step)
    }

    /// The grid line at or below `dividend`.
    pub fn floor(self, dividend: i64) -> i64 {
        dividend.checked_div_euclid(self.divisor.into()).unwrap_or(0)
    }

    /// Replaces each coordinate by what the `round`-th of its taps that land adds to its entry.
    #[inline(never)]
    pub fn land(self, cpu: Cpu<'_>, round: u32, target: Target, values: &mut [i64]) {
        if self.divisor.is_power_of_two() {
            // The low bits of a quotient are all that matter where the dividend is negative.
            let divide = |n: i64, by: u32| {
                ((n as u64).wrapping_shr(by.trailing_zeros()) as i64, n & (i64::from(by) - 1))
            };
            cpu.vectorize(
                #[inline(always)]
                || self.land_with(round, target, values, divide),
            );
        } else {
            self.land_with(round, target, values, |n, by| {
                let quotient = n.checked_div_euclid(by.into()).unwrap_or(0);
                (quotient, n - quotient * i64::from(by))
            });
        }
    }

    #[inline(always)]
    fn land_with(
        self,
        round: u32,
        target: Target,
        values: &mut [i64],
        divide: impl Fn(i64, u32) -> (i64, i64),
    ) {
        let Target { lines: (low, high), line_shift, offsets_per_tap, offset_shift } = target;
        let divisor = i64::from(self.divisor);
        let (base, span) = (self.first - low * divisor, (high - low) * divisor);
        let (line_mask, line_shift) = line_shift.map_or((0, 0), |shift| (-1, shift));
        let skipped = i64::from(round) * i64::from(self.spacing);
        for value in values {
            let start = i64::from(*value as i32) * i64::from(self.scale) + base;
            let excess = divide(divide(start, self.common).0, self.spacing).1 as u32;
            let tap = divide(i64::from(excess) * i64::from(self.inverse), self.spacing).1 + skipped;
            let dividend = start.wrapping_add(i64::from(tap as i32) * i64::from(self.step));
            let (line, rest) = divide(dividend, self.divisor);
            let lands =
                (tap < self.size.into()) & (rest == 0) & (0 <= dividend) & (dividend <= span);
            let offset = i64::from(tap as u32) * i64::from(offsets_per_tap);
            let term =
                (line & line_mask).wrapping_shl(line_shift) | offset.wrapping_shl(offset_shift);
            *value = if lands { term } else { NOWHERE };
        }
    }
}
