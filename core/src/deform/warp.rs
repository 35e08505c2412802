//! Moving points with the nodes that they are anchored to.

use super::skin::{NONE, Skin, bad_anchor};
use crate::error::{Result, ensure_len};
use crate::memory::Access;
use crate::{Cpu, layout};
use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3};

/// How a node moves: a point `p` near the node `g` goes to `rotation * (p - g) + g + translation`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Motion {
    /// A rotation matrix, row by row.
    pub rotation: [[f32; 3]; 3],
    /// How far the node itself moves.
    pub translation: [f32; 3],
}

impl Motion {
    /// No motion.
    pub const REST: Self = Self {
        rotation: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        translation: [0.0; 3],
    };

    #[inline(always)]
    pub(super) fn matrix(&self) -> Mat3 {
        Mat3::from_cols_array_2d(&self.rotation).transpose()
    }
}

/// The columns that multiply x, y, z and 1. Their fourth lanes are 0, but for a 1 in the last,
/// so a blend also sums its weights.
type Affine = [f32; 16];

layout! {
    struct Scratch(nodes) {
        maps: [Affine; nodes],
    }
}

/// The scratch that [`warp`] needs for up to `nodes` nodes.
pub const fn warp_bytes(nodes: usize) -> usize {
    Scratch::bytes(nodes)
}

/// Moves each point of `skin` by the weighted motions of its anchors. A point with no anchors
/// becomes negative infinity, the mark of unknown flow. After an error `out` is void.
///
/// ```
/// use graflow_core::{Cpu, deform::*};
///
/// let skin = Skin { points: &[[0.0, 0.0, 1.0]], anchors: &[0, 1], weights: &[0.5; 2], per_point: 2 };
/// let motions = [Motion::REST, Motion { translation: [1.0, 0.0, 0.0], ..Motion::REST }];
/// let mut moved = [[0.0; 3]];
/// warp(Cpu::detect(), &skin, &[[0.0; 3]; 2], &motions, &mut moved, &mut [0; warp_bytes(2)])?;
/// assert_eq!(moved, [[0.5, 0.0, 1.0]]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn warp(
    cpu: Cpu<'_>,
    skin: &Skin<'_>,
    nodes: &[[f32; 3]],
    motions: &[Motion],
    out: &mut [[f32; 3]],
    scratch: &mut [u8],
) -> Result {
    let Scratch { maps } = Scratch::carve(scratch, nodes.len())?;
    ensure_len("motions", nodes.len(), motions.len())?;
    for ((map, node), motion) in maps.iter_mut().zip(nodes).zip(motions) {
        *map = affine(node, motion, Mat3::ZERO);
    }
    blend(cpu, skin, maps, out)
}

/// As [`warp`], but gives how far each point moves, and takes a point with an anchor that is not
/// `matched` to be unknown.
pub(super) fn scene_flow(
    cpu: Cpu<'_>,
    skin: &Skin<'_>,
    nodes: &[[f32; 3]],
    motions: &[Motion],
    matched: &[u8],
    out: &mut [[f32; 3]],
    scratch: &mut [u8],
) -> Result {
    let Scratch { maps } = Scratch::carve(scratch, nodes.len())?;
    for (((map, node), motion), &matched) in maps.iter_mut().zip(nodes).zip(motions).zip(matched) {
        *map = affine(node, motion, Mat3::IDENTITY);
        if matched == 0 {
            map[15] = f32::NAN;
        }
    }
    blend(cpu, skin, maps, out)
}

/// The map from `p` to where `motion` takes it, less `less * p`.
fn affine(node: &[f32; 3], motion: &Motion, less: Mat3) -> Affine {
    let (linear, rotation) = (motion.matrix() - less, motion.matrix() - Mat3::IDENTITY);
    let shift = Vec3::from(motion.translation) - rotation * Vec3::from(*node);
    let column = |column: Vec3, last| [column.x, column.y, column.z, last];
    let [x, y, z] = [linear.x_axis, linear.y_axis, linear.z_axis].map(|axis| column(axis, 0.0));
    bytemuck::must_cast([x, y, z, column(shift, 1.0)])
}

fn blend(cpu: Cpu<'_>, skin: &Skin<'_>, maps: &[Affine], out: &mut [[f32; 3]]) -> Result {
    skin.check()?;
    ensure_len("warped points", skin.points.len(), out.len())?;
    cpu.split_rows(out, 1, skin.anchors.len().saturating_mul(4), |first, out| {
        let from = first * skin.per_point..;
        let (anchors, weights) = (skin.anchors.at(from.clone())?, skin.weights.at(from)?);
        let rows = out.iter_mut().zip(skin.points.at(first..)?).enumerate();
        cpu.dispatch(
            #[inline(always)]
            || {
                let fail = |row, anchor| bad_anchor(anchor, maps.len(), first + row);
                if skin.per_point == 4 {
                    let lists = anchors.as_chunks::<4>().0.iter().zip(weights.as_chunks::<4>().0);
                    for ((row, (out, point)), (anchors, weights)) in rows.zip(lists) {
                        *out =
                            blend_one(point, anchors, weights, maps).map_err(|a| fail(row, a))?;
                    }
                    return Ok(());
                }
                let per_point = skin.per_point.max(1);
                let lists = anchors.chunks(per_point).zip(weights.chunks(per_point));
                for ((row, (out, point)), (anchors, weights)) in rows.zip(lists) {
                    *out = blend_one(point, anchors, weights, maps).map_err(|a| fail(row, a))?;
                }
                Ok(())
            },
        )
    })
}

/// The moved point, or the anchor that is out of range.
#[inline(always)]
fn blend_one(
    &[x, y, z]: &[f32; 3],
    anchors: &[u32],
    weights: &[f32],
    maps: &[Affine],
) -> Result<[f32; 3], u32> {
    const UNKNOWN: [f32; 3] = [f32::NEG_INFINITY; 3];
    if anchors.iter().all(|&anchor| anchor == NONE) {
        return Ok(UNKNOWN);
    }
    let mut sum = [-0.0; 16];
    for (&anchor, weight) in anchors.iter().zip(weights) {
        match maps.get(anchor as usize) {
            Some(map) => sum = core::array::from_fn(|lane| sum[lane] + weight * map[lane]),
            None if anchor == NONE => {}
            None => return Err(anchor),
        }
    }
    let moved: [f32; 4] =
        core::array::from_fn(|i| (sum[i] * x + sum[8 + i] * z) + (sum[4 + i] * y + sum[12 + i]));
    Ok(if moved[3] > 0.0 { [moved[0], moved[1], moved[2]] } else { UNKNOWN })
}
