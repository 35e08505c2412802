//! Graphs, solves and warps against NeuralTracking and UNFaceFlow, and the accuracy of `track`.

use crate::recorded::{self, Arrays};
use bytemuck::cast_slice;
use graflow::deform::{FramePair, GraphPart, PairFiles, Tracker};
use graflow::flow::{read_depth, read_flow};
use graflow::{Array, Cpu, numpy};
use graflow_core::deform::*;
use graflow_core::flow::{Flow, Intrinsics};
use graflow_tests::{Cases, assert_close, floats, integers, json};
use std::path::{Path, PathBuf};

pub fn run(cases: &mut Cases) {
    cases.each("graph_bins", graph_files);
    let mut depths = Vec::new();
    cases.each("rgbd", |case| {
        depths.push(case.join("depth_src.png"));
        usize::from(case.is_dir() && rgbd(case))
    });
    println!("solves of frames:");
    cases.each("frames", |case| usize::from(frame(case, &depths)));
}

fn arrays(path: PathBuf) -> Option<Arrays> {
    path.exists().then(|| recorded::arrays(path))
}

fn ids(array: &Array) -> Vec<u32> {
    integers(array).into_iter().map(|id| id as u32).collect()
}

fn pixels(array: &Array, width: usize) -> Vec<usize> {
    ids(array).chunks(2).map(|xy| xy[1] as usize * width + xy[0] as usize).collect()
}

/// Reads each of the folder's files, compares it, and writes it back.
fn check_files(case: &Path, expected: impl Fn(GraphPart) -> Option<Array>) {
    let folder = tempfile::tempdir().unwrap();
    for part in GraphPart::ALL {
        let path = case.join(part.name()).with_extension("bin");
        let Some(expected) = expected(part).filter(|_| path.exists()) else { continue };
        assert_eq!(GraphPart::of(&path), Some(part));
        let found = part.read(&path).unwrap();
        assert_eq!(found.view().bytes(), expected.view().bytes(), "{}", part.name());
        assert!(found.shape().starts_with(expected.shape()), "{}", part.name());
        part.write(folder.path().join("copy"), expected.view()).unwrap();
        assert_eq!(
            std::fs::read(folder.path().join("copy")).unwrap(),
            std::fs::read(path).unwrap()
        );
    }
}

fn graph_files(case: &Path) -> usize {
    let Some(expected) = arrays(case.join("expected.npz")) else { return 0 };
    check_files(case, |part| expected.get(part.name()).cloned());
    1
}

fn rgbd(case: &Path) -> bool {
    let params = json(case.join("params.json"));
    let number = |key: &str| params[key].as_f64().unwrap();
    assert_eq!((number("num_neighbors"), number("erosion_min_neighbors")), (8.0, 4.0));
    let options = GraphOptions {
        node_coverage: number("node_coverage") as f32,
        erosion: number("erosion_iterations") as u32,
        max_side: number("max_triangle_distance") as f32,
    };
    let pair = FramePair::read(&PairFiles {
        depth: &case.join("depth_src.png"),
        target_depth: &case.join("depth_tgt.png"),
        intrinsics: &case.join("intrinsics.txt"),
        flow: &case.join(params["oflow"].as_str().unwrap()),
        mask: Some(&case.join("mask.png")),
    });
    let (pair, truth) = (pair.unwrap(), read_flow(case.join("flow.sflow")).unwrap());
    let (frames, truth) = (pair.view(), truth.view());
    let width = truth.size().width;
    let Some(expected) = arrays(case.join("expected_graph.npz")) else { return false };
    check_files(case, |part| {
        let key = part.name().trim_start_matches("graph_").replace("edges_", "edge_");
        Some(expected[&key].clone())
    });

    // NeuralTracking also leaves out the pixels that have no true scene flow.
    let masked = frames.source.mask.unwrap().iter().enumerate();
    let mask: Vec<u8> =
        masked.map(|(i, &on)| on & u8::from(truth.is_valid(i % width, i / width))).collect();
    let surface = Surface { mask: Some(&mask), ..frames.source };
    let capacity = Capacity { pixels: mask.len(), nodes: expected["kept_nodes"].view().len() };
    let mut memory = vec![0xFF; GraphBuffers::bytes(capacity.pixels, capacity.nodes)];
    let mut scratch = vec![0xFF; build_graph_bytes(capacity)];
    let buffers = GraphBuffers::carve(&mut memory, capacity.pixels, capacity.nodes).unwrap();
    let graph = build_graph(Cpu::detect(), &surface, &options, buffers, &mut scratch).unwrap();
    check_graph(&graph, &expected, width);

    let anchors = ids(&expected["pixel_anchors"]);
    let full: Vec<usize> = (0..mask.len()).filter(|pixel| anchors[4 * pixel + 3] != NONE).collect();
    let mut limit = f32::INFINITY;
    if let Some(solved) = arrays(case.join("expected_solve.npz")) {
        let weights = floats(&expected["pixel_weights"]);
        let skin = Skin { anchors: &anchors, weights: &weights, ..graph.skin() };
        let edges: Vec<_> = graph.edge_pairs().collect();
        let options = SolveOptions::NEURAL_TRACKING;
        let moved =
            check_solve(graph.nodes, &edges, skin, surface.intrinsics, &options, &solved, width);
        let flow = |pixel: usize| [0, 1, 2].map(|i| moved[pixel][i] - graph.points[pixel][i]);
        limit = floats(&solved["epe3d"])[0];
        assert_close(&[endpoint_error(&full, flow, &truth)], &[limit], 2e-5);
    }

    let (mut tracker, options) =
        (Tracker::default(), Options { graph: options, ..Options::default() });
    let tracking = tracker.track(Cpu::detect(), &frames, &options).unwrap();
    let error = endpoint_error(&full, |pixel| tracking.scene_flow[pixel], &truth);
    println!(
        "{}: endpoint error {:.2} mm, against {:.2}",
        case.display(),
        1e3 * error,
        1e3 * limit
    );
    // No worse than NeuralTracking's solver, and far better where depth edges mislead that.
    assert!(error <= limit.clamp(0.001, 0.01), "endpoint error {error}");
    true
}

