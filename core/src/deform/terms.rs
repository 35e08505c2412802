//! Which nodes each residual ties together, and so which blocks the normal equations have.

use super::Problem;
use super::shares::{in_shares, shares, take};
use super::skin::{MAX_ANCHORS, NONE, bad_anchor};
use crate::error::{Error, Place, Result};
use crate::index::{Groups, scatter_by};
use crate::memory::{Access, copy};
use crate::{Cpu, layout};
use core::ops::Range;

const fn pairs_of(anchors: usize) -> usize {
    anchors.saturating_mul(anchors.saturating_sub(1)) / 2
}

layout! {
    /// The matches, rearranged once so that each iteration reads them straight through.
    pub(super) struct Terms(nodes, edges, pairs, matches, per_point) {
        pub points: [[f32; 3]; matches],
        /// Each match's distinct anchors in descending order, then [`NONE`].
        pub anchors: [u32; matches, per_point],
        pub weights: [f32; matches, per_point],
        /// The block of each pair of a match's anchors.
        pub slots: [u32; matches, pairs_of(per_point)],
        /// The block of each edge.
        pub edge_slots: [u32; edges],
        pub row_starts: [u32; nodes + 1],
        pub columns: [u32; pairs],
        use_starts: [u32; nodes + 2],
        uses: [u32; matches.saturating_mul(per_point).saturating_add(edges)],
        latest: [u32; nodes],
    }
}

/// One match, ready to add to the equations.
pub(super) struct Term<'a> {
    pub point: &'a [f32; 3],
    pub anchors: &'a [u32],
    pub weights: &'a [f32],
    pub slots: &'a [u32],
}

impl Terms<'_> {
    /// Checks the problem and lays out its terms. Returns the number of blocks below the diagonal.
    pub fn prepare(&mut self, cpu: Cpu<'_>, problem: &Problem<'_>) -> Result<usize> {
        let (matches, per_point) = (problem.matches, problem.skin.per_point);
        let mut rest = (&mut *self.points, &mut *self.anchors, &mut *self.weights);
        let cut = |range: Range<usize>| {
            let (count, entries) = (range.len(), range.len() * per_point);
            (take(&mut rest.0, count), take(&mut rest.1, entries), take(&mut rest.2, entries))
        };
        in_shares(
            cpu,
            matches.len(),
            shares(cpu, matches.len().saturating_mul(100)),
            cut,
            #[inline(always)]
            |range, (points, mut anchors, mut weights)| {
                for (index, point) in range.zip(points) {
                    let lists = (take(&mut anchors, per_point), take(&mut weights, per_point));
                    *point = copy_match(problem, index, lists)?;
                }
                Ok(())
            },
        )?;
        let nodes = problem.nodes.len();
        for (index, &[from, to]) in problem.edges.iter().enumerate() {
            if from.max(to) as usize >= nodes {
                let end = from.max(to) as i32;
                return Err(Error::out_of_range("edge end", end, nodes).at(Place::Edge(index)));
            }
        }
        self.place_blocks(problem)
    }

    #[inline(always)]
    pub fn get(&self, index: usize, per_point: usize) -> Result<Term<'_>> {
        let anchors = self.anchors.row(index, per_point)?;
        Ok(Term {
            point: self.points.at(index)?,
            anchors: anchors.at(..used(anchors))?,
            weights: self.weights.row(index, per_point)?,
            slots: self.slots.row(index, pairs_of(per_point))?,
        })
    }

    /// Goes through the rows in turn, giving a block to each lower node that shares a term.
    fn place_blocks(&mut self, problem: &Problem<'_>) -> Result<usize> {
        let (nodes, per_point) = (problem.nodes.len(), problem.skin.per_point);
        let anchors = self.anchors.at(..problem.matches.len() * per_point)?;
        let upper_ends = problem.edges.iter().map(|&[from, to]| from.max(to));
        let keys = anchors.iter().map(|&anchor| anchor.min(nodes as u32)).chain(upper_ends);
        let starts = self.use_starts.at_mut(..nodes + 2)?;
        scatter_by("node", keys, starts, |position, slot| {
            *self.uses.at_mut(slot)? = position as u32;
            Ok(())
        })?;
        let uses = Groups { starts, items: self.uses };
        // One more than the newest block in each column, so it is in this row if above `start`.
        self.latest.at_mut(..nodes)?.fill(0);
        let mut count = 0u32;
        for row in 0..nodes {
            let start = count;
            *self.row_starts.at_mut(row)? = start;
            let mut block = |column: u32| -> Result<u32> {
                let latest = self.latest.at_mut(column as usize)?;
                if *latest <= start {
                    if let Some(place) = self.columns.get_mut(count as usize) {
                        *place = column;
                    }
                    count = count.checked_add(1).ok_or(Error::overflow("node pairs"))?;
                    *latest = count;
                }
                Ok(*latest - 1)
            };
            for &position in uses.get(row)? {
                if let Some(edge) = (position as usize).checked_sub(anchors.len()) {
                    let &[from, to] = problem.edges.at(edge)?;
                    let slot = if from == to { NONE } else { block(from.min(to))? };
                    *self.edge_slots.at_mut(edge)? = slot;
                    continue;
                }
                let width = (per_point as u32).max(1);
                let (index, own) = ((position / width) as usize, (position % width) as usize);
                let list = anchors.row(index, per_point)?;
                let later = list.at(own + 1..used(list))?;
                let first = pairs_of(own + 1 + later.len()) - pairs_of(1 + later.len());
                let slots = self.slots.row_mut(index, pairs_of(per_point))?.at_mut(first..)?;
                for (slot, &column) in slots.iter_mut().zip(later) {
                    *slot = block(column)?;
                }
            }
        }
        *self.row_starts.at_mut(nodes)? = count;
        if count as usize > self.columns.len() {
            return Err(Error::capacity(PAIRS, count, self.columns.len()));
        }
        Ok(count as usize)
    }
}

