//! Which voxels a kernel joins, in MinkowskiEngine's and in spconv's conventions.

use super::coords::{MAX_AXES, ensure_axes};
use crate::error::{Error, Result, ensure, narrow};
use bytemuck::{Pod, Zeroable};

/// The most offsets in a kernel.
pub const MAX_VOLUME: usize = 1 << 16;

/// A layer's geometry along each axis. Entries past the last axis are ignored.
///
/// ```
/// let kernel = graflow_core::sparse::Kernel::cube(3).stride(2);
/// assert_eq!((kernel.size[0], kernel.stride[0], kernel.dilation[0]), (3, 2, 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The number of taps.
    pub size: [u32; MAX_AXES],
    /// The factor between the fine and the coarse grid.
    pub stride: [u32; MAX_AXES],
    /// The distance between taps.
    pub dilation: [u32; MAX_AXES],
    /// Used only by spconv's strided and transposed layers.
    pub padding: [u32; MAX_AXES],
}

impl Kernel {
    /// `size` taps along every axis, with stride 1, no dilation and no padding.
    pub const fn cube(size: u32) -> Self {
        let one = [1; MAX_AXES];
        Self { size: [size; MAX_AXES], stride: one, dilation: one, padding: [0; MAX_AXES] }
    }

    /// The same kernel with `stride` along every axis.
    #[must_use]
    pub const fn stride(self, stride: u32) -> Self {
        Self { stride: [stride; MAX_AXES], ..self }
    }

    /// Size, stride, dilation and padding along one axis.
    pub(super) fn along(&self, axis: usize) -> Result<[i64; 4]> {
        let entries = [self.size, self.stride, self.dilation, self.padding];
        let [size, stride, dilation, padding] =
            entries.map(|entries| entries.get(axis).map_or(0, |&entry| i64::from(entry)));
        let positive = size > 0 && stride > 0 && dilation > 0;
        ensure(positive, "a kernel's size, stride and dilation must be at least 1")?;
        let small = size.max(stride).max(dilation) <= MAX_VOLUME as i64;
        ensure(small, "a kernel's size, stride and dilation must be at most 65536")?;
        Ok([size, stride, dilation, padding])
    }
}

/// Along one axis, tap `j` of the anchor `a` is the cell `a * scale + origin + j * step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Taps {
    pub size: u32,
    pub scale: i32,
    pub origin: i32,
    pub step: i32,
}

impl Taps {
    const ONE: Self = Self { size: 1, scale: 1, origin: 0, step: 1 };

    fn new(size: i64, scale: i64, origin: i64, step: i64) -> Result<Self> {
        let what = "reach of a kernel";
        let step = if size == 1 { 1 } else { narrow(what, step)? };
        let (size, scale) = (narrow(what, size)?, narrow(what, scale)?);
        Ok(Self { size, scale, origin: narrow(what, origin)?, step })
    }

    /// How far tap `tap` lies from the scaled anchor.
    #[inline]
    pub fn shift(self, tap: u32) -> i64 {
        i64::from(self.origin) + i64::from(tap) * i64::from(self.step)
    }

    /// How far the last tap lies from the scaled anchor.
    #[inline]
    pub fn last(self) -> i64 {
        self.shift(self.size.saturating_sub(1))
    }
}

/// The numbered offsets from a voxel, the anchor, to the cells that a kernel reads for it. The
/// anchors are the outputs of a convolution and the inputs of a transposed one.
///
/// ```
/// use graflow_core::sparse::{Kernel, Window};
///
/// let window = Window::minkowski(&Kernel::cube(3), &[2, 2, 2])?;
/// assert_eq!((window.volume(), window.offset(1)), (27, [0, -2, -2, 0]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    axes: u32,
    last_fastest: u32,
    pub(super) taps: [Taps; MAX_AXES],
}

impl Window {
    /// MinkowskiEngine's hypercube, where `unit` is the finer of the two tensor strides. An odd
    /// size is centred and an even one starts at the anchor. The first axis varies fastest.
    pub fn minkowski(kernel: &Kernel, unit: &[u32]) -> Result<Self> {
        Self::build(unit.len(), false, &|axis| {
            let [size, _, dilation, _] = kernel.along(axis)?;
            let step = dilation * unit.get(axis).map_or(0, |&unit| i64::from(unit));
            Taps::new(size, 1, if size % 2 == 1 { -(size / 2) * step } else { 0 }, step)
        })
    }

