//! The steps against naive versions, and `track` against known motion.

use super::mesh::squared_distance;
use super::*;
use crate::flow::{Flow, INVALID, Intrinsics, Layout, Size};
use crate::random::Random;
use crate::testing::{Backwards, dirty, seeded};
use crate::{Cpu, Error, ErrorKind};
use glam::{Mat3, Vec3};
use proptest::prelude::*;

/// A surface with its true motion.
struct Scene {
    width: usize,
    height: usize,
    depths: [Vec<u16>; 2],
    flow: Vec<[f32; 2]>,
    truth: Vec<Vec3>,
}

impl Scene {
    fn camera(&self) -> Intrinsics {
        Intrinsics {
            fx: 100.0,
            fy: 100.0,
            cx: self.width as f32 / 2.0,
            cy: self.height as f32 / 2.0,
        }
    }

    /// The surface at `depth(x, y)`, each of whose points goes to `moved(point)`.
    fn new(
        width: usize,
        height: usize,
        depth: impl Fn(f32, f32) -> f32,
        moved: impl Fn(Vec3) -> Vec3,
    ) -> Self {
        let depths = [vec![0; width * height], vec![0; width * height]];
        let mut scene = Self { width, height, depths, flow: vec![], truth: vec![] };
        let camera = scene.camera();
        let ends = |x, y| {
            let start = Vec3::from(camera.back_project(x, y, depth(x, y)));
            (start, moved(start), camera.project(moved(start).into()))
        };
        for (x, y) in (0..width * height).map(|i| ((i % width) as f32, (i / width) as f32)) {
            let (start, end, [u, v]) = ends(x, y);
            scene.depths[0][scene.flow.len()] = (1000.0 * start.z).round() as u16;
            scene.flow.push([u - x, v - y]);
            scene.truth.push(end - start);
        }
        // Finely sampled points that land near a pixel's centre give the target's depth.
        for (x, y) in (0..25 * width * height).map(|i| (i % (5 * width), i / (5 * width))) {
            let (start, end, landed) = ends(x as f32 / 5.0, y as f32 / 5.0);
            let [x, y] =
                landed.map(|at| if (at - at.round()).abs() < 0.16 { at.round() } else { -1.0 });
            if start.z > 0.0
                && (0.0..width as f32).contains(&x)
                && (0.0..height as f32).contains(&y)
            {
                let (seen, z) =
                    (&mut scene.depths[1][y as usize * width + x as usize], 1000.0 * end.z);
                if *seen == 0 || z < f32::from(*seen) - 5.0 {
                    *seen = z.round() as u16;
                }
            }
        }
        scene
    }

    /// A rippled sheet that turns by `angle` and shifts.
    fn sheet(width: usize, height: usize, angle: f32) -> Self {
        let turn = Mat3::from_rotation_z(angle) * Mat3::from_rotation_y(0.1);
        let depth = |x: f32, y: f32| 1.0 + 0.02 * (x / 7.0).sin() * (y / 9.0).cos();
        Self::new(width, height, depth, |p| turn * (p - Vec3::Z) + Vec3::new(0.02, -0.01, 1.05))
    }

    fn frames(&self) -> Frames<'_> {
        let [source, depth] =
            [0, 1].map(|i| Depth::millimetres(&self.depths[i], self.width, self.height));
        let size = Size::new(self.width, self.height, 2);
        let flow = Flow::new(self.flow.as_flattened(), size, Layout::Interleaved).unwrap();
        let source = Surface { depth: source, mask: None, intrinsics: self.camera() };
        Frames { source, target: Target { depth, flow } }
    }

    fn track(&self) -> Tracking<'static> {
        let capacity = Capacity { pixels: self.flow.len(), nodes: 300 };
        let memory = dirty(track_bytes(capacity)).leak();
        track(Cpu::detect(), &self.frames(), &options(), capacity, memory).unwrap()
    }

    /// Asserts that at least `share` of the pixels are tracked, with this mean error at most.
    #[track_caller]
    fn assert_tracked(&self, share: f32, millimetres: f32) -> Summary {
        let Tracking { scene_flow, summary, .. } = self.track();
        let pairs = scene_flow.iter().zip(&self.truth).filter(|(found, _)| **found != [INVALID; 3]);
        let sum: f32 = pairs.map(|(&found, truth)| truth.distance(found.into())).sum();
        let error = 1000.0 * sum / summary.tracked_pixels as f32;
        assert!(error <= millimetres, "{error} mm, {summary:?}");
        assert!(summary.tracked_pixels as f32 >= share * self.flow.len() as f32, "{summary:?}");
        summary
    }
}

