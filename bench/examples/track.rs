//! graflow's side of `track.py`: `track FOLDER NODE_COVERAGE`.
//!
//! It leaves its graph, matches and results in `ours.npz`, for the peer to start from and check.

use bytemuck::cast_slice;
use graflow::deform::{FramePair, PairFiles, Tracker};
use graflow::{Cpu, Result, numpy};
use graflow_bench::{folder, time};
use graflow_core::deform::*;
use graflow_core::memory::Tensor;

/// About as many as NeuralTracking takes.
const MATCHES: u32 = 96;

fn main() -> Result {
    let (folder, cpu) = (folder(), Cpu::detect());
    let pair = FramePair::read(&PairFiles {
        depth: &folder.join("depth_src.png"),
        target_depth: &folder.join("depth_tgt.png"),
        intrinsics: &folder.join("intrinsics.txt"),
        flow: &folder.join("flow.npy"),
        mask: Some(&folder.join("mask.png")),
    })?;
    let (frames, mut options, mut tracker) = (pair.view(), Options::default(), Tracker::default());
    options.graph.node_coverage =
        std::env::args().nth(2).and_then(|m| m.parse().ok()).expect("coverage");
    time("track", || tracker.track(cpu, &frames, &options).unwrap().summary);
    let Tracking { graph, scene_flow, .. } = tracker.track(cpu, &frames, &options)?;
    let (nodes, pixels, count) = (graph.nodes, graph.points.len(), graph.nodes.len());

    let capacity = Capacity { pixels, nodes: 2 * count };
    let mut memory = vec![0; GraphBuffers::bytes(pixels, capacity.nodes)];
    let mut scratch = vec![0; build_graph_bytes(capacity)];
    time("graph", || {
        let buffers = GraphBuffers::carve(&mut memory, pixels, capacity.nodes).unwrap();
        build_graph(cpu, &frames.source, &options.graph, buffers, &mut scratch).unwrap().nodes.len()
    });

    // The peers need every point to have four anchors.
    let whole = |list: &[u32; 4]| if list[3] == NONE { [NONE; 4] } else { *list };
    let anchors: Vec<_> = graph.anchors.iter().map(whole).collect();
    let skin = Skin { anchors: anchors.as_flattened(), ..graph.skin() };
    let mut matches = vec![Match::default(); count * MATCHES as usize];
    let matches =
        find_matches(cpu, &frames, skin.anchors, count, 0.05, MATCHES, &mut matches, &mut scratch)?;
    let (edges, intrinsics) = (graph.edge_pairs().collect::<Vec<_>>(), frames.source.intrinsics);
    let problem = Problem { nodes, edges: &edges, edge_weights: None, skin, matches, intrinsics };
    let room = SolveCapacity {
        nodes: count,
        edges: edges.len(),
        pairs: 10 * count,
        matches: matches.len(),
        per_point: 4,
    };
    let (mut motions, mut matched) = (vec![Motion::REST; count], vec![0; count]);
    let (mut scratch, energy) = (vec![0; solve_bytes(room)], SolveOptions::NEURAL_TRACKING);
    time("solve", || {
        solve(cpu, &problem, &energy, room, &mut motions, &mut matched, &mut scratch).unwrap()
    });

    let rows = || (0..pixels).filter(|&pixel| anchors[pixel][0] != NONE);
    let points: Vec<_> = rows().map(|pixel| graph.points[pixel]).collect();
    let lists: Vec<_> = rows().flat_map(|pixel| anchors[pixel]).collect();
    let weights: Vec<_> = rows().flat_map(|pixel| graph.weights[pixel]).collect();
    let dense = Skin { points: &points, anchors: &lists, weights: &weights, per_point: 4 };
    let mut moved = vec![[0.0; 3]; points.len()];
    time("skin", || warp(cpu, &dense, nodes, &motions, &mut moved, &mut scratch).unwrap());

    let floats = |width: usize, values| {
        Tensor::from_slice::<f32>(&[<[f32]>::len(values) / width, width], values)
    };
    let arrays = [
        ("nodes", floats(3, nodes.as_flattened())?),
        ("edges", Tensor::from_slice(&[edges.len(), 2], edges.as_flattened())?),
        ("points", floats(3, graph.points.as_flattened())?),
        ("anchors", Tensor::from_slice::<i32>(&[pixels, 4], cast_slice(&anchors))?),
        ("weights", floats(4, graph.weights.as_flattened())?),
        ("matches", floats(5, cast_slice(matches))?),
        ("motions", floats(12, cast_slice(&motions))?),
        ("moved", floats(3, moved.as_flattened())?),
        ("scene_flow", floats(3, scene_flow.as_flattened())?),
    ];
    numpy::write_npz(folder.join("ours.npz"), arrays)
}
