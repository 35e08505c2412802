//! The triangle mesh of a depth image, kept on its pixel grid, and its erosion.

use super::shares::{in_shares, ranges, shares, take};
use crate::Cpu;
use crate::error::{Result, ensure, ensure_len, narrow};
use crate::flow::Intrinsics;
use crate::memory::Access;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// A depth image, row by row.
#[derive(Clone, Copy, Debug)]
pub struct Depth<'a> {
    /// Distances along the camera's axis. 0 is unknown.
    pub values: &'a [u16],
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// What a value of one metre is: 1000 for millimetres.
    pub units_per_metre: f32,
}

impl<'a> Depth<'a> {
    /// An image in millimetres, as most sensors give it.
    pub const fn millimetres(values: &'a [u16], width: usize, height: usize) -> Self {
        Self { values, width, height, units_per_metre: 1000.0 }
    }

    /// The number of pixels, once the image is known to be sound.
    pub(super) fn pixels(&self) -> Result<usize> {
        ensure(is_positive(self.units_per_metre), "depth units per metre must be above 0")?;
        ensure_len("depth values", self.width.saturating_mul(self.height), self.values.len())?;
        narrow::<i32, _>("pixels", self.values.len())?;
        Ok(self.values.len())
    }
}

/// What is to be tracked: the pixels that have a depth and lie in the mask.
#[derive(Clone, Copy, Debug)]
pub struct Surface<'a> {
    /// The depth image.
    pub depth: Depth<'a>,
    /// One byte for each pixel, 0 to leave it out. `None` keeps them all.
    pub mask: Option<&'a [u8]>,
    /// The camera.
    pub intrinsics: Intrinsics,
}

/// The bits that say what a pixel (x, y) is in the mesh.
#[derive(Debug)]
pub struct Mark;

impl Mark {
    /// The mesh has the triangle (x, y), (x, y + 1), (x + 1, y).
    pub const UPPER: u8 = 1;
    /// The mesh has the triangle (x + 1, y + 1), (x + 1, y), (x, y + 1).
    pub const LOWER: u8 = 2;
    /// The pixel is a corner of a triangle.
    pub const VERTEX: u8 = 4;
    /// The pixel survived erosion, so it could have become a node.
    pub const INNER: u8 = 8;
    /// The pixel was sampled as a node, which may since have been dropped for lack of edges.
    pub const SAMPLE: u8 = 16;

    /// Each triangle's bit, and how many pixels after the marked one its corners are.
    pub const fn triangles(width: usize) -> [(u8, [usize; 3]); 2] {
        [(Self::UPPER, [0, width, 1]), (Self::LOWER, [width + 1, 1, width])]
    }
}

const FACES: u8 = Mark::UPPER | Mark::LOWER;

/// A pixel's place in the searches, and the sides of the square that it is the top left of.
/// A side that no triangle has is infinitely long.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    pub distance: f32,
    /// The shortest of all six sides that meet at the pixel.
    pub shortest: f32,
    pub top: f32,
    pub left: f32,
    /// From (x + 1, y) to (x, y + 1).
    pub diagonal: f32,
}

impl Cell {
    /// A pixel of no triangle.
    pub const ALONE: Self = {
        let far = f32::INFINITY;
        Self { distance: far, shortest: far, top: far, left: far, diagonal: far }
    };
}

pub(super) fn is_positive(value: f32) -> bool {
    value > 0.0 && value.is_finite()
}

/// The sum is in NeuralTracking's order, so that ties between distances fall as they do there.
#[inline(always)]
pub(super) fn squared_distance(a: &[f32; 3], b: &[f32; 3]) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    x * x + (y * y + z * z)
}

/// `min`, without its slow care for NaN.
#[inline(always)]
pub(super) fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Fills `points`, the triangles in `marks`, and `cells`, whose distances become `unreached`.
pub(super) fn build(
    cpu: Cpu<'_>,
    surface: &Surface<'_>,
    max_side: f32,
    unreached: f32,
    points: &mut [[f32; 3]],
    marks: &mut [u8],
    cells: &mut [Cell],
) -> Result {
    let Depth { values, width, height, .. } = surface.depth;
    surface.intrinsics.check()?;
    ensure_len("mask values", values.len(), surface.mask.map_or(values.len(), <[u8]>::len))?;
    let (height, bands) = (height.min(values.len()), shares(cpu, values.len().saturating_mul(20)));
    let mut rest = (&mut *points, &mut *marks, &mut *cells);
    let cut = |rows: Range<usize>| {
        let count = rows.len() * width;
        (take(&mut rest.0, count), take(&mut rest.1, count), take(&mut rest.2, count))
    };
    in_shares(
        cpu,
        height,
        bands,
        cut,
        #[inline(always)]
        |rows, (points, marks, cells)| {
            cells.fill(Cell { distance: unreached, ..Cell::ALONE });
            marks.fill(0);
            back_project(surface, rows, points)?;
            triangulate(points, width, max_side, marks, cells)
        },
    )?;
    // The squares between two bands.
    for rows in ranges(height, bands).skip(1).filter(|rows| !rows.is_empty()) {
        let seam = (rows.start - 1) * width..(rows.start + 1) * width;
        let (marks, cells) = (marks.at_mut(seam.clone())?, cells.at_mut(seam.clone())?);
        triangulate(points.at(seam)?, width, max_side, marks, cells)?;
    }
    Ok(())
}

