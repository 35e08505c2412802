//! Edit sequences recorded from Aidge, with every node's edges after each edit.

use crate::recorded::{number, required_list, text};
use graflow_core::graph::{Capacity, Graph, Node, Ports};
use serde_json::{Value, json};
use std::path::Path;

/// Replays each graph of the file, and returns how many there were.
pub fn run(path: &Path) -> usize {
    let graphs = graflow_tests::json(path);
    required_list(&graphs).iter().enumerate().for_each(|(index, case)| replay(index, case));
    required_list(&graphs).len()
}

fn replay(index: usize, case: &Value) {
    let ports = |node: &Value| {
        let [data, parameters, outputs] =
            ["data_inputs", "param_inputs", "outputs"].map(|key| number(&node[key]));
        Ports { data, parameters, outputs }
    };
    let all: Vec<Ports> = required_list(&case["nodes"]).iter().map(ports).collect();
    let ports = all.iter().map(|ports| ports.inputs() + ports.outputs).sum();
    let capacity = Capacity { nodes: all.len(), ports, ..Capacity::default() };
    let mut memory = vec![0xFF; Graph::bytes(capacity)];
    let mut graph = Graph::new(&mut memory, capacity).unwrap();
    let nodes: Vec<Node> = all.iter().map(|&ports| graph.add_node("", ports).unwrap()).collect();

    for (number_of_step, step) in required_list(&case["steps"]).iter().enumerate() {
        let edit = &step["edit"];
        let place = format!("graph {index}, step {number_of_step}: {edit}");
        let node = |at: usize| nodes[number(&edit[at])];
        let done = match text(&edit[0]) {
            "connect" => {
                let from = node(1).output(number(&edit[2]));
                match &edit[4] {
                    Value::Null => graph.connect_free(from, node(3)).map(drop),
                    port => graph.connect(from, node(3).input(number(port))),
                }
            }
            "disconnect" => graph.disconnect(node(1).input(number(&edit[2]))).map(drop),
            "reset" => graph.reset(node(1), edit[2].as_bool().unwrap()),
            other => panic!("unknown edit {other}"),
        };
        done.unwrap_or_else(|error| panic!("{place}: {error}"));

        let inputs = |&node: &Node| -> Value {
            let sources = graph.sources(node).unwrap();
            sources.map(|source| json!(source.map(|from| [from.node.index(), from.port]))).collect()
        };
        let outputs = |&node: &Node| -> Value {
            let consumers = |port| -> Value {
                let inputs = graph.consumers(node.output(port)).unwrap();
                inputs.map(|to| json!([to.node.index(), to.port])).collect()
            };
            (0..graph.ports(node).unwrap().outputs).map(consumers).collect()
        };
        assert_eq!(nodes.iter().map(inputs).collect::<Value>(), step["inputs"], "{place}");
        assert_eq!(nodes.iter().map(outputs).collect::<Value>(), step["outputs"], "{place}");
    }
}