fn options() -> Options {
    Options { graph: GraphOptions { erosion: 1, ..GraphOptions::default() }, ..Options::default() }
}

#[test]
fn small_and_large_turns_are_followed() {
    for angle in [0.0, 0.3, 1.2] {
        Scene::sheet(64, 48, angle).assert_tracked(0.99, 1.0);
    }
}

#[test]
fn wrong_flow_is_outvoted_and_missing_flow_is_filled_in() {
    let (mut scene, random) = (Scene::sheet(64, 48, 0.1), &mut Random::new(1));
    for flow in &mut scene.flow {
        if random.below(10) < 3 {
            *flow = [40.0 * random.unit() - 20.0, 40.0 * random.unit() - 20.0];
        }
    }
    let summary = scene.assert_tracked(0.99, 1.0);
    assert!(summary.fit.outliers > summary.matches / 8);

    let mut scene = Scene::sheet(64, 48, 0.1);
    scene.flow[64 * 24..].fill([f32::NAN, 1e30]);
    scene.assert_tracked(0.99, 2.0);
}

#[test]
fn a_part_that_moves_alone_is_no_outlier() {
    let curl = |p: Vec3| {
        let angle = (p.x - 0.1).max(0.0) / 0.3;
        p + 0.3 * Vec3::new(angle.sin() - angle, 0.0, angle.cos() - 1.0)
    };
    Scene::new(80, 40, |_, _| 1.0, curl).assert_tracked(0.99, 0.5);
    // This one stretches by more than half at its tip, which the edges resist.
    let flap = |p: Vec3| p + (p.x - 0.1).max(0.0).powi(2) * Vec3::new(0.0, 0.6, 2.0);
    Scene::new(80, 40, |_, _| 1.0, flap).assert_tracked(0.99, 2.0);
}

#[test]
fn a_hidden_cluster_is_reported_and_not_given_the_depth_in_front_of_it() {
    let depth =
        |x: f32, _| [0.8, 0.0, 1.2, 0.0][[32.0, 40.0, 54.0].partition_point(|&end| end <= x)];
    let scene = Scene::new(64, 32, depth, |p| if p.z < 1.0 { p + 0.24 * Vec3::X } else { p });
    let summary = scene.assert_tracked(0.49, 0.1);
    assert_eq!((summary.fit.clusters, summary.fit.unmatched_clusters), (2, 1));
    let tracking = scene.track();
    assert_eq!(tracking.scene_flow[16 * 64 + 47], [INVALID; 3]);
    for (node, (motion, &matched)) in
        tracking.graph.nodes.iter().zip(tracking.motions.iter().zip(tracking.matched))
    {
        assert_eq!((matched == 0, *motion == Motion::REST), (node[2] > 1.0, node[2] > 1.0));
    }
}

#[test]
fn memory_is_exact_and_padding_is_never_data() {
    let (large, small) = (Scene::sheet(64, 48, 0.2), Scene::sheet(24, 20, 0.1));
    let expected = small.track();
    let samples = expected.graph.marks.iter().filter(|&&mark| mark & Mark::SAMPLE != 0).count();
    let tight = Capacity { pixels: 24 * 20, nodes: samples };
    let run = |scene: &Scene, capacity, memory: &mut [u8]| {
        track(Cpu::detect(), &scene.frames(), &options(), capacity, memory)
            .map(|found| found == expected)
    };
    let mut memory = dirty(track_bytes(tight) + 1);
    assert_eq!(run(&small, tight, &mut memory[1..]), Ok(true));
    assert_eq!(run(&small, tight, &mut memory[2..]).unwrap_err().kind, ErrorKind::Memory);
    let few = Capacity { nodes: 3, ..tight };
    assert_eq!(run(&small, few, &mut memory), Err(Error::capacity("nodes", samples, 3)));
    assert_eq!(run(&large, tight, &mut memory), Err(Error::capacity("pixels", 64 * 48, 24 * 20)));

    let roomy = Capacity { pixels: 64 * 48, nodes: 200 };
    let mut memory = dirty(track_bytes(roomy));
    assert_eq!(run(&large, roomy, &mut memory), Ok(false));
    assert_eq!(run(&small, roomy, &mut memory), Ok(true));
    for (width, height) in [(0, 0), (0, 5), (1, 9), (9, 1), (2, 2)] {
        assert_eq!(Scene::sheet(width, height, 0.0).track().summary.tracked_pixels, 0);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "takes minutes under emulation")]
