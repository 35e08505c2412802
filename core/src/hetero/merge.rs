//! Graphs made by concatenation: flattening, self-loops and batches.

use super::derived::Origin;
use super::graph::{check_counts, front};
use super::numbering::ABSENT;
use super::{Derived, Graph, Maps, Storage, Workspace};
use crate::error::{Error, Place, Result, ensure, narrow};
use crate::index::{check_ids, count_up};
use crate::memory::{Access, copy};

impl Graph<'_> {
    /// Merges `relations`, in the order given, into one.
    ///
    /// The sources are the nodes of their source types, by ascending type, and the destinations
    /// likewise. If those are the same types the result has one node type, and otherwise two. Room
    /// for nodes counts both.
    pub fn flatten<'m>(&self, relations: &'m [u32], space: Workspace<'m>) -> Result<Derived<'m>> {
        ensure(!relations.is_empty(), "a graph needs at least one relation")?;
        check_ids("relation", relations, self.size().relations)?;
        self.merge(Some(relations), space)
    }

    /// All nodes as one type, even those in no relation, and all relations as one.
    pub fn to_homogeneous<'m>(&self, space: Workspace<'m>) -> Result<Derived<'m>> {
        self.merge(None, space)
    }

    fn merge<'m>(&self, chosen: Option<&'m [u32]>, space: Workspace<'m>) -> Result<Derived<'m>> {
        let (size, Maps { node_ids, edge_ids, edge_types, slots, offsets }) =
            (self.size(), space.maps);
        let count = chosen.map_or(size.relations, <[u32]>::len);
        let relations =
            (0..count).map(|at| chosen.and_then(|c| c.get(at)).map_or(at, |&r| r as usize));
        let offsets = front("node types", offsets, 2 * size.types)?;
        offsets.fill(if chosen.is_some() { ABSENT } else { 0 });
        let (src_offsets, dst_offsets) =
            offsets.split_at_mut_checked(size.types).ok_or(Error::internal("offsets"))?;
        let mut edges = 0usize;
        for relation in relations.clone() {
            let relation = self.relation(relation)?;
            (*src_offsets.at_mut(relation.src_type)?, *dst_offsets.at_mut(relation.dst_type)?) =
                (0, 0);
            edges = edges.saturating_add(relation.src.len());
        }
        let sides = if src_offsets == dst_offsets { 1 } else { 2 };
        let (sources, destinations) = (self.stack(src_offsets)?, self.stack(dst_offsets)?);
        let nodes = if sides == 1 { sources } else { sources + destinations };
        check_counts(sides, 1, nodes as u64)?;
        let (node_ids, node_types) =
            (front("nodes", node_ids, nodes)?, front("nodes", slots, nodes)?);
        let storage = space.storage.fit(sides, 1, edges)?;
        let (edge_ids, edge_types) =
            (front("edges", edge_ids, edges)?, front("edges", edge_types, edges)?);
        copy(storage.node_starts, [0, sources as u32, nodes as u32].at(..=sides)?)?;
        copy(storage.edge_starts, &[0, narrow("edges", edges)?])?;
        copy(storage.src_types, &[0])?;
        copy(storage.dst_types, &[sides as u32 - 1])?;

        let offsets = [&*src_offsets, &*dst_offsets];
        for (offsets, first) in offsets.into_iter().zip([0, sources]).take(sides) {
            for (node_type, &offset) in offsets.iter().enumerate().filter(|&(_, &at)| at != ABSENT)
            {
                let start = first + offset as usize;
                let range = start..start + self.num_nodes(node_type)?;
                count_up(node_ids.at_mut(range.clone())?);
                node_types.at_mut(range)?.fill(node_type as u32);
            }
        }
        let mut start = 0;
        for at in relations {
            let relation = self.relation(at)?;
            let range = start..start + relation.src.len();
            start = range.end;
            shift(
                storage.src.at_mut(range.clone())?,
                relation.src,
                *src_offsets.at(relation.src_type)?,
            );
            shift(
                storage.dst.at_mut(range.clone())?,
                relation.dst,
                *dst_offsets.at(relation.dst_type)?,
            );
            count_up(edge_ids.at_mut(range.clone())?);
            edge_types.at_mut(range)?.fill(at as u32);
        }
        Ok(Derived {
            graph: storage.into_graph(),
            node_ids: Some(node_ids),
            edge_ids: Some(edge_ids),
            node_types: Some(node_types),
            edge_types: Some(edge_types),
            origin: chosen
                .map_or(Origin::Homogeneous, |relations| Origin::Flattened { offsets, relations }),
        })
    }

    /// Gives each type that is present the place of its first node, and returns their total.
    fn stack(&self, offsets: &mut [u32]) -> Result<usize> {
        let mut total = 0usize;
        for (node_type, offset) in offsets.iter_mut().enumerate().filter(|(_, at)| **at != ABSENT) {
            *offset = total as u32;
            total = total.saturating_add(self.num_nodes(node_type)?);
        }
        check_counts(0, 1, total as u64).map(|()| total)
    }

    /// Appends an edge from every node to itself to a relation within one type, whether or not it
    /// has such edges already.
    pub fn add_self_loops<'m>(&self, relation: usize, space: Workspace<'m>) -> Result<Derived<'m>> {
        let looped = self.relation(relation)?;
        ensure(
            looped.src_type == looped.dst_type,
            "self-loops need a relation within one node type",
        )?;
        let edges = self.size().edges.saturating_add(looped.sources);
        narrow::<u32, _>("edges", edges)?;
        let storage = space.storage.with_metagraph(self, edges)?;
        for (at, (new, &old)) in
            storage.edge_starts.iter_mut().zip(self.columns.edge_starts).enumerate()
        {
            *new = if at > relation { old.wrapping_add(looped.sources as u32) } else { old };
        }
        let (end, resume) = (self.edges(relation)?.end, self.edges(relation)?.end + looped.sources);
        for (new, old) in
            [(&mut *storage.src, self.columns.src), (&mut *storage.dst, self.columns.dst)]
        {
            copy(new.at_mut(..end)?, old.at(..end)?)?;
            count_up(new.at_mut(end..resume)?);
            copy(new.at_mut(resume..)?, old.at(end..)?)?;
        }
        Ok(Derived::new(storage.into_graph(), Origin::SelfLoops))
    }

    /// Joins graphs with one metagraph: in each type and relation, those of the first graph come
    /// first. `storage` has room for the edges of all.
    pub fn batch<'g, 'm>(
        graphs: impl Iterator<Item = Graph<'g>> + Clone,
        storage: Storage<'m>,
    ) -> Result<Graph<'m>> {
        let first =
            graphs.clone().next().ok_or(Error::invalid("a batch needs at least one graph"))?;
        let (size, mut nodes, mut edges) = (first.size(), 0u64, 0usize);
        for (at, graph) in graphs.clone().enumerate() {
            let same = graph.size().types == size.types && graph.metagraph().eq(first.metagraph());
            let same = ensure(same, "the graphs of a batch must have the same types and relations");
            same.map_err(|error| error.at(Place::Index(at)))?;
            nodes += graph.size().nodes as u64;
            edges = edges.saturating_add(graph.size().edges);
        }
        check_counts(size.types, size.relations, nodes)?;
        narrow::<u32, _>("edges", edges)?;
        let storage = storage.with_metagraph(&first, edges)?;
        for graph in graphs.clone().skip(1) {
            let totals = storage.node_starts.iter_mut().zip(graph.columns.node_starts);
            totals.for_each(|(total, more)| *total = total.wrapping_add(*more));
        }
        let mut start = 0;
        for at in 0..size.relations {
            let (mut sources, mut destinations) = (0, 0);
            for graph in graphs.clone() {
                let relation = graph.relation(at)?;
                shift(storage.src.at_mut(start..)?, relation.src, sources as u32);
                shift(storage.dst.at_mut(start..)?, relation.dst, destinations as u32);
                sources += relation.sources;
                destinations += relation.destinations;
                start += relation.src.len();
            }
            *storage.edge_starts.at_mut(at + 1)? = start as u32;
        }
        Ok(storage.into_graph())
    }
}

fn shift(new: &mut [u32], old: &[u32], by: u32) {
    new.iter_mut().zip(old).for_each(|(new, old)| *new = old.wrapping_add(by));
}
