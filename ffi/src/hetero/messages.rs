//! Message passing and read-out.

use super::graflow_hetero;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::{choice, graflow_reduction};
use core::ffi::c_void;
use graflow_core::hetero::{self, Direction};
use graflow_core::kernels::segment::Reduction;

/// The scratch for graflow_hetero_read_out over `rows` rows.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_hetero_read_out_bytes(rows: usize) -> usize {
    hetero::read_out_bytes(rows)
}

/// Reduces the rows of `x` over the in-edges of each destination, which gets 0 if it has none. `x`
/// has `width` floats for each source, and `y` for each destination. Unless `heads` is 0, `weights`
/// has that many for each edge, each for an equal run of columns. Needs the index of in-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_aggregate(
    graph: *const graflow_hetero,
    relation: usize,
    reduce: graflow_reduction,
    x: *const f32,
    width: usize,
    weights: *const f32,
    heads: usize,
    pool: *const graflow_pool,
    y: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let graph = &args.handle("graph", graph)?.graph;
            let (incoming, relation) =
                (graph.adjacency(relation, Direction::In)?, graph.relation(relation)?);
            let x = args.rows("x", x, relation.sources, width)?;
            let weights = args.rows("weights", weights, relation.src.len(), heads)?;
            let y = args.rows_mut("y", y, relation.destinations, width)?;
            incoming.aggregate(
                args.cpu(pool)?,
                choice("reduce", reduce, Reduction::ALL)?,
                x,
                width,
                (heads > 0).then_some(weights),
                y,
            )
        })
    }
}

/// Normalises `scores`, `heads` for each edge, over the in-edges of each destination. Needs the
/// index of in-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_edge_softmax(
    graph: *const graflow_hetero,
    relation: usize,
    scores: *mut f32,
    heads: usize,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let incoming = args.handle("graph", graph)?.graph.adjacency(relation, Direction::In)?;
            let scores = args.rows_mut("scores", scores, incoming.edge_ids.len(), heads)?;
            incoming.edge_softmax(args.cpu(pool)?, scores)
        })
    }
}

/// Reduces the rows of `x` to one row of `y` for each of `graphs` graphs. `starts` holds graphs + 1
/// running totals of rows, from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_read_out(
    starts: *const u32,
    graphs: usize,
    reduce: graflow_reduction,
    x: *const f32,
    width: usize,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    y: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (starts, rows) = args.starts("starts", starts, graphs)?;
            let x = args.rows("x", x, rows, width)?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let y = args.rows_mut("y", y, graphs, width)?;
            hetero::read_out(
                args.cpu(pool)?,
                choice("reduce", reduce, Reduction::ALL)?,
                starts,
                x,
                width,
                scratch,
                y,
            )
        })
    }
}
