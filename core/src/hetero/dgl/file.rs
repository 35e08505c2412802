//! The container around the graphs.

use super::StoredGraph;
use super::matrix::ENDS;
use super::wire::{self, HEADER};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::hetero::Features;
use crate::memory::{Cursor, LeSlice};
use core::ops::Range;

/// The layout of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// One graph with no header, names, features or node counts, as DGL's development branch
    /// wrote it in March 2020. A type in no relation has no nodes.
    Stream = 0,
    /// DGL 0.4: one node type and one relation.
    One = 1,
    /// DGL 0.5 and later.
    Two = 2,
}

/// The parts of a file that a host has not read. See [`File::ends_at`].
pub trait Disk {
    /// These bytes of the file.
    fn read(&mut self, span: Range<usize>) -> Result<&[u8]>;
}

/// A view of a file at any address. Opening it reads only the labels and the table of graphs.
///
/// ```
/// use graflow_core::hetero::dgl::{File, Saved, write_file};
/// use graflow_core::hetero::{Attributes, Columns, Graph};
///
/// let (node_starts, edge_starts) = (&[0, 3], &[0, 2]);
/// let (src, dst) = (&[0, 1], &[1, 2]);
/// let path = Graph::new(Columns { node_starts, src_types: &[0], dst_types: &[0], edge_starts, src, dst })?;
/// let mut bytes = [0; 6000];
/// let mut rest = &mut bytes[..];
/// write_file([Saved::new(path, Attributes::NONE)].into_iter(), [].into_iter(), &mut rest)?;
/// let len = 6000 - rest.len();
///
/// let stored = File::new(&bytes[..len])?.graph(0)?;
/// let mut memory = vec![0; stored.load_bytes()];
/// assert_eq!(stored.load(&mut memory)?.columns(), path.columns());
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    bytes: &'a [u8],
    version: Version,
    labels: Features<'a>,
    /// At the list of each graph's offset.
    table: Cursor<'a>,
    graphs: usize,
    /// The bytes that the graphs may take.
    body: [usize; 2],
}

impl<'a> File<'a> {
    /// The bytes at the front of a file that [`index_spans`](Self::index_spans) reads.
    pub const HEAD: usize = HEADER + 24;

    /// Whether a file begins with one of the magic numbers.
    pub fn recognises(head: &[u8]) -> bool {
        matches!(LeSlice::<u64>::new(head).get(0), Some(wire::FILE | wire::HETERO))
    }

    /// The parts of a file of `len` bytes that [`new`](Self::new) reads, so that a host can leave
    /// the rest on disk.
    pub fn index_spans(head: &[u8], len: usize) -> [Range<usize>; 2] {
        let word = |at: usize| {
            let word = LeSlice::<u64>::new(head).get(at / 8).and_then(|word| word.try_into().ok());
            word.unwrap_or(usize::MAX)
        };
        let header = LeSlice::<u64>::new(head).get(0) == Some(wire::FILE);
        let (first, table) = match word(8) {
            1 if header => (word(HEADER + 16), 0),
            2 if header => (word(HEADER), word(24).saturating_add(3).saturating_mul(8)),
            _ => (len, 0),
        };
        [0..first.max(Self::HEAD).min(len), len.saturating_sub(table)..len]
    }

