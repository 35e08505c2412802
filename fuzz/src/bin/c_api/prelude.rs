//! Sound calls that give each system something to work on, which chance would rarely put together.

use super::api::*;
use super::caller::Caller;
use super::held::{GRAPHS, MASKS, MODELS, TREES};
use super::values::{ADJACENCY, read};
use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::{null, null_mut};

const BYTES: usize = 1 << 15;

/// Makes a call that must succeed.
macro_rules! ok {
    ($function:ident($($argument:expr),*)) => {
        assert_eq!($function($($argument,)* null_mut()), GRAFLOW_OK, stringify!($function))
    };
}

/// What is done before any call of each of the [`systems`](super::systems).
pub const PRELUDES: [unsafe fn(&Caller<'_>); 10] =
    [rows, deform, hetero, sparse, tree, graph, model, |_| {}, source, files];

fn memory(caller: &Caller<'_>) -> *mut c_void {
    caller.allocate(BYTES).cast()
}

unsafe fn rows(c: &Caller<'_>) {
    let [mask, tables] = [MASKS[0], &ADJACENCY].map(|file| graflow_reader {
        read: Some(read),
        context: file.as_ptr().cast_mut().cast(),
        size: file.len() as u64,
    });
    unsafe {
        let options = graflow_frame_options { num_adja: 6, num_neigb: 8, ..zeroed() };
        let rows = &raw mut (*c.held).rows;
        ok!(graflow_adjacency_rows_open(
            memory(c),
            BYTES,
            &options,
            &mask,
            &tables,
            rows,
            &mut 0,
            &mut 0
        ));
    }
}

unsafe fn deform(c: &Caller<'_>) {
    c.begin();
    // The first of its calls builds a graph, which others need.
    super::calls::SYSTEMS[1][0](c);
}

unsafe fn hetero(c: &Caller<'_>) {
    for (graph, file) in unsafe { &mut (*c.held).heteros }.iter_mut().zip(GRAPHS) {
        unsafe {
            ok!(graflow_dgl_load(file.as_ptr().cast(), file.len(), 0, memory(c), BYTES, graph));
            ok!(graflow_hetero_build_index(
                *graph,
                GRAFLOW_HETERO_IN,
                std::ptr::null(),
                memory(c),
                BYTES
            ));
            ok!(graflow_hetero_build_index(
                *graph,
                GRAFLOW_HETERO_OUT,
                std::ptr::null(),
                memory(c),
                BYTES
            ));
        }
    }
}

unsafe fn sparse(c: &Caller<'_>) {
    let room = graflow_sparse_capacity {
        axes: 2,
        maps: 8,
        rows: 100,
        kernel_maps: 4,
        offsets: 60,
        pairs: 300,
        work: 100,
    };
    let coords = [0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 3, -2, 1, 4, -2];
    unsafe {
        let held = &mut *c.held;
        ok!(graflow_sparse_manager_init(memory(c), BYTES, room, &mut held.manager));
        held.keys.iter_mut().for_each(|key| key.coordinate_size = 3);
        for (key, (id, rows)) in held.keys.iter_mut().zip([(c"", 5), (c"a", 3)]) {
            ok!(graflow_sparse_key_set(key, [1; 2].as_ptr(), 2, id.as_ptr()));
            ok!(graflow_sparse_manager_insert(
                held.manager,
                coords.as_ptr(),
                rows,
                std::ptr::null(),
                key,
                null_mut(),
                null_mut()
            ));
        }
    }
}

/// An input, an operator and an output, and a view of the operator.
unsafe fn graph(c: &Caller<'_>) {
    #[allow(improper_ctypes)]
    unsafe extern "C" {
        static graflow_op_leaky_relu: graflow_operator;
    }
    let room = graflow_graph_capacity { nodes: 12, ports: 60, views: 2, dims: 2, data_bytes: 2000 };
    let mut tensor = graflow_type { dtype: GRAFLOW_DTYPE_F32, rank: 2, axes: [2; 6] };
    let from = |node| graflow_port { node, port: 0 };
    unsafe {
        let held = &mut *c.held;
        let [input, relu, output, ..] = &mut held.nodes;
        ok!(graflow_graph_init(memory(c), BYTES, room, &mut held.graph));
        ok!(graflow_graph_add_dim(held.graph, c"n".as_ptr(), 8, &mut tensor.axes[0]));
        ok!(graflow_graph_add_input(held.graph, c"x".as_ptr(), &tensor, input));
        ok!(graflow_graph_add_operator(
            held.graph,
            c"h".as_ptr(),
            &graflow_op_leaky_relu,
            &from(*input),
            1,
            null(),
            0,
            relu
        ));
        ok!(graflow_graph_add_output(held.graph, c"y".as_ptr(), from(*relu), output));
        ok!(graflow_graph_add_view(held.graph, &mut held.views[0]));
        ok!(graflow_graph_view_add(held.graph, held.views[0], *relu, false));
    }
}

unsafe fn tree(c: &Caller<'_>) {
    let file = c.choices.pick(TREES);
    let (image, bytes) = (c.allocate(file.len()), file.len());
    unsafe {
        image.copy_from(file.as_ptr(), bytes);
        ok!(graflow_tree_open(memory(c), BYTES, image.cast(), bytes, &raw mut (*c.held).tree));
    }
}

unsafe fn model(c: &Caller<'_>) {
    c.begin();
    unsafe { c.start(c.copy(MODELS[0]).cast(), MODELS[0].len()) }
}

unsafe fn source(c: &Caller<'_>) {
    unsafe {
        model(c);
        c.new_source();
    }
}

unsafe fn files(c: &Caller<'_>) {
    unsafe {
        hetero(c);
        tree(c);
    }
}
