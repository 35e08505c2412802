//! Random edits, held to the naive graph.

use super::{graph, naive::Naive};
use graflow_core::ErrorKind;
use graflow_core::graph::{Capacity, Graph, Node, Ports, Scope};
use graflow_tests::seeded;
use proptest::{collection::vec, prelude::*};
use std::collections::BTreeSet;

/// Tight, so that edits run out of room and the store has to slide.
const CAPACITY: Capacity = Capacity { nodes: 12, ports: 44, views: 2, dims: 0, data: 70 };

/// Makes one edit on both graphs. Returns whether ours took it, and the naive one's answer.
fn edit(
    graph: &mut Graph<'_>,
    naive: &mut Naive,
    stale: Node,
    code: [usize; 7],
) -> (bool, Option<()>) {
    let [kind, a, b, c, d, e, f] = code;
    let live: Vec<Node> = naive.nodes.keys().copied().chain([stale]).collect();
    let node = |pick: usize| live[pick % live.len()];
    let (from, to, view, flag) =
        (node(a).output(b % 7 / 5), node(c).input(d % 3), e % 2, f % 2 == 1);
    let (handle, name) = (naive.views[view].0, "n".repeat(d % 13));
    let names: usize = naive.nodes.values().map(|(name, _)| name.len()).sum();
    match kind % 24 {
        0..5 => {
            let ports = Ports::new(a % 3, b % 2, 1 + c % 2);
            let all = naive.nodes.values().map(|node| node.1).chain([ports]);
            let room = naive.nodes.len() < CAPACITY.nodes
                && all.map(|ports| ports.inputs() + ports.outputs).sum::<usize>() <= CAPACITY.ports
                && names + name.len() <= CAPACITY.data;
            let added = graph.add_node(&name, ports);
            added.iter().for_each(|&node| drop(naive.nodes.insert(node, (name.clone(), ports))));
            (added.is_ok(), room.then_some(()))
        }
        5..14 => (graph.connect(from, to).is_ok(), naive.connect(from, to)),
        14 => {
            let data = 0..naive.ports(to.node).map_or(0, |ports| ports.data);
            let free = data.map(|port| to.node.input(port)).find(|&to| naive.source(to).is_none());
            (graph.connect_free(from, to.node).is_ok(), free.and_then(|to| naive.connect(from, to)))
        }
        15 => {
            let exists = naive.ports(from.node).is_some_and(|ports| from.port < ports.outputs);
            let oldest = naive.consumers(from).into_iter().find(|input| input.node == to.node);
            naive.edges.retain(|edge| Some(edge.1) != oldest);
            let cut = graph.disconnect_child(from, to.node) == Ok(oldest);
            (cut, naive.ports(to.node).filter(|_| exists).map(drop))
        }
        16 => (graph.reset(node(a), flag).is_ok(), naive.reset(node(a), flag)),
        17 => (graph.remove_node(node(a)).is_ok(), naive.remove(node(a))),
        18 => {
            let fits = |old: &&mut (String, _)| names - old.0.len() + name.len() <= CAPACITY.data;
            let entry = naive.nodes.get_mut(&node(a)).filter(fits);
            (graph.rename(node(a), &name).is_ok(), entry.map(|entry| entry.0 = name))
        }
        19 | 20 => {
            let added = naive.ports(node(a)).map(|_| {
                let parents = naive.parameter_parents(node(a)).into_iter().filter(|_| flag);
                for node in [node(a)].into_iter().chain(parents) {
                    let members = &mut naive.views[view].1;
                    members.extend((!members.contains(&node)).then_some(node));
                }
            });
            (graph.view_add(handle, node(a), flag).is_ok(), added)
        }
        21 => (graph.view_remove(handle, node(a), flag).is_ok(), naive.leave(view, node(a), flag)),
        _ => {
            let (old, new) = (&[node(a), node(b)][..1 + e % 2], &[node(c), node(d)][..f % 3]);
            (graph.replace(old, new).is_ok(), naive.replace(old, new))
        }
    }
}

