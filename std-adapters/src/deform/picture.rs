//! A picture of a tracked frame, for judging the result by eye.

use super::canvas::{Canvas, Color, ramp};
use crate::{Array, Result};
use graflow_core::deform::{Depth, Frames, Tracking};
use graflow_core::flow::Intrinsics;

const MATCHED: Color = [255, 190, 60];
const EDGE: Color = [215, 125, 30];
const UNMATCHED: Color = [255, 70, 110];
const UNTRACKED: Color = [105, 105, 110];
const UNSEEN: Color = [170, 120, 200];
const PATH: Color = [200, 20, 60];

/// The depth error at the top of its scale, in millimetres.
const WORST_ERROR: f32 = 20.0;
/// The most nodes whose paths are drawn.
const PATHS: usize = 120;

/// Draws four panels, as `u8` RGB of shape (height, width, 3): the graph on the source, the moved
/// graph on the target, how far each pixel moved, and how far it is then from the target's depth.
pub fn draw_tracking(frames: &Frames<'_>, tracking: &Tracking<'_>) -> Result<Array> {
    let Tracking { summary, graph, motions, matched, scene_flow } = *tracking;
    let (camera, width) = (frames.source.intrinsics, summary.width);
    let (source, target) = (frames.source.depth, frames.target.depth);
    let mut canvas = Canvas::new([width, summary.height]);
    let starts: Vec<_> = graph.nodes.iter().map(|&node| camera.project(node)).collect();
    let moved =
        graph.nodes.iter().zip(motions).map(|(&node, motion)| add(node, motion.translation));
    let ends: Vec<_> = moved.map(|node| camera.project(node)).collect();

    let title = format!("Source, with a graph of {} nodes", summary.nodes);
    canvas.panel(0, &title, |x, y| shade(UNTRACKED, &source, camera, x, y));
    draw_graph(&mut canvas, tracking, &starts);
    let title = format!("Target, with the graph fitted to {} matches", summary.matches);
    canvas.panel(1, &title, |x, y| shade(UNTRACKED, &target, camera, x, y));
    draw_graph(&mut canvas, tracking, &ends);

    let distance = |pixel: usize| {
        let squares = scene_flow[pixel].iter().map(|value| value * value);
        Some(1000.0 * squares.sum::<f32>().sqrt()).filter(|distance| distance.is_finite())
    };
    let [median, high] = quantiles((0..scene_flow.len()).filter_map(distance), [0.5, 0.99]);
    let top = round_up(1.4 * high);
    canvas.panel(2, &format!("Distance moved: median {median:.1} mm"), |x, y| {
        let color = distance(y * width + x).map_or(UNTRACKED, |distance| ramp(distance / top));
        shade(color, &source, camera, x, y)
    });
    let paths = starts.iter().zip(&ends).zip(matched).step_by(summary.nodes.div_ceil(PATHS).max(1));
    for ((&start, &end), _) in paths.filter(|&(_, &matched)| matched != 0) {
        canvas.line(start, end, PATH);
        canvas.dot(end, 4, PATH);
    }
    canvas.scale(top);
    canvas.key(UNTRACKED, "not tracked");
    canvas.key(PATH, "a node's path, to the dot");

    let error = |pixel: usize| {
        let point = add(graph.points[pixel], scene_flow[pixel]);
        let [x, y] = camera.project(point).map(f32::round);
        let seen = (x >= 0.0 && y >= 0.0).then(|| metres(&target, x as usize, y as usize))??;
        // Something well in front of a point hides it, which says nothing about the fit.
        Some(1000.0 * (point[2] - seen)).filter(|&behind| behind < 5.0 * WORST_ERROR).map(f32::abs)
    };
    let [median] = quantiles((0..scene_flow.len()).filter_map(error), [0.5]);
    canvas.panel(3, &format!("Depth error after moving: median {median:.2} mm"), |x, y| {
        let known = || error(y * width + x).map_or(UNSEEN, |error| ramp(error / WORST_ERROR));
        shade(distance(y * width + x).map_or(UNTRACKED, |_| known()), &source, camera, x, y)
    });
    canvas.scale(WORST_ERROR);
    canvas.key(UNTRACKED, "not tracked");
    canvas.key(UNSEEN, "not seen in the target");
    let shape = [canvas.pixels.len() / canvas.width, canvas.width, 3];
    Array::from_slice(&shape, canvas.pixels.as_flattened())
}

fn draw_graph(canvas: &mut Canvas, tracking: &Tracking<'_>, positions: &[[f32; 2]]) {
    let or_unmatched =
        |color, node: usize| if tracking.matched[node] != 0 { color } else { UNMATCHED };
    for [from, to] in tracking.graph.edge_pairs().map(|ends| ends.map(|end| end as usize)) {
        canvas.line(positions[from], positions[to], or_unmatched(EDGE, from));
    }
    let diameter = if positions.len() > 1000 { 2 } else { 4 };
    for (node, &position) in positions.iter().enumerate() {
        canvas.dot(position, diameter, or_unmatched(MATCHED, node));
    }
    canvas.key(MATCHED, "node");
    if tracking.summary.fit.unmatched_clusters > 0 {
        canvas.key(UNMATCHED, "node of a cluster with no matches, left at rest");
    }
}

fn add(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| a[axis] + b[axis])
}

fn metres(depth: &Depth<'_>, x: usize, y: usize) -> Option<f32> {
    let value = (x < depth.width && y < depth.height).then(|| depth.values[y * depth.width + x]);
    value.filter(|&value| value > 0).map(|value| f32::from(value) / depth.units_per_metre)
}

/// `color`, lit from the camera so that the surface's shape shows. Unknown depth is black.
fn shade(color: Color, depth: &Depth<'_>, camera: Intrinsics, x: usize, y: usize) -> Color {
    let Some(z) = metres(depth, x, y) else { return [0; 3] };
    let slope = |dx, dy, focal: f32| {
        let after = metres(depth, x + dx, y + dy).unwrap_or(z);
        let before = metres(depth, x.saturating_sub(dx), y.saturating_sub(dy)).unwrap_or(z);
        (after - before) * focal / (2.0 * z)
    };
    let (across, down) = (slope(1, 0, camera.fx), slope(0, 1, camera.fy));
    let light = 0.45 + 0.65 / (1.0 + across * across + down * down).sqrt();
    let lit = |channel: u8| (f32::from(channel) * light) as u8;
    [lit(color[0]), lit(color[1]), lit(color[2])]
}

fn quantiles<const N: usize>(values: impl Iterator<Item = f32>, shares: [f32; N]) -> [f32; N] {
    let mut values: Vec<f32> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return [0.0; N] };
    let place = |share: f32| ((share * last as f32) as usize).min(last);
    shares.map(|share| *values.select_nth_unstable_by(place(share), f32::total_cmp).1)
}

/// The next number that has one figure and then zeros, from 1 up.
fn round_up(value: f32) -> f32 {
    let unit = 10f32.powf(value.max(1.0).log10().floor());
    (value.max(1.0) / unit).ceil() * unit
}
