//! Sparse voxels: coordinate maps, kernel maps, and the layers that run on them.
//!
//! Everything is a plain function over slices. [`Manager`] keeps their results by key while a
//! program runs, and the operators in [`ops::sparse`](crate::ops::sparse) plan them when a model is
//! compiled. Both take their rules from [`Route`].

mod chunk;
mod convolve;
mod coords;
mod derive;
mod interpolate;
mod key;
mod lattice;
mod manager;
mod merge;
mod moves;
mod numbering;
mod ordering;
mod packing;
mod pairs;
mod route;
mod rows;
mod search;
mod sorted;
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
pub use numbering::unique_bytes;
pub use ordering::{transpose, transpose_bytes};
pub use pairs::{KernelMap, Pairs};
pub use route::{Layer, Route};
pub use rows::{Combine, Pooling, batch_rows, combine, pooling_bytes, take_rows};
pub use search::{kernel_map, kernel_map_bytes};
pub use spread::Spread;
pub use store::Capacity;
pub use unique::{Voxels, origin, prune, unique};
pub use voxelize::{Grid, Points, Real, voxelize};
pub use window::{Kernel, MAX_VOLUME, Window};

use crate::cpu::{Cpu, MAX_WORKERS, SMALL};

/// The most parts that a search is cut into.
const PARTS: usize = if SMALL { 1 } else { MAX_WORKERS };

/// The threads for a search. A microcontroller has no flash or stack to spare for forking one.
#[inline(always)]
fn threaded(cpu: Cpu<'_>) -> Cpu<'_> {
    if SMALL { cpu.serial() } else { cpu }
}

/// How many workers each pass of a search over so many rows is worth.
#[inline(always)]
fn shares(cpu: Cpu<'_>, rows: usize) -> usize {
    threaded(cpu).shares(rows.saturating_mul(5))
}
