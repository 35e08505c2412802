//! The handles that earlier calls gave, and the files that they come from.

use super::api::*;
use super::caller::Caller;
use super::values::Any;
use std::ptr::null_mut;

macro_rules! data {
    ($($path:literal),*) => {
        &[$(include_bytes!(concat!("../../../../tests/data/", $path))),*]
    };
}
pub(super) use data;

pub const GRAPHS: &[&[u8]] = data!(
    "hetero/files/tiny.bin",
    "hetero/files/multi_type_int32.bin",
    "hetero/files/csc_only.bin",
    "hetero/files/many_graphs.bin"
);
pub const TREES: &[&[u8]] = data!("tree/image/text_v1.gft", "tree/image/coded_v1.gft");
pub const MODELS: &[&[u8]] = data!("images/dgl_rgcn.v1.gfm", "images/pyg_gat.v1.gfm");
pub const FLOWS: &[&[u8]] = data!("flow/frames/np1_p4/flow.oflow", "flow/formats/small.flo");
pub const FRAME_GRAPHS: &[&[u8]] = data!("flow/frames/np1_p4/graph.bin");
pub const MASKS: &[&[u8]] = data!("flow/frames/np1_p4/mask.npy", "flow/formats/small_chw.npy");

/// All of these are valid as zeros.
pub struct Held {
    pub heteros: [*mut graflow_hetero; 2],
    pub tree: *mut graflow_tree,
    pub model: *const graflow_model,
    pub session: *mut graflow_session,
    pub manager: *mut graflow_sparse_manager,
    pub keys: [graflow_sparse_key; 4],
    pub pairs: graflow_sparse_pairs,
    pub graph: *mut graflow_graph,
    pub nodes: [u64; 8],
    pub views: [u64; 2],
    pub deform: graflow_deform_graph,
    pub rows: *mut graflow_adjacency_rows,
    pub source: *mut graflow_source,
}

macro_rules! handles {
    ($held:ident, $caller:ident; $($type:ty = $place:expr;)*) => {$(
        impl Any for *mut $type {
            fn any($caller: &Caller<'_>) -> Self {
                let $held = unsafe { &*$caller.held };
                $caller.handle($place)
            }
        }

        impl Any for *const $type {
            fn any(caller: &Caller<'_>) -> Self {
                caller.any::<*mut $type>()
            }
        }
    )*};
}

handles! { held, caller;
    graflow_hetero = caller.choices.pick(&held.heteros);
    graflow_tree = held.tree;
    graflow_model = held.model.cast_mut();
    graflow_session = held.session;
    graflow_sparse_manager = held.manager;
    graflow_graph = held.graph;
    graflow_adjacency_rows = held.rows;
    graflow_source = held.source;
}

impl Caller<'_> {
    /// The most nodes or edges in any heterograph that is held.
    pub fn hetero_rows(&self) -> usize {
        let rows = |graph: *mut graflow_hetero| unsafe {
            let mut columns = std::mem::zeroed::<graflow_hetero_columns>();
            graflow_hetero_view(graph, &mut columns, null_mut());
            columns.size.nodes.max(columns.size.edges).max(columns.size.relations)
        };
        unsafe { (*self.held).heteros }.map(rows).into_iter().max().unwrap()
    }

    /// A node, which may be stale or was never one.
    pub fn node(&self) -> u64 {
        let node = self.choices.pick(unsafe { &(*self.held).nodes });
        if self.choices.byte() < 250 { node } else { node ^ self.any::<u64>() }
    }

    pub fn view(&self) -> u64 {
        let [first, second] = unsafe { (*self.held).views };
        self.choices.pick(&[0, first, second, first + 1])
    }

    /// A built-in operator, or sometimes a new one of the caller's own.
    pub unsafe fn operator(&self) -> *const graflow_operator {
        if self.choices.byte() < 220 { self.builtin() } else { unsafe { self.custom() } }
    }

    pub fn builtin(&self) -> *const graflow_operator {
        let mut all = Vec::new();
        macro_rules! add {
            ($name:literal, $operator:path) => {{
                #[allow(improper_ctypes)]
                unsafe extern "C" {
                    #[link_name = concat!("graflow_op_", $name)]
                    static OPERATOR: graflow_operator;
                }
                all.push(&raw const OPERATOR);
            }};
        }
        graflow_core::for_each_operator!(add);
        self.handle(self.choices.pick(&all).cast_mut())
    }
}
