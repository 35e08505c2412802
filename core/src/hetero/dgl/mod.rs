//! The files of `dgl.save_graphs`, versions 1 and 2, and the bare heterograph stream that came
//! between them.

mod file;
mod matrix;
mod stored;
pub(super) mod wire;
mod write;

pub use file::{Disk, File, Version};
pub use matrix::{Format, Matrix};
pub use stored::{StoredGraph, StoredRelation};
pub use write::{Saved, write_file, write_stream};
