//! Graphviz pictures.

use super::HeteroGraph;
use crate::Result;
use crate::text::dot_label;

/// Graphviz cannot lay out more than this readably.
const MOST_DRAWN: usize = 2000;

const COLOURS: [&str; 6] = ["#8dd3c7", "#ffffb3", "#bebada", "#fb8072", "#80b1d3", "#fdb462"];

/// Every node and edge, coloured by type. With `metagraph`, or past 2,000 nodes and edges in all,
/// only the types and relations with their counts.
pub fn to_dot(graph: &HeteroGraph, metagraph: bool) -> Result<String> {
    let (view, attributes, size) = (graph.view(), graph.attributes(), graph.view().size());
    let whole = !metagraph && size.nodes + size.edges <= MOST_DRAWN;
    let mut dot = String::from("digraph {\n  node [style=filled];\n");
    for (at, name) in attributes.type_names().enumerate() {
        let (count, colour) = (view.num_nodes(at)?, COLOURS[at % COLOURS.len()]);
        for id in 0..if whole { count } else { 1 } {
            let label = match whole {
                true if size.types == 1 => dot_label([id.to_string()]),
                true => dot_label([format!("{name} {id}")]),
                false => dot_label([name, &format!("{count} nodes")]),
            };
            dot += &format!("  n{at}_{id} [label={label}, fillcolor=\"{colour}\"];\n");
        }
    }
    for (relation, name) in view.relations().zip(attributes.relation_names()) {
        let relation = relation?;
        let label = match whole {
            true if size.relations == 1 => String::new(),
            true => format!(" [label={}]", dot_label([name])),
            false => {
                format!(" [label={}]", dot_label([name, &format!("{} edges", relation.src.len())]))
            }
        };
        let (src, dst) = if whole { (relation.src, relation.dst) } else { (&[0][..], &[0][..]) };
        for (src, dst) in src.iter().zip(dst) {
            dot += &format!(
                "  n{}_{src} -> n{}_{dst}{label};\n",
                relation.src_type, relation.dst_type
            );
        }
    }
    Ok(dot + "}\n")
}
