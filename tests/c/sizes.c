/* The macros of `graflow size` are the numbers that the library's own functions give. */
#include "sizes.h"

#include "check.h"

/* A size that cannot be given never wraps round to one that can. */
static void too_large(size_t n) {
    const graflow_frame_options frame = {n, 1, 1, 6, 8, 0};
    const graflow_spconv_layer layer = {GRAFLOW_SPCONV_CONVOLUTION, {3}, {1}, {1}, {0}};
    const size_t sizes[] = {
        graflow_frame_bytes(&frame), graflow_frame_bytes(NULL), graflow_track_bytes(n, 1), graflow_track_bytes(1, n),
        graflow_deform_graph_bytes(n, 1), graflow_deform_graph_bytes(1, n), graflow_matches_find_bytes(n, n),
        graflow_skin_warp_bytes(n), graflow_deform_solve_bytes((graflow_solve_capacity){n, 1, 1, 1, 4}),
        graflow_graph_bytes((graflow_graph_capacity){.nodes = n}), graflow_compile_bytes(n, 0),
        graflow_model_arena_bytes(NULL, 1), graflow_hetero_output_bytes((graflow_hetero_size){1, 1, 1, n}),
        graflow_hetero_index_bytes(1, n, 1), graflow_hetero_is_multigraph_bytes(n), graflow_hetero_read_out_bytes(n),
        graflow_sparse_voxelize_bytes(n), graflow_sparse_pool_bytes(n, 1), graflow_sparse_interpolate_bytes(n),
        graflow_sparse_manager_bytes((graflow_sparse_capacity){.axes = 3, .rows = n}), graflow_sparse_transpose_bytes(1, 1, n),
        graflow_spconv_connect_bytes(layer, (graflow_spconv_capacity){1, 1, n, 1}),
        graflow_spconv_connect_scratch_bytes(layer, (graflow_spconv_capacity){1, n, 1, 1}),
        graflow_tree_build_bytes(n, 1), graflow_tree_build_scratch_bytes(n, 1), graflow_tree_from_rows_bytes(NULL),
        graflow_tree_from_rows_scratch_bytes(n), graflow_tree_replace_embeddings_bytes(n), graflow_tree_search_bytes(n, 1)};
    for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++) {
        if (sizes[at] != SIZE_MAX) fprintf(stderr, "size %zu is %zu\n", at, sizes[at]);
        CHECK(sizes[at] == SIZE_MAX);
    }
}

int main(void) {
    const graflow_frame_options frame = {1000, 70, 1500, 6, 8, GRAFLOW_FRAME_INT32};
    const graflow_hetero_size graph = {.types = 1, .relations = 2, .nodes = 100, .edges = 300};
    const graflow_sparse_capacity voxels = {3, 8, 900, 8, 216, 7000, 500};
    static unsigned char memory[GRAFLOW_SIZE_VOXELS_MANAGER_BYTES];
    graflow_sparse_manager *manager;

    CHECK(GRAFLOW_SIZE_FRAME_BYTES == graflow_frame_bytes(&frame));
    CHECK(GRAFLOW_SIZE_TRACK_BYTES == graflow_track_bytes(1200, GRAFLOW_SIZE_TRACK_NODES));
    CHECK(GRAFLOW_SIZE_GRAPH_OUTPUT_BYTES == graflow_hetero_output_bytes(graph));
    CHECK(GRAFLOW_SIZE_GRAPH_INDEX_BYTES == graflow_hetero_index_bytes(2, 200, 300));
    CHECK(GRAFLOW_SIZE_VOXELS_VOXELIZE_BYTES == graflow_sparse_voxelize_bytes(500));
    CHECK(GRAFLOW_SIZE_TREE_SEARCH_BYTES == graflow_tree_search_bytes(60, 5));
    OK(graflow_sparse_manager_init(memory, sizeof memory, voxels, &manager, &error));
    CHECK(graflow_sparse_manager_init(memory, sizeof memory - 1, voxels, &manager, &error) == GRAFLOW_ERROR_MEMORY);
    too_large(SIZE_MAX);
    too_large(SIZE_MAX / 2 + 2);
    return 0;
}
