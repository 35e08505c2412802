//! UNFaceFlow's `graph.bin`: edges, node ids and intrinsics.

use super::ids::Ids;
use super::{Intrinsics, NodeId};
use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};
use crate::index::heap_sort;
use crate::io;
use crate::memory::{Cursor, Element, LeSlice};
use bytemuck::{must_cast_slice, must_cast_slice_mut};
use embedded_io::{Read, Write};

/// A `graph.bin` file, viewed in place.
#[derive(Clone, Copy, Debug)]
pub struct GraphFile<'a> {
    /// The two ends of each edge in turn. They index the nodes in ascending order of id.
    pub ends: LeSlice<'a, u32>,
    /// Each node's position among the masked pixels, in the file's order.
    pub nodes: LeSlice<'a, u32>,
    /// The camera.
    pub intrinsics: Intrinsics,
}

impl<'a> GraphFile<'a> {
    /// Checks the file's structure and length.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(file);
        let edges = edge_count(cursor.read("edge bytes")?)?;
        let ends = cursor.values("edges", 2 * edges as u64)?;
        let nodes = node_count(cursor.read("node bytes")?)?;
        let nodes = cursor.values("nodes", nodes as u64)?;
        let camera = cursor.values("intrinsics", 4)?;
        cursor.finish("graph file")?;
        let camera = core::array::from_fn(|index| camera.get(index).unwrap_or_default());
        Ok(Self { ends, nodes, intrinsics: Intrinsics::from_array(camera) })
    }
}

/// Writes a `graph.bin` file. Edge ends index the nodes in ascending order of id, and UNFaceFlow's
/// solver expects each edge in both directions.
pub fn write_graph(
    sink: &mut impl Write,
    edges: &[[u32; 2]],
    nodes: &[u32],
    intrinsics: Intrinsics,
) -> Result {
    for (what, words) in [("edge bytes", edges.as_flattened()), ("node bytes", nodes)] {
        io::write_values(sink, what, &[narrow::<u32, _>(what, size_of_val(words))?])?;
        io::write_values(sink, "graph file", words)?;
    }
    io::write_values(sink, "intrinsics", &intrinsics.to_array())
}

/// A graph in buffers of fixed capacity, in the layout that UNFaceFlow's solver takes. Padding is
/// 0, which is also an id, so each mask is 1 for the live entries at the front and then 0.
///
/// ```
/// use graflow_core::flow::{Intrinsics, PaddedGraph, write_graph};
///
/// let mut file = [0; 40];
/// write_graph(&mut &mut file[..], &[[0, 1]], &[90, 7], Intrinsics::default())?;
/// let (mut edges, mut nodes, mut masks) = ([0i16; 2 * 2], [0; 3], ([0; 2], [0; 3]));
/// let mut graph = PaddedGraph::new(&mut edges, &mut masks.0, &mut nodes, &mut masks.1)?;
/// graph.load(&file)?;
/// assert_eq!((edges, nodes, masks.1), ([0, 0, 1, 0], [7, 90, 0], [1, 1, 0]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct PaddedGraph<'a, I = i16> {
    /// Every edge's first end, padded, and then every second end, in the file's order.
    pub edges: &'a mut [I],
    /// Which edges are live.
    pub edges_mask: &'a mut [u8],
    /// The node ids in ascending order, with any duplicates.
    pub nodes: &'a mut [i32],
    /// Which nodes are live.
    pub nodes_mask: &'a mut [u8],
    /// How many edges are live.
    pub edge_count: usize,
    /// How many nodes are live.
    pub node_count: usize,
    /// The camera.
    pub intrinsics: Intrinsics,
}

impl<'a, I: NodeId> PaddedGraph<'a, I> {
    /// Takes the buffers. The masks' lengths are the capacities, and `edges` is twice its mask's.
    pub fn new(
        edges: &'a mut [I],
        edges_mask: &'a mut [u8],
        nodes: &'a mut [i32],
        nodes_mask: &'a mut [u8],
    ) -> Result<Self> {
        ensure_len("length of the edge buffer", 2 * edges_mask.len(), edges.len())?;
        ensure_len("length of the node buffer", nodes_mask.len(), nodes.len())?;
        Ok(Self::empty(edges, edges_mask, nodes, nodes_mask))
    }
}

