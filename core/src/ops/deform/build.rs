//! The operators that read depth images.

use super::{camera, infer_camera, rows};
use crate::deform::{
    ANCHORS, Capacity, Depth, Frames, GraphBuffers, GraphOptions, MATCHES_PER_NODE, Match,
    NEIGHBOURS, Surface, Target, build_graph, build_graph_bytes, find_matches, find_matches_bytes,
};
use crate::error::{ErrorKind, Result, ensure, narrow};
use crate::flow::{Flow, Intrinsics, Layout};
use crate::layout;
use crate::memory::{Access, DType, copy};
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator, Port};

const MAX_SIDE: Attribute = Attribute::float("max_side", GraphOptions::DEFAULT.max_side);
const DEPTH_SCALE: Attribute = Attribute::float("depth_scale", 1000.0);

fn depth<'s>(step: &Step<'s>, port: usize, units_per_metre: f32) -> Result<Depth<'s>> {
    let [height, width] = step.input_shape(port)?.fixed("axes of depth")?;
    Ok(Depth { values: step.input(port)?, width, height, units_per_metre })
}

/// Turns a lack of room for `what` into the error of the step's first dim, which names it.
fn name_dim<T>(step: &mut Step<'_>, what: &str, result: Result<T>) -> Result<T> {
    if let Err(error) = &result
        && error.kind == ErrorKind::Capacity
        && error.what == what
    {
        step.set_dim(0, error.needed as usize)?;
    }
    result
}

kernel! {
    /// The deformation graph of `depth` (`u16 [H, W]`): `nodes` `[N, 3]`, directed `edges` `[E, 2]`,
    /// `clusters` `[N]`, and a skin of all `H * W` pixels. Its dims are `nodes` and `edges`; the
    /// safe bound is a node for each pixel, so lower it.
    DeformGraph = "deform_graph", |step| graph(step)
}

layout! {
    struct GraphScratch(pixels, nodes) {
        node_pixels: [u32; nodes],
        edges: [[u32; NEIGHBOURS]; nodes],
        edge_weights: [[f32; NEIGHBOURS]; nodes],
        marks: [u8; pixels],
        rest: [u8; build_graph_bytes(Capacity { pixels, nodes })],
    }
}

