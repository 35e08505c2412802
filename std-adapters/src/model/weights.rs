//! Weights from the files that Python saves them in.

use super::Arrays;
use crate::{Array, Context, Error, Result, file, numpy};
use graflow_core::memory::DType;
use safetensors::{Dtype, SafeTensors};
use std::path::Path;

/// Reads the arrays of a `.safetensors` or `.npz` file, or of a torch `state_dict` under any other
/// extension. They keep their keys and dtypes.
///
/// ```
/// use graflow::{Array, model::read_weights, numpy};
///
/// let folder = tempfile::tempdir()?;
/// let (path, bias) = (folder.path().join("net.npz"), Array::from_slice(&[1], &[0.5f32])?);
/// numpy::write_npz(&path, [("fc.bias", bias.view())])?;
/// assert_eq!(read_weights(&path)?, [("fc.bias".to_string(), bias)]);
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn read_weights(path: impl AsRef<Path>) -> Result<Arrays> {
    match &*file::extension(&path) {
        "safetensors" => parse_safetensors(&file::read(&path)?).in_file(&path),
        "npz" => numpy::read_npz(path),
        _ => numpy::read_state_dict(path),
    }
}

fn parse_safetensors(bytes: &[u8]) -> Result<Arrays> {
    let mut tensors = SafeTensors::deserialize(bytes).map_err(Error::invalid)?.tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let convert = |(name, tensor): (String, safetensors::tensor::TensorView<'_>)| {
        let array = dtype(tensor.dtype())
            .and_then(|dtype| Array::new(dtype, tensor.shape(), tensor.data().into()));
        array.within(format_args!("array \"{name}\"")).map(|array| (name, array))
    };
    tensors.into_iter().map(convert).collect()
}

fn dtype(dtype: Dtype) -> Result<DType> {
    // The two sets of names differ only in case.
    let name = dtype.to_string();
    let found = DType::ALL.iter().find(|ours| ours.name().eq_ignore_ascii_case(&name));
    found.copied().ok_or_else(|| Error::unsupported(format_args!("dtype {name}")))
}
