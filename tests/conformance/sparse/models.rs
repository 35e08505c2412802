//! The steps of a case as a description, compiled and run.

use super::{coords, reordered, sorted};
use crate::recorded::{Arrays, list, text};
use graflow::model::{Runner, Source, arrange_inputs, read_weights};
use graflow::{Array, Cpu};
use graflow_core::model::Model;
use graflow_tests::{assert_close, floats, integers};
use serde_json::{Map, Value, json};
use std::path::Path;

/// The operator for a step, and the name of its port for the step's `weight`.
fn operator(step: &Value) -> (String, &'static str) {
    match text(&step["op"]) {
        "input" => ("sparse_tensor".into(), ""),
        "cat" => ("concat".into(), ""),
        "add" | "sub" | "mul" => ("minkowski_union".into(), ""),
        op @ ("relu" | "batch_norm" | "linear") => (op.into(), "weight"),
        op @ ("subm_conv" | "inverse_conv" | "max_pool") => (format!("spconv_{op}"), "weight"),
        "sparse_conv" => ("spconv_conv".into(), "weight"),
        "sparse_conv_transpose" => ("spconv_conv_transpose".into(), "weight"),
        "instance_norm" => ("minkowski_instance_norm".into(), "weight"),
        op => (format!("minkowski_{op}"), "kernel"),
    }
}

fn node(step: &Value) -> Value {
    let ((operator, port), op) = (operator(step), text(&step["op"]));
    let mut node = json!({"name": step["out"], "op": operator, "inputs": step["in"]});
    for (field, value) in step.as_object().unwrap() {
        match &**field {
            "op" | "in" | "out" | "out_channels" | "indice_key" | "check_maps" | "bias"
            | "feats" => {}
            "coords" => {
                node["inputs"] =
                    json!([format!("in:{}", text(&step["feats"])), format!("in:{}", text(value))])
            }
            "query" => node["inputs"] = json!([step["in"][0], format!("in:{}", text(value))]),
            "onto" => node["inputs"] = json!([step["in"][0], value]),
            "prefix" => node["weights"] = value.clone(),
            "weight" => node["weights"] = text(value).strip_suffix(&format!(".{port}")).into(),
            _ => node[field] = value.clone(),
        }
    }
    match op {
        "cat" => node["axis"] = 1.into(),
        "add" | "sub" | "mul" => node["mode"] = op.into(),
        _ => {}
    }
    node
}

/// The features and coordinates of every output and of everything that is pruned.
pub fn run(case: &Path, params: &Value, steps: &[Value], inputs: &Arrays) -> Arrays {
    let (mut nodes, mut outputs) = (Vec::from_iter(steps.iter().map(node)), Map::new());
    for output in list(&params["outputs"]) {
        let name = text(&output["name"]);
        nodes.push(json!({"name": format!("coords:{name}"), "op": "voxel_coords", "inputs": name}));
        outputs.insert(format!("{name}.coords"), format!("coords:{name}").into());
        outputs.insert(format!("{name}.feats"), name.into());
    }
    for step in steps {
        let name = text(&step["out"]);
        match text(&step["op"]) {
            "prune" => {
                outputs.extend([(format!("{}.feats", text(&step["in"][0])), step["in"][0].clone())])
            }
            "interpolate" => outputs.extend([(format!("{name}.feats"), name.into())]),
            "input" => outputs.extend(
                ["unique_index", "inverse_map"]
                    .map(|map| (format!("{name}.{map}"), format!("{name}.{map}").into())),
            ),
            _ => {}
        }
    }
    // Coordinates and their features have one length, and so may share a dim.
    let declare = |(name, array): (&String, &Array)| {
        let shape = json!([format!("rows{}", array.shape()[0]), array.shape()[1]]);
        (format!("in:{name}"), json!({"shape": shape, "dtype": array.dtype().name()}))
    };
    let declared: Map<_, _> = inputs.iter().map(declare).collect();
    let description = json!({"version": 1, "inputs": declared, "nodes": nodes, "outputs": outputs});

    let weights = params["weights"].as_str().map(|path| read_weights(case.join(path)).unwrap());
    let frame = inputs.iter().map(|(name, array)| (format!("in:{name}"), array.clone())).collect();
    let results = || -> graflow::Result<Arrays> {
        let mut source = Source::describe(&description.to_string(), weights.unwrap_or_default())?;
        source.fit(&frame)?;
        let image = source.compile()?;
        let model = Model::new(&image)?;
        let inputs = arrange_inputs(&model, frame)?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let results = Runner::new(model, 1)?.run(Cpu::detect(), &inputs)?;
        Ok(model.outputs().map(|port| port.name.into()).zip(results).collect())
    };
    results().unwrap_or_else(|error| panic!("{error}"))
}

pub fn check(found: &Arrays, expected: &Arrays, tolerance: f32) {
    for (key, expected) in expected.iter().filter(|(key, _)| !key.ends_with(".pairs")) {
        let ((name, part), ours) = (key.rsplit_once('.').unwrap(), &found[key]);
        assert_eq!(ours.shape(), expected.shape(), "{key}");
        let order = match found.get(&format!("{name}.coords")) {
            Some(rows) if matches!(part, "coords" | "feats") => sorted(coords(rows)),
            _ => (0..ours.shape()[0]).collect(),
        };
        match part {
            "feats" => {
                assert_close(&reordered(&floats(ours), &order), &floats(expected), tolerance)
            }
            _ => assert_eq!(reordered(&integers(ours), &order), integers(expected), "{key}"),
        }
    }
}
