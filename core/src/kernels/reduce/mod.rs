//! Sums, extremes, softmax and norms along an axis.
//!
//! Sums along the last axis keep eight partial sums whatever the SIMD level, so results are the
//! same on every target.

mod fold;
mod normalise;
mod rank;

pub use fold::{Reduction, add_into, reduce};
pub use normalise::{layer_norm, log_softmax, softmax};
pub use rank::{Order, arg_best, top_k, top_k_bytes};

use crate::error::{Error, Result, ensure_len};
use crate::memory::{Access, Shape};

/// A row-major tensor seen from one axis, as `[outer, len, inner]`.
///
/// ```
/// use graflow_core::kernels::reduce::Along;
///
/// assert_eq!(Along::axis(&[2, 3, 4, 5], 1)?, Along { outer: 2, len: 3, inner: 20 });
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Along {
    /// The product of the axes before it.
    pub outer: usize,
    /// The length of the axis.
    pub len: usize,
    /// The product of the axes after it.
    pub inner: usize,
}

impl Along {
    /// Splits `shape` at `axis`.
    pub fn axis(shape: &[usize], axis: usize) -> Result<Self> {
        let len = *shape.get(axis).ok_or(Error::out_of_range("axis", axis, shape.len()))?;
        let outer = Shape::new(shape.at(..axis)?)?.elements()?;
        Ok(Self { outer, len, inner: Shape::new(shape.at(axis + 1..)?)?.elements()? })
    }

    /// Fails unless there are `found` elements when the axis has length `len`.
    fn check(self, len: usize, found: usize) -> Result {
        let expected = self.outer.saturating_mul(len).saturating_mul(self.inner);
        ensure_len("elements of a tensor", expected, found)
    }
}

#[cfg(test)]
mod tests;
