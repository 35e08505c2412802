//! Products with one output. That would fill one lane of a tile, so the lanes run along the inputs.

use super::blocks::prefetch_row;
use crate::cpu::Cpu;
use crate::error::Result;
use crate::memory::Access;
use pulp::{Simd, WithSimd};

/// Partial sums in one dot product. Being fixed and unfused, they round alike on every target.
const LANES: usize = 8;
/// How many rows ahead to ask for.
const AHEAD: usize = 24;

/// The dot product of `query` with each of the chosen `rows` of `matrix`, which are `stride` apart.
pub(crate) fn dot_rows(
    cpu: Cpu<'_>,
    matrix: &[f32],
    stride: usize,
    rows: &[u32],
    query: &[f32],
    scores: &mut [f32],
) -> Result {
    cpu.dispatch(Dots { matrix, stride, rows, query, scores })
}

struct Dots<'a> {
    matrix: &'a [f32],
    stride: usize,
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
            let avx2 = pulp::x86::V3::try_new().ok_or(crate::Error::internal("AVX2"))?;
            return self.with_vectors(avx2);
        }
        self.with_vectors(simd)
    }
}

impl Dots<'_> {
    #[inline(always)]
    fn with_vectors<S: Simd>(self, simd: S) -> Result {
        // With a usual width known, the query stays in registers and the loop is unrolled.
        match self.query.len() {
            16 if S::F32_LANES > 1 => self.with_width(simd, 16),
            32 if S::F32_LANES > 1 => self.with_width(simd, 32),
            64 if S::F32_LANES > 1 => self.with_width(simd, 64),
            width => self.with_width(simd, width),
        }
    }

    #[inline(always)]
    fn with_width<S: Simd>(self, simd: S, width: usize) -> Result {
        let (query, query_tail) = self.query.at(..width)?.as_chunks::<LANES>();
        // A processor finds consecutive rows by itself.
        let span = self.rows.first().zip(self.rows.last()).map(|(a, b)| a.abs_diff(*b) as usize);
        let scattered = span.is_some_and(|span| span + 1 != self.rows.len());
        for (at, (score, &row)) in self.scores.iter_mut().zip(self.rows).enumerate() {
            if let Some(&later) = self.rows.get(at + AHEAD).filter(|_| scattered) {
                prefetch_row(self.matrix, (later as usize).wrapping_mul(self.stride), width);
            }
            let (values, tail) = self
                .matrix
                .at((row as usize).saturating_mul(self.stride)..)?
                .at(..width)?
                .as_chunks::<LANES>();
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
