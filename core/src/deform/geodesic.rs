//! Shortest paths over the mesh, from one node to its neighbours and the pixels around it.

use super::mesh::{Cell, Mark, least};
use super::nearest::Nearest;
use super::shares::{in_shares, shares, take};
use super::{ANCHORS, NEIGHBOURS, NONE};
use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result};
use crate::index::{Table, hash_words};
use crate::memory::Access;
use core::ops::Range;

/// Stands for the first edge of a node that is still to be searched from.
const PENDING: u32 = NONE - 1;

/// What every search reads.
pub(super) struct Mesh<'a> {
    pub marks: &'a [u8],
    pub width: usize,
    /// The distance of every cell between searches: just beyond the longest path allowed.
    pub unreached: f32,
    /// Each node's number, by the hash of its pixel.
    pub numbers: Table<'a>,
    pub node_pixels: &'a [u32],
}

/// What searches change, for the pixels from `first` on.
pub(super) struct Band<'a> {
    pub first: usize,
    pub cells: &'a mut [Cell],
    pub anchors: &'a mut [[u32; ANCHORS]],
    pub distances: &'a mut [[f32; ANCHORS]],
    /// Two lists with room for every pixel and one more.
    pub open: &'a mut [u32],
    pub settled: &'a mut [u32],
}

