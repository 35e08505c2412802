//! `compile` and `run` on ONNX files.

use super::Folder;
use graflow::{Array, numpy};

const SAGE: &str = "@opgraph/models/sage.onnx";

/// Writes the first input set of the model to `x.npy` and `edge_index.npy`, and returns its output.
fn frame(folder: &Folder) -> Array {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/opgraph/models/sage.npz");
    let array = |name: &str| numpy::choose(numpy::read_npz(path).unwrap(), name).unwrap();
    for input in ["x", "edge_index"] {
        let array = array(&format!("in0.{input}"));
        numpy::write_npy(folder.path(&format!("{input}.npy")), array.view()).unwrap();
    }
    array("out0.y")
}

#[track_caller]
fn assert_output(folder: &Folder, expected: &Array) {
    let [(name, found)] = &numpy::read_npz(folder.path("out.npz")).unwrap()[..] else { panic!() };
    assert_eq!((&**name, found.shape()), ("y", expected.shape()));
    let mut pairs =
        found.as_slice::<f32>().unwrap().iter().zip(expected.as_slice::<f32>().unwrap());
    assert!(pairs.all(|(found, expected)| (found - expected).abs() < 1e-5));
}

#[test]
fn run_takes_its_capacities_from_the_input_and_compile_from_the_user() {
    let folder = Folder::new();
    let expected = frame(&folder);
    let direct = folder.ok(&format!("run {SAGE} -i x.npy -i edge_index.npy -o out.npz"));
    assert_output(&folder, &expected);

    assert!(folder.fails(&format!("compile {SAGE} -o sage.gfm")).contains("--cap N="));
    let compiled = folder.ok(&format!("compile {SAGE} --cap N=201 --cap E=1200 -o sage.gfm"));
    assert_eq!(direct["arena_bytes"], compiled["arena_bytes"]);
    folder.ok("run sage.gfm -i x.npy -i edge_index.npy -o out.npz");
    assert_output(&folder, &expected);
}

#[test]
fn a_bound_graph_is_sorted_while_compiling() {
    let folder = Folder::new();
    let expected = frame(&folder);
    folder.ok(&format!("compile {SAGE} --bind edge_index.npy --fix N=201 -o sage.gfm"));
    let report = folder.ok("run sage.gfm -i x.npy -o out.npz --profile");
    assert_output(&folder, &expected);
    assert!(!report["profile"].to_string().contains("relation"));
    assert!(folder.fails(&format!("compile {SAGE} --fix M=3 -o no.gfm")).contains("no dim \"M\""));
}

#[test]
fn a_file_that_is_not_onnx_is_named() {
    let folder = Folder::new();
    std::fs::write(folder.path("pointer.onnx"), "version https://git-lfs.github.com/spec/v1\n")
        .unwrap();
    assert!(
        folder.fails("compile pointer.onnx -o out.gfm").contains("pointer.onnx: not an ONNX model")
    );
}
