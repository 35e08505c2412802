//! Input past a limit of `docs/limits.md` is refused by name, in 256 MB of address space.

use crate::Folder;
use std::io::{Cursor, Write};
use zip::{ZipWriter, write::SimpleFileOptions};

#[track_caller]
fn refused(folder: &Folder, line: &str, cause: &str) {
    let output = folder.run_limited("", "--as=256000000", line);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{line}: {message:.500}");
    assert!(message.contains(cause) && message.len() < 500, "{line}: {message:.500}");
}

/// Each is a file's name, its bytes, and what must be said of it.
#[track_caller]
fn bombs<const N: usize>(bombs: [(&str, Vec<u8>, &str); N]) {
    let folder = Folder::new();
    for (name, bytes, cause) in bombs {
        std::fs::write(folder.path(name), bytes).unwrap();
        let command = if name.ends_with(".onnx") { "compile -o a.gfm" } else { "inspect" };
        refused(&folder, &format!("{command} {name}"), cause);
    }
}

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tests/data/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, SimpleFileOptions::DEFAULT).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// `file` with `bytes` written `offset` past the first `marker`.
fn patched(mut file: Vec<u8>, marker: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    let at = file.windows(marker.len()).position(|found| found == marker).unwrap();
    file[at + offset..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat()
}

/// A protobuf field that has a length.
fn field(tag: u32, bytes: Vec<u8>) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::bytes::encode(tag, &bytes, &mut out);
    out
}

#[test]
fn pickles() {
    // One array of a mebibyte, 2,000 times over.
    let shared = [
        &b"(cnumpy.core.numeric\n_frombuffer\n(B\0\0\x10\0"[..],
        &[0; 1 << 20],
        b"cnumpy\ndtype\n(Vu1\ntR(NV|\ntb(I1048576\ntVC\ntR",
        &[b'2'; 2000],
        b"l.",
    ];
    // One stored float, seen as 10^8 through a stride of 0, four times over.
    let expanded = b"(ctorch._utils\n_rebuild_tensor_v2\n((Vstorage\nctorch\nFloatStorage\nV0\ntQ\
        I0\n(I100000000\nt(I0\nttR222l.";
    bombs([
        ("marks.pkl", b"(".repeat(100_000), "limit of 64 levels"),
        ("cycle.pkl", b"]2a.".into(), "limit of 64"),
        ("memo.pkl", b"Nr\xff\xff\xff\xff.".into(), "limit of 2097152 memo entries"),
        ("objects.pkl", b"N".repeat(3 << 20), "limit of 2097152 objects"),
        (
            "doubling.pkl",
            [&b"N"[..], &b"2\x86".repeat(60), b"."].concat(),
            "expands past the limit",
        ),
        ("shared.pkl", shared.concat(), "expands past the limit"),
        ("expanded.pt", archive(&[("data.pkl", expanded), ("data/0", &[0; 4])]), "expands past"),
    ]);
}

#[test]
fn arrays_and_pictures() {
    let small = archive(&[("a.npy", &[npy("1,"), vec![0; 1 << 20]].concat())]);
    let with_size = |size: u32| patched(small.clone(), b"PK\x01\x02", 24, &size.to_le_bytes());
    let mut picture = Vec::new();
    drop(png::Encoder::new(&mut picture, 10_000, 10_000).write_header().unwrap());
    bombs([
        ("declared.npz", with_size(2 << 30), "expands past the limit"),
        ("understated.npz", with_size(npy("1,").len() as u32 + 4), "than its"),
        ("header.npy", npy(&" ".repeat(1 << 20)), "limit of 65545 bytes"),
        ("axes.npy", npy("1,1,1,1,1,1,1"), "6"),
        ("shape.npy", npy("1000000, 1000000"), "truncated"),
        ("pixels.png", picture, "the limit is 67108864"),
        ("side.oflow", [1u32 << 21, 0, 2].map(u32::to_le_bytes).concat(), "below 1048577"),
    ]);
}

