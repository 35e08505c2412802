//! Heterographs.

pub mod attributes;
pub mod derive;
pub mod dgl;
#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod index;
pub mod messages;
pub mod query;
pub mod whole;

use crate::args::Args;
use crate::handle::Handle;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::choice;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::hetero::{Attributes, Columns, Derived, Direction, Graph, Size};
use graflow_core::memory::DType;

/// The memory for the handle of a graph.
pub const GRAFLOW_HETERO_BYTES: usize = 1024;

/// `GRAFLOW_HETERO_IN` or `GRAFLOW_HETERO_OUT`.
pub type graflow_direction = u32;
/// The edges that end at a node: CSC.
pub const GRAFLOW_HETERO_IN: graflow_direction = 0;
/// The edges that start at a node: CSR.
pub const GRAFLOW_HETERO_OUT: graflow_direction = 1;

/// A graph with typed nodes and relations. Ids count from 0 within each type and each relation.
/// It borrows all the arrays and memory that it was given, unless it came from
/// `graflow_hetero_read_file`. Threads may share it in the calls that take it as const.
pub struct graflow_hetero {
    graph: Graph<'static>,
    attributes: Attributes<'static>,
    /// The bytes that the attributes lie in.
    encoded: &'static [u8],
    id_type: DType,
    derived: Option<Derived<'static>>,
}

impl graflow_hetero {
    const fn new(graph: Graph<'static>, id_type: DType) -> Self {
        Self { graph, attributes: Attributes::NONE, encoded: &[], id_type, derived: None }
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

impl Handle for graflow_hetero {
    const TAG: [u8; 4] = *b"gfHe";

    unsafe fn register(&self, args: &mut Args, what: &'static str, _: bool) -> Result {
        let Columns { node_starts, src_types, dst_types, edge_starts, src, dst } =
            self.graph.columns();
        for array in [node_starts, src_types, dst_types, edge_starts, src, dst] {
            args.borrowed(what, array)?;
        }
        for index in
            [Direction::In, Direction::Out].iter().filter_map(|&side| self.graph.index(side).ok())
        {
            let arrays = [index.offsets, index.starts, index.neighbours, index.edge_ids];
            arrays.iter().try_for_each(|array| args.borrowed(what, array))?;
        }
        for map in
            self.derived.iter().flat_map(|d| [d.node_ids, d.edge_ids, d.node_types, d.edge_types])
        {
            args.borrowed(what, map.unwrap_or_default())?;
        }
        args.borrowed(what, self.encoded)
    }
}

impl Args {
    /// Makes a graph in `memory`, of which `make` gets the `needed` bytes after the handle.
    unsafe fn new_hetero(
        &mut self,
        memory: (*mut c_void, usize),
        needed: usize,
        result: *mut *mut graflow_hetero,
        make: &dyn Fn(&'static mut [u8]) -> Result<graflow_hetero>,
    ) -> Result {
        let (slot, memory) =
            unsafe { self.slot::<_, GRAFLOW_HETERO_BYTES>(memory, needed, "result", result) }?;
        slot.fill(make(memory)?);
        Ok(())
    }
}

fn direction(code: graflow_direction) -> Result<Direction> {
    choice("direction", code, &[Direction::In, Direction::Out])
}

/// Checks and borrows the first six arrays of `columns`. `memory` has GRAFLOW_HETERO_BYTES bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_init(
    memory: *mut c_void,
    memory_bytes: usize,
    columns: *const graflow_hetero_columns,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let given = args.get("columns", columns)?;
            let graph = Graph::new(Columns {
                node_starts: args.starts("node_starts", given.node_starts, given.size.types)?.0,
                src_types: args.slice("src_types", given.src_types, given.size.relations)?,
                dst_types: args.slice("dst_types", given.dst_types, given.size.relations)?,
                edge_starts: args.starts("edge_starts", given.edge_starts, given.size.relations)?.0,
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
            let handle = args.handle("graph", graph)?;
            let (own, Size { types, relations, nodes, edges }) =
                (handle.graph.columns(), handle.graph.size());
            let map = |field: fn(&Derived<'static>) -> Option<&'static [u32]>| {
                handle.derived.as_ref().and_then(field).map_or(core::ptr::null(), <[u32]>::as_ptr)
            };
            args.put(
                "columns",
                columns,
                graflow_hetero_columns {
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
                },
            )
        })
    }
}
