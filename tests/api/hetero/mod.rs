//! Heterographs: what the recorded cases cannot show.

mod large;

use graflow::core::hetero::dgl::File;
use graflow::core::hetero::{Fanout, Graph, Nodes, Owner, Size, Workspace};
use graflow::core::index::Groups;
use graflow::core::{memory::DType, model::Model};
use graflow::hetero::{EdgeList, HeteroGraph, Subgraph, read_graph};
use graflow::model::Source;
use graflow::{Array, Cpu, ErrorKind, file};
use graflow_tests::{data, floats, seeded};
use proptest::{collection::vec, prelude::*};
use std::collections::BTreeSet;

fn case(name: &str) -> HeteroGraph {
    read_graph(data(&format!("hetero/files/{name}.bin")), None).unwrap()
}

fn feature(graph: &HeteroGraph, owner: Owner, name: &str) -> Vec<f32> {
    floats(&Array::from(graph.attributes().features(owner).unwrap().get(name).unwrap()))
}

proptest! {
    #![proptest_config(seeded(48))]

    /// Spreading the same edges over more nodes turns numbering from a table to a hash.
    #[test]
    fn subgraphs_match_naive_ones(
        edges in vec((0..40u32, 0..40u32), 0..90),
        spread in prop_oneof![Just(1), Just(5000u32)],
        seed in 0..40u32,
        hops in 0..4usize,
    ) {
        let (src, dst): (Vec<_>, Vec<_>) = edges.iter().map(|(u, v)| (u * spread, v * spread)).unzip();
        let (graph, seed) = (HeteroGraph::homogeneous(40 * spread as usize, &src, &dst).unwrap(), seed * spread);
        let mut near = BTreeSet::from([seed]);
        for _ in 0..hops {
            near.extend(src.iter().zip(&dst).filter(|(_, v)| near.contains(v)).map(|(u, _)| *u).collect::<Vec<_>>());
        }
        let mut inside: Vec<u32> = (0..src.len() as u32).filter(|&e| near.contains(&src[e as usize]) && near.contains(&dst[e as usize])).collect();
        inside.sort_by_key(|&e| src[e as usize]);
        let part = graph.khop_in_subgraph(Cpu::detect(), &[vec![seed, seed]], hops).unwrap();
        prop_assert_eq!(part.node_ids.as_deref().unwrap(), near.into_iter().collect::<Vec<_>>());
        prop_assert_eq!(part.edge_ids.as_deref(), Some(&inside[..]));

        let frontier = graph.edge_subgraph(Cpu::detect(), &[inside.clone()], Nodes::Preserve).unwrap().graph;
        let by_edge = graph.edge_subgraph(Cpu::detect(), &[inside.clone()], Nodes::Relabel).unwrap();
        for Subgraph { graph, node_ids, .. } in [part, by_edge, frontier.to_block(None).unwrap()] {
            let (relation, ids) = (graph.view().relation(0).unwrap(), node_ids.unwrap());
            let second = &ids[relation.dst_type * relation.sources..];
            let ends = relation.src.iter().zip(relation.dst).map(|(&u, &v)| (ids[u as usize], second[v as usize]));
            prop_assert!(ends.eq(inside.iter().map(|&e| (src[e as usize], dst[e as usize]))));
        }

        let degree = dst.iter().filter(|&&v| v == seed).count();
        for (fanout, count) in [(Fanout::Distinct(2), degree.min(2)), (Fanout::Replace(5), 5 * degree.min(1))] {
            let ids = graph.sample_neighbours(Cpu::detect(), &[vec![seed]], fanout, 1).unwrap().edge_ids.unwrap();
            prop_assert!(ids.len() == count && ids.iter().all(|&e| dst[e as usize] == seed));
        }
    }
}

#[test]
fn the_stated_room_is_enough_in_dirty_memory_and_less_is_named() {
    let owned = case("multi_type");
    let graph = owned.fully_indexed(Cpu::detect()).unwrap();
    let expected = owned.khop_in_subgraph(Cpu::detect(), &[vec![], vec![1], vec![]], 1).unwrap();
    let (room, seeds) =
        (expected.graph.view().size(), Groups { starts: &[0, 0, 1, 1], items: &[1] });
    let run = |room, bytes| {
        let mut memory = vec![0xFF; bytes];
        let part =
            graph.khop_in_subgraph(Cpu::detect(), seeds, 1, Workspace::new(&mut memory, room)?)?;
        Ok::<_, graflow::core::Error>(part.graph.columns() == expected.graph.view().columns())
    };
    for room in [room, Size { nodes: 4 * room.nodes, edges: 4 * room.edges, ..room }] {
        assert_eq!(run(room, Workspace::bytes(room)), Ok(true));
        assert_eq!(run(room, Workspace::bytes(room) - 1).unwrap_err().kind, ErrorKind::Memory);
    }
    let error = run(Size { edges: 1, ..room }, 9999).unwrap_err();
    assert_eq!((error.what, error.needed), ("edges", room.edges as i64));
    assert_eq!(run(Size { nodes: 1, ..room }, 9999).unwrap_err().what, "nodes");
}

