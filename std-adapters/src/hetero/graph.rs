//! A heterograph that owns its arrays and builds its indices when they are first needed.

use super::ids::Ids;
use crate::{Context, Cpu, Error, ErrorKind, Result};
use graflow_core::error::narrow;
use graflow_core::hetero::dgl::{Disk, Saved, StoredGraph};
use graflow_core::hetero::*;
use graflow_core::io::Counter;
use graflow_core::memory::{DType, Tensor};
use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;

/// One relation, for [`HeteroGraph::new`].
#[derive(Clone, Copy, Debug)]
pub struct EdgeList<'a> {
    /// The names of the source type, the relation and the destination type.
    pub names: [&'a str; 3],
    /// The source of each edge.
    pub src: &'a [u32],
    /// The destination of each edge.
    pub dst: &'a [u32],
}

/// A graph with its names and features.
///
/// ```
/// use graflow::core::hetero::Nodes;
/// use graflow::hetero::{EdgeList, HeteroGraph};
///
/// let plays = EdgeList { names: ["user", "plays", "game"], src: &[0, 1, 1], dst: &[2, 0, 2] };
/// let graph = HeteroGraph::new(&[("user", 2), ("game", 3)], &[plays])?;
/// let part = graph.node_subgraph(graflow::Cpu::detect(), &[vec![1], vec![2, 0]], Nodes::Relabel)?;
/// assert_eq!(part.graph.view().relation(0)?.dst, [1, 0]);
/// assert_eq!(part.edge_ids.as_deref(), Some(&[1, 2][..]));
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HeteroGraph {
    /// The type of the ids in a DGL file: `I32` or `I64`.
    pub id_type: DType,
    columns: OwnedColumns,
    attributes: Vec<u8>,
    indices: [OnceLock<[Ids; 4]>; 2],
}

/// The fields of [`Columns`], in order.
#[derive(Clone, Debug)]
pub(super) struct OwnedColumns([Ids; 6]);

impl OwnedColumns {
    pub fn new([types, relations, edges]: [usize; 3]) -> Result<Self> {
        Self::collect(
            [types + 1, relations, relations, relations + 1, edges, edges].map(Ids::zeroed),
        )
    }

    fn collect([a, b, c, d, e, f]: [Result<Ids>; 6]) -> Result<Self> {
        Ok(Self([a?, b?, c?, d?, e?, f?]))
    }

    pub fn storage(&mut self) -> Storage<'_> {
        let [node_starts, src_types, dst_types, edge_starts, src, dst] = &mut self.0;
        Storage { node_starts, src_types, dst_types, edge_starts, src, dst }
    }

    /// Drops the room that a graph of this size did not use.
    pub fn fit(mut self, Size { types, relations, edges, .. }: Size) -> Self {
        let lengths = [types + 1, relations, relations, relations + 1, edges, edges];
        self.0.iter_mut().zip(lengths).for_each(|(column, len)| column.truncate(len));
        self
    }

    fn view(&self) -> Columns<'_> {
        let [node_starts, src_types, dst_types, edge_starts, src, dst] = &self.0;
        Columns { node_starts, src_types, dst_types, edge_starts, src, dst }
    }
}

