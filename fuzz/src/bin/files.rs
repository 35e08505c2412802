//! The readers that take a path: DGL files read in parts, graphs as arrays, raw sweeps,
//! safetensors, masks and depth. What they read can be written in every format.
#![no_main]

use graflow::hetero::{GraphFile, read_graph, write_graph};
use graflow::{flow, model, numpy, sparse::Cloud, tree};
use graflow_core::memory::DType;
use graflow_fuzz::{Choices, use_graph};
use std::path::Path;

const EXTENSIONS: [&str; 8] = ["npz", "bin", "safetensors", "png", "npy", "ply", "csv", "txt"];

/// An archive with the names that graphs use, which changes to a zip file would not find.
fn write_arrays(path: &Path, choices: &Choices<'_>) {
    let mut arrays = std::collections::BTreeMap::new();
    for _ in 0..choices.below(8) {
        let owner = choices.pick(&["", "a/", "b/", "edge/", "a/r/b/", "b/r/b/", "a/b/", "_N/"]);
        let name = choices.pick(&["src", "dst", "edge_index", "num_nodes", "x", "edge_x", ""]);
        let shape: Vec<_> = (0..choices.below(4)).map(|_| choices.below(4)).collect();
        let array = choices.array(choices.pick(DType::ALL), &shape).unwrap();
        arrays.insert(format!("{owner}{name}"), array);
    }
    let _ = numpy::write_npz(path, arrays.iter().map(|(name, array)| (&**name, array.view())));
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (choices, folder) = (Choices::new(data), tempfile::tempdir().unwrap());
    let file = |name, extension| folder.path().join(format!("{name}.{extension}"));
    let extension = choices.pick(&EXTENSIONS);
    let path = file("in", extension);
    match extension {
        "npz" => write_arrays(&path, &choices),
        _ => std::fs::write(&path, choices.rest()).unwrap(),
    }
    let _ = (model::read_weights(&path), flow::read_mask(&path), flow::read_depth(&path));
    let _ = GraphFile::open(&path).and_then(|mut file| file.labels().and(file.graphs()));
    if let Some(graph) = read_graph(&path, Some(0)).ok().filter(|g| g.view().size().nodes < 1000) {
        use_graph(&graph);
        for out in ["bin", "hgs", "npz", "csv"].map(|extension| file("out", extension)) {
            if write_graph(&out, &graph, false).is_ok() {
                let again = read_graph(&out, None).unwrap();
                assert_eq!(again.view().size().edges, graph.view().size().edges);
            }
        }
    }
    if let Ok(cloud) = Cloud::read(&path, None) {
        let _ = ["bin", "npy", "ply"].map(|extension| cloud.write(file("out", extension)));
    }
    if let Ok(owned) = tree::read(&path) {
        let tree = owned.view();
        tree::draw(file("out", "dot"), &tree).unwrap();
        for out in ["gft", "txt", "pb"].map(|extension| file("out", extension)) {
            let lost = tree::Format::of(&out).unwrap().losses(&tree);
            if tree::write(&out, &tree, &lost).is_ok() {
                assert_eq!(tree::read(&out).unwrap().view().leaves(), tree.leaves());
            }
        }
    }
});
