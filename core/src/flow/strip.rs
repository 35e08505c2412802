//! Sampling a row at the columns of a row of another width.

use super::block::{BLOCK, Block, split};
use super::gather::{each_vector, lerp, load, put, weighed};
use crate::cpu::SMALL;
use core::ops::Range;
use pulp::Simd;

/// The most runs in a strip of new columns, and in the old columns that it samples. A strip's taps
/// and values stay in the first-level cache.
pub(super) const RUNS: usize = if SMALL { 2 } else { 40 };

/// The old pixel at or before the centre of new pixel `at`, and the weight of the next.
#[inline(always)]
pub(super) fn source(at: i32, old: usize, new: usize) -> (i32, f32) {
    let (centre, last) = ((at as f32 + 0.5) * (old as f32 / new as f32) - 0.5, old as f32 - 1.0);
    // Comparisons, since `max` and `min` would keep a loop from vectorising.
    let centre = if centre > 0.0 { centre } else { 0.0 };
    split(if centre < last { centre } else { last })
}

/// Some of the new columns, and the old ones that they lie among.
#[repr(C, align(64))]
pub(super) struct Strip {
    /// The old columns, and room to read on past them.
    pub values: [Block; RUNS + if SMALL { 1 } else { 5 }],
    /// The offset in bytes of each column's left tap in `values`, and the weight of its right tap.
    starts: [Block<u32>; RUNS],
    right: [Block; RUNS],
    #[cfg(target_arch = "x86_64")]
    shuffles: Shuffles,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Strip {
    /// What lies before the first strip.
    pub const EMPTY: Self = Self {
        values: [[0.0; _]; _],
        starts: [[0; _]; _],
        right: [[0.0; _]; _],
        #[cfg(target_arch = "x86_64")]
        shuffles: Shuffles { lanes: [[0; _]; _], windows: [[0; _]; _], group: 0 },
        old: 0..0,
        new: 0..0,
    };

    /// Moves on to as many of the next columns as fit, in rows of these widths.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, _simd: S, old: usize, new: usize) {
        let (x, room, mut count) = (self.new.end, (RUNS * BLOCK - 2) as i32, 0);
        let (first, runs) = (source(x as i32, old, new).0, (new - x).div_ceil(BLOCK).min(RUNS));
        for run in 0..runs {
            for i in 0..BLOCK {
                let (left, right) = source((x + run * BLOCK) as i32 + i as i32, old, new);
                self.starts[run][i] = 4 * (left - first).min(room) as u32;
                self.right[run][i] = right;
                count += u32::from(left - first <= room);
            }
        }
        let end = new.min(x + count.max(1) as usize);
        let last = source(end as i32 - 1, old, new).0;
        (self.old, self.new) = (first as usize..old.min(last as usize + 2), x..end);
        #[cfg(target_arch = "x86_64")]
        if super::gather::avx2(_simd).is_some() {
            self.shuffles.group = self
                .plan::<4>()
                .or_else(
                    #[inline(always)]
                    || self.plan::<2>(),
                )
                .unwrap_or(0);
        }
    }

    /// Samples `values` for one run of the new columns.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, run: usize, line: &mut Block) -> Option<()> {
        #[cfg(target_arch = "x86_64")]
        match (super::gather::avx2(simd), self.shuffles.group) {
            (Some(avx2), 4) => return self.shuffle::<4>(avx2, run, line),
            (Some(avx2), 2) => return self.shuffle::<2>(avx2, run, line),
            _ => {}
        }
        let (starts, weights) = (self.starts.get(run)?, self.right.get(run)?);
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = super::gather::avx512(simd)
            && self.permute(avx512, starts, weights, line).is_some()
        {
            return Some(());
        }
        each_vector(
            simd,
            [bytemuck::must_cast_slice(self.values.as_flattened())],
            starts,
            BLOCK,
            #[inline(always)]
            |vector, [[left, right]]| {
                let weight = load(simd, weights, vector)?;
                put(simd, line, vector, lerp(simd, left, weighed(simd, right, weight), weight))
            },
        )
    }
}

/// Unless a row shrinks to less than half, a group of columns has all its taps in a window of four
/// values. One load and a shuffle then do the work of a load for each.
#[cfg(target_arch = "x86_64")]
struct Shuffles {
    /// Where in its window each column's left tap is, and two bits higher its right tap.
    lanes: [Block<u8>; RUNS],
    /// How far the left tap of every second column is from the run's first.
    windows: [[u8; BLOCK / 2]; RUNS],
    /// The columns in a group, or 0 if not even two fit.
    group: usize,
}

