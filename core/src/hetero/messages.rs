//! Message passing over the in-edges of a relation, and read-out over whole graphs.

use super::Adjacency;
use crate::Cpu;
use crate::error::{Result, ensure, ensure_len};
use crate::index::{Groups, count_up};
use crate::kernels::segment::{Reduction, Weights, reduce_groups, softmax_groups};
use crate::memory::{Arena, slot_bytes};

impl Adjacency<'_> {
    /// Reduces, for each node, the rows of `x` at its neighbours: DGL's `copy_u`, or `u_mul_e` if
    /// there are `weights`. Those are in edge id order, one for each edge or one for each of
    /// several heads that split the `width` columns evenly. A node with no edges gets 0.
    pub fn aggregate(
        &self,
        cpu: Cpu<'_>,
        how: Reduction,
        x: &[f32],
        width: usize,
        weights: Option<&[f32]>,
        out: &mut [f32],
    ) -> Result {
        let weights = match weights {
            Some(values) => {
                Some(Weights { values, heads: self.heads(values)?, rows: Some(self.edge_ids) })
            }
            None => None,
        };
        reduce_groups(cpu, how, self.groups(), x, width, weights, out)
    }

    /// Normalises `scores` over the edges of each node, for each head. They have a row for each
    /// edge, in id order.
    pub fn edge_softmax(&self, cpu: Cpu<'_>, scores: &mut [f32]) -> Result {
        softmax_groups(cpu, self.starts, Some(self.edge_ids), self.heads(scores)?, scores)
    }

    fn heads(&self, values: &[f32]) -> Result<usize> {
        let heads = values.len().checked_div(self.edge_ids.len()).unwrap_or(1).max(1);
        ensure_len("values of the edges", heads * self.edge_ids.len(), values.len())?;
        Ok(heads)
    }
}

/// The scratch for [`read_out`] over `rows` rows.
pub const fn read_out_bytes(rows: usize) -> usize {
    slot_bytes::<u32>(&[rows]).saturating_add(Arena::SLACK)
}

/// Reduces the rows of `x` to one for each graph of a batch. `starts` holds the running total of
/// rows before each graph, and then of all.
pub fn read_out(
    cpu: Cpu<'_>,
    how: Reduction,
    starts: &[u32],
    x: &[f32],
    width: usize,
    scratch: &mut [u8],
    out: &mut [f32],
) -> Result {
    ensure(starts.first() == Some(&0), "running totals must begin at 0 and ascend")?;
    let rows = starts.last().map_or(0, |&rows| rows as usize);
    ensure_len("elements of the rows", rows.saturating_mul(width), x.len())?;
    let items = Arena::new(scratch, read_out_bytes(rows))?.take::<u32>(&[rows])?;
    count_up(items);
    reduce_groups(cpu, how, Groups { starts, items }, x, width, None, out)
}