fn check_graph(graph: &Graph<'_>, expected: &Arrays, width: usize) {
    let marked = |bit: u8| graph.marks.iter().map(move |mark| u32::from(mark & bit != 0));
    assert!(marked(Mark::VERTEX).eq(ids(&expected["vertex_mask"])), "vertices");
    assert!(marked(Mark::INNER).eq(ids(&expected["non_eroded_mask"])), "erosion");
    let faces: u32 = marked(Mark::UPPER).chain(marked(Mark::LOWER)).sum();
    assert_eq!([faces], *ids(&expected["num_faces"]));
    assert_eq!(marked(Mark::SAMPLE).sum::<u32>() as usize, expected["kept_nodes"].view().len());
    let node_pixels = graph.node_pixels.iter().map(|&pixel| pixel as usize);
    assert_eq!(node_pixels.collect::<Vec<_>>(), pixels(&expected["node_pixel"], width));
    assert_eq!(graph.nodes.as_flattened(), floats(&expected["nodes"]));
    assert_eq!(graph.edges.as_flattened(), ids(&expected["edges"]));
    assert_close(graph.edge_weights.as_flattened(), &floats(&expected["edge_weights"]), 1e-6);
    assert_eq!(graph.clusters, ids(&expected["clusters"]));
    let (anchors, weights) = (ids(&expected["pixel_anchors"]), floats(&expected["pixel_weights"]));
    let mut differing = 0;
    for (pixel, (anchors, weights)) in anchors.chunks(4).zip(weights.chunks(4)).enumerate() {
        if graph.anchors[pixel] == anchors {
            assert_close(&graph.weights[pixel], weights, 1e-6);
        } else {
            differing += 1;
        }
    }
    // A pixel exactly as far as a node's eighth neighbour goes by the order of upstream's heap.
    println!("{} nodes; {differing} pixels with other anchors", graph.nodes.len());
    assert!(differing <= 4, "{differing} pixels have other anchors");
}

/// Solves for the case's matches, compares the outcome, and returns every moved point.
fn check_solve(
    nodes: &[[f32; 3]],
    edges: &[[u32; 2]],
    skin: Skin<'_>,
    intrinsics: Intrinsics,
    options: &SolveOptions,
    expected: &Arrays,
    width: usize,
) -> Vec<[f32; 3]> {
    let (targets, depths) =
        (floats(&expected["match_target_xy"]), floats(&expected["match_target_z"]));
    let rows =
        pixels(&expected["match_pixel"], width).into_iter().zip(targets.chunks(2)).zip(depths);
    let matches: Vec<_> = rows
        .map(|((point, xy), depth)| Match {
            point: point as u32,
            x: xy[0],
            y: xy[1],
            depth,
            confidence: 1.0,
        })
        .collect();
    let problem = Problem { nodes, edges, edge_weights: None, skin, matches: &matches, intrinsics };
    let (count, per_point) = (nodes.len(), skin.per_point);
    let room = SolveCapacity {
        nodes: count,
        edges: edges.len(),
        pairs: 32 * count,
        matches: matches.len(),
        per_point,
    };
    let (mut motions, mut scratch) = (vec![Motion::REST; count], vec![0xFF; solve_bytes(room)]);
    let mut moved = vec![[0.0; 3]; skin.points.len()];
    for cpu in Cpu::levels() {
        let fit =
            solve(cpu, &problem, options, room, &mut motions, &mut vec![0; count], &mut scratch);
        if let Some(norms) = expected.get("residual_norm") {
            assert_close(&[fit.unwrap().residual], &floats(norms)[2..], 2e-3);
        }
        let translations: Vec<_> = motions.iter().flat_map(|motion| motion.translation).collect();
        // Without damping, single precision leaves some modes loose, as it does upstream.
        let (of_nodes, of_points) = if options.damping > 0.0 { (1e-4, 1e-4) } else { (2e-3, 5e-4) };
        assert_close(&translations, &floats(&expected["translations"]), of_nodes);
        warp(cpu, &skin, nodes, &motions, &mut moved, &mut scratch).unwrap();
        let sampled =
            pixels(&expected["warp_pixel"], width).into_iter().flat_map(|pixel| moved[pixel]);
        assert_close(&sampled.collect::<Vec<_>>(), &floats(&expected["warp_points"]), of_points);
    }
    moved
}

