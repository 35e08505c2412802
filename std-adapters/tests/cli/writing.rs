//! A full disk or a kill during a write leaves every old file whole.

use crate::Folder;
use std::fs;

const FRAME: &str = "frame --flow @flow/frames/np1_p4/flow.oflow --graph @flow/frames/np1_p4/graph.bin \
    --adjacency @flow/frames/np1_p4/adjacency.pkl --mask @flow/frames/np1_p4/mask.npy -o a.npz";
const TRACK: &str = "track --depth @flow/rgbd/bent_sheet_wall/depth_src.png \
    --target-depth @flow/rgbd/bent_sheet_wall/depth_tgt.png --erosion 2 --iterations 1 \
    --intrinsics @flow/rgbd/bent_sheet_wall/intrinsics.txt \
    --flow @flow/rgbd/bent_sheet_wall/flow.oflow -o .";

/// Each command, with each ending.
const COMMANDS: &[(&str, &str)] = &[
    ("convert @flow/formats/small.flo a.", "oflow flo png pfm npy npz"),
    ("convert @flow/rgbd/bent_sheet/intrinsics.txt a.", "txt"),
    ("convert @flow/rgbd/bent_sheet/depth_src.png a.", "png npy npz"),
    ("convert @flow/rgbd/bent_sheet/graph_edges.bin ", "graph_edges.bin a.npy"),
    ("convert @flow/frames/np1_p4/graph.bin a.", "bin npz"),
    ("convert --lossy @hetero/files/tiny.bin a.", "bin hgs npz csv"),
    ("convert @sparse/sweep/points.bin a.", "bin ply npy"),
    ("convert @tree/text/binary.txt a.", "gft txt h"),
    ("convert @tree/text/binary.txt --save-embeddings table.npz a.", "gft h"),
    ("convert @tree/pb/full.pb a.", "pb"),
    ("draw -o a.png ", "@flow/formats/small.flo @sparse/sweep/points.bin"),
    ("draw -o a.dot ", "@hetero/files/tiny.bin @tree/pb/full.pb @images/pyg_gat.v1.gfm"),
    ("draw -o a.dot ", "@flow/frames/np1_p4/graph.bin @flow/rgbd/bent_sheet/graph_edges.bin"),
    ("flow resize @flow/formats/small.flo --width 9 --height 9 -o a.", "flo"),
    ("flow compose @flow/formats/small.flo @flow/formats/small.flo -o a.", "flo"),
    ("flow consistency @flow/formats/small.flo @flow/formats/small.flo -o a.", "png"),
    ("flow warp @flow/rgbd/bent_sheet/mask.png @flow/rgbd/bent_sheet/flow.oflow -o a.", "png"),
    ("graph reverse @hetero/files/tiny.bin -o a.", "bin"),
    ("tree build @../../examples/ball/points.npy -o a.", "gft"),
    ("voxelize @sparse/sweep/points.bin --size 1 -o a.", "npz"),
    ("compile @tree/scorer.json --cap batch=4 --header a.h -o a.", "gfm"),
    ("run @exported/pyg_gat.json -i @exported/pyg_gat.inputs.npz -o a.", "npz"),
    ("run @../../examples/sweeps.json -i @sparse/sweep/points.bin -o a.", "ply"),
    ("run @../../examples/ball/train.json -i INPUTS --save-weights weights.npz -o a.", "npz"),
    ("size --track pixels=100 -o a.", "h"),
];

/// Stops the command one byte before the end of each file that it writes, and at its first byte.
fn interrupt(line: &str) {
    let folder = Folder::new();
    folder.ok(line);
    let files = || fs::read_dir(&folder.0).unwrap().map(|entry| entry.unwrap().path());
    let written: Vec<_> = files().collect();
    let sizes: Vec<_> = written.iter().map(|path| path.metadata().unwrap().len()).collect();
    assert!(!written.is_empty(), "{line}");
    written.iter().for_each(|path| fs::write(path, "old").unwrap());
    let limits =
        std::collections::BTreeSet::from_iter(sizes.iter().map(|size| size - 1).chain([0]));

    // A write past the limit fails if its signal is ignored, and otherwise kills the process.
    for (prelude, status) in [("trap '' XFSZ", Some(1)), ("", None)] {
        for limit in &limits {
            let output = folder.run_limited(prelude, &format!("--fsize={limit}"), line);
            let message = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), status, "{line}: {message}");
            for path in &written {
                assert!(fs::read(path).unwrap() == b"old", "{line}: {path:?} at {limit} bytes");
            }
            if status.is_some() {
                let named = message.contains("File too large") && message.lines().count() == 1;
                assert!(named && files().count() == written.len(), "{line}: {message}");
            }
        }
    }
}

#[test]
fn a_full_disk_or_a_kill_leaves_every_old_file_whole() {
    use graflow::{Array, core::memory::DType, numpy::write_npz};

    let inputs = Folder::new();
    let [x, labels] = [(DType::F32, &[4, 3][..]), (DType::U32, &[4])]
        .map(|(dtype, shape)| Array::zeroed(dtype, shape).unwrap());
    write_npz(inputs.path("in.npz"), [("x", x.view()), ("labels", labels.view())]).unwrap();
    for (start, endings) in COMMANDS {
        let start = start.replace("INPUTS", &inputs.path("in.npz").to_string_lossy());
        endings.split(' ').for_each(|ending| interrupt(&format!("{start}{ending}")));
    }
    [FRAME, TRACK].into_iter().for_each(interrupt);
}

#[test]
fn two_outputs_cannot_share_a_name() {
    let folder = Folder::new();
    fs::create_dir(folder.path("sub")).unwrap();
    folder.fails("compile @tree/scorer.json --cap batch=4 -o a.h --header sub/../a.h");
}
