//! A graph as the named arrays of an `.npz` file.
//!
//! A plain graph has `src` and `dst` (or `edge_index`), `num_nodes`, each node feature by its name
//! and each edge feature as `edge/NAME`. A typed one puts `TYPE/` before the names of the nodes'
//! arrays and `SOURCE/RELATION/DESTINATION/` before those of the edges'.

use super::{EdgeList, HeteroGraph};
use crate::{Array, Context, Error, Result};
use graflow_core::hetero::Owner;
use graflow_core::memory::DType;
use std::collections::{HashMap, HashSet};

/// The names that DGL gives to a graph with no types.
pub const PLAIN: [&str; 3] = ["_N", "_E", "_N"];

pub fn to_arrays(graph: &HeteroGraph) -> Result<Vec<(String, Array)>> {
    let (view, attributes, triples) = (graph.view(), graph.attributes(), graph.triples());
    let types: Vec<_> = attributes.type_names().collect();
    let plain = triples == [PLAIN] && types.len() == 1;
    let key = |owner, name: &str| match owner {
        Owner::Edges(_) if plain && !matches!(name, "src" | "dst") => format!("edge/{name}"),
        _ if plain => name.to_owned(),
        Owner::Nodes(at) => format!("{}/{name}", types[at]),
        Owner::Edges(at) => format!("{}/{name}", triples[at].join("/")),
    };
    let mut arrays = Vec::new();
    for at in 0..types.len() {
        arrays.push((
            key(Owner::Nodes(at), "num_nodes"),
            Array::from_slice(&[], &[view.num_nodes(at)? as i64])?,
        ));
    }
    for at in 0..triples.len() {
        let relation = view.relation(at)?;
        for (name, ids) in [("src", relation.src), ("dst", relation.dst)] {
            arrays.push((
                key(Owner::Edges(at), name),
                Array::from_slice(&[ids.len()], ids)?.convert(graph.id_type)?,
            ));
        }
    }
    let features = attributes.all().map(|(_, feature)| feature.name);
    let mut names =
        types.iter().copied().chain(attributes.relation_names()).chain(features.clone());
    let reserved = |name: &&str| matches!(*name, "src" | "dst" | "edge_index" | "num_nodes");
    if let Some(name) = names.find(|name| name.contains('/')).or(features.clone().find(reserved)) {
        return Err(Error::invalid(format_args!(
            "the name {name:?} would be misread in an .npz file: use .bin"
        )));
    }
    arrays.extend(
        attributes.all().map(|(owner, feature)| (key(owner, feature.name), feature.tensor.into())),
    );
    Ok(arrays)
}

/// The arrays of one relation.
#[derive(Default)]
struct Ends {
    src: Option<Vec<u32>>,
    dst: Option<Vec<u32>>,
}

