//! After any edits, both ends of every edge agree and the schedule puts parents first.
#![no_main]

use graflow_core::ErrorKind;
use graflow_core::graph::{Capacity, Graph, Node, Ports, Scope};

const CAPACITY: Capacity = Capacity { nodes: 16, ports: 64, views: 1, dims: 0, data: 64 };

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut memory = [0xFF; Graph::bytes(CAPACITY)];
    let mut graph = Graph::new(&mut memory, CAPACITY).unwrap();
    let view = graph.add_view().unwrap();
    // Handles stay here after their nodes are removed.
    let mut nodes = [Node::default(); 16];
    for [kind, a, b, c, d] in data.as_chunks().0.iter().map(|edit| edit.map(usize::from)) {
        let picked = [a, b, c, d].map(|pick| nodes[pick % 16]);
        let ([parent, child, ..], flag) = (picked, c % 2 == 1);
        let (from, to, name) = (parent.output(c % 3), child.input(d % 4), &"abcdefgh"[..d % 9]);
        let done = match kind % 10 {
            0 => {
                graph.add_node(name, Ports::new(b % 3, b / 3 % 2, c % 3)).map(|n| nodes[a % 16] = n)
            }
            1 => graph.connect(from, to),
            2 => graph.call(child, &[from; 2][..d % 3]).map(drop),
            3 => graph.disconnect_child(from, child).map(drop),
            4 => graph.reset(parent, flag),
            5 => graph.remove_node(parent),
            6 => graph.rename(parent, name),
            7 => graph.view_add(view, parent, flag),
            8 => graph.connect_view(from, view, None, None).map(drop),
            _ => graph.replace(&picked[..1 + kind / 10 % 2], &picked[2..2 + kind / 20 % 3]),
        };
        assert!(done.err().is_none_or(|error| error.kind != ErrorKind::Internal));
    }
    let order: Vec<_> = graph.schedule(Scope::All).unwrap().collect();
    assert_eq!(order.len(), graph.used().nodes);
    for (at, &node) in order.iter().enumerate() {
        for (port, from) in graph.sources(node).unwrap().enumerate() {
            let listed = |from| graph.consumers(from).unwrap().any(|to| to == node.input(port));
            assert!(from.is_none_or(|from| order[..at].contains(&from.node) && listed(from)));
        }
        let fed = |to| graph.source(to).unwrap().is_some_and(|from| from.node == node);
        assert!(graph.edges_from(node).unwrap().all(fed));
    }
    assert!(graph.view_nodes(view).unwrap().all(|node| graph.contains(node)));
});
