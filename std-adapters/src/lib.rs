//! graflow on a host: files, numpy, model import, owned buffers and threads.
//!
//! Every algorithm lives in [`graflow_core`], which this crate re-exports as [`core`](mod@core).
//! The adapters here read files into its views and size its memory for you.
#![forbid(unsafe_code)]

mod array;
mod buffer;
mod c_source;
pub mod deform;
mod error;
pub mod file;
pub mod flow;
pub mod hetero;
pub mod model;
pub mod numpy;
pub mod onnx;
pub mod sparse;
pub mod text;
mod threads;
pub mod tree;

pub use array::Array;
pub use buffer::{Buffer, zeros};
pub use error::{Context, Error, Result};
pub use graflow_core as core;
pub use graflow_core::{Cpu, ErrorKind};
pub use threads::Threads;
