//! One frame of inputs, from the files that hold it.

use graflow::model::Arrays;
use graflow::{Context, Error, Result, file, hetero, numpy};
use std::path::Path;

/// How to read the files that are more than arrays.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    cloud: crate::sparse::FileOptions,
    /// Use this graph of a DGL file that holds several, counting from 0
    #[arg(long, value_name = "INDEX")]
    graph: Option<usize>,
}

/// What one file holds for a model whose inputs have these names.
pub fn read(path: &Path, options: &Options, names: &[String]) -> Result<Arrays> {
    match (&*file::extension(path), names) {
        (kind, _)
            if ["csv", "tsv", "dgl", "hgs"].contains(&kind) || hetero::is_graph_file(path) =>
        {
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            hetero::model_inputs(path, options.graph, &names)
        }
        ("bin" | "ply", _) => graflow::sparse::model_inputs(path, options.cloud.columns),
        ("npy", [only]) => Ok(vec![(only.clone(), numpy::read_npy(path)?)]),
        _ => read_arrays(path),
    }
}

/// The arrays of a file that holds nothing else.
pub fn read_arrays(path: &Path) -> Result<Arrays> {
    match &*file::extension(path) {
        "npz" => numpy::read_npz(path),
        "npy" => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            Ok(vec![(name.into(), numpy::read_npy(path)?)])
        }
        "safetensors" | "pt" | "pth" => graflow::model::read_weights(path),
        _ => Err(Error::unsupported("kind of input file")).in_file(path),
    }
}
