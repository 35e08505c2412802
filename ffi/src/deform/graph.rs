//! The deformation graph of a depth image.

use super::skin::graflow_skin;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::flow::graflow_intrinsics;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::deform::{self, Capacity, Depth, Graph, GraphBuffers, Mark, Surface};
use graflow_core::{Result, layout};

/// An unused place in a list of nodes.
pub const GRAFLOW_NO_NODE: u32 = 0xFFFF_FFFF;
/// The most edges that leave a node of a `graflow_deform_graph`.
pub const GRAFLOW_DEFORM_NEIGHBOURS: usize = 8;

/// A pixel's mark: the mesh has the triangle (x, y), (x, y + 1), (x + 1, y).
pub const GRAFLOW_MARK_UPPER: u8 = 1;
/// The mesh has the triangle (x + 1, y + 1), (x + 1, y), (x, y + 1).
pub const GRAFLOW_MARK_LOWER: u8 = 2;
/// The pixel is a corner of a triangle.
pub const GRAFLOW_MARK_VERTEX: u8 = 4;
/// The pixel survived erosion.
pub const GRAFLOW_MARK_INNER: u8 = 8;
/// The pixel was sampled as a node, which may since have been dropped for lack of edges.
pub const GRAFLOW_MARK_SAMPLE: u8 = 16;

const _: () = {
    assert!(GRAFLOW_NO_NODE == deform::NONE && GRAFLOW_DEFORM_NEIGHBOURS == deform::NEIGHBOURS);
    assert!(GRAFLOW_MARK_UPPER == Mark::UPPER && GRAFLOW_MARK_LOWER == Mark::LOWER);
    assert!(GRAFLOW_MARK_VERTEX == Mark::VERTEX && GRAFLOW_MARK_INNER == Mark::INNER);
    assert!(GRAFLOW_MARK_SAMPLE == Mark::SAMPLE);
};

/// What is to be tracked: the pixels that have a depth and lie in the mask.
#[repr(C)]
pub struct graflow_surface {
    /// `width * height` depths, row by row. 0 is unknown.
    pub depth: *const u16,
    /// As many bytes, 0 to leave a pixel out, or NULL to keep them all.
    pub mask: *const u8,
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// The depth value of one metre: 1000 for millimetres.
    pub units_per_metre: f32,
    /// The camera.
    pub intrinsics: graflow_intrinsics,
}

/// How a deformation graph is built. Start from `graflow_track_options_default().graph`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_deform_options {
    /// The least distance between nodes. Edges and anchors reach twice as far.
    pub node_coverage: f32,
    /// How many rings of pixels at the surface's rim get no nodes.
    pub erosion: u32,
    /// Neighbouring pixels that are further apart than this are on different surfaces.
    pub max_side: f32,
}

/// A deformation graph and the pixels that it moves. It points into the memory it was built in.
#[repr(C)]
pub struct graflow_deform_graph {
    /// The number of nodes.
    pub node_count: usize,
    /// x, y and z of each node.
    pub nodes: *const f32,
    /// Each node's pixel, as `y * width + x`.
    pub node_pixels: *const u32,
    /// `GRAFLOW_DEFORM_NEIGHBOURS` nodes for each node, nearest first, then `GRAFLOW_NO_NODE`.
    pub edges: *const u32,
    /// The weight of each of `edges`.
    pub edge_weights: *const f32,
    /// Each node's connected part, numbered in the order of their lowest nodes.
    pub clusters: *const u32,
    /// Each pixel's `GRAFLOW_MARK_*` bits.
    pub marks: *const u8,
    /// Every pixel, with up to 4 anchors, nearest first. One that is off the surface is at 0, 0, 0.
    pub skin: graflow_skin,
}

