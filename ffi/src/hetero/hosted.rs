//! Graph files, by path, and a graph as a model's inputs. These calls allocate.

use super::graflow_hetero;
use crate::args::Args;
use crate::arrays::graflow_loaded;
use crate::handle::heap;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use graflow::hetero::{self, HeteroGraph};
use graflow::{Cpu, Result, file};

impl graflow_hetero {
    fn copy(&self) -> Result<HeteroGraph> {
        HeteroGraph::from_view(&self.graph, self.attributes, self.id_type)
    }
}

/// Reads graph `index` of a DGL file, or an edge list as .npz, .csv or .tsv, and builds both its
/// indices. Free it with `graflow_hetero_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_read_file(
    path: *const c_char,
    index: usize,
    graph: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("graph", graph, error, |args| {
            let path = args.text("path", path)?;
            heap::keep(hetero::read_graph(path, Some(index))?, |graph| {
                let view = graph.fully_indexed(Cpu::detect())?;
                let bare = graflow_hetero::new(view, graph.id_type);
                Ok(graflow_hetero { attributes: graph.attributes(), ..bare })
            })
        })
    }
}

/// Frees a graph from `graflow_hetero_read_file`. It does nothing with NULL or any other graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_free(graph: *mut graflow_hetero) {
    unsafe { heap::free(graph) }
}

/// Writes a graph as .bin, .dgl, .hgs, .npz, .csv or .tsv, by the extension of `path`. If that
/// would lose names, features or nodes, it says what and writes nothing, unless `lossy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_write_file(
    graph: *const graflow_hetero,
    path: *const c_char,
    lossy: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (handle, path) = (args.handle("graph", graph)?, args.text("path", path)?);
            hetero::write_graph(path, &handle.copy()?, lossy)
        })
    }
}

/// Draws a graph as Graphviz DOT. With `metagraph`, or past 2,000 nodes and edges in all, it shows
/// only the types and relations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_draw(
    graph: *const graflow_hetero,
    path: *const c_char,
    metagraph: bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (handle, path) = (args.handle("graph", graph)?, args.text("path", path)?);
            file::write(path, hetero::to_dot(&handle.copy()?, metagraph)?.as_bytes())
        })
    }
}

/// Copies those of the model inputs `names` that the graph can give, such as "edge_index" or a
/// feature, for `graflow_arrays_get`, and says how many that is. docs/hetero.md lists the names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_model_inputs(
    graph: *const graflow_hetero,
    names: *const *const c_char,
    name_count: usize,
    loaded: *mut *mut graflow_loaded,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        heap::make("loaded", loaded, error, |args| {
            let handle = args.handle("graph", graph)?;
            let (names, count) =
                (args.texts("names", names, name_count)?, args.out("count", count)?);
            let arrays = handle.copy()?.inputs(&names)?;
            count.write(arrays.len());
            graflow_loaded::of(arrays)
        })
    }
}
