//! Whole frames in the caller's memory.

use super::graflow_image;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use core::ptr::null;
use graflow_core::flow::{Adjacency, Flow, Frame, FrameCapacity, Intrinsics};
use graflow_core::{Result, npy};

/// A pinhole camera, in pixels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_intrinsics {
    /// The horizontal focal length.
    pub fx: f32,
    /// The vertical focal length.
    pub fy: f32,
    /// The x of the principal point.
    pub cx: f32,
    /// The y of the principal point.
    pub cy: f32,
}

impl From<graflow_intrinsics> for Intrinsics {
    fn from(graflow_intrinsics { fx, fy, cx, cy }: graflow_intrinsics) -> Self {
        Self { fx, fy, cx, cy }
    }
}

impl From<Intrinsics> for graflow_intrinsics {
    fn from(Intrinsics { fx, fy, cx, cy }: Intrinsics) -> Self {
        Self { fx, fy, cx, cy }
    }
}

/// Gives edges and anchors as int32_t, for graphs of more than 32768 nodes.
pub const GRAFLOW_FRAME_INT32: u32 = 1;
/// Skips the checks that edges join nodes, nodes are masked pixels and flow matches the mask.
pub const GRAFLOW_FRAME_NO_VALIDATION: u32 = 2;
/// Also requires every anchor to be a node and every neighbour a masked pixel, or else -1.
pub const GRAFLOW_FRAME_CHECK_IDS: u32 = 4;

/// What a frame has room for. UNFaceFlow's values are {640 * 480, 30000, 1500, 6, 8, 0}.
#[repr(C)]
pub struct graflow_frame_options {
    /// The greatest width * height.
    pub max_pixels: usize,
    /// The length that the edges are padded to.
    pub max_edges: usize,
    /// The length that the nodes are padded to.
    pub max_nodes: usize,
    /// Planes of the nodes that skin a pixel, at most 8.
    pub num_adja: usize,
    /// Planes of nearby pixels, at most 8.
    pub num_neigb: usize,
    /// Any of the `GRAFLOW_FRAME_*` flags.
    pub flags: u32,
}

impl graflow_frame_options {
    pub(super) fn capacity(&self) -> FrameCapacity {
        FrameCapacity {
            pixels: self.max_pixels,
            edges: self.max_edges,
            nodes: self.max_nodes,
            anchors: self.num_adja,
            neighbours: self.num_neigb,
        }
    }

    pub(super) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// A frame's files in memory or flash, at any address. `graflow convert` makes the .npy files
/// from a pickle and a PNG.
#[repr(C)]
pub struct graflow_frame_files {
    /// An .oflow, .sflow, .flo or .npy file.
    pub flow: *const c_void,
    /// Its length.
    pub flow_bytes: usize,
    /// A graph.bin.
    pub graph: *const c_void,
    /// Its length.
    pub graph_bytes: usize,
    /// A .npy of shape (2, M, K): neigb_id, then value_id.
    pub adjacency: *const c_void,
    /// Its length.
    pub adjacency_bytes: usize,
    /// A .npy of booleans or integers, of shape (H, W).
    pub mask: *const c_void,
    /// Its length.
    pub mask_bytes: usize,
}

impl graflow_frame_files {
    /// In one loop, which takes less flash than four calls.
    #[inline(always)]
    unsafe fn read<'a>(&self, args: &mut Args) -> Result<[&'a [u8]; 4]> {
        // SAFETY: the fields are four pairs of a pointer and a length, which are one word each.
        let pairs: &[[*const u8; 2]; 4] = unsafe { &*core::ptr::from_ref(self).cast() };
        let (mut files, names) = ([&[][..]; 4], &["flow", "graph", "adjacency", "mask"]);
        for ((file, [at, len]), what) in files.iter_mut().zip(pairs).zip(names) {
            *file = unsafe { args.slice(what, *at, len.addr()) }?;
        }
        Ok(files)
    }
}

