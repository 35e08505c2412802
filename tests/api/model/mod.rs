//! Descriptions and their weights.

use graflow::model::{Arrays, Runner, Source, read_weights};
use graflow::{Array, Cpu, Result, file};
use graflow_core::model::Model;
use graflow_tests::floats;
use serde_json::{Value, json};

fn weights() -> Result<Arrays> {
    Ok(vec![
        ("net.fc.weight".into(), Array::from_slice(&[2, 2], &[1f64, 2.0, 3.0, 4.0])?),
        ("net.fc.bias".into(), Array::from_slice(&[2], &[10f32, 20.0])?),
        ("order".into(), Array::from_slice(&[2], &[1i64, 0])?),
    ])
}

fn description() -> Value {
    json!({
        "version": 1,
        "dims": {"rows": 4},
        "inputs": {"x": {"shape": ["rows", 2]}},
        "constants": {"shift": [[1, 0.5]], "swap": {"dtype": "u32", "values": "order"}},
        "nodes": [
            {"name": "fc", "op": "linear", "inputs": "x", "weights": "net.fc"},
            {"name": "best", "op": "top_k", "axis": 1, "k": 1},
            {"name": "plain", "op": "linear", "inputs": {"weight": "net.fc.weight", "x": "x"}},
            {"name": "moved", "op": "add", "inputs": ["plain", "shift"]},
            {"name": "swapped", "op": "gather", "inputs": ["moved", "swap"], "axis": 1},
            {"name": "twice", "op": "mul", "inputs": ["best.values", 2]},
            {"name": "picked", "op": "top_k_gradient", "inputs": "best.*", "axis": 1, "shape": ["rows", 2]},
        ],
        "outputs": {"a": "swapped", "b": "twice", "c": "best.indices", "d": "picked"},
    })
}

fn run(text: &str) -> Result<Vec<Vec<f32>>> {
    let image = Source::describe(text, weights()?)?.compile()?;
    let x = Array::from_slice(&[1, 2], &[1f32, 1.0])?;
    let outputs = Runner::new(Model::new(&image)?, 1)?.run(Cpu::detect(), &[x.view()])?;
    Ok(outputs.iter().map(floats).collect())
}

#[test]
fn every_way_to_name_a_value_works() -> Result {
    let expected = [vec![7.5, 4.0], vec![54.0], vec![1.0], vec![0.0, 27.0]];
    assert_eq!(run(&description().to_string())?, expected);
    Ok(())
}

#[test]
fn errors_name_the_node_and_the_field() {
    for (parent, field, value, message) in [
        ("", "version", json!(2), "unsupported version 2"),
        ("", "node", json!([]), "unknown field `node`"),
        ("", "outputs", json!([]), "outputs: must list at least one"),
        ("/dims", "row", json!(4), "no dim \"row\"; there are \"rows\""),
        ("/inputs/x", "dtype", json!("float"), "input \"x\": no dtype \"float\""),
        ("/inputs/x", "shape", json!([-1]), "input \"x\": shape: expected a length"),
        ("/inputs/x", "shape", json!([1, 3]), "node \"fc\": "),
        ("/constants", "shift", json!([[1], []]), "constant \"shift\": the lists must have equal"),
        ("/nodes/0", "op", json!("Linear"), "no operator \"Linear\"; the nearest are \"linear\""),
        ("/nodes/0", "name", json!("x"), "node \"x\": the name \"x\" is already taken"),
        ("/nodes/0", "name", json!(7), "node 0: name: expected text, found 7"),
        ("/nodes/0", "weights", json!("fc"), "node \"fc\": weights: no weight \"fc.weight\""),
        ("/nodes/0", "layout", json!("up"), "node \"fc\": layout: no choice \"up\""),
        ("/nodes/0", "inputs", json!("best"), "node \"fc\": inputs: no input, constant, weight or"),
        ("/nodes/0", "inputs", json!({"x": "x", "bias": null}), "no use for \"net.fc.bias\""),
        ("/nodes/1", "kk", json!(1), "node \"best\": no field \"kk\""),
        ("/nodes/1", "k", json!(1.5), "node \"best\": k: expected a 32-bit integer, found 1.5"),
        ("/nodes/1", "weights", json!("net"), "node \"best\": weights: nothing under \"net\""),
        ("/nodes/3", "inputs", json!(["x"]), "node \"moved\": input \"b\": must be connected"),
        ("/outputs", "a", json!("best.index"), "output \"a\": no input"),
        (
            "",
            "training",
            json!({"loss": "fc", "weights": ["fc"], "rate": 1}),
            "training: weights: ",
        ),
        ("", "training", json!({"loss": "fc", "weights": ["net"], "rate": 1}), "loss must be one"),
    ] {
        let mut changed = description();
        changed.pointer_mut(parent).unwrap()[field] = value;
        let found = run(&changed.to_string()).unwrap_err().to_string();
        assert!(found.contains(message), "{parent}/{field}: {found}");
    }
    let twice = description().to_string().replace("\"k\":1", "\"k\":1,\"k\":2");
    assert!(run(&twice).unwrap_err().to_string().starts_with("\"k\" is given twice at line 1"));
}

#[test]
fn a_damaged_description_never_panics() {
    let text = description().to_string();
    for at in 0..text.len() {
        assert!(run(&text[..at]).is_err());
        for patch in ["", "9"] {
            let _ = run(&[&text[..at], patch, &text[at + 1..]].concat());
        }
    }
}

#[test]
fn safetensors_are_read_with_their_dtypes() -> Result {
    let header = br#"{"b":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},
                      "a":{"dtype":"I8","shape":[1,2],"data_offsets":[2,4]}}"#;
    let bytes =
        [&(header.len() as u64).to_le_bytes(), &header[..], &[0xC0, 0x3F, 1, 0xFF]].concat();
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("net.SAFETENSORS");
    file::write(&path, &bytes)?;
    let found: Vec<_> = read_weights(&path)?.into_iter().map(|(k, v)| (k, floats(&v))).collect();
    assert_eq!(found, [("a".into(), vec![1.0, -1.0]), ("b".into(), vec![1.5])]);
    file::write(&path, &bytes[..bytes.len() - 1])?;
    assert!(read_weights(&path).unwrap_err().to_string().contains("net.SAFETENSORS"));
    Ok(())
}
