//! Convolution and pooling, on channels-last tensors: `[batch, 1 to 3 spatial axes, channels]`.
//!
//! `strides` and `dilations` have an item for each spatial axis, and `pads` has all the beginnings
//! and then all the ends. One item serves every axis.

mod convolution;
mod geometry;
mod pool;

pub use convolution::{Conv, ConvTranspose, PackConvWeights};
pub use pool::Pool;

operators!($ conv_operators in conv {
    "conv" => Conv,
    "conv_transpose" => ConvTranspose,
    "pack_conv_weights" => PackConvWeights,
    "pool" => Pool,
});
