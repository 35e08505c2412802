//! Beam search from the root.

use super::select::{Cut, into_ranks, score};
use super::{NONE, Tree};
use crate::error::{Result, ensure};
use crate::index::Heap;
use crate::memory::Access;
use crate::{Cpu, layout};
use bytemuck::{Pod, Zeroable};

/// Rates nodes for one query. A closure with the arguments of [`score`](Self::score) is one.
pub trait Scorer {
    /// Writes a score for each of `nodes`, which are ascending and all of one layer. Higher is
    /// better, and NaN is worst. An error ends the search.
    fn score(&mut self, tree: &Tree<'_>, nodes: &[u32], scores: &mut [f32]) -> Result;
}

impl<F: FnMut(&Tree<'_>, &[u32], &mut [f32]) -> Result> Scorer for F {
    fn score(&mut self, tree: &Tree<'_>, nodes: &[u32], scores: &mut [f32]) -> Result {
        self(tree, nodes, scores)
    }
}

/// Says whether a node may be visited. Refusing an inner node hides all that is below it.
pub type Filter<'a> = &'a mut dyn FnMut(u32) -> bool;

/// A leaf that a search found.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// The item.
    pub id: u64,
    /// Its node.
    pub node: u32,
    /// What the scorer gave it.
    pub score: f32,
}

impl Hit {
    /// What follows the hits when there are fewer than were asked for.
    pub const NONE: Self = Self { id: 0, node: NONE, score: f32::NEG_INFINITY };
}

layout! {
    struct Scratch(batch, top) {
        nodes: [u32; batch],
        kept: [u32; batch],
        scores: [f32; batch],
        best: [u64; top],
    }
}

/// A beam search: keep the best nodes of a layer, and look only at their children in the next.
///
/// A leaf that is kept is set aside with its score for the final ranking. Ties go to the lower
/// node. The scorer is called at most once for each layer, and not where all would be kept anyway.
///
/// ```
/// use graflow_core::{Cpu, tree::*};
///
/// let items = Items { ids: &[10, 11, 12, 13], embeddings: &[0.0, 1.0, 5.0, 6.0], width: 1 };
/// let (mut memory, mut scratch) = ([0; Items::tree_bytes(4, 1)], [0; Items::scratch_bytes(4, 1)]);
/// let cpu = Cpu::detect();
/// let tree = items.build(cpu, Grouping::Clusters { seed: 1 }, &mut memory, &mut scratch)?;
///
/// let (beam, mut hits) = (Beam::new(&[1])?, [Hit::NONE; 2]);
/// let mut scratch = vec![0; Beam::scratch_bytes(beam.batch(&tree), hits.len())];
/// beam.search(cpu, &tree, &mut DotProduct { cpu, query: &[1.0] }, None, &mut hits, &mut scratch)?;
/// assert_eq!(hits.map(|hit| hit.id), [13, 12]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Beam<'a> {
    widths: &'a [u32],
}

impl<'a> Beam<'a> {
    /// Keeps `widths[i]` nodes in layer `i + 1`. The last width serves all deeper layers too.
    pub fn new(widths: &'a [u32]) -> Result<Self> {
        let usable = !widths.is_empty() && !widths.contains(&0);
        ensure(usable, "a beam needs at least one width, and each must be at least 1")?;
        Ok(Self { widths })
    }

    /// The most nodes that the scorer is given at once: the greatest width times the tree's
    /// fanout, or the number of leaves if that is less.
    pub fn batch(&self, tree: &Tree<'_>) -> usize {
        let widest = self.widths.iter().max().map_or(1, |&width| width as usize);
        widest.saturating_mul(tree.fanout()).min(tree.leaves()).max(1)
    }

    /// The scratch for a search with this [`batch`](Self::batch) that returns up to `top` hits.
    pub const fn scratch_bytes(batch: usize, top: usize) -> usize {
        Scratch::bytes(batch, top)
    }

