//! Whole frames bit for bit, and the files that must be refused.

use crate::recorded::Arrays;
use graflow::core::flow::{Frame, FrameCapacity};
use graflow::core::memory::DType;
use graflow::flow::{FrameFiles, FramePaths};
use graflow::{Array, Buffer, Result, numpy};
use graflow_tests::json;
use std::path::Path;

pub fn good(folder: &Path) -> usize {
    if !folder.is_dir() {
        return 0;
    }
    let (arrays, validation) = load(folder, None).unwrap();
    validation.unwrap();
    assert_same(&arrays, folder, None);
    1
}

pub fn bad(file: &Path) -> usize {
    let listed = json(file.with_file_name("expected.json"));
    let name = file.file_name().unwrap().to_str().unwrap();
    let Some(right) = listed["cases"][name]["right"].as_str() else { return 0 };
    let base = file.parent().unwrap().join(listed["base"].as_str().unwrap());
    let (outcome, cause) = right.split_once(": ").unwrap();
    let message = match (outcome, load(&base, Some(file))) {
        ("error", Err(error)) | ("loads; validation error", Ok((_, Err(error)))) => {
            error.to_string()
        }
        ("ok", Ok((arrays, Ok(())))) => {
            let empty = cause == "empty field";
            assert_eq!(arrays["flow"].view().is_empty(), empty);
            assert_same(&arrays, &base, empty.then_some("flow"));
            return 1;
        }
        (_, found) => panic!("expected {right}, found {:?}", found.map(|loaded| loaded.1)),
    };
    let (_, after_name) = message.split_once(name).expect("the message names the file");
    assert!(cause.split(" or ").any(|cause| after_name.contains(cause)), "{message}");
    1
}

fn assert_same(found: &Arrays, folder: &Path, except: Option<&str>) {
    for (name, expected) in numpy::read_npz(folder.join("expected.npz")).unwrap() {
        assert!(except == Some(&name) || found[&name] == expected, "{name} differs");
    }
}

/// The frame in `folder` and the result of validating it, with one file replaced.
fn load(folder: &Path, replacement: Option<&Path>) -> Result<(Arrays, Result)> {
    let [flow, graph, adjacency, mask] = &["flow.oflow", "graph.bin", "adjacency.pkl", "mask.npy"]
        .map(|name| {
            let own = folder.join(name);
            replacement.filter(|other| other.extension() == own.extension()).map_or(own, Into::into)
        });
    let parameters = json(folder.join("params.json"));
    let [edges, nodes, anchors, neighbours] = ["max_edges", "max_nodes", "num_adja", "num_neigb"]
        .map(|name| parameters[name].as_u64().unwrap() as usize);
    let files = FrameFiles::read(FramePaths { flow, graph, adjacency, mask })?;
    let capacity = FrameCapacity { pixels: files.pixels(), edges, nodes, anchors, neighbours };
    let mut memory = Buffer::from(vec![0xFF; Frame::<i16>::bytes(capacity)]);
    let frame = files.load::<i16>(capacity, &mut memory)?;
    let (graph, [width, height]) = (&frame.graph, frame.size());
    let arrays = [
        ("flow", files.flow.tensor().into()),
        ("edges", Array::from_slice(&[2, edges], graph.edges)?),
        ("edges_mask", Array::new(DType::Bool, &[edges], graph.edges_mask[..].into())?),
        ("nodes", Array::from_slice(&[nodes], graph.nodes)?),
        ("nodes_mask", Array::new(DType::Bool, &[nodes], graph.nodes_mask[..].into())?),
        ("intrinsics", Array::from_slice(&[4], &graph.intrinsics.to_array())?),
        ("src_v_id", Array::from_slice(&[anchors, height, width], frame.anchors())?),
        ("src_neigb_id", Array::from_slice(&[neighbours, height, width], frame.neighbours())?),
    ];
    Ok((arrays.map(|(name, array)| (name.to_string(), array)).into(), files.validate(&frame)))
}
