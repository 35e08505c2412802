//! A list of nodes in which "is `a` before `b`?" is one comparison.
//!
//! Each entry has a label, and labels rise around a ring. An insertion that finds no gap spreads
//! out the few entries after it (Dietz and Sleator), which takes O(log n) on average.

use crate::error::Result;
use crate::memory::Access;
use bytemuck::{Pod, Zeroable};

/// The widest gap that an insertion takes, so that appending never halves the space.
const STRIDE: u64 = 1 << 36;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rank {
    label: u64,
    previous: u32,
    next: u32,
}

#[derive(Debug)]
pub(super) struct Order<'a> {
    ranks: &'a mut [Rank],
    /// The extra entry at which the ring starts.
    head: u32,
}

impl<'a> Order<'a> {
    /// An empty list of up to `ranks.len() - 1` nodes.
    pub fn new(ranks: &'a mut [Rank]) -> Result<Self> {
        let head = ranks.len().saturating_sub(1) as u32;
        *ranks.at_mut(head as usize)? = Rank { label: 0, previous: head, next: head };
        Ok(Self { ranks, head })
    }

    /// A number that rises along the list. It holds until the next insertion.
    #[inline]
    pub fn key(&self, node: u32) -> Result<u64> {
        Ok(self.rank(node)?.label.wrapping_sub(self.rank(self.head)?.label))
    }

    pub fn previous(&self, node: u32) -> Result<u32> {
        Ok(self.rank(node)?.previous)
    }

    pub fn append(&mut self, node: u32) -> Result {
        self.insert(node, self.previous(self.head)?, 1)
    }

    pub fn remove(&mut self, node: u32) -> Result {
        let Rank { previous, next, .. } = self.rank(node)?;
        self.ranks.at_mut(previous as usize)?.next = next;
        self.ranks.at_mut(next as usize)?.previous = previous;
        Ok(())
    }

    /// Puts `node` after `anchor`, as the first of a run of `run` nodes that will go there.
    pub fn insert(&mut self, node: u32, anchor: u32, run: usize) -> Result {
        let Rank { label, next, .. } = self.rank(anchor)?;
        if self.distance(anchor, next)? < 2 {
            self.spread(anchor)?;
        }
        let share = self.distance(anchor, next)? >> (usize::BITS - run.leading_zeros()).min(63);
        let label = label.wrapping_add(share.clamp(1, STRIDE));
        *self.ranks.at_mut(node as usize)? = Rank { label, previous: anchor, next };
        self.ranks.at_mut(anchor as usize)?.next = node;
        self.ranks.at_mut(next as usize)?.previous = node;
        Ok(())
    }

    /// Finds the first `count` gaps after `anchor` that span over `2 count²`, and evens them out.
    fn spread(&mut self, anchor: u32) -> Result {
        let Rank { mut label, next: first, .. } = self.rank(anchor)?;
        let (mut end, mut count) = (first, 1u64);
        while end != anchor && self.distance(anchor, end)? <= 2 * count * count {
            (end, count) = (self.rank(end)?.next, count + 1);
        }
        let gap = self.distance(anchor, end)?.checked_div(count).unwrap_or(0);
        let mut node = first;
        while node != end {
            let rank = self.ranks.at_mut(node as usize)?;
            label = label.wrapping_add(gap);
            (rank.label, node) = (label, rank.next);
        }
        Ok(())
    }

    /// How far it is around the ring, where a node is a whole turn from itself.
    fn distance(&self, from: u32, to: u32) -> Result<u64> {
        let distance = self.rank(to)?.label.wrapping_sub(self.rank(from)?.label);
        Ok(if from == to { u64::MAX } else { distance })
    }

    #[inline]
    fn rank(&self, node: u32) -> Result<Rank> {
        self.ranks.at(node as usize).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_rise_however_crowded_the_insertions_are() {
        const NODES: u32 = 3000;
        let positions: [fn(usize) -> usize; 4] = [|_| 0, |n| n, |n| n / 2, |n| n.min(1)];
        for position in positions {
            let mut ranks = vec![Rank::zeroed(); NODES as usize + 1];
            let mut order = Order::new(&mut ranks).unwrap();
            let mut list = vec![order.head];
            for node in 0..NODES {
                let at = position(node as usize);
                order.insert(node, list[at], 1).unwrap();
                list.insert(at + 1, node);
            }
            assert!(list.windows(2).all(|w| order.key(w[0]).unwrap() < order.key(w[1]).unwrap()));
        }
    }
}
