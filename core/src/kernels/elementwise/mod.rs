//! Arithmetic and activations, one element at a time.
//!
//! Results are the same at every SIMD level, and a NaN in gives a NaN out, as in numpy and torch.

mod activation;
mod combine;
mod function;
pub mod math;

pub use activation::Activation;
pub use combine::{Operand, combine};
pub use function::Function;
pub(crate) use function::exp_all;
