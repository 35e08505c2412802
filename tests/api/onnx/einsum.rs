//! Einsum, whose tests in the onnx package all use doubles.

use super::writer::{FLOAT, Graph, noise, run};
use graflow_tests::{assert_close, floats};

/// The letter `a` has length 2, `b` has 3, and so on up to `d`.
fn shape(letters: &str) -> Vec<usize> {
    letters.bytes().map(|letter| usize::from(letter - b'a') + 2).collect()
}

#[test]
fn an_equation_gives_the_sum_of_its_products() {
    let equations = [
        ("abc,acd->abd", "abd"),
        ("abc,bc->ab", "ab"),
        ("ab,cd->dac", "dac"),
        ("cb,ba", "ac"),
        ("a,a", ""),
        ("abc->ca", "ca"),
        ("ab,bcd,ad->ca", "ca"),
    ];
    for (equation, result) in equations {
        let operands: Vec<_> = equation.split("->").next().unwrap().split(',').collect();
        let arrays: Vec<_> = operands.iter().map(|letters| noise(&shape(letters))).collect();
        let (mut graph, mut node) = (Graph::default(), format!("y Einsum equation={equation}"));
        for (at, letters) in operands.iter().enumerate() {
            let axes =
                letters.replace('a', "A ").replace('b', "3 ").replace('c', "C ").replace('d', "5 ");
            graph = graph.input(&format!("x{at}"), FLOAT, &axes);
            node += &format!(" x{at}");
        }
        let found = run(&graph.nodes(&node).compile().unwrap(), &Vec::from_iter(&arrays)).unwrap();

        let mut expected = vec![0.0; shape(result).iter().product()];
        for all in 0..120 {
            let index = [all % 2, all / 2 % 3, all / 6 % 4, all / 24];
            let place =
                |letters: &str| shape(letters).iter().fold(0, |at, len| at * len + index[len - 2]);
            if "abcd".chars().zip(index).all(|(letter, at)| at == 0 || equation.contains(letter)) {
                let factors =
                    operands.iter().zip(&arrays).map(|(own, array)| floats(array)[place(own)]);
                expected[place(result)] += factors.product::<f32>();
            }
        }
        assert_eq!(**found.shape(), shape(result), "{equation}");
        assert_close(&floats(&found), &expected, 1e-5);
    }
}
