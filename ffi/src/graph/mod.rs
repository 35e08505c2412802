//! The editable operator graph.

pub mod compile;
pub mod edges;
pub mod nodes;
pub mod query;
pub mod views;

use crate::args::Args;
use crate::handle::Handle;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use core::ops::Range;
use graflow_core::Result;
use graflow_core::error::Named;
use graflow_core::graph::{Capacity, Graph, Input, Node, Output, Scope, View};

/// An editable graph in the caller's memory. It copies names, attributes and constants, and
/// borrows operators and that memory. Threads may share it in the calls that take it as const.
///
/// An edit that fails changes nothing.
pub struct graflow_graph {
    graph: Graph<'static>,
    lies_in: Range<*mut u8>,
}

impl Handle for graflow_graph {
    const TAG: [u8; 4] = *b"gfGr";

    unsafe fn register(&self, args: &mut Args, what: &'static str, writes: bool) -> Result {
        unsafe { args.block(what, &self.lies_in, writes) }
    }
}

/// A node. 0 is none. Once the node is removed, its handle gives `GRAFLOW_ERROR_STALE`.
pub type graflow_node = u64;
/// An ordered set of nodes. 0 is none.
pub type graflow_view = u64;

/// An input or an output of a node. Data inputs are numbered before parameter inputs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_port {
    /// The node, or 0 for no port.
    pub node: graflow_node,
    /// Counted from 0.
    pub port: usize,
}

impl graflow_port {
    fn input(self) -> Input {
        Node::from_bits(self.node).input(self.port)
    }

    fn output(self) -> Output {
        if self.node == 0 { Output::NONE } else { Node::from_bits(self.node).output(self.port) }
    }
}

impl From<Input> for graflow_port {
    fn from(input: Input) -> Self {
        Self { node: input.node.to_bits(), port: input.port }
    }
}

impl From<Output> for graflow_port {
    fn from(output: Output) -> Self {
        Self { node: output.node.to_bits(), port: output.port }
    }
}

impl<T: Into<Self>> From<Option<T>> for graflow_port {
    fn from(port: Option<T>) -> Self {
        port.map_or(Self { node: 0, port: 0 }, T::into)
    }
}

/// The most that a graph holds at one time.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_graph_capacity {
    /// Nodes, including inputs, constants and outputs.
    pub nodes: usize,
    /// Input and output ports of all nodes together.
    pub ports: usize,
    /// Views.
    pub views: usize,
    /// Dims.
    pub dims: usize,
    /// Bytes of names, attributes and constants, and 36 more for each node that computes.
    pub data_bytes: usize,
}

impl graflow_graph_capacity {
    fn get(self) -> Capacity {
        let Self { nodes, ports, views, dims, data_bytes } = self;
        Capacity { nodes, ports, views, dims, data: data_bytes }
    }
}

/// cbindgen:ignore
const HANDLE: usize = 2432;

/// The memory that `graflow_graph_init` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_graph_bytes(capacity: graflow_graph_capacity) -> usize {
    Graph::bytes(capacity.get()).saturating_add(HANDLE)
}

/// Makes an empty graph in `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_init(
    memory: *mut c_void,
    memory_bytes: usize,
    capacity: graflow_graph_capacity,
    graph: *mut *mut graflow_graph,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (block, capacity) = ((memory, memory_bytes), capacity.get());
            let (slot, memory) =
                Args::default().slot::<_, HANDLE>(block, Graph::bytes(capacity), "graph", graph)?;
            slot.fill(graflow_graph {
                lies_in: memory.as_mut_ptr_range(),
                graph: Graph::new(memory, capacity)?,
            });
            Ok(())
        })
    }
}

/// Says how much of each capacity is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_used(
    graph: *const graflow_graph,
    used: *mut graflow_graph_capacity,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            let Capacity { nodes, ports, views, dims, data } = graph.used();
            args.put(
                "used",
                used,
                graflow_graph_capacity { nodes, ports, views, dims, data_bytes: data },
            )
        })
    }
}

/// Runs the body of a call that changes a graph, and names the node at fault.
unsafe fn edit<E: Into<Named<'static>>>(
    graph: *mut graflow_graph,
    error: *mut graflow_error,
    body: impl FnOnce(&mut Graph<'static>, &mut Args) -> Result<(), E>,
) -> graflow_status {
    let args = &mut Args::default();
    unsafe {
        report(error, || {
            let graph = &mut args.handle_mut("graph", graph)?.graph;
            body(graph, args).map_err(Into::into).map_err(|named| match named.name {
                "" => graph.explain(named.error),
                _ => named,
            })
        })
    }
}

/// As [`edit`], for a call that only reads.
unsafe fn ask(
    graph: *const graflow_graph,
    error: *mut graflow_error,
    body: impl FnOnce(&Graph<'static>, &mut Args) -> Result,
) -> graflow_status {
    let args = &mut Args::default();
    unsafe {
        report(error, || {
            let graph = &args.handle("graph", graph)?.graph;
            body(graph, args).map_err(|error| graph.explain(error))
        })
    }
}

/// The view, or the whole graph for 0.
fn scope(view: graflow_view) -> Scope {
    if view == 0 { Scope::All } else { Scope::View(View::from_bits(view)) }
}
