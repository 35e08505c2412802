//! Helpers for this crate's unit tests.

use crate::cpu::{Pool, Task};
use proptest::test_runner::{Config, RngSeed};

/// Repeatable property tests: `#![proptest_config(seeded(64))]`.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Memory that shows up any read before a write.
pub fn dirty(bytes: usize) -> Vec<u8> {
    vec![0xFF; bytes]
}

/// Small whole numbers, whose sums are exact in any order.
pub fn whole(len: usize, seed: usize) -> Vec<f32> {
    (0..len).map(|i| ((i + seed) % 1009 * 765 % 1009 % 15) as f32 - 7.0).collect()
}

/// A pool of so many workers, which runs the last task first.
pub struct Backwards(pub usize);

impl Pool for Backwards {
    fn workers(&self) -> usize {
        self.0
    }

    fn run(&self, tasks: &mut [Task<'_>]) {
        tasks.iter_mut().rev().for_each(|task| task());
    }
}
