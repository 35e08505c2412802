//! PyTorch's zip checkpoints: a pickle of tensors, and one entry for each storage.

use super::archive;
use super::layout;
use super::pickle::{Global, Id, Object, Pickle, Unknown, malformed};
use crate::{Array, Buffer, Context, Error, Result};
use graflow_core::memory::DType;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;
use zip::ZipArchive;

/// Where training scripts put the weights in a checkpoint.
const WEIGHT_KEYS: [&str; 3] = ["state_dict", "model_state_dict", "model"];

/// Reads the tensors that `torch.save` wrote, by name and in the file's order. The file holds a
/// state dict, or a dict with one under `state_dict`, `model_state_dict` or `model`.
///
/// Nothing in the file is executed, and whatever lies beside the weights is ignored.
pub fn read_state_dict(path: impl AsRef<Path>) -> Result<Vec<(String, Array)>> {
    decode(BufReader::new(File::open(&path).in_file(&path)?)).in_file(&path)
}

/// Reads the bytes of a checkpoint, as [`read_state_dict`] does.
pub fn parse_state_dict(bytes: &[u8]) -> Result<Vec<(String, Array)>> {
    decode(Cursor::new(bytes))
}

fn decode(source: impl Read + Seek) -> Result<Vec<(String, Array)>> {
    let (archive, budget) =
        archive::open(source).within("expected the zip format of PyTorch 1.6 or later")?;
    let names = archive.file_names().flatten();
    let folder = names.filter_map(|name| name.strip_suffix("data.pkl").map(String::from)).next();
    let folder = folder.ok_or_else(|| Error::invalid("not a PyTorch file: it has no data.pkl"))?;
    let mut entries = Entries { archive, folder, storages: HashMap::new(), big_endian: false };
    entries.big_endian = entries.read("byteorder").is_ok_and(|order| *order == *b"big");

    let file = entries.read("data.pkl")?;
    let pickle = Pickle::parse(&file, Unknown::Tolerate).within("data.pkl")?;
    let unknown = || {
        let name = pickle.unknown.as_deref().unwrap_or("object");
        Error::unsupported(format_args!("{name}: save `model.state_dict()`, of dense tensors"))
    };
    let mut tensors = Vec::new();
    let call = |id| match pickle.call(id) {
        Some((Global::Parameter, &[data, ..])) => pickle.call(data),
        other => other,
    };
    let bytes = |id| {
        let (Global::Tensor, &[storage, _, shape, ..]) = call(id)? else { return None };
        let count = pickle.shape(shape).ok()?.elements().ok()?;
        Some(count.saturating_mul(self::storage(&pickle, storage)?.0.size()))
    };
    pickle.walk(
        weights(&pickle),
        budget,
        |id| bytes(id).unwrap_or(0),
        |id, name| {
            let tensor = match call(id) {
                Some((Global::Tensor, arguments)) => entries.tensor(&pickle, arguments),
                Some((Global::Unknown, _)) => Err(unknown()),
                _ => return Ok(()),
            };
            let tensor =
                if name.is_empty() { tensor } else { tensor.within(format_args!("{name:?}")) };
            tensors.push((name.to_string(), tensor?));
            Ok(())
        },
    )?;
    Ok(tensors)
}

/// The state dict: the root, or what it nests under a usual key, such as `model.state_dict`.
fn weights(pickle: &Pickle<'_>) -> Id {
    let inside = |id: Id| {
        let items = pickle.dict(id)?;
        let nests = |wanted, [key, value]: [Id; 2]| {
            (pickle.name(key) == Some(wanted) && pickle.dict(value).is_some()).then_some(value)
        };
        WEIGHT_KEYS.iter().find_map(|&wanted| items.iter().find_map(|&item| nests(wanted, item)))
    };
    (0..2).fold(pickle.root, |id, _| inside(id).unwrap_or(id))
}

struct Entries<R> {
    archive: ZipArchive<R>,
    folder: String,
    /// Many tensors may view one storage.
    storages: HashMap<String, Buffer>,
    big_endian: bool,
}

impl<R: Read + Seek> Entries<R> {
    fn read(&mut self, name: &str) -> Result<Buffer> {
        let entry = self.archive.by_name(&format!("{}{name}", self.folder)).within(name)?;
        let mut bytes = Buffer::zeroed(entry.size().try_into().unwrap_or(usize::MAX))?;
        archive::read_rest(entry, &mut bytes).within(name)?;
        Ok(bytes)
    }

    fn tensor(&mut self, pickle: &Pickle<'_>, arguments: &[Id]) -> Result<Array> {
        let &[storage, offset, shape, strides, ..] = arguments else {
            return Err(malformed("tensor"));
        };
        let (dtype, key) = self::storage(pickle, storage).ok_or_else(|| malformed("storage"))?;
        let (shape, strides) = (pickle.shape(shape)?, pickle.shape(strides)?);
        if !self.storages.contains_key(key) {
            let mut bytes = self.read(&format!("data/{key}"))?;
            if self.big_endian {
                layout::swap_bytes(dtype, &mut bytes);
            }
            self.storages.insert(key.to_string(), bytes);
        }
        let start = pickle.length(offset)?.saturating_mul(dtype.size());
        layout::gather(dtype, &shape, &strides, self.storages[key].get(start..).unwrap_or_default())
    }
}

/// The type and the entry of `('storage', type, key, device, length)`. The device does not matter.
fn storage<'p>(pickle: &'p Pickle<'_>, id: Id) -> Option<(DType, &'p str)> {
    let Object::Persistent(reference) = *pickle.get(id) else { return None };
    let &[_, class, key, ..] = pickle.sequence(reference)? else { return None };
    let Object::Global(Global::Storage(dtype)) = *pickle.get(class) else { return None };
    Some((dtype, pickle.name(key)?))
}
