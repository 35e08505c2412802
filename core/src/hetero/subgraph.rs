//! Subgraphs that renumber nodes: by node, by edge and by distance.
//!
//! While it is being numbered, a node goes by its key: its position among the nodes of all types.

use super::derived::{Draft, Origin};
use super::graph::{check_ids, front, span};
use super::numbering::Numbering;
use super::{Adjacency, Derived, Direction, Graph, Maps, Storage, Workspace};
use crate::error::{Place, Result, ensure, ensure_len};
use crate::index::Groups;
use crate::kernels::segment::prefetch;
use crate::memory::{Access, Padded, copy};

/// What happens to the nodes of a subgraph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nodes {
    /// Only the chosen nodes stay, numbered from 0.
    Relabel,
    /// All nodes stay, with their ids.
    Preserve,
}

impl Graph<'_> {
    /// The edges among `nodes`, which holds one list of distinct ids for each type. A node's new
    /// id is its position in its list. Edges are ordered by the position of their source, then by
    /// id. Needs the index of out-edges, and room for the nodes even to preserve them.
    pub fn node_subgraph<'m>(
        &self,
        nodes: Groups<'_>,
        labels: Nodes,
        space: Workspace<'m>,
    ) -> Result<Derived<'m>> {
        self.check_nodes(nodes)?;
        let Maps { node_ids, edge_ids, slots, .. } = space.maps;
        let mut keys = Padded::new("nodes", front("nodes", node_ids, nodes.items.len())?);
        let uses = nodes.items.len().saturating_mul(8);
        let mut numbering = Numbering::new(&mut keys, slots, self.size().nodes, uses)?;
        for node_type in 0..nodes.len() {
            self.add_distinct(&mut numbering, node_type, nodes)?;
        }
        let mut draft = Draft::new(self, space.storage, edge_ids)?;
        copy(draft.storage.node_starts, nodes.starts)?;
        self.induce(numbering, labels, &mut draft)?;
        self.finish(draft, keys, labels)
    }

    /// The nodes within `hops` steps of `seeds` against the direction of any relation, ascending
    /// in each type, and the edges among them as [`node_subgraph`](Self::node_subgraph) orders
    /// them. A binary search in [`Derived::nodes`] gives a seed's new id. Needs both indices.
    pub fn khop_in_subgraph<'m>(
        &self,
        seeds: Groups<'_>,
        hops: usize,
        space: Workspace<'m>,
    ) -> Result<Derived<'m>> {
        self.check_nodes(seeds)?;
        let Maps { node_ids, edge_ids, slots, .. } = space.maps;
        let (mut keys, limit) = (Padded::new("nodes", node_ids), self.size().nodes);
        let (mut room, mut done) = (seeds.items.len(), 0);
        let mut numbering = Numbering::new(&mut keys, slots, limit, room)?;
        for node_type in 0..seeds.len() {
            let base = self.nodes(node_type)?.start as u32;
            seeds.get(node_type)?.iter().try_for_each(|id| numbering.add(base + id).map(drop))?;
        }
        for _ in 0..hops {
            let frontier = done..numbering.keys().len();
            if frontier.is_empty() {
                break;
            }
            done = frontier.end;
            for (at, relation) in self.relations().enumerate() {
                let (relation, incoming) = (relation?, self.adjacency(at, Direction::In)?);
                let base = self.nodes(relation.src_type)?.start as u32;
                let targets = self.nodes(relation.dst_type)?;
                for number in frontier.clone() {
                    let key = *numbering.keys().at(number)? as usize;
                    if !targets.contains(&key) {
                        continue;
                    }
                    let (sources, _) = incoming.row((key - targets.start) as u32)?;
                    let (len, most) = (numbering.keys().len(), sources.len());
                    if len + most > room {
                        // Growing by a factor keeps the cost of all the rebuilds linear.
                        room = (len + most).saturating_mul(4);
                        numbering = Numbering::new(&mut keys, slots, limit, room - len)?;
                    }
                    for &src in sources {
                        numbering.add(base.wrapping_add(src))?;
                    }
                }
            }
        }
        numbering.sort();
        let mut draft = Draft::new(self, space.storage, edge_ids)?;
        for start in draft.storage.node_starts.iter_mut() {
            *start = keys.partition_point(|key| key < start) as u32;
        }
        let uses = keys.len().saturating_mul(8);
        self.induce(Numbering::new(&mut keys, slots, limit, uses)?, Nodes::Relabel, &mut draft)?;
        self.finish(draft, keys, Nodes::Relabel)
    }

    /// The given `edges`, one list for each relation, in their order and with their repeats.
    /// Relabelled nodes are numbered as they first appear: relation after relation, and in each
    /// all sources and then all destinations. A type that no edge touches has no nodes.
    pub fn edge_subgraph<'m>(
        &self,
        edges: Groups<'_>,
        labels: Nodes,
        space: Workspace<'m>,
    ) -> Result<Derived<'m>> {
        check_lists("lists of edges", edges, self.size().relations)?;
        let Maps { node_ids, edge_ids, slots, .. } = space.maps;
        let mut draft = Draft::new(self, space.storage, edge_ids)?;
        draft.reserve(edges.items.len())?;
        copy(draft.storage.edge_starts, edges.starts)?;
        copy(draft.edge_ids.at_mut(..edges.items.len())?, edges.items)?;
        for (at, relation) in self.relations().enumerate() {
            let (relation, ids) = (relation?, edges.get(at)?);
            check_ids("edge", ids, relation.src.len())?;
            let [src, dst] = draft.storage.ends(at)?;
            for ((src, dst), &id) in src.iter_mut().zip(dst).zip(ids) {
                (*src, *dst) = (*relation.src.at(id as usize)?, *relation.dst.at(id as usize)?);
            }
        }
        let mut keys = Padded::new("nodes", node_ids);
        if labels == Nodes::Relabel {
            let uses = edges.items.len().saturating_mul(2);
            let mut numbering = Numbering::new(&mut keys, slots, self.size().nodes, uses)?;
            for node_type in 0..self.size().types {
                let (base, first) = (self.nodes(node_type)?.start, numbering.keys().len());
                for (at, types) in self.metagraph().enumerate() {
                    for (ends, end_type) in draft.storage.ends(at)?.into_iter().zip(types) {
                        if end_type == node_type {
                            renumber(&mut numbering, ends, base, first)?;
                        }
                    }
                }
                *draft.storage.node_starts.at_mut(node_type + 1)? = numbering.keys().len() as u32;
            }
        }
        self.finish(draft, keys, labels)
    }

    /// Fails unless there is a list for each type, of ids that the type has.
    pub(super) fn check_nodes(&self, nodes: Groups<'_>) -> Result {
        check_lists("lists of nodes", nodes, self.size().types)?;
        (0..nodes.len()).try_for_each(|at| check_ids("node", nodes.get(at)?, self.num_nodes(at)?))
    }

    /// The source and destination type of each relation.
    pub(super) fn metagraph(&self) -> impl Iterator<Item = [usize; 2]> + Clone {
        let ends = self.columns.src_types.iter().zip(self.columns.dst_types);
        ends.map(|(&src, &dst)| [src as usize, dst as usize])
    }

    fn add_distinct(
        &self,
        to: &mut Numbering<'_, '_>,
        node_type: usize,
        nodes: Groups<'_>,
    ) -> Result {
        let base = self.nodes(node_type)?.start as u32;
        let mut ids = nodes.get(node_type)?.iter().enumerate();
        ids.try_for_each(|(at, id)| to.add_distinct(base + id).map_err(|e| e.at(Place::Index(at))))
    }

    /// Writes the edges among the numbered nodes, whose types begin at the draft's `node_starts`.
    fn induce(&self, nodes: Numbering<'_, '_>, labels: Nodes, draft: &mut Draft<'_>) -> Result {
        let (nodes, mut len) = (nodes.into_sieve(self.size().nodes), 0);
        for (at, [src_type, dst_type]) in self.metagraph().enumerate() {
            let Adjacency { starts, neighbours, edge_ids } = self.adjacency(at, Direction::Out)?;
            let src_base = self.nodes(src_type)?.start as u32;
            let dst_base = self.nodes(dst_type)?.start as u32;
            let Storage { node_starts, src, dst, .. } = &mut draft.storage;
            let (keys, begun) =
                (nodes.numbering.keys().at(span("type", node_starts, src_type)?)?, len);
            let (first, kept) = (*node_starts.at(dst_type)?, &mut *draft.edge_ids);
            let (src, dst) = (src.at_mut(..kept.len())?, dst.at_mut(..kept.len())?);
            let node =
                |at: usize| keys.get(at).map_or(0, |key| key.wrapping_sub(src_base) as usize);
            for new in 0..keys.len() {
                // The rows lie all over the index, and each would otherwise wait for the last.
                prefetch(starts, node(new + 24));
                let soon = span("node", starts, node(new + 12)).unwrap_or_default();
                prefetch(neighbours, soon.start);
                prefetch(neighbours, soon.end.wrapping_sub(1).min(soon.start.wrapping_add(16)));
                let row = span("node", starts, node(new))?;
                let own = if labels == Nodes::Relabel { new } else { node(new) } as u32;
                nodes.each_numbered(neighbours.at(row.clone())?, dst_base, |at, id| {
                    // Past the end of the room only the count goes on, for the error to report.
                    if let (Some(src), Some(dst), Some(edge)) =
                        (src.get_mut(len), dst.get_mut(len), kept.get_mut(len))
                    {
                        (*src, *dst, *edge) = (own, id, (row.start + at) as u32);
                    }
                    len += 1;
                });
            }
            // A loop of its own lets the reads from all over the index overlap.
            let kept = kept.get_mut(begun..len).unwrap_or_default();
            for (dst, edge) in dst.get_mut(begun..).unwrap_or_default().iter_mut().zip(kept) {
                if labels == Nodes::Relabel {
                    *dst = nodes.numbering.find(dst_base.wrapping_add(*dst)).wrapping_sub(first);
                }
                *edge = *edge_ids.at(*edge as usize)?;
            }
            draft.close(at, len)?;
        }
        Ok(())
    }

    /// Turns the keys back into ids.
    fn finish<'m>(
        &self,
        draft: Draft<'m>,
        keys: Padded<'m, u32>,
        labels: Nodes,
    ) -> Result<Derived<'m>> {
        if labels == Nodes::Preserve {
            copy(draft.storage.node_starts, self.columns.node_starts)?;
            return draft.finish(None, Origin::Subgraph);
        }
        let keys = keys.into_slice();
        for (node_type, &base) in (0..self.size().types).zip(self.columns.node_starts) {
            let keys = keys.at_mut(span("type", draft.storage.node_starts, node_type)?)?;
            keys.iter_mut().for_each(|key| *key = key.wrapping_sub(base));
        }
        draft.finish(Some(keys), Origin::Subgraph)
    }
}

impl Storage<'_> {
    /// The sources and the destinations of one relation.
    pub(super) fn ends(&mut self, relation: usize) -> Result<[&mut [u32]; 2]> {
        let edges = span("relation", self.edge_starts, relation)?;
        Ok([self.src.at_mut(edges.clone())?, self.dst.at_mut(edges)?])
    }
}

/// Replaces ids, whose keys begin at `base`, by their numbers counted from `first`.
pub(super) fn renumber(
    numbering: &mut Numbering<'_, '_>,
    ids: &mut [u32],
    base: usize,
    first: usize,
) -> Result {
    for id in ids {
        *id = numbering.add(id.wrapping_add(base as u32))?.wrapping_sub(first as u32);
    }
    Ok(())
}

fn check_lists(what: &'static str, lists: Groups<'_>, count: usize) -> Result {
    ensure_len(what, count, lists.len())?;
    let whole = lists.starts.first() == Some(&0)
        && lists.starts.last().is_some_and(|&end| end as usize == lists.items.len());
    ensure(
        whole && lists.starts.iter().is_sorted(),
        "list offsets must ascend from 0 to the number of ids",
    )
}
