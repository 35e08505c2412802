//! `inspect`, `convert` and `draw` for trees.

use super::arrays::{Input, save, tensor};
use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::memory::DType;
use graflow::tree::{self, Data, Format, MAGIC, Tree};
use graflow::{Context, Result, text};
use serde_json::json;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Tree options")]
pub struct FileOptions {
    /// Replace each node's embedding from a .npz with ids [n] and values [n, width]
    #[arg(long, value_name = "TABLE")]
    embeddings: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
}

/// What to do with the data that a format cannot hold.
#[derive(clap::Args)]
pub struct Saving {
    /// Allow the loss of this data, where the output's format has no place for it
    #[arg(long, value_name = "DATA", value_delimiter = ',')]
    discard: Vec<Data>,
    /// Also write the embeddings as a .npz with ids and values, which a .pb needs beside it
    #[arg(long, value_name = "TABLE")]
    save_embeddings: Option<PathBuf>,
}

impl Saving {
    pub fn write(&self, path: &Path, tree: &Tree<'_>) -> Result {
        let Some(table) = &self.save_embeddings else {
            return tree::write(path, tree, &self.discard);
        };
        let discard = [&self.discard[..], &[Data::Embeddings]].concat();
        let ids = tensor(&[tree.nodes()], tree.ids())?;
        let values = tensor(&[tree.nodes(), tree.width()], tree.embeddings())?;
        save(table, [("ids", ids), ("values", values)])?;
        tree::write(path, tree, &discard)
    }
}

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let ours = match Format::of(request.input) {
        _ if request.head.starts_with(&MAGIC) => true,
        Some(Format::Text) => starts_as_a_tree(request),
        Some(Format::Header) | None => false,
        Some(Format::Image | Format::Protobuf) => true,
    };
    ours.then(|| run(request))
}

/// A tree starts with a count and perhaps a height, and a camera matrix with a longer line. In a .tsv
/// that may also be an edge, so the next line must have a node's four fields.
pub fn starts_as_a_tree(request: &Request<'_>) -> bool {
    let mut decoded = Vec::new();
    let _ = text::decode(&*request.head).read_to_end(&mut decoded);
    let text = String::from_utf8_lossy(&decoded);
    let mut lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let words: Vec<_> = lines.next().unwrap_or_default().split_whitespace().collect();
    let is_count = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    matches!(words[..], [count] | [count, _] if is_count(count))
        && (request.extension != "tsv"
            || lines.next().is_some_and(|row| row.split('\t').count() >= 4))
}

fn run(request: &Request<'_>) -> Result<Report> {
    let options = &request.options.tree;
    let mut owned = request.session.compute("reading", || tree::read(request.input))?;
    if let Some(path) = &options.embeddings {
        let mut table = Input::read(path, "values")?;
        let (ids, values) =
            (table.take("ids", DType::U64, 1)?, table.take("values", DType::F32, 2)?);
        let replaced =
            owned.replace_embeddings(ids.as_slice()?, values.as_slice()?, values.shape()[1]);
        replaced.in_file(path)?;
    }
    let tree = owned.view();
    let mut report = describe(&tree);
    match request.action {
        Action::Inspect => {}
        Action::Convert(output) => options.saving.write(output, &tree)?,
        Action::Draw(output) => report["nodes_drawn"] = tree::draw(output, &tree)?.into(),
    }
    Ok(report)
}

pub fn describe(tree: &Tree<'_>) -> Report {
    const LISTED_LAYERS: usize = 64;
    let layers = (0..tree.layers().min(LISTED_LAYERS)).map(|layer| tree.layer(layer).len());
    let held = Data::ALL.into_iter().filter(|data| data.is_in(tree));
    json!({
        "kind": "tree",
        "nodes": tree.nodes(),
        "leaves": tree.leaves(),
        "layers": tree.layers(),
        "nodes_by_layer": layers.collect::<Vec<_>>(),
        "branch": tree.branch(),
        "root_id": tree.id(0),
        "embedding_width": tree.width(),
        "holds": held.map(Data::name).collect::<Vec<_>>(),
        "image_bytes": tree.image_bytes(),
    })
}
