//! Rules that make new voxels from old ones.

use super::coords::MAX_AXES;
use super::moves::Move;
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
        ensure(!self.grid.contains(&0), "new voxels need a tensor stride of at least 1")?;
        let spacings = self.grid.iter().zip(self.window.taps);
        let widest = spacings.map(|(&grid, taps)| i64::from(grid) * i64::from(taps.scale)).max();
        narrow::<i32, _>("tensor stride", widest.unwrap_or(0)).map(drop)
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
        self.moves().iter().fold(1usize, |all, along| all.saturating_mul(along.fanout() as usize))
    }

    /// The rule along each axis.
    #[inline(never)]
    pub(super) fn moves(&self) -> Shape<Move> {
        let axes = self.window.taps.iter().zip(self.grid).take(self.window.axes());
        let moves = axes.map(|(taps, grid)| {
            let (grid, first, step) = (grid as i32, taps.shift(0), taps.step);
            match self.is_transposed() {
                true => Move::new(taps.size, taps.scale, first, step, grid),
                false => Move::new(
                    taps.size,
                    1,
                    -first,
                    step.wrapping_neg(),
                    grid.wrapping_mul(taps.scale),
                ),
            }
        });
        let mut shape = Shape::default();
        // There is room for every axis.
        moves.for_each(|along| shape.push(along).unwrap_or_default());
        shape
    }
}
