//! The operations of [`Graph`], with their memory sized and their features carried.

use super::graph::OwnedColumns;
use super::{HeteroGraph, Ids};
use crate::{Array, Cpu, ErrorKind, Result};
use graflow_core::error::narrow;
use graflow_core::hetero::*;
use graflow_core::index::{Groups, Table};

/// A graph made from another, with the maps of a [`Derived`].
#[derive(Clone, Debug)]
pub struct Subgraph {
    /// The new graph, with its names and features.
    pub graph: HeteroGraph,
    /// The parent's id of each node, type after type, unless the ids are unchanged.
    pub node_ids: Option<Ids>,
    /// The parent's id of each edge, relation after relation, unless edges were only appended.
    pub edge_ids: Option<Ids>,
    /// After flattening, the parent's type of each node.
    pub node_types: Option<Ids>,
    /// After flattening, the parent's relation of each edge.
    pub edge_types: Option<Ids>,
}

impl Subgraph {
    /// The graph with its maps as the features `_ID` and `_TYPE`, where DGL keeps them.
    pub fn into_graph(self) -> Result<HeteroGraph> {
        let Self { mut graph, node_ids, edge_ids, node_types, edge_types } = self;
        let Columns { node_starts, edge_starts, .. } = graph.view().columns();
        let mut arrays = Vec::new();
        for (owner, starts, maps) in [
            (Owner::Nodes as fn(_) -> _, node_starts, [node_ids, node_types]),
            (Owner::Edges, edge_starts, [edge_ids, edge_types]),
        ] {
            for (name, map) in ["_ID", "_TYPE"].into_iter().zip(maps) {
                let Some(items) = &map else { continue };
                for at in 0..starts.len() - 1 {
                    let ids = Groups { starts, items }.get(at)?;
                    arrays.push((
                        owner(at),
                        name,
                        Array::from_slice(&[ids.len()], ids)?.convert(graph.id_type)?,
                    ));
                }
            }
        }
        graph.set_features(
            &arrays
                .iter()
                .map(|(owner, name, ids)| (*owner, *name, ids.view()))
                .collect::<Vec<_>>(),
        )?;
        Ok(graph)
    }
}

/// Lists of ids, one after another.
struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    fn new(lists: &[Vec<u32>]) -> Result<Self> {
        let (mut starts, items) = (vec![0], lists.concat());
        narrow::<u32, _>("ids", items.len())?;
        lists.iter().for_each(|list| starts.push(starts[starts.len() - 1] + list.len() as u32));
        Ok(Self { starts, items })
    }

    fn groups(&self) -> Groups<'_> {
        Groups { starts: &self.starts, items: &self.items }
    }
}

/// Each takes a list of ids for every node type or relation, and is described at [`Graph`].
impl HeteroGraph {
    /// See [`Graph::node_subgraph`].
    pub fn node_subgraph(
        &self,
        cpu: Cpu<'_>,
        nodes: &[Vec<u32>],
        labels: Nodes,
    ) -> Result<Subgraph> {
        let (graph, lists) = (self.indexed(cpu, Direction::Out)?, Lists::new(nodes)?);
        let mut most = 0;
        for (at, relation) in graph.relations().enumerate() {
            let (outgoing, sources) =
                (graph.adjacency(at, Direction::Out)?, nodes.get(relation?.src_type));
            most += sources
                .into_iter()
                .flatten()
                .flat_map(|&node| outgoing.degree(node))
                .sum::<usize>();
        }
        let room = [lists.items.len(), most.min(graph.size().edges)];
        self.derive(room, None, |space, _| graph.node_subgraph(cpu, lists.groups(), labels, space))
    }

    /// See [`Graph::edge_subgraph`].
    pub fn edge_subgraph(
        &self,
        cpu: Cpu<'_>,
        edges: &[Vec<u32>],
        labels: Nodes,
    ) -> Result<Subgraph> {
        let (graph, edges) = (self.view(), Lists::new(edges)?);
        let room = [graph.size().nodes.min(2 * edges.items.len()), edges.items.len()];
        self.derive(room, None, |space, _| graph.edge_subgraph(cpu, edges.groups(), labels, space))
    }

    /// See [`Graph::khop_in_subgraph`].
    pub fn khop_in_subgraph(
        &self,
        cpu: Cpu<'_>,
        seeds: &[Vec<u32>],
        hops: usize,
    ) -> Result<Subgraph> {
        let (graph, seeds) = (self.fully_indexed(cpu)?, Lists::new(seeds)?);
        let nodes = graph.size().nodes.min(seeds.items.len().saturating_mul(8).max(256));
        let edges = graph.size().edges.min(nodes.saturating_mul(16));
        self.derive([nodes, edges], None, |space, _| {
            graph.khop_in_subgraph(cpu, seeds.groups(), hops, space)
        })
    }

    /// See [`Graph::in_subgraph`].
    pub fn in_subgraph(&self, cpu: Cpu<'_>, seeds: &[Vec<u32>]) -> Result<Subgraph> {
        self.sample_neighbours(cpu, seeds, Fanout::All, 0)
    }

    /// See [`Graph::sample_neighbours`].
    pub fn sample_neighbours(
        &self,
        cpu: Cpu<'_>,
        seeds: &[Vec<u32>],
        fanout: Fanout,
        random_seed: u64,
    ) -> Result<Subgraph> {
        let (graph, seeds) = (self.indexed(cpu, Direction::In)?, Lists::new(seeds)?);
        self.derive([0, 0], None, |space, _| {
            graph.sample_neighbours(seeds.groups(), fanout, random_seed, space)
        })
    }