    /// The cells that a stride merges into one voxel, where `unit` is the finer tensor stride.
    pub fn block(kernel: &Kernel, unit: &[u32]) -> Result<Self> {
        Self::build(unit.len(), false, &|axis| {
            let [_, stride, ..] = kernel.along(axis)?;
            Taps::new(stride, 1, 0, unit.get(axis).map_or(0, |&unit| unit.into()))
        })
    }

    /// spconv's `SubMConv`: centred, with odd sizes only. The last axis varies fastest.
    pub fn submanifold(kernel: &Kernel, axes: usize) -> Result<Self> {
        Self::build(axes, true, &|axis| {
            let [size, _, dilation, _] = kernel.along(axis)?;
            ensure(size % 2 == 1, "a submanifold kernel's size must be odd")?;
            Taps::new(size, 1, -(size / 2) * dilation, dilation)
        })
    }

    /// spconv's other layers, with the geometry of a dense convolution. The last axis varies
    /// fastest.
    pub fn dense(kernel: &Kernel, axes: usize) -> Result<Self> {
        Self::build(axes, true, &|axis| {
            let [size, stride, dilation, padding] = kernel.along(axis)?;
            Taps::new(size, stride, -padding, dilation)
        })
    }

    fn build(
        axes: usize,
        last_fastest: bool,
        each: &dyn Fn(usize) -> Result<Taps>,
    ) -> Result<Self> {
        ensure_axes(axes)?;
        let mut taps = [Taps::ONE; MAX_AXES];
        for (axis, taps) in taps.iter_mut().enumerate().take(axes) {
            *taps = each(axis)?;
        }
        let window = Self { axes: axes as u32, last_fastest: last_fastest.into(), taps };
        window.check().map(|()| window)
    }

    /// Any bytes make a `Window`, so whatever computes with one checks it first.
    pub(super) fn check(&self) -> Result {
        ensure_axes(self.axes())?;
        for (axis, taps) in self.taps.iter().enumerate() {
            ensure(taps.step > 0, "a kernel needs a tensor stride of at least 1")?;
            let sound = taps.size > 0 && (1..=MAX_VOLUME as i32).contains(&taps.scale);
            ensure(sound && (axis < self.axes() || *taps == Taps::ONE), "a kernel is malformed")?;
        }
        match self.volume() {
            ..=MAX_VOLUME => Ok(()),
            volume => Err(Error::capacity("offsets of a kernel", volume, MAX_VOLUME)),
        }
    }

    /// The number of spatial axes.
    pub const fn axes(&self) -> usize {
        self.axes as usize
    }

    /// The number of offsets.
    pub fn volume(&self) -> usize {
        self.taps.iter().fold(1, |volume, taps| volume.saturating_mul(taps.size as usize))
    }

    /// Offset number `index` along each axis.
    pub fn offset(&self, mut index: usize) -> [i64; MAX_AXES] {
        let mut offset = [0; MAX_AXES];
        for (axis, taps) in self.fastest_first() {
            let size = (taps.size as usize).max(1);
            if let Some(offset) = offset.get_mut(axis) {
                *offset = taps.shift((index % size) as u32);
            }
            index /= size;
        }
        offset
    }

    /// Whether offset `n` is the negative of offset `volume - 1 - n`.
    pub(super) fn is_mirrored(&self) -> bool {
        let centred = |taps: &Taps| taps.size % 2 == 1 && taps.shift(taps.size / 2) == 0;
        self.taps.iter().all(|taps| taps.scale == 1 && centred(taps))
    }

    /// The axes and their taps, from the one that varies fastest.
    pub(super) fn fastest_first(&self) -> impl Iterator<Item = (usize, Taps)> {
        (0..self.axes().min(MAX_AXES)).filter_map(|rank| {
            let axis = if self.last_fastest != 0 { self.axes() - 1 - rank } else { rank };
            Some((axis, *self.taps.get(axis)?))
        })
    }
}
