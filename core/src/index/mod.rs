//! Grouping, sorting, hashing and selecting, over slices of `u32` positions.

mod bits;
mod groups;
mod hash;
mod heap;
mod ids;
mod lookup;
mod shares;
mod sort;

pub(crate) use bits::{mask_of, set_bits};
pub(crate) use groups::ascend;
pub use groups::{Groups, group_by, scatter_by};
pub use hash::{Table, hash_words};
pub use heap::{Heap, heap_sort};
pub(crate) use ids::{check_ids, count_ids, count_up, narrow_ids};
pub(crate) use lookup::{look_up, look_up_in_place};
pub(crate) use sort::in_batches;
pub use sort::{RADIX_COUNTS, radix_sort};
