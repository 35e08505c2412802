//! Trained models, through the descriptions in `examples/gnn` with the sizes of the files.

use super::run;
use graflow::hetero::{HeteroGraph, read_graph};
use graflow::model::{Arrays, read_weights};
use graflow::{Array, file, numpy};
use graflow_tests::{data, floats, json};
use serde_json::{Value, json};
use std::path::Path;

/// A weight that only one kind of model has, and its description.
const KINDS: [(&str, &str); 8] = [
    ("conv1.mods.", "dgl_heteroconv"),
    ("conv1.linear_r.W", "dgl_rgcn"),
    ("conv1.attn_l", "dgl_gat"),
    ("conv1.att_src", "pyg_gat"),
    ("conv1.fc_neigh.weight", "dgl_sage"),
    ("conv1.lin_l.weight", "pyg_sage"),
    ("conv1.lin.weight", "pyg_gcn"),
    ("conv1.weight", "dgl_gcn"),
];

pub fn check(path: &Path) -> usize {
    if file::extension(path) != "safetensors" {
        return 0;
    }
    let (weights, graph) =
        (read_weights(path).unwrap(), read_graph(path.with_file_name("graph.bin"), None).unwrap());
    let kind =
        KINDS.iter().find(|kind| weights.iter().any(|(key, _)| key.starts_with(kind.0))).unwrap().1;
    let expected = numpy::read_npy(path.with_extension("logits.npy")).unwrap();
    let mut text =
        file::read_text(data("../../examples/gnn").join(kind).with_extension("json")).unwrap();
    let labelled = |name: &&str| !graph.inputs(&[&format!("{name}/label")]).unwrap().is_empty();
    let target = graph.attributes().type_names().find(labelled).unwrap_or_default();
    text = text.replace("paper/nodes", &format!("{target}/nodes"));
    let mut description = serde_json::from_str::<Value>(&text).unwrap();
    if kind == "dgl_heteroconv" {
        description = by_relation(&graph, target);
    }
    description["dims"] = json!({});
    let inputs = declare(&mut description, &graph);
    let logits = run(&description, weights.clone(), inputs.clone());
    agree(&floats(&logits), &floats(&expected));
    score(&graph, target, &logits, &json(path.with_extension("json")));
    if graph.view().size().relations == 1 && kind != "dgl_rgcn" && kind != "dgl_heteroconv" {
        chosen_nodes(&description, &weights, &graph, &expected);
    }
    1
}

fn agree(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (at, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= 1e-4, "logit {at}: found {a}, expected {b}");
    }
}

/// The graph's arrays for a description, which gets their dtypes and widths.
fn declare(description: &mut Value, graph: &HeteroGraph) -> Arrays {
    let names: Vec<_> =
        description["inputs"].as_object().unwrap().keys().map(String::as_str).collect();
    let inputs = graph.inputs(&names).unwrap();
    for (name, array) in &inputs {
        let input = &mut description["inputs"][name];
        input["dtype"] = array.dtype().name().into();
        array.shape().get(1).into_iter().for_each(|&width| input["shape"][1] = width.into());
    }
    inputs
}

/// `dgl_heteroconv.json`, for any metagraph.
fn by_relation(graph: &HeteroGraph, target: &str) -> Value {
    let (mut inputs, mut nodes) = (json!({}), Vec::new());
    for (layer, x) in [("conv1", "feat"), ("conv2", "hidden")] {
        for node_type in graph.attributes().type_names() {
            inputs[format!("{node_type}/feat")] = json!({"shape": [node_type, 1]});
            let mut results = Vec::new();
            for [from, name, to] in
                graph.triples().into_iter().filter(|triple| triple[2] == node_type)
            {
                let ends = ["src", "dst"].map(|end| format!("{name}/{end}"));
                ends.iter()
                    .for_each(|end| inputs[end] = json!({"shape": [format!("{name} edges")]}));
                results.push(format!("{layer}.mods.{name}"));
                let ports = json!([format!("{from}/{x}"), ends[0], ends[1], format!("{to}/{x}")]);
                nodes.push(json!({"name": results.last(), "op": "dgl_graph_conv", "inputs": ports, "norm": "right"}));
            }
            let sum = format!("{node_type}/{layer}");
            nodes.push(json!({"name": sum, "op": "dgl_hetero_graph_conv", "inputs": results}));
            if layer == "conv1" {
                nodes.push(
                    json!({"name": format!("{node_type}/hidden"), "op": "relu", "inputs": sum}),
                );
            }
        }
    }
    json!({"version": 1, "inputs": inputs, "nodes": nodes, "outputs": [format!("{target}/conv2")]})
}

fn score(graph: &HeteroGraph, target: &str, logits: &Array, expected: &Value) {
    let arrays =
        graph.inputs(&[&format!("{target}/label"), &format!("{target}/test_mask")]).unwrap();
    let [(_, labels), (_, mask)] = &arrays[..] else { return };
    let (values, labels, mask) = (floats(logits), floats(labels), floats(mask));
    let right = |&(row, (&label, _)): &(&[f32], (&f32, f32))| {
        row.iter().all(|&logit| logit <= row[label as usize])
    };
    let rows = values.chunks(logits.shape()[1]).zip(labels.iter().zip(mask));
    assert_eq!(rows.filter(|row| row.1.1 != 0.0).filter(right).count(), expected["test_correct"]);
}

/// The same layers over the neighbourhood of a few nodes alone.
fn chosen_nodes(whole: &Value, weights: &Arrays, graph: &HeteroGraph, expected: &Array) {
    let mut description = json(data("../../examples/gnn/dgl_gcn_nodes.json"));
    let swaps = [
        ("\"feat\"", "\"words\""),
        ("\"src\"", "\"near.src\""),
        ("\"dst\"", "\"near.dst\""),
        (":\"nodes\"", ":\"near.nodes\""),
    ];
    let layers =
        swaps.iter().fold(whole["nodes"].to_string(), |text, (old, new)| text.replace(old, new));
    let nodes = description["nodes"].as_array_mut().unwrap();
    nodes.splice(2..nodes.len() - 1, serde_json::from_str::<Vec<Value>>(&layers).unwrap());
    nodes.last_mut().unwrap()["inputs"][0] = whole["outputs"]["logits"].clone();
    description["dims"] = json!({});
    let (mut inputs, all) = (declare(&mut description, graph), floats(expected));
    let [count, classes] = expected.shape().fixed("axes").unwrap();
    let seeds: Vec<u32> =
        [5, 1358, 0, 5, 1701, 88].iter().map(|seed| seed % count as u32).collect();
    inputs.push(("seeds".into(), Array::from_slice(&[seeds.len()], &seeds).unwrap()));
    let rows: Vec<_> =
        seeds.iter().flat_map(|&seed| all[seed as usize * classes..][..classes].to_vec()).collect();
    agree(&floats(&run(&description, weights.clone(), inputs)), &rows);
}
