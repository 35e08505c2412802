//! A graph as the inputs of a model.

use super::{HeteroGraph, read_graph};
use crate::{Array, Context, Cpu, Result};
use graflow_core::hetero::{Direction, Owner};
use std::path::Path;

/// Those of the arrays `names` that a graph file can give; see [`HeteroGraph::inputs`].
pub fn model_inputs(
    path: impl AsRef<Path>,
    index: Option<usize>,
    names: &[&str],
) -> Result<Vec<(String, Array)>> {
    read_graph(&path, index)?.inputs(names).in_file(path)
}

impl HeteroGraph {
    /// Those of the arrays `names` that the graph can give. Ids are `u32`.
    ///
    /// | name | array |
    /// |---|---|
    /// | `src`, `dst`, `edge_index` | the ends of the edges; the last is both, as `[2, edges]` |
    /// | `in_starts`, `in_neighbours`, `in_edge_ids` | CSC; with `out_`, CSR |
    /// | `ntype`, `etype` | the type of each node and the relation of each edge |
    /// | `NAME`, `edge/NAME` | a feature; a bare name is the nodes' if they have it |
    /// | `TYPE/NAME`, `RELATION/NAME` | any of the above, for one type or relation |
    /// | `TYPE/nodes` | the ids of a type's nodes in the homogeneous graph |
    ///
    /// Names with no type or relation refer to [`to_homogeneous`](Self::to_homogeneous).
    pub fn inputs(&self, names: &[&str]) -> Result<Vec<(String, Array)>> {
        let (size, mut arrays) = (self.view().size(), Vec::new());
        let merge = (size.types, size.relations) != (1, 1)
            && names.iter().any(|name| !name.contains('/') || name.starts_with("edge/"));
        let merged = merge.then(|| self.to_homogeneous()).transpose()?;
        let whole = merged.as_ref().map_or(self, |merged| &merged.graph);
        for &name in names {
            let types = |map: Option<&[u32]>, len| ids(map.unwrap_or(&vec![0; len]));
            let mut found = whole.feature(Owner::Nodes(0), name).filter(|_| !name.contains('/'));
            found = match name.rsplit_once('/') {
                _ if found.is_some() => found,
                None => match whole.of_edges(0, name)? {
                    None if name == "ntype" => {
                        types(merged.as_ref().and_then(|m| m.node_types.as_deref()), size.nodes)?
                    }
                    None if name == "etype" => {
                        types(merged.as_ref().and_then(|m| m.edge_types.as_deref()), size.edges)?
                    }
                    found => found,
                },
                Some((owner, field)) => {
                    match (self.of_nodes(owner, field)?, self.relation(owner)) {
                        (Some(found), _) => Some(found),
                        (_, Ok(relation)) => self.of_edges(relation, field)?,
                        _ if owner == "edge" => whole.feature(Owner::Edges(0), field),
                        (_, Err(error)) if error.kind() == crate::ErrorKind::Invalid => {
                            return Err(error);
                        }
                        _ => None,
                    }
                }
            };
            arrays.extend(found.map(|array| (name.to_owned(), array)));
        }
        Ok(arrays)
    }

    fn feature(&self, owner: Owner, name: &str) -> Option<Array> {
        self.attributes().features(owner).and_then(|list| list.get(name)).ok().map(Array::from)
    }

    fn of_nodes(&self, node_type: &str, name: &str) -> Result<Option<Array>> {
        let Ok(at) = self.node_type(node_type) else { return Ok(None) };
        let starts = self.view().columns().node_starts;
        match self.feature(Owner::Nodes(at), name) {
            None if name == "nodes" => ids(&(starts[at]..starts[at + 1]).collect::<Vec<_>>()),
            found => Ok(found),
        }
    }

    fn of_edges(&self, at: usize, name: &str) -> Result<Option<Array>> {
        let relation = self.view().relation(at)?;
        let adjacency = |side| {
            let direction = if side == "in" { Direction::In } else { Direction::Out };
            Ok::<_, crate::Error>(self.indexed(Cpu::detect(), direction)?.adjacency(at, direction)?)
        };
        match name.split_once('_').unwrap_or((name, "")) {
            ("src", "") => ids(relation.src),
            ("dst", "") => ids(relation.dst),
            ("edge", "index") => {
                Array::from_slice(&[2, relation.src.len()], &[relation.src, relation.dst].concat())
                    .map(Some)
            }
            (side @ ("in" | "out"), "starts") => ids(adjacency(side)?.starts),
            (side @ ("in" | "out"), "neighbours") => ids(adjacency(side)?.neighbours),
            (side @ ("in" | "out"), "edge_ids") => ids(adjacency(side)?.edge_ids),
            _ => Ok(self.feature(Owner::Edges(at), name)),
        }
    }
}

fn ids(values: &[u32]) -> Result<Option<Array>> {
    Array::from_slice(&[values.len()], values).map(Some)
}
