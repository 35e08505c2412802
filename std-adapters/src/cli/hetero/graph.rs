//! `graflow graph`.

use super::ids::lists;
use crate::session::{Report, Session};
use graflow::core::hetero::{Direction, Fanout, Graph, Nodes};
use graflow::hetero::{self, GraphFile, HeteroGraph, Subgraph};
use graflow::{Context, Cpu, Error, Result, file};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Files {
    /// A DGL file, or an edge list as .npz, .csv or .tsv
    file: PathBuf,
    /// The graph to use, if the file holds several
    #[arg(long, value_name = "INDEX")]
    graph: Option<usize>,
    /// Where to write the result, in any of those formats. Its features _ID and _TYPE map it back
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Leave out what the output's format cannot hold
    #[arg(long)]
    lossy: bool,
}

#[derive(clap::Args)]
pub struct Chosen {
    #[command(flatten)]
    files: Files,
    /// Ids separated by commas, or an .npy file of them. Repeat it for each node type
    #[arg(long, required = true, value_name = "[TYPE:]IDS", allow_hyphen_values = true)]
    nodes: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// The edges among the given nodes
    #[command(
        after_help = "Example:\n  graflow graph node-subgraph users.bin --nodes user:0,2 --nodes game:1 -o part.bin"
    )]
    NodeSubgraph {
        #[command(flatten)]
        chosen: Chosen,
        /// Keep every node, with its id
        #[arg(long)]
        preserve_nodes: bool,
    },
    /// The given edges, and the nodes at their ends
    #[command(
        after_help = "Example:\n  graflow graph edge-subgraph users.bin --edges plays:4,1 -o part.bin"
    )]
    EdgeSubgraph {
        #[command(flatten)]
        files: Files,
        /// Ids separated by commas, or an .npy file of them. Repeat it for each relation, named
        /// alone or as SOURCE/NAME/DESTINATION
        #[arg(long, required = true, value_name = "[RELATION:]IDS", allow_hyphen_values = true)]
        edges: Vec<String>,
        /// Keep every node, with its id
        #[arg(long)]
        preserve_nodes: bool,
    },
    /// The nodes that reach the given ones in a few steps, and the edges among them
    #[command(
        after_help = "Example:\n  graflow graph khop users.bin --nodes user:3 --hops 2 -o near.bin"
    )]
    Khop {
        #[command(flatten)]
        chosen: Chosen,
        /// The most steps
        #[arg(long)]
        hops: usize,
    },
    /// The in-edges of the given nodes, or a random sample of them
    #[command(
        visible_alias = "in-subgraph",
        after_help = "Example:\n  graflow graph sample users.bin --nodes user:3,8 --fanout 10 --block -o layer.bin"
    )]
    Sample {
        #[command(flatten)]
        chosen: Chosen,
        /// The edges to take for each node in each relation, or -1 for all
        #[arg(long, default_value_t = -1, allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..))]
        fanout: i64,
        /// Draw with replacement
        #[arg(long)]
        replace: bool,
        /// The seed of the random choice
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Make a block, from the nodes that are read to the given ones
        #[arg(long)]
        block: bool,
    },
    /// The edges of a frontier as a block, which has every node type twice: SRC/ and then DST/
    #[command(after_help = "Example:\n  graflow graph block users.bin -o block.bin")]
    Block {
        #[command(flatten)]
        files: Files,
        /// The destinations, which must include the end of every edge [default: those ends]
        #[arg(long, value_name = "[TYPE:]IDS", allow_hyphen_values = true)]
        nodes: Vec<String>,
    },
    /// Merge some relations into one or, with none named, the whole graph into one type
    #[command(
        visible_alias = "homogeneous",
        after_help = "Example:\n  graflow graph flatten users.bin --relations plays,wishes -o flat.bin"
    )]
    Flatten {
        #[command(flatten)]
        files: Files,
        /// The relations, in order, each named alone or as SOURCE/NAME/DESTINATION
        #[arg(long, value_delimiter = ',')]
        relations: Vec<String>,
    },
    /// Append an edge from each node to itself
    #[command(
        after_help = "Example:\n  graflow graph self-loops users.bin --relation user/follows/user -o looped.bin"
    )]
    SelfLoops {
        #[command(flatten)]
        files: Files,
        /// The relation, if there are several
        #[arg(long)]
        relation: Option<String>,
    },
    /// Turn every edge round, keeping all features
    #[command(after_help = "Example:\n  graflow graph reverse users.bin -o reversed.bin")]
    Reverse(Files),
    /// Join all the graphs of a DGL file into one
    #[command(after_help = "Example:\n  graflow graph batch molecules.bin -o batch.bin")]
    Batch(Files),
    /// The in-edges and out-edges of the given nodes, and whether the graph has parallel edges
    #[command(after_help = "Example:\n  graflow graph edges users.bin --nodes user:3 --json", mut_arg("output", |arg| arg.hide(true).conflicts_with("nodes")))]
    Edges(Chosen),
}

