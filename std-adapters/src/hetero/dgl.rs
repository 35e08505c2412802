//! DGL's files on disk.

use super::HeteroGraph;
use crate::{Array, Buffer, Context, Error, Result, file};
use graflow_core::error::ensure;
use graflow_core::hetero::Feature;
use graflow_core::hetero::dgl::{self, Disk, File, Format, StoredGraph};
use graflow_core::memory::Access;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A graph of fewer bytes than this is read whole.
const LARGE: usize = 1 << 19;
/// The least that is read in looking for the next list of ids.
const STEP: usize = 1024;
/// Each look parses the graph from its start, so there are only so many.
const MOST_LOOKS: usize = 256;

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
                bytes: Buffer::sparse(len)?,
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
        self.span(index).and_then(|span| self.fetch(span)).in_file(&self.path)?;
        self.view(index).in_file(&self.path)
    }

    /// Reads and checks one graph.
    pub fn graph(&mut self, index: usize) -> Result<HeteroGraph> {
        let unread = self.skim(index).in_file(&self.path)?;
        let mut rest = Rest { file: self, unread, piece: Vec::new(), failure: None };
        let graph = self.view(index).and_then(|stored| HeteroGraph::load(&stored, Some(&mut rest)));
        rest.failure.map_or(graph, Err).in_file(&self.path)
    }

    /// Reads and checks every graph.
    pub fn graphs(&mut self) -> Result<Vec<HeteroGraph>> {
        self.fetch(0..self.bytes.len()).in_file(&self.path)?;
        self.front = self.bytes.len();
        (0..self.count).map(|index| self.graph(index)).collect()
    }

    fn span(&self, index: usize) -> Result<Range<usize>> {
        Ok(File::new(&self.bytes)?.graph_span(index)?)
    }

    fn view(&self, index: usize) -> Result<StoredGraph<'_>> {
        Ok(File::new(&self.bytes)?.graph(index)?)
    }

    /// Reads a graph but for its edge lists, and returns where those are. They are most of a file
    /// and twice as wide as what is kept of them, so they never need to be in memory whole.
    fn skim(&mut self, index: usize) -> Result<Vec<Range<usize>>> {
        let (span, mut unread) = (self.span(index)?, Vec::new());
        let (mut at, mut step) = (span.start.max(self.front), STEP);
        for _ in 0..if span.len() < LARGE { 0 } else { MOST_LOOKS } {
            if span.end.saturating_sub(at) <= step {
                break;
            }
            self.fetch(at..at + step)?;
            (at, step) = (at + step, step.saturating_mul(2));
            if let Some(ends) = File::new(&self.bytes)?.ends_at(index, at) {
                (at, step) = (ends.end, STEP);
                unread.push(ends);
            } else if step > LARGE {
                break;
            }
        }
        self.fetch(at..span.end)?;
        let is_listed = |relation: dgl::StoredRelation<'_>| {
            relation.matrices().all(|matrix| matrix.format != Format::Coo || matrix.is_edge_list())
        };
        if !unread.is_empty() && !self.view(index)?.relations().flatten().all(is_listed) {
            unread.drain(..).try_for_each(|span| self.fetch(span))?;
        }
        Ok(unread)
    }

    fn fetch(&mut self, span: Range<usize>) -> Result {
        let span = span.start.max(self.front)..span.end;
        if !span.is_empty() {
            self.bytes.expect_use(span.clone());
            read_at(&self.source, span.start, &mut self.bytes[span])?;
        }
        Ok(())
    }
}

fn read_at(mut source: &std::fs::File, start: usize, bytes: &mut [u8]) -> Result {
    source.seek(SeekFrom::Start(start as u64))?;
    Ok(source.read_exact(bytes)?)
}

/// What [`GraphFile::skim`] left on disk.
struct Rest<'a> {
    file: &'a GraphFile,
    unread: Vec<Range<usize>>,
    piece: Vec<u8>,
    /// The system's reason for a failed read, which core's error has no room for.
    failure: Option<Error>,
}

impl Disk for Rest<'_> {
    fn read(&mut self, span: Range<usize>) -> graflow_core::Result<&[u8]> {
        if !self.unread.iter().any(|unread| unread.contains(&span.start)) {
            return self.file.bytes.at(span);
        }
        self.piece.resize(self.piece.len().max(span.len()), 0);
        let piece = &mut self.piece[..span.len()];
        self.failure = read_at(&self.file.source, span.start, piece).err();
        ensure(self.failure.is_none(), "cannot read the edges").map(|()| &*piece)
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
