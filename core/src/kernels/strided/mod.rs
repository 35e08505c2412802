//! Copies that rearrange a tensor.
