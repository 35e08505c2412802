//! Reading and writing a graph in whichever format a file has.

use super::{GraphFile, HeteroGraph, arrays, table, write_dgl};
use crate::{Context, Cpu, Error, Result, file, numpy};
use graflow_core::hetero::Direction;
use graflow_core::hetero::dgl::{self, File};
use std::io::Read;
use std::path::Path;

/// A kind of file that holds a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphFormat {
    /// `.bin` or `.dgl`: the file of `dgl.save_graphs`.
    Dgl,
    /// `.hgs`: the bare heterograph stream.
    Stream,
    /// `.npz`: named arrays.
    Arrays,
    /// `.csv` or `.tsv`: an edge on each line, with this separator.
    Table(u8),
}

impl GraphFormat {
    /// The format that an extension stands for.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        Ok(match file::extension(&path).as_str() {
            "bin" | "dgl" => Self::Dgl,
            "hgs" => Self::Stream,
            "npz" => Self::Arrays,
            "csv" => Self::Table(b','),
            "tsv" => Self::Table(b'\t'),
            _ => {
                Err(Error::unsupported("extension for a graph: use bin, dgl, hgs, npz, csv or tsv"))
                    .in_file(path)?
            }
        })
    }

    /// What of `graph` this format cannot hold, if anything.
    pub fn loses(self, graph: &HeteroGraph) -> Option<String> {
        match self {
            Self::Dgl | Self::Arrays => None,
            Self::Table(_) => table::loses(graph),
            Self::Stream => {
                let named = graph.triples() != [arrays::PLAIN];
                let feature = graph.attributes().all().next();
                feature
                    .map(|(_, feature)| format!("the feature {:?}", feature.name))
                    .or(named.then(|| "names".into()))
            }
        }
    }
}

/// Whether a file begins as a DGL file or a bare stream does.
pub fn is_graph_file(path: impl AsRef<Path>) -> bool {
    let mut head = [0; 8];
    // Reading from a pipe would take the bytes from whoever reads it next.
    path.as_ref().is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && File::recognises(&head)
}

/// Reads graph `index` of a file in any format. With no index, the file must hold just one.
pub fn read_graph(path: impl AsRef<Path>, index: Option<usize>) -> Result<HeteroGraph> {
    let path = path.as_ref();
    let graph = match GraphFormat::of(path).ok().filter(|_| !is_graph_file(path)) {
        Some(GraphFormat::Arrays) => arrays::from_arrays(&numpy::read_npz(path)?),
        Some(GraphFormat::Table(separator)) => {
            table::parse_table(&file::read_text(path)?, separator)
        }
        _ => {
            let mut file = GraphFile::open(path)?;
            if index.is_some() || file.count() == 1 {
                return file.graph(index.unwrap_or(0));
            }
            Err(Error::invalid(format_args!(
                "holds {} graphs: choose one by its index (--graph)",
                file.count()
            )))
        }
    };
    match index {
        Some(index @ 1..) => {
            Err(graflow_core::Error::out_of_range("graph", index, 1)).in_file(path)
        }
        _ => graph.in_file(path),
    }
}

/// Writes a graph in the format of the extension. What the format [`loses`](GraphFormat::loses) is
/// an error, unless `lossy`.
pub fn write_graph(path: impl AsRef<Path>, graph: &HeteroGraph, lossy: bool) -> Result {
    let format = GraphFormat::of(&path)?;
    if let Some(lost) = format.loses(graph).filter(|_| !lossy) {
        let message = format!(
            "this format cannot hold {lost}: use .bin or .npz, or allow the loss (--lossy)"
        );
        return Err(Error::invalid(message)).in_file(path);
    }
    match format {
        GraphFormat::Dgl => write_dgl(path, std::slice::from_ref(graph), &[], [true, false, false]),
        GraphFormat::Arrays => {
            let arrays = arrays::to_arrays(graph).in_file(&path)?;
            numpy::write_npz(path, arrays.iter().map(|(name, array)| (name.as_str(), array.view())))
        }
        GraphFormat::Table(separator) => {
            file::write_with(path, |out| table::write(graph, separator, out))
        }
        GraphFormat::Stream => {
            let indexed = graph.indexed(Cpu::detect(), Direction::Out)?;
            file::write_with(path, |out| Ok(dgl::write_stream(&indexed, graph.id_type, out)?))
        }
    }
}
