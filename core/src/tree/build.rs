//! Building a balanced binary tree over items.

use super::cluster::{Part, add, cluster};
use super::draft::node_count;
use super::image::{Draft, Header};
use super::{MAX_NODES, NONE, Tree};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::{RADIX_COUNTS, radix_sort};
use crate::memory::{Access, copy};
use crate::random::Random;
use crate::{Cpu, layout};
use core::ops::Range;

/// What puts two items near each other in the tree.
#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    /// Near embeddings: each node's items are halved by 2-means.
    Clusters {
        /// Picks the first centres. The same seed gives the same tree on every target.
        seed: u64,
    },
    /// A category for each item. Items are sorted by category and id and then halved, the first
    /// half taking the higher code, as in PaddleRec.
    Categories(&'a [i64]),
}

/// The leaves of a tree to build.
///
/// The tree is binary and has every leaf in its last layer. An inner node's embedding is the mean
/// of its children's, and its id is its code plus one more than the greatest item id.
/// See [`Beam`](super::Beam) for an example.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a> {
    /// The ids, all different.
    pub ids: &'a [u64],
    /// `width` finite floats for each item.
    pub embeddings: &'a [f32],
    /// The floats in one embedding. It may be 0 when grouping by category.
    pub width: usize,
}

layout! {
    struct Scratch(items) {
        /// The item at each leaf.
        order: [u32; items],
        spare: [u32; items],
        scores: [f32; items],
        counts: [u32; RADIX_COUNTS],
    }
}

/// The inner layers are full, so there is one inner node fewer than the next power of two.
const fn header(items: usize, width: usize) -> Option<Header> {
    if items > MAX_NODES / 2 + 1 || width > u32::MAX as usize {
        return None;
    }
    let (leaves, full) = (items as u32, (items as u32).next_power_of_two());
    let mut header = Header::new(full - 1 + leaves, leaves, full.trailing_zeros() + 1);
    (header.width, header.branch) = (width as u32, 2);
    Some(header)
}

