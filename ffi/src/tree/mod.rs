//! Retrieval trees.

#[cfg(not(target_os = "none"))]
pub mod files;
pub mod make;
pub mod query;
pub mod sample;
pub mod scorer;
pub mod search;

use crate::args::Args;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::tree::Tree;

/// Stands for no node: the root's parent, or the ancestor of an unknown id.
pub const GRAFLOW_TREE_NONE: u32 = 0xFFFF_FFFF;

/// The memory for the handle of an opened tree.
pub const GRAFLOW_TREE_BYTES: usize = 384;

/// A retrieval tree. Nodes are numbered breadth first from the root, which is 0. Layers count from
/// 0 at the root and levels from 1. Threads may share a tree in the calls that take it as const.
pub struct graflow_tree {
    tree: Tree<'static>,
    /// The image or the memory that the tree lies in.
    lies_in: core::ops::Range<*const u8>,
    /// What `graflow_tree_free` releases, or null.
    #[cfg_attr(target_os = "none", allow(dead_code))]
    owner: *mut c_void,
}

impl Args {
    /// The tree behind a handle, whose memory no other argument may then overwrite.
    unsafe fn tree<'a>(&mut self, handle: *const graflow_tree) -> Result<&'a Tree<'a>> {
        let handle = unsafe { self.get("tree", handle) }?;
        let (start, end) = (handle.lies_in.start, handle.lies_in.end);
        unsafe { self.slice("tree", start, end.addr() - start.addr()) }?;
        self.borrowed("tree", handle.tree.embeddings())?;
        Ok(&handle.tree)
    }
}

/// The first item, or null if there are none.
fn first<T>(items: &[T]) -> *const T {
    if items.is_empty() { core::ptr::null() } else { items.as_ptr() }
}
