//! The deformation graph of a surface.

use super::clusters::find_clusters;
use super::geodesic::{Band, Mesh};
use super::mesh::{self, Cell, Surface, is_positive};
use super::sample::sample_nodes;
use super::shares::{in_shares, shares, take};
use super::skin::{NONE, Skin, gaussian};
use crate::error::{Error, Result, ensure};
use crate::index::{Table, hash_words};
use crate::memory::Access;
use crate::{Cpu, layout};

/// The most anchors that a pixel of a [`Graph`] has.
pub const ANCHORS: usize = 4;
/// The most edges that leave a node of a [`Graph`].
pub const NEIGHBOURS: usize = 8;

/// The largest job that a block of memory is sized for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// Width times height.
    pub pixels: usize,
    /// Nodes, counted before those with too few edges are dropped.
    pub nodes: usize,
}

/// How a graph is built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GraphOptions {
    /// The least distance between nodes. Edges and anchors reach twice as far.
    pub node_coverage: f32,
    /// How many rings of pixels at the surface's rim get no nodes.
    pub erosion: u32,
    /// Neighbouring pixels that are further apart than this are on different surfaces.
    pub max_side: f32,
}

impl GraphOptions {
    /// NeuralTracking's settings, for a person at arm's length in 640 by 480 pixels.
    pub const DEFAULT: Self = Self { node_coverage: 0.05, erosion: 10, max_side: 0.05 };
}

impl Default for GraphOptions {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A deformation graph and the pixels that it moves. Lists of nodes end in [`NONE`], with weight 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Graph<'a> {
    /// Where each node is.
    pub nodes: &'a [[f32; 3]],
    /// Each node's pixel, as `y * width + x`.
    pub node_pixels: &'a [u32],
    /// Each node's neighbours along the surface, nearest first.
    pub edges: &'a [[u32; NEIGHBOURS]],
    /// The weights of `edges`, which sum to 1 for each node.
    pub edge_weights: &'a [[f32; NEIGHBOURS]],
    /// Each node's connected part, numbered in the order of their lowest nodes.
    pub clusters: &'a [u32],
    /// Where each pixel is, or the origin if it is not on the surface.
    pub points: &'a [[f32; 3]],
    /// Each pixel's [`Mark`](super::Mark) bits.
    pub marks: &'a [u8],
    /// Each pixel's nearest nodes along the surface, nearest first.
    pub anchors: &'a [[u32; ANCHORS]],
    /// The weights of `anchors`, which sum to 1 for each pixel that has any.
    pub weights: &'a [[f32; ANCHORS]],
}

impl<'a> Graph<'a> {
    /// Every pixel with its anchors and their weights.
    pub fn skin(&self) -> Skin<'a> {
        let (anchors, weights) = (self.anchors.as_flattened(), self.weights.as_flattened());
        Skin { points: self.points, anchors, weights, per_point: ANCHORS }
    }

    /// Every edge as `[from, to]`, in the order of `edges`.
    pub fn edge_pairs(&self) -> impl Iterator<Item = [u32; 2]> + use<'a> {
        pairs(self.edges)
    }
}

fn pairs(edges: &[[u32; NEIGHBOURS]]) -> impl Iterator<Item = [u32; 2]> {
    let slots = edges.as_flattened().iter().enumerate();
    slots.filter(|&(_, &to)| to != NONE).map(|(slot, &to)| [(slot / NEIGHBOURS) as u32, to])
}

layout! {
    /// Room for the lists of a [`Graph`], under the same names.
    #[allow(missing_docs)]
    pub struct GraphBuffers(pixels, nodes) {
        pub nodes: [[f32; 3]; nodes],
        pub node_pixels: [u32; nodes],
        pub edges: [[u32; NEIGHBOURS]; nodes],
        pub edge_weights: [[f32; NEIGHBOURS]; nodes],
        pub clusters: [u32; nodes],
        pub points: [[f32; 3]; pixels],
        pub marks: [u8; pixels],
        pub anchors: [[u32; ANCHORS]; pixels],
        pub weights: [[f32; ANCHORS]; pixels],
    }
}

