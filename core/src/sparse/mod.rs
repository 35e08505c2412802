//! Sparse voxels: coordinate maps, kernel maps, and the layers that run on them.
//!
//! Everything is a plain function over slices. [`Manager`] keeps their results by key while a
//! program runs, and the operators in [`ops::sparse`](crate::ops::sparse) plan them when a model is
//! compiled. Both take their rules from [`Route`].

mod convolve;
mod coords;
mod derive;
mod interpolate;
mod key;
mod manager;
mod merge;
mod moves;
mod packing;
mod pairs;
mod route;
mod rows;
mod search;
mod spread;
mod store;
#[cfg(test)]
mod tests;
mod unique;
mod voxelize;
mod window;

pub use convolve::{Convolution, Filter};
pub use coords::{Coords, MAX_AXES, NO_ROW};
pub use derive::{derive, derive_bytes};
pub use interpolate::{interpolate, interpolate_bytes};
pub use key::{CoordinateMapKey, Id, Key, MAX_ID_BYTES};
pub use manager::{Connection, MAX_UNION, Manager};
pub use pairs::{KernelMap, Pairs, transpose, transpose_bytes};
pub use route::{Layer, Route};
pub use rows::{Combine, Pooling, batch_rows, combine, pooling_bytes, take_rows};
pub use search::{kernel_map, kernel_map_bytes};
pub use spread::Spread;
pub use store::Capacity;
pub use unique::{Voxels, origin, prune, unique, unique_bytes};
pub use voxelize::{Grid, Points, Real, voxelize};
pub use window::{Kernel, MAX_VOLUME, Window};
