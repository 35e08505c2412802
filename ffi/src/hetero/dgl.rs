//! DGL's files in memory.

use super::attributes::{Filling, graflow_hetero_feature, owner};
use super::{GRAFLOW_HETERO_BYTES, graflow_hetero};
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use crate::values::{choice, flags};
use core::ffi::{c_char, c_void};
use graflow_core::Error;
use graflow_core::hetero::Owner;
use graflow_core::hetero::dgl::{self, File, Format, Saved};

/// One of the `GRAFLOW_DGL_*` bits, or for several formats their sum.
pub type graflow_dgl_format = u32;
/// A source and a destination for each edge.
pub const GRAFLOW_DGL_COO: graflow_dgl_format = 1;
/// Edges grouped by source.
pub const GRAFLOW_DGL_CSR: graflow_dgl_format = 2;
/// Edges grouped by destination.
pub const GRAFLOW_DGL_CSC: graflow_dgl_format = 4;

/// The version of a file of dgl.save_graphs, or 0 for a bare stream, and its number of graphs. Here
/// and below, the file may be at any address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_inspect(
    file: *const c_void,
    file_bytes: usize,
    version: *mut u32,
    graphs: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let file = File::new(args.bytes("file", file, file_bytes)?)?;
            let (version, graphs) = (args.out("version", version)?, args.out("graphs", graphs)?);
            version.write(file.version() as u32);
            graphs.write(file.graphs());
            Ok::<_, Error>(())
        })
    }
}

/// Label `index` of a file, in place. Past the last one the status is GRAFLOW_ERROR_OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_label(
    file: *const c_void,
    file_bytes: usize,
    index: usize,
    label: *mut graflow_hetero_feature,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let labels = File::new(args.bytes("file", file, file_bytes)?)?.labels().iter();
            let found = labels
                .clone()
                .nth(index)
                .ok_or_else(|| Error::out_of_range("label", index, labels.count()))?;
            args.put("label", label, graflow_hetero_feature::new(Owner::Nodes(0), found))
        })
    }
}

/// The feature `name` of a node type or, if `of_edges`, of a relation, in place and with no memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_feature(
    file: *const c_void,
    file_bytes: usize,
    graph: usize,
    of_edges: bool,
    index: usize,
    name: *const c_char,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let file = File::new(args.bytes("file", file, file_bytes)?)?;
            let features = file.graph(graph)?.attributes().features(owner(of_edges, index))?;
            let found = features.get(args.text("name", name)?)?;
            args.put("tensor", tensor, found.into())
        })
    }
}

/// The three `arrays` of a relation in one GRAFLOW_DGL_* format, in place and unchecked: sources or
/// indptr, destinations or indices, and edge ids, which are empty if they are the positions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_matrix(
    file: *const c_void,
    file_bytes: usize,
    graph: usize,
    relation: usize,
    format: graflow_dgl_format,
    arrays: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let stored = File::new(args.bytes("file", file, file_bytes)?)?.graph(graph)?;
            let format = choice(
                "format",
                format,
                &[None, Some(Format::Coo), Some(Format::Csr), None, Some(Format::Csc)],
            )?;
            let found = stored.relations().nth(relation).ok_or(Error::out_of_range(
                "relation",
                relation,
                stored.counts()[1],
            ))??;
            let matrix = found
                .matrices()
                .find(|matrix| Some(matrix.format) == format)
                .ok_or(Error::not_found("stored format"))?;
            args.put(
                "arrays",
                arrays.cast::<[graflow_tensor; 3]>(),
                matrix.arrays()?.map(Into::into),
            )
        })
    }
}

/// The memory that graflow_dgl_load needs for one graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_load_bytes(
    file: *const c_void,
    file_bytes: usize,
    graph: usize,
    memory_bytes: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let file = File::new(args.bytes("file", file, file_bytes)?)?;
            let needed = file.graph(graph)?.load_bytes().saturating_add(GRAFLOW_HETERO_BYTES);
            args.put("memory_bytes", memory_bytes, needed)
        })
    }
}

/// Checks one graph and copies its edges into `memory`, without touching the other graphs. Its
/// names and features stay in the file, which it borrows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_load(
    file: *const c_void,
    file_bytes: usize,
    graph: usize,
    memory: *mut c_void,
    memory_bytes: usize,
    result: *mut *mut graflow_hetero,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let encoded = args.bytes("file", file, file_bytes)?;
            let stored = File::new(encoded)?.graph(graph)?;
            args.new_hetero((memory, memory_bytes), stored.load_bytes(), result, &|memory| {
                let bare = graflow_hetero::new(stored.load(memory)?, stored.id_type());
                Ok(graflow_hetero { attributes: stored.attributes(), encoded, ..bare })
            })
        })
    }
}

/// Writes a file that dgl.load_graphs reads. `formats` is a sum of GRAFLOW_DGL_* bits; CSR and CSC
/// need each graph's index. With too little memory, or none, the error says how much is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_write(
    graphs: *const *const graflow_hetero,
    count: usize,
    labels: *const graflow_hetero_feature,
    label_count: usize,
    formats: graflow_dgl_format,
    memory: *mut c_void,
    memory_bytes: usize,
    written: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let graphs = args.heteros(graphs, count, (memory, memory_bytes))?;
            let labels =
                args.features(labels, label_count, (memory, memory_bytes))?.map(|(_, label)| label);
            let formats = flags("formats", formats)?;
            let saved = graphs.map(move |handle| Saved {
                id_type: handle.id_type,
                formats,
                ..Saved::new(handle.graph, handle.attributes)
            });
            let (memory, written) =
                (args.bytes_mut("memory", memory, memory_bytes)?, args.out("written", written)?);
            written.write(Filling::with(memory, |out| dgl::write_file(saved, labels, out))?.len());
            Ok::<_, Error>(())
        })
    }
}

/// As graflow_dgl_write, for the bare stream, which has no names or features. The graph needs its
/// index of out-edges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_dgl_write_stream(
    graph: *const graflow_hetero,
    memory: *mut c_void,
    memory_bytes: usize,
    written: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.handle("graph", graph)?;
            let (memory, written) =
                (args.bytes_mut("memory", memory, memory_bytes)?, args.out("written", written)?);
            written.write(
                Filling::with(memory, |out| dgl::write_stream(&handle.graph, handle.id_type, out))?
                    .len(),
            );
            Ok::<_, Error>(())
        })
    }
}
