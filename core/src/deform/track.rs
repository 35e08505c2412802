//! Every step of tracking, in one block of memory.

use super::terms::PAIRS;
use super::warp::scene_flow;
use super::{
    ANCHORS, Capacity, Fit, Frames, Graph, GraphBuffers, GraphOptions, Match, Motion, NEIGHBOURS,
    Problem, SolveCapacity, SolveOptions, build_graph, build_graph_bytes, find_matches,
    find_matches_bytes, solve, solve_bytes, warp_bytes,
};
use crate::error::{Error, Result};
use crate::flow::{Flow, Layout, Size};
use crate::memory::{Access, Padded};
use crate::{Cpu, layout};

/// The most matches that [`track`] keeps for one node. More gain nothing in accuracy.
pub const MATCHES_PER_NODE: usize = 64;

/// A surface has about 6. A graph with more than this is given the room of more nodes.
const PAIRS_PER_NODE: usize = 10;

/// The settings of [`track`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// How the graph is built. Its `max_side` also says where the target has a depth edge.
    pub graph: GraphOptions,
    /// How it is fitted.
    pub solve: SolveOptions,
}

/// The counts of one call of [`track`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Summary {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Nodes in the graph.
    pub nodes: usize,
    /// Matches that it was fitted to.
    pub matches: usize,
    /// Pixels that have scene flow.
    pub tracked_pixels: usize,
    /// How the fit went.
    pub fit: Fit,
}

/// What [`track`] found. It borrows the memory that it was found in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tracking<'a> {
    /// The counts.
    pub summary: Summary,
    /// The graph of the source frame.
    pub graph: Graph<'a>,
    /// How each node moved.
    pub motions: &'a [Motion],
    /// For each node, 1 if its cluster has a match, or else 0: its motion is then unknown.
    pub matched: &'a [u8],
    /// How far each pixel moved, or negative infinity if it has no anchor or an unmatched one.
    pub scene_flow: &'a [[f32; 3]],
}

const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

const fn solve_capacity(pixels: usize, nodes: usize) -> SolveCapacity {
    let matches = nodes.saturating_mul(MATCHES_PER_NODE);
    SolveCapacity {
        nodes,
        edges: nodes.saturating_mul(NEIGHBOURS),
        pairs: nodes.saturating_mul(PAIRS_PER_NODE),
        matches: if matches < pixels { matches } else { pixels },
        per_point: ANCHORS,
    }
}

layout! {
    struct Memory(pixels, nodes) {
        graph: [u8; GraphBuffers::bytes(pixels, nodes)],
        // The graph's scratch, and then all that comes after it.
        rest: [u8; larger(build_graph_bytes(Capacity { pixels, nodes }), Later::bytes(pixels, nodes))],
    }
}

layout! {
    struct Later(pixels, nodes) {
        scene_flow: [[f32; 3]; pixels],
        motions: [Motion; nodes],
        matched: [u8; nodes],
        matches: [Match; solve_capacity(pixels, nodes).matches],
        edges: [[u32; 2]; nodes, NEIGHBOURS],
        scratch: [u8; larger(
            solve_bytes(solve_capacity(pixels, nodes)),
            larger(find_matches_bytes(Capacity { pixels, nodes }), warp_bytes(nodes))
        )],
    }
}

/// The memory that [`track`] needs, results included.
pub const fn track_bytes(capacity: Capacity) -> usize {
    Memory::bytes(capacity.pixels, capacity.nodes)
}