impl HeteroGraph {
    /// A graph of node `types`, each a name and a count, and `relations`. Both keep their order.
    pub fn new(types: &[(&str, usize)], relations: &[EdgeList<'_>]) -> Result<Self> {
        let mut columns = [vec![0], vec![], vec![], vec![0], vec![], vec![]];
        let [node_starts, src_types, dst_types, edge_starts, src, dst] = &mut columns;
        let (mut nodes, mut names, mut triples) = (0usize, HashSet::new(), HashSet::new());
        for &(name, count) in types {
            nodes = nodes.saturating_add(count);
            node_starts.push(narrow("nodes", nodes)?);
            if !names.insert(name) {
                return Err(Error::invalid(format_args!("two node types are named {name:?}")));
            }
        }
        let names = || types.iter().map(|entry| entry.0);
        for relation in relations {
            let mut add = || {
                let ends = [relation.names[0], relation.names[2]];
                for (name, list) in ends.into_iter().zip([&mut *src_types, &mut *dst_types]) {
                    list.push(position("node type", name, names())? as u32);
                }
                graflow_core::error::ensure(triples.insert(relation.names), "is listed twice")?;
                graflow_core::error::ensure_len(
                    "destinations",
                    relation.src.len(),
                    relation.dst.len(),
                )?;
                src.extend_from_slice(relation.src);
                dst.extend_from_slice(relation.dst);
                edge_starts.push(narrow("edges", src.len())?);
                Ok::<_, Error>(())
            };
            add().within(format_args!("relation {}", relation.names.join("/")))?;
        }
        let columns = OwnedColumns::collect(columns.map(|column| Ids::copied(&column)))?;
        Graph::new(columns.view())?;
        let mut attributes = Vec::new();
        let relation_names = relations.iter().map(|relation| relation.names[1]);
        Attributes::write(names(), relation_names, std::iter::empty(), &mut attributes)?;
        Ok(Self::from_parts(columns, attributes, DType::I64))
    }

    /// A graph with one node type and one relation, under DGL's names `_N` and `_E`.
    pub fn homogeneous(nodes: usize, src: &[u32], dst: &[u32]) -> Result<Self> {
        Self::new(&[("_N", nodes)], &[EdgeList { names: ["_N", "_E", "_N"], src, dst }])
    }

    /// Checks and copies a graph of a file.
    pub fn from_stored(stored: &StoredGraph<'_>) -> Result<Self> {
        Self::load(stored, None)
    }

    pub(super) fn load(stored: &StoredGraph<'_>, disk: Option<&mut dyn Disk>) -> Result<Self> {
        let mut columns = OwnedColumns::new(stored.counts())?;
        let graph = stored.load_into(columns.storage(), disk)?;
        let attributes = encode(&graph, stored.attributes())?;
        Ok(Self::from_parts(columns, attributes, stored.id_type()))
    }

    /// Copies a graph and its attributes.
    pub fn from_view(
        graph: &Graph<'_>,
        attributes: Attributes<'_>,
        id_type: DType,
    ) -> Result<Self> {
        attributes.check(graph)?;
        let Columns { node_starts, src_types, dst_types, edge_starts, src, dst } = graph.columns();
        let columns = [node_starts, src_types, dst_types, edge_starts, src, dst].map(Ids::copied);
        Ok(Self::from_parts(OwnedColumns::collect(columns)?, encode(graph, attributes)?, id_type))
    }

    pub(super) fn from_parts(columns: OwnedColumns, attributes: Vec<u8>, id_type: DType) -> Self {
        Self { id_type, columns, attributes, indices: Default::default() }
    }

    /// Adds features, each of which replaces any of its owner's with the same name.
    pub fn set_features(&mut self, features: &[(Owner, &str, Tensor<'_>)]) -> Result {
        let (old, mut bytes) = (self.attributes(), Vec::new());
        let mut all: Vec<_> = old.all().collect();
        for &(owner, name, tensor) in features {
            let rows = match owner {
                Owner::Nodes(at) => self.view().num_nodes(at)?,
                Owner::Edges(at) => self.view().relation(at)?.src.len(),
            };
            if tensor.shape().first() != Some(&rows) {
                let shape = tensor.shape();
                return Err(Error::invalid(format_args!(
                    "feature {name:?} has shape {shape:?}, but needs {rows} rows"
                )));
            }
            all.push((owner, Feature { name, tensor }));
        }
        let mut seen = BTreeSet::new();
        all.reverse();
        all.retain(|(owner, feature)| seen.insert((*owner, feature.name)));
        all.reverse();
        all.sort_by_key(|entry| entry.0);
        let names = [old.type_names().collect::<Vec<_>>(), old.relation_names().collect()];
        let [types, relations] = names.map(Vec::into_iter);
        Attributes::write(types, relations, all.iter().copied(), &mut bytes)?;
        self.attributes = bytes;
        Ok(())
    }

    /// The structure, with any indices that were built.
    pub fn view(&self) -> Graph<'_> {
        let mut graph = Graph::trusted(self.columns.view());
        for direction in [Direction::In, Direction::Out] {
            if let Some([offsets, starts, neighbours, edge_ids]) =
                self.indices[direction as usize].get()
            {
                graph =
                    graph.with_index(direction, Index { offsets, starts, neighbours, edge_ids });
            }
        }
        graph
    }

    /// The structure, with at least the index in `direction`, which is built once.
    pub fn indexed(&self, cpu: Cpu<'_>, direction: Direction) -> Result<Graph<'_>> {
        let (graph, slot) = (self.view(), &self.indices[direction as usize]);
        if slot.get().is_none() {
            let Size { relations, edges, .. } = graph.size();
            let rows = graph.index_rows(direction).saturating_add(relations);
            let zeros = Ids::zeroed;
            let mut arrays = [zeros(relations + 1)?, zeros(rows)?, zeros(edges)?, zeros(edges)?];
            let [offsets, starts, neighbours, edge_ids] = &mut arrays;
            graph.build_index(
                cpu,
                direction,
                IndexStorage { offsets, starts, neighbours, edge_ids },
            )?;
            slot.get_or_init(|| arrays);
        }
        Ok(self.view())
    }

    /// The structure, with both indices.
    pub fn fully_indexed(&self, cpu: Cpu<'_>) -> Result<Graph<'_>> {
        self.indexed(cpu, Direction::In).and_then(|_| self.indexed(cpu, Direction::Out))
    }

    /// The names and features.
    pub fn attributes(&self) -> Attributes<'_> {
        let size = self.view().size();
        Attributes::new(&self.attributes, size.types, size.relations)
            .expect("they were written here")
    }

    /// The graph as a DGL file stores it, in the chosen ones of COO, CSR and CSC.
    pub fn saved(&self, formats: [bool; 3]) -> Result<Saved<'_>> {
        for (stored, direction) in formats[1..].iter().zip([Direction::Out, Direction::In]) {
            stored.then(|| self.indexed(Cpu::detect(), direction)).transpose()?;
        }
        Ok(Saved {
            graph: self.view(),
            attributes: self.attributes(),
            id_type: self.id_type,
            formats,
        })
    }

    /// The names of each relation's source type, itself and its destination type.
    pub fn triples(&self) -> Vec<[&str; 3]> {
        let (attributes, columns) = (self.attributes(), self.columns.view());
        let types: Vec<_> = attributes.type_names().collect();
        let ends = columns.src_types.iter().zip(columns.dst_types);
        let triple = |(name, (&src, &dst)): (_, (&u32, &u32))| {
            [types[src as usize], name, types[dst as usize]]
        };
        attributes.relation_names().zip(ends).map(triple).collect()
    }

    /// The node type with this name.
    pub fn node_type(&self, name: &str) -> Result<usize> {
        position("node type", name, self.attributes().type_names())
    }

    /// The relation `source/name/destination`, or just `name` if only one has it.
    pub fn relation(&self, name: &str) -> Result<usize> {
        let triples = self.triples();
        let mut named = (0..triples.len()).filter(|&at| triples[at][1] == name);
        match (named.next(), named.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), _) => Err(Error::invalid(format_args!(
                "several relations are named {name:?}: give one in full, such as {}",
                triples[first].join("/")
            ))),
            _ => position("relation", name, triples.iter().map(|triple| triple.join("/"))),
        }
    }
}

fn encode(graph: &Graph<'_>, attributes: Attributes<'_>) -> Result<Vec<u8>> {
    let mut size = Counter::default();
    attributes.write_copy(graph, &mut size)?;
    let mut bytes = Vec::with_capacity(size.bytes);
    attributes.write_copy(graph, &mut bytes)?;
    Ok(bytes)
}

fn position(
    what: &str,
    name: &str,
    names: impl Iterator<Item = impl AsRef<str>> + Clone,
) -> Result<usize> {
    names.clone().position(|other| other.as_ref() == name).ok_or_else(|| {
        let known: Vec<_> = names.take(20).map(|name| name.as_ref().to_owned()).collect();
        Error::new(ErrorKind::NotFound, format_args!("no {what} {name:?} among {known:?}"))
    })
}
