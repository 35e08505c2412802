//! Subgraphs that renumber nodes: by node, by edge and by distance.
//!
//! While it is being numbered, a node goes by its key: its position among the nodes of all types.

use super::derived::{Draft, Origin};
use super::graph::{front, span};
use super::numbering::Numbering;
use super::{Derived, Direction, Graph, Maps, Storage, Workspace};
use crate::Cpu;
use crate::error::{Place, Result, ensure, ensure_len};
use crate::index::{Groups, check_ids, look_up};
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
        cpu: Cpu<'_>,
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
        self.induce(cpu, numbering, labels, &mut draft)?;
        self.finish(draft, keys, labels)
    }

    /// The nodes within `hops` steps of `seeds` against the direction of any relation, ascending
    /// in each type, and the edges among them as [`node_subgraph`](Self::node_subgraph) orders
    /// them. A binary search in [`Derived::nodes`] gives a seed's new id. Needs both indices.
    pub fn khop_in_subgraph<'m>(
        &self,
        cpu: Cpu<'_>,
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
            numbering.add_all(seeds.get(node_type)?, self.nodes(node_type)?.start as u32)?;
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
                    incoming.prefetch(numbering.keys().at(number..)?, targets.start as u32);
                    let (sources, _) = incoming.row((key - targets.start) as u32)?;
                    let (len, most) = (numbering.keys().len(), sources.len());
                    if len + most > room {
                        // Growing by a factor keeps the cost of all the rebuilds linear.
                        room = (len + most).saturating_mul(4);
                        numbering = Numbering::new(&mut keys, slots, limit, room - len)?;
                    }
                    numbering.add_all(sources, base)?;
                }
            }
        }
        numbering.sort();
        let mut draft = Draft::new(self, space.storage, edge_ids)?;
        for start in draft.storage.node_starts.iter_mut() {
            *start = keys.partition_point(|key| key < start) as u32;
        }
        let uses = keys.len().saturating_mul(8);
        self.induce(
            cpu,
            Numbering::new(&mut keys, slots, limit, uses)?,
            Nodes::Relabel,
            &mut draft,
        )?;
        self.finish(draft, keys, Nodes::Relabel)
    }

    /// The given `edges`, one list for each relation, in their order and with their repeats.
    /// Relabelled nodes are numbered as they first appear: relation after relation, and in each
    /// all sources and then all destinations. A type that no edge touches has no nodes.
    pub fn edge_subgraph<'m>(
        &self,
        cpu: Cpu<'_>,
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
            look_up(cpu, relation.src, ids, src)?;
            look_up(cpu, relation.dst, ids, dst)?;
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
                            numbering.renumber(cpu, ends, base as u32, first as u32)?;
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

fn check_lists(what: &'static str, lists: Groups<'_>, count: usize) -> Result {
    ensure_len(what, count, lists.len())?;
    let whole = lists.starts.first() == Some(&0)
        && lists.starts.last().is_some_and(|&end| end as usize == lists.items.len());
    ensure(
        whole && lists.starts.iter().is_sorted(),
        "list offsets must ascend from 0 to the number of ids",
    )
}