fn compare(graph: &mut Graph<'_>, naive: &Naive) {
    let nodes: Vec<Node> = naive.nodes.keys().copied().collect();
    assert!(graph.nodes().eq(nodes.iter().copied()));
    assert!(graph.schedule(Scope::All).unwrap().eq(naive.schedule(&nodes)));
    for (&node, (name, ports)) in &naive.nodes {
        assert_eq!((graph.name(node), graph.ports(node)), (Ok(&**name), Ok(*ports)));
        let sources: Vec<_> = naive.inputs(node).into_iter().map(|to| naive.source(to)).collect();
        assert!(graph.sources(node).unwrap().eq(sources.iter().copied()));
        assert_eq!(graph.connected_inputs(node), Ok(sources.iter().flatten().count()));
        assert_eq!(graph.is_valid(node), Ok(!sources.contains(&None)));
        for from in naive.outputs(node) {
            assert!(graph.consumers(from).unwrap().eq(naive.consumers(from)));
        }
        let edges = || naive.edges.iter().filter(|edge| edge.0.node == node);
        let used: BTreeSet<_> = edges().map(|edge| edge.0.port).collect();
        assert_eq!(graph.connected_outputs(node), Ok(used.len()));
        let children: BTreeSet<_> = edges().map(|edge| edge.1.node).collect();
        assert!(sorted(graph.children(node).unwrap()).iter().eq(&children));
        let parents: BTreeSet<_> = sources.iter().flatten().map(|from| from.node).collect();
        assert!(sorted(graph.parents(node).unwrap()).iter().eq(&parents));
        let views = naive.views.iter().filter(|view| view.1.contains(&node));
        assert!(graph.views_of(node).unwrap().eq(views.map(|view| view.0)));
    }
    for (view, members) in &naive.views {
        assert!(graph.view_nodes(*view).unwrap().eq(members.iter().copied()));
        assert!(graph.view_inputs(*view).unwrap().eq(naive.open_inputs(members)));
        assert!(graph.view_outputs(*view).unwrap().eq(naive.open_outputs(members)));
        assert!(graph.schedule(Scope::View(*view)).unwrap().eq(naive.schedule(members)));
    }
}

fn sorted(nodes: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort();
    nodes
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn edits_agree_and_failed_ones_change_nothing(codes in vec(any::<[u8; 7]>(), 0..300)) {
        let (mut graph, mut naive) = (graph(CAPACITY), Naive::default());
        naive.views = vec![(graph.add_view()?, vec![]), (graph.add_view()?, vec![])];
        let stale = graph.add_node("", Ports::new(3, 0, 2))?;
        graph.remove_node(stale)?;
        for code in codes {
            let mut edited = naive.clone();
            let (done, expected) = edit(&mut graph, &mut edited, stale, code.map(usize::from));
            prop_assert_eq!(done, expected.is_some(), "{:?}", code);
            naive = if done { edited } else { naive };
            compare(&mut graph, &naive);
        }
    }

    #[test]
    fn exactly_the_edges_that_close_a_cycle_are_refused(edges in vec((0..60usize, 0..60usize, 0..3usize), 400)) {
        let mut graph = graph(Capacity { nodes: 60, ports: 240, ..Capacity::default() });
        let nodes: Vec<_> = (0..60).map(|_| graph.add_node("", Ports::new(3, 0, 1)).unwrap()).collect();
        let mut parents = [[None; 3]; 60];
        for (parent, child, port) in edges {
            let (mut ancestors, mut stack) = (BTreeSet::new(), vec![parent]);
            while let Some(node) = stack.pop() {
                stack.extend(ancestors.insert(node).then_some(parents[node]).iter().flatten().flatten());
            }
            let made = graph.connect(nodes[parent].into(), nodes[child].input(port));
            prop_assert_eq!(made.err().map(|e| e.kind), ancestors.contains(&child).then_some(ErrorKind::Cycle));
            parents[child][port] = made.map_or(parents[child][port], |()| Some(parent));
        }
    }
}
