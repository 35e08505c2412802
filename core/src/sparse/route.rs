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
        use Layer::*;
        let (stride, id) = input.get()?;
        let transposed = matches!(layer, Transposed | Generative | PoolingTransposed);
        let (mut scaled, mut blocks) = (Shape::new(stride)?, true);
        for (axis, scaled) in scaled.iter_mut().enumerate() {
            let [size, factor, ..] = kernel.along(axis)?;
            blocks &= size == factor;
            *scaled = if transposed {
                let divides = scaled.is_multiple_of(factor as u32);
                ensure(divides, "a transposed layer's stride must divide the tensor stride")?;
                scaled.checked_div(factor as u32).unwrap_or(0)
            } else {
                narrow::<i32, _>("tensor stride", i64::from(*scaled) * factor)? as u32
            };
        }
        let unit = if transposed { &*scaled } else { stride };
        let window = match layer {
            Pooling | PoolingTransposed if blocks => Window::block(kernel, unit)?,
            _ => Window::minkowski(kernel, unit)?,
        };
        let key = match (onto, layer) {
            (Some(&key), _) => return Ok(Self { key, spread: None, window, transposed }),
            (_, Convolution | Pooling) => Key::copied(&scaled, id)?,
            (_, Transposed | PoolingTransposed) => Key::copied(&scaled, "")?,
            (_, Expanding | Generative) => Key::copied(&scaled, "")?.unused(taken)?,
        };
        let spread = match layer {
            _ if taken(&key) => None,
            Convolution | Pooling => {
                Some(Spread::new(Window::block(kernel, unit)?, false, &scaled)?)
            }
            _ => Some(Spread::new(window, true, &scaled)?),
        };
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

    /// A new key for the union of `parts`, at the finest of their strides along each axis.
    #[inline(never)]
    pub fn merged(parts: &[Self], taken: &dyn Fn(&Self) -> bool) -> Result<Self> {
        let mut finest = Shape::new(parts.first().map_or(&[][..], Self::tensor_stride))?;
        for (axis, finest) in finest.iter_mut().enumerate() {
            let strides = parts.iter().filter_map(|key| key.tensor_stride().get(axis).copied());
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
