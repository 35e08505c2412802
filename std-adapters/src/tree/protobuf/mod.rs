//! Paddle's `tree.pb` and Alibaba XDL's variant: protobuf records, each after its length.

mod messages;
mod read;
mod write;

pub use read::parse_protobuf;
pub(super) use read::{Dialect, dialect};
pub(super) use write::write_paddle;
