use super::Folder;
use graflow::deform::GraphPart;
use graflow::flow::{read_flow, read_mask, read_png};
use serde_json::json;
use std::fs;

const SHEET: &str = "@flow/rgbd/bent_sheet";

/// The command for the sheet, with one argument replaced.
fn sheet(old: &str, new: &str) -> String {
    let line = "track --depth #/depth_src.png --target-depth #/depth_tgt.png --mask #/mask.png \
        --intrinsics #/intrinsics.txt --flow #/flow.oflow --node-coverage 0.06 --erosion 2 -o out/a";
    line.replacen(old, new, 1).replace('#', SHEET)
}

#[test]
fn the_motorcycle_moves_by_the_baseline() {
    let folder = Folder::new();
    let line = "track --depth #/depth.png --target-depth #/target_depth.png --flow #/flow.png \
        --intrinsics #/intrinsics.txt --node-coverage 0.1 --erosion 1 -o out";
    let report = folder.ok(&line.replace('#', "@../../examples/motorcycle"));
    let flow = read_flow(folder.path("out/scene_flow.sflow")).unwrap();
    let (flow, width) = (flow.view(), flow.size().width);
    let tracked = (0..flow.size().pixels()).filter_map(|i| flow.pixel(i % width, i / width));
    let mut errors: Vec<f32> = tracked.map(|[x, y, z]| (x + 0.193_001).hypot(y).hypot(z)).collect();
    errors.sort_by(f32::total_cmp);
    assert!(errors.len() > 290_000 && report["tracked_pixels"] == errors.len());
    let mean = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(mean < 0.0005 && errors[errors.len() * 9 / 10] < 0.0003, "mean {mean}");
    // A hidden part that took the depth of what hides it would be about a metre out.
    assert!(errors[errors.len() - 1] < 0.1);
    assert_eq!(read_png(folder.path("out/tracking.png")).unwrap().shape()[2], 3);
}

#[test]
fn the_files_are_neural_trackings_and_unfaceflows() {
    let folder = Folder::new();
    let report = folder.ok(&sheet("", ""));
    assert_eq!([&report["nodes"], &report["clusters"]], [104, 2]);
    assert_eq!(report["unmatched_clusters"], json!([]));
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/flow/rgbd/bent_sheet");
    for name in ["graph_nodes", "graph_edges", "graph_clusters", "pixel_anchors"] {
        let ours = fs::read(folder.path(&format!("out/a/{name}.bin"))).unwrap();
        assert!(ours == fs::read(format!("{data}/{name}.bin")).unwrap(), "{name}");
    }

    let file = fs::read(folder.path("out/a/graph.bin")).unwrap();
    let words: Vec<u32> = file.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (edges, rest) = words[1..].split_at(words[0] as usize / 4);
    let (edges, ids) = (edges.as_chunks::<2>().0, &rest[1..105]);
    assert!(edges.iter().all(|&[from, to]| edges.contains(&[to, from])) && ids.is_sorted());
    let mask = read_mask(folder.path("out/a/graph_mask.png")).unwrap();
    let masked: Vec<_> = (0..).zip(mask.view().bytes()).filter(|(_, on)| **on != 0).collect();
    let place = |end: u32| masked[ids[end as usize] as usize].0;
    let near = |a: i32, b: i32| (a % 128 - b % 128).abs() < 16 && (a / 128 - b / 128).abs() < 16;
    assert!(edges.iter().all(|&[from, to]| near(place(from), place(to))));

    let mut ply = fs::File::open(folder.path("out/a/moved.ply")).unwrap();
    let parser = ply_rs_bw::parser::Parser::<ply_rs_bw::ply::DefaultElement>::new();
    let mesh = parser.read_ply(&mut ply).unwrap().payload;
    assert!(report["tracked_pixels"] == mesh["vertex"].len() && mesh["face"].len() > 11_000);
}

#[test]
fn a_failure_names_its_cause_and_writes_nothing() {
    let folder = Folder::new();
    let blank = graflow::Array::from_slice(&[96, 128], &[0u16; 96 * 128]).unwrap();
    graflow::flow::write_depth(folder.path("blank.png"), blank.view()).unwrap();
    for (old, new, cause) in [
        ("#/flow.oflow", "#_wall/flow.oflow", "flow.oflow: is 112x84, but"),
        ("#/flow.oflow", "#/flow.sflow", "has 3 channels"),
        ("#/mask.png", "#_wall/mask.png", "mask.png: is 112x84"),
        ("#/depth_src.png", "blank.png", "blank.png: no pixel has a depth"),
        ("#/mask.png", "blank.png", "blank.png: no pixel in the mask"),
        ("#/depth_tgt.png", "blank.png", "no matches"),
        ("--erosion 2", "--erosion 4000000000", "removes the whole surface"),
        ("--erosion 2", "--depth-scale 1", "no surface"),
        ("0.06", "5", "lower --node-coverage"),
        ("0.06", "nan", "node coverage must be"),
        ("out/a", "blank.png/a", "is not a folder"),
    ] {
        let message = folder.fails(&sheet(old, new));
        assert!(message.contains(cause), "{message}");
    }
    fs::create_dir_all(folder.path("out/a/tracking.png")).unwrap();
    assert!(folder.fails(&sheet("", "")).contains("tracking.png is a folder"));
    assert_eq!(fs::read_dir(folder.path("out/a")).unwrap().count(), 1);
}

#[test]
fn graph_files_are_inspected_converted_and_drawn() {
    let folder = Folder::new();
    let edges = folder.ok(&format!("inspect {SHEET}/graph_edges.bin"))["edges"].clone();
    assert_eq!(folder.ok(&format!("inspect {SHEET}/graph_clusters.bin"))["clusters"], 2);
    folder.ok(&format!("draw {SHEET}/graph_nodes.bin -o graph.dot"));
    let dot = fs::read_to_string(folder.path("graph.dot")).unwrap();
    assert!(edges == dot.matches("->").count() && dot.matches("pos=").count() == 104);
    folder.ok(&format!("convert {SHEET}/graph_nodes.bin nodes.ply"));
    assert!(folder.fails(&format!("convert {SHEET}/graph_edges.bin edges.ply")).contains(".npy"));

    for part in GraphPart::ALL {
        let name = part.name();
        folder.ok(&format!("convert {SHEET}/{name}.bin {name}.npy"));
        folder.ok(&format!("convert {name}.npy {name}.BIN"));
        let report = folder.ok(&format!("inspect {name}.BIN"));
        assert_eq!(report, folder.ok(&format!("inspect {SHEET}/{name}.bin")));
        let whole = fs::read(folder.path(&format!("{name}.BIN"))).unwrap();
        assert!((0..20).chain([whole.len() - 1]).all(|len| part.parse(&whole[..len]).is_err()));
        assert!(part.parse(&[&[0xFF; 12][..], &whole].concat()).is_err());
    }
    assert!(folder.fails("convert graph_edges.npy graph_nodes.bin").contains("cannot have shape"));
}
