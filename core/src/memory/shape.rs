//! The extents of a tensor.

use crate::error::{Error, Result};
use core::{fmt, ops::Deref};

/// The most axes that a tensor has.
pub const MAX_RANK: usize = 6;

/// One entry for each axis, outermost first. It derefs to a slice.
///
/// A tensor's entries are its lengths; in a model they are [`Axis`](crate::model::Axis) values.
///
/// ```
/// use graflow_core::memory::Shape;
///
/// let shape = Shape::new(&[2usize, 3])?;
/// assert_eq!((shape.len(), shape.elements()?), (2, 6));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
pub struct Shape<T = usize> {
    axes: [T; MAX_RANK],
    // A whole word, since copying around padding takes flash.
    rank: u32,
}

impl<T: Copy + Default> Shape<T> {
    /// Copies `axes`.
    #[inline]
    pub fn new(axes: &[T]) -> Result<Self> {
        Self::collect(axes.iter().copied())
    }

    /// Gathers the axes of an iterator.
    #[inline]
    pub fn collect(axes: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut shape = Self::default();
        axes.into_iter().try_for_each(|axis| shape.push(axis))?;
        Ok(shape)
    }

    /// Appends an innermost axis.
    #[inline]
    pub fn push(&mut self, axis: T) -> Result {
        let full = Error::capacity("axes of a tensor", MAX_RANK + 1, MAX_RANK);
        *self.axes.get_mut(self.rank as usize).ok_or(full)? = axis;
        self.rank += 1;
        Ok(())
    }

    /// The axes as an array, or an error that names `what` if the rank is not `N`.
    #[inline]
    pub fn fixed<const N: usize>(&self, what: &'static str) -> Result<[T; N]> {
        <[T; N]>::try_from(&**self).map_err(|_| Error::mismatch(what, N, self.len()))
    }

    /// The position of an axis that counts from the back if it is negative, as in numpy.
    pub fn position(&self, axis: i32) -> Result<usize> {
        let position = if axis < 0 { axis + self.rank as i32 } else { axis };
        let found = usize::try_from(position).ok().filter(|&position| position < self.len());
        found.ok_or(Error::out_of_range("axis", axis, self.rank))
    }
}

impl Shape {
    #[inline]
    pub(super) fn drop_first(&mut self) {
        let [_, a, b, c, d, e] = self.axes;
        (self.axes, self.rank) = ([a, b, c, d, e, 0], self.rank.saturating_sub(1));
    }

    /// The product of the lengths.
    #[inline]
    pub fn elements(&self) -> Result<usize> {
        let product = self.iter().try_fold(1usize, |product, &n| product.checked_mul(n));
        product.ok_or(Error::overflow("tensor shape"))
    }
}

impl<T> Deref for Shape<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.axes.get(..self.rank as usize).unwrap_or_default()
    }
}

impl<T> core::ops::DerefMut for Shape<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.axes.get_mut(..self.rank as usize).unwrap_or_default()
    }
}

impl<T: PartialEq> PartialEq for Shape<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for Shape<T> {}

impl<T: fmt::Debug> fmt::Debug for Shape<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
