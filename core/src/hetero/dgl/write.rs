//! Writing version 2 and the bare stream.

use super::wire::{self, HEADER, Sink};
use crate::error::{Result, ensure};
use crate::hetero::{Adjacency, Attributes, Direction, Feature, Graph, Relation};
use crate::memory::{DType, Shape};
use embedded_io::Write;

/// A graph and how to store it.
#[derive(Clone, Copy, Debug)]
pub struct Saved<'a> {
    /// The structure. To store CSR it needs the index of out-edges, and for CSC that of in-edges.
    pub graph: Graph<'a>,
    /// The names and features. If there are no names, types and relations are numbered.
    pub attributes: Attributes<'a>,
    /// `I32` or `I64`.
    pub id_type: DType,
    /// Whether to store COO, CSR and CSC.
    pub formats: [bool; 3],
}

impl<'a> Saved<'a> {
    /// DGL's defaults: COO, with 64-bit ids.
    pub const fn new(graph: Graph<'a>, attributes: Attributes<'a>) -> Self {
        Self { graph, attributes, id_type: DType::I64, formats: [true, false, false] }
    }

    fn write(&self, out: &mut Sink<'_>) -> Result {
        const MASK: u64 = 1 << 32;
        let (graph, [coo, csr, csc]) = (&self.graph, self.formats);
        let mask = u64::from(coo) | u64::from(csr) << 1 | u64::from(csc) << 2;
        ensure(mask != 0, "at least one format must be stored")?;
        self.attributes.check(graph)?;
        begin(graph, self.id_type, out)?;
        for (at, relation) in graph.relations().enumerate() {
            let relation = relation?;
            let shape = [relation.sources, relation.destinations];
            out.words(&[wire::UNIT, MASK | mask, MASK | 7])?;
            if coo {
                own_metagraph(&relation, out)?;
                out.words(&[wire::COO, shape[1] as u64, shape[0] as u64])?;
                out.ids(self.id_type, relation.src)?;
                out.ids(self.id_type, relation.dst)?;
                out.ids(DType::I64, &[])?;
                out.bytes(&[0, 0])?;
            }
            for (stored, direction, columns) in
                [(csr, Direction::Out, shape[1]), (csc, Direction::In, shape[0])]
            {
                if stored {
                    own_metagraph(&relation, out)?;
                    compressed(graph.adjacency(at, direction)?, columns, self.id_type, out)?;
                }
            }
        }
        out.count(graph.size().types)?;
        (0..graph.size().types).try_for_each(|at| out.count(graph.num_nodes(at)?))?;
        self.attributes.write_whole(graph, out)
    }
}

/// Writes a file that `dgl.load_graphs` reads. A [`Counter`](crate::io::Counter) gives its size.
pub fn write_file<'a>(
    graphs: impl Iterator<Item = Saved<'a>> + Clone,
    labels: impl Iterator<Item = Feature<'a>> + Clone,
    out: &mut impl Write,
) -> Result {
    let count = graphs.clone().count() as u64;
    ensure(count > 0, "a file needs at least one graph")?;
    let write_labels = |out: &mut Sink<'_>| Feature::write_list(labels.clone(), out);
    let first = HEADER as u64 + 8 + Sink::measure(write_labels)?;
    Sink::over(out, |out| {
        out.words(&[wire::FILE, 2, 2, count])?;
        (4..HEADER / 8).try_for_each(|_| out.words(&[0]))?;
        out.words(&[first])?;
        write_labels(out)?;
        graphs.clone().try_for_each(|graph| graph.write(out))?;
        out.words(&[8 + 8 * count, count])?;
        let mut offset = first;
        for graph in graphs {
            out.words(&[offset])?;
            offset += Sink::measure(|out| graph.write(out))?;
        }
        out.words(&[8 + 8 * count])
    })
}

/// Writes the bare stream, which holds only structure. The graph needs its index of out-edges,
/// and must have no nodes of a type that is in no relation, since the stream cannot count them.
pub fn write_stream(graph: &Graph<'_>, id_type: DType, out: &mut impl Write) -> Result {
    for node_type in 0..graph.size().types {
        let counted = graph.metagraph().any(|types| types.contains(&node_type));
        let rule = "a bare stream cannot hold nodes of a type that is in no relation";
        ensure(counted || graph.num_nodes(node_type)? == 0, rule)?;
    }
    Sink::over(out, |out| {
        begin(graph, id_type, out)?;
        for (at, relation) in graph.relations().enumerate() {
            let Relation { src_type, dst_type, sources, destinations, .. } = relation?;
            let types = if src_type == dst_type { 1 } else { 2 };
            out.words(&[wire::UNIT, types, sources as u64, destinations as u64])?;
            compressed(graph.adjacency(at, Direction::Out)?, destinations, id_type, out)?;
        }
        Ok(())
    })
}

/// All that comes before the first relation.
fn begin(graph: &Graph<'_>, id_type: DType, out: &mut Sink<'_>) -> Result {
    let size = graph.size();
    let fits = id_type == DType::I64 || (id_type == DType::I32 && size.edges <= i32::MAX as usize);
    ensure(fits, "ids must be int64, or int32 if they fit")?;
    out.words(&[wire::HETERO, wire::META, wire::CSR, size.types as u64, size.types as u64])?;
    // The metagraph is small enough to be grouped by repeated scans, which need no memory.
    let from =
        |node_type| graph.metagraph().enumerate().filter(move |(_, [src, _])| *src == node_type);
    out.array_header(DType::I64, &Shape::new(&[size.types + 1])?)?;
    let mut start = 0;
    for node_type in 0..=size.types {
        out.count(start)?;
        start += from(node_type).count();
    }
    for ids in [false, true] {
        out.array_header(DType::I64, &Shape::new(&[size.relations])?)?;
        for (id, [_, dst_type]) in (0..size.types).flat_map(from) {
            out.count(if ids { id } else { dst_type })?;
        }
    }
    out.bytes(&[0])?;
    out.count(size.relations)
}

/// The metagraph of one relation alone, which precedes each of its matrices.
fn own_metagraph(relation: &Relation<'_>, out: &mut Sink<'_>) -> Result {
    let (starts, neighbours): (&[u32], _) =
        if relation.src_type == relation.dst_type { (&[0, 1], &[0]) } else { (&[0, 1, 1], &[1]) };
    out.words(&[wire::META])?;
    compressed(Adjacency { starts, neighbours, edge_ids: &[0] }, starts.len() - 1, DType::I64, out)
}

fn compressed(matrix: Adjacency<'_>, columns: usize, id_type: DType, out: &mut Sink<'_>) -> Result {
    out.words(&[wire::CSR, columns as u64, matrix.nodes() as u64])?;
    let arrays = [matrix.starts, matrix.neighbours, matrix.edge_ids];
    arrays.into_iter().try_for_each(|ids| out.ids(id_type, ids))?;
    out.bytes(&[0])
}