    /// See [`Graph::to_block`].
    pub fn to_block(&self, seeds: Option<&[Vec<u32>]>) -> Result<Subgraph> {
        let (graph, seeds) = (self.view(), seeds.map(Lists::new).transpose()?);
        let (Size { nodes, edges, .. }, seeds) = (graph.size(), seeds.as_ref().map(Lists::groups));
        let most = 2 * seeds.map_or(edges, |seeds| seeds.items.len()) + edges;
        self.derive([most.min(2 * nodes), edges], None, |space, _| graph.to_block(seeds, space))
    }

    /// See [`Graph::flatten`].
    pub fn flatten(&self, relations: &[u32]) -> Result<Subgraph> {
        let graph = self.view();
        self.derive([2 * graph.size().nodes, 0], Some(relations), |space, chosen| {
            graph.flatten(chosen, space)
        })
    }

    /// See [`Graph::to_homogeneous`].
    pub fn to_homogeneous(&self) -> Result<Subgraph> {
        let (graph, size) = (self.view(), self.view().size());
        self.derive([size.nodes, size.edges], Some(&[]), |space, _| graph.to_homogeneous(space))
    }

    /// See [`Graph::add_self_loops`].
    pub fn add_self_loops(&self, relation: usize) -> Result<Self> {
        Ok(self.derive([0, 0], None, |space, _| self.view().add_self_loops(relation, space))?.graph)
    }

    /// See [`Graph::reverse`]. DGL drops the features of the edges unless asked to keep them.
    pub fn reverse(&self, keep_edge_features: bool) -> Result<Self> {
        let all = self.attributes();
        let kept = if keep_edge_features { all } else { all.without_edge_features() };
        Self::from_view(&self.view().reverse(), kept, self.id_type)
    }

    /// See [`Graph::batch`].
    pub fn batch(graphs: &[Self]) -> Result<Self> {
        let (views, mut bytes) = (graphs.iter().map(Self::view), Vec::new());
        let Size { types, relations, .. } =
            views.clone().next().map(|first| first.size()).unwrap_or_default();
        let mut columns = OwnedColumns::new([
            types,
            relations,
            views.clone().map(|view| view.size().edges).sum(),
        ])?;
        let batch = Graph::batch(views, columns.storage())?;
        let attributes: Vec<_> = graphs.iter().map(Self::attributes).collect();
        Attributes::write_batch(&batch, attributes.iter().copied(), &mut bytes)?;
        Ok(Self::from_parts(columns, bytes, graphs[0].id_type))
    }

    /// Runs an operation with room for some nodes and edges, and again with more until it fits.
    /// One that flattens is given its `relations` back, to borrow for as long as its result.
    fn derive(
        &self,
        [mut nodes, mut edges]: [usize; 2],
        relations: Option<&[u32]>,
        operation: impl for<'m> Fn(Workspace<'m>, &'m [u32]) -> graflow_core::Result<Derived<'m>>,
    ) -> Result<Subgraph> {
        let size = self.view().size();
        loop {
            let mut columns = OwnedColumns::new([2 * size.types, size.relations, edges])?;
            // A slot for every node makes numbering faster, unless the result is a small share.
            let slots =
                Table::slots(nodes).max(if size.nodes / 32 <= nodes { size.nodes } else { 0 });
            let slots = slots + (size.nodes / 16 + 2).min(2 * nodes);
            let typed = if relations.is_some() { edges } else { 0 };
            let ids = Ids::zeroed;
            let mut arrays = [ids(nodes)?, ids(edges)?, ids(slots)?, ids(typed)?];
            let ([node_ids, edge_ids, slots, edge_types], offsets) =
                (&mut arrays, &mut vec![0; 2 * size.types]);
            let maps = Maps { node_ids, edge_ids, edge_types, slots, offsets };
            let space = Workspace { storage: columns.storage(), maps };
            let error = match operation(space, relations.unwrap_or_default()) {
                Err(error) => error,
                Ok(derived) => {
                    let (size, mut attributes) = (derived.graph.size(), Vec::new());
                    self.attributes().write_derived(&derived, &mut attributes)?;
                    let maps = [
                        derived.node_ids,
                        derived.edge_ids,
                        derived.node_types,
                        derived.edge_types,
                    ];
                    let mut lengths = maps.map(|map| map.map(<[u32]>::len)).into_iter();
                    let [node_ids, edge_ids, node_types, edge_types] = arrays.map(|mut map| {
                        map.truncate(lengths.next()??);
                        Some(map)
                    });
                    let graph = Self::from_parts(columns.fit(size), attributes, self.id_type);
                    return Ok(Subgraph { graph, node_ids, edge_ids, node_types, edge_types });
                }
            };
            let needed = usize::try_from(error.needed).unwrap_or(usize::MAX);
            match (error.kind, error.what) {
                (ErrorKind::Capacity, "edges") if needed > edges => edges = needed,
                (ErrorKind::Capacity, "nodes") if needed > nodes => {
                    nodes = needed.max(size.nodes.min(nodes.saturating_mul(16)));
                    edges = edges.max(size.edges.min(nodes.saturating_mul(32)));
                }
                _ => return Err(error.into()),
            }
        }
    }
}
