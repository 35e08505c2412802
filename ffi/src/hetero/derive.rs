//! Graphs made from another, with maps back to it.

use super::{GRAFLOW_HETERO_BYTES, graflow_hetero, graflow_hetero_size};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::hetero::{Derived, Fanout, Graph, Nodes, Workspace};
use graflow_core::index::Groups;

/// A list of ids for each node type, or for each relation.
#[repr(C)]
pub struct graflow_hetero_lists {
    /// The number of lists.
    pub count: usize,
    /// count + 1 running totals of ids, from 0.
    pub starts: *const u32,
    /// The ids, list after list.
    pub ids: *const u32,
}

/// Where an operation writes its graph. That graph borrows this memory but not its parent. It has
/// no names or features until graflow_hetero_carry gives it its parent's.
#[repr(C)]
pub struct graflow_hetero_output {
    /// The parent's types and relations, and the most nodes and edges that the result may have. An
    /// operation that keeps its parent's nodes needs no room for nodes.
    pub room: graflow_hetero_size,
    /// At any address.
    pub memory: *mut c_void,
    /// At least graflow_hetero_output_bytes(room).
    pub memory_bytes: usize,
}

/// The memory for the result of an operation, with its handle.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_hetero_output_bytes(room: graflow_hetero_size) -> usize {
    Workspace::bytes(room.into()).saturating_add(GRAFLOW_HETERO_BYTES)
}

type Operation<'a> = &'a dyn Fn(&Graph<'_>, Workspace<'static>) -> Result<Derived<'static>>;

impl Args {
    unsafe fn lists<'a>(
        &mut self,
        what: &'static str,
        lists: *const graflow_hetero_lists,
    ) -> Result<Groups<'a>> {
        unsafe {
            let lists = self.get(what, lists)?;
            let (starts, total) = self.starts(what, lists.starts, lists.count)?;
            Ok(Groups { starts, items: self.slice(what, lists.ids, total)? })
        }
    }

    unsafe fn derive(
        &mut self,
        graph: *const graflow_hetero,
        output: *const graflow_hetero_output,
        result: *mut *mut graflow_hetero,
        operation: Operation<'_>,
    ) -> Result {
        unsafe {
            let (parent, output) = (self.handle("graph", graph)?, self.get("output", output)?);
            let room = output.room.into();
            self.new_hetero(
                (output.memory, output.memory_bytes),
                Workspace::bytes(room),
                result,
                &|memory| {
                    let derived = operation(&parent.graph, Workspace::new(memory, room)?)?;
                    Ok(graflow_hetero {
                        derived: Some(derived),
                        ..graflow_hetero::new(derived.graph, parent.id_type)
                    })
                },
            )
        }
    }
}

const fn labels(preserve_nodes: bool) -> Nodes {
    if preserve_nodes { Nodes::Preserve } else { Nodes::Relabel }
}

/// The edges among distinct `nodes`, by the position of their source and then by id. A node's new
/// id is its position, unless `preserve_nodes`. The graph needs its index of out-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_node_subgraph(
    graph: *const graflow_hetero,
    nodes: *const graflow_hetero_lists,
    preserve_nodes: bool,
    pool: *const graflow_pool,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (nodes, cpu) = (args.lists("nodes", nodes)?, args.cpu(pool)?);
            args.derive(graph, output, result, &|graph, space| {
                graph.node_subgraph(cpu, nodes, labels(preserve_nodes), space)
            })
        })
    }
}

/// The given `edges`, in their order. Unless `preserve_nodes`, their ends are numbered as they
/// appear: relation after relation, and in each the sources first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_edge_subgraph(
    graph: *const graflow_hetero,
    edges: *const graflow_hetero_lists,
    preserve_nodes: bool,
    pool: *const graflow_pool,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (edges, cpu) = (args.lists("edges", edges)?, args.cpu(pool)?);
            args.derive(graph, output, result, &|graph, space| {
                graph.edge_subgraph(cpu, edges, labels(preserve_nodes), space)
            })
        })
    }
}

/// The nodes that reach `seeds` within `hops` steps, ascending, and the edges among them. The graph
/// needs both indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_khop_subgraph(
    graph: *const graflow_hetero,
    seeds: *const graflow_hetero_lists,
    hops: usize,
    pool: *const graflow_pool,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (seeds, cpu) = (args.lists("seeds", seeds)?, args.cpu(pool)?);
            args.derive(graph, output, result, &|graph, space| {
                graph.khop_in_subgraph(cpu, seeds, hops, space)
            })
        })
    }
}

/// `fanout` in-edges of each seed in each relation or, for -1, all by ascending id, which is DGL's
/// in_subgraph. Nodes are unchanged. The graph needs its index of in-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_sample_neighbours(
    graph: *const graflow_hetero,
    seeds: *const graflow_hetero_lists,
    fanout: i64,
    replace: bool,
    random_seed: u64,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (seeds, fanout) = (args.lists("seeds", seeds)?, Fanout::new(fanout, replace));
            args.derive(graph, output, result, &|graph, space| {
                graph.sample_neighbours(seeds, fanout, random_seed, space)
            })
        })
    }
}

/// A frontier as a block, which has every node type twice: as sources, then as destinations. The
/// destinations are `seeds`, or for NULL the ends of the edges. Room for nodes counts both sides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_to_block(
    graph: *const graflow_hetero,
    seeds: *const graflow_hetero_lists,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let seeds = (!seeds.is_null()).then(|| args.lists("seeds", seeds)).transpose()?;
            args.derive(graph, output, result, &|graph, space| graph.to_block(seeds, space))
        })
    }
}

/// Merges `count` relations into one, in the order given. The result has one node type if their
/// source and destination types are the same, and else two. It borrows `relations`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_flatten(
    graph: *const graflow_hetero,
    relations: *const u32,
    count: usize,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let relations = args.slice("relations", relations, count)?;
            args.derive(graph, output, result, &|graph, space| graph.flatten(relations, space))
        })
    }
}

/// All nodes as one type and all relations as one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_to_homogeneous(
    graph: *const graflow_hetero,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            args.derive(graph, output, result, &|graph, space| graph.to_homogeneous(space))
        })
    }
}

/// Appends an edge from every node to itself to one relation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_add_self_loops(
    graph: *const graflow_hetero,
    relation: usize,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            args.derive(graph, output, result, &|graph, space| {
                graph.add_self_loops(relation, space)
            })
        })
    }
}