    /// Opens a file of either version, or a bare stream.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(bytes);
        let (version, labels, body) = (Version::Stream, Features::NONE, [0, bytes.len()]);
        let mut file = Self { bytes, version, labels, table: cursor, graphs: 1, body };
        if LeSlice::<u64>::new(bytes).get(0) == Some(wire::HETERO) {
            return Ok(file);
        }
        wire::magic(&mut cursor, "magic number of a DGL graph file", wire::FILE)?;
        file.version = match cursor.read::<u64>("version")? {
            1 => Version::One,
            2 => Version::Two,
            _ => return Err(Error::unsupported("version of a DGL graph file").at(Place::Byte(8))),
        };
        wire::exactly(&mut cursor, "kind of graph", file.version as usize)?;
        let mut count = cursor;
        // DGL leaves whatever its memory held in the rest of the header.
        cursor.bytes("header", HEADER as u64 - 24)?;
        if file.version == Version::One {
            file.graphs = wire::count(&mut cursor, "number of graphs")?;
            for (at, what) in
                ["graph offsets", "node counts", "edge counts"].into_iter().enumerate()
            {
                wire::exactly(&mut cursor, what, file.graphs)?;
                file.table = if at == 0 { cursor } else { file.table };
                cursor.values::<u64>(what, file.graphs as u64)?;
            }
            file.labels = Features::parse(&mut cursor)?;
        } else {
            file.graphs = wire::count(&mut count, "number of graphs")?;
            cursor.read::<u64>("offset of the first graph")?;
            file.labels = Features::parse(&mut cursor)?;
            let (table, rest) = (file.graphs as u64 * 8 + 24, cursor.rest().len());
            let short = Error::truncated("table of graphs", table, rest).at(cursor.place());
            let mut tail = cursor;
            tail.bytes("graphs", (rest as u64).checked_sub(table).ok_or(short)?)?;
            file.body[1] = tail.offset();
            let size = "size of the closing table of graphs (is the file cut short?)";
            wire::exactly(&mut tail, size, table as usize - 16)?;
            wire::exactly(&mut tail, "graphs in the table", file.graphs)?;
            file.table = tail;
            tail.values::<u64>("graph offsets", file.graphs as u64)?;
            wire::exactly(&mut tail, size, table as usize - 16)?;
        }
        file.body[0] = cursor.offset();
        Ok(file)
    }

    /// The layout.
    pub const fn version(&self) -> Version {
        self.version
    }

    /// The number of graphs.
    pub const fn graphs(&self) -> usize {
        self.graphs
    }

    /// The arrays saved beside the graphs.
    pub const fn labels(&self) -> Features<'a> {
        self.labels
    }

    /// The part of the file that [`graph`](Self::graph) reads.
    pub fn graph_span(&self, index: usize) -> Result<Range<usize>> {
        let [first, last] = self.body;
        if index >= self.graphs {
            return Err(Error::out_of_range("graph", index, self.graphs));
        }
        if self.version == Version::Stream {
            return Ok(first..last);
        }
        let mut table = self.table;
        table.values::<u64>("graph offsets", index as u64)?;
        let (place, start) = (table.place(), table.read::<u64>("graph offset")?);
        let end = if index + 1 < self.graphs { table.read("graph offset")? } else { last as u64 };
        if first as u64 <= start && start <= end && end <= last as u64 {
            return Ok(start as usize..end as usize);
        }
        Err(Error::invalid("graph offsets must ascend and stay within the file").at(place))
    }

    /// The sources or destinations of a COO matrix, if those are what a graph has at `offset`. It
    /// reads no byte from there on, nor any of such an array, so a host can step over them and
    /// leave them on a [`Disk`].
    pub fn ends_at(&self, index: usize, offset: usize) -> Option<Range<usize>> {
        let span = self.graph_span(index).ok()?;
        let cut = self.parse(span.start..offset).err()?;
        let (ErrorKind::Truncated, Place::Byte(start)) = (cut.kind, cut.place) else { return None };
        let end = start.checked_add(cut.needed.try_into().ok()?)?;
        (ENDS.contains(&cut.what) && end <= span.end).then_some(start..end)
    }

    /// Opens one graph, without touching the others.
    pub fn graph(&self, index: usize) -> Result<StoredGraph<'a>> {
        let (graph, rest) = self.parse(self.graph_span(index)?)?;
        if index + 1 == self.graphs {
            rest.finish("graphs")?;
        }
        Ok(graph)
    }

    #[inline(always)]
    fn parse(&self, span: Range<usize>) -> Result<(StoredGraph<'a>, Cursor<'a>)> {
        let mut cursor = Cursor::new(self.bytes.get(..span.end).unwrap_or_default());
        cursor.bytes("graph offset", span.start as u64)?;
        Ok((StoredGraph::parse(&mut cursor, self.version)?, cursor))
    }
}
