//! Shape arithmetic on dims.

use super::writer::{FLOAT, Graph, LONG, compile, noise, run, steps};
use graflow::model::Source;
use graflow::{Array, ErrorKind};
use graflow_tests::integers;

fn graph(nodes: &str) -> Graph {
    let lengths = "shape Shape x\nb Slice shape [0] [1]\nt Slice shape [1] [2]";
    Graph::default().input("x", FLOAT, "B T 6").nodes(lengths).nodes(nodes)
}

#[test]
fn joining_and_splitting_dims_takes_no_step() {
    let nodes = "rows Reshape x [-1,6]\nto Concat b t [2,-1] axis=0\nz Reshape rows to\ny Relu z";
    let image = graph(nodes).compile().unwrap();
    assert_eq!(**run(&image, &[&noise(&[4, 5, 6])]).unwrap().shape(), [4, 5, 2, 3]);
    assert_eq!(steps(&image), ["relu"]);
}

#[test]
fn sizes_that_are_read_as_data_are_exact_below_zero() {
    let nodes =
        "less Sub t [4]\nhalf Div less [2]\nall Mul b t\nsame Equal t [3]\nflag Cast same to=7
        y Concat less half all flag axis=0";
    let image = graph(nodes).compile().unwrap();
    assert_eq!(integers(&run(&image, &[&noise(&[2, 1, 6])]).unwrap()), [-3, -1, 2, 0]);
    assert_eq!(integers(&run(&image, &[&noise(&[2, 3, 6])]).unwrap()), [-1, 0, 6, 1]);
}

#[test]
fn ranges_and_slices_follow_their_dims() {
    let nodes = "end Squeeze t [0]\nodd Range 1 end 2\ny Slice odd [1] b";
    let image = graph(nodes).compile().unwrap();
    for (shape, expected) in
        [([3, 9, 6], &[3, 5][..]), ([9, 6, 6], &[3, 5]), ([0, 9, 6], &[]), ([2, 0, 6], &[])]
    {
        assert_eq!(integers(&run(&image, &[&noise(&shape)]).unwrap()), expected);
    }
}

#[test]
fn a_shape_from_an_input_is_refused_until_the_input_is_bound() {
    let file = Graph::default()
        .input("x", FLOAT, "6")
        .input("to", LONG, "2")
        .nodes("y Reshape x to")
        .file(20);
    let mut source = Source::onnx(file).unwrap();
    let error = source.compile().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("Reshape: the shape must be known at import"), "{error}");
    assert!(source.bind("to", Array::from_slice(&[3], &[1i64, 2, 3]).unwrap()).is_err());
    source.bind("to", Array::from_slice(&[2], &[-1i32, 2]).unwrap()).unwrap();
    assert_eq!(**run(&source.compile().unwrap(), &[&noise(&[6])]).unwrap().shape(), [3, 2]);
}

#[test]
fn what_needs_a_fixed_length_is_refused_until_the_dim_is_fixed() {
    let file = graph(
        "z Transpose x perm=[0,2,1]\ny MaxPool z kernel_shape=[2] strides=[2] auto_pad=SAME_UPPER",
    )
    .file(20);
    assert!(
        compile(Source::onnx(file.clone()).unwrap())
            .unwrap_err()
            .to_string()
            .contains("fix its dim")
    );
    let mut source = Source::onnx(file).unwrap();
    source.fix("T", 5).unwrap();
    assert_eq!(**run(&compile(source).unwrap(), &[&noise(&[2, 5, 6])]).unwrap().shape(), [2, 6, 3]);
}

#[test]
fn the_lengths_of_a_split_must_add_up() {
    let split = |to: &str| {
        Graph::default().input("x", FLOAT, "6").nodes(&format!("y Split x {to}")).compile()
    };
    assert!(split("[6]").is_ok());
    assert!(
        split("[4]").unwrap_err().to_string().contains("sum of the lengths: expected 6, found 4")
    );
}
