//! `graflow track`, and NeuralTracking's graph files.

mod parts;

pub use parts::handle;

use crate::session::{Report, Session};
use graflow::core::deform::{
    Capacity, Frames, GraphOptions, Mark, Options, SolveOptions, Tracking, track_bytes,
};
use graflow::deform::{FramePair, PairFiles, Tracker, write_tracking};
use graflow::{Context, Error, Result};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Track a surface from one depth frame to the next, given the optical flow between them
    #[command(after_help = "Example:\n  graflow track --depth a.png --target-depth b.png \
        --intrinsics camera.txt --flow ab.flo -o out")]
    Track(Box<Track>),
}

#[derive(clap::Args)]
pub struct Track {
    /// The source frame's depth: 16 bits, 0 where unknown
    #[arg(long, value_name = "PNG")]
    depth: PathBuf,
    /// The target frame's depth
    #[arg(long, value_name = "PNG")]
    target_depth: PathBuf,
    /// The camera's 3x3 or 4x4 matrix
    #[arg(long, value_name = "TXT")]
    intrinsics: PathBuf,
    /// Optical flow from source to target, in any flow format
    #[arg(long, value_name = "FILE")]
    flow: PathBuf,
    /// The source's pixels to track [default: all that have a depth]
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// The least distance between nodes, in metres
    #[arg(long, value_name = "M", default_value_t = GraphOptions::default().node_coverage)]
    node_coverage: f32,
    /// Rings of pixels at the surface's rim that get no nodes
    #[arg(long, value_name = "N", default_value_t = GraphOptions::default().erosion)]
    erosion: u32,
    /// Neighbouring pixels further apart than this, in metres, are on different surfaces
    #[arg(long, value_name = "M", default_value_t = GraphOptions::default().max_side)]
    max_side: f32,
    /// The depth value of one metre
    #[arg(long, value_name = "N", default_value_t = 1000.0)]
    depth_scale: f32,
    /// Gauss-Newton steps
    #[arg(long, value_name = "N", default_value_t = SolveOptions::default().iterations)]
    iterations: u32,
    /// How strongly the surface keeps its shape. Raise it for noisy flow
    #[arg(long, value_name = "W", default_value_t = SolveOptions::default().stiffness)]
    stiffness: f32,
    /// The folder for scene_flow.sflow, the graph files, moved.ply and tracking.png
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        let Self::Track(track) = self;
        track.run(session)
    }
}

impl Track {
    fn run(&self, session: &Session) -> Result<Report> {
        let Self { node_coverage, erosion, max_side, iterations, stiffness, .. } = *self;
        let Self { depth, target_depth, intrinsics, flow, mask, .. } = self;
        let files = PairFiles { depth, target_depth, intrinsics, flow, mask: mask.as_deref() };
        let mut pair = FramePair::read(&files)?;
        pair.units_per_metre = self.depth_scale;
        let options = Options {
            graph: GraphOptions { node_coverage, erosion, max_side },
            solve: SolveOptions { iterations, stiffness, ..SolveOptions::default() },
        };
        let (frames, mut tracker) = (pair.view(), Tracker::default());
        let summary = session
            .compute("tracking", || Ok(tracker.track(session.cpu(), &frames, &options)?.summary))?;
        let tracking = tracker.resume(summary)?;
        self.refuse_empty(&frames, &tracking)?;
        let files = write_tracking(&self.output, &frames, &tracking)?;

        let (graph, fit) = (tracking.graph, summary.fit);
        let count = |bit: u8| graph.marks.iter().filter(|&&mark| mark & bit != 0).count();
        let capacity = Capacity { pixels: graph.points.len(), nodes: count(Mark::SAMPLE) };
        let nodes = graph.clusters.iter().zip(tracking.matched);
        let unmatched = nodes.filter(|&(_, &matched)| matched == 0).map(|(&cluster, _)| cluster);
        Ok(json!({
            "width": summary.width,
            "height": summary.height,
            "surface_pixels": count(Mark::VERTEX),
            "tracked_pixels": summary.tracked_pixels,
            "nodes": summary.nodes,
            "edges": graph.edge_pairs().count(),
            "clusters": fit.clusters,
            "unmatched_clusters": unmatched.collect::<std::collections::BTreeSet<_>>(),
            "matches": summary.matches,
            "outliers": fit.outliers,
            "median_miss_mm": (f64::from(fit.median_miss) * 1e6).round() / 1e3,
            "arena_bytes": track_bytes(capacity),
            "folder": self.output.to_string_lossy(),
            "files": files,
        }))
    }

    /// Fails if nothing was tracked, naming the first step that came to nothing.
    fn refuse_empty(&self, frames: &Frames<'_>, tracking: &Tracking<'_>) -> Result {
        let Self { node_coverage, erosion, max_side, .. } = *self;
        let (graph, summary) = (tracking.graph, tracking.summary);
        let none = |bit: u8| graph.marks.iter().all(|mark| mark & bit == 0);
        let (file, cause) = if summary.matches > 0 {
            return Ok(());
        } else if frames.source.depth.values.iter().all(|&value| value == 0) {
            (&self.depth, "no pixel has a depth".into())
        } else if graph.points.iter().all(|point| point[2] == 0.0) {
            (self.mask.as_ref().unwrap_or(&self.depth), "no pixel in the mask has a depth".into())
        } else if none(Mark::VERTEX) {
            let cause = format!("no surface: neighbouring pixels are over {max_side} m apart");
            (&self.depth, cause + "; check --intrinsics and --depth-scale, or raise --max-side")
        } else if none(Mark::INNER) {
            (
                &self.depth,
                format!("no nodes: --erosion {erosion} removes the whole surface; lower it"),
            )
        } else if summary.nodes == 0 {
            let cause = format!("no nodes: no surface has room for three {node_coverage} m apart");
            (&self.depth, cause + "; lower --node-coverage or --erosion")
        } else {
            let target = self.target_depth.display();
            (
                &self.flow,
                format!("no matches: no flow leads from the surface to a depth in {target}"),
            )
        };
        Err(Error::invalid(cause)).in_file(file)
    }
}
