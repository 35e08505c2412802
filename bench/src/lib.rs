//! Timing for the programs in `examples/`, which `harness.py` runs beside the peers.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The folder in which the peer's script left the inputs, and where outputs go for it to check.
pub fn folder() -> PathBuf {
    std::env::args_os().nth(1).expect("usage: NAME FOLDER").into()
}

/// Prints the fastest run of `work` under `name`, by the same rule as `harness.fastest`: at least
/// three runs, and more for up to half a second.
pub fn time<T>(name: &str, mut work: impl FnMut() -> T) {
    let (end, mut runs, mut fastest) = (Instant::now() + Duration::from_millis(500), 0, f64::MAX);
    while runs < 3 || (Instant::now() < end && runs < 2000) {
        let start = Instant::now();
        let result = black_box(work());
        fastest = fastest.min(start.elapsed().as_secs_f64());
        drop(result);
        runs += 1;
    }
    println!("{}", serde_json::json!({ name: fastest }));
}
