//! Scoring by the dot product of a query with each node's embedding.

use super::{Beam, Filter, Hit, Scorer, Tree};
use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::Access;
use pulp::{Simd, WithSimd};

/// Partial sums in one dot product. Being fixed and unfused, they round alike on every target.
const LANES: usize = 8;
/// How many rows ahead to ask for. The rows are scattered, so the processor cannot guess them.
const AHEAD: usize = 24;
/// Floats in a cache line.
const LINE: usize = 16;

/// Scores each of the chosen `rows` of `matrix` by its dot product with `query`.
pub(super) fn dot_rows(
    cpu: Cpu<'_>,
    matrix: &[f32],
    rows: &[u32],
    query: &[f32],
    scores: &mut [f32],
) -> Result {
    cpu.dispatch(Dots { matrix, rows, query, scores })
}

struct Dots<'a> {
    matrix: &'a [f32],
    rows: &'a [u32],
    query: &'a [f32],
    scores: &'a mut [f32],
}

impl WithSimd for Dots<'_> {
    type Output = Result;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if S::F32_LANES >= LANES {
            let avx2 = pulp::x86::V3::try_new().ok_or(Error::internal("AVX2"))?;
            const TO_ALL_CACHES: i32 = 3;
            return self.with_vectors(avx2, |at| avx2.sse._mm_prefetch::<TO_ALL_CACHES>(at.cast()));
        }
        self.with_vectors(simd, |_| {})
    }
}

impl Dots<'_> {
    #[inline(always)]
    fn with_vectors<S: Simd>(self, simd: S, prefetch: impl Fn(*const f32)) -> Result {
        // With a usual width known, the query stays in registers and the loop is unrolled.
        match self.query.len() {
            16 if S::F32_LANES > 1 => self.with_width(simd, 16, prefetch),
            32 if S::F32_LANES > 1 => self.with_width(simd, 32, prefetch),
            64 if S::F32_LANES > 1 => self.with_width(simd, 64, prefetch),
            width => self.with_width(simd, width, prefetch),
        }
    }

    #[inline(always)]
    fn with_width<S: Simd>(self, simd: S, width: usize, prefetch: impl Fn(*const f32)) -> Result {
        let (query, query_tail) = self.query.at(..width)?.as_chunks::<LANES>();
        for (at, (score, &row)) in self.scores.iter_mut().zip(self.rows).enumerate() {
            if let Some(&later) = self.rows.get(at + AHEAD) {
                let later = self.matrix.as_ptr().wrapping_add((later as usize).wrapping_mul(width));
                (0..width.div_ceil(LINE))
                    .for_each(|line| prefetch(later.wrapping_add(line * LINE)));
            }
            let (values, tail) = self.matrix.row(row as usize, width)?.as_chunks::<LANES>();
            let mut sums = [0.0; LANES];
            for chunk in 0..width / LANES {
                let pairs = S::as_simd_f32s(values.at(chunk)?)
                    .0
                    .iter()
                    .zip(S::as_simd_f32s(query.at(chunk)?).0);
                for (sum, (&x, &q)) in S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(pairs) {
                    *sum = simd.add_f32s(*sum, simd.mul_f32s(x, q));
                }
            }
            let [a, b, c, d, e, f, g, h] = sums;
            let sum = ((a + e) + (c + g)) + ((b + f) + (d + h));
            *score = tail.iter().zip(query_tail).fold(sum, |sum, (x, q)| sum + x * q);
        }
        Ok(())
    }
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
        dot_rows(self.cpu, tree.embeddings(), nodes, self.query, scores)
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
