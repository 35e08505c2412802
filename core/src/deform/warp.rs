//! Moving points with the nodes that they are anchored to.

use super::skin::{NONE, Skin, bad_anchor};
use crate::error::{Result, ensure_len};
use crate::flow::INVALID;
use crate::memory::Access;
use crate::{Cpu, layout};
use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3, Vec4};
use pulp::{Simd, WithSimd};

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
        cpu.dispatch(Blend { skin, maps, first, out })
    })
}

/// The rows of a skin from `first` on.
struct Blend<'a> {
    skin: &'a Skin<'a>,
    maps: &'a [Affine],
    first: usize,
    out: &'a mut [[f32; 3]],
}

impl WithSimd for Blend<'_> {
    type Output = Result;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result {
        let (Skin { anchors, weights, per_point, .. }, first) = (*self.skin, self.first);
        let (anchors, weights) =
            (anchors.at(first * per_point..)?, weights.at(first * per_point..)?);
        // The usual count gets a loop of its own, which unrolls.
        if per_point == 4 {
            self.rows(simd, anchors.as_chunks::<4>().0.iter().zip(weights.as_chunks::<4>().0))
        } else {
            let lists =
                |row| anchors.row(row, per_point).ok().zip(weights.row(row, per_point).ok());
            self.rows(simd, (0..anchors.len()).map_while(lists))
        }
    }
}

impl Blend<'_> {
    #[inline(always)]
    fn rows<S: Simd>(
        self,
        simd: S,
        lists: impl Iterator<Item = (impl AsRef<[u32]>, impl AsRef<[f32]>)>,
    ) -> Result {
        let rows = self.out.iter_mut().zip(self.skin.points.at(self.first..)?).zip(lists);
        for (row, ((out, &[x, y, z]), (anchors, weights))) in rows.enumerate() {
            *out = [INVALID; 3];
            if anchors.as_ref().iter().all(|&anchor| anchor == NONE) {
                continue;
            }
            let mut sum = [0.0; 16];
            for (&anchor, &weight) in anchors.as_ref().iter().zip(weights.as_ref()) {
                let Some(map) = self.maps.get(anchor as usize) else {
                    if anchor == NONE {
                        continue;
                    }
                    return Err(bad_anchor(anchor, self.maps.len(), self.first + row));
                };
                let sums = S::as_mut_simd_f32s(&mut sum).0.iter_mut();
                for (sum, &map) in sums.zip(S::as_simd_f32s(map).0) {
                    *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), map, *sum);
                }
            }
            let [across, down, deep, shift]: [Vec4; 4] = bytemuck::must_cast(sum);
            let moved = (across * x + down * y) + (deep * z + shift);
            if moved.w > 0.0 {
                *out = [moved.x, moved.y, moved.z];
            }
        }
        Ok(())
    }
}
