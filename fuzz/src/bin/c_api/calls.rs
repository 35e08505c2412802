//! The calls of the five systems, of graphs and of models, with the length of each buffer.

use super::api::*;
use super::held::{FLOWS, GRAPHS, MASKS, MODELS, TREES};
use super::table::{call, systems};
use super::values::ADJACENCY;
use std::ffi::c_void;
use std::ptr::null_mut;

unsafe extern "C" fn score(
    _: *mut c_void,
    nodes: *const u32,
    count: usize,
    scores: *mut f32,
) -> graflow_status {
    (0..count).for_each(|at| unsafe { *scores.add(at) = f32::from_bits(!*nodes.add(at) << 21) });
    if count == 7 { 99 } else { GRAFLOW_OK }
}

systems! { c, held, [a, b, n, m], [bytes, more];
    [
        { let (file, size) = c.file(FLOWS); } graflow_flow_view(file, size, out);
        { let (file, size) = c.file(MASKS); } graflow_npy_view(file, size, out);
        graflow_npy_write(_, _);
        graflow_flow_write(_, _, _);
        graflow_frame_write_graph([n, 2], n, [m], m, _, _);
        graflow_frame_load(_, _, {bytes}, bytes, out);
        { let dtype = c.any(); } graflow_image_view((c.elements(dtype, &[a, b, n])), dtype, a, b, n, _, out);
        graflow_image_crop((c.any::<*const graflow_image>().cast_mut()), _, _, _, _);
        graflow_flow_pixel(_, _, _, {3}, out);
        { let count = a.wrapping_mul(b).wrapping_mul(n); } graflow_flow_to_planar(_, {count}, count);
        { let count = a.wrapping_mul(b).wrapping_mul(n); }
        graflow_flow_warp(_, _, _, _, {count.min(1 << 40), 4}, count);
        { let count = a.wrapping_mul(b).wrapping_mul(n); } graflow_flow_compose(_, _, _, {count}, count);
        { let count = n.wrapping_mul(m).wrapping_mul(2); } graflow_flow_resize(_, n, m, _, {count}, count);
        { let count = a.wrapping_mul(b); } graflow_flow_consistency(_, _, _, _, _, {count}, count);
        { let count = a.wrapping_mul(b).wrapping_mul(n); } graflow_flow_color(_, _, _, {count}, count);
        graflow_flow_compare(_, _, _, _, out);
        graflow_flow_read_rows(_, _, _, {bytes}, bytes, out, out);
        graflow_frame_read_graph(_, _, {bytes}, bytes, out);
        { let [mask, tables] = [MASKS, &[&ADJACENCY]].map(|files| c.copy(&[c.reader(files)])); }
        graflow_adjacency_rows_open({bytes}, bytes, _, mask, tables, (&raw mut (*held).rows), out, out);
        graflow_adjacency_rows_next(_, {999}, {8, 4, 999}, {8, 999});
    ]
    [
        graflow_deform_graph_build(_, _, (c.roomy(c.pixels())), (c.roomy(20)), _, {bytes}, bytes, (&raw mut (*held).deform));
        { let room = c.roomy(200); } graflow_deform_graph_edges((&raw const (*held).deform), {room, 2}, room, out);
        graflow_skin_softmax(_, [n, 3], n, _, _, {a, b});
        graflow_skin_warp(_, [n, 3], [n], n, _, {bytes}, bytes, {a, 3});
        graflow_deform_solve(_, _, _, _, {bytes}, bytes, (c.list::<graflow_motion>(&[n]).cast_mut()), {n}, out);
        { let bytes = bytes * 8; } graflow_track(_, _, (c.roomy(c.pixels())), (c.roomy(20)), _, {bytes}, bytes, out);
        { let skin = if c.any() { c.any() } else { &raw const (*held).deform.skin }; let room = c.roomy(c.pixels()); }
        graflow_matches_find(_, skin, (c.roomy(20)), _, _, _, {bytes}, bytes, {room}, room, out);
    ]
    [
        { let (file, size) = c.file(GRAPHS); } graflow_dgl_load(file, size, 0, {bytes}, bytes, (c.new_hetero()));
        { let (file, size) = c.file(GRAPHS); } graflow_dgl_inspect(file, size, out, out);
        { let (file, size) = c.file(GRAPHS); } graflow_dgl_label(file, size, _, out);
        { let (file, size) = c.file(&GRAPHS[1..]); } graflow_dgl_feature(file, size, _, _, _, (c.name(c"h")), out);
        { let (file, size) = c.file(GRAPHS); } graflow_dgl_matrix(file, size, _, _, _, {3});
        { let (file, size) = c.file(GRAPHS); } graflow_dgl_load_bytes(file, size, _, out);
        graflow_dgl_write([n], n, [a], a, _, {bytes}, bytes, out);
        graflow_dgl_write_stream(_, {bytes}, bytes, out);
        graflow_hetero_init({bytes}, bytes, _, (c.new_hetero()));
        graflow_hetero_view(_, out);
        { let rows = c.hetero_rows().max(30); }
        graflow_hetero_set_attributes(_, [rows], [rows], [n], n, {bytes}, bytes);
        graflow_hetero_carry(_, [n], n, {bytes}, bytes);
        graflow_hetero_name(_, _, _, out);
        graflow_hetero_find_name(_, _, (c.name(c"_N")), out);
        graflow_hetero_feature_at(_, _, out);
        graflow_hetero_find_feature(_, _, _, (c.name(c"h")), out);
        graflow_hetero_node_subgraph(_, _, _, _, _, (c.new_hetero()));
        graflow_hetero_edge_subgraph(_, _, _, _, _, (c.new_hetero()));
        graflow_hetero_khop_subgraph(_, _, _, _, _, (c.new_hetero()));
        graflow_hetero_sample_neighbours(_, _, _, _, _, _, (c.new_hetero()));
        { let seeds = if c.any() { c.any() } else { std::ptr::null() }; } graflow_hetero_to_block(_, seeds, _, (c.new_hetero()));
        graflow_hetero_flatten(_, [n], n, _, (c.new_hetero()));
        graflow_hetero_to_homogeneous(_, _, (c.new_hetero()));
        graflow_hetero_add_self_loops(_, _, _, (c.new_hetero()));
        graflow_hetero_reverse(_, _, {bytes}, bytes, (c.new_hetero()));
        graflow_hetero_batch([n], n, _, (c.new_hetero()));
        graflow_hetero_build_index(_, _, _, {bytes}, bytes);
        graflow_hetero_view_adjacency(_, _, _, out);
        graflow_hetero_view_index(_, _, out);
        { let (graph, direction) = ((*held).heteros[n % 2], c.choices.integer(3) as u32); let index = c.index(graph, direction); }
        graflow_hetero_adopt_index(graph, direction, index);
        { let (rows, a, b) = (c.hetero_rows(), a.min(1 << 20), b.min(1 << 20)); }
        graflow_hetero_aggregate(_, _, _, [rows, a], a, [rows, b], b, _, {rows, a});
        { let (rows, b) = (c.hetero_rows(), b.min(1 << 20)); } graflow_hetero_edge_softmax(_, _, {rows, b}, b, _);
        { let (starts, rows) = c.starts(n); }
        graflow_hetero_read_out(starts, n, _, [rows, a], a, _, {bytes}, bytes, {n, a});
        graflow_hetero_has_nodes(_, _, [n], n, {n});
        graflow_hetero_degrees(_, _, _, {n ^ 6}, (n ^ 6));
        graflow_hetero_find_edges(_, _, [n], n, {n});
        graflow_hetero_edges_of(_, _, _, [n], n, {m}, m, out);
        graflow_hetero_edges_between(_, _, [n], [n], n, _, {m}, m, out);
        graflow_hetero_is_multigraph(_, {bytes}, bytes, out);
    ]
    [
        graflow_sparse_manager_init({bytes}, bytes, _, (&raw mut (*held).manager));
        graflow_sparse_manager_clear(_);
        graflow_sparse_key_set((c.new_key()), [n], n, _);
        { graflow_sparse_key_equal(c.any(), c.any()); } graflow_sparse_key_hash(_, out);
        graflow_sparse_key_text(_, {GRAFLOW_SPARSE_KEY_TEXT_BYTES});
        graflow_sparse_manager_key(_, _, (c.new_key()));
        graflow_sparse_manager_coords(_, _, out, out);
        { let key = c.new_key(); call!(c, graflow_sparse_key_set(key, (c.copy(&[1; 2])), 2, _)); let n = n.min(1 << 20); }
        graflow_sparse_manager_insert(_, [n, 5], n, _, key, {n}, {n});
        graflow_sparse_manager_stride(_, _, [4], _, (c.new_key()));
        graflow_sparse_manager_prune(_, _, [n], n, (c.new_key()), {n});
        graflow_sparse_manager_union(_, [m], m, _, (c.new_key()), {n}, n);
        graflow_sparse_manager_origin(_, _, (c.new_key()));
        { let onto = if c.any() { c.any() } else { std::ptr::null() }; }
        graflow_sparse_manager_connect(_, _, _, onto, _, (c.new_key()), (&raw mut (*held).pairs));
        { let pairs = &raw mut (*held).pairs; if c.any() { *pairs = c.any() } }
        graflow_sparse_convolve(pairs, _, _, [(*pairs).input_rows, a], {(*pairs).output_rows, b});
        graflow_sparse_pool([n, a], n, a, [m], [m], m, _, _, {bytes}, bytes, {b, a}, b);
        graflow_spconv_connect(_, _, _, _, {bytes}, bytes, {more}, more, out, (&raw mut (*held).pairs));
        graflow_sparse_transpose(_, _, {bytes}, bytes, out);
        graflow_sparse_take([n, a], n, a, [m], m, {m, a});
        graflow_sparse_combine([n, a], n, a, [n], _, {m, a}, m);
        graflow_sparse_batch_rows(_, _, _, {n}, n);
        { let (a, n) = (a.min(1 << 20), n.min(1 << 20)); }
        graflow_sparse_interpolate(_, _, [300, a], a, [n, 5], n, {bytes}, bytes, {n, a});
        { let (rows, m) = (a.max(b).max(n).max(m).min(1 << 20), m.min(1 << 20)); }
        graflow_sparse_voxelize(_, _, [rows], _, {bytes}, bytes, {m, 5}, m, {m}, {rows}, out);
    ]
    [
        { let (file, size) = c.file(TREES); } graflow_tree_open({bytes}, bytes, file, size, (&raw mut (*held).tree));
        graflow_tree_from_rows({bytes}, bytes, _, {more}, more, (&raw mut (*held).tree));
        graflow_tree_build({bytes}, bytes, [n], n, [n, a], a, [n], _, _, {more}, more, (&raw mut (*held).tree));
        { let (ids, rows) = c.tree_ids(); }
        graflow_tree_replace_embeddings(_, ids, rows, [rows, a], a, {more / 4}, (more / 4), {bytes}, bytes);
        graflow_tree_write_image(_, {bytes}, bytes, out);
        graflow_tree_describe(_, out);
        graflow_tree_describe_node(_, _, out);
        graflow_tree_find_leaf(_, (c.tree_id()), out);
        graflow_tree_find_code(_, _, out);
        graflow_tree_descendants(_, _, _, out);
        { let (id, room) = (c.tree_id(), c.roomy(9)); } graflow_tree_trace_back(_, id, {room}, room, out);
        graflow_tree_ancestors(_, [n], n, _, {n});
        graflow_tree_sample_layers(_, _, [n], n, [n, a], a, {b, a.saturating_add(2)}, b, out);
        graflow_tree_sample_paths([a], a, _, _, _, [n], n, {b}, b, out);
        graflow_tree_search(_, _, (Some(score)), (null_mut()), _, {bytes}, bytes, {b}, out);
        graflow_tree_search_dot(_, _, [n, a], n, a, _, {bytes}, bytes, {n, b});
        { c.start_scorer(); } graflow_tree_search_model_bytes(_, _, _, out);
        {
            c.start_scorer();
            let (data, shape) = (c.list::<f32>(&[a ^ 7]).cast(), [a ^ 7; 6]);
            let user = graflow_tensor { data, dtype: GRAFLOW_DTYPE_F32, rank: 1, shape };
            let query = if c.any() { c.list(&[n ^ 2]) } else { c.repeat(&[user], &[n ^ 2]) };
        }
        graflow_tree_search_model(_, _, _, query, (n ^ 2), _, {bytes}, bytes, {b}, out);
    ]
    [
        graflow_graph_init({bytes}, bytes, _, (&raw mut (*held).graph));
        graflow_graph_add_node(_, _, _, _, _, (c.new_node()));
        graflow_graph_add_input(_, _, _, (c.new_node()));
        graflow_graph_add_constant(_, _, _, _, (c.new_node()));
        graflow_graph_add_operator(_, _, (c.operator()), [n ^ 2], (n ^ 2), [a ^ 3], (a ^ 3), (c.new_node()));
        graflow_graph_add_output(_, _, _, (c.new_node()));
        graflow_graph_add_dim(_, _, _, out);
        graflow_graph_set_constant(_, _, _, (c.new_node()));
        graflow_graph_set_attributes(_, (c.node()), [a ^ 3], (a ^ 3));
        graflow_graph_connect(_, _, _);
        { let (view, to) = (if c.any() { c.view() } else { (*held).views[0] }, if c.any() { c.any() } else { std::mem::zeroed() }); }
        graflow_graph_connect_view(_, _, view, to);
        graflow_graph_call(_, (c.node()), [n], n);
        graflow_graph_disconnect(_, _, out);
        graflow_graph_disconnect_child(_, _, (c.node()), out);
        graflow_graph_reset(_, (c.node()), _);
        graflow_graph_rename(_, (c.node()), _);
        graflow_graph_remove_node(_, (c.node()));
        graflow_graph_replace(_, (c.nodes(n ^ 2)), (n ^ 2), (c.nodes(m ^ 3)), (m ^ 3));
        graflow_graph_describe(_, (c.node()), out);
        graflow_graph_attribute(_, (c.node()), (c.choices.pick(&[c"slope", c"size", c""]).as_ptr()), out);
        graflow_graph_dim(_, _, out, out);
        graflow_graph_used(_, out);
        graflow_graph_find(_, _, out);
        graflow_graph_sources(_, (c.node()), {n}, n, out);
        graflow_graph_consumers(_, _, {n}, n, out);
        graflow_graph_parents(_, (c.node()), {n}, n, out);
        graflow_graph_children(_, (c.node()), {n}, n, out);
        graflow_graph_views_of(_, (c.node()), {n}, n, out);
        graflow_graph_add_view(_, (&raw mut (*held).views[n % 2]));
        graflow_graph_remove_view(_, (c.view()));
        graflow_graph_view_add(_, (c.view()), (c.node()), _);
        graflow_graph_view_remove(_, (c.view()), (c.node()), _);
        graflow_graph_nodes(_, (c.view()), {n}, n, out);
        graflow_graph_view_inputs(_, (c.view()), {n}, n, out);
        graflow_graph_view_outputs(_, (c.view()), {n}, n, out);
        graflow_graph_schedule(_, (c.view()), {n}, n, out);
        graflow_graph_infer(_, _, {bytes}, bytes, [n], n, {n});
        {
            let (image, mut size) = (c.out::<c_void>(&[more]), 0);
            if call!(c, graflow_graph_compile(_, _, {bytes}, bytes, image, more, (&mut size))) {
                let image = std::slice::from_raw_parts(image.cast::<u8>(), size).to_vec();
                c.begin();
                c.start(c.copy(&image).cast(), size);
            }
            let (inputs, count) = c.inputs();
        }
        graflow_session_run(_, _, inputs, count);
    ]
    [
        { let (image, size) = c.file(MODELS); c.start(image, size); } graflow_model_describe(_, out);
        { graflow_model_arena_bytes(c.any(), n); } graflow_model_part(_, _, _, out);
        graflow_model_find(_, _, (c.name(c"src")), out);
        graflow_session_run(_, _, [n], n);
        { let (inputs, count) = c.inputs(); } graflow_session_profile(_, _, inputs, count, None, (null_mut()));
        { let (inputs, count) = c.inputs(); call!(c, graflow_session_run(_, _, inputs, count)); }
        graflow_session_output(_, _, out);
        graflow_operator_find((c.name(c"relu")), out);
        graflow_session_dim(_, _, out, out);
    ]
}