impl Items<'_> {
    /// The memory that [`build`](Self::build) needs for the tree.
    pub const fn tree_bytes(items: usize, width: usize) -> usize {
        match header(items, width) {
            Some(header) => header.memory_bytes(),
            None => usize::MAX,
        }
    }

    /// The scratch that [`build`](Self::build) needs, which is the same at every width.
    pub const fn scratch_bytes(items: usize, _width: usize) -> usize {
        Scratch::bytes(items)
    }

    /// Builds the tree in `memory`. An error names the item's row.
    pub fn build<'m>(
        &self,
        cpu: Cpu<'_>,
        grouping: Grouping<'_>,
        memory: &'m mut [u8],
        scratch: &mut [u8],
    ) -> Result<Tree<'m>> {
        let (items, width) = (self.ids.len(), self.width);
        node_count(items)?;
        let header = header(items, width).ok_or(Error::overflow("items"))?;
        let inner = header.nodes as usize - items;
        let first_id = self.check(inner)?;
        let mut scratch = Scratch::carve(scratch, items)?;
        let draft = Draft::new(header, memory, header.memory_bytes())?;

        let rows = draft.embeddings.split_at_mut_checked(inner * width);
        let (inner_rows, leaf_rows) = rows.ok_or(Error::internal("rows"))?;
        scratch.order.iter_mut().zip(0..u32::MAX).for_each(|(item, row)| *item = row);
        if let Grouping::Categories(categories) = grouping {
            self.sort(categories, &mut scratch)?;
        }
        for (leaf, &item) in scratch.order.iter().enumerate() {
            copy(leaf_rows.row_mut(leaf, width)?, self.embeddings.row(item as usize, width)?)?;
        }
        if let Grouping::Clusters { seed } = grouping {
            ensure(width > 0, "clustering needs embeddings")?;
            copy(scratch.spare, scratch.order)?;
            let Scratch { order, spare, scores, .. } = &mut scratch;
            let part = Part {
                rows: leaf_rows,
                order,
                scores,
                room: inner_rows,
                random: Random::new(seed),
            };
            cluster(cpu, part, width, spare)?;
        }

        for node in 0..inner {
            *draft.ids.at_mut(node)? = first_id + node as u64;
            *draft.codes.at_mut(node)? = node as u64;
            *draft.parents.at_mut(node)? = node.checked_sub(1).map_or(NONE, |n| n as u32 / 2);
        }
        let mut place = |leaf: usize, code: u32, parent: u32| {
            *draft.ids.at_mut(inner + leaf)? = *self.ids.at(*scratch.order.at(leaf)? as usize)?;
            *draft.codes.at_mut(inner + leaf)? = code.into();
            *draft.parents.at_mut(inner + leaf)? = parent;
            Ok(())
        };
        if inner == 0 {
            place(0, 0, NONE)?;
        }
        each_inner_node(items, &mut |code, leaves| {
            let mut children = leaves.zip([1, 2]).filter(|_| code as usize >= inner / 2);
            children.try_for_each(|(leaf, side)| place(leaf, 2 * code + side, code))
        })?;
        average(draft.parents, draft.embeddings, width)?;

        let order = &*scratch.order;
        let row = |node: u32| order.get((node as usize).wrapping_sub(inner));
        draft.finish(|node| row(node).map_or(0, |&row| row as usize), scratch.spare)
    }

    /// Returns the id of the root.
    fn check(&self, inner: usize) -> Result<u64> {
        let values = self.ids.len().saturating_mul(self.width);
        ensure_len("embedding values", values, self.embeddings.len())?;
        if let Some(at) = self.embeddings.iter().position(|value| !value.is_finite()) {
            let row = Place::Row(at.checked_div(self.width).unwrap_or(0));
            return Err(Error::invalid("an embedding must be finite").at(row));
        }
        let greatest = self.ids.iter().copied().max().unwrap_or(0);
        let room = greatest.checked_add(inner as u64).is_some();
        ensure(room, "the greatest id leaves no room above it for the inner nodes' ids")?;
        Ok(greatest.wrapping_add(1))
    }

    /// Orders the items by falling category and id.
    fn sort(&self, categories: &[i64], scratch: &mut Scratch<'_>) -> Result {
        ensure_len("categories", self.ids.len(), categories.len())?;
        let id = |&item: &u32| self.ids.get(item as usize).map_or(0, |id| !id);
        let category =
            |&item: &u32| categories.get(item as usize).map_or(0, |c| c ^ i64::MAX) as u64;
        let keys: [&dyn Fn(&u32) -> u64; 2] = [&id, &category];
        keys.iter()
            .try_for_each(|key| radix_sort(scratch.order, scratch.spare, scratch.counts, key))
    }
}

/// Visits each inner node's code and leaves. Depth first, so that a node's items stay in cache
/// while its subtree is made. The first child has the larger half.
pub(super) fn each_inner_node(
    items: usize,
    visit: &mut dyn FnMut(u32, Range<usize>) -> Result,
) -> Result {
    let inner = (items as u32).next_power_of_two() - 1;
    let mut waiting = heapless::Vec::<_, 34>::new();
    let mut next = Some((0, 0..items));
    while let Some((code, leaves)) = next.take().or_else(|| waiting.pop()) {
        if code < inner {
            visit(code, leaves.clone())?;
            let middle = leaves.start + leaves.len().div_ceil(2);
            waiting
                .push((2 * code + 2, middle..leaves.end))
                .map_err(|_| Error::internal("depth"))?;
            next = Some((2 * code + 1, leaves.start..middle));
        }
    }
    Ok(())
}

/// Gives each inner node the mean of its children's embeddings, from the leaves up.
fn average(parents: &[u32], embeddings: &mut [f32], width: usize) -> Result {
    let mut end = parents.len();
    while let Some(&[.., before, parent]) = parents.get(..end) {
        let siblings = if before == parent { 2 } else { 1 };
        let start = end - siblings;
        let split = embeddings.split_at_mut_checked(start * width);
        let (above, children) = split.ok_or(Error::internal("row"))?;
        let mean = above.row_mut(parent as usize, width)?;
        mean.fill(0.0);
        for child in 0..siblings {
            add(mean, 1.0 / siblings as f32, children.row(child, width)?);
        }
        end = start;
    }
    Ok(())
}
