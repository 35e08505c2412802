//! The two id tables of a frame, from a pickle or from numpy's files.

use crate::numpy::pickle::{Held, Pickle, Unknown};
use crate::{Array, Context, Error, Result, numpy};
use graflow_core::flow::Adjacency;
use graflow_core::memory::DType;

/// The decoded tables. They stay in the file's bytes where those can be used as they are.
#[derive(Debug)]
pub struct AdjacencyFile<'a>(Tables<'a>);

#[derive(Debug)]
enum Tables<'a> {
    Stacked(Held<'a>),
    Pair([Held<'a>; 2]),
}

impl<'a> AdjacencyFile<'a> {
    /// The names of the tables, in the order of the pair.
    pub const NAMES: [&'static str; 2] = ["neigb_id", "value_id"];

    /// Decodes a pickled pair `(neigb_id, value_id)`, a `.npy` of shape (2, M, K), or a `.npz`
    /// with those two names. The bytes tell which it is.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let tables = if file.starts_with(graflow_core::npy::MAGIC) {
            let in_place = graflow_core::npy::view(file).map(Held::Borrowed);
            Tables::Stacked(in_place.or_else(|_| numpy::parse_npy(file).map(Held::Owned))?)
        } else if file.starts_with(b"PK") {
            let mut arrays = numpy::parse_npz(file)?;
            let [neighbours, anchors] = Self::NAMES.map(|name| {
                let index = arrays.iter().position(|entry| entry.0 == name);
                let index = index.ok_or_else(|| Error::invalid(format_args!("no array {name:?}")));
                index.map(|index| Held::Owned(arrays.swap_remove(index).1))
            });
            Tables::Pair([neighbours?, anchors?])
        } else {
            unpickle(file)?
        };
        let file = Self(tables);
        file.view()?;
        Ok(file)
    }

    /// The borrowed form that `graflow_core` takes.
    pub fn view(&self) -> Result<Adjacency<'_>> {
        Ok(match &self.0 {
            Tables::Stacked(both) => Adjacency::from_stacked(both.view()),
            Tables::Pair([neighbours, anchors]) => {
                Adjacency::new(neighbours.view(), anchors.view())
            }
        }?)
    }
}

/// Both tables as one `i32` array of shape (2, M, K), which is what a device loads. If one
/// has fewer columns than the other, -1 fills the rest.
pub fn stack_adjacency(adjacency: Adjacency<'_>) -> Result<Array> {
    let tables = adjacency.tables();
    let [rows, columns] = [0, 1].map(|axis| tables[0].shape()[axis].max(tables[1].shape()[axis]));
    if tables[0].shape()[0] != tables[1].shape()[0] {
        return Err(Error::invalid("neigb_id and value_id have different numbers of rows"));
    }
    let mut both = Array::zeroed(DType::I32, &[2, rows, columns])?;
    let out = both.as_mut_slice::<i32>()?;
    out.fill(-1);
    let mut out_rows = out.chunks_mut(columns.max(1));
    for (table, name) in tables.into_iter().zip(AdjacencyFile::NAMES) {
        let ids = Array::from(table).convert(DType::I32).within(name)?;
        let (ids, width) = (ids.as_slice::<i32>()?, table.shape()[1]);
        for (row, to) in out_rows.by_ref().take(rows).enumerate() {
            to[..width].copy_from_slice(&ids[row * width..][..width]);
        }
    }
    Ok(both)
}

fn unpickle(file: &[u8]) -> Result<Tables<'_>> {
    let pickle = Pickle::parse(file, Unknown::Refuse)?;
    if let Some(both) = pickle.array(pickle.root) {
        return both.map(Tables::Stacked);
    }
    let Some(&[neighbours, anchors]) = pickle.sequence(pickle.root) else {
        return Err(Error::invalid("the pickle is not a pair (neigb_id, value_id)"));
    };
    let table = |id, name| match pickle.array(id) {
        Some(table) => table.within(name),
        None => Err(Error::invalid("the items of the pair are not arrays")),
    };
    let [first, second] = AdjacencyFile::NAMES;
    Ok(Tables::Pair([table(neighbours, first)?, table(anchors, second)?]))
}
