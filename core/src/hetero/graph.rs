//! The structure of a heterograph.

use super::Index;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::index::check_ids;
use crate::memory::Access;
use core::ops::Range;

/// The most node types that a graph has.
pub const MAX_NODE_TYPES: usize = 4096;

/// The most nodes that a graph has, over all its types.
pub const MAX_NODES: usize = i32::MAX as usize;

/// The counts of a graph, or the capacities for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Node types.
    pub types: usize,
    /// Relations.
    pub relations: usize,
    /// Nodes of all types.
    pub nodes: usize,
    /// Edges of all relations.
    pub edges: usize,
}

/// The arrays of a graph. Ids count from 0 within each node type and each relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns<'a> {
    /// The running total of nodes before each type, and then of all.
    pub node_starts: &'a [u32],
    /// The source node type of each relation.
    pub src_types: &'a [u32],
    /// The destination node type of each relation.
    pub dst_types: &'a [u32],
    /// Where each relation's edges begin in `src` and `dst`, and then their length.
    pub edge_starts: &'a [u32],
    /// The source of each edge.
    pub src: &'a [u32],
    /// The destination of each edge.
    pub dst: &'a [u32],
}

crate::layout! {
    /// Room for the [`Columns`] of a graph.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct Storage(types, relations, edges) {
        pub node_starts: [u32; types + 1],
        pub src_types: [u32; relations],
        pub dst_types: [u32; relations],
        pub edge_starts: [u32; relations + 1],
        pub src: [u32; edges],
        pub dst: [u32; edges],
    }
}

impl<'a> Storage<'a> {
    /// The front of each array, for a graph of these counts.
    pub(super) fn fit(self, types: usize, relations: usize, edges: usize) -> Result<Self> {
        Ok(Self {
            src_types: front("relations", self.src_types, relations)?,
            dst_types: front("relations", self.dst_types, relations)?,
            node_starts: front("node types", self.node_starts, types + 1)?,
            edge_starts: front("relations", self.edge_starts, relations + 1)?,
            src: front("edges", self.src, edges)?,
            dst: front("edges", self.dst, edges)?,
        })
    }

    pub(super) fn into_graph(self) -> Graph<'a> {
        let Self { node_starts, src_types, dst_types, edge_starts, src, dst } = self;
        Graph::trusted(Columns { node_starts, src_types, dst_types, edge_starts, src, dst })
    }
}

/// The first `len` items, or an error that names the capacity.
pub(super) fn front<'a>(
    what: &'static str,
    items: &'a mut [u32],
    len: usize,
) -> Result<&'a mut [u32]> {
    let full = Error::capacity(what, len, items.len());
    items.get_mut(..len).ok_or(full)
}

/// One entry of a list of running totals.
#[inline]
pub(super) fn span(what: &'static str, starts: &[u32], at: usize) -> Result<Range<usize>> {
    match starts.get(at..) {
        Some(&[start, end, ..]) => Ok(start as usize..end as usize),
        _ => Err(Error::out_of_range(what, at, starts.len().saturating_sub(1))),
    }
}

/// Typed nodes, and relations that each join one type to one type.
///
/// ```
/// use graflow_core::hetero::{Columns, Graph};
///
/// // Two users and three games; both users play game 2.
/// let graph = Graph::new(Columns {
///     node_starts: &[0, 2, 5],
///     src_types: &[0],
///     dst_types: &[1],
///     edge_starts: &[0, 2],
///     src: &[0, 1],
///     dst: &[2, 2],
/// })?;
/// assert_eq!(graph.num_nodes(1)?, 3);
/// assert_eq!(graph.relation(0)?.find_edge(1)?.src, 1);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Graph<'a> {
    pub(super) columns: Columns<'a>,
    /// One for each [`Direction`](super::Direction).
    pub(super) indices: [Option<Index<'a>>; 2],
}

