//! Where optical flow and the target's depth say that points went.

use super::mesh::{Depth, Surface, is_positive};
use super::skin::{NONE, bad_anchor};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::flow::{Bilinear, Flow, Image, Layout, Size};
use crate::memory::{Access, Padded};
use crate::{deform::Capacity, layout};
use bytemuck::{Pod, Zeroable};

/// A point, and where the target frame sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Match {
    /// The point's row in a [`Skin`](super::Skin).
    pub point: u32,
    /// Its column in the target.
    pub x: f32,
    /// Its row in the target.
    pub y: f32,
    /// Its depth in the target, in metres.
    pub depth: f32,
    /// A factor for its residuals, normally 1.
    pub confidence: f32,
}

/// The frame that points moved to.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Its depth.
    pub depth: Depth<'a>,
    /// The optical flow from the source frame to it.
    pub flow: Flow<'a>,
}

/// Two frames of one size from one camera.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a> {
    /// What is tracked.
    pub source: Surface<'a>,
    /// Where it went.
    pub target: Target<'a>,
}

impl Frames<'_> {
    /// The number of pixels, once the depths and the flow are known to be sound and of one size.
    pub(super) fn pixels(&self) -> Result<usize> {
        let (Depth { width, height, .. }, Target { depth, flow }) =
            (self.source.depth, self.target);
        ensure_len("width of the target depth", width, depth.width)?;
        ensure_len("height of the target depth", height, depth.height)?;
        ensure_len("channels of the optical flow", 2, flow.size().channels)?;
        ensure_len("width of the flow", width, flow.size().width)?;
        ensure_len("height of the flow", height, flow.size().height)?;
        depth.pixels()?;
        self.source.depth.pixels()
    }

    /// Calls `visit(pixel, where it lands)` for each pixel that is `wanted` and has flow.
    #[inline(always)]
    fn follow(
        &self,
        mut wanted: impl FnMut(usize) -> Result<bool>,
        mut visit: impl FnMut(usize, Bilinear) -> Result,
    ) -> Result {
        let Depth { values, width, height, .. } = self.source.depth;
        for y in 0..height.min(values.len()) {
            for (x, pixel) in (0..width).zip(y * width..) {
                if wanted(pixel)?
                    && let Some([u, v]) = self.target.flow.pixel(x, y)
                {
                    visit(pixel, Bilinear::moved(x as i32, y as i32, u, v))?;
                }
            }
        }
        Ok(())
    }

    /// For each pixel of the target, the least source depth that lands on it.
    fn project_depth(&self, front: &mut [u16]) -> Result {
        let Depth { values, width, height, .. } = self.source.depth;
        front.fill(u16::MAX);
        self.follow(
            |pixel| Ok(*values.at(pixel)? != 0),
            |pixel, Bilinear { x, y, right, down }| {
                let (x, y) =
                    ((x + i32::from(right > 0.5)) as usize, (y + i32::from(down > 0.5)) as usize);
                if x < width && y < height {
                    let nearest = front.at_mut(y * width + x)?;
                    *nearest = (*nearest).min(*values.at(pixel)?);
                }
                Ok(())
            },
        )
    }
}

layout! {
    struct Scratch(pixels, nodes) {
        front: [u16; pixels],
        usable: [u8; pixels],
        counts: [u32; nodes],
        credits: [u32; nodes],
    }
}

/// The scratch that [`find_matches`] needs.
pub const fn find_matches_bytes(capacity: Capacity) -> usize {
    Scratch::bytes(capacity.pixels, capacity.nodes)
}

/// Follows the flow from each pixel, and returns the matches, in pixel order, at the front of
/// `out`. `anchors` holds the same number of nodes for every pixel, nearest first.
///
/// A pixel has no match if it lacks a first anchor or flow, or lands outside the target, on unknown
/// depth, between depths that are `max_step` metres or more apart, or where a pixel that was that
/// much nearer lands too and so hides it. Of the pixels that share a first anchor, `per_node` are
/// kept, evenly spread, so that small and distant parts are not crowded out. `out` therefore never
/// needs more than `nodes * per_node` places.
pub fn find_matches<'a>(
    frames: &Frames<'_>,
    anchors: &[u32],
    nodes: usize,
    max_step: f32,
    per_node: u32,
    out: &'a mut [Match],
    scratch: &mut [u8],
) -> Result<&'a [Match]> {
    let (pixels, source, target) = (frames.pixels()?, frames.source.depth, frames.target.depth);
    let Scratch { front, usable, counts, credits } = Scratch::carve(scratch, pixels, nodes)?;
    let per_pixel = anchors.len().checked_div(pixels).unwrap_or(0).max(1);
    ensure_len("anchors", per_pixel * pixels, anchors.len())?;
    ensure(is_positive(max_step), "the largest step in depth must be above 0")?;
    frames.project_depth(front)?;
    let size = Size::new(source.width, source.height, 1);
    let front = Image::new(front, size, Layout::Planar)?;
    let depths = Image::new(target.values, size, Layout::Planar)?;
    let node_of = |pixel: usize| anchors.at(pixel * per_pixel).copied();
    let least = |corners: [u16; 4]| corners.into_iter().fold(u16::MAX, u16::min);

    counts.fill(0);
    usable.fill(0);
    let count_usable = |pixel: usize, position: Bilinear| {
        let corners = position.corners(&depths, 0).zip(position.corners(&front, 0));
        let Some((seen, ahead)) = corners else { return Ok(()) };
        let step = seen.into_iter().fold(0, u16::max) - least(seen);
        let behind = source.values.at(pixel)?.saturating_sub(least(ahead));
        let smooth = least(seen) > 0 && f32::from(step) < max_step * target.units_per_metre;
        if smooth && f32::from(behind) < max_step * source.units_per_metre {
            let node = node_of(pixel)?;
            *counts.get_mut(node as usize).ok_or_else(|| bad_anchor(node, nodes, pixel))? += 1;
            *usable.at_mut(pixel)? = 1;
        }
        Ok(())
    };
    frames.follow(|pixel| Ok(node_of(pixel)? != NONE), count_usable)?;
    let needed: u32 = counts.iter().map(|&count| count.min(per_node)).sum();
    if needed as usize > out.len() {
        return Err(Error::capacity("matches", needed, out.len()));
    }

    // Each usable pixel earns its node a share of a match, as in Bresenham's line.
    credits.iter_mut().zip(&*counts).for_each(|(credit, count)| *credit = count / 2);
    let is_due = |pixel: usize| {
        if *usable.at(pixel)? == 0 {
            return Ok(false);
        }
        let node = node_of(pixel)? as usize;
        let (count, credit) = (*counts.at(node)?, credits.at_mut(node)?);
        *credit += count.min(per_node);
        let due = *credit >= count;
        *credit -= if due { count } else { 0 };
        Ok(due)
    };
    let mut matches = Padded::new("matches", out);
    frames.follow(is_due, |pixel, position| {
        let seen = position.corners(&depths, 0).ok_or(Error::internal("a match"))?;
        let depth = position.blend(seen.map(f32::from)) / target.units_per_metre;
        let (x, y) = (position.x as f32 + position.right, position.y as f32 + position.down);
        matches.push(Match { point: pixel as u32, x, y, depth, confidence: 1.0 })
    })?;
    Ok(matches.into_slice())
}
