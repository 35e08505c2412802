//! Message passing and read-out.

use super::{choice, graflow_hetero};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::hetero::{self, Direction};
use graflow_core::kernels::segment::Reduction;

/// The sum.
pub const GRAFLOW_REDUCE_SUM: u32 = 0;
/// The sum divided by the number of rows.
pub const GRAFLOW_REDUCE_MEAN: u32 = 1;
/// The greatest value.
pub const GRAFLOW_REDUCE_MAX: u32 = 2;
/// The least value.
pub const GRAFLOW_REDUCE_MIN: u32 = 3;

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
    reduce: u32,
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
            let graph = &args.hetero(graph)?.graph;
            let (incoming, relation) =
                (graph.adjacency(relation, Direction::In)?, graph.relation(relation)?);
            let x = args.slice("x", x, relation.sources.saturating_mul(width))?;
            let weights =
                args.slice("weights", weights, relation.src.len().saturating_mul(heads))?;
            let y = args.slice_mut("y", y, relation.destinations.saturating_mul(width))?;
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

/// Normalises `scores`, `heads` for each edge, over the in-edges of each destination. Needs the index
/// of in-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_edge_softmax(
    graph: *const graflow_hetero,
    relation: usize,
    scores: *mut f32,
    heads: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let incoming = args.hetero(graph)?.graph.adjacency(relation, Direction::In)?;
            let scores =
                args.slice_mut("scores", scores, incoming.edge_ids.len().saturating_mul(heads))?;
            incoming.edge_softmax(graflow_core::Cpu::detect(), scores)
        })
    }
}

/// Reduces the rows of `x` to one row of `y` for each of `graphs` graphs. `starts` holds graphs + 1
/// running totals of rows, from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_read_out(
    starts: *const u32,
    graphs: usize,
    reduce: u32,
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
            let starts = args.slice("starts", starts, graphs.saturating_add(1))?;
            let x = args.slice(
                "x",
                x,
                starts.last().map_or(0, |&rows| width.saturating_mul(rows as usize)),
            )?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let y = args.slice_mut("y", y, graphs.saturating_mul(width))?;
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