#[test]
fn features_follow_their_rows() {
    let graph = case("dtypes");
    let (h, w) = (feature(&graph, Owner::Nodes(0), "h"), feature(&graph, Owner::Edges(0), "w"));
    let part = graph.edge_subgraph(Cpu::detect(), &[vec![2, 2]], Nodes::Relabel).unwrap().graph;
    assert_eq!(feature(&part, Owner::Nodes(0), "h"), [&h[..3], &h[6..9]].concat());
    assert_eq!(feature(&part, Owner::Edges(0), "w"), [w[2]; 2]);
    assert_eq!(
        feature(&graph.add_self_loops(0).unwrap(), Owner::Edges(0), "w"),
        [&w[..], &[1.0; 5]].concat()
    );
    assert_eq!(feature(&graph.flatten(&[0, 0]).unwrap().graph, Owner::Edges(0), "w"), w.repeat(2));
    let batch = HeteroGraph::batch(&[graph.clone(), graph.clone()]).unwrap();
    assert_eq!(feature(&batch, Owner::Nodes(0), "h"), h.repeat(2));
    assert!(HeteroGraph::batch(&[graph.reverse(false).unwrap(), graph]).is_err());
}

#[test]
fn dgls_faults_are_not_reproduced() {
    let plays = EdgeList { names: ["user", "plays", "game"], src: &[0, 1], dst: &[1, 0] };
    let graph = HeteroGraph::new(&[("user", 2), ("game", 2), ("idle", 3)], &[plays]).unwrap();
    let part = graph.edge_subgraph(Cpu::detect(), &[vec![0]], Nodes::Relabel).unwrap().graph;
    assert_eq!(part.view().columns().node_starts, [0, 1, 2, 2]);
    assert_eq!(case("no_edges").to_homogeneous().unwrap().graph.view().size().edges, 0);
    assert_eq!(graph.view().has_node(0, -1), Ok(false));
    let message = |result: graflow::Result<Subgraph>| result.unwrap_err().to_string();
    let twice =
        message(graph.node_subgraph(Cpu::detect(), &[vec![1, 1], vec![], vec![]], Nodes::Relabel));
    assert_eq!(twice, "index 1: a node is listed twice");
    assert!(message(graph.to_block(Some(&[vec![], vec![1], vec![]]))).contains("no seed"));
    assert!(message(graph.to_block(Some(&[vec![], vec![1, 0, 1], vec![]]))).contains("twice"));
    assert!(
        message(graph.in_subgraph(Cpu::detect(), &[vec![], vec![2], vec![]]))
            .contains("2 is out of range")
    );
    assert!(HeteroGraph::new(&[("user", 1), ("game", 2)], &[plays]).is_err());
}

#[test]
fn a_damaged_file_is_an_error_with_an_offset_or_else_a_sound_graph() {
    let load = |bytes: &[u8]| {
        let stored = File::new(bytes)?.graph(0)?;
        let mut memory = vec![0xFF; stored.load_bytes()];
        stored.load(&mut memory).map(|graph| assert!(Graph::new(graph.columns()).is_ok()))
    };
    for name in ["all_formats", "version1", "saved_csc_int32"] {
        let bytes = file::read(data(&format!("hetero/files/{name}.bin"))).unwrap();
        for at in (0..40).chain(4096..bytes.len()) {
            assert!(name == "version1" || load(&bytes[..at]).is_err());
            for flip in [1, 0x80] {
                let mut damaged = bytes.clone();
                damaged[at] ^= flip;
                if let Err(error) = load(&damaged) {
                    assert!(error.to_string().contains("byte"), "{name} at {at}: {error}");
                }
            }
        }
    }
    let mut tiny = file::read(data("hetero/files/tiny.bin")).unwrap();
    tiny[4642] = 200;
    assert!(load(&tiny).unwrap_err().to_string().starts_with("byte 4642: source node: 200 is out"));
}

#[test]
fn a_neighbourhood_too_shallow_for_its_layers_is_refused() {
    let text = file::read_text(data("../../examples/gnn/dgl_gcn_nodes.json")).unwrap();
    let weight =
        |name: &str, shape: [usize; 2]| (name.into(), Array::zeroed(DType::F32, &shape).unwrap());
    let weights = vec![weight("conv1.weight", [1433, 16]), weight("conv2.weight", [16, 7])];
    let compile = |text: &str| Source::describe(text, weights.clone())?.compile();
    assert!(Model::new(&compile(&text).unwrap()).unwrap().arena_bytes(1) <= 128 * 1024);
    let error = compile(&text.replace("\"hops\": 2", "\"hops\": 1")).unwrap_err().to_string();
    assert!(error.contains("conv2") && error.contains("a hop for each layer"), "{error}");
}

#[test]
fn features_keep_their_owner_and_one_type() {
    let table = "src,dst,src_type,relation,dst_type,w\n0,1,a,x,a,2\n1,0,a,y,a,0.5\n";
    let flat = graflow::hetero::parse_table(table, b',').unwrap().to_homogeneous().unwrap();
    assert_eq!(feature(&flat.graph, Owner::Edges(0), "w"), [2.0, 0.5]);

    // As many edges as nodes, of which the last has none.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph.npz");
    let ends = Array::from_slice(&[2, 3], &[0i64, 1, 0, 1, 0, 0]).unwrap();
    let x = Array::from_slice(&[3], &[1.0f32, 2.0, 3.0]).unwrap();
    graflow::numpy::write_npz(&path, [("edge_index", ends.view()), ("x", x.view())]).unwrap();
    let graph = read_graph(&path, None).unwrap();
    assert_eq!(feature(&graph, Owner::Nodes(0), "x"), [1.0, 2.0, 3.0]);
}
