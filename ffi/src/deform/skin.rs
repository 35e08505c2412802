//! Skinning weights and the warp.

use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::deform::{self, Motion, Skin};

/// Points that follow a few nodes each, which are called their anchors.
#[repr(C)]
pub struct graflow_skin {
    /// The number of points.
    pub count: usize,
    /// Anchors for each point, from 1 to 8.
    pub per_point: usize,
    /// x, y and z of each point at rest.
    pub points: *const f32,
    /// `per_point` nodes for each point. Any may be `GRAFLOW_NO_NODE`.
    pub anchors: *const u32,
    /// The weight of each anchor. Those of a point should sum to 1.
    pub weights: *const f32,
}

/// How a node moves: a point p near the node g goes to `rotation * (p - g) + g + translation`.
#[repr(C)]
pub struct graflow_motion {
    /// A rotation matrix, row by row.
    pub rotation: [f32; 9],
    /// How far the node itself moves.
    pub translation: [f32; 3],
}

const _: () = assert!(size_of::<graflow_motion>() == size_of::<Motion>());

impl From<Skin<'_>> for graflow_skin {
    fn from(Skin { points, anchors, weights, per_point }: Skin<'_>) -> Self {
        let (anchors, weights) = (anchors.as_ptr(), weights.as_ptr());
        Self { count: points.len(), per_point, points: points.as_ptr().cast(), anchors, weights }
    }
}

impl Args {
    pub(super) unsafe fn skin<'a>(&mut self, skin: &graflow_skin) -> Result<Skin<'a>> {
        let entries = skin.count.saturating_mul(skin.per_point);
        unsafe {
            Ok(Skin {
                points: self.slice("points", skin.points.cast(), skin.count)?,
                anchors: self.slice("anchors", skin.anchors, entries)?,
                weights: self.slice("weights", skin.weights, entries)?,
                per_point: skin.per_point,
            })
        }
    }
}

/// Weighs each point's anchors by the softmax of `-distance^2 / (2 sigma^2)`. UNFaceFlow uses a
/// `sigma` of 0.075. `nodes` holds x, y and z of each node. The skin's own weights are not read, so
/// they may be `weights`, which gets `count * per_point` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_skin_softmax(
    skin: *const graflow_skin,
    nodes: *const f32,
    node_count: usize,
    sigma: f32,
    pool: *const graflow_pool,
    weights: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let &graflow_skin { count, per_point, points, anchors, .. } = args.get("skin", skin)?;
            let (cpu, entries) = (args.cpu(pool)?, count.saturating_mul(per_point));
            let points = args.slice("points", points.cast(), count)?;
            let anchors = args.slice("anchors", anchors, entries)?;
            let nodes = args.slice("nodes", nodes.cast(), node_count)?;
            let weights = args.slice_mut("weights", weights, entries)?;
            deform::softmax_weights(cpu, points, anchors, per_point, nodes, sigma, weights)
        })
    }
}

/// The scratch that `graflow_skin_warp` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_skin_warp_bytes(max_nodes: usize) -> usize {
    deform::warp_bytes(max_nodes)
}

/// Moves each point by the weighted motions of its anchors. `moved` gets x, y and z of each point,
/// or negative infinity if it has no anchors; after an error it is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_skin_warp(
    skin: *const graflow_skin,
    nodes: *const f32,
    motions: *const graflow_motion,
    node_count: usize,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    moved: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (skin, cpu) = (args.get("skin", skin)?, args.cpu(pool)?);
            let (skin, nodes) = (args.skin(skin)?, args.slice("nodes", nodes.cast(), node_count)?);
            let motions = args.slice("motions", motions.cast(), node_count)?;
            let moved = args.slice_mut("moved", moved.cast(), skin.points.len())?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            deform::warp(cpu, &skin, nodes, motions, moved, scratch)
        })
    }
}
