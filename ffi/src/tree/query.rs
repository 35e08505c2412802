//! What can be asked of a tree.

use super::{GRAFLOW_TREE_NONE, first, graflow_tree};
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::graflow_name;
use core::ops::Range;
use graflow_core::tree::Tree;
use graflow_core::{Error, Result};

/// A tree's sizes and columns. Each column has an entry for each node, or is NULL if the tree has
/// none, and lasts as long as the tree's memory.
#[repr(C)]
pub struct graflow_tree_info {
    /// The number of nodes, leaves included.
    pub nodes: usize,
    /// The number of leaves.
    pub leaves: usize,
    /// The length of the longest path.
    pub layers: usize,
    /// The most children of one node.
    pub fanout: usize,
    /// The floats in one embedding.
    pub width: usize,
    /// The size of its image.
    pub image_bytes: usize,
    /// The children of the code c have codes from c * branch + 1 to c * branch + branch.
    pub branch: u32,
    /// The ids.
    pub ids: *const u64,
    /// `width` floats for each node.
    pub embeddings: *const f32,
    /// Paddle's codes.
    pub codes: *const u64,
    /// Probabilities or counts.
    pub probabilities: *const f32,
    /// XDL's categories.
    pub categories: *const i32,
    /// The heights that a text file stated.
    pub heights: *const i16,
    /// Each node's row in the text file or the table of parents.
    pub rows: *const u32,
}

/// Consecutive nodes.
#[repr(C)]
pub struct graflow_tree_range {
    /// The first.
    pub first: u32,
    /// How many.
    pub count: u32,
}

impl From<Range<u32>> for graflow_tree_range {
    fn from(nodes: Range<u32>) -> Self {
        Self { first: nodes.start, count: nodes.len() as u32 }
    }
}

/// One node's place in a tree.
#[repr(C)]
pub struct graflow_tree_node {
    /// Its parent, or GRAFLOW_TREE_NONE.
    pub parent: u32,
    /// Its layer.
    pub layer: u32,
    /// Its children, in order.
    pub children: graflow_tree_range,
    /// Its name, which may be empty.
    pub name: graflow_name,
}

/// A node on a path.
#[repr(C)]
pub struct graflow_tree_step {
    /// Its id.
    pub id: u64,
    /// Its level. The root's is 1.
    pub level: u32,
    /// Its number.
    pub node: u32,
}

/// The body of a call that has one result.
unsafe fn answer<T>(
    tree: *const graflow_tree,
    out: *mut T,
    error: *mut graflow_error,
    ask: impl FnOnce(&Tree<'_>) -> Result<T>,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let tree = args.tree(tree)?;
            args.put("result", out, ask(tree)?)
        })
    }
}

fn layer_of(tree: &Tree<'_>, node: u32) -> Result<usize> {
    tree.layer_of(node).ok_or(Error::out_of_range("node", node, tree.nodes()))
}

/// Gives a tree's sizes and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_describe(
    tree: *const graflow_tree,
    info: *mut graflow_tree_info,
    error: *mut graflow_error,
) -> graflow_status {
    let describe = |tree: &Tree<'_>| {
        Ok(graflow_tree_info {
            nodes: tree.nodes(),
            leaves: tree.leaves(),
            layers: tree.layers(),
            fanout: tree.fanout(),
            width: tree.width(),
            image_bytes: tree.image_bytes(),
            branch: tree.branch(),
            ids: first(tree.ids()),
            embeddings: first(tree.embeddings()),
            codes: first(tree.codes()),
            probabilities: first(tree.probabilities()),
            categories: first(tree.categories()),
            heights: first(tree.heights()),
            rows: first(tree.rows()),
        })
    };
    unsafe { answer(tree, info, error, describe) }
}

/// Gives a node's parent, layer, children and name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_describe_node(
    tree: *const graflow_tree,
    node: u32,
    info: *mut graflow_tree_node,
    error: *mut graflow_error,
) -> graflow_status {
    let describe = |tree: &Tree<'_>| {
        let name = tree.names().get(node as usize).unwrap_or_default();
        Ok(graflow_tree_node {
            layer: layer_of(tree, node)? as u32,
            parent: tree.parent(node).unwrap_or(GRAFLOW_TREE_NONE),
            children: tree.children(node).into(),
            name: name.into(),
        })
    };
    unsafe { answer(tree, info, error, describe) }
}

/// Finds the leaf with an id, or fails with GRAFLOW_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_find_leaf(
    tree: *const graflow_tree,
    id: u64,
    node: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { answer(tree, node, error, |tree| tree.leaf(id).ok_or(Error::not_found("leaf id"))) }
}

/// Finds the node with one of Paddle's codes, or fails with GRAFLOW_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_find_code(
    tree: *const graflow_tree,
    code: u64,
    node: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    let find = |tree: &Tree<'_>| tree.node_with_code(code).ok_or(Error::not_found("code"));
    unsafe { answer(tree, node, error, find) }
}

/// Gives the descendants of `node` in `layer`, which may be none. For a whole layer, pass node 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_descendants(
    tree: *const graflow_tree,
    node: u32,
    layer: usize,
    nodes: *mut graflow_tree_range,
    error: *mut graflow_error,
) -> graflow_status {
    let find = |tree: &Tree<'_>| layer_of(tree, node).map(|_| tree.descendants(node, layer).into());
    unsafe { answer(tree, nodes, error, find) }
}

/// Writes the path from the leaf `id` up to the root. A `capacity` of the tree's
/// `layers` is always enough. An id that is no leaf's fails with GRAFLOW_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_trace_back(
    tree: *const graflow_tree,
    id: u64,
    path: *mut graflow_tree_step,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tree, path) = (args.tree(tree)?, args.list("path", path, capacity, count)?);
            let steps =
                tree.trace_back(id)?.zip(tree.path(tree.leaf(id).unwrap_or(GRAFLOW_TREE_NONE)));
            path.finish(steps.map(|((id, level), node)| graflow_tree_step { id, level, node }))
        })
    }
}

/// For each of `count` leaf ids, writes its ancestor in `layer` to `nodes`. An unknown id, or a
/// leaf above that layer, gives GRAFLOW_TREE_NONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_ancestors(
    tree: *const graflow_tree,
    ids: *const u64,
    count: usize,
    layer: usize,
    nodes: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tree, ids) = (args.tree(tree)?, args.slice("ids", ids, count)?);
            tree.ancestors(ids, layer, args.slice_mut("nodes", nodes, count)?)
        })
    }
}