    fn width(&self, layer: usize) -> usize {
        let width = self.widths.get(layer.saturating_sub(1)).or(self.widths.last());
        width.map_or(1, |&width| width as usize)
    }

    /// Fills `hits` with the best leaves, best first and then [`Hit::NONE`], and returns how many
    /// there are. After an error `hits` is as it was.
    pub fn search(
        &self,
        cpu: Cpu<'_>,
        tree: &Tree<'_>,
        scorer: &mut dyn Scorer,
        mut filter: Option<Filter<'_>>,
        hits: &mut [Hit],
        scratch: &mut [u8],
    ) -> Result<usize> {
        let Scratch { nodes, kept, scores, best } =
            Scratch::carve(scratch, self.batch(tree), hits.len())?;
        let mut best = Heap::new("hits", best);
        *nodes.at_mut(0)? = 0;
        let mut count = 1;
        for layer in 0..tree.layers() {
            if let Some(allows) = &mut filter {
                count = retain(nodes.at_mut(..count)?, allows)?;
            }
            if count == 0 {
                break;
            }
            let (batch, scores) = (nodes.at(..count)?, scores.at_mut(..count)?);
            let is_leaf = |&node: &u32| tree.is_leaf(node);
            let last = layer + 1 == tree.layers() || batch.iter().all(is_leaf);
            let width = if last { hits.len() } else { self.width(layer) };
            if last || count > width || batch.iter().any(is_leaf) {
                scorer.score(tree, batch, scores)?;
            } else {
                scores.fill(0.0);
            }
            let (winners, ranks) = keep_best(cpu, width, batch, scores, kept)?;

            count = 0;
            for (&node, &rank) in winners.iter().zip(ranks) {
                let children = if last { 0..0 } else { tree.children(node) };
                if children.is_empty() {
                    best.keep_least(u64::from((rank ^ i32::MAX) as u32) << 32 | u64::from(node));
                } else if let (2, Some([a, b, ..])) = (children.len(), nodes.get_mut(count..)) {
                    (*a, *b) = (children.start, children.start + 1);
                } else {
                    let slots = nodes.at_mut(count..)?.at_mut(..children.len())?;
                    slots.iter_mut().zip(children.clone()).for_each(|(slot, child)| *slot = child);
                }
                count += children.len();
            }
        }

        let best = best.into_sorted();
        hits.fill(Hit::NONE);
        for (hit, &entry) in hits.iter_mut().zip(&*best) {
            let (node, rank) = (entry as u32, (entry >> 32) as i32 ^ i32::MAX);
            *hit = Hit { id: *tree.ids().at(node as usize)?, node, score: score(rank) };
        }
        Ok(best.len())
    }
}

/// Moves the allowed nodes to the front and counts them.
fn retain(nodes: &mut [u32], allows: Filter<'_>) -> Result<usize> {
    let mut count = 0;
    for at in 0..nodes.len() {
        let node = *nodes.at(at)?;
        *nodes.at_mut(count)? = node;
        count += usize::from(allows(node));
    }
    Ok(count)
}

/// The `width` best of `nodes`, still ascending, and their ranks.
fn keep_best<'a>(
    cpu: Cpu<'_>,
    width: usize,
    nodes: &[u32],
    scores: &'a mut [f32],
    kept: &'a mut [u32],
) -> Result<(&'a [u32], &'a [i32])> {
    let mut cut = cpu.dispatch(
        #[inline(always)]
        || Cut::new(into_ranks(scores), width),
    );
    let ranks: &mut [i32] = bytemuck::must_cast_slice_mut(scores);
    let mut count = 0;
    for (at, &node) in nodes.iter().enumerate() {
        // Written whether or not it passes, since a branch here could not be predicted.
        let rank = *ranks.at(at)?;
        (*kept.at_mut(count)?, *ranks.at_mut(count)?) = (node, rank);
        count += usize::from(cut.passes(rank));
    }
    Ok((kept.at(..count)?, ranks.at(..count)?))
}
