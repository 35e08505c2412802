//! Where optical flow and the target's depth say that points went.

use super::mesh::{Depth, is_positive};
use super::skin::{NONE, bad_anchor};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::flow::{Bilinear, Flow, Image, Layout, Size};
use crate::layout;
use crate::memory::{Access, Padded};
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

impl Target<'_> {
    /// Fails unless the depth and the flow are sound and `width` by `height`.
    pub(super) fn check(&self, width: usize, height: usize) -> Result {
        self.depth.pixels()?;
        let size = self.flow.size();
        ensure_len("width of the target depth", width, self.depth.width)?;
        ensure_len("height of the target depth", height, self.depth.height)?;
        ensure_len("channels of the optical flow", 2, size.channels)?;
        ensure_len("width of the flow", width, size.width)?;
        ensure_len("height of the flow", height, size.height)
    }

    /// Calls `found(nearest node, match)` for each pixel that has a match.
    #[inline(always)]
    fn each(
        &self,
        anchors: &[u32],
        max_step: f32,
        mut found: impl FnMut(u32, Match) -> Result,
    ) -> Result {
        let Depth { values, width, height, units_per_metre } = self.depth;
        let image = Image::new(values, Size::new(width, height, 1), Layout::Planar)?;
        let per_pixel = anchors.len().checked_div(values.len()).unwrap_or(0);
        ensure_len("anchors", per_pixel.max(1) * values.len(), anchors.len())?;
        let mut lists = anchors.chunks(per_pixel.max(1)).zip(0..);
        for y in 0..height.min(values.len()) {
            for (x, (anchors, point)) in (0..width).zip(&mut lists) {
                let Some(&node) = anchors.first().filter(|&&node| node != NONE) else { continue };
                let Some([u, v]) = self.flow.pixel(x, y) else { continue };
                let position = Bilinear::moved(x as i32, y as i32, u, v);
                let Some(corners) = position.corners(&image, 0) else { continue };
                let near = corners.into_iter().fold(u16::MAX, u16::min);
                let far = corners.into_iter().fold(0, u16::max);
                if near > 0 && f32::from(far - near) < max_step * units_per_metre {
                    let depth = position.blend(corners.map(f32::from)) / units_per_metre;
                    let (x, y) = (x as f32 + u, y as f32 + v);
                    found(node, Match { point, x, y, depth, confidence: 1.0 })?;
                }
            }
        }
        Ok(())
    }
}

layout! {
    struct Scratch(nodes) {
        counts: [u32; nodes],
        credits: [u32; nodes],
    }
}

/// The scratch that [`find_matches`] needs for up to `nodes` nodes.
pub const fn find_matches_bytes(nodes: usize) -> usize {
    Scratch::bytes(nodes)
}

/// Follows the flow from each pixel, and returns the matches, in pixel order, at the front of
/// `out`. `anchors` holds the same number of nodes for every pixel, nearest first.
///
/// A pixel has none if it lacks a first anchor or flow, or lands outside the target, on unknown
/// depth, or between depths that are `max_step` metres or more apart. Of the pixels that share a
/// first anchor, `per_node` are kept, evenly spread, so small and distant parts are not crowded
/// out. `out` therefore never needs more than `nodes * per_node` places.
pub fn find_matches<'a>(
    anchors: &[u32],
    nodes: usize,
    target: &Target<'_>,
    max_step: f32,
    per_node: u32,
    out: &'a mut [Match],
    scratch: &mut [u8],
) -> Result<&'a [Match]> {
    let Scratch { counts, credits } = Scratch::carve(scratch, nodes)?;
    target.check(target.depth.width, target.depth.height)?;
    ensure(is_positive(max_step), "the largest step in depth must be above 0")?;
    counts.fill(0);
    target.each(anchors, max_step, |node, found| {
        let count = counts.get_mut(node as usize);
        *count.ok_or_else(|| bad_anchor(node, nodes, found.point as usize))? += 1;
        Ok(())
    })?;
    let needed: u32 = counts.iter().map(|&count| count.min(per_node)).sum();
    if needed as usize > out.len() {
        return Err(Error::capacity("matches", needed, out.len()));
    }
    credits.iter_mut().zip(&*counts).for_each(|(credit, count)| *credit = count / 2);
    let mut matches = Padded::new("matches", out);
    target.each(anchors, max_step, |node, found| {
        let (count, credit) = (*counts.at(node as usize)?, credits.at_mut(node as usize)?);
        *credit += count.min(per_node);
        if *credit >= count {
            *credit -= count;
            matches.push(found)?;
        }
        Ok(())
    })?;
    Ok(matches.into_slice())
}