fn endpoint_error(pixels: &[usize], flow: impl Fn(usize) -> [f32; 3], truth: &Flow<'_>) -> f32 {
    let width = truth.size().width;
    let error = |&pixel: &usize| {
        let truth: [f32; 3] = truth.pixel(pixel % width, pixel / width).unwrap();
        let squares = flow(pixel).into_iter().zip(truth).map(|(a, b)| f64::from(a - b).powi(2));
        squares.sum::<f64>().sqrt()
    };
    (pixels.iter().map(error).sum::<f64>() / pixels.len() as f64) as f32
}

/// UNFaceFlow's solve. A frame has no depth of its own, so it takes the one that its nodes lie on.
fn frame(case: &Path, depths: &[PathBuf]) -> bool {
    let Some(solved) = arrays(case.join("expected_solve.npz")) else { return false };
    let loaded = arrays(case.join("expected.npz")).unwrap();
    let &[per_point, height, width] = &**loaded["src_v_id"].shape() else { panic!("three axes") };
    let intrinsics = Intrinsics::from_array(floats(&loaded["intrinsics"]).try_into().unwrap());
    let mask = ids(&numpy::read_npy(case.join("mask.npy")).unwrap());
    let masked: Vec<usize> = (0..mask.len()).filter(|&pixel| mask[pixel] != 0).collect();
    let positions = floats(&solved["node_positions"]);
    let nodes: &[[f32; 3]] = cast_slice(&positions);
    let node_pixels: Vec<_> =
        ids(&loaded["nodes"])[..nodes.len()].iter().map(|&id| masked[id as usize]).collect();

    let own = case.join("depth_src.png");
    let depths = [&own].into_iter().chain(depths).filter(|path| path.exists());
    let depths = depths.map(|path| read_depth(path).unwrap());
    let mut clouds = depths.filter(|depth| **depth.shape() == [height, width]).map(|depth| {
        let point = |(i, z): (usize, f32)| {
            intrinsics.back_project((i % width) as f32, (i / width) as f32, z / 1000.0)
        };
        floats(&depth).into_iter().enumerate().map(point).collect::<Vec<_>>()
    });
    let fits = |points: &Vec<[f32; 3]>| {
        node_pixels
            .iter()
            .zip(nodes)
            .all(|(&pixel, node)| (points[pixel][2] - node[2]).abs() < 1e-5)
    };
    let Some(points) = clouds.find(fits) else {
        println!("{}: skipped, as no rgbd case has its depth", case.display());
        return false;
    };

    let planes = ids(&loaded["src_v_id"]);
    let anchor = |pixel: usize, k: usize| {
        if mask[pixel] != 0 { planes[k * mask.len() + pixel] } else { NONE }
    };
    let anchors: Vec<u32> =
        (0..planes.len()).map(|i| anchor(i / per_point, i % per_point)).collect();
    let mut weights = vec![0.0; anchors.len()];
    softmax_weights(Cpu::detect(), &points, &anchors, per_point, nodes, 0.075, &mut weights)
        .unwrap();
    let sampled = pixels(&solved["warp_pixel"], width).into_iter();
    let sampled = sampled.flat_map(|pixel| &weights[pixel * per_point..][..per_point]);
    assert_close(&sampled.copied().collect::<Vec<_>>(), &floats(&solved["warp_weights"]), 1e-5);

    let (ends, live) = (ids(&loaded["edges"]), ids(&loaded["edges_mask"]));
    let edges = (0..live.len()).filter(|&i| live[i] != 0).map(|i| [ends[i], ends[live.len() + i]]);
    let skin = Skin { points: &points, anchors: &anchors, weights: &weights, per_point };
    let edges: Vec<_> = edges.collect();
    check_solve(nodes, &edges, skin, intrinsics, &SolveOptions::UNFACEFLOW, &solved, width);
    true
}
