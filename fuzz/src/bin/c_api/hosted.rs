//! The calls that allocate: sources, and files. Every path is in a folder that the caller makes.

use super::api::*;
use super::caller::{Caller, argument};
use super::held::{FLOWS, FRAME_GRAPHS, GRAPHS, MASKS, MODELS, TREES, data};
use super::table::{call, systems};
use super::values::{ADJACENCY, structs};
use std::ffi::{CStr, CString, c_char};
use std::mem::zeroed;
use std::ptr::{null, null_mut};

const ONNX: &[&[u8]] = data!("opgraph/models/gcn_dynamo.onnx");
const DESCRIPTIONS: [&CStr; 3] = [
    cr#"{"version": 1, "dims": {"N": 9}, "inputs": {"x": {"shape": ["N", 3]}},
        "nodes": [{"name": "y", "op": "custom", "inputs": "x"}], "outputs": ["y"]}"#,
    cr#"{"version": 1, "dims": {"N": 9}, "inputs": {"x": {"shape": ["N", 3]}},
        "nodes": [{"name": "y", "op": "linear", "inputs": "x"}, {"name": "loss", "op": "reduce_mean"}],
        "outputs": ["loss"], "training": {"loss": "loss", "weights": ["y"], "rate": 0.1}}"#,
    cr#"{"version": 1, "dims": {"N": 9}, "inputs": {"x": {"shape": ["N", 3]}},
        "nodes": [{"name": "y", "op": "custom", "inputs": "x", "size": 1}], "outputs": ["y"]}"#,
];

/// What a file holds until a call writes it. Their readers have targets of their own.
fn contents(name: &str) -> Option<&'static [u8]> {
    Some(match name {
        "a.oflow" => FLOWS[0],
        "a.npy" => MASKS[0],
        "adjacency.npy" => &ADJACENCY,
        "frame.bin" => FRAME_GRAPHS[0],
        "a.dgl" => GRAPHS[0],
        "a.gft" => TREES[0],
        "a.gfm" => MODELS[0],
        "a.onnx" => ONNX[0],
        "a.json" => DESCRIPTIONS[0].to_bytes(),
        "camera.txt" => b"50 0 8\n0 50 6\n0 0 1\n",
        "cloud.bin" => &[0; 32],
        "graph_nodes.bin" => &[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        _ => return None,
    })
}

