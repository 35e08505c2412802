//! Derives a tree's children, layers and leaf index from its ids and parents.

use super::image::Draft;
use super::lookup::{bucket, key};
use super::{MAX_NODES, Tree};
use crate::error::{Error, Place, Result, ensure};
use crate::index::{heap_sort, scatter_by};
use crate::memory::Access;

/// A bucket with no more keys than this is sorted by insertion.
const FEW: u32 = 16;

/// Fails unless a tree can have this many nodes.
pub(super) fn node_count(nodes: usize) -> Result<u32> {
    ensure(nodes > 0, "a tree needs at least one node")?;
    if nodes > MAX_NODES {
        Err(Error::capacity("nodes", nodes, MAX_NODES))
    } else {
        Ok(nodes as u32)
    }
}

impl<'a> Draft<'a> {
    /// Completes a tree whose nodes are in breadth-first order. `rows` gives each node's place in
    /// the caller's input, for errors. `spare` has room for every leaf.
    pub fn finish(mut self, rows: impl Fn(u32) -> usize, spare: &mut [u32]) -> Result<Tree<'a>> {
        self.link()?;
        self.index_leaves(&rows, spare)?;
        Ok(self.into_tree())
    }

    fn link(&mut self) -> Result {
        self.child_starts.fill(0);
        for &parent in self.parents.iter().skip(1) {
            *self.child_starts.at_mut(parent as usize)? += 1;
        }
        let (mut start, mut fanout) = (1, 0);
        for entry in self.child_starts.iter_mut() {
            fanout = fanout.max(*entry);
            (*entry, start) = (start, start + *entry);
        }
        self.header.fanout = fanout;
        start = 0;
        for entry in self.layer_starts.iter_mut() {
            (*entry, start) = (start, *self.child_starts.at(start as usize)?);
        }
        Ok(())
    }

    fn index_leaves(&mut self, rows: &dyn Fn(u32) -> usize, spare: &mut [u32]) -> Result {
        let (ids, count) = (&*self.ids, self.leaves.len());
        let key_of = |node: u32| ids.get(node as usize).map_or(0, |&id| key(id));
        let unsorted = spare.at_mut(..count)?;
        let childless =
            (0..u32::MAX).zip(self.child_starts.array_windows()).filter(|(_, [a, b])| a == b);
        unsorted.iter_mut().zip(childless).for_each(|(slot, (node, _))| *slot = node);

        let buckets = unsorted.iter().map(|&node| bucket(key_of(node), count) as u32);
        scatter_by("bucket", buckets, self.buckets, |position, slot| {
            let node = *unsorted.at(position)?;
            (*self.keys.at_mut(slot)?, *self.leaves.at_mut(slot)?) = (key_of(node), node);
            Ok(())
        })?;
        for &[start, end] in self.buckets.array_windows().filter(|[start, end]| end - start > FEW) {
            let range = start as usize..end as usize;
            heap_sort(self.leaves.at_mut(range.clone())?, |&a, &b| key_of(a) < key_of(b));
            heap_sort(self.keys.at_mut(range)?, u64::lt);
        }
        insertion_sort(self.keys, self.leaves);

        let Some(at) = self.keys.array_windows().position(|[a, b]| a == b) else { return Ok(()) };
        let later = rows(*self.leaves.at(at)?).max(rows(*self.leaves.at(at + 1)?));
        Err(Error::invalid("an earlier leaf has the same id").at(Place::Row(later)))
    }
}

/// Sorts keys that are all near their places, and moves `nodes` along.
fn insertion_sort(keys: &mut [u64], nodes: &mut [u32]) {
    for mut at in 0..keys.len() {
        while let (Some([a, b, ..]), Some([m, n, ..])) = (keys.get_mut(at..), nodes.get_mut(at..))
            && a > b
        {
            (*a, *b, *m, *n) = (*b, *a, *n, *m);
            at = at.wrapping_sub(1);
        }
    }
}
