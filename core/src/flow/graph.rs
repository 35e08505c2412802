//! UNFaceFlow's `graph.bin`: edges, node ids and intrinsics.

use super::Intrinsics;
use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};
use crate::index::heap_sort;
use crate::io;
use crate::memory::{Cursor, Element, LeSlice};
use embedded_io::{Read, Write};

/// The type of the ids that index the node list: `i16` as UNFaceFlow has it, or `i32`.
pub trait NodeId: Element + TryFrom<i64> + Into<i32> {
    /// The low bits of `id`.
    fn wrap(id: i64) -> Self;
}

impl NodeId for i16 {
    #[inline(always)]
    fn wrap(id: i64) -> Self {
        id as i16
    }
}

impl NodeId for i32 {
    #[inline(always)]
    fn wrap(id: i64) -> Self {
        id as i32
    }
}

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
    #[inline(never)]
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
        let intrinsics = Intrinsics::default();
        Ok(Self { edges, edges_mask, nodes, nodes_mask, edge_count: 0, node_count: 0, intrinsics })
    }

    /// Fills the buffers from a whole file. After an error their contents are void.
    pub fn load(&mut self, mut file: &[u8]) -> Result {
        // Only a slice's length can tell a damaged count from one above the capacity.
        GraphFile::parse(file)?;
        self.read(&mut file)
    }

    /// As [`load`](Self::load), from a stream that ends with the file.
    pub fn read(&mut self, source: &mut impl Read) -> Result {
        (self.edge_count, self.node_count) = (0, 0);
        let edge_count = edge_count(io::read(source, "edge bytes")?)?;
        mark_live("edges", self.edges_mask, edge_count)?;
        self.edges.fill(I::zeroed());
        let (firsts, seconds) = self.edges.split_at_mut(self.edges.len() / 2);
        for (edge, ends) in firsts.iter_mut().zip(seconds).take(edge_count).enumerate() {
            for end in <[&mut I; 2]>::from(ends) {
                *end = read_id(source, "edge end", Place::Edge(edge))?;
            }
        }

        let (node_count, intrinsics) = read_rest(source, self.nodes, self.nodes_mask)?;
        (self.edge_count, self.node_count) = (edge_count, node_count);
        self.intrinsics = intrinsics;
        Ok(())
    }

    /// Fails unless every edge end is a node and every node is one of the masked pixels.
    pub fn validate(&self, masked_pixels: usize) -> Result {
        let (firsts, seconds) = self.edges.split_at(self.edges.len() / 2);
        for (edge, ends) in firsts.iter().zip(seconds).take(self.edge_count).enumerate() {
            for &end in <[&I; 2]>::from(ends) {
                check_id("edge end >= node count", end.into(), self.node_count, Place::Edge(edge))?;
            }
        }
        self.nodes.iter().take(self.node_count).enumerate().try_for_each(|(node, &id)| {
            check_id("node id >= masked pixel count", id, masked_pixels, Place::Node(node))
        })
    }
}

/// What follows the edges: the count of nodes, and the camera. One copy serves both id types.
#[inline(never)]
fn read_rest(
    source: &mut impl Read,
    nodes: &mut [i32],
    mask: &mut [u8],
) -> Result<(usize, Intrinsics)> {
    let count = node_count(io::read(source, "node bytes")?)?;
    mark_live("nodes", mask, count)?;
    nodes.fill(0);
    let nodes = nodes.get_mut(..count).ok_or(Error::internal("node buffer"))?;
    for (node, id) in nodes.iter_mut().enumerate() {
        *id = read_id(source, "node id", Place::Node(node))?;
    }
    heap_sort(nodes, i32::lt);

    let mut camera = [0.0; 4];
    io::read_values(source, "intrinsics", &mut camera)?;
    let ended = source.read(&mut [0]).map_err(|_| Error::io("graph file"))? == 0;
    ensure(ended, "the graph file has trailing bytes")?;
    Ok((count, Intrinsics::from_array(camera)))
}

fn check_id(what: &'static str, id: i32, limit: usize, place: Place) -> Result {
    if (id as usize) < limit { Ok(()) } else { Err(Error::out_of_range(what, id, limit).at(place)) }
}

#[inline]
fn read_id<I: NodeId>(source: &mut impl Read, what: &'static str, place: Place) -> Result<I> {
    let id = i64::from(io::read::<u32>(source, what)?);
    narrow(what, id).map_err(|error| error.at(place))
}

#[inline(never)]
fn mark_live(what: &'static str, mask: &mut [u8], count: usize) -> Result {
    let full = Error::capacity(what, count, mask.len());
    let (live, padding) = mask.split_at_mut_checked(count).ok_or(full)?;
    live.fill(1);
    padding.fill(0);
    Ok(())
}

fn edge_count(bytes: u32) -> Result<usize> {
    ensure(bytes.is_multiple_of(8), "edge bytes not a multiple of 8").map(|()| bytes as usize / 8)
}

fn node_count(bytes: u32) -> Result<usize> {
    ensure(bytes.is_multiple_of(4), "node bytes not a multiple of 4").map(|()| bytes as usize / 4)
}
