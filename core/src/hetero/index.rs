//! Compressed rows (CSC and CSR) for every relation of a graph.

use super::graph::{front, span};
use super::{Adjacency, Edge, Graph, Relation};
use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len, narrow};
use crate::index::{Groups, check_ids, count_ids};
use crate::memory::{Access, Arena, slot_bytes};

/// Which end of its edges a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Edges grouped by destination: CSC.
    In,
    /// Edges grouped by source: CSR.
    Out,
}

/// The [`Adjacency`] of every relation in one direction. It holds only `u32` arrays, so it can be
/// built on a host and kept in flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index<'a> {
    /// Where each relation's part of `starts` begins, and then its length.
    pub offsets: &'a [u32],
    /// Each relation's [`Adjacency::starts`].
    pub starts: &'a [u32],
    /// Each relation's [`Adjacency::neighbours`].
    pub neighbours: &'a [u32],
    /// Each relation's [`Adjacency::edge_ids`].
    pub edge_ids: &'a [u32],
}

crate::layout! {
    /// Room for an [`Index`]. `rows` is [`Graph::index_rows`].
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct IndexStorage(relations, rows, edges) {
        pub offsets: [u32; relations + 1],
        pub starts: [u32; rows + relations],
        pub neighbours: [u32; edges],
        pub edge_ids: [u32; edges],
    }
}

impl<'a> Relation<'a> {
    /// The number of nodes at one end, the column of that end, and the other column.
    const fn seen_from(&self, direction: Direction) -> (usize, &'a [u32], &'a [u32]) {
        match direction {
            Direction::In => (self.destinations, self.dst, self.src),
            Direction::Out => (self.sources, self.src, self.dst),
        }
    }

    /// The ends of an edge.
    #[inline]
    pub fn find_edge(&self, id: u32) -> Result<Edge> {
        match (self.src.get(id as usize), self.dst.get(id as usize)) {
            (Some(&src), Some(&dst)) => Ok(Edge { src, dst, id }),
            _ => Err(Error::out_of_range("edge", id, self.src.len())),
        }
    }

    /// Counts the in-edges of every destination or the out-edges of every source. Parallel edges
    /// and self-loops all count.
    pub fn degrees(&self, direction: Direction, out: &mut [u32]) -> Result {
        let (nodes, ends, _) = self.seen_from(direction);
        ensure_len("degrees", nodes, out.len())?;
        count_ids("node", ends, out)
    }
}

impl<'a> Graph<'a> {
    /// The nodes at one end of each relation, summed over the relations.
    pub fn index_rows(&self, direction: Direction) -> usize {
        let rows = self.relations().flatten().map(|relation| relation.seen_from(direction).0);
        rows.fold(0, usize::saturating_add)
    }

    /// The memory that [`indexed`](Self::indexed) needs.
    pub fn index_bytes(&self, direction: Direction) -> usize {
        IndexStorage::bytes(self.size().relations, self.index_rows(direction), self.size().edges)
    }

    /// The same graph with an index in `memory`, which operations that follow edges need.
    pub fn indexed(self, cpu: Cpu<'_>, direction: Direction, memory: &'a mut [u8]) -> Result<Self> {
        let (size, rows) = (self.size(), self.index_rows(direction));
        let storage = IndexStorage::carve(memory, size.relations, rows, size.edges)?;
        Ok(self.with_index(direction, self.build_index(cpu, direction, storage)?))
    }

    /// The same graph with an index that [`build_index`](Self::build_index) made for it.
    /// Another gives errors or meaningless results, which [`check_index`](Self::check_index) prevents.
    #[must_use]
    pub fn with_index(mut self, direction: Direction, index: Index<'a>) -> Self {
        self.indices[direction as usize] = Some(index);
        self
    }

    /// Fails unless the graph has the index that it would build. It reads every edge once.
    pub fn check_index(&self, direction: Direction) -> Result {
        let rule = "the index was not built for this graph in this direction";
        self.index(direction)?;
        for (at, relation) in self.relations().enumerate() {
            let (nodes, ends, others) = relation?.seen_from(direction);
            let adjacency = self.adjacency(at, direction).or(Err(Error::invalid(rule)))?;
            let bounds = [adjacency.starts.first(), adjacency.starts.last()];
            let whole = bounds == [Some(&0), Some(&(ends.len() as u32))];
            ensure(
                whole && adjacency.nodes() == nodes && adjacency.starts.iter().is_sorted(),
                rule,
            )?;
            for node in 0..nodes as u32 {
                let mut least = 0;
                for (other, id) in adjacency.edges(node)? {
                    let found = [ends, others].map(|column| column.get(id as usize));
                    ensure(id >= least && found == [Some(&node), Some(&other)], rule)?;
                    least = id + 1;
                }
            }
        }
        Ok(())
    }

