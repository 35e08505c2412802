//! Every small file, cut at every length.

use graflow::deform::GraphPart;
use graflow::flow::{AdjacencyFile, FlowField, parse_intrinsics, parse_png};
use graflow::model::Source;
use graflow::{Buffer, Result, file, hetero, numpy, sparse::Cloud, tree};
use graflow_core::flow::{Frame, FrameCapacity};
use graflow_core::{hetero::dgl, model::Model};
use graflow_tests::data;

const SMALL: usize = 12_000;

type Reader = fn(&[u8]) -> Result;

/// The small files under `folder` whose names end in `ending`.
fn fixtures(folder: &std::path::Path, ending: &str) -> Vec<(String, Vec<u8>)> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.to_string_lossy().into_owned();
        if path.is_dir() {
            found.extend(fixtures(&path, ending));
        } else if name.ends_with(ending) && path.metadata().unwrap().len() <= SMALL as u64 {
            found.push((name, file::read(&path).unwrap()));
        }
    }
    found
}

/// The lengths short of its own at which `file` still reads.
fn readable_cuts(name: &str, file: &[u8], read: Reader) -> Vec<usize> {
    read(file).unwrap_or_else(|error| panic!("{name}: {error}"));
    (0..file.len()).filter(|&length| read(&file[..length]).is_ok()).collect()
}

/// Calls `check` with the name, the bytes and the readable cuts of each file.
fn cut_all(folder: &str, ending: &str, read: Reader, check: impl Fn(&[u8], usize) -> bool) {
    let files = fixtures(&data(folder), ending);
    assert!(!files.is_empty(), "no {ending} in {folder}");
    for (name, file) in files {
        let mut cuts = readable_cuts(&name, &file, read);
        cuts.retain(|&length| !check(&file, length));
        assert!(cuts.is_empty(), "{name} reads when cut from {} to {cuts:?}", file.len());
    }
}

fn graph_bin(bytes: &[u8]) -> Result {
    const ROOM: FrameCapacity =
        FrameCapacity { pixels: 0, edges: 500, nodes: 100, ..FrameCapacity::DEFAULT };
    Ok(Frame::<i16>::new(&mut [0; Frame::<i16>::bytes(ROOM)], ROOM)?.graph.load(bytes)?)
}

fn graphs(bytes: &[u8]) -> Result {
    let file = dgl::File::new(bytes)?;
    (0..file.graphs())
        .try_for_each(|at| hetero::HeteroGraph::from_stored(&file.graph(at)?).map(drop))
}

#[test]
fn no_part_of_a_binary_file_reads() {
    let formats: [(&str, &str, Reader); 14] = [
        ("flow/frames", ".oflow", |bytes| FlowField::parse("oflow", bytes.into()).map(drop)),
        ("flow/formats", ".flo", |bytes| FlowField::parse("flo", bytes.into()).map(drop)),
        ("flow/formats", ".pfm", |bytes| FlowField::parse("pfm", bytes.into()).map(drop)),
        ("flow/frames", "graph.bin", graph_bin),
        ("flow/frames", ".npy", |bytes| numpy::parse_npy(bytes).map(drop)),
        ("flow/frames", ".pkl", |bytes| AdjacencyFile::parse(bytes).map(drop)),
        ("flow/numpy", ".pkl", |bytes| numpy::parse_pickle(bytes).map(drop)),
        ("flow/numpy", ".npz", |bytes| numpy::parse_npz(bytes).map(drop)),
        ("flow/numpy", "checkpoint.pt", |bytes| numpy::parse_state_dict(bytes).map(drop)),
        ("flow/rgbd", "graph_nodes.bin", |bytes| GraphPart::Nodes.parse(bytes).map(drop)),
        ("flow/rgbd", "graph_edges.bin", |bytes| GraphPart::Edges.parse(bytes).map(drop)),
        ("hetero/files", ".bin", graphs),
        ("tree/image", ".gft", |bytes| tree::OwnedTree::from_image(bytes.into()).map(drop)),
        ("images", ".gfm", |bytes| Ok(Model::new(&Buffer::from(bytes)).map(drop)?)),
    ];
    for (folder, ending, read) in formats {
        cut_all(folder, ending, read, |_, _| false);
    }
}

