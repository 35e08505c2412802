//! The calls and messages that random edits do not reach.

use super::{ROOMY, graph};
use graflow_core::graph::{Capacity, Graph, Node, Output, Ports};
use graflow_core::{ErrorKind, Result};

const UNARY: Ports = Ports::new(1, 0, 1);

fn message<T>(graph: &Graph<'_>, result: Result<T>) -> String {
    graph.explain(result.err().unwrap()).to_string()
}

#[test]
fn an_empty_argument_skips_its_port_and_a_failed_call_connects_nothing() -> Result {
    let mut graph = graph(ROOMY);
    let (a, after) = (graph.add_node("a", UNARY)?, graph.add_node("after", UNARY)?);
    let sum = graph.add_node("sum", Ports::new(2, 1, 1))?;
    graph.call(after, &[sum.into()])?;
    let looped = graph.call(sum, &[a.into(), after.into()]);
    assert_eq!(message(&graph, looped), "node \"sum\": new edge: forms a cycle");
    assert_eq!(graph.connected_inputs(sum), Ok(0));

    assert_eq!(graph.call(sum, &[Output::NONE, a.into()]), Ok(sum.output(0)));
    assert!(graph.data_sources(sum)?.eq([None, Some(a.output(0))]));
    assert!(graph.free_data_inputs(sum)?.eq([sum.input(0)]));
    let again = graph.call(sum, &[a.into(), Output::NONE]);
    assert_eq!(message(&graph, again), "node \"sum\": a data input is already connected");
    assert_eq!(graph.disconnect(sum.input(1)), Ok(Some(a.output(0))));
    assert_eq!(graph.disconnect(sum.input(1)), Ok(None));
    Ok(())
}

#[test]
fn a_view_takes_an_edge_only_at_an_input_node() -> Result {
    let mut graph = graph(ROOMY);
    let [x, a, b] = ["x", "a", "b"].map(|name| graph.add_node(name, UNARY).unwrap());
    let view = graph.add_view()?;
    [a, b].into_iter().try_for_each(|node| graph.view_add(view, node, true))?;
    let unclear = graph.connect_view(x.into(), view, None, None);
    assert_eq!(message(&graph, unclear), "input nodes of a view: expected 1, found 2");

    graph.connect_free(a.into(), b)?;
    let inner = graph.connect_view(x.into(), view, Some(b), Some(0));
    assert_eq!(message(&graph, inner), "node \"b\": it is not an input node of the view");
    assert_eq!(graph.connect_view(x.into(), view, None, None), Ok(a.input(0)));
    assert!(graph.input_nodes(view)?.eq([a]) && graph.output_nodes(view)?.eq([b]));
    Ok(())
}

#[test]
fn handles_go_stale_even_when_their_slots_are_reused() -> Result {
    let mut graph = graph(ROOMY);
    let (old, old_view) = (graph.add_node("old", UNARY)?, graph.add_view()?);
    graph.view_add(old_view, old, false)?;
    graph.remove_view(old_view)?;
    let view = graph.add_view()?;
    assert_eq!(graph.view_contains(view, old), Ok(false));
    assert_eq!(graph.view_contains(old_view, old).unwrap_err().kind, ErrorKind::Stale);

    graph.remove_node(old)?;
    let new = graph.add_node("new", UNARY)?;
    assert_eq!((new.index(), graph.find("new"), graph.find("old")), (old.index(), Some(new), None));
    assert_eq!(message(&graph, graph.name(old)), "node 0: node: stale handle");
    assert!([0, 1, u64::MAX].into_iter().all(|bits| !graph.contains(Node::from_bits(bits))));
    Ok(())
}

#[test]
fn the_stated_memory_is_exact_and_a_full_graph_says_what_it_lacks() -> Result {
    let capacity = Capacity { nodes: 2, ports: 3, ..Capacity::default() };
    let mut memory = vec![0xFF; Graph::bytes(capacity)];
    assert_eq!(Graph::new(&mut memory[1..], capacity).err().unwrap().kind, ErrorKind::Memory);
    let mut graph = Graph::new(&mut memory, capacity)?;
    graph.add_node("", UNARY)?;
    let full = graph.add_node("", UNARY);
    assert_eq!(message(&graph, full), "ports of a graph: needs 4, but the capacity is 3");
    assert_eq!(graph.used(), Capacity { nodes: 1, ports: 2, ..Capacity::default() });
    Ok(())
}