impl Operator for DeformGraph {
    signature!(
        [Port::data("depth"), Port::data("intrinsics"), Port::data("mask").optional()],
        ["nodes", "edges", "clusters", "points", "anchors", "weights"],
        [
            Attribute::float("node_coverage", GraphOptions::DEFAULT.node_coverage),
            Attribute::int("erosion", GraphOptions::DEFAULT.erosion as i32),
            MAX_SIDE,
            DEPTH_SCALE,
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [height, width] = node.typed(0, DType::U16)?;
        infer_camera(node, 1)?;
        if node.has_input(2) {
            node.typed::<2>(2, DType::Bool)?;
        }
        let pixels = node.dims().product(height, width)?;
        let nodes = node.new_dim("nodes", node.capacity(pixels))?;
        let edges = node.new_dim("edges", node.capacity(nodes).saturating_mul(NEIGHBOURS))?;
        node.output(DType::F32, &[nodes, 3.into()])?;
        node.output(DType::U32, &[edges, 2.into()])?;
        node.output(DType::U32, &[nodes])?;
        node.output(DType::F32, &[pixels, 3.into()])?;
        node.output(DType::U32, &[pixels, ANCHORS.into()])?;
        node.output(DType::F32, &[pixels, ANCHORS.into()])?;
        node.scratch(GraphScratch::bytes(node.capacity(pixels), node.capacity(nodes)))
    }
}

fn graph(step: &mut Step<'_>) -> Result {
    let settings = step.attributes();
    let erosion = narrow("erosion", settings.count(1)?)?;
    let options =
        GraphOptions { node_coverage: settings.float(0)?, erosion, max_side: settings.float(2)? };
    let (depth, mask) = (depth(step, 0, settings.float(3)?)?, step.optional(2)?);
    let fits = mask.is_none() || step.input_shape(2)? == step.input_shape(0)?;
    ensure(fits, "the mask must have the depth's shape")?;
    let surface = Surface { depth, mask, intrinsics: camera(step, 1)? };
    let GraphScratch { node_pixels, edges, edge_weights, marks, rest } =
        GraphScratch::carve(step.scratch()?, depth.values.len(), step.dim_capacity(0)?)?;
    let buffers = GraphBuffers {
        nodes: step.output_room(0)?.as_chunks_mut().0,
        clusters: step.output_room(2)?,
        points: step.output(3)?.as_chunks_mut().0,
        anchors: step.output(4)?.as_chunks_mut().0,
        weights: step.output(5)?.as_chunks_mut().0,
        node_pixels,
        edges,
        edge_weights,
        marks,
    };
    let graph = build_graph(step.cpu(), &surface, &options, buffers, rest);
    let graph = name_dim(step, "nodes", graph)?;
    step.set_dim(0, graph.nodes.len())?;
    step.set_dim(1, graph.edge_pairs().count())?;
    let pairs = step.output::<u32>(1)?.as_chunks_mut().0.iter_mut();
    pairs.zip(graph.edge_pairs()).for_each(|(out, pair)| *out = pair);
    Ok(())
}

kernel! {
    /// Follows `flow` (`[2, H, W]`) from the anchored pixels: their `ids` `[M]`, and `targets`
    /// `[M, 4]` as x, y, depth and confidence. Its dim is `matches`.
    FlowMatches = "flow_matches", |step| matches(step)
}

layout! {
    struct MatchScratch(pixels, nodes, matches) {
        found: [Match; matches],
        rest: [u8; find_matches_bytes(Capacity { pixels, nodes })],
    }
}

impl Operator for FlowMatches {
    signature!(
        [
            Port::data("depth"),
            Port::data("target_depth"),
            Port::data("flow"),
            Port::data("nodes"),
            Port::data("anchors"),
        ],
        ["ids", "targets"],
        [Attribute::int("per_node", MATCHES_PER_NODE as i32), MAX_SIDE, DEPTH_SCALE]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [height, width] = node.typed(0, DType::U16)?;
        node.typed::<2>(1, DType::U16)?;
        node.typed::<3>(2, DType::F32)?;
        node.typed::<2>(4, DType::U32)?;
        let nodes = node.capacity(rows(node, 3, DType::F32, 3)?);
        let pixels = node.capacity(height).saturating_mul(node.capacity(width));
        let bound = pixels.min(nodes.saturating_mul(node.attributes().count(0)?));
        let matches = node.new_dim("matches", bound)?;
        node.output(DType::U32, &[matches])?;
        node.output(DType::F32, &[matches, 4.into()])?;
        node.scratch(MatchScratch::bytes(pixels, nodes, node.capacity(matches)))
    }
}

fn matches(step: &mut Step<'_>) -> Result {
    let settings = step.attributes();
    let (per_node, scale) = (narrow("per_node", settings.count(0)?)?, settings.float(2)?);
    let source =
        Surface { depth: depth(step, 0, scale)?, mask: None, intrinsics: Intrinsics::default() };
    let flow = Flow::from_tensor(step.tensor(2)?, Layout::Planar)?;
    let frames = Frames { source, target: Target { depth: depth(step, 1, scale)?, flow } };
    let (pixels, nodes) = (source.depth.values.len(), *step.input_shape(3)?.at(0)?);
    let MatchScratch { found, rest } =
        MatchScratch::carve(step.scratch()?, pixels, nodes, step.dim_capacity(0)?)?;
    let (anchors, max_step) = (step.input(4)?, settings.float(1)?);
    let found = find_matches(step.cpu(), &frames, anchors, nodes, max_step, per_node, found, rest);
    let found = name_dim(step, "matches", found)?;
    step.set_dim(0, found.len())?;
    let (ids, targets) = (step.output::<u32>(0)?, step.output::<f32>(1)?);
    for (row, (id, found)) in ids.iter_mut().zip(found).enumerate() {
        *id = found.point;
        copy(targets.row_mut(row, 4)?, &[found.x, found.y, found.depth, found.confidence])?;
    }
    Ok(())
}
