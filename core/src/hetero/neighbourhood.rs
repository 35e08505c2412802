//! What a few layers of message passing read to compute chosen nodes.

use super::numbering::Numbering;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{DType, LeSlice, Padded, Tensor};
use core::ops::Range;

/// A relation within one node type, read where it is: in a DGL file that stores CSC and CSR, for
/// example. The arrays are `u32`, `i32` or `i64`, at any address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StoredIndex<'a> {
    pub in_starts: Tensor<'a>,
    pub in_neighbours: Tensor<'a>,
    pub out_starts: Tensor<'a>,
}

/// Where a neighbourhood is written.
pub(crate) struct Found<'m> {
    /// The id of each node: the seeds, then the others as they are met.
    pub nodes: Padded<'m, u32>,
    /// The new id of each seed.
    pub positions: &'m mut [u32],
    /// The new source and destination of each edge, and its place in `in_neighbours`.
    pub edges: [&'m mut [u32]; 3],
}

/// Entry `at` of some ids, which must be below `limit`.
#[cfg_attr(target_os = "none", inline(never))]
fn id(ids: &Tensor<'_>, at: usize, limit: usize) -> Result<u32> {
    let value = match ids.dtype() {
        DType::I64 => LeSlice::<i64>::new(ids.bytes()).get(at),
        _ => LeSlice::<i32>::new(ids.bytes()).get(at).map(i64::from),
    };
    match value.ok_or(Error::out_of_range("node", at, ids.len()))? {
        value if (value as u64) < limit as u64 => Ok(value as u32),
        value => Err(Error::out_of_range("id", value, limit).at(Place::Index(at))),
    }
}

impl StoredIndex<'_> {
    fn nodes(&self) -> usize {
        self.in_starts.len().saturating_sub(1)
    }

    fn row(&self, starts: &Tensor<'_>, node: u32) -> Result<Range<usize>> {
        let entry = |at| Ok::<_, Error>(id(starts, at, self.in_neighbours.len() + 1)? as usize);
        let row = entry(node as usize)?..entry(node as usize + 1)?;
        ensure(row.start <= row.end, "group offsets must ascend").map(|()| row)
    }

    /// Finds the nodes within `hops` steps of `seeds`, and the in-edges of all but the farthest.
    /// Returns the number of edges, which goes on past the room for them. `slots` is a hash table
    /// for the room for nodes.
    pub fn search(
        &self,
        seeds: &Tensor<'_>,
        hops: usize,
        slots: &mut [u32],
        found: &mut Found<'_>,
    ) -> Result<usize> {
        ensure_len("entries of out_starts", self.in_starts.len(), self.out_starts.len())?;
        let (mut room, limit) = (seeds.len(), self.nodes());
        let mut numbering = Numbering::new(&mut found.nodes, slots, limit, room)?;
        for (at, position) in found.positions.iter_mut().enumerate() {
            *position = numbering.add(id(seeds, at, limit)?)?;
        }
        let (mut done, mut edges) = (0, 0usize);
        for _ in 0..hops.min(limit) {
            for dst in core::mem::replace(&mut done, numbering.keys().len())..done {
                let node = *numbering.keys().get(dst).ok_or(Error::internal("frontier"))?;
                let (row, len) = (self.row(&self.in_starts, node)?, numbering.keys().len());
                if len + row.len() > room {
                    room = (len + row.len()).saturating_mul(4);
                    numbering = Numbering::new(&mut found.nodes, slots, limit, room - len)?;
                }
                for entry in row {
                    let src = numbering.add(id(&self.in_neighbours, entry, limit)?)?;
                    for (column, value) in
                        found.edges.iter_mut().zip([src, dst as u32, entry as u32])
                    {
                        column.get_mut(edges).into_iter().for_each(|slot| *slot = value);
                    }
                    edges = edges.saturating_add(1);
                }
            }
        }
        Ok(edges)
    }

    /// A node's in-degree, out-degree and self-loops.
    pub fn degrees(&self, node: u32) -> Result<[u32; 3]> {
        let (incoming, mut loops) = (self.row(&self.in_starts, node)?, 0);
        for entry in incoming.clone() {
            loops += u32::from(id(&self.in_neighbours, entry, self.nodes())? == node);
        }
        Ok([incoming.len() as u32, self.row(&self.out_starts, node)?.len() as u32, loops])
    }
}
