//! Exported models, and ONNX's own tests of single operators.

mod nodes;

use graflow::model::{Arrays, Runner, Source, arrange_inputs};
use graflow::{Array, Buffer, Cpu, Result, file, numpy};
use graflow_core::model::Model;
use graflow_tests::{Cases, assert_close, floats};
use std::path::Path;

/// Runs one frame and returns the outputs by name.
fn run(image: &[u8], frame: &Arrays) -> Result<Arrays> {
    let model = Model::new(image)?;
    let inputs = arrange_inputs(&model, frame.clone())?;
    let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
    let outputs = Runner::new(model, 1)?.run(Cpu::detect(), &inputs)?;
    Ok(model.outputs().map(|port| port.name.to_owned()).zip(outputs).collect())
}

/// One image with room for all of `frames`.
fn compile(path: &Path, frames: &[Arrays]) -> Buffer {
    let mut source = Source::open(path).unwrap();
    let sample = |at: usize| Ok((format!("set {at}"), frames[at].clone()));
    source.calibrate(Cpu::detect(), frames.len(), sample, 0).unwrap();
    source.compile().unwrap()
}

fn named<'a>(arrays: &'a Arrays, name: &str) -> &'a Array {
    &arrays.iter().find(|array| array.0 == name).unwrap_or_else(|| panic!("no {name}")).1
}

/// The arrays whose names start with `prefix`, without it.
fn set(arrays: &Arrays, prefix: &str) -> Arrays {
    let own =
        |(name, array): &(String, Array)| Some((name.strip_prefix(prefix)?.into(), array.clone()));
    arrays.iter().filter_map(own).collect()
}

#[test]
fn opgraph_models() {
    let mut cases = Cases::new("opgraph");
    if !cases.path("models").is_dir() {
        return;
    }
    cases.each("models", |path| {
        if file::extension(path) != "onnx" {
            return 0;
        }
        let arrays = numpy::read_npz(path.with_extension("npz")).unwrap();
        let frames = (0..).map(|at| set(&arrays, &format!("in{at}.")));
        let frames: Vec<_> = frames.take_while(|frame| !frame.is_empty()).collect();
        let image = compile(path, &frames);
        for (at, frame) in frames.iter().enumerate() {
            let (outputs, expected) =
                (run(&image, frame).unwrap(), set(&arrays, &format!("out{at}.")));
            assert_eq!(outputs.len(), expected.len());
            for (name, expected) in &expected {
                let found = named(&outputs, name);
                assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()));
                let largest =
                    floats(expected).iter().fold(f32::MIN_POSITIVE, |a, b| a.max(b.abs()));
                for (found, expected) in floats(found).into_iter().zip(floats(expected)) {
                    let close = (found - expected).abs() <= 1e-4 * largest;
                    assert!(close, "set {at}, {name}: found {found}, expected {expected}");
                }
            }
        }
        frames.len()
    });
    cases.finish();
}

/// PyG models, on the graph beside them and on a small one with and without edges.
#[test]
fn hetero_models() {
    let mut cases = Cases::new("hetero");
    let mut ran = 0;
    cases.each("models/homo", |path| {
        if file::extension(path) != "onnx" {
            return 0;
        }
        let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        let beside = |ending: &str| path.with_file_name(format!("{name}.{ending}"));
        let graph = numpy::read_npz(path.with_file_name("graph.npz")).unwrap();
        let (mut x, width) = (floats(named(&graph, "feat")), named(&graph, "feat").shape()[1]);
        for row in x.chunks_mut(width) {
            let sum = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= sum);
        }
        let mut runs = vec![(
            named(&graph, "edge_index").clone(),
            numpy::read_npy(beside("logits.npy")).unwrap(),
        )];
        if beside("small.npz").exists() {
            let small = numpy::read_npz(beside("small.npz")).unwrap();
            let no_edges = Array::from_slice::<i64>(&[2, 0], &[]).unwrap();
            runs.push((named(&small, "edge_index").clone(), named(&small, "logits").clone()));
            runs.push((no_edges, named(&small, "logits_no_edges").clone()));
        }
        let frame = |(edges, logits): &(Array, Array)| {
            let nodes = logits.shape()[0];
            let x = Array::from_slice(&[nodes, width], &x[..nodes * width]).unwrap();
            vec![("x".to_owned(), x), ("edge_index".to_owned(), edges.clone())]
        };
        let frames: Vec<_> = runs.iter().map(frame).collect();
        let image = compile(path, &frames);
        for (frame, (_, logits)) in frames.iter().zip(&runs) {
            let found = &run(&image, frame).unwrap()[0].1;
            assert_eq!(found.shape(), logits.shape());
            assert_close(&floats(found), &floats(logits), 2e-5);
        }
        ran += runs.len();
        runs.len()
    });
    // The area's other tests see to it that it has cases; this folder need hold no ONNX file.
    if ran > 0 {
        cases.finish();
    }
}
