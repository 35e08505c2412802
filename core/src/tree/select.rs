//! Choosing the best scores of a list without reordering it.

/// An integer that orders as the score does. NaN is lowest, and the two zeros are equal.
#[inline(always)]
fn rank(score: f32) -> i32 {
    let bits = (score + 0.0).to_bits() as i32;
    if score.is_nan() { i32::MIN } else { mirror(bits) }
}

/// The score that has this rank.
pub(super) fn score(rank: i32) -> f32 {
    f32::from_bits(mirror(rank) as u32)
}

/// Reverses the order of the negative values.
#[inline(always)]
fn mirror(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Replaces scores with their ranks.
#[inline(always)]
pub(super) fn into_ranks(scores: &mut [f32]) -> &mut [i32] {
    let ranks: &mut [i32] = bytemuck::must_cast_slice_mut(scores);
    ranks.iter_mut().for_each(|bits| *bits = rank(f32::from_bits(*bits as u32)));
    ranks
}

/// Tells the best ranks of a list from the rest, when shown them in order. Ties go to the earlier.
pub(super) struct Cut {
    least: i32,
    /// How many more ranks equal to `least` may pass.
    ties: u32,
}

impl Cut {
    /// The cut that passes the best `count` of `ranks`.
    ///
    /// This bisects on the value. Counting vectorises and has no branch to mispredict, so it beats
    /// a heap or a quickselect, and it takes at most 32 passes.
    #[inline(always)]
    pub fn new(ranks: &[i32], count: usize) -> Self {
        let ends = |(low, high): (i32, i32), &rank: &i32| (low.min(rank), high.max(rank));
        let (mut low, mut high) = ranks.iter().fold((i32::MAX, i32::MIN), ends);
        // `reaching` ranks are at least `low`, and `exceeding` are above `high`.
        let (mut reaching, mut exceeding) = (ranks.len(), 0);
        while reaching > count && low < high {
            let middle = ((i64::from(low) + i64::from(high)) >> 1) as i32;
            let add = |sum: u32, &rank: &i32| sum.wrapping_add((rank > middle).into());
            let above = ranks.iter().fold(0, add) as usize;
            if above >= count {
                (low, reaching) = (middle + 1, above);
            } else {
                (high, exceeding) = (middle, above);
            }
        }
        Self { least: low, ties: (count - exceeding).min(ranks.len()) as u32 }
    }

    /// Whether the next rank of the list is among the best.
    #[inline(always)]
    pub fn passes(&mut self, rank: i32) -> bool {
        if rank == self.least {
            core::hint::cold_path();
            return self.ties.checked_sub(1).map(|left| self.ties = left).is_some();
        }
        rank > self.least
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*, sample::select};

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn the_cut_agrees_with_a_stable_sort(
            scores in vec(prop_oneof![
                -2.0..2.0f32,
                select(&[f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 1.0][..]),
            ], 0..60),
            count in 0..70usize,
        ) {
            let mut expected: Vec<_> = (0..scores.len()).collect();
            let key = |at: usize| Some(scores[at]).filter(|score| !score.is_nan());
            expected.sort_by(|&a, &b| key(b).partial_cmp(&key(a)).unwrap());
            expected.truncate(count);
            expected.sort();

            let mut copy = scores.clone();
            let ranks = into_ranks(&mut copy);
            let mut cut = Cut::new(ranks, count);
            let passed: Vec<_> = (0..ranks.len()).filter(|&at| cut.passes(ranks[at])).collect();
            prop_assert_eq!(passed, expected);
            for (&rank, &given) in ranks.iter().zip(&scores) {
                prop_assert!(score(rank) == given || (given.is_nan() && score(rank).is_nan()));
            }
        }
    }
}
