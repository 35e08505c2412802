//! A compiled model as the scorer of a search.

use super::graflow_tree;
use super::search::{Setup, graflow_tree_beam, graflow_tree_hit};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::model::session::graflow_session;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_void;

use graflow_core::error::Named;
use graflow_core::ops::tree::ModelScorer;
use graflow_core::tree::Filter;
use graflow_core::{Error, Place, Result};

/// The most tensors in the query of graflow_tree_search_model.
pub const GRAFLOW_TREE_MAX_QUERY: usize = 8;

/// Gives the scratch that graflow_tree_search_model needs with these arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_search_model_bytes(
    tree: *const graflow_tree,
    beam: *const graflow_tree_beam,
    session: *const graflow_session,
    bytes: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let Setup { tree, beam, settings } = Setup::new(&mut args, tree, beam)?;
            let scorer = ModelScorer::new(args.handle("session", session)?.session.model())?;
            args.put("bytes", bytes, scorer.scratch_bytes(tree, &beam, settings.top))
        })
    }
}

/// As graflow_tree_search, with the model that `session` runs as the scorer.
///
/// The model gets the nodes in any of the inputs "embeddings" (float, n by width), "ids" (uint64_t)
/// and "nodes" (uint32_t), where n is a dim. `query` holds its other inputs, in its order. Its
/// first output has one float for each node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_search_model(
    tree: *const graflow_tree,
    beam: *const graflow_tree_beam,
    session: *mut graflow_session,
    query: *const graflow_tensor,
    query_count: usize,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    hits: *mut graflow_tree_hit,
    hit_count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result<(), Named<'static>> {
            let mut args = Args::default();
            let (setup, cpu) = (Setup::new(&mut args, tree, beam)?, args.cpu(pool)?);
            let session = &mut args.handle_mut("session", session)?.session;
            let mut tensors = heapless::Vec::<_, GRAFLOW_TREE_MAX_QUERY>::new();
            for (index, tensor) in args.slice("query", query, query_count)?.iter().enumerate() {
                let tensor = args.tensor("query", tensor).map_err(|e| e.at(Place::Index(index)))?;

                let many = Error::capacity("query", query_count, GRAFLOW_TREE_MAX_QUERY);
                tensors.push(tensor).map_err(|_| many)?;
            }
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let hits = args.slice_mut("hits", hits.cast(), setup.settings.top)?;

            let (out, mut allows) = (args.out("hit_count", hit_count)?, |node| setup.allows(node));
            let filter = setup.settings.filter.and(Some(&mut allows as Filter<'_>));
            let (scorer, Setup { tree, beam, .. }) = (ModelScorer::new(session.model())?, &setup);
            out.write(scorer.search(cpu, session, &tensors, tree, beam, filter, hits, scratch)?);
            Ok(())
        })
    }
}
