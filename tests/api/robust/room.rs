//! Every size of memory, and every capacity, that is too small.

use graflow::deform::{FramePair, PairFiles};
use graflow::flow::{FrameFiles, FramePaths};
use graflow::model::{Runner, Source, arrange_inputs, kernels};
use graflow::tree::{Beam, DotProduct, Grouping, Hit, Items};
use graflow::{Array, Buffer, Cpu, ErrorKind, Result, file, numpy};
use graflow_core::flow::{Frame, FrameCapacity};
use graflow_core::hetero::{self, Derived, Direction, Fanout, Nodes, Workspace, dgl};
use graflow_core::index::Groups;
use graflow_core::model::{DimWriter, Model, Session};
use graflow_core::{deform, graph, sparse};
use graflow_tests::data;

/// `work` succeeds in `bytes` of memory and fails for want of memory in any less.
#[track_caller]
fn needs_exactly(bytes: usize, mut work: impl FnMut(&mut [u8]) -> graflow_core::Result) {
    let mut memory = vec![0xFF; bytes];
    for length in 0..bytes {
        let kind = work(&mut memory[..length]).map_err(|error| error.kind);
        assert_eq!(kind, Err(ErrorKind::Memory), "{length} of {bytes} bytes");
    }
    work(&mut memory).unwrap();
}

/// Each capacity up to `enough` gives either a capacity error or the whole result, and none fails
/// that is greater than one that works.
#[track_caller]
fn all_or_nothing<T: PartialEq>(enough: usize, mut work: impl FnMut(usize) -> Result<T>) {
    let (whole, mut least) = (work(enough).unwrap(), None);
    for capacity in 0..=enough {
        match work(capacity) {
            Ok(found) => {
                assert!(found == whole, "another result at capacity {capacity}");
                least.get_or_insert(capacity);
            }
            Err(error) => {
                assert!(
                    error.kind() == ErrorKind::Capacity && least.is_none(),
                    "{capacity}: {error}"
                )
            }
        }
    }
    assert_ne!(least, Some(0), "no capacity was too small");
}

#[test]
fn frames() {
    let [flow, graph, adjacency, mask] = &["flow.oflow", "graph.bin", "adjacency.pkl", "mask.npy"]
        .map(|name| data("flow/frames/np1_p4").join(name));
    let files = FrameFiles::read(FramePaths { flow, graph, adjacency, mask }).unwrap();
    let room =
        FrameCapacity { pixels: files.pixels(), edges: 250, nodes: 40, ..FrameCapacity::DEFAULT };
    needs_exactly(Frame::<i16>::bytes(room), |memory| Frame::<i16>::new(memory, room).map(drop));
    let load = |room| {
        let mut memory = vec![0xFF; Frame::<i16>::bytes(room)];
        let mut frame = Frame::<i16>::new(&mut memory, room)?;
        files.load_into(&mut frame)?;
        Ok((frame.graph.edge_count, frame.graph.node_count, frame.anchors().to_vec()))
    };
    all_or_nothing(room.pixels, |pixels| load(FrameCapacity { pixels, ..room }));
    all_or_nothing(room.edges, |edges| load(FrameCapacity { edges, ..room }));
    all_or_nothing(room.nodes, |nodes| load(FrameCapacity { nodes, ..room }));
}

#[test]
fn tracking() {
    let [depth, target_depth, intrinsics, flow] =
        &["depth_src.png", "depth_tgt.png", "intrinsics.txt", "flow.oflow"]
            .map(|name| data("flow/rgbd/bent_sheet_wall").join(name));
    let pair = FramePair::read(&PairFiles { depth, target_depth, intrinsics, flow, mask: None });
    let (pair, mut options) = (pair.unwrap(), deform::Options::default());
    (options.graph.node_coverage, options.graph.erosion) = (0.2, 2);
    let (frames, cpu) = (pair.view(), Cpu::detect());
    let room = deform::Capacity { pixels: frames.source.depth.values.len(), nodes: 100 };
    let track = |room, memory: &mut [u8]| {
        deform::track(cpu, &frames, &options, room, memory).map(|found| found.motions.to_vec())
    };
    let mut memory = vec![0xFF; deform::track_bytes(room)];
    needs_exactly(memory.len(), |memory| track(room, memory).map(drop));
    all_or_nothing(room.nodes, |nodes| Ok(track(deform::Capacity { nodes, ..room }, &mut memory)?));
    all_or_nothing(room.pixels, |pixels| {
        Ok(track(deform::Capacity { pixels, ..room }, &mut memory)?)
    });
}

