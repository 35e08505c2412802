//! The node tests of the `onnx` package. `.ci/onnx-node-tests` installs it and runs this.

use super::run;
use graflow::model::{Arrays, Source};
use graflow::{Array, Buffer, ErrorKind, Result, file, onnx};
use graflow_core::memory::DType;
use graflow_tests::floats;
use prost::Message;
use std::path::Path;

/// Fewer than this means that something that used to be imported is now refused.
const PASSES: usize = 950;

#[derive(Message)]
struct Model {
    #[prost(message, required, tag = "7")]
    graph: Graph,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "11")]
    input: Vec<Named>,
}

#[derive(Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
}

/// The tensors `KIND_0.pb`, `KIND_1.pb` and so on.
fn tensors(folder: &Path, kind: &str) -> Vec<Result<Array>> {
    let paths = (0..).map(|at| folder.join(format!("test_data_set_0/{kind}_{at}.pb")));
    paths
        .take_while(|path| path.exists())
        .map(|path| onnx::decode_tensor(&file::read(path)?))
        .collect()
}

/// Compiles with as few inputs bound as will do, so that the kernels run on the others.
fn compile(path: &Path, frame: &Arrays) -> Result<Buffer> {
    let attempt = |free: usize| {
        let mut source = Source::open(path)?;
        // An input of a type that is refused cannot be bound, and compiling says why.
        frame.iter().skip(free).for_each(|(name, array)| drop(source.bind(name, array.clone())));
        let _ = source.fit(frame);
        source.compile()
    };
    let mut image = attempt(frame.len());
    for free in (0..frame.len()).rev() {
        if image.as_ref().is_err_and(|error| error.to_string().contains("known at import")) {
            image = attempt(free);
        }
    }
    image
}

/// Compares by the rule of ONNX's own runner.
fn difference(found: &Array, expected: &Array) -> Option<String> {
    if (found.dtype(), found.shape()) != (expected.dtype(), expected.shape()) {
        let show = |array: &Array| format!("{}{:?}", array.dtype(), array.shape());
        return Some(format!("found {}, expected {}", show(found), show(expected)));
    }
    if found.dtype() != DType::F32 {
        return (found != expected).then(|| "the integers differ".into());
    }
    let close = |a: f32, b: f32| {
        a == b
            || (a.is_nan() && b.is_nan())
            || (b.is_finite() && (a - b).abs() <= 1e-7 + 1e-3 * b.abs())
    };
    let mut pairs = floats(found).into_iter().zip(floats(expected));
    pairs.find(|&(a, b)| !close(a, b)).map(|(a, b)| format!("found {a}, expected {b}"))
}

enum Outcome {
    Passed,
    Refused(String),
    Wrong(String),
}

fn outcome(folder: &Path) -> Result<Outcome> {
    let path = folder.join("model.onnx");
    let names = Model::decode(&*file::read(&path)?).unwrap().graph.input;
    let inputs = names.into_iter().zip(tensors(folder, "input"));
    let frame: Arrays =
        inputs.filter_map(|(input, array)| Some((input.name, array.ok()?))).collect();
    let image = match compile(&path, &frame) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return Ok(Outcome::Refused(error.to_string()));
        }
        image => image?,
    };
    let (outputs, expected) = (run(&image, &frame)?, tensors(folder, "output"));
    assert_eq!(outputs.len(), expected.len());
    for ((name, found), expected) in outputs.iter().zip(expected) {
        if let Some(difference) = difference(found, &expected?) {
            return Ok(Outcome::Wrong(format!("{name}: {difference}")));
        }
    }
    Ok(Outcome::Passed)
}

#[test]
#[ignore = "needs the onnx package: run .ci/onnx-node-tests"]
fn each_passes_or_is_refused() {
    let root = std::env::var_os("GRAFLOW_ONNX_NODE_TESTS").expect("the folder of the node tests");
    let mut folders: Vec<_> =
        std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    let (mut passed, mut wrong) = (0, 0);
    for folder in &folders {
        let name = folder.file_name().unwrap().display();
        match outcome(folder).unwrap_or_else(|error| Outcome::Wrong(error.to_string())) {
            Outcome::Passed => {
                passed += 1;
                println!("passed {name}");
            }
            Outcome::Refused(why) => println!("refused {name}: {why}"),
            Outcome::Wrong(why) => {
                wrong += 1;
                eprintln!("WRONG {name}: {why}");
            }
        }
    }
    let refused = folders.len() - passed - wrong;
    eprintln!("ONNX node tests: {passed} pass, {refused} are refused, {wrong} are wrong");
    assert!(wrong == 0 && passed >= PASSES);
}
