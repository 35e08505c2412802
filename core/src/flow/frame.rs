//! One frame's graph and adjacency planes in one block of memory.

use super::ids::Ids;
use super::planes::{count_masked, fill_ids, normalise_mask};
use super::{Adjacency, Flow, NodeId, PaddedGraph};
use crate::error::{Error, Place, Result, ensure_len};
use crate::memory::{Element, Tensor, cast, cast_mut};

/// The most planes of either kind.
pub const MAX_PLANES: usize = 8;

/// What a [`Frame`] has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameCapacity {
    /// Width times height.
    pub pixels: usize,
    /// Directed edges: UNFaceFlow's `max_edges`.
    pub edges: usize,
    /// Nodes: `max_nodes`.
    pub nodes: usize,
    /// Planes of the nodes that skin a pixel: `num_adja`.
    pub anchors: usize,
    /// Planes of nearby pixels: `num_neigb`.
    pub neighbours: usize,
}

impl FrameCapacity {
    /// UNFaceFlow's settings, at 640 by 480.
    pub const DEFAULT: Self =
        Self { pixels: 640 * 480, edges: 30_000, nodes: 1500, anchors: 6, neighbours: 8 };
}

crate::layout! {
    struct Buffers(id_bytes, pixels, max_edges, max_nodes, anchor_planes, neighbour_planes) {
        edges: [u8; 2, max_edges, id_bytes],
        edges_mask: [u8; max_edges],
        nodes: [i32; max_nodes],
        nodes_mask: [u8; max_nodes],
        mask: [u8; pixels],
        anchors: [u8; anchor_planes, pixels, id_bytes],
        neighbours: [i32; neighbour_planes, pixels],
    }
}

/// The padded graph and the planes that UNFaceFlow's solver takes. Make one, and load frame after
/// frame into it. The flow needs no room, since [`Flow`] views its file.
///
/// ```
/// use graflow_core::flow::{Adjacency, Frame, FrameCapacity};
/// use graflow_core::memory::Tensor;
///
/// const ROOM: FrameCapacity = FrameCapacity { pixels: 4, edges: 8, nodes: 4, anchors: 1, neighbours: 1 };
/// let mut memory = [0; Frame::<i16>::bytes(ROOM)];
/// let mut frame = Frame::<i16>::new(&mut memory, ROOM)?;
/// let mask = Tensor::from_slice(&[1, 3], &[1u8, 0, 1])?;
/// let tables = Tensor::from_slice(&[2, 2, 1], &[1u8, 0, 3, 2])?;
/// frame.load_planes(mask, Adjacency::from_stacked(tables)?)?;
/// assert_eq!(frame.anchors(), [3, 0, 2]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Frame<'a, I = i16> {
    /// The edges, the nodes and the camera.
    pub graph: PaddedGraph<'a, I>,
    capacity: FrameCapacity,
    size: [usize; 2],
    masked_pixels: usize,
    mask: &'a mut [u8],
    anchors: Ids<&'a mut [u8]>,
    neighbours: &'a mut [i32],
}

impl<'a, I: NodeId> Frame<'a, I> {
    /// The memory that [`new`](Self::new) needs, at any address.
    pub const fn bytes(capacity: FrameCapacity) -> usize {
        let FrameCapacity { pixels, edges, nodes, anchors, neighbours } = capacity;
        Buffers::bytes(size_of::<I>(), pixels, edges, nodes, anchors, neighbours)
    }

    /// An empty frame.
    pub fn new(memory: &'a mut [u8], capacity: FrameCapacity) -> Result<Self> {
        Self::carve(memory, capacity, size_of::<I>())
    }
}

impl<'a> Frame<'a, u8> {
    /// A frame that gives its edges and anchors as the bytes of `i32` if `wide`, and else of `i16`.
    /// A program that chooses the type as it runs then links the loader once.
    pub fn untyped(memory: &'a mut [u8], capacity: FrameCapacity, wide: bool) -> Result<Self> {
        Self::carve(memory, capacity, if wide { 4 } else { 2 })
    }
}

