//! Views and schedules.

use super::{ask, edit, graflow_graph, graflow_node, graflow_port, graflow_view, scope};
use crate::status::{graflow_error, graflow_status};
use graflow_core::graph::{Node, View};

/// Adds an empty view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_view(
    graph: *mut graflow_graph,
    view: *mut graflow_view,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let out = args.out("view", view)?;
            graph.add_view().map(|view| _ = out.write(view.to_bits()))
        })
    }
}

/// Frees a view. Its nodes stay in the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_remove_view(
    graph: *mut graflow_graph,
    view: graflow_view,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { edit(graph, error, |graph, _| graph.remove_view(View::from_bits(view))) }
}

/// Puts a node last in a view. With `parameters`, the parents on its parameter inputs follow it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_view_add(
    graph: *mut graflow_graph,
    view: graflow_view,
    node: graflow_node,
    parameters: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, _| {
            graph.view_add(View::from_bits(view), Node::from_bits(node), parameters)
        })
    }
}

/// Takes a node out of a view and keeps its edges. With `parameters`, the parents on its parameter
/// inputs leave too, unless they feed another member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_view_remove(
    graph: *mut graflow_graph,
    view: graflow_view,
    node: graflow_node,
    parameters: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, _| {
            graph.view_remove(View::from_bits(view), Node::from_bits(node), parameters)
        })
    }
}

/// Lists the members of a view in the order in which they joined, or for view 0 all nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_nodes(
    graph: *const graflow_graph,
    view: graflow_view,
    list: *mut graflow_node,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| match view {
            0 => args.list("list", list, capacity, count)?.finish(graph.nodes().map(Node::to_bits)),
            _ => args
                .list("list", list, capacity, count)?
                .finish(graph.view_nodes(View::from_bits(view))?.map(Node::to_bits)),
        })
    }
}

/// Lists the inputs of members that no member feeds. Their nodes are the view's input nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_view_inputs(
    graph: *const graflow_graph,
    view: graflow_view,
    list: *mut graflow_port,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.view_inputs(View::from_bits(view))?.map(Into::into))
        })
    }
}

/// Lists the outputs of members that feed nothing, or something outside the view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_view_outputs(
    graph: *const graflow_graph,
    view: graflow_view,
    list: *mut graflow_port,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.view_outputs(View::from_bits(view))?.map(Into::into))
        })
    }
}

/// Lists the nodes of a view, or for view 0 all nodes, each after its parents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_schedule(
    graph: *mut graflow_graph,
    view: graflow_view,
    list: *mut graflow_node,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.schedule(scope(view))?.map(Node::to_bits))
        })
    }
}
