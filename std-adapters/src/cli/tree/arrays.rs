//! The numpy arrays that the tree commands take and give.

use graflow::core::memory::{DType, Element, Tensor};
use graflow::{Array, Context, Error, ErrorKind, Result, file, numpy};
use std::path::{Path, PathBuf};

/// The arrays of one file. Every error names the file and the array.
pub struct Input {
    path: PathBuf,
    pub arrays: Vec<(String, Array)>,
}

impl Input {
    /// Reads a `.npz` file, or a `.npy` file whose array is then called `name`.
    pub fn read(path: &Path, name: &str) -> Result<Self> {
        let arrays = match file::extension(path).as_str() {
            "npy" => vec![(name.into(), numpy::read_npy(path)?)],
            _ => numpy::read_npz(path)?,
        };
        Ok(Self { path: path.into(), arrays })
    }

    /// Takes an array that has `rank` axes, as `dtype`, if it is there.
    pub fn optional(&mut self, name: &str, dtype: DType, rank: usize) -> Result<Option<Array>> {
        let Some(at) = self.arrays.iter().position(|(other, _)| other == name) else {
            return Ok(None);
        };
        let array = self.arrays.remove(at).1;
        let found = array.shape().len();
        let array = graflow::core::error::ensure_len("number of axes", rank, found)
            .map_err(Error::from)
            .and_then(|()| array.convert(dtype));
        array.map(Some).within(format_args!("array \"{name}\"")).in_file(&self.path)
    }

    /// As [`optional`](Self::optional), for an array that must be there.
    pub fn take(&mut self, name: &str, dtype: DType, rank: usize) -> Result<Array> {
        self.optional(name, dtype, rank)?.map_or_else(|| self.absent(name), Ok)
    }

    /// The error for an array that is not there.
    pub fn absent<T>(&self, name: &str) -> Result<T> {
        let others: Vec<_> = self.arrays.iter().take(20).map(|(name, _)| name).collect();
        let message = format_args!("no array \"{name}\"; the unused ones are {others:?}");
        Err(Error::new(ErrorKind::NotFound, message)).in_file(&self.path)
    }
}

/// Writes named arrays, which only a `.npz` can hold.
pub fn save<const N: usize>(path: &Path, arrays: [(&str, Tensor<'_>); N]) -> Result {
    if file::extension(path) != "npz" {
        return Err(Error::invalid("the arrays are written as .npz: use that extension"))
            .in_file(path);
    }
    numpy::write_npz(path, arrays)
}

/// Views values for writing.
pub fn tensor<'a, T: Element>(shape: &[usize], values: &'a [T]) -> Result<Tensor<'a>> {
    Ok(Tensor::from_slice(shape, values)?)
}
