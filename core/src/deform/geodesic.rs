//! Shortest paths over the mesh, from one node to its neighbours and the pixels around it.

use super::mesh::{Cell, Mark, least};
use super::{ANCHORS, NEIGHBOURS, NONE};
use crate::error::{Error, Result};
use crate::index::{Table, hash_words};
use crate::memory::Access;

/// The nearest `N` nodes found so far, nearest first. Unused places are [`NONE`], infinitely far.
pub(super) struct Nearest<'a, const N: usize> {
    pub nodes: &'a mut [u32; N],
    pub distances: &'a mut [f32; N],
}

impl<const N: usize> Nearest<'_, N> {
    /// Adds a node behind any that are as near, dropping the furthest.
    #[inline(always)]
    fn insert(&mut self, node: u32, distance: f32) {
        // Selects, not branches: the place is too hard to predict.
        let (mut nodes, mut distances) = ([node; N], [distance; N]);
        for at in 1..N {
            let shifts = distance < self.distances[at - 1];
            nodes[at] = core::hint::select_unpredictable(shifts, self.nodes[at - 1], node);
            distances[at] = if shifts { self.distances[at - 1] } else { distance };
        }
        for at in 0..N {
            let changes = distance < self.distances[at];
            self.nodes[at] = core::hint::select_unpredictable(changes, nodes[at], self.nodes[at]);
            self.distances[at] = least(distances[at], self.distances[at]);
        }
    }
}

/// Dijkstra's search without a heap. A pixel that is within its own shortest side of the nearest
/// open pixel can get no nearer, so each round settles a whole ring at once.
pub(super) struct Search<'a> {
    pub cells: &'a mut [Cell],
    pub marks: &'a [u8],
    pub width: usize,
    /// The distance of every cell between searches: just beyond the longest path allowed.
    pub unreached: f32,
    /// Each node's number, by the hash of its pixel.
    pub numbers: Table<'a>,
    pub node_pixels: &'a [u32],
    /// Two lists with room for every pixel and one more.
    pub open: &'a mut [u32],
    pub settled: &'a mut [u32],
}

impl Search<'_> {
    /// Finds the `edges` of `node`. If there are at least two, so that it may stay in the graph,
    /// offers it as an anchor to every pixel that is nearer than its last possible neighbour.
    #[inline(always)]
    pub fn run(
        &mut self,
        node: u32,
        mut edges: Nearest<'_, NEIGHBOURS>,
        anchors: &mut [[u32; ANCHORS]],
        distances: &mut [[f32; ANCHORS]],
    ) -> Result {
        (*edges.nodes, *edges.distances) = ([NONE; NEIGHBOURS], [f32::INFINITY; NEIGHBOURS]);
        let start = *self.node_pixels.at(node as usize)?;
        self.cells.at_mut(start as usize)?.distance = 0.0;
        *self.open.at_mut(0)? = start;
        let (mut open, mut settled) = (1, 0);
        loop {
            let mut nearest = f32::INFINITY.to_bits();
            for &pixel in self.open.at(..open)? {
                nearest = nearest.min(self.cells.at(pixel as usize)?.distance.to_bits());
            }
            let nearest = f32::from_bits(nearest);
            if nearest >= edges.distances[NEIGHBOURS - 1] {
                break;
            }
            let ring = settled;
            (open, settled) = self.settle(nearest, open, settled)?;
            for &pixel in self.settled.at(ring..settled)? {
                open =
                    relax(self.cells, pixel as usize, self.width, self.unreached, self.open, open)?;
                if self.marks.at(pixel as usize)? & Mark::SAMPLE != 0 && pixel != start {
                    let is_here = |node: u32| self.node_pixels.get(node as usize) == Some(&pixel);
                    let other = self.numbers.find(hash_words([pixel]), is_here);
                    let other = other.ok_or(Error::internal("node of a pixel"))?;
                    edges.insert(other, self.cells.at(pixel as usize)?.distance);
                }
            }
        }
        let reach = if edges.nodes[1] == NONE { 0.0 } else { edges.distances[NEIGHBOURS - 1] };
        for &pixel in self.open.at(..open)? {
            self.cells.at_mut(pixel as usize)?.distance = self.unreached;
        }
        for &pixel in self.settled.at(..settled)? {
            let pixel = pixel as usize;
            let distance =
                core::mem::replace(&mut self.cells.at_mut(pixel)?.distance, self.unreached);
            let distances = distances.at_mut(pixel)?;
            // Of two nodes that are exactly as near, NeuralTracking keeps only the first.
            let tied = distances.iter().fold(false, |tied, &other| tied | (other == distance));
            if distance < reach && !tied {
                Nearest { nodes: anchors.at_mut(pixel)?, distances }.insert(node, distance);
            }
        }
        Ok(())
    }

    /// Moves the open pixels whose distance is final to the settled ones. Returns both lengths.
    #[inline(always)]
    fn settle(&mut self, nearest: f32, open: usize, mut settled: usize) -> Result<(usize, usize)> {
        let mut kept = 0;
        for at in 0..open {
            let pixel = *self.open.at(at)?;
            let cell = self.cells.at(pixel as usize)?;
            let is_final = cell.distance <= nearest + cell.shortest;
            *self.open.at_mut(kept)? = pixel;
            *self.settled.at_mut(settled)? = pixel;
            kept += usize::from(!is_final);
            settled += usize::from(is_final);
        }
        Ok((kept, settled))
    }
}

/// Shortens the paths to the neighbours of `pixel`, and appends those that are reached for the
/// first time to the `count` pixels in `open`. Returns the new count.
#[inline(always)]
fn relax(
    cells: &mut [Cell],
    pixel: usize,
    width: usize,
    unreached: f32,
    open: &mut [u32],
    mut count: usize,
) -> Result<usize> {
    let (west, north) = (pixel.wrapping_sub(1), pixel.wrapping_sub(width));
    let here = *cells.at(pixel)?;
    let missing = [f32::INFINITY; 2];
    let [to_west, to_south_west] =
        cells.get(west).map_or(missing, |cell| [cell.top, cell.diagonal]);
    let [to_north, to_north_east] =
        cells.get(north).map_or(missing, |cell| [cell.left, cell.diagonal]);
    let mut step = |to: usize, side: f32| -> Result {
        if let Some(cell) = cells.get_mut(to) {
            let (old, new) = (cell.distance, here.distance + side);
            cell.distance = least(new, old);
            *open.at_mut(count)? = to as u32;
            count += usize::from((new < old) & (old.to_bits() == unreached.to_bits()));
        }
        Ok(())
    };
    step(north, to_north)?;
    step(north.wrapping_add(1), to_north_east)?;
    step(west, to_west)?;
    step(pixel + 1, here.top)?;
    step(west.wrapping_add(width), to_south_west)?;
    step(pixel + width, here.left)?;
    Ok(count)
}
