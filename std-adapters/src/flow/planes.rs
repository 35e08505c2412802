//! Depth maps, masks and other arrays, in whichever format holds them.

use super::{read_png, write_png};
use crate::{Array, Context, Error, Result, file, numpy};
use graflow_core::memory::{DType, Tensor};
use std::path::Path;

const FORMATS: &str = "format for depth or a mask; use .png, .npy or .npz";

/// Reads every array of a `.npy`, a `.npz`, a pickle, a PyTorch checkpoint or a PNG, by extension.
/// An array that has no name is called `arr_0`.
pub fn read_arrays(path: impl AsRef<Path>) -> Result<Vec<(String, Array)>> {
    let alone = |array| vec![("arr_0".into(), array)];
    match file::extension(&path).as_str() {
        "png" => read_png(path).map(alone),
        "npy" => numpy::read_npy(path).map(alone),
        "npz" => numpy::read_npz(path),
        "pkl" | "pickle" => numpy::read_pickle(path),
        "pt" | "pth" | "ckpt" => numpy::read_state_dict(path),
        _ => Err(Error::unsupported("format; use .png, .npy, .npz, .pkl or .pt")).in_file(path),
    }
}

/// Reads depth from a 16-bit grey PNG or an integer array: `u16` millimetres of shape (H, W), with
/// 0 where there is none.
pub fn read_depth(path: impl AsRef<Path>) -> Result<Array> {
    millimetres(read(path.as_ref(), "depth")?).in_file(&path)
}

/// Reads a mask from any PNG or array: `bool` of shape (H, W), true where the file is not zero.
/// A coloured pixel is true unless it is black or wholly transparent.
pub fn read_mask(path: impl AsRef<Path>) -> Result<Array> {
    let array = read(path.as_ref(), "mask")?;
    let colored = file::extension(&path) == "png" && array.shape().len() == 3;
    (if colored { Ok(array) } else { one_plane(array) }).and_then(non_zero).in_file(&path)
}

/// Writes `u16` millimetres of shape (H, W) as `.png`, `.npy` or `.npz`.
pub fn write_depth(path: impl AsRef<Path>, depth: Tensor<'_>) -> Result {
    write(path.as_ref(), "depth", millimetres(depth.into()).in_file(&path)?.view())
}

/// Writes a mask of shape (H, W): as `bool` to `.npy` or `.npz`, or as 0 and 255 to `.png`.
pub fn write_mask(path: impl AsRef<Path>, mask: Tensor<'_>) -> Result {
    let mut mask = one_plane(mask.into()).and_then(non_zero).in_file(&path)?;
    if file::extension(&path) == "png" {
        mask = mask.convert(DType::U8)?;
        mask.as_mut_slice::<u8>()?.iter_mut().for_each(|level| *level *= 255);
    }
    write(path.as_ref(), "mask", mask.view())
}

fn read(path: &Path, name: &str) -> Result<Array> {
    numpy::choose(read_arrays(path)?, name).in_file(path)
}

fn write(path: &Path, name: &str, plane: Tensor<'_>) -> Result {
    match file::extension(path).as_str() {
        "png" => write_png(path, plane),
        "npy" => numpy::write_npy(path, plane),
        "npz" => numpy::write_npz(path, [(name, plane)]),
        _ => Err(Error::unsupported(FORMATS)).in_file(path),
    }
}

fn millimetres(depth: Array) -> Result<Array> {
    let dtype = depth.dtype();
    // Eight bits are a picture of depth, and floats could be in any unit.
    if dtype.size() == 1 || dtype.is_float() {
        let message = format_args!("depth must be millimetres in 16-bit integers, not {dtype}");
        return Err(Error::invalid(message));
    }
    one_plane(depth)?.convert(DType::U16)
}

fn one_plane(array: Array) -> Result<Array> {
    match **array.shape() {
        [height, width] | [1, height, width] | [height, width, 1] => {
            array.reshape(&[height, width])
        }
        ref shape => Err(Error::invalid(format_args!("expected shape (H, W), found {shape:?}"))),
    }
}

/// Takes shape (H, W), or a picture's (H, W, C).
fn non_zero(array: Array) -> Result<Array> {
    let shape = *array.shape();
    let mut mask = Array::zeroed(DType::Bool, &shape[..2])?;
    let out = mask.as_mut_slice::<u8>()?;
    if shape.len() == 2 && array.dtype().size() == 1 {
        out.iter_mut().zip(array.view().bytes()).for_each(|(to, &from)| *to = (from != 0).into());
        return Ok(mask);
    }
    let levels = array.convert(DType::F32)?;
    let pixels = levels.as_slice::<f32>()?.chunks_exact(shape.get(2).copied().unwrap_or(1));
    for (to, pixel) in out.iter_mut().zip(pixels) {
        let (colors, alpha) = pixel.split_at(if pixel.len() < 3 { 1 } else { 3 });
        *to = (colors.iter().any(|&level| level != 0.0) && alpha != [0.0]).into();
    }
    Ok(mask)
}
