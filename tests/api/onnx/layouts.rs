//! A pending permutation changes no result.

use super::writer::{FLOAT, Graph, noise, run, steps};
use graflow::Array;
use graflow_tests::{assert_close, floats, seeded};
use proptest::prelude::*;

/// Nodes that take any `$` with four axes to a `@` with four.
const PIECES: &[&str] = &[
    "@ Transpose $ perm=[0,2,3,1]",
    "@ Transpose $ perm=[3,1,0,2]",
    "@ MaxPool $ kernel_shape=[2,2] pads=[1,0,0,1]",
    "@ Concat $ $ axis=1",
    "@ Softmax $ axis=2",
    "@ ReduceMean $ [3]",
    "@ Slice $ [-1] [-9] [2] [-2]",
    "@ Gather $ [0,-1,0] axis=1",
    "@ Pad $ [0,1,0,2,0,0,1,0] mode=edge",
    "@ Resize $ - [1.0,1.0,2.0,1.5] mode=linear",
    "@ Tile $ [2,1,1,1]",
    "@ Trilu $",
    "@a ReduceMax $ [1] keepdims=0\n@ Unsqueeze @a [3]",
    "@a ReduceSum $ [0] keepdims=0\n@ Sub $ @a",
    "@a Gather $ -1 axis=2\n@ Unsqueeze @a [0]",
    "@a Transpose $ perm=[0,1,3,2]\n@ MatMul $ @a",
    "@a Greater $ 0.1\n@ Where @a 0.5 $",
    "@ Reshape $ [0,-1,1,0]",
];

fn nodes(piece: usize, from: &str, to: &str) -> String {
    PIECES[piece].replace('$', from).replace('@', to)
}

fn graph(x: &Array) -> Graph {
    let axes: Vec<_> = x.shape().iter().map(usize::to_string).collect();
    Graph::default().input("x", FLOAT, &axes.join(" "))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_chain_gives_what_its_nodes_give_one_by_one(
        shape in [1..3usize, 1..4, 1..5, 1..5],
        pieces in prop::collection::vec(0..PIECES.len(), 2..6),
    ) {
        let x = noise(&shape);
        let mut expected = x.clone();
        let mut fixed = graph(&x).nodes("v0 Identity x");
        let mut varying = Graph::default().input("x", FLOAT, "A B C D").nodes("v0 Identity x");
        for (at, &piece) in pieces.iter().enumerate() {
            let alone = graph(&expected).nodes(&nodes(piece, "x", "y")).compile()?;
            expected = run(&alone, &[&expected])?;
            let text = nodes(piece, &format!("v{at}"), &format!("v{}", at + 1));
            (fixed, varying) = (fixed.nodes(&text), varying.nodes(&text));
        }
        for graph in [fixed, varying] {
            let mut source = graflow::model::Source::onnx(graph.nodes(&format!("y Identity v{}", pieces.len())).file(20))?;
            source.fit(&vec![("x".into(), x.clone())])?;
            let found = run(&source.compile()?, &[&x])?;
            prop_assert_eq!(found.shape(), expected.shape());
            assert_close(&floats(&found), &floats(&expected), 1e-4);
        }
    }
}

#[test]
fn a_convolutional_block_moves_its_elements_only_at_the_ends() {
    let graph = Graph::default().input("x", FLOAT, "N 4 H W").weights("w", &noise(&[4, 4, 3, 3]));
    let block = "
        padded Pad x [0,0,1,1,0,0,1,1]
        a Conv padded w
        b BatchNormalization a [1.0,2.0,3.0,4.0] [1.0,2.0,3.0,4.0] [1.0,2.0,3.0,4.0] [1.0,2.0,3.0,4.0]
        c Clip b 0.0 6.0
        mean GlobalAveragePool c
        d Mul c mean
        e Concat c d axis=1
        y Resize e - [1.0,1.0,2.0,2.0]";
    let expected =
        ["transpose", "conv", "reduce_mean", "mul", "concat", "resize", "resize", "transpose"];
    assert_eq!(steps(&graph.nodes(block).compile().unwrap()), expected);
}