#[test]
fn a_cut_reads_only_where_nothing_that_counts_is_lost() {
    // The chunk that ends a PNG holds no pixels.
    cut_all(
        "flow",
        ".png",
        |bytes| parse_png(bytes).map(drop),
        |file, length| parse_png(&file[..length]).unwrap() == parse_png(file).unwrap(),
    );
    // Protobuf has no end mark, and the fields after a model's graph and opset only describe it.
    fn compile(bytes: &[u8]) -> Result<Buffer> {
        let mut source = Source::onnx(bytes.into())?;
        source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 5));
        source.compile()
    }
    cut_all(
        "opgraph/models",
        "sage_dynamo.onnx",
        |bytes| compile(bytes).map(drop),
        |file, length| compile(&file[..length]).unwrap() == compile(file).unwrap(),
    );
    fn leaves(bytes: &[u8]) -> Result<usize> {
        Ok(tree::read_protobuf(bytes)?.view().leaves())
    }
    cut_all(
        "tree/pb",
        ".pb",
        |bytes| leaves(bytes).map(drop),
        |file, length| leaves(&file[..length]).unwrap() == leaves(file).unwrap(),
    );
    let describe: Reader =
        |bytes| Source::describe(&String::from_utf8_lossy(bytes), vec![]).map(drop);
    cut_all("tree", "scorer.json", describe, |file, length| file[length..].trim_ascii().is_empty());
}

/// Text with no end mark cannot show a cut inside its last number, which is then a shorter number.
#[test]
fn text_that_counts_its_rows_reads_only_when_cut_in_the_last() {
    let in_last_rows = |rows: usize| {
        move |file: &[u8], length: usize| {
            file[length..].trim_ascii_end().split(|&byte| byte == b'\n').count() <= rows
        }
    };
    for ending in ["binary.txt", "four_fields.txt", "big_ids.txt", "single.txt"] {
        cut_all("tree/text", ending, |bytes| tree::read_text(bytes).map(drop), in_last_rows(1));
    }
    // The first three rows of a 4x4 camera matrix hold all that is used.
    let camera: Reader = |bytes| parse_intrinsics(&String::from_utf8_lossy(bytes)).map(drop);
    cut_all("flow/rgbd", "intrinsics.txt", camera, in_last_rows(2));

    let ply = |format: &str, body: &[u8]| {
        let position = "property float x\nproperty float y\nproperty float z\n";
        let header = format!("ply\nformat {format} 1.0\nelement vertex 2\n{position}end_header\n");
        let file = [header.as_bytes(), body].concat();
        let cuts = readable_cuts(format, &file, |bytes| Cloud::parse_ply(bytes).map(drop));
        cuts.iter().map(|length| file.len() - length).collect::<Vec<_>>()
    };
    assert_eq!(ply("ascii", b"1 2 3\n4 5 67\n"), [2, 1]);
    assert!(ply("binary_little_endian", &[1; 24]).is_empty());
}

/// An edge list does not count its rows, so a cut gives the edges before it or an error.
#[test]
fn a_cut_edge_list_is_a_shorter_one_or_an_error() {
    let text = "src,dst,weight\n0,1,5\n1,2,6\n2,0,7\n";
    for length in 0..text.len() {
        if let Ok(graph) = hetero::parse_table(&text[..length], b',') {
            let (edges, rows) = (graph.view().relation(0).unwrap(), text[..length].lines().count());
            assert_eq!((edges.src, edges.dst), (&[0, 1, 2][..rows - 1], &[1, 2, 0][..rows - 1]));
        }
    }
}