impl<'a, I: Element> PaddedGraph<'a, I> {
    pub(super) fn empty(
        edges: &'a mut [I],
        edges_mask: &'a mut [u8],
        nodes: &'a mut [i32],
        nodes_mask: &'a mut [u8],
    ) -> Self {
        let intrinsics = Intrinsics::default();
        Self { edges, edges_mask, nodes, nodes_mask, edge_count: 0, node_count: 0, intrinsics }
    }

    /// Fills the buffers from a whole file. After an error their contents are void.
    pub fn load(&mut self, file: &[u8]) -> Result {
        // Only a slice's length can tell a damaged count from one above the capacity.
        GraphFile::parse(file)?;
        let mut words = LeSlice::new(file).iter();
        self.fill(|_| Ok(words.next().unwrap_or(u32::MAX)))
    }

    /// As [`load`](Self::load), from a stream that ends with the file.
    pub fn read(&mut self, source: &mut impl Read) -> Result {
        self.fill(|what| io::read(source, what))?;
        let ended = source.read(&mut [0]).map_err(|_| Error::io("graph file"))? == 0;
        ensure(ended, "the graph file has trailing bytes")
    }

    /// Fails unless every edge end is a node and every node is one of the masked pixels.
    pub fn validate(&self, masked_pixels: usize) -> Result {
        let capacity = self.edges_mask.len();
        let edges = Ids { bytes: must_cast_slice(self.edges), width: self.id_bytes() };
        for end in 0..2 * self.edge_count.min(capacity) {
            let id = edges.get(end % 2 * capacity + end / 2).unwrap_or(-1);
            check_id("edge end >= node count", id, self.node_count, Place::Edge(end / 2))?;
        }
        self.nodes.iter().take(self.node_count).enumerate().try_for_each(|(node, &id)| {
            check_id("node id >= masked pixel count", id, masked_pixels, Place::Node(node))
        })
    }

    /// Takes the file's words from `next`, which is told what each is.
    fn fill(&mut self, mut next: impl FnMut(&'static str) -> Result<u32>) -> Result {
        (self.edge_count, self.node_count) = (0, 0);
        let (edges, width) = (edge_count(next("edge bytes")?)?, self.id_bytes());
        mark_live("edges", self.edges_mask, edges)?;
        let mut ends = Ids { bytes: must_cast_slice_mut(self.edges), width };
        ends.bytes.fill(0);
        for end in 0..2 * edges {
            let (id, place) = (next("edge end")?.into(), Place::Edge(end / 2));
            let stored = ends.set(end % 2 * self.edges_mask.len() + end / 2, id);
            stored.ok_or_else(|| ends.too_large("edge end", id, place))?;
        }

        let nodes = node_count(next("node bytes")?)?;
        mark_live("nodes", self.nodes_mask, nodes)?;
        self.nodes.fill(0);
        let live = self.nodes.get_mut(..nodes).ok_or(Error::internal("node buffer"))?;
        for (node, id) in live.iter_mut().enumerate() {
            *id = narrow("node id", next("node id")?).map_err(|e| e.at(Place::Node(node)))?;
        }
        heap_sort(live, i32::lt);

        let mut camera = [0.0; 4];
        for value in &mut camera {
            *value = f32::from_bits(next("intrinsics")?);
        }
        (self.edge_count, self.node_count) = (edges, nodes);
        self.intrinsics = Intrinsics::from_array(camera);
        Ok(())
    }

    /// The width of an edge end, which `I` does not tell in an untyped frame.
    fn id_bytes(&self) -> usize {
        if size_of_val(self.edges) > 4 * self.edges_mask.len() { 4 } else { 2 }
    }
}

fn check_id(what: &'static str, id: i32, limit: usize, place: Place) -> Result {
    if (id as usize) < limit { Ok(()) } else { Err(Error::out_of_range(what, id, limit).at(place)) }
}

#[inline(never)]
fn mark_live(what: &'static str, mask: &mut [u8], count: usize) -> Result {
    if count > mask.len() {
        return Err(Error::capacity(what, count, mask.len()));
    }
    mask.fill(0);
    // A second `fill` would link a second routine into firmware.
    mask.iter_mut().take(count).for_each(|live| *live |= 1);
    Ok(())
}

fn edge_count(bytes: u32) -> Result<usize> {
    ensure(bytes.is_multiple_of(8), "edge bytes not a multiple of 8").map(|()| bytes as usize / 8)
}

fn node_count(bytes: u32) -> Result<usize> {
    ensure(bytes.is_multiple_of(4), "node bytes not a multiple of 4").map(|()| bytes as usize / 4)
}
