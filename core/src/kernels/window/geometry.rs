//! Which inputs each position of a window covers.

use crate::error::{Error, Result, ensure, ensure_len};
use core::ops::Range;

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// The length that the window slides over.
    pub input: usize,
    /// The number of positions that it takes.
    pub output: usize,
    /// Taps in the window.
    pub taps: usize,
    /// From one position to the next.
    pub stride: usize,
    /// From one tap to the next.
    pub dilation: usize,
    /// Padding before and after the input.
    pub pads: [usize; 2],
}

impl Slide {
    /// An axis of length 1, which stands in for those that a tensor lacks.
    pub const UNIT: Self =
        Self { input: 1, output: 1, taps: 1, stride: 1, dilation: 1, pads: [0; 2] };

    /// Taps, strides, dilations and pads are at most this, so that their products fit 32 bits.
    pub const LIMIT: usize = 1 << 15;

    /// Fails unless the settings are in range.
    pub fn check(&self) -> Result {
        let settings = [self.taps, self.stride, self.dilation];
        ensure(!settings.contains(&0), "a kernel size, stride or dilation must be positive")?;
        match settings.into_iter().chain(self.pads).find(|&setting| setting > Self::LIMIT) {
            Some(large) => Err(Error::out_of_range("setting of a window", large, Self::LIMIT + 1)),
            None => Ok(()),
        }
    }

    /// The distance that the window covers.
    pub const fn span(&self) -> usize {
        self.taps.saturating_sub(1) * self.dilation + 1
    }

    /// Where a tap of the window at `position` is, counting the padding.
    #[inline(always)]
    pub(super) const fn padded(&self, position: usize, tap: usize) -> usize {
        position.saturating_mul(self.stride).saturating_add(tap * self.dilation)
    }

    /// The input under a tap, unless that is padding.
    #[inline(always)]
    pub(super) fn source(&self, position: usize, tap: usize) -> Option<usize> {
        self.padded(position, tap).checked_sub(self.pads[0]).filter(|&at| at < self.input)
    }

    /// Which of `count` padded places, `step` apart from `start` on, lie on the input.
    #[inline(always)]
    pub(super) fn inside(&self, start: usize, step: usize, count: usize) -> Range<usize> {
        let before = |end: usize| steps_below(end.saturating_sub(start), step).min(count);
        before(self.pads[0])..before(self.pads[0].saturating_add(self.input))
    }

    /// The taps of the window at `position` that lie on the input.
    #[inline(always)]
    pub(super) fn live_taps(&self, position: usize) -> Range<usize> {
        self.inside(self.padded(position, 0), self.dilation, self.taps)
    }

    /// How many taps of the window at `position` lie on the input or its padding.
    pub(super) fn padded_taps(&self, position: usize) -> usize {
        let end = self.input.saturating_add(self.pads[0] + self.pads[1]);
        steps_below(end.saturating_sub(self.padded(position, 0)), self.dilation).min(self.taps)
    }
}

/// How many multiples of `step` are below `end`.
#[inline(always)]
fn steps_below(end: usize, step: usize) -> usize {
    match step {
        0 | 1 => end,
        _ => end.div_ceil(step),
    }
}

/// A window over a `[batch, depth, height, width, channels]` tensor.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The number of images.
    pub batch: usize,
    /// Depth, height and width.
    pub axes: [Slide; 3],
}

/// A row of positions along the innermost axis.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub image: usize,
    pub z: usize,
    pub y: usize,
}

impl Window {
    /// Taps in the whole window.
    pub fn taps(&self) -> usize {
        self.outer_taps().saturating_mul(self.axes[2].taps)
    }

    pub(super) const fn outer_taps(&self) -> usize {
        self.axes[0].taps * self.axes[1].taps
    }

    /// Fails unless the settings are in range and the slices hold the two sides, given as their
    /// lengths and their channels.
    pub(super) fn check(&self, input: [usize; 2], output: [usize; 2]) -> Result {
        self.axes.iter().try_for_each(Slide::check)?;
        let size = |channels: usize, length: fn(&Slide) -> usize| {
            self.axes
                .iter()
                .map(length)
                .fold(channels.saturating_mul(self.batch), usize::saturating_mul)
        };
        ensure_len("elements under a window", size(input[1], |axis| axis.input), input[0])?;
        ensure_len("elements made by a window", size(output[1], |axis| axis.output), output[0])
    }

    /// The number of the input row at these coordinates.
    #[inline(always)]
    pub(super) const fn input_row(&self, image: usize, z: usize, y: usize) -> usize {
        (image * self.axes[0].input + z) * self.axes[1].input + y
    }
}

impl Row {
    /// The row with this number in a tensor of the given depth and height.
    #[inline]
    pub fn numbered(row: usize, depth: usize, height: usize) -> Self {
        let (plane, y) = split(row, height);
        let (image, z) = split(plane, depth);
        Self { image, z, y }
    }
}

/// The quotient and the remainder, or zeros for an empty axis.
#[inline(always)]
pub(super) fn split(index: usize, length: usize) -> (usize, usize) {
    (index.checked_div(length).unwrap_or(0), index.checked_rem(length).unwrap_or(0))
}
