//! Tree files, by path. These calls allocate.

use super::graflow_tree;
use crate::args::Args;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::flags;
use core::ffi::c_char;
use graflow::tree::{self, Data};

/// A sum of `GRAFLOW_TREE_DISCARD_*` bits.
pub type graflow_tree_discard = u32;
/// Lets graflow_tree_write_file lose the embeddings.
pub const GRAFLOW_TREE_DISCARD_EMBEDDINGS: graflow_tree_discard = 1;
/// Lets it lose probabilities other than 1.
pub const GRAFLOW_TREE_DISCARD_PROBABILITIES: graflow_tree_discard = 2;
/// Lets it lose categories other than 0.
pub const GRAFLOW_TREE_DISCARD_CATEGORIES: graflow_tree_discard = 4;
/// Lets it lose the names.
pub const GRAFLOW_TREE_DISCARD_NAMES: graflow_tree_discard = 8;
/// Lets it lose gaps in the codes.
pub const GRAFLOW_TREE_DISCARD_CODES: graflow_tree_discard = 16;
/// Lets it lose stated heights other than the levels.
pub const GRAFLOW_TREE_DISCARD_HEIGHTS: graflow_tree_discard = 32;

/// Reads an image, a text tree, or Paddle's or XDL's .pb. Free it with graflow_tree_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_read_file(
    path: *const c_char,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("tree", tree, error, |args| {
            let owned = tree::read(args.text("path", path)?)?;
            heap::keep(owned, |owned| {
                Ok(graflow_tree::new(owned.view(), owned.memory().as_ptr_range()))
            })
        })
    }
}

/// Frees a tree from graflow_tree_read_file. It does nothing with NULL or any other tree.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_free(tree: *mut graflow_tree) {
    unsafe { heap::free(tree) }
}

/// Writes a tree as .gft, .txt, .pb or .h, by the extension of `path`. If that would lose data
/// whose GRAFLOW_TREE_DISCARD_* bit is not in `discard`, it says what and writes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_write_file(
    tree: *const graflow_tree,
    path: *const c_char,
    discard: graflow_tree_discard,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let chosen =
                Data::ALL.into_iter().zip(flags::<{ Data::ALL.len() }>("discard", discard)?);
            let discard: Vec<_> = chosen.filter_map(|(data, lost)| lost.then_some(data)).collect();
            tree::write(args.text("path", path)?, args.tree(tree)?, &discard)
        })
    }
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
