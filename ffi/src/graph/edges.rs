//! Connecting and cutting.

use super::{edit, graflow_graph, graflow_node, graflow_port, graflow_view};
use crate::args::Args;
use crate::status::{graflow_error, graflow_status};
use graflow_core::Result;
use graflow_core::graph::{Node, Output, View};
use graflow_core::program::MAX_INPUTS;

/// As the number of an input, the node's first free data input.
pub const GRAFLOW_FIRST_FREE: usize = 0xFFFF_FFFF;

impl Args {
    pub(super) unsafe fn arguments(
        &mut self,
        at: *const graflow_port,
        count: usize,
    ) -> Result<heapless::Vec<Output, MAX_INPUTS>> {
        unsafe { self.converted("arguments", at, count, |port| Ok(port.output())) }
    }
}

/// Adds an edge, last among those of `from`, in the place of any that `to` has. One that would
/// close a cycle is refused. `to.port` may be `GRAFLOW_FIRST_FREE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_connect(
    graph: *mut graflow_graph,
    from: graflow_port,
    to: graflow_port,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, _| match to.port {
            GRAFLOW_FIRST_FREE => graph.connect_free(from.output(), to.input().node).map(drop),
            _ => graph.connect(from.output(), to.input()),
        })
    }
}

/// Connects to an input node of a view. If `to.node` is 0, the view must have exactly one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_connect_view(
    graph: *mut graflow_graph,
    from: graflow_port,
    view: graflow_view,
    to: graflow_port,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, _| {
            let node = (to.node != 0).then_some(to.input().node);
            let port = (to.port != GRAFLOW_FIRST_FREE).then_some(to.port);
            graph.connect_view(from.output(), View::from_bits(view), node, port).map(drop)
        })
    }
}

/// Connects one argument to each of up to 32 data inputs of `node`, which must all be free. An
/// argument whose node is 0 leaves its port so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_call(
    graph: *mut graflow_graph,
    node: graflow_node,
    arguments: *const graflow_port,
    argument_count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            graph.call(Node::from_bits(node), &args.arguments(arguments, argument_count)?).map(drop)
        })
    }
}

/// Cuts the edge of an input, and gives the output that fed it, or node 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_disconnect(
    graph: *mut graflow_graph,
    input: graflow_port,
    source: *mut graflow_port,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let out = args.out("source", source)?;
            graph.disconnect(input.input()).map(|from| _ = out.write(from.into()))
        })
    }
}

/// Cuts the oldest edge from `from` to `child`, and gives the input that it fed, or node 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_disconnect_child(
    graph: *mut graflow_graph,
    from: graflow_port,
    child: graflow_node,
    input: *mut graflow_port,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let out = args.out("input", input)?;
            let cut = graph.disconnect_child(from.output(), Node::from_bits(child));
            cut.map(|to| _ = out.write(to.into()))
        })
    }
}

/// Cuts a node's data inputs and outputs, and takes it out of every view. With `parameters` its
/// parameter inputs are cut too; without, their parents leave the views with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_reset(
    graph: *mut graflow_graph,
    node: graflow_node,
    parameters: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { edit(graph, error, |graph, _| graph.reset(Node::from_bits(node), parameters)) }
}
