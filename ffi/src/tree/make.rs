//! Opening, building, changing and saving trees in the caller's memory.

use super::{GRAFLOW_TREE_BYTES, graflow_tree};
use crate::args::{Args, place};
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use core::mem::MaybeUninit;
use graflow_core::memory::Access;
use graflow_core::tree::{Grouping, Items, Links, Rows, Tree};
use graflow_core::{Cpu, Error, Result};

/// Puts a handle at the front of `memory`, for the tree that `make` gives from the rest. That tree
/// lies in `image` or else in that rest.
fn hand_out(
    mut memory: &'static mut [u8],
    needed: usize,
    image: Option<&'static [u8]>,
    out: &mut MaybeUninit<*mut graflow_tree>,
    make: impl FnOnce(&'static mut [u8]) -> Result<Tree<'static>>,
) -> Result {
    if memory.len() < needed {
        return Err(Error::memory("memory", needed, memory.len()));
    }
    let handle = place::<graflow_tree, GRAFLOW_TREE_BYTES>(&mut memory)?;
    let lies_in = image.map_or(memory.at(..needed - GRAFLOW_TREE_BYTES), Ok)?.as_ptr_range();
    let tree = make(memory)?;
    out.write(handle.write(graflow_tree { tree, lies_in, owner: core::ptr::null_mut() }));
    Ok(())
}

/// Checks a tree image in full and uses it where it lies, which may be flash.
///
/// `image` must be aligned to 8 bytes. `memory` needs GRAFLOW_TREE_BYTES. The tree borrows both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_open(
    memory: *mut c_void,
    memory_bytes: usize,
    image: *const c_void,
    image_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let (image, out) = (args.bytes("image", image, image_bytes)?, args.out("tree", tree)?);
            hand_out(memory, GRAFLOW_TREE_BYTES, Some(image), out, |_| Tree::load(image))
        })
    }
}

/// The memory that graflow_tree_from_parents needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_from_parents_bytes(nodes: usize, width: usize) -> usize {
    Rows::plain_tree_bytes(nodes, width).saturating_add(GRAFLOW_TREE_BYTES)
}

/// The scratch that graflow_tree_from_parents needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_from_parents_scratch_bytes(nodes: usize) -> usize {
    Rows::scratch_bytes(nodes)
}

/// Makes a tree of any shape from `nodes` rows in any order.
///
/// Each row has an id, the row of its parent or GRAFLOW_TREE_NONE, and `width` floats, which may be
/// 0. The tree copies them and borrows only `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_from_parents(
    memory: *mut c_void,
    memory_bytes: usize,
    ids: *const u64,
    parents: *const u32,
    nodes: usize,
    embeddings: *const f32,
    width: usize,
    scratch: *mut c_void,
    scratch_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let links = Links::Parents(args.slice("parents", parents, nodes)?);
            let embeddings = args.slice("embeddings", embeddings, nodes.saturating_mul(width))?;
            let rows =
                Rows { embeddings, width, ..Rows::new(args.slice("ids", ids, nodes)?, links) };
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let (needed, out) =
                (graflow_tree_from_parents_bytes(nodes, width), args.out("tree", tree)?);
            hand_out(memory, needed, None, out, |memory| rows.build(memory, scratch))
        })
    }
}

/// The memory that graflow_tree_build needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_build_bytes(items: usize, width: usize) -> usize {
    Items::tree_bytes(items, width).saturating_add(GRAFLOW_TREE_BYTES)
}

/// The scratch that graflow_tree_build needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_build_scratch_bytes(items: usize, width: usize) -> usize {
    Items::scratch_bytes(items, width)
}

/// Builds a balanced binary tree over `items` items, each with an id and `width` floats.
///
/// With `categories`, one for each item, items are grouped by those and `width` may be 0. With NULL
/// they are clustered by 2-means from `seed`. The tree borrows only `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_build(
    memory: *mut c_void,
    memory_bytes: usize,
    ids: *const u64,
    items: usize,
    embeddings: *const f32,
    width: usize,
    categories: *const i64,
    seed: u64,
    scratch: *mut c_void,
    scratch_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let grouping = if categories.is_null() {
                Grouping::Clusters { seed }
            } else {
                Grouping::Categories(args.slice("categories", categories, items)?)
            };
            let embeddings = args.slice("embeddings", embeddings, items.saturating_mul(width))?;
            let given = Items { ids: args.slice("ids", ids, items)?, embeddings, width };
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let (needed, out) = (graflow_tree_build_bytes(items, width), args.out("tree", tree)?);
            hand_out(memory, needed, None, out, |memory| {
                given.build(Cpu::detect(), grouping, memory, scratch)
            })
        })
    }
}

/// The scratch that graflow_tree_replace_embeddings needs for a table of `rows` rows.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_replace_embeddings_bytes(rows: usize) -> usize {
    Tree::gather_embeddings_bytes(rows)
}

/// Gives every node, inner nodes too, the embedding that a table has for its id.
///
/// The table has `rows` ids, and `width` floats of `values` for each. The new embeddings go into
/// `storage`, which has room for `capacity` floats, needs `width` for each node, and is borrowed by
/// the tree from then on. It cannot be the storage in use. After an error the tree is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_replace_embeddings(
    tree: *mut graflow_tree,
    ids: *const u64,
    rows: usize,
    values: *const f32,
    width: usize,
    storage: *mut f32,
    capacity: usize,
    scratch: *mut c_void,
    scratch_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let old = *args.tree(tree)?;
            let ids = args.slice("ids", ids, rows)?;
            let values = args.slice("values", values, rows.saturating_mul(width))?;
            let needed = old.nodes().saturating_mul(width);
            let storage = args.slice_mut("storage", storage, capacity)?.get_mut(..needed);
            let storage = storage.ok_or(Error::capacity("storage", needed, capacity))?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            old.gather_embeddings(ids, values, width, storage, scratch)?;
            (*tree).tree = old.with_embeddings(storage, width)?;
            Ok::<_, Error>(())
        })
    }
}

/// Writes the tree's image at the front of `image`, which needs the `image_bytes` that
/// graflow_tree_describe gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_save(
    tree: *const graflow_tree,
    image: *mut c_void,
    image_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tree, mut image) =
                (args.tree(tree)?, args.bytes_mut("image", image, image_bytes)?);
            if image_bytes < tree.image_bytes() {
                return Err(Error::memory("image", tree.image_bytes(), image_bytes));
            }
            tree.write_image(&mut image)
        })
    }
}
