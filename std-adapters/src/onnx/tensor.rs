//! ONNX's element types, and its tensors in each of the ways that they are stored.

use super::proto;
use crate::{Array, Buffer, Context, Error, Result};
use graflow_core::memory::{DType, Shape};
use prost::Message;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

/// ONNX's names for its element types, in the order of their numbers.
const NAMES: &str = "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 \
    double uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 \
    float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0";

/// The dtype with ONNX's number `code`.
pub(super) fn dtype(code: i64) -> Result<DType> {
    Ok(match code {
        1 => DType::F32,
        2 => DType::U8,
        3 => DType::I8,
        4 => DType::U16,
        5 => DType::I16,
        6 => DType::I32,
        7 => DType::I64,
        9 => DType::Bool,
        12 => DType::U32,
        _ => {
            let name = usize::try_from(code).ok().and_then(|code| NAMES.split(' ').nth(code));
            let name = name.map_or_else(|| code.to_string(), str::to_owned);
            return Err(super::refuse(format_args!("dtype {name}")));
        }
    })
}

/// Decodes a serialised `TensorProto`, such as the `.pb` files that come with ONNX test models.
///
/// ```
/// // The shape [2], the dtype uint8, and two raw bytes.
/// let array = graflow::onnx::decode_tensor(b"\x08\x02\x10\x02\x4a\x02\x07\x09")?;
/// assert_eq!(array.as_slice::<u8>()?, [7, 9]);
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn decode_tensor(bytes: &[u8]) -> Result<Array> {
    read(&proto::Tensor::decode(bytes).map_err(Error::invalid)?, None)
}

/// The values of `tensor`. `folder` is where its external data may be.
pub(super) fn read(tensor: &proto::Tensor, folder: Option<&Path>) -> Result<Array> {
    let dtype = dtype(tensor.data_type.into())?;
    let lengths: Result<Vec<_>, _> = tensor.dims.iter().map(|&n| usize::try_from(n)).collect();
    let shape = Shape::new(&lengths.map_err(|_| Error::invalid("a length is negative"))?)?;
    if tensor.data_location == 1 {
        let bytes = shape.elements()?.saturating_mul(dtype.size());
        return Array::new(dtype, &shape, external(tensor, folder, bytes)?);
    }
    match (&tensor.raw_data, dtype) {
        (Some(raw), _) => Array::new(dtype, &shape, raw[..].into()),
        (_, DType::F32) => Array::from_slice(&shape, &tensor.float_data),
        (_, DType::I64) => Array::from_slice(&shape, &tensor.int64_data),
        (_, DType::U32) => Array::from_slice(&shape, &tensor.uint64_data)?.convert(dtype),
        _ => Array::from_slice(&shape, &tensor.int32_data)?.convert(dtype),
    }
}

fn external(tensor: &proto::Tensor, folder: Option<&Path>, bytes: usize) -> Result<Buffer> {
    let entry = |key: &str| tensor.external_data.iter().rfind(|entry| entry.key == key);
    let number = |key: &str, default: u64| {
        let parsed = entry(key).map_or(Ok(default), |entry| entry.value.parse());
        parsed.map_err(Error::invalid).within(format_args!("{key} of the external data"))
    };
    let location = &entry("location").ok_or(Error::invalid("external data names no file"))?.value;
    let folder = folder.ok_or(Error::invalid("external data needs the model to be a file"))?;
    let (offset, length) = (number("offset", 0)?, number("length", bytes as u64)?);
    let read = || {
        let mut file = open_inside(folder, Path::new(location))?;
        let size = file.metadata()?.len();
        if length != bytes as u64 || offset.saturating_add(length) > size {
            return Err(Error::invalid(format_args!(
                "the shape needs {bytes} bytes, and the model names {length} at byte {offset} of {size}"
            )));
        }
        let mut buffer = Buffer::zeroed(bytes)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut buffer)?;
        Ok(buffer)
    };
    read().within(format_args!("external data in {location}"))
}

/// Opens a file that lies in `folder` or below it, once every link has been followed.
fn open_inside(folder: &Path, location: &Path) -> Result<File> {
    let outside = || Error::invalid("it must be a file in the model's own folder");
    if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let path = folder.join(location).canonicalize()?;
    if !path.starts_with(folder.canonicalize()?) || !path.is_file() {
        return Err(outside());
    }
    Ok(File::open(path)?)
}
