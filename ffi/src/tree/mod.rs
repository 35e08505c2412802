//! Retrieval trees.

#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod make;
pub mod query;
pub mod sample;
pub mod scorer;
pub mod search;

use crate::args::Args;
use crate::handle::Handle;
use core::ops::Range;
use graflow_core::Result;
use graflow_core::tree::Tree;

/// Stands for no node: the root's parent, or the ancestor of an unknown id.
pub const GRAFLOW_TREE_NONE: u32 = 0xFFFF_FFFF;

/// The memory for the handle of an opened tree.
pub const GRAFLOW_TREE_BYTES: usize = 384;

/// A retrieval tree. Nodes are numbered breadth first from the root, which is 0. Layers count from
/// 0 at the root and levels from 1. It borrows the image and the memory that it was given, unless
/// it came from `graflow_tree_read_file`. Threads may share it in the calls that take it as const.
pub struct graflow_tree {
    tree: Tree<'static>,
    /// The image or the memory that the tree lies in.
    lies_in: Range<*mut u8>,
}

impl graflow_tree {
    fn new(tree: Tree<'static>, Range { start, end }: Range<*const u8>) -> Self {
        Self { tree, lies_in: start.cast_mut()..end.cast_mut() }
    }
}

impl Handle for graflow_tree {
    const TAG: [u8; 4] = *b"gfTr";

    unsafe fn register(&self, args: &mut Args, what: &'static str, _: bool) -> Result {
        unsafe { args.block(what, &self.lies_in, false) }?;
        args.borrowed(what, self.tree.embeddings())
    }
}

impl Args {
    unsafe fn tree<'a>(&mut self, handle: *const graflow_tree) -> Result<&'a Tree<'a>> {
        Ok(&unsafe { self.handle("tree", handle) }?.tree)
    }
}

/// The first item, or null if there are none.
fn first<T>(items: &[T]) -> *const T {
    if items.is_empty() { core::ptr::null() } else { items.as_ptr() }
}
