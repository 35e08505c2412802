//! Any chain of operators, with any inputs and attributes, is refused or compiles and runs. So does
//! its image after any changes.
//!
//! Changes to text rarely spell an operator and fit its ports, so this writes the description.
#![no_main]

use graflow::model::Source;
use graflow_core::memory::DType;
use graflow_core::model::{Model, seal};
use graflow_core::program::{AttributeKind, Operator};
use graflow_fuzz::{Choices, edit, run_model};
use serde_json::{Value, json};

fn list(choices: &Choices<'_>, item: impl Fn() -> Value) -> Value {
    (0..choices.pick(&[1, 2, 3, 4, 0, 6, 8])).map(|_| item()).collect()
}

fn axis(choices: &Choices<'_>) -> Value {
    match choices.below(4) {
        0 => choices.pick(&["n", "m"]).into(),
        1 => 2.into(),
        _ => choices.integer(10).into(),
    }
}

fn attribute(choices: &Choices<'_>, kind: AttributeKind) -> Value {
    match kind {
        AttributeKind::Int => choices.integer(5).into(),
        AttributeKind::Float => choices.float().into(),
        AttributeKind::Flag => choices.pick(&[false, true]).into(),
        AttributeKind::Choice(names) => choices.pick(names).into(),
        AttributeKind::Ints => list(choices, || choices.integer(5).into()),
        AttributeKind::Floats => list(choices, || choices.float().into()),
        AttributeKind::Axes => list(choices, || axis(choices)),
    }
}

/// The dtype and the shape that a port of this name usually takes.
fn usual(port: &str) -> Value {
    let (dtype, shape) = match port {
        "depth" | "target_depth" => ("u16", json!(["n", "m"])),
        "image" | "flow" | "first" | "second" | "forward" | "backward" | "predicted" | "truth" => {
            ("f32", json!([2, "n", "m"]))
        }
        "points" | "nodes" | "targets" => ("f32", json!(["n", 3])),
        "intrinsics" => ("f32", json!([4])),
        "anchors" => ("u32", json!(["n", 4])),
        "coords" => ("i32", json!(["n", 4])),
        "weights" | "queries" => ("f32", json!(["n", 4])),
        "motions" => ("f32", json!(["n", 12])),
        "labels" | "batches" => ("u32", json!(["n"])),
        "src" | "dst" | "etype" | "ids" | "seeds" | "edges" => ("u32", json!(["m"])),
        _ if port.starts_with("in_") || port.starts_with("out_") => ("u32", json!(["m"])),
        _ => ("f32", json!(["n", 2])),
    };
    json!({"dtype": dtype, "shape": shape})
}

/// A description, and the weights that it reads.
fn describe(choices: &Choices<'_>) -> (Value, graflow::model::Arrays) {
    let operators: Vec<&dyn Operator> = graflow_core::ops::all().map(|op| op as _).collect();
    let (mut inputs, mut weights, mut nodes) = (json!({}), Vec::new(), Vec::new());
    let (mut names, mut outputs) = (Vec::<String>::new(), json!({}));
    for index in 0..1 + choices.below(4) {
        let operator = choices.pick(&operators);
        let (signature, mut given) = (operator.signature(), Vec::new());
        let is_sparse = ["minkowski_", "spconv_", "devoxelize", "voxel_coords"]
            .iter()
            .any(|start| operator.name().starts_with(start));
        if is_sparse && nodes.is_empty() {
            (inputs["p"], inputs["f"]) = (usual("points"), usual("features"));
            let mut node = json!({"name": "v", "op": "voxelize", "inputs": ["p", "f"], "size": 1});
            if operator.name().starts_with("spconv_") {
                node["spatial_shape"] = json!([8, 8, 8]);
            }
            nodes.push(node);
        }
        let repeats = signature.inputs.iter().filter(|port| port.repeats);
        for port in signature.inputs.iter().chain(repeats) {
            let (how, name) = (choices.below(4), format!("v{}", names.len()));
            if port.is_optional && how == 0 {
                given.push(Value::Null);
                continue;
            }
            if how == 3 && !names.is_empty() {
                given.push(choices.pick(&names).into());
                continue;
            }
            if is_sparse && !port.is_parameter && port.name != "queries" && how < 2 {
                given.push(nodes[nodes.len() - 1]["name"].clone());
                continue;
            }
            let dtype =
                choices.pick(&[&[DType::F32; 6], &[DType::U32; 3][..], DType::ALL].concat());
            let axes = 0..choices.pick(&[2, 1, 2, 1, 3, 4, 0, 5]);
            if port.is_parameter || how == 2 {
                // Only the first axis is ever as long as a 3x3x3 kernel has offsets.
                let length =
                    |axis| choices.pick(&[2, 1, 2, 3, 4, 0, 8, if axis == 0 { 27 } else { 5 }]);
                let shape: Vec<_> = axes.map(length).collect();
                weights.push((name.clone(), choices.array(dtype, &shape).unwrap()));
            } else if choices.below(2) == 0 {
                inputs[&name] = usual(port.name);
            } else {
                let shape: Value = axes.map(|_| axis(choices)).collect();
                inputs[&name] = json!({"dtype": dtype.name(), "shape": shape});
            }
            given.push(name.as_str().into());
            names.push(name);
        }
        let name = format!("node{index}");
        let mut node = json!({"name": name, "op": operator.name(), "inputs": given});
        for declared in signature.attributes {
            if declared.default.is_none() || choices.below(2) == 1 {
                node[declared.name] = attribute(choices, declared.kind);
            }
        }
        nodes.push(node);
        names.extend(signature.outputs.iter().skip(1).map(|port| format!("{name}.{port}")));
        names.push(name.clone());
        outputs = json!([name]);
    }
    let mut model = json!({"version": 1, "inputs": inputs, "nodes": nodes, "outputs": outputs});
    if choices.below(4) == 3 {
        let loss = json!({"name": "loss", "op": "mse", "inputs": [outputs[0], outputs[0]]});
        model["nodes"].as_array_mut().unwrap().push(loss);
        model["training"] = json!({"loss": "loss", "weights": [""], "rate": 0.1});
    }
    (model, weights)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let choices = Choices::new(data);
    let (model, weights) = describe(&choices);
    let Ok(mut source) = Source::describe(&model.to_string(), weights) else { return };
    source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 5));
    let Ok(mut image) = source.compile() else { return };
    run_model(Model::new(&image).unwrap(), &choices);
    edit(&mut image, choices.rest());
    seal(&mut image);
    if let Ok(model) = Model::new(&image) {
        run_model(model, &Choices::new(data));
    }
});
