//! Retrieval trees, against Paddle's `TreeWrapper` and `TreeIndex` and a numpy beam search.

mod beam;
mod index;
mod text;

use graflow::Array;
use graflow::tree::{self, OwnedTree};
use graflow_tests::Cases;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

#[test]
fn tree() {
    let mut cases = Cases::new("tree");
    cases.each("text", text::clean);
    cases.each("text_odd", text::odd);
    cases.each("pb", index::case);
    cases.each("xdl", index::case);
    cases.each("beam", beam::case);
    cases.finish();
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn numbers(value: &Value) -> Vec<u64> {
    value.as_array().unwrap().iter().map(number).collect()
}

fn arrays(path: &Path) -> BTreeMap<String, Array> {
    graflow::numpy::read_npz(path).unwrap().into_iter().collect()
}

/// The tree after a trip through a file with this name, and that file's bytes.
fn through(tree: &OwnedTree, name: &str, discard: &[tree::Data]) -> (OwnedTree, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    tree::write(&path, &tree.view(), discard).unwrap();
    (tree::read(&path).unwrap(), std::fs::read(&path).unwrap())
}
