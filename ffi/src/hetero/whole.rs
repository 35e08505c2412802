//! Reversing and joining whole graphs.

use super::derive::graflow_hetero_output;
use super::graflow_hetero;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::hetero::{Graph, Storage, Workspace};
use graflow_core::{Error, Result};

impl Args {
    /// Checks `count` graphs one by one, since together they have more buffers than a call can
    /// hold.
    pub(super) unsafe fn heteros<'a>(
        &mut self,
        graphs: *const *const graflow_hetero,
        count: usize,
        (memory, memory_bytes): (*mut c_void, usize),
    ) -> Result<impl Iterator<Item = &'a graflow_hetero> + Clone + use<'a>> {
        let graphs: &'a [_] = unsafe { self.slice("graphs", graphs, count) }?;
        for &graph in graphs {
            let mut args = Self::default();
            unsafe {
                args.handle("graph", graph)
                    .and_then(|_| args.bytes_mut("memory", memory, memory_bytes))
            }?;
        }
        Ok(graphs
            .iter()
            .filter_map(|&graph| unsafe { Self::default().handle("graph", graph) }.ok()))
    }
}

/// Turns every edge round. The result borrows the graph's arrays, indices, names and features.
/// `memory` has GRAFLOW_HETERO_BYTES bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_reverse(
    graph: *const graflow_hetero,
    keep_edge_features: bool,
    memory: *mut c_void,
    memory_bytes: usize,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let parent = args.handle("graph", graph)?;
            let attributes = if keep_edge_features {
                parent.attributes
            } else {
                parent.attributes.without_edge_features()
            };
            let reversed = graflow_hetero::new(parent.graph.reverse(), parent.id_type);
            args.new_hetero((memory, memory_bytes), 0, result, &|_| {
                Ok(graflow_hetero { attributes, encoded: parent.encoded, ..reversed })
            })
        })
    }
}

/// Joins `count` graphs that have the same types and relations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_batch(
    graphs: *const *const graflow_hetero,
    count: usize,
    output: *const graflow_hetero_output,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let output = args.get("output", output)?;
            let (memory, room) = ((output.memory, output.memory_bytes), output.room);
            let parts = args.heteros(graphs, count, memory)?;
            let id_type = parts
                .clone()
                .next()
                .ok_or(Error::invalid("a batch needs at least one graph"))?
                .id_type;
            args.new_hetero(memory, Workspace::bytes(room.into()), result, &|memory| {
                let storage = Storage::carve(memory, room.types, room.relations, room.edges)?;
                Ok(graflow_hetero::new(
                    Graph::batch(parts.clone().map(|part| part.graph), storage)?,
                    id_type,
                ))
            })
        })
    }
}
