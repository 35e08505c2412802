//! What the cross-crate tests share.

use graflow::Array;
use proptest::test_runner::{Config, RngSeed};
use std::path::{Path, PathBuf};

/// The committed test data.
pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(path)
}

/// The conformance cases of one area, from `GRAFLOW_CASES` or else the committed data.
///
/// Run every group of cases through one of these and end with [`finish`](Self::finish).
pub struct Cases {
    area: &'static str,
    root: PathBuf,
    ran: usize,
}

impl Cases {
    /// The cases in the folder `area`.
    pub fn new(area: &'static str) -> Self {
        let root = std::env::var_os("GRAFLOW_CASES").map_or(data(""), PathBuf::from).join(area);
        Self { area, root, ran: 0 }
    }

    /// A path inside the area's folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Calls `case` for each entry of `folder` in name order, and counts the cases that it says it
    /// ran. An absent folder has no entries.
    pub fn each(&mut self, folder: &str, mut case: impl FnMut(&Path) -> usize) {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let mut ran = 0;
        for path in paths {
            let _named = NameOnPanic(&path);
            ran += case(&path);
        }
        println!("{}/{folder}: {ran} cases", self.area);
        self.ran += ran;
    }

    /// Fails if no case ran.
    pub fn finish(self) {
        println!("{}: {} cases in all", self.area, self.ran);
        assert!(self.ran > 0, "no cases in {}", self.root.display());
    }
}

struct NameOnPanic<'a>(&'a Path);

impl Drop for NameOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in case {}", self.0.display());
        }
    }
}

/// Reads a JSON file.
pub fn json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_str(&graflow::file::read_text(path).unwrap()).unwrap()
}

/// Any array's values as `f32`.
pub fn floats(array: &Array) -> Vec<f32> {
    let mut values = vec![0.0; array.view().len()];
    array.view().read_floats(&mut values).unwrap();
    values
}

/// Any integer array's values.
pub fn integers(array: &Array) -> Vec<i64> {
    let mut values = vec![0; array.view().len()];
    array.view().read_integers("value", &mut values).unwrap();
    values
}

/// Asserts that `|found - expected| <= tolerance * (1 + |expected|)` everywhere.
#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len(), "lengths");
    for (i, (a, b)) in found.iter().zip(expected).enumerate() {
        let same = a == b || (a.is_nan() && b.is_nan());
        let close = b.is_finite() && (a - b).abs() <= tolerance * (1.0 + b.abs());
        assert!(same || close, "index {i}: found {a}, expected {b}");
    }
}

/// Repeatable property tests: `#![proptest_config(seeded(64))]`.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The Rust examples of the manual run as this crate's doctests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($page:ident)*) => {$(
            #[doc = include_str!(concat!("../../docs/", stringify!($page), ".md"))]
            mod $page {}
        )*};
    }

    pages!(dense flow graph hetero models onnx operators sparse tracking tree);
}
