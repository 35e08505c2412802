//! Helpers for this crate's unit tests.

use proptest::test_runner::{Config, RngSeed};

/// Repeatable property tests: `#![proptest_config(seeded(64))]`.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Memory that shows up any read before a write.
pub fn dirty(bytes: usize) -> Vec<u8> {
    vec![0xFF; bytes]
}