#[test]
fn models() {
    let nested = (0..200).fold(Vec::new(), |graph, _| field(1, field(5, field(6, graph))));
    bombs([
        ("deep.json", b"[".repeat(100_000), "limit of 127 levels"),
        ("long.json", [&b"["[..], &b"0,".repeat(32 << 20)].concat(), "limit of 64 MiB"),
        ("deep.onnx", field(7, nested), "limit of 30 graphs"),
        ("nodes.onnx", field(7, b"\x0a\0".repeat(5 << 20)), "limit of 4194304 records"),
    ]);
}

#[test]
fn clouds_graphs_and_trees() {
    let ply = |elements: &str, body: &[u8]| {
        let position = "property float x\nproperty float y\nproperty float z\n";
        let header =
            format!("ply\nformat binary_little_endian 1.0\n{elements}{position}end_header\n");
        [header.as_bytes(), body].concat()
    };
    let numbered = |count, each: &str| {
        (0..count).map(|at: u32| each.replace('@', &at.to_string())).collect::<String>()
    };
    let wide = format!("element vertex 0\n{}", numbered(5000, "property float p@\n"));
    let list = "element vertex 1\nproperty list uint double ids\n";
    let types = format!("src,dst,src_type\n{}", numbered(5000, "0,0,t@\n"));
    let dgl = fixture("hetero/files/tiny.bin");
    let magic = dgl[..8].to_vec();
    bombs([
        ("count.ply", ply("element vertex 4000000000\n", &[0; 12]), "header counts 4000000000"),
        ("list.ply", ply(list, &[0xFF; 4]), "vertex 0"),
        ("wide.ply", ply(&wide, &[]), "limit of 4096 properties"),
        ("wide.csv", format!("src,dst{}", numbered(5000, ",c@")).into(), "limit of 4096 columns"),
        ("types.csv", types.into(), "4096"),
        ("id.csv", b"0,4000000000".into(), "2147483647"),
        ("graphs.bin", patched(dgl, &magic, 24, &(1u64 << 40).to_le_bytes()), "graphs"),
        ("count.txt", b"3000000000\n1\t\t\t\n".into(), "1 to 2147483647"),
        ("rows.txt", b"2000000000\n1\t\t\t\n".into(), "but 1 rows follow"),
        ("record.pb", b"\xff\xff\xff\x7f\0".into(), "truncated"),
        ("groups.pb", [&1000u32.to_le_bytes()[..], &[0x1B; 1000]].concat(), "recursion limit"),
    ]);
}

#[test]
fn a_need_that_the_machine_cannot_meet_is_an_error() {
    let folder = Folder::new();
    let mut picture = Vec::new();
    let mut encoder = png::Encoder::new(&mut picture, 8192, 8192);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &[]).unwrap();
    std::fs::write(folder.path("large.png"), picture).unwrap();
    std::fs::write(folder.path("sparse.csv"), "0,2000000000").unwrap();
    for name in ["large.flo", "large.gfm", "large.gft", "large.dgl"] {
        std::fs::File::create(folder.path(name)).unwrap().set_len(1 << 30).unwrap();
    }
    for (line, cause) in [
        ("inspect large.png", "cannot allocate"),
        ("inspect large.flo", "out of memory"),
        ("inspect large.gfm", "cannot allocate"),
        ("inspect large.gft", "cannot allocate"),
        ("inspect large.dgl", "cannot allocate"),
        ("graph khop sparse.csv --nodes 0 --hops 1", "cannot allocate"),
        (
            "flow resize @flow/formats/small.flo --width 99999 --height 99999 -o a.flo",
            "cannot allocate",
        ),
        (
            "run @../../examples/ball/model.json -i @../../examples/ball/points.npy --cap points=10000000 -o a.npz",
            "cannot allocate",
        ),
    ] {
        refused(&folder, line, cause);
    }
}
