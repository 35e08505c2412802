//! Where a new graph is written, and how it maps back to its parent.

use super::graph::front;
use super::{Graph, Size, Storage};
use crate::error::{Error, Result, narrow};
use crate::index::{Groups, Table};
use crate::memory::{Access, copy};

crate::layout! {
    /// Room for the maps from a graph to its parent, and for the scratch that finds them.
    #[derive(Debug)]
    pub struct Maps(types, nodes, edges) {
        /// The parent's id of each node.
        pub node_ids: [u32; nodes],
        /// The parent's id of each edge.
        pub edge_ids: [u32; edges],
        /// The parent's relation of each edge. Only flattening uses it.
        pub edge_types: [u32; edges],
        /// Scratch. With a sixteenth more slots than the parent has nodes, large jobs run faster.
        pub slots: [u32; Table::slots(nodes)],
        /// Scratch.
        pub offsets: [u32; 2, types],
    }
}

/// Room for the result of one operation on a graph.
///
/// Its capacities are the parent's types and relations, and as many nodes and edges as the result
/// may have. An operation that keeps the parent's nodes needs no room for nodes. Too few nodes or
/// edges is an [`ErrorKind::Capacity`](crate::ErrorKind) error that names which.
///
/// ```
/// use graflow_core::hetero::{Columns, Graph, Nodes, Size, Workspace};
/// use graflow_core::{Cpu, index::Groups};
///
/// let (src, dst) = (&[0, 1, 2], &[1, 2, 3]);
/// let (node_starts, edge_starts) = (&[0, 4], &[0, 3]);
/// let path = Graph::new(Columns { node_starts, src_types: &[0], dst_types: &[0], edge_starts, src, dst })?;
///
/// const ROOM: Size = Size { types: 1, relations: 1, nodes: 2, edges: 1 };
/// let mut memory = [0; Workspace::bytes(ROOM)];
/// let last = Groups { starts: &[0, 1], items: &[2] };
/// let part = path.edge_subgraph(Cpu::detect(), last, Nodes::Relabel, Workspace::new(&mut memory, ROOM)?)?;
/// assert_eq!((part.graph.relation(0)?.dst, part.node_ids), (&[1][..], Some(&[2, 3][..])));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Workspace<'m> {
    /// For the graph. A block has twice the parent's node types.
    pub storage: Storage<'m>,
    /// For the maps.
    pub maps: Maps<'m>,
}

impl<'m> Workspace<'m> {
    /// The memory for these capacities.
    pub const fn bytes(room: Size) -> usize {
        Self::storage_bytes(room).saturating_add(Maps::bytes(room.types, room.nodes, room.edges))
    }

    const fn storage_bytes(room: Size) -> usize {
        Storage::bytes(room.types.saturating_mul(2), room.relations, room.edges)
    }

    /// Divides `memory`, which has at least [`bytes`](Self::bytes) bytes.
    pub fn new(memory: &'m mut [u8], room: Size) -> Result<Self> {
        let short = Error::memory("workspace", Self::bytes(room), memory.len());
        let memory = memory.get_mut(..Self::bytes(room)).ok_or(short)?;
        let (storage, maps) =
            memory.split_at_mut_checked(Self::storage_bytes(room)).ok_or(short)?;
        Ok(Self {
            storage: Storage::carve(storage, 2 * room.types, room.relations, room.edges)?,
            maps: Maps::carve(maps, room.types, room.nodes, room.edges)?,
        })
    }
}

/// A graph made from another, with the maps back to it. Each map has an entry for every node or
/// edge of the new graph, type after type or relation after relation.
#[derive(Clone, Copy, Debug)]
pub struct Derived<'m> {
    /// The new graph.
    pub graph: Graph<'m>,
    /// The parent's id of each node, or `None` if the ids are unchanged.
    pub node_ids: Option<&'m [u32]>,
    /// The parent's id of each edge, or `None` if edges were only appended.
    pub edge_ids: Option<&'m [u32]>,
    /// After flattening, the parent's type of each node.
    pub node_types: Option<&'m [u32]>,
    /// After flattening, the parent's relation of each edge.
    pub edge_types: Option<&'m [u32]>,
    pub(super) origin: Origin<'m>,
}

/// What the names and features of a derived graph are made from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Origin<'m> {
    Subgraph,
    Block,
    SelfLoops,
    Homogeneous,
    /// For the sources and then the destinations, where each type begins, if it is present.
    Flattened {
        offsets: [&'m [u32]; 2],
        relations: &'m [u32],
    },
}

impl<'m> Derived<'m> {
    pub(super) const fn new(graph: Graph<'m>, origin: Origin<'m>) -> Self {
        Self { graph, node_ids: None, edge_ids: None, node_types: None, edge_types: None, origin }
    }

    /// The parent's ids of the nodes, by node type.
    pub fn nodes(&self) -> Option<Groups<'m>> {
        Some(Groups { starts: self.graph.columns.node_starts, items: self.node_ids? })
    }

    /// The parent's ids of the edges, by relation.
    pub fn edges(&self) -> Option<Groups<'m>> {
        Some(Groups { starts: self.graph.columns.edge_starts, items: self.edge_ids? })
    }
}

/// A subgraph being written. It begins with the parent's metagraph and node counts.
pub(super) struct Draft<'m> {
    pub storage: Storage<'m>,
    pub edge_ids: &'m mut [u32],
}

impl<'m> Draft<'m> {
    pub fn new(parent: &Graph<'_>, storage: Storage<'m>, edge_ids: &'m mut [u32]) -> Result<Self> {
        let edges = storage.src.len().min(storage.dst.len()).min(edge_ids.len());
        let storage = storage.with_metagraph(parent, edges)?;
        Ok(Self { storage, edge_ids: edge_ids.at_mut(..edges)? })
    }

    /// Fails unless there is room for `edges` edges.
    pub fn reserve(&self, edges: usize) -> Result {
        let room = self.edge_ids.len();
        if edges <= room { Ok(()) } else { Err(Error::capacity("edges", edges, room)) }
    }

    /// Records that the edges up to `end` belong to this relation or an earlier one.
    pub fn close(&mut self, relation: usize, end: usize) -> Result {
        *self.storage.edge_starts.at_mut(relation + 1)? = narrow("edges", end)?;
        Ok(())
    }

    pub fn finish(self, node_ids: Option<&'m [u32]>, origin: Origin<'m>) -> Result<Derived<'m>> {
        let Self { mut storage, edge_ids } = self;
        let edges = storage.edge_starts.last().map_or(0, |&edges| edges as usize);
        let edge_ids = Some(&*front("edges", edge_ids, edges)?);
        (storage.src, storage.dst) = (storage.src.at_mut(..edges)?, storage.dst.at_mut(..edges)?);
        Ok(Derived { node_ids, edge_ids, ..Derived::new(storage.into_graph(), origin) })
    }
}

impl Storage<'_> {
    /// Copies all of `parent` but its edges, and keeps room for `edges` of those.
    pub(super) fn with_metagraph(self, parent: &Graph<'_>, edges: usize) -> Result<Self> {
        let storage = self.fit(parent.size().types, parent.size().relations, edges)?;
        copy(storage.node_starts, parent.columns.node_starts)?;
        copy(storage.src_types, parent.columns.src_types)?;
        copy(storage.dst_types, parent.columns.dst_types)?;
        storage.edge_starts.fill(0);
        Ok(storage)
    }
}
