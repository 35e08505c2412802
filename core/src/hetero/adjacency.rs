//! One relation's edges, grouped by one end.

use super::graph::span;
use crate::cpu::{Cpu, SMALL};
use crate::error::{Result, ensure_len};
use crate::index::{Groups, ascend, group_by, look_up};
use crate::memory::{Access, copy, prefetch};
use core::iter::{Copied, Zip};
use core::slice::Iter;

/// An edge and its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The source node.
    pub src: u32,
    /// The destination node.
    pub dst: u32,
    /// The id within its relation.
    pub id: u32,
}

/// The other end and the id of each edge of one node.
type Edges<'a> = Zip<Copied<Iter<'a, u32>>, Copied<Iter<'a, u32>>>;

/// For each node its edges, by ascending id: CSC if the nodes are destinations, else CSR.
///
/// ```
/// use graflow_core::{Cpu, hetero::Adjacency};
///
/// let (src, dst) = ([2, 0, 1], [1, 0, 1]);
/// let (mut starts, mut neighbours, mut ids) = ([0; 3], [0; 3], [0; 3]);
/// let incoming = Adjacency::build(Cpu::detect(), &dst, &src, &mut starts, &mut neighbours, &mut ids)?;
/// assert!(incoming.edges(1)?.eq([(2, 0), (1, 2)]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Adjacency<'a> {
    /// Where each node's edges begin, and then the number of edges.
    pub starts: &'a [u32],
    /// The other end of each edge.
    pub neighbours: &'a [u32],
    /// The id of each edge.
    pub edge_ids: &'a [u32],
}

impl<'a> Adjacency<'a> {
    /// Groups edges by `ends`. `starts` has one entry more than there are nodes, and the other
    /// arrays have one for each edge.
    pub fn build(
        cpu: Cpu<'_>,
        ends: &[u32],
        others: &[u32],
        starts: &'a mut [u32],
        neighbours: &'a mut [u32],
        edge_ids: &'a mut [u32],
    ) -> Result<Self> {
        ensure_len("edge ends", ends.len(), others.len())?;
        let Groups { starts, items: edge_ids } = group_by(cpu, "node", ends, starts, edge_ids)?;
        if !SMALL && ascend(ends) {
            copy(neighbours, others)?;
        } else {
            // Scattered reads overlap better than a second stream of scattered writes.
            look_up(cpu, others, edge_ids, neighbours)?;
        }
        Ok(Self { starts, neighbours, edge_ids })
    }

    /// The number of nodes.
    pub const fn nodes(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Each node's neighbours.
    pub const fn groups(&self) -> Groups<'a> {
        Groups { starts: self.starts, items: self.neighbours }
    }

    /// The number of edges of a node.
    #[inline]
    pub fn degree(&self, node: u32) -> Result<usize> {
        Ok(span("node", self.starts, node as usize)?.len())
    }

    /// The other end and the id of each edge of a node.
    #[inline]
    pub fn edges(&self, node: u32) -> Result<Edges<'a>> {
        let (neighbours, ids) = self.row(node)?;
        Ok(neighbours.iter().copied().zip(ids.iter().copied()))
    }

    /// Asks for rows that will soon be read, since they lie all over the index and each would
    /// otherwise wait for the last. `coming` holds their nodes plus `base`.
    #[inline(always)]
    pub(super) fn prefetch(&self, coming: &[u32], base: u32) {
        let node = |at| coming.get(at).map_or(0, |key: &u32| key.wrapping_sub(base)) as usize;
        prefetch(self.starts, node(24));
        let soon = span("node", self.starts, node(12)).unwrap_or_default();
        prefetch(self.neighbours, soon.start);
        prefetch(self.neighbours, soon.end.wrapping_sub(1).min(soon.start.wrapping_add(16)));
    }

    #[inline]
    pub(super) fn row(&self, node: u32) -> Result<(&'a [u32], &'a [u32])> {
        let edges = span("node", self.starts, node as usize)?;
        Ok((self.neighbours.at(edges.clone())?, self.edge_ids.at(edges)?))
    }
}
