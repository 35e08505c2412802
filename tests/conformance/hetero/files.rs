//! What a file holds, at any address and after being written again.

use super::structure;
use crate::recorded::{list, number};
use graflow::core::hetero::dgl::{self, File, Version};
use graflow::core::hetero::{Direction, Features, Owner};
use graflow::core::memory::DType;
use graflow::hetero::{GraphFile, HeteroGraph};
use graflow::{Array, Cpu, file};
use graflow_tests::{floats, integers, json};
use serde_json::Value;
use std::path::Path;

pub fn check(path: &Path) -> usize {
    if file::extension(path) != "bin" {
        return 0;
    }
    let (expected, bytes) = (json(path.with_extension("json")), file::read(path).unwrap());
    let shifted = [&[0][..], &bytes].concat();
    let file = File::new(&shifted[1..]).unwrap();
    assert_eq!(file.version() as usize, number(&expected["version"]));
    assert_eq!(file.graphs(), number(&expected["num_graphs"]));
    let mut on_disk = GraphFile::open(path).unwrap();
    let graphs: Vec<_> = (0..file.graphs()).map(|index| on_disk.graph(index).unwrap()).collect();
    for (index, graph) in graphs.iter().enumerate() {
        assert_eq!(
            file.graph_span(index).unwrap().start,
            number(&expected["graph_offsets"][index])
        );
        assert_eq!(graph.view().size().nodes, number(&expected["total_nodes"][index]));
        assert_eq!(graph.view().size().edges, number(&expected["total_edges"][index]));
    }
    contents(&file, &expected);
    for graph in list(&expected["graphs"]).iter().filter(|graph| !graph["stored_formats"].is_null())
    {
        let relations =
            file.graph(number(&graph["index"])).unwrap().relations().map(Result::unwrap);
        let formats = relations
            .map(|relation| relation.matrices().map(|m| m.format.name()).collect::<Value>());
        assert_eq!(formats.collect::<Value>(), graph["stored_formats"]);
    }
    for formats in [[true, false, false], [false, true, true], [true; 3]] {
        let (saved, mut again) =
            (graphs.iter().map(|graph| graph.saved(formats).unwrap()), Vec::new());
        dgl::write_file(saved, file.labels().iter(), &mut again).unwrap();
        contents(&File::new(&again).unwrap(), &expected);
    }
    through_the_stream(&graphs[0]);
    1
}

fn contents(file: &File<'_>, expected: &Value) {
    features(file.labels(), &expected["labels"]);
    for expected in list(&expected["graphs"]) {
        let stored = file.graph(number(&expected["index"])).unwrap();
        let graph = HeteroGraph::from_stored(&stored).unwrap();
        assert_eq!(dtype(graph.id_type), expected["idtype"]);
        for (key, value) in structure(&graph).as_object().unwrap() {
            assert_eq!(*value, expected[key], "{key}");
        }
        for (key, owner) in [("ndata", Owner::Nodes as fn(_) -> _), ("edata", Owner::Edges)] {
            for (at, expected) in list(&expected[key]).iter().enumerate() {
                features(stored.attributes().features(owner(at)).unwrap(), expected);
                features(graph.attributes().features(owner(at)).unwrap(), expected);
            }
        }
    }
}

/// torch's name for a dtype.
fn dtype(dtype: DType) -> String {
    let (kind, bits) =
        dtype.name().split_at(dtype.name().find(|c: char| c.is_ascii_digit()).unwrap());
    let long = [("i", "int"), ("u", "uint"), ("f", "float"), ("bf", "bfloat")];
    long.iter().find(|pair| pair.0 == kind).map_or(kind, |pair| pair.1).to_owned() + bits
}

fn features(found: Features<'_>, expected: &Value) {
    assert_eq!(found.iter().count(), expected.as_object().unwrap().len());
    for (name, expected) in expected.as_object().unwrap() {
        let array = Array::from(found.get(name).unwrap());
        assert_eq!(dtype(array.dtype()), expected["dtype"], "{name}");
        assert_eq!(Value::from(&**array.shape()), expected["shape"], "{name}");
        let values = list(&expected["values"]).iter();
        match array.dtype() {
            DType::F16 | DType::Bf16 | DType::F32 | DType::F64 => {
                assert_eq!(
                    floats(&array),
                    values.map(|v| v.as_f64().unwrap() as f32).collect::<Vec<_>>()
                );
            }
            _ => assert_eq!(
                integers(&array),
                values.map(|v| v.as_i64().unwrap()).collect::<Vec<_>>()
            ),
        }
    }
}

fn through_the_stream(graph: &HeteroGraph) {
    let (view, mut bytes) = (graph.indexed(Cpu::detect(), Direction::Out).unwrap(), Vec::new());
    let columns = view.columns();
    let related =
        |at: usize| [columns.src_types, columns.dst_types].concat().contains(&(at as u32));
    let fits = (0..view.size().types).all(|at| related(at) || view.num_nodes(at) == Ok(0));
    assert_eq!(dgl::write_stream(&view, graph.id_type, &mut bytes).is_ok(), fits);
    if fits {
        let file = File::new(&bytes).unwrap();
        assert_eq!(file.version(), Version::Stream);
        assert_eq!(
            HeteroGraph::from_stored(&file.graph(0).unwrap()).unwrap().view().columns(),
            columns
        );
    }
}
