//! Heterographs.

pub mod attributes;
pub mod derive;
pub mod dgl;
#[cfg(not(target_os = "none"))]
pub mod files;
pub mod messages;
pub mod query;

use crate::args::{Args, place};
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use core::mem::MaybeUninit;
use graflow_core::hetero::{Attributes, Columns, Derived, Direction, Graph, Size};
use graflow_core::memory::DType;
use graflow_core::{Error, Result};

/// The memory for the handle of a graph.
pub const GRAFLOW_HETERO_BYTES: usize = 1024;

/// The edges that end at a node: CSC.
pub const GRAFLOW_HETERO_IN: u32 = 0;
/// The edges that start at a node: CSR.
pub const GRAFLOW_HETERO_OUT: u32 = 1;

/// A graph with typed nodes and relations. Ids count from 0 within each type and each relation.
/// It borrows all the memory that it was given, and needs no release unless it came from
/// graflow_hetero_read. Threads may share it in the calls that take it as const.
pub struct graflow_hetero {
    graph: Graph<'static>,
    attributes: Attributes<'static>,
    /// The bytes that the attributes lie in.
    encoded: &'static [u8],
    id_type: DType,
    derived: Option<Derived<'static>>,
    /// What `graflow_hetero_free` releases, or null.
    #[cfg_attr(target_os = "none", allow(dead_code))]
    owner: *mut c_void,
}

impl graflow_hetero {
    const fn new(graph: Graph<'static>, id_type: DType) -> Self {
        let (attributes, owner) = (Attributes::NONE, core::ptr::null_mut());
        Self { graph, attributes, encoded: &[], id_type, derived: None, owner }
    }
}

/// The counts of a graph, or the capacities for one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_hetero_size {
    /// Node types.
    pub types: usize,
    /// Relations.
    pub relations: usize,
    /// Nodes of all types.
    pub nodes: usize,
    /// Edges of all relations.
    pub edges: usize,
}

impl From<graflow_hetero_size> for Size {
    fn from(graflow_hetero_size { types, relations, nodes, edges }: graflow_hetero_size) -> Self {
        Self { types, relations, nodes, edges }
    }
}

/// The arrays of a graph. The last four map a graph that was made from another back to it, type
/// after type or relation after relation. Each is NULL where there is no such map.
#[repr(C)]
pub struct graflow_hetero_columns {
    /// The lengths.
    pub size: graflow_hetero_size,
    /// types + 1 running totals of nodes, from 0.
    pub node_starts: *const u32,
    /// The source type of each relation.
    pub src_types: *const u32,
    /// The destination type of each relation.
    pub dst_types: *const u32,
    /// relations + 1 running totals of edges, from 0.
    pub edge_starts: *const u32,
    /// The source of each edge.
    pub src: *const u32,
    /// The destination of each edge.
    pub dst: *const u32,
    /// The parent's id of each node.
    pub node_ids: *const u32,
    /// The parent's id of each edge.
    pub edge_ids: *const u32,
    /// After flattening, the parent's type of each node.
    pub node_types: *const u32,
    /// After flattening, the parent's relation of each edge.
    pub edge_types: *const u32,
}

impl Args {
    /// The graph behind a handle, whose memory no other argument may then overwrite.
    unsafe fn hetero<'a>(&mut self, handle: *const graflow_hetero) -> Result<&'a graflow_hetero> {
        let handle = unsafe { self.get("graph", handle) }?;
        self.hetero_memory(handle).map(|()| handle)
    }

    fn hetero_memory(&mut self, handle: &graflow_hetero) -> Result {
        let Columns { node_starts, src_types, dst_types, edge_starts, src, dst } =
            handle.graph.columns();
        for array in [node_starts, src_types, dst_types, edge_starts, src, dst] {
            self.borrowed("graph", array)?;
        }
        for index in
            [Direction::In, Direction::Out].iter().filter_map(|&side| handle.graph.index(side))
        {
            let arrays = [index.offsets, index.starts, index.neighbours, index.edge_ids];
            arrays.iter().try_for_each(|array| self.borrowed("graph", array))?;
        }
        for map in
            handle.derived.iter().flat_map(|d| [d.node_ids, d.edge_ids, d.node_types, d.edge_types])
        {
            self.borrowed("graph", map.unwrap_or_default())?;
        }
        self.borrowed("graph", handle.encoded)
    }