/// Back-projects some rows of the surface. Every other pixel in them becomes the origin.
fn back_project(surface: &Surface<'_>, rows: Range<usize>, points: &mut [[f32; 3]]) -> Result {
    let Depth { values, width, units_per_metre, .. } = surface.depth;
    points.fill([0.0; 3]);
    for (own, y) in rows.enumerate() {
        let mask = surface.mask.map(|mask| mask.row(y, width)).transpose()?.unwrap_or_default();
        let row = points.row_mut(own, width)?.iter_mut().zip(values.row(y, width)?);
        for (x, (point, &value)) in row.enumerate() {
            if mask.get(x) != Some(&0) && value != 0 {
                let z = f32::from(value) / units_per_metre;
                *point = surface.intrinsics.back_project(x as f32, y as f32, z);
            }
        }
    }
    Ok(())
}

/// Marks the triangles whose sides are at most `max_side` long, and notes those sides in `cells`.
fn triangulate(
    points: &[[f32; 3]],
    width: usize,
    max_side: f32,
    marks: &mut [u8],
    cells: &mut [Cell],
) -> Result {
    let length = |a, b| libm::sqrtf(squared_distance(a, b));
    for y in 1..points.len().checked_div(width).unwrap_or(0) {
        let squares = points.row(y - 1, width)?.array_windows();
        let squares = squares.zip(points.row(y, width)?.array_windows());
        for (pixel, ([a, b], [c, d])) in ((y - 1) * width..).zip(squares) {
            if b[2] == 0.0 || c[2] == 0.0 {
                continue;
            }
            let diagonal = length(b, c);
            let [top, left, right, bottom] =
                [length(a, b), length(a, c), length(b, d), length(c, d)];
            let short = |sides: [f32; 2]| (sides[0] <= max_side) & (sides[1] <= max_side);
            let upper = a[2] != 0.0 && diagonal <= max_side && short([top, left]);
            let lower = d[2] != 0.0 && diagonal <= max_side && short([right, bottom]);
            let (above, below) = (cells.at_mut(pixel..)?).split_at_mut_checked(width).unzip();
            let (Some([a, b, ..]), Some([c, d, ..])) = (above, below) else {
                return Err(crate::Error::internal("mesh cells"));
            };
            let meet = |cell: &mut Cell, one, other| {
                cell.shortest = least(cell.shortest, least(one, other));
            };
            if upper {
                (a.top, a.left, a.diagonal) = (top, left, diagonal);
                meet(a, top, left);
                meet(b, top, diagonal);
                meet(c, left, diagonal);
            }
            if lower {
                (b.left, c.top, a.diagonal) = (right, bottom, diagonal);
                meet(d, right, bottom);
                meet(b, right, diagonal);
                meet(c, bottom, diagonal);
            }
            *marks.at_mut(pixel)? =
                (u8::from(upper) * Mark::UPPER) | (u8::from(lower) * Mark::LOWER);
        }
    }
    Ok(())
}

/// Drops, `rounds` times, every triangle with a corner that fewer than four share, and marks the
/// corners of those left. `faces` and `counts` are scratch, as long as `marks`.
#[inline(always)]
pub(super) fn erode(
    marks: &mut [u8],
    width: usize,
    rounds: u32,
    faces: &mut [u8],
    counts: &mut [u8],
) -> Result {
    // How far each corner of a square is from its top left, and the triangles that have it.
    let corners = [(0, Mark::UPPER), (1, FACES), (width, FACES), (width + 1, Mark::LOWER)];
    let (Some(first), Some(last)) =
        (marks.iter().position(|&mark| mark != 0), marks.iter().rposition(|&mark| mark != 0))
    else {
        return Ok(());
    };
    let marks = marks.at_mut(first..last + width + 2)?;
    let (faces, counts) = (faces.at_mut(..marks.len())?, counts.at_mut(..marks.len())?);
    crate::memory::copy(faces, marks)?;
    for round in 0..=rounds {
        counts.fill(0);
        for (offset, which) in corners {
            for (count, face) in counts.at_mut(offset..)?.iter_mut().zip(&*faces) {
                *count = count.wrapping_add(face & which & 1).wrapping_add((face & which) >> 1);
            }
        }
        if round == rounds || faces.iter().fold(0, |any, face| any | face) == 0 {
            break;
        }
        for (offset, which) in corners {
            for (count, face) in counts.at(offset..)?.iter().zip(&mut *faces) {
                *face &= if *count < 4 { !which } else { FACES };
            }
        }
    }
    for (mark, &count) in marks.iter_mut().zip(&*counts) {
        *mark |= if count > 0 { Mark::INNER } else { 0 };
    }
    Ok(())
}
