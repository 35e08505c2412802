//! Paddle's `tree.pb` and Alibaba XDL's variant: protobuf records, each after its length.

mod messages;
mod read;
mod write;

pub use read::read_protobuf;
pub(super) use write::{check_paddle, write_paddle};
