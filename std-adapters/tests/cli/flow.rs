use super::Folder;
use graflow::{file, flow, numpy};
use serde_json::{Value, json};

const BASE: &str = "@flow/frames/np1_p4";

fn data(path: &str) -> String {
    path.replace('@', concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/"))
}

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&file::read(data(path)).unwrap()).unwrap()
}

/// The `frame` command for the base frame, with some of its files replaced.
fn frame(replacements: &[(&str, &str)]) -> String {
    let mut line = "frame -o frame.npz".to_string();
    for name in ["flow.oflow", "graph.bin", "adjacency.pkl", "mask.npy"] {
        let option = name.split('.').next().unwrap();
        let other = replacements.iter().find(|other| name.contains(other.0));
        line += &format!(" --{option} {}", other.map_or(format!("{BASE}/{name}"), |o| o.1.into()));
    }
    for (name, value) in read_json(&format!("{BASE}/params.json")).as_object().unwrap() {
        line += &format!(" --{} {value}", name.replace('_', "-"));
    }
    line
}

fn assert_base_frame(folder: &Folder) {
    let expected = numpy::read_npz(data(&format!("{BASE}/expected.npz"))).unwrap();
    assert!(numpy::read_npz(folder.path("frame.npz")).unwrap() == expected);
}

#[test]
fn a_frame_is_the_same_from_its_converted_files() {
    let folder = Folder::new();
    assert_eq!(folder.ok(&format!("{} --check-ids", frame(&[])))["masked_pixels"], 191);
    assert_base_frame(&folder);
    folder.ok("convert frame.npz graph.bin");
    folder.ok("convert graph.bin graph.npz");
    folder.ok("convert graph.npz graph.bin");
    folder.ok("convert frame.npz flow.npy --array flow");
    folder.ok(&format!("convert {BASE}/mask.npy mask.png"));
    folder.ok("convert mask.png mask.npy --as-mask");
    for (tables, mask) in [("tables.npy", "mask.png"), ("tables.npz", "mask.npy")] {
        folder.ok(&format!("convert {BASE}/adjacency.pkl {tables}"));
        let files = [("flow", "flow.npy"), ("graph", "graph.bin"), ("adj", tables), ("mask", mask)];
        folder.ok(&frame(&files));
        assert_base_frame(&folder);
    }
    folder.ok(&format!("{} --int32", frame(&[("adj", "@flow/bad/adj_value_40000.pkl")])));
    let arrays = folder.ok("inspect frame.npz --array src_v_id");
    assert_eq!(arrays["arrays"][0]["max"], 40_000);
}

#[test]
fn every_bad_file_has_its_outcome() {
    for (name, case) in read_json("@flow/bad/expected.json")["cases"].as_object().unwrap() {
        let line = frame(&[(name.split('_').next().unwrap(), &format!("@flow/bad/{name}"))]);
        match case["right"].as_str().unwrap().split_once(": ").unwrap() {
            ("ok", _) => drop(Folder::new().ok(&line)),
            (_, cause) => {
                let message = Folder::new().fails(&line);
                let (_, after_name) = message.split_once(name).unwrap();
                assert!(cause.split(" or ").any(|cause| after_name.contains(cause)), "{message}");
            }
        }
    }
}

#[test]
fn flow_is_inspected_converted_and_drawn() {
    let folder = Folder::new();
    folder.ok("convert @flow/formats/small.flo a.png");
    for name in ["@flow/formats/small.flo", "a.png"] {
        let report = folder.ok(&format!("inspect {name}"));
        assert_eq!((&report["width"], &report["valid"]), (&json!(37), &json!(743)));
    }
    assert_eq!(folder.ok("inspect @flow/formats/small_chw.npy")["valid"], 851);
    folder.ok("draw a.png -o wheel.png");
    assert_eq!(**flow::read_png(folder.path("wheel.png")).unwrap().shape(), [23, 37, 3]);
    assert!(folder.fails("convert wheel.png b.flo").contains("KITTI"));
    assert!(folder.fails("convert @flow/frames/u32_u8_p4/flow.oflow b.flo").contains("channels"));
    assert!(folder.fails("draw a.png -o wheel.dot").contains(".png"));
    folder.ok(&format!("draw {BASE}/graph.bin -o graph.dot"));
    let edges = file::read_text(folder.path("graph.dot")).unwrap().matches("->").count();
    assert_eq!(folder.ok(&format!("inspect {BASE}/graph.bin"))["edges"], edges);
}

#[test]
fn the_operations_run_from_file_to_file() {
    let folder = Folder::new();
    for name in ["gt", "pred", "image", "warp_border"] {
        folder.ok(&format!("convert @flow/ops/ops.npz {name}.npy --array {name}"));
    }
    let score = folder.ok("flow score pred.npy gt.npy");
    assert!(score["pixels"] == 2177 && (score["epe"].as_f64().unwrap() - 2.472_822).abs() < 1e-5);
    folder.ok("flow warp image.npy @flow/ops/ops.npz --nearest-border -o warped.npy");
    let [found, expected] =
        ["warped.npy", "warp_border.npy"].map(|name| numpy::read_npy(folder.path(name)).unwrap());
    let pairs = found.as_slice::<f32>().unwrap().iter().zip(expected.as_slice::<f32>().unwrap());
    assert!(pairs.map(|(a, b)| (a - b).abs()).all(|difference| difference < 1e-4));

    let step = graflow::Array::from_slice(&[2, 1, 1], &[0.25f32, 0.0]).unwrap();
    numpy::write_npy(folder.path("dot.npy"), step.view()).unwrap();
    folder.ok("flow resize dot.npy --width 4 --height 5 -o step.flo");
    folder.ok("flow compose step.flo step.flo -o twice.flo");
    let twice = folder.ok("inspect twice.flo");
    assert_eq!((&twice["valid"], &twice["mean"]), (&json!(15), &json!([2.0, 0.0])));
    assert_eq!(
        folder.ok("flow consistency step.flo step.flo --absolute 4 -o m.png")["consistent"],
        15
    );
}

#[test]
fn only_a_conversion_may_replace_its_input() {
    let folder = Folder::new();
    folder.ok("convert @flow/formats/small.flo a.flo");
    folder.ok("convert @hetero/files/tiny.bin g.bin");
    folder.ok("convert g.bin g.bin --formats csr");
    for line in [
        "flow resize a.flo --width 2 --height 2 -o ./a.flo",
        "graph khop g.bin --nodes 0 --hops 0 -o g.bin",
    ] {
        assert!(folder.fails(line).contains("overwrite"), "{line}");
    }
    assert_eq!(folder.run("flow score a.flo a.flo --threshold nan").status.code(), Some(2));
}
