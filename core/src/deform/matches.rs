//! Where optical flow and the target's depth say that points went.

use super::mesh::{Depth, Surface, is_positive};
use super::shares::{in_shares, shares, take};
use super::skin::{NONE, bad_anchor};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::flow::{Bilinear, Flow, Image, Layout, Size};
use crate::memory::Access;
use crate::{Cpu, deform::Capacity, layout};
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

    /// Where a pixel lands, if it has flow.
    #[inline(always)]
    fn follow(&self, x: usize, y: usize) -> Option<Bilinear> {
        let [u, v] = self.target.flow.pixel(x, y)?;
        Some(Bilinear::moved(x as i32, y as i32, u, v))
    }

    /// Lowers the pixels of `front`, which are the target's from `first` on, to the depth of the
    /// source pixel (`x`, `y`) if it lands there. Returns whether it lands on another.
    #[inline(always)]
    fn project(&self, x: usize, y: usize, first: usize, front: &mut [u16]) -> bool {
        let Depth { values, width, height, .. } = self.source.depth;
        let depth = values.get(y * width + x).filter(|&&depth| depth != 0);
        let Some((&depth, Bilinear { x, y, right, down })) =
            depth.and_then(|d| Some((d, self.follow(x, y)?)))
        else {
            return false;
        };
        let (x, y) = ((x + i32::from(right > 0.5)) as usize, (y + i32::from(down > 0.5)) as usize);
        if x >= width || y >= height {
            return false;
        }
        let nearest = front.get_mut((y * width + x).wrapping_sub(first));
        nearest.map(|nearest| *nearest = depth.min(*nearest)).is_none()
    }

    /// For each pixel of the target, the least source depth that lands on it. Each worker has a band
    /// of rows, and leaves the few pixels that move out of it marked in `strays`.
    fn project_depth(
        &self,
        cpu: Cpu<'_>,
        shares: usize,
        front: &mut [u16],
        strays: &mut [u8],
    ) -> Result {
        let Depth { values, width, height, .. } = self.source.depth;
        let mut rest = (&mut *front, &mut *strays);
        in_shares(
            cpu,
            height.min(values.len()),
            shares,
            |rows| (take(&mut rest.0, rows.len() * width), take(&mut rest.1, rows.len() * width)),
            #[inline(always)]
            |rows, (front, mut strays)| {
                front.fill(u16::MAX);
                for y in rows.clone() {
                    for (x, stray) in take(&mut strays, width).iter_mut().enumerate() {
                        *stray = self.project(x, y, rows.start * width, front).into();
                    }
                }
                Ok(())
            },
        )?;
        for (y, row) in strays
            .chunks(width.max(1))
            .enumerate()
            .filter(|(_, row)| shares > 1 && row.contains(&1))
        {
            for (x, _) in row.iter().enumerate().filter(|&(_, &stray)| stray != 0) {
                self.project(x, y, 0, front);
            }
        }
        Ok(())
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
#[allow(clippy::too_many_arguments)]
pub fn find_matches<'a>(
    cpu: Cpu<'_>,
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
    let (width, shares) = (source.width, shares(cpu, pixels.saturating_mul(20)));
    frames.project_depth(cpu, shares, front, usable)?;
    let size = Size::new(source.width, source.height, 1);
    let front = Image::new(front, size, Layout::Planar)?;
    let depths = Image::new(target.values, size, Layout::Planar)?;
    let node_of = |pixel: usize| anchors.at(pixel * per_pixel).copied();
    let least = |corners: [u16; 4]| corners.into_iter().fold(u16::MAX, u16::min);

    let is_usable = |x: usize, y: usize, own: u16| {
        let position = frames.follow(x, y)?;
        let (seen, ahead) = (position.corners(&depths, 0)?, position.corners(&front, 0)?);
        let step = seen.into_iter().fold(0, u16::max) - least(seen);
        let behind = own.saturating_sub(least(ahead));
        let smooth = least(seen) > 0 && f32::from(step) < max_step * target.units_per_metre;
        Some(smooth && f32::from(behind) < max_step * source.units_per_metre)
    };
    let mut rest = &mut *usable;
    in_shares(
        cpu,
        source.height.min(pixels),
        shares,
        |rows| take(&mut rest, rows.len() * width),
        #[inline(always)]
        |rows, mut usable| {
            for y in rows {
                let row = take(&mut usable, width).iter_mut().zip(source.values.row(y, width)?);
                for (x, (usable, &own)) in row.enumerate() {
                    let anchored = node_of(y * width + x)? != NONE;
                    *usable = (anchored && is_usable(x, y, own) == Some(true)).into();
                }
            }
            Ok(())
        },
    )?;
    let usable = usable.iter().enumerate().filter(|&(_, &usable)| usable != 0);
    counts.fill(0);
    for (pixel, _) in usable.clone() {
        let node = node_of(pixel)?;
        *counts.get_mut(node as usize).ok_or_else(|| bad_anchor(node, nodes, pixel))? += 1;
    }
    let needed: u32 = counts.iter().map(|&count| count.min(per_node)).sum();
    let too_few = Error::capacity("matches", needed, out.len());
    let matches = out.get_mut(..needed as usize).ok_or(too_few)?;

    // Each usable pixel earns its node a share of a match, as in Bresenham's line.
    credits.iter_mut().zip(&*counts).for_each(|(credit, count)| *credit = count / 2);
    let mut next = 0;
    for (pixel, _) in usable {
        let node = node_of(pixel)? as usize;
        let (count, credit) = (*counts.at(node)?, credits.at_mut(node)?);
        *credit += count.min(per_node);
        let due = *credit >= count;
        *credit -= core::hint::select_unpredictable(due, count, 0);
        // A pixel that is not due is overwritten by the next.
        let Some(found) = matches.get_mut(next) else { break };
        (found.point, next) = (pixel as u32, next + usize::from(due));
    }
    let complete = |point: u32| {
        let width = width.max(1);
        let position = frames.follow(point as usize % width, point as usize / width)?;
        let depth = position.blend(position.corners(&depths, 0)?.map(f32::from));
        let (x, y) = (position.x as f32 + position.right, position.y as f32 + position.down);
        Some(Match { point, x, y, depth: depth / target.units_per_metre, confidence: 1.0 })
    };
    let mut rest = &mut *matches;
    in_shares(
        cpu,
        needed as usize,
        shares,
        |range| take(&mut rest, range.len()),
        #[inline(always)]
        |_, matches| {
            for found in matches {
                *found = complete(found.point).ok_or(Error::internal("a match"))?;
            }
            Ok(())
        },
    )?;
    Ok(matches)
}
