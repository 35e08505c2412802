//! Indexing that fails with an error where `[]` would panic.

use crate::error::{Error, Result, ensure_len};
use core::slice::SliceIndex;

const OUTSIDE: Error = Error::internal("index");

/// Checked indexing for positions that should always be in range. A position that comes from the
/// user deserves `get` and an error that names it.
///
/// ```
/// use graflow_core::memory::Access;
///
/// let matrix = [1, 2, 3, 4, 5, 6];
/// assert_eq!(matrix.row(1, 3), Ok(&[4, 5, 6][..]));
/// assert!(matrix.at(6).is_err());
/// ```
pub trait Access<T> {
    /// An item or a range.
    fn at<I: SliceIndex<[T]>>(&self, index: I) -> Result<&I::Output>;
    /// An item or a range, to change.
    fn at_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Result<&mut I::Output>;
    /// One row of a row-major matrix.
    fn row(&self, row: usize, width: usize) -> Result<&[T]>;
    /// One row of a row-major matrix, to change.
    fn row_mut(&mut self, row: usize, width: usize) -> Result<&mut [T]>;
}

impl<T> Access<T> for [T] {
    #[inline(always)]
    fn at<I: SliceIndex<[T]>>(&self, index: I) -> Result<&I::Output> {
        self.get(index).ok_or(OUTSIDE)
    }

    #[inline(always)]
    fn at_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Result<&mut I::Output> {
        self.get_mut(index).ok_or(OUTSIDE)
    }

    #[inline(always)]
    fn row(&self, row: usize, width: usize) -> Result<&[T]> {
        self.at(row.checked_mul(width).ok_or(OUTSIDE)?..)?.at(..width)
    }

    #[inline(always)]
    fn row_mut(&mut self, row: usize, width: usize) -> Result<&mut [T]> {
        self.at_mut(row.checked_mul(width).ok_or(OUTSIDE)?..)?.at_mut(..width)
    }
}

/// `copy_from_slice`, with an error for unequal lengths.
#[inline(always)]
pub fn copy<T: Copy>(to: &mut [T], from: &[T]) -> Result {
    ensure_len("length of a copy", to.len(), from.len())?;
    to.copy_from_slice(from);
    Ok(())
}

/// `<[T]>::reverse`, whose own code keeps a path that panics.
pub fn reverse<T>(mut items: &mut [T]) {
    while let [first, middle @ .., last] = items {
        core::mem::swap(first, last);
        items = middle;
    }
}