impl Command {
    pub fn run(&self, session: &Session) -> Result<Report> {
        let (files, nodes) = match self {
            Self::NodeSubgraph { chosen, .. }
            | Self::Khop { chosen, .. }
            | Self::Sample { chosen, .. }
            | Self::Edges(chosen) => (&chosen.files, &chosen.nodes[..]),
            Self::Block { files, nodes } => (files, &nodes[..]),
            Self::EdgeSubgraph { files, .. }
            | Self::Flatten { files, .. }
            | Self::SelfLoops { files, .. }
            | Self::Reverse(files)
            | Self::Batch(files) => (files, &[][..]),
        };
        let graphs = match self {
            Self::Batch(_) if files.graph.is_none() => GraphFile::open(&files.file)?.graphs()?,
            _ => vec![hetero::read_graph(&files.file, files.graph)?],
        };
        let graph = graphs.first().ok_or(Error::invalid("holds no graph")).in_file(&files.file)?;
        let size = graph.view().size();
        let nodes = lists("--nodes", nodes, size.types, |name| graph.node_type(name))?;
        let edges = if let Self::EdgeSubgraph { edges, .. } = self { &edges[..] } else { &[] };
        let edges = lists("--edges", edges, size.relations, |name| graph.relation(name))?;
        if let Self::Edges(_) = self {
            return session
                .compute("searching", || incident(session.cpu(), graph, &nodes))
                .in_file(&files.file);
        }
        let result = session
            .compute("cutting", || self.apply(session.cpu(), &graphs, &nodes, &edges))
            .in_file(&files.file)?;
        let mut report = super::describe(&result.graph);
        let columns = result.graph.view().columns();
        let (node_starts, edge_starts) = (columns.node_starts, columns.edge_starts);
        match &files.output {
            Some(output)
                if hetero::GraphFormat::of(output)?.loses(&result.graph).is_none()
                    && is_edge_list(output) =>
            {
                hetero::write_graph(output, &result.graph, false)?;
            }
            Some(output) => hetero::write_graph(output, &result.into_graph()?, files.lossy)?,
            None => {
                for (name, starts, ids) in [
                    ("src", edge_starts, Some(columns.src)),
                    ("dst", edge_starts, Some(columns.dst)),
                    ("node_ids", node_starts, result.node_ids.as_deref()),
                    ("edge_ids", edge_starts, result.edge_ids.as_deref()),
                    ("node_types", node_starts, result.node_types.as_deref()),
                    ("edge_types", edge_starts, result.edge_types.as_deref()),
                ] {
                    let Some(ids) = ids else { continue };
                    report[name] = starts
                        .windows(2)
                        .map(|run| json!(ids[run[0] as usize..run[1] as usize]))
                        .collect();
                }
            }
        }
        Ok(report)
    }

    fn apply(
        &self,
        cpu: Cpu<'_>,
        graphs: &[HeteroGraph],
        nodes: &[Vec<u32>],
        edges: &[Vec<u32>],
    ) -> Result<Subgraph> {
        let graph = &graphs[0];
        let labels = |preserve: &bool| if *preserve { Nodes::Preserve } else { Nodes::Relabel };
        let alone = |graph| Subgraph {
            graph,
            node_ids: None,
            edge_ids: None,
            node_types: None,
            edge_types: None,
        };
        match self {
            Self::NodeSubgraph { preserve_nodes, .. } => {
                graph.node_subgraph(cpu, nodes, labels(preserve_nodes))
            }
            Self::EdgeSubgraph { preserve_nodes, .. } => {
                graph.edge_subgraph(cpu, edges, labels(preserve_nodes))
            }
            Self::Khop { hops, .. } => graph.khop_in_subgraph(cpu, nodes, *hops),
            &Self::Sample { fanout, replace, seed, block, .. } => {
                let frontier =
                    graph.sample_neighbours(cpu, nodes, Fanout::new(fanout, replace), seed)?;
                if !block {
                    return Ok(frontier);
                }
                // A block keeps the frontier's edges in order, so their ids lead back to the graph.
                Ok(Subgraph {
                    edge_ids: frontier.edge_ids,
                    ..frontier.graph.to_block(Some(nodes))?
                })
            }
            Self::Block { nodes: given, .. } => {
                graph.to_block((!given.is_empty()).then_some(nodes))
            }
            Self::Flatten { relations, .. } if relations.is_empty() => graph.to_homogeneous(),
            Self::Flatten { relations, .. } => {
                let chosen = relations.iter().map(|name| Ok(graph.relation(name)? as u32));
                graph.flatten(&chosen.collect::<Result<Vec<_>>>()?)
            }
            Self::SelfLoops { relation: Some(name), .. } => {
                graph.add_self_loops(graph.relation(name)?).map(alone)
            }
            Self::SelfLoops { .. } if graph.view().size().relations == 1 => {
                graph.add_self_loops(0).map(alone)
            }
            Self::SelfLoops { .. } => {
                Err(Error::invalid("has several relations: choose one with --relation"))
            }
            Self::Reverse(_) => graph.reverse(true).map(alone),
            Self::Batch(_) | Self::Edges(_) => HeteroGraph::batch(graphs).map(alone),
        }
    }
}

/// Whether a file is in a format with no place for the maps.
fn is_edge_list(path: &std::path::Path) -> bool {
    matches!(file::extension(path).as_str(), "csv" | "tsv" | "hgs")
}

fn incident(cpu: Cpu<'_>, graph: &HeteroGraph, nodes: &[Vec<u32>]) -> Result<Report> {
    let view = graph.fully_indexed(cpu)?;
    let mut relations = Vec::new();
    for (at, triple) in graph.triples().into_iter().enumerate() {
        let (relation, mut report) = (view.relation(at)?, json!({"relation": triple}));
        for (name, direction, node_type) in
            [("in", Direction::In, relation.dst_type), ("out", Direction::Out, relation.src_type)]
        {
            let mut edges = Vec::new();
            view.edges_of(at, direction, &nodes[node_type], |edge| {
                edges.push([edge.src, edge.dst, edge.id])
            })?;
            let [src, dst, ids] =
                [0, 1, 2].map(|column| edges.iter().map(|edge| edge[column]).collect::<Vec<_>>());
            report[name] = json!({"src": src, "dst": dst, "edge_ids": ids});
        }
        relations.push(report);
    }
    let mut scratch = graflow::Buffer::zeroed(Graph::is_multigraph_bytes(view.size().nodes))?;
    Ok(json!({"is_multigraph": view.is_multigraph(&mut scratch)?, "relations": relations}))
}