fn threads_change_no_bit() {
    // A flat wall has many ties between distances, and holes make nodes drop out.
    let wall = Scene::new(90, 500, |_, _| 1.0, |p| p + 0.02 * Vec3::X);
    let (mut torn, random) = (Scene::sheet(260, 240, 0.1), &mut Random::new(1));
    for (depth, flow) in torn.depths[0].iter_mut().zip(&mut torn.flow) {
        *depth = if random.below(100) < 3 { 0 } else { *depth };
        flow[0] += if random.below(10) == 0 { 9.0 } else { 0.0 };
    }
    let options =
        Options { solve: SolveOptions { iterations: 2, ..SolveOptions::ACCURATE }, ..options() };
    for scene in [wall, torn] {
        let capacity = Capacity { pixels: scene.flow.len(), nodes: 3000 };
        let run = |cpu: Cpu<'_>| {
            track(cpu, &scene.frames(), &options, capacity, dirty(track_bytes(capacity)).leak())
        };
        let expected = run(Cpu::detect()).unwrap();
        assert!(expected.summary.nodes > 1000, "{:?}", expected.summary);
        for workers in [2, 3, 16] {
            assert!(run(Cpu::detect().with_pool(&Backwards(workers))) == Ok(expected), "{workers}");
        }
    }
}

/// The distance from `start` to every pixel, by relaxing every side until nothing changes.
fn naive_distances(graph: &Graph<'_>, width: usize, start: usize) -> Vec<f32> {
    let mut distances = vec![f32::INFINITY; graph.points.len()];
    distances[start] = 0.0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (pixel, mark) in graph.marks.iter().enumerate() {
            for (_, corners) in Mark::triangles(width).iter().filter(|(bit, _)| mark & bit != 0) {
                for [a, b] in (0..9).map(|i| [pixel + corners[i / 3], pixel + corners[i % 3]]) {
                    let through =
                        distances[a] + squared_distance(&graph.points[a], &graph.points[b]).sqrt();
                    if through < distances[b] && through <= 0.1 {
                        (distances[b], changed) = (through, true);
                    }
                }
            }
        }
    }
    distances
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn rough_surfaces_give_the_naive_graph(seed: u64, width in 4..30usize, holes in 0..12u32) {
        let (mut scene, random) = (Scene::sheet(width, 20, 0.0), &mut Random::new(seed));
        for depth in &mut scene.depths[0] {
            *depth = if random.below(100) < holes { 0 } else { *depth + random.below(12) as u16 };
        }
        let graph = scene.track().graph;
        let marked = |bit: u8| (0..graph.marks.len()).filter(move |&pixel| graph.marks[pixel] & bit != 0);
        for pixel in marked(Mark::INNER) {
            let near = |&other: &usize| squared_distance(&graph.points[pixel], &graph.points[other]) <= 0.05 * 0.05;
            let covering = marked(Mark::SAMPLE).filter(near).count();
            prop_assert!(covering == 1 || (covering > 1 && graph.marks[pixel] & Mark::SAMPLE == 0));
        }
        let number = |pixel: usize| graph.node_pixels.iter().position(|&node| node as usize == pixel);
        let mut offers = vec![vec![]; graph.points.len()];
        for (node, &start) in graph.node_pixels.iter().enumerate() {
            let distances = naive_distances(&graph, width, start as usize);
            let mut reached: Vec<_> = marked(Mark::SAMPLE).filter(|&pixel| distances[pixel].is_finite()).collect();
            reached.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            let edges = reached.iter().skip(1).take(8).filter_map(|&pixel| number(pixel)).map(|to| to as u32);
            prop_assert!(edges.clone().count() >= 2);
            prop_assert!(edges.chain([NONE; 8]).take(8).eq(graph.edges[node]));
            let reach = reached.get(8).map_or(f32::INFINITY, |&pixel| distances[pixel]);
            for (offers, &distance) in offers.iter_mut().zip(&distances).filter(|(_, d)| **d < reach) {
                offers.push((distance.to_bits(), node as u32));
            }
        }
        for (mut offers, anchors) in offers.into_iter().zip(graph.anchors) {
            offers.sort();
            offers.dedup_by_key(|offer| offer.0);
            prop_assert!(offers.iter().map(|offer| offer.1).chain([NONE; 4]).take(4).eq(*anchors));
        }
    }

    #[test]
    fn weights_and_the_warp_follow_their_formulas(seed: u64, per_point in 1..=MAX_ANCHORS) {
        let random = &mut Random::new(seed);
        let anchors: Vec<_> = (0..20 * per_point).map(|_| random.below(7).wrapping_sub(1)).collect();
        let mut vector = || [(); 3].map(|()| 0.2 * random.unit());
        let (points, nodes) = ([(); 20].map(|()| vector()), [(); 6].map(|()| vector()));
        let turn = |angle: f32| Mat3::from_axis_angle(Vec3::ONE.normalize(), angle).to_cols_array_2d();
        let motions = [(); 6].map(|()| Motion { rotation: turn(9.0 * vector()[0]), translation: vector() });
        for cpu in Cpu::levels() {
            let (mut weights, mut moved) = (vec![f32::NAN; anchors.len()], [[f32::NAN; 3]; 20]);
            softmax_weights(cpu, &points, &anchors, per_point, &nodes, 0.075, &mut weights).unwrap();
            let skin = Skin { points: &points, anchors: &anchors, weights: &weights, per_point };
            warp(cpu, &skin, &nodes, &motions, &mut moved, &mut dirty(warp_bytes(6))).unwrap();
            for ((point, list), found) in points.map(Vec3::from).iter().zip(anchors.chunks(per_point)).zip(moved) {
                let (mut sum, mut total) = (Vec3::ZERO, 0.0);
                for node in list.iter().filter(|&&node| node != NONE).map(|&node| node as usize) {
                    let (arm, motion) = (point - Vec3::from(nodes[node]), motions[node]);
                    let weight = (-arm.length_squared() / (2.0 * 0.075 * 0.075)).exp();
                    let turned = Vec3::from(motion.rotation.map(|row| arm.dot(row.into())));
                    sum += weight * (turned + Vec3::from(nodes[node]) + Vec3::from(motion.translation));
                    total += weight;
                }
                prop_assert!(found == [INVALID; 3] && total == 0.0 || (sum / total).distance(found.into()) < 1e-5);
            }
        }
    }
}