impl<'a> GraphBuffers<'a> {
    /// The graph at the front of the buffers.
    pub(super) fn graph(self, pixels: usize, nodes: usize) -> Result<Graph<'a>> {
        Ok(Graph {
            nodes: self.nodes.at(..nodes)?,
            node_pixels: self.node_pixels.at(..nodes)?,
            edges: self.edges.at(..nodes)?,
            edge_weights: self.edge_weights.at(..nodes)?,
            clusters: self.clusters.at(..nodes)?,
            points: self.points.at(..pixels)?,
            marks: self.marks.at(..pixels)?,
            anchors: self.anchors.at(..pixels)?,
            weights: self.weights.at(..pixels)?,
        })
    }
}

layout! {
    struct Scratch(pixels, nodes) {
        cells: [Cell; pixels],
        // The erosion's planes, then the sampler's table, then the searches' two lists.
        lists: [u32; pixels + 1, 2],
        slots: [u32; Table::slots(nodes)],
    }
}

/// The scratch that [`build_graph`] needs beside its [`GraphBuffers`].
pub const fn build_graph_bytes(capacity: Capacity) -> usize {
    Scratch::bytes(capacity.pixels, capacity.nodes)
}

/// Builds the graph of `surface` in `out`, whose `points` and `nodes` give the capacity. Too many
/// nodes are an error that says how many there are. A surface with room for none gives an empty graph.
///
/// ```
/// use graflow_core::deform::*;
/// use graflow_core::{Cpu, flow::Intrinsics};
///
/// const CAPACITY: Capacity = Capacity { pixels: 32 * 24, nodes: 40 };
/// let mut memory = [0; GraphBuffers::bytes(CAPACITY.pixels, CAPACITY.nodes)];
/// let mut scratch = [0; build_graph_bytes(CAPACITY)];
/// let wall = Surface {
///     depth: Depth::millimetres(&[1000; 32 * 24], 32, 24),
///     mask: None,
///     intrinsics: Intrinsics { fx: 110.0, fy: 110.0, cx: 16.0, cy: 12.0 },
/// };
/// let options = GraphOptions { erosion: 2, ..GraphOptions::default() };
/// let out = GraphBuffers::carve(&mut memory, CAPACITY.pixels, CAPACITY.nodes)?;
/// let graph = build_graph(Cpu::detect(), &wall, &options, out, &mut scratch)?;
/// assert!(graph.nodes.len() > 10 && graph.clusters.iter().all(|&cluster| cluster == 0));
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn build_graph<'a>(
    cpu: Cpu<'_>,
    surface: &Surface<'_>,
    options: &GraphOptions,
    out: GraphBuffers<'a>,
    scratch: &mut [u8],
) -> Result<Graph<'a>> {
    let &GraphOptions { node_coverage: coverage, erosion, max_side } = options;
    ensure((1e-4..=1e4).contains(&coverage), "node coverage must be from 0.0001 to 10000 metres")?;
    ensure(is_positive(max_side), "the longest side of a triangle must be above 0")?;
    let Scratch { cells, lists, slots } =
        Scratch::carve(scratch, out.points.len(), out.nodes.len())?;
    let (pixels, width) = (surface.depth.pixels()?, surface.depth.width);
    let too_large = Error::capacity("pixels", pixels, out.points.len());
    let points = out.points.get_mut(..pixels).ok_or(too_large)?;
    let (marks, cells) = (out.marks.at_mut(..pixels)?, cells.at_mut(..pixels)?);
    let unreached = (2.0 * coverage).next_up();

    mesh::build(cpu, surface, max_side, unreached, points, marks, cells)?;
    let (faces, counts) = halves(bytemuck::must_cast_slice_mut(lists));
    cpu.vectorize(
        #[inline(always)]
        || mesh::erode(marks, width, erosion, faces, counts),
    )?;
    let sampled = sample_nodes(points, width, coverage, marks, lists, out.node_pixels)?;
    let too_many = Error::capacity("nodes", sampled, out.nodes.len());
    let node_pixels = out.node_pixels.get(..sampled).ok_or(too_many)?;

    let mut numbers = Table::new(slots, sampled)?;
    for (&pixel, node) in node_pixels.iter().zip(0..) {
        numbers.find_or_insert(hash_words([pixel]), node, |_| false)?;
    }
    let (open, settled) = halves(lists);
    let mesh = Mesh { marks, width, unreached, numbers, node_pixels };
    let (anchors, distances) = (out.anchors.at_mut(..pixels)?, out.weights.at_mut(..pixels)?);
    let mut all = Band { first: 0, cells, anchors, distances, open, settled };
    let (edges, lengths) = (out.edges.at_mut(..sampled)?, out.edge_weights.at_mut(..sampled)?);
    // Until the clusters are found, this holds each node's new number, or NONE if it is dropped.
    let kept = out.clusters.at_mut(..sampled)?;
    kept.fill(0);
    // A node that falls only because its neighbours did has already displaced other anchors, so
    // the searches then run once more without it.
    loop {
        mesh.search(cpu, &mut all, kept, edges, lengths)?;
        if !drop_loose_nodes(edges, kept)? {
            break;
        }
    }

    let mut count = 0;
    for number in kept.iter_mut().filter(|number| **number != NONE) {
        (*number, count) = (count, count + 1);
    }
    in_shares(
        cpu,
        pixels,
        shares(cpu, pixels.saturating_mul(40)),
        |range| (take(&mut all.anchors, range.len()), take(&mut all.distances, range.len())),
        #[inline(always)]
        |_, (anchors, weights)| {
            for row in anchors.iter_mut().zip(weights) {
                finish(row, kept, coverage);
            }
            Ok(())
        },
    )?;
    for (old, &new) in kept.iter().enumerate().filter(|&(_, &new)| new != NONE) {
        let (new, pixel) = (new as usize, *out.node_pixels.at(old)?);
        let (mut row, mut row_weights) = ([NONE; NEIGHBOURS], [f32::INFINITY; NEIGHBOURS]);
        let left =
            edges.at(old)?.iter().zip(lengths.at(old)?).filter(|(to, _)| is_kept(kept, **to));
        for ((to, length), edge) in row.iter_mut().zip(&mut row_weights).zip(left) {
            (*to, *length) = (*edge.0, *edge.1);
        }
        finish((&mut row, &mut row_weights), kept, coverage);
        (*edges.at_mut(new)?, *lengths.at_mut(new)?) = (row, row_weights);
        (*out.node_pixels.at_mut(new)?, *out.nodes.at_mut(new)?) =
            (pixel, *points.at(pixel as usize)?);
    }
    let count = count as usize;
    find_clusters(pairs(edges.at(..count)?), kept.at_mut(..count)?)?;
    out.graph(pixels, count)
}

