//! Steps through several views of one shape together.

use super::View;
use crate::error::{Result, ensure};
use crate::memory::{Access, MAX_RANK};

#[derive(Clone, Copy)]
struct Axis<const N: usize> {
    len: usize,
    steps: [usize; N],
    position: usize,
}

/// Yields, in row-major order, where each run starts in each view. A run is as many innermost
/// axes as every view can cross with one step.
pub(crate) struct Walk<const N: usize> {
    /// Innermost first: the run, and then the axes that are counted through.
    axes: [Axis<N>; MAX_RANK],
    at: [usize; N],
    runs: usize,
}

impl<const N: usize> Walk<N> {
    #[inline(never)]
    pub fn new(views: [&View; N]) -> Result<Self> {
        let shape = views.at(0)?.shape();
        ensure(views.iter().all(|view| view.shape() == shape), "tensors differ in shape")?;
        let mut axes = [Axis { len: 1, steps: [1; N], position: 0 }; MAX_RANK];
        let (elements, mut used) = (shape.elements()?, 0usize);
        for (axis, &len) in shape.iter().enumerate().rev().filter(|&(_, &len)| len > 1) {
            let steps = views.map(|view| view.steps.get(axis).copied().unwrap_or(0));
            match axes.get_mut(used.wrapping_sub(1)) {
                Some(inner) if inner.steps.map(|step| step.wrapping_mul(inner.len)) == steps => {
                    inner.len = inner.len.wrapping_mul(len);
                }
                _ => {
                    *axes.at_mut(used)? = Axis { len, steps, position: 0 };
                    used += 1;
                }
            }
        }
        let runs = elements.checked_div(axes[0].len).unwrap_or(0);
        Ok(Self { axes, at: views.map(|view| view.start), runs })
    }

    /// The length of every run, and each view's step within it.
    #[inline(always)]
    pub fn run(&self) -> (usize, [usize; N]) {
        (self.axes[0].len, self.axes[0].steps)
    }

    /// Takes the axis outside the run out of the walk, which then yields the start of each plane
    /// of runs. Returns its length, and each view's step along it. Call it before the first run.
    pub fn take_plane(&mut self) -> (usize, [usize; N]) {
        let [run, plane, a, b, c, d] = self.axes;
        self.axes = [run, a, b, c, d, Axis { len: 1, ..plane }];
        self.runs = self.runs.checked_div(plane.len).unwrap_or(0);
        (plane.len, plane.steps)
    }

    /// Moves from the end of the second axis to the next position of those outside it.
    #[inline(never)]
    fn carry(axes: &mut [Axis<N>; MAX_RANK], mut at: [usize; N]) -> [usize; N] {
        let [_, axes @ ..] = axes;
        for (index, axis) in axes.iter_mut().enumerate() {
            if index > 0 {
                at = axis.advance(at);
            }
            if axis.position < axis.len {
                break;
            }
            axis.position = 0;
            at = core::array::from_fn(|i| at[i].wrapping_sub(axis.steps[i].wrapping_mul(axis.len)));
        }
        at
    }
}

impl<const N: usize> Axis<N> {
    #[inline(always)]
    fn advance(&mut self, at: [usize; N]) -> [usize; N] {
        self.position += 1;
        core::array::from_fn(|i| at[i].wrapping_add(self.steps[i]))
    }
}

impl<const N: usize> Iterator for Walk<N> {
    type Item = [usize; N];

    #[inline(always)]
    fn next(&mut self) -> Option<[usize; N]> {
        self.runs = self.runs.checked_sub(1)?;
        let start = self.at;
        self.at = self.axes[1].advance(start);
        if self.axes[1].position == self.axes[1].len {
            self.at = Self::carry(&mut self.axes, self.at);
        }
        Some(start)
    }
}