impl Mesh<'_> {
    /// Finds the `edges` and their `lengths` for each node that `kept` does not mark as [`NONE`],
    /// and the anchors of `all` pixels.
    ///
    /// Each worker has some nodes and the band of pixels that they lie in. A search that comes to
    /// the rim of its band is given up, and tried again in the next pass, which has one band fewer.
    #[inline(never)]
    pub fn search(
        &self,
        cpu: Cpu<'_>,
        all: &mut Band<'_>,
        kept: &[u32],
        edges: &mut [[u32; NEIGHBOURS]],
        lengths: &mut [[f32; NEIGHBOURS]],
    ) -> Result {
        let pixels = all.cells.len();
        let most = shares(cpu, pixels.saturating_mul(100));
        for (row, _) in edges.iter_mut().zip(kept).filter(|&(_, &kept)| kept != NONE) {
            row[0] = PENDING;
        }
        for bands in (1..most + 1).rev() {
            let (mut rest, mut edges, mut lengths) = (all.borrow(), &mut *edges, &mut *lengths);
            let cut = |nodes: Range<usize>| {
                let end = self.node_pixels.get(nodes.end).map_or(pixels, |&pixel| pixel as usize);
                (rest.take(end), take(&mut edges, nodes.len()), take(&mut lengths, nodes.len()))
            };
            in_shares(
                cpu,
                kept.len(),
                bands,
                cut,
                #[inline(always)]
                |nodes, (mut band, edges, lengths)| {
                    if bands == most {
                        band.anchors.fill([NONE; ANCHORS]);
                        band.distances.fill([f32::INFINITY; ANCHORS]);
                    }
                    for (node, (nodes, distances)) in nodes.zip(edges.iter_mut().zip(lengths)) {
                        if nodes[0] == PENDING {
                            band.run(self, node as u32, Nearest { nodes, distances })?;
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(())
    }
}

impl Band<'_> {
    fn borrow(&mut self) -> Band<'_> {
        let Self { first, cells, anchors, distances, open, settled } = self;
        Band { first: *first, cells, anchors, distances, open, settled }
    }

    /// Splits off the pixels before `end`.
    fn take(&mut self, end: usize) -> Self {
        let (first, count) = (self.first, end.saturating_sub(self.first));
        self.first += count;
        // No search opens every pixel of a band that has a rim, so only the last needs the one more.
        let room = count + usize::from(count == self.cells.len());
        Self {
            first,
            cells: take(&mut self.cells, count),
            anchors: take(&mut self.anchors, count),
            distances: take(&mut self.distances, count),
            open: take(&mut self.open, room),
            settled: take(&mut self.settled, room),
        }
    }

    /// The band's pixels that are more than a row from every other band.
    fn inside(&self, mesh: &Mesh<'_>) -> Range<usize> {
        let (count, rim) = (self.cells.len(), |shared| if shared { mesh.width + 1 } else { 0 });
        rim(self.first > 0)..count.saturating_sub(rim(self.first + count < mesh.marks.len()))
    }

    /// Finds the `edges` of `node`. If there are at least two, so that it may stay in the graph,
    /// offers it as an anchor to every pixel that is nearer than its last possible neighbour.
    ///
    /// It is Dijkstra's search without a heap. A pixel that is within its own shortest side of the
    /// nearest open pixel can get no nearer, so each round settles a whole ring at once.
    #[inline(always)]
    fn run(&mut self, mesh: &Mesh<'_>, node: u32, mut edges: Nearest<'_, NEIGHBOURS>) -> Result {
        let (&Mesh { width, unreached, node_pixels, .. }, inside) = (mesh, self.inside(mesh));
        let (first, marks) = (self.first as u32, mesh.marks.at(self.first..)?);
        let start = node_pixels.at(node as usize)?.wrapping_sub(first);
        let Some(cell) = self.cells.get_mut(start as usize) else { return Ok(()) };
        (cell.distance, *self.open.at_mut(0)?) = (0.0, start);
        (*edges.nodes, *edges.distances) = ([NONE; NEIGHBOURS], [f32::INFINITY; NEIGHBOURS]);
        let (mut open, mut settled) = (1, 0);
        let reach = 'search: loop {
            let mut nearest = f32::INFINITY.to_bits();
            for &pixel in self.open.at(..open)? {
                nearest = nearest.min(self.cells.at(pixel as usize)?.distance.to_bits());
            }
            let (nearest, furthest) = (f32::from_bits(nearest), edges.distances[NEIGHBOURS - 1]);
            if nearest >= furthest {
                break if edges.nodes[1] == NONE { 0.0 } else { furthest };
            }
            let ring = settled;
            (open, settled) = self.settle(nearest, open, settled)?;
            for &pixel in self.settled.at(ring..settled)? {
                if !SMALL && !inside.contains(&(pixel as usize)) {
                    edges.nodes[0] = PENDING;
                    break 'search 0.0;
                }
                open = relax(self.cells, pixel as usize, width, unreached, self.open, open)?;
                if marks.at(pixel as usize)? & Mark::SAMPLE != 0 && pixel != start {
                    let is_here =
                        |node: u32| node_pixels.get(node as usize) == Some(&(first + pixel));
                    let other = mesh.numbers.find(hash_words([first + pixel]), is_here);
                    let other = other.ok_or(Error::internal("node of a pixel"))?;
                    edges.insert(other, self.cells.at(pixel as usize)?.distance);
                }
            }
        };
        for &pixel in self.open.at(..open)? {
            self.cells.at_mut(pixel as usize)?.distance = unreached;
        }
        for &pixel in self.settled.at(..settled)? {
            let pixel = pixel as usize;
            let distance = core::mem::replace(&mut self.cells.at_mut(pixel)?.distance, unreached);
            if distance < reach {
                let (nodes, distances) =
                    (self.anchors.at_mut(pixel)?, self.distances.at_mut(pixel)?);
                Nearest { nodes, distances }.offer(node, distance);
            }
        }
        Ok(())
    }

    /// Moves the open pixels whose distance is final to the settled ones. Returns both lengths.
    #[inline(always)]
    fn settle(&mut self, nearest: f32, open: usize, mut settled: usize) -> Result<(usize, usize)> {
        // The top bit is free, and notes the answer. See `in_batches` for why that comes first.
        let (open, mut kept) = (self.open.at_mut(..open)?, 0);
        for pixel in open.iter_mut() {
            let cell = self.cells.at(*pixel as usize)?;
            *pixel |= u32::from(cell.distance <= nearest + cell.shortest) << 31;
        }
        for at in 0..open.len() {
            let (pixel, is_final) = (open[at] << 1 >> 1, open[at] as usize >> 31);
            (*open.at_mut(kept)?, *self.settled.at_mut(settled)?) = (pixel, pixel);
            (kept, settled) = (kept + 1 - is_final, settled + is_final);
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
    let [western, northern] =
        [cells.get(west), cells.get(north)].map(|cell| *cell.unwrap_or(&Cell::ALONE));
    let steps = [
        (north, northern.left),
        (north.wrapping_add(1), northern.diagonal),
        (west, western.top),
        (pixel + 1, here.top),
        (west.wrapping_add(width), western.diagonal),
        (pixel + width, here.left),
    ];
    let mut fresh = [false; 6];
    for (fresh, (to, side)) in fresh.iter_mut().zip(steps) {
        if let Some(cell) = cells.get_mut(to) {
            let (old, new) = (cell.distance, here.distance + side);
            cell.distance = least(new, old);
            *fresh = (new < old) & (old.to_bits() == unreached.to_bits());
        }
    }
    // Afterwards, for the reason that `in_batches` gives.
    for (fresh, (to, _)) in fresh.into_iter().zip(steps) {
        *open.at_mut(count)? = to as u32;
        count += usize::from(fresh);
    }
    Ok(count)
}
