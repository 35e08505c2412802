//! Rules that make new voxels from old ones.

use super::coords::MAX_AXES;
use super::window::{Kernel, Window};
use crate::error::{Result, ensure, narrow};
use crate::memory::Shape;
use bytemuck::{Pod, Zeroable};

/// Which voxels a layer creates: those that a window joins to its inputs, on a grid and within
/// bounds. [`derive`](super::derive) finds them.
///
/// ```
/// use graflow_core::sparse::{Kernel, Spread};
///
/// let kernel = Kernel { padding: [1; 4], ..Kernel::cube(3).stride(2) };
/// let spread = Spread::dense(&kernel, &[9, 10, 11], false)?;
/// assert_eq!((spread.shape(), spread.fanout()), (&[5, 5, 6][..], 8));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Spread {
    window: Window,
    transposed: u32,
    /// New coordinates are multiples of this.
    pub(super) grid: [u32; MAX_AXES],
    /// New coordinates lie in `0..extent`, unless this is 0.
    pub(super) extent: [u32; MAX_AXES],
}

impl Spread {
    /// The anchors whose window holds an input or, if `transposed`, the cells in the inputs'
    /// windows. Only coordinates that are multiples of `grid` count.
    pub fn new(window: Window, transposed: bool, grid: &[u32]) -> Result<Self> {
        let grid = core::array::from_fn(|axis| grid.get(axis).copied().unwrap_or(1));
        let spread = Self { window, transposed: transposed.into(), grid, extent: [0; MAX_AXES] };
        spread.check().map(|()| spread)
    }

    /// spconv's `SparseConv` and `SparseMaxPool`, or its `SparseConvTranspose`, on inputs within
    /// the spatial shape `shape`.
    pub fn dense(kernel: &Kernel, shape: &[u32], transposed: bool) -> Result<Self> {
        let mut spread = Self::new(Window::dense(kernel, shape.len())?, transposed, &[])?;
        for (axis, (extent, &input)) in spread.extent.iter_mut().zip(shape).enumerate() {
            let [size, stride, dilation, padding] = kernel.along(axis)?;
            let overhang = dilation * (size - 1) - 2 * padding;
            let last = match transposed {
                true => (i64::from(input) - 1) * stride + overhang,
                false => (i64::from(input) - 1 - overhang).checked_div_euclid(stride).unwrap_or(-1),
            };
            ensure(input > 0 && last >= 0, "the kernel leaves an empty spatial shape")?;
            *extent = narrow::<i32, _>("spatial shape", last + 1)? as u32;
        }
        Ok(spread)
    }

    pub(crate) fn check(&self) -> Result {
        self.window.check()?;
        ensure(!self.grid.contains(&0), "new voxels need a tensor stride of at least 1")
    }

    /// The window between the old and the new voxels.
    pub const fn window(&self) -> &Window {
        &self.window
    }

    /// Whether the old voxels are the window's anchors.
    pub const fn is_transposed(&self) -> bool {
        self.transposed != 0
    }

    /// The spatial shape of the new voxels, which is all zeros if they have no bounds.
    pub fn shape(&self) -> &[u32] {
        self.extent.get(..self.window.axes()).unwrap_or_default()
    }

    /// The most new voxels that one old voxel reaches.
    pub fn fanout(&self) -> usize {
        self.moves().iter().fold(1usize, |all, along| all.saturating_mul(along.fanout()))
    }

    /// The rule along each axis.
    pub(super) fn moves(&self) -> Shape<Move> {
        let axes = self.window.taps.iter().zip(self.grid).take(self.window.axes());
        let moves = axes.map(|(taps, grid)| {
            let (size, scale, grid) = (taps.size, i64::from(taps.scale), i64::from(grid));
            let (first, step) = (taps.shift(0), i64::from(taps.step));
            match self.is_transposed() {
                true => Move { size, scale, first, step, divisor: grid },
                false => Move { size, scale: 1, first: -first, step: -step, divisor: grid * scale },
            }
        });
        Shape::collect(moves).unwrap_or_default()
    }
}

/// Along one axis, tap `j` takes `c` to grid line `(c * scale + first + j * step) / divisor`, if
/// that is whole.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Move {
    pub size: u32,
    pub scale: i64,
    pub first: i64,
    pub step: i64,
    pub divisor: i64,
}

impl Move {
    #[inline(always)]
    pub fn dividend(self, value: i64, tap: u32) -> i64 {
        value * self.scale + (self.first + i64::from(tap) * self.step)
    }

    /// The grid line at or below `dividend`.
    #[inline(always)]
    pub fn floor(self, dividend: i64) -> i64 {
        dividend.checked_div_euclid(self.divisor).unwrap_or(0)
    }

    /// Taps that land on the grid are evenly spaced, and this many fit in the kernel.
    fn fanout(self) -> usize {
        let (mut common, mut other) = (self.divisor.unsigned_abs(), self.step.unsigned_abs());
        while let Some(rest) = common.checked_rem(other) {
            (common, other) = (other, rest);
        }
        let spacing = self.divisor.unsigned_abs().checked_div(common).unwrap_or(1);
        u64::from(self.size).div_ceil(spacing.max(1)) as usize
    }
}
