//! Models from the PyTorch exporter, and `graflow check`.

use crate::Folder;
use graflow::core::memory::Element;
use graflow::{Array, numpy};

const MODELS: [&str; 4] = ["pyg_gat", "dgl_rgcn", "minkunet", "spconv_unet"];
const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/exported");

/// Writes `changed.npz`: the outputs that `model` saved, with a change to the array `name`.
fn change<T: Element>(folder: &Folder, model: &str, name: &str, change: fn(&mut [T])) {
    let mut arrays = numpy::read_npz(format!("{DATA}/{model}.outputs.npz")).unwrap();
    let (_, array) = arrays.iter_mut().find(|(key, _)| key == name).unwrap();
    change(array.as_mut_slice().unwrap());
    let views = arrays.iter().map(|(key, array)| (key.as_str(), Array::view(array)));
    numpy::write_npz(folder.path("changed.npz"), views).unwrap();
}

#[test]
fn each_matches_pytorch_on_its_example_and_on_a_larger_frame() {
    let folder = Folder::new();
    for model in MODELS {
        let report = folder.ok(&format!("check @exported/{model}.json"));
        let outputs = report["outputs"].as_object().unwrap();
        assert!(!outputs.is_empty());
        assert!(outputs.values().all(|output| output["largest_difference"].is_number()));

        let larger = format!("@exported/{model}.larger");
        folder.ok(&format!(
            "compile @exported/{model}.json --calibrate {larger}.inputs.npz -o net.gfm"
        ));
        folder.ok(&format!(
            "check net.gfm --input {larger}.inputs.npz --expected {larger}.outputs.npz"
        ));
    }
}

#[test]
fn a_value_past_the_tolerance_fails() {
    let (folder, line) = (Folder::new(), "check @exported/pyg_gat.json --expected changed.npz");
    change::<f32>(&folder, "pyg_gat", "output", |values| values[7] += 0.25);
    let message = folder.fails(line);
    assert!(message.contains("output \"output\" differs by up to 2.500e-1"), "{message}");
    let report = folder.ok(&format!("{line} --tolerance 0.5"));
    let largest = report["outputs"]["output"]["largest_difference"].as_f64().unwrap();
    assert!((largest - 0.25).abs() < 1e-4);

    change::<f32>(&folder, "pyg_gat", "output", |values| values[7] = f32::NAN);
    assert!(folder.fails(&format!("{line} --tolerance 100")).contains("up to inf"));
    assert_eq!(folder.run(&format!("{line} --tolerance nan")).status.code(), Some(2));
}

#[test]
fn sparse_rows_are_matched_by_coordinate() {
    let folder = Folder::new();
    // graflow's own rows come in another order than spconv's, and both pass.
    folder.ok("run @exported/spconv_unet.json -i @exported/spconv_unet.inputs.npz -o own.npz");
    let coords = |path: &std::path::Path| {
        let arrays = numpy::read_npz(path).unwrap();
        arrays.into_iter().find(|(name, _)| name == "output1.coords").unwrap()
    };
    let saved = format!("{DATA}/spconv_unet.outputs.npz");
    assert!(coords(&folder.path("own.npz")) != coords(saved.as_ref()));
    folder.ok("check @exported/spconv_unet.json --expected own.npz --tolerance 0");

    let line = "check @exported/spconv_unet.json --expected changed.npz";
    change::<i32>(&folder, "spconv_unet", "output1.coords", |coords| coords[..8].rotate_left(4));
    let message = folder.fails(line);
    assert!(message.contains("\"output1\"") && !message.contains(".coords"), "{message}");
    change::<i32>(&folder, "spconv_unet", "output1.coords", |coords| coords[3] += 100);
    assert!(folder.fails(&format!("{line} --tolerance 1000")).contains("\"output1.coords\""));
}

#[test]
fn an_example_that_does_not_belong_is_named() {
    let folder = Folder::new();
    let against = |file| folder.fails(&format!("check @exported/pyg_gat.json --expected {file}"));
    assert!(against("@exported/pyg_gat.larger.outputs.npz").contains("expected shape [47, 5]"));
    assert!(against("@exported/pyg_gat.inputs.npz").contains("no array \"output\""));
    assert!(against("absent.npz").contains("absent.npz"));
}
