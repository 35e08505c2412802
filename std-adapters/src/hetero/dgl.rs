//! DGL's files on disk.

use super::HeteroGraph;
use crate::{Array, Buffer, Context, Result, file};
use graflow_core::hetero::Feature;
use graflow_core::hetero::dgl::{self, File, StoredGraph};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A file of `dgl.save_graphs`, or a bare stream. Each graph stays on disk until it is asked for.
///
/// ```
/// let mut file = graflow::hetero::GraphFile::open("../tests/data/hetero/files/many_hetero.bin")?;
/// assert_eq!(file.graph(2)?.view().size().nodes, 24);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Debug)]
pub struct GraphFile {
    path: PathBuf,
    source: std::fs::File,
    /// As long as the file. The parts that were not read are zeros, which take no memory.
    bytes: Buffer,
    /// How much of the front was read.
    front: usize,
    version: dgl::Version,
    count: usize,
}

impl GraphFile {
    /// Reads the labels and the table of graphs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let open = || {
            let source = std::fs::File::open(&path)?;
            let len = usize::try_from(source.metadata()?.len()).unwrap_or(usize::MAX);
            let mut file = Self {
                path: path.as_ref().into(),
                source,
                bytes: Buffer::zeroed(len)?,
                front: 0,
                version: dgl::Version::Two,
                count: 0,
            };
            file.fetch(0..len.min(File::HEAD))?;
            let [front, back] = File::index_spans(&file.bytes, len);
            file.fetch(front.clone()).and_then(|()| file.fetch(back))?;
            file.front = front.end;
            let header = File::new(&file.bytes)?;
            (file.version, file.count) = (header.version(), header.graphs());
            Ok::<_, crate::Error>(file)
        };
        open().in_file(&path)
    }

    /// The layout.
    pub fn version(&self) -> dgl::Version {
        self.version
    }

    /// The number of graphs.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Copies the arrays saved beside the graphs.
    pub fn labels(&self) -> Result<Vec<(String, Array)>> {
        let labels = File::new(&self.bytes).in_file(&self.path)?.labels();
        Ok(labels.iter().map(|label| (label.name.into(), label.tensor.into())).collect())
    }

    /// Reads one graph, and views it as it is stored.
    pub fn stored(&mut self, index: usize) -> Result<StoredGraph<'_>> {
        let span =
            File::new(&self.bytes).and_then(|file| file.graph_span(index)).in_file(&self.path)?;
        self.fetch(span).in_file(&self.path)?;
        File::new(&self.bytes).and_then(|file| file.graph(index)).in_file(&self.path)
    }

    /// Reads and checks one graph.
    pub fn graph(&mut self, index: usize) -> Result<HeteroGraph> {
        HeteroGraph::from_stored(&self.stored(index)?).in_file(&self.path)
    }

    /// Reads and checks every graph.
    pub fn graphs(&mut self) -> Result<Vec<HeteroGraph>> {
        self.fetch(0..self.bytes.len()).in_file(&self.path)?;
        self.front = self.bytes.len();
        (0..self.count).map(|index| self.graph(index)).collect()
    }

    fn fetch(&mut self, span: Range<usize>) -> Result {
        let start = span.start.max(self.front);
        if start < span.end {
            self.source.seek(SeekFrom::Start(start as u64))?;
            self.source.read_exact(&mut self.bytes[start..span.end])?;
        }
        Ok(())
    }
}

/// Writes a file that `dgl.load_graphs` reads, storing the chosen ones of COO, CSR and CSC.
pub fn write_dgl(
    path: impl AsRef<Path>,
    graphs: &[HeteroGraph],
    labels: &[(String, Array)],
    formats: [bool; 3],
) -> Result {
    let saved = graphs.iter().map(|graph| graph.saved(formats)).collect::<Result<Vec<_>>>()?;
    let labels = labels.iter().map(|(name, array)| Feature { name, tensor: array.view() });
    file::write_with(path, |out| Ok(dgl::write_file(saved.iter().copied(), labels, out)?))
}
