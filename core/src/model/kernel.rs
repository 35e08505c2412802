//! The run-time half of an operator.

use super::Step;
use crate::error::{Error, Result};

/// The run-time half of an operator. Firmware lists the kernels that its model needs, and links no
/// others. See [`Operator`](crate::program::Operator) for an example.
pub trait Kernel: Sync {
    /// The name by which images and descriptions refer to it.
    fn name(&self) -> &str;

    /// Computes one step. An operator that only expands into others, or only views its input, has
    /// nothing to compute.
    fn forward(&self, _step: &mut Step<'_>) -> Result {
        Err(Error::invalid("this operator has no kernel"))
    }
}

impl<K: Kernel + ?Sized> Kernel for &K {
    fn name(&self) -> &str {
        (**self).name()
    }

    #[inline]
    fn forward(&self, step: &mut Step<'_>) -> Result {
        (**self).forward(step)
    }
}