impl<'a, I: Element> Frame<'a, I> {
    fn carve(memory: &'a mut [u8], capacity: FrameCapacity, width: usize) -> Result<Self> {
        let FrameCapacity { pixels, edges, nodes, anchors, neighbours } = capacity;
        if anchors.max(neighbours) > MAX_PLANES {
            return Err(Error::capacity("planes", anchors.max(neighbours), MAX_PLANES));
        }
        let Buffers { edges, edges_mask, nodes, nodes_mask, mask, anchors, neighbours } =
            Buffers::carve(memory, width, pixels, edges, nodes, anchors, neighbours)?;
        let graph = PaddedGraph::empty(cast_mut("edges", edges)?, edges_mask, nodes, nodes_mask);
        Ok(Self {
            graph,
            capacity,
            size: [0; 2],
            masked_pixels: 0,
            mask,
            anchors: Ids { bytes: anchors, width },
            neighbours,
        })
    }

    /// Loads a mask of shape (H, W), true where it is not 0, and spreads the tables over it. After
    /// an error the planes are empty.
    pub fn load_planes(&mut self, mask: Tensor<'_>, adjacency: Adjacency<'_>) -> Result {
        (self.size, self.masked_pixels) = ([0; 2], 0);
        let ([height, width], pixels) = (mask.shape().fixed("axes of the mask")?, mask.len());
        let (full, room) = (Error::capacity("pixels", pixels, self.capacity.pixels), self.capacity);
        let flags = self.mask.get_mut(..pixels).ok_or(full)?;
        normalise_mask(mask.dtype(), mask.bytes(), flags)?;
        fill_ids("value_id", flags, &adjacency.anchors, room.anchors, &mut self.anchors)?;
        let neighbours = &mut Ids::of_mut(self.neighbours);
        fill_ids("neigb_id", flags, &adjacency.neighbours, room.neighbours, neighbours)?;
        (self.size, self.masked_pixels) = ([width, height], count_masked(flags));
        Ok(())
    }

    /// Checks that the files agree: every edge end is a node, every node is a masked pixel, and
    /// the flow, unless it is empty, is as large as the mask.
    pub fn validate(&self, flow: &Flow<'_>) -> Result {
        self.graph.validate(self.masked_pixels)?;
        if flow.size().pixels() > 0 {
            ensure_len("width of the flow against the mask", self.size[0], flow.size().width)?;
            ensure_len("height of the flow against the mask", self.size[1], flow.size().height)?;
        }
        Ok(())
    }

    /// Checks that at each masked pixel every anchor is a node and every neighbour a masked pixel,
    /// or else -1.
    pub fn validate_planes(&self) -> Result {
        let Self { anchors, neighbours, capacity, masked_pixels, .. } = self;
        let anchors = Ids { bytes: &*anchors.bytes, width: anchors.width };
        self.check("value_id", &anchors, capacity.anchors, self.graph.node_count)?;
        self.check("neigb_id", &Ids::of(neighbours), capacity.neighbours, *masked_pixels)
    }

    /// What the frame has room for.
    pub const fn capacity(&self) -> FrameCapacity {
        self.capacity
    }

    /// The width and the height of the mask and the planes.
    pub const fn size(&self) -> [usize; 2] {
        self.size
    }

    /// How many pixels the mask holds.
    pub const fn masked_pixels(&self) -> usize {
        self.masked_pixels
    }

    /// The mask, as 0 and 1.
    pub fn mask(&self) -> &[u8] {
        self.live(self.mask, 1)
    }

    /// `src_v_id`: planes of positions in the sorted node list, and 0 outside the mask.
    pub fn anchors(&self) -> &[I] {
        let Self { anchors, capacity, .. } = self;
        let bytes = self.live(anchors.bytes, capacity.anchors * anchors.width);
        cast("anchors", bytes).unwrap_or_default()
    }

    /// `src_neigb_id`: planes of positions among the masked pixels, and 0 outside the mask.
    pub fn neighbours(&self) -> &[i32] {
        self.live(self.neighbours, self.capacity.neighbours)
    }

    #[inline(never)]
    fn check(&self, what: &'static str, ids: &Ids<&[u8]>, planes: usize, limit: usize) -> Result {
        let (mask, width) = (self.live(self.mask, 1), self.size[0].max(1));
        for plane in 0..planes {
            for (pixel, _) in mask.iter().enumerate().filter(|&(_, &masked)| masked != 0) {
                let id = ids.get(plane * mask.len() + pixel).unwrap_or(i32::MIN);
                if id != -1 && id as usize >= limit {
                    let place = Place::Pixel((pixel % width) as u32, (pixel / width) as u32);
                    return Err(Error::out_of_range(what, id, limit).at(place));
                }
            }
        }
        Ok(())
    }

    fn live<'b, T>(&self, buffer: &'b [T], planes: usize) -> &'b [T] {
        buffer.get(..planes * self.size[0] * self.size[1]).unwrap_or_default()
    }
}