#[cfg(target_arch = "x86_64")]
impl Strip {
    /// AVX-512 picks from a window of 32 values, and needs no table. Gives up if one is too short.
    #[inline(always)]
    fn permute(
        &self,
        simd: pulp::x86::V4,
        starts: &Block<u32>,
        weights: &Block,
        line: &mut Block,
    ) -> Option<()> {
        use bytemuck::cast;
        let avx = simd.avx512f;
        for (vector, &starts @ [first, .., last]) in starts.as_chunks::<16>().0.iter().enumerate() {
            (last.wrapping_sub(first) < 4 * 31).then_some(())?;
            let window = self.values.as_flattened().get(first as usize / 4..)?;
            let [low, high] = cast(*window.first_chunk::<32>()?);
            let left = avx
                ._mm512_srli_epi32::<2>(cast(simd.sub_u32s(cast(starts), simd.splat_u32s(first))));
            let right = avx._mm512_add_epi32(left, avx._mm512_set1_epi32(1));
            let (left, right) = (
                avx._mm512_permutex2var_ps(low, left, high),
                avx._mm512_permutex2var_ps(low, right, high),
            );
            let weight = load(simd, weights, vector)?;
            put(
                simd,
                line,
                vector,
                lerp(simd, cast(left), weighed(simd, cast(right), weight), weight),
            )?;
        }
        Some(())
    }

    /// Fills the shuffles' tables for groups of this size, and returns it if they all fit.
    #[inline(always)]
    fn plan<const GROUP: usize>(&mut self) -> Option<usize> {
        let (Shuffles { lanes, windows, .. }, mut most) = (&mut self.shuffles, 0);
        for run in 0..self.new.len().div_ceil(BLOCK).min(RUNS) {
            let (starts, weights) = (&self.starts[run], &self.right[run]);
            let firsts: Block<u32> = core::array::from_fn(|i| starts[i - i % GROUP]);
            for i in 0..BLOCK {
                let left = starts[i].wrapping_sub(firsts[i]) / 4;
                // A tap with no weight may be invalid, so the other stands in for it.
                let right = left + u32::from(weights[i] > 0.0);
                (lanes[run][i], most) = ((left | right << 2) as u8, most.max(right));
            }
            for (window, &[start, _]) in windows[run].iter_mut().zip(starts.as_chunks().0) {
                *window = u8::try_from(start.wrapping_sub(starts[0]) / 4).ok()?;
            }
        }
        (most < 4).then_some(GROUP)
    }

    #[inline(always)]
    fn shuffle<const GROUP: usize>(
        &self,
        simd: pulp::x86::V3,
        run: usize,
        line: &mut Block,
    ) -> Option<()> {
        use bytemuck::cast;
        let (Shuffles { lanes, windows, .. }, avx) = (&self.shuffles, simd.avx);
        let (lanes, windows, weights) = (lanes.get(run)?, windows.get(run)?, self.right.get(run)?);
        // Long enough for any byte as an offset, so the loads need no checks.
        let values = self.values.as_flattened().get(self.starts.get(run)?[0] as usize / 4..)?;
        let values = values.first_chunk::<260>()?;
        let window = |at: u8| values.get(at.into()..)?.first_chunk::<4>().map(|&four| cast(four));
        for vector in 0..BLOCK / 8 {
            let [a, b, c, d] = *windows.as_chunks().0.get(vector)?;
            let even = avx._mm256_set_m128(window(c)?, window(a)?);
            let odd = avx._mm256_set_m128(window(d)?, window(b)?);
            let lanes = simd
                .avx2
                ._mm256_cvtepu8_epi32(cast([*lanes.as_chunks::<8>().0.get(vector)?, [0; 8]]));
            let mut taps = [lanes, simd.avx2._mm256_srli_epi32::<2>(lanes)];
            for tap in &mut taps {
                let picked =
                    [avx._mm256_permutevar_ps(even, *tap), avx._mm256_permutevar_ps(odd, *tap)];
                *tap = cast(if GROUP == 4 {
                    picked[0]
                } else {
                    avx._mm256_blend_ps::<0xCC>(picked[0], picked[1])
                });
            }
            put(
                simd,
                line,
                vector,
                lerp(simd, cast(taps[0]), cast(taps[1]), load(simd, weights, vector)?),
            )?;
        }
        Some(())
    }
}