fn halves<T>(items: &mut [T]) -> (&mut [T], &mut [T]) {
    items.split_at_mut_checked(items.len() / 2).unwrap_or_default()
}

fn is_kept(kept: &[u32], node: u32) -> bool {
    kept.get(node as usize).is_some_and(|&number| number != NONE)
}

/// Drops nodes with fewer than two edges until none is left. Returns whether any of them began
/// with two or more.
fn drop_loose_nodes(edges: &[[u32; NEIGHBOURS]], kept: &mut [u32]) -> Result<bool> {
    let (mut late, mut changed) = (false, true);
    while core::mem::take(&mut changed) {
        // Both ways, so that a chain unravels in one pass from either end.
        for node in (0..edges.len()).chain((0..edges.len()).rev()) {
            let row = edges.at(node)?;
            if *kept.at(node)? != NONE && row.iter().filter(|&&to| is_kept(kept, to)).count() < 2 {
                *kept.at_mut(node)? = NONE;
                (late, changed) = (late || row[1] != NONE, true);
            }
        }
    }
    Ok(late)
}

/// Renumbers a list of nodes and turns their distances into weights.
#[inline(always)]
fn finish<const N: usize>(row: (&mut [u32; N], &mut [f32; N]), numbers: &[u32], coverage: f32) {
    let (nodes, distances) = row;
    if nodes.first() == Some(&NONE) {
        return *distances = [0.0; N];
    }
    nodes.iter_mut().for_each(|node| *node = numbers.get(*node as usize).copied().unwrap_or(NONE));
    distances.iter_mut().for_each(|distance| *distance *= *distance);
    gaussian(distances, coverage);
}
