//! Single layers, described from their constructors' arguments.

use graflow::model::read_weights;
use graflow::{file, numpy};
use graflow_tests::{assert_close, floats, json};
use serde_json::json;
use std::path::Path;

pub fn check(path: &Path) -> usize {
    if file::extension(path) != "safetensors" {
        return 0;
    }
    let layer =
        &json(path.with_file_name("index.json"))[path.file_stem().unwrap().to_str().unwrap()];
    let arrays = read_weights(path).unwrap();
    let expected = numpy::choose(arrays.clone(), "expected").unwrap();
    let is_pyg = arrays.iter().any(|(key, _)| key.starts_with("lin.") || key.starts_with("lin_"));
    let op = match layer["layer"].as_str().unwrap() {
        "GraphConv" => "graph_conv",
        "RelGraphConv" => "rel_graph_conv",
        name => &name.to_lowercase().replace("conv", "_conv"),
    };
    let op = format!("{}_{op}", if is_pyg { "pyg" } else { "dgl" });
    let mut node = json!({"name": "layer", "op": op, "inputs": {}});
    // The weights tell the rest.
    let told = ["allow_zero_in_degree", "regularizer", "bias", "self_loop", "root_weight", "heads"];
    for (key, value) in
        layer["kwargs"].as_object().unwrap().iter().filter(|(key, _)| !told.contains(&key.as_str()))
    {
        node[key] = value.clone();
    }
    if op == "dgl_sage_conv" {
        node["aggregator_type"] = layer["args"][2].clone();
    }
    let (mut declared, mut inputs, mut weights) = (json!({}), vec![], vec![]);
    for (key, array) in arrays.into_iter().filter(|(key, _)| key != "expected") {
        let Some(port) = key.strip_prefix("input.") else {
            weights.push((format!("layer.{key}"), array));
            continue;
        };
        declared[port] = json!({"dtype": array.dtype().name(), "shape": **array.shape()});
        declared[port]["shape"][0] = if port == "x" { "nodes" } else { "edges" }.into();
        node["inputs"][port] = port.into();
        inputs.push((port.to_owned(), array));
    }
    let description =
        json!({"version": 1, "inputs": declared, "nodes": [node], "outputs": ["layer"]});
    let found = super::run(&description, weights, inputs);
    assert_eq!(found.shape(), expected.shape());
    assert_close(&floats(&found), &floats(&expected), 2e-5);
    1
}
