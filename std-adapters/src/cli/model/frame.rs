//! One frame of inputs, from the files that hold it.

use graflow::model::Arrays;
use graflow::{Context, Error, Result, file, numpy};
use std::path::Path;

/// The arrays of one file, by the names that a model's inputs must have.
pub fn read(path: &Path, cloud: &crate::sparse::FileOptions) -> Result<Arrays> {
    match &*file::extension(path) {
        "npz" => numpy::read_npz(path),
        "npy" => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            Ok(vec![(name.into(), numpy::read_npy(path)?)])
        }
        "safetensors" | "pt" | "pth" => graflow::model::read_weights(path),
        "bin" | "ply" => graflow::sparse::model_inputs(path, cloud.columns),
        _ => Err(Error::unsupported("kind of input file")).in_file(path),
    }
}
