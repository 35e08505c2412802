//! A frontier as a bipartite graph from the nodes that a layer reads to those that it writes.

use super::derived::{Draft, Origin};
use super::graph::front;
use super::numbering::{ABSENT, Numbering};
use super::{Derived, Graph, Maps, Workspace};
use crate::Cpu;
use crate::error::{Error, Place, Result, ensure};
use crate::index::{Groups, count_up};
use crate::memory::{Access, Padded, copy};

impl Graph<'_> {
    /// This graph, a frontier, as one layer of message passing: a graph with every node type
    /// twice, first as sources and then as destinations.
    ///
    /// The destinations are `seeds`, which must be distinct and cover the end of every edge, or
    /// else those ends in ascending order. The sources are the same nodes and then the others as
    /// they first appear. Edges keep their order. Room for nodes counts both sides.
    pub fn to_block<'m>(
        &self,
        seeds: Option<Groups<'_>>,
        space: Workspace<'m>,
    ) -> Result<Derived<'m>> {
        let (size, Maps { node_ids, edge_ids, slots, offsets, .. }) = (self.size(), space.maps);
        let storage = space.storage.fit(2 * size.types, size.relations, size.edges)?;
        let mut draft = Draft { storage, edge_ids: front("edges", edge_ids, size.edges)? };
        copy(draft.storage.edge_starts, self.columns.edge_starts)?;
        copy(draft.storage.src_types, self.columns.src_types)?;
        copy(draft.storage.src, self.columns.src)?;
        copy(draft.storage.dst, self.columns.dst)?;
        for (at, [_, dst_type]) in self.metagraph().enumerate() {
            *draft.storage.dst_types.at_mut(at)? = (size.types + dst_type) as u32;
            count_up(draft.edge_ids.at_mut(self.edges(at)?)?);
        }
        seeds.map_or(Ok(()), |seeds| self.check_nodes(seeds))?;
        let (seed_counts, mut len) = (front("node types", offsets, size.types)?, 0);
        *draft.storage.node_starts.at_mut(0)? = 0;
        // Types are numbered one at a time, so here a key is just an id.
        for (node_type, seed_count) in seed_counts.iter_mut().enumerate() {
            let touching = |end: usize| {
                (0..)
                    .zip(self.metagraph())
                    .filter(move |(_, types)| types.get(end) == Some(&node_type))
            };
            let count = |end| {
                touching(end).flat_map(|(at, _)| self.edges(at)).map(|e| e.len()).sum::<usize>()
            };
            let (full, limit) = (
                Error::capacity("nodes", node_ids.len() + 1, node_ids.len()),
                self.num_nodes(node_type)?,
            );
            let whole = |error: Error| if error.what == full.what { full } else { error };
            let mut keys = Padded::new("nodes", node_ids.at_mut(len..)?);
            if let Some(seeds) = seeds {
                keys.extend_from_slice(seeds.get(node_type)?).map_err(whole)?;
            } else {
                let mut found = Numbering::new(&mut keys, slots, limit, count(1))?;
                for (at, _) in touching(1) {
                    found.add_all(self.relation(at)?.dst, 0).map_err(whole)?;
                }
                found.sort();
            }
            *seed_count = keys.len() as u32;
            let mut numbering = Numbering::new(&mut keys, slots, limit, count(0))?;
            let distinct =
                numbering.keys().iter().zip(0..).all(|(&id, at)| numbering.find(id) == at);
            ensure(distinct, "a node is listed twice")?;
            for (at, _) in touching(1) {
                for (edge, dst) in draft.storage.ends(at)?[1].iter_mut().enumerate() {
                    *dst = numbering.find(*dst);
                    let covered = ensure(*dst != ABSENT, "an edge ends at a node that is no seed");
                    covered.map_err(|error| error.at(Place::Edge(edge)))?;
                }
            }
            for (at, _) in touching(0) {
                numbering
                    .renumber(Cpu::scalar(), draft.storage.ends(at)?[0], 0, 0)
                    .map_err(whole)?;
            }
            len += keys.len();
            *draft.storage.node_starts.at_mut(node_type + 1)? = len as u32;
        }
        let total = len + seed_counts.iter().map(|&count| count as usize).sum::<usize>();
        let node_ids = front("nodes", node_ids, total)?;
        for (node_type, &count) in seed_counts.iter().enumerate() {
            let first = *draft.storage.node_starts.at(node_type)? as usize;
            for at in first..first + count as usize {
                *node_ids.at_mut(len)? = *node_ids.at(at)?;
                len += 1;
            }
            *draft.storage.node_starts.at_mut(size.types + node_type + 1)? = len as u32;
        }
        draft.finish(Some(node_ids), Origin::Block)
    }
}
