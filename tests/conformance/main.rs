//! Cases with answers from the original systems, run through the public API.

mod flow;
mod hetero;
mod onnx;
mod opgraph;
mod recorded;
mod sparse;
mod tree;
