//! The operators that work on a skin.

use super::{camera, infer_camera, rows, table};
use crate::deform::{
    Match, Problem, Skin, SolveCapacity, SolveOptions, softmax_weights, solve, solve_bytes, warp,
    warp_bytes,
};
use crate::error::{Result, ensure_len, narrow};
use crate::layout;
use crate::memory::{DType, cast, cast_mut};
use crate::model::{Axis, Step};
use crate::program::{Attribute, Infer, Operator, Port};

const POINTS: Port = Port::data("points");
const ANCHORS: Port = Port::data("anchors");
const WEIGHTS: Port = Port::data("weights");
const NODES: Port = Port::data("nodes");

/// The numbers of points, of anchors per point and of nodes, from ports 0, 1 and `nodes`.
fn infer_skin(node: &Infer<'_, '_>, nodes: usize) -> Result<[Axis; 3]> {
    let [count, per_point] = node.typed(1, DType::U32)?;
    let points = node.same("rows of anchors", rows(node, 0, DType::F32, 3)?, count)?;
    node.typed::<2>(2, DType::F32)?;
    Ok([points, per_point, rows(node, nodes, DType::F32, 3)?])
}

fn skin<'s>(step: &Step<'s>) -> Result<Skin<'s>> {
    let [_, per_point] = step.input_shape(1)?.fixed("axes of anchors")?;
    Ok(Skin {
        points: table(step, 0)?,
        anchors: step.input(1)?,
        weights: step.input(2)?,
        per_point,
    })
}

kernel! {
    /// UNFaceFlow's skinning weights: a softmax over the distances to each point's anchors.
    SkinWeights = "skin_weights", |step| {
        let [_, per_point] = step.input_shape(1)?.fixed("axes of anchors")?;
        let (points, anchors, nodes) = (table(step, 0)?, step.input(1)?, table(step, 2)?);
        let sigma = step.attributes().float(0)?;
        softmax_weights(step.cpu(), points, anchors, per_point, nodes, sigma, step.output(0)?)
    }
}

impl Operator for SkinWeights {
    signature!([POINTS, ANCHORS, NODES], ["weights"], [Attribute::float("sigma", 0.075)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [points, per_point, _] = infer_skin(node, 2)?;
        node.output(DType::F32, &[points, per_point])
    }
}

kernel! {
    /// Moves a skin's points by their nodes' motions.
    DeformWarp = "deform_warp", |step| {
        let motions = cast("motions", bytemuck::must_cast_slice(table::<f32, 12>(step, 4)?))?;
        let moved = step.output(0)?.as_chunks_mut().0;
        warp(step.cpu(), &skin(step)?, table(step, 3)?, motions, moved, step.scratch()?)
    }
}

impl Operator for DeformWarp {
    signature!([POINTS, ANCHORS, WEIGHTS, NODES, Port::data("motions")], ["moved"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [points, _, nodes] = infer_skin(node, 3)?;
        node.same("rows of motions", nodes, rows(node, 4, DType::F32, 12)?)?;
        node.output(DType::F32, &[points, 3.into()])?;
        node.scratch(warp_bytes(node.capacity(nodes)))
    }
}

kernel! {
    /// Fits the `motions` of a graph to the `ids` and `targets` of `flow_matches`. `matched` is
    /// false for the nodes of clusters that have no match.
    DeformSolve = "deform_solve", |step| fit(step)
}

layout! {
    struct Scratch(matches, solver) {
        matches: [Match; matches],
        solver: [u8; solver],
    }
}

impl Operator for DeformSolve {
    signature!(
        [
            POINTS,
            ANCHORS,
            WEIGHTS,
            NODES,
            Port::data("edges"),
            Port::data("ids"),
            Port::data("targets"),
            Port::data("intrinsics"),
        ],
        ["motions", "matched"],
        [
            Attribute::int("pairs_per_node", 16),
            Attribute::int("iterations", SolveOptions::ACCURATE.iterations as i32),
            Attribute::float("flow_weight", SolveOptions::ACCURATE.flow_weight),
            Attribute::float("depth_weight", SolveOptions::ACCURATE.depth_weight),
            Attribute::float("stiffness", SolveOptions::ACCURATE.stiffness),
            Attribute::float("damping", SolveOptions::ACCURATE.damping),
            Attribute::float("outlier_distance", SolveOptions::ACCURATE.outlier_distance),
            Attribute::float("tolerance", SolveOptions::ACCURATE.tolerance),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [_, per_point, count] = infer_skin(node, 3)?;
        let [ids] = node.typed(5, DType::U32)?;
        let matches = node.same("rows of targets", ids, rows(node, 6, DType::F32, 4)?)?;
        infer_camera(node, 7)?;
        let axes = [count, rows(node, 4, DType::U32, 2)?, matches, per_point];
        let [nodes, edges, matches, per_point] = axes.map(|axis| node.capacity(axis));
        let pairs = nodes.saturating_mul(node.attributes().count(0)?);
        node.output(DType::F32, &[count, 12.into()])?;
        node.output(DType::Bool, &[count])?;
        let solver = solve_bytes(SolveCapacity { nodes, edges, pairs, matches, per_point });
        node.scratch(Scratch::bytes(matches, solver))
    }
}

fn fit(step: &mut Step<'_>) -> Result {
    let settings = step.attributes();
    let options = SolveOptions {
        iterations: narrow("iterations", settings.count(1)?)?,
        flow_weight: settings.float(2)?,
        depth_weight: settings.float(3)?,
        stiffness: settings.float(4)?,
        damping: settings.float(5)?,
        outlier_distance: settings.float(6)?,
        tolerance: settings.float(7)?,
    };
    let (skin, nodes, edges) = (skin(step)?, table(step, 3)?, table(step, 4)?);
    let (ids, targets) = (step.input::<u32>(5)?, table::<f32, 4>(step, 6)?);
    ensure_len("rows of targets", ids.len(), targets.len())?;
    let room = SolveCapacity {
        nodes: nodes.len(),
        edges: edges.len(),
        pairs: nodes.len().saturating_mul(settings.count(0)?),
        matches: ids.len(),
        per_point: skin.per_point,
    };
    let Scratch { matches, solver } =
        Scratch::carve(step.scratch()?, ids.len(), solve_bytes(room))?;
    for ((found, &point), &[x, y, depth, confidence]) in matches.iter_mut().zip(ids).zip(targets) {
        *found = Match { point, x, y, depth, confidence };
    }
    let intrinsics = camera(step, 7)?;
    let problem = Problem { nodes, edges, edge_weights: None, skin, matches, intrinsics };
    let motions = cast_mut("motions", bytemuck::must_cast_slice_mut(step.output::<f32>(0)?))?;
    solve(step.cpu(), &problem, &options, room, motions, step.output(1)?, solver).map(drop)
}