impl<'a> Graph<'a> {
    /// Checks the counts and every id.
    pub fn new(columns: Columns<'a>) -> Result<Self> {
        let graph = Self::trusted(columns);
        let Size { types, relations, nodes, edges } = graph.size();
        check_counts(types, relations, nodes as u64)?;
        for starts in [columns.node_starts, columns.edge_starts] {
            let ascending = starts.first() == Some(&0) && starts.iter().is_sorted();
            ensure(ascending, "running totals must begin at 0 and ascend")?;
        }
        ensure_len("destination types", relations, columns.dst_types.len())?;
        ensure_len("edge starts", relations + 1, columns.edge_starts.len())?;
        ensure_len("sources", *columns.edge_starts.at(relations)? as usize, edges)?;
        ensure_len("destinations", edges, columns.dst.len())?;
        for relation in graph.relations() {
            let relation = relation?;
            check_ids("source node", relation.src, relation.sources)?;
            check_ids("destination node", relation.dst, relation.destinations)?;
        }
        Ok(graph)
    }

    /// Takes, in constant time, the [`columns`](Self::columns) of a graph that was checked before.
    /// Others give errors or meaningless results, but never a panic.
    pub const fn trusted(columns: Columns<'a>) -> Self {
        Self { columns, indices: [None; 2] }
    }

    /// The arrays.
    pub const fn columns(&self) -> Columns<'a> {
        self.columns
    }

    /// The counts.
    pub fn size(&self) -> Size {
        let Columns { node_starts, src_types, src, .. } = self.columns;
        let nodes = node_starts.last().map_or(0, |&nodes| nodes as usize);
        let types = node_starts.len().saturating_sub(1);
        Size { types, relations: src_types.len(), nodes, edges: src.len() }
    }

    /// The number of nodes of a type.
    pub fn num_nodes(&self, node_type: usize) -> Result<usize> {
        Ok(self.nodes(node_type)?.len())
    }

    /// Whether a type has a node with this id.
    pub fn has_node(&self, node_type: usize, id: i64) -> Result<bool> {
        Ok((0..self.num_nodes(node_type)? as i64).contains(&id))
    }

    /// One relation.
    pub fn relation(&self, relation: usize) -> Result<Relation<'a>> {
        let Columns { src_types, dst_types, src, dst, .. } = self.columns;
        let edges = self.edges(relation)?;
        let src_type = *src_types.at(relation)? as usize;
        let dst_type = *dst_types.at(relation)? as usize;
        Ok(Relation {
            src_type,
            dst_type,
            sources: self.num_nodes(src_type)?,
            destinations: self.num_nodes(dst_type)?,
            src: src.at(edges.clone())?,
            dst: dst.at(edges)?,
        })
    }

    /// Every relation, in id order.
    pub fn relations(&self) -> impl Iterator<Item = Result<Relation<'a>>> + Clone {
        (0..self.size().relations).map(|relation| self.relation(relation))
    }

    /// The graph with every edge turned round. Ids stay, and nothing is copied.
    #[must_use]
    pub const fn reverse(&self) -> Self {
        let Columns { src_types, dst_types, src, dst, .. } = self.columns;
        let turned = Columns { src_types: dst_types, dst_types: src_types, ..self.columns };
        let [incoming, outgoing] = self.indices;
        Self { columns: Columns { src: dst, dst: src, ..turned }, indices: [outgoing, incoming] }
    }

    /// Where a type's nodes lie among all nodes.
    pub(super) fn nodes(&self, node_type: usize) -> Result<Range<usize>> {
        span("node type", self.columns.node_starts, node_type)
    }

    /// Where a relation's edges lie among all edges.
    pub(super) fn edges(&self, relation: usize) -> Result<Range<usize>> {
        span("relation", self.columns.edge_starts, relation)
    }
}

pub(super) fn check_counts(types: usize, relations: usize, nodes: u64) -> Result {
    ensure(relations > 0, "a graph needs at least one relation")?;
    if types > MAX_NODE_TYPES {
        return Err(Error::capacity("node types", types, MAX_NODE_TYPES));
    }
    if nodes > MAX_NODES as u64 {
        return Err(Error::capacity("nodes", nodes, MAX_NODES));
    }
    Ok(())
}

/// The edges from one node type to one node type, in id order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation<'a> {
    /// The type of the sources.
    pub src_type: usize,
    /// The type of the destinations.
    pub dst_type: usize,
    /// The number of nodes of the source type.
    pub sources: usize,
    /// The number of nodes of the destination type.
    pub destinations: usize,
    /// The source of each edge.
    pub src: &'a [u32],
    /// The destination of each edge.
    pub dst: &'a [u32],
}
