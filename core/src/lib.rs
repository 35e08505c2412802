//! Graph and flow workloads in memory that the caller owns.
//!
//! Capacity is fixed, length changes per frame, and the byte count is known beforehand and is the
//! same on every target. Nothing here allocates or panics. Each layer uses only those above it:
//!
//! | layer | holds |
//! |---|---|
//! | [`error`], [`cpu`] | the one error type; the SIMD level and the worker pool |
//! | [`memory`], [`io`] | the arena, checked views of bytes, tensors; streams |
//! | [`index`], [`random`] | grouping, sorting, hashing and top-k; seeded choices |
//! | [`kernels`] | multiply, gather, segment and element-wise loops |
//! | [`flow`], [`deform`], [`hetero`], [`sparse`], [`tree`] | the systems, each usable alone |
//! | [`model`] | the model image and the executor |
//! | [`program`] | what an operator is, and the compiler that turns operators into an image |
//! | [`ops`] | the built-in operators |
//! | [`graph`] | the editable operator graph |
#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

mod checksum;
pub mod cpu;
pub mod deform;
pub mod error;
pub mod flow;
pub mod graph;
pub mod hetero;
pub mod index;
pub mod io;
pub mod kernels;
pub mod memory;
pub mod model;
pub mod npy;
pub mod ops;
pub mod program;
pub mod random;
pub mod sparse;
#[cfg(test)]
mod testing;
pub mod tree;

pub use cpu::Cpu;
pub use error::{Error, ErrorKind, Place, Result};
