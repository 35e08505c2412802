//! Gathering rows, and reducing groups of rows.

mod compress;
mod gather;
mod reduce;
mod softmax;

pub(crate) use compress::{compress, mask_count};
pub use gather::gather_rows;
pub use reduce::{Reduction, Weights, reduce_groups};
pub use softmax::softmax_groups;
