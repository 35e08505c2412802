//! Memory that the caller owns, and checked ways to look at it.

mod access;
mod arena;
mod bytes;
mod element;
mod padded;
mod prefetch;
mod shape;
mod tensor;

pub use access::{Access, copy, reverse};
pub use arena::{ALIGN, Aligned, Arena, add_slot, cast, cast_mut, slot_bytes};
pub use bytes::{Cursor, LeSlice};
pub use element::{DType, Element};
pub use padded::Padded;
pub(crate) use prefetch::prefetch;
pub use shape::{MAX_RANK, Shape};
pub use tensor::Tensor;
