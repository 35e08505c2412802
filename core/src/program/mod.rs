//! What an operator is, and the compiler that turns calls of operators into a model image.
//!
//! A [`Program`] is an append-only list of calls. Adding one infers its output types, expands it
//! if it is a layer made of other operators, reuses an identical earlier call, and computes it at
//! once if its inputs are constants. [`Program::compile`] then drops what no output needs, lets
//! operators fuse and lay out their weights, and plans the arena.

mod basic;
mod builder;
mod call;
mod dims;
mod emit;
mod fold;
mod gradient;
mod infer;
mod lifetimes;
mod operator;
mod operators;
mod optimize;
mod plan;
mod replay;
mod signature;
mod storage;
mod write;

pub use basic::{Identity, SubtractScaled};
pub use builder::Program;
pub use call::{Call, CallView, MAX_ATTRIBUTE_WORDS, MAX_INPUTS, Outputs, Value};
pub use gradient::Backward;
pub use infer::Infer;
pub use operator::Operator;
pub use operators::MAX_OPERATORS;
pub(crate) use operators::Operators;
pub use signature::{Attr, Attribute, AttributeKind, Port, Signature};
pub use storage::Capacity;
pub use write::Compiled;
