//! Lengths that are fixed or change per frame, and the types made of them.

use crate::error::Result;
use crate::memory::{DType, Shape};
use bytemuck::{Pod, Zeroable};
use core::fmt;

const DIM: u32 = 1 << 31;

/// The length of one axis in a model: a constant, or a dim that changes from frame to frame.
///
/// ```
/// use graflow_core::model::Axis;
///
/// assert_eq!(Axis::fixed(3).as_fixed(), Some(3));
/// assert_eq!(Axis::dim(0).as_fixed(), None);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Axis(u32);

impl Axis {
    /// Every length is below this. A tensor with a longer axis is refused when it is declared.
    pub const LIMIT: usize = DIM as usize - 1;

    /// A constant length.
    pub const fn fixed(length: usize) -> Self {
        Self(if length < Self::LIMIT { length as u32 } else { Self::LIMIT as u32 })
    }

    /// The dim at `index` among the model's.
    pub const fn dim(index: usize) -> Self {
        Self(index as u32 | DIM)
    }

    /// The length, if it is a constant.
    #[inline]
    pub const fn as_fixed(self) -> Option<usize> {
        if self.0 & DIM == 0 { Some(self.0 as usize) } else { None }
    }

    /// The index of the dim, if it is one.
    #[inline]
    pub const fn as_dim(self) -> Option<usize> {
        if self.0 & DIM == 0 { None } else { Some((self.0 ^ DIM) as usize) }
    }

    /// The length, where `dim` gives that of each dim.
    #[inline]
    pub(crate) fn resolve(self, dim: impl FnOnce(usize) -> Option<u32>) -> Result<u32> {
        self.as_dim().map_or(Some(self.0), dim).ok_or(crate::Error::not_found("dim"))
    }
}

impl From<usize> for Axis {
    fn from(length: usize) -> Self {
        Self::fixed(length)
    }
}

impl fmt::Debug for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_dim() {
            Some(index) => write!(f, "dim {index}"),
            None => self.0.fmt(f),
        }
    }
}

/// What is known of a tensor before it has values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// The type of the elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Shape<Axis>,
}

impl Type {
    /// The type with these axes.
    pub fn new(dtype: DType, axes: &[Axis]) -> Result<Self> {
        Ok(Self { dtype, shape: Shape::new(axes)? })
    }

    /// The lengths, if all are constants.
    pub fn fixed_shape(&self) -> Option<Shape> {
        let lengths = Shape::collect(self.shape.iter().map_while(|axis| axis.as_fixed())).ok()?;
        (lengths.len() == self.shape.len()).then_some(lengths)
    }
}
