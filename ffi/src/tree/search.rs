//! Beam search.

use super::graflow_tree;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{callback, graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::tree::{Beam, Filter, Hit, Tree};
use graflow_core::{Error, Result};

/// A leaf that a search found.
#[repr(C)]
pub struct graflow_tree_hit {
    /// The item.
    pub id: u64,
    /// Its node, or GRAFLOW_TREE_NONE after the last hit.
    pub node: u32,
    /// Its score.
    pub score: f32,
}

const _: () = assert!(size_of::<graflow_tree_hit>() == size_of::<Hit>());

/// The settings of a beam search. Ties go to the lower node, and NaN is the worst score.
#[repr(C)]
pub struct graflow_tree_beam {
    /// The nodes to keep in layer 1, layer 2 and so on. The last serves all deeper layers.
    pub widths: *const u32,
    /// The length of `widths`, at least 1.
    pub width_count: usize,
    /// The hits to return for a query.
    pub top: usize,
    /// NULL, or says whether a node may be visited. With a pool it is called from several threads.
    pub filter: Option<unsafe extern "C" fn(context: *mut c_void, node: u32) -> bool>,
    /// Passed to `filter`.
    pub filter_context: *mut c_void,
}

// SAFETY: the documentation of `filter` makes the caller answer for its use from a pool.
unsafe impl Sync for graflow_tree_beam {}

/// Writes `count` scores for `nodes`, which ascend within one layer; higher is better. Returning
/// anything but GRAFLOW_OK ends the search with GRAFLOW_ERROR_IO, and that value as `needed`.
pub type graflow_tree_scorer = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        nodes: *const u32,
        count: usize,
        scores: *mut f32,
    ) -> graflow_status,
>;

/// What every kind of search starts from.
pub(super) struct Setup<'a> {
    pub tree: &'a Tree<'a>,
    pub beam: Beam<'a>,
    pub settings: &'a graflow_tree_beam,
}

impl<'a> Setup<'a> {
    pub unsafe fn new(
        args: &mut Args,
        tree: *const graflow_tree,
        beam: *const graflow_tree_beam,
    ) -> Result<Self> {
        let (tree, settings) = unsafe { (args.tree(tree)?, args.get("beam", beam)?) };
        let widths = unsafe { args.slice("widths", settings.widths, settings.width_count) }?;
        Ok(Self { tree, beam: Beam::new(widths)?, settings })
    }

    pub fn allows(&self, node: u32) -> bool {
        // SAFETY: the caller gave the function and its context together.
        self.settings
            .filter
            .is_none_or(|filter| unsafe { filter(self.settings.filter_context, node) })
    }
}

/// The scratch for a search that returns `top` hits, for each worker. `batch` is the most nodes
/// that are scored at once: the greatest width times the tree's `fanout`, or its `leaves` if that
/// is less.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_search_bytes(batch: usize, top: usize) -> usize {
    Beam::scratch_bytes(batch.max(1), top)
}

/// Searches with the caller's scorer, which is called at most once for each layer.
///
/// `hits` has room for `beam->top`. It gets `hit_count` of them, best first. It takes only the SIMD
/// level from `pool`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_search(
    tree: *const graflow_tree,
    beam: *const graflow_tree_beam,
    scorer: graflow_tree_scorer,
    context: *mut c_void,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    hits: *mut graflow_tree_hit,
    hit_count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (setup, scorer) =
                (Setup::new(&mut args, tree, beam)?, scorer.ok_or(Error::null("scorer"))?);
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let hits = args.slice_mut("hits", hits.cast(), setup.settings.top)?;
            let (out, mut allows) = (args.out("hit_count", hit_count)?, |node| setup.allows(node));
            let filter = setup.settings.filter.and(Some(&mut allows as Filter<'_>));
            let mut score = |_: &Tree<'_>, nodes: &[u32], scores: &mut [f32]| {
                callback(
                    "scorer",
                    scorer(context, nodes.as_ptr(), nodes.len(), scores.as_mut_ptr()),
                )
            };
            let cpu = args.cpu(pool)?;
            out.write(setup.beam.search(cpu, setup.tree, &mut score, filter, hits, scratch)?);
            Ok::<_, Error>(())
        })
    }
}

/// Searches by dot product for each of `count` queries of `width` floats.
///
/// `hits` gets `beam->top` for each query, best first. Where there are fewer, the rest have the
/// node GRAFLOW_TREE_NONE. Only as many workers run as `scratch` has room for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_search_dot(
    tree: *const graflow_tree,
    beam: *const graflow_tree_beam,
    queries: *const f32,
    count: usize,
    width: usize,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    hits: *mut graflow_tree_hit,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (setup, cpu) = (Setup::new(&mut args, tree, beam)?, args.cpu(pool)?);
            graflow_core::error::ensure_len("floats in a query", setup.tree.width(), width)?;
            let queries = args.rows("queries", queries, count, width)?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let (top, allows) = (setup.settings.top, |node| setup.allows(node));
            let hits = args.rows_mut("hits", hits.cast(), count, top)?;
            let filter = setup.settings.filter.and(Some(&allows as _));
            setup.beam.search_each(cpu, setup.tree, queries, filter, top, hits, scratch)
        })
    }
}
