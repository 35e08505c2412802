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

    /// The results of one search without the [`NONE`](Self::NONE) at their end.
    pub fn found(hits: &[Self]) -> &[Self] {
        hits.get(..hits.partition_point(|hit| hit.node != NONE)).unwrap_or(hits)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ranked {
    node: u32,
    rank: i32,
}

/// Better nodes are less, so a [`Heap`] keeps them and sorts them first.
impl Ranked {
    fn key(self) -> u64 {
        u64::from((self.rank ^ i32::MAX) as u32) << 32 | u64::from(self.node)
    }

    fn from_key(key: u64) -> Self {
        Self { node: key as u32, rank: (key >> 32) as i32 ^ i32::MAX }
    }
}

layout! {
    struct Scratch(batch, top) {
        nodes: [u32; batch],
        kept: [Ranked; batch],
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
            let (here, below) = (tree.layer(layer), tree.layer(layer + 1));
            // If every node of the layer has two children, they are found without a look at it.
            let paired = tree.fanout() == 2 && below.len() == 2 * here.len();
            let is_leaf = |&node: &u32| !paired && tree.is_leaf(node);
            let last = below.is_empty() || batch.iter().all(is_leaf);
            let width = if last { hits.len() } else { self.width(layer) };
            if last || count > width || batch.iter().any(is_leaf) {
                scorer.score(tree, batch, scores)?;
            } else {
                scores.fill(0.0);
            }
            let winners = keep_best(cpu, width, batch, scores, kept)?;
            count = if paired {
                expand_pairs(winners, below.start.wrapping_sub(here.start.wrapping_mul(2)), nodes)?
            } else {
                expand(tree, winners, nodes, &mut best)?
            };
        }

        let best = best.into_sorted();
        hits.fill(Hit::NONE);
        for (hit, &entry) in hits.iter_mut().zip(&*best) {
            let Ranked { node, rank } = Ranked::from_key(entry);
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

/// The `width` best of `nodes`, still ascending.
#[inline(never)]
fn keep_best<'a>(
    cpu: Cpu<'_>,
    width: usize,
    nodes: &[u32],
    scores: &mut [f32],
    kept: &'a mut [Ranked],
) -> Result<&'a [Ranked]> {
    let mut cut = cpu.vectorize(
        #[inline(always)]
        || Cut::new(into_ranks(scores), width),
    );
    let mut count = 0;
    for (&node, &rank) in nodes.iter().zip(bytemuck::must_cast_slice::<_, i32>(scores)) {
        // Written whether or not it passes, since a branch here could not be predicted.
        *kept.at_mut(count)? = Ranked { node, rank };
        count += usize::from(cut.passes(rank));
    }
    kept.at(..count)
}

/// Lists the children of `winners` and counts them. Winners that are leaves go to `best`.
fn expand(
    tree: &Tree<'_>,
    winners: &[Ranked],
    nodes: &mut [u32],
    best: &mut Heap<'_, u64>,
) -> Result<usize> {
    let mut count = 0;
    for winner in winners {
        let children = tree.children(winner.node);
        if children.is_empty() {
            best.keep_least(winner.key());
        }
        let slots = nodes.at_mut(count..)?.at_mut(..children.len())?;
        count += slots.len();
        match slots {
            [only] => *only = children.start,
            [first, second] => (*first, *second) = (children.start, children.start + 1),
            _ => slots.iter_mut().zip(children).for_each(|(slot, child)| *slot = child),
        }
    }
    Ok(count)
}

/// As [`expand`], where the children of `n` are `2 * n + offset` and the next node.
fn expand_pairs(winners: &[Ranked], offset: u32, nodes: &mut [u32]) -> Result<usize> {
    for (pair, winner) in
        nodes.at_mut(..2 * winners.len())?.as_chunks_mut().0.iter_mut().zip(winners)
    {
        let first = winner.node.wrapping_mul(2).wrapping_add(offset);
        *pair = [first, first.wrapping_add(1)];
    }
    Ok(2 * winners.len())
}
