//! DGL's files, operations and layers, and trained models.

mod files;
mod layers;
mod models;
mod operations;

use graflow::model::{Arrays, Runner, Source, arrange_inputs};
use graflow::{Array, Cpu, core::model::Model};
use graflow_tests::Cases;
use serde_json::Value;

#[test]
fn hetero() {
    let mut cases = Cases::new("hetero");
    for folder in ["files", "public"] {
        cases.each(folder, files::check);
        cases.each(folder, operations::check);
    }
    cases.each("layers", layers::check);
    cases.each("models/homo", models::check);
    cases.each("models/typed", models::check);
    cases.finish();
}

/// `items` as one list for each type or relation.
fn split(starts: &[u32], items: &[u32]) -> Value {
    starts.windows(2).map(|run| Value::from(&items[run[0] as usize..run[1] as usize])).collect()
}

/// What DGL reports of a graph's structure.
fn structure(graph: &graflow::hetero::HeteroGraph) -> Value {
    let columns = graph.view().columns();
    serde_json::json!({
        "ntypes": graph.attributes().type_names().collect::<Value>(),
        "relations": graph.triples(),
        "num_nodes": columns.node_starts.windows(2).map(|run| run[1] - run[0]).collect::<Value>(),
        "src": split(columns.edge_starts, columns.src),
        "dst": split(columns.edge_starts, columns.dst),
    })
}

/// The one output of a description, compiled for just these inputs.
fn run(description: &Value, weights: Arrays, inputs: Arrays) -> Array {
    let mut source = Source::describe(&description.to_string(), weights).unwrap();
    source.fit(&inputs).unwrap();
    let image = source.compile().unwrap();
    let model = Model::new(&image).unwrap();
    let inputs = arrange_inputs(&model, inputs).unwrap();
    let views: Vec<_> = inputs.iter().map(Array::view).collect();
    Runner::new(model, 1).unwrap().run(Cpu::detect(), &views).unwrap().remove(0)
}
