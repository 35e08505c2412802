//! `.npy`, `.npz` and pickle files.

use super::{archive, layout, pickle::Pickle};
use crate::{Array, Buffer, Context, Error, ErrorKind, Result, file};
use graflow_core::memory::Tensor;
use graflow_core::npy::{self, Header};
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, Write};
use std::path::Path;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// The longest header of format 1.0. numpy itself refuses one of over 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 10 + u16::MAX as u64;

/// Reads a `.npy` file.
pub fn read_npy(path: impl AsRef<Path>) -> Result<Array> {
    let file = File::open(&path).in_file(&path)?;
    decode(&file, file.metadata().in_file(&path)?.len()).in_file(&path)
}

/// Reads the bytes of a `.npy` file.
pub fn parse_npy(bytes: &[u8]) -> Result<Array> {
    decode(bytes, bytes.len() as u64)
}

/// Reads a `.npz` file, compressed or not: each array with its name, in the file's order.
pub fn read_npz(path: impl AsRef<Path>) -> Result<Vec<(String, Array)>> {
    decode_all(BufReader::new(File::open(&path).in_file(&path)?)).in_file(&path)
}

/// Reads the bytes of a `.npz` file.
pub fn parse_npz(bytes: &[u8]) -> Result<Vec<(String, Array)>> {
    decode_all(Cursor::new(bytes))
}

/// Reads every array in a pickle, without executing anything. An array's name is the keys and
/// positions that lead to it, joined by dots, or `arr_0` if it is the whole pickle.
pub fn read_pickle(path: impl AsRef<Path>) -> Result<Vec<(String, Array)>> {
    parse_pickle(&file::read(&path)?).in_file(&path)
}

/// Reads the bytes of a pickle, as [`read_pickle`] does.
pub fn parse_pickle(bytes: &[u8]) -> Result<Vec<(String, Array)>> {
    Pickle::arrays(bytes)
}

/// The array called `name`, or the only one.
pub fn choose(mut arrays: Vec<(String, Array)>, name: &str) -> Result<Array> {
    match arrays.iter().position(|entry| entry.0 == name || arrays.len() == 1) {
        Some(index) => Ok(arrays.swap_remove(index).1),
        None => {
            let names: Vec<_> = arrays.iter().take(20).map(|entry| &entry.0).collect();
            Err(Error::new(ErrorKind::NotFound, format_args!("no array {name:?} among {names:?}")))
        }
    }
}

/// Writes a `.npy` file.
pub fn write_npy(path: impl AsRef<Path>, tensor: Tensor<'_>) -> Result {
    file::write_with(path, |out| Ok(npy::write(out, tensor)?))
}

/// Writes an uncompressed `.npz` file, as `numpy.savez` does. The same arrays give the same bytes.
pub fn write_npz<'n, 't>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (&'n str, Tensor<'t>)>,
) -> Result {
    file::write_with(path, |out| {
        let mut zip = ZipWriter::new(out);
        for (name, tensor) in arrays {
            let options = SimpleFileOptions::DEFAULT
                .compression_method(CompressionMethod::Stored)
                .large_file(tensor.bytes().len() >= 1 << 31);
            let mut buffer = [0; npy::MAX_WRITTEN_HEADER];
            let header = npy::header(tensor, &mut buffer).within(format_args!("array {name:?}"))?;
            zip.start_file(format!("{name}.npy"), options)?;
            zip.write_all(header)?;
            zip.write_all(tensor.bytes())?;
        }
        zip.finish()?;
        Ok(())
    })
}

fn decode_all(source: impl Read + Seek) -> Result<Vec<(String, Array)>> {
    let (mut archive, _) = archive::open(source)?;
    let entries = 0..archive.len();
    let read = |index| {
        let entry = archive.by_index(index)?;
        let (name, length) = (entry.name()?, entry.size());
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_string();
        let array = decode(entry, length).within(format_args!("array {name:?}"))?;
        Ok::<_, Error>((name, array))
    };
    entries.map(read).collect()
}

/// Reads the header, and then the elements straight into their aligned buffer.
fn decode(mut source: impl Read, length: u64) -> Result<Array> {
    let mut front = Vec::new();
    source.by_ref().take(npy::PREFIX_BYTES as u64).read_to_end(&mut front)?;
    let header_bytes = Header::length(&front)? as u64;
    if header_bytes > MAX_HEADER_BYTES {
        return Err(Error::past_limit("the header", MAX_HEADER_BYTES, "bytes"));
    }
    let rest = header_bytes.min(length).saturating_sub(front.len() as u64);
    source.by_ref().take(rest).read_to_end(&mut front)?;
    let header = Header::parse(&front)?;
    header.check_length(length)?;
    let Header { dtype, shape, .. } = header;
    let mut bytes = Buffer::zeroed(length as usize - header.start)?;
    archive::read_rest(source, &mut bytes)?;
    if header.big_endian {
        layout::swap_bytes(dtype, &mut bytes);
    }
    if header.fortran_order {
        let strides = layout::strides(&shape, true);
        return layout::gather(dtype, &shape, &strides, &bytes);
    }
    Array::new(dtype, &shape, bytes)
}
