//! `inspect`, `convert` and `draw` for graphs, and `graflow graph`.

mod graph;
mod ids;

use crate::files::{Action, Request};
use crate::session::{Report, Session};
use graflow::core::hetero::Owner;
use graflow::core::hetero::dgl::{File, Format};
use graflow::hetero::{self, GraphFile, GraphFormat, HeteroGraph};
use graflow::{Context, Error, Result, file};
use serde_json::{Map, Value, json};
use std::path::Path;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Cut, merge or query a graph from a DGL file or an edge list
    #[command(
        subcommand,
        after_help = "Example:\n  graflow graph khop users.bin --nodes user:3,5 --hops 2 -o near.bin"
    )]
    Graph(Box<graph::Command>),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        let Self::Graph(command) = self;
        command.run(session)
    }
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Graph options")]
pub struct FileOptions {
    /// Use only this graph of a file that holds several, counting from 0
    #[arg(long, value_name = "INDEX")]
    graph: Option<usize>,
    /// The formats that a DGL file stores [default: coo]
    #[arg(long, value_delimiter = ',', value_parser = ["coo", "csr", "csc"])]
    formats: Vec<String>,
    /// Leave out the features, names and labels that the output's format cannot hold
    #[arg(long)]
    lossy: bool,
    /// Draw only the node types and relations, as for a large graph
    #[arg(long)]
    metagraph: bool,
}

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let (input, options) = (request.input, &request.options.hetero);
    let is_dgl = File::recognises(&request.head);
    let ours = is_dgl
        || match GraphFormat::of(input) {
            Ok(GraphFormat::Arrays) => holds_edges(input),
            Ok(GraphFormat::Table(b'\t')) => !crate::tree::starts_as_a_tree(request),
            _ => matches!(request.extension.as_str(), "dgl" | "hgs" | "csv"),
        };
    ours.then(|| match request.action {
        Action::Inspect if is_dgl => inspect(request),
        Action::Inspect => {
            Ok(json!({"graphs": [describe(&hetero::read_graph(input, options.graph)?)]}))
        }
        Action::Convert(output) => convert(input, is_dgl, output, options),
        Action::Draw(output) => {
            let graph = hetero::read_graph(input, options.graph)?;
            if !matches!(file::extension(output).as_str(), "dot" | "gv" | "") {
                return Err(Error::invalid("a graph is drawn as Graphviz text: name it .dot"))
                    .in_file(output);
            }
            file::write(output, hetero::to_dot(&graph, options.metagraph)?.as_bytes())?;
            Ok(describe(&graph))
        }
    })
}

fn holds_edges(path: &Path) -> bool {
    let archive = std::fs::File::open(path).ok().and_then(|file| zip::ZipArchive::new(file).ok());
    let is_edges =
        |name: &str| matches!(name.rsplit('/').next(), Some("src.npy" | "edge_index.npy"));
    archive.is_some_and(|archive| archive.file_names().flatten().any(|name| is_edges(&name)))
}

fn inspect(request: &Request<'_>) -> Result<Report> {
    let (mut file, mut graphs) = (GraphFile::open(request.input)?, Vec::new());
    let only = request.options.hetero.graph;
    for index in only.map_or_else(|| (0..file.count()).collect(), |index| vec![index]) {
        let stored = file.stored(index)?;
        let graph = HeteroGraph::from_stored(&stored);
        let mut report = describe(&graph.in_file(request.input)?);
        let relations = stored.relations().flatten();
        let formats = relations
            .map(|relation| relation.matrices().map(|m| m.format.name()).collect::<Value>());
        report["stored_formats"] = formats.collect();
        graphs.push(report);
    }
    let labels = file.labels()?;
    let labels = labels.iter().map(|(name, array)| (name.clone(), kind(array.view())));
    let (version, labels) = (file.version() as u8, labels.collect::<Map<_, _>>());
    Ok(
        json!({"format": "dgl", "version": version, "num_graphs": file.count(), "labels": labels, "graphs": graphs}),
    )
}

fn kind(tensor: graflow::core::memory::Tensor<'_>) -> Value {
    json!({"dtype": tensor.dtype().name(), "shape": **tensor.shape()})
}

fn describe(graph: &HeteroGraph) -> Report {
    let (view, attributes, size) = (graph.view(), graph.attributes(), graph.view().size());
    let counts =
        |starts: &[u32]| starts.windows(2).map(|pair| pair[1] - pair[0]).collect::<Value>();
    let (mut ndata, mut edata) = (vec![Map::new(); size.types], vec![Map::new(); size.relations]);
    for (owner, feature) in attributes.all() {
        let list = match owner {
            Owner::Nodes(at) => &mut ndata[at],
            Owner::Edges(at) => &mut edata[at],
        };
        list.insert(feature.name.into(), kind(feature.tensor));
    }
    json!({
        "ntypes": attributes.type_names().collect::<Value>(),
        "relations": graph.triples(),
        "num_nodes": counts(view.columns().node_starts),
        "num_edges": counts(view.columns().edge_starts),
        "idtype": graph.id_type.name(),
        "ndata": ndata,
        "edata": edata,
    })
}

fn convert(input: &Path, is_dgl: bool, output: &Path, options: &FileOptions) -> Result<Report> {
    let format = GraphFormat::of(output)?;
    let whole = is_dgl && options.graph.is_none();
    let labels = if whole { GraphFile::open(input)?.labels()? } else { Vec::new() };
    let graphs = match whole && format == GraphFormat::Dgl {
        true => GraphFile::open(input)?.graphs()?,
        false => vec![hetero::read_graph(input, options.graph)?],
    };
    if format == GraphFormat::Dgl {
        let chosen =
            Format::ALL.map(|format| options.formats.iter().any(|name| name == format.name()));
        let formats = if options.formats.is_empty() { [true, false, false] } else { chosen };
        hetero::write_dgl(output, &graphs, &labels, formats)?;
    } else if let Some((name, _)) = labels.first().filter(|_| !options.lossy) {
        let message = format!(
            "this format cannot hold the label {name:?}: use .bin, or allow the loss (--lossy)"
        );
        return Err(Error::invalid(message)).in_file(output);
    } else {
        hetero::write_graph(output, &graphs[0], options.lossy)?;
    }
    let total = |count: fn(graflow::core::hetero::Size) -> usize| {
        graphs.iter().map(|graph| count(graph.view().size())).sum::<usize>()
    };
    Ok(
        json!({"num_graphs": graphs.len(), "nodes": total(|size| size.nodes), "edges": total(|size| size.edges)}),
    )
}