impl From<Graph<'_>> for graflow_deform_graph {
    fn from(graph: Graph<'_>) -> Self {
        Self {
            node_count: graph.nodes.len(),
            nodes: graph.nodes.as_ptr().cast(),
            node_pixels: graph.node_pixels.as_ptr(),
            edges: graph.edges.as_ptr().cast(),
            edge_weights: graph.edge_weights.as_ptr().cast(),
            clusters: graph.clusters.as_ptr(),
            marks: graph.marks.as_ptr(),
            skin: graph.skin().into(),
        }
    }
}

impl Args {
    pub(super) unsafe fn surface<'a>(&mut self, surface: &graflow_surface) -> Result<Surface<'a>> {
        let &graflow_surface { depth, mask, width, height, units_per_metre, intrinsics } = surface;
        let pixels = width.saturating_mul(height);
        let values = unsafe { self.slice("depth", depth, pixels) }?;
        let mask = unsafe { self.optional("mask", mask, pixels) }?;
        let depth = Depth { values, width, height, units_per_metre };
        Ok(Surface { depth, mask, intrinsics: intrinsics.into() })
    }

    pub(super) unsafe fn deform_graph<'a>(
        &mut self,
        graph: &graflow_deform_graph,
    ) -> Result<Graph<'a>> {
        let (count, skin) = (graph.node_count, unsafe { self.skin(&graph.skin) }?);
        graflow_core::error::ensure_len("anchors per pixel", deform::ANCHORS, skin.per_point)?;
        unsafe {
            Ok(Graph {
                nodes: self.slice("nodes", graph.nodes.cast(), count)?,
                node_pixels: self.slice("node_pixels", graph.node_pixels, count)?,
                edges: self.slice("edges", graph.edges.cast(), count)?,
                edge_weights: self.slice("edge_weights", graph.edge_weights.cast(), count)?,
                clusters: self.slice("clusters", graph.clusters, count)?,
                marks: self.slice("marks", graph.marks, skin.points.len())?,
                points: skin.points,
                anchors: skin.anchors.as_chunks().0,
                weights: skin.weights.as_chunks().0,
            })
        }
    }
}

layout! {
    struct Memory(pixels, nodes) {
        buffers: [u8; GraphBuffers::bytes(pixels, nodes)],
        scratch: [u8; deform::build_graph_bytes(Capacity { pixels, nodes })],
    }
}

/// The memory that `graflow_deform_graph_build` needs, its result included.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_deform_graph_bytes(max_pixels: usize, max_nodes: usize) -> usize {
    Memory::bytes(max_pixels, max_nodes)
}

/// Builds the graph of a surface, as NeuralTracking does. `max_nodes` counts nodes before those
/// with too few edges are dropped; if it is too low, the error's `needed` says what to allow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_deform_graph_build(
    surface: *const graflow_surface,
    options: *const graflow_deform_options,
    max_pixels: usize,
    max_nodes: usize,
    pool: *const graflow_pool,
    memory: *mut c_void,
    memory_bytes: usize,
    graph: *mut graflow_deform_graph,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (surface, options) =
                (args.get("surface", surface)?, *args.get("options", options)?);
            let (surface, out) = (args.surface(surface)?, args.out("graph", graph)?);
            let (cpu, memory) = (args.cpu(pool)?, args.bytes_mut("memory", memory, memory_bytes)?);
            let Memory { buffers, scratch } = Memory::carve(memory, max_pixels, max_nodes)?;
            let buffers = GraphBuffers::carve(buffers, max_pixels, max_nodes)?;
            let graph = deform::build_graph(cpu, &surface, &options.into(), buffers, scratch);
            out.write(graph?.into());
            Ok(())
        })
    }
}

/// Lists a graph's edges as pairs of from and to, as `graflow_deform_solve` takes them. `pairs`
/// holds `2 * capacity` ids; `GRAFLOW_DEFORM_NEIGHBOURS` edges for each node are always enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_deform_graph_edges(
    graph: *const graflow_deform_graph,
    pairs: *mut u32,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let graph = args.get("graph", graph)?;
            let graph = args.deform_graph(graph)?;
            args.list("pairs", pairs.cast(), capacity, count)?.finish(graph.edge_pairs())
        })
    }
}
