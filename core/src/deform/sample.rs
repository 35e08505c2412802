//! Choosing nodes from the mesh, in time that is linear in its size.

use super::mesh::{Mark, squared_distance};
use crate::error::Result;
use crate::index::{Table, hash_words};
use crate::memory::Access;

/// Marks the vertices, and makes a node of each inner one that is further than `coverage` from
/// all earlier nodes. Vertices come in the order in which the triangles first use them.
///
/// Returns the number of nodes, and writes the pixels of as many as `nodes` has room for.
pub(super) fn sample_nodes(
    points: &[[f32; 3]],
    width: usize,
    coverage: f32,
    marks: &mut [u8],
    slots: &mut [u32],
    nodes: &mut [u32],
) -> Result<usize> {
    let inner = marks.iter().filter(|&&mark| mark & Mark::INNER != 0).count();
    let mut grid = Grid { table: Table::new(slots, inner)?, points, coverage, recent: None };
    let [(_, upper), (_, lower)] = Mark::triangles(width);
    let (both, mut count) = ([upper[0], upper[1], upper[2], lower[0]], 0);
    for pixel in 0..marks.len() {
        let faces = *marks.at(pixel)?;
        if faces & (Mark::UPPER | Mark::LOWER) == 0 {
            continue;
        }
        // Inside a surface only the last corner of a square is new.
        let seen = faces & marks.at(pixel + 1)? & marks.at(pixel + width)? & Mark::VERTEX != 0;
        let corners = match (faces & Mark::UPPER != 0, faces & Mark::LOWER != 0) {
            (_, true) if seen => lower.at(..1)?,
            (true, true) => &both,
            (true, false) => &upper[..],
            (false, _) => &lower,
        };
        for corner in corners.iter().map(|offset| pixel + offset) {
            let mark = marks.at_mut(corner)?;
            let is_new = *mark & (Mark::VERTEX | Mark::INNER) == Mark::INNER;
            *mark |= Mark::VERTEX;
            if is_new && grid.add_if_uncovered(corner)? {
                *mark |= Mark::SAMPLE;
                if let Some(node) = nodes.get_mut(count) {
                    *node = corner as u32;
                }
                count += 1;
            }
        }
    }
    Ok(count)
}

/// The pixels of the nodes so far, hashed by the cube of space that each is in.
struct Grid<'a> {
    table: Table<'a>,
    points: &'a [[f32; 3]],
    coverage: f32,
    /// The node that covered the last vertex, and so most likely covers the next.
    recent: Option<[f32; 3]>,
}

impl Grid<'_> {
    #[inline]
    fn add_if_uncovered(&mut self, pixel: usize) -> Result<bool> {
        let (point, limit) = (self.points.at(pixel)?, self.coverage * self.coverage);
        let covers = |node: &[f32; 3]| squared_distance(node, point) <= limit;
        if self.recent.as_ref().is_some_and(covers) {
            return Ok(false);
        }
        // Cubes are wider than a node's ball, so two along each axis hold all nodes in reach.
        let (reach, scale) = (1.01 * self.coverage, 0.49 / self.coverage);
        let cube = |shift: f32| point.map(|value| ((value + shift) * scale) as i32 as u32);
        let sides = [cube(-reach), cube(reach)];
        let found = (0..8).find_map(|corner: usize| {
            let key = [sides[corner & 1][0], sides[corner >> 1 & 1][1], sides[corner >> 2 & 1][2]];
            let near = |node: u32| self.points.get(node as usize).is_some_and(covers);
            self.table.find(hash_words(key), near)
        });
        self.recent = Some(*self.points.at(found.map_or(pixel, |node| node as usize))?);
        if found.is_none() {
            self.table.find_or_insert(hash_words(cube(0.0)), pixel as u32, |_| false)?;
        }
        Ok(found.is_none())
    }
}
