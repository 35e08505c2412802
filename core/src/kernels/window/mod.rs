//! Convolution and pooling: a window that slides over up to three axes of a channels-last tensor.

mod channelwise;
mod convolve;
mod geometry;
#[cfg(test)]
mod tests;
mod transposed;
mod weights;

pub use channelwise::{Pooling, pool};
pub use convolve::Convolution;
pub use geometry::{Slide, Window};
