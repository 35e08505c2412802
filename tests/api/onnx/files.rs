//! Refusals, external data and damaged files.

use super::writer::{FLOAT, Graph, Message, compile, noise, run};
use graflow::model::Source;
use graflow::{ErrorKind, Result, file};
use graflow_core::random::Random;
use graflow_tests::{data, floats};
use std::path::Path;

#[test]
fn everything_unsupported_is_named_in_one_message_before_capacities_are_asked_for() {
    let graph =
        Graph::default().input("x", FLOAT, "N 4").input("h", 10, "4").tensor("d", 11, &[], |t| t);
    let nodes = "a QuantizeLinear x 0.5\nb QuantizeLinear a 0.5\nc Relu b slope=2\ne Pad c [0,0,0,0] mode=mirror
        f Add e d\ng Cast f to=16\ny LSTM g h";
    let error = Source::onnx(graph.nodes(nodes).file(25)).unwrap().compile().unwrap_err();
    let expected = [
        "not supported: opset 25 (the newest is 24)",
        "dtype float16 (input \"h\")",
        "operator QuantizeLinear (node \"a\" and 1 more)",
        "Relu: attribute slope (node \"c\")",
        "Pad: attribute mode=mirror (node \"e\")",
        "dtype double (\"d\")",
        "Cast: dtype bfloat16 (node \"g\")",
        "operator LSTM (node \"y\")",
    ];
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Unsupported, expected.join("; ")));
}

/// The two weights that a model in `folder` finds with these entries.
fn external(folder: &Path, entries: &[(&str, &str)]) -> Result<Vec<f32>> {
    let entry = |tensor: Message, (key, value): &(&str, &str)| {
        tensor.bytes(13, Message::default().bytes(1, key).bytes(2, value).0)
    };
    let graph = Graph::default()
        .tensor("w", FLOAT, &[2], |tensor| entries.iter().fold(tensor.int(14, 1), entry));
    let path = folder.join("Model.ONNX");
    file::write(&path, &graph.nodes("y Identity w").file(20))?;
    Ok(floats(&run(&Source::open(path)?.compile()?, &[])?))
}

#[test]
fn external_data_comes_only_from_the_folder_of_the_model() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside.bin"));
    std::fs::create_dir_all(folder.join("weights")).unwrap();
    for path in [&folder.join("weights/all.bin"), &outside] {
        file::write(path, bytemuck::cast_slice(&[1f32, 2.0, 3.0])).unwrap();
    }
    let inside = ("location", "./weights/all.bin");
    assert_eq!(external(&folder, &[inside, ("offset", "4"), ("length", "8")]).unwrap(), [2.0, 3.0]);
    for wrong in [("offset", "8"), ("offset", "-1"), ("length", "12"), ("location", "absent.bin")] {
        assert!(
            external(&folder, &[inside, wrong]).unwrap_err().to_string().contains("external data")
        );
    }

    let mut escapes = vec!["../outside.bin", outside.to_str().unwrap(), "weights"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
        std::os::unix::fs::symlink(root.path(), folder.join("up")).unwrap();
        escapes.extend(["link.bin", "up/outside.bin"]);
    }
    for location in escapes {
        let error = external(&folder, &[("location", location)]).unwrap_err().to_string();
        assert!(error.contains("the model's own folder"), "{location}: {error}");
    }
}

#[test]
fn a_cut_or_altered_file_never_panics() {
    let small = Graph::default().input("x", FLOAT, "N 2 4 4").weights("w", &noise(&[2, 2, 1, 1])).nodes(
        "a Conv x w strides=[1,1] pads=[1,1,1,1]\nb Resize a - [1.0,1.0,2.0,2.0]\nc DepthToSpace b blocksize=1
        d Pad c [0,0,1,1,0,0,1,1] mode=reflect\ne GatherND d [0,1]\nf ReduceMax e [1]\ny Squeeze f [1]",
    );
    let exported = file::read(data("opgraph/models/gcn_dynamo.onnx")).unwrap();
    let mut random = Random::new(0);
    for (bytes, tries) in [(small.file(20), 1500), (exported, 500)] {
        let import = |bytes: &[u8]| Source::onnx(bytes.to_vec()).and_then(compile).is_ok();
        assert!(import(&bytes) && !import(&bytes[..bytes.len() / 2]));
        let mut altered = |_| {
            let (mut bytes, at) = (bytes.clone(), random.below(bytes.len() as u32) as usize);
            bytes[at] =
                [0, 0x7F, 0xFF, bytes[at] ^ 1, bytes[at].wrapping_add(2)][random.below(5) as usize];
            import(&bytes)
        };
        assert!((0..tries).filter(|&at| altered(at)).count() < tries);
    }
}

#[test]
fn a_long_chain_outgrows_the_first_program_and_still_compiles() {
    let chain: String = (0..5000).map(|at| format!("v{} Neg v{at}\n", at + 1)).collect();
    let graph = Graph::default().input("v0", FLOAT, "3").nodes(&chain).nodes("y Identity v5000");
    assert_eq!(run(&graph.compile().unwrap(), &[&noise(&[3])]).unwrap(), noise(&[3]));
}

#[test]
fn a_branch_keeps_its_names_to_itself() {
    let branch = Graph::default().nodes("w Identity 10.0\ny Add w outer");
    let before = Graph::default().nodes("w Identity 1.0\nouter Identity 100.0\nyes Equal 1 1");
    let graph = before.when("yes", "inner", branch).nodes("y Add inner w");
    assert_eq!(floats(&run(&graph.compile().unwrap(), &[]).unwrap()), [111.0]);
}
