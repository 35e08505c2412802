//! Tests of behaviour that spans the crates, through the public API.

mod compiler;
mod flow;
mod graph;
mod hetero;
mod model;
mod onnx;
mod operators;
mod robust;
mod sparse;
mod tree;
