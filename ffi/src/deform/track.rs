//! Matches from flow, and the whole of tracking in one call.

use super::graph::{graflow_deform_graph, graflow_deform_options, graflow_surface};
use super::skin::{graflow_motion, graflow_skin};
use super::solve::{graflow_fit, graflow_match, graflow_solve_options};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::flow::graflow_image;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::deform::{self, Capacity, Depth, Frames, Options, Target};

/// Two frames of one size from one camera.
#[repr(C)]
pub struct graflow_frame_pair {
    /// What is tracked.
    pub source: graflow_surface,
    /// The target's depth, in the source's size and units.
    pub target_depth: *const u16,
    /// The optical flow from source to target.
    pub flow: graflow_image,
}

/// The settings of `graflow_track`.
#[repr(C)]
pub struct graflow_track_options {
    /// How the graph is built. Its `max_side` also says where the target has a depth edge.
    pub graph: graflow_deform_options,
    /// How it is fitted.
    pub solve: graflow_solve_options,
}

/// What `graflow_track` found. It points into that call's memory.
#[repr(C)]
pub struct graflow_tracking {
    /// x, y and z of each pixel's motion, row by row, or negative infinity if it is not tracked.
    pub scene_flow: *const f32,
    /// How many pixels are tracked.
    pub tracked_pixels: usize,
    /// The graph of the source frame.
    pub graph: graflow_deform_graph,
    /// How each node moved.
    pub motions: *const graflow_motion,
    /// For each node, 1 if its cluster has a match, or else 0: its motion is then unknown.
    pub matched: *const u8,
    /// How many matches the graph was fitted to.
    pub match_count: usize,
    /// How the fit went.
    pub fit: graflow_fit,
}

impl Args {
    pub(super) unsafe fn frame_pair<'a>(
        &mut self,
        pair: *const graflow_frame_pair,
    ) -> Result<Frames<'a>> {
        unsafe {
            let pair = self.get("pair", pair)?;
            let source = self.surface(&pair.source)?;
            let values =
                self.slice("target_depth", pair.target_depth, source.depth.values.len())?;
            let (depth, flow) = (Depth { values, ..source.depth }, self.image("flow", &pair.flow)?);
            Ok(Frames { source, target: Target { depth, flow } })
        }
    }
}

/// The default settings.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_track_options_default() -> graflow_track_options {
    let Options { graph, solve } = Options::default();
    graflow_track_options { graph: graph.into(), solve: solve.into() }
}

/// The memory that `graflow_track` needs, its result included.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_track_bytes(max_pixels: usize, max_nodes: usize) -> usize {
    deform::track_bytes(Capacity { pixels: max_pixels, nodes: max_nodes })
}

/// Builds the source's graph, fits it to the target and gives each pixel's motion.
///
/// A frame with no nodes or no matches is no error: no pixel is then tracked. If `max_nodes` is
/// too low, the error's `needed` says what to allow. Any earlier result in `memory` becomes void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_track(
    pair: *const graflow_frame_pair,
    options: *const graflow_track_options,
    max_pixels: usize,
    max_nodes: usize,
    pool: *const graflow_pool,
    memory: *mut c_void,
    memory_bytes: usize,
    tracking: *mut graflow_tracking,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (frames, options) = (args.frame_pair(pair)?, args.get("options", options)?);
            let options = Options { graph: options.graph.into(), solve: options.solve.into() };
            let (cpu, out) = (args.cpu(pool)?, args.out("tracking", tracking)?);
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let capacity = Capacity { pixels: max_pixels, nodes: max_nodes };
            let found = deform::track(cpu, &frames, &options, capacity, memory)?;
            out.write(graflow_tracking {
                scene_flow: found.scene_flow.as_ptr().cast(),
                tracked_pixels: found.summary.tracked_pixels,
                graph: found.graph.into(),
                motions: found.motions.as_ptr().cast(),
                matched: found.matched.as_ptr(),
                match_count: found.summary.matches,
                fit: found.summary.fit.into(),
            });
            Ok(())
        })
    }
}

/// The scratch that `graflow_matches_find` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_matches_find_bytes(max_pixels: usize, max_nodes: usize) -> usize {
    deform::find_matches_bytes(Capacity { pixels: max_pixels, nodes: max_nodes })
}

/// Follows the flow from each pixel of `skin`, which has a row for every pixel, and writes the
/// matches in pixel order.
///
/// A pixel has none if it lacks a first anchor or flow, or lands outside the target, on unknown
/// depth, across a step of `max_step` metres, or behind another. Of the pixels that share a first
/// anchor, `per_node` are kept, so a `capacity` of `node_count * per_node` is always enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_matches_find(
    pair: *const graflow_frame_pair,
    skin: *const graflow_skin,
    node_count: usize,
    max_step: f32,
    per_node: u32,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    matches: *mut graflow_match,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (frames, skin) = (args.frame_pair(pair)?, args.get("skin", skin)?);
            let (anchors, count) = (args.skin(skin)?.anchors, args.out("count", count)?);
            graflow_core::error::ensure_len(
                "points",
                frames.source.depth.values.len(),
                skin.count,
            )?;
            let (cpu, out) =
                (args.cpu(pool)?, args.slice_mut("matches", matches.cast(), capacity)?);
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let found = deform::find_matches(
                cpu, &frames, anchors, node_count, max_step, per_node, out, scratch,
            );
            count.write(found?.len());
            Ok(())
        })
    }
}
