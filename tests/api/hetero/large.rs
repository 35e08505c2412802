//! Graphs large enough to be split among threads, and to be read from disk in pieces.

use graflow::core::hetero::dgl::File;
use graflow::core::hetero::{Direction, Index, Nodes, Owner, Size, Workspace};
use graflow::core::{index::Groups, memory::DType, random::Random};
use graflow::hetero::{EdgeList, GraphFile, HeteroGraph, write_dgl};
use graflow::{Array, Cpu, ErrorKind, Threads, file};

/// Three relations, the middle one tiny, with most edges at the first nodes.
fn graph() -> HeteroGraph {
    let mut random = Random::new(1);
    let mut ends = |len| (0..len).map(|_| (random.unit().powi(3) * 2e4) as u32).collect::<Vec<_>>();
    let ends = [90_001, 90_001, 3, 3, 70_003, 70_003].map(&mut ends);
    let names = [["a", "x", "a"], ["a", "y", "b"], ["b", "z", "a"]];
    let list =
        |at: usize| EdgeList { names: names[at], src: &ends[2 * at], dst: &ends[2 * at + 1] };
    let mut graph =
        HeteroGraph::new(&[("a", 20_000), ("b", 20_000)], &[0, 1, 2].map(list)).unwrap();
    let feature =
        Array::from_slice(&[90_001], &ends[0].iter().map(|&id| id as f32).collect::<Vec<_>>());
    graph.set_features(&[(Owner::Edges(0), "w", feature.unwrap().view())]).unwrap();
    graph
}

#[test]
fn threads_cut_the_same_subgraphs_in_any_room() {
    let (owned, threads) = (graph(), Threads::new(3).unwrap());
    let (serial, copy) = (owned.fully_indexed(Cpu::detect()).unwrap(), graph());
    let shared = copy.fully_indexed(threads.cpu()).unwrap();
    assert!(serial.index(Direction::Out) == shared.index(Direction::Out));

    let nodes: Vec<u32> = (0..30_000).map(|at| at % 15_000).collect();
    let nodes = Groups { starts: &[0, 15_000, 30_000], items: &nodes };
    let edges: Vec<u32> = (0..80_000).map(|at| at * 7 % 70_000).collect();
    let edges = Groups { starts: &[0, 50_000, 50_000, 80_000], items: &edges };
    for cut in 0..4 {
        let run = |cpu, room| {
            let room = Size { edges: room, ..serial.size() };
            let mut memory = vec![0xFF; Workspace::bytes(room)];
            let space = Workspace::new(&mut memory, room)?;
            let part = match cut {
                0 => serial.node_subgraph(cpu, nodes, Nodes::Relabel, space),
                1 => serial.node_subgraph(cpu, nodes, Nodes::Preserve, space),
                2 => serial.khop_in_subgraph(cpu, nodes, 1, space),
                _ => serial.edge_subgraph(cpu, edges, Nodes::Relabel, space),
            }?;
            let columns = part.graph.columns();
            Ok::<_, graflow::core::Error>(
                [columns.src, columns.dst, part.edge_ids.unwrap()].map(<[u32]>::to_vec),
            )
        };
        let needed = run(Cpu::detect(), 200_000).unwrap()[0].len();
        assert!(needed > 70_000);
        for room in [10, needed - 1, needed, 4 * needed] {
            assert!(run(threads.cpu(), room) == run(Cpu::detect(), room), "{cut} in {room}");
        }
    }
}

#[test]
fn an_index_is_checked_against_its_graph() {
    let owned = graph();
    let graph = owned.fully_indexed(Cpu::detect()).unwrap();
    let index = graph.index(Direction::In).unwrap();
    assert_eq!(graph.check_index(Direction::In), Ok(()));
    assert!(graph.with_index(Direction::Out, index).check_index(Direction::Out).is_err());
    let shifted = graph.with_index(Direction::In, Index { offsets: &[9, 0, 1 << 30, 5], ..index });
    assert_eq!(shifted.check_index(Direction::In).unwrap_err().kind, ErrorKind::Invalid);
    let (mut neighbours, mut edge_ids) = (index.neighbours.to_vec(), index.edge_ids.to_vec());
    neighbours.swap(0, 1);
    edge_ids.swap(0, 1);
    let swapped = Index { neighbours: &neighbours, edge_ids: &edge_ids, ..index };
    assert!(graph.with_index(Direction::In, swapped).check_index(Direction::In).is_err());
}

#[test]
fn a_file_read_in_pieces_gives_what_its_bytes_give() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.bin");
    let same = |bytes: &[u8], index| {
        file::write(&path, bytes).unwrap();
        let whole = File::new(bytes).and_then(|file| file.graph(index)).map_err(Into::into);
        let whole = whole.and_then(|stored| HeteroGraph::from_stored(&stored));
        match (GraphFile::open(&path).unwrap().graph(index), whole) {
            (Ok(pieces), Ok(whole)) => {
                assert!(pieces.view().columns() == whole.view().columns());
                let [a, b] =
                    [&pieces, &whole].map(|graph| graph.attributes().all().next().unwrap());
                assert!(a.1.tensor.bytes() == b.1.tensor.bytes());
                Some(pieces)
            }
            (pieces, whole) => {
                assert!(pieces.unwrap_err().to_string().ends_with(&whole.unwrap_err().to_string()));
                None
            }
        }
    };
    let mut graph = graph();
    for (id_type, formats) in [(DType::I32, [true; 3]), (DType::I64, [true, false, false])] {
        graph.id_type = id_type;
        write_dgl(&path, &[graph.clone(), graph.clone()], &[], formats).unwrap();
        let bytes = file::read(&path).unwrap();
        assert!(same(&bytes, 1).unwrap().view().columns() == graph.view().columns());
        for at in (5000..bytes.len() / 4).step_by(300_007) {
            let mut damaged = bytes.clone();
            damaged[at..at + 8].fill(0x7F);
            assert!(same(&damaged, 0).is_none());
        }
    }

    // DGL can store an id beside each edge of a list. Here those reverse the first relation.
    write_dgl(&path, std::slice::from_ref(&graph), &[], [true, false, false]).unwrap();
    let mut bytes = file::read(&path).unwrap();
    let relation =
        File::new(&bytes).unwrap().graph(0).unwrap().relations().next().unwrap().unwrap();
    let [_, _, ids] = relation.matrices().next().unwrap().arrays().unwrap();
    let at = ids.bytes().as_ptr().addr() - bytes.as_ptr().addr();
    let words = [90_001, 8 * 90_001].into_iter().chain((0..90_001).rev());
    bytes.splice(at - 16..at, words.flat_map(u64::to_le_bytes));
    let (reversed, src) = (same(&bytes, 0).unwrap(), graph.view().relation(0).unwrap().src);
    assert!(reversed.view().relation(0).unwrap().src.iter().eq(src.iter().rev()));
}
