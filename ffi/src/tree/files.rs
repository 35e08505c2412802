//! Tree files, on a host.

use super::graflow_tree;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::tree::{self, Data, OwnedTree};

/// Lets graflow_tree_write lose the embeddings.
pub const GRAFLOW_TREE_DISCARD_EMBEDDINGS: u32 = 1;
/// Lets it lose probabilities other than 1.
pub const GRAFLOW_TREE_DISCARD_PROBABILITIES: u32 = 2;
/// Lets it lose categories other than 0.
pub const GRAFLOW_TREE_DISCARD_CATEGORIES: u32 = 4;
/// Lets it lose the names.
pub const GRAFLOW_TREE_DISCARD_NAMES: u32 = 8;
/// Lets it lose gaps in the codes.
pub const GRAFLOW_TREE_DISCARD_CODES: u32 = 16;
/// Lets it lose stated heights other than the levels.
pub const GRAFLOW_TREE_DISCARD_HEIGHTS: u32 = 32;

/// Reads an image, a text tree, or Paddle's or XDL's .pb. Release it with graflow_tree_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_read(
    path: *const c_char,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (path, out) = (args.text("path", path)?, args.out("tree", tree)?);
            let owner = Box::into_raw(Box::new(tree::read(path)?));
            // The owner outlives the view, since only graflow_tree_free releases either.
            let (tree, lies_in) = ((*owner).view(), (*owner).memory().as_ptr_range());
            out.write(Box::into_raw(Box::new(graflow_tree { tree, lies_in, owner: owner.cast() })));
            Ok::<_, graflow::Error>(())
        })
    }
}

/// Releases a tree from graflow_tree_read. It does nothing to NULL or to any other tree.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_free(tree: *mut graflow_tree) {
    unsafe {
        if !tree.is_null() && !(*tree).owner.is_null() {
            let owner = Box::from_raw(tree).owner;
            drop(Box::from_raw(owner.cast::<OwnedTree>()));
        }
    }
}

/// Writes a tree as .gft, .txt, .pb or .h, by the extension of `path`. If that would lose data
/// whose GRAFLOW_TREE_DISCARD_* bit is not in `discard`, it says what and writes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_write(
    tree: *const graflow_tree,
    path: *const c_char,
    discard: u32,
    error: *mut graflow_error,
) -> graflow_status {
    let chosen = (0..).zip(Data::ALL).filter(|(bit, _)| discard >> bit & 1 == 1);
    let discard: Vec<_> = chosen.map(|(_, data)| data).collect();
    let mut args = Args::default();
    unsafe { report(error, || tree::write(args.text("path", path)?, args.tree(tree)?, &discard)) }
}

/// Draws the first 10,000 nodes of a tree as Graphviz DOT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_draw(
    tree: *const graflow_tree,
    path: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    let mut args = Args::default();
    unsafe { report(error, || tree::draw(args.text("path", path)?, args.tree(tree)?).map(drop)) }
}
