//! A graph's edges, grouped by one end.

use super::{graflow_direction, graflow_hetero};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::Error;
use graflow_core::error::ensure_len;
use graflow_core::hetero::{Index, IndexStorage};

/// The index of every relation in one direction. It can be built on a host and kept in flash.
#[repr(C)]
pub struct graflow_hetero_index {
    /// The nodes at the indexed end, summed over the relations.
    pub rows: usize,
    /// relations + 1 running totals, from 0: where each relation's part of `starts` begins.
    pub offsets: *const u32,
    /// rows + relations entries: the `starts` of one relation after another.
    pub starts: *const u32,
    /// The other end of each edge.
    pub neighbours: *const u32,
    /// The id of each edge.
    pub edge_ids: *const u32,
}

/// One relation's edges grouped by one end, with ascending ids for each node.
#[repr(C)]
pub struct graflow_hetero_adjacency {
    /// The number of nodes at that end.
    pub nodes: usize,
    /// nodes + 1 running totals of edges.
    pub starts: *const u32,
    /// The other end of each edge.
    pub neighbours: *const u32,
    /// The id of each edge.
    pub edge_ids: *const u32,
}

/// The memory for an index. `rows` is the nodes at the indexed end, summed over the relations.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_hetero_index_bytes(relations: usize, rows: usize, edges: usize) -> usize {
    IndexStorage::bytes(relations, rows, edges)
}

/// Gives a graph its index in one direction, in memory of graflow_hetero_index_bytes that it then
/// borrows. With no memory, the error says how much is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_build_index(
    graph: *mut graflow_hetero,
    direction: graflow_direction,
    pool: *const graflow_pool,
    memory: *mut c_void,
    memory_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.handle_mut("graph", graph)?;
            handle.graph = handle.graph.indexed(
                args.cpu(pool)?,
                super::direction(direction)?,
                args.bytes_mut("memory", memory, memory_bytes)?,
            )?;
            Ok::<_, Error>(())
        })
    }
}

/// Views one relation's CSC or CSR. The graph needs that index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_view_adjacency(
    graph: *const graflow_hetero,
    relation: usize,
    direction: graflow_direction,
    adjacency: *mut graflow_hetero_adjacency,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let rows = args
                .handle("graph", graph)?
                .graph
                .adjacency(relation, super::direction(direction)?)?;
            let [starts, neighbours, edge_ids] =
                [rows.starts, rows.neighbours, rows.edge_ids].map(<[u32]>::as_ptr);
            args.put(
                "adjacency",
                adjacency,
                graflow_hetero_adjacency { nodes: rows.nodes(), starts, neighbours, edge_ids },
            )
        })
    }
}

/// Points `index` at the arrays of an index that the graph has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_view_index(
    graph: *const graflow_hetero,
    direction: graflow_direction,
    index: *mut graflow_hetero_index,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (graph, direction) =
                (&args.handle("graph", graph)?.graph, super::direction(direction)?);
            let own = graph.index(direction)?;
            let [offsets, starts, neighbours, edge_ids] =
                [own.offsets, own.starts, own.neighbours, own.edge_ids].map(<[u32]>::as_ptr);
            let rows = graph.index_rows(direction);
            args.put(
                "index",
                index,
                graflow_hetero_index { rows, offsets, starts, neighbours, edge_ids },
            )
        })
    }
}

/// Gives a graph an index that was built for it before, and borrows its arrays. It reads every edge
/// to check that, and needs no memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_adopt_index(
    graph: *mut graflow_hetero,
    direction: graflow_direction,
    index: *const graflow_hetero_index,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (handle, given) = (args.handle_mut("graph", graph)?, args.get("index", index)?);
            let (size, direction) = (handle.graph.size(), super::direction(direction)?);
            ensure_len("rows of the index", handle.graph.index_rows(direction), given.rows)?;
            let index = Index {
                offsets: args.slice("offsets", given.offsets, size.relations + 1)?,
                starts: args.slice(
                    "starts",
                    given.starts,
                    given.rows.saturating_add(size.relations),
                )?,
                neighbours: args.slice("neighbours", given.neighbours, size.edges)?,
                edge_ids: args.slice("edge_ids", given.edge_ids, size.edges)?,
            };
            let indexed = handle.graph.with_index(direction, index);
            indexed.check_index(direction).map(|()| handle.graph = indexed)
        })
    }
}