impl Caller<'_> {
    /// The path of one of `names`, which are split by spaces, or sometimes of one that cannot serve.
    fn path(&self, names: &str) -> *const c_char {
        let name = match self.choices.byte() {
            ..245 => self.choices.pick(&names.split(' ').collect::<Vec<_>>()),
            245..=254 => self.choices.pick(&["a.npy", "a.dgl", "a.NPZ", "absent/a.npy", "none"]),
            _ => return null(),
        };
        let path = self.folder.get_or_init(|| tempfile::tempdir().unwrap()).path().join(name);
        if let Some(bytes) = contents(name).filter(|_| !path.exists()) {
            std::fs::write(&path, bytes).unwrap();
        }
        // No output may turn it into another path.
        self.guarded(CString::new(path.to_str().unwrap()).unwrap().as_bytes_with_nul()).cast()
    }

    /// The parameter for a new handle, which is freed when this caller is done.
    fn owner<T: 'static>(&self, free: unsafe extern "C" fn(*mut T)) -> *mut *mut T {
        let slot = self.allocate(size_of::<*mut T>()).cast::<*mut T>();
        self.frees.borrow_mut().push(Box::new(move || unsafe { free(*slot) }));
        slot
    }

    fn loaded(&self) -> *mut *mut graflow_loaded {
        self.owner(graflow_loaded_free)
    }

    fn dim(&self) -> *const c_char {
        self.choices.pick(&[c"N", c"E", c"y.a", c"\xff"]).as_ptr()
    }

    /// Mostly (3, 3) floats.
    fn matrix(&self) -> *const graflow_tensor {
        self.copy(&[self.any::<graflow_array>().tensor])
    }

    /// Compiles the source that is held, and starts a session.
    unsafe fn compile(&self) {
        unsafe {
            let (model, mut info) =
                (self.owner(graflow_model_free), zeroed::<graflow_model_info>());
            if call!(self, graflow_source_compile(_, model))
                && call!(self, graflow_model_describe((*model), (&mut info)))
            {
                self.start(info.image, info.image_bytes);
            }
        }
    }

    /// Starts a session of a model that scores the nodes of a tree.
    pub unsafe fn start_scorer(&self) {
        const TEXT: &str = concat!(include_str!("../../../../tests/data/tree/scorer.json"), "\0");
        let (c, source) = (self, self.owner(graflow_source_free));
        unsafe {
            call!(c, graflow_source_from_description((TEXT.as_ptr().cast()), (null()), 0, source));
            (*c.held).source = *source;
            call!(c, graflow_source_set_capacity(_, (c"batch".as_ptr()), (c.roomy(5))));
            c.compile();
        }
    }

    pub unsafe fn new_source(&self) -> bool {
        unsafe { self.hold_source(self.choices.below(4)) }
    }

    /// Holds the source of one of the descriptions or, for 3, of an ONNX model.
    unsafe fn hold_source(&self, which: usize) -> bool {
        let (c, source) = (self, self.owner(graflow_source_free));
        unsafe {
            let made = match which {
                3 => {
                    let (file, size) = c.file(ONNX);
                    call!(c, graflow_source_from_onnx(file, size, source))
                }
                _ => {
                    let weight = graflow_array { name: c"y.weight".as_ptr(), ..c.any() };
                    let (text, weights) = (DESCRIPTIONS[which].as_ptr(), c.copy(&[weight]));
                    call!(c, graflow_source_from_description(text, weights, 1, source))
                }
            };
            (*c.held).source = *source;
            made && call!(c, graflow_source_set_operators(_, (c.copy(&[c.custom()])), 1))
        }
    }
}

impl super::values::Any for graflow_array {
    fn any(c: &Caller<'_>) -> Self {
        let [a, b, ..] = c.sizes.get().counts;
        let (data, shape) = (c.list::<f32>(&[a, b]).cast(), [a, b, 0, 0, 0, 0]);
        let plain = graflow_tensor { data, dtype: GRAFLOW_DTYPE_F32, rank: 2, shape };
        let name = if c.choices.byte() < 200 { c"x".as_ptr() } else { c.any() };
        Self { name, tensor: if c.choices.byte() < 200 { plain } else { c.any() } }
    }
}

structs! { c, [a, b, n, m], [bytes, _];
    graflow_dim_capacity { dim: (c.dim()), capacity: (c.any::<usize>() ^ 9) }
}

