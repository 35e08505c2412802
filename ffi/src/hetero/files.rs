//! Graph files, on a host.

use super::graflow_hetero;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::hetero::{self, HeteroGraph};
use graflow_core::hetero::Direction;

/// Reads graph `index` of a DGL file, or an edge list as .npz, .csv or .tsv, and builds both its
/// indices. Release it with graflow_hetero_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_read(
    path: *const c_char,
    index: usize,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (path, result) = (args.text("path", path)?, args.out("result", result)?);
            let graph = hetero::read_graph(path, Some(index))?;
            graph.indexed(Direction::In).and(graph.indexed(Direction::Out))?;
            // The owner outlives the views, since only graflow_hetero_free releases either.
            let owner = Box::into_raw(Box::new(graph));
            let bare = graflow_hetero::new((*owner).view(), (*owner).id_type);
            let handle =
                graflow_hetero { attributes: (*owner).attributes(), owner: owner.cast(), ..bare };
            result.write(Box::into_raw(Box::new(handle)));
            Ok::<_, graflow::Error>(())
        })
    }
}

/// Releases a graph from graflow_hetero_read. It does nothing to NULL or to any other graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_free(graph: *mut graflow_hetero) {
    unsafe {
        if !graph.is_null() && !(*graph).owner.is_null() {
            drop(Box::from_raw(Box::from_raw(graph).owner.cast::<HeteroGraph>()));
        }
    }
}

/// Writes a graph as .bin, .dgl, .hgs, .npz, .csv or .tsv, by the extension of `path`. If that would
/// lose names, features or nodes, it says what and writes nothing, unless `lossy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_write(
    graph: *const graflow_hetero,
    path: *const c_char,
    lossy: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (handle, path) = (args.hetero(graph)?, args.text("path", path)?);
            let graph = HeteroGraph::from_view(&handle.graph, handle.attributes, handle.id_type)?;
            hetero::write_graph(path, &graph, lossy)
        })
    }
}
