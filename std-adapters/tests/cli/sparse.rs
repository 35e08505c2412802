use super::Folder;
use graflow::sparse::Cloud;
use graflow::{Array, numpy};
use serde_json::json;
use std::fs;

const SWEEP: &str = "@sparse/sweep/points.bin";
const NETWORK: &str = "@../../examples/sweeps.json";
const HEADER: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty uchar red\nproperty float x\n\
    property float y\nproperty float z\nend_header\n";
const ROWS: &str = "9 0.1 0.7 -0.2\n8 -1.5 0 0\n7 0.4 0.9 -0.4\n";

fn floats(folder: &Folder, name: &str, values: impl IntoIterator<Item = f32>) {
    fs::write(folder.path(name), values.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
}

fn voxels(folder: &Folder, arguments: &str) -> Vec<Vec<i32>> {
    folder.ok(&format!("voxelize {arguments} -o voxels.npz"));
    let arrays = numpy::read_npz(folder.path("voxels.npz")).unwrap();
    assert!(arrays.iter().map(|(name, _)| name).eq(["coords", "unique_index", "inverse_map"]));
    arrays.iter().map(|(_, array)| array.as_slice().unwrap().to_vec()).collect()
}

#[test]
fn every_format_and_spelling_gives_the_same_voxels() {
    let (folder, clean) = (Folder::new(), format!("{HEADER}{ROWS}"));
    let expected = [vec![0, 0, 1, -1, 0, -3, 0, 0], vec![0, 1], vec![0, 1, 0]];
    let spaced = format!("{HEADER}\n{}\n", ROWS.replace(' ', " \t").replace('\n', " \n\n"));
    for text in [&format!("\u{feff}{}", clean.replace('\n', "\r\n")), &spaced, clean.trim_end()] {
        fs::write(folder.path("a.PLY"), text).unwrap();
        assert_eq!(voxels(&folder, "a.PLY --size 0.5"), expected);
    }
    for [from, to] in [["a.PLY", "b.ply"], ["b.ply", "c.npy"], ["c.npy", "d.bin"]] {
        folder.ok(&format!("convert {from} {to}"));
        assert_eq!(voxels(&folder, &format!("{to} --size 0.5")), expected);
    }
    let red = json!({"name": "red", "min": 7.0, "max": 9.0, "not_finite": 0});
    assert_eq!(folder.ok("inspect b.ply")["columns"][3], red);
    let boxed = voxels(&folder, "d.bin --size 0.5,0.5,0.25 --range -1,0,-1,1,1,1 --zyx");
    assert_eq!(boxed, [vec![0, 3, 1, 2, 0, 2, 1, 2], vec![0, 2], vec![0, -1, 1]]);
}

#[test]
fn converting_keeps_a_column_that_needs_double_precision() {
    let folder = Folder::new();
    let header = HEADER.replace("uchar red", "double time").replace("vertex 3", "vertex 1");
    fs::write(folder.path("a.ply"), format!("{header}1532402927.647951 0.1 0.2 0.3\n")).unwrap();
    folder.ok("convert a.ply b.ply");
    let report = folder.ok("inspect b.ply");
    assert_eq!(
        (&report["dtype"], &report["columns"][3]["max"]),
        (&json!("f32"), &json!(1532402927.647951))
    );
    assert!(folder.fails("convert a.ply a.bin").contains("f64"));
    assert!(folder.fails("convert a.ply ./a.ply").contains("overwrite"));
}

#[test]
fn bad_clouds_are_named_with_their_place() {
    let folder = Folder::new();
    for (rows, cause) in [
        ("9 0 0 0\n8 0 0\n7 0 0 0\n", "vertex 1: expected 4"),
        ("9 0 0 0 0\n", "vertex 0: expected 4"),
        ("9 0 0 0\n", "vertex 1: the file ends"),
        (&ROWS.repeat(2), "more data than its header counts"),
        ("9 0 0 0\n9 0 0 0\n9 0 3e9 0\n", "row 2: voxel coordinate: 3000000000 does not fit"),
    ] {
        fs::write(folder.path("a.ply"), format!("{HEADER}{rows}")).unwrap();
        let message = folder.fails("voxelize a.ply --size 1 -o out.npz");
        assert!(message.contains("a.ply") && message.contains(cause), "{message}");
    }
    floats(&folder, "a.bin", [0.0, 0.0, 0.0, 0.0, 1.0, f32::NAN, 0.0, 0.0]);
    assert!(
        folder.fails("voxelize a.bin --size 1 -o out.npz").contains("row 1: a point is not finite")
    );
    assert!(
        folder.fails("voxelize a.bin --size 1 --columns 3 -o out.npz").contains("not whole points")
    );
    assert_eq!(folder.run("voxelize a.bin --size 0 -o out.npz").status.code(), Some(2));
}

#[test]
fn no_prefix_or_changed_byte_of_a_binary_ply_panics() {
    let folder = Folder::new();
    let cloud =
        Cloud::new(Array::from_slice(&[2, 3], &[1.0f64, 2.0, 3.0, 4.0, 5.0, 1e-300]).unwrap())
            .unwrap();
    cloud.write(folder.path("a.ply")).unwrap();
    assert!(folder.fails("convert a.ply a.bin").contains("f64"));
    let bytes = fs::read(folder.path("a.ply")).unwrap();
    assert_eq!(Cloud::parse_ply(&bytes).unwrap(), cloud);
    for at in 0..bytes.len() {
        assert!(Cloud::parse_ply(&bytes[..at]).is_err());
        for byte in [0, b'9', b'\n', 0xFF] {
            let _ = Cloud::parse_ply(&[&bytes[..at], &[byte], &bytes[at + 1..]].concat());
        }
    }
}

#[test]
fn a_headerless_file_is_not_read_with_the_wrong_columns() {
    let folder = Folder::new();
    let point = |i: u32| [20.0 + (i as f32).sin(), -7.3, 0.01 * i as f32, 40.5, (i % 32) as f32];
    floats(&folder, "sweep.bin", (0..400).flat_map(point));
    assert_eq!(folder.ok("voxelize sweep.bin --size 1 -o out.npz")["columns"], 5);
    floats(&folder, "xyz.bin", (0..400).flat_map(|i| point(i).into_iter().take(3)));
    assert!(folder.fails("inspect xyz.bin").contains("seem to have 3 floats"));
    assert_eq!(folder.ok("inspect xyz.bin --columns 3")["points"], 400);
    assert_eq!(folder.ok(&format!("draw {SWEEP} -o above.png"))["points"], 1000);
}

#[test]
fn a_network_runs_from_points_to_points() {
    let folder = Folder::new();
    let roomy =
        folder.ok(&format!("run {NETWORK} --input {SWEEP} -o out.npz"))["arena_bytes"].as_u64();
    let tight =
        folder.ok(&format!("compile {NETWORK} --calibrate {SWEEP} -o net.gfm"))["arena_bytes"]
            .as_u64();
    assert!(tight.unwrap() * 3 < roomy.unwrap());
    let profile = folder.ok(&format!("run net.gfm --input {SWEEP} -o out.npz --profile"));
    let steps = profile["profile"].as_array().unwrap();
    assert!(
        !steps
            .iter()
            .any(|step| ["mul", "add", "relu"].map(|name| json!(name)).contains(&step["operator"]))
    );

    let scores = numpy::read_npz(folder.path("out.npz")).unwrap().remove(0).1;
    let expected = include_bytes!("../../../tests/data/sparse/sweep/minkowski_scores.f32");
    let expected: Vec<f32> =
        expected.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    assert_eq!(**scores.shape(), [1000, 3]);
    assert!(
        scores.as_slice::<f32>().unwrap().iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5)
    );

    folder.ok(&format!("run net.gfm --input {SWEEP} -o out.ply"));
    let labels = Cloud::read(folder.path("out.ply"), None).unwrap().column(6);
    assert!(
        expected
            .chunks(3)
            .zip(labels)
            .all(|(row, label)| row.iter().all(|&v| v <= row[label as usize]))
    );

    floats(&folder, "empty.bin", []);
    assert_eq!(
        folder.ok("run net.gfm --input empty.bin -o out.npz")["outputs"]["scores"],
        json!([0, 3])
    );
    floats(&folder, "far.bin", (0..900).flat_map(|i| [i as f32, 0.0, 0.0, 0.0]));
    let message = folder.fails("run net.gfm --input far.bin -o more.npz");
    assert!(message.contains("voxels.voxels") && message.contains("needs 900"), "{message}");
}
