//! ONNX import. [`Source::open`](crate::model::Source::open) reads `.onnx` files through it.
//!
//! Each node is lowered to calls of core's operators, literally and in file order. What is known
//! about a result is noted beside it, so that a later node can emit something better in terms of
//! earlier values. The compiler then drops the calls that nothing reads.

mod import;
mod limits;
mod lower;
mod node;
mod proto;
mod refusals;
mod sizes;
mod table;
mod tensor;
mod term;
mod walk;

pub(crate) use import::Import;
pub use table::operator_table;
pub use tensor::decode_tensor;

use crate::{Error, ErrorKind};

/// Something that is valid ONNX but not supported. `what` goes into the one message that lists all.
fn refuse(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, what)
}
