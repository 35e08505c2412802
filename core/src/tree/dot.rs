//! Scoring by the dot product of a query with each node's embedding.

use super::{Beam, Filter, Hit, Scorer, Tree};
use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::kernels::multiply::dot_rows;

/// Scores a node by the dot product of its embedding with a query.
#[derive(Clone, Copy)]
pub struct DotProduct<'a> {
    /// The SIMD level. Scores do not depend on it.
    pub cpu: Cpu<'a>,
    /// As many floats as an embedding has.
    pub query: &'a [f32],
}

const NO_EMBEDDINGS: &str = "the tree has no embeddings to score";

impl Scorer for DotProduct<'_> {
    fn score(&mut self, tree: &Tree<'_>, nodes: &[u32], scores: &mut [f32]) -> Result {
        ensure(tree.width() > 0, NO_EMBEDDINGS)?;
        ensure_len("floats in a query", tree.width(), self.query.len())?;
        ensure_len("scores", nodes.len(), scores.len())?;
        dot_rows(self.cpu, tree.embeddings(), tree.width(), nodes, self.query, scores)
    }
}

impl Beam<'_> {
    /// Searches by dot product for each row of `queries`, and fills a row of `top` hits for each.
    /// A row with fewer results ends in [`Hit::NONE`]. Each worker needs its own
    /// [`scratch_bytes`](Self::scratch_bytes).
    #[allow(clippy::too_many_arguments)]
    pub fn search_each(
        &self,
        cpu: Cpu<'_>,
        tree: &Tree<'_>,
        queries: &[f32],
        filter: Option<&(dyn Fn(u32) -> bool + Sync)>,
        top: usize,
        hits: &mut [Hit],
        scratch: &mut [u8],
    ) -> Result {
        let width = tree.width();
        let count = queries.len().checked_div(width).ok_or(Error::invalid(NO_EMBEDDINGS))?;
        ensure_len("floats in the queries", count * width, queries.len())?;
        ensure_len("hits", count.saturating_mul(top), hits.len())?;
        let batch = self.batch(tree);
        let cost = queries.len().saturating_mul(batch).saturating_mul(tree.layers());
        let (each, serial) = (Self::scratch_bytes(batch, top), cpu.serial());
        cpu.split_rows_with(hits, top, cost, scratch, each, |first, hits, scratch| {
            let queries = queries.chunks_exact(width.max(1)).skip(first);
            for (query, hits) in queries.zip(hits.chunks_exact_mut(top.max(1))) {
                let (mut scorer, mut filter) = (DotProduct { cpu: serial, query }, filter);
                let filter = filter.as_mut().map(|filter| filter as Filter<'_>);
                self.search(serial, tree, &mut scorer, filter, hits, scratch)?;
            }
            Ok(())
        })
    }
}