#[test]
fn a_solve_takes_repeated_anchors_and_loose_nodes_and_names_what_is_wrong() {
    let nodes = [[0.0, 0.0, 1.0], [0.1, 0.0, 1.0], [0.0, 0.1, 1.0], [1.0, 1.0, 1.0]];
    let (anchors, weights) =
        ([0, NONE, 0, 1, 0, 1, NONE, 2, 1], [0.5, 0.0, 0.5, 0.4, 0.2, 0.4, 0.0, 0.9, 0.1]);
    let intrinsics = Intrinsics { fx: 100.0, fy: 100.0, cx: 0.0, cy: 0.0 };
    let matches = [0, 1, 2].map(|point| {
        let [x, y] = intrinsics.project(nodes[point as usize]);
        Match { point, x: x + 3.0, y, depth: 1.0, confidence: 1.0 }
    });
    let skin = Skin { points: &nodes[..3], anchors: &anchors, weights: &weights, per_point: 3 };
    let edges = &[[0, 1], [1, 1], [1, 2], [2, 0]];
    let problem =
        Problem { nodes: &nodes, edges, edge_weights: None, skin, matches: &matches, intrinsics };
    let run = |problem: Problem<'_>, pairs| {
        let room = SolveCapacity { nodes: 4, edges: 4, pairs, matches: 3, per_point: 3 };
        let (mut motions, mut matched, options) =
            ([Motion::REST; 4], [9; 4], SolveOptions::UNFACEFLOW);
        solve(
            Cpu::detect(),
            &problem,
            &options,
            room,
            &mut motions,
            &mut matched,
            &mut dirty(solve_bytes(room)),
        )
        .map(|_| (motions.map(|motion| (motion.translation[0] * 1e4).round()), matched))
    };
    assert_eq!(run(problem, 3), Ok(([300.0, 300.0, 300.0, 0.0], [1, 1, 1, 0])));
    let message = |problem, pairs| run(problem, pairs).unwrap_err().to_string();
    assert_eq!(message(problem, 2), "node pairs: needs 3, but the capacity is 2");
    assert!(message(Problem { edges: &[[0, 4]], ..problem }, 3).starts_with("edge 0: edge end: 4"));
    let skin = Skin { anchors: &[4; 9], ..skin };
    assert!(message(Problem { skin, ..problem }, 3).starts_with("row 0: anchor: 4"));
    let unknown = [Match { depth: f32::NAN, ..matches[0] }];
    assert!(message(Problem { matches: &unknown, ..problem }, 3).contains("must be finite"));
}
