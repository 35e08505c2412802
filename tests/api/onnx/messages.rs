//! Exported message passing.

use super::writer::{FLOAT, Graph, LONG, noise, run, steps};
use graflow::model::Source;
use graflow::{Array, numpy};
use graflow_core::model::Model;
use graflow_tests::{assert_close, data, floats};

/// The start of every layer. `hide` passes the index and the rows through nodes that change no
/// value, so that nothing is recognised and the graph runs as it is written.
fn layer(nodes: &str, hide: bool) -> Graph {
    let graph = Graph::default()
        .input("x", FLOAT, "N 4")
        .input("edges", LONG, "2 E")
        .input("w", FLOAT, "E 1");
    let start = "src Gather edges 0\ndst Gather edges 1\nat_src Gather x src\nat_dst Gather x dst
        column Reshape dst [-1,1]\nper_edge Shape at_src\nexpanded Expand column per_edge
        per_node Shape x\nzeros ConstantOfShape per_node
        n Shape x end=1\ne Shape dst\nnone ConstantOfShape n\nones Expand 1.0 e";
    let hidden = "half Slice expanded [0] [2] [1]\nindex Concat half half axis=1
        minus Neg at_src\nrows Neg minus\nbelow Neg dst\nids Neg below";
    let shown = "index Identity expanded\nrows Identity at_src\nids Identity dst";
    let weights = graph.weights("narrow", &noise(&[4, 2])).weights("wide", &noise(&[8, 3]));
    weights.nodes(start).nodes(if hide { hidden } else { shown }).nodes(nodes)
}

#[test]
fn a_recognised_layer_gives_what_the_literal_one_does() {
    let sum = "sum ScatterElements zeros index rows reduction=add";
    let mean = format!(
        "{sum}\ndegree ScatterElements none ids ones reduction=add\nmost Max degree 1.0
        divisor Reshape most [-1,1]\nmean Div sum divisor\ny MatMul mean narrow"
    );
    let layers: &[(&str, &[&str])] = &[
        (&mean, &["linear", "aggregate"]),
        ("y ScatterElements x index rows reduction=add", &["aggregate", "add"]),
        ("m Mul w rows\ny ScatterElements zeros index m reduction=add", &["aggregate"]),
        ("y ScatterElements zeros index rows reduction=min", &["aggregate", "minimum"]),
        (
            "low Expand -3.4028235e38 per_edge\nfirst ScatterElements zeros index low reduction=min
            y ScatterElements first index rows reduction=max",
            &["aggregate"],
        ),
        (
            "d Sub rows at_dst\nboth Concat at_dst d axis=1\ny MatMul both wide",
            &["linear", "gather", "linear", "gather", "add"],
        ),
    ];
    let edges = Array::from_slice(&[2, 6], &[0i64, 1, -1, 3, 3, 2, 1, 1, 1, 0, -2, 3]).unwrap();
    let inputs = [&noise(&[5, 4]), &edges, &noise(&[6, 1])];
    for &(nodes, expected) in layers {
        let [fast, literal] = [false, true].map(|hide| layer(nodes, hide).compile().unwrap());
        let work = steps(&fast).into_iter().filter(|step| !["ids", "relation"].contains(step));
        assert_eq!(Vec::from_iter(work), expected, "{nodes}");
        assert!(!steps(&literal).contains(&"aggregate"));
        assert_close(
            &floats(&run(&fast, &inputs).unwrap()),
            &floats(&run(&literal, &inputs).unwrap()),
            1e-5,
        );
    }
}

#[test]
fn an_edge_to_a_missing_node_is_an_error() {
    let image = layer("y ScatterElements zeros index rows reduction=add", false).compile().unwrap();
    let edges = Array::from_slice(&[2, 1], &[0i64, 5]).unwrap();
    let error = run(&image, &[&noise(&[5, 4]), &edges, &noise(&[1, 1])]).unwrap_err();
    assert_eq!(error.kind(), graflow::ErrorKind::OutOfRange);
}

/// The bounds are a third of the bytes that are live when the file is run node by node.
#[test]
fn exported_models_hold_no_row_for_each_edge() {
    let peaks = [
        ("sage", 320_868),
        ("sage_dynamo", 256_932),
        ("gcn", 375_952),
        ("gcn_dynamo", 308_392),
        ("gat", 375_680),
    ];
    for (name, peak) in peaks {
        let path = data(&format!("opgraph/models/{name}.onnx"));
        let frame = numpy::read_npz(path.with_extension("npz")).unwrap();
        let first = frame.into_iter().map(|(name, array)| (name.replace("in0.", ""), array));
        let mut source = Source::open(path).unwrap();
        source.fit(&first.collect()).unwrap();
        let image = source.compile().unwrap();
        assert!(Model::new(&image).unwrap().arena_bytes(1) <= peak / 3, "{name}");
        assert_eq!(steps(&image).iter().filter(|&&step| step == "aggregate").count(), 2, "{name}");
    }
}

#[test]
fn a_graph_model_skips_the_zeros_of_wide_features() {
    let mut words = floats(&noise(&[5, 128]));
    // The last row stays full.
    words[..4 * 128].iter_mut().enumerate().for_each(|(at, x)| *x *= f32::from(at % 19 == 0));
    let x = Array::from_slice(&[5, 128], &words).unwrap();
    let ids = Array::from_slice(&[3], &[4i64, 0, 2]).unwrap();
    let [fast, plain] = ["same Identity x", "minus Neg x\nsame Neg minus"].map(|nodes| {
        let graph = Graph::default().input("x", FLOAT, "N 128").input("ids", LONG, "K");
        let graph = graph.weights("w", &noise(&[3, 128])).nodes(nodes);
        graph.nodes("all Gemm same w transB=1\ny Gather all ids").compile().unwrap()
    });
    assert!(steps(&fast).contains(&"project_features") && steps(&plain).contains(&"linear"));
    let [found, expected] = [fast, plain].map(|image| floats(&run(&image, &[&x, &ids]).unwrap()));
    assert_close(&found, &expected, 1e-5);
}