    /// Groups every relation's edges by one end.
    pub fn build_index<'m>(
        &self,
        cpu: Cpu<'_>,
        direction: Direction,
        storage: IndexStorage<'m>,
    ) -> Result<Index<'m>> {
        let IndexStorage { offsets, starts, neighbours, edge_ids } = storage;
        let size = self.size();
        let offsets = front("relations", offsets, size.relations + 1)?;
        let neighbours = front("edges", neighbours, size.edges)?;
        let edge_ids = front("edges", edge_ids, size.edges)?;
        let rows = self.index_rows(direction).saturating_add(size.relations);
        let starts = front("index rows", starts, rows)?;
        let mut offset = 0;
        *offsets.at_mut(0)? = 0;
        for (at, relation) in self.relations().enumerate() {
            let ((nodes, ends, others), edges) = (relation?.seen_from(direction), self.edges(at)?);
            let starts = starts.at_mut(offset..)?.at_mut(..=nodes)?;
            let (neighbours, ids) = (neighbours.at_mut(edges.clone())?, edge_ids.at_mut(edges)?);
            Adjacency::build(cpu, ends, others, starts, neighbours, ids)?;
            offset += nodes + 1;
            *offsets.at_mut(at + 1)? = narrow("index rows", offset)?;
        }
        Ok(Index { offsets, starts, neighbours, edge_ids })
    }

    /// The index in one direction, which the graph must have.
    pub fn index(&self, direction: Direction) -> Result<Index<'a>> {
        self.indices[direction as usize].ok_or(Error::invalid(match direction {
            Direction::In => "the graph needs an index of its in-edges",
            Direction::Out => "the graph needs an index of its out-edges",
        }))
    }

    /// One relation's part of that index.
    pub fn adjacency(&self, relation: usize, direction: Direction) -> Result<Adjacency<'a>> {
        let index = self.index(direction)?;
        let edges = self.edges(relation)?;
        Ok(Adjacency {
            starts: index.starts.at(span("relation", index.offsets, relation)?)?,
            neighbours: index.neighbours.at(edges.clone())?,
            edge_ids: index.edge_ids.at(edges)?,
        })
    }

    /// Calls `visit` for the in-edges or out-edges of `nodes`: node by node as given, and by
    /// ascending id for each. Needs the index in that direction.
    pub fn edges_of(
        &self,
        relation: usize,
        direction: Direction,
        nodes: &[u32],
        mut visit: impl FnMut(Edge),
    ) -> Result {
        let adjacency = self.adjacency(relation, direction)?;
        check_ids("node", nodes, adjacency.nodes())?;
        for &node in nodes {
            for (other, id) in adjacency.edges(node)? {
                let (src, dst) =
                    if direction == Direction::In { (other, node) } else { (node, other) };
                visit(Edge { src, dst, id });
            }
        }
        Ok(())
    }

    /// The ids of the edges from `src` to `dst`, ascending. Needs the index of out-edges; with
    /// that of in-edges too, it searches the shorter list.
    pub fn edges_between(
        &self,
        relation: usize,
        src: u32,
        dst: u32,
    ) -> Result<impl Iterator<Item = u32> + use<'a>> {
        let destinations = self.relation(relation)?.destinations;
        if dst as usize >= destinations {
            return Err(Error::out_of_range("node", dst, destinations));
        }
        let (mut edges, mut end) = (self.adjacency(relation, Direction::Out)?.edges(src)?, dst);
        if let Ok(incoming) = self.adjacency(relation, Direction::In)
            && incoming.degree(dst)? < edges.len()
        {
            (edges, end) = (incoming.edges(dst)?, src);
        }
        Ok(edges.filter_map(move |(other, id)| (other == end).then_some(id)))
    }

    /// The lowest id of an edge from `src` to `dst`. There must be one.
    pub fn edge_id(&self, relation: usize, src: u32, dst: u32) -> Result<u32> {
        let missing = Error::not_found("edge between the nodes");
        self.edges_between(relation, src, dst)?.next().ok_or(missing)
    }

    /// The scratch for [`is_multigraph`](Self::is_multigraph) on a graph of `nodes` nodes.
    pub const fn is_multigraph_bytes(nodes: usize) -> usize {
        slot_bytes::<u32>(&[nodes]).saturating_add(Arena::SLACK)
    }

    /// Whether some relation joins one pair of nodes twice. Needs the index of out-edges.
    pub fn is_multigraph(&self, scratch: &mut [u8]) -> Result<bool> {
        let nodes = self.size().nodes;
        let last = Arena::new(scratch, Self::is_multigraph_bytes(nodes))?.take::<u32>(&[nodes])?;
        for (at, relation) in self.relations().enumerate() {
            let last_source = last.at_mut(..relation?.destinations)?;
            last_source.fill(u32::MAX);
            let targets: Groups<'_> = self.adjacency(at, Direction::Out)?.groups();
            for src in 0..targets.len() as u32 {
                for &dst in targets.get(src as usize)? {
                    if core::mem::replace(last_source.at_mut(dst as usize)?, src) == src {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }
}