/// Checks a match, and fills its `lists` of anchors and weights. Returns its point.
#[inline(always)]
fn copy_match(
    problem: &Problem<'_>,
    index: usize,
    lists: (&mut [u32], &mut [f32]),
) -> Result<[f32; 3]> {
    let (Problem { skin, nodes, .. }, found) = (problem, problem.matches.at(index)?);
    let (row, per_point) = (found.point as usize, skin.per_point);
    let outside = Error::out_of_range("matched point", row, skin.points.len());
    let point = skin.points.get(row).ok_or(outside.at(Place::Index(index)))?;
    // Adding 1 turns NONE into 0, which then sorts last.
    let mut sorted = [(0u32, 0.0); MAX_ANCHORS];
    let list = skin.anchors.row(row, per_point)?.iter().zip(skin.weights.row(row, per_point)?);
    for (filled, (&anchor, &weight)) in list.enumerate().filter(|(_, (a, _))| **a != NONE) {
        if anchor as usize >= nodes.len() {
            return Err(bad_anchor(anchor, nodes.len(), row));
        }
        let (mut moving, sorted) = ((anchor + 1, weight), sorted.at_mut(..=filled)?);
        if let Some(same) = sorted.iter_mut().find(|other| other.0 == moving.0) {
            same.1 += weight;
            continue;
        }
        for place in sorted {
            let swaps = moving.0 > place.0;
            (*place, moving) =
                core::hint::select_unpredictable(swaps, (moving, *place), (*place, moving));
        }
    }
    let weights = sorted.map(|(_, weight)| weight);
    let numbers = [found.x, found.y, found.depth, found.confidence];
    if !(point.iter().sum::<f32>() + weights.iter().chain(&numbers).sum::<f32>()).is_finite() {
        let rule = "a match, its point and its weights must be finite";
        return Err(Error::invalid(rule).at(Place::Index(index)));
    }
    let anchors = sorted.map(|(key, _)| key.wrapping_sub(1));
    copy(lists.0, anchors.at(..per_point)?)?;
    copy(lists.1, weights.at(..per_point)?)?;
    Ok(*point)
}

/// What the error for too many blocks calls them.
pub(super) const PAIRS: &str = "node pairs";

#[inline(always)]
fn used(anchors: &[u32]) -> usize {
    anchors.iter().rposition(|&anchor| anchor != NONE).map_or(0, |last| last + 1)
}
