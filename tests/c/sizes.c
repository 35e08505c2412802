/* The macros of `graflow size` are the numbers that the library's own functions give. */
#include "sizes.h"

#include "check.h"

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
    return 0;
}
