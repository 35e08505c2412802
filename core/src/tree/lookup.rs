//! From a leaf's id to its node, and from there to its ancestors.
//!
//! Ids are scrambled and sorted, with a directory over their top bits. That is as quick as a hash
//! table, but has one possible content, is checked in one pass, and at worst is a binary search.

use super::{NONE, Tree};
use crate::error::{Error, Result, ensure_len};

/// Ids whose cache misses are taken side by side.
const BATCH: usize = 256;

/// Scrambles an id, one to one. Images store the result, so it can never change.
#[inline]
pub(super) const fn key(id: u64) -> u64 {
    id.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// The bucket of a key, which does not fall as the key rises.
#[inline]
pub(super) const fn bucket(key: u64, buckets: usize) -> usize {
    (((key >> 32) * buckets as u64) >> 32) as usize
}

impl Tree<'_> {
    /// The leaf with this id. The ids of inner nodes are not looked up.
    #[inline]
    pub fn leaf(&self, id: u64) -> Option<u32> {
        self.leaf_from(self.bucket_start(id), id)
    }

    #[inline(always)]
    fn bucket_start(&self, id: u64) -> u32 {
        self.sections.buckets.get(bucket(key(id), self.leaves())).copied().unwrap_or(NONE)
    }

    #[inline(always)]
    fn leaf_from(&self, start: u32, id: u64) -> Option<u32> {
        let (key, keys) = (key(id), self.sections.keys.get(start as usize..)?);
        // Nearly every key is among the first few, where counting needs no branch.
        let at = match keys.first_chunk() {
            Some(&[a, b, c, d]) if key <= d => {
                usize::from(a < key) + usize::from(b < key) + usize::from(c < key)
            }
            _ => {
                let end = *self.sections.buckets.get(bucket(key, self.leaves()) + 1)?;
                keys.get(..end.checked_sub(start)? as usize)?.partition_point(|&other| other < key)
            }
        };
        let node = *self.sections.leaves.get(start as usize + at)?;
        (*keys.get(at)? == key).then_some(node)
    }

    /// For each leaf id, its ancestor in `layer`, which may be the leaf itself. An unknown id, or
    /// a leaf above that layer, gives [`NONE`].
    pub fn ancestors(&self, ids: &[u64], layer: usize, nodes: &mut [u32]) -> Result {
        ensure_len("ancestors", ids.len(), nodes.len())?;
        if layer >= self.layers() {
            return Err(Error::out_of_range("layer", layer, self.layers()));
        }
        // Down to this layer the tree is complete and binary, so a shift climbs any number of layers.
        let is_complete =
            |&layer: &usize| self.fanout() == 2 && self.layer(layer).len() == 1 << layer;
        let complete =
            (layer..self.layers().min(31)).take_while(is_complete).last().unwrap_or(layer);
        let (first, stop) = (self.layer(layer).start, self.layer(complete).end);
        let deeper = self.sections.parents.get(stop as usize..).unwrap_or_default();

        for (ids, nodes) in ids.chunks(BATCH).zip(nodes.chunks_mut(BATCH)) {
            for (node, &id) in nodes.iter_mut().zip(ids) {
                *node = self.bucket_start(id);
            }
            let mut last = 0;
            for (node, &id) in nodes.iter_mut().zip(ids) {
                let leaf = self.leaf_from(*node, id).filter(|&leaf| leaf >= first);
                last = last.max(leaf.unwrap_or(0));
                *node = leaf.unwrap_or(NONE);
            }
            for _ in complete..self.layer_of(last).unwrap_or(0) {
                for node in nodes.iter_mut() {
                    // Both a node that has arrived and `NONE` fall outside `deeper`.
                    if let Some(&parent) = deeper.get(node.wrapping_sub(stop) as usize) {
                        *node = parent;
                    }
                }
            }
            // A leaf has no children, so none lies above the last complete layer.
            for node in nodes.iter_mut().filter(|node| **node != NONE) {
                *node = ((*node + 1) >> (complete - layer)).wrapping_sub(1);
            }
        }
        Ok(())
    }
}
