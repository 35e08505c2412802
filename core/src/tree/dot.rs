//! Scoring by the dot product of a query with each node's embedding.

use super::{Beam, Hit, Scorer, Tree};
use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};

/// Partial sums in one dot product. Being fixed and unfused, they round alike on every target.
const LANES: usize = 8;

/// The dot product of `query` with each of the chosen `rows` of `matrix`.
#[inline(always)]
pub(super) fn dot_rows(matrix: &[f32], rows: &[u32], query: &[f32], scores: &mut [f32]) -> Result {
    // With the usual widths known, the query stays in registers and the loop is unrolled.
    match query.len() {
        16 if cfg!(not(target_os = "none")) => any_width(matrix, rows, query, 16, scores),
        32 if cfg!(not(target_os = "none")) => any_width(matrix, rows, query, 32, scores),
        64 if cfg!(not(target_os = "none")) => any_width(matrix, rows, query, 64, scores),
        width => any_width(matrix, rows, query, width, scores),
    }
}

#[inline(always)]
fn any_width(
    matrix: &[f32],
    rows: &[u32],
    query: &[f32],
    width: usize,
    scores: &mut [f32],
) -> Result {
    use crate::memory::Access;
    let (query, query_tail) = query.at(..width)?.as_chunks::<LANES>();
    for (score, &row) in scores.iter_mut().zip(rows) {
        let (values, tail) = matrix.row(row as usize, width)?.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for (values, query) in values.iter().zip(query) {
            for lane in 0..LANES {
                sums[lane] += values[lane] * query[lane];
            }
        }
        let [a, b, c, d] = core::array::from_fn(|lane| sums[lane] + sums[lane + LANES / 2]);
        *score = tail.iter().zip(query_tail).fold((a + c) + (b + d), |sum, (x, q)| sum + x * q);
    }
    Ok(())
}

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
        self.cpu.dispatch(
            #[inline(always)]
            || dot_rows(tree.embeddings(), nodes, self.query, scores),
        )
    }
}

impl Beam<'_> {
    /// Searches by dot product for each row of `queries`, and fills a row of `top` hits for each.
    /// A row with fewer results ends in [`Hit::NONE`]. Each worker needs its own
    /// [`scratch_bytes`](Self::scratch_bytes).
    pub fn search_each(
        &self,
        cpu: Cpu<'_>,
        tree: &Tree<'_>,
        queries: &[f32],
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
                self.search(
                    serial,
                    tree,
                    &mut DotProduct { cpu: serial, query },
                    None,
                    hits,
                    scratch,
                )?;
            }
            Ok(())
        })
    }
}
