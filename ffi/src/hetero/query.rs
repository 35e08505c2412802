//! Questions about nodes and edges.

use super::{graflow_direction, graflow_hetero};
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::hetero::{Edge, Graph};
use graflow_core::{Error, Place, Result};

/// An edge and its ends.
#[repr(C)]
pub struct graflow_hetero_edge {
    /// The source node.
    pub src: u32,
    /// The destination node.
    pub dst: u32,
    /// The id within its relation.
    pub id: u32,
}

/// The scratch for graflow_hetero_is_multigraph.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_hetero_is_multigraph_bytes(nodes: usize) -> usize {
    Graph::is_multigraph_bytes(nodes)
}

/// Takes each edge that a query finds.
type Found<'a> = &'a mut dyn FnMut(Edge);

impl Args {
    /// Writes the edges that `find` reports, and their number.
    unsafe fn edges(
        &mut self,
        edges: *mut graflow_hetero_edge,
        capacity: usize,
        count: *mut usize,
        find: &dyn Fn(Found<'_>) -> Result,
    ) -> Result {
        let mut list = unsafe { self.list("edges", edges, capacity, count) }?;
        find(&mut |Edge { src, dst, id }| list.push(graflow_hetero_edge { src, dst, id }))?;
        list.finish([])
    }
}

/// Writes 1 for each of `count` ids that a node type has, and else 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_has_nodes(
    graph: *const graflow_hetero,
    node_type: usize,
    ids: *const i64,
    count: usize,
    found: *mut u8,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (graph, ids) =
                (&args.handle("graph", graph)?.graph, args.slice("ids", ids, count)?);
            for (found, &id) in args.slice_mut("found", found, count)?.iter_mut().zip(ids) {
                *found = graph.has_node(node_type, id)?.into();
            }
            Ok::<_, Error>(())
        })
    }
}

/// Writes the in-degrees of all `count` destinations of a relation, or the out-degrees of its
/// sources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_degrees(
    graph: *const graflow_hetero,
    relation: usize,
    direction: graflow_direction,
    degrees: *mut u32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let relation = args.handle("graph", graph)?.graph.relation(relation)?;
            relation
                .degrees(super::direction(direction)?, args.slice_mut("degrees", degrees, count)?)
        })
    }
}

/// Writes the ends of `count` edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_find_edges(
    graph: *const graflow_hetero,
    relation: usize,
    ids: *const u32,
    count: usize,
    edges: *mut graflow_hetero_edge,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (relation, ids) = (
                args.handle("graph", graph)?.graph.relation(relation)?,
                args.slice("ids", ids, count)?,
            );
            args.edges(edges, count, &mut 0, &|visit| {
                ids.iter().try_for_each(|&id| relation.find_edge(id).map(&mut *visit))
            })
        })
    }
}

/// Lists the in-edges or out-edges of some nodes: node by node, and by ascending id for each. The
/// graph needs that index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_edges_of(
    graph: *const graflow_hetero,
    relation: usize,
    direction: graflow_direction,
    nodes: *const u32,
    node_count: usize,
    edges: *mut graflow_hetero_edge,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (graph, nodes) =
                (&args.handle("graph", graph)?.graph, args.slice("nodes", nodes, node_count)?);
            args.edges(edges, capacity, count, &|visit| {
                graph.edges_of(relation, super::direction(direction)?, nodes, visit)
            })
        })
    }
}

/// Lists the edges between `pairs` pairs of nodes: if `all`, every one by ascending id, and else
/// the lowest for each pair, which must have one. The graph needs its index of out-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_edges_between(
    graph: *const graflow_hetero,
    relation: usize,
    src: *const u32,
    dst: *const u32,
    pairs: usize,
    all: bool,
    edges: *mut graflow_hetero_edge,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let graph = &args.handle("graph", graph)?.graph;
            let ends = args.slice("src", src, pairs)?.iter().zip(args.slice("dst", dst, pairs)?);
            args.edges(edges, capacity, count, &|visit| {
                ends.clone().enumerate().try_for_each(|(at, (&src, &dst))| {
                    let found = |id| visit(Edge { src, dst, id });
                    let result = match all {
                        true => {
                            graph.edges_between(relation, src, dst).map(|ids| ids.for_each(found))
                        }
                        false => graph.edge_id(relation, src, dst).map(found),
                    };
                    result.map_err(|error| error.at(Place::Index(at)))
                })
            })
        })
    }
}

/// Whether some relation joins one pair of nodes twice. The graph needs its index of out-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_is_multigraph(
    graph: *const graflow_hetero,
    scratch: *mut c_void,
    scratch_bytes: usize,
    answer: *mut bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (graph, answer) =
                (&args.handle("graph", graph)?.graph, args.out("answer", answer)?);
            answer.write(graph.is_multigraph(args.bytes_mut(
                "scratch",
                scratch,
                scratch_bytes,
            )?)?);
            Ok::<_, Error>(())
        })
    }
}