systems! { c, held, [a, b, n, m], [bytes, more];
    [
        { c.new_source(); } graflow_source_set_capacity(_, (c.dim()), n);
        { let source = c.owner(graflow_source_free); let weights = c.repeat(&[c.path("a.npz a.npy")], &[n ^ 3]); }
        graflow_source_read_file((c.path("a.json a.onnx a.gfm")), weights, (n ^ 3), source);
        // A long fixed axis only asks for much memory.
        { c.hold_source(3 - c.choices.below(4)); } graflow_source_fix(_, (c.dim()), (n % 1000));
        {
            c.hold_source(3 - c.choices.below(4));
            let (data, shape) = (c.list::<i64>(&[2, n]).cast(), [2, n, 0, 0, 0, 0]);
            let edges = graflow_tensor { data, dtype: GRAFLOW_DTYPE_I64, rank: 2, shape };
        }
        graflow_source_bind(_, (c.choices.pick(&[c"edge_index", c"x"]).as_ptr()), (c.copy(&[edges])));
        { let (count, frames) = (n ^ 2, m); } graflow_source_calibrate(_, [count, frames], count, frames, _, _);
        { c.compile(); let (inputs, count) = c.inputs(); }
        graflow_session_run(_, _, inputs, count);
        { c.hold_source(2); c.compile(); } graflow_source_set_capacity(_, (c.dim()), n);
        { c.compile(); } graflow_session_state(_, _, out);
        { c.compile(); } graflow_session_set_state(_, _, (c.matrix()));
        { let model = c.owner(graflow_model_free); let (count, own) = (n ^ 3, c.copy(&[c.custom()])); }
        graflow_model_read_file((c.path("a.gfm a.json a.onnx")), [count], count, own, 1, model);
        graflow_model_write_file(_, (c.path("a.gfm a.h")));
        graflow_model_draw(_, (c.path("a.dot")));
    ]
    [
        { let loaded = c.loaded(); call!(c, graflow_arrays_read_file((c.path("a.npy a.npz a.png adjacency.npy")), _, loaded, out)); }
        graflow_arrays_get((c.handle(*loaded)), _, out, out);
        graflow_arrays_write_file([n ^ 2], (n ^ 2), (c.path("a.npz")));
        graflow_tensor_write_file(_, (c.path("a.npy a.npz a.png")));
        graflow_flow_read_file((c.path("a.oflow a.flo a.png a.pfm a.npy")), (c.loaded()), out);
        graflow_flow_write_file(_, (c.path("a.oflow a.sflow a.flo a.png a.pfm a.npy a.npz")));
        // It pads to any capacity that it is given, so a large one only fills much memory.
        { let o = c.any::<graflow_frame_options>(); let [max_pixels, max_edges, max_nodes, num_adja, num_neigb] = [o.max_pixels, o.max_edges, o.max_nodes, o.num_adja, o.num_neigb].map(|most| most % 1000); }
        graflow_frame_read_files((c.copy(&[graflow_frame_options { max_pixels, max_edges, max_nodes, num_adja, num_neigb, ..o }])), (c.path("a.oflow")), (c.path("frame.bin")), (c.path("adjacency.npy")), (c.path("a.npy a.png")), (c.loaded()), out);
        graflow_intrinsics_read_file((c.path("camera.txt")), out);
        graflow_intrinsics_write_file(_, (c.path("camera.txt")));
        graflow_deform_read_file((c.path("graph_nodes.bin graph_edges.bin pixel_weights.bin")), (c.loaded()), out);
        graflow_deform_write_file((c.matrix()), (c.path("graph_nodes.bin graph_edges.bin pixel_weights.bin")));
        {
            let (pair, mut tracking) = (c.copy(&[c.sheet()]), zeroed());
            let memory = c.allocate(1 << 19).cast();
            call!(c, graflow_track(pair, _, (c.pixels()), 40, (null_mut()), memory, (1 << 19), (&mut tracking)));
        }
        graflow_tracking_write_files((&tracking), pair, (c.path("tracked")));
        {
            let graph = c.owner(graflow_hetero_free);
            call!(c, graflow_hetero_read_file((c.path("a.dgl a.npz a.csv")), _, graph));
            (*held).heteros[0] = *graph;
        }
        graflow_hetero_write_file(_, (c.path("a.dgl a.hgs a.npz a.csv a.tsv")), _);
        graflow_hetero_draw(_, (c.path("a.dot")), _);
        { let names = c.repeat(&[c"edge_index".as_ptr(), c.any()], &[n]); }
        graflow_hetero_model_inputs(_, names, n, (c.loaded()), out);
        graflow_cloud_read_file((c.path("cloud.bin a.ply a.npy")), (a ^ 7), (c.loaded()), out);
        graflow_cloud_write_file((c.matrix()), (c.choices.pick(&[null(), c.matrix()])), (c.path("a.ply cloud.bin a.npy")));
        graflow_cloud_draw((c.matrix()), (c.path("a.png")));
        {
            let tree = c.owner(graflow_tree_free);
            call!(c, graflow_tree_read_file((c.path("a.gft a.txt a.pb")), tree));
            (*held).tree = *tree;
        }
        graflow_tree_write_file(_, (c.path("a.gft a.txt a.pb a.h")), (c.choices.integer(65) as u32));
        graflow_tree_draw(_, (c.path("a.dot")));
    ]
}