/// A loaded frame. It borrows the memory that it was loaded into, and `flow` borrows its file.
/// Padding is 0, and so are the planes outside the mask.
#[repr(C)]
pub struct graflow_frame {
    /// The flow.
    pub flow: graflow_image,
    /// The camera.
    pub intrinsics: graflow_intrinsics,
    /// The width of the mask and the planes.
    pub width: usize,
    /// Their height.
    pub height: usize,
    /// How many pixels the mask holds.
    pub masked_pixels: usize,
    /// How many edges are live.
    pub edge_count: usize,
    /// How many nodes are live.
    pub node_count: usize,
    /// `[2][max_edges]` positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
    pub edges: *const i16,
    /// The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
    pub edges32: *const i32,
    /// `[max_edges]`, 1 for a live edge.
    pub edges_mask: *const u8,
    /// `[max_nodes]` positions among the masked pixels in row-major order, ascending.
    pub nodes: *const i32,
    /// `[max_nodes]`, 1 for a live node.
    pub nodes_mask: *const u8,
    /// `[height][width]`, 0 or 1.
    pub mask: *const u8,
    /// src_v_id: `[num_adja][height][width]` positions in `nodes`. NULL with `GRAFLOW_FRAME_INT32`.
    pub anchors: *const i16,
    /// The same with `GRAFLOW_FRAME_INT32`, and otherwise NULL.
    pub anchors32: *const i32,
    /// src_neigb_id: `[num_neigb][height][width]` positions among the masked pixels.
    pub neighbours: *const i32,
}

impl graflow_frame {
    pub(super) fn new<I: graflow_core::memory::Element>(
        frame: &Frame<'_, I>,
        flow: Flow<'_>,
        wide: bool,
    ) -> Self {
        let only_if = |holds: bool, ids: &[I]| if holds { ids.as_ptr() } else { null() };
        let (graph, [width, height]) = (&frame.graph, frame.size());
        Self {
            flow: flow.into(),
            intrinsics: graph.intrinsics.into(),
            width,
            height,
            masked_pixels: frame.masked_pixels(),
            edge_count: graph.edge_count,
            node_count: graph.node_count,
            edges: only_if(!wide, graph.edges).cast(),
            edges32: only_if(wide, graph.edges).cast(),
            edges_mask: graph.edges_mask.as_ptr(),
            nodes: graph.nodes.as_ptr(),
            nodes_mask: graph.nodes_mask.as_ptr(),
            mask: frame.mask().as_ptr(),
            anchors: only_if(!wide, frame.anchors()).cast(),
            anchors32: only_if(wide, frame.anchors()).cast(),
            neighbours: frame.neighbours().as_ptr(),
        }
    }
}

/// The memory that loading a frame needs, or SIZE_MAX if that overflows or `options` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_bytes(options: *const graflow_frame_options) -> usize {
    match unsafe { Args::default().frame_options(options) } {
        Ok(options) if options.has(GRAFLOW_FRAME_INT32) => Frame::<i32>::bytes(options.capacity()),
        Ok(options) => Frame::<i16>::bytes(options.capacity()),
        Err(_) => usize::MAX,
    }
}

/// Loads and validates a frame. `memory` has at least `graflow_frame_bytes`; whatever it held,
/// an earlier frame included, is void afterwards, even if the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_load(
    options: *const graflow_frame_options,
    files: *const graflow_frame_files,
    memory: *mut c_void,
    memory_bytes: usize,
    frame: *mut graflow_frame,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (options, files) = (args.frame_options(options)?, args.get("files", files)?);
            let [flow, graph, adjacency, mask] = files.read(&mut args)?;
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let out = args.out("frame", frame)?;
            let flow = Flow::from_file(flow)?;
            let mut frame =
                Frame::untyped(memory, options.capacity(), options.has(GRAFLOW_FRAME_INT32))?;
            frame.graph.load(graph)?;
            let adjacency = Adjacency::from_stacked(npy::view(adjacency)?)?;
            frame.load_planes(npy::view(mask)?, adjacency)?;
            if !options.has(GRAFLOW_FRAME_NO_VALIDATION) {
                frame.validate(&flow)?;
            }
            if options.has(GRAFLOW_FRAME_CHECK_IDS) {
                frame.validate_planes()?;
            }
            out.write(graflow_frame::new(&frame, flow, options.has(GRAFLOW_FRAME_INT32)));
            Ok(())
        })
    }
}
