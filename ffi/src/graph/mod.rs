//! The editable operator graph.

pub mod compile;
pub mod edges;
pub mod nodes;
pub mod query;
pub mod views;

use crate::args::{Args, handle_bytes, place};
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::error::Named;
use graflow_core::graph::{Capacity, Graph, Input, Node, Output, Scope, View};
use graflow_core::{Error, Result};

/// An editable graph in the caller's memory. It copies names, attributes and constants, and
/// borrows operators. Threads may share it while none changes, schedules or compiles it.
///
/// An edit that fails changes nothing. Calls that give a list write its whole length to `count`,
/// and fail with `GRAFLOW_ERROR_CAPACITY` if it exceeds `capacity`, unless the list is NULL.
pub struct graflow_graph(Graph<'static>);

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
const HANDLE: usize = handle_bytes::<graflow_graph, 2432>();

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
            let args = &mut Args::default();
            let (mut memory, out) =
                (args.bytes_mut("memory", memory, memory_bytes)?, args.out("graph", graph)?);
            let needed = graflow_graph_bytes(capacity);
            memory.get(..needed).ok_or(Error::memory("memory", needed, memory_bytes))?;
            let handle = place::<_, HANDLE>(&mut memory)?;
            out.write(handle.write(graflow_graph(Graph::new(memory, capacity.get())?)));
            Ok(())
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
            let graph = &mut args.get_mut("graph", graph)?.0;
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
            let graph = &args.get("graph", graph)?.0;
            body(graph, args).map_err(|error| graph.explain(error))
        })
    }
}

impl Args {
    /// Writes a list and its length.
    unsafe fn put_list<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        list: *mut T,
        capacity: usize,
        count: *mut usize,
    ) -> Result {
        let room = if list.is_null() { 0 } else { capacity };
        let slots =
            unsafe { self.slice_mut("list", list.cast::<core::mem::MaybeUninit<T>>(), room) }?;
        let (count, mut len) = (unsafe { self.out("count", count) }?, 0);
        for item in items {
            if let Some(slot) = slots.get_mut(len) {
                slot.write(item);
            }
            len += 1;
        }
        count.write(len);
        if len > room && !list.is_null() { Err(Error::capacity("list", len, room)) } else { Ok(()) }
    }
}

/// The view, or the whole graph for 0.
fn scope(view: graflow_view) -> Scope {
    if view == 0 { Scope::All } else { Scope::View(View::from_bits(view)) }
}