/// Builds the source's graph, fits it to the target and gives each pixel's motion.
///
/// A frame with no nodes or no matches is no error: its [`Summary`] says so, and no pixel is
/// tracked. If `capacity` has too few nodes, the error says how many to allow.
///
/// ```
/// use graflow_core::flow::{Flow, Intrinsics, Layout, Size};
/// use graflow_core::{Cpu, deform::*};
///
/// // A wall, one metre away, that slides 2 pixels to the right.
/// let depth = Depth::millimetres(&[1000; 32 * 24], 32, 24);
/// let flow = [[2.0, 0.0]; 32 * 24];
/// let flow = Flow::new(flow.as_flattened(), Size::new(32, 24, 2), Layout::Interleaved)?;
/// let intrinsics = Intrinsics { fx: 100.0, fy: 100.0, cx: 16.0, cy: 12.0 };
/// let frames = Frames { source: Surface { depth, mask: None, intrinsics }, target: Target { depth, flow } };
/// let mut options = Options::default();
/// options.graph.erosion = 2;
///
/// const CAPACITY: Capacity = Capacity { pixels: 32 * 24, nodes: 40 };
/// let mut memory = [0; track_bytes(CAPACITY)];
/// let tracking = track(Cpu::detect(), &frames, &options, CAPACITY, &mut memory)?;
/// assert!((tracking.scene_flow[12 * 32 + 16][0] - 0.02).abs() < 1e-5);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn track<'a>(
    cpu: Cpu<'_>,
    frames: &Frames<'_>,
    options: &Options,
    capacity: Capacity,
    memory: &'a mut [u8],
) -> Result<Tracking<'a>> {
    let source = &frames.source;
    let (width, height) = (source.depth.width, source.depth.height);
    let Capacity { pixels, nodes } = capacity;
    let Memory { graph, rest } = Memory::carve(memory, pixels, nodes)?;
    frames.pixels()?;
    let buffers = GraphBuffers::carve(graph, pixels, nodes)?;
    let graph = build_graph(cpu, source, &options.graph, buffers, rest)?;

    let later = Later::carve(rest, pixels, nodes)?;
    let (skin, count, scratch) = (graph.skin(), graph.nodes.len(), later.scratch);
    let (max_step, per_node) = (options.graph.max_side, MATCHES_PER_NODE as u32);
    let matches =
        find_matches(cpu, frames, skin.anchors, count, max_step, per_node, later.matches, scratch)?;
    let mut edges = Padded::new("edges", later.edges);
    graph.edge_pairs().try_for_each(|edge| edges.push(edge))?;
    let (edges, intrinsics) = (&*edges, source.intrinsics);
    let problem =
        Problem { nodes: graph.nodes, edges, edge_weights: None, skin, matches, intrinsics };
    let (motions, matched) = (later.motions.at_mut(..count)?, later.matched.at_mut(..count)?);
    let room = solve_capacity(pixels, nodes);
    let fit = solve(cpu, &problem, &options.solve, room, motions, matched, scratch);
    let fit = fit.map_err(|error| match error.what {
        PAIRS => Error::capacity("nodes", (error.needed as usize).div_ceil(PAIRS_PER_NODE), nodes),
        _ => error,
    })?;

    let flow = later.scene_flow.at_mut(..skin.points.len())?;
    scene_flow(cpu, &skin, graph.nodes, motions, matched, flow, scratch)?;
    let tracked_pixels = flow.iter().filter(|moved| moved[0] > f32::NEG_INFINITY).count();
    let summary =
        Summary { width, height, nodes: count, matches: matches.len(), tracked_pixels, fit };
    Ok(Tracking { summary, graph, motions, matched, scene_flow: flow })
}

impl<'a> Tracking<'a> {
    /// Views again what the last call of [`track`] left in `memory`, given its capacity and summary.
    pub fn resume(summary: Summary, capacity: Capacity, memory: &'a mut [u8]) -> Result<Self> {
        let Capacity { pixels, nodes } = capacity;
        let Memory { graph, rest } = Memory::carve(memory, pixels, nodes)?;
        let later = Later::carve(rest, pixels, nodes)?;
        let used = summary.width.saturating_mul(summary.height);
        Ok(Self {
            summary,
            graph: GraphBuffers::carve(graph, pixels, nodes)?.graph(used, summary.nodes)?,
            motions: later.motions.at(..summary.nodes)?,
            matched: later.matched.at(..summary.nodes)?,
            scene_flow: later.scene_flow.at(..used)?,
        })
    }

    /// The scene flow, as the writers and metrics of [`flow`](crate::flow) take it.
    pub fn flow(&self) -> Result<Flow<'a>> {
        let size = Size::new(self.summary.width, self.summary.height, 3);
        Flow::new(self.scene_flow.as_flattened(), size, Layout::Interleaved)
    }
}
