//! MinkowskiEngine's rules for the voxels on which a layer puts its output.

use super::key::Key;
use super::spread::Spread;
use super::window::{Kernel, Window};
use crate::error::{Result, ensure, narrow};
use crate::memory::Shape;

/// The kinds of layer that choose their output voxels differently. Below, `t` is the input's
/// tensor stride and `s` the layer's stride. The numbers appear in the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Onto the map `(t * s, the input's id)`, which is made by rounding down if it is absent.
    Convolution = 0,
    /// Onto a new map at `t * s`, of every `c + offset` that lies on that grid.
    Expanding = 1,
    /// Onto the map `(t / s, "")`, or as [`Generative`](Self::Generative) if it is absent.
    Transposed = 2,
    /// Onto a new map at `t / s`, of every `c + offset`.
    Generative = 3,
    /// As a convolution. If the size is the stride, each input goes to the block that holds it.
    Pooling = 4,
    /// As a transposed convolution, with the same blocks as [`Pooling`](Self::Pooling).
    PoolingTransposed = 5,
}

impl Layer {
    /// Every kind, in the order of their numbers.
    pub const ALL: &[Self] = {
        use Layer::*;
        &[Convolution, Expanding, Transposed, Generative, Pooling, PoolingTransposed]
    };

    fn is_transposed(self) -> bool {
        matches!(self, Self::Transposed | Self::Generative | Self::PoolingTransposed)
    }

    /// The tensor stride of the output.
    #[inline(never)]
    fn scaled(self, kernel: &Kernel, stride: &[u32]) -> Result<Shape<u32>> {
        let mut scaled = Shape::new(stride)?;
        for (axis, scaled) in scaled.iter_mut().enumerate() {
            let [_, factor, ..] = kernel.along(axis)?;
            *scaled = if self.is_transposed() {
                let divides = scaled.is_multiple_of(factor as u32);
                ensure(divides, "a transposed layer's stride must divide the tensor stride")?;
                scaled.checked_div(factor as u32).unwrap_or(0)
            } else {
                narrow::<i32, _>("tensor stride", i64::from(*scaled) * factor)? as u32
            };
        }
        Ok(scaled)
    }

    /// The key of the output, from its tensor stride and the input's id.
    #[inline(never)]
    fn key(self, stride: &[u32], id: &[u8], taken: &dyn Fn(&Key) -> bool) -> Result<Key> {
        match self {
            Self::Convolution | Self::Pooling => Key::copied(stride, id),
            Self::Transposed | Self::PoolingTransposed => Key::copied(stride, ""),
            Self::Expanding | Self::Generative => Key::copied(stride, "")?.unused(taken),
        }
    }
}

/// Where a layer's output goes, and how its kernel map is found.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The key of the output's voxels.
    pub key: Key,
    /// How to make those voxels, if they do not exist yet.
    pub spread: Option<Spread>,
    /// The layer's window.
    pub window: Window,
    /// Whether the inputs are the window's anchors.
    pub transposed: bool,
}

impl Route {
    /// Routes a layer on the voxels `input`, either `onto` given voxels or by its own rule.
    /// `taken` says which keys exist.
    #[inline(never)]
    pub fn new(
        layer: Layer,
        kernel: &Kernel,
        input: &Key,
        onto: Option<&Key>,
        taken: &dyn Fn(&Key) -> bool,
    ) -> Result<Self> {
        let (stride, id) = input.get()?;
        let scaled = layer.scaled(kernel, stride)?;
        let key = onto.map_or_else(|| layer.key(&scaled, id, taken), |&key| Ok(key))?;
        Self::onto(layer, kernel, [stride, &scaled], &key, onto.is_some() || taken(&key))
    }

    /// The route to the voxels `key`, given the tensor strides before and after the layer.
    // Out of line, as are the parts in `Layer`, since `taken` may need much of a device's stack.
    #[inline(never)]
    fn onto(
        layer: Layer,
        kernel: &Kernel,
        [stride, scaled]: [&[u32]; 2],
        &key: &Key,
        exists: bool,
    ) -> Result<Self> {
        use Layer::*;
        let transposed = layer.is_transposed();
        let unit = if transposed { scaled } else { stride };
        let blocks = kernel.size.iter().zip(kernel.stride).take(stride.len()).all(|(&a, b)| a == b);
        let window = match layer {
            Pooling | PoolingTransposed if blocks => Window::block(kernel, unit),
            _ => Window::minkowski(kernel, unit),
        }?;
        let rounds = matches!(layer, Convolution | Pooling);
        let spread = (!exists).then(|| {
            Spread::new(if rounds { Window::block(kernel, unit)? } else { window }, !rounds, scaled)
        });
        let spread = spread.transpose()?;
        Ok(Self { key, spread, window, transposed })
    }

    /// Whether making the voxels gives the layer's kernel map too.
    pub fn spread_gives_pairs(&self) -> bool {
        self.spread
            .is_some_and(|s| *s.window() == self.window && s.is_transposed() == self.transposed)
    }
}

impl Key {
    /// A new key for some of this key's voxels.
    pub fn pruned(&self, taken: &dyn Fn(&Self) -> bool) -> Result<Self> {
        Self::copied(self.get()?.0, "pruned")?.unused(taken)
    }

    /// A new key for a union of maps with these tensor strides, at the finest along each axis.
    #[inline(never)]
    pub fn merged<'s>(
        parts: impl Iterator<Item = &'s [u32]> + Clone,
        taken: &dyn Fn(&Self) -> bool,
    ) -> Result<Self> {
        let mut finest = Shape::new(parts.clone().next().unwrap_or_default())?;
        for (axis, finest) in finest.iter_mut().enumerate() {
            let strides = parts.clone().filter_map(|stride| stride.get(axis).copied());
            *finest = strides.clone().min().unwrap_or(0);
            let nested = strides.clone().all(|stride| stride.is_multiple_of(*finest));
            ensure(nested, "the tensor strides of a union must be multiples of the finest")?;
        }
        Self::copied(&finest, "merge")?.unused(taken)
    }

    /// The key of the voxels that stand for whole batches.
    pub fn origin(&self) -> Result<Self> {
        Self::copied(&Shape::collect(self.get()?.0.iter().map(|_| 0))?, "")
    }
}