pub fn from_arrays(arrays: &[(String, Array)]) -> Result<HeteroGraph> {
    let (mut relations, mut numbers) = (Vec::<([&str; 3], Ends)>::new(), HashMap::new());
    let (mut counts, mut rest, mut id_type) = (Vec::new(), Vec::new(), DType::I64);
    for (key, array) in arrays {
        let parts: Vec<&str> = key.split('/').collect();
        let (owner, name) = (&parts[..parts.len() - 1], parts[parts.len() - 1]);
        let triple = if owner.is_empty() { Some(PLAIN) } else { owner.try_into().ok() };
        let ids = || {
            Ok::<_, Error>(
                array.clone().convert(DType::U32).within(key)?.as_slice::<u32>()?.to_vec(),
            )
        };
        match (name, triple, &**array.shape()) {
            ("num_nodes", _, [] | [1]) if owner.len() < 2 => {
                counts.push((*owner.first().unwrap_or(&"_N"), Some(ids()?[0] as usize)));
            }
            ("src" | "dst", Some(triple), [_]) | ("edge_index", Some(triple), [2, _]) => {
                let at = *numbers.entry(triple).or_insert(relations.len());
                relations.resize_with(relations.len().max(at + 1), || (triple, Ends::default()));
                let (ends, mut ids) = (&mut relations[at].1, ids()?);
                id_type = if array.dtype() == DType::I32 { DType::I32 } else { DType::I64 };
                let second = (name == "edge_index").then(|| ids.split_off(ids.len() / 2));
                let first = if name == "dst" { &mut ends.dst } else { &mut ends.src };
                if first.replace(ids).or(second.and_then(|dst| ends.dst.replace(dst))).is_some() {
                    return Err(Error::invalid("the edges are given twice")).within(key);
                }
            }
            ("src" | "dst" | "edge_index" | "num_nodes", _, shape) => {
                let rule =
                    "src and dst are lists, edge_index has 2 rows and num_nodes is one number";
                return Err(Error::invalid(format_args!("has shape {shape:?}, but {rule}")))
                    .within(key);
            }
            _ => rest.push((key, owner.to_vec(), name, array)),
        }
    }
    let mut lists = Vec::new();
    for (names, ends) in &relations {
        let (Some(src), Some(dst)) = (&ends.src, &ends.dst) else {
            return Err(Error::invalid(format_args!(
                "relation {} needs both src and dst",
                names.join("/")
            )));
        };
        lists.push(EdgeList { names: *names, src, dst });
    }
    let Some(first) = lists.first() else {
        return Err(Error::invalid("no edges: a graph needs edge_index, or src and dst"));
    };

    // A bare name is a node feature, unless only the edges' count fits it and its name says nothing.
    let rows = |array: &Array| array.shape().first().copied();
    let mut known: HashSet<_> = counts.iter().map(|count| count.0).collect();
    let named = lists.iter().flat_map(|list| [list.names[0], list.names[2]]);
    counts.extend(named.filter(|name| known.insert(name)).map(|name| (name, None)));
    let count = |&(name, given): &(&str, Option<usize>)| {
        let own = rest.iter().filter(|(_, owner, key, array)| match owner[..] {
            [] => names_nodes(key) || rows(array) != Some(first.src.len()),
            [owner] => owner == name,
            _ => false,
        });
        given.unwrap_or_else(|| {
            own.filter_map(|entry| rows(entry.3)).fold(nodes_used(&lists, name), usize::max)
        })
    };
    let types: Vec<_> = counts.iter().map(|entry| (entry.0, count(entry))).collect();
    let mut graph = HeteroGraph::new(&types, &lists)?;
    let mut features = Vec::new();
    for (key, owner, name, array) in rest {
        let of_edges = !names_nodes(name)
            && rows(array) == Some(first.src.len())
            && (rows(array) != Some(types[0].1) || name.starts_with("edge_"));
        let owner = match owner[..] {
            [] if first.names == PLAIN && !of_edges => Owner::Nodes(0),
            [] | ["edge"] if first.names == PLAIN => Owner::Edges(0),
            [node_type] => Owner::Nodes(graph.node_type(node_type).within(key)?),
            [src, name, dst] => Owner::Edges(match numbers.get(&[src, name, dst]) {
                Some(&at) => at,
                None => graph.relation(&owner.join("/")).within(key)?,
            }),
            _ => return Err(Error::invalid("belongs to no node type or relation")).within(key),
        };
        features.push((owner, name, array.view()));
    }
    graph.set_features(&features)?;
    graph.id_type = id_type;
    Ok(graph)
}

/// Whether a bare name is one that PyG keeps for features of nodes.
fn names_nodes(name: &str) -> bool {
    matches!(name, "x" | "pos" | "batch") || name.starts_with("node_")
}

/// One more than the greatest id of a node type in any edge.
pub fn nodes_used(lists: &[EdgeList<'_>], node_type: &str) -> usize {
    let ends = lists.iter().flat_map(|list| [(list.names[0], list.src), (list.names[2], list.dst)]);
    let greatest = ends.filter(|end| end.0 == node_type).filter_map(|end| end.1.iter().max()).max();
    greatest.map_or(0, |&id| id as usize + 1)
}