#[test]
fn heterographs() {
    let file = file::read(data("hetero/files/homo_multi.bin")).unwrap();
    let stored = dgl::File::new(&file).unwrap().graph(0).unwrap();
    needs_exactly(stored.load_bytes(), |memory| stored.load(memory).map(drop));
    let owned = graflow::hetero::HeteroGraph::from_stored(&stored).unwrap();
    let plain = owned.view();
    needs_exactly(plain.index_bytes(Direction::In), |m| {
        plain.indexed(Cpu::detect(), Direction::In, m).map(drop)
    });

    let graph = owned.fully_indexed(Cpu::detect()).unwrap();
    let size = graph.size();
    let room = hetero::Size { nodes: 2 * size.nodes, edges: size.edges + size.nodes, ..size };
    needs_exactly(Workspace::bytes(room), |memory| Workspace::new(memory, room).map(drop));

    const SOME: Groups<'_> = Groups { starts: &[0, 6], items: &[5, 0, 3, 1, 2, 4] };
    type Operation =
        for<'m> fn(&hetero::Graph<'m>, Workspace<'m>) -> graflow_core::Result<Derived<'m>>;
    let operations: [Operation; 5] = [
        |graph, space| graph.node_subgraph(Cpu::detect(), SOME, Nodes::Relabel, space),
        |graph, space| graph.edge_subgraph(Cpu::detect(), SOME, Nodes::Relabel, space),
        |graph, space| graph.khop_in_subgraph(Cpu::detect(), SOME, 2, space),
        |graph, space| graph.to_block(None, space),
        |graph, space| graph.sample_neighbours(SOME, Fanout::All, 0, space),
    ];
    for (at, operation) in operations.into_iter().enumerate() {
        let derive = |room| {
            let mut memory = vec![0xFF; Workspace::bytes(room)];
            let Derived { graph, node_ids, edge_ids, .. } =
                operation(&graph, Workspace::new(&mut memory, room)?)?;
            Ok(format!("{:?}", (graph.columns(), node_ids, edge_ids)))
        };
        all_or_nothing(room.edges, |edges| derive(hetero::Size { edges, ..room }));
        // A sample keeps every node, and so needs no room for any.
        if at < 4 {
            all_or_nothing(room.nodes, |nodes| derive(hetero::Size { nodes, ..room }));
        }
    }
}

#[test]
fn voxels() {
    const POINTS: usize = 40;
    let values: Vec<_> = (0..3 * POINTS).map(|at| (at * at % 11) as f32).collect();
    let voxelize = |room: usize, scratch: &mut [u8]| {
        let (mut coords, mut first, mut inverse) = (vec![0; 4 * room], vec![0; room], [0; POINTS]);
        let out = sparse::Voxels {
            coords: &mut coords,
            unique_index: &mut first,
            inverse_map: &mut inverse,
        };
        let points = sparse::Points { values: &values, columns: 3, batches: &[] };
        let count =
            sparse::voxelize(Cpu::detect(), points, &sparse::Grid::cubes(2.0), scratch, out)?;
        graflow_core::Result::Ok((coords[..4 * count].to_vec(), inverse))
    };
    let mut scratch = vec![0xFF; sparse::unique_bytes(POINTS)];
    needs_exactly(scratch.len(), |scratch| voxelize(POINTS, scratch).map(drop));
    all_or_nothing(POINTS, |room| Ok(voxelize(room, &mut scratch)?));
}

#[test]
fn trees() {
    let (ids, cpu) = (Vec::from_iter(0..9), Cpu::detect());
    let embeddings: Vec<_> = (0..18).map(|at| (at * 7 % 5) as f32).collect();
    let (items, grouping) =
        (Items { ids: &ids, embeddings: &embeddings, width: 2 }, Grouping::Clusters { seed: 1 });
    let [mut memory, mut scratch] =
        [Items::tree_bytes(9, 2), Items::scratch_bytes(9, 2)].map(|bytes| vec![0xFF; bytes]);
    needs_exactly(memory.len(), |memory| {
        items.build(cpu, grouping, memory, &mut scratch).map(drop)
    });
    needs_exactly(scratch.len(), |scratch| {
        items.build(cpu, grouping, &mut memory, scratch).map(drop)
    });

    let tree = items.build(cpu, grouping, &mut memory, &mut scratch).unwrap();
    let (beam, scorer) = (Beam::new(&[3]).unwrap(), &mut DotProduct { cpu, query: &[1.0, -1.0] });
    needs_exactly(Beam::scratch_bytes(beam.batch(&tree), 2), |scratch| {
        beam.search(cpu, &tree, scorer, None, &mut [Hit::NONE; 2], scratch).map(drop)
    });
}

#[test]
fn editable_graphs() {
    let room = graph::Capacity { nodes: 4, ports: 8, views: 1, dims: 1, data: 64 };
    needs_exactly(graph::Graph::bytes(room), |memory| graph::Graph::new(memory, room).map(drop));
}

/// The dims are those of the inputs, and those of the voxels and pairs that the layers make.
#[test]
fn models() {
    for name in ["pyg_gat", "dgl_rgcn", "spconv_unet"] {
        let frame = numpy::read_npz(data(&format!("exported/{name}.inputs.npz"))).unwrap();
        let mut source = Source::open(data(&format!("exported/{name}.json"))).unwrap();
        source.calibrate(Cpu::detect(), 1, |_| Ok((name.into(), frame.clone())), 0).unwrap();
        let image = source.compile().unwrap();
        let (model, kernels) = (Model::new(&image).unwrap(), kernels());
        needs_exactly(model.arena_bytes(1), |arena| {
            Session::new(model, &kernels, arena).map(drop).map_err(|named| named.error)
        });

        let inputs = arrange_inputs(&model, frame).unwrap();
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let run = |image: Buffer| Runner::new(Model::new(&image)?, 1)?.run(Cpu::detect(), &inputs);
        for dim in model.dims().filter(|dim| dim.writer != DimWriter::Derived) {
            // Each takes a compilation, so the thousands of pairs are tried in strides.
            let stride = dim.capacity.div_ceil(40);
            all_or_nothing(dim.capacity.div_ceil(stride), |step| {
                source.set_capacity(
                    dim.name,
                    (dim.capacity + step * stride)
                        .saturating_sub(dim.capacity.next_multiple_of(stride)),
                );
                run(source.compile()?)
            });
        }
    }
}
