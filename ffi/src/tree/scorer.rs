//! A compiled model as the scorer of a search.

use super::graflow_tree;
use super::search::{Setup, graflow_tree_beam, graflow_tree_hit};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::model::kernel::graflow_kernel;
use crate::model::session::graflow_session;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_void;
use core::mem::MaybeUninit;
use graflow_core::error::{Named, ensure_len};
use graflow_core::memory::Access;
use graflow_core::model::Session;
use graflow_core::ops::tree::ModelScorer;
use graflow_core::tree::{Filter, Hit};
use graflow_core::{Cpu, Error, Place, Result};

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
            let (query, scratch) = ((query, query_count), (scratch, scratch_bytes));
            let mut job = Job::new(tree, beam, session, query, pool, scratch, hits, hit_count);
            let Job { setup, scorer, cpu, session, query, scratch, hits, count } =
                job.as_mut().map_err(|error| *error)?;
            let mut allows = |node| setup.allows(node);
            let filter = setup.settings.filter.and(Some(&mut allows as Filter<'_>));
            let query = &|index| Args::default().tensor("query", query.at(index)?);
            let Setup { tree, beam, .. } = &*setup;
            count.write(
                scorer.search_with(*cpu, session, query, tree, beam, filter, hits, scratch)?,
            );
            Ok(())
        })
    }
}

/// The checked arguments of a search.
struct Job<'a> {
    setup: Setup<'a>,
    scorer: ModelScorer,
    cpu: Cpu<'a>,
    session: &'a mut Session<'static, &'static graflow_kernel>,
    query: &'a [graflow_tensor],
    scratch: &'a mut [u8],
    hits: &'a mut [Hit],
    count: &'a mut MaybeUninit<usize>,
}

impl Job<'_> {
    /// Out of line, so that the checks are not on the stack while a kernel runs.
    #[inline(never)]
    unsafe fn new(
        tree: *const graflow_tree,
        beam: *const graflow_tree_beam,
        session: *mut graflow_session,
        (query, query_count): (*const graflow_tensor, usize),
        pool: *const graflow_pool,
        (scratch, scratch_bytes): (*mut c_void, usize),
        hits: *mut graflow_tree_hit,
        hit_count: *mut usize,
    ) -> Result<Self> {
        let args = &mut Args::default();
        unsafe {
            let (setup, cpu) = (Setup::new(args, tree, beam)?, args.cpu(pool)?);
            let session = &mut args.handle_mut("session", session)?.session;
            let query = args.slice("query", query, query_count)?;
            if query_count > GRAFLOW_TREE_MAX_QUERY {
                return Err(Error::capacity("query", query_count, GRAFLOW_TREE_MAX_QUERY));
            }
            for (index, tensor) in query.iter().enumerate() {
                args.tensor("query", tensor).map_err(|error| error.at(Place::Index(index)))?;
            }
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let hits = args.slice_mut("hits", hits.cast(), setup.settings.top)?;
            let (count, scorer) =
                (args.out("hit_count", hit_count)?, ModelScorer::new(session.model())?);
            let expected = ModelScorer::query_inputs(session.model()).count();
            ensure_len("inputs in the query", expected, query_count)?;
            Ok(Self { setup, scorer, cpu, session, query, scratch, hits, count })
        }
    }
}
