//! Retrieval trees, against Paddle's `TreeWrapper` and `TreeIndex` and a numpy beam search.

mod beam;
mod index;
mod text;

use graflow::tree::{self, OwnedTree};
use graflow_tests::Cases;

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

/// The tree after a trip through a file with this name, and that file's bytes.
fn through(tree: &OwnedTree, name: &str, discard: &[tree::Data]) -> (OwnedTree, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    tree::write(&path, &tree.view(), discard).unwrap();
    (tree::read(&path).unwrap(), std::fs::read(&path).unwrap())
}