    /// Makes a graph in `memory`, of which `make` gets all but the handle's part. That must be at
    /// least `needed` bytes.
    unsafe fn new_hetero(
        &mut self,
        (memory, memory_bytes): (*mut c_void, usize),
        needed: usize,
        result: *mut *mut graflow_hetero,
        make: &dyn Fn(&'static mut [u8]) -> Result<graflow_hetero>,
    ) -> Result {
        let mut memory = unsafe { self.bytes_mut("memory", memory, memory_bytes) }?;
        let (result, needed) =
            (unsafe { self.out("result", result) }?, needed.saturating_add(GRAFLOW_HETERO_BYTES));
        if memory_bytes < needed {
            return Err(Error::memory("memory", needed, memory_bytes));
        }
        let handle: &mut MaybeUninit<graflow_hetero> =
            place::<_, GRAFLOW_HETERO_BYTES>(&mut memory)?;
        result.write(handle.write(make(memory)?));
        Ok(())
    }
}

/// The one of `options` that a constant from C stands for.
fn choice<T: Copy>(what: &'static str, code: u32, options: &[T]) -> Result<T> {
    options.get(code as usize).copied().ok_or(Error::out_of_range(what, code, options.len()))
}

fn direction(code: u32) -> Result<Direction> {
    choice("direction", code, &[Direction::In, Direction::Out])
}

/// Checks and borrows the first six arrays of `columns`. `memory` has GRAFLOW_HETERO_BYTES bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_init(
    columns: *const graflow_hetero_columns,
    memory: *mut c_void,
    memory_bytes: usize,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let given = args.get("columns", columns)?;
            let graph = Graph::new(Columns {
                node_starts: args.slice(
                    "node_starts",
                    given.node_starts,
                    given.size.types.saturating_add(1),
                )?,
                src_types: args.slice("src_types", given.src_types, given.size.relations)?,
                dst_types: args.slice("dst_types", given.dst_types, given.size.relations)?,
                edge_starts: args.slice(
                    "edge_starts",
                    given.edge_starts,
                    given.size.relations.saturating_add(1),
                )?,
                src: args.slice("src", given.src, given.size.edges)?,
                dst: args.slice("dst", given.dst, given.size.edges)?,
            })?;
            graflow_core::error::ensure_len("nodes", graph.size().nodes, given.size.nodes)?;
            args.new_hetero((memory, memory_bytes), 0, result, &|_| {
                Ok(graflow_hetero::new(graph, DType::I64))
            })
        })
    }
}

/// Points `columns` at the arrays of a graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_view(
    graph: *const graflow_hetero,
    columns: *mut graflow_hetero_columns,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.hetero(graph)?;
            let (own, Size { types, relations, nodes, edges }) =
                (handle.graph.columns(), handle.graph.size());
            let map = |field: fn(&Derived<'static>) -> Option<&'static [u32]>| {
                handle.derived.as_ref().and_then(field).map_or(core::ptr::null(), <[u32]>::as_ptr)
            };
            args.out("columns", columns)?.write(graflow_hetero_columns {
                size: graflow_hetero_size { types, relations, nodes, edges },
                node_starts: own.node_starts.as_ptr(),
                src_types: own.src_types.as_ptr(),
                dst_types: own.dst_types.as_ptr(),
                edge_starts: own.edge_starts.as_ptr(),
                src: own.src.as_ptr(),
                dst: own.dst.as_ptr(),
                node_ids: map(|derived| derived.node_ids),
                edge_ids: map(|derived| derived.edge_ids),
                node_types: map(|derived| derived.node_types),
                edge_types: map(|derived| derived.edge_types),
            });
            Ok::<_, Error>(())
        })
    }
}
